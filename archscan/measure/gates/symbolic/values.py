"""What an expression can be. Constants, tuples and fixed paths stand for themselves, and bytes are taken as text."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

from archscan.link.entities import Routine
from archscan.link.resolver import Namespace
from archscan.model.evidence import Site

Value: TypeAlias = Any
Keywords: TypeAlias = dict[str, Value]
Inside: TypeAlias = tuple[tuple[str, Site], ...]  # The arguments whose paths were found inside a root, and where.

WHOLE = "*"  # The origin of the model's arguments before one is picked out.
INNER = "<inner>"  # The origin of a batch's steps and a sub-agent's reply, where tools are named in prose.
SPREAD, MORE = "**", "*"  # The keywords under which unknown keyword and positional arguments are passed.
MISSING: Value = object()
ITEMS, REST = object(), object()

# What an unknown value tells of, which decides whether a test of it may spare the user a question.
SETTING, DISK, COMPUTED = "setting", "disk", "computed"
# Whether a side of a test may go without a question. `BY_PLACE`: it found the path inside a root.
# `SPARES`: it is part of a check. `BY_SETTING`: it reads the user's settings.
NEVER, UNSURE, BY_PLACE, SPARES, BY_SETTING = -1, 0, 1, 2, 3


class Unknown:
    """Something from a library, the model or the outside world."""

    __slots__ = (
        "base",
        "fact",
        "given",
        "is_true",
        "name",
        "origin",
        "parts",
        "resolver",
        "root",
        "schema",
        "tag",
        "text",
    )

    def __init__(self, name: str = "?", origin: str | None = None, tag: str = "", *, is_true: bool = False) -> None:
        self.name = name  # Its chain, which starts with `?` unless it comes from a library.
        self.origin = origin  # The argument of the model's that it was made from.
        self.tag = tag
        self.is_true = is_true
        self.resolver: Site | None = None  # Where its symbolic links were resolved.
        self.base: Value = None  # What it is an attribute of.
        self.given: tuple[Value, list[Value], Keywords] | None = None  # The library call that made it.
        self.fact: tuple[Unknown, frozenset[Value], bool] | None = None  # It says that this is, or is not, among these.
        self.parts: dict[Value, Value] | None = None  # Kept, so that two tests of one part agree.
        self.root: Unknown | None = None  # What it is without the fixed text around it.
        self.schema: Value = None  # What the request declared, if it is the model's arguments or one of them.
        self.text = ""  # The fixed parts of a string, with NUL for the others.

    @property
    def is_plain_text(self) -> bool:
        """Rather than one of the model's arguments as it is, a resolved path, or the outcome of a test."""
        return not (self.resolver or self.fact or self.schema) and (bool(self.text) or self.tag == COMPUTED)


class Library(Unknown):
    """A module, function or class from outside the tree. There is one for each name."""

    __slots__ = ()


class Refusal:
    """The user's no, or something computed from it."""

    __slots__ = ("is_text",)

    def __init__(self, *, is_text: bool) -> None:
        self.is_text = is_text  # A typed "n" is true, while a dialog's False is not.


class Option(NamedTuple):
    value: Value
    key: int  # Shared with the options computed from this one, so that a test of one narrows them all.
    inside: Inside = ()
    excuse: int = UNSURE
    ways: frozenset[int] = frozenset()  # It came by these, where ways met. The other way of each is its negative.

    def is_ruled_out(self, known: dict[Value, Value]) -> bool:
        return self.key in known or not known.keys().isdisjoint(self.ways)


class Either:
    """One of several values, depending on the way that led here."""

    __slots__ = ("options",)

    def __init__(self, options: list[Option]) -> None:
        self.options = options


class Holder:
    """Anything that can change. Changes go through `State.store`, so that they can be taken back."""

    __slots__ = ("born", "slots")
    is_spent = False

    def __init__(self, born: int, slots: dict[Value, Value]) -> None:
        self.born = born
        self.slots = slots


class List(Holder):
    """A list, set, queue or iterator. `ITEMS` is a tuple, and `REST` is set if there may be more or fewer."""

    __slots__ = ("kind",)

    def __init__(self, born: int, items: Iterable[Value] = (), kind: str = "list", *, is_open: bool = False) -> None:
        self.born, self.kind = born, kind
        self.slots = {ITEMS: tuple(items), REST: True} if is_open else {ITEMS: tuple(items)}


class Dict(Holder):
    """`REST` stands for the values under keys that are not known."""

    __slots__ = ("factory", "is_record")

    def __init__(self, born: int, slots: dict[Value, Value], factory: Value = None, *, is_record: bool = False) -> None:
        self.born, self.slots, self.factory = born, slots, factory
        self.is_record = is_record  # Its keys are attributes too, as in a library's reply.

    def known(self) -> dict[Value, Value]:
        return {key: value for key, value in self.slots.items() if key is not REST}


class Instance(Holder):
    __slots__ = ("backing", "kind")

    def __init__(self, born: int, kind: Class) -> None:
        self.born, self.kind, self.slots = born, kind, {}
        self.backing: Value = None  # What it is as a built-in, if its class extends one.


class Class(Holder):
    __slots__ = ("fields", "foreign", "is_record", "lineage", "members", "meta", "name", "site")

    def __init__(self, born: int, name: str, slots: dict[Value, Value], site: Site | None = None) -> None:
        self.born, self.name, self.slots, self.site = born, name, slots, site
        self.lineage = [self]
        self.foreign: frozenset[str] = frozenset()  # The last names of its ancestors from libraries.
        self.fields: dict[str, Value] = {}  # Those that it declares or inherits, with their defaults.
        self.is_record = False  # Its constructor takes its fields.
        self.members: dict[str, Instance] | None = None  # Of an enumeration.
        self.meta: Class | None = None

    def find(self, name: str) -> Value:
        for owner in self.lineage:
            if name in owner.slots:
                return owner.slots[name]
        return MISSING


class Frame(Holder):
    """A call in progress, a class body, or a module."""

    __slots__ = (
        "caller",
        "closure",
        "exits",
        "function",
        "is_captured",
        "is_spent",
        "jumps",
        "line",
        "made",
        "on_yield",
        "outer",
        "routine",
        "trail",
    )

    def __init__(self, born: int, routine: Routine, closure: Frame | None, caller: Frame | None) -> None:
        self.born, self.slots = born, {}
        self.routine, self.closure, self.caller = routine, closure, caller
        self.line = 0
        self.is_captured = self.is_spent = False
        self.exits: list[Any] = []
        self.jumps: tuple[list[Any], list[Any]] | None = None  # The ways that break and continue the innermost loop.
        self.function: Function | None = None
        self.made: Class | bool = False  # True in a class body, and then the class.
        self.on_yield: Callable[[Value], Value] | None = None
        self.outer: dict[str, Frame] | None = None  # Where its global and nonlocal names live.
        self.trail: Any = None


class Module(Frame):
    __slots__ = ("namespace",)
    namespace: Namespace


class Function(Holder):
    __slots__ = ("closure", "defaults", "home", "node", "routine")

    def __init__(
        self, born: int, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda, routine: Routine, home: Frame
    ) -> None:
        self.born, self.slots = born, {}
        self.node, self.routine, self.home = node, routine, home
        self.closure = home.closure if home.made else home
        self.defaults: dict[str, Value] = {}


class Bound(NamedTuple):
    function: Value
    receiver: Value


class Partial(Holder):
    __slots__ = ("arguments", "callee", "keywords")

    def __init__(self, callee: Value, arguments: Iterable[Value] = (), keywords: Keywords | None = None) -> None:
        self.born, self.slots = 0, {}
        self.callee, self.arguments, self.keywords = callee, list(arguments), keywords or {}


class Native:
    """A callable that the analysis supplies."""

    __slots__ = ("run",)

    def __init__(self, run: Callable[[list[Value], Keywords], Value]) -> None:
        self.run = run


class Descriptor:
    """A property, class method or static method."""

    __slots__ = ("function", "kind", "setter")

    def __init__(self, kind: str, function: Value, setter: Value = None) -> None:
        self.kind, self.function, self.setter = kind, function, setter


class Pending:
    """A coroutine. It is true, whatever it will give."""

    __slots__ = ("force",)

    def __init__(self, force: Callable[[], Value]) -> None:
        self.force = force


class Stream:
    """A generator or lazy iterator. Driving it hands each of its values to the consumer, and gives its result."""

    __slots__ = ("drive", "frame")

    def __init__(self, drive: Callable[[Callable[[Value], Value]], Value], frame: Frame | None = None) -> None:
        self.drive = drive
        self.frame = frame  # Of a generator function, which can also be stepped by hand.


class Manager:
    """A context manager that takes the block that it surrounds."""

    __slots__ = ("surround",)

    def __init__(self, surround: Callable[[Callable[[Value], Value]], Value]) -> None:
        self.surround = surround


class Model(Holder):
    """A library's object, of which only the methods that matter are known."""

    __slots__ = ("methods",)

    def __init__(self, born: int, methods: dict[str, Callable[..., Value]], **slots: Value) -> None:
        self.born, self.methods, self.slots = born, methods, dict(slots)


UNKNOWN = Unknown()
_MOST_LEAVES = 60
_MOST_RECORDS = 6


def alternatives(value: Value) -> list[Value]:
    return [option.value for option in value.options] if type(value) is Either else [value]


def fullest(shapes: list[tuple[Value, ...]]) -> tuple[Value, ...]:
    """The longest contents that a list may have, with the records that only the others hold."""
    longest = max(shapes, key=len)
    records = {item: None for shape in shapes if shape is not longest for item in shape if type(item) is Instance}
    more = [record for record in records if not any(record is item for item in longest)]
    return (*longest, *more[: max(_MOST_RECORDS - len(longest), 0)])


def leaves(values: Iterable[Value]) -> list[Value]:
    """The plain values in and below these, outermost first, up to a bound."""
    queue, found = list(values), []
    for value in queue:
        kind = type(value)
        if kind not in _PARTS:
            found.append(value)
        elif len(queue) < _MOST_LEAVES:
            queue += _PARTS[kind](value)
    return found


_PARTS: dict[type, Callable[[Value], Iterable[Value]]] = {
    Either: alternatives,
    tuple: lambda items: items,
    List: lambda listed: (listed.slots[ITEMS],),
    Dict: lambda table: table.slots.values(),
}


def parts_of(value: Value) -> Iterable[Value]:
    return _PARTS[type(value)](value) if type(value) in _PARTS else ()


def from_model(values: Iterable[Value]) -> Unknown | None:
    for leaf in leaves(values):
        if type(leaf) is Unknown and leaf.origin:
            return leaf
    return None


def blend(values: Iterable[Value], name: str = "?") -> Value:
    """An unknown value computed from these, which keeps where they came from."""
    found = Unknown(name)
    for leaf in leaves(values):
        if isinstance(leaf, Unknown):
            if leaf.origin and found.origin in (None, WHOLE):
                found.origin, found.resolver = leaf.origin, leaf.resolver
            if leaf.tag and found.tag not in (SETTING, DISK):
                found.tag = leaf.tag
    return found


def argument(values: list[Value], position: int, keywords: Keywords | None = None, name: str = "") -> Value:
    """By position or by name; None if it was not given."""
    return values[position] if position < len(values) else keywords.get(name) if keywords else None
