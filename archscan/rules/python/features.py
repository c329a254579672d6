"""Syntax that arrived in a later Python, each with a way to write it for 3.11 on the same lines."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import tree_sitter
from tree_sitter import Node

from archscan.extract.front_end import grammar
from archscan.extract.syntax import line_of
from archscan.model.text import line_at

GRAMMAR = "tree_sitter_python:language"
_LAZY = re.compile(rb"^[ \t]*(lazy[ \t]+)(?:import|from)\b", re.MULTILINE)
_QUERY = """
(named_expression) @walrus
(positional_separator) @positional
(match_statement) @match
(except_clause) @handler
(subscript subscript: (list_splat) @starred)
(function_definition type_parameters: (_) @generic)
(class_definition type_parameters: (_) @generic)
(type_alias_statement) @alias
(string (interpolation)) @template
((string_start) @prefix (#match? @prefix "[tT]"))
[(list_comprehension body: (list_splat) @unpacking) (set_comprehension body: (list_splat) @unpacking)]
"""


class Edit(NamedTuple):
    start: int
    end: int
    text: bytes


class Feature(NamedTuple):
    minor: int  # It arrived in Python 3.minor.
    line: int
    name: str
    edits: tuple[Edit, ...] = ()


@cache
def _query() -> tree_sitter.Query:
    return tree_sitter.Query(grammar(GRAMMAR), _QUERY)


def features_of(source: bytes, root: Node) -> list[Feature]:
    captures = tree_sitter.QueryCursor(_query()).captures(root)
    found = [feature for name, nodes in captures.items() for node in nodes for feature in _READERS[name](source, node)]
    for lazy in _LAZY.finditer(source):
        if (node := root.descendant_for_byte_range(*lazy.span(1))) and not node.type.startswith("string"):
            line = line_at(source, lazy.start())
            found.append(Feature(15, line, "a lazy import", (Edit(*lazy.span(1), b""),)))
    return sorted(found)


def downgraded(source: bytes, features: list[Feature]) -> bytes:
    pieces, done = [], 0
    for edit in sorted((edit for feature in features for edit in feature.edits), key=lambda e: (e.start, -e.end)):
        if edit.start >= done:
            pieces += [source[done : edit.start], edit.text]
            done = edit.end
    return b"".join([*pieces, source[done:]])


def _breaks(source: bytes, start: int, end: int) -> bytes:
    return b"\\\n" * source.count(b"\n", start, end)


def _plain(minor: int, name: str) -> Callable[[bytes, Node], Iterator[Feature]]:
    return lambda source, node: iter([Feature(minor, line_of(node), name)])


def _handler(source: bytes, node: Node) -> Iterator[Feature]:
    if any(child.type == "*" for child in node.children[:2]):
        yield Feature(11, line_of(node), "except*")
    caught = node.children_by_field_name("value")
    # `except Error, e:` is Python 2, and `as` still needs the brackets.
    if len(caught) > 1 and caught[-1].type != "as_pattern":
        start, end = caught[0].start_byte, caught[-1].end_byte
        if not (len(caught) == 2 and re.fullmatch(rb"e|ex|exc|err|error", source[caught[1].start_byte : end])):
            edit = Edit(start, end, b"(%s)" % source[start:end])
            yield Feature(14, line_of(node), "`except A, B` without brackets", (edit,))


def _generic(source: bytes, node: Node) -> Iterator[Feature]:
    start, end = node.byte_range
    yield Feature(12, line_of(node), "a type parameter list", (Edit(start, end, _breaks(source, start, end)),))
    yield from _defaults(source, node)


def _defaults(source: bytes, node: Node) -> Iterator[Feature]:
    # The tree was parsed with the defaults blanked.
    if any(source[part.end_byte : node.end_byte].lstrip().startswith(b"=") for part in node.named_children):
        yield Feature(13, line_of(node), "a default for a type parameter")


def _alias(source: bytes, node: Node) -> Iterator[Feature]:
    left = node.child_by_field_name("left")
    # The grammar also takes `type(x).y = z` for one.
    if left and re.match(rb"[\w\x80-\xff]+\s*($|\[)", source[left.start_byte : left.end_byte]):
        edit = Edit(node.start_byte, left.end_byte, b"_" + _breaks(source, node.start_byte, left.end_byte))
        yield Feature(12, line_of(node), "a `type` statement", (edit,))
        for generic in left.named_children:
            for parameters in generic.named_children[1:]:
                yield from _defaults(source, parameters)


def _prefix(source: bytes, node: Node) -> Iterator[Feature]:
    start, end = node.byte_range
    if re.match(rb"(?i)(t|tr|rt)['\"]", source[start:end]):
        edit = Edit(start, end, source[start:end].lower().replace(b"t", b"f"))
        yield Feature(14, line_of(node), "a template string", (edit,))


def _unpacking(source: bytes, node: Node) -> Iterator[Feature]:
    star = Edit(node.start_byte, node.start_byte + 1, b"")
    yield Feature(15, line_of(node), "unpacking in a comprehension", (star,))


def _template(source: bytes, node: Node) -> Iterator[Feature]:
    opening = node.children[0]
    quote = source[opening.start_byte : opening.end_byte].lstrip(b"fFrRtT")
    for field in node.named_children:
        if field.type == "interpolation" and (name := _novelty(source, field, quote)):
            start, end = field.byte_range
            breaks = _breaks(source, start, end)
            yield Feature(12, line_of(field), f"{name} inside an f-string's braces", (Edit(start, end, breaks),))


def _novelty(source: bytes, field: Node, quote: bytes) -> str | None:
    """What, in a replacement field, only the grammar of PEP 701 allows."""
    text = source[field.start_byte : field.end_byte]
    layout = field.child_by_field_name("format_specifier")
    expression = source[field.start_byte : layout.start_byte] if layout else text
    if quote in text:
        return "the enclosing quote"
    if b"\\" in expression:
        return "a backslash"
    if b"\n" in text and len(quote) == 1:
        return "a line break"
    if re.search(rb"![rsa]\s+[:}]$", expression + b":" * bool(layout)):
        return "a space after the conversion"
    if b"#" in expression and any(node.type == "comment" for node in _below(field)):
        return "a comment"
    return None


def _below(start: Node) -> Iterator[Node]:
    stack = [start]
    while stack:
        yield (node := stack.pop())
        stack += node.named_children


_READERS: dict[str, Callable[[bytes, Node], Iterator[Feature]]] = {
    "walrus": _plain(8, "`:=`"),
    "positional": _plain(8, "a positional-only parameter"),
    "match": _plain(10, "a `match` statement"),
    "starred": _plain(11, "`*` in a subscript"),
    "handler": _handler,
    "generic": _generic,
    "alias": _alias,
    "template": _template,
    "prefix": _prefix,
    "unpacking": _unpacking,
}
