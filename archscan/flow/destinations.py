"""Where a value goes: a forward slice, within a budget."""

from collections.abc import Iterable, Iterator
from typing import Literal

from archscan.flow.code import last_name
from archscan.flow.origins import MOST_CALLS, Backward, Form, Slice, Step
from archscan.flow.program import owner_of
from archscan.flow.sketch import CallSite, Sketch, ends_as, is_named, key_of, mentions, names_history, pairs_of, role_of
from archscan.link.entities import Routine
from archscan.model import body as b

# `gate` is a test in a function that runs a tool or acts.
# `answer` is a message in the model's own voice.
# `result` is what the model gets from a tool. `unseen` is the result of a function whose callers are not known.
Destination = Literal[
    "request", "history", "message", "answer", "result", "field", "test", "gate", "screen", "disk", "unseen"
]
_CARRIERS = (b.Items, b.Spread, b.Await, b.Pair, b.Comprehension, b.Opaque)


def destinations(sketch: Sketch, routine: Routine, node: b.Node) -> set[tuple[Destination, Form]]:
    """Of an expression in the function's body, as `analysis.body` gives it."""
    return set(Forward(sketch).run(routine, [node]))


class Forward(Slice[Destination]):
    def after_change(self, routine: Routine, holders: Iterable[b.Node]) -> Iterator[tuple[Destination, Form]]:
        """Where variables or fields go whose value is changed in place."""
        for holder in holders:
            if any(origin == "history" for origin, _ in Backward(self.sketch, Form.PART).run(routine, [holder])):
                self.reach("history", Step(holder, routine, Form.WHOLE))
            self._store(Step(holder, routine, Form.WHOLE), holder, None)
        yield from tuple(self._found)
        yield from self.run(routine, ())

    def _tested(self, step: Step) -> None:
        self.reach("test", step)
        # A function that the value came through, such as `run`, is over by the time of the test.
        if self.sketch.acts(step.routine, besides={routine.name for routine in self._distances}):
            self.reach("gate", step)

    def visit(self, step: Step) -> None:
        node, scope = step.node, self.sketch.scope(step.routine)
        outer = scope.parents.get(id(node))
        match outer:
            case b.Assign() if node is outer.value:
                for target in outer.targets:
                    self._store(step, target, node)
                self.follow(step, outer)
            case b.Items() if (paired := _paired(node, outer, scope.parents.get(id(outer)))) is not None:
                self._store(step, paired, None)
            case b.Return() | b.Yield():
                self._result(step)
            case b.Call():
                self._call(step, outer)
            case b.Table():
                self._record(step, outer)
            case b.Attribute() if not is_named(outer.name, "measures"):
                self.follow(step, outer, form=Form.WHOLE if _keeps(outer.name) else Form.DERIVED)
            case b.Index() if node is outer.base:
                self.follow(step, outer, form=Form.WHOLE if _keeps(key_of(outer)) else Form.DERIVED)
            case b.Slice() if node is outer.base:
                self.follow(step, outer)
            case b.Branch() | b.Choice() | b.Loop() if node is outer.test:
                self._tested(step)
            case b.Loop() | b.Clause() if node is outer.source and outer.target:
                self._store(step, outer.target, None)
            case b.Operation() if outer.operator not in ("+", "or", "and", "??", "%", "/"):
                self._tested(step)
            case b.Text() | b.Raise():
                self.follow(step, outer, form=Form.DERIVED)
            case b.Lambda():
                self.follow(step, outer)
            case b.Node() if isinstance(outer, (*_CARRIERS, b.Operation, b.Choice)):
                self.follow(step, outer)

    def _store(self, step: Step, target: b.Node, value: b.Node | None) -> None:
        """With the `value`, only the reads that this assignment reaches."""
        sketch, scope = self.sketch, self.sketch.scope(step.routine)
        if type(target) is b.Name and step.form is Form.DERIVED and ends_as(target.name, "prompt"):
            self.reach("message", step)  # What the model answers to it is another value.
        elif type(target) is b.Name:
            for read in scope.mentions[target.name]:
                assert isinstance(read, b.Name)
                bound = (binding.statement.node for binding in scope.reaching(read) if binding.statement)
                if read is not target and (value is None or any(given is value for given in bound)):
                    self.follow(step, read)
            is_shared = not step.routine.index or target.name not in scope.code.index.bindings
            if is_shared and names_history(target.name):
                self.reach("history", step)
        elif isinstance(target, b.Items | b.Spread | b.Table):
            for name in (part for part in b.walk(target) if type(part) is b.Name):
                self._store(step, name, None)
        elif isinstance(target, b.Attribute | b.Index | b.Slice):
            holder = target.base if type(target) is b.Slice else target
            if ("history", Form.WHOLE) in Backward(sketch, Form.WHOLE).run(step.routine, [holder]):
                self.reach("history", step)
            elif scope.is_own_field(target):
                self._field(step, key_of(target))
            else:
                self._store(step if _keeps(key_of(target)) else step._replace(form=Form.DERIVED), target.base, None)

    def _field(self, step: Step, name: str) -> None:
        if ends_as(name, "label"):
            return
        self.reach("field", step)
        owner, source = owner_of(step.routine), self.sketch.program.analysis.source(step.routine.path)
        for method in owner.methods.values() if owner else ():
            outline = method.outline
            if source and method.path == step.routine.path and name.encode() in source[outline.start : outline.end]:
                for read in self.sketch.scope(method).mentions["." + name]:
                    self.add(Step(read, method, step.form))

    def _result(self, step: Step) -> None:
        routine, scope = step.routine, self.sketch.scope(step.routine)
        if (function := scope.lambda_around(step.node)) and scope.is_tool(function):
            self.reach("result", step)
        elif function:
            self.follow(step, function)
        elif not step.entered and self.sketch.is_handler(routine):
            self.reach("result", step)
        else:
            sites = step.entered[-1:] or self.sketch.callers(routine)
            if not sites:
                self.reach("unseen", step)
            for site in sites:
                self.add(Step(site.node, site.routine, step.form, step.entered[:-1]))

    def _record(self, step: Step, record: b.Node) -> None:
        """A table or an object that takes the value as one of its parts."""
        key, role = key_of(step.node) if type(step.node) is b.Pair else "", role_of(record)
        if ends_as(key, "label") and role is not None:
            return
        if is_named(key, "request_keys") and any(key_of(pair).lower() == "model" for pair in pairs_of(record)):
            outer = self.sketch.scope(step.routine).parents.get(id(record))
            if not any(is_named(last_name(getattr(call, "callee", None)), "serializes") for call in (outer, record)):
                self.reach("request", step)
        elif role is not None:
            self.reach("result" if role == "tool" else "message", step)
            if "assistant" in role.split():
                self.reach("answer", step)
        is_kept = _keeps(key) or (role is not None and step.form is Form.WHOLE)
        self.follow(step, record, form=Form.WHOLE if is_kept else Form.DERIVED)

    def _call(self, step: Step, call: b.Call) -> None:
        sketch, name = self.sketch, last_name(call.callee)
        receiver = call.callee.base if type(call.callee) is b.Attribute else None
        if is_named(name, "measures"):
            self._tested(step)
        elif step.node is call.callee:
            self.follow(step, call, form=Form.WHOLE if _keeps(name) else Form.DERIVED)
            for function in (given for given in call.arguments if type(given) is b.Lambda):
                for parameter in function.parameters[:1]:
                    self._store(step, b.Name(call.line, parameter.name), None)
        elif mentions(b.chain(call.callee), "shows") or name in ("log", "info"):
            self.reach("screen", step)
        elif sketch.is_request(call, step.routine):
            self.reach("request", step)
        elif is_named(name, "result_kinds"):
            self._record(step, call)
        elif (targets := sketch.targets(call, step.routine)) and len(step.entered) < MOST_CALLS:
            self._enter(step, CallSite(step.routine, call), targets)
        elif is_named(name, "saves") and (receiver or call.arguments[1:]):
            self.reach("disk", step)
        elif receiver and is_named(name, "fills"):
            if names_history(key_of(receiver)) and step.form is Form.DERIVED:
                self.reach("history", step)
            self._store(step, receiver, None)
        elif is_named(name, "keeps"):
            self.follow(step, call)
        elif not is_named(name, "consumes") or any(key_of(pair) == "model" for pair in call.keywords):
            self._record(step, call)

    def _enter(self, step: Step, site: CallSite, targets: tuple[Routine, ...]) -> None:
        given = step.node.value if type(step.node) is b.Pair else step.node
        for target in targets:
            for name in (name for name, argument in site.parameters(target) if argument is given):
                for read in self.sketch.scope(target).mentions[name]:
                    self.add(Step(read, target, step.form, (*step.entered, site)))


def _keeps(name: str) -> bool:
    return is_named(name, "keeps") or names_history(name)


def _paired(item: b.Node, items: b.Items, outer: b.Node | None) -> b.Node | None:
    """The target that takes this item in `a, b = x, y`."""
    pattern = outer.targets[0] if type(outer) is b.Assign and outer.value is items and outer.targets else None
    pairs = zip(pattern.items, items.items, strict=False) if type(pattern) is b.Items else ()
    return next((target for target, value in pairs if value is item), None)
