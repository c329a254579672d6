"""What an expression can stand for.

A *value* maps each thing that it may be, an *atom*, to the condition under which it is that. Constants are Python's
own. Everything else is opaque `Data` unless it can carry code.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import Any, Literal, TypeAlias

from msgspec import Struct

from archscan.flow.code import Binding, Code, Statement
from archscan.flow.conditions import TRUE, Condition
from archscan.flow.models import says
from archscan.link.entities import Type
from archscan.model import body as b

Atom: TypeAlias = Hashable  # A constant, Data, Object, Closure, Partial, Type, Namespace or Cell.
Value: TypeAlias = dict[Atom, Condition]
Entries: TypeAlias = dict[Atom, Value]  # By position or key. What has no known key lies under some `Data`.
Shape = Literal["instance", "list", "table"]

# Where data came from, and what is known of it. They are bits, and plain ones because they are joined all the time.
MODEL = 1  # Anything that the model sent.
ARGUMENT = 2  # The arguments of its tool call.
REPLY = 4  # The user's answer to a question about that call.
USER = 8  # Anything else that the user typed.
SETTING = 16
OVERRIDE = 32  # Looked up by the tool's name in data that the tree does not hold.
DISK = 64
COUNT = 128
DERIVED = 256  # Computed from such data, rather than the thing itself.
RESOLVED = 512  # A path whose links have been followed.
CONTAINED = 1024  # The result of testing a path against a root.
OUTPUT = 2048  # What a tool gave back.
CONTENT = 4096  # Read from a file or a process.
NAMED = 8192  # It may hold the name of the tool that the model calls.
PRESENT = 16384  # Known to count as true.
INHERITED = PRESENT - 1  # The bits that pass on to whatever is computed from it.


class Data(Struct, frozen=True, cache_hash=True):
    origin: int = 0
    chain: str = ""  # How it was reached from a library, such as `pathlib.Path().parent`.
    key: str = ""  # The field or key under which it was last read.
    kind: Type | None = None  # The tree's class that the model's data was parsed into.


class Chosen(str):
    """The name of the tool that the model calls, or a string made from it."""

    __slots__ = ()


class Member(str):
    """The value of an enumeration's member that is no string itself."""

    __slots__ = ()


class Cell(Struct, eq=False):
    """A value that is solved only if somebody needs it."""

    compute: Callable[[], dict[Any, Condition]]
    node: b.Node | None = None  # The expression that it stands for, if any, in `frame`.
    frame: Frame | None = None
    value: dict[Any, Condition] = {}
    readers: dict[Cell, None] = {}
    is_stable: bool = False
    is_active: bool = False
    rounds: int = 0
    allowance: int = 0  # The cells that were left when it was last solved.
    is_partial: bool = False  # Some part of it was given up for want of more.
    spent: int = 0  # The greatest effort that did not suffice.


class Call(Struct, eq=False):
    node: b.Node
    frame: Frame
    arguments: list[Value] = []
    keywords: dict[str, Value] = {}
    rest: Value = {}  # Spread, with unknown positions and names.
    guards: tuple[Statement, ...] = ()  # Where it is made under a test.

    def argument(self, position: int, *names: str) -> Value:
        if 0 <= position < len(self.arguments):
            return self.arguments[position]
        return next((self.keywords[name] for name in names if name in self.keywords), {})

    def named(self) -> Entries:
        return dict(self.keywords.items())

    def given(self) -> list[Value]:
        return [*self.arguments, *self.keywords.values(), self.rest]

    def with_arguments(self, arguments: Iterable[Value], keywords: dict[str, Value] | None = None) -> Call:
        return Call(self.node, self.frame, list(arguments), keywords or {})

    def spread(self, entries: Entries) -> Call:
        for key, value in entries.items():
            if isinstance(key, str):
                self.keywords[key] = value
            else:
                self.rest = self.rest | value
        return self

    def signature(self) -> Hashable:
        return tuple(map(tuple, self.given())), tuple(self.keywords)


class Frame(Struct, eq=False):
    """A function in one context. With no `call`, it stands for every call of the function."""

    code: Code
    outer: Frame | None  # Of the scope around its definition.
    receiver: Value = {}
    call: Call | None = None
    pins: dict[Binding, Atom] = {}  # Variables held to one of their values, which keeps a name with its handler.
    depth: int = 0
    shadow: Frame | None = None  # For a frame of a walk, the solver's frame for the same code.


class Object(Struct, eq=False):
    """An instance or a container, known by the place and context in which it was made."""

    shape: Shape
    node: b.Node | None  # None for an instance that is known only by its class.
    frame: Frame
    kind: Type | None = None
    call: Call | None = None
    build: Callable[[], Entries] | None = None  # The entries that it starts with.
    entries: Entries | None = None  # Only an object made during a walk has these.
    born: int = 0


class Closure(Struct, frozen=True, cache_hash=True):
    code: Code
    outer: Frame | None
    receiver: tuple[Atom, ...] = ()


class Partial(Struct, eq=False):
    callee: Value
    call: Call


ANY = Data()
HANDLER, VARIANT, RETURNED = "$handler", "$variant", "$returned"  # Fields that no source can spell.
_MOST_OPENED = 8  # Objects at one depth that are searched for an origin.
CONSTANTS = (str, int, float, type(None))


def one(atom: Atom) -> Value:
    return {atom: TRUE}


def unknown(origin: int = 0) -> Value:
    return {Data(origin): TRUE}


def strings(value: Value) -> list[str]:
    return [atom for atom in value if isinstance(atom, str)]


def origin_of(*values: Value, depth: int = 2) -> int:
    """The origins of what is at hand. Nothing is solved for it."""
    origin, room = 0, _MOST_OPENED
    for value in values:
        for atom in value:
            if type(atom) is Data:
                origin |= atom.origin
            elif type(atom) is Chosen:
                origin |= MODEL | NAMED
            elif type(atom) is Object and atom.entries and depth and (room := room - 1) >= 0:
                origin |= origin_of(*atom.entries.values(), depth=depth - 1)
    return origin & INHERITED


def key_of(*values: Value) -> str:
    """The name of the model's argument that these were computed from."""
    return next((a.key for value in values for a in value if type(a) is Data and a.origin & MODEL), "")


def derived(sources: list[Value], chain: str = "") -> Data:
    """Something computed from these. An id from the model picks one of the harness's records, and chooses no path."""
    origin, key = origin_of(*sources), key_of(*sources)
    if origin & ARGUMENT and says(key, "identifier") and len(sources) > 1:
        others = [{a: c for a, c in value.items() if type(a) is not Data or a.key != key} for value in sources]
        origin, key = origin_of(*others), key_of(*others)
    return Data(origin | DERIVED, chain, key)
