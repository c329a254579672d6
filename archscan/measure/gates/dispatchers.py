"""Finds where following a tool call should begin, by probing likely functions with a tool of unknown name."""

from collections.abc import Iterable

from archscan.link.entities import Routine
from archscan.measure.gates.follow.flow import Run
from archscan.measure.gates.follow.interpreter import Interpreter
from archscan.measure.gates.reach import Reach
from archscan.measure.gates.vocabulary import last_name, says

_MOST_STARTS = 25
_MOST_CLIMBS = 2
_LONGEST_CHECKER = 250  # Lines of code.
_STEPS_FOR_PROBES = 2000

Probes = dict[Routine, Run]


def find_dispatchers(machine: Interpreter) -> Probes:
    """Each starting point, with what its probe learned of the names that it knows."""
    spine = machine.spine
    probes = _from_the_top(machine, spine.starts) if spine.is_short else _from_below(machine, spine.starts)
    probes = probes or _from_the_top(machine, spine.last_resorts())
    if not spine.is_short and any(probe.entry_call for probe in probes.values()):
        probes = {start: probe for start, probe in probes.items() if probe.entry_call}
    machine.dispatching = {routine for probe in probes.values() for routine in probe.route}
    return probes


def _probe(machine: Interpreter, start: Routine) -> Run:
    run = Run(None)
    machine.from_dispatcher(run, start)
    return run


def _is_unused(machine: Interpreter, start: Routine) -> bool:
    return start not in machine.reach.readers and not machine.analysis.calls.callers(start)


def _from_the_top(machine: Interpreter, starts: list[Routine]) -> Probes:
    """The outermost functions that lead to a tool, which see everything on the way."""
    probes: Probes = {}
    covered: set[Routine] = set()
    for start in starts[:_MOST_STARTS]:
        if start not in covered and not (probes and _is_unused(machine, start)):
            run = _probe(machine, start)
            if run.dispatchers:
                probes = {other: found for other, found in probes.items() if other not in run.route} | {start: run}
                covered |= run.visited
    return probes


def _from_below(machine: Interpreter, starts: list[Routine]) -> Probes:
    """In a large harness most of what lies above a dispatcher has no bearing on it, so climb only to find a check."""
    probes: Probes = {}
    covered: set[Routine] = set()
    spent = 0
    for start in sorted(starts, key=machine.spine.likelihood)[:_MOST_STARTS]:
        if spent > _STEPS_FOR_PROBES * (1 if probes else 8):
            break
        is_above = not covered.isdisjoint(machine.spine.below(start))
        if start in covered or is_above or (probes and _is_unused(machine, start)):
            continue
        run = _probe(machine, start)
        spent += run.steps
        if run.dispatchers:
            found = _checked_above(machine, [start], _MOST_CLIMBS) if not run.checks_first else None
            probes |= found or {start: run}
            covered |= run.route
    return probes


def _checked_above(machine: Interpreter, lower: Iterable[Routine], climbs: int) -> Probes | None:
    """The callers that dispatch through `lower`, if any of them makes a check first."""
    reach = machine.reach
    callers = [user for routine in lower for user in reach.users(routine) if user in machine.spine]
    callers = list(dict.fromkeys(callers))[:_MOST_STARTS]
    checking = [
        caller for caller in callers if _calls_a_check(reach, caller) and caller.outline.loc <= _LONGEST_CHECKER
    ]
    if any((run := _probe(machine, caller)).dispatchers and run.checks_first for caller in checking):
        return {caller: run for caller in callers if (run := _probe(machine, caller)).dispatchers}
    return _checked_above(machine, callers, climbs - 1) if callers and climbs > 1 else None


def _calls_a_check(reach: Reach, routine: Routine) -> bool:
    is_named = any(says(last_name(chain), "asking") or says(chain, "permission") for chain, _ in routine.outline.calls)
    targets = (edge.target for edge in reach.analysis.calls.callees(routine))
    return is_named or routine in reach.asking or any(map(reach.is_policy, targets))
