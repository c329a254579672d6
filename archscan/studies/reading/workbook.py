"""Excel workbooks."""

import io
import re
import warnings
import zipfile
from typing import Any

from archscan.model.errors import UsageError, suggestion
from archscan.studies.reading.table import (
    HEADER_SEARCH_ROWS,
    Cell,
    Line,
    Table,
    Uncalculated,
    header_score,
    table_from_grid,
)

# Merged cells can only be seen in openpyxl's full mode, which takes many times a sheet's size in memory.
_FULL_MODE_BYTES = 20 * 2**20
_FORMAT_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*]')  # In a number format, these are shown and scale nothing.


def unpacked_size(content: bytes, origin: str) -> int:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return sum(member.file_size for member in archive.infolist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise _damaged(origin, error) from error


def read_workbook(content: bytes, origin: str, expected: frozenset[str], sheet: str | None) -> Table:
    grids = _grids(content, origin, sheet)
    if sheet is not None and sheet not in grids:
        hint = suggestion(sheet, grids, f"It has {', '.join(map(repr, grids))}.")
        raise UsageError(f"{origin}: no sheet called {sheet!r} (--sheet). {hint}")
    known = {
        title: max((header_score(cells, expected)[0] for _, cells in grid[:HEADER_SEARCH_ROWS]), default=0)
        for title, grid in grids.items()
        if grid
    }
    titles = [title for title, names in known.items() if names >= min(2, max(known.values()))]
    if len(titles) > 1:
        raise UsageError(f"{origin}: the sheets {', '.join(map(repr, titles))} each hold a table. Choose with --sheet.")
    return table_from_grid(origin, grids[titles[0]] if titles else [], expected, separator="")


def _grids(content: bytes, origin: str, wanted: str | None) -> dict[str, list[Line]]:
    from openpyxl import load_workbook

    streaming = unpacked_size(content, origin) > _FULL_MODE_BYTES
    try:
        with warnings.catch_warnings(action="ignore"):  # About styles and extensions, which are not read.
            # openpyxl gives a cell's formula or its stored result, never both.
            results = load_workbook(io.BytesIO(content), read_only=streaming, data_only=True)
            formulas = load_workbook(io.BytesIO(content), read_only=True)
            provisional = _awaits_calculation(content)
            return {
                sheet.title: _grid(sheet, formulas[sheet.title], streaming=streaming, provisional=provisional)
                if sheet.title == wanted or (wanted is None and sheet.sheet_state == "visible")
                else []
                for sheet in results.worksheets
            }
    except Exception as error:  # openpyxl passes on whatever its zip, XML and number parsers raise.
        raise _damaged(origin, error) from error


def _awaits_calculation(content: bytes) -> bool:
    """Writers that cannot calculate set this flag. openpyxl reports it as set where it is absent."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        books = (archive.read(name) for name in archive.namelist() if name.endswith("workbook.xml"))
        return any(re.search(rb'fullCalcOnLoad="(1|true)"', book) for book in books)


def _grid(sheet: Any, formulas: Any, *, streaming: bool, provisional: bool) -> list[Line]:
    for each in (sheet, formulas) if streaming else (formulas,):
        each.reset_dimensions()  # Some writers declare the wrong size.
    cells = list(sheet.iter_rows(min_row=1, min_col=1))
    rows = [[_cell(cell) for cell in row] for row in cells]
    computed = [cell for row in formulas.iter_rows() for cell in row if cell.data_type == "f"]
    # XlsxWriter stores 0 unless it is told the result, so a 0 is real only in a column with other results.
    told = {cell.column for cell in computed if cells[cell.row - 1][cell.column - 1].value}
    for cell in computed:
        stored = cells[cell.row - 1][cell.column - 1]
        is_absent = stored.value is None and stored.data_type == "n"  # A result of "" has the type of text.
        if is_absent or (provisional and stored.value == 0 and cell.column not in told):
            rows[cell.row - 1][cell.column - 1] = Uncalculated(cell.coordinate)
    for merged in () if streaming else sheet.merged_cells.ranges:
        # A model's name is often merged down over its builds.
        for row in rows[merged.min_row : merged.max_row] if merged.min_col == merged.max_col else ():
            row[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
    width = max(map(len, rows), default=0)
    return [(number, row + [""] * (width - len(row))) for number, row in enumerate(rows, 1) if set(row) - {""}]


def _cell(cell: Any) -> Cell:
    value = cell.value
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    if "%" not in cell.number_format:
        return float(value)
    scale = 100 if "%" in _FORMAT_LITERAL.sub("", cell.number_format) else 1
    return f"{value * scale:.14e}%"  # The exponent keeps 12.345% from being taken for a number with a thousands mark.


def _damaged(origin: str, error: Exception) -> UsageError:
    return UsageError(f"{origin}: not a readable xlsx workbook ({error}). Save it again as xlsx or CSV.")
