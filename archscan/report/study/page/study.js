"use strict";

const plots = JSON.parse(document.getElementById("plots").textContent);
const SHAPES = [
  "M-5,0a5,5 0 1,0 10,0a5,5 0 1,0 -10,0",
  "M-4.5,-4.5h9v9h-9z",
  "M0,-6l6,10.5h-12z",
  "M0,-6l6,6l-6,6l-6,-6z",
  "M0,6l6,-10.5h-12z",
];
const BOX = { width: 560, height: 370, left: 62, right: 545, top: 14, bottom: 322 };

function addMark(parent, number, x, y, size = 1) {
  return add(parent, "path", {
    class: "mark",
    d: SHAPES[number % SHAPES.length],
    fill: plots.colours[number % plots.colours.length],
    transform: `translate(${x} ${y}) scale(${size})`,
    "data-mark": number,
  });
}

function axis(values, from, to, whole) {
  let low = values.reduce((a, b) => Math.min(a, b));
  let high = values.reduce((a, b) => Math.max(a, b));
  const ends = [low, high];
  const margin = (high - low) * 0.06 || 1;
  low -= margin;
  high += margin;
  const power = 10 ** Math.floor(Math.log10((high - low) / 6));
  const step = Math.max(whole ? 1 : 0, power * [1, 2, 5, 10].find((times) => (high - low) / (times * power) <= 7));
  const first = Math.ceil(low / step);
  const ticks = Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step + 0);
  return { ends, ticks, place: (value) => from + ((value - low) / (high - low)) * (to - from) };
}

const numberText = (value) => value.toLocaleString("en", { maximumSignificantDigits: 6 });

function drawAxes(svg, panel, x, y) {
  for (const tick of x.ticks) {
    add(svg, "line", { class: "grid", x1: x.place(tick), x2: x.place(tick), y1: BOX.top, y2: BOX.bottom });
    add(svg, "text", { x: x.place(tick), y: BOX.bottom + 17, "text-anchor": "middle" }, numberText(tick));
  }
  for (const tick of y.ticks) {
    add(svg, "line", { class: "grid", x1: BOX.left, x2: BOX.right, y1: y.place(tick), y2: y.place(tick) });
    add(svg, "text", { x: BOX.left - 7, y: y.place(tick) + 4, "text-anchor": "end" }, numberText(tick));
  }
  const label = { class: "axis", "text-anchor": "middle" };
  add(svg, "text", { ...label, x: (BOX.left + BOX.right) / 2, y: BOX.height - 8 }, panel.x_label);
  add(svg, "text", { ...label, transform: `translate(14 ${(BOX.top + BOX.bottom) / 2}) rotate(-90)` }, panel.y_label);
}

function addName(svg, text, x, y) {
  const onRight = x > BOX.width / 2;
  const place = { x: x + (onRight ? -9 : 9), y: y - 4, "text-anchor": onRight ? "end" : "start" };
  return add(svg, "text", { class: "name", ...place }, text);
}

function drawPanel(panel, driver) {
  const figure = add(byId("panels"), "figure");
  add(figure, "figcaption", {}, panel.title);
  const crowded = panel.rows.length > 200;
  const svg = add(figure, "svg", { viewBox: `0 0 ${BOX.width} ${BOX.height}`, role: "img", "aria-label": panel.title });
  svg.classList.toggle("crowded", crowded);
  const fitted = (value) => panel.line[0] + panel.line[1] * value;
  const x = axis(panel.x, BOX.left, BOX.right, panel.whole_x);
  const y = axis([...panel.y, ...x.ends.map(fitted)], BOX.bottom, BOX.top, false);
  drawAxes(svg, panel, x, y);
  const [[x1, y1], [x2, y2]] = x.ends.map((end) => [x.place(end), y.place(fitted(end))]);
  add(svg, "line", { class: "fit", x1, y1, x2, y2 });
  const marks = add(svg, "g");
  const driven = panel.rows.find((row) => plots.candidates[row].name === driver);
  panel.rows.forEach((row, index) => {
    const { name, group, mark } = plots.candidates[row];
    const at = [x.place(panel.x[index]), y.place(panel.y[index])];
    const node = addMark(marks, mark, ...at, crowded ? 0.5 : 1);
    node.dataset.name = name === group ? name : `${name} (${group})`;
    if (row === driven) addName(svg, name, ...at);
    node.addEventListener("pointerenter", ({ pointerType }) => {
      if (pointerType === "touch") return;
      const label = addName(svg, node.dataset.name, ...at);
      node.addEventListener("pointerleave", () => label.remove(), { once: true });
    });
  });
}

function showMetric(index) {
  const metric = plots.metrics[index];
  byId("metric").selectedIndex = index;
  byId("definition").textContent = metric.definition;
  byId("panels").replaceChildren();
  for (const panel of metric.panels) drawPanel(panel, metric.driver);
  byId("remarks").textContent = metric.remarks && `Remarks: ${metric.remarks}.`;
  for (const row of byId("forest").tBodies[0].rows) {
    row.ariaCurrent = Number(row.dataset.metric) === index ? "true" : null;
  }
}

function highlight(number) {
  for (const mark of byId("panels").querySelectorAll(".mark")) {
    mark.classList.toggle("dimmed", number !== null && Number(mark.dataset.mark) !== number);
  }
}

function drawLegend() {
  plots.groups.forEach((group, number) => {
    const button = add(add(byId("legend"), "li"), "button", { type: "button" });
    addMark(add(button, "svg", { width: 14, height: 14 }), number, 7, 7);
    add(button, "span", {}, group);
    for (const event of ["pointerenter", "focus"]) button.addEventListener(event, () => highlight(number));
    for (const event of ["pointerleave", "blur"]) button.addEventListener(event, () => highlight(null));
  });
}

function sortBy(header) {
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  for (const other of header.parentElement.cells) other.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  const body = byId("forest").tBodies[0];
  const compare = (first, second) => {
    const cells = [first, second].map((row) => row.cells[header.cellIndex]);
    if (header.cellIndex === 0) return sign * cells[0].textContent.localeCompare(cells[1].textContent);
    const [a, b] = cells.map((cell) => Number(cell.dataset.value));
    return Number.isNaN(a) - Number.isNaN(b) || sign * (a - b) || 0; // Unknown values go last either way.
  };
  body.append(...[...body.rows].sort(compare));
}

function setUpForest() {
  const forest = byId("forest");
  forest.tHead.addEventListener("click", ({ target }) => target.closest("button") && sortBy(target.closest("th")));
  forest.tBodies[0].addEventListener("click", ({ target }) => {
    showMetric(Number(target.closest("tr").dataset.metric));
    const scatter = byId("scatter");
    scatter.scrollIntoView({ block: scatter.offsetHeight > 0.85 * innerHeight ? "start" : "nearest" });
  });
  byId("filter").addEventListener("input", ({ target }) => {
    for (const row of forest.tBodies[0].rows) {
      row.hidden = !row.cells[0].textContent.toLowerCase().includes(target.value.trim().toLowerCase());
    }
  });
  byId("metric").addEventListener("change", ({ target }) => showMetric(target.selectedIndex));
}

if (plots.metrics.length) {
  setUpForest();
  drawLegend();
  showMetric(Math.max(0, plots.metrics.findIndex((metric) => metric.panels.length > 1)));
}

// The roots' names take more than a phone's width, so start where the lineages do.
const roots = document.querySelector("#lineages g");
if (roots) {
  const view = roots.closest(".scroll");
  view.scrollLeft = roots.transform.baseVal[0].matrix.e - 0.6 * view.clientWidth;
}
