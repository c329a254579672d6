import shutil

import pytest

HOSTILE_NAMES = (
    "<img src=x onerror=alert(1)>.py",
    "=1+1.py",
    "[red]a.py",
    "say \"hi\" 'there'.py",
    "a|b`c`.py",
    "\x1b[31mred.py",
    "two\nlines.py",
    "back\\N\\.py",
    "&amp; &nope; #35; $$x$$ %%.py",
    "<!--<script>.py",
    "__bold__ *it* fa:fa-user.py",
    "1. www.example.py",
    "{{7}} 名前.py",
    "__proto__/constructor.py",
)


@pytest.fixture
def hostile_names():
    return HOSTILE_NAMES


@pytest.fixture
def hostile_files():
    source = 'import base\n\ndef f():\n    return "</script><img src=x onerror=alert(2)>"\n'
    return {"base.py": "x = 1\n"} | dict.fromkeys(HOSTILE_NAMES, source)


@pytest.fixture(scope="session")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed; pages are untested")
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not found:
        pytest.skip("no chromium on PATH, so the pages were not tested in a browser")
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=found)
        yield launched
        launched.close()


@pytest.fixture
def open_page(browser, tmp_path):
    """Opens HTML from a file. The test fails on any console error, dialog or further request."""
    faults, contexts = [], []

    def visit(html, **options):
        file = tmp_path / f"page{len(contexts)}.html"
        file.write_text(html, encoding="utf-8")
        contexts.append(browser.new_context(**{"viewport": {"width": 1280, "height": 900}, "offline": True} | options))
        page = contexts[-1].new_page()
        page.set_default_timeout(20_000)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append("a script opened a dialog"), dialog.dismiss()))
        page.on("request", lambda request: request.url != file.as_uri() and faults.append(request.url))
        page.goto(file.as_uri())
        return page

    yield visit
    for context in contexts:
        context.close()
    assert faults == []
