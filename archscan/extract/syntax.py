"""Small questions about the syntax nodes of any language."""

import re
from bisect import bisect_right
from collections.abc import Container, Iterable

from tree_sitter import Node

_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,5})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_ESCAPED = {**dict(zip("ntrbfv0", "\n\t\r\b\f\v\0", strict=True)), **{sign: sign for sign in "\\'\"`$"}, "\n": ""}


class Reader:
    """Reads nodes from the file itself, since the tree may be of a masked copy."""

    source: bytes

    def text(self, node: Node | None) -> str:
        return self.source[node.start_byte : node.end_byte].decode("utf-8", "replace") if node else ""

    def key(self, node: Node | None) -> str:
        """The name that a definition binds."""
        return self.text(node)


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


def first_part(node: Node | None) -> Node | None:
    for child in node.named_children if node else ():
        if not child.is_extra:
            return child
    return None


def text_of(node: Node | None, source: bytes) -> str:
    return source[node.start_byte : node.end_byte].decode("utf-8", "replace") if node else ""


def enclosing(node: Node, kinds: Container[str]) -> Node | None:
    outer = node.parent
    while outer is not None and outer.type not in kinds:
        outer = outer.parent
    return outer


def unescaped(text: str) -> str:
    """An escape that the languages do not share is left as it is."""
    if "\\" not in text:
        return text
    text = _ESCAPE.sub(lambda m: _ESCAPED.get(m[4], m[0]) if m[4] else chr(int(m[1] or m[2] or m[3], 16)), text)
    # Escapes spell a character beyond the first plane as two halves.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def outermost_first(nodes: Iterable[Node]) -> list[Node]:
    return sorted(nodes, key=lambda node: (node.start_byte, -node.end_byte))


class Nesting:
    """Finds the innermost of some nodes around an offset. `Node.parent` would walk down from the root each time."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self._offsets = [0]
        self._nodes: list[Node | None] = [None]
        stack: list[Node] = []
        for node in (*outermost_first(nodes), None):
            while stack and (node is None or stack[-1].end_byte <= node.start_byte):
                self._offsets.append(stack.pop().end_byte)
                self._nodes.append(stack[-1] if stack else None)
            if node is not None:
                stack.append(node)
                self._offsets.append(node.start_byte)
                self._nodes.append(node)

    def around(self, offset: int) -> Node | None:
        return self._nodes[bisect_right(self._offsets, offset) - 1]
