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
const numberFormat = new Intl.NumberFormat("en");
const counted = (number, noun) => `${numberFormat.format(number)} ${noun}${number === 1 ? "" : "s"}`;
const sizeOf = (item) => (item.loc === null ? "size unknown" : counted(item.loc, "line"));

function addButton(parent, className, text, action) {
  const button = add(parent, "button", { type: "button", class: className }, text);
  button.addEventListener("click", action);
  return button;
}

function addPath(parent, module, action) {
  const button = addButton(parent, "path", "", action);
  const cut = module.path.lastIndexOf("/") + 1;
  add(button, "span", { class: "folder" }, module.path.slice(0, cut));
  add(button, "span", {}, module.path.slice(cut));
  button.title = module.path;
  return button;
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
    if (!target.hasAttribute("tabindex")) return;
    container.querySelector('[tabindex="0"]')?.setAttribute("tabindex", -1);
    target.setAttribute("tabindex", 0);
  });
}
