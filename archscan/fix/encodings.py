"""Adds `encoding="utf-8"` to the calls that lint reports."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from tree_sitter import Node

from archscan.extract.front_end import front_end_for
from archscan.extract.languages import languages
from archscan.extract.syntax import line_of, parts_of
from archscan.fix.editing import newline_of
from archscan.fix.outline import Unsafe
from archscan.fix.workspace import Edit, Remark, Workspace
from archscan.flow.sketch import sketch_of
from archscan.model import body as b
from archscan.model.findings import Finding
from archscan.rules.encoding import PlainText, text_calls
from archscan.rules.python.strict import syntax_tree
from archscan.rules.reading import last_name

RULE = "missing-encoding"
Calls = dict[tuple[int, str], list[PlainText]]  # By line, and callee as it is written.
_MORE_THAN_AN_ENCODING = {
    "codecs.open": "with an encoding, codecs.open stops translating line ends; use open() instead",
    "io.TextIOWrapper": "it wraps a stream whose other end decides the encoding",
    "subprocess": "the other program decides the encoding",
}


def plan_encodings(workspace: Workspace, findings: Iterable[Finding]) -> Iterator[Edit | Remark]:
    """An edit for each file, and a remark for each call that is skipped."""
    reported = {(finding.path, finding.line) for finding in findings if finding.rule == RULE}
    by_file: dict[str, Calls] = defaultdict(dict)
    for each in text_calls(workspace.analysis.shared(sketch_of)):
        if (each.routine.path, each.call.line) in reported:
            by_file[each.routine.path].setdefault((each.call.line, b.chain(each.call.callee)), []).append(each)
    for path, calls in by_file.items():
        try:
            yield from _plan_file(workspace, path, calls)
        except Unsafe as reason:
            yield from (Remark(path, line, RULE, f"{last_name(callee)}(): {reason}") for line, callee in calls)


def _plan_file(workspace: Workspace, path: str, calls: Calls) -> list[Edit | Remark]:
    text = workspace.text(path)
    file, splices, fixed, skipped = _File(text), [], [], []
    for (line, callee), reported in calls.items():
        name, shape = reported[0].function, reported[0].shape
        found = [call for call in file.calls[line, callee] if _lacks_encoding(call, shape)]
        try:
            if reason := _MORE_THAN_AN_ENCODING.get(name) or _MORE_THAN_AN_ENCODING.get(name.partition(".")[0]):
                raise Unsafe(reason)
            if not 0 < len(found) <= len(reported):
                raise Unsafe("it cannot be told from the other calls on its line")
            splices += [file.splice(call, shape) for call in found]
            fixed += [Remark(path, line, RULE, f"gave {last_name(callee)}() an encoding")] * len(found)
        except Unsafe as reason:
            skipped.append(Remark(path, line, RULE, f"{last_name(callee)}(): {reason}"))
    content = bytearray(text.encode())
    for start, end, new in sorted(splices, reverse=True):
        content[start:end] = new.encode()
    return [*skipped, *([Edit({path: workspace.encoded(path, content.decode())}, tuple(fixed))] if fixed else [])]


class _File:
    def __init__(self, text: str) -> None:
        self.source, self.newline = re.sub(rb"\r(?!\n)", b"\n", text.encode()), newline_of(text)
        self.calls: dict[tuple[int, str], list[Node]] = defaultdict(list)
        chain, nodes = front_end_for(languages()["python"], self.source).chain, [syntax_tree(self.source)]
        for node in nodes:
            nodes += node.named_children
            if node.type == "call":
                self.calls[line_of(node), chain(node.children[0])].append(node)
        quotes = [_quote_of(node) for node in nodes if node.type == "string"]
        self.quotes = "'\"" if quotes.count("'") > quotes.count('"') else "\"'"

    def splice(self, call: Node, shape: dict[str, Any]) -> tuple[int, int, str]:
        """The bytes to replace, and what takes their place."""
        quote, listed = self._free_quote(call), call.children[-1]
        value = f"{quote}utf-8{quote}"
        if none := _argument(call, "encoding", shape):
            return *none.byte_range, value
        if listed.type == "generator_expression":
            raise Unsafe("its argument is a bare generator")
        if not (given := parts_of(listed)):
            return call.end_byte - 1, call.end_byte - 1, f"encoding={value}"
        start, end = given[-1].byte_range
        indent = self.source[start - given[-1].start_point[1] : start].decode()
        if not indent.strip() and (comma := re.match(rb"[ \t]*,\s*?(#.*)?\n", self.source[end : call.end_byte])):
            return end + comma.end(), end + comma.end(), f"{indent}encoding={value},{self.newline}"
        return end, end, f", encoding={value}"

    def _free_quote(self, call: Node) -> str:
        """The file's usual quote, but not one that would end an f-string around the call before Python 3.12."""
        free, node = list(self.quotes), call
        while node.parent:
            node = node.parent
            if node.type == "interpolation" and any(part.type == "=" for part in node.children):
                raise Unsafe("it stands in an f-string that prints its own source")
            free = [quote for quote in free if node.type != "string" or quote != _quote_of(node)]
        if not free:
            raise Unsafe("it stands in nested f-strings that use both kinds of quote")
        return free[0]


def _quote_of(string: Node) -> str:
    return re.sub(r"\w", "", (string.children[0].text or b"").decode())


def _argument(call: Node, name: str, shape: dict[str, Any]) -> Node | None:
    for index, part in enumerate(parts_of(call.children[-1])):
        if part.type != "keyword_argument" and index == shape.get(name):
            return part
        if part.type == "keyword_argument" and part.children[0].text == name.encode():
            return part.children[-1]
    return None


def _lacks_encoding(call: Node, shape: dict[str, Any]) -> bool:
    encoding, mode = _argument(call, "encoding", shape), _argument(call, "mode", shape)
    is_spread = any(part.type.endswith("_splat") for part in call.children[-1].children)
    is_binary = mode is not None and mode.type == "string" and b"b" in (mode.text or b"")
    return not is_spread and not is_binary and (encoding is None or encoding.type == "none")
