"""Fixtures that open pages in one browser for the whole run."""

import os
import re
import shutil
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest

AXE = Path(__file__).parents[1] / "build/npm/node_modules/axe-core/axe.min.js"
BROWSERS = {"chromium": ("chromium", "chromium-browser", "google-chrome"), "firefox": ("firefox-esr", "firefox")}
RUNNING = ExitStack()


def needs_browser(item):
    return item is not None and "browser" in item.fixturenames


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The tests that need the browser run together, in one process."""
    items.sort(key=needs_browser)
    for item in filter(needs_browser, items):
        item.add_marker("browser")
        item.add_marker(pytest.mark.xdist_group("browser"))


@pytest.hookimpl(trylast=True)
def pytest_runtest_teardown(nextitem):
    """Playwright holds this thread's event loop, which the tests after it may need."""
    if not needs_browser(nextitem):
        RUNNING.close()


@pytest.fixture(scope="session")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed; pages are untested")
    name = os.environ.get("BROWSER_UNDER_TEST", "chromium")
    found = next(filter(None, map(shutil.which, BROWSERS[name])), None)
    if not found:
        pytest.skip(f"no {name} on PATH, so the pages were not tested in a browser")
    driver = getattr(RUNNING.enter_context(playwright.sync_playwright()), name)
    # The channel drives a stock Firefox, in place of Playwright's own build.
    return RUNNING.enter_context(driver.launch(executable_path=found, channel={"firefox": "moz-firefox"}.get(name)))


@pytest.fixture(scope="session")
def tab(browser):
    """A tab for the given options, with the list of its faults. Tests share it, since a new one is slow to start."""

    @cache
    def start(**options):
        page, faults = browser.new_page(offline=True, **options), []
        page.set_default_timeout(120_000)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append("a script opened a dialog"), dialog.dismiss()))
        page.on("request", lambda sent: re.match(r"file:.*/page\d+\.html|data:", sent.url) or faults.append(sent.url))
        return page, faults

    return start


@pytest.fixture
def open_page(tab, tmp_path):
    """Opens HTML from a file. The test fails on any console error, dialog or further request."""
    visits = []

    def visit(html, width=1280, fragment="", **options):
        file = tmp_path / f"page{len(visits)}.html"
        file.write_text(html, encoding="utf-8")
        page, faults = tab(**options)
        visits.append((page, faults))
        page.set_viewport_size({"width": width, "height": 800})
        page.bring_to_front()  # In Firefox, only the front tab has a focus.
        page.goto(file.as_uri() + fragment)
        return page

    yield visit
    found = [fault for _, faults in visits for fault in faults]
    for page, faults in visits:
        faults.clear()
        page.evaluate("localStorage.clear()")
    assert found == []


@pytest.fixture
def tap(browser):
    """Playwright sends no touch to a stock Firefox, which gets a click instead."""
    action = "tap" if browser.browser_type.name == "chromium" else "click"
    return lambda locator, **options: getattr(locator, action)(**options)


@pytest.fixture
def drawer_closed():
    """Waits until the page has gone back through its history, which Playwright is not told of in Firefox."""
    script = """async () => {
        for (let tries = 0; location.hash && tries < 5000; tries++) await new Promise((done) => setTimeout(done, 20));
        await new Promise(requestAnimationFrame);
        return !location.hash && !drawer.open;
    }"""
    return lambda page: page.evaluate(script)


@pytest.fixture
def barriers():
    """What axe-core finds serious or critical on a page."""
    if not AXE.is_file():
        pytest.skip("axe-core is not in build/npm, so accessibility was not checked")

    def check(page):
        if not page.evaluate("'axe' in window"):
            page.evaluate(f"() => {{ {AXE.read_text(encoding='utf-8')} }}")
        found = page.evaluate("() => axe.run({ resultTypes: ['violations'] }).then((result) => result.violations)")
        grave = (rule for rule in found if rule["impact"] in ("serious", "critical"))
        return [(rule["id"], node["html"]) for rule in grave for node in rule["nodes"]]

    return check
