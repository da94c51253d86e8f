// The keyboard. In a box, keys are left to the box.

import { byId } from "./dom.js";
import { acceptGuess, giveLabel } from "./labelling.js";
import { retrace } from "./labels.js";
import { selectListed, stepThrough } from "./list.js";
import { choose, select, state } from "./state.js";
import { pan, resetView, zoomIn, zoomOut } from "./view.js";

const STRIDE = 60; // pixels

/** @type {Record<string, () => void>} */
const KEYS = {
  "/": () => byId("search").focus(),
  "l": () => byId("label").focus(),
  "j": () => stepThrough(1),
  "k": () => stepThrough(-1),
  "a": selectListed,
  "y": acceptGuess,
  "+": zoomIn,
  "=": zoomIn,
  "-": zoomOut,
  "0": resetView,
  "escape": () => state.chosen === null ? select([]) : choose(null),
};
/** @type {Record<string, () => void>} */
const MAP_KEYS = {
  arrowleft: () => pan(STRIDE, 0),
  arrowright: () => pan(-STRIDE, 0),
  arrowup: () => pan(0, STRIDE),
  arrowdown: () => pan(0, -STRIDE),
};

/** @param {KeyboardEvent} event */
function actionOf({ key, target, ctrlKey, metaKey, altKey, shiftKey }) {
  const name = key.toLowerCase(),
    isTyping = target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
  if (isTyping) {
    // Escape empties a search box by itself, and then leaves it.
    const isLeaving = name === "escape" && !(target.type === "search" && target.value);
    return isLeaving ? () => [KEYS.escape(), byId("plot").focus()] : undefined;
  }
  if (ctrlKey || metaKey) {
    return ["z", "y"].includes(name)
      ? () => retrace(name === "y" || shiftKey ? "redo" : "undo")
      : undefined;
  }
  if (altKey) return undefined;
  if (/^[1-9]$/.test(name)) return () => giveLabel(Number(name) - 1);
  return KEYS[name] ?? (target === byId("plot") ? MAP_KEYS[name] : undefined);
}

export function startKeys() {
  addEventListener("keydown", (event) => {
    const action = event.isComposing ? undefined : actionOf(event);
    if (!action) return;
    event.preventDefault();
    action();
  });
}
