"""Flattens JSON objects into rows: nested objects become columns, and lists or maps of results become cases."""

import re
from collections.abc import Iterator
from statistics import fmean
from typing import Any

from msgspec.structs import replace

from archscan.model.errors import UsageError
from archscan.studies.reading import names
from archscan.studies.reading.cases import verdict_of
from archscan.studies.reading.request import Request
from archscan.studies.reading.table import Cell, Table, table_from_rows

JsonObject = dict[str, Any]

_PLAIN_WRAPPERS = ("metrics", "scores", "categories")  # Their members keep their own names.
_RESULT_WORD = re.compile("score|result|response|reward|task|test|case|outcome|resolved")


def is_rows(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def holds_verdicts(members: JsonObject) -> bool:
    return bool(members) and all(
        not isinstance(each, dict | list) and verdict_of(str(each)) for each in members.values()
    )


def fields(record: JsonObject, prefix: str = "") -> Iterator[tuple[str, Cell]]:
    for name, value in record.items():
        key = prefix + names.column_key(name)
        if isinstance(value, dict):
            yield from fields(value, "" if key in _PLAIN_WRAPPERS else key + "_")
        elif isinstance(value, list):
            if not any(isinstance(item, dict | list) for item in value):
                yield key, ";".join(map(str, value))
        else:
            yield key, value if isinstance(value, float) else "" if value is None else str(value)


def table_from_records(
    places: list[str], records: list[JsonObject], origin: str, request: Request, unnamed: str | None = None
) -> Table:
    maps = _task_maps(records, request)
    plain = [dict(fields({key: value for key, value in record.items() if key not in maps})) for record in records]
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
        rows += [(place, shared | dict(fields(case))) for case in cases] if cases or tasks else [(place, row)]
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
        are_verdicts = all(map(holds_verdicts, members))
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
        if isinstance(value, dict) and is_rows(list(value.values())):
            value = [{"case": name} | case for name, case in value.items()]
        if is_rows(value) and names.find(first := dict(fields(value[0])), names.VERDICT):
            label = names.find(first, (*names.CASE, "name", "id"))
            if not names.find(first, names.TOTAL + names.PASS_RATE):
                return [{("case" if key == label else key): cell for key, cell in fields(case)} for case in value]
    return []
