// The search box. An item is found if its name and details hold every word, or phrase in quotes.

import { count, details, names } from "./data.js";
import { byId } from "./dom.js";
import { selectListed } from "./list.js";
import { fold } from "./packing.js";
import { changed, state } from "./state.js";

function search() {
  const parts = fold(byId("search").value).matchAll(/"([^"]+)"|[^\s"]+/g);
  state.words = [...parts].map(([word, phrase]) => phrase ?? word);
  state.found = state.words.length ? new Uint8Array(count).fill(1) : null;
  for (const word of state.words) {
    const holds = new Uint8Array(count), found = state.found ?? holds;
    for (const column of [names, ...details]) column.markHolders(word, holds);
    for (let row = 0; row < count; row++) found[row] &= holds[row];
  }
  Object.assign(state, { selection: [], chosen: null, listing: "items" });
  changed("found", "selection", "chosen", "listing");
}

export function startSearch() {
  byId("search").oninput = search;
  byId("search").onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing || !state.found) return;
    event.preventDefault();
    selectListed();
    byId("plot").focus({ preventScroll: true }); // where the keys work
  };
}
