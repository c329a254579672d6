"""Spots bracket nesting that would exhaust a parser, without parsing."""

import re

_NOT_BRACKETS = bytes(byte for byte in range(256) if byte not in b"()[]{}")
_AS_ROUND = bytes.maketrans(b"[{]}", b"(())")
_TOKENS = re.compile(
    rb'''""".*?"""|\'\'\'.*?\'\'\'|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`|(?:#|//)[^\n]*|([(\[{])|([)\]}])''',
    re.DOTALL,
)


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
                return source.count(b"\n", 0, token.start()) + 1
        elif token[2]:
            depth = max(depth - 1, 0)
    return None
