// Labels as a CSV file that `classify` takes, and back.

import { MISSING } from "./columns.js";
import { count, details, names, page } from "./data.js";
import { counted, element, tell } from "./dom.js";
import { guessed } from "./guesses.js";
import {
  changeLabels,
  changes,
  classes,
  codeOf,
  given,
  unplaced,
  unplacedLabels,
} from "./labels.js";
import { fold } from "./packing.js";

const formula = new RegExp(`^(?:${page.formula})`), plainNumber = new RegExp(page.number);
// A row's number means nothing once the table is sorted, so its details go along as proof.
const proof = page.numbered ? details : details.slice(0, 3);

/** @param {string} text */
function quoted(text) {
  const inert = formula.test(text) && !plainNumber.test(text) ? `'${text}` : text;
  return `"${inert.replaceAll('"', '""')}"`;
}

export const labelCount = () =>
  given.reduce((sum, code) => code === MISSING ? sum : sum + 1, unplacedLabels().length);

/**
 * @param {string} title of the column of classes
 * @param {ArrayLike<number>} codes
 * @param {string[][]} others item and class, of items that are not on the map
 * @param {string} name
 */
function save(title, codes, others, name) {
  const rows = [["item", title, ...proof.map(({ header }) => header ?? "")]];
  for (let row = 0; row < count; row++) {
    if (codes[row] === MISSING) continue;
    const cells = proof.map((column) => column.cell(row).slice(0, page.longestCell).toWellFormed());
    rows.push([names.at(row), classes[codes[row]], ...cells]);
  }
  const lines = [...rows, ...others.map((pair) => [...pair, ...proof.map(() => "")])];
  const text = lines.map((cells) => `${cells.map(quoted).join(",")}\n`).join("");
  const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  element("a", { href, download: name }).click();
}

export function download() {
  save("label", given, unplacedLabels(), "labels.csv");
  changes.areSafe = true;
}

/** Under another heading, so that `classify` does not take them for known. */
export function downloadGuesses() {
  save(
    "guess",
    guessed.map((code, row) => given[row] === MISSING ? code : MISSING),
    [],
    "guesses.csv",
  );
}

/**
 * The rows of a CSV file, with commas, semicolons or tabs.
 * @param {string} text
 */
function parsed(text) {
  const separator = text.match(/[,;\t]/)?.[0] ?? ",";
  const cell = new RegExp(
    `(?:"([^"]*(?:""[^"]*)*)"|([^${separator}\\r\\n]*))(${separator}|\\r\\n?|\\n|$)`,
    "g",
  );
  /** @type {string[][]} */
  const rows = [[]];
  for (const [, inQuotes, bare, end] of text.matchAll(cell)) {
    const value = inQuotes?.replaceAll('""', '"') ?? bare;
    rows[rows.length - 1].push(
      value.startsWith("'") && formula.test(value) ? value.slice(1) : value,
    );
    if (end !== separator) rows.push([]);
  }
  return rows.filter((cells) => cells.some((value) => value.trim()));
}

/**
 * Whether a cell of a file is the page's, though a spreadsheet may have saved it again.
 * @param {import("./columns.js").Column} column
 * @param {number} row
 * @param {string} theirs
 */
function agrees(column, row, theirs) {
  const ours = column.cell(row),
    start = (/** @type {string} */ text) => fold(text).replace(/\s+/g, "").slice(0, 100);
  if (!theirs || column.isDate || start(theirs) === start(ours)) return true;
  const value = column.values?.[row] ?? NaN;
  return Math.abs(Number(theirs.replace(",", ".")) - value) <= 0.01 * Math.abs(value) + 0.005;
}

/** Finds an item by its name, or by a number as a spreadsheet respells it, if only one fits. */
function rowFinder() {
  /** @type {Map<string | number, number | undefined>} */
  const rows = new Map();
  for (let row = 0; row < count; row++) {
    const name = names.at(row);
    rows.set(name, row);
    if (/^\d{1,15}$/.test(name)) rows.set(Number(name), rows.has(Number(name)) ? undefined : row);
  }
  return (/** @type {string} */ name) =>
    rows.get(name) ?? (/^\d+([.,]0)?$/.test(name) ? rows.get(parseInt(name)) : undefined);
}

/** @param {File} file */
export async function load(file) {
  const text = await file.text(), headerAt = text.search(/^(.*[,;\t])?[" ]*item[" ]*([,;\t]|$)/im);
  const [header = [], ...entries] = parsed(text.slice(Math.max(headerAt, 0))); // without any title
  const place = (/** @type {string | null} */ name) =>
    header.findIndex((own) => fold(own.trim()) === fold(name ?? ""));
  const item = place("item"), label = place("label");
  const refuse = (/** @type {string} */ cause) => tell(`Nothing was loaded: ${file.name} ${cause}`);
  if (item < 0 || label < 0) return refuse("needs the columns item and label.");
  if (text.includes("\ufffd")) return refuse("is not in UTF-8. Save it as CSV UTF-8.");
  const rowOf = rowFinder();
  const confidence = place("unfamiliar") < 0 ? -1 : place("confidence");
  const isGuess = (/** @type {string[]} */ cells) =>
    parseFloat(cells[confidence]?.replace(",", ".")) < 1;
  const checked = details.map((column) => ({ column, at: place(column.header) })).filter(({ at }) =>
    at >= 0
  );
  /** @type {Map<number, string>} */
  const labels = new Map();
  const others = [];
  for (const cells of entries) {
    const name = cells[item], row = rowOf(name);
    if (!cells[label]?.trim() || isGuess(cells)) continue;
    if (unplaced.has(name)) {
      others.push([name, cells[label]]);
      continue;
    }
    if (row === undefined) return refuse(`has the item "${name}", which is not on this map.`);
    const other = checked.find(({ column, at }) => !agrees(column, row, cells[at]));
    if (other) {
      return refuse(`has another ${other.column.name} for item ${name}, so it is of other data.`);
    }
    if (fold(labels.get(row) ?? cells[label]).trim() !== fold(cells[label]).trim()) {
      return refuse(`has two labels for item ${name}. Keep one.`);
    }
    labels.set(row, cells[label]);
  }
  const rows = [...labels.keys()], codes = [...labels.values()].map(codeOf);
  const replaced =
    rows.filter((row, i) => given[row] !== MISSING && given[row] !== codes[i]).length;
  tell(
    `Loaded ${counted(rows.length + others.length)} labels${
      replaced ? `, which changed ${counted(replaced)} of yours` : ""
    }.`,
  );
  for (const [name, own] of others) unplaced.set(name, own);
  changeLabels({ rows, codes });
}
