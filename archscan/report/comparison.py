"""A comparison for a terminal, a pull request, a browser or a script."""

from collections.abc import Sequence

from archscan.model.comparison import Comparison
from archscan.report import comparison_content as content
from archscan.report.page import Page, Table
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
        from archscan.report.html.document import ASSETS, render_document

        context = {"comparison": comparison, "content": content, "static_evidence": STATIC_EVIDENCE}
        return render_document(ASSETS / "comparison.html", styles=[ASSETS / "comparison.css"], scripts=[], **context)
    if format == "markdown":
        return _page(comparison, _MOST_IN_MARKDOWN, 4 * _MOST_TOOLS).as_markdown()
    return _page(comparison, _MOST_IN_TEXT, _MOST_TOOLS).as_text(width, colour=colour)


def _first(items: Sequence[str], most: int) -> list[str]:
    rest = len(items) - most
    return list(items) if rest <= 1 else [*items[:most], f"and {rest:,} more, listed by --format json or html"]


def _page(comparison: Comparison, most_changes: int, most_tools: int) -> Page:
    a, b = (f"{tree.name} ({', '.join(tree.languages)})" for tree in (comparison.a, comparison.b))
    page, changes = Page(f"A: {a}   B: {b}"), comparison.changes
    page.section("", content.headline(comparison))
    if changes and changes.regressions:
        page.section("Regressions")
        for number, line in enumerate(_first(content.regressions(changes), _MOST_REGRESSIONS)):
            label = _KINDS[changes.regressions[number].kind] if number < _MOST_REGRESSIONS else ""
            page.row(label, line, alert=True)
    figures = [[figure.title, figure.a, figure.b, figure.difference] for figure in content.figures(comparison)]
    page.table(Table("Size and wiring", ["", "A", "B", "B - A"], figures))
    page.section("Concerns")
    for name, pair in content.features(comparison).items():
        same = f"{'both' if pair.a == pair.b else 'B, as in A'}: {pair.b}"
        page.rows(name, [same] if content.alike(pair) else [f"A: {pair.a}", f"B: {pair.b}"])
    tools = content.tool_listings(comparison, most_tools)
    page.section("Tools", STATIC_EVIDENCE if tools else "none found in either")
    for title, items in tools:
        page.rows(title, items)
    if changes and (listings := content.change_listings(changes)):
        page.section("Changes")
        for title, items in listings:
            page.rows(title, _first(items, most_changes))
    page.bullets("Notes", comparison.notes)
    return page
