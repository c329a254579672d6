"use strict";
// The drawer follows the address, as in `#module=app/loop.py`. So Back closes it, and what it shows has a link.

const drawer = byId("drawer");
const VIEWS = new Map(); // By kind, a function from a key to the view's title and a function that fills it.
const address = (kind, key) => `#${kind}=${encodeURIComponent(key).replaceAll("%2F", "/")}`;
const depth = () => history.state?.depth ?? 0; // The entries of the history since the drawer opened.

function addressedView() {
  const [[kind, key] = []] = new URLSearchParams(location.hash.slice(1));
  return VIEWS.get(kind)?.(key);
}

function showAddressed() {
  const view = addressedView();
  if (!view) return drawer.close();
  if (!depth()) {
    // A link from elsewhere: put the page itself behind it, for Back and Close to return to.
    const { hash } = location;
    history.replaceState(null, "", "#");
    history.pushState({ depth: 1 }, "", hash);
  }
  const [title, fill] = view;
  byId("drawer-title").textContent = title;
  byId("back").hidden = depth() < 2;
  byId("copy").textContent = "Copy link";
  byId("evidence").replaceChildren();
  fill(byId("evidence"));
  if (drawer.open) byId("close").focus();
  else drawer.showModal();
  drawer.scrollTop = history.state.scroll ?? 0;
}

function visit(hash) {
  if (drawer.open) history.replaceState({ depth: depth(), scroll: drawer.scrollTop }, "");
  history.pushState(hash.includes("=") ? { depth: depth() + 1 } : null, "", hash);
  showAddressed();
}

function closeDrawer() {
  if (depth()) history.go(-depth());
}

function setUpDrawer() {
  document.addEventListener("click", (event) => {
    const link = event.target.closest('a[href^="#"][href*="="]');
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    visit(link.hash);
  });
  addEventListener("popstate", showAddressed);
  drawer.addEventListener("close", () => drawer.open || closeDrawer());
  drawer.addEventListener("click", ({ clientX, target }) => {
    if (target === drawer && clientX < drawer.getBoundingClientRect().left) drawer.close();
  });
  byId("close").addEventListener("click", () => drawer.close());
  byId("back").addEventListener("click", () => history.back());
  byId("copy").addEventListener("click", async ({ target }) => {
    const copying = navigator.clipboard?.writeText(location.href) ?? Promise.reject();
    target.textContent = await copying.then(() => "Copied", () => "Copy the address bar");
  });
  showAddressed();
}
