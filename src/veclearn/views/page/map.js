"use strict";
// Users' text reaches the page only through textContent and the canvas, never through HTML or Plotly.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const unpack = (text, Type) => new Type(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer);
const x = unpack(data.x, Float32Array), y = unpack(data.y, Float32Array), count = x.length;
const neighbours = unpack(data.neighbours, Int32Array), nearEach = neighbours.length / count;
const plot = byId("plot"), labels = new Map();
const sheets = (data.thumbnails?.sheets ?? []).map((src) => Object.assign(new Image(), { src }));
let selected = [], marked = [], centre = null, searchable = null, unsaved = false;

function element(tag, text, ...children) {
  const made = document.createElement(tag);
  made.textContent = text;
  made.append(...children);
  return made;
}

function thumbnail(i, size) {
  if (!data.thumbnails) return [];
  const { side, across } = data.thumbnails, at = i % across ** 2, sheet = sheets[Math.floor(i / across ** 2)];
  const canvas = Object.assign(document.createElement("canvas"), { width: size, height: size });
  sheet.decode().then(() => canvas.getContext("2d").drawImage(
    sheet, (at % across) * side, Math.floor(at / across) * side, side, side, 0, 0, size, size));
  return [canvas];
}

function card(i) {
  const facts = data.details.filter(([, cells]) => cells[i]).map(([name, cells]) => `${name}: ${cells[i]}`);
  if (labels.has(i)) facts.unshift(`your label: ${labels.get(i)}`);
  return [element("b", data.items[i]), element("div", "", ...thumbnail(i, 96)), ...facts.map((fact) => element("div", fact))];
}

function showList(heading, rows) {
  byId("heading").textContent = heading;
  byId("list").replaceChildren(...rows.map((i) => {
    const summary = [data.items[i], ...data.details.slice(0, 2).map(([, cells]) => cells[i].slice(0, 90))];
    const button = element("button", "", ...thumbnail(i, 40), summary.filter(Boolean).join(" · "));
    button.onclick = () => choose(i, true);
    return element("li", "", button);
  }));
}

function choose(i, reveal) {
  centre = i;
  marked = [...neighbours.subarray(i * nearEach, (i + 1) * nearEach)];
  byId("chosen").replaceChildren(...card(i));
  showList("Nearest in the full embedding", marked);
  const { xaxis, yaxis } = plot.layout, within = (value, [low, high]) => low < value && value < high;
  const around = (value, [low, high]) => [value - (high - low) / 2, value + (high - low) / 2];
  if (reveal && !(within(x[i], xaxis.range) && within(y[i], yaxis.range))) {
    Plotly.relayout(plot, { "xaxis.range": around(x[i], xaxis.range), "yaxis.range": around(y[i], yaxis.range) });
  }
  drawOverlay();
}

function search() {
  const query = byId("search").value.trim().toLowerCase(), exact = [], partial = [];
  searchable ??= data.items.map((item, i) => [item, ...data.details.map(([, cells]) => cells[i])].join("\n").toLowerCase());
  if (query) searchable.forEach((text, i) => {
    if (text.includes(query)) (data.items[i].toLowerCase() === query ? exact : partial).push(i);
  });
  const found = exact.concat(partial);
  [centre, marked] = [null, found.slice(0, 2000)];
  byId("chosen").replaceChildren();
  showList(query ? `${found.length.toLocaleString()} found` : "", found.slice(0, 10));
  drawOverlay();
}

function drawOverlay() {
  const canvas = byId("overlay"), pen = canvas.getContext("2d"), { xaxis, yaxis } = plot._fullLayout;
  const width = plot.clientWidth, height = plot.clientHeight;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  pen.scale(devicePixelRatio, devicePixelRatio);
  const place = (i) => [xaxis.l2p(x[i]) + xaxis._offset, yaxis.l2p(y[i]) + yaxis._offset];
  const first = centre === null ? marked : [centre, ...marked];
  for (const i of first) {
    pen.beginPath();
    pen.arc(...place(i), i === centre ? 9 : 5, 0, 2 * Math.PI);
    pen.lineWidth = i === centre ? 3 : 1.3;
    pen.stroke();
  }
  if (!data.words) return;
  // As many words as fit, the marked and then the most frequent first.
  const boxes = [];
  Object.assign(pen, { font: "12px system-ui, sans-serif", textAlign: "center", strokeStyle: "#fffc", lineWidth: 3 });
  for (let k = 0, tried = 0; k < first.length + count && boxes.length < 350 && tried < 4000; k++) {
    const i = k < first.length ? first[k] : k - first.length, [left, top] = place(i);
    if (left < 0 || left > width || top < 0 || top > height) continue;
    const word = data.items[i].slice(0, 24), half = pen.measureText(word).width / 2 + 4;
    tried++;
    if (boxes.some(([l, t, h]) => Math.abs(l - left) < h + half && Math.abs(t - top) < 15)) continue;
    boxes.push([left, top, half]);
    pen.strokeText(word, left, top - 5);
    pen.fillText(word, left, top - 5);
  }
}

function colouring() {
  const chosen = data.colourings[byId("colour").value];
  if (chosen) return { levels: chosen.levels, values: unpack(chosen.values, chosen.levels ? Int8Array : Float64Array) };
  const levels = [...new Set(labels.values())].slice(0, data.palette.length - 1);
  return { levels, values: Int8Array.from(x, (_, i) => levels.indexOf(labels.get(i))) };
}

function marker() {
  const { levels, values } = colouring(), { palette } = data;
  const look = { size: Math.max(2.5, Math.min(9, 400 / Math.sqrt(count))), opacity: 0.8 };
  byId("legend").replaceChildren(...(levels ?? []).map((level, i) => {
    const dot = element("span", "");
    dot.style.background = palette[i];
    return element("li", "", dot, level);
  }));
  if (levels) {
    const colorscale = palette.map((colour, i) => [i / (palette.length - 1), colour]);
    const color = Float32Array.from(values, (level) => (level >= 0 ? level : levels.length && palette.length - 1));
    return { ...look, color, colorscale, cmin: 0, cmax: palette.length - 1 };
  }
  const sorted = values.filter((value) => !Number.isNaN(value)).sort(), at = (share) => sorted[Math.floor(share * sorted.length)];
  return { ...look, color: values, colorscale: "Viridis", cmin: at(0.01), cmax: at(0.99), colorbar: { thickness: 12, len: 0.5 } };
}

const recolour = () => Plotly.restyle(plot, { marker: [marker()], selectedpoints: [null] });

function select(rows) {
  selected = rows;
  Object.assign(byId("apply"), { disabled: !rows.length, textContent: `Label ${rows.length.toLocaleString()}` });
}

function applyLabel() {
  const label = byId("label").value.trim();
  for (const i of selected) label ? labels.set(i, label) : labels.delete(i);
  unsaved = labels.size > 0;
  Object.assign(byId("download"), { disabled: !labels.size, textContent: `Download ${labels.size.toLocaleString()} labels` });
  byId("colour").value = "own";
  select([]);
  Plotly.relayout(plot, { selections: [] }).then(recolour);
}

function download() {
  const formula = new RegExp(`^(?:${data.formula})`), number = new RegExp(data.number);
  const cell = (text) => `"${formula.test(text) && !number.test(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;
  // A row's number means nothing once the table is sorted, so its details go along as proof.
  const proof = data.numbered ? data.details : [], line = (cells) => `${cells.map(cell).join(",")}\n`;
  const rows = [...labels].sort(([a], [b]) => a - b).map(([i, label]) => [data.items[i], label, ...proof.map(([, cells]) => cells[i])]);
  const lines = [["item", "label", ...proof.map(([name]) => name)], ...rows].map(line);
  const href = URL.createObjectURL(new Blob(["\ufeff", lines.join("")], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: "labels.csv" }).click();
  unsaved = false;
}

function showTip({ points, event }) {
  const tip = byId("tip");
  tip.replaceChildren(...card(points[0].pointIndex));
  tip.hidden = false;
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, plot.clientWidth - tip.offsetWidth))}px`;
  tip.style.top = `${Math.max(0, Math.min(event.clientY + 14, plot.clientHeight - tip.offsetHeight))}px`;
}

document.title = data.title;
byId("title").textContent = `${data.title} (${count.toLocaleString()})`;
byId("colour").append(...data.colourings.map(({ name }, i) => new Option(name, i)), new Option("your labels", "own"));
byId("colour").onchange = recolour;
byId("search").oninput = search;
byId("search").onkeydown = ({ key }) => {
  if (key === "Enter" && centre === null && marked.length) choose(marked[0], true);
};
byId("apply").onclick = applyLabel;
byId("download").onclick = download;
for (const mode of ["pan", "lasso"]) byId(mode).onclick = () => {
  Plotly.relayout(plot, { dragmode: mode });
  for (const other of ["pan", "lasso"]) byId(other).setAttribute("aria-pressed", other === mode);
};
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

Plotly.newPlot(
  plot,
  [{ type: "scattergl", mode: "markers", x, y, marker: marker(), hoverinfo: "none" }],
  { dragmode: "pan", margin: { l: 0, r: 0, t: 0, b: 0 }, xaxis: { visible: false }, yaxis: { visible: false } },
  { scrollZoom: true, responsive: true, displayModeBar: false, showTips: false },
).then(() => {
  plot.on("plotly_hover", showTip);
  plot.on("plotly_unhover", () => { byId("tip").hidden = true; });
  plot.on("plotly_click", ({ points }) => choose(points[0].pointIndex, false));
  plot.on("plotly_selected", (event) => select(event?.points.map((point) => point.pointIndex) ?? []));
  for (const event of ["plotly_afterplot", "plotly_relayout", "plotly_relayouting"]) plot.on(event, drawOverlay);
  drawOverlay();
  document.body.dataset.ready = "true";
});
