"""Decides what a table's columns mean, and turns its rows into entries."""

import re
from pathlib import Path

from archscan.model.errors import UsageError
from archscan.model.study import StudyOptions
from archscan.model.study_text import listed
from archscan.studies.measured import strategy_indicators
from archscan.studies.reading import names
from archscan.studies.reading.cases import read_cases, read_verdicts, verdict_of
from archscan.studies.reading.entries import Case, NotResults, Results
from archscan.studies.reading.labels import (
    SUMMARY_ROW,
    group_column,
    label_rows,
    name_column,
    number_builds,
    without_trimmings,
)
from archscan.studies.reading.numbers import NumberReader, is_absent
from archscan.studies.reading.rates import RateReader, Values
from archscan.studies.reading.table import Table


def interpret(table: Table, path: Path, options: StudyOptions, *, is_source: bool) -> Results:
    verdict = _verdict_column(table, options)
    group, name = group_column(table, options), name_column(table, options)
    if name is None and (is_source or not (verdict or len(table.places) == 1)):
        raise NotResults(
            f"{table.origin}: no column names the candidates (it has {listed(table.columns)}). "
            "Call one `candidate`, or choose it with --candidate."
        )
    table = without_trimmings(table, name) if name else table
    entries = label_rows(table, path, name, group if options.group != "none" else None, shared=bool(verdict))
    results = Results(entries=entries, columns=set(table.columns), notes=list(table.notes))
    about = [key for key in table.columns if names.loose(key) in names.ABOUT]
    results.about = {key: set(table.texts(key)) - {""} for key in about}
    labels = {name, group, names.find(table.columns, names.DIGEST), *about}
    if verdict:
        results.verdict_columns.add(verdict)
        _add_cases(table, verdict, results)
        labels |= {key for key in table.columns if names.loose(key) in names.VERDICT + names.CASE + names.TASK}
        _add_candidate_constants(table, options, labels | {verdict}, results)
        results.entries = list({id(entry): entry for entry in entries}.values())
    else:
        _add_values(table, options, labels, results)
        if is_source and name == group and not names.find(table.columns, names.CATEGORY):
            number_builds(results, options)
    return results


def _verdict_column(table: Table, options: StudyOptions) -> str | None:
    """The column of passes and failures, if the table has a row for each case."""
    if not names.find(table.columns, names.CASE + names.TASK):
        return None
    counted = names.find(table.columns, names.TOTAL)
    spellings = [spelling for spelling in names.VERDICT if not (counted and spelling in names.PASSED)]
    asked = names.find_named(table.columns, options.outcome or "")
    keys = [key for spelling in spellings if (key := names.find(table.columns, [spelling]))]
    readings = {key: list(map(verdict_of, table.texts(key))) for key in ([asked] if asked else []) + keys}
    readable = [key for key, verdicts in readings.items() if all(verdicts)]
    if not readable:
        return keys[0] if keys and not names.find(table.columns, names.PASS_RATE) else None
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
    built = names.find(table.columns, names.BUILT)
    plain = names.find(table.columns, ["build"])  # Or it may hold a build's number or name.
    if built is None and plain and all(verdict_of(text) and not text.isdecimal() for text in table.texts(plain)):
        built = plain
    if built is None:
        return
    seen = set()
    for entry, case, result in zip(results.entries, cases, read_verdicts(table, built), strict=True):
        if (entry.name, case.task) not in seen:
            seen.add((entry.name, case.task))
            entry.cases.append(Case(name=built, verdict=result, where=case.where, task=case.task, role="build"))


def _add_candidate_constants(table: Table, options: StudyOptions, labels: set[str | None], results: Results) -> None:
    """In a per-case table, a number that is the same in all of a candidate's rows describes the candidate."""
    firsts: dict[str, int] = {}
    rows = [firsts.setdefault(entry.name, row) for row, entry in enumerate(results.entries)]
    described = (*names.CATEGORY, *names.ROLE, *names.GATES, *names.BUILT, *names.APPLICABILITY, *names.PASS_RATE)
    constant = {
        key: [cells[row] for row in firsts.values()]
        for key, cells in table.columns.items()
        if key not in labels
        and names.loose(key) not in described
        and all(cell == cells[first] for cell, first in zip(cells, rows, strict=True))
    }
    places = [table.places[row] for row in firsts.values()]
    numbers = NumberReader(Table(origin=table.origin, columns=constant, places=places), options.decimal)
    for key in filter(numbers.is_numeric, constant):
        for row, cell in zip(firsts.values(), numbers.column(key), strict=True):
            if cell:
                results.entries[row].values[key] = cell.value


def _add_values(table: Table, options: StudyOptions, labels: set[str | None], results: Results) -> None:
    numbers = NumberReader(table, options.decimal)
    rates = RateReader(table, numbers, options)
    results.notes += rates.notes
    results.outcome_parts = rates.outcome_parts()
    category = names.find(table.columns, names.CATEGORY)
    if category and rates.pass_rates and len({entry.name for entry in results.entries}) < len(results.entries):
        _add_category_rows(table.texts(category), rates, results)
        return
    results.categories = [key for name in options.categories if (key := names.find_named(table.columns, name))]
    columns: dict[str, Values] = {}
    required = _named_columns(table, (options.outcome or "", *(options.controls or ("loc",))))
    wanted = _named_columns(table, options.metrics or ("*",)) - results.outcome_parts
    words = []
    for key in table.columns:
        if key in results.categories:
            columns[key] = rates.category(key)
        elif key in labels or key not in wanted | required or names.loose(key) in names.STRATEGY:
            continue
        elif key in required or numbers.is_numeric(key):
            columns[key] = numbers.values(key)
        else:
            words.append(key)
    if rates.pass_rates is not None:
        columns["pass_rate"] = rates.pass_rates
    strategy = names.find(table.columns, names.STRATEGY)
    for row, (entry, text) in enumerate(zip(results.entries, table.texts(strategy), strict=True)):
        entry.values = {key: values[row] for key, values in columns.items()}
        if strategy:
            entry.values |= strategy_indicators(() if is_absent(text) else tuple(re.findall(r"[\w-]+", text.lower())))
    if words:
        results.notes.append(f"{table.origin}: columns of text are no metrics: {listed(words)}.")


def _named_columns(table: Table, patterns: tuple[str, ...]) -> set[str]:
    return {key for pattern in patterns if pattern for key in names.matching(list(table.columns), pattern)}


def _add_category_rows(categories: list[str], rates: RateReader, results: Results) -> None:
    """A table with one row for each candidate and category."""
    for row, (entry, category) in enumerate(zip(results.entries, categories, strict=True)):
        overall = not category or category.lower() == "all" or SUMMARY_ROW.fullmatch(category)
        key = "pass_rate" if overall else names.column_key(category)
        entry.values[key] = (rates.pass_rates or [])[row]
        if not overall and key not in results.categories:
            results.categories.append(key)
        if not overall and rates.tallies and (tally := rates.tallies[row]):
            entry.tallies[key] = tally
