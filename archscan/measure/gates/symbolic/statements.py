"""Follows statements in order."""

import ast
import re
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from archscan.measure.gates.symbolic import values as v
from archscan.measure.gates.symbolic.patterns import Patterns
from archscan.measure.gates.symbolic.trial import Exhausted, Stop
from archscan.measure.gates.symbolic.values import MISSING, Unknown, Value
from archscan.measure.gates.vocabulary import says

_LACKING = (ast.Is, ast.NotIn)
_BARE_KEY = re.compile(r"\bkey\b")  # Of a table, rather than of an API.
_EXITS = re.compile(r"[\w.]*(exit|error)\(").match
_IN_PLACE = {ast.Add: "extend", ast.BitOr: "update"}


class Checkpoint(ast.stmt):
    """Put among a block's statements, to be told when a way comes to that point."""

    def __init__(self, notify: Callable[[], None], line: int) -> None:
        self.notify, self.lineno, self.end_lineno = notify, line, 0


class Statements(Patterns):
    @abstractmethod
    def decorate_by_library(self, decorator: Unknown, definition: Value) -> Value: ...

    def execute(self, statements: Sequence[Any]) -> None:
        self.allowance -= len(statements)  # As `spend` does, without the cost of a call.
        if self.allowance < 0:
            raise Exhausted
        for node in statements:
            if handler := _HANDLERS.get(type(node)):
                handler(self, node)

    def _assign(self, node: ast.Assign) -> None:
        value = self.evaluate(node.value)
        for target in node.targets:
            self.assign(target, value)

    def _declare(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.assign(node.target, self.evaluate(node.value))

    def _augment(self, node: ast.AugAssign) -> None:
        old, value = self.evaluate(node.target), self.evaluate(node.value)
        if type(old) in (v.List, v.Dict) and type(node.op) in _IN_PLACE:
            self.call_method(old, _IN_PLACE[type(node.op)], [value], {})
            return
        new = self.binary(old, type(node.op), value)
        # One round of a loop stands for many, after which a count may be anything.
        self.assign(node.target, Unknown(tag=v.COMPUTED) if self.sampled_since and type(new) is int else new)

    def _if(self, node: ast.If) -> None:
        trail = self.flow.trail
        sides = self.test(node.test)
        if sides is True and self.flow.trail is trail and type(node.body[-1]) is ast.Return:
            self.note_own_flag(node.test)
        if sides is True and not self.flow.stage and self._stops_for_want_of_setup(node):
            sides = False
        if sides is True or sides is False:
            self.execute(node.body if sides else node.orelse)
        else:
            yes, no = sides
            self.merge(self.attempt(yes, self.execute, node.body) + self.attempt(no, self.execute, node.orelse))

    def _stops_for_want_of_setup(self, node: ast.If) -> bool:
        """As in `if not config.api_key: exit()`. A user who gets as far as a tool has seen to that."""
        test, last = node.test, node.body[-1]
        lacks = isinstance(test, ast.UnaryOp) or (isinstance(test, ast.Compare) and type(test.ops[0]) in _LACKING)
        if isinstance(test, ast.BoolOp):
            lacks = any(isinstance(part, ast.UnaryOp) for part in test.values)
        exits = isinstance(last, ast.Expr) and _EXITS(ast.unparse(last)) is not None
        gives_up = isinstance(last, ast.Return | ast.Continue) and isinstance(node.body[0], ast.Expr)
        if not lacks or not (exits or gives_up or isinstance(last, ast.Raise)):
            return False
        return says(_BARE_KEY.sub("", ast.unparse(test)), "prerequisite")

    def _match(self, node: ast.Match) -> None:
        self.across(self.evaluate(node.subject), self._cases, node.cases)

    def _cases(self, subject: Value, cases: list[ast.match_case]) -> None:
        ways = []
        for case in cases:
            self.frame.line = case.pattern.lineno
            sides = self.split(self.matches(subject, case.pattern))
            if case.guard and sides is not False:
                guard = partial(self.evaluate, case.guard)
                sides = self.split(self.choose(sides, guard, lambda: False), case.guard)
            if sides is True:
                ways += self.attempt(self.way(), self.execute, case.body)
                break
            if not isinstance(sides, bool):
                ways += self.attempt(sides[0], self.execute, case.body)
                self.resume(sides[1])
        else:
            ways.append(self.way())
        self.merge(ways)

    def _return(self, node: ast.Return) -> None:
        value = self.evaluate(node.value) if node.value else None
        self.frame.exits.append(self.way(value))
        raise Stop

    def _jump(self, node: ast.Break | ast.Continue) -> None:
        if self.frame.jumps:
            self.frame.jumps[type(node) is ast.Continue].append(self.way())
        raise Stop

    def _raise(self, node: ast.Raise) -> None:
        error = self.evaluate(node.exc) if node.exc else self.frame.slots.get("<caught>", "Exception")
        for one in v.alternatives(error):
            if type(one) is v.Class:
                one = self.construct(one, [], {})
            self.may_throw(one.name.removesuffix("()").rpartition(".")[2] if isinstance(one, Unknown) else one)
        raise Stop

    def _assert(self, node: ast.Assert) -> None:
        self.choose(self.test(node.test), lambda: None, partial(self.throw, "AssertionError"))

    def _delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            self.assign(target, MISSING)

    def _definition(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> None:
        decorators = [self.evaluate(decorator) for decorator in node.decorator_list]
        self.frame.line = node.lineno
        value = self.define_class(node) if isinstance(node, ast.ClassDef) else self.define(node)
        for decorator in decorators[::-1]:
            self.frame.line = node.lineno
            is_foreign = isinstance(decorator, Unknown)
            value = self.decorate_by_library(decorator, value) if is_foreign else self.call(decorator, [value], {})
        self.bind(node.name, value)

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        self.frame.line = node.lineno
        names = self.import_names(node) if isinstance(node, ast.Import) else self.import_from(node)
        for name, value in names.items():
            self.bind(name, value)

    def _reach_out(self, node: ast.Global | ast.Nonlocal) -> None:
        frame = self.frame
        frame.outer = frame.outer or {}
        for name in node.names:
            home = frame.closure or frame
            while home.closure and (type(node) is ast.Global or name not in home.slots):
                home = home.closure
            frame.outer[name] = home


_HANDLERS: dict[type, Callable[[Any, Any], Value]] = {
    ast.Expr: lambda self, node: self.discard(node.value),
    Checkpoint: lambda self, node: node.notify(),
    ast.Assign: Statements._assign,
    ast.AnnAssign: Statements._declare,
    ast.AugAssign: Statements._augment,
    ast.If: Statements._if,
    ast.Match: Statements._match,
    ast.Return: Statements._return,
    ast.Raise: Statements._raise,
    ast.Assert: Statements._assert,
    ast.Delete: Statements._delete,
    **dict.fromkeys((ast.Break, ast.Continue), Statements._jump),
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef), Statements._definition),
    **dict.fromkeys((ast.Import, ast.ImportFrom), Statements._import),
    **dict.fromkeys((ast.Global, ast.Nonlocal), Statements._reach_out),
    **dict.fromkeys((ast.Try, ast.TryStar), lambda self, node: self.try_statement(node)),
    **dict.fromkeys((ast.With, ast.AsyncWith), lambda self, node: self.with_statement(node.items, node.body)),
    **dict.fromkeys((ast.For, ast.AsyncFor, ast.While), lambda self, node: self.loop(node)),
}
