"""Reads what a concern is: the files in metrics/concerns/, and the user's own in the same form."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Annotated, Any, NamedTuple

import msgspec

from archscan.measure.concerns.phrases import Pattern, Vocabulary
from archscan.measure.concerns.tracing import FORMS, LABELS
from archscan.model.concerns import Strategy
from archscan.model.data import load_toml, metric_definitions
from archscan.model.errors import UsageError, suggestion
from archscan.model.record import Record
from archscan.model.settings import Settings

BUILT_IN = ("permissions", "paths", "errors", "context")
ENOUGH = 2  # The weight at which a function does a concern's work.
CENTRAL = 5  # The weight of work that is done once for a whole harness, so that it makes a home unaided.
OUTLINE_KINDS = ("name", "file", "class")
KINDS = ("call", "test", "compare", "result", "assign", "cut", "drop", "text", "loop", "catch", *OUTLINE_KINDS)
FLOWS = ("from", "to", "by")  # They need the whole tree.
FACETS = ("of", "last", "when", "into", *FLOWS)
_NAME = re.compile(r"[a-z][a-z0-9_-]*").fullmatch


class _WrittenSignal(Record, frozen=True, kw_only=True, forbid_unknown_fields=True):
    why: Annotated[str, msgspec.Meta(min_length=1)]
    needs: Annotated[tuple[dict[str, str], ...], msgspec.Meta(min_length=1)]
    unless: tuple[dict[str, str], ...] = ()
    weight: Annotated[int, msgspec.Meta(ge=0, le=10)] = ENOUGH
    job: str = ""
    strategy: Strategy | None = None
    provider: str | None = None


class _Written(Record, frozen=True, kw_only=True, forbid_unknown_fields=True):
    signals: Annotated[tuple[_WrittenSignal, ...], msgspec.Meta(min_length=1)]
    words: dict[str, tuple[str, ...]] = {}
    names: str = ""
    unless: tuple[dict[str, str], ...] = ()
    shared: bool = False


class Need(NamedTuple):
    """One step that a function must hold."""

    kind: str
    subject: Pattern
    facets: tuple[tuple[str, Pattern], ...]
    flows: tuple[tuple[str, Pattern], ...] = ()


class Signal(NamedTuple):
    concern: str
    number: int
    why: str
    weight: int
    job: str = ""  # Functions with the same job are duplicates.
    strategy: str | None = None
    provider: str | None = None
    needs: tuple[Need, ...] = ()
    unless: tuple[Need, ...] = ()
    outline_needs: tuple[Need, ...] = ()  # Those of `needs` that can be judged without a body.


class Declaration(NamedTuple):
    name: str
    signals: tuple[Signal, ...]
    names: Pattern | None  # What a function or a file devoted to it is called.
    shared: bool  # Only a helper that others call can make a home.
    vocabulary: Vocabulary


def declarations(settings: Settings) -> tuple[Declaration, ...]:
    """The built-in concerns, then the user's. Raises UsageError for a bad one."""
    return (*map(built_in, BUILT_IN), *_declared(msgspec.json.encode(settings.concerns)))


@cache
def built_in(name: str) -> Declaration:
    return _read(name, load_toml("metrics", f"concerns/{name}.toml"))


@cache
def pattern_of(concern: str, text: str) -> Pattern:
    """In the words of a built-in concern."""
    return built_in(concern).vocabulary.pattern(text)


@lru_cache(maxsize=8)
def _declared(encoded: bytes) -> tuple[Declaration, ...]:
    tables = msgspec.json.decode(encoded)
    for name in tables:
        if name in BUILT_IN:
            raise _fault(name, "is built in", "Give your concern another name.")
        if f"{name}_modules" in metric_definitions():
            raise _fault(name, f"would redefine the metric {name}_modules", "Give your concern another name.")
        if not _NAME(name):
            raise _fault(name, "is no name for a concern", "Use lower-case letters, digits, - and _.")
    return tuple(_read(name, tables[name]) for name in sorted(tables))


def _fault(key: str, cause: str, remedy: str = "docs/concerns.md gives the form.") -> UsageError:
    return UsageError(f"setting {'concerns.' + key!r}: {cause}. {remedy}")


def _read(name: str, table: Mapping[str, Any]) -> Declaration:
    try:
        written = msgspec.convert(table, _Written)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at `$")
        raise _fault(name + place.rstrip("`"), cause[0].lower() + cause[1:]) from error
    for number, signal in enumerate(written.signals):
        for field in ("strategy", "provider"):
            if name != "context" and getattr(signal, field):
                raise _fault(f"{name}.signals[{number}].{field}", "only the context concern has it", "Remove it.")
    vocabulary = Vocabulary({**load_toml("metrics", "concerns/common.toml"), **written.words})

    def needs(key: str, tables: tuple[dict[str, str], ...]) -> tuple[Need, ...]:
        return tuple(_need(f"{name}.{key}[{number}]", need, vocabulary) for number, need in enumerate(tables))

    never = needs("unless", written.unless)
    signals = tuple(
        Signal(
            name,
            number,
            signal.why,
            signal.weight,
            signal.job,
            signal.strategy,
            signal.provider,
            wanted := needs(f"signals[{number}].needs", signal.needs),
            never + needs(f"signals[{number}].unless", signal.unless),
            tuple(need for need in wanted if need.kind in OUTLINE_KINDS),
        )
        for number, signal in enumerate(written.signals)
    )
    names = _pattern(f"{name}.names", written.names, vocabulary) if written.names else None
    return Declaration(name, signals, names, written.shared, vocabulary)


def _need(key: str, table: Mapping[str, str], vocabulary: Vocabulary) -> Need:
    for field in table:
        if field not in KINDS and field not in FACETS:
            known = (*KINDS, *FACETS)
            raise _fault(f"{key}.{field}", "unknown key", suggestion(field, known, f"Use {', '.join(known)}."))
    kinds = [field for field in table if field in KINDS]
    if len(kinds) != 1:
        raise _fault(key, f"names {len(kinds)} kinds of step", f"Give exactly one of {', '.join(KINDS)}.")
    for field in table.keys() & {*FACETS} if kinds[0] in OUTLINE_KINDS else ():
        if field != "of" or kinds[0] == "file":
            raise _fault(f"{key}.{field}", f"does not go with `{kinds[0]}`", "Remove it.")
    patterns = {field: _pattern(f"{key}.{field}", text, vocabulary) for field, text in table.items()}
    flows = tuple((field, patterns.pop(field)) for field in table if field in FLOWS)
    for field, pattern in flows:
        labels = LABELS[field]
        phrases = (phrase for group in (*pattern.wanted, *pattern.banned) for phrase in group)
        if wrong := [word for phrase in phrases for word in phrase.split() if word not in (*labels, *FORMS)]:
            raise _fault(f"{key}.{field}", f"{wrong[0]!r} is not known", f"Use {', '.join(labels)}.")
        if kinds[0] == "catch" or (field == "by" and kinds[0] != "drop"):
            raise _fault(f"{key}.{field}", f"does not go with `{kinds[0]}`", "Remove it.")
    return Need(kinds[0], patterns.pop(kinds[0]), tuple(patterns.items()), flows)


def _pattern(key: str, text: str, vocabulary: Vocabulary) -> Pattern:
    try:
        return Pattern((), ()) if text == "*" else vocabulary.pattern(text)
    except ValueError as error:
        raise _fault(key, str(error)) from error
