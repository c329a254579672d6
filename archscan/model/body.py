"""A language-neutral tree for one function, in the order in which it runs.

Front ends lower to these few nodes: `switch` and `match` become `If`, `new X()` and struct
literals become `Call`, null and nil become `Const(None)`, `===` and `is` become `==`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Literal, Union

from archscan.model.facts import LITERAL
from archscan.model.record import Record

GENERIC_BASES = "__orig_bases__"  # Python keeps a class's subscripted bases under this name.


class Node(Record, frozen=True, array_like=True, tag=True):
    line: int


class Name(Node, frozen=True):
    name: str


class Const(Node, frozen=True):
    value: str | int | float | bool | None


class Text(Node, frozen=True):
    """A string with values put into it."""

    parts: tuple[Part, ...]


class Attribute(Node, frozen=True):
    base: Part
    name: str


class Index(Node, frozen=True):
    base: Part
    index: Part


class Slice(Node, frozen=True):
    base: Part
    start: Part | None
    stop: Part | None


class Spread(Node, frozen=True):
    value: Part


class Pair(Node, frozen=True):
    """A keyword argument, whose key is a `Const`, or an entry of a table. No key: the value is spread."""

    key: Part | None
    value: Part


class Call(Node, frozen=True):
    callee: Part
    arguments: tuple[Part, ...] = ()
    keywords: tuple[Pair, ...] = ()

    def keyword(self, name: str) -> Node | None:
        return next((p.value for p in self.keywords if isinstance(p.key, Const) and p.key.value == name), None)


class Operation(Node, frozen=True):
    """`and`, `or`, `not`, `==`, `!=`, `<`, `in`, `not in`, `+`, `/` and so on. A run of one operator is flat."""

    operator: str
    operands: tuple[Part, ...]


class Choice(Node, frozen=True):
    test: Part
    then: Part
    otherwise: Part


class Items(Node, frozen=True):
    """A list, tuple or set; also a target that unpacks one."""

    items: tuple[Part, ...]


class Table(Node, frozen=True):
    """A dictionary, map or object literal; also a target that takes one apart, with targets as its values."""

    pairs: tuple[Pair, ...]


class Clause(Node, frozen=True):
    target: Part
    source: Part
    conditions: tuple[Part, ...]


class Comprehension(Node, frozen=True):
    clauses: tuple[Clause, ...]
    element: Part  # A `Pair` if it builds a table.


class Await(Node, frozen=True):
    value: Part


class Yield(Node, frozen=True):
    """Of a `Spread` where it hands over to another generator."""

    value: Part | None


class Argument(Node, frozen=True):
    """A declared parameter. One that is taken apart has a made-up name and an `Assign` that opens the body."""

    name: str
    default: Part | None = None
    gathers: Literal["", "positional", "keywords"] = ""


class Lambda(Node, frozen=True):
    """A function with no outline of its own."""

    parameters: tuple[Argument, ...]
    statements: tuple[Part, ...]


class FunctionValue(Node, frozen=True):
    """A nested function that has its own outline, and so its own body."""

    index: int


class Opaque(Node, frozen=True):
    """Syntax with no meaning here, which may still hold calls."""

    parts: tuple[Part, ...] = ()


class Assign(Node, frozen=True):
    """A statement or an expression. `x += y` is lowered as `x = x + y`."""

    targets: tuple[Part, ...]
    value: Part
    rebinds: bool = False  # It declares no name, so a name of an enclosing scope may be meant.


class Branch(Node, frozen=True):
    test: Part
    statements: tuple[Part, ...]


class If(Node, frozen=True):
    branches: tuple[Branch, ...]  # Flat, so that a long chain of else-ifs is not deep.
    otherwise: tuple[Part, ...] = ()


class Loop(Node, frozen=True):
    """Over `source` into `target`, or while `test` holds, or for ever."""

    target: Part | None
    source: Part | None
    test: Part | None
    statements: tuple[Part, ...]
    otherwise: tuple[Part, ...] = ()


class Catch(Node, frozen=True):
    caught: tuple[str, ...]  # Chains; none means everything.
    name: str  # What it calls the failure, if anything.
    statements: tuple[Part, ...]


class Try(Node, frozen=True):
    statements: tuple[Part, ...]
    catches: tuple[Catch, ...]
    otherwise: tuple[Part, ...] = ()
    final: tuple[Part, ...] = ()


class With(Node, frozen=True):
    managers: tuple[Assign, ...]  # With no target where the manager is not named.
    statements: tuple[Part, ...]


class Return(Node, frozen=True):
    value: Part | None


class Raise(Node, frozen=True):
    value: Part | None
    cause: Part | None = None


class Jump(Node, frozen=True):
    kind: Literal["break", "continue"]


class Delete(Node, frozen=True):
    targets: tuple[Part, ...]


class Body(Node, frozen=True):
    """Any expression can stand as a statement. Docstrings, imports and `pass` leave nothing."""

    parameters: tuple[Argument, ...]  # Without the receiver. A class has its keywords here, as defaults.
    decorators: tuple[Part, ...]
    statements: tuple[Part, ...]


if TYPE_CHECKING:
    Part = Node
else:
    Part = Union[*Node.__subclasses__()]  # The decoder needs the kinds spelled out.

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
