// What is drawn over the points: names or pictures, the chosen item's neighbours, and the lasso.

import { css, darkness, paint } from "./colours.js";
import { count, names, neighboursOf, page, regions, thumbnailOf } from "./data.js";
import { oncePerFrame } from "./dom.js";
import { clearedPen } from "./plot.js";
import { state, when } from "./state.js";
import { isInView, itemAt, leftOf, topOf, view } from "./view.js";

const SMALLEST_REGION = 12; // pixels of radius, from which the regions of a depth are named
const PICTURE = 52, LINE = 14, LONGEST_NAME = 40, MOST_TRIED = 3000;

/** @type {{lasso: [number, number][], hovered: number | null, pictured: number[]}} */
export const pointing = { lasso: [], hovered: null, pictured: [] };
export const redrawOverlay = oncePerFrame(drawOverlay);
/** @type {Map<number, HTMLImageElement>} */
const images = new Map();

const usualRadii = [0, 1, 2, 3].map((depth) => {
  const radii = regions.filter((region) => region.depth === depth).map(({ radius }) => radius);
  return radii.sort((a, b) => a - b)[radii.length >> 1];
});

/**
 * The item whose picture, or else whose point, is at a spot.
 * @param {number} left
 * @param {number} top
 */
export function pointedAt(left, top) {
  const covers = (/** @type {number} */ row) =>
    Math.max(Math.abs(leftOf(row) - left), Math.abs(topOf(row) - top)) < 0.4 * PICTURE;
  return pointing.pictured.find(covers) ?? itemAt(left, top);
}

/** Places boxes where no earlier one is. */
class Room {
  /** @type {number[][]} */ boxes = [];

  /**
   * @param {number} left of its centre
   * @param {number} top
   * @param {number} width
   * @param {number} height
   */
  take(left, top, width, height) {
    const isTaken = this.boxes.some(([l, t, w, h]) =>
      2 * Math.abs(l - left) < w + width && 2 * Math.abs(t - top) < h + height
    );
    return !isTaken && this.boxes.push([left, top, width, height]) > 0;
  }
}

function drawOverlay() {
  const pen = clearedPen("overlay"), room = new Room(), style = getComputedStyle(document.body);
  const ink = style.color, paper = style.getPropertyValue("--paper"), { chosen } = state;
  const near = chosen === null
    ? []
    : [chosen, ...neighboursOf(chosen).filter((row) => state.shown[row])];
  const isZoomed = view.scale > 1.4 * view.wholeScale;
  const legible = regions.filter(({ item, depth }) =>
    isActive(item) &&
    (depth === regions[0].depth || (isZoomed && usualRadii[depth] * view.scale >= SMALLEST_REGION))
  );
  pointing.pictured = [];
  Object.assign(pen, {
    textAlign: "center",
    textBaseline: "middle",
    lineJoin: "round",
    fillStyle: ink,
    strokeStyle: paper,
    lineWidth: 3.5,
  });
  if (page.thumbnails) {
    const typical = legible.map(({ item }) => item), all = itemsInView();
    for (const row of [...near, ...typical, ...(all.length < 400 ? all : [])]) {
      drawPicture(pen, room, row);
    }
  } else if (page.areWords) {
    for (const row of [...near, ...itemsInView()]) {
      drawName(pen, room, row, names.at(row), "12px", 8);
    }
  } else {
    for (const { item, name, depth } of legible) {
      if (name) drawName(pen, room, item, name, depth ? "11px" : "600 12px", 22);
    }
  }
  Object.assign(pen, { strokeStyle: ink, lineWidth: 1.3 });
  for (const row of pointing.hovered === null ? near : [...near, pointing.hovered]) {
    pen.beginPath();
    pen.arc(
      leftOf(row),
      topOf(row),
      row === chosen || row === pointing.hovered ? 10 : 5,
      0,
      2 * Math.PI,
    );
    pen.lineWidth = row === chosen ? 3 : 1.3;
    pen.stroke();
  }
  pen.beginPath();
  for (const corner of pointing.lasso) pen.lineTo(...corner);
  pen.closePath();
  pen.setLineDash([5, 4]);
  pen.stroke();
  if (page.axes) drawAxes(pen);
}

/** @param {number} row */
const isActive = (row) => state.shown[row] && (state.found?.[row] ?? 1) && isInView(row);

/** The first ones, which for words are the most frequent. */
function itemsInView() {
  const rows = [];
  for (let row = 0; row < count && rows.length < MOST_TRIED; row++) {
    if (isActive(row)) rows.push(row);
  }
  return rows;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Room} room
 * @param {number} row
 * @param {string} name
 * @param {string} font
 * @param {number} gap
 */
function drawName(pen, room, row, name, font, gap) {
  // A table's regions are named after several columns.
  const lines = name.split("; ").slice(0, 2)
    .map((line) => line.length > LONGEST_NAME ? `${line.slice(0, LONGEST_NAME - 1)}…` : line);
  pen.font = `${font} system-ui, sans-serif`;
  const width = Math.max(...lines.map((line) => pen.measureText(line).width));
  const top = topOf(row) - (page.areWords ? 9 : 0), more = LINE * (lines.length - 1);
  const left = Math.max(width / 2 + 2, Math.min(view.width - width / 2 - 2, leftOf(row)));
  if (!room.take(left, top, width + gap, 10 + more + gap)) return;
  lines.forEach((line, i) => {
    pen.strokeText(line, left, top - more / 2 + i * LINE);
    pen.fillText(line, left, top - more / 2 + i * LINE);
  });
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Room} room
 * @param {number} row
 */
function drawPicture(pen, room, row) {
  if (!room.take(leftOf(row), topOf(row), PICTURE + 6, PICTURE + 6)) return;
  pointing.pictured.push(row);
  const image = images.get(row) ??
    Object.assign(new Image(), { src: thumbnailOf(row), onload: redrawOverlay });
  images.set(row, image);
  if (!image.complete) return;
  const scale = PICTURE / Math.max(image.width, image.height);
  const width = scale * image.width, height = scale * image.height;
  pen.strokeStyle = css(paint.palette[paint.tones[row]]);
  pen.strokeRect(leftOf(row) - width / 2, topOf(row) - height / 2, width, height);
  pen.drawImage(image, leftOf(row) - width / 2, topOf(row) - height / 2, width, height);
}

/** @param {CanvasRenderingContext2D} pen */
function drawAxes(pen) {
  pen.font = "11px system-ui, sans-serif";
  pen.fillText(page.axes[0], view.width / 2, view.height - 9);
  pen.rotate(-Math.PI / 2);
  pen.fillText(page.axes[1], -view.height / 2, 9);
}

export function startOverlay() {
  when(["view", "shown", "found", "chosen", "colouring", "guesses"], redrawOverlay);
  darkness.addEventListener("change", redrawOverlay);
}
