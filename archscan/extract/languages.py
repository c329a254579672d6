"""The table of languages, read from graphs/<language>/language.toml."""

import fnmatch
import importlib
import os
import re
from functools import cache
from typing import Any, Literal

import msgspec

from archscan.model.data import data_path, load_toml
from archscan.model.record import Record


class Language(Record, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: str
    title: str
    front_end: str
    resolver: str
    queries: tuple[str, ...]
    grammars: dict[str, str]
    family: str = ""  # Languages of one family import one another and share a resolver.
    test_files: tuple[str, ...] = ()
    declaration_files: tuple[str, ...] = ()
    generated_files: tuple[str, ...] = ()
    minified_files: tuple[str, ...] = ()
    may_be_minified: bool = False
    constructor: str = ""  # The method that runs when a class is called.
    coding_cookie: bool = False
    shebang: str = ""  # What the `#!` line of a script with no extension holds. Its grammar is that of "".
    rereads_open_comments: bool = False  # Its grammar is quadratic over `/*` that are never closed.
    lazy_async: bool = False  # An async function does nothing until it is awaited.
    has_object_literals: bool = False  # A table's keys are also its fields and methods.
    has_unbound_methods: bool = False  # Read from its class, a method takes its object as an argument.
    has_block_scopes: bool = False  # An assignment that does not rebind declares a name for its block alone.
    has_zero_values: bool = False  # A field that a literal leaves out is false, zero or empty.
    loops_over_tables: Literal["keys", "values", "pairs"] = "pairs"
    cycles_allowed: bool = False
    note: str = ""  # A caveat that reports show for trees in this language.


@cache
def languages() -> dict[str, Language]:
    tables = sorted(path.parent.name for path in data_path("graphs").glob("*/language.toml"))
    return {
        name: msgspec.convert({"name": name, "family": name} | load_toml("graphs", f"{name}/language.toml"), Language)
        for name in tables
    }


@cache
def _by_extension() -> dict[str, Language]:
    return {extension: language for language in languages().values() for extension in language.grammars if extension}


def language_of(file: os.PathLike[str]) -> Language | None:
    if extension := os.path.splitext(file)[1]:
        return _by_extension().get(extension)
    if not os.path.isfile(file):  # Opening a pipe would wait for ever.
        return None
    try:
        with open(file, "rb") as script:
            line = script.readline(200).decode("utf-8-sig", "replace")
    except OSError:
        return None
    scripted = (each for each in languages().values() if each.shebang and line.startswith("#!"))
    return next((each for each in scripted if re.search(each.shebang, line)), None)


@cache
def _glob(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns)) or "(?!)")


def matches(file_name: str, patterns: tuple[str, ...]) -> bool:
    return _glob(patterns).match(file_name) is not None


def load_object(reference: str) -> Any:
    """Import `module:name` from the table on first use, so that a scan loads only the languages it meets."""
    module, _, name = reference.partition(":")
    return getattr(importlib.import_module(module), name)
