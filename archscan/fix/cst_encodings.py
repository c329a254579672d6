"""Finds where `encoding="utf-8"` goes in a call. Only the worker process imports this."""

import re
from collections.abc import Sequence

import libcst as cst

from archscan.fix.cst_outline import Parsed, walk
from archscan.fix.editing import newline_of, split_lines
from archscan.fix.outline import Splice, TextCall, Unsafe
from archscan.model.facts import LITERAL

_LITERALS = (cst.BaseString, cst.BaseNumber, cst.List, cst.Tuple, cst.Set, cst.Dict)


def encoding_splices(text: str, wanted: Sequence[TextCall]) -> list[list[Splice] | str]:
    """For each entry, its edits or the reason why there are none."""
    file = _File(text)
    results: list[list[Splice] | str] = []
    for entry in wanted:
        try:
            results.append([file.splice(call, entry) for call in file.calls_of(entry)])
        except Unsafe as reason:
            results.append(str(reason))
    return results


class _File:
    def __init__(self, text: str) -> None:
        self.parsed = Parsed(text)
        self.lines = split_lines(text)
        self.newline = newline_of(text)
        nodes = list(walk(self.parsed.module))
        self.calls = [node for node in nodes if isinstance(node, cst.Call)]
        self.formatted = [node for node in nodes if isinstance(node, cst.FormattedString)]
        quotes = [node.quote for node in nodes if isinstance(node, cst.SimpleString)]
        self.quotes = "'\"" if quotes.count("'") > quotes.count('"') else "\"'"

    def calls_of(self, entry: TextCall) -> list[cst.Call]:
        on_line = (call for call in self.calls if self.parsed.start(call)[0] == entry.line)
        found = [call for call in on_line if _chain(call.func) == entry.callee and _lacks_encoding(call, entry)]
        if not 0 < len(found) <= entry.number:
            raise Unsafe("it cannot be told from the other calls on its line")
        return found

    def splice(self, call: cst.Call, entry: TextCall) -> Splice:
        quote = self._quote(call)
        value = f"{quote}utf-8{quote}"
        if none := _argument(call, "encoding", entry.encoding_position):
            return Splice(self.parsed.start(none), self.parsed.end(none), value)
        closing = self.parsed.end(call)
        if not call.args:
            point = (closing[0], closing[1] - 1)
            return Splice(point, point, f"encoding={value}")
        last = call.args[-1]
        if isinstance(last.value, cst.GeneratorExp) and not last.value.lpar:
            raise Unsafe("its argument is a bare generator")
        (row, column), end = self.parsed.start(last), self.parsed.end(last.value.rpar[-1] if last.value.rpar else last)
        indent = self.lines[row - 1][:column]
        if not indent.strip() and end[0] < closing[0] and re.match(r"\s*,\s*(#|$)", self.lines[end[0] - 1][end[1] :]):
            return Splice((end[0] + 1, 0), (end[0] + 1, 0), f"{indent}encoding={value},{self.newline}")
        return Splice(end, end, f", encoding={value}")

    def _quote(self, call: cst.Call) -> str:
        """The file's usual quote, but not one that would end an f-string around the call before Python 3.12."""
        start = self.parsed.start(call)
        around = [node for node in self.formatted if self.parsed.start(node) < start < self.parsed.end(node)]
        if any(
            isinstance(part, cst.FormattedStringExpression) and part.equal for node in around for part in node.parts
        ):
            raise Unsafe("it stands in an f-string that prints its own source")
        free = [quote for quote in self.quotes if all(node.quote != quote for node in around)]
        if not free:
            raise Unsafe("it stands in nested f-strings that use both kinds of quote")
        return free[0]


def _chain(node: cst.BaseExpression) -> str:
    if isinstance(node, cst.Name):
        return node.value
    if isinstance(node, cst.Attribute):
        return f"{_chain(node.value)}.{node.attr.value}"
    if isinstance(node, cst.Call):
        return _chain(node.func) + "()"
    if isinstance(node, cst.Subscript):
        return _chain(node.value) + ("" if isinstance(node.slice[0].slice, cst.Slice) else "[]")
    if isinstance(node, cst.Await):
        return _chain(node.expression)
    return LITERAL if isinstance(node, _LITERALS) else "?"


def _argument(call: cst.Call, name: str, position: int | None) -> cst.BaseExpression | None:
    for index, argument in enumerate(call.args):
        if argument.keyword.value == name if argument.keyword else index == position:
            return argument.value
    return None


def _lacks_encoding(call: cst.Call, entry: TextCall) -> bool:
    encoding, mode = _argument(call, "encoding", entry.encoding_position), _argument(call, "mode", entry.mode_position)
    if any(argument.star for argument in call.args) or (isinstance(mode, cst.SimpleString) and "b" in mode.raw_value):
        return False
    return encoding is None or (isinstance(encoding, cst.Name) and encoding.value == "None")
