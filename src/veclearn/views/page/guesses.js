// What the page makes of the labels so far: a guess for each item, and where to look next.

import { Column, MISSING } from "./columns.js";
import { columns, count, neighboursOf, page, regions } from "./data.js";
import { classes, given } from "./labels.js";
import { unpackArray } from "./packing.js";
import { CANDIDATES, Graph } from "./spreading.js";
import { activeRows, changed, when } from "./state.js";

const SUGGESTED = 30, LEAST_AGREEING = 0.2;
const BUSY_FOR = 40; // milliseconds, after which keys and the mouse get their turn

/** Each item's given label, or else the guess at it. */
export const guessed = new Int32Array(count).fill(MISSING);
export const guesses = Object.assign(new Column("labels and guesses"), {
  levels: classes,
  codes: guessed,
  missingName: "no guess",
});
/** How far each guess is ahead of the next, from 0 to 1. */
const margins = new Float32Array(count);

const [starts, ends, weights, nodeOf] = await Promise.all(
  [page.graph.starts, page.graph.ends, page.graph.weights, page.graph.nodes].map(unpackArray),
);
const graph = new Graph({ starts, ends, weights });
/** @type {Map<number, {sources: number[], flow: Float32Array}>} */
const solved = new Map();
let turn = 0;

async function guess() {
  const ownTurn = ++turn;
  document.body.dataset.guessing = "true";
  /** @type {number[][]} */
  const byClass = classes.map(() => []);
  given.forEach((code, row) => code === MISSING || byClass[code].push(nodeOf[row]));
  /** @type {Map<number, Float32Array>} */
  const flows = new Map();
  let rested = -Infinity;
  for (const [code, sources] of byClass.entries()) {
    if (performance.now() - rested > BUSY_FOR) {
      await new Promise((resume) => setTimeout(resume));
      if (turn !== ownTurn) return; // the labels have changed again
      rested = performance.now();
    }
    if (!sources.length) continue;
    const before = solved.get(code);
    const isSame = before?.sources.length === sources.length &&
      sources.every((node, i) => node === before.sources[i]);
    const flow = isSame ? before.flow : graph.flowFrom(sources);
    solved.set(code, { sources, flow });
    flows.set(code, flow);
  }
  guessed.set(given);
  margins.fill(0);
  if (flows.size > 1) guessFrom(flows, byClass);
  delete document.body.dataset.guessing;
  changed("guesses");
}

/**
 * @param {Map<number, Float32Array>} flows
 * @param {number[][]} byClass
 */
function guessFrom(flows, byClass) {
  const known = new Map(
    byClass.flatMap((nodes, code) => [...new Set(nodes)].map((node) => [node, code])),
  );
  const first = graph.candidates(flows), votes = graph.voted(first, known, classes.length);
  for (let row = 0; row < count; row++) {
    if (given[row] !== MISSING) continue;
    const start = nodeOf[row] * CANDIDATES;
    let best = start, second = 0;
    for (let at = start + 1; at < start + CANDIDATES; at++) {
      second = Math.max(second, Math.min(votes[at], votes[best]));
      if (votes[at] > votes[best]) best = at;
    }
    guessed[row] = first.codes[best];
    // The first votes are near each other where no label is near, though neighbours then agree.
    margins[row] = (votes[best] - second + first.votes[start] - first.votes[start + 1]) / 2;
  }
}

/** Typical items of the regions that have no label, and then close calls that lie apart. */
export function usefulRows() {
  const free = activeRows((row) => given[row] === MISSING), isFree = new Uint8Array(count);
  for (const row of free) isFree[row] = 1;
  const hasLabel = new Set(), groups = columns[page.groups].codes;
  given.forEach((code, row) => code === MISSING || hasLabel.add(groups[row]));
  const typical = regions.map(({ item }) => item).filter((row) => isFree[row]);
  const unexplored = typical.filter((row) =>
    !hasLabel.has(groups[row]) && hasLabel.add(groups[row])
  );
  const step = Math.ceil(free.length / 20_000), sample = free.filter((_, i) => i % step === 0);
  const closeCalls = sample.sort((a, b) => margins[a] - margins[b]);
  const hasGuesses = guessed[free[0]] !== MISSING, taken = new Set(), rows = [];
  for (const row of [...unexplored, ...(hasGuesses ? [] : typical), ...closeCalls]) {
    const around = [row, ...neighboursOf(row)];
    if (
      taken.has(row) || (rows.length >= unexplored.length && around.some((near) => taken.has(near)))
    ) continue;
    for (const near of around) taken.add(near);
    if (rows.push(row) === SUGGESTED) break;
  }
  return rows;
}

/**
 * The class that most of an item's neighbours have or are given, if few have its own.
 * @param {number} row
 */
export function objectionTo(row) {
  const theirs = neighboursOf(row).map((near) => guessed[near]).filter((code) => code !== MISSING);
  const votes = (/** @type {number} */ code) => theirs.filter((other) => other === code).length;
  if (given[row] === MISSING || votes(given[row]) >= LEAST_AGREEING * theirs.length) return null;
  const code = theirs.reduce((best, other) => votes(other) > votes(best) ? other : best);
  return { code, votes: votes(code) };
}

/**
 * The guess at an item without a label, or the class that a doubtful label should be, or MISSING.
 * @param {number} row
 */
export function suggestedFor(row) {
  return given[row] === MISSING ? guessed[row] : objectionTo(row)?.code ?? MISSING;
}

/** The labelled items that look wrong, the clearest first. */
export function doubtfulRows() {
  const found = activeRows((row) => given[row] !== MISSING)
    .flatMap((row) => objectionTo(row) ? [[row, objectionTo(row)?.votes ?? 0]] : []);
  return found.sort((a, b) => b[1] - a[1]).map(([row]) => row);
}

export function startGuessing() {
  when(["labels"], guess);
  guess();
}
