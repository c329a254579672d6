"""Finds an entry point from which the model is offered tools."""

import contextlib
import re
import sys
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

from archscan.link.entities import Routine
from archscan.measure.gates.reach import Reach
from archscan.measure.gates.symbolic import values as v
from archscan.measure.gates.symbolic.library.user import TASK
from archscan.measure.gates.symbolic.library_entries import library_entries
from archscan.measure.gates.symbolic.machine import Machine
from archscan.measure.gates.symbolic.scripts import Conversation, try_tools
from archscan.measure.gates.symbolic.syntax import Unreadable
from archscan.measure.gates.symbolic.values import Value
from archscan.measure.gates.vocabulary import says
from archscan.model.evidence import Site
from archscan.model.facts import Parameter

_STEPS_PER_TREE = 250_000
_STEPS_IN_VAIN = 30_000
_MORE_FRAMES = 2000  # Each call that is followed takes a dozen of Python's own.
_MOST_ENTRIES = 8
_MOST_CONVERSATIONS = 3
_PLAIN_BASES = frozenset({"object", "ABC", "Protocol", "Generic", "BaseModel"})
_MAIN_GUARD = re.compile(rb"""__name__\s*==\s*["']__main__["']""")


class _Attempt(NamedTuple):
    """After the entry point, the ways in which it departs from a plain start, the least likely first."""

    begin: partial[Value]
    is_last_resort: bool = False
    is_open: bool = False
    reads_prose: bool = False
    is_prompted: bool = False


class Offer(NamedTuple):
    """Tools that the model is offered, but whose calls were not seen to reach any code."""

    tools: list[str]
    request: Site


def converse(reach: Reach) -> Conversation | Offer | None:
    """The first conversation in which the user is asked anything, since other entry points are for unattended use."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit + _MORE_FRAMES)
    try:
        return _converse(Machine(reach, _STEPS_PER_TREE))
    finally:
        sys.setrecursionlimit(limit)


def _converse(machine: Machine) -> Conversation | Offer | None:
    found: list[Conversation] = []
    offer = None
    entries = list(islice(_entries(machine), _MOST_ENTRIES))
    pending = [_Attempt(begin, _may_be_dead(begin) and not _may_be_dead(entries[0])) for begin in entries]
    begun = {begin.args[-1] for begin in entries}
    pending += (
        _Attempt(partial(_call_root, machine, routine), is_last_resort=True, reads_prose=True)
        for routine in library_entries(machine.reach)[:_MOST_ENTRIES]
        if routine not in begun
    )
    wasted = 0
    while pending and wasted < _STEPS_IN_VAIN and len(found) < _MOST_CONVERSATIONS:
        attempt = pending.pop(min(range(len(pending)), key=lambda at: pending[at][1:]))
        begin, _, machine.is_open, machine.reads_prose, machine.is_prompted = attempt
        count, steps = len(found), machine.steps
        if found and (attempt.is_open or attempt.reads_prose or _may_be_dead(begin)):
            continue
        if offer and attempt.is_last_resort:
            continue
        with contextlib.suppress(Unreadable):
            machine.explore(begin, lambda replay: found.extend(try_tools(machine, replay)))
            pending += [] if len(found) > count else _next_attempts(attempt, machine)
        if len(found) > count and found[-1].asks:
            return found[-1]
        if machine.offered and machine.trial.request and not machine.reads_prose:
            routine, line = machine.trial.request[-1]
            offer = offer or Offer(machine.offered, routine.site("", line))
        wasted += steps - machine.steps
    return next(iter(found), offer)


def _may_be_dead(begin: partial[Value]) -> bool:
    """A function that nothing calls, and that is neither a framework's command nor a usual console script."""
    routine: Routine = begin.args[-1]
    return bool(routine.index) and not routine.outline.decorators and routine.name not in ("main", "cli")


def _next_attempts(failed: _Attempt, machine: Machine) -> list[_Attempt]:
    if failed.is_open or failed.reads_prose:
        return []
    further = failed._replace(is_prompted=True, is_open=failed.is_prompted)
    return [failed._replace(reads_prose=True), further] if machine.has_spoken else [further]


def _entries(machine: Machine) -> Iterator[partial[Value]]:
    """Scripts first, and then functions that nothing in the tree calls, as a console script or a framework would."""
    analysis, reach = machine.analysis, machine.reach
    leading = reach.leading
    tops = [found[0] for path, found in analysis.symbols.routines.items() if found and path.endswith(".py")]
    scripts = [top for top in tops if _is_script(machine, top, leading)]
    roots = [r for r in leading if r.index and r.path.endswith(".py") and r.parent and not r.parent.index]
    roots = [
        r for r in roots if all(edge.caller is r for edge in analysis.calls.callers(r)) and not r.name.startswith("_")
    ]
    roots = [root for root in roots if not any(_is_ours(machine, root, name) for name in root.outline.decorators)]
    mains = [found for top in tops if isinstance(found := top.defines.get("main"), Routine)]
    roots = [*(main for main in mains if main.parent not in scripts and not analysis.calls.callers(main)), *roots]

    def rank(routine: Routine) -> tuple[bool, bool, int, str]:
        is_usual = says(routine.path.rpartition("/")[2], "entry") or says(routine.name, "entry")
        return says(routine.path, "aside"), not is_usual, routine.path.count("/"), repr(routine)

    for routine in sorted(scripts, key=rank):
        yield partial(_run_script, machine, leading, routine)
    for routine in sorted(dict.fromkeys(roots), key=lambda routine: (routine.owner is not None, *rank(routine))):
        yield partial(_call_root, machine, routine)
    # A loop that its own tools call again has callers, and may still be the only way in.
    loops = (r for r in reach.readers if r.path.endswith(".py") and r.parent and not r.parent.index)
    for routine in sorted((r for r in loops if not scripts and r not in roots), key=rank):
        yield partial(_call_root, machine, routine)


def _is_ours(machine: Machine, routine: Routine, decorator: str) -> bool:
    return bool(machine.analysis.calls.resolve(routine.parent or routine, decorator.removesuffix("()")).targets)


def _is_script(machine: Machine, top: Routine, leading: dict[Routine, int]) -> bool:
    starts_work = any(edge.exact and edge.target in leading for edge in machine.analysis.calls.callees(top))
    if top.path.endswith("__main__.py") or top in machine.reach.readers or starts_work:
        return True
    return top.outline.complexity > 1 and _MAIN_GUARD.search(machine.analysis.source(top.path) or b"") is not None


def _run_script(machine: Machine, leading: dict[Routine, int], top: Routine) -> None:
    """A framework that was started goes on to call the handlers that it was given."""
    outer = machine.frame
    ended, exited = machine.caught(partial(machine.load, machine.namespace_of(top.path), as_main=True))
    if machine.trial.request or not (ended or exited):
        return
    handlers = [callback for callback in machine.callbacks if _routine_of(callback) in leading]
    for kind, instance in machine.instances.items():
        methods = (held for held in kind.slots.values() if type(held) is v.Function and held.routine in leading)
        unused = (method for method in methods if not machine.analysis.calls.callers(method.routine))
        handlers += (v.Bound(method, instance) for method in unused if kind.foreign - _PLAIN_BASES)
    machine.frame = v.Frame(machine.epoch, top, None, outer)
    try:
        for handler in sorted(handlers, key=lambda one: not says(_routine_of(one).name, "entry"))[:_MOST_ENTRIES]:
            machine.attempt([*ended, *exited][0], _call_to_the_end, machine, handler)
            if machine.trial.request:
                break
    finally:
        machine.frame = outer


def _routine_of(code: Value) -> Value:
    while type(code) in (v.Bound, v.Partial):
        code = code.function if type(code) is v.Bound else code.callee
    return getattr(code, "routine", None)


def _parameters(code: Value) -> tuple[Parameter, ...]:
    routine = _routine_of(code)
    return routine.outline.parameters if routine else ()


def _call_to_the_end(machine: Machine, code: Value) -> None:
    """A handler's event holds the task."""
    takes_event = any(parameter.name == "event" for parameter in _parameters(code))
    event = v.Model(machine.epoch, {}, value=TASK, text=TASK)
    result = machine.force(machine.call(code, [], {"event": event} if takes_event else {}))
    if type(result) is v.Stream:
        machine.listed(result)


def _call_root(machine: Machine, routine: Routine) -> None:
    module = machine.load(machine.namespace_of(routine.path))
    outer, machine.frame = machine.frame, module
    try:
        owner = machine.call(machine.attribute(module, routine.owner.name), [], {}) if routine.owner else module
        _call_to_the_end(machine, machine.attribute(owner, routine.name))
    finally:
        machine.frame = outer
