"""A table of cells, and how one is found in a grid that also holds titles, totals and empty rows."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence

from msgspec.structs import replace

from archscan.model.errors import UsageError
from archscan.model.record import Record
from archscan.model.study import DecimalMark
from archscan.model.text import counted
from archscan.studies.reading.names import clean, column_key, find, loose

Cell = str | float  # A float comes from a format with real numbers. An empty cell is "".
Line = tuple[int, Sequence[Cell]]  # With its number in the file.

HEADER_SEARCH_ROWS = 50
_RULE = re.compile(r":?-{2,}:?|={2,}")


class Uncalculated(str):
    """A formula without a result. The text is its cell's address."""


class Table(Record, frozen=True, kw_only=True):
    origin: str
    columns: dict[str, list[Cell]]
    places: list[str]  # For each row, such as "row 4".
    notes: tuple[str, ...] = ()
    separator: str = ","  # Where it is no comma, 1.234 may stand for 1234.
    decimal: DecimalMark = "auto"
    whole: "Table | None" = None  # The table that this one was cut from.
    task_means: frozenset[str] = frozenset()  # Columns that stand for a map of task to result.
    unnamed: str | None = None  # The column of values that had no name in the file.

    def where(self, row: int) -> str:
        return f"{self.origin}, {self.places[row]}"

    def title(self, key: str) -> str:
        return "its value" if key == self.unnamed else f"column {key!r}"

    def texts(self, key: str | None) -> list[str]:
        if key is None:
            return [""] * len(self.places)
        self.require_calculated(key)
        distinct = {cell: cell_text(cell) for cell in set(self.columns[key])}
        return [distinct[cell] for cell in self.columns[key]]

    def require_calculated(self, key: str) -> None:
        if cell := next((cell for cell in self.columns[key] if isinstance(cell, Uncalculated)), None):
            raise UsageError(
                f"{self.origin}, cell {cell}: the formula in column {key!r} was never calculated. "
                "Recalculate and save the workbook in a spreadsheet program, or write values instead."
            )

    def only(self, rows: Sequence[int], *notes: str) -> "Table":
        return replace(
            self,
            columns={key: [cells[row] for row in rows] for key, cells in self.columns.items()},
            places=[self.places[row] for row in rows],
            notes=self.notes + notes,
            whole=self.whole or self,
        )

    def find(self, spellings: Iterable[str]) -> str | None:
        return find(self.columns, spellings)

    def spelled(self, spellings: Container[str]) -> list[str]:
        return [key for key in self.columns if loose(key) in spellings]

    def with_parts(self, parts: dict[str, str]) -> "Table":
        return replace(self, columns=self.columns | {key: [text] * len(self.places) for key, text in parts.items()})


def table_from_rows(origin: str, rows: Sequence[tuple[str, Mapping[str, Cell]]]) -> Table:
    """Each row comes with its place."""
    keys = dict.fromkeys(key for _, row in rows for key in row)
    columns = {key: [row.get(key, "") for _, row in rows] for key in keys}
    return Table(origin=origin, columns=columns, places=[place for place, _ in rows])


def cell_text(cell: Cell) -> str:
    return clean(cell) if isinstance(cell, str) else repr(cell).removesuffix(".0")


def header_score(cells: Sequence[Cell], expected: frozenset[str]) -> tuple[int, int]:
    """How much a row looks like the header: its known names, then its words."""
    words = [cell for cell in cells if type(cell) is str and any(char.isalpha() for char in cell)]
    if len(words) < 2 and all(cell_text(cell) for cell in cells[:2]):
        return 0, 0
    return len({loose(word) for word in words if len(word) < 100} & expected), len(words)


def table_from_grid(origin: str, grid: Iterable[Line], expected: frozenset[str], separator: str) -> Table:
    lines = [line for line in grid if not _is_decoration(line[1])]
    if not lines:
        raise UsageError(f"{origin}: the file is empty. Export the table again.")
    scores = [header_score(cells, expected) for _, cells in lines[:HEADER_SEARCH_ROWS]]
    start = scores.index(max(scores))
    header = lines[start][1]
    body = [line for line in lines[start + 1 :] if line[1] != header]  # Files that were joined repeat it.
    if not body:
        raise UsageError(f"{origin}: there are no rows below the header in row {lines[start][0]}. Export it again.")
    for number, cells in body:
        if any(map(cell_text, cells[len(header) :])):
            raise UsageError(
                f"{origin}, row {number}: {len(cells)} cells under {counted(len(header), 'column name')}. "
                "Quote the values that hold the separator, or name the extra columns."
            )
    notes = [f"{origin}: the header is row {lines[start][0]}; the text above it was skipped."] if start else []
    return Table(
        origin=origin,
        columns=_columns(origin, _names(header, lines[start - 1][1] if start else ()), [cells for _, cells in body]),
        places=[f"row {number}" for number, _ in body],
        notes=tuple(notes),
        separator=separator,
    )


def _is_decoration(cells: Sequence[Cell]) -> bool:
    return all(not text or _RULE.fullmatch(text) for text in map(cell_text, cells))


def _names(header: Sequence[Cell], above: Sequence[Cell]) -> list[str]:
    """Under a row of group titles, a name that spans both rows is stored in the upper one."""
    upper = [cell_text(cell) for cell in above] if sum(bool(cell_text(cell)) for cell in above) > 1 else []
    return [cell_text(cell) or "".join(upper[index : index + 1]) for index, cell in enumerate(header)]


def _columns(origin: str, names: Sequence[str], rows: Sequence[Sequence[Cell]]) -> dict[str, list[Cell]]:
    columns = []
    for index, name in enumerate(names):
        cells = [row[index] if index < len(row) else "" for row in rows]
        key = "" if re.fullmatch(r"Unnamed: \d+", name) else column_key(name)
        if key or (any(map(cell_text, cells)) and not _is_row_numbers(cells)):
            columns.append((key or f"column_{index + 1}", cells))
    for key, times in Counter(key for key, _ in columns).items():
        if times > 1:
            raise UsageError(f"{origin}: the header has {times} columns called {key!r}. Rename or remove one.")
    return dict(columns)


def _is_row_numbers(cells: Sequence[Cell]) -> bool:
    """The unnamed index that pandas and R write, perhaps sorted or filtered since."""
    texts = [cell_text(cell) for cell in cells]
    return all(text.isdecimal() for text in texts) and len(set(texts)) == len(texts)
