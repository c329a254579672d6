"use strict";
// Lays the graph out one open folder at a time. No single layout is large, whatever the tree's size.

const CROWDED = 24; // A folder with more entries than this shows its loose files as one box.
const MOST_SIBLINGS = 64;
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
function layOut(node, room) {
  if (!node.open) {
    node.width = Math.max(labelWidth(node), node.module ? 0 : 88);
    node.height = node.module ? 26 : 40;
    return;
  }
  if (!node.stale) return;
  const inside = room - 2 * FRAME.side;
  for (const child of node.children) layOut(child, 0.9 * inside);
  node.drawn ??= backbone(node);
  const linked = new Set(node.drawn.flatMap((link) => [link.from, link.to]));
  const loose = node.children.filter((child) => !linked.has(child));
  const size = addShelves(loose, inLayers([...linked], node.drawn, inside), inside);
  node.inset = node.parent ? FRAME : { top: FRAME.side, side: FRAME.side };
  node.width = Math.max(size.width + 2 * FRAME.side, labelWidth(node));
  node.height = size.height + node.inset.top + FRAME.side;
  node.stale = false;
}

/** Boxes with no link to a sibling go in rows below the layers. */
function addShelves(loose, layers, room) {
  const gap = 10;
  const area = total(loose, (node) => (node.width + gap) * (node.height + gap));
  const limit = Math.max(layers.width, Math.min(room, Math.sqrt(area * 4)));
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
