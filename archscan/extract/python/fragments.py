"""The stretches of a file that must be parsed to read one function, or everything but the functions."""

import re
from collections.abc import Iterator

from tree_sitter import Range

from archscan.model.facts import FileFacts, Function

_DECORATOR = re.compile(rb"[ \t]*@")


def ranges(source: bytes, facts: FileFacts, index: int) -> list[Range]:
    if index:
        function = facts.functions[index]
        start, row = _head(source, function)
        return [_range(source, start, row, function.end)]
    return list(_between_functions(source, facts))


def _head(source: bytes, function: Function) -> tuple[int, int]:
    """The offset and row of the line that holds its first decorator, or else its `def`."""
    start, row = source.rfind(b"\n", 0, function.start) + 1, function.line - 1
    wanted = len(function.decorators)
    while wanted and start:
        start, row = source.rfind(b"\n", 0, start - 1) + 1, row - 1
        wanted -= _DECORATOR.match(source, start) is not None
    return start, row


def _between_functions(source: bytes, facts: FileFacts) -> Iterator[Range]:
    """The grammar accepts the empty blocks that this leaves."""
    start = row = 0
    for function in facts.functions[1:]:
        if function.parent == 0:
            head, head_row = _head(source, function)
            if head > start:
                yield _range(source, start, row, head)
            start = source.find(b"\n", function.end) + 1 or len(source)
            row = head_row + source.count(b"\n", head, start)
    yield _range(source, start, row, len(source))


def _range(source: bytes, start: int, row: int, end: int) -> Range:
    column = end - source.rfind(b"\n", 0, end) - 1
    return Range((row, 0), (row + source.count(b"\n", start, end), column), start, end)
