"""JSON and JSON Lines, in the shapes that scripts and pandas write."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from archscan.model.errors import UsageError
from archscan.studies.reading import names
from archscan.studies.reading.entries import NotResults
from archscan.studies.reading.table import Cell, Table

Placed = tuple[str, Any]  # A value, and where in the file it is.

_SPACE = re.compile(r"\s*")
_FENCE = re.compile(r"^```\w*[ \t]*\r?$", re.MULTILINE)
_JSON5_CHARACTERS = 200_000  # That parser is slow, and only files edited by hand need it.
_NAMING = names.CANDIDATE + names.GROUP + names.DIGEST + names.WEAK_CANDIDATE


def looks_like_json(text: str) -> bool:
    return re.match(r"\s*(```\w*\s*)?(\{|\[\s*[\[{\]])", text) is not None


def parse_documents(text: str, origin: str) -> list[Placed]:
    """Each top-level value: one for JSON, one a line for JSON Lines."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members = dict(pairs)
        if len(members) < len(pairs):
            [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
            raise UsageError(f"{origin}: the key {key!r} appears twice in one object. Remove one of them.")
        return members

    text = _FENCE.sub("", text)
    decoder = json.JSONDecoder(object_pairs_hook=without_repeats)
    documents, line, counted_to, position = [], 1, 0, 0
    try:
        while (space := _SPACE.match(text, position)) and (start := space.end()) < len(text):
            line, counted_to = line + text.count("\n", counted_to, start), start
            value, position = decoder.raw_decode(text, start)
            documents.append((f"line {line}", value))
    except (ValueError, RecursionError) as error:
        if len(text) < _JSON5_CHARACTERS and (lenient := _parse_json5(text)) is not None:
            return [("line 1", lenient)]
        raise UsageError(f"{origin}: not valid JSON ({error}). Correct it, or export it again.") from error
    return documents


def _parse_json5(text: str) -> Any:
    import json5

    try:
        return json5.loads(text, allow_duplicate_keys=False)
    except (ValueError, RecursionError):
        return None


def table_from_json(documents: list[Placed], origin: str, expected: frozenset[str]) -> Table:
    records = documents if len(documents) != 1 else _records(documents[0][1], expected)
    places, rows = [], []
    for place, record in records:
        if not isinstance(record, dict):
            raise NotResults(f"{origin}, {place}: not an object. Give each row as an object with named fields.")
        try:
            flat = list(_flatten(record))
        except RecursionError as error:
            raise UsageError(f"{origin}, {place}: nested too deeply for a table. Give flat objects.") from error
        rows += flat
        places += [place] * len(flat)
    if not rows:
        raise UsageError(f"{origin}: the file holds no rows. Export it again.")
    keys = dict.fromkeys(key for row in rows for key in row)
    return Table(origin=origin, columns={key: [row.get(key, "") for row in rows] for key in keys}, places=places)


def _records(document: Any, expected: frozenset[str]) -> list[Placed]:
    if isinstance(document, list) and document and all(isinstance(row, list) for row in document):
        document = {"columns": document[0], "data": document[1:]}
    if isinstance(document, list):
        return [(f"entry {number}", record) for number, record in enumerate(document, 1) if record is not None]
    if not isinstance(document, dict):
        return [("line 1", document)]
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        header = [str(name) for name in document["columns"]]
        rows = [dict(zip(header, row, strict=False)) if isinstance(row, list) else row for row in document["data"]]
        return _records(rows, expected)
    if all(names.loose(key) in expected for key in list(document)[:1]) and (rows := _rows_of_columns(document)):
        return _records(rows, expected)
    tables = [value for value in document.values() if _is_rows(value)]
    if len(tables) == 1 and not (names.find(document, _NAMING) and _is_own_case(tables[0][0])):
        about = {key: value for key, value in document.items() if names.loose(key) in names.ABOUT}
        return _records([about | row for row in tables[0]], expected)
    if names.find(document, _NAMING + names.PASS_RATE + names.PASSED):
        return [("line 1", document)]
    for wrapper in ("results", "scores", "candidates", "data"):
        if isinstance(document.get(wrapper), dict):
            return _records(document[wrapper], expected)
    return [(f"key {name!r}", _named(name, value)) for name, value in document.items()]


def _is_own_case(row: dict[str, Any]) -> bool:
    """A nested row that has a verdict and no candidate belongs to the object around it."""
    named = names.find(row, (spelling for spelling in names.CANDIDATE if spelling != "name"))
    return bool(names.find(row, names.VERDICT)) and not named and not names.find(row, names.TOTAL + names.PASS_RATE)


def _rows_of_columns(document: dict[str, Any]) -> list[dict[str, Any]]:
    """`{"loc": [1, 2]}`, and pandas' `{"loc": {"0": 1, "1": 2}}`."""
    columns = [dict(enumerate(cells)) if isinstance(cells, list) else cells for cells in document.values()]
    if not all(isinstance(cells, dict) and cells.keys() == columns[0].keys() for cells in columns) or not columns:
        return []
    if any(isinstance(cell, dict) for cell in columns[0].values()):
        return []
    label = "index" if names.find(document, names.CANDIDATE + names.GROUP) else "candidate"
    rows = [{label: row} | dict(zip(document, (cells[row] for cells in columns), strict=True)) for row in columns[0]]
    return [{key: cell for key, cell in row.items() if key != "index"} for row in rows]


def _named(name: str, value: Any) -> dict[str, Any]:
    if _is_rows(value):
        return {"candidate": name, "cases": value}
    return {"candidate": name} | (value if isinstance(value, dict) else {"pass_rate": value})


def _is_rows(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _flatten(record: dict[str, Any]) -> Iterator[dict[str, Cell]]:
    """One row, or one for each case that the record lists."""
    row = dict(_fields(record, ""))
    nested: list[Any] = next((value for value in record.values() if _is_rows(value)), [])
    cases = [dict(_fields(case, "")) for case in nested]
    if not cases or not names.find(cases[0], names.VERDICT):
        yield row
        return
    shared = {key: cell for key, cell in row.items() if names.loose(key) not in names.VERDICT}
    for case in cases:
        label = names.find(case, (*names.CASE, "name", "id"))
        yield shared | {("case" if key == label else key): cell for key, cell in case.items()}


def _fields(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, Cell]]:
    for name, value in record.items():
        key = prefix + names.column_key(name)
        if isinstance(value, dict):
            yield from _fields(value, "" if key in ("metrics", "scores", "categories") else key + "_")
        elif isinstance(value, list):
            if not any(isinstance(item, dict | list) for item in value):
                yield key, ";".join(map(str, value))
        else:
            yield key, value if isinstance(value, float) else "" if value is None else str(value)
