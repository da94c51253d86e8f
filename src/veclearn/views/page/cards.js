// An item as it is read: in short for lists, and whole.

import { MISSING } from "./columns.js";
import { columns, details, mainText, names, page, thumbnailOf } from "./data.js";
import { element } from "./dom.js";
import { suggestedFor } from "./guesses.js";
import { classes, given } from "./labels.js";
import { state } from "./state.js";

const LONGEST_FACT = 60;

/** @param {string} text */
function highlighted(text) {
  if (!state.words.length) return [text];
  const escaped = state.words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const parts = text.split(new RegExp(`(${escaped.join("|")})`, "i"));
  return parts.map((part, i) => i % 2 ? element("mark", {}, part) : part);
}

/**
 * @param {string} text
 * @param {number} longest
 */
const cut = (text, longest) => text.length > longest ? `${text.slice(0, longest)}…` : text;

/**
 * What the reader said is solid, and what the page guesses is dashed, with a question mark.
 * @param {number} row
 */
export function tags(row) {
  const guess = suggestedFor(row);
  const made = element("span", { className: "tags" });
  if (given[row] !== MISSING) {
    made.append(element("span", { className: "given" }, classes[given[row]]));
  }
  if (guess !== MISSING) {
    made.append(element("span", { className: "guess", title: "A guess" }, `${classes[guess]}?`));
  }
  return made;
}

/** @param {number} row */
const picture = (row) =>
  page.thumbnails ? [element("img", { src: thumbnailOf(row), alt: "" })] : [];

/**
 * @param {number} row
 * @param {number} longest characters of its text
 */
export function summary(row, longest = Infinity) {
  const others = details.filter((column) => column !== mainText && column.cell(row));
  const facts = others.map((column) => ` · ${column.name}: ${cut(column.cell(row), LONGEST_FACT)}`)
    .join("");
  const text = mainText
    ? [element("div", { className: "text" }, ...highlighted(cut(mainText.cell(row), longest)))]
    : [];
  const name = element("b", {}, ...highlighted(names.at(row)));
  const line = element(
    "div",
    { className: mainText ? "facts" : "" },
    name,
    element("span", { className: "facts" }, ...highlighted(facts)),
  );
  return [...picture(row), element("div", {}, ...text, line, tags(row))];
}

/** @param {number} row */
export function whole(row) {
  const facts = columns.filter((column) => column !== mainText && column.cell(row)).flatMap((
    column,
  ) => [
    element("dt", {}, column.name),
    element("dd", {}, ...highlighted(column.cell(row))),
  ]);
  const text = mainText
    ? [element("div", { className: "text" }, ...highlighted(mainText.cell(row)))]
    : [];
  return [...picture(row), ...text, tags(row), element("dl", {}, ...facts)];
}
