"""Chooses the renderer for a scan. Each is imported only when it is asked for."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from archscan.model.errors import UsageError, suggestion

if TYPE_CHECKING:
    from archscan.model.scan import Scan

GRAPH_FORMATS = ("dot", "mermaid", "graphml")
FORMATS = ("text", "json", "csv", "markdown", "html", *GRAPH_FORMATS)


class View(NamedTuple):
    format: str = "text"
    width: int = 100
    colour: bool = False
    concern: str | None = None
    tools: bool = False
    depth: int | None = None


def check_view(view: View, trees: int) -> None:
    """Refuse what would otherwise be ignored, before the work is done."""
    if trees > 1 and (view.format in ("html", *GRAPH_FORMATS) or view.concern or view.tools):
        what = "--concern" if view.concern else "--tools" if view.tools else f"--format {view.format}"
        raise UsageError(f"{what} shows one tree, and {trees} were given. Give one, or use `archscan compare A B`.")
    if view.depth and view.format not in GRAPH_FORMATS:
        raise UsageError("--depth folds a graph. Add --format dot, mermaid or graphml.")
    if view.format == "csv" and (view.concern or view.tools):
        raise UsageError("CSV holds only metrics. Use --format json for the evidence on concerns and tools.")


def render_scans(scans: Sequence["Scan"], view: View, given: Sequence[str], *, several: bool = False) -> str:
    """`given` holds the paths as typed, which tell apart trees of the same name."""
    scan = scans[0]
    if view.concern and view.concern not in scan.concerns:
        hint = suggestion(view.concern, scan.concerns, f"The concerns are {', '.join(scan.concerns)}.")
        raise UsageError(f"--concern names an unknown concern, {view.concern!r}. {hint}")
    if several or len(scans) > 1 or view.format == "csv":
        from archscan.report.rows import render_rows

        return render_rows(scans, given, view.format, view.width)
    if view.format == "json":
        return scan.to_json()
    if view.format == "html":
        from archscan.report.html.scan_page import render_scan_html

        return render_scan_html(scan, concern=view.concern)
    if view.format in GRAPH_FORMATS:
        from archscan.report.graph_export import render_graph

        return render_graph(scan, view.format, depth=view.depth, concern=view.concern)
    return _render_page(scan, view)


def _render_page(scan: "Scan", view: View) -> str:
    from archscan.report import detail, screen
    from archscan.report.page import Page

    page = Page()
    if view.concern:
        detail.write_concern(page, scan, view.concern)
    if view.tools:
        detail.write_tools(page, scan)
    if not view.concern and not view.tools:
        screen.write_screen(page, scan)
    return page.as_markdown() if view.format == "markdown" else page.as_text(view.width, colour=view.colour)
