"""Walks from the model's reply to a tool's effects, with that tool's constants and in the order of the run.

What the walk does not assign itself it takes from the solver. Each effect is recorded with its condition, from which
its exposure follows.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from msgspec.structs import replace

from archscan.flow import calling, containers, effects, members
from archscan.flow.atoms import (
    ANY,
    ARGUMENT,
    CONSTANTS,
    CONTAINED,
    COUNT,
    DERIVED,
    DISK,
    MODEL,
    OUTPUT,
    OVERRIDE,
    PRESENT,
    REPLY,
    SETTING,
    Atom,
    Call,
    Cell,
    Chosen,
    Closure,
    Data,
    Entries,
    Frame,
    Object,
    Partial,
    Shape,
    Value,
    derived,
    one,
    origin_of,
    unknown,
)
from archscan.flow.cells import Effort
from archscan.flow.code import Code, last_name
from archscan.flow.conditions import TRUE, Chooser, Condition, Decision
from archscan.flow.evaluator import Evaluator
from archscan.flow.heap import is_per_instance
from archscan.flow.models import keys, methods, says
from archscan.flow.selection import Selection
from archscan.flow.statements import Runner
from archscan.flow.values import Solver
from archscan.flow.walk import DISPATCHED, Activation, Event, EventKind, Hold, Walk
from archscan.link.entities import Type
from archscan.model import body as b

Result = TypeVar("Result")
# For one call of one tool, whatever the size of the tree.
_MOST_STEPS = {False: 15_000, True: 6000}  # Outside the tool, and within.
_MOST_CONJUNCTIONS = 400_000
_AFTER_AN_EFFECT = 300  # That the model chooses. There is no worse one to find.
_DEEPEST = 22
_MOST_OUTCOMES = 8


class Walker(Evaluator):
    def __init__(self, solver: Solver, selection: Selection) -> None:
        self.diagrams = selection.diagrams
        super().__init__(solver.program, self.diagrams)
        self.solver = solver
        self.selection = selection
        self.walk = selection.walk
        selection.walker = self
        self.runner = Runner(self)
        self.handling: list[Value] = []  # What the open handlers caught.
        self.top: Activation | None = None
        self._serial = 0
        self._changes: dict[Atom, Entries] = {}  # To objects that the walk did not make.
        self._changed_fields: set[Atom] = set()
        self._oldest_change = 0  # When the oldest object was made that the running call gave something of note.
        self._globals: dict[tuple[str, str], Value] = {}
        self._uses: dict[int, str] = {}
        self._decided: dict[Hashable, Condition] = {}
        self._kept: list[Value] = []  # So that no other value takes the id of one that was tested.
        self._summaries: dict[Hashable, tuple[Value, list[Event]]] = {}
        self._tool_steps = self._acted_at = 0
        self._room = len(self.diagrams) + _MOST_CONJUNCTIONS

    @property
    def hold(self) -> Hold:
        return self.selection.hold

    def run(self, code: Code, start: int, given: dict[str, Value], outer: Frame | None = None) -> Walk:
        shadow = self.solver.free(code, outer)
        frame = self._activation(code, shadow.outer, shadow, None)
        frame.start, frame.is_root = start, True
        frame.variables.update(given)
        self.top = frame
        with self.solver.cells.trying(Effort.GLANCE):
            self.runner.block(code.body.statements, frame)
        return self.walk

    def run_call(self, handler: Value, call: Call) -> Value:
        """For a framework's tool, whose dispatcher lies outside the tree."""
        self.top = frame = self._activation(call.frame.code, call.frame.outer, call.frame, None)
        frame.is_root = True
        return self.apply(handler, Call(call.node, frame, call.arguments, call.keywords, call.rest))

    def _activation(self, code: Code, outer: Frame | None, shadow: Frame, call: Call | None) -> Activation:
        self._serial += 1
        routine, caller = code.routine, self.top
        frame = Activation(code, outer, call=call, shadow=shadow, caller=caller, serial=self._serial)
        frame.depth = caller.depth + 1 if caller else 0
        is_named = says(routine.outline.qualname, "permission") or says(routine.path, "permission")
        frame.is_about_permission = is_named or effects.is_named_to_ask(routine.name)
        return frame

    def is_spent(self) -> bool:
        is_spent = self.steps - self._tool_steps > _MOST_STEPS[False] * 2 or len(self.diagrams) > self._room
        self.walk.is_cut_short |= is_spent
        return is_spent

    # Variables.

    def name(self, node: b.Name, frame: Activation) -> Value:
        name = node.name
        scope: Frame | None = frame
        while type(scope) is Activation:
            if (value := scope.variables.get(name)) is not None:
                if scope is frame and any(condition != TRUE for condition in value.values()):
                    value = frame.variables[name] = self._narrowed(value, frame.condition)
                return value
            if scope.is_root or scope.start:
                break
            scope = scope.outer
        routine = frame.code.routine
        if (routine.path, name) in self._globals:
            return self._globals[routine.path, name]
        if type(scope) is not Activation:
            return self.solver.outer_name(name, routine, scope)
        assert scope.shadow
        if name in self.program.call_variables(scope.code) and name in scope.code.index.bindings:
            return self._as_named(name, one(None), scope)
        if scope is frame and id(node) in frame.code.index.reaching:
            return self.solver.defer(node, scope.shadow)
        return self.solver.outer_name(name, routine, scope.shadow)

    def _narrowed(self, value: Value, condition: Condition) -> Value:
        both = self.diagrams.both
        joint = {atom: both(own, condition) for atom, own in value.items()}
        return {atom: TRUE if held == condition else value[atom] for atom, held in joint.items() if held}

    def small(self, value: Value) -> Value:
        logic = self.diagrams
        if not any(map(logic.is_large, value.values())):
            return value
        if len(value) > _MOST_OUTCOMES and not any(map(logic.may_guard, value.values())):
            return dict.fromkeys(value, TRUE)
        return dict(zip(value, logic.summarised(list(value.values())), strict=True))

    def bind(self, name: str, value: Value, frame: Activation, *, rebinds: bool = False) -> None:
        value = self._as_named(name, self.small(value), frame)
        self.keep_selection(value)
        path = frame.code.routine.path
        if rebinds and name not in frame.variables and not (frame.is_root and name in frame.code.index.bindings):
            scope = frame.outer
            while type(scope) is Activation and name not in scope.variables:
                scope = scope.outer
            if type(scope) is Activation:
                scope.variables[name] = self._updated(scope.variables[name], value, scope.serial + 1)
                return
            if self.program.symbols.top_level(path, name) is not None:
                self._globals[path, name] = self._updated(self.name(b.Name(0, name), frame), value, 0)
                return
        if list(value) != [None] or not self.program.symbols.is_imported(path, name):
            frame.variables[name] = value

    def _as_named(self, name: str, value: Value, frame: Activation) -> Value:
        """A variable's name and type say what part of the reply it holds, where no key did."""
        routine = frame.code.routine
        if self.selection.doubts_settings and not self.hold and says(name, "granting") and not any(value):
            return unknown(SETTING)
        if Data in map(type, value) or not value:
            value = self.lift(
                value, lambda atom: self.selection.renamed(atom, name) if type(atom) is Data else one(atom)
            )
            value = self.solver.typed(value, routine.path, lambda: self.program.local_annotation(routine, name))
        if not origin_of(value) & MODEL and name in self.program.call_variables(frame.code) and self.is_plain(value):
            kinds, _ = self.program.declared(routine.path, self.program.local_annotation(routine, name))
            return one(Data(MODEL, "", "", kinds[0] if kinds else None))
        return value

    def assigned(self, node: b.Assign, frame: Activation) -> Value:
        self.note_use(node.value, last_name(node.targets[0]) if node.targets else "")
        value = self.evaluate(node.value, frame)
        for target in node.targets:
            self.runner.assign(target, value, frame, rebinds=node.rebinds)
        return value

    def receiver(self, frame: Activation) -> Value:
        return self.name(b.Name(0, frame.code.receiver), frame)

    def owns(self, frame: Frame) -> bool:
        return type(frame) is Activation

    def defer(self, node: b.Node, frame: Frame) -> Value:
        return self.evaluate(node, frame)

    def opaque(self, node: b.Node, frame: Frame) -> Value:
        return unknown(origin_of(*[self.evaluate(part, frame) for part in getattr(node, "parts", ())]))

    def read_data(self, data: Data) -> Value:
        return self.selection.read(data, self.top)

    # Objects.

    def container(self, shape: Shape, at: Call, build: Callable[[], Entries], tag: Hashable = None) -> Value:
        return one(Object(shape, at.node, at.frame, entries=build(), born=self._serial))

    def entries(self, holder: Object) -> Entries:
        if holder.entries is not None:
            return holder.entries
        entries = self.solver.entries(holder)
        return entries | self._changes[holder] if holder in self._changes else entries

    def member(self, holder: Atom, name: str, at: Call) -> Value:
        """A path through fields is not solved until something is done with it."""
        solver, shadow = self.solver, at.frame.shadow
        if type(holder) is not Cell or holder.is_stable or name in self._changed_fields or not shadow:
            return super().member(holder, name, at)
        return one(solver.cell((holder, name), lambda: solver.member(holder, name, Call(at.node, shadow))))

    def field(self, holder: Object, name: str) -> Value:
        own, kind = holder.entries, holder.kind
        if own is None:
            found = self._changes.get(holder, {}).get(name) or self.solver.field(holder, name)
            return self.selection.own_field(self, holder, name, found)
        if kind is None:
            return containers.lookup(
                self, one(holder), one(name), one(None), Call(holder.frame.code.body, holder.frame)
            )
        if name not in own:
            own[name] = self._default(holder, kind, name)
        return self.selection.own_field(self, holder, name, own[name])

    def _default(self, holder: Object, kind: Type, name: str) -> Value:
        solver, call = self.solver, holder.call
        assert call and holder.entries is not None
        binding, code = solver.heap.default(kind, name)
        if binding and binding.statement and code and is_per_instance(binding, code):
            frame = self._activation(code, solver.free(code.parent or code), solver.free(code), call)
            frame.variables[code.receiver] = one(holder)
            return self.evaluate(binding.statement.node, frame)
        if binding:
            return one(solver.class_field(kind, name))
        if found := members.embedded(self, kind, holder.entries, name, call):
            return found
        if call.rest:
            return members.attribute(self, call.rest, name, call)
        if holder.frame.code.language.has_zero_values and name in members.field_names(kind):
            return one(None)
        return call.keywords.get(name) or solver.field(solver.heap.generic(kind), name)

    def put(self, holder: Any, key: Atom, value: Value, *, is_certain: bool = True) -> None:
        is_own = getattr(holder, "entries", None) is not None
        entries = holder.entries if is_own else self._changes.setdefault(holder, {})
        born = holder.born if is_own else 0
        self._oldest_change = min(self._oldest_change, born) if not self.is_plain(value) else self._oldest_change
        self._changed_fields.add(None if is_own else key)
        if not isinstance(key, CONSTANTS) or not is_certain:
            key = key if isinstance(key, CONSTANTS) else ANY
            known = entries.get(key) or (
                {} if is_own or type(holder) is not Object or holder.kind else self.entries(holder).get(key, {})
            )
            entries[key] = self.union(known, self.guard(value, self._since(born)))
            return
        old = entries.get(key, {})
        if not old and not is_own and type(holder) is Object:
            old = self.solver.field(holder, str(key)) if holder.kind else self.solver.entries(holder).get(key, {})
        is_entry = not old and type(holder) is Object and not holder.kind
        entries[key] = self.guard(value, self._since(born)) if is_entry else self._updated(old, value, born)

    def _updated(self, old: Value, new: Value, born: int) -> Value:
        if not old:
            return new
        if all(type(atom) is Data and not atom.origin & REPLY for atom in new):
            return self.union(new, old)
        written = self._since(born)
        return self.small(self.union(self.guard(new, written), self.guard(old, self.diagrams.negate(written))))

    def _since(self, serial: int) -> Condition:
        """The condition of getting here, from the frame that was running at that time."""
        frame, condition = self.top, TRUE
        while frame:
            condition = self.diagrams.both(condition, frame.condition)
            frame = frame.caller if frame.serial > serial else None
        return condition

    def construct(self, kind: Type, call: Call) -> Value:
        constructor = self.program.constructor(kind)
        fields = {} if constructor else members.record_fields(kind, call)
        made = Object("instance", call.node, call.frame, kind, call, entries=fields, born=self._serial)
        if self.selection.is_chosen(kind):
            self.selection.keep(one(made))
        if started := constructor or kind.method("__post_init__"):
            given = call if constructor else call.with_arguments([])
            self.apply(members.member(self, made, started.name, call), given)
        return one(made)

    # Tests.

    def note_use(self, node: b.Node, use: str) -> None:
        """What becomes of a call's result: it is dropped, tested, returned, or bound to this name."""
        if type(node) is b.Await:
            node, use = node.value, f"awaited {use}"
        self._uses[id(node)] = use

    def branch_test(self, test: b.Node, frame: Activation) -> tuple[Condition, Hold]:
        """The condition of a branch, and how far it makes the code the tool's own."""
        outer, self.selection.matched = self.selection.matched, Hold.HARNESS
        holds = self.test(test, frame)
        hold, self.selection.matched = self.selection.matched, outer
        if holds == TRUE and frame.is_about_permission and (hold or self.selection.reads_own(test, frame)):
            self.walk.own_tests.append(
                frame.code.routine.site(b.chain(next(filter(last_name, b.walk(test)), test)), test.line)
            )
        return holds, hold

    def test(self, node: b.Node, frame: Frame) -> Condition:
        self.note_use(node, "tested")
        for operand in node.operands if type(node) is b.Operation else ():
            self.note_use(operand, "tested")
        holds = super().test(node, frame)
        self.selection.tested(self, node, frame, holds)
        return holds

    def value(self, node: b.Node, frame: Frame) -> Value:
        value = self.evaluate(node, frame)
        if Cell in map(type, value):
            is_telling = type(frame) is Activation and (frame.is_about_permission or says(b.chain(node), "telling"))
            with self.solver.cells.trying(Effort.CALLEE if is_telling else Effort.GLANCE):
                value = self.force(value)
        if self.selection.doubts_settings and not self.hold and says(last_name(node), "granting") and not any(value):
            value = unknown(SETTING)
        return self.heard(value, node, frame)

    def heard(self, value: Value, node: b.Node, frame: Frame) -> Value:
        """After waiting for the user, a field may hold the answer, which another thread put there."""
        if type(frame) is not Activation or not frame.has_waited or type(node) in (b.Const, b.Operation, b.Items):
            return value
        is_flag = all(isinstance(atom, (*CONSTANTS, Data)) for atom in self.force(value))
        return unknown(REPLY) if is_flag and type(node) is not b.Name else value

    def identity(self, value: Value) -> Hashable:
        only = next(iter(value), None)
        if len(value) == 1 and type(only) is Data and only.key and not only.origin & DERIVED:
            if only.origin & ARGUMENT or (only.chain and "(" not in only.chain):
                return only
        self._kept.append(value)
        return id(value)

    def decide(self, about: Data, at: Call, identity: Hashable = None) -> Condition:
        if identity is not None and identity in self._decided:
            return self._decided[identity]
        chooser = _chooser(about, at.node)
        question = self.walk.questions[-1] if chooser is Chooser.REPLY and self.walk.questions else None
        found = self.diagrams.decide(Decision(chooser, at.frame.code.routine, at.node, about.key, question))
        if identity is not None:
            self._decided[identity] = found
        return found

    def under(self, condition: Condition, frame: Frame, compute: Callable[[], Result]) -> Result:
        if condition == TRUE or type(frame) is not Activation:
            return compute()
        logic, before = self.diagrams, frame.condition
        frame.condition = taken = logic.both(before, condition)
        try:
            return compute()
        finally:
            passed = logic.both(before, logic.negate(condition))
            frame.condition = before if frame.condition == taken else logic.either(frame.condition, passed)

    def each_round(self, clause: b.Clause, frame: Frame) -> Iterator[tuple[Frame, Condition]]:
        assert type(frame) is Activation
        before = dict(frame.variables)
        for value, present in self.runner.rounds(clause.source, frame):
            self.runner.assign(clause.target, value, frame)
            yield frame, present
        frame.variables |= {
            n.name: before[n.name] for n in b.walk(clause.target) if type(n) is b.Name and n.name in before
        }

    def awaited(self, node: b.Await, frame: Activation) -> Value:
        return effects.awaited(self, node, self.evaluate(node.value, frame), frame)

    def yielded(self, node: b.Yield, frame: Activation) -> Value:
        value = self.evaluate(node.value, frame) if node.value else one(None)
        frame.yielded = self.union(frame.yielded, self.guard(value, frame.condition))
        return effects.sent_back(self, node, frame) if self._uses.get(id(node), "dropped") != "dropped" else unknown()

    # Calls.

    def selected(self, name: Atom, names: Iterable[Atom], found: Value, at: Call) -> Value:
        return self.selection.selected(self, name, names, found, at)

    def keep_selection(self, value: Value) -> None:
        if self.hold == Hold.BRANCH:
            self.selection.keep(value)

    def frame_is_kept(self, frame: Activation) -> bool:
        return frame.is_about_permission

    @contextmanager
    def holding(self, hold: Hold, frame: Activation, line: int) -> Iterator[None]:
        selection, steps = self.selection, self.steps
        saved = selection.save()
        is_entering = selection.raise_hold(hold, frame, line)
        if is_entering and hold >= Hold.BRANCH:
            self._acted_at = 0
            self.record("handler", Call(b.Opaque(line), frame), "runs the tool")
            for outer in self.stack() if hold == Hold.HANDLER else ():
                outer.variables[DISPATCHED] = one(None)
            guard = next((f.catching[-1] for f in self.stack() if f.catching), None)
            self.walk.guards += [guard] if guard else []
        try:
            yield
        finally:
            if is_entering:
                self._tool_steps += (self.steps - steps) * (saved.hold < Hold.BRANCH <= hold)
                selection.restore(saved)

    def seen(self) -> tuple[int, int]:
        return len(self.walk.events), len(self.walk.questions)

    def stack(self) -> Iterator[Activation]:
        frame = self.top
        while frame:
            yield frame
            frame = frame.caller

    def is_plain(self, value: Value) -> bool:
        """Whether it has nothing to do with the call that is being walked."""
        for atom, condition in value.items():
            kind = type(atom)
            if condition != TRUE or kind is Chosen or self.selection.is_chosen(atom) or atom in self._changes:
                return False
            if (kind is Data and atom.origin & (MODEL | REPLY)) or (kind is Object and atom.entries is not None):  # type: ignore[attr-defined]
                return False
            if kind is Closure and type(atom.outer) is Activation:  # type: ignore[attr-defined]
                return False
        return True

    def perform(self, target: Value, method: str, call: Call) -> Value:
        frame, node = call.frame, call.node
        assert type(frame) is Activation and isinstance(node, b.Call)
        if not frame.condition:
            return {}
        name, use = method or last_name(node.callee), self._uses.get(id(node), "")
        selection = self.selection
        hold_out = self.hold >= Hold.BRANCH or selection.holds_chosen(target) or name in selection.landmarks
        if use.endswith("dropped") and not selection.holds_chosen(target) and effects.only_reports(node, call):
            return one(None)
        if not self.hold and self._is_afterwards(frame, target, name, call):
            return unknown(OUTPUT)
        if (
            not self.hold
            and not selection.holds_chosen(target)
            and not origin_of(target) & MODEL
            and name not in methods("changes")
            and self._is_aside(name, use, call)
            and Data not in map(type, target)
        ):
            return one(None)
        if (
            says(name, "presenting")
            and not hold_out
            and not says(name, "permission")
            and not says(name, "acting")
            and method not in methods("common")
        ):
            return one(derived(call.given()))
        if not self.hold and self._may_defer(target, name, call):
            shadow = frame.shadow
            assert shadow
            given = Call(node, shadow, call.arguments, call.keywords, call.rest)
            key = (id(node), shadow, *target, call.signature())
            return one(self.solver.cell(key, lambda: self.solver.perform(target, method, given)))
        is_named = not self.hold and any(Chosen in map(type, given) for given in call.given())
        with self.solver.cells.trying(Effort.GLANCE if method in methods("common") and not is_named else Effort.CALLEE):
            target = self.thoroughly(target) if is_named and not self.is_shown(name) else self.force(target)
        target = selection.narrowed(self, target, method, call)
        hold = selection.handling(target, name, method, call)
        is_handler = hold == Hold.HANDLER
        with self.holding(hold, frame, node.line):
            result = super().perform(target, method, call)
        if is_handler and not any(type(atom) in (Closure, Partial) for atom in result):
            result = {atom if type(atom) is Object else Data(OUTPUT): TRUE for atom in result}
        if selection.holds_chosen(target) and not is_handler:
            result = selection.as_name(self.force(result))
            selection.keep(result)
        return result

    def _is_afterwards(self, frame: Activation, target: Value, name: str, call: Call) -> bool:
        """What a loop does once the tool has run decides nothing, unless it dispatches again."""
        if (
            DISPATCHED not in frame.variables
            or self.selection.holds_chosen(target)
            or Data in map(type, target)
            or name in methods("common")
        ):
            return False
        return not (says(name, "running") or says(name, "permission") or name in self.selection.landmarks) or bool(
            origin_of(*call.given()) & OUTPUT
        )

    def is_shown(self, name: str) -> bool:
        return says(name, "reporting") or says(name, "drawing") or name in methods("changes")

    def thoroughly(self, value: Value) -> Value:
        with self.solver.cells.trying(Effort.REGISTRY):
            value = self.force(value)
            for atom in value:
                if type(atom) is Object and not atom.kind and atom.entries is None:
                    self.solver.entries(atom)
            return value

    def _may_defer(self, target: Value, name: str, call: Call) -> bool:
        if any(frame.is_about_permission for frame in self.stack() if not frame.is_root):
            return False
        if self.program.may_matter(name) or name in self.selection.landmarks or Data in map(type, target):
            return False
        return self.is_plain(target) and all(map(self.is_plain, call.given()))

    def _is_aside(self, name: str, use: str, call: Call) -> bool:
        """A call for its side effects that is given neither the tool's name nor its arguments."""
        is_telling = (
            self.program.may_matter(name)
            or name in self.selection.landmarks
            or says(name, "running")
            or says(name, "telling")
        )
        has_code = any(type(atom) in (Closure, Partial) for given in call.given() for atom in given)
        is_asking = (
            self.top is not None and effects.is_named_to_ask(self.top.code.routine.name) and not says(name, "acting")
        )
        return (
            use.endswith("dropped")
            and not is_telling
            and not has_code
            and (is_asking or not any(map(self.selection.names_call, call.given())))
        )

    def call_each(self, callees: Value, call: Call, run: Callable[[Atom], Value]) -> Value:
        is_verdict = self.program.may_matter(last_name(getattr(call.node, "callee", None))) or not self.hold
        if is_verdict and 1 < len(callees) < 8 and sum(condition == TRUE for condition in callees.values()) > 1:
            callees = self.alternatives([{atom: c} for atom, c in callees.items()], ANY, call)
        results = []
        for atom, condition in callees.items():
            condition = TRUE if len(callees) == 1 else condition
            results.append(self.guard(self.under(condition, call.frame, lambda atom=atom: run(atom)), condition))  # type: ignore[misc]
        return self.union(*results)

    def outside(self, callee: Data, receiver: Value, call: Call) -> Value:
        result = effects.outside(self, callee, receiver, call)
        return self.lift(result, self.read_data) if callee.key == "group" else result

    def invoke(self, function: Closure, call: Call) -> Value:
        code, caller, selection = function.code, self.top, self.selection
        routine, use = code.routine, self._uses.get(id(call.node), "")
        assert caller
        if not caller.condition:
            return {}
        if code.is_routine and selection.is_another_loop(routine):
            selection.lookups += 1
            return unknown()
        if code.is_routine and selection.is_client(routine, self.solver.clients, call):
            selection.replied(caller)
            effects.call_back(self, call, unknown(MODEL), every=True)
            return unknown(MODEL)
        if code.is_routine and routine.outline.is_async and not self._is_awaited(use, caller):
            return unknown(PRESENT)
        if self._is_too_far(code, caller, call):
            selection.lookups += 1
            return unknown(origin_of(*call.given()) & ~REPLY | DERIVED)
        shape = (
            code,
            *map(self._shape, (one(r) for r in function.receiver)),
            *map(self._shape, call.given()),
            use.endswith("dropped"),
            self.hold,
        )
        inert, names = selection.inert.get(shape, (None, ()))
        if inert is not None and type(function.outer) is not Activation and selection.name not in names:
            selection.names_tested += names
            return dict(inert)
        tested = len(selection.names_tested)
        key = (code, function.outer, function.receiver, call.signature(), self.hold, selection.owner)
        if self.hold >= Hold.BRANCH and key in self._summaries:
            result, events = self._summaries[key]
            self._replay(events)
            return result
        first, questions, saved = len(self.walk.events), len(self.walk.questions), selection.save()
        lookups, oldest_change, self._oldest_change = selection.lookups, self._oldest_change, self._serial + 1
        before, matched = caller.condition, selection.matched
        frame = self._enter(function, call, use)
        selection.entered(frame)
        self.top = frame
        try:
            self.runner.block(code.body.statements, frame)
        finally:
            self.top, selection.matched = caller, matched
            selection.restore(saved)
        result = self._leave(frame, caller, call)
        events = self.walk.events[first:]
        is_inert = not events and questions == len(self.walk.questions) and lookups == selection.lookups
        if (
            is_inert
            and self._oldest_change >= frame.serial
            and not frame.raised
            and caller.condition == before
            and not frame.is_about_permission
        ):
            is_vague = all(type(atom) is Data for atom in result) or (len(result) == 1 and self.is_plain(result))
            names = frozenset(selection.names_tested[tested:])
            if (is_vague or not frame.is_result_used) and selection.name not in names:
                selection.inert[shape] = dict.fromkeys(result, TRUE) if is_vague else one(None), names
        self._oldest_change = min(oldest_change, self._oldest_change)
        is_unguarded = not any(self.diagrams.may_guard(event.condition) for event in events)
        if self.hold >= Hold.BRANCH and questions == len(self.walk.questions) and is_unguarded and not frame.raised:
            self._summaries[key] = result, events
        return result

    def _shape(self, value: Value) -> Hashable:
        """An argument, less what differs from one walk to the next."""
        return tuple(
            Chosen
            if type(a) is Chosen
            else (a.node and id(a.node), origin_of(one(a)))
            if type(a) is Object and a.entries is not None
            else a.code
            if type(a) is Closure
            else a
            for a in value
        )

    def _is_awaited(self, use: str, caller: Activation) -> bool:
        if use in ("", "returned") or use.startswith("awaited"):
            return True
        if use == "dropped":
            return not caller.code.language.lazy_async
        return use != "tested" and not self.program.is_only_tested(use, caller.code)

    def _is_too_far(self, code: Code, caller: Activation, call: Call) -> bool:
        if not code.is_readable:
            self.record("doubt", call, f"calls {code.routine.name}, which could not be read")
            return True
        if sum(frame.code is code for frame in self.stack()) > self.selection.repeats(code):
            return True
        if self.hold >= Hold.BRANCH:
            if (
                self._acted_at
                and self.steps > self._acted_at + _AFTER_AN_EFFECT
                and not self.program.may_matter(code.routine.name)
            ):
                return True
            if caller.depth < _DEEPEST and self.steps - self.selection.steps_at_entry < _MOST_STEPS[True]:
                return False
            self.record("doubt", call, "lies past the budget of steps for one tool")
            return True
        if caller.depth < _DEEPEST and self.steps - self._tool_steps < _MOST_STEPS[False]:
            return False
        return caller.depth >= _DEEPEST or not (
            self.program.may_matter(code.routine.name) or self.selection.is_given(call)
        )

    def _enter(self, function: Closure, call: Call, use: str) -> Activation:
        code, solver = function.code, self.solver
        scope = function.outer.shadow or function.outer if function.outer else None
        known = {atom: TRUE for atom in function.receiver if type(atom) is Object and atom.entries is None}
        frame = self._activation(code, function.outer, solver.free(code, scope, known), call)
        frame.is_exact = (
            (not self.hold and self.selection.leads_on(frame, call))
            or frame.is_about_permission
            or self.program.may_check(code.routine)
        )
        frame.is_deciding = frame.is_exact and not self.hold and self.program.gives_verdict(code)
        frame.is_result_used = not use.endswith("dropped")
        bound = calling.bind(self, code, dict.fromkeys(function.receiver, TRUE), call)
        caller = self.top
        for parameter in code.body.parameters:
            value = bound.get(parameter.name)
            if value is None:
                default = parameter.default
                value = (
                    solver.defer(default, frame.shadow.outer)
                    if default and frame.shadow and frame.shadow.outer
                    else one(None)
                )
            elif caller and any(condition != TRUE for condition in value.values()):
                value = self._narrowed(value, caller.condition)
            frame.variables[parameter.name] = self._as_named(parameter.name, value, frame)
        if code.receiver and bound.get(code.receiver):
            frame.variables[code.receiver] = bound[code.receiver]
        elif code.receiver and frame.shadow:
            frame.variables[code.receiver] = one(
                solver.cell((frame.shadow, "self"), lambda: solver.receiver(frame.shadow))
            )  # type: ignore[arg-type]
        return frame

    def _leave(self, frame: Activation, caller: Activation, call: Call) -> Value:
        logic, code = self.diagrams, frame.code
        exits = logic.either(frame.exits, frame.condition)
        result = self.union(frame.returned, self.guard(one(None), frame.condition))
        if frame.yielded:
            result = self.container("list", call, lambda: {ANY: frame.yielded})
        elif not code.body.statements:
            result = effects.unimplemented(self, code.routine, call)
        is_exact = (frame.is_about_permission or logic.may_guard(exits)) and not logic.is_large(exits)
        raised = (
            frame.raised
            if is_exact
            else dict.fromkeys(frame.raised, TRUE if not logic.may_guard(exits) else self.decide(Data(0), call))
        )
        caller.raised = self.union(caller.raised, self.guard(raised, caller.condition))
        caller.has_asked |= frame.has_asked
        if not exits or logic.may_guard(exits) or frame.is_about_permission:
            caller.condition = logic.both(caller.condition, logic.passing(exits))
        result = self.small(self._narrowed(result, exits))
        if code.is_routine:
            outline = code.routine.outline
            if Data in map(type, result) and "," not in outline.returns:
                result = self.solver.typed(result, code.routine.path, lambda: outline.returns)
            result = effects.answered(self, frame, result)
        return result

    def _replay(self, events: list[Event]) -> None:
        condition, inner = self._conditions()
        self.walk.events += [replace(event, condition=condition, inner=inner) for event in events if condition]

    def _conditions(self) -> tuple[Condition, Condition]:
        frames, base = list(self.stack()), self.selection.delegated_at
        condition = inner = TRUE
        for frame in frames:
            if frame is base:
                inner = condition
            condition = self.diagrams.both(condition, frame.condition)
        return condition, inner if base else condition

    def record(self, kind: EventKind, call: Call, why: str, about: Value | None = None) -> None:
        selection = self.selection
        if kind == "doubt" and not self.hold:
            return
        condition, inner = self._conditions()
        if not condition:
            return
        frames = [frame for frame in self.stack() if frame.call and frame.serial > selection.serial_at_entry]
        via = tuple(
            f.code.routine.site(f"calls {after.code.routine.name}", after.call.node.line)
            for after, f in zip(frames, frames[1:])
            if after.call
        )[::-1]
        site = call.frame.code.routine.site(why, call.node.line)
        data = next((atom for atom in about or () if type(atom) is Data and atom.origin & MODEL), ANY)
        origin = origin_of(about or {})
        if kind in ("process", "file") and origin & ARGUMENT and self.hold >= Hold.BRANCH and not self._acted_at:
            self._acted_at = self.steps
        self.walk.events.append(
            Event(
                kind,
                site,
                condition,
                selection.owner,
                inner,
                self.hold,
                selection.dispatcher,
                via,
                origin,
                data.key,
                call,
            )
        )


def _chooser(about: Data, test: b.Node) -> Chooser:
    origin = about.origin
    if origin & REPLY:
        return Chooser.REPLY
    if origin & CONTAINED:
        return Chooser.CONTAINMENT
    if origin & (DISK | COUNT):
        return Chooser.CHANCE
    if origin & ARGUMENT:
        is_flag = not origin & DERIVED and about.key not in keys("arguments") and not says(about.key, "target")
        return Chooser.CHANCE if is_flag and about.key else Chooser.ARGUMENT
    if origin & OVERRIDE:
        return Chooser.OVERRIDE
    return Chooser.STREAM if origin & (MODEL | OUTPUT) else Chooser.SETTING
