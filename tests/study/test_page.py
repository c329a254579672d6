"""The HTML report in a real browser."""

import shutil

import pytest

from archscan.report.study import render_study

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH; install it to test the study page")


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser, write):
    """Opens a study's page, and fails the test on any console message, dialog or request."""
    page, events = browser.new_page(color_scheme="light"), []
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, lambda event: events.append(str(event)))
    page.on("request", lambda request: request.url.endswith("/study.html") or events.append(request.url))

    def open_page(result):
        page.goto(write("study.html", render_study(result, "html")).as_uri())
        return page

    yield open_page
    page.close()
    assert events == []


def metrics(page):
    return page.locator("#forest tbody tr:visible th").all_inner_texts()


def test_choose_sort_and_filter(visit, table4):
    page = visit(table4)
    page.get_by_role("button", name="modules", exact=True).press("Enter")
    assert "partial r -0.47" in page.locator("#panels figcaption").last.inner_text()
    assert page.locator("#panels .mark").count() == 2 * 19
    page.get_by_role("button", name="GPT-5.5").focus()
    assert page.locator("#panels .mark:not(.dimmed)").count() == 2
    page.get_by_role("button", name="partial r").click()
    assert metrics(page) == ["modules", "largest_module_pct", "lines_per_module", "code_lines"]
    page.fill("#filter", "LINES")
    assert metrics(page) == ["lines_per_module", "code_lines"]


def test_heat_map_and_themes(visit, leaderboard):
    page = visit(leaderboard)
    assert page.locator("#rates tbody tr", has_text="Opus 4.6").locator("td").last.inner_text() == "16"
    background = "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate(background) == "rgb(255, 255, 255)"
    page.click("#theme")
    assert page.evaluate(background) == "rgb(20, 23, 28)"


def test_names_stay_text(visit, hostile):
    page = visit(hostile)
    assert page.locator("img, b, i, u, s, em").count() == 0
    assert {"<img src=x onerror=alert(1)>", "</script><b>"} <= set(page.locator("#legend span").all_inner_texts())
    assert "<u>$a$|m" in metrics(page)


def test_a_study_without_metrics(visit, table):
    page = visit(table({"pass_rate": [0.1, 0.2]}, control="none"))
    assert "no metrics to test" in page.inner_text("main")
