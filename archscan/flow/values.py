"""Which functions, classes, objects and constants may reach an expression, whatever the order of the run.

No start-up is simulated. A question is answered backwards from the expression, so the cost follows what is asked and
not the size of the tree.
"""

from __future__ import annotations

import builtins
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

from archscan.flow import calling, catalogue, containers, loading, members
from archscan.flow.atoms import (
    ANY,
    MODEL,
    REPLY,
    SETTING,
    Atom,
    Call,
    Cell,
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
from archscan.flow.cells import Cells
from archscan.flow.code import Binding, Code, Statement
from archscan.flow.conditions import MAYBE, TRUE, Condition, Logic
from archscan.flow.contexts import Contexts
from archscan.flow.evaluator import Evaluator
from archscan.flow.heap import Heap
from archscan.flow.models import is_plain_data, keys, says
from archscan.flow.program import Program, holds_many, takes_class
from archscan.link.entities import External, Routine, Type
from archscan.link.resolver import Namespace
from archscan.link.symbols import Symbol, Variable
from archscan.model import body as b

Made = TypeVar("Made")
_DEEPEST_CALL = 9
_MOST_DATA = 4  # Kinds of unknown data in one value, past which they are merged.
_MOST_ASIDE = 100  # Cells.
_MOST_FOR_DATA = 150
_MOST_ALIKE = 3
_MOST_NAMES = 60
_MOST_ATOMS = 1500


class Solver(Evaluator):
    def __init__(self, program: Program) -> None:
        super().__init__(program, Logic())
        self.solver = self
        self.cells = Cells()
        self.read = self.cells.read
        self.contexts = Contexts(self)
        self.heap = Heap(self)
        self.clients: set[Routine] = set()  # Functions whose result is the model's reply.
        self._made: dict[Hashable, Any] = {}

    def once(self, key: Hashable, make: Callable[[], Made]) -> Made:
        if key not in self._made:
            self._made[key] = make()
        made: Made = self._made[key]
        return made

    def cell(self, key: Hashable, compute: Callable[[], Value]) -> Cell:
        return self.cells.at(key, lambda: _widened(self._merged(self.force(compute()))))

    def _merged(self, value: Value) -> Value:
        if len(value) <= _MOST_ALIKE:
            return value
        counts = Counter(atom.kind for atom in value if type(atom) is Object and atom.kind)
        many = {
            k for k, n in counts.items() if n > _MOST_ALIKE and says(k.name, "plain_class") and not says(k.name, "tool")
        }
        return (
            {self.heap.generic(a.kind) if type(a) is Object and a.kind in many else a: TRUE for a in value}
            if many
            else value
        )

    def frame(
        self,
        code: Code,
        outer: Frame | None,
        receiver: Value | None = None,
        call: Call | None = None,
        pins: dict[Binding, Atom] | None = None,
    ) -> Frame:
        called = call and (id(call.node), call.frame, call.signature())
        key = (code, outer, tuple(receiver or ()), called, tuple(pins.items()) if pins else ())
        depth = call.frame.depth + 1 if call else 0
        return self.once(key, lambda: Frame(code, outer, receiver or {}, call, pins or {}, depth))

    def free(self, code: Code, within: Frame | None = None, receiver: Value | None = None) -> Frame:
        """The frame for all calls of `code`. Where it lies inside the code of `within`, that is its scope."""
        scope = within
        while scope and scope.code is not code:
            scope = scope.outer
        if scope:
            return scope
        outer = self.free(code.parent, within, None if code.receiver else receiver) if code.parent else None
        return self.frame(code, outer, receiver if code.receiver else None)

    def defer(self, node: b.Node, frame: Frame) -> Value:
        if type(node) is b.Const:
            return {node.value: TRUE}
        frame = self.contexts.needed(node, frame)
        cell = self.cell((id(node), frame), lambda: self.evaluate(node, frame))
        cell.node, cell.frame = node, frame
        return {cell: TRUE}

    def solve(self, node: b.Node, frame: Frame) -> Value:
        return self.force(self.defer(node, frame))

    def glance(self, node: b.Node, frame: Frame, most: int = _MOST_ASIDE) -> Value:
        """For a side question, such as whether a statement is about some object at all."""
        return self.cells.bounded(lambda: self.solve(node, frame), unknown(), most)

    def search(self, compute: Callable[[], Made], otherwise: Made, *names: str) -> Made:
        """For one place among many that may add to an answer. Unless it is named for code, it holds plain data."""
        is_telling = any(says(name, topic) for name in names for topic in ("telling", "code", "plug_in"))
        return self.cells.bounded(compute, otherwise, 0 if is_telling or self.cells.is_direct() else _MOST_FOR_DATA)

    def bindings(self, node: b.Name, frame: Frame) -> tuple[Frame | None, Sequence[Binding]]:
        """What may have bound a name, and in which frame. Nothing for a name that its module must be asked about."""
        if reaching := frame.code.index.reaching.get(id(node)):
            return frame, reaching
        return self._outer_bindings(
            node.name, frame if (frame.outer or frame.pins) and not frame.code.kind else frame.outer
        )

    def _outer_bindings(self, name: str, scope: Frame | None) -> tuple[Frame | None, Sequence[Binding]]:
        while scope and (scope.outer or scope.pins):
            if found := scope.code.index.bindings.get(name):
                return scope, found
            scope = scope.outer
        return None, ()

    def name(self, node: b.Name, frame: Frame) -> Value:
        if frame.code.kind and frame.code.language.has_unbound_methods and node.name in frame.code.kind.methods:
            return self.defined(frame.code.kind.methods[node.name])
        value = self._named(node.name, frame.code.routine, *self.bindings(node, frame))
        if frame.pins and (earlier := frame.code.index.wrapped.get(id(node))):  # That round had another element.
            any_round = self.frame(frame.code, frame.outer, frame.receiver, frame.call)
            return self.union(value, self.variable(any_round, node.name, earlier))
        return value

    def outer_name(self, name: str, routine: Routine, scope: Frame | None) -> Value:
        """A name that `routine` takes from `scope` or from further out."""
        owner, bindings = self._outer_bindings(name, scope)
        if owner is None:
            return self._named(name, routine, None, ())
        return one(self.cell((owner, name, "outer"), partial(self._named, name, routine, owner, bindings)))

    def _named(self, name: str, routine: Routine, scope: Frame | None, bindings: Sequence[Binding]) -> Value:
        symbols = self.program.symbols
        if scope is None:
            while routine.parent and name not in routine.defines:
                routine = routine.parent
            found = routine.defines[name] if routine.parent else symbols.top_level(routine.path, name)
            if name in ("__name__", "__package__") and found is None:
                return dict.fromkeys((loading.dotted_name(routine.path, name), "__main__"), TRUE)
            return self.symbol(found) if found is not None else self._undefined(name, routine)
        value = self.variable(scope, name, bindings)
        if list(value) == [None] and symbols.is_imported(routine.path, name):
            return self.symbol(symbols.top_level(routine.path, name))
        return value

    def _undefined(self, name: str, user: Routine) -> Value:
        """A built-in, or else what was put among the module's names while it ran."""
        if self.program.analysis.language(user.path).family != "python" or name[:1] == "$" or hasattr(builtins, name):
            return one(Data(0, name))
        kinds = self.program.classes_named.get(name, ())
        return one(kinds[0] if len(kinds) == 1 else Data(key=name))

    def variable(self, scope: Frame, name: str, bindings: Sequence[Binding]) -> Value:
        if is_plain_data(name) and scope.outer and not self.program.is_object(scope.code.routine, name):
            return unknown()
        if pinned := [scope.pins[binding] for binding in bindings if binding in scope.pins]:
            return dict.fromkeys(pinned, TRUE)
        found = [self.read(self.cell((bound, scope), partial(self._bound, bound, scope))) for bound in bindings]
        if name:
            found.append(self.read(self.cell((scope, name), partial(self._rebound, scope, name))))
        value = self.union(*found)
        self.heap.note_holder(value, name, scope)
        return value

    def _bound(self, binding: Binding, scope: Frame) -> Value:
        statement, routine = binding.statement, scope.code.routine
        if statement is None:
            return self.receiver(scope) if binding.name == scope.code.receiver else self._parameter(binding.name, scope)
        is_one_of_many = len(scope.code.index.bindings.get(binding.name, ())) > 1
        if scope.call and is_one_of_many and not self.contexts.may_run(statement, scope):
            return {}
        if scope.pins and not scope.outer and not statement.in_loop:
            return self.variable(self.free(scope.code), binding.name, [binding])
        if type(statement.node) is b.FunctionValue and not scope.outer:
            return self.defined(self.program.symbols.routines[routine.path][statement.node.index])
        value = self.contexts.values(statement, scope) if statement.in_loop else self.solve(statement.node, scope)
        return self.typed(value, routine.path, lambda: self.program.local_annotation(routine, binding.name))

    def _rebound(self, scope: Frame, name: str) -> Value:
        found = []
        for code in self.program.rebinding(scope.code, name):
            for binding in code.index.rebindings[name]:
                if binding.statement:
                    found.append(self.contexts.values(binding.statement, self.free(code, scope)))
        return self.union(*found)

    def _parameter(self, name: str, scope: Frame) -> Value:
        code, routine = scope.code, scope.code.routine
        default = next((p.default for p in code.body.parameters if p.name == name), None)
        absent = self.defer(default, scope.outer or scope) if default else one(None)
        if scope.call:
            value = self.force(self.arguments(scope).get(name, absent))
        elif name in keys("tool_call_names"):
            value = unknown(MODEL)
        elif not default and self.program.is_singleton(routine.path, self.program.local_annotation(routine, name)):
            value = unknown()
        else:
            value = self.search(
                partial(self._given, code.index.parameters[name], scope), {}, name, routine.outline.qualname
            )
            value = value or self.union(self.force(absent) if default else {}, unknown())
        return self.typed(value, routine.path, lambda: self.program.local_annotation(routine, name))

    def _given(self, parameter: Binding, scope: Frame) -> Value:
        return self.union(*[self.variable(frame, "", [parameter]) for frame in self.contexts.callers(scope)])

    def arguments(self, frame: Frame) -> dict[str, Value]:
        call = frame.call
        return self.once((frame, "bound"), lambda: calling.bind(self, frame.code, frame.receiver, call) if call else {})

    def receiver(self, frame: Frame) -> Value:
        if given := frame.receiver or self.arguments(frame).get(frame.code.receiver):
            return self.force(given)
        routine = frame.code.routine
        owner = frame.code.kind or routine.owner
        if owner is None:
            return self.heap.literal_of(routine, frame)
        kinds = [k for k in (owner, *owner.descendants()) if frame.code.kind or k.method(routine.name) is routine]
        if takes_class(routine):
            return dict.fromkeys(kinds[routine.name == "__init_subclass__" :], TRUE)
        found = self.heap.instances(owner)
        return {atom: TRUE for atom in found if getattr(atom, "kind", None) in kinds} or found

    def typed(self, value: Value, path: str, annotation: Callable[[], str]) -> Value:
        """Where a value could not be followed, its declared type stands in."""
        vague = [atom for atom in value if type(atom) is Data and not atom.kind]
        if (value and not vague) or any(atom.origin & REPLY for atom in vague) or not (text := annotation()):
            return value
        kinds, chain = self.program.declared(path, text)
        if not kinds:
            linked: dict[Atom, Atom] = {a: Data(a.origin, chain, a.key) for a in vague if chain and not a.chain}
            return {linked.get(atom, atom): condition for atom, condition in value.items()}
        rest = {atom: condition for atom, condition in value.items() if atom not in vague}
        if origin_of(value, depth=0) & MODEL:
            return rest | {Data(atom.origin, "", atom.key, kinds[0]): value[atom] for atom in vague}
        records = [kind for kind in kinds if kind.outline.fields or kind.methods or kind.subclasses]
        records = [kind for kind in records if not members.is_enumeration(kind) and not self.program.is_shape(kind)]
        if not records or any(type(atom) is Type or (type(atom) is Object and atom.kind) for atom in value):
            return value
        is_loaded = bool(origin_of(value, depth=0) & SETTING)
        found = self.union(*[self.heap.instances(kind, is_loaded=is_loaded) for kind in records])
        if holds_many(text):
            top = self.free(self.program.top(path))
            shape: Shape = "table" if holds_many(text) == "table" else "list"
            return rest | self.container(shape, Call(top.code.body, top), lambda: {ANY: found}, (text, *found))
        return rest | found

    def symbol(self, symbol: Symbol | None) -> Value:
        if isinstance(symbol, Routine):
            scope = self.free(self.program.code(symbol.parent or symbol))
            if next(self.program.rebinding(scope.code, symbol.name), None) is None:
                return self.defined(symbol)
            others = self.cell((scope, symbol.name), partial(self._rebound, scope, symbol.name))
            return self.union(self.defined(symbol), one(others))  # A default that a setter replaces.
        if isinstance(symbol, Variable):
            scope, name = self.free(self.program.code(symbol.scope)), symbol.name
            return one(self.cell((scope, name, "global"), partial(self._global, scope, name)))
        return one(Data(0, symbol.name) if isinstance(symbol, External) else ANY if symbol is None else symbol)

    def _global(self, scope: Frame, name: str) -> Value:
        routine = scope.code.routine
        module = self.program.symbols.imports.namespace_of(routine.path)
        value = self.variable(scope, name, scope.code.index.bindings.get(name, []))
        value = self.union(value, self.force(one(self.stored(module, name))))
        return self.typed(value, routine.path, lambda: self.program.local_annotation(routine, name)) or unknown()

    def module_member(self, module: Namespace, name: str) -> Value:
        symbols = self.program.symbols
        found = symbols.member(module, name)
        if found is None and isinstance(supplier := symbols.member(module, "__getattr__"), Routine):
            scope = self.free(self.program.top(supplier.path))
            return self.apply(self.defined(supplier), Call(scope.code.body, scope, [one(name)]))
        return self.symbol(found)

    def defined(self, routine: Routine) -> Value:
        """A function as its decorators leave it."""
        scope = self.free(self.program.code(routine.parent or routine))
        steps = self.program.definition(routine)
        return self.defer(steps[-1], scope) if len(steps) > 1 else one(Closure(self.program.code(routine), scope))

    def class_field(self, kind: Type, name: str) -> Cell:
        return self.cell((kind, name), partial(self.heap.class_field, kind, name))

    def stored(self, holder: Atom, name: str) -> Cell:
        return self.cell((holder, name, "stored"), partial(self.heap.stored, holder, name))

    def field(self, holder: Object, name: str) -> Value:
        return one(self.cell((holder, name), partial(self.heap.field, holder, name)))

    def catalogue(self) -> Cell:
        return self.cell("catalogue", partial(catalogue.tools_of, self))

    def handler_tables(self) -> Cell:
        return self.cell("handler tables", partial(catalogue.handler_tables, self))

    def handler_of(self, tool: str) -> Cell:
        return self.cell(("handler", tool), partial(catalogue.handler_of, self, tool))

    def first_field(self, holder: Object, name: str) -> Cell:
        return self.cell((holder, name, "first"), partial(self.heap.first_field, holder, name))

    def entries(self, holder: Object) -> Entries:
        return self.heap.entries(holder)

    def container(self, shape: Shape, at: Call, build: Callable[[], Entries], tag: Hashable = None) -> Value:
        made = self.once((id(at.node), at.frame, shape, tag), lambda: Object(shape, at.node, at.frame))
        made.build = build
        return one(made)

    def construct(self, kind: Type, call: Call) -> Value:
        key = (kind, id(call.node), call.frame, call.signature())
        return one(self.once(key, lambda: Object("instance", call.node, call.frame, kind, call)))

    def partial_of(self, callee: Value, call: Call) -> Partial:
        return self.once((id(call.node), call.frame, *callee), lambda: Partial(callee, call))

    def invoke(self, function: Closure, call: Call) -> Value:
        code = function.code
        if code.is_routine and code.routine in self.clients:
            return unknown(MODEL)
        caller: Frame | None = call.frame
        while caller and caller.code is not code:
            caller = caller.call.frame if caller.call else None
        if not caller and code.is_routine and self.program.merges_data(code.routine):
            return self.union(unknown(SETTING), *call.arguments[: len(call.arguments) == 2])  # The defaults stay.
        if caller or call.frame.depth >= _DEEPEST_CALL:
            return {} if caller else unknown(SETTING)
        frame = self.frame(code, function.outer, dict.fromkeys(function.receiver, TRUE), call)
        return self.read(self.cell(frame, partial(self._result, frame)))

    def _result(self, frame: Frame) -> Value:
        code, outline = frame.code, frame.code.routine.outline
        if code.index.yields:
            yielded = partial(self._values_of, code.index.yields, frame)
            return containers.listing(self, Call(code.body, frame), yielded)
        value = self._values_of(code.index.results, frame) if code.index.results else {}
        if code.is_routine:
            value = self.typed(value, code.routine.path, lambda: outline.returns.partition(", error")[0])
        return value or ({} if code.index.results else one(None) if code.body.statements else unknown())

    def _values_of(self, statements: list[Statement], frame: Frame) -> Value:
        contexts = self.contexts
        possible = [s for s in statements if s.in_loop or contexts.may_run(s, frame)]
        return self.union(*[contexts.values(s, frame) if s.in_loop else self.solve(s.node, frame) for s in possible])

    def outside(self, callee: Data, receiver: Value, call: Call) -> Value:
        if isinstance(call.node, b.Call) and call.arguments and type(call.node.arguments[0]) is b.FunctionValue:
            return call.arguments[0]  # A library's decorator is taken to keep what the function does.
        return super().outside(callee, receiver, call)

    def decide(self, about: Data, at: Call, identity: Hashable = None) -> Condition:
        return MAYBE

    def test(self, node: b.Node, frame: Frame) -> Condition:
        """Only a context can settle a test, so others are not solved."""
        if not self.contexts.bears_on(node, frame):
            return MAYBE
        return self.cells.bounded(partial(super().test, node, frame), MAYBE, _MOST_ASIDE)

    def each_round(self, clause: b.Clause, frame: Frame) -> Iterator[tuple[Frame, Condition]]:
        for binding in frame.code.index.targets.get(id(clause), ()):
            atoms = list(self.solve(binding.statement.node, frame)) if binding.statement else []
            most = _MOST_NAMES if all(isinstance(atom, str) for atom in atoms) else _MOST_ALIKE
            if len(atoms) > most and binding.statement and not self.contexts.is_about_tools(binding.statement, atoms):
                yield frame, TRUE
                continue
            for atom in atoms:
                yield self.contexts.pinned(frame, binding, atom), TRUE


def _widened(value: Value) -> Value:
    data = [atom for atom in value if type(atom) is Data]
    if len(data) > _MOST_DATA and any(not atom.chain or "(" in atom.chain for atom in data):
        value = {atom: TRUE for atom in value if type(atom) is not Data} | unknown(origin_of(value, depth=0))
    return dict.fromkeys(list(value)[:_MOST_ATOMS], TRUE) | (unknown() if len(value) > _MOST_ATOMS else {})
