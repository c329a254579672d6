"""`--tools`: each tool's way from the dispatcher through its check to its effect."""

from archscan.model.backing import gravest, tool_findings, worst_first
from archscan.model.scan import Scan
from archscan.model.text import counted
from archscan.model.tools import Confinement, Tool, Trace
from archscan.report.page import Page, place_of
from archscan.report.screen import tools_in_brief
from archscan.report.wording import STATIC_EVIDENCE, deed, tools_by_standing, unlisted_ways

_TRACES_SHOWN = 2


def write_tools(page: Page, scan: Scan) -> None:
    if not scan.tools:
        page.title = f"{scan.name}: no tools found"
        page.section("", "Nothing in the tree was recognised as a tool offered to a model, so nothing was judged.")
        return
    page.title = f"{scan.name}: {counted(len(scan.tools), 'tool')}: {tools_in_brief(scan)}"
    page.section("", STATIC_EVIDENCE)
    for label, sites in (("dispatcher", scan.dispatchers), ("gate", scan.gates)):
        for site in sites:
            page.row(label, place_of(site))
        if not sites:
            page.row(label, "none found")
    plain = [tool for tool in scan.tools if tool.verdict == "no-effect" and not tool.confinement]
    for tools in tools_by_standing(scan).values():
        for tool in tools:
            if tool not in plain:
                _write_tool(page, scan, tool)
    if plain:
        page.section("No effect, and no path from the model")
        for tool in plain:
            page.row(tool.name, f"{tool.path}:{tool.line}")


def _write_tool(page: Page, scan: Scan, tool: Tool) -> None:
    page.section(tool.name, f"{tool.path}:{tool.line}")
    page.row(tool.verdict, tool.reason, alert=gravest(tool_findings(scan, tool)) == "error")
    page.rows("not asked", (f"depending on {mode.why}, at {place_of(mode)}" for mode in tool.modes))
    shown = worst_first(tool)[:_TRACES_SHOWN]
    for trace in shown:
        _write_trace(page, trace)
    if more := unlisted_ways(tool, len(shown)):
        page.row("and", f"{counted(more, 'more way')} to an effect")
    if tool.confinement:
        page.row("path", _confinement(tool.confinement))


def _write_trace(page: Page, trace: Trace) -> None:
    page.row("dispatcher", place_of(trace.dispatcher) if trace.dispatcher else "not found in this tree")
    page.row("  check", f"{place_of(trace.check)} {trace.check.why}" if trace.check else "none")
    if trace.via:
        page.row("  via", " > ".join(map(place_of, trace.via)))
    page.row("  effect", f"{place_of(trace.effect)} {trace.effect.why} ({deed(trace.kind, trace.model_chosen)})")


def _confinement(found: Confinement) -> str:
    resolved = f"resolved at {place_of(found.resolver)}" if found.resolver else "links not resolved"
    if found.confined and found.check:
        return f"{resolved}; confined at {place_of(found.check)}"
    if found.check:
        return f"{resolved}; tested at {place_of(found.check)}, but it can still lie outside at {place_of(found.use)}"
    skips = f"; skips {found.skips}, which other tools call" if found.skips else ""
    return f"{resolved}; not confined at {place_of(found.use)}{skips}"
