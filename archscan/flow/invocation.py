"""How a walk enters a function of the tree, and what it keeps of that for the next call."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

from archscan.flow import calling, effects, idioms, questions
from archscan.flow.atoms import (
    ANY,
    DERIVED,
    MODEL,
    PRESENT,
    REPLY,
    SETTING,
    Atom,
    Call,
    Chosen,
    Closure,
    Data,
    Object,
    Value,
    one,
    origin_of,
    unknown,
)
from archscan.flow.code import Code
from archscan.flow.conditions import TRUE
from archscan.flow.models import says, words_of
from archscan.flow.walk import Activation, Event, Hold

if TYPE_CHECKING:
    from archscan.flow.paths import Walker

# In steps, for one call of one tool, whatever the size of the tree.
STEPS_OUTSIDE_TOOL = 15_000
_STEPS_IN_TOOL = 8000
_STEPS_AFTER_EFFECT = 300  # One that the model chooses. There is no worse one to find.
_DEEPEST = 22


class Invoker:
    def __init__(self, walker: Walker) -> None:
        self._walker = walker
        self._selection = walker.selection
        self._program = walker.program
        self._dispatches: dict[Hashable, tuple[Hashable, Value, list[Event]]] = {}
        self._verdicts: dict[Hashable, tuple[Value, bool]] = {}
        self._summaries: dict[Hashable, tuple[Value, list[Event]]] = {}

    def invoke(self, function: Closure, call: Call) -> Value:
        walker, selection, code, caller = self._walker, self._selection, function.code, self._walker.top
        assert caller
        if not caller.condition:
            return {}
        if code.is_routine and selection.is_client(code.routine, call):
            return effects.request(walker, call, code)
        if code.is_routine and (kind := selection.parsed_call(code.routine, call)):
            return one(Data(MODEL, kind=kind))
        if code.is_routine and code.routine.outline.is_async and not walker.is_awaited(call.node, caller):
            return unknown(PRESENT)
        if walker.use_of(call.node) == "dropped" and any(
            "contextmanager" in name for name in code.routine.outline.decorators
        ):
            return unknown(PRESENT)
        if (code.is_routine and selection.is_another_loop(code.routine)) or self._is_too_far(code, caller, call):
            selection.lookups += 1
            return unknown(origin_of(*call.given()) & ~REPLY | DERIVED)
        if walker.hold and _loads_settings(code.routine.name) and all(map(walker.is_plain, call.given())):
            return walker.solver.typed(unknown(SETTING), code.routine.path, lambda: code.routine.outline.returns)
        shape = self._shape(function, call)
        inert, names = selection.inert.get(shape, (None, ()))
        is_fixed = type(function.outer) is not Activation and not selection.doubts_settings and not selection.is_nested
        if inert is not None and is_fixed and selection.name not in names:
            selection.names_tested += names
            return dict(inert)
        key = (function, call.signature(), walker.hold, selection.owner, selection.name, walker.use_of(call.node))
        # The same dispatch is often reached again, as on the serial and the parallel branch of a loop.
        if (known := self._dispatches.get((shape, selection.name))) and known[0] == walker.way_here():
            selection.lookups += 1
            walker.repeat(known[2])
            return known[1]
        if key in self._verdicts:  # A policy is often consulted on several branches, and answers alike on each.
            result, has_asked = self._verdicts[key]
            caller.has_asked |= has_asked
            selection.lookups += 1
            return result
        if key in self._summaries:
            result, events = self._summaries[key]
            walker.replay(events)
            return result
        return self._run(function, call, caller, shape, key)

    def _run(self, function: Closure, call: Call, caller: Activation, shape: Hashable, key: Hashable) -> Value:
        walker, selection, walk, objects = self._walker, self._selection, self._walker.walk, self._walker.objects
        first, asked, tested = len(walk.events), len(walk.questions), len(selection.names_tested)
        saved, matched, lookups, before = selection.save(), selection.matched, selection.lookups, caller.condition
        oldest_change, objects.oldest_change = objects.oldest_change, walker.serial + 1
        frame = walker.top = self._enter(function, call, caller)
        selection.entered(frame)
        try:
            walker.runner.block(function.code.body.statements, frame)
        finally:
            walker.top, selection.matched = caller, matched
            selection.restore(saved)
        result, events = self._leave(frame, caller, call), walk.events[first:]
        has_dispatched = walker.hold != Hold.BRANCH and any(event.hold == Hold.HANDLER for event in events)
        if has_dispatched and caller.condition == before and (way := walker.way_here()):
            self._dispatches[shape, selection.name] = way, result, events
        is_quiet = asked == len(walk.questions) and not frame.raised and not frame.is_about_permission
        changes_nothing = objects.oldest_change >= frame.serial and caller.condition == before
        objects.oldest_change = min(oldest_change, objects.oldest_change)
        if is_quiet and changes_nothing and not events and lookups == selection.lookups:
            is_vague = all(type(atom) is Data for atom in result) or (len(result) == 1 and walker.is_plain(result))
            names = frozenset(selection.names_tested[tested:])
            if (is_vague or not frame.is_result_used) and selection.name not in names:
                selection.inert[shape] = dict.fromkeys(result, TRUE) if is_vague else one(None), names
        if is_quiet and walker.hold >= Hold.BRANCH and not any(walker.diagrams.may_guard(e.condition) for e in events):
            self._summaries[key] = result, events
        elif changes_nothing and not events and not frame.raised and frame.is_about_permission and not walker.hold:
            self._verdicts[key] = result, frame.has_asked
        return result

    def _shape(self, function: Closure, call: Call) -> Hashable:
        """The call, less what differs from one walk to the next."""
        given = tuple(tuple(map(_lasting, value)) for value in (function.receiver, *call.given()))
        return function.code, given, self._walker.use_of(call.node).endswith("dropped"), self._walker.hold

    def _is_too_far(self, code: Code, caller: Activation, call: Call) -> bool:
        walker, selection, name = self._walker, self._selection, code.routine.name
        if not code.is_readable:
            walker.record("doubt", call, f"calls {name}, which could not be read")
            return True
        if sum(frame.code is code for frame in walker.stack()) > selection.repeats(code):
            return True
        if walker.hold < Hold.BRANCH:
            is_wanted = self._program.may_matter(name) or selection.is_given(call) or code in caller.code.family
            return caller.depth >= _DEEPEST or (walker.steps_outside() >= STEPS_OUTSIDE_TOOL and not is_wanted)
        if walker.acted_at and walker.steps > walker.acted_at + _STEPS_AFTER_EFFECT:
            return not self._program.may_matter(name) or caller.depth >= _DEEPEST
        if caller.depth < _DEEPEST and walker.steps - selection.steps_at_entry < _STEPS_IN_TOOL:
            return False
        walker.record("doubt", call, "lies past the budget of steps for one tool")
        return True

    def _enter(self, function: Closure, call: Call, caller: Activation) -> Activation:
        walker, solver, code = self._walker, self._walker.solver, function.code
        scope = function.outer and (function.outer.shadow or function.outer)
        known: Value = {atom: TRUE for atom in function.receiver if type(atom) is Object and atom.entries is None}
        shadow = solver.free(code, scope, known)
        frame = walker.activation(code, function.outer, shadow, call)
        leads_on = not walker.hold and self._selection.leads_on(frame, call)
        frame.is_exact = leads_on or frame.is_about_permission or self._program.may_check(code.routine)
        frame.is_result_used = not walker.use_of(call.node).endswith("dropped")
        bound = calling.bind(walker, code, dict.fromkeys(function.receiver, TRUE), call)
        for parameter in code.body.parameters:
            if (value := bound.get(parameter.name)) is None:
                value = solver.defer(parameter.default, shadow.outer or shadow) if parameter.default else one(None)
            frame.variables[parameter.name] = walker.as_named(
                parameter.name, walker.narrowed(value, caller.condition), frame
            )
        if code.receiver:
            own = bound.get(code.receiver) or one(solver.cell((shadow, "self"), lambda: solver.receiver(shadow)))
            frame.variables[code.receiver] = own
        return frame

    def _leave(self, frame: Activation, caller: Activation, call: Call) -> Value:
        walker, logic, code = self._walker, self._walker.diagrams, frame.code
        exits = logic.either(frame.exits, frame.condition)
        result = walker.union(frame.returned, walker.guard(one(None), frame.condition))
        if frame.yielded:
            result = walker.container("list", call, lambda: {ANY: frame.yielded})
        elif not code.body.statements:
            result = effects.unimplemented(walker, code.routine, call)
        caller.has_asked |= frame.has_asked
        if walker.use_of(call.node) != "started":  # What a task raises does not reach the code that started it.
            may_refuse = frame.is_about_permission or logic.may_guard(exits)
            raised = frame.raised
            if not may_refuse or logic.is_large(exits):
                raised = dict.fromkeys(raised, walker.decide(ANY, call) if may_refuse else TRUE)
            caller.raised = walker.union(caller.raised, walker.guard(raised, caller.condition))
            if may_refuse or not exits:
                caller.condition = logic.both(caller.condition, logic.passing(exits))
        if frame.has_asked and not walker.is_awaited(call.node, caller) and idioms.returns_promise(code):
            return unknown(PRESENT)
        result = walker.small(walker.narrowed(result, exits))
        if not code.is_routine:
            return result
        returns = code.routine.outline.returns
        if Data in map(type, result) and "," not in returns:
            result = walker.solver.typed(result, code.routine.path, lambda: returns)
        return questions.answered(walker, frame, result)


def _loads_settings(function: str) -> bool:
    """What that does, such as writing a default file, is the harness's doing and no tool's."""
    return says(function, "settings_file") and words_of(function)[:1] == ("load",)


def _lasting(atom: Atom) -> Hashable:
    if type(atom) is Object and atom.entries is not None:
        return id(atom.node), origin_of(one(atom))
    return Chosen if type(atom) is Chosen else atom.code if type(atom) is Closure else atom
