"use strict";
// Finds a module in the graph by its path or by the name that imports it.

/** Every separator becomes a slash, so that `app.tools`, `app::tools` and `app/tools` are one name. */
const slashed = (name) => `/${name.toLowerCase().replace(/[./\\:]+/g, "/").replace(/^\/|\/$/g, "")}`;

/** Best first: the whole name, then its last parts, then a match anywhere. */
function modulesNamed(text) {
  const wanted = slashed(text);
  const rank = ({ path }) => {
    const stem = slashed(path.replace(/\.\w+$/, ""));
    const names = [slashed(path), stem, stem.replace(/\/(__init__|index|mod)$/, "")];
    const tests = [(name) => name === wanted, (name) => name.endsWith(wanted), (name) => name.includes(wanted.slice(1))];
    return tests.findIndex((test) => names.some(test));
  };
  const ranked = modules.map((module) => [rank(module), module]).filter(([place]) => place >= 0);
  return ranked.sort((a, b) => a[0] - b[0] || a[1].path.length - b[1].path.length).map(([, module]) => module);
}

function setUpFind() {
  let shown = null; // The number of the match in view.
  byId("find").addEventListener("input", () => {
    shown = null;
    byId("found").textContent = "";
  });
  byId("find").addEventListener("keydown", ({ key, shiftKey, target }) => {
    if (key !== "Enter" || !target.value.trim()) return;
    const matches = modulesNamed(target.value.trim());
    if (!matches.length) return byId("found").replaceChildren("no module has that name");
    shown = shown === null ? 0 : (shown + (shiftKey ? matches.length - 1 : 1)) % matches.length;
    byId("found").textContent = `${shown + 1} of ${matches.length}${matches.length > 1 ? "; Enter for the next" : ""}`;
    goToModule(matches[shown], { focus: false });
  });
}
