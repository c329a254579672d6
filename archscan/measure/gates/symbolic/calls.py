"""Calls of the tree's own functions."""

import ast
from abc import abstractmethod
from functools import partial
from typing import NamedTuple

from archscan.link.entities import Routine
from archscan.measure.gates.reach import Reach
from archscan.measure.gates.symbolic import values as v
from archscan.measure.gates.symbolic.classes import Classes
from archscan.measure.gates.symbolic.iteration import Consumer
from archscan.measure.gates.symbolic.trial import Stop
from archscan.measure.gates.symbolic.values import MISSING, Keywords, Unknown, Value

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_DATA = frozenset({Unknown, str, int, float, bool, type(None)})
_LIVE = frozenset({v.Function, v.Bound, v.Partial, v.Stream, v.Pending, v.Model, v.Either})
_DEEPEST = 70
_MOST_REPEATS = 12  # Of one function within itself, as in a chain of middleware.
_MOST_UNSURE_REPEATS = 3


class Shape(NamedTuple):
    """What is needed of a definition at each call."""

    positional: tuple[str, ...]
    names: tuple[str, ...]
    gathers: str | None
    gathers_keywords: str | None
    statements: list[ast.stmt]
    is_generator: bool
    is_async: bool


class Calls(Classes):
    def __init__(self, reach: Reach) -> None:
        super().__init__(reach)
        self._shapes: dict[Definition, Shape] = {}
        self._active: list[Value] = []
        self._generators: dict[str, bool] = {}
        self._text_helpers: dict[tuple[Value, ...], Unknown] = {}

    @abstractmethod
    def call_library(self, callee: Unknown, arguments: list[Value], keywords: Keywords) -> Value: ...

    @abstractmethod
    def outcome_of_dialogue(self, routine: Routine) -> Value:
        """What the user makes it give, if it only talks to them before the first request. Otherwise `MISSING`."""

    def define(self, node: Definition) -> v.Function:
        home: v.Frame | None = self.frame
        routine = self.frame.routine if isinstance(node, ast.Lambda) else self.routine_at(node.lineno)
        function = v.Function(self.epoch, node, routine, self.frame)
        while home and not home.is_captured:
            home.is_captured, home = True, home.closure
        listed = node.args
        if listed.defaults or listed.kw_defaults:
            defaults = [*zip((listed.posonlyargs + listed.args)[::-1], listed.defaults[::-1], strict=False)]
            defaults += [pair for pair in zip(listed.kwonlyargs, listed.kw_defaults, strict=True) if pair[1]]  # type: ignore[misc]
            function.defaults = {parameter.arg: self.evaluate(default) for parameter, default in defaults}
        return function

    def shape(self, function: v.Function) -> Shape:
        node = function.node
        if node not in self._shapes:
            listed = node.args
            positional = tuple(parameter.arg for parameter in listed.posonlyargs + listed.args)
            path = function.routine.path
            if path not in self._generators:
                self._generators[path] = b"yield" in (self.analysis.source(path) or b"")
            self._shapes[node] = Shape(
                positional,
                positional + tuple(parameter.arg for parameter in listed.kwonlyargs),
                listed.vararg.arg if listed.vararg else None,
                listed.kwarg.arg if listed.kwarg else None,
                [ast.Return(node.body, lineno=node.lineno)] if isinstance(node, ast.Lambda) else node.body,
                self._generators[path] and _yields(node),
                isinstance(node, ast.AsyncFunctionDef),
            )
        return self._shapes[node]

    def call(self, callee: Value, arguments: list[Value], keywords: Keywords) -> Value:
        kind = type(callee)
        if kind is v.Bound:
            callee, arguments = callee.function, [callee.receiver, *arguments]
            kind = type(callee)
        if kind is v.Function:
            return self._call_function(callee, arguments, keywords)
        if kind is v.Native:
            return callee.run(arguments, keywords)
        if kind is v.Library or kind is Unknown:
            return self.call_library(callee, arguments, keywords)
        if kind is v.Class:
            return self.construct(callee, arguments, keywords)
        if kind is v.Partial:
            return self.call(callee.callee, callee.arguments + arguments, callee.keywords | keywords)
        if kind is v.Either:
            present = [option for option in callee.options if option.value is not None]
            return self.across(v.Either(present) if present else None, self.call, arguments, keywords)
        if kind is v.Bound or kind is v.Descriptor:
            return self.call(callee if kind is v.Bound else callee.function, arguments, keywords)
        if kind in (v.Instance, v.Model) and (method := self.member(callee, "__call__")) is not MISSING:
            return self.call(method, arguments, keywords)
        if kind is v.Manager and arguments:
            return v.Native(partial(self._call_within, callee, arguments[0]))
        return callee if kind is v.Refusal else self.call_library(Unknown("?.()"), arguments, keywords)

    def only_draws(self, callee: Value, given: list[Value]) -> bool:
        """One that is given code, a generator or a future may run or settle it."""
        function = callee.function if type(callee) is v.Bound else callee
        is_drawing = type(function) is v.Function and self.reach.only_draws(function.routine)
        return is_drawing and _LIVE.isdisjoint(map(type, given))

    def _call_within(self, manager: v.Manager, function: Value, arguments: list[Value], keywords: Keywords) -> Value:
        """A context manager used as a decorator."""
        result = v.Dict(self.epoch, {})
        manager.surround(lambda _: self.store(result, "value", self.call(function, arguments, keywords)))
        return result.slots.get("value")

    def _call_function(self, function: v.Function, arguments: list[Value], keywords: Keywords) -> Value:
        shape = self._shapes.get(function.node) or self.shape(function)
        frame = v.Frame(self.epoch, function.routine, function.closure, self.frame)
        frame.function = function
        if keywords or len(arguments) != len(shape.names) or shape.gathers or shape.gathers_keywords:
            self._bind(frame.slots, function, shape, arguments, keywords)
        else:
            frame.slots = dict(zip(shape.names, arguments, strict=True))
        if self.flow.stage:
            receiver = (
                arguments[0].kind.site
                if function.home.made and arguments and type(arguments[0]) is v.Instance
                else None
            )
            self.trial.calls[function.node, receiver] = function.routine
        elif not shape.is_generator and (result := self.outcome_of_dialogue(function.routine)) is not MISSING:
            return result
        if shape.is_generator:
            frame.is_captured = True
            return v.Stream(partial(self._drive, frame, shape), frame)
        if shape.is_async:
            frame.is_captured = True
            return v.Pending(partial(self.run_frame, frame, shape.statements))
        if self.flow.stage and (given := _data_only(frame.slots, function)) is not None:
            return self._call_on_data(frame, shape, (function.node, *given))
        return self.run_frame(frame, shape.statements)

    def _call_on_data(self, frame: v.Frame, shape: Shape, key: tuple[Value, ...]) -> Value:
        """A helper that only makes unknown text of unknown text, as a diff does, is followed once."""
        if key in self._text_helpers:
            return v.blend([*frame.slots.values(), self._text_helpers[key]])
        seen, inside, change = self.trial.seen(), self.flow.inside, self.change
        result = self.run_frame(frame, shape.statements)
        parts = v.alternatives(result)
        is_text = Unknown in map(type, parts) and all(
            type(p) is str or (type(p) is Unknown and p.is_plain_text) for p in parts
        )
        if (
            is_text
            and seen == self.trial.seen()
            and inside is self.flow.inside
            and not self.has_changed(change, frame.born)
        ):
            self._text_helpers[key] = Unknown(tag=v.blend(parts).tag or v.COMPUTED)
        return result

    def _bind(
        self, slots: Keywords, function: v.Function, shape: Shape, arguments: list[Value], keywords: Keywords
    ) -> None:
        slots.update(zip(shape.positional, arguments, strict=False))
        left = dict(keywords)
        more, spread = left.pop(v.MORE, None), left.get(v.SPREAD)
        for name in shape.names[min(len(arguments), len(shape.positional)) :]:
            if name in left:
                slots[name] = left.pop(name)
            elif spread is not None and (spread.origin or name not in function.defaults):
                slots[name] = self.part_of(spread, name)
            else:
                slots[name] = function.defaults.get(name, v.blend([more])) if more is None else v.blend([more])
        if shape.gathers:
            gathered = tuple(arguments[len(shape.positional) :])
            slots[shape.gathers] = gathered if more is None else v.List(self.epoch, (*gathered, more), is_open=True)
        if shape.gathers_keywords:
            slots[shape.gathers_keywords] = spread if spread and len(left) == 1 else self.keyword_table(left)

    def run_frame(self, frame: v.Frame, statements: list[ast.stmt]) -> Value:
        self.spend()
        active, function = self._active, frame.function
        if len(active) > _DEEPEST or (function in active and self._repeats_too_often(frame)):
            return v.blend(frame.slots.values())
        outer = frame.caller = self.frame
        self.frame, frame.trail = frame, self.flow.trail
        exits = frame.exits = []
        active.append(function)
        try:
            last = statements[-1]
            if type(last) is ast.Return:
                self.execute(statements[:-1])
                result = self.evaluate(last.value) if last.value else None
            else:
                self.execute(statements)
                result = None
            if not exits:
                return result
            exits.append(self.way(result))
        except Stop:
            pass
        finally:
            self.frame = outer
            active.pop()
            frame.is_spent = not frame.is_captured
        return self.merge(exits)

    def _repeats_too_often(self, frame: v.Frame) -> bool:
        count = self._active.count(frame.function)
        given = list(map(type, frame.slots.values()))
        if self.flow.stage and self.frame.function is frame.function and self.reach.only_walks_data(frame.routine):
            return True
        walks_data = given[:1] == [Unknown] and frame.routine not in self.reach.routes and _LIVE.isdisjoint(given)
        if count > 1 and (walks_data or set(given) == {Unknown}):
            return True  # It would only do again what it is doing.
        earlier: v.Frame | None = self.frame
        while earlier and earlier.function is not frame.function:
            earlier = earlier.caller
        is_given_unknown = any(type(value) in (Unknown, v.Either) for value in frame.slots.values())
        is_sure = earlier is None or earlier.trail is self.flow.trail or not is_given_unknown
        return count >= (_MOST_REPEATS if is_sure else _MOST_UNSURE_REPEATS)

    def _drive(self, frame: v.Frame, shape: Shape, consume: Consumer) -> Value:
        """Each `yield` runs the consumer in its own frame, where the generator cannot catch what it raises."""
        consumer, thrown = self.frame, self.thrown

        def on_yield(value: Value) -> Value:
            inner, inner_thrown = self.frame, self.thrown
            self.frame, self.thrown = consumer, inner_thrown if "<catches>" in frame.slots else thrown
            try:
                return consume(value)
            finally:
                self.frame, self.thrown = inner, inner_thrown

        frame.on_yield = on_yield
        return self.run_frame(frame, shape.statements)


def _data_only(given: Keywords, function: v.Function) -> list[Value] | None:
    """What tells these arguments from others, if some are unknown and none is code or an object."""
    values = list(given.values())[function.home.made is not False :]
    leaves = [leaf for value in values for leaf in v.alternatives(value)]
    kinds = set(map(type, leaves))
    if Unknown not in kinds or not kinds <= _DATA or (function.closure and function.closure.closure):
        return None
    return [(bool(leaf.origin), leaf.tag, leaf.resolver) if type(leaf) is Unknown else leaf for leaf in leaves]


def _yields(definition: Definition) -> bool:
    pending: list[ast.AST] = [definition.body] if isinstance(definition, ast.Lambda) else list(definition.body)
    for node in pending:
        if isinstance(node, ast.Yield | ast.YieldFrom):
            return True
        if not isinstance(node, Definition):
            pending += ast.iter_child_nodes(node)
    return False
