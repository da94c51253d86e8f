// Drawing the points: as shapes while they are few, and as pixels shaded by their density otherwise.

import { css, darkness, NO_COLOUR, paint, traceShape } from "./colours.js";
import { MISSING } from "./columns.js";
import { count } from "./data.js";
import { oncePerFrame } from "./dom.js";
import { guesses } from "./guesses.js";
import { given } from "./labels.js";
import { state, when } from "./state.js";
import { isInView, leftOf, topOf, view } from "./view.js";

const MOST_SHAPES = 5000;
/** How an item is drawn: outside the search or the selection, as a guess, or in full. */
const DIMMED = 0, GUESSED = 1, FULL = 2;
const OPACITIES = [0.22, 0.5, 1];

const inView = new Uint32Array(count), looks = new Uint8Array(count);
/** For each pixel: the sums of red, green and blue, the number of points, and their look. */
let sums = new Float32Array(0);

/**
 * A canvas's pen, cleared, that draws in the view's units.
 * @param {string} id
 * @param {number} ratio pixels for each unit
 */
export function clearedPen(id, ratio = devicePixelRatio) {
  const canvas = /** @type {HTMLCanvasElement} */ (document.getElementById(id));
  canvas.width = Math.round(view.width * ratio);
  canvas.height = Math.round(view.height * ratio);
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(ratio, ratio);
  return pen;
}

function chooseLooks() {
  const { found, selection, colouring } = state;
  if (selection.length) looks.fill(DIMMED);
  else looks.fill(FULL);
  for (const row of selection) looks[row] = FULL;
  for (let row = 0; row < count; row++) {
    if (found && !found[row] && !selection.length) looks[row] = DIMMED;
    else if (colouring === guesses && looks[row] && given[row] === MISSING) looks[row] = GUESSED;
  }
}

function draw() {
  let length = 0;
  for (let row = 0; row < count; row++) {
    if (state.shown[row] && isInView(row)) inView[length++] = row;
  }
  const rows = inView.subarray(0, length),
    spacing = Math.sqrt(view.width * view.height / (length || 1));
  const ratio = length > 100_000 ? 1 : Math.min(devicePixelRatio, 2),
    pen = clearedPen("plot", ratio);
  if (length <= MOST_SHAPES) return drawShapes(pen, rows, Math.max(2, Math.min(5, spacing / 6)));
  // A few matches or labels among many points would be lost as pixels.
  const prominent = rows.filter((row) => looks[row] === FULL);
  drawDensity(pen, rows, ratio, Math.max(1, Math.round(ratio * Math.min(3, spacing / 2.2))));
  if (prominent.length <= MOST_SHAPES) drawShapes(pen, prominent, 3);
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Uint32Array} rows
 * @param {number} radius
 */
function drawShapes(pen, rows, radius) {
  const { levels, codes } = state.colouring, colours = paint.palette.map(css);
  const ink = getComputedStyle(document.body).color, marksLabels = state.colouring === guesses;
  for (const look of [DIMMED, GUESSED, FULL]) {
    pen.globalAlpha = look === DIMMED ? OPACITIES[DIMMED] : 0.85;
    for (const row of rows) {
      if (looks[row] !== look) continue;
      const colour = look === DIMMED ? css(NO_COLOUR) : colours[paint.tones[row]];
      pen.beginPath();
      traceShape(
        pen,
        levels ? codes[row] : 0,
        leftOf(row),
        topOf(row),
        look === GUESSED ? radius - 0.5 : radius,
      );
      pen.fillStyle = colour;
      pen.strokeStyle = look === GUESSED ? colour : ink;
      if (look !== GUESSED) pen.fill();
      if (marksLabels && look !== DIMMED) pen.stroke();
    }
  }
}

/**
 * A pixel has the mean colour of its most prominent points, and is more opaque the more they are.
 * @param {CanvasRenderingContext2D} pen
 * @param {Uint32Array} rows
 * @param {number} ratio
 * @param {number} side of a point, in pixels
 */
function drawDensity(pen, rows, ratio, side) {
  const { width, height } = pen.canvas, { tones, palette } = paint;
  if (sums.length !== 5 * width * height) sums = new Float32Array(5 * width * height);
  else sums.fill(0);
  for (const row of rows) {
    const look = looks[row], colour = look === DIMMED ? NO_COLOUR : palette[tones[row]];
    const left = Math.min(width - side, Math.max(0, Math.round(leftOf(row) * ratio - side / 2)));
    const top = Math.min(height - side, Math.max(0, Math.round(topOf(row) * ratio - side / 2)));
    for (let down = top; down < top + side; down++) {
      for (let at = 5 * (down * width + left), across = 0; across < side; across++, at += 5) {
        if (look < sums[at + 4]) continue;
        if (look > sums[at + 4]) {
          sums[at] =
            sums[at + 1] =
            sums[at + 2] =
            sums[at + 3] =
              0;
        }
        sums[at] += colour[0];
        sums[at + 1] += colour[1];
        sums[at + 2] += colour[2];
        sums[at + 3] += 1;
        sums[at + 4] = look;
      }
    }
  }
  let covered = 0, total = 0;
  for (let at = 3; at < sums.length; at += 5) {
    if (sums[at]) [covered, total] = [covered + 1, total + sums[at]];
  }
  const image = pen.createImageData(width, height), pixels = image.data, usual = total / covered;
  for (let at = 0, pixel = 0; at < sums.length; at += 5, pixel += 4) {
    const points = sums[at + 3];
    if (!points) continue;
    pixels[pixel] = sums[at] / points;
    pixels[pixel + 1] = sums[at + 1] / points;
    pixels[pixel + 2] = sums[at + 2] / points;
    pixels[pixel + 3] = 255 * OPACITIES[sums[at + 4]] *
      (0.25 + 0.75 * points / (points + 0.8 * usual));
  }
  pen.putImageData(image, 0, 0);
}

export function startPlot() {
  const redraw = oncePerFrame(draw);
  when(["found", "selection", "colouring", "labels"], chooseLooks);
  when(["view", "shown", "found", "selection", "colouring", "labels", "guesses"], redraw);
  darkness.addEventListener("change", redraw);
}
