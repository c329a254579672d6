"""`--tools`: each tool's way from the dispatcher through its check to its effect."""

from archscan.model.scan import Scan
from archscan.model.text import counted
from archscan.model.tools import Confinement, Tool, Trace
from archscan.report.page import Page, place_of
from archscan.report.screen import tools_in_brief

_URGENCY = {"ungated": 0, "unknown": 1, "gated": 2, "no-effect": 3}
_TRACES_SHOWN = 2


def write_tools(page: Page, scan: Scan) -> None:
    if not scan.tools:
        page.title(f"{scan.name}: no tools found")
        page.section("", "Nothing in the tree was recognised as a tool offered to a model, so nothing was judged.")
        return
    page.title(f"{scan.name}: {counted(len(scan.tools), 'tool')}: {tools_in_brief(scan)}")
    page.section("", "This is static evidence, not a proof of safety.")
    for label, sites in (("dispatcher", scan.dispatchers), ("gate", scan.gates)):
        for site in sites:
            page.row(label, place_of(site))
        if not sites:
            page.row(label, "none found")
    plain = [tool for tool in scan.tools if tool.verdict == "no-effect" and not tool.confinement]
    for tool in sorted(scan.tools, key=_urgency):
        if tool not in plain:
            _write_tool(page, tool)
    if plain:
        page.section("No effect, and no path from the model")
        for tool in plain:
            page.row(tool.name, f"{tool.path}:{tool.line}")


def _urgency(tool: Tool) -> tuple[int, bool, str]:
    return _URGENCY[tool.verdict], not any(trace.model_chosen for trace in tool.traces[:1]), tool.name


def _write_tool(page: Page, tool: Tool) -> None:
    page.section(tool.name, f"{tool.path}:{tool.line}")
    page.row(tool.verdict, tool.reason, alert=tool.verdict == "ungated")
    for trace in tool.traces[:_TRACES_SHOWN]:
        _write_trace(page, trace)
    if tool.confinement:
        page.row("path", _confinement(tool.confinement), alert=bool(tool.confinement.skips))


def _write_trace(page: Page, trace: Trace) -> None:
    page.row("dispatcher", place_of(trace.dispatcher) if trace.dispatcher else "not found in this tree")
    page.row("  check", f"{place_of(trace.check)} {trace.check.why}" if trace.check else "none")
    if trace.via:
        page.row("  via", " > ".join(map(place_of, trace.via)))
    chosen = "the model chooses the " + ("command" if trace.kind == "process" else "path")
    page.row(
        "  effect", f"{place_of(trace.effect)} {trace.effect.why} ({chosen if trace.model_chosen else 'fixed helper'})"
    )


def _confinement(found: Confinement) -> str:
    resolved = f"resolved at {place_of(found.resolver)}" if found.resolver else "links not resolved"
    if found.confined and found.check:
        return f"{resolved}; confined at {place_of(found.check)}"
    if found.check:
        return f"{resolved}; tested at {place_of(found.check)}, but it can still lie outside at {place_of(found.use)}"
    skips = f"; skips {found.skips}, which other tools call" if found.skips else ""
    return f"{resolved}; not confined at {place_of(found.use)}{skips}"
