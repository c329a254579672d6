"use strict";
// Modules by size, coloured by what they do for the chosen concern.

const HEADER = 17;
const treemap = { element: byId("treemap"), folder: folderTree(), concern: 0, width: 0 };

// Headings take room from the tiles, so deep folders get theirs only after zooming in.
const hasHeader = (cell) => cell.depth > 0 && cell.depth <= 3 && cell.dx > 64 && cell.dy > 48;

/** Squarified tiling (Bruls, Huizing and van Wijk, 2000): a strip takes nodes while that makes its tiles squarer. */
function squarify(nodes, { x, y, dx, dy }) {
  const cells = [];
  let rest = total(nodes, (node) => node.loc);
  for (let start = 0, end; start < nodes.length; start = end) {
    const [short, long] = [Math.min(dx, dy), Math.max(dx, dy)];
    const worstRatio = (sum, last) => {
      const thickness = (long * sum) / rest;
      return Math.max((short * nodes[start].loc) / sum / thickness, thickness / ((short * nodes[last].loc) / sum));
    };
    let sum = nodes[start].loc;
    for (end = start + 1; end < nodes.length && worstRatio(sum + nodes[end].loc, end) <= worstRatio(sum, end - 1); end++) {
      sum += nodes[end].loc;
    }
    const thickness = (long * sum) / rest;
    let along = 0;
    for (const node of nodes.slice(start, end)) {
      const length = (short * node.loc) / sum;
      cells.push(dx > dy ? { node, x, y: y + along, dx: thickness, dy: length } : { node, x: x + along, y, dx: length, dy: thickness });
      along += length;
    }
    if (dx > dy) [x, dx] = [x + thickness, dx - thickness];
    else [y, dy] = [y + thickness, dy - thickness];
    rest -= sum;
  }
  return cells;
}

/** The cell, then all that lie inside it, largest first. */
function withInnerCells(cell) {
  const { node, x, y, dx, dy, depth } = cell;
  const side = hasHeader(cell) ? 3 : depth && dx > 12 && dy > 12 ? 1 : 0;
  const top = hasHeader(cell) ? HEADER + 2 : side;
  const children = (node.children ?? []).filter((child) => child.loc).sort((a, b) => b.loc - a.loc);
  const inner = squarify(children, { x: x + side, y: y + top, dx: dx - 2 * side, dy: dy - top - side });
  return [cell, ...inner.flatMap((child) => withInnerCells({ ...child, depth: depth + 1 }))];
}

const roleOf = ({ node }) => node.module?.parts[treemap.concern]?.role;

/** The order for the keyboard: homes, the other modules that do the work, folders, then the rest. */
const precedence = (cell) => (cell.node.module ? { home: 0, copy: 1, implements: 1, uses: 3 }[roleOf(cell)] ?? 4 : 2);

/** A home's name stands on a flag of its own, since its tile may be too small for it. */
function addFlag({ node, x, y, dx, dy }, earlier) {
  const { clientWidth, clientHeight } = treemap.element;
  const flag = add(treemap.element, "b", { class: "flag", "aria-hidden": true }, `★ ${scan.shortNames[node.module.number]}`);
  const [width, height] = [flag.offsetWidth, flag.offsetHeight];
  const left = Math.max(0, Math.min(x, clientWidth - width));
  const isClear = (top) => earlier.every((other) => Math.abs(top - other.top) >= height || left >= other.right || left + width <= other.left);
  const places = [...(dx > width && dy > height ? [y] : []), ...[0, 1, 2].flatMap((step) => [y + dy + step * height, y - (step + 1) * height])];
  const top = places.find((place) => place >= 0 && place + height <= clientHeight && isClear(place)) ?? y;
  flag.style.cssText = `left:${left}px;top:${top}px`;
  flag.addEventListener("click", () => visit(address("module", node.module.path)));
  earlier.push({ left, top, right: left + width });
}

function addCell(className, label, { x, y }, width, height, action) {
  const button = addButton(treemap.element, className, "", action);
  button.tabIndex = -1;
  button.title = label;
  button.style.cssText = `left:${x}px;top:${y}px;width:${width}px;height:${height}px`;
  return button;
}

function addTile(cell) {
  const { module, name } = cell.node;
  const role = roleOf(cell);
  const least = role && role !== "uses" ? 4 : 0; // However small a module, its part in the concern stays visible.
  const [width, height] = [cell.dx - 1, cell.dy - 1].map((length) => Math.max(length, least));
  if (width < 1 || height < 1) return;
  const label = `${module.path}, ${sizeOf(module)}${role ? `; ${scan.concerns[treemap.concern]}: ${ROLE_WORDS[role]}` : ""}`;
  const tile = addCell(`tile role-${role ?? "none"}`, label, cell, width, height, () => visit(address("module", module.path)));
  if (role === "home") return width > 10 && height > 10 && add(tile, "i", { "aria-hidden": true }, "★");
  if (width > 44 && height > 18) add(tile, "span", {}, name);
  if (width > 64 && height > 34) add(tile, "span", {}, sizeOf(module));
}

function zoomTreemap(folder) {
  treemap.folder = folder;
  drawTreemap();
  treemap.element.querySelector("button")?.focus({ preventScroll: true });
}

function drawTreemap() {
  const { element, folder } = treemap;
  treemap.width = element.clientWidth;
  element.replaceChildren();
  const cells = withInnerCells({ node: folder, x: 0, y: 0, dx: element.clientWidth, dy: element.clientHeight, depth: 0 });
  for (const cell of cells.sort((a, b) => precedence(a) - precedence(b))) {
    const { node } = cell;
    if (node.module) addTile(cell);
    else if (hasHeader(cell)) {
      const frame = add(element, "div", { class: "outline" });
      frame.style.cssText = `left:${cell.x + 1}px;top:${cell.y + 1}px;width:${cell.dx - 2}px;height:${cell.dy - 2}px`;
      const label = `Zoom into ${node.name}, ${sizeOf(node)}`;
      const header = addCell("region", label, { x: cell.x + 3, y: cell.y + 2 }, cell.dx - 6, HEADER, () => zoomTreemap(node));
      header.textContent = node.name;
    }
  }
  const flags = [];
  for (const cell of cells) if (roleOf(cell) === "home") addFlag(cell, flags);
  element.querySelector("button")?.setAttribute("tabindex", 0);
  byId("meaning").textContent = document.getElementsByName("concern")[treemap.concern]?.dataset.meaning ?? "";
  byId("trail").replaceChildren();
  for (const step of lineage(folder)) {
    if (step.parent) byId("trail").append(" › ");
    addButton(byId("trail"), "", step.name, () => zoomTreemap(step));
  }
}

function setUpTreemap() {
  document.getElementsByName("concern").forEach((radio, number) => {
    if (radio.checked) treemap.concern = number;
    radio.addEventListener("change", () => {
      treemap.concern = number;
      drawTreemap();
    });
  });
  treemap.element.style.height = `${modules.length > 100 ? 34 : modules.length > 20 ? 26 : 18}rem`;
  arrowKeys(treemap.element);
  drawTreemap();
  new ResizeObserver(() => treemap.element.clientWidth !== treemap.width && drawTreemap()).observe(treemap.element);
}

setUpTreemap();
