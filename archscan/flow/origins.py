"""Where a value came from: the model, the user, a setting, the history or a tool's output.

The solver widens such plain data to unknown, so it is followed here by a backward slice, within a budget.
`destinations` follows it the other way.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import Generic, Literal, NamedTuple, TypeVar

from archscan.flow.code import Binding, Statement, last_name
from archscan.flow.program import given_to, owner_of
from archscan.flow.sketch import CallSite, Sketch, ends_as, is_named, key_of, mentions, names_history, role_of
from archscan.link.entities import Routine, Type
from archscan.link.symbols import Variable
from archscan.model import body as b

# `argument` and `reply` are the model's. `unseen` is a parameter of a function whose callers are not known.
Origin = Literal["argument", "reply", "user", "setting", "history", "output", "file", "unseen"]
Label = TypeVar("Label", bound=str)
BUDGET = 300  # Expressions.
MOST_CALLS = 3  # That are entered, one within another.


class Form(IntEnum):
    """How much of one value is in another."""

    WHOLE = 0  # Itself, a copy, or a list that holds all of it.
    PART = 1  # Some of its elements.
    DERIVED = 2  # Something made from it, such as text.


class Step(NamedTuple):
    node: b.Node
    routine: Routine
    form: Form
    entered: tuple[CallSite, ...] = ()  # The calls that the slice is within.


class Slice(Generic[Label]):
    """A worklist of expressions, nearest first.

    It follows no value beyond the `loosest` form, nor through more functions than `farthest` after the first.
    """

    def __init__(self, sketch: Sketch, loosest: Form = Form.DERIVED, farthest: int = BUDGET) -> None:
        self.sketch = sketch
        self._loosest = loosest
        self._farthest = farthest
        self._distances: dict[Routine, int] = {}
        self._distance = 0  # Of any function that the present step leads into.
        self._found: list[tuple[Label, Form]] = []
        self._pending: deque[Step] = deque()
        self._seen: set[tuple[int, Form, int]] = set()

    def reach(self, label: Label, step: Step) -> None:
        if (label, step.form) not in self._found:
            self._found.append((label, step.form))

    def add(self, step: Step) -> None:
        key = (id(step.node), step.form, id(step.entered[-1].node) if step.entered else 0)
        distance = self._distances.setdefault(step.routine, self._distance)
        if key not in self._seen and step.form <= self._loosest and distance <= self._farthest:
            self._seen.add(key)
            self._pending.append(step)

    def follow(self, step: Step, *nodes: b.Node | None, form: Form = Form.WHOLE) -> None:
        for node in filter(None, nodes):
            self.add(Step(node, step.routine, max(form, step.form), step.entered))

    def run(self, routine: Routine, nodes: Iterable[b.Node], budget: int = BUDGET) -> Iterator[tuple[Label, Form]]:
        """It goes only as far as its findings are read."""
        for node in nodes:
            self.add(Step(node, routine, Form.WHOLE))
        for _ in range(budget):
            if not self._pending:
                break
            known = len(self._found)
            step = self._pending.popleft()
            self._distance = self._distances[step.routine] + 1
            self.visit(step)
            yield from self._found[known:]

    def visit(self, step: Step) -> None:
        raise NotImplementedError


def origins(sketch: Sketch, routine: Routine, *nodes: b.Node) -> set[tuple[Origin, Form]]:
    """Of expressions in the function's body, as `analysis.body` gives it."""
    return set(Backward(sketch).run(routine, nodes))


class Backward(Slice[Origin]):
    def visit(self, step: Step) -> None:
        node = step.node
        if (origin := _by_name(node)) and (origin != "history" or self.sketch.is_history(node, step.routine)):
            self.reach(origin, step)
            if origin != "history" or type(node) is not b.Name:
                return
        match node:
            case b.Name():
                self._variable(step, node)
            case b.Attribute():
                self._attribute(step, node)
            case b.Index():
                self._element(step, node)
            case b.Slice():
                self.follow(step, node.base, form=Form.PART)
            case b.Call():
                self._call(step, node)
            case b.Choice():
                self.follow(step, node.then, node.otherwise)
            case b.Comprehension():
                self.follow(step, node.element, form=Form.DERIVED)
                if isinstance(node.element, b.Name | b.Table | b.Choice):
                    self.follow(step, *(clause.source for clause in node.clauses), form=Form.PART)
            case b.Operation() if node.operator in ("+", "or", "and", "??"):
                self.follow(step, *node.operands)
            case b.Operation() if node.operator in ("/", "%", "-"):
                self.follow(step, *node.operands, form=Form.DERIVED)
            case b.Items():
                for item in node.items:
                    self.follow(step, item, form=Form.WHOLE if isinstance(item, b.Spread | b.Slice) else Form.DERIVED)
            case b.Spread() | b.Await() | b.Assign() | b.Pair():
                self.follow(step, node.value)
            case b.Table():
                self.follow(step, *(pair.value for pair in node.pairs), form=Form.DERIVED)
            case b.Text() | b.Opaque():
                self.follow(step, *node.parts, form=Form.DERIVED)

    def _variable(self, step: Step, node: b.Name) -> None:
        sketch, routine = self.sketch, step.routine
        scope = sketch.scope(routine)
        if node.name == scope.receiver:
            return
        bindings = list(scope.reaching(node))
        while not bindings and routine.parent and routine.parent.index:
            routine = routine.parent
            bindings = sketch.scope(routine).code.index.bindings.get(node.name, [])
        if not bindings and isinstance(symbol := sketch.program.symbols.top_level(routine.path, node.name), Variable):
            self.constant(step, symbol)
        step = step if routine is step.routine else Step(node, routine, step.form)
        for binding in bindings:
            self._binding(step, binding)
        for index in sketch.scope(routine).indexes if bindings else ():
            for change in index.changes.get(node.name, ()):
                self._filled(change, step, step.entered)

    def constant(self, step: Step, variable: Variable) -> None:
        """A variable of a module. Its top level is costly to read, and its name says enough of most."""

    def _binding(self, step: Step, binding: Binding) -> None:
        scope = self.sketch.scope(step.routine)
        if binding.statement and type(binding.statement.node) is b.Opaque:
            # The rest of an unpacked list.
            for target in scope.mentions[binding.name]:
                outer = scope.parents.get(id(scope.parents.get(id(scope.parents.get(id(target))))))
                if type(scope.parents.get(id(target))) is b.Spread and type(outer) is b.Assign:
                    self.follow(step, outer.value, form=Form.PART)
        if binding.statement:
            self.follow(step, binding.statement.node)
        elif scope.code.index.parameters.get(binding.name) is binding:
            self._parameter(step, binding.name)
        else:
            self._of_lambda(step)

    def _of_lambda(self, step: Step) -> None:
        """A lambda's parameter is a tool's argument, or an element of what the lambda is applied to."""
        scope = self.sketch.scope(step.routine)
        function = scope.lambda_around(step.node)
        outer = scope.parents.get(id(function))
        if function and scope.is_tool(function):
            self.reach("argument", step)
        elif type(outer) is b.Call and type(outer.callee) is b.Attribute:
            self.follow(step, outer.callee.base, form=Form.DERIVED)

    def _parameter(self, step: Step, name: str) -> None:
        sketch, routine = self.sketch, step.routine
        self.follow(step, *(p.default for p in sketch.scope(routine).code.body.parameters if p.name == name))
        if not step.entered and sketch.is_handler(routine):
            if not ends_as(name, "harness"):
                self.reach("argument", step)
            return
        if not step.entered and name in ("args", "arguments") and not sketch.callers(routine):
            self.reach("argument", step)
        sites = step.entered[-1:] or sketch.callers(routine)
        if not sites:
            chains = (chain.removesuffix("()").rpartition(".")[2] for chain in routine.outline.decorators)
            self.reach("user" if any(is_named(chain, "commands") for chain in chains) else "unseen", step)
        for site in sites:
            for parameter, given in site.parameters(routine):
                if parameter == name:
                    self.add(Step(given, site.routine, step.form, step.entered[:-1]))

    def _filled(self, change: Statement, step: Step, entered: tuple[CallSite, ...] = ()) -> None:
        """What is put into a list. One that gains messages is the history, whatever it is called."""
        node = change.node
        is_call = change.key is None and type(node) is b.Call
        for given in given_to(node) if is_call else [node]:
            if role_of(given) is not None or is_named(key_of(given), "one_message"):
                self.reach("history", step)
            is_many = type(given) is b.Spread or (type(node) is b.Call and is_named(key_of(node.callee), "fills_many"))
            self.add(Step(given, change.code.routine, step.form if is_many else Form.DERIVED, entered))

    def _attribute(self, step: Step, node: b.Attribute) -> None:
        program, owner = self.sketch.program, owner_of(step.routine)
        if not (owner and self.sketch.scope(step.routine).is_own_field(node)):
            self.follow(step, node.base, form=Form.DERIVED)
            return
        self.field(step, owner, node.name)
        for change in program.changes(node.name, None, owner.lineage()):
            if owner_of(change.code.routine) in owner.lineage():
                self._filled(change, step)

    def field(self, step: Step, owner: Type, name: str) -> None:
        for store in self.sketch.program.stores(name, owner.lineage(), ()):
            if owner_of(store.code.routine) in owner.lineage():
                self.add(Step(store.node, store.code.routine, step.form))

    def _element(self, step: Step, node: b.Index) -> None:
        if type(node.base) is not b.Name or node.base.name:
            self.follow(step, node.base, form=Form.DERIVED)
            return
        # A place in an unpacked value.
        position = node.index.value if type(node.index) is b.Const else None
        for binding in self.sketch.scope(step.routine).reaching(node.base):
            whole = binding.statement.node if binding.statement else None
            if type(whole) is b.Items and isinstance(position, int):
                self.follow(step, *whole.items[position : position + 1])
            else:
                self.follow(step, whole, form=Form.PART if type(whole) in (b.Call, b.Await) else Form.DERIVED)

    def _call(self, step: Step, call: b.Call) -> None:
        sketch, name = self.sketch, last_name(call.callee)
        receiver = call.callee.base if type(call.callee) is b.Attribute else None
        if origin := _by_callee(call) or ("reply" if sketch.is_request(call, step.routine) else None):
            self.reach(origin, step)
        elif (targets := sketch.targets(call, step.routine)) and len(step.entered) < MOST_CALLS:
            entered = (*step.entered, CallSite(step.routine, call))
            for target in targets:
                if sketch.is_handler(target):
                    self.reach("output", step)
                    continue
                index = sketch.scope(target).code.index
                for result in (*index.results, *index.yields):
                    self.add(Step(result.node, target, step.form, entered))
        elif not is_named(name, "measures"):
            is_kept = is_named(name, "keeps") and not name.startswith("$each")
            form = Form.WHOLE if is_kept else Form.PART if "group" in name.lower() else Form.DERIVED
            self.follow(step, receiver, *given_to(call), form=form)


def _by_name(node: b.Node) -> Origin | None:
    name = key_of(node)
    if not name:
        return None
    if names_history(name):
        return "history"
    if ends_as(name, "setting"):
        return "setting"
    if ends_as(name, "output"):
        return "output"
    is_field = type(node) is not b.Name
    if is_named(name, "argument") or (is_field and name.lower() == "input" and mentions(b.chain(node), "call")):
        return "argument"
    return "user" if name == "argv" else None


def _by_callee(call: b.Call) -> Origin | None:
    name = last_name(call.callee)
    if is_named(name, "typed"):
        return "user"
    if is_named(name, "reads_setting"):
        return "setting"
    if is_named(name, "reads_output") or is_named(name, "runs_tool"):
        return "output"
    if is_named(name, "reads_file"):
        return "file"
    is_lookup = name == "get" and call.arguments
    return _by_name(b.Index(call.line, call.callee, call.arguments[0])) if is_lookup else None
