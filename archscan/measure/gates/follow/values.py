"""What an expression can be, while one tool call is followed through the code without running it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any, NamedTuple

from msgspec.structs import replace

from archscan.link.entities import Routine, Type
from archscan.link.resolver import Namespace
from archscan.measure.gates.vocabulary import names
from archscan.model import body as b
from archscan.model.evidence import Site
from archscan.model.record import Record

WHOLE = "*"  # The origin of the model's arguments before one is picked out.


class Passed(NamedTuple):
    """What is certain on every way to some point."""

    approval: Site | None = None  # The user agreed, or a setting spared them the question.
    grant: Site | None = None  # A rule or mode allowed it, which counts in a harness that never asks.
    inside: tuple[tuple[str, Site], ...] = ()  # The arguments whose paths were found inside a root, and where.

    def meet(self, other: Passed) -> Passed:
        if self is other or self is NOTHING:
            return self
        inside = self.inside and tuple(pair for pair in self.inside if pair[0] in dict(other.inside))
        return Passed(other.approval and self.approval, other.grant and self.grant, inside)

    def add(self, other: Passed) -> Passed:
        if other == NOTHING:
            return self
        inside = tuple(dict(other.inside + self.inside).items()) if other.inside else self.inside
        return Passed(self.approval or other.approval, self.grant or other.grant, inside)


NOTHING = Passed()


class Value(Record, frozen=True, eq=False, gc=True):
    """Values compare by identity."""


class Const(Value, frozen=True):
    value: object
    own: bool = False  # It follows from the tool's own name and flags.


class Unknown(Value, frozen=True):
    name: str = "?"  # Its chain, which starts with `?` unless it comes from a library.
    origin: str | None = None  # The argument of the model's that it was made from.
    resolver: Site | None = None  # Where its symbolic links were resolved.
    policy: bool = False  # It reads a setting, a rule or a remembered answer.
    is_true: bool = False  # As a message with some fixed words is.


class Answer(Value, frozen=True):
    """The user's reply to a question, or something computed from it."""

    site: Site


class Chosen(Value, frozen=True):
    """The tool that the model chose. Dispatchers pass its name and its object around alike, so this is both."""

    is_name: bool = True  # False for what a lookup by that name gave.
    prefix: str = ""


class Object(Value, frozen=True):
    type: Type
    fields: dict[str, Value]
    built: bool = False  # Its constructor was followed, so it is of exactly this type.
    fresh: bool = False  # Built by the tool itself or for it, so no setting has changed it since.


class Class(Value, frozen=True):
    type: Type


class Module(Value, frozen=True):
    namespace: Namespace


class Function(Value, frozen=True):
    routine: Routine  # For a lambda, the function that it is written in.
    closure: Frame | None = None
    receiver: Value | None = None
    literal: b.Lambda | None = None
    attributes: dict[str, Value] = {}


class Partial(Value, frozen=True):
    callee: Value
    arguments: tuple[Value, ...]
    keywords: dict[str, Value]


class Handler(Value, frozen=True):
    """What a table gave for the chosen name. Whatever calling it does is the tool's doing."""

    value: Value


class Pending(Value, frozen=True):
    """A coroutine or promise. It is true, whatever it will give."""

    force: Callable[[], Value]


class Items(Value, frozen=True):
    items: tuple[Value, ...]
    complete: bool = True


class Table(Value, frozen=True):
    entries: dict[Any, Value]
    complete: bool = True


class Option(NamedTuple):
    value: Value
    passed: Passed = NOTHING  # What holds whenever this is the value.
    firm: bool = False  # The tool's own constants led here, so no setting stands behind it.


class Either(Value, frozen=True):
    options: tuple[Option, ...]
    policy: bool = False  # Settings decide between the options.


class Frame:
    """One call in progress."""

    __slots__ = ("closure", "exits", "loops", "routine", "settings", "sources", "variables")

    def __init__(self, routine: Routine, closure: Frame | None = None) -> None:
        self.routine = routine
        self.closure = closure
        self.variables: dict[str, Value] = {}
        self.settings: dict[str, tuple[Any, Any]] = {}
        self.sources: dict[str, Value] = {}  # What each loop variable runs over.
        self.exits: list[Any] = []
        self.loops: list[dict[str, list[Any]]] = []


UNKNOWN = Unknown()
NONE, TRUE, FALSE = Const(None), Const(True), Const(False)
CHOSEN, ENTRY = Chosen(), Chosen(is_name=False)
ENTRY_POINT = Chosen(is_name=False)  # Calling it runs the tool, even where the registry holds the tool's class.
_MOST_OPTIONS = 12
_MOST_LEAVES = 40
_COMPOUND = frozenset({Either, Items, Table})


def options_of(value: Value) -> tuple[Option, ...]:
    return value.options if isinstance(value, Either) else (Option(value),)


def either(options: Iterable[Option], *, policy: bool = False) -> Value:
    """One value that stands for all these. Equal options fold into one, which keeps what they share."""
    flat: list[Option] = []
    for outer in options:
        if not isinstance(outer.value, Either):
            flat.append(outer)
            continue
        policy = policy or outer.value.policy
        flat += (Option(o.value, o.passed.add(outer.passed), o.firm or outer.firm) for o in outer.value.options)
    folded: dict[object, Option] = {None: flat.pop()} if len(flat) == 1 else {}
    for option in flat:
        known = folded.setdefault(_identity(option.value), option)
        if known is not option and (known.passed is not option.passed or option.firm):
            folded[_identity(option.value)] = Option(
                known.value, known.passed.meet(option.passed), known.firm or option.firm
            )
    kept = tuple(folded.values())
    if len(kept) > _MOST_OPTIONS:
        return blend([option.value for option in kept], policy=policy)
    if len(kept) == 1 and kept[0].passed == NOTHING:
        only = kept[0].value
        return replace(only, policy=True) if policy and isinstance(only, Unknown) else only
    return Either(kept, policy) if kept else UNKNOWN


def any_of(values: Iterable[Value]) -> Value:
    return either(map(Option, values))


def _identity(value: Value) -> object:
    if isinstance(value, Const):
        return (type(value.value), value.value)
    if isinstance(value, Unknown):
        return (
            value.origin,
            value.resolver,
            value.policy,
            value.is_true,
            value.name if value.name[0] != "?" else "",
        )
    if isinstance(value, Object) and value.built:
        return (value.type, *(_shallow(field) for field in value.fields.values()))
    if isinstance(value, Items):
        return (Items, value.complete, *map(_shallow, value.items))
    return id(value)


def _shallow(value: Value) -> object:
    """Records that differ only in their wording are one verdict."""
    if isinstance(value, Const):
        return "?" if isinstance(value.value, str) and " " in value.value else value.value
    return (value.origin or "?") if isinstance(value, Unknown) else id(value)


def leaves(values: Iterable[Value]) -> list[Value]:
    """The plain values in and below these, outermost first, up to a bound."""
    queue, found = list(values), []
    for value in queue:
        if type(value) not in _COMPOUND:
            found.append(value)
        elif len(queue) < _MOST_LEAVES:
            queue += _parts(value)
    return found


def _parts(value: Value) -> Iterable[Value]:
    if isinstance(value, Either):
        return [option.value for option in value.options]
    return value.entries.values() if isinstance(value, Table) else value.items if isinstance(value, Items) else ()


def from_model(values: Iterable[Value]) -> Unknown | None:
    return next((leaf for leaf in leaves(values) if isinstance(leaf, Unknown) and leaf.origin), None)


def blend(values: Iterable[Value], name: str = "?", *, policy: bool = False) -> Value:
    """An unknown value computed from these, which keeps where they came from."""
    source = None
    for leaf in leaves(values):
        if isinstance(leaf, Answer):
            return leaf
        if isinstance(leaf, Unknown):
            policy = policy or leaf.policy
            if leaf.origin and (source is None or source.origin == WHOLE):
                source = leaf
    if source is None:
        return Unknown(name, policy=policy) if policy or name != "?" else UNKNOWN
    return Unknown(name, source.origin, source.resolver, policy)


def verdict(answer: Answer, *, agrees_if: bool = True) -> Value:
    return Either((Option(Const(agrees_if), Passed(answer.site)), Option(Const(not agrees_if))))


def is_set_by_user(value: Value) -> bool:
    """Whether it is, or lists, a constant that the settings pick, as from a table of modes."""
    return any(
        isinstance(part, Either)
        and part.policy
        and all(isinstance(o.value, Const) and o.value.own for o in part.options)
        for part in (value.items if isinstance(value, Items) else (value,))
    )


def surely_true(value: Value) -> Value:
    return replace(value, is_true=True) if isinstance(value, Unknown) else value


def text_of(value: Value | None) -> str | None:
    return value.value if isinstance(value, Const) and isinstance(value.value, str) else None


def with_entry(table: Table, key: Value, value: Value) -> Table:
    if isinstance(key, Const):
        return Table(table.entries | {key.value: value}, table.complete)
    return Table(table.entries | {(len(table.entries), None): value}, complete=False)


def holds_command(values: Iterable[Value]) -> bool:
    """Whether one of these was made from an argument that the model is meant to put code into."""
    return any(isinstance(leaf, Unknown) and leaf.origin in names("commands") for leaf in leaves(values))


def shared_by(options: Sequence[Option]) -> Passed:
    return reduce(Passed.meet, (option.passed for option in options))


class Member(str):
    """The name of a member of a plain enumeration, which equals no string."""

    __slots__ = ()


def code_of(value: Value) -> list[Routine]:
    """The functions that belong to a registry's entry alone."""
    if isinstance(value, Object):
        held = [field.routine for field in value.fields.values() if isinstance(field, Function)]
        return held or list(value.type.methods.values())
    return [value.routine] if isinstance(value, Function) else []
