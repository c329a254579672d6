"""What the front ends share: questions about syntax nodes, and the lowering of plain expressions."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping
from typing import ClassVar, TypeVar

from tree_sitter import Node

from archscan.extract.front_end import Lowering, line_of, parts_of
from archscan.model import body as b

Lowered = TypeVar("Lowered")
LONGEST_CONSTANT = 120
Statements = tuple[b.Node, ...]

_ESCAPE = re.compile(r"\\(?:\n\s*|x([0-9a-fA-F]{2})|u\{?([0-9a-fA-F]{4})\}?|(.))")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"', "0": "\0", None: ""}
_LARGEST_INTEGER = 2**62  # MessagePack holds 64 bits.
_OPERATORS = {"&&": "and", "||": "or"}
_FLAT = frozenset({"&&", "||", "+", "*", "|", "&"})


def enclosing(node: Node, kinds: frozenset[str]) -> Node | None:
    outer = node.parent
    while outer is not None and outer.type not in kinds:
        outer = outer.parent
    return outer


def unescaped(text: str) -> str:
    return _ESCAPE.sub(_character, text) if "\\" in text else text


def _character(escape: re.Match[str]) -> str:
    if digits := escape[1] or escape[2]:
        return chr(int(digits, 16)).encode("utf-8", "replace").decode()
    return _ESCAPED.get(escape[3], escape[0])


def by_kind(groups: Mapping[str, Callable[..., Lowered]]) -> dict[str, Callable[..., Lowered]]:
    """Spreads a table whose keys list several node types."""
    return {kind: lower for kinds, lower in groups.items() for kind in kinds.split()}


def is_a(subject: b.Node, kind: b.Node) -> b.Node:
    return b.Call(kind.line, b.Name(kind.line, "isinstance"), (subject, kind))


def joined(line: int, operator: str, tests: Iterable[b.Node]) -> b.Node:
    """The tests under `and` or `or`. With none, it always holds."""
    operands = tuple(tests)
    return b.Operation(line, operator, operands) if len(operands) > 1 else (*operands, b.Const(line, True))[0]


class Nesting:
    """Finds the innermost of some nodes around an offset. `Node.parent` would walk down from the root each time."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self._offsets = [0]
        self._nodes: list[Node | None] = [None]
        stack: list[Node] = []
        for node in (*sorted(nodes, key=lambda node: (node.start_byte, -node.end_byte)), None):
            while stack and (node is None or stack[-1].end_byte <= node.start_byte):
                self._offsets.append(stack.pop().end_byte)
                self._nodes.append(stack[-1] if stack else None)
            if node is not None:
                stack.append(node)
                self._offsets.append(node.start_byte)
                self._nodes.append(node)

    def around(self, offset: int) -> Node | None:
        return self._nodes[bisect_right(self._offsets, offset) - 1]


class Expressions(Lowering):
    """Dispatches on the node type. Each entry of `expressions` takes the lowering, the node and its line."""

    expressions: ClassVar[dict[str, Callable[..., b.Node]]]
    names: ClassVar[frozenset[str]] = frozenset()  # The node types that are plain names, which most nodes are.

    def value(self, node: Node) -> b.Node:
        kind, line = node.type, node.start_point[0] + 1
        if kind in self.names:
            return b.Name(line, self.source[node.start_byte : node.end_byte].decode("utf-8", "replace"))
        if lower := self.expressions.get(kind):
            return lower(self, node, line)
        return b.Opaque(line, self.values(node))

    def values(self, node: Node | None) -> tuple[b.Node, ...]:
        return tuple([self.value(part) for part in node.named_children if not part.is_extra]) if node else ()

    def field(self, node: Node, name: str) -> b.Node:
        part = node.child_by_field_name(name)
        return self.value(part) if part else b.Opaque(line_of(node))

    def optional(self, node: Node, name: str) -> b.Node | None:
        part = node.child_by_field_name(name)
        return self.value(part) if part else None

    def first(self, node: Node, line: int) -> b.Node:
        return self.operand(node) or b.Opaque(line)

    def operand(self, node: Node) -> b.Node | None:
        parts = parts_of(node)
        return self.value(parts[0]) if parts else None

    def binary(self, node: Node, line: int) -> b.Node:
        # A long sum leans left, so it is taken apart in a loop.
        operator = self.text(node.child_by_field_name("operator"))
        operands, left = [self.field(node, "right")], node.named_children[0]
        while operator in _FLAT and left.type == node.type:
            if self.text(left.child_by_field_name("operator")) != operator:
                break
            operands.append(self.field(left, "right"))
            left = left.named_children[0]
        return b.Operation(line, _OPERATORS.get(operator, operator), (self.value(left), *reversed(operands)))

    def unary(self, line: int, operator: str, operand: b.Node) -> b.Node:
        if operator in ("&", "*"):
            return operand
        if operator == "-" and isinstance(operand, b.Const) and isinstance(operand.value, int | float):
            return b.Const(line, -operand.value)
        return b.Operation(line, "not" if operator == "!" else operator, (operand,))

    def number(self, line: int, digits: str) -> b.Node:
        try:
            whole = digits[:2].lower() in ("0x", "0o", "0b") or digits.replace("_", "").isdigit()
            number = int(digits, 0) if whole else float(digits)
            return b.Const(line, number if number < _LARGEST_INTEGER else float(number))
        except (ValueError, OverflowError):
            return b.Opaque(line)
