"""Works out pure functions of the standard library on constants, within bounds on their cost."""

import fnmatch
import inspect
import json
import posixpath
import re
import shlex
import textwrap
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath

from archscan.measure.gates.symbolic import values as v
from archscan.measure.gates.symbolic.library.registry import FUNCTIONS, Machine, function, method
from archscan.measure.gates.symbolic.operators import LONGEST_TEXT
from archscan.measure.gates.symbolic.trial import PROSE
from archscan.measure.gates.symbolic.values import ITEMS, MISSING, REST, Keywords, Value

ARGUMENTS_KEY = "<arguments>"  # A JSON object with this key stands for the model's arguments.
_PLAIN = frozenset({str, int, float, bool, type(None), PurePosixPath, re.Pattern, re.Match, range})
_LARGEST_NUMBER = 1_000_000
_LONGEST_SUBJECT = 200  # Of a regular expression.
_REPEATED_GROUP = re.compile(r"\)[*+{]")
_FLAGS = {"I": re.I, "IGNORECASE": re.I, "M": re.M, "MULTILINE": re.M, "S": re.S, "DOTALL": re.S}
_FIELD = re.compile(r"\{(\w*)(?:![rsa])?(?::[^{}]*)?\}")
_ADDRESS = re.compile(r"(?P<scheme>\w+)://(?P<netloc>(?P<hostname>[^/:]+)[^/]*)(?P<path>.*)").fullmatch
_PADDING = frozenset({"center", "ljust", "rjust", "zfill", "expandtabs"})


class _NotConstant(Exception):
    pass


def _native(value: Value, *, is_inner: bool = False) -> Value:
    kind = type(value)
    if kind in _PLAIN:
        return value
    if kind is tuple and not is_inner:
        return tuple(_native(item, is_inner=True) for item in value)
    if kind is v.List and REST not in value.slots and not is_inner:
        return list(_native(value.slots[ITEMS]))
    if kind is v.Instance and type(value.backing) in (str, int):
        return value.backing
    raise _NotConstant


def imported(m: Machine, value: Value, *, as_records: bool = False) -> Value:
    """Plain data as the analysis holds it."""
    kind = type(value)
    if kind is dict or kind is list:
        m.spend(len(value) // 8)
    if kind is dict:
        if ARGUMENTS_KEY in value and m.arguments:
            return m.arguments
        entries = {key: imported(m, held, as_records=as_records) for key, held in value.items()}
        return v.Dict(m.epoch, entries, is_record=as_records)
    if kind is list:
        return v.List(m.epoch, [imported(m, item, as_records=as_records) for item in value])
    if value == PROSE and m.arguments:
        return m.arguments
    return value if kind in _PLAIN or kind is tuple else v.Unknown()


def fold(compute: Callable[..., Value], m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    """`MISSING` unless every argument is a constant."""
    if v.Either in (kinds := list(map(type, arguments))):
        at = kinds.index(v.Either)
        before, after = arguments[:at], arguments[at + 1 :]
        return m.each(arguments[at], lambda one: _or_unknown(compute, m, [*before, one, *after], keywords))
    m.spend(sum(len(text) for text in arguments if type(text) is str) // 2000)
    try:
        result = compute(*map(_native, arguments), **{key: _native(held) for key, held in keywords.items()})
    except ValueError:
        m.throw("ValueError")
    except (_NotConstant, TypeError, LookupError, ArithmeticError, AttributeError, RecursionError, re.error):
        return MISSING
    return v.Unknown(is_true=True) if type(result) is str and len(result) > LONGEST_TEXT else imported(m, result)


def _or_unknown(compute: Callable[..., Value], m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    result = fold(compute, m, arguments, keywords)
    return v.blend(arguments) if result is MISSING else result


def fold_method(m: Machine, base: Value, name: str, arguments: list[Value], keywords: Keywords) -> Value:
    if name in _PADDING or name in ("encode", "decode", "translate"):
        return base
    if name == "replace" and len(base) * sum(len(text) for text in arguments if type(text) is str) > 10 * LONGEST_TEXT:
        return MISSING
    if type(base) is re.Pattern:
        return _on_pattern(name, m, [base, *arguments], keywords)
    m.spend(len(base) // 2000 if type(base) is str else 0)
    is_safe = not name.startswith(("_", "format")) and name != "expand" and hasattr(base, name)
    return fold(getattr(base, name), m, arguments, keywords) if is_safe else MISSING


@method(str, "join")
def _join(m: Machine, separator: str, arguments: list[Value], keywords: Keywords) -> Value:
    items, is_certain = m.items_of(v.argument(arguments, 0))
    return m.joined([part for item in items for part in (separator, item)][1:]) if is_certain else v.blend(items)


@method(str, "format")
def _format(m: Machine, template: str, arguments: list[Value], keywords: Keywords) -> Value:
    parts: list[Value] = _FIELD.split(template)
    for count, at in enumerate(range(1, len(parts), 2)):
        field = parts[at]
        parts[at] = v.argument(
            arguments, int(field[:4] or count) if not field.strip("0123456789") else len(arguments), keywords, field
        )
    return m.joined(parts)


def _is_cheap(pattern: str) -> bool:
    """Whether no text within the bound can make it backtrack for long."""
    repeats, choices = sum(map(pattern.count, "*+{")), sum(map(pattern.count, "|?"))
    return len(pattern) < 500 and repeats <= 4 and choices <= 12 and not _REPEATED_GROUP.search(pattern)


def _on_pattern(name: str, m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    pattern, *given = arguments or [None]
    flags = given.pop() if name != "sub" and len(given) > (name != "compile") else keywords.get("flags")
    if type(pattern) is str and _is_cheap(pattern):
        names = [flag.name.rpartition(".")[2] for flag in v.leaves([flags]) if isinstance(flag, v.Unknown)]
        if not set(names) <= _FLAGS.keys():
            return MISSING
        with warnings.catch_warnings(action="ignore"):
            pattern = fold(re.compile, m, [pattern, int(sum(_FLAGS[flag] for flag in set(names)))], {})
    if type(pattern) is not re.Pattern or any(type(text) is str and len(text) > _LONGEST_SUBJECT for text in given):
        return MISSING
    return pattern if name == "compile" else fold(getattr(pattern, name, _give_up), m, given, {})


def _give_up(*_: Value) -> None:
    raise _NotConstant


def _bounded_range(*bounds: int) -> range:
    return range(*(max(-_LARGEST_NUMBER, min(bound, _LARGEST_NUMBER)) for bound in bounds))


@function("range")
def _range(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    """Before the model calls, an unknown count is one of turns or attempts."""
    found = fold(_bounded_range, m, arguments, keywords)
    return range(1, 4) if found is MISSING and not m.flow.stage else found


@function("json.loads json.load orjson.loads")
def _parse_json(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    text = content_of(m, v.argument(arguments, 0))
    if type(text) is not str:
        return m.each(text, lambda one: _parse_json(m, [one], {}) if type(one) is str else one)
    return parsed(m, json.loads, text, "JSONDecodeError")


@function("urllib.parse.urlsplit urllib.parse.urlparse")
def _split_address(m: Machine, arguments: list[Value], keywords: Keywords) -> Value:
    found = _ADDRESS(arguments[0]) if type(v.argument(arguments, 0)) is str else None
    return v.Model(m.epoch, {}, **found.groupdict(), port=None, query="") if found else MISSING


def content_of(m: Machine, source: Value) -> Value:
    return m.call(m.attribute(source, "read"), [], {}) if type(source) is v.Model else source


def parsed(m: Machine, parse: Callable[[str], Value], text: str, error: str) -> Value:
    m.spend(len(text) // 200)
    try:
        return imported(m, parse(text))
    except (ValueError, RecursionError):
        failure = m.error_class(error)
        failure.foreign |= {"ValueError"}
        m.throw(v.Instance(m.epoch, failure))


_PURE: dict[str, Callable[..., Value]] = {
    "int": lambda *given: int(*given) if len(str(given)) < 100 else _give_up(),
    "float": float,
    "abs": abs,
    "round": lambda number, *_: round(number),
    "ord": ord,
    "shlex.split": shlex.split,
    "shlex.quote": shlex.quote,
    "textwrap.dedent": textwrap.dedent,
    "inspect.cleandoc": inspect.cleandoc,
    "fnmatch.fnmatch": fnmatch.fnmatchcase,
    "fnmatch.fnmatchcase": fnmatch.fnmatchcase,
    **{f"os.path.{name}": getattr(posixpath, name) for name in ("join", "dirname", "basename", "splitext", "split")},
}
FUNCTIONS.update({name: partial(fold, compute) for name, compute in _PURE.items()})
FUNCTIONS.update(
    {
        f"re.{name}": partial(_on_pattern, name)
        for name in ("compile", "match", "search", "fullmatch", "sub", "split", "findall")
    }
)
