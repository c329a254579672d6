"""Numbers as people write them: 53.05%, 53,05, 1 234, 53.05 ± 0.25."""

import math
import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from archscan.model.errors import UsageError
from archscan.studies.reading.table import Cell, Table, Uncalculated, cell_text

_ABSENT = re.compile(r"|-+|[–—?.]|n/?a|n\.a\.|<na>|nan|null|none|missing|#[a-z/0]+[!?]?", re.IGNORECASE)
_LARGEST = 1e150  # The square of anything larger overflows.
_TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_CELL = re.compile(
    r"(?P<sign>[-+]?)[$€£¥]?(?P<digits>[.,]?[0-9][0-9.,' ]*?)(?P<exponent>e[-+]?[0-9]+)? ?(?P<percent>%?)"
    r"(?: ?\(?(?:±|\+/?-) ?(?:[0-9.,]+|n/?a|nan|-) ?(?P<late_percent>%?)\)?)?(?: (?P<unit>[^\W\d_]+|[$€£¥]))?",
    re.IGNORECASE,
)
# An estimate in a sentence, as in `95% interval: (8.7%, 16.3%), Median: 12.3%`.
_ESTIMATE = re.compile(r"\b(?:median|mean|average) ?[:=] ?([-+]?[0-9]+(?:[.,][0-9]+)*(?:e[-+]?[0-9]+)? ?%?)")
_FORMS = {
    "point": re.compile(r"(?:[0-9]*|[1-9][0-9]{0,2}(?:[,' ][0-9]{3})+)(?:\.[0-9]*)?"),
    "comma": re.compile(r"(?:[0-9]*|[1-9][0-9]{0,2}(?:[.' ][0-9]{3})+)(?:,[0-9]*)?"),
}
_TO_PLAIN = {"point": str.maketrans("", "", ",' "), "comma": str.maketrans(",", ".", ".' ")}


Values = list[float | None]


class _Readings(NamedTuple):
    """A cell's value under each decimal mark that can read it; none if it is no number."""

    values: dict[str, float]
    percent: bool = False
    unit: str | None = None


@lru_cache(maxsize=4096)
def is_absent(text: str) -> bool:
    return _ABSENT.fullmatch(text) is not None


def is_numeric(table: Table, key: str) -> bool:
    filled = list(filter(None, map(_parse, table.columns[key])))
    return 2 * sum(bool(cell.values) for cell in filled) >= len(filled)


def are_equal(one: Cell, other: Cell) -> bool:
    """As text, or as numbers that are spelled differently."""
    if one == other:
        return True
    first, second = _parse(one), _parse(other)
    return bool(first and second and first.values.items() & second.values.items())


def percent_signs(table: Table, key: str) -> list[bool]:
    return [bool(cell and cell.percent) for cell in map(_parse, table.columns[key])]


def read_numbers(table: Table, key: str) -> Values:
    def refusal(row: int, cause: str) -> UsageError:
        return UsageError(
            f"{table.where(row)}: {cell_text(table.columns[key][row])[:60]!r} in {table.title(key)} {cause}."
        )

    table.require_calculated(key)
    cells = list(map(_parse, table.columns[key]))
    unit = next((cell.unit for cell in cells if cell and cell.unit), None)
    mark = _decimal_mark(table, key) if any(cell and len({*cell.values.values()}) > 1 for cell in cells) else None
    values: Values = []
    for row, cell in enumerate(cells):
        readings = sorted({*cell.values.values()}) if cell else []
        if cell and (not readings or cell.unit not in (None, unit)):
            raise refusal(row, "is not a number. Correct the cell, or empty it if it is unknown")
        if readings[1:] and not mark:
            raise refusal(row, f"can mean {readings[0]:g} or {readings[1]:g}. Give --decimal point or --decimal comma")
        values.append(cell.values[mark] if cell and mark and readings[1:] else next(iter(readings), None))
    return values


def _decimal_mark(table: Table, key: str) -> str | None:
    """`1,234` and `1.234` are settled by the rest of their column, then by the rest of the file."""
    if table.decimal != "auto":
        return table.decimal
    whole = table.whole or table
    if not (marks := _proven_marks(whole, [key])):
        marks = _proven_marks(whole, [each for each in whole.columns if is_numeric(whole, each)])
        if table.separator == ";" and marks != {"comma"}:
            return None  # Semicolons suggest decimal commas, and a point elsewhere may be a version's or a date's.
        if not marks and table.separator == "," and "," not in "".join(table.texts(key)):
            return "point"
    return marks.pop() if len(marks) == 1 else None


def _proven_marks(table: Table, keys: list[str]) -> set[str]:
    cells = (_parse(cell) for key in keys for cell in table.columns[key])
    return {mark for cell in cells if cell and len(cell.values) == 1 for mark in cell.values}


@lru_cache(maxsize=2**16, typed=True)
def _parse(cell: Cell) -> _Readings | None:
    if isinstance(cell, Uncalculated):
        return None
    if isinstance(cell, float):
        return None if math.isnan(cell) else _Readings(dict.fromkeys(_FORMS, cell) if abs(cell) < _LARGEST else {})
    text = unicodedata.normalize("NFKC", cell_text(cell)).replace("−", "-").replace("’", "'").lower()
    if is_absent(text):
        return None
    if text in _TRUTH:
        return _Readings(dict.fromkeys(_FORMS, _TRUTH[text]))
    if len(estimates := _ESTIMATE.findall(text)) == 1:
        text = estimates[0].strip()
    found = _CELL.fullmatch(text) if len(text) < 100 else None
    if found is None:
        return _Readings({})
    values = {
        mark: float(found["sign"] + found["digits"].translate(_TO_PLAIN[mark]) + (found["exponent"] or ""))
        for mark, form in _FORMS.items()
        if form.fullmatch(found["digits"]) and not (found["exponent"] and _is_grouped(found["digits"], mark))
    }
    finite = {mark: value for mark, value in values.items() if abs(value) < _LARGEST}
    return _Readings(finite, bool(found["percent"] or found["late_percent"]), found["unit"])


def _is_grouped(digits: str, mark: str) -> bool:
    return len(digits.translate(_TO_PLAIN[mark])) < len(digits)
