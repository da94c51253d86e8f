// What the colours stand for. A category can be hidden, shown alone, or selected.

import { css, levelColour, scaleColour, traceShape } from "./colours.js";
import { MISSING } from "./columns.js";
import { columns, count, page } from "./data.js";
import { byId, counted, element } from "./dom.js";
import { applyFilters, passing } from "./filters.js";
import { guesses } from "./guesses.js";
import { labelCount } from "./sheet.js";
import { ownLabels } from "./labels.js";
import { fold } from "./packing.js";
import { activeRows, changed, select, state, when } from "./state.js";

const FEW_LEVELS = 15;
const colourings = [
  ...columns.filter(({ levels, values }) => levels || values),
  ownLabels,
  guesses,
];
/** @type {{item: HTMLElement, toggle: HTMLElement, number: HTMLElement, code: number, name: string}[]} */
let entries = [];

/** @param {import("./columns.js").Column} column */
export function colourBy(column) {
  state.colouring = column;
  byId("colour").value = String(colourings.indexOf(column));
  byId("legend-search").value = "";
  entries = [];
  changed("colouring");
}

/** @param {number} level */
export function swatch(level) {
  const canvas = element("canvas", { className: "swatch", width: 24, height: 24 });
  const pen =
    /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { willReadFrequently: true }));
  pen.fillStyle = css(levelColour(level));
  traceShape(pen, level, 12, 12, 8.5);
  pen.fill();
  return canvas;
}

/**
 * @param {number} code
 * @param {string} name
 */
function legendEntry(code, name) {
  const column = state.colouring, all = [MISSING, ...(column.levels ?? []).keys()];
  const toggle = element(
    "button",
    { className: "entry", role: "switch", title: "Hide or show" },
    swatch(code),
    name,
  );
  const only = element("button", { className: "only", ariaLabel: `Show only ${name}` }, "only");
  const number = element("button", { title: `Select all of ${name}` });
  toggle.onclick = () => {
    if (!column.hidden.delete(code)) column.hidden.add(code);
    applyFilters();
  };
  only.onclick = () => {
    const others = all.filter((other) => other !== code);
    const isAlone = !column.hidden.has(code) && others.every((other) => column.hidden.has(other));
    column.hidden = new Set(isAlone ? [] : others);
    applyFilters();
  };
  number.onclick = () => select(activeRows((row) => column.codes[row] === code));
  return { item: element("li", {}, toggle, only, number), toggle, number, code, name: fold(name) };
}

/** Entries are changed in place, so that the legend keeps its scroll and its focus. */
function showLevels() {
  const column = state.colouring, { codes, hidden } = column, levels = column.levels ?? [];
  if (entries.length !== levels.length + 1) {
    entries = [
      ...levels.map((name, code) => legendEntry(code, name)),
      legendEntry(MISSING, column.missingName),
    ];
    byId("legend").replaceChildren(...entries.map(({ item }) => item));
  }
  const passes = passing(column),
    { found } = state,
    wanted = fold(byId("legend-search").value.trim());
  const [totals, counts] = [0, 1].map(() => new Uint32Array(levels.length + 1));
  for (let row = 0; row < count; row++) {
    totals[codes[row] + 1]++;
    if (passes[row] && (!found || found[row])) counts[codes[row] + 1]++;
  }
  for (const { item, toggle, number, code, name } of entries) {
    const tallies = levels.length > FEW_LEVELS && !hidden.has(code) ? counts : totals;
    item.hidden = !tallies[code + 1] || !name.includes(wanted);
    toggle.ariaChecked = String(!hidden.has(code));
    number.textContent = counted(counts[code + 1]);
  }
}

function showScale() {
  const column = state.colouring, bar = element("span", { className: "scale" });
  const colours = [0, 0.25, 0.5, 0.75, 1].map((share) => css(scaleColour(share)));
  bar.style.background = `linear-gradient(to right, ${colours.join(", ")})`;
  const ends = column.quantiles(0.01, 0.99).map((value) =>
    element(
      "span",
      {},
      column.written(
        column.isDate || Number.isInteger(value) ? value : Number(value.toPrecision(4)),
      ),
    )
  );
  const missing = column.values?.reduce((sum, value) => Number.isNaN(value) ? sum + 1 : sum, 0) ??
    0;
  byId("legend").replaceChildren(
    element("li", {}, bar),
    element("li", { className: "ends" }, ...ends),
    element("li", { hidden: !missing }, swatch(MISSING), `\u00a0missing: ${counted(missing)}`),
  );
}

function showLegend() {
  const { levels } = state.colouring;
  byId("legend-search").hidden = (levels?.length ?? 0) <= FEW_LEVELS;
  byId("legend-note").textContent = state.colouring !== guesses
    ? ""
    : "Your labels are solid; guesses are hollow or pale. They begin with the second class.";
  if (levels) showLevels();
  else showScale();
}

export function startLegend() {
  const menu = byId("colour");
  menu.append(...colourings.map(({ name }, i) => new Option(name, String(i))));
  menu.onchange = () => colourBy(colourings[Number(menu.value)]);
  byId("legend-search").oninput = showLegend;
  when(["colouring", "shown", "found", "labels", "guesses"], showLegend);
  colourBy(columns[page.colour] ?? (labelCount() ? guesses : columns[page.usualColour]));
}
