"""Numbers as people write them: 53.05%, 53,05, 1 234, 53.05 ± 0.25."""

import math
import re
import unicodedata
from functools import cached_property, lru_cache

from archscan.model.errors import UsageError
from archscan.model.record import Record
from archscan.model.study import DecimalMark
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


class Number(Record, frozen=True):
    value: float
    percent: bool = False  # It was written with a % sign.


class _Readings(Record, frozen=True):
    """A cell's value under each decimal mark that can read it; none if it is no number."""

    values: dict[str, float]
    percent: bool = False
    unit: str | None = None


@lru_cache(maxsize=4096)
def is_absent(text: str) -> bool:
    return _ABSENT.fullmatch(text) is not None


class NumberReader:
    """Reads a table's columns. `1,234` is settled by the rest of its column, then by the rest of the table."""

    def __init__(self, table: Table, decimal: DecimalMark) -> None:
        self._table = table
        self._decimal = decimal
        self._parsed: dict[str, list[_Readings | None]] = {}

    def is_numeric(self, key: str) -> bool:
        filled = [cell for cell in self._cells(key) if cell is not None]
        return 2 * sum(bool(cell.values) for cell in filled) >= len(filled)

    def column(self, key: str) -> list[Number | None]:
        self._table.require_calculated(key)
        cells = self._cells(key)
        marks = _proven_marks(cells)
        first_unit = next((cell.unit for cell in cells if cell and cell.unit), None)
        for row, cell in enumerate(cells):
            if cell and (not cell.values or cell.unit not in (None, first_unit)):
                raise self._refusal(key, row, "is not a number", "Correct the cell, or empty it if it is unknown.")
        return [
            Number(self._settle(key, row, cell, marks), cell.percent) if cell else None
            for row, cell in enumerate(cells)
        ]

    def values(self, key: str) -> list[float | None]:
        return [cell.value if cell else None for cell in self.column(key)]

    def _settle(self, key: str, row: int, cell: _Readings, marks: set[str]) -> float:
        readings = set(cell.values.values())
        if len(readings) == 1:
            return readings.pop()
        if self._decimal != "auto":
            return cell.values[self._decimal]
        proven = marks or self._table_marks
        if len(proven) == 1:
            return cell.values[next(iter(proven))]
        if not marks and not self._table.semicolons and "." in cell_text(self._table.columns[key][row]):
            return cell.values["point"]
        both = " or ".join(f"{value:g}" for value in sorted(readings))
        raise self._refusal(key, row, f"can mean {both}", "Give --decimal point or --decimal comma.")

    def _refusal(self, key: str, row: int, cause: str, remedy: str) -> UsageError:
        text = cell_text(self._table.columns[key][row])[:60]
        return UsageError(f"{self._table.where(row)}: {text!r} in {self._table.title(key)} {cause}. {remedy}")

    def _cells(self, key: str) -> list[_Readings | None]:
        if key not in self._parsed:
            self._parsed[key] = [_parse(cell) for cell in self._table.columns[key]]
        return self._parsed[key]

    @cached_property
    def _table_marks(self) -> set[str]:
        return {mark for key in self._table.columns if self.is_numeric(key) for mark in _proven_marks(self._cells(key))}


def _proven_marks(cells: list[_Readings | None]) -> set[str]:
    return {mark for cell in cells if cell and len(cell.values) == 1 for mark in cell.values}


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
