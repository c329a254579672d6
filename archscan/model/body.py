"""A language-neutral tree for one function, in the order in which it runs.

Front ends lower to these few nodes: `switch` and `match` become `If`, `new X()` and struct
literals become `Call`, null and nil become `Const(None)`, `===` and `is` become `==`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Literal

from archscan.model.facts import LITERAL
from archscan.model.record import Record


class Node(Record, frozen=True):
    line: int


class Name(Node, frozen=True):
    name: str


class Const(Node, frozen=True):
    value: str | int | float | bool | None


class Text(Node, frozen=True):
    """A string with values put into it."""

    parts: tuple[Node, ...]


class Attribute(Node, frozen=True):
    base: Node
    name: str


class Index(Node, frozen=True):
    base: Node
    index: Node


class Slice(Node, frozen=True):
    base: Node
    start: Node | None
    stop: Node | None


class Spread(Node, frozen=True):
    value: Node


class Pair(Node, frozen=True):
    """A keyword argument, whose key is a `Const`, or an entry of a table. No key: the value is spread."""

    key: Node | None
    value: Node


class Call(Node, frozen=True):
    callee: Node
    arguments: tuple[Node, ...] = ()
    keywords: tuple[Pair, ...] = ()

    def keyword(self, name: str) -> Node | None:
        return next((p.value for p in self.keywords if isinstance(p.key, Const) and p.key.value == name), None)


class Operation(Node, frozen=True):
    """`and`, `or`, `not`, `==`, `!=`, `<`, `in`, `not in`, `+`, `/` and so on. A run of one operator is flat."""

    operator: str
    operands: tuple[Node, ...]


class Choice(Node, frozen=True):
    test: Node
    then: Node
    otherwise: Node


class Items(Node, frozen=True):
    """A list, tuple or set; also a target that unpacks one."""

    items: tuple[Node, ...]


class Table(Node, frozen=True):
    """A dictionary, map or object literal; also a target that takes one apart, with targets as its values."""

    pairs: tuple[Pair, ...]


class Clause(Node, frozen=True):
    target: Node
    source: Node
    conditions: tuple[Node, ...]


class Comprehension(Node, frozen=True):
    clauses: tuple[Clause, ...]
    element: Node  # A `Pair` if it builds a table.


class Await(Node, frozen=True):
    value: Node


class Yield(Node, frozen=True):
    value: Node | None


class Argument(Node, frozen=True):
    """A declared parameter. One that is taken apart has a made-up name and an `Assign` that opens the body."""

    name: str
    default: Node | None = None
    gathers: Literal["", "positional", "keywords"] = ""


class Lambda(Node, frozen=True):
    """A function with no outline of its own."""

    parameters: tuple[Argument, ...]
    statements: tuple[Node, ...]


class FunctionValue(Node, frozen=True):
    """A nested function that has its own outline, and so its own body."""

    index: int


class Opaque(Node, frozen=True):
    """Syntax with no meaning here, which may still hold calls."""

    parts: tuple[Node, ...] = ()


class Assign(Node, frozen=True):
    """A statement or an expression. `x += y` is lowered as `x = x + y`."""

    targets: tuple[Node, ...]
    value: Node
    rebinds: bool = False  # It declares no name, so a name of an enclosing scope may be meant.


class Branch(Node, frozen=True):
    test: Node
    statements: tuple[Node, ...]


class If(Node, frozen=True):
    branches: tuple[Branch, ...]  # Flat, so that a long chain of else-ifs is not deep.
    otherwise: tuple[Node, ...] = ()


class Loop(Node, frozen=True):
    """Over `source` into `target`, or while `test` holds, or for ever."""

    target: Node | None
    source: Node | None
    test: Node | None
    statements: tuple[Node, ...]
    otherwise: tuple[Node, ...] = ()


class Catch(Node, frozen=True):
    caught: tuple[str, ...]  # Chains; none means everything.
    name: str  # What it calls the failure, if anything.
    statements: tuple[Node, ...]


class Try(Node, frozen=True):
    statements: tuple[Node, ...]
    catches: tuple[Catch, ...]
    otherwise: tuple[Node, ...] = ()
    final: tuple[Node, ...] = ()


class With(Node, frozen=True):
    managers: tuple[Assign, ...]  # With no target where the manager is not named.
    statements: tuple[Node, ...]


class Return(Node, frozen=True):
    value: Node | None


class Raise(Node, frozen=True):
    value: Node | None
    cause: Node | None = None


class Jump(Node, frozen=True):
    kind: Literal["break", "continue"]


class Delete(Node, frozen=True):
    targets: tuple[Node, ...]


class Body(Node, frozen=True):
    """Any expression can stand as a statement. Docstrings, imports and `pass` leave nothing."""

    parameters: tuple[Argument, ...]  # Without the receiver. A class has its keywords here, as defaults.
    decorators: tuple[Node, ...]
    statements: tuple[Node, ...]


_PARTS: dict[type, tuple[str, ...]] = {
    kind: tuple(
        field
        for field in reversed(kind.__struct_fields__)
        if field not in ("line", "name", "operator", "kind", "caught", "gathers", "rebinds")
    )
    for kind in Node.__subclasses__()
} | {Const: (), FunctionValue: ()}


def walk(start: Node | Iterable[Node]) -> Iterator[Node]:
    """Every node at or below `start`, parents first, in source order."""
    stack = [start] if isinstance(start, Node) else list(start)[::-1]
    while stack:
        node = stack.pop()
        yield node
        push_parts(node, stack)


def push_parts(node: Node, stack: list[Node]) -> None:
    """Puts the node's parts on a stack, so that they come off in source order."""
    for field in _PARTS[type(node)]:
        part = getattr(node, field)
        if type(part) is tuple:
            stack += part[::-1]
        elif part is not None:
            stack.append(part)


def chain(node: Node) -> str:
    """The expression in the notation of the facts, such as `self.tools[].run`."""
    suffix = ""
    while not isinstance(node, Name):
        if isinstance(node, Attribute):
            suffix, node = f".{node.name}{suffix}", node.base
        elif isinstance(node, Call):
            node, suffix = node.callee, "()" + suffix
        elif isinstance(node, Index):
            node, suffix = node.base, "[]" + suffix
        elif isinstance(node, Slice):
            node = node.base
        elif isinstance(node, Await):
            node = node.value
        else:
            return (LITERAL if isinstance(node, Const | Text | Items | Table) else "?") + suffix
    return node.name + suffix
