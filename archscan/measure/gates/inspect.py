"""Marks the functions that read a model's tool calls or may act. It needs one file, and runs in its one pass."""

import re
from collections.abc import Iterator
from functools import cache

from archscan.extract.parsed import InspectedFile
from archscan.measure.gates.vocabulary import calls, last_name, listed
from archscan.model.facts import Mark
from archscan.model.settings import Settings

READS_CALLS = "gates.reads-calls"
MAY_ACT = "gates.may-act"
MAY_ASK = "gates.may-ask"
JUDGES_PATH = "gates.judges-path"
TESTS_NAME = "gates.tests-name"
TESTS_ARGUMENT = "gates.tests-argument"

_ACTING = ("process", "changes_receiver", "changes_path", "changes_paths", "opens")
_WRITING_MODE = re.compile(rb"""["'][rbt]*[wax+][rbt+:gz]*["']|mode|O_|[(,]\s*$""")
_NAME_TEST = re.compile(
    rb"""[nN]ame\W{0,3}(?:===?|in) ?[(\[{]?["']|(?:match|switch)\W[^\n]{0,40}(?:[nN]ame|tool)\b|tool ===? ?["']"""
)


@cache
def _last_names(*kinds: str) -> frozenset[str]:
    return frozenset(last_name(pattern) for kind in kinds for pattern in calls(kind))


@cache
def _markers() -> tuple[bytes, ...]:
    return tuple(marker.encode() for marker in listed("names", "model_calls"))


def inspect_gates(file: InspectedFile, settings: Settings) -> Iterator[Mark]:
    acting, asking = _last_names(*_ACTING), _last_names("asks", "asks_on_stdin", "makes_future")
    judging = _last_names("resolves_links", "tests_containment", "requires_containment", "makes_absolute")
    aliases = {imported.alias: imported.name for imported in file.facts.imports if imported.name in acting}
    markers = [marker for marker in _markers() if marker in file.code]
    lines = file.code.split(b"\n")
    for index, function in enumerate(file.facts.functions):
        handed_on = ((chain, function.line) for chain in function.references)
        for chain, line in (*function.calls, *handed_on):
            name = chain.rpartition(".")[2]
            if name in asking:
                yield Mark(MAY_ASK, index, line, chain)
            elif (name in acting or chain in aliases) and (name != "open" or _WRITING_MODE.search(lines[line - 1])):
                yield Mark(MAY_ACT, index, line, chain)
        if any(chain.rpartition(".")[2] in judging for chain, _ in function.calls):
            yield Mark(JUDGES_PATH, index, function.line)
        code = file.function_code(index) if index else _top_level_code(file) if markers else b""
        if any(marker in code or marker.decode() in function.owner for marker in markers):
            yield Mark(READS_CALLS, index, function.line)
        if function.complexity > 1 and _NAME_TEST.search(code):
            yield Mark(TESTS_NAME, index, function.line)
        if function.complexity > 2 and len(function.parameters) > 1:
            first = function.parameters[0].name.encode()
            if code.count(first + b" ==") > 1 or b"match " + first + b":" in code or b"switch (" + first + b")" in code:
                yield Mark(TESTS_ARGUMENT, index, function.line)


def _top_level_code(file: InspectedFile) -> bytes:
    """A script may hold its whole loop outside any function."""
    if file.facts.functions[0].complexity < 3:
        return b""
    pieces, start = [], 0
    for function in file.facts.functions[1:]:
        pieces.append(file.code[start : function.start])
        start = max(start, function.end)
    return b"".join([*pieces, file.code[start:]])
