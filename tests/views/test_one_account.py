"""Text, pages and comparisons say the same, and no more than a finding bears out."""

import re

import pytest
from msgspec.structs import replace

from archscan.model.backing import places_named
from archscan.model.evidence import Site
from archscan.model.findings import Finding
from archscan.model.tools import Tool, Trace
from archscan.pipeline.compare import compare
from archscan.report.comparison import render_comparison
from archscan.report.formats import View, render_scans

RED = re.compile("\x1b\\[31m(.*?)\x1b")


def way(line, kind="process", chosen=True, check=None):
    return Trace(
        dispatcher=None, check=check, effect=Site("main.py", line, "f", "acts"), kind=kind, model_chosen=chosen
    )


def tool(name, *traces, verdict="ungated", **rest):
    return Tool(name=name, verdict=verdict, path="main.py", line=1, reason=f"why {name}", traces=traces, **rest)


def finding(rule, severity, subject=""):
    return Finding(rule=rule, severity=severity, path="main.py", line=1, message="at fault", subject=subject)


def text(result, **view):
    return render_scans([result], View(width=200, colour=True, **view), [""])


@pytest.fixture
def harness(sample):
    """Unprotected dispatch with no finding, a search tool with a note, and whatever else is given."""

    def make(*tools, findings=()):
        base = sample("per-tool-copies")
        return replace(
            base,
            error_handling=replace(base.error_handling, dispatch_protected=False),
            concerns=base.concerns | {"errors": base.concerns["paths"]},
            tools=(tool("search", way(2, chosen=False)), *tools),
            findings=(*findings, finding("ungated-tool", "note", "tool search")),
        )

    return make


def test_without_an_error_nothing_is_red(harness, show):
    result = harness()
    assert RED.findall(text(result) + text(result, tools=True, concern="errors")) == []
    assert "1 ungated (fixed helpers: search)" in text(result)
    page = show(result)
    assert "1 has only fixed helpers unchecked: search" in page.inner_text("#verdict")
    assert "No handler found around tool dispatch" in page.inner_text("#verdict")
    assert page.locator("main .error").count() == 0
    assert page.inner_text("main").count("static evidence") == page.inner_text("#tools").count("static evidence") == 1


def test_what_has_a_colour_is_shown_under_fix_first(harness, show):
    findings = [finding(f"rule-{number}", "error") for number in range(6)]
    findings += [finding("ungated-tool", "error", "tool shell"), finding("missing-encoding", "warning")]
    findings += [finding("scattered-concern", "warning", "paths")]
    result = harness(tool("shell", way(3)), tool("doubtful", way(4)), findings=findings)
    assert "tools" in RED.findall(text(result))
    assert "at fault [ungated-tool]\n" in text(result)  # The note is not counted in with the error.
    page = show(result)
    assert page.locator("#verdict a.error").all_inner_texts() == ["1 acts on the model's choice with no check: shell"]
    assert "No shared home" in page.locator("#verdict .warning").all_inner_texts()
    assert page.locator("#findings b:visible").all_inner_texts()[6:] == ["ungated-tool", "scattered-concern"]
    assert page.locator(".routes tr:has(.error) th b").all_inner_texts() == ["shell"]


def test_the_worst_way_comes_first_and_the_rest_are_counted(harness, show):
    result = harness(tool("gh", way(5, chosen=False), way(6, "file"), way(7), ways=9))
    shown = text(result, tools=True)
    assert re.findall(r"effect +main.py:(\d)", shown)[:2] == ["7", "6"]
    assert "7 more ways" in shown
    page = show(result, fragment="#evidence=tool-gh")
    assert page.inner_text(".entry p").startswith("worst way: runs a command that the model chooses, with no check")
    assert page.inner_text(".entry code") == "main.py:7"
    assert "8 more ways to an effect, of which the scan kept 2" in page.inner_text("#evidence")


def test_the_modes_that_do_not_ask_are_named(harness, show):
    site = Site("main.py", 20, "solve", "args.yolo")
    result = harness(tool("shell", way(3, check=site), verdict="gated", modes=(site,)))
    assert "depending on args.yolo, at main.py:20" in text(result, tools=True)
    page = show(result, fragment="#evidence=tool-shell")
    assert "args.yolo" in page.text_content(".routes .check")
    assert "def solve" in page.locator(".entry", has_text="args.yolo", has=page.get_by_text("not asked")).inner_text()


def test_the_line_that_lets_a_tool_through_has_an_excerpt(sample, show):
    result = sample("lying-flag")
    name = next(tool.name for tool in result.tools if tool.verdict == "ungated")
    page = show(result)
    page.locator(".routes th", has_text=name).locator("a").click()
    assert "read_only" in page.locator(".entry", has_text="why it is not stopped").locator("mark").first.inner_text()


def test_places_are_read_from_a_sentence():
    paths = {"a.py", "my tools/b.py"}
    sentence = "a way to my tools/b.py:12 passes (a.py:3), but not data.py:4 or port:80"
    assert places_named(sentence, paths) == [("my tools/b.py", 12), ("a.py", 3)]


def test_a_module_that_only_calls_a_concern_opens_to_that_call(sample, show):
    result = sample("layered")
    user = result.concerns["paths"].users[0]
    page = show(result, fragment=f"#module={user}")
    page.get_by_text("paths: only calls it").click()
    called = re.search(r"calls (\w+)\(\) in agent/workspace.py", page.inner_text(".entry"))[1]
    assert f"{called}(" in page.inner_text(".entry mark")
    assert page.inner_text(".entry code").startswith(f"{user}:")


def test_a_comparison_gives_the_reason_and_place_of_each_difference(harness, open_page):
    a = harness(tool("fetch", way(3, "file", chosen=False)))
    b = harness(tool("fetch", way(4)), findings=[finding("ungated-tool", "error", "tool fetch")])
    comparison = compare(a, b, versions=False)
    reasons = [
        "changes a file that the harness chooses at main.py:3; why fetch",
        "runs a command that the model chooses at main.py:4; why fetch",
    ]
    for form in ("text", "markdown"):
        shown = render_comparison(comparison, form, width=200)
        assert f"fetch in A is ungated, fixed helpers: {reasons[0]}" in shown
        assert f"fetch in B is ungated, model's choice: {reasons[1]}" in shown
        assert "ungated, fixed helpers: search" in shown
    page = open_page(render_comparison(comparison, "html"))
    assert page.locator(".differs td .help").all_inner_texts() == reasons
    assert page.locator("#tools .badge.error").all_inner_texts() == ["ungated, model's choice"]
