"use strict";
// Names come from users' files, so they only ever enter a page as text nodes and attribute values.

const byId = (id) => document.getElementById(id);

/** Appends a new element, in SVG or HTML as its parent is. */
function add(parent, tag, attributes = {}, text = "") {
  const inSvg = tag === "svg" || parent instanceof SVGElement;
  const node = inSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

/** A browser may refuse storage to a page. The theme then lasts until the next load. */
function withStorage(action) {
  try {
    return action(localStorage);
  } catch {
    return null;
  }
}

const savedTheme = withStorage((storage) => storage.getItem("archscan-theme"));
if (savedTheme) document.documentElement.dataset.theme = savedTheme;

byId("theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const current = dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  dataset.theme = current === "dark" ? "light" : "dark";
  withStorage((storage) => storage.setItem("archscan-theme", dataset.theme));
});

// Nothing hovers on a touch screen, so a tap names the point that is nearest to it.
const tip = add(document.body, "div", { id: "tip", role: "status" });
document.addEventListener("click", ({ target, clientX, clientY }) => {
  const distance = (point) => {
    const { x, y, width, height } = point.getBoundingClientRect();
    return Math.hypot(x + width / 2 - clientX, y + height / 2 - clientY);
  };
  const points = target.closest('svg[role="img"]')?.querySelectorAll("[data-name], circle:has(title)") ?? [];
  const near = [...points].filter((point) => distance(point) < 24).sort((a, b) => distance(a) - distance(b));
  const [nearest] = near;
  const names = near.filter((point) => distance(point) === distance(nearest)).map((point) => point.dataset.name ?? point.textContent);
  tip.textContent = names.slice(0, 12).join("; ") + (names.length > 12 ? `; and ${names.length - 12} more` : "");
  if (!nearest) return;
  const { x, y } = nearest.getBoundingClientRect();
  tip.style.left = 0; // Measured where it has the whole width.
  const left = Math.max(4, Math.min(x - tip.offsetWidth / 2, document.body.clientWidth - tip.offsetWidth - 4));
  tip.style.cssText = `left:${left}px;top:${y + scrollY - tip.offsetHeight - 6}px`;
});
