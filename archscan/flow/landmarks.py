"""Marks the functions that ask a model, read its tool calls or hold a schema. It runs in each file's one pass."""

import re
from collections.abc import Iterator
from functools import cache

from archscan.extract.parsed import InspectedFile
from archscan.flow.models import table
from archscan.model.facts import Mark
from archscan.model.settings import Settings
from archscan.model.text import line_at

PREFIX = "flow."
REQUESTS, READS_CALLS, SCHEMAS = "flow.requests", "flow.reads_calls", "flow.schemas"
SENDS_MESSAGES = "flow.sends_messages"


@cache
def _patterns(kind: str) -> list[re.Pattern[bytes]]:
    """Each starts with a literal, which makes the search ten times quicker than one pattern would be."""
    return [re.compile(pattern.encode()) for pattern in table("vocabulary")["landmarks"][kind.removeprefix(PREFIX)]]


def inspect_flow(file: InspectedFile, settings: Settings) -> Iterator[Mark]:
    for kind in (REQUESTS, READS_CALLS, SCHEMAS, SENDS_MESSAGES):
        lines: dict[int, int] = {}
        for offset in sorted(found.start() for pattern in _patterns(kind) for found in pattern.finditer(file.code)):
            if (index := file.function_at(offset)) not in lines:
                lines[index] = line_at(file.code, offset)
        yield from (Mark(kind, index, line) for index, line in lines.items())
