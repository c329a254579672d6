"""Marks the functions that read a model's tool calls or may act. It needs one file, and runs in its one pass."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache

from archscan.extract.parsed import InspectedFile
from archscan.measure.gates.vocabulary import calls, last_name, listed
from archscan.model.facts import Function, Mark
from archscan.model.settings import Settings

READS_CALLS = "gates.reads-calls"
MAY_ACT = "gates.may-act"
MAY_ASK = "gates.may-ask"
JUDGES_PATH = "gates.judges-path"
TESTS_NAME = "gates.tests-name"
TESTS_ARGUMENT = "gates.tests-argument"

_CALL_KINDS = {
    JUDGES_PATH: ("resolves_links", "tests_containment", "requires_containment", "makes_absolute"),
    MAY_ACT: ("process", "changes_receiver", "changes_path", "changes_paths", "opens"),
    MAY_ASK: ("asks", "asks_on_stdin", "makes_future"),
}
_WRITING_MODE = re.compile(rb"""["'][rbt]*[wax+][rbt+:gz]*["']|mode|O_|[(,]\s*$""")
_YES = re.compile(rb'"(?:[yY]|yes)(?:\\n)?"').search
# Each starts with a literal, which makes the search ten times quicker than one pattern would be.
_NAME_TESTS = (
    rb"""ame\W{0,3}(?:===?|in) ?[(\[{]?["']""",
    rb"""tool ===? ?["']""",
    rb"match\W[^\n]{0,40}(?:[nN]ame|tool)\b",
    rb"switch\W[^\n]{0,40}(?:[nN]ame|tool)\b",
)


@cache
def _marks_by_name() -> dict[str, str]:
    """The last name of each telling library call. Whether it is that call is settled once imports are resolved."""
    return {
        last_name(pattern): mark for mark, kinds in _CALL_KINDS.items() for kind in kinds for pattern in calls(kind)
    }


@cache
def _markers() -> dict[bytes, list[bytes]]:
    """By a stem that several share, since most files have none."""
    found: dict[bytes, list[bytes]] = {}
    for marker in listed("names", "model_calls"):
        found.setdefault(marker[1:5].encode(), []).append(marker.encode())
    return found


def inspect_gates(file: InspectedFile, settings: Settings) -> Iterator[Mark]:
    yield from _telling_calls(file)
    functions = file.facts.functions
    stems = [stem for stem in _markers() if stem in file.code]
    markers = [marker for stem in stems for marker in _markers()[stem] if marker in file.code]
    name_tests = sorted(found.start() for pattern in _NAME_TESTS for found in re.finditer(pattern, file.code))
    for index, function in enumerate(functions):
        if markers:
            code = file.function_code(index) + function.owner.encode() if index else _top_level_code(file)
            if any(marker in code for marker in markers):
                yield Mark(READS_CALLS, index, function.line)
        has_test = bisect_left(name_tests, function.start) < bisect_left(name_tests, function.end)
        if has_test and function.complexity > 1 and (index or markers):
            yield Mark(TESTS_NAME, index, function.line)
        if (
            function.complexity > 2
            and len(function.parameters) > 1
            and _switches_on(function.parameters[0].name.encode(), file.function_code(index))
        ):
            yield Mark(TESTS_ARGUMENT, index, function.line)


def _switches_on(name: bytes, code: bytes) -> bool:
    return code.count(name + b" ==") > 1 or b"match %s:" % name in code or b"switch (%s)" % name in code


def _telling_calls(file: InspectedFile) -> Iterator[Mark]:
    kinds = _marks_by_name()
    kinds = kinds | {found.alias: MAY_ACT for found in file.facts.imports if kinds.get(found.name or "") == MAY_ACT}
    kinds |= dict.fromkeys(_acting_globals(file.facts.functions[0], kinds), MAY_ACT)
    lines: list[bytes] = []
    for index, function in enumerate(file.facts.functions):
        telling = [call for call in function.calls if call[0].rpartition(".")[2] in kinds]
        telling += [(chain, function.line) for chain in function.references if chain.rpartition(".")[2] in kinds]
        for chain, line in telling:
            name = last_name(chain)
            if name == "open":
                lines = lines or file.code.split(b"\n")
                if line > len(lines) or not _WRITING_MODE.search(lines[line - 1]):
                    continue
            if f"*.{name}" not in calls("asks_on_stdin") or _reads_the_user(file, index):
                yield Mark(kinds[name], index, line, chain)


def _reads_the_user(file: InspectedFile, index: int) -> bool:
    """A reader that was opened elsewhere shows itself by the answer that is expected of it."""
    return b"stdin" in file.code or b"Stdin" in file.code or _YES(file.function_code(index)) is not None


def _acting_globals(top: Function, kinds: dict[str, str]) -> list[str]:
    """Names such as `run = subprocess.run`."""
    return [binding.target for binding in top.bindings if kinds.get(last_name(binding.value)) == MAY_ACT]


def _top_level_code(file: InspectedFile) -> bytes:
    """A script may hold its whole loop outside any function."""
    if file.facts.functions[0].complexity < 3:
        return b""
    pieces, start = [], 0
    for function in file.facts.functions[1:]:
        pieces.append(file.code[start : function.start])
        start = max(start, function.end)
    return b"".join([*pieces, file.code[start:]])
