"""Evaluates expressions."""

import operator
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from archscan.measure.gates.follow import values as v
from archscan.measure.gates.follow.assignment import MOST_ITEMS
from archscan.measure.gates.follow.builtins import combined
from archscan.measure.gates.follow.calls import Calls
from archscan.measure.gates.follow.flow import Exhausted, Point
from archscan.measure.gates.follow.machine import Outcome
from archscan.measure.gates.vocabulary import kinds_of, says
from archscan.model import body as b

_TESTS = frozenset({"not", "!=", "not in"})
_ARITHMETIC = {"+": operator.add, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Expressions(Calls):
    @abstractmethod
    def test(self, node: b.Node) -> tuple[Point | None, Point | None]: ...

    @abstractmethod
    def branch_on(self, value: v.Value, node: b.Node) -> tuple[Outcome | None, Outcome | None]: ...

    def evaluate(self, node: b.Node) -> v.Value:
        self.run.steps += 1
        self.allowance -= 1
        if self.allowance < 0:
            raise Exhausted
        handler = _HANDLERS.get(type(node))
        return handler(self, node) if handler else v.UNKNOWN

    def _items(self, node: b.Items) -> v.Value:
        items, rest = self.values_of(node.items)
        if rest is None:
            return v.Items(tuple(items))
        return v.Items((rest, *items) if isinstance(node.items[0], b.Spread) else (*items, rest), complete=False)

    def _table(self, node: b.Table) -> v.Value:
        table = v.Table({})
        for pair in node.pairs:
            key, value = self.evaluate(pair.key) if pair.key else None, self.value_of(pair)
            if isinstance(key, v.Const):
                table.entries[key.value] = value
            elif key is None and isinstance(value, v.Table):
                table = v.Table(table.entries | value.entries, table.complete and value.complete)
            else:
                table = v.with_entry(table, v.UNKNOWN, value)
        if "role" in table.entries and isinstance(typed := table.entries.get("content"), v.Answer):
            table.entries["content"] = self.as_prompt(typed)
        return table

    def _attribute(self, node: b.Attribute) -> v.Value:
        if isinstance(node.base, b.Name) and (kept := self.frame.variables.get(f"{node.base.name}.{node.name}")):
            return kept
        base = self.evaluate(node.base)
        self.line, self.holder = node.line, node.base
        if isinstance(base, v.Answer) and says(node.name, "refusing"):
            return v.verdict(base, agrees_if=False)
        return self.member(base, node.name)

    def _index(self, node: b.Index) -> v.Value:
        base, key = self.evaluate(node.base), self.evaluate(node.index)
        self.line, self.holder = node.line, node.base
        base = self.as_registry(base, node.base, key)
        if isinstance(base, v.Module):
            return self.attribute_by_name(base, key, None)
        if isinstance(base, v.Object) and base.type.method("__getitem__"):
            return self.call(self.member(base, "__getitem__"), [key], {})
        if isinstance(base, v.Object) and isinstance(key, v.Chosen) and not base.type.external_bases:
            return self.attribute_by_name(base, key, None)
        return base if isinstance(base, v.Class) else self.element(base, key, b.chain(node.base))

    def _slice(self, node: b.Slice) -> v.Value:
        base, start = self.evaluate(node.base), node.start and self.evaluate(node.start)
        text = v.text_of(base)
        if text and node.stop is None and isinstance(start, v.Const) and isinstance(start.value, int):
            return v.Const(text[start.value :])
        return v.blend([base])

    def _operation(self, node: b.Operation) -> v.Value:
        if node.operator in ("and", "or"):
            return self._first_decisive(node)
        if node.operator in _TESTS:
            yes, no = self.test(node)
            own = self.flow.firm and not (yes and no)
            return self.merge([(v.Const(truth, own), way) for truth, way in ((True, yes), (False, no)) if way])
        operands = [self.evaluate(operand) for operand in node.operands]
        self.line = node.line
        if node.operator in ("==", "in") and len(operands) == 2:
            return self.equals(*operands) if node.operator == "==" else self.contains(operands[1], operands[0])
        if len(operands) == 2 and node.operator in _ARITHMETIC and all(map(_is_number, operands)):
            left, right = operands
            return self.each(left, lambda one: self.each(right, partial(_calculate, node.operator, one)))
        if node.operator == "%" and (text := v.text_of(operands[0])):
            return self.joined_text([v.Const(text.removesuffix("%s")), *operands[1:]])
        if node.operator in ("|", "&") and (members := _set_operation(node.operator, operands)):
            return members
        if node.operator in ("+", "|", "-") and isinstance(operands[0], v.Items):
            return combined(node.operator, operands)
        if node.operator == "|":
            flags = " ".join(operand.name for operand in operands if isinstance(operand, v.Unknown))
            return v.blend(operands, "?" + flags.replace(".", " "))
        if node.operator == "/" and v.text_of(operands[-1]) and v.from_model(operands):
            return v.UNKNOWN  # A file of a fixed name, in a folder that the model may name.
        return self.joined_text(operands) if node.operator == "+" else v.blend(operands)

    def _first_decisive(self, node: b.Operation) -> v.Value:
        outcomes: list[Outcome] = []
        for operand in node.operands[:-1]:
            value = self.evaluate(operand)
            if isinstance(value, v.Answer) and node.operator == "or" and isinstance(node.operands[-1], b.Const):
                return self.merge([*outcomes, (value, self.point())])  # An empty reply stands for the default.
            yes, no = self.branch_on(value, operand)
            decided, goes_on = (yes, no) if node.operator == "or" else (no, yes)
            if decided:
                outcomes.append((self.each(decided[0], v.surely_true if decided is yes else _surely_false), decided[1]))
            if goes_on is None:
                return self.merge(outcomes)
            self.resume(goes_on[1])
        return self.merge([*outcomes, *self.attempt(self.point(), partial(self.evaluate, node.operands[-1]))])

    def _choice(self, node: b.Choice) -> v.Value:
        yes, no = self.test(node.test)
        ways = self.attempt(yes, partial(self.evaluate, node.then))
        return self.merge(ways + self.attempt(no, partial(self.evaluate, node.otherwise)))

    def elements(self, target: b.Node | None, source: v.Value) -> tuple[list[v.Value], bool]:
        """What a loop over `source` sees, and whether that is each element in turn rather than a sample."""
        if isinstance(target, b.Name):
            self.frame.sources[target.name] = source
        if isinstance(source, v.Table):
            source = v.Items(tuple(v.Const(key) for key in source.entries), source.complete)
        lists = [option.value for option in v.options_of(source)]
        if not (any if self.run.planned else all)(isinstance(found, v.Items) for found in lists):
            return [v.blend([source], f"?{source.name[-60:]}[]" if isinstance(source, v.Unknown) else "?")], False
        items = [item for found in lists if isinstance(found, v.Items) for item in found.items]
        is_setup = self.is_aside or self.frame.routine.name in self.analysis.calls.constructor_names
        lists_tools = self.spine.is_short and all(isinstance(item, v.Object) for item in items)
        most = MOST_ITEMS if lists_tools or (is_setup and not self.in_tool) else 1 if self.in_tool else 4
        if isinstance(source, v.Items) and source.complete and 0 < len(items) <= most:
            return items, True
        if self.is_aside and isinstance(source, v.Either) and 0 < len(items) <= most:
            return items, True  # A registry that is built from several lists may hold anything in them.
        return [v.any_of(items)], False

    def _comprehension(self, node: b.Comprehension) -> v.Value:
        start = self.point()
        self.resume(start)
        found: list[v.Value] = []
        complete = self._collect(node.clauses, node.element, found)
        self.resume(start)
        if not isinstance(node.element, b.Pair):
            return v.Items(tuple(found), complete)
        pairs = [pair.items for pair in found if isinstance(pair, v.Items)]
        entries = [(key.value, value) for key, value in pairs if isinstance(key, v.Const)]
        return v.Table(dict(entries)) if complete and len(entries) == len(found) else v.blend(found)

    def _collect(self, clauses: Sequence[b.Clause], element: b.Node, found: list[v.Value]) -> bool:
        if not clauses:
            value = self.evaluate(element)
            found.append(value if isinstance(element, b.Pair) else v.either([v.Option(value, self.flow.settled())]))
            return True
        elements, complete = self.elements(clauses[0].target, self.evaluate(clauses[0].source))
        start = self.point()
        for item in elements:
            self.resume(start)
            self.take(clauses[0].target, item)
            yes, no = self.test(b.Operation(clauses[0].line, "and", clauses[0].conditions))
            ways = self.attempt(yes, lambda: v.Const(self._collect(clauses[1:], element, found)))
            complete = complete and not (yes and no) and all(getattr(way[0], "value", False) for way in ways)
        return complete

    def _await(self, node: b.Await) -> v.Value:
        asked = len(self.run.questions)
        value = self.force(
            self.call_expression(node.value, awaited=True)
            if isinstance(node.value, b.Call)
            else self.evaluate(node.value)
        )
        self.line = node.line
        spelled = b.chain(node.value)
        waits = (
            isinstance(value, v.Unknown)
            and asked == len(self.run.questions)
            and (not spelled.endswith("()") or spelled.endswith((".get()", "Promise()")))
        )
        is_future = isinstance(value, v.Unknown) and "makes_future" in kinds_of(value.name.removesuffix("()"))
        if waits and (
            is_future
            or self.reach.is_policy(self.frame.routine)
            or says(spelled, "asking")
            or (self.frame.routine in self.reach.readers and says(spelled, "reply"))
        ):
            return self.ask(spelled)
        return value

    def _yield(self, node: b.Yield) -> v.Value:
        value = self.force(self.evaluate(node.value)) if node.value else v.NONE
        is_request = node.value is not None and isinstance(node.value, b.Call) and says(b.chain(node.value), "asking")
        self.line = node.line
        if isinstance(value, v.Answer | v.Either):
            return value
        return self.ask("a yielded request") if is_request else v.UNKNOWN


def _surely_false(value: v.Value) -> v.Value:
    return v.FALSE if isinstance(value, v.Unknown) else value


def _is_number(value: v.Value) -> bool:
    return all(isinstance(o.value, v.Const) and isinstance(o.value.value, int | float) for o in v.options_of(value))


def _calculate(sign: str, left: v.Value, right: v.Value) -> v.Value:
    if isinstance(left, v.Const) and isinstance(right, v.Const):
        return v.Const(_ARITHMETIC[sign](left.value, right.value), left.own or right.own)
    return v.UNKNOWN


def _set_operation(sign: str, operands: Sequence[v.Value]) -> v.Value | None:
    """Flags are sets of their names."""
    sets = [o.value for o in operands if isinstance(o, v.Const) and isinstance(o.value, frozenset)]
    if len(sets) < len(operands):
        return None
    combined = frozenset.union(*sets) if sign == "|" else frozenset.intersection(*sets)
    return v.Const(combined, any(getattr(operand, "own", False) for operand in operands))


_HANDLERS: dict[type, Callable[[Expressions, Any], v.Value]] = {
    b.Name: lambda self, node: self.name(node.name),
    b.Const: lambda self, node: v.NONE if node.value is None else v.Const(node.value),
    b.Text: lambda self, node: self.joined_text([self.evaluate(part) for part in node.parts]),
    b.Attribute: Expressions._attribute,
    b.Index: Expressions._index,
    b.Slice: Expressions._slice,
    b.Spread: lambda self, node: self.evaluate(node.value),
    b.Pair: lambda self, node: v.Items((self.evaluate(node.key) if node.key else v.UNKNOWN, self.evaluate(node.value))),
    b.Call: Expressions.call_expression,
    b.Operation: Expressions._operation,
    b.Choice: Expressions._choice,
    b.Items: Expressions._items,
    b.Table: Expressions._table,
    b.Comprehension: Expressions._comprehension,
    b.Await: Expressions._await,
    b.Yield: Expressions._yield,
    b.Lambda: lambda self, node: v.Function(self.frame.routine, self.frame, literal=node),
    b.FunctionValue: lambda self, node: self.function(
        self.analysis.symbols.routines[self.frame.routine.path][node.index], self.frame
    ),
    b.Opaque: lambda self, node: v.blend([self.evaluate(part) for part in node.parts]),
    b.Assign: Expressions.assignment,
}
