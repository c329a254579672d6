"""How a walk enters a function of the tree, and what it keeps of that for the next call."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from typing import TYPE_CHECKING

from archscan.flow import calling, effects, idioms, questions
from archscan.flow.atoms import (
    ANY,
    DERIVED,
    MODEL,
    PRESENT,
    REPLY,
    RETURNED,
    SETTING,
    Atom,
    Call,
    Closure,
    Data,
    Entries,
    Frame,
    Object,
    Value,
    one,
    origin_of,
    unknown,
)
from archscan.flow.code import Code, last_name
from archscan.flow.conditions import TRUE, Condition, Diagrams
from archscan.flow.models import is_named_to_ask, says
from archscan.flow.program import called_by
from archscan.flow.reports import Reports
from archscan.flow.summaries import Inputs, Mark, Outcome, summarised
from archscan.flow.walk import PAST_BUDGET, Activation, Event, Hold
from archscan.link.entities import Type

if TYPE_CHECKING:
    from archscan.flow.paths import Walker

# In steps, for one call of one tool, whatever the size of the tree.
STEPS_OUTSIDE_TOOL = 15_000
_STEPS_IN_TOOL = 8000
_STEPS_AFTER_EFFECT = 300  # One that the model chooses. There is no worse one to find.
_DEEPEST = 22
_MOST_RUNS = 30  # Of a function that calls itself, as a chain of middleware does.


class Invoker:
    def __init__(self, walker: Walker) -> None:
        self._walker = walker
        self._selection = walker.selection
        self._program = walker.program
        self._reports = Reports(walker)
        self._runs: Counter[Code] = Counter()
        self._dispatches: dict[Hashable, tuple[Hashable, Value, list[Event]]] = {}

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
        if (code.is_routine and selection.is_another_loop(code.routine)) or self._is_too_far(function, caller, call):
            selection.dependence += bool(walker.acted_at) or self._is_deep(caller)
            return unknown(origin_of(*call.given()) & ~REPLY | DERIVED)
        selection.note_handler(code, caller)
        is_dropped = walker.use_of(call.node).endswith("dropped")
        report = self._reports.of(code, call) if is_dropped else None
        if report and self._reports.is_unheeded(report):
            return one(None)
        inputs = Inputs(walker, function, call)
        key = (code, _lasting(function.outer), inputs.key, is_dropped, walker.hold, selection.manner())
        # The same dispatch is often reached again, as on the serial and the parallel branch of a loop.
        if (known := self._dispatches.get((key, selection.name))) and known[0] == walker.recorder.way_here():
            selection.dependence += 1
            walker.recorder.repeat(known[2])
            return known[1]
        summary = selection.summaries.get(key)
        outcome = summary.recalled(walker, inputs, code.routine.name, call) if summary else None
        steps = walker.steps
        outcome = outcome or self._run(function, call, caller, key, inputs, report)
        if outcome.has_asked and is_named_to_ask(code.routine.name) and walker.hold:
            selection.steps_at_entry += walker.steps - steps  # A dialog does not use up the tool's budget.
        caller.has_asked |= outcome.has_asked
        if walker.use_of(call.node) != "started":  # What a task raises does not reach the code that started it.
            caller.raised = walker.union(caller.raised, walker.guard(outcome.raised, caller.condition))
            caller.condition = walker.diagrams.both(caller.condition, outcome.passes)
        if outcome.has_asked and idioms.returns_promise(code) and not walker.is_awaited(call.node, caller):
            return unknown(PRESENT)
        return outcome.result

    def _run(
        self, function: Closure, call: Call, caller: Activation, key: Hashable, inputs: Inputs, report: Hashable
    ) -> Outcome:
        walker, selection, objects = self._walker, self._selection, self._walker.objects
        start = Mark.at(walker)
        saved, matched = selection.save(), selection.matched
        oldest, objects.oldest = objects.oldest, walker.serial + 1
        frame = walker.top = self._enter(function, call, caller)
        selection.entered(frame)
        try:
            walker.runner.block(function.code.body.statements, frame)
        finally:
            walker.top, selection.matched = caller, matched
            selection.restore(saved)
        if frame.has_asked and frame.is_result_used and caller.serial > selection.serial_at_entry:
            walker.recorder.drop_doubts_of_dialog(frame)
        outcome, events = self._leave(frame, call), walker.walk.events[start.events :]
        has_dispatched = walker.hold != Hold.BRANCH and any(event.hold == Hold.HANDLER for event in events)
        if has_dispatched and outcome.passes == TRUE and (way := walker.recorder.way_here()):
            self._dispatches[key, selection.name] = way, outcome.result, events
        if objects.oldest >= frame.serial and (summary := summarised(walker, frame, start, inputs, outcome)):
            selection.summaries[key] = summary
        if report and outcome.passes == TRUE and not outcome.has_asked:
            self._reports.note(report, frame, start)
        objects.oldest = min(oldest, objects.oldest)
        return outcome

    def _is_too_far(self, function: Closure, caller: Activation, call: Call) -> bool:
        walker, selection, code, name = self._walker, self._selection, function.code, function.code.routine.name
        if not code.is_readable:
            walker.recorder.record("doubt", call, f"calls {name}, which could not be read")
            return True
        self._runs[code] += 1
        parent = selection.delegated_at.serial if selection.delegated_at and not walker.hold else 0
        running = [frame for frame in walker.stack() if frame.code is code and frame.serial > parent]
        if running and self._runs[code] > _MOST_RUNS:
            return True
        if running and function.receiver and not walker.hold:  # Each layer of a stack may run one inherited method.
            running = [frame for frame in running if function.receiver[0] in frame.variables.get(code.receiver, {})]
        if len(running) > selection.repeats(code):
            return True
        if caller in running and not walker.hold and not any(int in map(type, given) for given in call.given()):
            return True  # It goes through nested data, and not along a chain.
        if not walker.hold and self._is_idle_hook(code, caller, call):
            return True
        if walker.hold == Hold.HANDLER and selection.is_searching:
            return True  # That there is a handler shows a loop.
        if walker.hold < Hold.BRANCH:
            is_wanted = self._program.may_matter(name) or selection.is_given(call) or code in caller.code.family
            return self._is_deep(caller) or (walker.steps_outside() >= STEPS_OUTSIDE_TOOL and not is_wanted)
        if walker.acted_at and walker.steps > walker.acted_at + _STEPS_AFTER_EFFECT:
            return not self._program.may_matter(name) or self._is_deep(caller)
        if not self._is_deep(caller) and walker.steps - selection.steps_at_entry < _STEPS_IN_TOOL:
            return False
        walker.recorder.record("doubt", call, PAST_BUDGET)
        return True

    def _is_deep(self, caller: Activation) -> bool:
        """A sub-agent's call has as far to go as its parent's had."""
        parent = self._selection.delegated_at
        return caller.depth - (min(parent.depth, _DEEPEST) if parent else 0) >= _DEEPEST

    def _is_idle_hook(self, code: Code, caller: Activation, call: Call) -> bool:
        """One of the callbacks that a registry of hooks runs in turn, with no sign that it asks or decides."""
        routine, program = code.routine, self._program
        is_callback = last_name(getattr(call.node, "callee", None)) != routine.name and bool(caller.jumps)
        if not is_callback or not says(caller.code.routine.path, "hooks") or not code.is_routine:
            return False
        asks = any(map(program.may_matter, called_by(routine)))
        return not asks and not says(f"{routine.path} {routine.outline.qualname}", "permission")

    def _enter(self, function: Closure, call: Call, caller: Activation) -> Activation:
        walker, solver, code = self._walker, self._walker.solver, function.code
        scope = function.outer and (function.outer.shadow or function.outer)
        known: Value = {atom: TRUE for atom in function.receiver if type(atom) is Object and atom.entries is None}
        shadow = solver.free(code, scope, known)
        frame = walker.activation(code, function.outer, shadow, call)
        leads_on = walker.hold < Hold.BRANCH and self._selection.leads_on(frame, call)
        if may_check := frame.is_about_permission or self._program.may_check(code.routine):
            self._reports.last_check = frame.serial
        frame.is_exact = leads_on or may_check
        frame.is_result_used = not walker.use_of(call.node).endswith("dropped")
        bound = calling.bind(walker, code, dict.fromkeys(function.receiver, TRUE), call)
        for parameter in code.body.parameters:
            if (value := bound.get(parameter.name)) is None:
                value = solver.defer(parameter.default, shadow.outer or shadow) if parameter.default else one(None)
            if caller.is_root and not walker.hold and says(parameter.name, "front_end") and bool in map(type, value):
                value = unknown(SETTING)  # The user picks the front end that passes this flag.
            value = self._selection.among_names(parameter.name, walker.narrowed(value, caller.condition))
            frame.variables[parameter.name] = walker.as_named(parameter.name, value, frame)
        if code.receiver:
            own = bound.get(code.receiver) or one(solver.cell((shadow, "self"), lambda: solver.receiver(shadow)))
            frame.variables[code.receiver] = own
        return frame

    def _leave(self, frame: Activation, call: Call) -> Outcome:
        walker, logic = self._walker, self._walker.diagrams
        exits, raised = logic.either(frame.exits, frame.condition), frame.raised
        may_refuse = frame.is_about_permission or logic.may_guard(exits)
        if raised and (not may_refuse or logic.is_large(exits)):
            raised = dict.fromkeys(raised, walker.decide(ANY, call) if may_refuse else TRUE)
        result = self._result(frame, call, exits)
        if raised and frame.has_asked and _is_verdict(result, logic) and not any(map(_names_refusal, raised)):
            may_refuse = False  # It refuses by its result, and raises only on a fault.
        passes = logic.passing(exits) if may_refuse or not exits else TRUE
        return Outcome(result, raised, passes, frame.has_asked)

    def _result(self, frame: Activation, call: Call, exits: Condition) -> Value:
        walker, code = self._walker, frame.code
        result = walker.union(frame.returned, walker.guard(one(None), frame.condition))
        if frame.yielded:
            ending: Entries = {RETURNED: walker.narrowed(result, exits)} if set(result) - {None} else {}
            result = walker.container("list", call, lambda: {ANY: frame.yielded, **ending})
        elif not code.body.statements:
            result = effects.unimplemented(walker, code.routine, call)
        result = walker.decider.small(walker.narrowed(result, exits))
        if not code.is_routine:
            return result
        returns = code.routine.outline.returns
        if Data in map(type, result) and "," not in returns:
            result = walker.solver.typed(result, code.routine.path, lambda: returns)
        return questions.answered(walker, frame, result)


def _is_verdict(result: Value, logic: Diagrams) -> bool:
    return len(result) > 1 and any(map(logic.may_guard, result.values()))


def _names_refusal(raised: Atom) -> bool:
    kind = raised if type(raised) is Type else getattr(raised, "kind", None)
    name = kind.name if kind else getattr(raised, "chain", "")
    return any(says(name, topic) for topic in ("denying", "permission", "refusing"))


def _lasting(scope: Frame | None) -> Frame | None:
    """The scope, unless only the solver's stands for it in other walks."""
    return scope if type(scope) is not Activation else scope.shadow
