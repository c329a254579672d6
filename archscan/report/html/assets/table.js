"use strict";
// The sortable, searchable list of modules, and the folded end of the list of tools.

const ROWS_AT_ONCE = 100;
const doneIn = (module) => scan.concerns.filter((_, number) => module.parts[number] && module.parts[number].role !== "uses");

const COLUMNS = [
  { title: "module", text: true, value: (module) => module.path, fill: (cell, module) => addPath(cell, module) },
  { title: "lines", value: (module) => module.loc },
  { title: "imported by", value: (module) => module.importers.length, open: (module) => address("module", module.path) },
  { title: "imports", value: (module) => module.imports.length, open: (module) => address("module", module.path) },
  { title: "max complexity", value: (module) => module.worst?.complexity ?? null, open: (module) => address("complexity", module.path) },
  { title: "findings", value: (module) => module.findings, open: (module) => address("evidence", module.findingsClaim) },
  { title: "concerns", value: (module) => doneIn(module).length, fill: addConcerns },
];
const table = { column: COLUMNS[1], sign: -1, rows: [] };

function addConcerns(cell, module) {
  module.parts.forEach((part, number) => part && part.role !== "uses" && addPart(cell, scan.concerns[number], part));
}

function addRows() {
  const body = byId("table").tBodies[0];
  for (const module of table.rows.slice(body.rows.length, body.rows.length + ROWS_AT_ONCE)) {
    const row = add(body, "tr");
    for (const column of COLUMNS) {
      const cell = column.text ? add(row, "th", { scope: "row" }) : add(row, "td", { class: column.fill ? "" : "number" });
      const value = column.value(module);
      if (!column.fill) cell.dataset.label = column.title;
      if (column.fill) column.fill(cell, module);
      else if (value && column.open) addLinkTo(cell, "claim", numberFormat.format(value), column.open(module));
      else cell.textContent = value === null ? "–" : numberFormat.format(value);
    }
  }
  byId("more-rows").hidden = body.rows.length === table.rows.length;
}

function drawTable() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const { column, sign } = table;
  table.rows = modules
    .filter((module) => {
      const text = [module.path, module.path.replaceAll("/", "."), module.language, ...doneIn(module)].join(" ").toLowerCase();
      return words.every((word) => text.includes(word));
    })
    .sort((first, second) => {
      const [a, b] = [column.value(first), column.value(second)];
      return (a === null) - (b === null) || sign * ((a > b) - (a < b)); // Unknown values go last either way.
    });
  for (const each of COLUMNS) each.header.ariaSort = each === column ? (sign > 0 ? "ascending" : "descending") : null;
  const matching = table.rows.length < modules.length ? `${numberFormat.format(table.rows.length)} of ` : "";
  byId("shown").textContent = matching + counted(modules.length, "module");
  byId("table").tBodies[0].replaceChildren();
  byId("table").parentElement.scrollTop = 0;
  addRows();
}

for (const column of COLUMNS) {
  column.header = add(byId("table").tHead.rows[0], "th", { scope: "col", class: column.fill ? "" : "number" });
  addButton(column.header, "", column.title, () => {
    table.sign = table.column === column ? -table.sign : column.text ? 1 : -1;
    table.column = column;
    drawTable();
  });
}
byId("search").addEventListener("input", drawTable);
byId("more-rows").addEventListener("click", () => {
  const { rows } = byId("table").tBodies[0];
  const before = rows.length;
  addRows();
  focusStart(rows[before]);
});
drawTable();

byId("all-tools")?.addEventListener("click", ({ target }) => {
  const rows = byId("tools").querySelectorAll("tr[hidden]");
  for (const row of rows) row.hidden = false;
  focusStart(rows[0]);
  target.remove();
});
