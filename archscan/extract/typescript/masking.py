"""Hides valid syntax that the grammars lack, without moving a byte or a line."""

import re
from collections.abc import Callable

import tree_sitter

_BLANKS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


def blanked(text: bytes) -> bytes:
    return text.translate(_BLANKS)


# In each pattern, the first group is rewritten.
_GAPS: tuple[tuple[bytes, Callable[[bytes], bytes]], ...] = (
    (rb"\bexport\s+(type)\s*\*", blanked),
    (rb"\bimport\s+(defer|lazy)\s*(?:[*{]|(?!from\b)\w)", blanked),
)


def _rewritten(source: bytes, pattern: bytes, rewrite: Callable[[bytes], bytes]) -> bytes:
    masked = bytearray(source)
    for found in re.finditer(pattern, source):
        masked[found.start(1) : found.end(1)] = rewrite(found[1])
    return bytes(masked)


def parse_masked(parser: tree_sitter.Parser, source: bytes) -> tree_sitter.Tree:
    tree = parser.parse(source)
    if tree.root_node.has_error:
        masked = source
        for pattern, rewrite in _GAPS:
            masked = _rewritten(masked, pattern, rewrite)
        if masked != source:
            return parser.parse(masked)
    return tree
