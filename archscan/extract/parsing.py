"""Parsing within a time limit, since a grammar can take quadratic time over broken source."""

import contextlib
import math
import signal
import threading
import time
from collections.abc import Iterator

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

    with _interrupt_deferred():
        tree = parser.parse(read)
    if time.thread_time() >= deadline:
        raise ParseTimeout(f"parsing was stopped after {seconds} seconds")
    deadline = math.inf  # The tree keeps `read`, for the text of its nodes.
    return tree


@contextlib.contextmanager
def _interrupt_deferred() -> Iterator[None]:
    """The parser takes an exception in `read` for the end of the source, and may then drop it."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[int] = []
    signal.signal(signal.SIGINT, lambda number, _: received.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if received:
            signal.raise_signal(signal.SIGINT)
