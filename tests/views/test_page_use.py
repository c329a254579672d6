"""A scan's page by touch, by keyboard and through the browser's history."""

import random

import pytest
from msgspec.structs import replace

from archscan.model.scan import Edge, Module
from archscan.report.html.scan_page import render_scan_html

WIDTHS = pytest.mark.parametrize("width", [1280, 390])
IS_UNCOVERED = """(element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    const found = document.elementFromPoint(x + Math.min(width / 2, 20), y + Math.min(height / 2, 12));
    return element.contains(found);
}"""


def is_seen(locator):
    return locator.evaluate(IS_UNCOVERED)


@pytest.fixture(scope="module")
def large(sample):
    """A sample with 120 more modules, in four densely linked folders."""
    paths = [f"big/part{number // 30}/module_{number:03}.py" for number in range(117)]
    paths += ["big/cli/cmd_init.py", "big/deep/down/init.py", "big/cli/__init__.py"]
    modules = [Module(path=path, language="python", lines=90, nonblank=90, loc=90) for path in paths]
    draw = random.Random(1)
    pairs = {(path, draw.choice(paths[max(0, number - 40) : number])) for number, path in [*enumerate(paths)][1:] * 2}
    edges = [Edge(*pair, "load", 1) for pair in sorted(pairs)]
    small = sample("layered")
    return replace(small, modules=(*modules, *small.modules), edges=(*edges, *small.edges))


def test_a_samples_page_is_small(sample):
    assert len(render_scan_html(sample("layered")).encode()) < 250_000


def test_on_a_phone_every_link_and_figure_is_within_the_width(show, sample):
    page = show(sample("per-tool-copies"), width=390)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert [link.inner_text() for link in page.locator(".links a").all() if not is_seen(link)] == []
    for table in ("#table", ".matrix", ".routes"):
        cells = page.locator(f"{table} tbody :is(th, td):visible")
        rights = cells.evaluate_all("(all) => all.map((cell) => cell.getBoundingClientRect().right)")
        assert 0 < max(rights) <= 390
    label = "(cell) => getComputedStyle(cell, '::before').content + cell.dataset.label"
    assert not page.locator("#table td").first.evaluate(label).startswith("none")
    page.get_by_role("link", name="Tools", exact=True).click()
    assert is_seen(page.locator("#tools h2"))


def test_what_a_tap_opens_comes_into_view_and_a_tapped_point_is_named(show, tap, sample):
    page = show(sample("per-tool-copies"), width=390, has_touch=True)
    page.evaluate("document.getElementById('canvas').scrollIntoView({ block: 'end' })")
    tap(page.locator(".box.module").first)
    assert page.locator("#selection h3").first.inner_text() == "main.py"
    assert is_seen(page.locator("#selection h3").first)
    point = page.locator("#paper circle").first
    tap(point, force=True)
    assert point.text_content() in page.inner_text("#tip")


@WIDTHS
def test_what_is_opened_in_the_graph_stays_in_view_at_the_readers_zoom(show, large, width):
    page = show(large, width=width)
    page.click("#zoom-in")
    zoom = page.evaluate("graph.scale")
    folder = page.locator('.box[aria-label^="part2/"]')
    folder.click()
    assert (folder.get_attribute("aria-expanded"), page.evaluate("graph.scale")) == ("true", zoom)
    assert is_seen(folder)
    page.click("#fold")
    for _ in range(2):
        opened = page.locator(".box.open").count()
        page.click("#fit")
        page.click("#unfold")
        assert page.locator(".box.open").count() > opened
        assert page.locator(".box.open").evaluate_all(f"(all) => all.some({IS_UNCOVERED})")
    assert page.locator(".box .name").first.bounding_box()["height"] >= 9


def test_no_box_overlaps_another_or_lies_under_a_link(show, large):
    page = show(large)
    page.click("#unfold")
    faults = page.evaluate(
        """() => {
        const boxes = graph.visible.filter((node) => !node.open);
        const within = (at, start, length) => at > start + 1 && at < start + length - 1;
        const covers = (box, x, y) => within(x, box.x, box.width) && within(y, box.y, box.height);
        const points = [...byId("links").children].flatMap((path) => {
            const { e, f } = path.transform.baseVal[0].matrix;
            const step = path.getTotalLength() / 9;
            const along = Array.from({ length: 10 }, (_, number) => path.getPointAtLength(number * step));
            return along.map(({ x, y }) => [x + e, y + f]);
        });
        const corners = boxes.flatMap((box) => [[box.x + 0.5, box.y + 5], [box.x + box.width - 0.5, box.y + 5]]);
        return [points.length, [...points, ...corners].filter((at) => boxes.some((box) => covers(box, ...at)))];
        }"""
    )
    assert faults[0] > 1000
    assert faults[1] == []


FINDS = {
    "init.py": ["big/deep/down/init.py", "big/cli/cmd_init.py", "big/deep/down/init.py"],
    "big.cli": ["big/cli/__init__.py", "big/cli/cmd_init.py"],
    "part1.module_031": ["big/part1/module_031.py"],
    "Agent::Loop": ["agent/loop.py"],
}


@WIDTHS
def test_finding_a_module(show, large, width):
    page = show(large, width=width)
    for text, expected in FINDS.items():
        page.fill("#find", text)
        for path in expected:
            page.keyboard.press("Enter")
            assert page.locator("#selection h3").first.inner_text() == path
            assert is_seen(page.locator(".box.chosen"))
    page.fill("#find", "nowhere")
    page.keyboard.press("Enter")
    assert page.inner_text("#found") == "no module has that name"


@WIDTHS
def test_back_closes_the_drawer_and_keeps_the_place(show, drawer_closed, sample, width):
    page = show(sample("layered"), width=width)
    link = page.locator("#table a.path", has_text="loop.py")
    link.scroll_into_view_if_needed()
    place = pytest.approx(page.evaluate("scrollY"), abs=1)
    link.click()
    page.locator("#drawer").get_by_text("most complex").click()
    page.evaluate("history.back()")
    page.locator("#drawer-title", has_text="agent/loop.py").wait_for()
    page.evaluate("history.back()")
    assert drawer_closed(page)
    assert page.evaluate("scrollY") == place != 0
    link.click()
    page.locator("#drawer").get_by_text("most complex").click()
    page.click("#close")
    assert drawer_closed(page)
    assert page.evaluate("scrollY") == place


def test_evidence_opens_from_its_link(show, drawer_closed, sample):
    page = show(sample("lying-flag"))
    page.locator(".missing").first.click()
    evidence, fragment = page.inner_text("#drawer"), page.evaluate("location.hash")
    page = show(sample("lying-flag"), fragment=fragment)
    assert page.inner_text("#drawer") == evidence
    page.click("#close")
    assert drawer_closed(page)
    assert page.inner_text("h1") == "lying-flag"
    for stale in ("#evidence=constructor", "#module=gone.py", "#cycle=%"):
        page.evaluate("(hash) => { location.hash = hash }", stale)
        assert not page.is_visible("#drawer")


@WIDTHS
def test_no_heading_covers_the_focus(show, large, width):
    page = show(large, width=width)
    page.locator("#table tbody a.path").nth(40).focus()
    covered = []
    for _ in range(36):
        page.keyboard.press("Shift+Tab")
        if not page.evaluate(f"() => ({IS_UNCOVERED})(document.activeElement)"):
            covered.append(page.text_content(":focus"))
    assert covered == []


@WIDTHS
def test_the_verdicts_homes_are_named_in_the_map_and_come_first_for_the_keyboard(show, large, width):
    homes = ("agent/permissions.py", "agent/loop.py")
    concerns = large.concerns | {"permissions": replace(large.concerns["permissions"], homes=homes)}
    page = show(replace(large, concerns=concerns), width=width)
    page.locator(".choices label", has_text="permissions").click()
    assert f"Homes: {', '.join(homes)}" in page.inner_text("#verdict")
    page.locator("#treemap").scroll_into_view_if_needed()
    flags = page.locator(".flag").all()
    assert sorted(flag.inner_text() for flag in flags if is_seen(flag)) == sorted(f"★ {home}" for home in homes)
    page.locator("#trail button").focus()
    for key in ("Tab", "ArrowRight"):
        page.keyboard.press(key)
        assert page.get_attribute(":focus", "title").startswith(homes)


@pytest.mark.parametrize(("width", "theme"), [(1280, "light"), (390, "dark")])
def test_no_serious_barrier(show, sample, barriers, width, theme):
    page = show(sample("per-tool-copies"), width=width)
    page.evaluate("(theme) => { document.documentElement.dataset.theme = theme }", theme)
    assert barriers(page) == []
    page.locator(".missing").first.click()
    assert barriers(page) == []
    page.evaluate("document.getElementById('drawer').append(document.createElement('button'))")
    assert [rule for rule, _ in barriers(page)] == ["button-name"]
