"""Small questions about the syntax nodes of any language."""

import re
from bisect import bisect_right
from collections.abc import Iterable

from tree_sitter import Node

_ESCAPE = re.compile(r"\\(?:\n\s*|x([0-9a-fA-F]{2})|u\{?([0-9a-fA-F]{4})\}?|(.))")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"', "0": "\0", None: ""}


class Reader:
    """Reads nodes from the file itself, since the tree may be of a masked copy."""

    source: bytes

    def text(self, node: Node | None) -> str:
        return self.source[node.start_byte : node.end_byte].decode("utf-8", "replace") if node else ""


def first_error(root: Node) -> Node:
    node = root
    while not node.is_error and (child := next((c for c in node.children if c.has_error), None)):
        node = child
    return node


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def parts_of(node: Node | None) -> list[Node]:
    """The named children, without comments."""
    return [child for child in node.named_children if not child.is_extra] if node else []


def text_of(node: Node | None, source: bytes) -> str:
    return source[node.start_byte : node.end_byte].decode("utf-8", "replace") if node else ""


def enclosing(node: Node, kinds: frozenset[str]) -> Node | None:
    outer = node.parent
    while outer is not None and outer.type not in kinds:
        outer = outer.parent
    return outer


def unescaped(text: str) -> str:
    return _ESCAPE.sub(_character, text) if "\\" in text else text


def _character(escape: re.Match[str]) -> str:
    if digits := escape[1] or escape[2]:
        return chr(int(digits, 16)).encode("utf-8", "replace").decode()
    return _ESCAPED.get(escape[3], escape[0])


class Nesting:
    """Finds the innermost of some nodes around an offset. `Node.parent` would walk down from the root each time."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self._offsets = [0]
        self._nodes: list[Node | None] = [None]
        stack: list[Node] = []
        for node in (*sorted(nodes, key=lambda node: (node.start_byte, -node.end_byte)), None):
            while stack and (node is None or stack[-1].end_byte <= node.start_byte):
                self._offsets.append(stack.pop().end_byte)
                self._nodes.append(stack[-1] if stack else None)
            if node is not None:
                stack.append(node)
                self._offsets.append(node.start_byte)
                self._nodes.append(node)

    def around(self, offset: int) -> Node | None:
        return self._nodes[bisect_right(self._offsets, offset) - 1]
