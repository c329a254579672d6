"""Small questions about Python syntax nodes."""

import re

from tree_sitter import Node

from archscan.extract.syntax import parts_of

_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"', "\n": "", "0": "\0"}
dotted_name = re.compile(rb"(?!(?:None|True|False)\b)[A-Za-z_][\w.]{0,200}").fullmatch


def decorators_of(definition: Node) -> list[Node]:
    parent = definition.parent
    if parent is None or parent.type != "decorated_definition":
        return []
    return [part for child in parent.named_children if child.type == "decorator" for part in parts_of(child)]


def docstring_of(block: Node | None) -> Node | None:
    first = block.named_child(0) if block and block.named_child_count else None
    if first and first.is_extra:
        first = next(iter(parts_of(block)), None)
    if first is None or first.type != "expression_statement" or first.named_child_count != 1:
        return None
    value = first.named_children[0]
    while value.type == "parenthesized_expression" and parts_of(value):
        value = parts_of(value)[0]
    pieces = parts_of(value) if value.type == "concatenated_string" else [value]
    is_text = all(piece.type == "string" and not _prefix(piece).strip(b"ru") for piece in pieces)
    return first if is_text else None


def _prefix(string: Node) -> bytes:
    return (string.children[0].text or b"").rstrip(b"'\"").lower()


def unescaped(content: bytes) -> str:
    text = content.decode("utf-8", "replace")
    return _ESCAPE.sub(lambda found: _ESCAPED.get(found[1], found[0]), text) if "\\" in text else text


def plain_string(node: Node, source: bytes) -> str | None:
    """The value of a string literal with nothing put into it."""
    if node.type != "string" or node.child_count > 3:
        return None
    if node.child_count < 3:
        return ""
    content = node.children[1]
    return unescaped(source[content.start_byte : content.end_byte]) if content.type == "string_content" else None
