// Ranges of numbers and dates, and which items pass them and the legend.

import { DAY } from "./columns.js";
import { columns, count } from "./data.js";
import { byId, counted, element } from "./dom.js";
import { guesses } from "./guesses.js";
import { ownLabels } from "./labels.js";
import { changed, state, when } from "./state.js";

/** @typedef {import("./columns.js").Column} Column */

const BARS = 24;
const filterable = [...columns, ownLabels, guesses];
/** @type {Map<Column, HTMLElement>} */
const histograms = new Map();

/**
 * 1 for each item that passes the filters of all columns but one.
 * @param {Column} [ignored]
 */
export function passing(ignored) {
  const passes = new Uint8Array(count).fill(1);
  for (
    const { hidden, codes, range, values } of filterable.filter((column) => column !== ignored)
  ) {
    if (hidden.size) {
      for (let row = 0; row < count; row++) {
        if (hidden.has(codes[row])) passes[row] = 0;
      }
    }
    if (!range || !values) continue;
    const [low, high] = range;
    for (let row = 0; row < count; row++) {
      if (!(values[row] >= low && values[row] <= high)) {
        passes[row] = 0;
      }
    }
  }
  return passes;
}

export function applyFilters() {
  const shown = state.shown = passing(),
    hiddenCount = count - shown.reduce((sum, one) => sum + one, 0);
  const active = filterable.filter(({ hidden, range }) => hidden.size || range).map(({ name }) =>
    name
  );
  state.selection = state.selection.filter((row) => shown[row]);
  if (state.chosen !== null && !shown[state.chosen]) state.chosen = null;
  byId("clear-filters").hidden = !active.length;
  byId("clear-filters").textContent = `Show the ${counted(hiddenCount)} hidden by ${
    active.join(", ")
  }`;
  changed("shown", "selection");
}

/** @param {Column} column */
function addRange(column) {
  const [least, most] = column.quantiles(0, 1), type = column.isDate ? "date" : "number";
  const box = (/** @type {string} */ end, /** @type {number} */ value) => {
    const input = element("input", { type, step: "any", placeholder: column.written(value) });
    input.ariaLabel = `${column.name} ${end}`;
    return input;
  };
  const from = box("from", least), to = box("to", most);
  from.oninput = to.oninput = () => {
    const [low, high] = [from, to].map(({ valueAsNumber }) =>
      valueAsNumber / (column.isDate ? DAY : 1)
    );
    const last = column.isDate ? high + 1 - 1e-9 : high; // all of that day
    const isOpen = Number.isNaN(low) && Number.isNaN(high);
    column.range = isOpen
      ? null
      : [Number.isNaN(low) ? -Infinity : low, Number.isNaN(high) ? Infinity : last];
    applyFilters();
  };
  const bars = element("div", { className: "bars" });
  const remove = element("button", { ariaLabel: `Remove the filter on ${column.name}` }, "×");
  const ends = element("div", { className: column.isDate ? "ends" : "row" }, from, to);
  const group = element(
    "fieldset",
    {},
    element("legend", {}, `${column.name} `, remove),
    bars,
    ends,
  );
  remove.onclick = () => {
    column.range = null;
    histograms.delete(column);
    group.remove();
    applyFilters();
  };
  histograms.set(column, bars);
  byId("ranges").append(group);
  showHistograms();
  from.focus();
}

/** Each shows the items that the other filters and the search leave. */
function showHistograms() {
  for (const [column, bars] of histograms) {
    const [low, high] = column.quantiles(0.005, 0.995), step = (high - low) / BARS || 1;
    const values = column.values ?? [], passes = passing(column), heights = new Array(BARS).fill(0);
    for (let row = 0; row < count; row++) {
      if (!passes[row] || state.found?.[row] === 0 || Number.isNaN(values[row])) continue;
      heights[Math.max(0, Math.min(BARS - 1, Math.floor((values[row] - low) / step)))]++;
    }
    const [from, to] = column.range ?? [-Infinity, Infinity], tallest = Math.max(1, ...heights);
    bars.replaceChildren(...heights.map((height, i) => {
      const bar = element("i", {
        className: low + (i + 1) * step < from || low + i * step > to ? "outside" : "",
      });
      bar.style.height = `${100 * height / tallest}%`;
      return bar;
    }));
  }
}

export function startFilters() {
  const ranged = columns.filter(({ values }) => values), menu = byId("add-range");
  menu.hidden = !ranged.length;
  menu.append(
    new Option("Filter by a range…", ""),
    ...ranged.map(({ name }, i) => new Option(name, String(i))),
  );
  menu.onchange = () => {
    const column = ranged[Number(menu.value)];
    if (menu.value && !histograms.has(column)) addRange(column);
    menu.value = "";
  };
  byId("clear-filters").onclick = () => {
    for (const column of filterable) Object.assign(column, { hidden: new Set(), range: null });
    for (const input of byId("ranges").querySelectorAll("input")) input.value = "";
    applyFilters();
  };
  when(["shown", "found"], showHistograms);
  when(["labels", "guesses"], () => {
    if (ownLabels.hidden.size || guesses.hidden.size) applyFilters();
  });
}
