"""Finds the dispatchers and tools of a tree, and follows each tool from each dispatcher."""

from collections.abc import Iterable, Sequence

from archscan.link.analysis import Analysis
from archscan.link.entities import Routine
from archscan.measure.gates.catalogue import Catalogue
from archscan.measure.gates.dispatchers import find_dispatchers
from archscan.measure.gates.flow import Candidate, Run
from archscan.measure.gates.inspect import MAY_ASK
from archscan.measure.gates.interpreter import Interpreter
from archscan.measure.gates.reach import Reach
from archscan.measure.gates.verdicts import judge, with_skipped_checks
from archscan.model.evidence import Site
from archscan.model.tools import GateMap, Tool

_STEPS_FOR_TOOLS = 24_000
_LEAST_STEPS = 700


def map_gates(analysis: Analysis) -> GateMap:
    if not any(analysis.symbols.routines.values()):
        return GateMap(metrics=_metrics((), (), ()))
    machine = Interpreter(analysis, Reach(analysis))
    probes = find_dispatchers(machine)
    machine.tools = Catalogue(machine, list(probes.values())).tools()
    machine.is_brief = not machine.is_short_spine
    machine.patience = min(machine.patience, max(_LEAST_STEPS, _STEPS_FOR_TOOLS // max(len(machine.tools), 1)))
    followed = {tool.name: _follow(machine, tool, probes) for tool in machine.tools}
    # Tools that call the dispatcher again come second, when it is known which of the others act.
    machine.acting = {name for name, (run, _) in followed.items() if run.effects or run.doubts}
    followed |= {tool.name: _follow(machine, tool, probes) for tool in machine.tools if tool.name in machine.reentered}

    for name, effects in machine.exposed.items():
        followed[name][0].effects += effects

    asks = any(run.questions for run, _ in followed.values())
    unseen = None if any(run.questions for run, seen in followed.values() if not seen) else _some_check(machine)
    tools = with_skipped_checks(
        [
            judge(tool, run, harness_asks=asks, dispatch_seen=seen, unseen_check=unseen)
            for tool, (run, seen) in zip(machine.tools, followed.values(), strict=True)
        ]
    )
    gates = _one_per_function(trace.check for tool in tools for trace in tool.traces if trace.check)
    dispatched = [run for run, seen in followed.values() if seen]
    dispatchers = _one_per_function(site for run in dispatched for site in run.dispatchers)
    return GateMap(
        tools=tools,
        gates=gates,
        dispatchers=dispatchers,
        guarded_dispatch=tuple(sorted({site for run in dispatched for site in run.guards})),
        metrics=_metrics(tools, gates, dispatchers),
    )


def _follow(machine: Interpreter, tool: Candidate, probes: dict[Routine, Run]) -> tuple[Run, bool]:
    """The tool's run, and whether a dispatcher reached it."""
    for lenient in (False, True):
        run = Run(tool, lenient=lenient)
        for start, probe in probes.items():
            if probe.calls_entry and not probe.is_checked and not machine.is_short_spine and tool.value:
                if not run.dispatchers:
                    machine.past_dispatcher(run, probe)
            elif probe.calls_entry or any(name == tool.name for name, _, _ in probe.found):
                machine.from_dispatcher(run, start)
        if run.dispatchers:
            return run, True
    run = Run(tool)
    machine.from_entry(run, tool)
    return run, False


def _some_check(machine: Interpreter) -> Site | None:
    asking = (
        routine.site("asks", mark.line)
        for routine, mark in machine.analysis.marks(MAY_ASK)
        if machine.reach.is_policy(routine)
    )
    named = (
        r.site("")
        for r in machine.analysis.symbols.all_routines()
        if r.index and machine.reach.is_policy(r) and machine.analysis.calls.callers(r)
    )
    return next(asking, None) or next(named, None)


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
