"use strict";
// Draws the module graph, and follows what the reader opens and selects.

const LEGIBLE = 0.82; // The graph scrolls rather than shrink by itself below this scale.
const SMALLEST = 0.6;
const MOST_BOXES = 400;
const canvas = byId("canvas");
const graph = { root: graphTree(), scale: 1, chosen: [], visible: [] };

const shownAs = (module) => module.lineage.find((node) => !node.open);
const visibleUnder = (node) => (node.open ? node.children.flatMap((child) => [child, ...visibleUnder(child)]) : []);
const closedFolders = () => visibleUnder(graph.root).filter((node) => node.children && !node.open);

function fittingScale() {
  layOut(graph.root, canvas.offsetWidth - 20);
  return Math.min(1, (canvas.offsetWidth - 8) / graph.root.width, (canvas.offsetHeight - 8) / graph.root.height);
}

function addLink(layer, link, path, className = "") {
  const classes = ["link", className, link.atLoad ? "" : "later", link.looped ? "looped" : ""];
  const element = add(layer, "path", { class: classes.join(" ").trim(), d: path });
  if (!link.looped) element.style.strokeWidth = Math.min(2.4, 1 + 0.7 * Math.log10(link.count));
  return element;
}

function addBox(node) {
  const state = node.module ? "module" : node.open ? "open" : "closed";
  const label = node.module ? `${node.module.path}, ${sizeOf(node)}` : `${node.name}, ${counted(node.members.length, "module")}`;
  const box = add(byId("boxes"), "g", {
    class: `box ${state}${node.cyclic ? " cyclic" : ""}`,
    transform: `translate(${node.x} ${node.y})`,
    role: "button",
    tabindex: -1,
    "aria-label": label + (node.cyclic ? ", in a cycle" : ""),
  });
  if (!node.module) box.setAttribute("aria-expanded", node.open);
  add(box, "title", {}, label);
  add(box, "rect", { width: node.width, height: node.open ? 26 : node.height, rx: 5 });
  add(box, "text", { class: "name", x: 9, y: 17.5 }, boxLabel(node));
  if (state === "closed") add(box, "text", { class: "count", x: 9, y: 32 }, ` ${counted(node.members.length, "module")}`);
  box.addEventListener("click", () => activate(node));
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    activate(node);
  });
  for (const name of ["pointerenter", "focus"]) box.addEventListener(name, () => preview(node));
  for (const name of ["pointerleave", "blur"]) box.addEventListener(name, () => preview(null));
  node.box = box;
}

function drawInside(folder) {
  const [x, y] = [folder.x + folder.inset.side, folder.y + folder.inset.top];
  if (folder.parent) add(byId("frames"), "rect", { class: "frame", x: folder.x, y: folder.y, width: folder.width, height: folder.height, rx: 8 });
  for (const link of folder.drawn) addLink(byId("links"), link, link.path).setAttribute("transform", `translate(${x} ${y})`);
  for (const child of folder.children.toSorted((a, b) => a.top - b.top || a.left - b.left)) {
    addBox(Object.assign(child, { x: x + child.left, y: y + child.top }));
    if (child.open) drawInside(child);
  }
}

/** The reader's zoom stays, unless names could not be read at it. */
function drawGraph(scale = graph.scale < SMALLEST ? LEGIBLE : graph.scale) {
  fittingScale();
  graph.visible = [];
  for (const layer of ["frames", "links", "boxes"]) byId(layer).replaceChildren();
  drawInside(Object.assign(graph.root, { x: 0, y: 0 }));
  graph.visible = visibleUnder(graph.root);
  byId("boxes").firstElementChild?.setAttribute("tabindex", 0);
  byId("drawing").setAttribute("viewBox", `0 0 ${graph.root.width} ${graph.root.height}`);
  setScale(scale);
  const open = [graph.root, ...graph.visible.filter((node) => node.open)];
  const [all, drawn] = ["links", "drawn"].map((list) => total(open, (folder) => folder[list].length));
  byId("omitted").textContent =
    drawn < all
      ? `To stay readable, this draws the main ${drawn} of ${counted(all, "arrow")}. Point at a box, or choose a module, to see all of its own.`
      : "";
  trace(graph.chosen);
}

function setScale(scale) {
  const middle = [canvas.scrollLeft + canvas.clientWidth / 2, canvas.scrollTop + canvas.clientHeight / 2];
  const growth = scale / graph.scale;
  graph.scale = scale;
  byId("drawing").setAttribute("width", graph.root.width * scale);
  byId("drawing").setAttribute("height", graph.root.height * scale);
  canvas.scrollTo(middle[0] * growth - canvas.clientWidth / 2, middle[1] * growth - canvas.clientHeight / 2);
}

/** Centres a box, or shows its start if it is larger than the canvas. */
function bringIntoView(node) {
  const start = (from, length, room) => from * graph.scale - Math.max(12, (room - length * graph.scale) / 2);
  canvas.scrollTo(start(node.x, node.width, canvas.clientWidth), start(node.y, node.height, canvas.clientHeight));
  canvas.parentElement.scrollIntoView({ block: "nearest" });
}

/** A curve between the facing sides of two boxes. `shift` parts the two directions of a mutual link. */
function directPath(from, to, shift) {
  const gaps = [["x", "width"], ["y", "height"]].map(([at, length]) =>
    Math.max(to[at] - from[at] - from[length], from[at] - to[at] - to[length]),
  );
  const sideways = gaps[0] > 0 && gaps[1] < 24;
  const sign = Math.sign(sideways ? to.x - from.x : to.y - from.y);
  const port = (box, side) =>
    sideways
      ? [box.x + (box.width * (1 + side)) / 2, box.y + box.height / 2 + shift * sign]
      : [box.x + box.width / 2 + shift * sign, box.y + (box.height * (1 + side)) / 2];
  const [start, end] = [port(from, sign), port(to, -sign)];
  const pull = sign * Math.max(14, gaps[sideways ? 0 : 1] / 2);
  const [dx, dy] = sideways ? [pull, 0] : [0, pull];
  return `M${start}C${start[0] + dx},${start[1] + dy} ${end[0] - dx},${end[1] - dy} ${end}`;
}

/** Draws every import into and out of these modules, or only those that close it if they are a cycle. */
function trace(members) {
  const own = new Set(members.map(shownAs));
  const isCycle = cycles.includes(members);
  const imports = members.flatMap((module) => (isCycle ? module.imports.filter((edge) => edge.looped) : [...module.imports, ...module.importers]));
  const links = bundle(imports, (edge) => [shownAs(edge.source), shownAs(edge.target)]);
  const near = new Set(links.flatMap((link) => [link.from, link.to]));
  byId("traces").replaceChildren();
  for (const link of links) addLink(byId("traces"), link, directPath(link.from, link.to, 4), own.has(link.from) ? "out" : "in");
  byId("drawing").classList.toggle("tracing", members.length > 0);
  for (const node of graph.visible) {
    node.box.classList.toggle("chosen", own.has(node) && !isCycle);
    node.box.classList.toggle("near", near.has(node));
  }
}

function preview(node) {
  if (!graph.chosen.length && graph.visible.length) trace(node && !node.open ? node.members : []);
}

function activate(node) {
  if (node.module) {
    choose(graph.chosen === node.members ? [] : node.members);
    return byId("selection").scrollIntoView({ block: "nearest" });
  }
  setOpen(node, !node.open);
  drawGraph();
  bringIntoView(node);
  node.box.focus({ preventScroll: true });
}

function choose(members) {
  graph.chosen = members;
  trace(members);
  const panel = byId("selection");
  panel.replaceChildren();
  panel.scrollTop = 0;
  if (members.length !== 1) return addOverview(add(panel, "div", { class: "details" }));
  add(panel, "h3", {}, members[0].path);
  addModuleDetails(panel, members[0], goToModule);
}

function reveal(members, { focus = true } = {}) {
  for (const module of members) {
    for (const folder of module.lineage.slice(0, -1)) if (!folder.open) setOpen(folder, true);
  }
  graph.chosen = members;
  drawGraph();
  choose(members);
  bringIntoView(shownAs(members[0]));
  if (focus) shownAs(members[0]).box.focus({ preventScroll: true });
}

const goToModule = (module, options) => reveal(module.lineage.at(-1).members, options);

function addOverview(panel) {
  add(panel, "h3", {}, cycles.length ? counted(cycles.length, "import cycle") : "No import cycles");
  const list = add(panel, "ul");
  for (const cycle of cycles.toSorted((a, b) => b.length - a.length)) {
    const item = add(list, "li");
    const button = addButton(item, "path cycle", "", () => reveal(cycle));
    add(button, "span", { title: cycle[0].path }, `↻ ${cycle.length} modules: ${cycle[0].path.split("/").slice(-2).join("/")}, …`);
    addLinkTo(item, "help claim", "imports", address("cycle", cycle[0].path));
  }
  for (const [title, noun] of [["Most imported", "importer"], ["Most imports", "import"]]) {
    const side = `${noun}s`;
    const top = modules.filter((module) => module[side].length).sort((a, b) => b[side].length - a[side].length);
    if (top.length) add(panel, "h3", {}, title);
    const ranking = add(panel, "ul");
    for (const module of top.slice(0, 6)) {
      const item = add(ranking, "li");
      addPath(item, module, () => goToModule(module));
      add(item, "span", { class: "help" }, counted(module[side].length, noun));
    }
  }
}

/** Opens the largest folders for as long as the whole graph stays legible. */
function openWhatFits() {
  graph.root.stale = true;
  for (let attempt = 0; attempt < 12; attempt++) {
    const [next] = closedFolders().sort((a, b) => b.members.length - a.members.length);
    if (!next) return;
    // A folder with most of the code opens even if the result must scroll: closed, it would show nothing.
    const dominant = next.members.length > modules.length * 0.6;
    setOpen(next, true);
    if (dominant || (visibleUnder(graph.root).length <= 48 && fittingScale() >= LEGIBLE)) continue;
    return setOpen(next, false);
  }
}

function openLevel() {
  let room = MOST_BOXES;
  const folders = closedFolders().sort((a, b) => lineage(a).length - lineage(b).length || a.y - b.y || a.x - b.x);
  for (const folder of folders) {
    if (room > 0) setOpen(folder, true);
    room -= folder.children.length;
  }
  if (!folders.length) return;
  drawGraph();
  bringIntoView(graph.chosen.length ? shownAs(graph.chosen[0]) : folders[0]);
}

function dragToScroll() {
  let travelled = 0;
  canvas.addEventListener("pointerdown", () => (travelled = 0));
  canvas.addEventListener("pointermove", ({ buttons, pointerType, movementX, movementY }) => {
    if (buttons !== 1 || pointerType !== "mouse") return;
    travelled += Math.abs(movementX) + Math.abs(movementY);
    canvas.scrollBy(-movementX, -movementY);
  });
  const onClick = (event) => {
    if (travelled > 5) event.stopPropagation();
    else if (!event.target.closest(".box")) choose([]);
    travelled = 0;
  };
  canvas.addEventListener("click", onClick, { capture: true });
}

function setUpGraph() {
  if (modules.length <= 16) canvas.parentElement.classList.add("small");
  openWhatFits();
  drawGraph(Math.max(LEGIBLE, fittingScale()));
  canvas.scrollTo((canvas.scrollWidth - canvas.clientWidth) / 2, 0);
  choose([]);
  arrowKeys(canvas); // Not on an SVG element, which a listener for focus makes a stop of its own.
  dragToScroll();
  const actions = {
    unfold: openLevel,
    fold: () => {
      for (const node of descendants(graph.root)) if (node.open && node.parent) setOpen(node, false);
      drawGraph();
      bringIntoView(graph.root);
    },
    "zoom-in": () => setScale(Math.min(3, graph.scale * 1.25)),
    "zoom-out": () => setScale(Math.max(0.02, graph.scale / 1.25)),
    fit: () => setScale(fittingScale()),
  };
  for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
  byId("graph").addEventListener("keydown", ({ key }) => key === "Escape" && choose([]));
  setUpFind();
}

// After the first paint, so that the top of the page can be read meanwhile.
requestAnimationFrame(() => setTimeout(setUpGraph));
