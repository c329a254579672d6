"""The HTML report in a real browser."""

import pytest

from archscan.report.study import render_study


@pytest.fixture
def visit(open_page):
    return lambda result, **options: open_page(render_study(result, "html"), **options)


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


def test_on_a_phone_a_tap_shows_the_plot_and_names_a_point(visit, tap, table4):
    page = visit(table4, width=390, has_touch=True)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.evaluate("document.getElementById('forest').parentElement.scrollLeft = 1000")
    metric = page.get_by_role("button", name="modules", exact=True)
    assert metric.bounding_box()["x"] >= 0
    tap(metric)
    plot = page.locator("#panels svg").first.bounding_box()
    assert 0 < plot["y"] < 800 - plot["height"]
    mark = page.locator("#panels .mark").first
    tap(mark, force=True)
    assert page.inner_text("#tip") == mark.get_attribute("data-name") == table4.rows[0]["candidate"]


@pytest.mark.parametrize("width", [1280, 390])
def test_no_serious_barrier(visit, barriers, table4, leaderboard, width):
    assert barriers(visit(table4, width=width)) + barriers(visit(leaderboard, width=width)) == []
