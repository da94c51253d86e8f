// The part of the map that is on the screen.

import { count, x, y } from "./data.js";
import { byId } from "./dom.js";
import { changed, state } from "./state.js";

const MARGIN = 60, DEEPEST = 1e5;

/** An item is at `left + scale * x` from the left, and `top - scale * y` from the top. */
export const view = { left: 0, top: 0, scale: 1, width: 1, height: 1, wholeScale: 1 };

/** @param {number} row */
export const leftOf = (row) => view.left + view.scale * x[row];
/** @param {number} row */
export const topOf = (row) => view.top - view.scale * y[row];

/** @param {number} row */
export function isInView(row) {
  const left = leftOf(row), top = topOf(row);
  return left >= 0 && left < view.width && top >= 0 && top < view.height;
}

/** @param {ArrayLike<number>} values */
function extent(values) {
  let low = Infinity, high = -Infinity;
  for (let row = 0; row < count; row++) {
    low = Math.min(low, values[row]);
    high = Math.max(high, values[row]);
  }
  return [(low + high) / 2, high - low || 1];
}

export function resetView() {
  const [middleX, spanX] = extent(x), [middleY, spanY] = extent(y);
  view.scale = view.wholeScale = Math.min(
    (view.width - MARGIN) / spanX,
    (view.height - 2 * MARGIN) / spanY,
  );
  view.left = view.width / 2 - view.scale * middleX;
  view.top = view.height / 2 + view.scale * middleY;
  changed("view");
}

/**
 * @param {number} right
 * @param {number} down
 */
export function pan(right, down) {
  view.left += right;
  view.top += down;
  changed("view");
}

const ZOOM_STEP = 1.6; // of a key or a button
export const zoomIn = () => zoom(ZOOM_STEP), zoomOut = () => zoom(1 / ZOOM_STEP);

/** @param {number} factor */
export function zoom(factor, left = view.width / 2, top = view.height / 2) {
  const scale = Math.max(
    view.wholeScale / 2,
    Math.min(DEEPEST * view.wholeScale, view.scale * factor),
  );
  const shrinking = 1 - scale / view.scale;
  view.scale = scale;
  pan((left - view.left) * shrinking, (top - view.top) * shrinking);
}

/** @param {number} row */
export function reveal(row) {
  if (!isInView(row)) pan(view.width / 2 - leftOf(row), view.height / 2 - topOf(row));
}

/**
 * The shown item that is nearest to a spot, if one is near.
 * @param {number} left
 * @param {number} top
 */
export function itemAt(left, top) {
  let best = null, least = 12 ** 2;
  for (let row = 0; row < count; row++) {
    const distance = (leftOf(row) - left) ** 2 + (topOf(row) - top) ** 2;
    if (distance < least && state.shown[row]) [best, least] = [row, distance];
  }
  return best;
}

export function startView() {
  const plot = byId("plot");
  const fit = () => {
    const [width, height] = [plot.clientWidth, plot.clientHeight];
    if (!width || (width === view.width && height === view.height)) return;
    const isWhole = view.scale === view.wholeScale,
      growth = [width - view.width, height - view.height];
    Object.assign(view, { width, height });
    if (isWhole) resetView();
    else pan(growth[0] / 2, growth[1] / 2);
  };
  fit();
  new ResizeObserver(fit).observe(plot);
}
