"use strict";
// The scan, and the helpers that its views share.

const scan = JSON.parse(byId("data").textContent);
const modules = scan.modules.map((module, number) => ({ ...module, number, imports: [], importers: [], cycle: null }));
const edges = scan.edges.map(([from, to, kind, line, looped]) => {
  const edge = { source: modules[from], target: modules[to], kind, line, looped };
  edge.source.imports.push(edge);
  edge.target.importers.push(edge);
  return edge;
});
const cycles = scan.cycles.map((numbers) => numbers.map((number) => modules[number]));
for (const cycle of cycles) for (const module of cycle) module.cycle = cycle;

const ROLE_WORDS = { home: "home", copy: "holds a copy", implements: "does the work", uses: "only calls it" };
const moduleAt = new Map(modules.map((module) => [module.path, module]));
const numberFormat = new Intl.NumberFormat("en");
const total = (items, value) => items.reduce((sum, item) => sum + value(item), 0);
const counted = (number, noun) => `${numberFormat.format(number)} ${noun}${number === 1 ? "" : "s"}`;
const sizeOf = (item) => (item.loc === null ? "size unknown" : counted(item.loc, "line"));

function addButton(parent, className, text, action) {
  const button = add(parent, "button", { type: "button", class: className }, text);
  button.addEventListener("click", action);
  return button;
}

const addLinkTo = (parent, className, text, href) => add(parent, "a", { class: className, href }, text);

/** Without an action, it opens the module's details. */
function addPath(parent, module, action) {
  const control = action ? addButton(parent, "path", "", action) : addLinkTo(parent, "path", "", address("module", module.path));
  const cut = module.path.lastIndexOf("/") + 1;
  add(control, "span", { class: "folder" }, module.path.slice(0, cut));
  add(control, "span", {}, module.path.slice(cut));
  control.title = module.path;
  return control;
}

/** After "Show more", the keyboard goes on from the first new item. */
function focusStart(item) {
  item.tabIndex = -1;
  (item.querySelector("a[href]") ?? item).focus();
}

/** Makes a diagram one stop for the Tab key, inside which the arrow keys move. */
function arrowKeys(container) {
  const items = () => [...container.querySelectorAll("[tabindex]")];
  container.addEventListener("keydown", (event) => {
    const all = items();
    const at = all.indexOf(event.target);
    const steps = { ArrowRight: at + 1, ArrowDown: at + 1, ArrowLeft: at - 1, ArrowUp: at - 1 };
    const to = { ...steps, Home: 0, End: all.length - 1 }[event.key];
    if (to === undefined || at < 0) return;
    event.preventDefault();
    all[to]?.focus();
  });
  container.addEventListener("focusin", ({ target }) => {
    if (target === container || !target.hasAttribute("tabindex")) return;
    container.querySelector('[tabindex="0"]')?.setAttribute("tabindex", -1);
    target.setAttribute("tabindex", 0);
  });
}
