// The list beside the map, and above it the chosen item with its neighbours.

import { summary, tags, whole } from "./cards.js";
import { names, neighboursOf } from "./data.js";
import { byId, counted, element } from "./dom.js";
import { doubtfulRows, usefulRows } from "./guesses.js";
import { pointing, redrawOverlay } from "./overlay.js";
import { activeRows, changed, choose, select, state, when } from "./state.js";
import { isInView, reveal } from "./view.js";

const AT_ONCE = 40; // more are added as the list is scrolled
const SETTLING = 120; // milliseconds after the map has moved

/** @type {number[]} */
let listed = [];
/** @type {number[]} the items that were followed to reach the chosen one */
let trail = [];
let placeInList = 0; // to go back to when the chosen item is closed

/** @returns {[number[], string]} */
function toList() {
  if (state.listing === "next") return [usefulRows(), "worth labelling next"];
  if (state.listing === "doubts") return [doubtfulRows(), "unlike their neighbours"];
  if (state.selection.length) return [state.selection, "selected"];
  if (!state.found) return [activeRows(isInView), "in view"];
  const rows = activeRows(), query = state.words.join(" ");
  const exact = rows.findIndex((row) =>
    names.at(row).length === query.length && names.at(row).toLowerCase() === query
  );
  return [exact > 0 ? [...rows.splice(exact, 1), ...rows] : rows, "found"];
}

/**
 * @param {number} row
 * @param {() => void} onclick
 */
function entry(row, onclick) {
  const button = element(
    "button",
    { className: "item", onclick, disabled: !state.shown[row] },
    ...summary(row),
  );
  button.dataset.row = String(row);
  button.ariaCurrent = String(row === state.chosen);
  button.onpointerenter = button.onpointerleave = ({ type }) => {
    pointing.hovered = type === "pointerenter" ? row : null;
    redrawOverlay();
  };
  return element("li", {}, button);
}

/**
 * @param {number} row
 * @param {number[]} from
 */
function visit(row, from = []) {
  trail = from;
  choose(row);
  reveal(row);
}

function showMore() {
  const list = byId("list"),
    some = listed.slice(list.children.length, list.children.length + AT_ONCE);
  list.append(...some.map((row) => entry(row, () => visit(row))));
  byId("more").hidden = list.children.length === listed.length;
}

function showList() {
  const [rows, what] = toList(),
    isSame = rows.length === listed.length && rows.every((row, i) => row === listed[i]);
  byId("heading").textContent = `${counted(rows.length)} ${what}`;
  byId("select-all").hidden = what === "selected" || !rows.length;
  byId("deselect").hidden = !state.selection.length;
  for (const name of ["items", "next", "doubts"]) {
    byId(`list-${name}`).ariaPressed = String(state.listing === name);
  }
  if (isSame && what !== "found") return;
  listed = rows;
  byId("list").replaceChildren();
  showMore();
  placeInList = 0;
  if (state.chosen === null) byId("scroll").scrollTop = 0;
}

function showChosen() {
  const card = byId("chosen"), row = state.chosen, hadFocus = card.contains(document.activeElement);
  if (card.hidden) placeInList = byId("scroll").scrollTop;
  card.hidden = row === null;
  for (const button of byId("list").querySelectorAll("button")) {
    button.ariaCurrent = String(button.dataset.row === String(row));
  }
  if (row === null) {
    card.replaceChildren();
    byId("scroll").scrollTop = placeInList;
    return;
  }
  const back = element("button", {
    hidden: !trail.length,
    onclick: () => visit(trail[trail.length - 1], trail.slice(0, -1)),
  }, "Back");
  const close = element("button", { onclick: () => choose(null) }, "Close");
  const near = neighboursOf(row).map((other) => entry(other, () => visit(other, [...trail, row])));
  card.replaceChildren(
    element("div", { className: "row" }, element("b", {}, names.at(row)), back, close),
    ...whole(row),
    element("h2", {}, "Nearest by their codes"),
    element("ol", {}, ...near),
  );
  byId("scroll").scrollTop = 0;
  if (hadFocus) close.focus();
}

/** Without moving the list under the reader's eyes. */
function showTags() {
  for (const item of byId("scroll").querySelectorAll("button.item")) {
    item.querySelector(".tags")?.replaceWith(tags(Number(item.getAttribute("data-row"))));
  }
  if (state.chosen !== null) {
    byId("chosen").querySelector(":scope > .tags")?.replaceWith(tags(state.chosen));
  }
}

/** @param {1 | -1} step */
export function stepThrough(step) {
  const place = state.chosen === null ? -1 : listed.indexOf(state.chosen);
  const row = listed[Math.max(0, Math.min(listed.length - 1, place + step))];
  if (row !== undefined) visit(row);
}

export const selectListed = () => select(toList()[0]);

export function startList() {
  let timer = 0;
  when(["shown", "found", "selection", "listing"], showList);
  when(["view"], () => {
    clearTimeout(timer);
    if (state.listing === "items" && !state.found) timer = setTimeout(showList, SETTLING);
  });
  when(["chosen", "shown"], showChosen);
  when(["labels", "guesses"], showTags);
  when(["guesses"], () => {
    if (state.listing === "items") return;
    showList();
    if (state.chosen !== null && !listed.includes(state.chosen)) stepThrough(1);
  });
  for (const listing of /** @type {const} */ (["items", "next", "doubts"])) {
    byId(`list-${listing}`).onclick = () => {
      state.listing = listing;
      if (listing !== "items") state.selection = [];
      state.chosen = null;
      changed("listing", "selection", "chosen");
    };
  }
  byId("select-all").onclick = selectListed;
  byId("deselect").onclick = () => select([]);
  byId("more").onclick = showMore;
  byId("scroll").onscroll = () => {
    const { scrollTop, scrollHeight, clientHeight } = byId("scroll");
    if (scrollHeight - scrollTop < 2 * clientHeight) showMore();
  };
}
