"""What each handler does with the failure that it catches."""

import re
from collections.abc import Iterator

from archscan.extract.parsed import InspectedFile
from archscan.measure.concerns.declaration import pattern_of
from archscan.measure.concerns.phrases import words
from archscan.measure.concerns.spelling import Speller
from archscan.model import body as b
from archscan.model.facts import Mark

HANDLER = "concerns.handler"
CATCH_ALL = "catch-all"
OUTCOMES = ("re-raise", "convert", "report", "swallow")
# With those of shells: timed out, not found, ended by a signal. Any other number may be a fallback, such as a width.
_EXIT_CODES = frozenset({-1, 1, 2, 3, *range(124, 144), 255})
_NO_FAILURE = r' (?:err|errors?|fail\w*) = (?:\$none|false|" "|\[ \])'


def handler_marks(file: InspectedFile) -> Iterator[Mark]:
    for index, catch in file.catches:
        names = (words(name.rpartition(".")[2]) + " )" for name in catch.caught)
        catches_all = not catch.caught or any(map(pattern_of("errors", "@everything").matches, names))
        try:
            yield Mark(HANDLER, index, catch.line, _outcome(catch, file), (CATCH_ALL,) if catches_all else ())
        except RecursionError:
            continue


def _outcome(catch: b.Catch, file: InspectedFile) -> str:
    nodes = list(b.walk(catch.statements))
    raised = [node.value for node in nodes if type(node) is b.Raise]
    if raised:
        is_same = any(value is None or b.chain(value) == catch.name for value in raised)
        return "re-raise" if is_same else "convert"
    results = [node.value for node in nodes if isinstance(node, b.Return | b.Yield) and node.value]
    returned = [item for value in results for item in (value.items if type(value) is b.Items else [value])]
    if any(_is_name(value, catch.name) for value in returned):
        return "re-raise"
    spell = Speller()
    if any(_is_name(node, catch.name) for node in b.walk(results)) or any(_is_failure(v, spell) for v in returned):
        return "convert"
    callees = [spell.callee(node) for node in nodes if type(node) is b.Call]
    if any(map(pattern_of("errors", "@ends_in_failure").matches, callees)):
        return "convert"
    reports = pattern_of("errors", "@reports & !close( | flush(")
    if any(_uses(node, catch.name, file) for node in nodes) or any(map(reports.matches, callees)):
        return "report"
    return "convert" if any(_records_failure(node, spell) for node in nodes) else "swallow"


def _is_name(node: b.Node, name: str) -> bool:
    return type(node) is b.Name and node.name == name


def _uses(node: b.Node, name: str, file: InspectedFile) -> bool:
    if type(node) is b.FunctionValue:
        return bool(name) and words(name) + " " in words(file.function_code(node.index).decode("utf-8", "replace"))
    return _is_name(node, name)


def _is_failure(value: b.Node, spell: Speller) -> bool:
    """False, an exit code or something that says it failed. None and empty values say nothing."""
    if type(value) is b.Const and not isinstance(value.value, str):
        return value.value is False or (type(value.value) is int and value.value in _EXIT_CODES)
    return _tells_of_failure(spell.one(value))


def _tells_of_failure(spelled: str) -> bool:
    return pattern_of("errors", "@failure").matches(re.sub(_NO_FAILURE, "", spelled))


def _records_failure(node: b.Node, spell: Speller) -> bool:
    """Such as `result = "error: ..."` or `failed.append(name)`, which the code after the handler passes on."""
    is_emptied = type(node) is b.Assign and type(node.value) is b.Const and node.value.value in (None, "")
    return isinstance(node, b.Assign | b.Call) and not is_emptied and _tells_of_failure(spell.one(node))
