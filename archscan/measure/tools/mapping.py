"""Finds a tree's tools, judges them, and sums up the result."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from archscan.flow.cells import deep_recursion, on_one_stack
from archscan.flow.conditions import by_default
from archscan.flow.models import says
from archscan.flow.program import Program
from archscan.flow.values import Solver
from archscan.link.analysis import Analysis
from archscan.measure.tools.calls import Calls
from archscan.measure.tools.verdicts import Judge, by_any_rule, by_grant
from archscan.model.evidence import Site
from archscan.model.tools import GateMap, Tool


def map_gates(analysis: Analysis) -> GateMap:
    try:
        with deep_recursion():
            return _mapped(tool_calls(analysis))
    except Exception as error:  # Code that defeats the engine must not cost the user any other figure.
        note = f"Tools and their gates are unknown: archscan failed while following calls ({error!r})."
        return GateMap(metrics=_metrics((), (), ()), notes=(note,))


def tool_calls(analysis: Analysis) -> Calls:
    """The walks of all tools, and the solver behind them. Concerns and rules query both, under `deep_recursion`."""
    return analysis.shared(_walked)


def _walked(analysis: Analysis) -> Calls:
    calls = Calls(Solver(analysis.shared(Program)))
    with deep_recursion():
        on_one_stack(calls.find)
        tools = _judged(calls)
        gated, ungated = ([tool.name for tool in tools if tool.verdict == verdict] for verdict in ("gated", "ungated"))
        on_one_stack(lambda: calls.delegate(gated, ungated))
    return calls


def _mapped(calls: Calls) -> GateMap:
    tools = _with_skipped_checks(_unless_unfollowed(_judged(calls)))
    walks = [walk for called in calls.tools.values() for walk in called.walks]
    gates = _one_per_function(trace.check for tool in tools for trace in tool.traces if trace.check)
    handlers = [event for walk in walks for event in walk.events if event.kind == "handler" and event.dispatcher]
    closest = max((event.hold for event in handlers), default=0)
    dispatchers = _one_per_function(
        event.dispatcher for event in handlers if event.dispatcher and event.hold == closest
    )
    requests = [routine.site("", line) for routine, line in calls.solver.program.requesters.items()]
    notes = [f"{site.path}:{site.line} talks to a model, but no tool was found." for site in requests[: not tools]]
    cut = next((probe.root for probe in calls.loops.probes.values() if probe.is_cut_short), None)
    cut = None if calls.roots or calls.is_run_by_framework else cut
    if cut:
        notes.append(f"The search for a loop ran out of steps at {cut.path}:{cut.outline.line}; tools may be missing.")
    return GateMap(
        tools=tools,
        gates=gates,
        dispatchers=dispatchers,
        guarded_dispatch=tuple(sorted({site for walk in walks for site in walk.guards})),
        metrics=_metrics((), (), ()) if cut else _metrics(tools, gates, dispatchers),
        notes=tuple(notes),
    )


def _judged(calls: Calls) -> list[Tool]:
    """By the strictest reading under which the harness checks anything."""
    tools: list[Tool] = []
    asks = any(walk.questions for called in calls.tools.values() for walk in called.walks)
    for role in (by_default, by_any_rule) if asks else (by_default, by_any_rule, by_grant):
        judge = Judge(calls.loops.setting.diagrams, role)
        tools = [judge.tool(calls.tools[name]) for name in sorted(calls.tools)]
        if any(trace.check for tool in tools for trace in tool.traces):
            break
    return tools


def _unless_unfollowed(tools: list[Tool]) -> list[Tool]:
    """Where several tools are named to act and none is seen to, the code that was found only prepares their work."""
    named = [tool for tool in tools if says(tool.name, "acting_tool") and tool.verdict == "no-effect"]
    if len(named) < 2 or any(tool.verdict in ("gated", "ungated") for tool in tools):
        return tools
    reason = "no tool was seen to act, so their work is done by code that could not be followed"
    return [replace(tool, verdict="unknown", reason=reason) if tool.verdict == "no-effect" else tool for tool in tools]


def _with_skipped_checks(tools: Sequence[Tool]) -> tuple[Tool, ...]:
    """Name, for each file tool with no path check, the one that most of its siblings make."""
    made = Counter(tool.confinement.check.function for tool in tools if tool.confinement and tool.confinement.check)
    usual = next((name for name, count in made.most_common(1) if count > 1), None)
    return tuple(
        replace(tool, confinement=replace(tool.confinement, skips=usual))
        if usual and tool.confinement and not tool.confinement.check
        else tool
        for tool in tools
    )


def _one_per_function(sites: Iterable[Site]) -> tuple[Site, ...]:
    first = {(site.path, site.function): site for site in sorted(sites, reverse=True)}
    return tuple(sorted(first.values()))


def _metrics(tools: Sequence[Tool], gates: Sequence[Site], dispatchers: Sequence[Site]) -> dict[str, float | None]:
    acting = [tool.verdict == "gated" for tool in tools if tool.verdict in ("gated", "ungated")]
    confined = [tool.confinement.confined for tool in tools if tool.confinement]
    return {
        "tools": len(tools) or None,
        "gated_share": sum(acting) / len(acting) if acting else None,
        "confined_share": sum(confined) / len(confined) if confined else None,
        "unknown_tool_share": sum(tool.verdict == "unknown" for tool in tools) / len(tools) if tools else None,
        "gates": len(gates) if tools else None,
        "dispatchers": len(dispatchers) or None,
    }
