// What Python put into the page.

import { Column } from "./columns.js";
import { byId } from "./dom.js";
import { Texts, unpackArray } from "./packing.js";

/** @typedef {{name: string, item: number, radius: number, depth: number}} Region */

export const page = JSON.parse(byId("data").textContent ?? "");
export const [x, y, neighbours] = await Promise.all(
  [page.x, page.y, page.neighbours].map(unpackArray),
);
export const count = x.length;
export const names = await Texts.unpack(page.names);
/** @type {Column[]} */
export const columns = await Promise.all(page.columns.map(Column.unpack));
export const details = columns.filter((column) => column.header !== null);
/** @type {Column | undefined} the one that lists show whole */
export const mainText = columns[page.mainText];
/** @type {Region[]} the widest first */
export const regions = page.regions;

/** @param {number} row */
export function neighboursOf(row) {
  const each = neighbours.length / count;
  return Array.from(neighbours.subarray(row * each, (row + 1) * each));
}

const thumbnails = page.thumbnails &&
  await Promise.all([page.thumbnails.files, page.thumbnails.starts].map(unpackArray));
/** @type {Map<number, string>} */
const addresses = new Map();

/** @param {number} row */
export function thumbnailOf(row) {
  const [files, starts] = thumbnails;
  if (!addresses.has(row)) {
    const file = new Blob([files.subarray(starts[row], starts[row + 1])], { type: "image/jpeg" });
    addresses.set(row, URL.createObjectURL(file));
  }
  return addresses.get(row) ?? "";
}
