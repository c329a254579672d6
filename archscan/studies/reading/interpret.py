"""Decides what a table's columns mean, and turns its rows into entries."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from archscan.model.data import metric_definitions
from archscan.model.errors import UsageError
from archscan.model.study import StudyOptions
from archscan.model.text import listed
from archscan.studies.measured import strategy_indicators
from archscan.studies.reading import names
from archscan.studies.reading.cases import read_cases, read_verdicts, verdict_of
from archscan.studies.reading.entries import Case, Entry, NotResults, Results
from archscan.studies.reading.labels import (
    OVERALL,
    describes_case,
    group_column,
    label_rows,
    naming_columns,
    number_builds,
    without_totals,
)
from archscan.studies.reading.numbers import Values, are_equal, is_absent, is_numeric, read_numbers
from archscan.studies.reading.rates import RateReader
from archscan.studies.reading.request import Request
from archscan.studies.reading.table import Table

_OF_A_CASE = sum(names.OF_A_CASE, names.CASE + names.VERDICT + names.BUILT + names.PASS_RATE)


def interpret(table: Table, path: Path, parts: dict[str, str], request: Request) -> Results:
    """`parts` are what a pattern made of the file's path."""
    if not table.places:
        return Results()
    table, options = table.with_parts(parts), request.options
    verdict = None if request.is_source and options.code else _verdict_column(table, options)
    naming = naming_columns(table, parts, request)
    if not naming and not (options.code if request.is_source else verdict or len(table.places) == 1):
        raise NotResults(
            f"{table.origin}: no column names the candidates (it has {listed(table.columns)}). "
            "Call one `candidate`, or choose it with --candidate."
        )
    if naming:
        table = without_totals(table, list(naming.values())[-1], request)
    results = _labelled(table, request.owner(path, parts), parts, naming, request, shared=bool(verdict))
    entries = results.entries
    if request.is_source and options.code:
        _add_code(table, options.code, entries)
    elif request.is_source and not verdict and not table.find(names.CATEGORY):
        is_model = list(naming.values())[-1] == group_column(table, options)
        results.notes += number_builds(entries, options) if is_model else []
    results.dropped = [(entry.dropped_by, entry.name) for entry in entries if entry.dropped_by]
    kept = [row for row, entry in enumerate(entries) if not entry.dropped_by]
    table, results.entries = table.only(kept) if results.dropped else table, [entries[row] for row in kept]
    valid = table.find(names.VALID)
    if valid and "fail" in map(verdict_of, table.texts(valid)):
        results.notes.append(
            f"Some rows have a false {valid}. If those were never measured, give --where {valid}=true."
        )
    about = table.spelled(names.ABOUT)
    results.about = {(key, text) for key in about for text in table.texts(key) if text}
    labels = {*naming.values(), *parts, *about, table.find(names.DIGEST), group_column(table, options)}
    labels |= _named_columns(table, (options.code, options.parent))
    if verdict:
        results.verdict_columns.add(verdict)
        _add_cases(table, verdict, results)
        _add_candidate_constants(table, request, {*labels, verdict, *table.spelled(_OF_A_CASE)}, results)
    elif kept:
        _add_values(table, request, labels, results)
    results.entries = list({id(entry): entry for entry in entries}.values())
    return results


def _labelled(
    table: Table, own: str, parts: dict[str, str], naming: dict[str, str], request: Request, *, shared: bool
) -> Results:
    """An entry for each row, with the text that says under which model, benchmark or parent it stands."""
    options, runs = request.options, set(table.spelled(names.ABOUT))
    groups = {*table.spelled(names.GROUP), *_named_columns(table, [options.group])}
    runs |= {key for key in parts if key not in request.known_parts and not (shared and describes_case(key))}
    words = {key for key in _named_columns(table, options.controls or ()) if not _is_number_control(table, key)}
    wanted = groups | runs | words | _named_columns(table, [options.parent])
    labels = [key for key in table.columns if key in wanted]
    return Results(
        entries=label_rows(table, own, naming, labels, request, shared=shared),
        columns=set(table.columns) - {table.unnamed},
        run_columns=runs - groups,
        notes=list(table.notes),
    )


def _add_code(table: Table, name: str, entries: list[Entry]) -> None:
    """Programs' names repeat, so their position in the file tells those apart."""
    if (key := names.find_named(table.columns, name)) is None:
        raise UsageError(f"--code: {table.origin} has no column {name!r}. It has {listed(table.columns)}.")
    uses = Counter(entry.name for entry in entries)
    languages = table.texts(table.find(["language"]))
    for row, entry in enumerate(entries):
        entry.code, entry.language = str(table.columns[key][row]), languages[row].lower()
        if uses[entry.name] > 1 or not entry.name:
            entry.name = f"{entry.name} #{row + 1}".strip()


def _verdict_column(table: Table, options: StudyOptions) -> str | None:
    """The column of passes and failures, if the table has a row for each case."""
    if not table.find(names.CASE + names.TASK):
        return None
    counted = table.find(names.TOTAL)
    spellings = [spelling for spelling in names.VERDICT if not (counted and spelling in names.PASSED)]
    asked = names.find_named(table.columns, options.outcome)
    keys = [key for spelling in spellings if (key := table.find([spelling]))]
    readings = {key: list(map(verdict_of, table.texts(key))) for key in ([asked] if asked else []) + keys}
    readable = [key for key, verdicts in readings.items() if all(verdicts)]
    if not readable:
        return keys[0] if keys and asked in (None, *keys) and not table.find(names.PASS_RATE) else None
    for key in readable[1:] if readable[0] not in (asked, "outcome") else ():
        for row, (one, other) in enumerate(zip(readings[readable[0]], readings[key], strict=True)):
            if one != other:
                raise UsageError(
                    f"{table.where(row)}: the columns {readable[0]!r} and {key!r} could each be the outcome, "
                    "and they disagree. Choose one with --outcome."
                )
    return readable[0]


def _add_cases(table: Table, verdict: str, results: Results) -> None:
    cases = read_cases(table, verdict)
    for entry, case in zip(results.entries, cases, strict=True):
        entry.cases.append(case)
    built = table.find(names.BUILT)
    plain = table.find(["build"])  # Or it may hold a build's number or name.
    if built is None and plain and all(verdict_of(text) and not text.isdecimal() for text in table.texts(plain)):
        built = plain
    if built is None:
        return
    seen = set()
    for entry, case, result in zip(results.entries, cases, read_verdicts(table, built), strict=True):
        if (id(entry), case.task) not in seen:
            seen.add((id(entry), case.task))
            entry.cases.append(Case(name=built, verdict=result, where=case.where, task=case.task, role="build"))


def _add_candidate_constants(table: Table, request: Request, labels: set[str | None], results: Results) -> None:
    """In a per-case table, a number that is the same in all of a candidate's rows describes the candidate."""
    firsts: dict[int, int] = {}
    rows = [firsts.setdefault(id(entry), row) for row, entry in enumerate(results.entries)]
    constant = {}
    for key, cells in table.columns.items():
        odd = next((row for row, first in enumerate(rows) if not are_equal(cells[row], cells[first])), None)
        if odd is None and key not in labels:
            constant[key] = [cells[row] for row in firsts.values()]
        elif odd and key in _number_controls(table, request) - labels:
            read_numbers(table, key)  # A cell that is no number is the likelier fault.
            raise UsageError(
                f"{table.where(odd)}: {table.title(key)} is a control, and differs from {table.places[rows[odd]]} "
                "of the same candidate. Correct the cell, or give another --control."
            )
    small = replace(table.only(list(firsts.values())), columns=constant)
    for key, values in _numbers(small, request, set(), results).items():
        for row, value in zip(firsts.values(), values, strict=True):
            if value is not None:
                results.entries[row].values[key] = value


def _add_values(table: Table, request: Request, labels: set[str | None], results: Results) -> None:
    rates = RateReader(table, request.options)
    results.notes += rates.notes
    results.outcome_parts = rates.outcome_parts()
    category = table.find(names.CATEGORY)
    subjects = {(entry.name, *entry.labels.values()) for entry in results.entries}
    if category and rates.pass_rates and len(subjects) < len(results.entries):
        _add_category_rows(table.texts(category), rates, results)
        return
    results.categories = [key for name in request.options.categories if (key := names.find_named(table.columns, name))]
    strategy = None if request.scanned else table.find(names.STRATEGY)
    columns = _numbers(table, request, {*labels, *results.categories, strategy}, results)
    columns |= {key: rates.category(key) for key in results.categories}
    if rates.pass_rates is not None:
        columns["pass_rate"] = rates.pass_rates
    for row, (entry, text) in enumerate(zip(results.entries, table.texts(strategy), strict=True)):
        entry.values = {key: values[row] for key, values in columns.items()}
        if strategy:
            entry.values |= strategy_indicators(() if is_absent(text) else tuple(re.findall(r"[\w-]+", text.lower())))


def _numbers(table: Table, request: Request, labels: set[str | None], results: Results) -> dict[str, Values]:
    """The numeric columns. A cell that is no number is an error only in a column that the study uses."""
    options = request.options
    required = _named_columns(table, [options.outcome]) | _number_controls(table, request)
    metrics = _named_columns(table, options.metrics or (() if request.scanned else ("*",)))
    metrics -= labels | results.outcome_parts - _named_columns(
        table, (name for name in options.metrics if "*" not in name)
    )
    columns, words = {}, []
    for key in table.columns:
        if (key in required and key not in results.categories) or (key in metrics and is_numeric(table, key)):
            columns[key] = read_numbers(table, key)
        elif key in metrics - _named_columns(table, options.controls or ()):
            words.append(key)
        elif not request.scanned and key not in labels | results.outcome_parts and is_numeric(table, key):
            with contextlib.suppress(UsageError):  # It is not tested, but it helps to tell trees apart.
                columns[key] = read_numbers(table, key)
    if words:
        results.notes.append(f"{table.origin}: columns of text are no metrics: {listed(words)}.")
    return columns


def _number_controls(table: Table, request: Request) -> set[str]:
    asked = ("loc",) if request.options.controls is None else request.options.controls
    keys = {key for key in _named_columns(table, asked) if _is_number_control(table, key)}
    # Beside scans, a column with the name of a scan's metric is asked for with a suffix.
    return {key for key in keys if not request.scanned or key not in metric_definitions() or f"{key}_score" in asked}


def _is_number_control(table: Table, key: str) -> bool:
    """Words in a column such as `loc` are mistakes, and no levels of a fixed effect."""
    return key in metric_definitions() or is_numeric(table, key)


def _named_columns(table: Table, patterns: Iterable[str | None]) -> set[str]:
    suffixed = {f"{key}_score": key for key in table.columns if key in metric_definitions()}
    keys = [*table.columns, *suffixed]
    found = (key for pattern in patterns if pattern for key in names.matching(keys, pattern))
    return {key if key in table.columns else suffixed[key] for key in found}


def _add_category_rows(categories: list[str], rates: RateReader, results: Results) -> None:
    """A table with one row for each candidate and category."""
    for row, (entry, category) in enumerate(zip(results.entries, categories, strict=True)):
        overall = not category or category.lower() == "all" or OVERALL.fullmatch(category)
        key = "pass_rate" if overall else names.column_key(category)
        entry.values[key] = (rates.pass_rates or [])[row]
        if not overall and key not in results.categories:
            results.categories.append(key)
        if not overall and rates.tallies and (tally := rates.tallies[row]):
            entry.tallies[key] = tally
