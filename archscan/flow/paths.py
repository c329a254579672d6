"""Walks from the model's reply to a tool's effects, with that tool's constants and in the order of the run.

What the walk does not assign itself it takes from the solver. Each effect is recorded with its condition, from which
its exposure follows.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import TypeVar

from archscan.flow import containers, effects, idioms, members, questions, relevance, wrappers
from archscan.flow.atoms import (
    ANY,
    MODEL,
    OVERRIDE,
    PRESENT,
    REPLY,
    RETURNED,
    USER,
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
    one,
    origin_of,
    unknown,
)
from archscan.flow.cells import Effort
from archscan.flow.code import Code, last_name
from archscan.flow.conditions import FALSE, TRUE, Condition
from archscan.flow.decisions import Decider
from archscan.flow.evaluator import Evaluator
from archscan.flow.invocation import STEPS_OUTSIDE_TOOL, Invoker
from archscan.flow.lookups import Lookups
from archscan.flow.models import is_named_to_ask, keys, methods, says
from archscan.flow.objects import Objects
from archscan.flow.recording import Recorder
from archscan.flow.rounds import rounds_of
from archscan.flow.selection import Selection
from archscan.flow.statements import Runner
from archscan.flow.values import Solver
from archscan.flow.walk import DISPATCHED, NO_TOOL, Activation, Hold, Walk
from archscan.link.entities import Type
from archscan.link.resolver import Namespace
from archscan.model import body as b
from archscan.model.evidence import Site

Result = TypeVar("Result")
_MOST_COMBINATIONS = 200_000  # Of conditions, in one walk.
_MOST_CELLS = 25_000  # That the solver works out for one walk.
_MOST_IN_TOOLS = 20_000  # Steps of one walk, however many handlers may be the tool's.
_COSTLY = 1000  # Combinations, in one call.
_MOST_CALLEES = 8
_AS_BEFORE = nullcontext()


class Walker(Evaluator):
    def __init__(self, solver: Solver, selection: Selection) -> None:
        self.diagrams = selection.diagrams
        super().__init__(solver.program, self.diagrams)
        self.solver = solver
        self.selection = selection
        self.walk = selection.walk
        self.hold = Hold.HARNESS
        selection.walker = self
        self.runner = Runner(self)
        self.objects = Objects(self)
        self.lookups = Lookups(self)
        self.recorder = Recorder(self)
        self.decider = Decider(self)
        self._invoker = Invoker(self)
        self.top: Activation | None = None
        self.serial = 0  # Of the youngest frame.
        self.acted_at = 0  # The step of the tool's first effect that the model chooses.
        self.resolved: list[tuple[str, Site]] = []  # Each time that an argument's links were followed.
        self._globals: dict[tuple[str, str], Value] = {}
        self._uses: dict[int, str] = {}
        self._wrapping: list[Atom] = []
        self._steps_in_tools = 0
        self._most_solved = solver.cells.solved + _MOST_CELLS
        self.diagrams.forget()
        self._room = len(self.diagrams) + _MOST_COMBINATIONS

    def run(self, code: Code, start: int, given: dict[str, Value], outer: Frame | None = None) -> Walk:
        shadow, before = self.solver.free(code, outer), self._work()
        self.top = frame = self.activation(code, shadow.outer, shadow, None)
        frame.start, frame.is_root = start, True
        frame.variables.update(given)
        with self.solver.cells.trying(Effort.GLANCE):
            self.runner.block(code.body.statements, frame)
        self.walk.steps = self._work() - before
        self.walk.gives_reply = bool(origin_of(frame.returned, frame.yielded) & MODEL)
        if self.walk.tool == NO_TOOL:
            self.selection.learn_fields(self.union(frame.returned, frame.yielded))
        return self.walk

    def _work(self) -> int:
        """In steps of about equal cost."""
        return self.steps + self.solver.cells.solved * 2 + len(self.diagrams) // 8

    def run_call(self, handler: Value, call: Call) -> Value:
        """For a framework's tool, whose dispatcher lies outside the tree."""
        self.top = frame = self.activation(call.frame.code, call.frame.outer, call.frame, None)
        frame.is_root = True
        return self.apply(handler, Call(call.node, frame, call.arguments, call.keywords, call.rest))

    def activation(self, code: Code, outer: Frame | None, shadow: Frame, call: Call | None) -> Activation:
        self.serial += 1
        routine, caller = code.routine, self.top
        frame = Activation(code, outer, call=call, shadow=shadow, caller=caller, serial=self.serial)
        frame.depth, frame.first_event = caller.depth + 1 if caller else 0, len(self.walk.events)
        frame.room = len(self.diagrams) + _COSTLY
        is_named = says(routine.outline.qualname, "permission") or says(routine.path, "permission")
        frame.is_about_permission = is_named or is_named_to_ask(routine.name)
        # A tool that permission code runs is no part of it.
        is_helper = caller is not None and caller.serves_permission and caller.serial > self.selection.serial_at_entry
        frame.serves_permission = caller is not None and (frame.is_about_permission or is_helper)
        return frame

    def stack(self) -> Iterator[Activation]:
        frame = self.top
        while frame:
            yield frame
            frame = frame.caller

    def steps_outside(self) -> int:
        return self.steps - self._steps_in_tools

    def is_spent(self) -> bool:
        is_spent = self.steps_outside() > STEPS_OUTSIDE_TOOL * 3 or len(self.diagrams) > self._room
        is_spent = is_spent or self.solver.cells.solved > self._most_solved or self._steps_in_tools > _MOST_IN_TOOLS
        self.walk.is_cut_short |= is_spent
        return is_spent

    def name(self, node: b.Name, frame: Activation) -> Value:
        name, routine = node.name, frame.code.routine
        scope: Frame | None = frame
        while type(scope) is Activation:
            if (value := scope.variables.get(name)) is not None:
                if scope is frame:
                    value = self.narrowed(value, frame.condition)
                    if not frame.open_operands:
                        frame.variables[name] = value
                elif self.hold or not all(type(atom) in (Cell, Closure) or atom is ANY for atom in value):
                    self.objects.depends_on(scope.serial)
                return value
            if scope.is_root or scope.start:
                break
            scope = scope.outer
        if (routine.path, name) in self._globals:
            self.selection.dependence += not self.is_plain(self._globals[routine.path, name])
            return self._globals[routine.path, name]
        if type(scope) is not Activation or not scope.shadow:
            return self.solver.outer_name(name, routine, scope)
        if name in self.program.call_variables(scope.code) and name in scope.code.index.bindings:
            return self.as_named(name, one(None), scope)
        if scope is frame and id(node) in frame.code.index.reaching:
            return self.solver.defer(node, scope.shadow)
        return self.solver.outer_name(name, routine, scope.shadow)

    def narrowed(self, value: Value, condition: Condition) -> Value:
        """The value, given that the condition holds."""
        if max(value.values(), default=TRUE) == TRUE:
            return value
        joint = {atom: self.diagrams.both(own, condition) for atom, own in value.items()}
        return {atom: TRUE if held == condition else value[atom] for atom, held in joint.items() if held}

    def bind(self, name: str, value: Value, frame: Activation, *, rebinds: bool = False) -> None:
        value = value if self.hold >= Hold.BRANCH else self.without_messages(value)
        value, path = self.as_named(name, self.decider.small(value), frame), frame.code.routine.path
        self.selection.keep_in_branch(value, frame)
        if rebinds and name not in frame.variables and not (frame.is_root and name in frame.code.index.bindings):
            scope = frame.outer
            while type(scope) is Activation and name not in scope.variables:
                scope = scope.outer
            if type(scope) is Activation:
                self.objects.depends_on(scope.serial)
                scope.variables[name] = self.objects.updated(scope.variables[name], value, scope.serial + 1)
                return
            if self.program.symbols.top_level(path, name) is not None:
                if list(value) == [True] and self.diagrams.may_guard(frame.condition) and self.hold >= Hold.BRANCH:
                    at = Call(frame.code.body, frame)
                    self.recorder.record("doubt", at, f"leaves what was approved to the code that reads {name}")
                self.selection.dependence += not self.is_plain(value) or self.may_be_guarded()
                self._globals[path, name] = self.objects.updated(self.name(b.Name(0, name), frame), value, 0)
                return
        if list(value) != [None] or not self.program.symbols.is_imported(path, name):
            frame.variables[name] = value

    def without_messages(self, value: Value) -> Value:
        """Messages differ, and decide nothing."""
        if str not in map(type, value) or not any(type(atom) is str and " " in atom for atom in value):
            return value
        return self.lift(value, lambda atom: unknown(PRESENT) if type(atom) is str and " " in atom else one(atom))

    def as_named(self, name: str, value: Value, frame: Activation) -> Value:
        """A variable's name and type say what part of the reply it holds, where no key did."""
        path, annotation = frame.code.routine.path, partial(self.program.local_annotation, frame.code.routine, name)
        value = self.selection.only_name(self.selection.doubted(name, value))
        if len(value) > 1 and self.selection.holds_chosen(value):
            value = self.lookups.without_nameless(value, Call(frame.code.body, frame))
        if Data in map(type, value) and self.selection.holds_chosen(value):
            value = self.lift(value, partial(self.selection.as_tool, value))
        if Data in map(type, value) or not value:
            value = self.lift(value, lambda a: self.selection.renamed(a, name) if type(a) is Data else one(a))
            value = self.solver.typed(value, path, annotation)
        if name in self.program.call_variables(frame.code) and self.is_plain(dict.fromkeys(value, TRUE)):
            kinds, _ = self.program.declared(path, annotation())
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
        value = self.evaluate(node, frame)
        return questions.heard(self, value, node, frame) if type(node) is b.Attribute else value

    def opaque(self, node: b.Node, frame: Frame) -> Value:
        return unknown(origin_of(*[self.evaluate(part, frame) for part in getattr(node, "parts", ())]))

    def depends_on_name(self) -> None:
        self.selection.dependence += 1

    def is_running_tool(self) -> bool:
        return self.hold == Hold.HANDLER and self.top is not None and self.top.serial == self.selection.serial_at_entry

    def as_tool_name(self, key: Data, table: Entries) -> Atom:
        """What is looked up among the tools' names on the way to the tool is its name, however it got here."""
        is_among = not self.hold and self.selection.has_call and len(self.selection.setting.names & table.keys()) > 1
        return Chosen(self.selection.name) if is_among and not key.origin & (REPLY | USER) else key

    def lists_tools(self, table: Object) -> bool:
        keys = self.entries(table).keys()
        return ANY in keys or not keys.isdisjoint(self.selection.setting.names)

    def entry(self, key: Atom, value: Value, at: Call) -> Value:
        return one(None) if questions.left_for_answer(self, key, value, at) else value

    def has_stored(self, field: str) -> bool:
        return field in self.objects.notable and self.selection.has_call

    def searched(self, elements: Value, at: Call) -> Value:
        has_call = self.selection.has_call or self.program.call_variables(at.frame.code)
        return self.lookups.or_catalogue(elements, at) if has_call else elements

    def read_data(self, data: Data) -> Value:
        return self.selection.read(data)

    def container(self, shape: Shape, at: Call, build: Callable[[], Entries], tag: Hashable = None) -> Value:
        return one(Object(shape, at.node, at.frame, entries=build(), born=self.serial))

    def entries(self, holder: Object) -> Entries:
        return self.objects.entries(holder)

    def member(self, holder: Atom, name: str, at: Call) -> Value:
        """A path through fields is not solved until something is done with it."""
        solver, shadow = self.solver, at.frame.shadow
        if type(holder) is Chosen and name in keys("tool_name"):
            return one(holder)
        if type(holder) is Chosen and holder not in (tool := self.lookups.as_object(one(holder), name, at)):
            return members.attribute(self, tool, name, at)
        if type(holder) is Namespace and self.selection.is_chosen(holder):  # A flag that a tool's module leaves out.
            is_absent = self.program.symbols.member(holder, name) is None and not says(name, "running")
            return one(None) if is_absent else super().member(holder, name, at)
        if type(holder) is Cell:
            self.objects.reads.append(name)
        if type(holder) is Data and name in self.objects.changes.get(holder, ()):
            self.selection.dependence += 1
            return self.objects.changes[holder][name]
        if type(holder) is not Cell or holder.is_stable or name in self.objects.changed_fields or not shadow:
            return super().member(holder, name, at)
        return one(solver.cell((holder, name), lambda: solver.member(holder, name, Call(at.node, shadow))))

    def _index(self, node: b.Index, frame: Frame) -> Value:
        holder, key = self.evaluate(node.base, frame), self.value(node.index, frame)
        with self.solver.cells.trying(Effort.CALLEE if says(b.chain(node), "telling") else Effort.GLANCE):
            found = containers.lookup(self, holder, key, one(None), Call(node, frame))
        return self.selection.keep_part(holder, found)

    def field(self, holder: Object, name: str) -> Value:
        return self.selection.own_field(holder, name, self.objects.field(holder, name))

    def put(self, holder: Atom, key: Atom, value: Value, *, is_certain: bool = True) -> None:
        self.objects.put(holder, key, value, is_certain=is_certain)

    def construct(self, kind: Type, call: Call) -> Value:
        return self.objects.construct(kind, call)

    def since(self, serial: int) -> Condition:
        """The condition of getting here, from the frame that was running at that time."""
        condition = TRUE
        for frame in self.stack():
            condition = self.diagrams.both(
                self.diagrams.both(condition, frame.set_aside), self.diagrams.brief(frame.condition)
            )
            if frame.serial <= serial:
                break
        return condition

    def is_unsure_since(self, serial: int) -> bool:
        for frame in self.stack():
            if frame.is_unsure or frame.serial <= serial:
                return frame.is_unsure
        return False

    def note_use(self, node: b.Node, use: str) -> None:
        """What becomes of a call's result: it is dropped, tested, returned, or bound to this name."""
        if type(node) is b.Await:
            node, use = node.value, f"awaited {use}"
        elif use == "dropped" and type(node) is b.Call and last_name(node.callee) in methods("starts_task"):
            self._uses.update((id(task), "started") for task in node.arguments)
        self._uses[id(node)] = use

    def use_of(self, node: b.Node) -> str:
        return self._uses.get(id(node), "")

    def is_awaited(self, call: b.Node, caller: Activation) -> bool:
        use = self.use_of(call)
        if use in ("", "returned", "started", "entered") or use.startswith("awaited"):
            return True
        if use == "dropped":
            return not caller.code.language.lazy_async
        return use != "tested" and not idioms.is_only_tested(use, caller.code)

    def test(self, node: b.Node, frame: Frame) -> Condition:
        for part in (node, *node.operands) if type(node) is b.Operation else (node,):
            self.note_use(part, "tested")
        holds = super().test(node, frame)
        is_unlisted = type(node) is b.Operation and (node.operator, holds) in (("in", FALSE), ("not in", TRUE))
        if is_unlisted and self.selection.doubts_settings and not self.hold:
            listed = self.decide(Data(OVERRIDE), Call(node, frame))
            holds = self.diagrams.negate(listed) if holds else listed
        elif holds > TRUE and not self.hold and idioms.mentions_remote(node):
            holds = self._unless_remote(holds)
        self.lookups.tested(node, frame, holds)
        return holds

    def _unless_remote(self, holds: Condition) -> Condition:
        """A name that the tree spells is in no server's list."""
        if says(self.selection.name, "remote") or self.selection.doubts_settings:
            return holds
        logic = self.diagrams
        if not logic.holds_by_default(holds):
            return FALSE
        return holds if logic.holds_by_default(logic.negate(holds)) else TRUE

    def value(self, node: b.Node, frame: Frame) -> Value:
        if id(node) in self.selection.subjects:
            return one(Chosen(self.selection.name))
        value = self.evaluate(node, frame)
        if Cell in map(type, value):
            is_telling = getattr(frame, "is_about_permission", False) or says(b.chain(node), "telling")
            with self.solver.cells.trying(Effort.CALLEE if is_telling else Effort.GLANCE):
                value = self.force(value)
            if self.hold and not is_telling and list(value) == [None]:  # Something unseen may have filled it.
                value = value | unknown()
        value = self.selection.only_name(self.selection.doubted(last_name(node), value))
        if len(value) > 1 and (self.hold < Hold.BRANCH or getattr(frame, "serves_permission", False)):
            self.recorder.note_verdict(value, Call(node, frame))
        return questions.heard(self, value, node, frame)

    def thoroughly(self, value: Value) -> Value:
        with self.solver.cells.trying(Effort.REGISTRY):
            value = self.force(value)
            for atom in value:
                if type(atom) is Object and not atom.kind and atom.entries is None:
                    self.solver.entries(atom)
            return value

    def folds_texts(self) -> bool:
        """A walk meets many messages, and few names."""
        return self.top is not None and self.top.code.routine.name in keys("tool_name")

    def identity(self, value: Value) -> Hashable:
        return self.decider.identity(value)

    def decide(self, about: Data, at: Call, identity: Hashable = None) -> Condition:
        return self.decider.decide(about, at, identity)

    def alternatives(self, options: list[Value], about: Data, at: Call) -> Value:
        """Where no check lies, it does not matter which was picked."""
        if getattr(at.frame, "is_exact", True) or about.origin & (REPLY | OVERRIDE):
            return super().alternatives(options, about, at)
        return self.union(*options)

    def may_be_guarded(self) -> bool:
        return any(self.diagrams.may_guard(frame.condition) for frame in self.stack())

    def note_resolver(self, argument: str, site: Site) -> None:
        self.resolved.append((argument, site))
        self.walk.resolvers.setdefault(argument, site)

    def under(self, condition: Condition, frame: Frame, compute: Callable[[], Result]) -> Result:
        if condition == TRUE or type(frame) is not Activation:
            return compute()
        logic, before = self.diagrams, frame.condition
        frame.condition = taken = logic.both(before, condition)
        frame.open_operands += 1
        result = compute()
        frame.open_operands -= 1
        if frame.condition != taken:
            before = logic.either(frame.condition, logic.both(before, logic.negate(condition)))
        frame.condition = before
        return result

    def each_round(self, clause: b.Clause, frame: Frame) -> Iterator[tuple[Frame, Condition]]:
        assert type(frame) is Activation
        names = [last_name(part) for part in b.walk(clause.target)]
        hidden = {name: frame.variables[name] for name in names if name in frame.variables}
        for value, present in rounds_of(self, clause.source, frame):
            self.runner.assign(clause.target, value, frame)
            yield frame, present
        frame.variables |= hidden

    def awaited(self, node: b.Await, frame: Activation) -> Value:
        return questions.awaited(self, node, self.evaluate(node.value, frame), frame)

    def yielded(self, node: b.Yield, frame: Activation) -> Value:
        value = self.evaluate(node.value, frame) if node.value else one(None)
        if type(node.value) is b.Spread:
            frame.yielded = self.union(frame.yielded, containers.elements(self, value, Call(node, frame)))
            return self.lift(value, lambda made: (getattr(made, "entries", None) or {}).get(RETURNED) or one(made))
        frame.yielded = self.union(frame.yielded, self.guard(value, frame.condition))
        if type(node.value) is b.Name:
            questions.handed_out(self, value, Call(node, frame))
        return unknown() if self.use_of(node) in ("", "dropped") else questions.sent_back(self, node, frame)

    def selected(self, name: Atom, names: Iterable[Atom], found: Value, at: Call) -> Value:
        return self.lookups.selected(name, names, found, at)

    def kind_tested(self, value: Value, kinds: Value, holds: Condition, at: Call) -> Condition:
        return self.lookups.kind_tested(value, kinds, holds, at)

    def holding(self, hold: Hold, frame: Activation, line: int) -> AbstractContextManager[None]:
        """Within this, the code is the tool's own, that far."""
        return self._holding(hold, frame, line) if hold else _AS_BEFORE

    @contextmanager
    def _holding(self, hold: Hold, frame: Activation, line: int) -> Iterator[None]:
        saved, steps = self.selection.save(), self.steps
        if not self.selection.raise_hold(hold, frame, line):
            yield
            return
        if hold >= Hold.BRANCH:
            self.acted_at = 0
            self.recorder.record("handler", Call(b.Opaque(line), frame), "runs the tool")
            self.walk.guards += [outer.catching[-1] for outer in self.stack() if outer.catching][:1]
        for outer in self.stack() if hold == Hold.HANDLER else ():
            outer.variables[DISPATCHED] = one(None)
        yield
        self._steps_in_tools += (self.steps - steps) * (saved.hold < Hold.BRANCH <= hold)
        self.selection.restore(saved)

    def is_plain(self, value: Value) -> bool:
        """Whether it has nothing to do with the call that is being walked."""
        for atom, condition in value.items():
            if condition != TRUE or type(atom) is Chosen or self.selection.is_chosen(atom):
                return False
            if type(atom) is Data and atom.origin & (MODEL | REPLY):
                return False
            if not self.objects.holders.isdisjoint(atom.value if type(atom) is Cell else (atom,)):
                return False
            if type(atom) is Object and (atom.entries is not None or atom in self.objects.changes):
                return False
            if type(atom) is Closure and type(atom.outer) is Activation:
                return False
            if type(atom) is Partial and type(atom.call.frame) is Activation:
                return False
        return True

    def call(self, node: b.Call, frame: Activation) -> Value:
        if type(node.callee) is b.Attribute and node.callee.name == "catch" and node.arguments:
            return self.runner.promise_catch(node.callee.base, node.arguments[0], frame)
        return super().call(node, frame)

    def perform(self, target: Value, method: str, call: Call) -> Value:
        frame, selection = call.frame, self.selection
        assert type(frame) is Activation
        name = method or last_name(getattr(call.node, "callee", None))
        if not frame.condition:
            return {}
        if call.keywords:
            call.keywords = {key: self.entry(key, given, call) for key, given in call.keywords.items()}
        target = self.lookups.as_object(target, method, call) if method else target
        if (result := relevance.stand_in(self, target, method, name, call)) is not None:
            return result
        if not self.hold and any(Chosen in map(type, given) for given in call.given()) and not says(name, "reporting"):
            target = self.thoroughly(target)
        with self.solver.cells.trying(Effort.GLANCE if method in methods("common") else Effort.CALLEE):
            is_solved, target = Cell in map(type, target), self.lookups.narrowed(self.force(target), call)
        if method and is_solved and list(target) == [None]:  # Something unseen must have filled it.
            target = one(Data(key=last_name(getattr(getattr(call.node, "callee", None), "base", None))))
        hold, events = selection.handling(target, name, method, call), len(self.walk.events)
        with self.holding(hold, frame, call.node.line):
            result = super().perform(target, method, call)
        if not selection.holds_chosen(target):
            return result
        if hold == Hold.HANDLER:
            has_acted = any(event.kind in ("process", "file") for event in self.walk.events[events:])
            return selection.output(result, has_acted=has_acted)
        selection.keep(result := selection.as_name(self.force(result)))
        return result

    def call_each(self, callees: Value, call: Call, run: Callable[[Atom], Value]) -> Value:
        if len(callees) > 1 and len(outer := wrappers.outermost(self, callees, self._wrapping)) < len(callees):
            depth = len(self._wrapping)
            self._wrapping += outer
            self.selection.dependence += 1
            result = self._call_each(outer, call, run)
            del self._wrapping[depth:]
            return result
        return self._call_each(callees, call, run)

    def _call_each(self, callees: Value, call: Call, run: Callable[[Atom], Value]) -> Value:
        if len(callees) == 1:
            return run(next(iter(callees)))
        for callee in callees:  # Any other that fits a client's interface is a client too, or is not meant.
            if type(callee) is Closure and self.selection.is_client(callee.code.routine, call):
                return run(callee)
        callees = self.lookups.by_function_name(callees)
        is_verdict = not self.hold or self.program.may_matter(last_name(getattr(call.node, "callee", None)))
        is_verdict = is_verdict or self.selection.holds_chosen(callees)
        if is_verdict and len(callees) < _MOST_CALLEES and list(callees.values()).count(TRUE) > 1:
            callees = self.alternatives([{atom: condition} for atom, condition in callees.items()], ANY, call)
        return self.union(*[self.guard(self.under(c, call.frame, partial(run, a)), c) for a, c in callees.items()])

    def outside(self, callee: Data, receiver: Value, call: Call) -> Value:
        result = effects.outside(self, callee, receiver, call)
        return self.lift(result, self.read_data) if callee.key == "group" else result

    def invoke(self, function: Closure, call: Call) -> Value:
        # The handler may have been put in a record of the dispatcher's own.
        is_named = says(last_name(getattr(call.node, "callee", None)), "running")
        is_handler = (is_named and not self.hold and self.selection.is_chosen(function)) or (
            self.hold < Hold.BRANCH and self.lookups.is_namesake(function, call)
        )
        if not is_handler or type(call.frame) is not Activation:
            return self._invoker.invoke(function, call)
        with self.holding(Hold.HANDLER, call.frame, call.node.line):
            return self._invoker.invoke(function, call)
