"use strict";
// What the drawer shows: a claim's evidence or a module's details.

const ENTRIES_AT_ONCE = 40;
const sourceLines = new Map();
for (const [path, first, lines] of scan.excerpts) {
  if (!sourceLines.has(path)) sourceLines.set(path, new Map());
  lines.forEach((text, offset) => sourceLines.get(path).set(first + offset, text));
}

function addExcerpt(parent, path, line) {
  const lines = sourceLines.get(path);
  if (!lines?.has(line)) return;
  let [first, last] = [line, line];
  while (first > line - 3 && lines.has(first - 1)) first--;
  while (last < line + 8 && lines.has(last + 1)) last++;
  while (first < line && !lines.get(first).trim()) first++;
  while (last > line && !lines.get(last).trim()) last--;
  const shown = Array.from({ length: last - first + 1 }, (_, offset) => lines.get(first + offset));
  const indent = Math.min(...shown.map((text) => text.search(/\S/)).filter((column) => column >= 0));
  const block = add(parent, "pre");
  shown.forEach((text, offset) => {
    add(block, first + offset === line ? "mark" : "span", { "data-line": first + offset }, text.slice(indent));
  });
}

function addEntries(parent, entries) {
  for (const [path, line, label, note, support = []] of entries.slice(0, ENTRIES_AT_ONCE)) {
    const entry = add(parent, "div", { class: "entry" });
    const heading = add(entry, "p");
    if (label) add(heading, "b", {}, label);
    add(heading, "code", {}, line ? `${path}:${line}` : path);
    if (note) add(entry, "p", { class: "help" }, note);
    addExcerpt(entry, path, line);
    if (!support.length) continue;
    const more = add(entry, "details");
    add(more, "summary", { class: "help" }, counted(support.length, "related place"));
    more.addEventListener("toggle", () => addEntries(more, support), { once: true });
  }
  const rest = entries.slice(ENTRIES_AT_ONCE);
  if (!rest.length) return;
  const button = addButton(parent, "control more", `Show more (${numberFormat.format(rest.length)} left)`, () => {
    addEntries(parent, rest);
    focusStart(button.nextElementSibling);
    button.remove();
  });
}

function evidenceView(title, text, entries) {
  const fill = (body) => {
    if (text) add(body, "p", {}, text);
    addEntries(body, entries);
    if (!sourceLines.size) add(body, "p", { class: "help" }, "This report was made without source excerpts.");
  };
  return [title, fill];
}

const importEntry = (edge) => [edge.source.path, edge.line, "", `imports ${edge.target.path} (${edge.kind})`];
const importKey = (edge) => `${edge.source.path}:${edge.line}`;

function addPart(parent, text, part) {
  const cell = part.claim === null ? add(parent, "span", { class: "cell" }) : addLinkTo(parent, "cell", "", address("evidence", part.claim));
  add(cell, "i", { class: `swatch role-${part.role}`, title: ROLE_WORDS[part.role] });
  add(cell, "span", { class: part.claim === null ? "" : "claim" }, text);
}

function addNeighbours(parent, title, direction, found, goTo) {
  const heading = add(parent, "h3");
  add(heading, "i", { class: `swatch ${direction}` });
  heading.append(`${title} ${found.length || "none"}`);
  const list = add(parent, "ul", { "data-direction": direction });
  for (const edge of found) {
    const item = add(list, "li");
    const other = direction === "in" ? edge.source : edge.target;
    addPath(item, other, goTo && (() => goTo(other)));
    const where = `${edge.kind === "load" ? "" : `${edge.kind}, `}line ${edge.line}`;
    addLinkTo(item, "help claim", where, address("import", importKey(edge)));
  }
}

/** `goTo` is what choosing a neighbouring module does, if not to open it in the drawer. */
function addModuleDetails(parent, module, goTo) {
  const details = add(parent, "div", { class: "details" });
  add(details, "p", { class: "help" }, `${sizeOf(module)} of ${module.language}`);
  const facts = add(details, "ul");
  const fact = (text, ...view) => addLinkTo(add(facts, "li"), "claim", text, address(...view));
  module.parts.forEach((part, number) => {
    if (part) addPart(add(facts, "li"), `${scan.concerns[number]}: ${ROLE_WORDS[part.role]}`, part);
  });
  if (module.cycle) fact(`↻ in a cycle of ${module.cycle.length}`, "cycle", module.path);
  if (module.findings) fact(counted(module.findings, "finding"), "evidence", module.findingsClaim);
  if (module.worst) fact(`most complex: ${module.worst.name} (complexity ${module.worst.complexity})`, "complexity", module.path);
  addNeighbours(details, "Imported by", "in", module.importers, goTo);
  addNeighbours(details, "Imports", "out", module.imports, goTo);
}

function moduleView(module) {
  const fill = (body) => {
    addButton(add(body, "p"), "control", "Show in the graph", () => {
      visit("#graph");
      byId("graph").scrollIntoView();
      goToModule(module);
    });
    addModuleDetails(body, module);
  };
  return [module.path, fill];
}

VIEWS.set("evidence", (key) => Object.hasOwn(scan.claims, key) && evidenceView(...scan.claims[key]));
VIEWS.set("module", (path) => moduleAt.has(path) && moduleView(moduleAt.get(path)));
VIEWS.set("complexity", (path) => {
  const worst = moduleAt.get(path)?.worst;
  return worst && evidenceView(worst.name, "", [[path, worst.line, "", `cyclomatic complexity ${worst.complexity}`]]);
});
VIEWS.set("cycle", (path) => {
  const cycle = moduleAt.get(path)?.cycle;
  const inside = cycle?.flatMap((module) => module.imports.filter((edge) => edge.looped));
  return cycle && evidenceView(`A cycle of ${cycle.length} modules`, "These imports run at load time.", inside.map(importEntry));
});
VIEWS.set("import", (key) => {
  const found = edges.filter((edge) => importKey(edge) === key);
  return found.length && evidenceView("Import", "", found.map(importEntry));
});
setUpDrawer();
