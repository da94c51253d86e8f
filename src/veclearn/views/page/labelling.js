// The controls that give, remove, save and load labels.

import { MISSING } from "./columns.js";
import { byId, counted, element, tell } from "./dom.js";
import { guessed, guesses, suggestedFor } from "./guesses.js";
import { changeLabels, changes, classes, codeOf, given, ownLabels, retrace } from "./labels.js";
import { colourBy, swatch } from "./legend.js";
import { download, downloadGuesses, labelCount, load } from "./sheet.js";
import { select, state, targets, when } from "./state.js";

const MOST_CHIPS = 100;
let hasLabelled = false;

/** @param {number} code MISSING removes their labels */
export function giveLabel(code) {
  const rows = targets();
  if (!rows.length || code >= classes.length) return;
  const replaced = rows.filter((row) => given[row] !== MISSING && given[row] !== code).length;
  const note = replaced ? `; ${counted(replaced)} had another label` : "";
  tell(
    code === MISSING
      ? `Removed ${counted(replaced)} label(s).`
      : `Labelled ${counted(rows.length)} as ${classes[code]}${note}.`,
  );
  changeLabels({ rows, codes: rows.map(() => code) });
  // The first label shows what labels do; after that the colours are the reader's to choose.
  if (!hasLabelled && state.colouring !== ownLabels) colourBy(guesses);
  hasLabelled = true;
  if (state.chosen === null) select([]);
}

export function acceptGuess() {
  const row = state.chosen;
  if (row === null) return;
  const code = suggestedFor(row);
  if (code !== MISSING) giveLabel(code);
}

/** @param {Event} event */
function giveTypedLabel(event) {
  event.preventDefault();
  const box = byId("label"), typed = box.value.trim();
  if (!typed || !targets().length) return;
  const code = codeOf(typed);
  if (code === MISSING) {
    return tell(`"${typed}" stands for no label in a table. Choose another name.`);
  }
  giveLabel(code);
  box.value = "";
  showControls();
  byId("plot").focus({ preventScroll: true }); // where the keys work
}

function showControls() {
  const rows = targets(), labelled = rows.filter((row) => given[row] !== MISSING).length;
  const what = state.chosen === null ? counted(rows.length) : "this one";
  byId("apply").textContent = rows.length ? `Label ${what}` : "Label";
  byId("apply").disabled = !rows.length || !byId("label").value.trim();
  byId("remove").textContent = labelled ? `Remove ${counted(labelled)}` : "Remove";
  byId("remove").disabled = !labelled;
  for (const chip of byId("chips").querySelectorAll("button")) chip.disabled = !rows.length;
}

function showLabels() {
  const total = labelCount(), chips = byId("chips"), options = byId("label-names");
  byId("download").textContent = total ? `Download ${counted(total)}` : "Download";
  byId("download").disabled = !total;
  for (const way of /** @type {const} */ (["undo", "redo"])) {
    byId(way).disabled = !changes[way].length;
  }
  for (let code = options.children.length; code < classes.length; code++) {
    options.append(new Option(classes[code]));
    const key = code < 9 ? [element("kbd", {}, String(code + 1))] : [];
    const chip = element(
      "button",
      { onclick: () => giveLabel(code) },
      ...key,
      swatch(code),
      ` ${classes[code]}`,
    );
    if (code < MOST_CHIPS) chips.append(chip);
  }
  showControls();
}

export function startLabelling() {
  byId("labelling").onsubmit = giveTypedLabel;
  byId("label").oninput = showControls;
  byId("remove").onclick = () => giveLabel(MISSING);
  byId("undo").onclick = () => retrace("undo");
  byId("redo").onclick = () => retrace("redo");
  byId("download").onclick = download;
  byId("download-guesses").onclick = downloadGuesses;
  byId("load").onclick = () => byId("file").click();
  byId("file").onchange = async () => {
    const [file] = byId("file").files ?? [];
    if (file) await load(file);
    byId("file").value = "";
  };
  when(["selection", "chosen"], showControls);
  when(["labels"], showLabels);
  when(["guesses"], () => {
    byId("download-guesses").hidden = guessed.every((code, row) => code === given[row]);
  });
  showLabels();
}
