"""Syntax trees of the scanned modules, from this Python's parser."""

import ast
import re
import warnings

from archscan.link.analysis import Analysis

_MOST_REPAIRS = 10
_TYPE_PARAMETERS = re.compile(rb"^(\s*(?:async\s+)?(?:def|class)\s+\w+)\[.*?\](?=\s*[(:])")
_TYPE_ALIAS = re.compile(rb"^(\s*)type\s+(\w+)(?:\[.*?\])?(?=\s*=)")
_BARE_EXCEPTIONS = re.compile(rb"^(\s*except )([\w.]+(?:, *[\w.]+)+):")


class Unreadable(Exception):
    """A module that this Python cannot parse."""


def statements_of(analysis: Analysis, path: str) -> list[ast.stmt]:
    source = analysis.source(path) if analysis.facts[path].functions else None
    for _ in range(_MOST_REPAIRS):
        if source is None:
            break
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(source.decode()).body
        except SyntaxError as error:
            source = (
                None if analysis.facts[path].problems else _in_older_syntax(analysis, path, source, error.lineno or 1)
            )
        except (ValueError, MemoryError, RecursionError):
            break
    raise Unreadable(path)


def _in_older_syntax(analysis: Analysis, path: str, source: bytes, line: int) -> bytes | None:
    """Without type parameters or, failing that, with the f-strings around the line made unknown. No line moves."""
    lines = source.split(b"\n")
    for pattern, older in ((_TYPE_PARAMETERS, rb"\1"), (_TYPE_ALIAS, rb"\1\2"), (_BARE_EXCEPTIONS, rb"\1(\2):")):
        if line <= len(lines) and pattern.match(lines[line - 1]):
            return b"\n".join(pattern.sub(older, text) for text in lines)
    parsed = analysis.parsed(path)
    pending = [parsed.root] if parsed else []
    repaired = source
    for node in pending:
        if node.start_point[0] < line <= node.end_point[0] + 1:
            if node.type not in ("string", "concatenated_string"):
                pending += node.children
            elif b"{" in (text := node.text or b""):
                repaired = repaired.replace(text, b"(__text__" + b"\n" * text.count(b"\n") + b"())")
    return None if repaired == source else repaired
