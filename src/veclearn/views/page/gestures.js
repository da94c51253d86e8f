// The mouse and fingers on the map.

import { summary } from "./cards.js";
import { byId, oncePerFrame } from "./dom.js";
import { pointedAt, pointing, redrawOverlay } from "./overlay.js";
import { activeRows, choose, select } from "./state.js";
import { leftOf, pan, resetView, topOf, view, zoom, zoomIn, zoomOut } from "./view.js";

const CLICK_REACH = 5; // pixels

/** @type {Map<number, [number, number]>} the pointers that are down */
const pointers = new Map();
let travelled = 0;
/** @type {[number, number] | null} */
let resting = null;

const wantsLasso = () => byId("lasso").ariaPressed === "true";

/**
 * @param {MouseEvent} event
 * @returns {[number, number]}
 */
function spotOf({ clientX, clientY }) {
  const { left, top } = byId("plot").getBoundingClientRect();
  return [clientX - left, clientY - top];
}

/** @param {PointerEvent} event */
function press(event) {
  if (event.button) return;
  byId("plot").setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, spotOf(event));
  travelled = 0;
  pointing.lasso = (event.shiftKey || wantsLasso()) && pointers.size === 1 ? [spotOf(event)] : [];
  rest(null);
}

/** @param {PointerEvent} event */
function move(event) {
  const before = pointers.get(event.pointerId), now = spotOf(event);
  if (!before) return rest(now);
  pointers.set(event.pointerId, now);
  travelled += Math.hypot(now[0] - before[0], now[1] - before[1]);
  const other = [...pointers.values()].find((spot) => spot !== now);
  if (other) {
    const apart = (/** @type {number[]} */ [left, top]) =>
      Math.hypot(left - other[0], top - other[1]) || 1;
    zoom(apart(now) / apart(before), ...other);
  } else if (pointing.lasso.length) {
    pointing.lasso.push(now);
    redrawOverlay();
  } else {
    pan(now[0] - before[0], now[1] - before[1]);
  }
}

/** @param {PointerEvent} event */
function release(event) {
  if (!pointers.delete(event.pointerId)) return;
  const outline = pointing.lasso;
  pointing.lasso = [];
  redrawOverlay();
  if (event.type === "pointercancel") return;
  if (travelled < CLICK_REACH) choose(pointedAt(...spotOf(event)));
  else if (outline.length) select(rowsInside(outline));
}

/**
 * The outline is painted once, so that a long one costs no more for each item than a short one.
 * @param {[number, number][]} outline
 */
function rowsInside(outline) {
  const { width, height } = view, canvas = new OffscreenCanvas(width, height);
  const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d", {
    willReadFrequently: true,
  }));
  for (const corner of outline) pen.lineTo(...corner);
  pen.fill();
  const pixels = pen.getImageData(0, 0, width, height).data;
  return activeRows((row) => {
    const left = Math.floor(leftOf(row)), top = Math.floor(topOf(row));
    return left >= 0 && left < width && pixels[4 * (top * width + left) + 3] > 127;
  });
}

const showTip = oncePerFrame(() => {
  const tip = byId("tip"), row = resting && pointedAt(...resting);
  pointing.hovered = row;
  tip.hidden = row === null;
  redrawOverlay();
  if (row === null || !resting) return;
  tip.replaceChildren(...summary(row, 400));
  const [left, top] = resting, fitsBelow = top + 14 + tip.offsetHeight < view.height;
  tip.style.left = `${Math.max(0, Math.min(left + 14, view.width - tip.offsetWidth - 4))}px`;
  tip.style.top = `${fitsBelow ? top + 14 : Math.max(0, top - 14 - tip.offsetHeight)}px`;
});

/** @param {[number, number] | null} spot */
function rest(spot) {
  resting = spot;
  showTip();
}

export function startGestures() {
  const plot = byId("plot");
  plot.onpointerdown = press;
  plot.onpointermove = move;
  plot.onpointerup = plot.onpointercancel = release;
  plot.onpointerleave = () => rest(null);
  plot.addEventListener("wheel", (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    zoom(Math.exp(-pixels / (event.ctrlKey ? 100 : 400)), ...spotOf(event));
    rest(null);
  }, { passive: false });
  byId("lasso").onclick = () => {
    byId("lasso").ariaPressed = String(plot.classList.toggle("lasso"));
  };
  byId("zoom-in").onclick = zoomIn;
  byId("zoom-out").onclick = zoomOut;
  byId("reset").onclick = resetView;
}
