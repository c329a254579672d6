"""Chooses how a tree's tools are found and judged, and sums up the result."""

import re
from collections.abc import Iterable, Sequence

from archscan.link.analysis import Analysis
from archscan.measure.gates.inspect import READS_CALLS
from archscan.measure.gates.reach import Reach
from archscan.measure.gates.verdicts import Followed, judge_all
from archscan.measure.gates.vocabulary import says
from archscan.model.evidence import Site
from archscan.model.tools import GateMap, Tool

_LARGEST_TO_EXECUTE = 15_000  # Lines of Python code. Larger programs seldom start without their frameworks.
_LARGEST_UNNAMED = 3000
_TOOL_CALLS = re.compile(rb"(?i)tool_?(?:call|use)").search
_NO_HARNESS = "Tools were not looked for: nothing in this tree is named after a model, an agent or a tool call."
Judged = dict[str, tuple[Tool, Followed]]


def map_gates(analysis: Analysis) -> GateMap:
    if not any(analysis.symbols.routines.values()):
        return _summary({}, [])
    if not _may_be_a_harness(analysis):
        return _summary({}, [_NO_HARNESS])
    notes: list[str] = []
    reach = Reach(analysis)
    executed: Judged = {}
    is_enough = False
    try:
        executed, is_enough = _by_execution(reach)
    except Exception as error:  # Code that defeats one method must not cost the user the other, or any other figure.
        notes.append(f"Tools were not followed from the entry point: archscan failed there ({error!r}).")
    try:
        judged = executed if is_enough else _combined(executed, _by_following(reach))
    except Exception as error:
        judged = executed
        notes.append(f"Tools and their gates are unknown: archscan failed while following calls ({error!r}).")
    return _summary(judged, notes)


def _may_be_a_harness(analysis: Analysis) -> bool:
    """Any large program looks code up by name somewhere, so it must also speak of a model."""
    files = analysis.facts.values()
    if sum(file.loc or 0 for file in files) <= _LARGEST_UNNAMED:
        return True
    places = (name for file in files for name in (file.path, *(found.module for found in file.imports)))
    functions = (routine.outline.qualname for routine in analysis.symbols.all_routines())
    is_placed = any(says(name, "agent") or says(name, "model") for name in places)
    sources = (analysis.source(routine.path) or b"" for routine, _ in analysis.marks(READS_CALLS))
    return is_placed or any(says(name, "model") for name in functions) or any(map(_TOOL_CALLS, sources))


def _by_execution(reach: Reach) -> tuple[Judged, bool]:
    """The tools, and whether their verdicts need no second opinion."""
    size = sum(file.loc or 0 for file in reach.analysis.facts.values() if file.language == "python")
    if not 0 < size <= _LARGEST_TO_EXECUTE:
        return {}, False
    from archscan.measure.gates.symbolic.entries import Offer, converse
    from archscan.measure.gates.symbolic.findings import Findings, unheard

    conversation = converse(reach)
    if conversation is None:
        return {}, False
    if isinstance(conversation, Offer):
        return _judged([unheard(tool, conversation.request) for tool in sorted(conversation.tools)], reach), False
    judged = _judged(Findings(reach, conversation).followed(), reach)
    # Where nobody was asked, the entry point may have chosen a mode that allows everything.
    doubtful = ("unknown",) if conversation.asks else ("unknown", "ungated")
    return judged, _acts(judged) and not any(tool.verdict in doubtful or _is_idle(tool) for tool, _ in judged.values())


def _is_idle(tool: Tool) -> bool:
    """Named like a tool that acts, and not seen to."""
    return tool.verdict == "no-effect" and says(tool.name, "acting_tool") and not says(tool.name, "in_memory")


def _acts(judged: Judged) -> bool:
    return any(tool.verdict in ("gated", "ungated") for tool, _ in judged.values())


def _by_following(reach: Reach) -> Judged:
    from archscan.measure.gates.following import follow_tools

    return _judged(follow_tools(reach), reach)


def _judged(followed: list[Followed], reach: Reach) -> Judged:
    tools = judge_all(followed, _some_check(reach) if not all(one.is_dispatched for one in followed) else None)
    return {tool.name: (tool, one) for tool, one in zip(tools, followed, strict=True)}


def _combined(executed: Judged, followed: Judged) -> Judged:
    """Following knows no defaults, so it sees a check that the default mode passes by."""
    asks = any(one.run.questions for _, one in executed.values())
    is_partial = any(tool.verdict == "unknown" for tool, _ in executed.values())

    def is_better(name: str) -> bool:
        ours, theirs = executed[name][0].verdict, followed[name][0].verdict
        if _is_idle(executed[name][0]):
            return any(trace.model_chosen for trace in followed[name][0].traces)
        if is_partial and (ours, theirs) == ("gated", "ungated"):
            return len({trace.dispatcher for trace in followed[name][0].traces}) > 1  # By a way that was not tried.
        return theirs != "unknown" if ours == "unknown" else not asks and (ours, theirs) == ("ungated", "gated")

    if not _acts(executed):  # A harness that starts in a mode for planning holds its other tools back.
        return dict(sorted((executed | followed).items()))
    return {name: followed[name] if name in followed and is_better(name) else one for name, one in executed.items()}


def _summary(judged: Judged, notes: list[str]) -> GateMap:
    tools = tuple(tool for tool, _ in judged.values())
    gates = _one_per_function(trace.check for tool in tools for trace in tool.traces if trace.check)
    dispatched = [one.run for _, one in judged.values() if one.is_dispatched]
    dispatchers = _one_per_function(site for run in dispatched for site in run.dispatchers)
    return GateMap(
        tools=tools,
        gates=gates,
        dispatchers=dispatchers,
        guarded_dispatch=tuple(sorted({site for run in dispatched for site in run.guards})),
        metrics=_metrics(tools, gates, dispatchers),
        notes=tuple(notes),
    )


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
