"""String calls on constants, which is how tool names are often made and tested."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Callable
from itertools import product
from typing import TYPE_CHECKING, Any

from archscan.flow import containers
from archscan.flow.atoms import (
    CONSTANTS,
    DERIVED,
    PRESENT,
    Call,
    Chosen,
    Object,
    Value,
    one,
    origin_of,
    strings,
    unknown,
)
from archscan.flow.conditions import TRUE

if TYPE_CHECKING:
    from archscan.flow.evaluator import Evaluator

_LONGEST_SUBJECT = 80
_MOST_COMBINATIONS = 300
_REPEAT = re.compile(r"[*+{]")
_NESTED_REPEAT = re.compile(r"\)[*+{]")


def _pattern(pattern: str, subject: str) -> re.Pattern[str]:
    """Refuses what could take long: matching is exponential in nested repeats, and polynomial in the others."""
    if len(subject) > _LONGEST_SUBJECT or len(_REPEAT.findall(pattern)) > 3 or _NESTED_REPEAT.search(pattern):
        raise ValueError(pattern)
    return re.compile(pattern)


def _filled(template: str, *given: object) -> str:
    """Only plain gaps, since a width in one could make the text huge."""
    rest = iter(given)
    return re.sub(r"\{\}", lambda _: str(next(rest, "")), template)


def _named(names: str, fold: Callable[..., Any]) -> dict[str, Callable[..., Any]]:
    return dict.fromkeys(names.split(), fold)


# Each takes the string first, as a method does and as Go's `strings` does.
_METHODS = {
    **_named("lower casefold toLowerCase ToLower to_lowercase to_ascii_lowercase", str.lower),
    **_named("upper toUpperCase ToUpper to_uppercase", str.upper),
    **_named("strip trim TrimSpace Trim", str.strip),
    **_named("startswith startsWith HasPrefix starts_with", str.startswith),
    **_named("endswith endsWith HasSuffix ends_with", str.endswith),
    **_named("includes Contains contains", str.__contains__),
    **_named("replace replaceAll ReplaceAll", str.replace),
    **_named("removeprefix TrimPrefix", str.removeprefix),
    **_named("removesuffix TrimSuffix", str.removesuffix),
    **_named("split Split", str.split),
    **_named("toString to_string String", str),
    **{name: getattr(str, name) for name in ("lstrip", "rstrip", "rsplit", "partition", "rpartition", "title")},
    **_named("EqualFold eq_ignore_ascii_case", lambda ours, theirs: ours.lower() == theirs.lower()),
    "format": _filled,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{f"strings.{name}": fold for name, fold in _METHODS.items()},
    "re.sub": lambda pattern, new, text: _pattern(pattern, text).sub(new, text),
    "re.match": lambda pattern, text: bool(_pattern(pattern, text).match(text)) or None,
    "re.search": lambda pattern, text: bool(_pattern(pattern, text).search(text)) or None,
    "re.fullmatch": lambda pattern, text: bool(_pattern(pattern, text).fullmatch(text)) or None,
    **_named("fnmatch.fnmatch fnmatch.fnmatchcase", lambda text, pattern: fnmatch.fnmatchcase(text, pattern)),
}


def method(flow: Evaluator, text: str, name: str, call: Call) -> Value | None:
    if type(text) is Chosen and _METHODS.get(name) is str.startswith:
        # A family of tools that share a branch.
        flow.selected(text, [str(text) for start in strings(call.argument(0)) if text.startswith(start)], {}, call)
    if name == "join" and flow is not flow.solver and [*map(type, given := call.argument(0))] == [Object]:
        filled = flow.truth(given, call)
        joined = flow.guard(unknown(origin_of(given) | DERIVED | PRESENT), filled)
        return flow.union(joined, flow.guard(one(""), flow.logic.negate(filled)))
    if name in ("startswith", "endswith") and any(type(atom) is Object for atom in flow.force(call.argument(0))):
        endings = flow.force(containers.elements(flow, call.argument(0), call))
        results = _folded(flow, _METHODS[name], [one(text), endings], call)
        return results and one(True in results)
    return _folded(flow, _METHODS[name], [one(text), *call.arguments], call) if name in _METHODS else None


def function(flow: Evaluator, chain: str, call: Call) -> Value | None:
    return _folded(flow, _FUNCTIONS[chain], call.arguments, call) if chain in _FUNCTIONS else None


def _folded(flow: Evaluator, fold: Callable[..., Any], given: list[Value], call: Call) -> Value | None:
    values, combinations = [], 1
    for value in given:
        values.append(forced := flow.force(value))
        combinations *= len(forced)
        if not 0 < combinations <= _MOST_COMBINATIONS or not all(isinstance(atom, CONSTANTS) for atom in forced):
            return None
    results = []
    for atoms in product(*values):
        try:
            result = fold(*atoms)
        except (TypeError, ValueError, AttributeError, re.error):
            return None
        condition = TRUE
        for value, atom in zip(values, atoms, strict=True):
            condition = flow.logic.both(condition, value[atom])
        kind = Chosen if Chosen in map(type, atoms) else str
        if kind is Chosen and result != atoms[0]:
            flow.depends_on_name()
        if isinstance(result, list | tuple):
            parts = {at - shift: one(kind(part)) for shift in (0, len(result)) for at, part in enumerate(result)}
            results.append(flow.guard(flow.container("list", call, parts.copy, atoms), condition))  # type: ignore[arg-type]
        else:
            results.append({kind(result) if isinstance(result, str) else result: condition})
    return flow.union(*results)
