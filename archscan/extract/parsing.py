"""Parsing within a time limit, since a grammar can take quadratic time over broken source."""

import math
import time

import tree_sitter

from archscan.model.errors import UsageError

_SECONDS, _SECONDS_FOR_EACH_MB = 10, 5  # Of CPU. Sound source takes under half a second for each MB.
_CHUNK = 4096


class ParseTimeout(UsageError):
    pass


def timed_parse(parser: tree_sitter.Parser, source: bytes) -> tree_sitter.Tree:
    """Past the limit the parser is told that the source has ended, which also stops it within a token."""
    seconds = _SECONDS + _SECONDS_FOR_EACH_MB * (len(source) // 1_000_000)
    deadline = time.thread_time() + seconds

    def read(at: int, _: tree_sitter.Point) -> bytes:
        return source[at : at + _CHUNK] if deadline == math.inf or time.thread_time() < deadline else b""

    tree = parser.parse(read)
    if time.thread_time() >= deadline:
        raise ParseTimeout(f"parsing was stopped after {seconds} seconds")
    deadline = math.inf  # The tree keeps `read`, for the text of its nodes.
    return tree
