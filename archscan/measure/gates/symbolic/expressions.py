"""Evaluates expressions, and assigns to targets."""

import ast
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from archscan.measure.gates.symbolic import values as v
from archscan.measure.gates.symbolic.iteration import Consumer
from archscan.measure.gates.symbolic.operators import Operators
from archscan.measure.gates.symbolic.state import Way
from archscan.measure.gates.symbolic.trial import Stop
from archscan.measure.gates.symbolic.values import MISSING, Either, Keywords, Unknown, Value

_HAS_ONLY_METHODS = frozenset({str, tuple, v.List, PurePosixPath})
Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


class Expressions(Operators):
    def evaluate(self, node: Any) -> Value:
        kind = type(node)
        if kind is ast.Name:
            name = node.id
            frame: v.Frame | None = self.frame
            while frame is not None:
                if name in frame.slots:
                    value = frame.slots[name]
                    if self.trial.script.is_loose and frame.closure is None:
                        return self._global(frame, name)
                    return self.narrowed(value) if type(value) is Either else value
                frame = frame.closure
            return self.library(name)
        if kind is ast.Constant:
            value = node.value
            return value.decode("latin-1") if type(value) is bytes else value
        handler = _HANDLERS.get(kind)
        return handler(self, node) if handler else Unknown()

    def _global(self, module: v.Frame, name: str) -> Value:
        if self.is_in_tool() and name in self.reassigned and not isinstance(module.slots[name], v.Holder):
            return self.any_of([module.slots[name], Unknown(f"?.{name}", tag=v.SETTING)], v.SPARES)
        return self.narrowed(module.slots[name])

    def assign(self, target: Any, value: Value) -> None:
        """Assigning `MISSING` deletes."""
        kind = type(target)
        if kind is ast.Name:
            self.bind(target.id, value)
        elif kind is ast.Attribute:
            self.set_attribute(self.evaluate(target.value), target.attr, value)
        elif kind is ast.Subscript:
            self.frame.line = target.lineno
            self.set_element(self.evaluate(target.value), self.evaluate(target.slice), value)
        elif kind is ast.Starred:
            self.assign(target.value, value)
        else:
            self._unpack(target.elts, value)

    def bind(self, name: str, value: Value) -> None:
        frame = self.frame
        self.store(frame.outer.get(name, frame) if frame.outer else frame, name, value)

    def _unpack(self, targets: list[ast.expr], value: Value) -> None:
        star = next((at for at, target in enumerate(targets) if type(target) is ast.Starred), len(targets))
        if type(value) is tuple and len(value) == len(targets) == star:
            parts = value
        else:
            whole = self.each(value, self._parts, len(targets), star)
            parts = tuple([self.each(whole, tuple.__getitem__, at) for at in range(len(targets))])
        for target, part in zip(targets, parts, strict=True):
            self.assign(target, part)

    def _parts(self, value: Value, count: int, star: int) -> tuple[Value, ...]:
        if value is MISSING or type(value) is v.Refusal:
            return (value,) * count
        if type(value) is Unknown:
            return tuple(self.part_of(value, at) for at in range(count))
        items, _ = self.items_of(value)
        if star < count and len(items) >= count - 1:
            end = len(items) - (count - star - 1)
            return (*items[:star], v.List(self.epoch, items[star:end]), *items[end:])
        return items if len(items) == count else (v.blend(items),) * count

    def _values(self, nodes: Sequence[ast.expr], keywords: Keywords) -> list[Value]:
        """A spread of unknown length goes into `keywords`."""
        found = []
        for node in nodes:
            if type(node) is not ast.Starred:
                found.append(self.evaluate(node))
            elif type(spread := self.evaluate(node.value)) is Unknown:
                keywords[v.MORE] = self.element_of(spread)
            else:
                found += self.items_of(spread)[0]
        return found

    def _sequence(self, node: ast.List | ast.Tuple | ast.Set) -> Value:
        kind = "set" if type(node) is ast.Set else "list"
        if not any(type(item) is ast.Starred for item in node.elts):
            items = tuple([self.evaluate(item) for item in node.elts])
            return items if type(node) is ast.Tuple else v.List(self.epoch, items, kind)
        listed = v.List(self.epoch, (), kind)
        for item in node.elts:
            self.extend(listed, self.evaluate(item.value) if type(item) is ast.Starred else (self.evaluate(item),))
        return listed.slots[v.ITEMS] if type(node) is ast.Tuple and v.REST not in listed.slots else listed

    def _dictionary(self, node: ast.Dict) -> Value:
        table = v.Dict(self.epoch, {})
        for key, value in zip(node.keys, node.values, strict=True):
            if key is None:
                self.table([self.evaluate(value)], table)
            elif type(known := self.evaluate(key)) is str:
                self.store(table, known, self.evaluate(value))
            else:
                self.set_element(table, known, self.evaluate(value))
        return table

    def discard(self, node: ast.expr) -> None:
        """Evaluates it for its effects alone."""
        if type(node) is ast.Call:
            self._call(node, is_used=False)
        else:
            self.evaluate(node)

    def _call(self, node: ast.Call, *, is_used: bool = True) -> Value:
        function, method = node.func, None
        if type(function) is ast.Attribute:
            callee = self.evaluate(function.value)
            if type(callee) in _HAS_ONLY_METHODS or (type(callee) is v.Dict and not callee.is_record):
                method = function.attr
            else:
                callee = self.attribute(callee, function.attr)
        else:
            callee = self.evaluate(function)
        keywords: Keywords = {}
        arguments = self._values(node.args, keywords) if node.args else []
        for keyword in node.keywords:
            if keyword.arg:
                keywords[keyword.arg] = self.evaluate(keyword.value)
            else:
                self._spread_keywords(self.table([self.evaluate(keyword.value)]), keywords)
        self.frame.line = node.lineno
        if method:
            return self.call_method(callee, method, arguments, keywords)
        if not is_used and self.only_draws(callee, [*arguments, *keywords.values()]):
            return None
        return self.call(callee, arguments, keywords)

    def _spread_keywords(self, table: v.Dict, keywords: Keywords) -> None:
        for key, value in table.slots.items():
            if key is v.REST:
                keywords[v.SPREAD] = value if type(value) is Unknown else v.blend([value])
            elif type(key) is str:
                keywords[key] = value

    def _attribute(self, node: ast.Attribute) -> Value:
        return self.attribute(self.evaluate(node.value), node.attr)

    def _subscript(self, node: ast.Subscript) -> Value:
        base, key = self.evaluate(node.value), self.evaluate(node.slice)
        self.frame.line = node.lineno
        return self.element(base, key)

    def _slice(self, node: ast.Slice) -> Value:
        return slice(*(bound and self.evaluate(bound) for bound in (node.lower, node.upper, node.step)))

    def _text(self, node: ast.JoinedStr) -> Value:
        return self.joined([self.evaluate(p.value if type(p) is ast.FormattedValue else p) for p in node.values])

    def _comparison(self, node: ast.Compare) -> Value:
        left, truths = self.evaluate(node.left), []
        for sign, operand in zip(node.ops, node.comparators, strict=True):
            right = self.evaluate(operand)
            self.frame.line = node.lineno
            truths.append(self.compare(left, type(sign), right))
            left = right
        return truths[0] if len(truths) == 1 else self.all_of(truths)

    def _unary(self, node: ast.UnaryOp) -> Value:
        if type(node.op) is ast.Not:
            return self.choose(self.test(node), lambda: True, lambda: False)
        value = self.evaluate(node.operand)
        if type(node.op) is ast.Invert:
            return self.each(value, self.inverted)
        return self.binary(0, ast.Sub, value) if type(node.op) is ast.USub else v.blend([value])

    def _first_decisive(self, node: ast.BoolOp) -> Value:
        stops_on = type(node.op) is ast.Or
        ways: list[Way] = []
        try:
            for operand in node.values[:-1]:
                value = self.evaluate(operand)
                if _has_default(value, node):
                    return value
                sides = self.split(value, operand)
                if sides is stops_on:
                    break
                if not isinstance(sides, bool):
                    self.resume(sides[not stops_on])
                    ways.append(self.way(self.each(value, _settled, stops_on)))
                    self.resume(sides[stops_on])
            else:
                operand, value = node.values[-1], self.evaluate(node.values[-1])
            if not ways:
                return value
            if value is stops_on:
                self.note_own_flag(operand)
            ways.append(self.way(value))
        except Stop:
            pass
        return self.merge(ways)

    def _choice(self, node: ast.IfExp) -> Value:
        return self.choose(self.test(node.test), partial(self.evaluate, node.body), partial(self.evaluate, node.orelse))

    def _named(self, node: ast.NamedExpr) -> Value:
        value = self.evaluate(node.value)
        self.assign(node.target, value)
        return value

    def _comprehension(self, node: Comprehension) -> Value:
        outer = home = self.frame
        source = self.evaluate(node.generators[0].iter)

        def drive(consume: Consumer) -> None:
            caller = self.frame
            inner = self.frame = v.Frame(self.epoch, outer.routine, outer, outer.caller)
            inner.line, inner.trail = node.lineno, outer.trail

            def deliver() -> None:
                made = (self.evaluate(node.key), self.evaluate(node.value)) if isinstance(node, ast.DictComp) else None
                value, self.frame = made or self.evaluate(node.elt), caller  # type: ignore[union-attr]
                try:
                    consume(value)
                finally:
                    self.frame = inner

            try:
                self._clauses(node.generators, source, deliver)
            finally:
                self.frame, inner.is_spent = caller, not inner.is_captured

        if type(node) is ast.GeneratorExp:
            home.is_captured = True
            return v.Stream(drive)
        if type(node) is not ast.DictComp:
            return self.listed(v.Stream(drive), "set" if type(node) is ast.SetComp else "list")
        table = v.Dict(self.epoch, {})
        drive(lambda pair: self.set_element(table, *pair))
        return table

    def _clauses(self, clauses: list[ast.comprehension], source: Value, deliver: Callable[[], None]) -> None:
        clause, later = clauses[0], clauses[1:]
        go_on = deliver if not later else lambda: self._clauses(later, self.evaluate(later[0].iter), deliver)
        condition = clause.ifs[0] if len(clause.ifs) == 1 else ast.BoolOp(ast.And(), clause.ifs)

        def consume(item: Value) -> None:
            self.assign(clause.target, item)
            self.choose(self.test(condition) if clause.ifs else True, go_on, lambda: None)

        self.iterate(source, consume)

    def _await(self, node: ast.Await) -> Value:
        value = self.evaluate(node.value)
        self.frame.line = node.lineno
        return self.force(value)


def _has_default(value: Value, node: ast.BoolOp) -> bool:
    """In `text or ""` the default adds nothing to what the text may be."""
    is_default = len(node.values) == 2 and type(node.op) is ast.Or and type(value) is Unknown
    last = node.values[-1]
    return is_default and (
        (isinstance(last, ast.Constant) and last.value not in (True, False))
        or (isinstance(last, ast.List) and not last.elts)
        or (isinstance(last, ast.Dict) and not last.keys)
    )


def _settled(value: Value, truth: bool) -> Value:
    """An operand on the way where it decided the result."""
    if type(value) is not Unknown or value.is_true:
        return value
    if not truth:
        return False
    settled = v.blend([value], value.name)
    settled.is_true = True
    return settled


_HANDLERS: dict[type, Callable[[Any, Any], Value]] = {
    ast.Attribute: Expressions._attribute,
    ast.Call: Expressions._call,
    ast.Subscript: Expressions._subscript,
    ast.Slice: Expressions._slice,
    ast.JoinedStr: Expressions._text,
    ast.Compare: Expressions._comparison,
    ast.BinOp: lambda self, node: self.binary(self.evaluate(node.left), type(node.op), self.evaluate(node.right)),
    ast.UnaryOp: Expressions._unary,
    ast.BoolOp: Expressions._first_decisive,
    ast.IfExp: Expressions._choice,
    ast.NamedExpr: Expressions._named,
    ast.Dict: Expressions._dictionary,
    ast.Lambda: Expressions.define,
    ast.Await: Expressions._await,
    ast.Yield: lambda self, node: self.yield_value(node),
    ast.YieldFrom: lambda self, node: self.yield_from(node),
    **dict.fromkeys((ast.List, ast.Tuple, ast.Set), Expressions._sequence),
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp), Expressions._comprehension),
}
