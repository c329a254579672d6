"""What the lowerings of all languages share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import ClassVar, Literal, TypeVar

from tree_sitter import Node

from archscan.extract.syntax import Reader, first_part, line_of
from archscan.model import body as b

Lowered = TypeVar("Lowered")
Statements = tuple[b.Node, ...]
Lower = Callable[..., b.Node]  # Takes the lowering, a node and its line.
LowerStatement = Callable[..., Iterable[b.Node]]  # Takes the lowering and a node.

_DEEPEST = 280  # Levels of one expression. Each takes three frames of the stack.
_LARGEST_INTEGER = 2**62  # MessagePack holds 64 bits.
_OPERATORS = {"&&": "and", "||": "or", "??": "or", "!": "not", "===": "==", "!==": "!=", "is": "==", "is not": "!="}
_FLAT = frozenset({"and", "or", "+", "-", "*", "/", "|", "&"})


def by_kind(groups: Mapping[str, Callable[..., Lowered]]) -> dict[str, Callable[..., Lowered]]:
    """Spreads a table whose keys list several node types."""
    return {kind: lower for kinds, lower in groups.items() for kind in kinds.split()}


def constant(value: bool | None) -> Lower:
    return lambda self, node, line: b.Const(line, value)


def of_fields(kind: Callable[..., b.Node], *fields: str) -> Lower:
    return lambda self, node, line: kind(line, *map(partial(self.field, node), fields))


def of_operand(kind: Callable[..., b.Node]) -> Lower:
    return lambda self, node, line: kind(line, self.first(node, line))


def member(base: str, name: str) -> Lower:
    return lambda self, node, line: b.Attribute(line, self.field(node, base), self.text(node.child_by_field_name(name)))


def leaving(kind: type[b.Return | b.Raise]) -> LowerStatement:
    return lambda self, node: [kind(line_of(node), self.operand(node))]


def jump(kind: Literal["break", "continue"]) -> LowerStatement:
    return lambda self, node, *sink: [b.Jump(line_of(node), kind)]


def nothing(*_: object) -> Statements:
    return ()


def named(line: int, name: str, value: b.Node) -> b.Assign:
    return b.Assign(line, (b.Name(line, name),), value)


def updated(line: int, target: b.Node, operator: str, value: b.Node) -> b.Assign:
    return b.Assign(line, (target,), b.Operation(line, operator, (target, value)), rebinds=True)


def when(line: int, test: b.Node, *statements: b.Node) -> b.If:
    return b.If(line, (b.Branch(line, test, statements),))


def negated(test: b.Node) -> b.Node:
    return b.Operation(test.line, "not", (test,))


def is_none(value: b.Node, operator: str = "==") -> b.Node:
    return b.Operation(value.line, operator, (value, b.Const(value.line, None)))


def has_call(value: b.Node) -> bool:
    return any(type(part) is b.Call for part in b.walk(value))


def is_a(subject: b.Node, kind: b.Node) -> b.Node:
    return b.Call(kind.line, b.Name(kind.line, "isinstance"), (subject, kind))


def joined(line: int, operator: str, tests: Iterable[b.Node]) -> b.Node:
    """The tests under `and` or `or`. With none, it always holds."""
    operands = tuple(tests)
    return b.Operation(line, operator, operands) if len(operands) > 1 else (*operands, b.Const(line, True))[0]


def operator_named(sign: str) -> str:
    return _OPERATORS.get(sign, sign)


class Lowering(Reader, ABC):
    """Turns the syntax nodes of one file into bodies."""

    expressions: ClassVar[dict[str, Lower]]  # By node type.
    statements: ClassVar[dict[str, LowerStatement]]  # Any other type is lowered as an expression.
    names: ClassVar[frozenset[str]] = frozenset()  # The node types that are plain names, which most nodes are.
    implied_calls: ClassVar[frozenset[str]] = frozenset()  # What it lowers other syntax to, such as `len`.
    has_several_results: ClassVar[bool] = False  # A function's first result is its value, and no element of it.

    def __init__(self, source: bytes, function_at: Mapping[int, int]) -> None:
        self.source = source
        self.function_at = function_at  # Start byte -> index, for each function that has an outline.
        self.start_body()

    def start_body(self) -> None:
        """Clears what the outline needs of a body beside its nodes."""
        self.declared: dict[tuple[int, str], str] = {}  # Each declared line and chain, with its type if it has one.
        self.dropped: list[b.Node] = []  # Left out of the body, but still counted for the functions that it uses.
        self.annotations: list[b.Node] = []  # Those with calls, which count for the scope around it.
        self.is_whole = True
        self._depth = 0

    @abstractmethod
    def closure(self, node: Node) -> b.Lambda: ...

    def function(self, node: Node, *, has_receiver: bool) -> b.Body:
        lowered = self.closure(node)
        return b.Body(lowered.line, lowered.parameters, (), lowered.statements)

    @abstractmethod
    def scope(self, node: Node) -> b.Body:
        """The top level of a file, or a class, whose fields become assignments to plain names."""

    @abstractmethod
    def handler(self, node: Node) -> b.Catch | None:
        """A node captured as @handler; None if it turns out to handle nothing."""

    def is_written(self, call: b.Call, callee: str) -> bool:
        return callee not in self.implied_calls

    def declare(self, line: int, chain: str, annotation: str) -> None:
        self.declared[line, chain] = self.declared.get((line, chain)) or annotation

    def block(self, node: Node | None) -> Statements:
        return self.sequence(node.named_children) if node else ()

    def sequence(self, nodes: Iterable[Node]) -> Statements:
        lowered: list[b.Node] = []
        for node in nodes:
            lower = self.statements.get(node.type)
            lowered += lower(self, node) if lower else (self.value(node),)
        return tuple(lowered)

    def definition(self, node: Node, *sink: object) -> Iterator[b.Node]:
        if index := self.function_at.get(node.start_byte):
            line = line_of(node)
            yield named(line, self.key(node.child_by_field_name("name")), b.FunctionValue(line, index))

    def function_value(self, node: Node, line: int) -> b.Node:
        index = self.function_at.get(node.start_byte)
        return b.FunctionValue(line, index) if index else self.closure(node)

    def value(self, node: Node) -> b.Node:
        kind, line = node.type, node.start_point[0] + 1
        if kind in self.names:
            return b.Name(line, self.source[node.start_byte : node.end_byte].decode("utf-8", "replace"))
        self._depth += 1
        try:
            if self._depth < _DEEPEST:
                lower = self.expressions.get(kind)
                return lower(self, node, line) if lower else b.Opaque(line, self.values(node))
        except (RecursionError, IndexError):  # Broken syntax can lack a part.
            pass
        finally:
            self._depth -= 1
        self.is_whole = False
        return b.Opaque(line)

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
        part = first_part(node)
        return self.value(part) if part else None

    def operator(self, node: Node) -> str:
        return operator_named(self.text(node.child_by_field_name("operator")))

    def yielded(self, node: Node, line: int, delegating: str) -> b.Yield:
        value = self.operand(node)
        is_spread = any(part.type == delegating for part in node.children)
        return b.Yield(line, b.Spread(line, value) if value and is_spread else value)

    def binary(self, node: Node, line: int) -> b.Operation:
        # A long sum leans left, so it is taken apart in a loop.
        operator = self.operator(node)
        operands, left = [self.field(node, "right")], node.named_children[0]
        while operator in _FLAT and left.type == node.type and self.operator(left) == operator:
            operands.append(self.field(left, "right"))
            left = left.named_children[0]
        return b.Operation(line, operator, (self.value(left), *reversed(operands)))

    def unary(self, line: int, operator: str, operand: b.Node) -> b.Node:
        if operator in ("&", "*"):
            return operand
        if operator == "-" and isinstance(operand, b.Const) and isinstance(operand.value, int | float):
            return b.Const(line, -operand.value)
        return b.Operation(line, operator_named(operator), (operand,))

    def number(self, line: int, digits: str) -> b.Node:
        try:
            whole = digits[:2].lower() in ("0x", "0o", "0b") or digits.replace("_", "").isdigit()
            number = int(digits, 0) if whole else float(digits)
            return b.Const(line, number if number < _LARGEST_INTEGER else float(number))
        except (ValueError, OverflowError):
            return b.Opaque(line)
