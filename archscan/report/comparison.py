"""A comparison for a terminal, a pull request, a browser or a script."""

from collections.abc import Iterator, Sequence

from archscan.model.comparison import ComparedTree, Comparison
from archscan.report import comparison_content as content
from archscan.report.escaping import markdown_table, markdown_text
from archscan.report.page import TextPage
from archscan.report.wording import STATIC_EVIDENCE

_MOST_REGRESSIONS = 20
_MOST_IN_TEXT = 5
_MOST_IN_MARKDOWN = 20  # A comment on GitHub holds 65,536 characters.
_MOST_TOOLS = 12
_KINDS = {"tool": "lost gate", "cycle": "new cycle", "finding": "new finding", "problem": "not read"}


def render_comparison(comparison: Comparison, format: str, *, width: int = 100, colour: bool = False) -> str:
    if format == "json":
        return comparison.to_json()
    if format == "html":
        from archscan.report.html.comparison_page import render_comparison_html

        return render_comparison_html(comparison)
    if format == "markdown":
        return "\n\n".join(_markdown(comparison)) + "\n"
    return _text(comparison, TextPage(width, colour=colour))


def _named(tree: ComparedTree) -> str:
    return f"{tree.name} ({', '.join(tree.languages)})"


def _first(items: Sequence[str], most: int) -> list[str]:
    rest = len(items) - most
    return list(items) if rest <= 1 else [*items[:most], f"and {rest:,} more, listed by --format json or html"]


def _figure_rows(comparison: Comparison) -> list[list[str]]:
    return [[figure.title, figure.a, figure.b, figure.difference] for figure in content.figures(comparison)]


def _text(comparison: Comparison, page: TextPage) -> str:
    page.title(f"A: {_named(comparison.a)}   B: {_named(comparison.b)}")
    page.section("", content.headline(comparison))
    changes = comparison.changes
    if changes and changes.regressions:
        page.section("Regressions")
        for number, line in enumerate(_first(content.regressions(changes), _MOST_REGRESSIONS)):
            label = _KINDS[changes.regressions[number].kind] if number < _MOST_REGRESSIONS else ""
            page.row(label, line, alert=True)
    page.section("Size and wiring")
    page.table([["", "A", "B", "B - A"], *_figure_rows(comparison)])
    page.section("Concerns")
    for name, pair in content.features(comparison).items():
        if content.alike(pair):
            page.row(name, f"{'both' if pair.a == pair.b else 'B, as in A'}: {pair.b}")
        else:
            page.row(name, f"A: {pair.a}")
            page.row("", f"B: {pair.b}")
    tools = content.tool_listings(comparison, _MOST_TOOLS)
    page.section("Tools", STATIC_EVIDENCE if tools else "none found in either")
    for title, items in tools:
        page.rows(title, items)
    if changes and (listings := content.change_listings(changes)):
        page.section("Changes")
        for title, items in listings:
            page.rows(title, _first(items, _MOST_IN_TEXT))
    if comparison.notes:
        page.section("Notes")
        for note in comparison.notes:
            page.row("note", note)
    return page.render()


def _bullets(items: Sequence[str]) -> str:
    return "\n".join(f"- {markdown_text(item)}" for item in _first(items, _MOST_IN_MARKDOWN))


def _markdown(comparison: Comparison) -> Iterator[str]:
    yield f"## archscan: {markdown_text(_named(comparison.a))} and {markdown_text(_named(comparison.b))}"
    yield f"**{content.headline(comparison)}**"
    changes = comparison.changes
    if changes and changes.regressions:
        yield _bullets(content.regressions(changes))
    sides = [f"A: {comparison.a.name}", f"B: {comparison.b.name}"]
    yield markdown_table(["Size and wiring", *sides, "B - A"], _figure_rows(comparison))
    rows = [
        [name, pair.a, "the same" if content.alike(pair) else pair.b]
        for name, pair in content.features(comparison).items()
    ]
    yield markdown_table(["Concern", *sides], rows)
    if tools := content.tool_listings(comparison, 4 * _MOST_TOOLS):
        rows = [["" if number else title, line] for title, items in tools for number, line in enumerate(items)]
        yield markdown_table(["Tools", ""], rows)
        yield STATIC_EVIDENCE
    for title, items in content.change_listings(changes) if changes else ():
        yield f"<details><summary>{title.capitalize()} ({len(items):,})</summary>\n\n{_bullets(items)}\n\n</details>"
    yield from map(markdown_text, comparison.notes)
