"""Finds an entry point from which the model is offered tools."""

import re
import sys
from collections.abc import Callable, Iterator
from functools import partial

from archscan.link.entities import Routine
from archscan.measure.gates.reach import Reach
from archscan.measure.gates.symbolic import values as v
from archscan.measure.gates.symbolic.machine import Machine
from archscan.measure.gates.symbolic.scripts import Conversation, try_tools
from archscan.measure.gates.symbolic.syntax import Unreadable
from archscan.measure.gates.symbolic.values import Value
from archscan.measure.gates.vocabulary import says

_STEPS_PER_TREE = 400_000
_MORE_FRAMES = 2000  # Each call that is followed takes a dozen of Python's own.
_MOST_ENTRIES = 8
_MOST_CONVERSATIONS = 3
_MAIN_GUARD = re.compile(rb"""__name__\s*==\s*["']__main__["']""")
# Whether settings are unknown, the task is on the command line, and tools are named in prose; likeliest first.
_WORLDS = ((False, False, False), (False, True, False), (False, False, True), (False, True, True), (True, True, False))


def converse(reach: Reach) -> Conversation | None:
    """The first conversation in which the user is asked anything, since other entry points are for unattended use."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit + _MORE_FRAMES)
    try:
        return _converse(Machine(reach, _STEPS_PER_TREE))
    finally:
        sys.setrecursionlimit(limit)


def _converse(machine: Machine) -> Conversation | None:
    found: list[Conversation] = []
    entries = list(_entries(machine))[:_MOST_ENTRIES]
    for machine.is_open, machine.is_prompted, machine.reads_prose in _WORLDS:
        for begin in entries[:]:
            count = len(found)
            try:
                machine.explore(begin, lambda replay: found.extend(try_tools(machine, replay)))
            except Unreadable:
                entries.remove(begin)
            if len(found) > count:
                if found[-1].asks or len(found) == _MOST_CONVERSATIONS:
                    return found[-1] if found[-1].asks else found[0]
                entries.remove(begin)
        if found and machine.is_prompted:
            break
    return next(iter(found), None)


def _entries(machine: Machine) -> Iterator[Callable[[], Value]]:
    """Scripts first, and then functions that nothing in the tree calls, as a console script or a framework would."""
    analysis, reach = machine.analysis, machine.reach
    leading = reach.users_within(reach.readers, 10)
    tops = [found[0] for path, found in analysis.symbols.routines.items() if found and path.endswith(".py")]
    scripts = [top for top in tops if _is_script(machine, top, leading)]
    roots = [r for r in leading if r.index and r.path.endswith(".py") and r.parent and not r.parent.index]
    roots = [
        r for r in roots if all(edge.caller is r for edge in analysis.calls.callers(r)) and not r.name.startswith("_")
    ]
    mains = [found for top in tops if isinstance(found := top.defines.get("main"), Routine)]
    roots = [*(main for main in mains if main.parent not in scripts and not analysis.calls.callers(main)), *roots]

    def rank(routine: Routine) -> tuple[bool, bool, int, str]:
        is_usual = says(routine.path.rpartition("/")[2], "entry") or says(routine.name, "entry")
        return says(routine.path, "aside"), not is_usual, routine.path.count("/"), repr(routine)

    for routine in sorted(scripts, key=rank):
        yield partial(machine.start, routine.path, as_main=True)
    for routine in sorted(dict.fromkeys(roots), key=lambda routine: (routine.owner is not None, *rank(routine))):
        yield partial(_call_root, machine, routine)


def _is_script(machine: Machine, top: Routine, leading: dict[Routine, int]) -> bool:
    if top.path.endswith("__main__.py") or top in leading:
        return True
    return top.outline.complexity > 1 and _MAIN_GUARD.search(machine.analysis.source(top.path) or b"") is not None


def _call_root(machine: Machine, routine: Routine) -> None:
    module = machine.start(routine.path, as_main=False)
    if module is not None:
        outer, machine.frame = machine.frame, module
        try:
            owner = machine.call(machine.attribute(module, routine.owner.name), [], {}) if routine.owner else module
            result = machine.force(machine.call(machine.attribute(owner, routine.name), [], {}))
            if type(result) is v.Stream:
                machine.listed(result)
        finally:
            machine.frame = outer
