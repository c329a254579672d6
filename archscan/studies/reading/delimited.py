"""CSV, TSV and tables with other separators."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from archscan.model.errors import UsageError
from archscan.studies.reading.table import HEADER_SEARCH_ROWS, Line, Table, header_score, table_from_grid

_SEPARATORS = ",;\t|"
_SAMPLE_CHARACTERS = 1_000_000


def read_delimited(text: str, origin: str, expected: frozenset[str]) -> Table:
    if declared := re.match(r'"?sep=(.)"?[^\r\n]*', text, re.IGNORECASE):
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = max(_SEPARATORS, key=lambda each: _fit(text[:_SAMPLE_CHARACTERS], each, expected))
    # Per-case files carry whole logs in a cell. The limit is global, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text), 2**31 - 1)))
    return table_from_grid(origin, _lines(text, separator, origin), expected, separator)


def _lines(text: str, separator: str, origin: str) -> Iterator[Line]:
    ended = False

    def source() -> Iterator[str]:
        nonlocal ended
        yield from io.StringIO(text, newline="")
        ended = True

    reader = csv.reader(source(), delimiter=separator, skipinitialspace=True)
    start = 1
    try:
        for cells in reader:
            if ended:  # The reader ran out of text inside a quoted cell, which swallowed the rows after it.
                raise csv.Error("a quotation mark is never closed")
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise UsageError(f"{origin}, row {start}: not valid CSV ({error}). Correct that row.") from error


def _fit(sample: str, separator: str, expected: frozenset[str]) -> tuple[int, int]:
    best = (0, 0)
    try:
        for _, cells in islice(_lines(sample, separator, ""), HEADER_SEARCH_ROWS):
            if len(cells) > 1:
                best = max(best, header_score(cells, expected))
    except UsageError:
        pass  # The real reading reports it, if this separator wins.
    return best
