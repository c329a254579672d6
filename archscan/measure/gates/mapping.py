"""Finds the dispatchers and tools of a tree, and follows each tool from each dispatcher."""

from collections.abc import Iterable, Sequence

from archscan.link.analysis import Analysis
from archscan.measure.gates.catalogue import Catalogue
from archscan.measure.gates.dispatchers import Probes, find_dispatchers
from archscan.measure.gates.follow.flow import Candidate, Run
from archscan.measure.gates.follow.interpreter import Interpreter
from archscan.measure.gates.reach import Reach
from archscan.measure.gates.spine import Spine
from archscan.measure.gates.verdicts import Followed, judge_all
from archscan.model.evidence import Site
from archscan.model.tools import GateMap, Tool

_SECOND_EFFORT = 4


def map_gates(analysis: Analysis) -> GateMap:
    if not any(analysis.symbols.routines.values()):
        return GateMap(metrics=_metrics((), (), ()))
    try:
        return _map_gates(analysis)
    except Exception as error:  # Code that defeats the follower must not cost the user every other figure.
        note = f"Tools and their gates are unknown: archscan failed while following calls ({error!r})."
        return GateMap(metrics=_metrics((), (), ()), notes=(note,))


def _map_gates(analysis: Analysis) -> GateMap:
    machine = Interpreter(Spine(Reach(analysis)))
    followed = _follow_all(machine, find_dispatchers(machine))
    tools = judge_all(followed, _some_check(machine.reach))
    gates = _one_per_function(trace.check for tool in tools for trace in tool.traces if trace.check)
    dispatched = [run for _, run, is_dispatched in followed if is_dispatched]
    dispatchers = _one_per_function(site for run in dispatched for site in run.dispatchers)
    return GateMap(
        tools=tools,
        gates=gates,
        dispatchers=dispatchers,
        guarded_dispatch=tuple(sorted({site for run in dispatched for site in run.guards})),
        metrics=_metrics(tools, gates, dispatchers),
    )


def _follow_all(machine: Interpreter, probes: Probes) -> list[Followed]:
    learned = list(probes.values())
    tools = Catalogue(machine, learned).tools()
    if not tools and machine.spine.is_short and any(probe.entry_call for probe in learned):
        tools = Catalogue(machine, learned, is_generous=True).tools()
    machine.offer(tools)
    followed = {tool.name: _follow(machine, tool, probes) for tool in machine.tools}
    # Tools that call the dispatcher again come second, when it is known which of the others act.
    machine.acting = {name for name, (_, run, _) in followed.items() if run.effects or run.doubts}
    followed |= {tool.name: _follow(machine, tool, probes) for tool in machine.tools if tool.name in machine.reentered}
    for name, effects in machine.exposed.items():
        followed[name].run.effects += effects
    guessed = {name for probe in learned for name in probe.guessed}
    return [one for name, one in followed.items() if one.is_dispatched or name not in guessed]


def _follow(machine: Interpreter, tool: Candidate, probes: Probes) -> Followed:
    first = _follow_once(machine, tool, probes, effort=1)
    is_settled = any(not effect.flow.settled().approval for effect in first.run.effects)
    needs_more = first.run.skipped_check or (first.run.is_cut_short and not is_settled)
    return _follow_once(machine, tool, probes, effort=_SECOND_EFFORT) if needs_more else first


def _follow_once(machine: Interpreter, tool: Candidate, probes: Probes, *, effort: int) -> Followed:
    for lenient in (False, True):
        run = Run(tool, lenient=lenient, effort=effort)
        for start, probe in probes.items():
            if probe.entry_call and tool.value and not probe.is_checked and not machine.spine.is_short:
                if not run.dispatchers:
                    run.unfollowed_check = probe.unfollowed_check
                    machine.past_dispatcher(run, probe, probe.entry_call)
            elif probe.entry_call or any(name == tool.name for name, _, _ in probe.found):
                machine.from_dispatcher(run, start)
        if run.dispatchers:
            return Followed(tool, run, is_dispatched=True)
    run = Run(tool, effort=effort)
    machine.from_entry(run, tool)
    return Followed(tool, run, is_dispatched=False)


def _some_check(reach: Reach) -> Site | None:
    """Permission code that is in use, which a dispatcher that was not found may call."""
    asking = (routine.site("", line) for routine, line in reach.asking.items() if reach.is_policy(routine))
    named = (routine.site("") for routine in reach.named_policy if reach.analysis.calls.callers(routine))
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
