// The colour and shape of each item.

import { count } from "./data.js";
import { state, when } from "./state.js";

/** @typedef {[number, number, number]} Colour */

// The first eight are told apart with every common kind of colour blindness (Okabe and Ito's, with
// Tol's for their black and yellow, which one of the two backgrounds would hide).
const FIRST = ["0072b2", "e69f00", "009e73", "cc79a7", "56b4e9", "d55e00", "999933", "882255"];
const VIRIDIS = ["440154", "414487", "2a788e", "22a884", "7ad151", "fde725"];
const STEPS = 64, SHAPES = 5;
export const darkness = matchMedia("(prefers-color-scheme: dark)");
/** @type {Colour} */
export const NO_COLOUR = [150, 153, 160];

/** @param {string} hex */
const fromHex = (
  hex,
) => /** @type {Colour} */ ([0, 2, 4].map((at) => parseInt(hex.slice(at, at + 2), 16)));

/** @param {Colour} colour */
export const css = (colour) => `rgb(${colour.join(" ")})`;

/**
 * @param {number} level
 * @returns {Colour}
 */
export function levelColour(level) {
  if (level < 0) return NO_COLOUR;
  if (level < FIRST.length) return fromHex(FIRST[level]);
  // Hues a golden angle apart, in three lightnesses.
  const hue = level * 137.508 / 30,
    light = [0.38, 0.52, 0.66][level % 3],
    reach = 0.7 * Math.min(light, 1 - light);
  return /** @type {Colour} */ ([0, 8, 4].map((offset) => {
    const k = (offset + hue) % 12;
    return Math.round(255 * (light - reach * Math.max(-1, Math.min(k - 3, 9 - k, 1))));
  }));
}

/**
 * @param {number} share from 0 to 1
 * @returns {Colour}
 */
export function scaleColour(share) {
  // The end that the background would hide is left off.
  const place = (darkness.matches ? 0.2 + 0.8 * share : 0.92 * share) * (VIRIDIS.length - 1);
  const below = Math.min(Math.floor(place), VIRIDIS.length - 2);
  const [low, high] = VIRIDIS.slice(below, below + 2).map(fromHex);
  return /** @type {Colour} */ (low.map((value, i) =>
    Math.round(value + (place - below) * (high[i] - value))
  ));
}

/** Each item's place in `palette`, whose first colour is for what is missing. */
export const paint = { tones: new Uint16Array(count), palette: [NO_COLOUR] };

function repaint() {
  const { levels, codes, values } = state.colouring, { tones } = paint;
  if (levels) {
    paint.palette = [NO_COLOUR, ...levels.map((_, level) => levelColour(level))];
    for (let row = 0; row < count; row++) tones[row] = codes[row] + 1;
  } else if (values) {
    const [low, high] = state.colouring.quantiles(0.01, 0.99), scale = STEPS / (high - low || 1);
    paint.palette = [
      NO_COLOUR,
      ...Array.from({ length: STEPS + 1 }, (_, step) => scaleColour(step / STEPS)),
    ];
    for (let row = 0; row < count; row++) {
      tones[row] = 1 + Math.max(0, Math.min(STEPS, (values[row] - low) * scale)); // NaN becomes 0
    }
  }
}

/**
 * Adds a level's shape to the path: a circle, or a polygon, so that colour is not all there is.
 * @param {CanvasRenderingContext2D} pen
 * @param {number} level
 * @param {number} left
 * @param {number} top
 * @param {number} radius
 */
export function traceShape(pen, level, left, top, radius) {
  const shape = Math.max(level, 0) % SHAPES;
  if (shape === 0) {
    pen.moveTo(left + radius, top);
    pen.arc(left, top, radius, 0, 2 * Math.PI);
    return;
  }
  const corners = shape % 2 ? 4 : 3,
    turn = [0, 0.125, 0.75, 0, 0.25][shape],
    reach = radius * (shape % 2 ? 1.25 : 1.4);
  for (let corner = 0; corner < corners; corner++) {
    const angle = 2 * Math.PI * (turn + corner / corners);
    pen[corner ? "lineTo" : "moveTo"](
      left + reach * Math.cos(angle),
      top + reach * Math.sin(angle),
    );
  }
  pen.closePath();
}

export function startColours() {
  when(["colouring", "labels", "guesses"], repaint);
}
