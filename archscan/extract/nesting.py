"""Spots brackets and open comments that would exhaust a parser, without parsing."""

import re

from archscan.model.text import line_at

_NOT_BRACKETS = bytes(byte for byte in range(256) if byte not in b"()[]{}")
_AS_ROUND = bytes.maketrans(b"[{]}", b"(())")
_STRING = rb""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`"""
_TOKENS = re.compile(rb'''""".*?"""|\'\'\'.*?\'\'\'|%s|(?:#|//)[^\n]*|([(\[{])|([)\]}])''' % _STRING, re.DOTALL)
_COMMENT_TOKENS = re.compile(rb"%s|//[^\n]*|(/\*)" % _STRING)
_MOST_REREAD = 10_000_000  # Bytes, which is about a second of parsing.


def too_deep(source: bytes, limit: int) -> int | None:
    """The line at which brackets first nest beyond `limit`, if they do."""
    brackets = source.translate(_AS_ROUND, _NOT_BRACKETS)
    # Each round removes one level, so ordinary code runs out of openers at once.
    for rounds in range(limit):
        if brackets.count(b"(") + rounds <= limit:
            return None
        brackets = brackets.replace(b"()", b"")
    depth = 0
    for token in _TOKENS.finditer(source):
        if token[1]:
            depth += 1
            if depth > limit:
                return line_at(source, token.start())
        elif token[2]:
            depth = max(depth - 1, 0)
    return None


def never_closed(source: bytes) -> int | None:
    """The line of the first `/*` with no end, if there are many. For each, a grammar reads to the end of the file."""
    start = source.rfind(b"*/") + 1
    if source.count(b"/*", start) * (len(source) - start) <= _MOST_REREAD:
        return None
    # From the top, since the last `*/` may lie within a string.
    openers = [token.start() for token in _COMMENT_TOKENS.finditer(source) if token[1] and token.start() >= start]
    if sum(len(source) - opener for opener in openers) <= _MOST_REREAD:
        return None
    return line_at(source, openers[0])
