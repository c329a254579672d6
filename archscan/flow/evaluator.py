"""What expressions mean. The solver and the walker share this, and differ in how they keep variables and objects."""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial, reduce
from typing import TYPE_CHECKING, Any, TypeVar

from archscan.flow import calling, containers, members
from archscan.flow.atoms import (
    ANY,
    ARGUMENT,
    CONSTANTS,
    COUNT,
    DERIVED,
    MODEL,
    OUTPUT,
    OVERRIDE,
    PRESENT,
    REPLY,
    Atom,
    Call,
    Cell,
    Chosen,
    Closure,
    Data,
    Entries,
    Frame,
    Member,
    Object,
    Partial,
    Shape,
    Value,
    derived,
    one,
    origin_of,
    unknown,
)
from archscan.flow.conditions import FALSE, TRUE, Condition, Logic
from archscan.flow.models import says
from archscan.flow.program import Program
from archscan.link.entities import Type
from archscan.model import body as b

if TYPE_CHECKING:
    from archscan.flow.values import Solver

Result = TypeVar("Result")
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_BITWISE = {"|": operator.or_, "&": operator.and_, "~": operator.or_, "<<": lambda n, by: n << min(max(by, 0), 64)}
_TESTS = frozenset({"not", "==", "!=", "in", "not in", *_ORDERINGS})
_LONGEST_TEXT = 200  # Of a string that is worth computing. Names are short.
_MOST_TEXTS = 200


class Evaluator(ABC):
    solver: Solver

    def __init__(self, program: Program, logic: Logic) -> None:
        self.program = program
        self.logic = logic
        self.steps = 0
        self.unwrapping: list[Atom] = []  # The wrappers whose functions are being called.
        self._rules: dict[type, Callable[[Any, Any], Value]] = {
            b.Name: self.name,
            b.Const: lambda node, frame: {node.value: TRUE},
            b.Attribute: self._attribute,
            b.Call: self.call,
            b.Index: self._index,
            b.Operation: self._operation,
            b.Text: lambda node, frame: self.concatenate([self.defer(part, frame) for part in node.parts]),
            b.Choice: self._choice,
            b.Items: partial(containers.of_items, self),
            b.Table: partial(containers.of_table, self),
            b.Comprehension: partial(containers.of_comprehension, self),
            b.Slice: partial(containers.sliced, self),
            b.Spread: lambda node, frame: self.evaluate(node.value, frame),
            b.Await: self.awaited,
            b.Yield: self.yielded,
            b.Assign: self.assigned,
            b.Lambda: lambda node, frame: one(Closure(frame.code.of_lambda(node), frame)),
            b.FunctionValue: self._function,
        }

    @abstractmethod
    def name(self, node: b.Name, frame: Any) -> Value: ...

    @abstractmethod
    def defer(self, node: b.Node, frame: Frame) -> Value:
        """The value of an argument or an entry, which nobody may ever read."""

    @abstractmethod
    def entries(self, holder: Object) -> Entries: ...

    @abstractmethod
    def field(self, holder: Object, name: str) -> Value: ...

    @abstractmethod
    def container(self, shape: Shape, at: Call, build: Callable[[], Entries], tag: Hashable = None) -> Value:
        """A new one. `tag` tells apart several that one expression makes."""

    @abstractmethod
    def invoke(self, function: Closure, call: Call) -> Value: ...

    @abstractmethod
    def construct(self, kind: Type, call: Call) -> Value: ...

    @abstractmethod
    def decide(self, about: Data, at: Call, identity: Hashable = None) -> Condition:
        """The outcome of a test that constants do not settle. Tests with one identity come out the same."""

    @abstractmethod
    def each_round(self, clause: b.Clause, frame: Frame) -> Iterator[tuple[Frame, Condition]]:
        """A frame for each element of a comprehension's source."""

    def outside(self, callee: Data, receiver: Value, call: Call) -> Value:
        """A call that leaves the tree, or that could not be resolved."""
        return calling.result_of(callee, receiver, call)

    @abstractmethod
    def receiver(self, frame: Any) -> Value: ...

    def owns(self, frame: Frame) -> bool:
        """Whether the frame is of this evaluator's making."""
        return True

    def member(self, holder: Atom, name: str, at: Call) -> Value:
        return members.member(self, holder, name, at)

    def perform(self, target: Value, method: str, call: Call) -> Value:
        """A call that the source spells: of `target` itself, or of its method."""
        return self.call_method(target, method, call) if method else self.apply(target, call)

    def apply(self, callee: Value, call: Call) -> Value:
        return calling.apply(self, callee, call)

    def call_method(self, receiver: Value, name: str, call: Call) -> Value:
        return calling.call_method(self, receiver, name, call)

    def call_each(self, callees: Value, call: Call, run: Callable[[Atom], Value]) -> Value:
        return self.lift(callees, run)

    def instantiate(self, kind: Type, call: Call) -> Value:
        return calling.instantiate(self, kind, call)

    def partial_of(self, callee: Value, call: Call) -> Partial:
        return Partial(callee, call)

    def under(self, condition: Condition, frame: Frame, compute: Callable[[], Result]) -> Result:
        return compute()

    def put(self, holder: Object, key: Atom, value: Value) -> None:  # noqa: B027
        """Changes a container or a field."""

    def depends_on_name(self) -> None:  # noqa: B027
        """Hears that the tool's name was taken apart."""

    def is_running_tool(self) -> bool:
        """Whether the call at hand is the one that runs the tool."""
        return False

    def as_tool_name(self, key: Data, table: Entries) -> Atom:
        return key

    def lists_tools(self, table: Object) -> bool:
        """Whether some of its keys may be names of tools."""
        return True

    def entry(self, key: Atom, value: Value, at: Call) -> Value:
        """What a record that is being made, or a call, holds under a key."""
        return value

    def has_stored(self, field: str) -> bool:
        """Whether the harness has put its own records of the call in such a field."""
        return False

    def searched(self, elements: Value, at: Call) -> Value:
        """What a search for one element goes through."""
        return elements

    def read_data(self, data: Data) -> Value:
        return {data: TRUE}

    def selected(self, name: Atom, names: Iterable[Atom], found: Value, at: Call) -> Value:
        """Hears of each lookup: by what, among which keys, with what result."""
        return found

    def kind_tested(self, value: Value, kinds: Value, holds: Condition, at: Call) -> Condition:
        """Hears of each test of a value's class, and gives its outcome."""
        return holds

    def awaited(self, node: b.Await, frame: Any) -> Value:
        return self.evaluate(node.value, frame)

    def yielded(self, node: b.Yield, frame: Any) -> Value:
        return unknown()

    def assigned(self, node: b.Assign, frame: Any) -> Value:
        return self.evaluate(node.value, frame)

    def opaque(self, node: b.Node, frame: Frame) -> Value:
        return unknown()

    def evaluate(self, node: b.Node, frame: Frame) -> Value:
        """May hold cells. `value` solves them."""
        self.steps += 1
        return self._rules.get(type(node), self.opaque)(node, frame)

    def value(self, node: b.Node, frame: Frame) -> Value:
        return self.force(self.evaluate(node, frame))

    def force(self, value: Value) -> Value:
        for atom in value:
            if type(atom) is Cell:
                break
        else:
            return value
        if len(value) == 1 and value[atom] == TRUE:
            return self.solver.read(atom)
        return self.lift(value, lambda atom: self.solver.read(atom) if type(atom) is Cell else {atom: TRUE})

    def thoroughly(self, value: Value) -> Value:
        """`force`, for what the tool's name is looked up in."""
        return self.force(value)

    def lift(self, value: Value, compute: Callable[[Any], Value]) -> Value:
        """Joins what each atom gives, under that atom's condition."""
        if len(value) == 1:
            ((atom, condition),) = value.items()
            return compute(atom) if condition == TRUE else self.guard(compute(atom), condition)
        return self.union(*[self.guard(compute(atom), condition) for atom, condition in list(value.items())])

    def guard(self, value: Value, condition: Condition) -> Value:
        if condition == TRUE:
            return value
        both = self.logic.both
        return {atom: joint for atom, own in value.items() if (joint := both(condition, own))}

    def union(self, *values: Value) -> Value:
        if len(values) == 1 or (len(values) == 2 and not values[1]):
            return values[0]
        found: Value = {}
        for value in values:
            if not found:
                found = value.copy()
                continue
            for atom, condition in value.items():
                if (known := found.setdefault(atom, condition)) != condition:
                    found[atom] = self.logic.either(known, condition)
        return found

    def any_of(self, conditions: Iterable[Condition]) -> Condition:
        return reduce(self.logic.either, conditions, FALSE)

    def as_value(self, condition: Condition) -> Value:
        return {truth: held for truth, held in ((True, condition), (False, self.logic.negate(condition))) if held}

    def alternatives(self, options: list[Value], about: Data, at: Call) -> Value:
        """One of these, picked by something unknown."""
        found, left = [], TRUE
        for option in options[:-1]:
            picked = self.decide(about, at) if len(options) < 12 else TRUE
            found.append(self.guard(option, self.logic.both(left, picked)))
            left = self.logic.both(left, self.logic.negate(picked)) or left
        return self.union(*found, *(self.guard(option, left) for option in options[-1:]))

    def call(self, node: b.Call, frame: Any) -> Value:
        return calling.evaluate_call(self, node, frame)

    def _attribute(self, node: b.Attribute, frame: Frame) -> Value:
        return members.attribute(self, self.evaluate(node.base, frame), node.name, Call(node, frame))

    def _index(self, node: b.Index, frame: Frame) -> Value:
        holder = self.evaluate(node.base, frame)
        return containers.lookup(self, holder, self.value(node.index, frame), one(None), Call(node, frame))

    def _function(self, node: b.FunctionValue, frame: Frame) -> Value:
        routine = self.program.symbols.routines[frame.code.routine.path][node.index]
        if routine.outline.decorators and node is not (steps := self.program.definition(routine))[0]:
            return self.evaluate(steps[-1], frame)
        return one(Closure(self.program.code(routine), frame))

    def _choice(self, node: b.Choice, frame: Frame) -> Value:
        holds = self.test(node.test, frame)
        sides = ((node.then, holds), (node.otherwise, self.logic.negate(holds)))
        return self.union(*[self._value_if(c, side, frame) for side, c in sides if c])

    def _value_if(self, condition: Condition, node: b.Node, frame: Frame) -> Value:
        return self.guard(self.under(condition, frame, lambda: self.evaluate(node, frame)), condition)

    def _operation(self, node: b.Operation, frame: Frame) -> Value:
        sign = node.operator
        if sign in _TESTS:
            return self.as_value(self.test(node, frame))
        if sign in ("and", "or"):
            return self._short_circuit(node, frame)
        operands = [self.defer(operand, frame) for operand in node.operands]
        if sign in ("+", "|", "-", "&", "*") and (
            joined := containers.combined(self, sign, operands, Call(node, frame))
        ):
            return joined
        if sign in "|&" and any(type(atom) is bool for operand in operands for atom in operand):
            truths = [self.truth(self.force(operand), Call(node, frame)) for operand in operands]
            return self.as_value(reduce(self.logic.either if sign == "|" else self.logic.both, truths))
        if (folded := self._folded(node, operands)) is not None:
            return one(folded)
        if sign == "+" and not any(type(atom) in (int, float) for operand in operands for atom in operand):
            return self.concatenate(operands)
        if sign == "/" and not any(type(atom) in (int, float) for operand in operands for atom in operand):
            return one(derived(operands, "pathlib.Path()"))
        origin = origin_of(*operands)
        return unknown(origin | COUNT * (sign in "+-*/%" and not origin & ARGUMENT) | DERIVED)

    def _folded(self, node: b.Operation, operands: list[Value]) -> int | None:
        """Sets of flags, and the next place in a chain. Any other sum may be a counter."""
        is_step = (
            node.operator == "+"
            and self is not self.solver
            and all(type(o) in (b.Name, b.Const) for o in node.operands)
        )
        if not is_step and node.operator not in _BITWISE:
            return None
        atoms = [atom for operand in map(self.force, operands) for atom in operand]
        atoms = [0 if atom is None and not is_step else atom for atom in atoms]  # A field that was left out.
        numbers = [atom for atom in atoms if type(atom) is int]
        if not len(atoms) == len(numbers) == len(operands):
            return None
        folded: int = sum(numbers) if is_step else reduce(_BITWISE[node.operator], numbers)
        return ~folded if node.operator == "~" else folded

    def _short_circuit(self, node: b.Operation, frame: Frame) -> Value:
        logic, found, going = self.logic, [], TRUE
        stops_if = node.operator == "or"
        for operand in node.operands[:-1]:
            value = self.force(self.under(going, frame, partial(self.evaluate, operand, frame)))
            holds = self.truth(value, Call(operand, frame))
            stops = holds if stops_if else logic.negate(holds)
            kept = {_known_to_be(a, stops_if): c for a, c in value.items() if _truth_of(a) is not (not stops_if)}
            found.append(self.guard(kept, logic.both(going, stops)))
            if not (going := logic.both(going, logic.negate(stops))):
                return self.union(*found)
        return self.union(*found, self._value_if(going, node.operands[-1], frame))

    def concatenate(self, parts: list[Value]) -> Value:
        has_name = any(type(atom) is Chosen for part in parts for atom in part)
        if has_name or self.folds_texts():
            texts = [""]
            for part in parts:
                pieces = [str(p) if type(p) is int else p for p in self.force(part) if p is not None]
                known = [piece for piece in pieces if isinstance(piece, str) and len(piece) < _LONGEST_TEXT]
                if not known or len(known) < len(pieces) or len(texts) * len(known) > _MOST_TEXTS:
                    break
                texts = [text + piece for text in texts for piece in known]
            else:
                if not has_name or not any(" " in text for text in texts):  # A message about the tool is no name.
                    return dict.fromkeys(map(Chosen, texts) if has_name else texts, TRUE)
        data = derived(parts)
        is_filled = any(type(atom) is str and atom for part in parts for atom in part)
        return one(Data(data.origin | PRESENT * is_filled, "", data.key))

    def test(self, node: b.Node, frame: Frame) -> Condition:
        """The condition under which an expression counts as true."""
        logic = self.logic
        if type(node) is not b.Operation or node.operator not in (*_TESTS, "and", "or") or not node.operands:
            return self.truth(self.value(node, frame), Call(node, frame))
        sign, first = node.operator, node.operands[0]
        if sign == "not":
            return logic.negate(self.test(first, frame))
        if sign in ("and", "or"):
            going = TRUE
            for operand in node.operands:
                holds = self.under(going, frame, partial(self.test, operand, frame))
                if not (going := logic.both(going, holds if sign == "and" else logic.negate(holds))):
                    break
            return going if sign == "and" else logic.negate(going)
        left, at = self.value(first, frame), Call(node, frame)
        right = self.evaluate(node.operands[-1], frame) if "in" in sign else self.value(node.operands[-1], frame)
        if sign in _ORDERINGS:
            if (sets := containers.constant_sets(self, [left, right], at)) is not None:
                return int(_ORDERINGS[sign](*sets))
            left, right = self._by_default(left, at), self._by_default(right, at)
            return self.compare(left, right, partial(_ordered, _ORDERINGS[sign]), at)
        holds = containers.contains(self, right, left, at) if "in" in sign else self.equal(left, right, at)
        return logic.negate(holds) if sign in ("!=", "not in") else holds

    def _by_default(self, level: Value, at: Call) -> Value:
        """A threshold is the number that the tree ships, unless the user sets another."""
        shipped: Value = {atom: c for atom, c in level.items() if type(atom) is int}
        if len(shipped) != 1 or len(level) == 1 or origin_of(level) & (COUNT | MODEL | REPLY):
            return level
        return self.alternatives([{a: c for a, c in level.items() if a not in shipped}, shipped], Data(OVERRIDE), at)

    def truth(self, value: Value, at: Call) -> Condition:
        def judge(atom: Atom) -> Condition | Data:
            if type(atom) is Object and atom.shape != "instance" and not at.frame.code.language.has_object_literals:
                return containers.is_filled(self, atom)
            if type(atom) is Object and atom.kind and atom.kind.method("__bool__"):
                return self.truth(self.force(self.call_method(one(atom), "__bool__", Call(at.node, at.frame))), at)
            known = _truth_of(atom)
            return int(known) if known is not None else atom if type(atom) is Data else ANY

        return self.settle(value, judge, at, "true")

    def equal(self, left: Value, right: Value, at: Call) -> Condition:
        is_loose = at.frame.code.language.has_zero_values
        for ours, theirs in ((left, right), (right, left)):
            for atom in ours:
                if type(atom) is Chosen or (type(atom) is Data and atom.origin & MODEL):
                    self.selected(atom, theirs, {}, at)
        if list(right) == [None] and TRUE not in left.values() and None in left:
            return left[None]  # What took the place of a None is something.
        if Member in map(type, left) and any(type(o) is b.Const and o.value for o in getattr(at.node, "operands", ())):
            return FALSE
        mode = next(iter(right)) if len(right) == 1 else None
        is_setting = any(type(atom) is Data and not atom.origin & (MODEL | REPLY) for atom in left) or len(left) > 1
        if (
            type(mode) is str
            and is_setting
            and not origin_of(left) & (MODEL | REPLY)
            and all(c == TRUE for c in left.values())
            and "mode" in b.chain(getattr(at.node, "operands", [at.node])[0]).lower()
        ):
            if says(mode, "usual_mode"):
                return self.logic.negate(self.decide(Data(OVERRIDE), at, (self.identity(left), mode)))
            if says(mode, "strictest_mode"):
                return self.decide(Data(OVERRIDE), at, (self.identity(left), mode))
        return self.compare(left, right, partial(_equal, is_loose), at)

    def compare(self, left: Value, right: Value, relation: Callable[[Any, Any], bool | None], at: Call) -> Condition:
        def against(ours: Atom, theirs: Atom) -> Condition | Data:
            if (known := relation(ours, theirs)) is not None:
                return int(known)
            pair = [{ours: TRUE}, {theirs: TRUE}]
            data = derived(pair)
            if Chosen in (type(ours), type(theirs)):
                return Data(origin_of({a: TRUE for a in (ours, theirs) if type(a) is Data}) | OVERRIDE)
            is_flag = isinstance(ours, bool) or isinstance(theirs, bool)
            is_emptiness = 0 in (ours, theirs)
            return Data(origin_of(*pair) & ~(COUNT * is_emptiness) | DERIVED * (not is_flag), "", data.key)

        if len(right) == 1:
            (other,) = right
            return self.settle(left, lambda atom: against(atom, other), at, (getattr(relation, "args", ()), other))
        return self.settle(right, lambda other: self.settle(left, lambda atom: against(atom, other), at), at)

    def settle(
        self, value: Value, judge: Callable[[Any], Condition | Data], at: Call, question: Hashable = None
    ) -> Condition:
        """`judge` gives the condition under which an atom passes, or the data on which that depends."""
        logic, identity = self.logic, question and (self.identity(value), question)
        if len(value) <= 1:
            found = judge(next(iter(value), ANY))
            return self.decide(found, at, identity) if isinstance(found, Data) else found
        # Which of several atoms it is was settled before any test of one, so that decision must be the older.
        picked = self.decide(ANY, at, identity)
        passes = fails = FALSE
        decided: dict[int, Condition] = {}
        for atom, condition in list(value.items()):
            holds = judge(atom)
            if isinstance(holds, Data):
                if holds.origin not in decided:
                    decided[holds.origin] = self.decide(holds, at, identity and (identity, holds.origin))
                holds = decided[holds.origin]
            passes = logic.either(passes, logic.both(condition, holds))
            fails = logic.either(fails, logic.both(condition, logic.negate(holds)))
        if not fails or not passes:
            return FALSE if fails else TRUE
        return logic.both(passes, logic.either(logic.negate(fails), picked))

    def folds_texts(self) -> bool:
        return True

    def identity(self, value: Value) -> Hashable:
        return None


def _truth_of(atom: Atom) -> bool | None:
    if type(atom) is Data:
        return True if atom.origin & PRESENT else None
    if type(atom) is Object and (atom.shape != "instance" or (atom.kind and atom.kind.method("__bool__"))):
        return None
    return bool(atom) if isinstance(atom, CONSTANTS) else True


def _known_to_be(atom: Atom, truth: bool) -> Atom:
    if type(atom) is not Data:
        return atom
    return Data(atom.origin | PRESENT, atom.chain, atom.key, atom.kind) if truth else False


def _equal(is_loose: bool, ours: Atom, theirs: Atom) -> bool | None:
    """`is_loose`: a field that was left out, which is None here, equals every zero value."""
    if type(theirs) is Data:
        ours, theirs = theirs, ours
    if type(ours) is Object and type(theirs) is Object and ours is not theirs and not (ours.kind or theirs.kind):
        return None  # Containers are compared by what they hold.
    if type(ours) is not Data:
        return ours == theirs or (is_loose and not ours and not theirs)
    if type(theirs) is Data and ours.chain and theirs.chain and not (ours.origin or theirs.origin):
        return ours.chain == theirs.chain if "(" not in ours.chain + theirs.chain else None
    if ours.origin == OUTPUT and not ours.key and isinstance(theirs, str) and theirs:
        return False  # A marker comes only from a tool that spells it.
    if ours.origin & PRESENT and isinstance(theirs, CONSTANTS) and not theirs:
        return False
    return None


def _ordered(relation: Callable[[Any, Any], bool], ours: Atom, theirs: Atom) -> bool | None:
    if type(ours) is Data and ours.origin & PRESENT and theirs == 0:
        ours = 1
    is_known = isinstance(ours, int | float) and isinstance(theirs, int | float)
    return relation(ours, theirs) if is_known else None
