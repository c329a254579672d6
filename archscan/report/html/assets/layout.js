"use strict";
// Lays the graph out one open folder at a time, with dagre. No single layout is large, whatever the tree's size.

const CROWDED = 24; // A folder with more entries than this shows its loose files as one box.
const MOST_SIBLINGS = 64;
const ROOMY = 1150; // About the widest layout that the canvas shows whole and legibly.
const FRAME = { top: 32, side: 12 };

function regroup(children) {
  const [files, folders] = [children.filter((child) => child.module), children.filter((child) => !child.module)];
  if (children.length > CROWDED && folders.length > 2 && files.length > 8) {
    return inRuns([...folders, makeFolder("other files", inRuns(files))]);
  }
  return inRuns(children);
}

/** Splits a list that is too long to lay out into alphabetical runs. */
function inRuns(children) {
  if (children.length <= MOST_SIBLINGS) return children;
  const length = Math.ceil(children.length / Math.ceil(children.length / (MOST_SIBLINGS / 2)));
  const runs = [];
  for (let start = 0; start < children.length; start += length) {
    const run = children.slice(start, start + length);
    runs.push(makeFolder(`${run[0].name} … ${run.at(-1).name}`, run));
  }
  return inRuns(runs);
}

/** Joins imports into one link for each pair of boxes. `ends` gives an import's two boxes. */
function bundle(imports, ends) {
  const links = new Map();
  for (const edge of imports) {
    const [from, to] = ends(edge);
    if (from === to) continue;
    const key = `${from.id} ${to.id}`;
    if (!links.has(key)) links.set(key, { from, to, count: 0, atLoad: 0, looped: false });
    const link = links.get(key);
    link.count++;
    link.atLoad += edge.kind === "load";
    link.looped ||= edge.looped;
  }
  return [...links.values()];
}

/** Gives each folder the links between its own children. */
function graphTree() {
  const root = folderTree(regroup);
  const nodes = descendants(root);
  nodes.forEach((node, id) => {
    Object.assign(node, { id, open: node === root, cyclic: node.members.some((module) => module.cycle) });
    if (node.module) node.module.lineage = lineage(node);
  });
  const siblings = ({ source, target }) => {
    const depth = source.lineage.findIndex((node, level) => node !== target.lineage[level]);
    return [source.lineage[depth], target.lineage[depth]];
  };
  for (const node of nodes) node.links = [];
  for (const link of bundle(edges, siblings)) link.from.parent.links.push(link);
  return root;
}

/** The links to draw, each marked `backward` if it runs against the layers that the heavier links set. */
function backbone({ children, links }) {
  const reach = new Map(children.map((child) => [child, new Set()]));
  for (const link of links.sort((a, b) => b.atLoad - a.atLoad || b.count - a.count)) {
    link.backward = reach.get(link.to).has(link.from);
    if (link.backward || reach.get(link.from).has(link.to)) continue;
    for (const [node, reached] of reach) {
      if (node !== link.from && !reached.has(link.from)) continue;
      for (const target of [link.to, ...reach.get(link.to)]) reached.add(target);
    }
  }
  if (links.length <= Math.max(20, 1.4 * children.length)) return links;
  for (const link of links) link.implied = [...reach.get(link.from)].some((step) => reach.get(step).has(link.to));
  return strongest(links, Math.max(20, 1.3 * children.length));
}

/** Cycles, then the heaviest link into each box, or else out of it, then the heaviest of the rest. */
function strongest(links, budget) {
  const ranked = links.toSorted((a, b) => a.backward - b.backward || b.count - a.count || a.implied - b.implied);
  const kept = new Set(ranked.filter((link) => link.looped).slice(0, budget));
  const served = new Set();
  for (const end of ["to", "from"]) {
    for (const link of ranked) {
      if (link.backward || served.has(link[end])) continue;
      served.add(link[end]);
      kept.add(link);
    }
  }
  for (const link of ranked) if (kept.size < budget && (link.count > 1 || !link.implied)) kept.add(link);
  return [...kept];
}

const ruler = document.createElement("canvas").getContext("2d");
const { fontFamily } = getComputedStyle(document.body);

function boxLabel(node) {
  const name = node.name.length > 36 ? `${node.name.slice(0, 17)}…${node.name.slice(-17)}` : node.name;
  return `${node.module ? "" : node.open ? "▾ " : "▸ "}${name}${node.cyclic && !node.open ? " ↻" : ""}`;
}

function labelWidth(node) {
  ruler.font = `${node.module ? 400 : 600} 13px ${fontFamily}`;
  return Math.ceil(ruler.measureText(boxLabel(node)).width) + 18;
}

/** Sets the node's size, and its children's places inside it. Only `stale` folders are laid out again. */
function layOut(node) {
  if (!node.open) {
    node.width = Math.max(labelWidth(node), node.module ? 0 : 80);
    node.height = node.module ? 26 : 40;
    return;
  }
  if (!node.stale) return;
  for (const child of node.children) layOut(child);
  node.drawn ??= backbone(node);
  const linked = new Set(node.drawn.flatMap((link) => [link.from, link.to]));
  const loose = node.children.filter((child) => !linked.has(child));
  const size = addShelves(loose, inLayers(linked, node.drawn, runsSideways(linked, node.drawn)));
  node.inset = node.parent ? FRAME : { top: FRAME.side, side: FRAME.side };
  node.width = Math.max(size.width + 2 * FRAME.side, labelWidth(node));
  node.height = size.height + node.inset.top + FRAME.side;
  node.stale = false;
}

/** Layers run downwards, unless one box fans out to so many that they fit only as a column. */
function runsSideways(nodes, links) {
  const layerOf = new Map([...nodes].map((node) => [node, 0]));
  for (let round = 0; round < nodes.size; round++) {
    for (const { from, to, backward } of links) {
      if (!backward) layerOf.set(to, Math.max(layerOf.get(to), layerOf.get(from) + 1));
    }
  }
  const widths = [];
  for (const [node, layer] of layerOf) widths[layer] = (widths[layer] ?? 0) + (node.open ? 0 : node.width);
  return d3.max(widths) > Math.max(1300, 220 * widths.length);
}

/** Keeps a route's sideways moves between the layers, where dagre's own points would cut across boxes. */
function tidyRoute(points, first, second, sideways, shift) {
  const [along, across, depth, breadth] = sideways ? ["x", "y", "width", "height"] : ["y", "x", "height", "width"];
  // dagre gives the two ends, a point in each gap between layers, and one in each layer that is crossed.
  const inner = points.slice(1, -1);
  const port = (box, toward, side) => {
    const gap = inner.at(side > 0 ? 0 : -1)[along];
    const room = box[breadth] / 2 - 6;
    const lean = (toward[across] - box[across]) * (box[breadth] > 220 ? 1 : 0.2);
    const at = box[across] + Math.max(-room, Math.min(room, lean)) + shift;
    const stops = [box[along] + (side * box[depth]) / 2, gap - side * (sideways ? 24 : 14), gap - side * 3];
    return stops.map((stop) => ({ [across]: at, [along]: stop }));
  };
  const middle = inner.flatMap((point, number) => {
    if (number % 2 === 0) return [];
    const [before, after] = [inner[number - 1][along], inner[number + 1][along]];
    return [before + 2, before + 14, after - 14, after - 2].map((at) => ({ [across]: point[across], [along]: at }));
  });
  return [...port(first, middle[0] ?? second, 1), ...middle, ...port(second, middle.at(-1) ?? first, -1).reverse()];
}

const ends = (link) => (link.backward ? [link.to.id, link.from.id] : [link.from.id, link.to.id]);

function runDagre(nodes, links, options) {
  const graph = new dagre.graphlib.Graph({ multigraph: true });
  graph.setGraph({ nodesep: 10, edgesep: 6, ...options });
  for (const node of nodes) graph.setNode(node.id, { width: node.width, height: node.height });
  links.forEach((link, number) => graph.setEdge(...ends(link), {}, String(number)));
  dagre.layout(graph);
  return graph;
}

/** dagre's balanced placing can be half as wide again as one of its four alignments. */
function narrowest(nodes, links) {
  let best = runDagre(nodes, links, { ranksep: 32 });
  for (const align of ["UL", "UR", "DL", "DR"]) {
    if (best.graph().width <= ROOMY || nodes.size > 40) break;
    const aligned = runDagre(nodes, links, { ranksep: 32, align });
    if (aligned.graph().width < 0.95 * best.graph().width) best = aligned;
  }
  return best;
}

function inLayers(nodes, links, sideways) {
  if (!nodes.size) return { width: 0, height: 0 };
  const graph = sideways ? runDagre(nodes, links, { rankdir: "LR", ranksep: 70 }) : narrowest(nodes, links);
  const boxes = [...nodes].map((node) => {
    const { x, y } = graph.node(node.id);
    return Object.assign(node, { left: x - node.width / 2, top: y - node.height / 2 });
  });
  links.forEach((link, number) => {
    const { points } = graph.edge(...ends(link), String(number));
    link.points = tidyRoute(points, ...ends(link).map((id) => graph.node(id)), sideways, link.backward ? 9 : 0);
    if (link.backward) link.points.reverse();
  });
  // dagre's own size leaves out the links that swing wide of every box.
  const points = links.flatMap((link) => link.points);
  const corners = boxes.flatMap((box) => [{ x: box.left, y: box.top }, { x: box.left + box.width, y: box.top + box.height }]);
  const [[left, right], [top, bottom]] = ["x", "y"].map((axis) => d3.extent([...points, ...corners], (at) => at[axis]));
  for (const box of boxes) Object.assign(box, { left: box.left - left, top: box.top - top });
  for (const link of links) link.points = link.points.map(({ x, y }) => [x - left, y - top]);
  return { width: right - left, height: bottom - top };
}

/** Boxes with no link to a sibling go in rows below the layers. */
function addShelves(loose, layers) {
  const gap = 10;
  const area = loose.reduce((sum, node) => sum + (node.width + gap) * (node.height + gap), 0);
  const limit = Math.max(layers.width, Math.sqrt(area * 2));
  let { width, height } = layers;
  let [left, top] = [0, height && height + 2 * gap];
  for (const node of loose) {
    if (left && left + node.width > limit) [left, top] = [0, height + gap];
    Object.assign(node, { left, top });
    left += node.width + gap;
    width = Math.max(width, left - gap);
    height = Math.max(height, top + node.height);
  }
  return { width, height };
}

function setOpen(folder, open) {
  folder.open = open;
  for (const node of lineage(folder)) node.stale = true;
}
