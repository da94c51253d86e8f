// The labels that the reader has given, with undo, kept in the browser between visits.

import { Column, MISSING } from "./columns.js";
import { count, page } from "./data.js";
import { tell } from "./dom.js";
import { unpackArray } from "./packing.js";
import { changed } from "./state.js";

/** @typedef {{rows: number[], codes: number[]}} Change */

const atFirst = await unpackArray(page.labels.codes);
const storageKey = `veclearn labels ${page.key}`;
const gaps = new Set(page.labels.gaps);

/** @type {string[]} */
export const classes = [...page.labels.classes];
export const given = new Int32Array(atFirst);
/** @type {Map<string, string>} by name, the labels of items without a place on the map, or "" */
export const unplaced = new Map(page.labels.unplaced);
export const unplacedLabels = () => [...unplaced].filter(([, label]) => label);
export const ownLabels = Object.assign(new Column("your labels"), {
  levels: classes,
  codes: given,
  missingName: "no label",
});
/** @type {{undo: Change[], redo: Change[], areSafe: boolean}} */
export const changes = { undo: [], redo: [], areSafe: true };

/**
 * The same for two spellings of one class, by the rule of tasks/labels/spelling.py.
 * @param {string} name
 */
function classKey(name) {
  const plain = name.normalize("NFKC").replace(/^\+?(-?)0*(\d+?)(?:[.,](?:0|00|0000+))?$/, "$1$2");
  return [...plain].length === 1 ? plain : plain.toLowerCase().replace(/(\p{L}{3})\.$/u, "$1");
}

const codesByKey = new Map(classes.map((name, code) => [classKey(name), code]));

/**
 * A class's code, which is new if no class is spelled so. MISSING for such as "?".
 * @param {string} typed
 */
export function codeOf(typed) {
  const name = typed.normalize().replace(/\s+/g, " ").trim(), key = classKey(name);
  if (!codesByKey.has(key) && !gaps.has(key)) codesByKey.set(key, classes.push(name) - 1);
  return codesByKey.get(key) ?? MISSING;
}

/**
 * @param {Change} change
 * @returns {Change} its reverse
 */
function applied({ rows, codes }) {
  const before = rows.map((row) => given[row]);
  rows.forEach((row, i) => given[row] = codes[i]);
  return { rows, codes: before };
}

/** @param {Change} change */
export function changeLabels(change) {
  changes.undo.push(applied(change));
  changes.redo = [];
  keep();
}

/** @param {"undo" | "redo"} way */
export function retrace(way) {
  const change = changes[way].pop();
  if (!change) return;
  changes[way === "undo" ? "redo" : "undo"].push(applied(change));
  tell("");
  keep();
}

/** Stores what differs from the page's own labels, as the steps from one row to the next. */
function keep() {
  /** @type {Map<number, {last: number, steps: number[]}>} */
  const byCode = new Map();
  for (let row = 0; row < count; row++) {
    if (given[row] === atFirst[row]) continue;
    const entry = byCode.get(given[row]) ?? { last: 0, steps: [] };
    entry.steps.push(row - entry.last);
    entry.last = row;
    if (entry.steps.length === 1) byCode.set(given[row], entry);
  }
  const entries = [...byCode].sort(([a], [b]) => a - b);
  try {
    const named = entries.map(([code, { steps }]) => [classes[code] ?? "", steps]);
    localStorage.setItem(storageKey, JSON.stringify({ placed: named, others: unplacedLabels() }));
    changes.areSafe = true;
  } catch {
    changes.areSafe = false;
    tell("The browser does not keep labels here. Download them before you leave.");
  }
  changed("labels");
}

function restore() {
  /** @type {{placed: [string, number[]][], others: [string, string][]}} */
  let kept = { placed: [], others: [] };
  try {
    kept = JSON.parse(localStorage.getItem(storageKey) ?? "null") ?? kept;
  } catch {
    // A notebook's frame has no storage, which `keep` says once there is something to lose.
  }
  given.set(atFirst);
  for (const [item, label] of kept.others) unplaced.set(item, label);
  for (const [name, steps] of kept.placed) {
    const code = codeOf(name);
    let row = 0;
    for (const step of steps) given[row += step] = code;
  }
}

export function startLabels() {
  restore();
  addEventListener("storage", ({ key }) => {
    if (key !== storageKey) return;
    restore(); // the same page is open in another tab
    changed("labels");
  });
  addEventListener("beforeunload", (event) => changes.areSafe || event.preventDefault());
}
