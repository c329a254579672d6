"use strict";
// Modules by size, coloured by what they do for the chosen concern.

const HEADER = 17;
const treemap = { element: byId("treemap"), folder: folderTree(), concern: 0, width: 0 };

// Headings take room from the tiles, so deep folders get theirs only after zooming in.
const hasHeader = (cell) => cell.depth > 0 && cell.depth <= 3 && cell.dx > 64 && cell.dy > 48;

function treemapCells(folder, width, height) {
  // D3 writes into the nodes that it is given, so it gets copies.
  const copy = (node) => ({ node, children: node.children?.map(copy) });
  const largestFirst = (cell) => [cell, ...(cell.children ?? []).toReversed().flatMap(largestFirst)];
  const [root] = d3.layout
    .treemap()
    .size([width, height])
    .ratio(1)
    .value((cell) => cell.node.loc ?? 0)
    .sort((a, b) => a.value - b.value)
    .padding((cell) => (hasHeader(cell) ? [HEADER + 2, 3, 3, 4] : cell.depth && cell.dx > 12 && cell.dy > 12 ? 1 : 0))
    .nodes(copy(folder));
  return largestFirst(root);
}

function addCell(className, label, { x, y }, width, height, action) {
  const button = addButton(treemap.element, className, "", action);
  button.tabIndex = -1;
  button.title = button.ariaLabel = label;
  button.style.cssText = `left:${x}px;top:${y}px;width:${width}px;height:${height}px`;
  return button;
}

function addTile(cell) {
  const { module, name } = cell.node;
  const role = module.parts[treemap.concern]?.role;
  const least = role && role !== "uses" ? 4 : 0; // However small a module, its part in the concern stays visible.
  const [width, height] = [cell.dx - 1, cell.dy - 1].map((length) => Math.max(length, least));
  if (width < 1 || height < 1) return;
  const label = `${module.path}, ${sizeOf(module)}${role ? `; ${scan.concerns[treemap.concern]}: ${ROLE_WORDS[role]}` : ""}`;
  const tile = addCell(`tile role-${role ?? "none"}`, label, cell, width, height, () => showModule(module));
  const star = role === "home" ? "★ " : "";
  if (width > 44 && height > 18) add(tile, "span", {}, star + name);
  else if (star && width > 10 && height > 10) add(tile, "i", {}, "★");
  if (width > 44 && height > 34) add(tile, "span", {}, numberFormat.format(module.loc));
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
  for (const cell of treemapCells(folder, element.clientWidth, element.clientHeight)) {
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
