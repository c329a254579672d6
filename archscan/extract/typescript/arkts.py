"""Reads ArkTS with TypeScript's grammar, by rewriting what ArkTS adds without moving a byte or a line.

A `struct` becomes a class. The braces of a UI block become semicolons, which leaves its children
as plain statements, and an attribute with nothing before its dot becomes a plain call.
"""

import re
from typing import Literal, NamedTuple

import tree_sitter

from archscan.extract.decode import blanked
from archscan.extract.typescript.front_end import TypeScriptFrontEnd
from archscan.extract.typescript.masking import GAP, parse_masked

_HAS_UI = re.compile(rb"\bstruct\s|@(?:Builder|Extend|Styles|AnimatableExtend|Concurrent|Sendable)\b").search
_TOKEN = re.compile(
    rb"""(?P<comment>//[^\n]*|/\*.*?(?:\*/|\Z))
    | (?P<string>"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+')
    | (?P<slash>/)
    | (?P<template>`)
    | (?P<open>[({\[])
    | (?P<close>[)}\]])
    | (?P<type>\b(?:class|struct|interface|enum)(?=\s+[\w$\x80-\xff]))
    | (?P<decorator>@\w+(?:\([\w\s.]*\))?(?=GAP(?:@\w+(?:\([\w\s.]*\))?GAP)*(?:(?:export|default|async)\s+)*function\b))
    """.replace(b"GAP", GAP),
    re.DOTALL | re.VERBOSE,
).search
_TEMPLATE_TEXT = re.compile(rb"(?:\\.|\$(?!\{)|[^`\\$])*+(`|\$\{)?", re.DOTALL).match
_REGEX = re.compile(rb"/(?:\\.|\[(?:\\.|[^\]\\\n])*+\]|[^/\\\n\[])++/").match
_LEADING_DOT = re.compile(GAP + rb"\.(?=\s*[A-Za-z_$])", re.DOTALL).match
# Matches the code before a round bracket, read backwards.
_CALLEE = re.compile(
    rb"(?:>[^()]*?<)?(?P<name>[\w$.\x80-\xff]+)[\s*]*(?:(?P<function>noitcnuf\b)|(?P<arrow>>=))?"
).match
_NOT_COMPONENTS = frozenset({b"if", b"for", b"while", b"switch", b"catch", b"with", b"await", b"function"})
_BEFORE_OBJECT = (b"(", b",", b"=", b"[", b"?", b"|", b"&", b"return")
_BEFORE_VALUE = (*_BEFORE_OBJECT, b":", b"!", b";", b"{", b"+", b"=>")
_LONGEST_CALLEE = 80

_Kind = Literal["round", "block", "members", "object", "children", "lambda", "styles", "hole"]


class _Open(NamedTuple):
    kind: _Kind
    start: int


class ArkTSFrontEnd(TypeScriptFrontEnd):
    def parse(self, parser: tree_sitter.Parser) -> tree_sitter.Tree:
        return parse_masked(parser, _Rewriter(self.source).run() if _HAS_UI(self.source) else self.source)


class _Rewriter:
    def __init__(self, source: bytes) -> None:
        self.source = source
        self.masked = bytearray(source)
        self.comment_starts: dict[int, int] = {}  # By where each ends, for looking back past them.
        self.open = [_Open("block", 0)]
        self.last_round = 0  # Where the round bracket that closed last was opened.
        self.type_depth = 0  # The depth at which the header of a type waits for its brace.

    def run(self) -> bytes:
        position = 0
        while token := _TOKEN(self.source, position):
            kind, (start, position) = token.lastgroup, token.span()
            if kind == "open":
                self.open.append(_Open(self._open_brace(start) if token[0] == b"{" else "round", start))
            elif kind == "close":
                position = self._close(start)
            elif kind == "comment":
                self.comment_starts[start + len(token[0].rstrip())] = start
            elif kind == "decorator":
                self.masked[start:position] = blanked(token[0])
            elif kind == "template":
                position = self._template(position)
            elif kind == "slash":
                if self._before(start).endswith(_BEFORE_VALUE) and (regex := _REGEX(self.source, start)):
                    position = regex.end()
            elif kind == "type" and self.source[start - 1 : start] != b".":
                self.type_depth = len(self.open)
                self.masked[start:position] = b"class " if token[0] == b"struct" else token[0]
        return bytes(self.masked)

    def _before(self, position: int) -> bytes:
        """The last of the code before `position`."""
        while position and (position in self.comment_starts or self.source[position - 1 : position].isspace()):
            position = self.comment_starts.get(position, position - 1)
        return self.source[max(0, position - _LONGEST_CALLEE) : position]

    def _template(self, position: int) -> int:
        text = _TEMPLATE_TEXT(self.source, position)
        assert text is not None
        if text[1] == b"${":
            self.open.append(_Open("hole", position))
        return text.end()

    def _open_brace(self, start: int) -> _Kind:
        if self.type_depth == len(self.open):
            self.type_depth = 0
            return "members"
        before, among_statements = self._before(start), self.open[-1].kind in ("block", "children", "lambda")
        is_value = before.endswith(_BEFORE_OBJECT) or (before.endswith(b":") and not among_statements)
        if self._drop_leading_dot(start + 1) and is_value:
            self.masked[start] = ord("(")
            return "styles"
        if not before.endswith(b")"):
            return "object" if is_value else "block"
        callee = _CALLEE(self._before(self.last_round)[::-1])
        if callee is None or callee["function"] or callee["name"][::-1] in _NOT_COMPONENTS:
            return "block"
        if callee["arrow"]:
            # `item => Row() { ... }` keeps the block as its body and loses the call.
            first = self.source.rfind(b"=>", 0, self.last_round) + len("=>")
            self.masked[first:start] = blanked(self.source[first:start])
            return "lambda"
        if among_statements:
            self.masked[start] = ord(";")
        return "children" if among_statements else "block"

    def _close(self, start: int) -> int:
        kind, opened = self.open.pop() if len(self.open) > 1 else self.open[0]
        if kind == "round":
            self.last_round = opened
        elif kind == "hole":
            return self._template(start + 1)
        elif kind == "children":
            self.masked[start] = ord(";")
            self._drop_leading_dot(start + 1)
        elif kind == "styles":
            self.masked[opened : start + 1] = self.masked[opened:start].replace(b";", b" ") + b")"
        elif kind == "lambda" and (dot := _LEADING_DOT(self.source, start + 1)):
            self.masked[dot.end() - 1] = ord(",")  # Its attributes become one more argument.
        return start + 1

    def _drop_leading_dot(self, position: int) -> bool:
        dot = _LEADING_DOT(self.source, position)
        if dot:
            self.masked[dot.end() - 1] = ord(" ")
        return dot is not None
