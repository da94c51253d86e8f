// What the reader has chosen, and who hears when it changes.

import { Column } from "./columns.js";
import { count } from "./data.js";

/**
 * @typedef {"shown" | "found" | "selection" | "chosen" | "colouring" | "listing" | "view"
 *   | "labels" | "guesses"} Topic
 */

export const state = {
  /** 1 for each item that passes the filters */
  shown: new Uint8Array(count).fill(1),
  /** @type {Uint8Array | null} 1 for each that matches the search, if there is one */
  found: null,
  /** @type {string[]} the search's words */
  words: [],
  /** @type {number[]} never a hidden item */
  selection: [],
  /** @type {number | null} the item that is shown large */
  chosen: null,
  colouring: new Column(""),
  /** @type {"items" | "next" | "doubts"} */
  listing: "items",
};

/** @type {[Topic[], () => void][]} */
const listeners = [];

/**
 * @param {Topic[]} topics
 * @param {() => void} listener
 */
export function when(topics, listener) {
  listeners.push([topics, listener]);
}

/** @param {Topic[]} topics */
export function changed(...topics) {
  for (const [heard, listener] of listeners) {
    if (heard.some((topic) => topics.includes(topic))) listener();
  }
}

/**
 * The items that pass the filters and the search, and a further test.
 * @param {(row: number) => boolean} test
 */
export function activeRows(test = () => true) {
  const { shown, found } = state, rows = [];
  for (let row = 0; row < count; row++) {
    if (shown[row] && (!found || found[row]) && test(row)) rows.push(row);
  }
  return rows;
}

/** @param {number[]} rows */
export function select(rows) {
  state.selection = rows.filter((row) => state.shown[row]);
  state.chosen = null;
  state.listing = "items";
  changed("selection", "chosen", "listing");
}

/** @param {number | null} row */
export function choose(row) {
  state.chosen = row;
  changed("chosen");
}

/** What a label would go to: the item that is shown large, or else the selection. */
export function targets() {
  const rows = state.chosen === null ? state.selection : [state.chosen];
  return rows.filter((row) => state.shown[row]);
}
