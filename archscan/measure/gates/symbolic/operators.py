"""Operators, and strings with values put into them."""

import ast
import operator
import re
from collections.abc import Callable
from pathlib import PurePosixPath

from archscan.measure.gates.symbolic import values as v
from archscan.measure.gates.symbolic.calls import Calls
from archscan.measure.gates.symbolic.subscripts import MOST_ITEMS
from archscan.measure.gates.symbolic.values import ITEMS, MISSING, Either, Unknown, Value

LONGEST_TEXT = 100_000
_NUMBERS = (int, float, bool)
_SIZE_LIMIT = 1000  # A number this large is a limit on a size.
_LARGEST_NUMBER = 1 << 64
_PLACEHOLDER = re.compile(r"%[-#0 +]*\d*(?:\.\d+)?[a-z]")
_BINARY: dict[type, tuple[str, Callable[[Value, Value], Value]]] = {
    ast.Add: ("add", operator.add),
    ast.Sub: ("sub", operator.sub),
    ast.Mult: ("mul", operator.mul),
    ast.Div: ("truediv", operator.truediv),
    ast.FloorDiv: ("floordiv", operator.floordiv),
    ast.Mod: ("mod", operator.mod),
    ast.Pow: ("pow", lambda base, exponent: base ** min(exponent, 64)),
    ast.LShift: ("lshift", lambda bits, places: bits << min(places, 64)),
    ast.RShift: ("rshift", operator.rshift),
    ast.BitOr: ("or", operator.or_),
    ast.BitAnd: ("and", operator.and_),
    ast.BitXor: ("xor", operator.xor),
    ast.MatMult: ("matmul", operator.matmul),
}
_ORDER: dict[type, tuple[str, Callable[[Value, Value], Value]]] = {
    ast.Lt: ("lt", operator.lt),
    ast.LtE: ("le", operator.le),
    ast.Gt: ("gt", operator.gt),
    ast.GtE: ("ge", operator.ge),
}


class Operators(Calls):
    def as_text(self, value: Value) -> Value:
        kind = type(value)
        if kind is str or kind is Unknown or kind is v.Refusal:
            return value
        if kind in (*_NUMBERS, PurePosixPath, type(None)):
            return str(value)
        if kind is Either:
            return self.each(value, self.as_text)
        if kind is v.Instance and (method := value.kind.find("__str__")) is not MISSING:
            return self.call(method, [value], {})
        if kind is v.Instance and type(value.backing) is str:
            return value.backing
        text = v.blend(value.slots.values() if kind is v.Instance else [value])
        text.is_true = True
        return text

    def joined(self, parts: list[Value]) -> Value:
        """Text made of these parts."""
        texts = [part if type(part) is str else self.as_text(self.narrowed(part)) for part in parts]
        vague = [text for text in texts if type(text) is not str]
        if not vague:
            return "".join(texts) if sum(map(len, texts)) < LONGEST_TEXT else Unknown(is_true=True)
        fixed = "".join([text if type(text) is str else getattr(text, "text", "") or "\0" for text in texts])[
            :LONGEST_TEXT
        ]
        if fixed == "\0":
            return vague[0]
        if len(vague) == 1 and type(vague[0]) is Either and " " not in fixed:
            return self.each(vague[0], lambda one: self.joined([one if text is vague[0] else text for text in texts]))
        result = v.blend(vague)
        result.root = vague[0] if len(vague) == 1 and type(vague[0]) is Unknown else None
        result.text, result.is_true = fixed, bool(fixed.strip("\0")) or any(getattr(t, "is_true", 0) for t in vague)
        return result

    def binary(self, left: Value, sign: type, right: Value) -> Value:
        one, other = type(left), type(right)
        name, compute = _BINARY[sign]
        if one in _NUMBERS and other in _NUMBERS:
            return _calculated(compute, left, right)
        if one is Either or other is Either:
            return self.each(left, lambda first: self.each(right, lambda second: self.binary(first, sign, second)))
        if one is v.Instance or other is v.Instance:
            return self._of_instances(left, sign, right, name)
        if sign is ast.Add and str in (one, other):
            return self.joined([left, right])
        if sign is ast.Mod and one is str:
            pieces, given = _PLACEHOLDER.split(left), [*(right if other is tuple else [right]), ""]
            return self.joined([part for pair in zip(pieces, given, strict=False) for part in pair])
        if sign is ast.Div:
            return self.path_below(left, right)
        if sign is ast.Mult and one in (str, tuple) and other is int:
            return left * min(right, MOST_ITEMS // max(len(left), 1) or 1)
        if sign is ast.Add and one is other is tuple:
            return (left + right)[:MOST_ITEMS]
        if sign is ast.BitOr and v.Dict in (one, other):
            return self.table([left, right])
        if v.List in (one, other) and name in ("add", "or", "sub", "and", "mul"):
            return self.combined(left, name, right)
        if sign is ast.BitOr and (left is None or right is None or {one, other} & {v.Class, tuple, v.Library}):
            return self._union(left, right)
        return self._union(left, right) if _is_flag(left) else v.blend([left, right])

    def inverted(self, bits: Value) -> Value:
        if type(bits) is v.Instance and type(bits.backing) is int:
            return self.member_for(~bits.backing, bits.kind)
        return ~bits if type(bits) is int else v.blend([bits])

    def _union(self, left: Value, right: Value) -> Value:
        """Of types, of a library's flags, or of an enumeration's while it is being defined."""
        return tuple(part for side in (left, right) for part in (side if type(side) is tuple else (side,)))

    def path_below(self, folder: Value, name: Value) -> Value:
        if type(folder) in (str, PurePosixPath) and type(name) in (str, PurePosixPath):
            return PurePosixPath(folder, name)
        is_fixed_name = type(name) is str and type(folder) is Unknown and not folder.name.endswith(".parent")
        result = Unknown(is_true=True) if is_fixed_name else v.blend([name, folder])
        result.is_true = True
        return result

    def combined(self, left: Value, name: str, right: Value) -> Value:
        kind = left.kind if type(left) is v.List else right.kind
        if name == "mul":
            listed, times = (left, right) if type(left) is v.List else (right, left)
            items, is_certain = self.items_of(listed)
            is_known = is_certain and type(times) is int and len(items) * times <= MOST_ITEMS
            return v.List(self.epoch, items * times if is_known else items, is_open=not is_known)
        if name in ("add", "or"):
            result = self.listed(left, kind)
            self.extend(result, right)
            return result
        result = v.List(self.epoch, (), kind)

        def keep(item: Value) -> None:
            sides = self.split(self.contains(right, item))
            steps = (lambda: self.add(result, item), lambda: None)
            self.choose(sides, *(steps if name == "and" else steps[::-1]))

        self.iterate(left, keep)
        return result

    def _of_instances(self, left: Value, sign: type, right: Value, name: str) -> Value:
        for operand, method, other in ((left, f"__{name}__", right), (right, f"__r{name}__", left)):
            if type(operand) is v.Instance and (found := operand.kind.find(method)) is not MISSING:
                return self.call(found, [operand, other], {})
        if type(left) is type(right) is v.Instance and not left.kind.foreign.isdisjoint(("Flag", "IntFlag")):
            return self.member_for(self.binary(left.slots["value"], sign, right.slots["value"]), left.kind)
        plain = [self.as_built_in(side) if type(side) is v.Instance else side for side in (left, right)]
        return self.binary(plain[0], sign, plain[1])

    def compare(self, left: Value, sign: type, right: Value) -> Value:
        if sign is ast.Eq or sign is ast.Is:
            return self.equals(left, right) if sign is ast.Eq else self._identical(left, right)
        if sign is ast.NotEq or sign is ast.IsNot:
            return self.negated(self.equals(left, right) if sign is ast.NotEq else self._identical(left, right))
        if sign is ast.In or sign is ast.NotIn:
            return self.contains(right, left) if sign is ast.In else self.negated(self.contains(right, left))
        if type(left) is Either or type(right) is Either:
            return self.each(left, lambda first: self.each(right, lambda second: self.compare(first, sign, second)))
        name, compute = _ORDER[sign]
        if type(left) is v.Instance and (method := left.kind.find(f"__{name}__")) is not MISSING:
            return self.call(method, [left, right], {})
        if type(left) is type(right) is v.List:
            return self._includes(*((right, left) if name[0] == "l" else (left, right)))
        left, right = self.plain(left), self.plain(right)
        if (type(left) in _NUMBERS and type(right) in _NUMBERS) or type(left) is type(right) is str:
            return compute(left, right)
        if type(left) is Unknown and type(right) in _NUMBERS and right >= _SIZE_LIMIT and self._only_measures():
            return compute(0, right)
        result = v.blend([left, right])
        result.tag = result.tag or v.COMPUTED
        return result

    def _only_measures(self) -> bool:
        """Outside checks and code that acts, a text is taken to be within its limit."""
        return self.frame.routine not in self.reach.routes and not self.reach.is_policy(self.frame.routine)

    def _identical(self, left: Value, right: Value) -> Value:
        kinds = (type(left), type(right))
        if v.Refusal in kinds or Unknown in kinds or Either in kinds:
            return self.equals(left, right)
        return left is right or (kinds[0] is kinds[1] and kinds[0] in (str, int) and self.equals(left, right))

    def _includes(self, larger: v.List, smaller: v.List) -> Value:
        return self.each(smaller.slots[ITEMS], lambda items: self.all_of([self.contains(larger, i) for i in items]))


def _is_flag(value: Value) -> bool:
    return type(value) is Unknown and value.name == "enum.auto()"


def _calculated(compute: Callable[[Value, Value], Value], left: Value, right: Value) -> Value:
    try:
        result = compute(left, right)
    except (ArithmeticError, TypeError, ValueError):
        return Unknown()
    return result if type(result) in _NUMBERS and abs(result) < _LARGEST_NUMBER else Unknown()
