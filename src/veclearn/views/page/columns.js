// A column of details, with what colours and filters need of it.

import { fold, Texts, unpackArray } from "./packing.js";

/** @typedef {import("./packing.js").PackedArray} PackedArray */
/**
 * @typedef {object} PackedColumn
 * @property {string} name
 * @property {string | null} header in a download; none for what is no detail of the input
 * @property {import("./packing.js").PackedTexts | null} cells
 * @property {string[] | null} levels
 * @property {PackedArray | null} codes
 * @property {PackedArray | null} values
 * @property {number} decimals
 * @property {boolean} isDate
 */

export const MISSING = -1;
export const DAY = 86_400_000;
const NO_NUMBER = -(2 ** 31);

export class Column {
  /** @type {string | null} */ header = null;
  /** @type {Texts | null} */ cells = null;
  /** @type {string[] | null} */ levels = null;
  /** @type {ArrayLike<number>} each item's place in `levels`, or MISSING */ codes = [];
  /** @type {Float64Array | null} numbers, or days since 1970; NaN where missing */ values = null;
  decimals = 0;
  isDate = false;
  /** @type {Set<number>} the codes that are filtered out */ hidden = new Set();
  /** @type {[number, number] | null} the values that are not */ range = null;
  missingName = "missing";

  /** @param {string} name */
  constructor(name) {
    this.name = name;
  }

  /** @param {PackedColumn} packed */
  static async unpack({ name, header, cells, levels, codes, values, decimals, isDate }) {
    const column = Object.assign(new Column(name), { header, levels, decimals, isDate });
    if (cells) column.cells = await Texts.unpack(cells);
    if (codes) column.codes = await unpackArray(codes);
    if (values) {
      const given = await unpackArray(values), found = new Float64Array(given);
      if (values.type === "int32") {
        const unit = 10 ** decimals;
        for (let i = 0; i < found.length; i++) {
          found[i] = given[i] === NO_NUMBER ? NaN : given[i] / unit;
        }
      }
      column.values = found;
    }
    return column;
  }

  /** @param {number} row */
  cell(row) {
    if (this.cells) return this.cells.at(row);
    if (this.levels) return this.levels[this.codes[row]] ?? "";
    return this.written(this.values?.[row] ?? NaN);
  }

  /** @param {number} value */
  written(value) {
    if (!Number.isFinite(value)) return "";
    if (this.isDate) return new Date(Math.floor(value) * DAY).toISOString().slice(0, 10);
    return String(Number(value.toPrecision(15)));
  }

  /**
   * @param {string} word in the form that `fold` gives
   * @param {Uint8Array} holds is set to 1 for each cell that holds it
   */
  markHolders(word, holds) {
    const { cells, levels, codes, values } = this, number = Number(word);
    if (cells) {
      cells.markHolders(word, holds);
    } else if (levels) {
      const matches = levels.map((level) => fold(level).includes(word));
      if (!matches.includes(true)) return;
      for (let i = 0; i < holds.length; i++) if (codes[i] >= 0 && matches[codes[i]]) holds[i] = 1;
    } else if (values && !Number.isNaN(number)) {
      for (let i = 0; i < holds.length; i++) if (values[i] === number) holds[i] = 1;
    }
  }

  /**
   * The values at some shares of the way from the least to the largest, in a sample.
   * @param {number[]} shares
   */
  quantiles(...shares) {
    const values = this.values ?? new Float64Array(),
      step = Math.ceil(values.length / 20_000),
      sample = [];
    for (let i = 0; i < values.length; i += step) {
      if (!Number.isNaN(values[i])) sample.push(values[i]);
    }
    const sorted = Float64Array.from(sample).sort();
    return shares.map((share) => sorted[Math.round(share * (sorted.length - 1))]);
  }
}
