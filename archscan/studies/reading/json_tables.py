"""JSON and JSON Lines as scripts and pandas write them. Nested objects become columns, and results become cases."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from statistics import fmean
from typing import Any

from msgspec.structs import replace

from archscan.model.errors import UsageError
from archscan.studies.reading import names
from archscan.studies.reading.cases import verdict_of
from archscan.studies.reading.entries import NotResults
from archscan.studies.reading.request import Request
from archscan.studies.reading.table import Cell, Table, table_from_rows

Placed = tuple[str, Any]  # A value, and where in the file it is.

_SPACE = re.compile(r"\s*")
_NAMING = names.CANDIDATE + names.GROUP + names.DIGEST + names.WEAK_CANDIDATE
_WRAPPERS = ("results", "scores", "candidates", "data")

JsonObject = dict[str, Any]

_PLAIN_WRAPPERS = ("metrics", "scores", "categories")  # Their members keep their own names.
_RESULT_WORD = re.compile("score|result|response|reward|task|test|case|outcome|resolved")


def looks_like_json(text: str) -> bool:
    return re.match(r"\s*(\{|\[\s*[\[{\]])", text) is not None


def parse_documents(text: str, origin: str) -> list[Placed]:
    """Each top-level value: one for JSON, one a line for JSON Lines."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> JsonObject:
        members = dict(pairs)
        if len(members) < len(pairs):
            [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
            raise UsageError(f"{origin}: the key {key!r} appears twice in one object. Remove one of them.")
        return members

    decoder = json.JSONDecoder(object_pairs_hook=without_repeats)
    documents, line, counted_to, position = [], 1, 0, 0
    try:
        while (space := _SPACE.match(text, position)) and (start := space.end()) < len(text):
            line, counted_to = line + text.count("\n", counted_to, start), start
            value, position = decoder.raw_decode(text, start)
            documents.append((f"line {line}", value))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{origin}: not valid JSON ({error}). Correct it, or export it again.") from error
    return documents


def table_from_json(documents: list[Placed], origin: str, request: Request, *, is_own: bool) -> Table:
    """`is_own` says that the file's path names a candidate."""
    try:
        found = documents if len(documents) != 1 else _records(documents[0][1], request, is_own=is_own)
        if isinstance(found, dict):
            rates = [{"candidate": name, "pass_rate": rate} for name, rate in found.items()]
            return _table_from_records([f"key {name!r}" for name in found], rates, origin, request, unnamed="pass_rate")
        for place, record in found:
            if not isinstance(record, dict):
                raise NotResults(f"{origin}, {place}: not an object. Give each row as an object with named fields.")
        return _table_from_records([place for place, _ in found], [record for _, record in found], origin, request)
    except RecursionError as error:
        raise UsageError(f"{origin}: nested too deeply for a table. Give flat objects.") from error


def _records(document: Any, request: Request, *, is_own: bool = False) -> list[Placed] | JsonObject:
    """The rows in a document, or the document itself if it only maps names to rates."""
    if isinstance(document, list):
        return [(f"entry {number}", record) for number, record in enumerate(document, 1) if record is not None]
    if not isinstance(document, dict):
        return [("line 1", document)]
    if rows := _pandas_rows(document, request.expected):
        return _records(rows, request)
    by_name = any(map(request.is_name, document))
    if not by_name and (key := _key_of_records(document, request, is_own=is_own)):
        about = {key: value for key, value in document.items() if names.loose(key) in names.ABOUT}
        inner = document[key]
        if isinstance(inner, list):
            return _records([about | row for row in inner], request)
        return [(place, about | record) for place, record in _keyed(inner, request)]
    if not by_name and (is_own or names.find(document, _NAMING) or _has_outcome(document, request)):
        return [("line 1", {"results": document} if _is_task_map(document, request) else document)]
    for key, value in document.items() if not by_name else ():
        if isinstance(value, dict) and (key in _WRAPPERS or any(map(request.is_name, value))):
            return _records(value, request)
    if keyed := _keyed(document, request):
        return keyed
    return document


def _key_of_records(document: JsonObject, request: Request, *, is_own: bool) -> str | None:
    """The one member that holds the rows, as a list or by name."""
    lists = [key for key, value in document.items() if _is_rows(value)]
    if names.find(document, _NAMING):
        lists = [key for key in lists if not _is_own_case(document[key][0])]
    keyed = [
        key
        for key, value in document.items()
        if isinstance(value, dict) and _is_rows(list(value.values())) and not is_own
        if any(map(request.is_name, value)) or not _has_outcome(document, request)
    ]
    members = {key: document[key] for key in lists} | {key: list(document[key].values()) for key in keyed}
    scored = [key for key, rows in members.items() if any(_has_outcome(row, request) for row in rows)]
    if len(scored) > 1:
        scored = [key for key in keyed if any(map(request.is_name, document[key]))]
    options = scored or ([] if _has_outcome(document, request) else lists)
    return options[0] if len(options) == 1 else None


def _has_outcome(record: JsonObject, request: Request) -> bool:
    asked = [names.loose(request.options.outcome)] if request.options.outcome else []
    return names.find(dict(_fields(record)), (*asked, *names.PASS_RATE, *names.OTHER_RATE, *names.PASSED)) is not None


def _is_own_case(row: JsonObject) -> bool:
    """A nested row that has a verdict and no candidate belongs to the object around it."""
    named = names.find(row, (spelling for spelling in names.CANDIDATE if spelling != "name"))
    return bool(names.find(row, names.VERDICT)) and not named and not names.find(row, names.TOTAL + names.PASS_RATE)


def _keyed(document: JsonObject, request: Request) -> list[Placed]:
    """Records under their candidates' names. Plain values beside them, such as a date, are no candidates."""
    records = {name: {"cases": value} if _is_rows(value) else value for name, value in document.items()}
    records = {name: record for name, record in records.items() if isinstance(record, dict)}
    # One record's score of 0 or 1 is no verdict where the others have other numbers.
    are_maps = all(
        _is_task_map(each, request)
        for name, each in records.items()
        if each and (request.is_name(name) or not request.known)
    )
    return [
        (f"key {name!r}", {"candidate": name} | ({"results": record} if are_maps else record))
        for name, record in records.items()
    ]


def _is_task_map(record: JsonObject, request: Request) -> bool:
    """Whether a candidate's record is nothing but a map of task to result."""
    return _holds_verdicts(record) and request.expected.isdisjoint(map(names.loose, record))


def _pandas_rows(document: JsonObject, expected: frozenset[str]) -> list[Any]:
    """`{"columns": [...], "data": [...]}`, `{"loc": [1, 2]}` and `{"loc": {"0": 1, "1": 2}}`."""
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        header = [str(name) for name in document["columns"]]
        return [dict(zip(header, row, strict=False)) if isinstance(row, list) else row for row in document["data"]]
    columns = [dict(enumerate(cells)) if isinstance(cells, list) else cells for cells in document.values()]
    if not columns or names.loose(next(iter(document))) not in expected:
        return []
    if not all(isinstance(cells, dict) and cells.keys() == columns[0].keys() for cells in columns):
        return []
    if any(isinstance(cell, dict) for cell in columns[0].values()):
        return []
    is_named = names.find(document, names.CANDIDATE + names.GROUP)
    return [
        ({} if is_named else {"candidate": row})
        | {key: cells[row] for key, cells in zip(document, columns, strict=True) if key != "index"}
        for row in columns[0]
    ]


def _is_rows(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _holds_verdicts(members: JsonObject) -> bool:
    return bool(members) and all(
        not isinstance(each, dict | list) and verdict_of(str(each)) for each in members.values()
    )


def _fields(record: JsonObject, prefix: str = "") -> Iterator[tuple[str, Cell]]:
    for name, value in record.items():
        key = prefix + names.column_key(name)
        if isinstance(value, dict):
            yield from _fields(value, "" if key in _PLAIN_WRAPPERS else key + "_")
        elif isinstance(value, list):
            if not any(isinstance(item, dict | list) for item in value):
                yield key, ";".join(map(str, value))
        else:
            yield key, value if isinstance(value, float) else "" if value is None else str(value)


def _table_from_records(
    places: list[str], records: list[JsonObject], origin: str, request: Request, unnamed: str | None = None
) -> Table:
    maps = _task_maps(records, request)
    plain = [dict(_fields({key: value for key, value in record.items() if key not in maps})) for record in records]
    keys = {key for row in plain for key in row}
    outcome = request.options.outcome or ""
    has_outcome = names.find_named(keys, outcome) is not None
    chosen = names.find_named(maps, outcome)
    if len(maps) == 1 and not (
        chosen or has_outcome or names.find(keys, names.PASS_RATE + names.OTHER_RATE + names.TOTAL)
    ):
        [chosen] = maps
    tasks = chosen if chosen and maps[chosen] else None
    verdict = names.column_key(outcome) if names.find_named(maps, outcome) else "outcome"
    rows: list[tuple[str, dict[str, Cell]]] = []
    for place, record, row in zip(places, records, plain, strict=True):
        if tasks:
            cases = [{"case": task, verdict: result} for task, result in (record.get(tasks) or {}).items()]
        else:
            row |= {names.column_key(key): _mean(record.get(key) or {}) for key in maps}
            cases = [] if has_outcome else _listed_cases(record)
        shared = {key: cell for key, cell in row.items() if names.loose(key) not in names.VERDICT}
        rows += [(place, shared | dict(_fields(case))) for case in cases] if cases or tasks else [(place, row)]
    if not rows:
        raise UsageError(f"{origin}: the file holds no rows. Export it again.")
    return replace(table_from_rows(origin, rows), task_means=frozenset(map(names.column_key, maps)), unnamed=unnamed)


def _task_maps(records: list[JsonObject], request: Request) -> dict[str, bool]:
    """The members that map tasks to results in every record, and whether those are all passes and failures."""
    found: dict[str, bool] = {}
    for key in dict.fromkeys(key for record in records for key, value in record.items() if isinstance(value, dict)):
        members = [record[key] for record in records if record.get(key)]
        if not members or not all(isinstance(each, dict) for each in members):
            continue
        tasks = {task for each in members for task in each}
        if not request.expected.isdisjoint(names.loose(start + task) for task in tasks for start in ("", key)):
            continue
        are_verdicts = all(map(_holds_verdicts, members))
        are_shares = all(type(value) in (int, float) and 0 <= value <= 1 for each in members for value in each.values())
        is_asked = names.find_named([key], request.options.outcome)
        if is_asked or (_RESULT_WORD.search(key.lower()) and (are_verdicts or key not in _PLAIN_WRAPPERS)):
            found |= {key: are_verdicts} if are_verdicts or are_shares else {}
    return found


def _mean(results: JsonObject) -> Cell:
    values = [each if isinstance(each, int | float) else verdict_of(str(each)) == "pass" for each in results.values()]
    return fmean(values) if values else ""


def _listed_cases(record: JsonObject) -> list[JsonObject]:
    """The cases that a record lists, or holds under their names."""
    for value in record.values():
        if isinstance(value, dict) and _is_rows(list(value.values())):
            value = [{"case": name} | case for name, case in value.items()]
        if _is_rows(value) and names.find(first := dict(_fields(value[0])), names.VERDICT):
            label = names.find(first, (*names.CASE, "name", "id"))
            if not names.find(first, names.TOTAL + names.PASS_RATE):
                return [{("case" if key == label else key): cell for key, cell in _fields(case)} for case in value]
    return []
