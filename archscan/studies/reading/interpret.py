"""Decides what a table's columns mean, and turns its rows into entries."""

import re
from collections import Counter

from archscan.model.errors import UsageError
from archscan.model.study import StudyOptions
from archscan.model.study_text import listed
from archscan.studies.measured import strategy_indicators
from archscan.studies.reading import names
from archscan.studies.reading.cases import read_cases, read_verdicts, verdict_of
from archscan.studies.reading.entries import Case, Entry, Results
from archscan.studies.reading.numbers import NumberReader, is_absent
from archscan.studies.reading.rates import RateReader, Values
from archscan.studies.reading.receipts import bare_digest
from archscan.studies.reading.table import Table

_SUMMARY_ROW = re.compile(r"(grand )?totals?|sum|mean|average|avg|median|overall|合计|总计|平均值?", re.IGNORECASE)


def interpret(table: Table, options: StudyOptions, *, is_source: bool) -> Results:
    group = _group_column(table, options)
    name = _name_column(table, options, group)
    table = _without_summary_rows(table, name)
    entries = _entries(table, name, group if options.group != "none" else None)
    results = Results(entries=entries, columns=set(table.columns), notes=list(table.notes))
    about = [key for key in table.columns if names.loose(key) in names.ABOUT]
    results.about = {key: set(table.texts(key)) - {""} for key in about}
    labels = {name, group, names.find(table.columns, names.DIGEST), *about}
    verdict = names.find(table.columns, names.VERDICT)
    if verdict and names.find(table.columns, names.CASE + names.TASK) and not names.find(table.columns, names.TOTAL):
        _add_cases(table, verdict, results)
        labels |= {key for key in table.columns if names.loose(key) in names.VERDICT + names.CASE + names.TASK}
        _add_candidate_constants(table, options, labels, results)
    else:
        _add_values(table, options, labels, results)
        if is_source and name == group and not names.find(table.columns, names.CATEGORY):
            _number_builds(results, options)
    return results


def _group_column(table: Table, options: StudyOptions) -> str | None:
    if options.group in (None, "none"):
        return names.find(table.columns, names.GROUP)
    return names.find_named(table.columns, options.group or "")


def _name_column(table: Table, options: StudyOptions, group: str | None) -> str:
    if options.candidate and (asked := names.find_named(table.columns, options.candidate)):
        return asked
    numbers = NumberReader(table, options.decimal)
    weak = [key for key in table.columns if names.loose(key) in names.WEAK_CANDIDATE and key != group]
    first = next(iter(table.columns), "")
    # Beside `model`, a `build` column of 1, 2, 3 names nothing.
    unique = [key for key in (*weak, first) if key and len(set(table.texts(key))) == len(table.places)]
    found = (
        names.find(table.columns, names.CANDIDATE)
        or names.find([key for key in weak if key in unique or not group], names.WEAK_CANDIDATE)
        or names.find(table.columns, names.DIGEST)
        or (first if first in unique and not numbers.is_numeric(first) else None)
        or names.find(table.columns, names.GROUP)
        or group
    )
    if found is None:
        raise UsageError(
            f"{table.origin}: no column names the candidates (it has {listed(list(table.columns))}). "
            "Call one `candidate`, or choose it with --candidate."
        )
    return found


def _without_summary_rows(table: Table, name: str) -> Table:
    """Drops the totals that end a table. A spreadsheet writes the word in the first column."""
    labels = [
        own or first for own, first in zip(table.texts(name), table.texts(next(iter(table.columns))), strict=True)
    ]
    end = len(labels)
    while end > 1 and _SUMMARY_ROW.fullmatch(labels[end - 1].rstrip(":")) and labels.count(labels[end - 1]) == 1:
        end -= 1
    if end == len(labels):
        return table
    return table.only(range(end), f"{table.where(end)}: {listed(labels[end:])} was skipped as a summary, no candidate.")


def _entries(table: Table, name: str, group: str | None) -> list[Entry]:
    candidates, groups = table.texts(name), table.texts(group)
    digests = table.texts(names.find(table.columns, names.DIGEST))
    if "" in candidates:
        raise UsageError(
            f"{table.where(candidates.index(''))}: the column {name!r} is empty, so the row names no candidate. "
            "Fill it in, delete the row, or choose another column with --candidate."
        )
    return [
        Entry(
            name=candidate,
            where=table.where(row),
            group=None if is_absent(groups[row]) else groups[row],
            digest=bare_digest(digests[row]),
        )
        for row, candidate in enumerate(candidates)
    ]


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
        overall = not category or category.lower() == "all" or _SUMMARY_ROW.fullmatch(category)
        key = "pass_rate" if overall else names.column_key(category)
        entry.values[key] = (rates.pass_rates or [])[row]
        if not overall and key not in results.categories:
            results.categories.append(key)
        if not overall and rates.tallies and (tally := rates.tallies[row]):
            entry.tallies[key] = tally


def _number_builds(results: Results, options: StudyOptions) -> None:
    """With only a `model` column, repeats are builds of one model if they are the rule, and else a mistake."""
    sizes = Counter(entry.name for entry in results.entries)
    repeated = sum(size > 1 for size in sizes.values())
    if not repeated or options.duplicates != "refuse" or (2 * repeated < len(sizes) and options.group is None):
        return
    seen: Counter[str] = Counter()
    for entry in results.entries:
        seen[entry.name] += 1
        entry.name = f"{entry.name} #{seen[entry.name]}"
    results.notes.append("Rows with the same model were read as separate builds of it, and numbered in order.")
