"""Gives each column its part: outcome, control, category or metric."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from archscan.model.data import metric_definitions
from archscan.model.errors import UsageError, suggestion
from archscan.model.study import Missing, Row, StudyOptions
from archscan.model.text import listed
from archscan.studies.design import Design, Units, choose_design, form_units
from archscan.studies.observations import Observation, scanned_metrics
from archscan.studies.reading import names
from archscan.studies.reading.entries import Results
from archscan.studies.statistics.correlation import Floats, Labels
from archscan.studies.trees import numbered, trees_by_content, trees_by_metrics

_FEWEST_RESTATED = 8  # Fewer values may well fall in the same order by chance.


@dataclass(slots=True, kw_only=True)
class Dataset:
    rows: list[Observation]  # Those with a known outcome.
    columns: dict[str, Floats]  # NaN is unknown.
    design: Design
    units: Units
    groups: Labels  # Of the rows. One without a group has that of its tree.
    group_names: list[str]
    outcome: str
    outcome_is_rate: bool
    controls: list[str]  # The numeric ones.
    categories: list[str]
    metrics: list[str]
    restating: set[str]  # The metrics that only restate the outcome.

    def plain_rows(self) -> tuple[Row, ...]:
        """With the labels that tell one candidate's rows apart, so that the table can be studied again."""
        design, first = self.design, self.rows[0]
        seen: dict[tuple[str, str], str] = {}
        telling = [
            key
            for row in self.rows
            for key, text in row.labels.items()
            if seen.setdefault((row.candidate.name, key), text) != text
        ]
        labels = [
            key
            for key in (*first.candidate.parts, *design.fixed_effects, *telling)
            if key not in ("candidate", "group")
        ]
        rows = [self._row(index, design.groups[index], labels, self.columns, index) for index in range(len(self.rows))]
        for row, parent in zip(rows, design.parents, strict=False):
            row[design.parent_column or ""] = None if parent is None else self.rows[parent].candidate.name
        return tuple(rows)

    def plain_units(self) -> tuple[Row, ...]:
        units, labels = self.units, self.design.fixed_effects
        if len(units.firsts) == len(self.rows):
            return ()
        return tuple(
            self._row(row, units.group_names[at], labels, units.columns, at) for at, row in enumerate(units.firsts)
        )

    def _row(self, index: int, group: str | None, labels: list[str], columns: dict[str, Floats], at: int) -> Row:
        row = self.rows[index]
        named: Row = {"candidate": row.candidate.name, "group": group}
        return named | {key: row.labels.get(key) for key in labels} | {key: _plain(columns[key][at]) for key in columns}


def arrange(found: list[Observation], results: Results, options: StudyOptions) -> Dataset:
    headers, scanned = results.columns, scanned_metrics(row.candidate for row in found)
    keys = list(dict.fromkeys(key for row in found for key in row.values))
    is_verdict = names.find_named(results.verdict_columns, options.outcome)
    outcome = _outcome(keys, results, None if is_verdict else options.outcome)
    rows = [row for row in found if row.values.get(outcome) is not None]
    if not rows:
        raise UsageError(f"no candidate has a value for {outcome!r}. Check the scores, or choose another --outcome.")
    lacking = (row for row in found if row.values.get(outcome) is None)
    results.missing += [Missing(row.candidate.name, f"{row.where} gives it no {outcome}") for row in lacking]
    labels = {key for row in rows for key in row.labels}
    words = [key for key in labels if any(key in row.labels and key not in row.values for row in rows)]
    controls = _controls(keys, words, headers, outcome, options)
    named = [
        _require(name, "--category", results.categories, results.categories or headers) for name in options.categories
    ]
    results_only = {outcome, "pass_rate", *results.categories, *results.outcome_parts}
    metrics = _metrics(keys, headers, results_only | labels | set(controls), {outcome, *controls}, options)
    numeric = [key for key in controls if key not in words]
    shown = dict.fromkeys([outcome, "pass_rate", *results.categories, *numeric, *keys])
    columns = {
        key: _column(row.values.get(key) for row in rows)
        for key in shown
        if key in keys and (key not in labels or key in (*numeric, *metrics))
    }
    foreign = [key for key in columns if key not in metric_definitions() and key not in scanned | {outcome, *numeric}]
    restating = {key for key in foreign if _restates(key, columns[key], columns[outcome])}
    traits = {key: column for key, column in columns.items() if key not in results_only | restating}
    trees = trees_by_content(rows) if scanned else trees_by_metrics(rows, traits)
    design = choose_design(rows, trees, [key for key in controls if key in words], results.run_columns, options)
    counts = [row.candidate.measured.other_counting if row.candidate.measured else {} for row in rows]
    recounted = {key: _column(each.get(key) for each in counts) for key in set().union(*counts)}
    groups = numbered(group or tree for group, tree in zip(design.groups, trees.tolist(), strict=True))
    is_rate = outcome in ("pass_rate", "task_completion", "build_success", *results.categories)
    return Dataset(
        rows=rows,
        columns=columns,
        design=design,
        units=form_units(rows, design, columns, recounted),
        groups=groups,
        group_names=[design.groups[row] or rows[row].candidate.name for row in np.unique(groups, return_index=True)[1]],
        outcome=outcome,
        outcome_is_rate=is_rate and bool(((columns[outcome] >= 0) & (columns[outcome] <= 1)).all()),
        controls=numeric,
        categories=list(dict.fromkeys(named)) or [key for key in results.categories if key in columns],
        metrics=metrics,
        restating=restating,
    )


def _restates(key: str, column: Floats, outcome: Floats) -> bool:
    """Whether the column is a standing by its name, or follows the outcome's order without exception."""
    known = ~np.isnan(column)
    values, scores = column[known], outcome[known]
    is_fine = min(len(np.unique(values)), len(np.unique(scores))) >= _FEWEST_RESTATED
    in_order = any((np.diff(signed[np.lexsort((signed, scores))]) >= 0).all() for signed in (values, -values))
    return names.loose(key) in names.STANDING or (is_fine and in_order)


def check_outcome(results: Results, options: StudyOptions) -> None:
    """Before the scans, where the files alone show that the outcome is not there."""
    entries = [entry for entry in results.entries if not entry.dropped_by]
    if (
        entries
        and not any(entry.cases or entry.tallies for entry in entries)
        and options.outcome not in metric_definitions()
    ):
        keys = list(dict.fromkeys(key for entry in entries for key in entry.values))
        suffixed = [f"{key}_score" for key in keys if key in metric_definitions()]
        _outcome(keys + suffixed, results, options.outcome)


def _outcome(keys: list[str], results: Results, asked: str | None) -> str:
    if asked:
        category = names.find_named(results.categories, f"{asked}_score")
        return category or _require(asked, "--outcome", keys, results.columns)
    if "pass_rate" not in keys:
        raise UsageError(
            f"no pass rate among the columns {listed(sorted(results.columns) or keys, 30)}. Choose the outcome with "
            "--outcome, or give --scores with pass_rate, with passed and total, or with case and outcome."
        )
    return "pass_rate"


def _controls(keys: list[str], words: list[str], headers: set[str], outcome: str, options: StudyOptions) -> list[str]:
    if options.controls is None and not names.find_named(keys, "loc"):
        likely = [key for key in keys if "loc" in key or key.endswith("lines")]
        raise UsageError(
            f"no column 'loc' to control for. Give --control {likely[0] if likely else 'COLUMN'}, or --control none."
        )
    wanted = ("loc",) if options.controls is None else options.controls
    controls = list(dict.fromkeys(_require(name, "--control", [*keys, *words], headers) for name in wanted))
    if outcome in controls:
        raise UsageError(f"{outcome!r} is both the outcome and a control. Give another --control, or --control none.")
    return controls


def _metrics(
    keys: list[str], headers: set[str], excluded: set[str], used: set[str], options: StudyOptions
) -> list[str]:
    chosen = [] if options.metrics else [key for key in keys if key not in excluded]
    for pattern in options.metrics:
        matches = names.matching(keys, pattern) or [_require(pattern, "--metric", keys, headers)]
        barred = excluded if set(pattern) & set("*?") else used
        chosen += [key for key in matches if key not in barred]
    return list(dict.fromkeys(chosen))


def _require(name: str, flag: str, keys: list[str], others: Collection[str]) -> str:
    if key := names.find_named(keys, name):
        return key
    known = sorted({*keys, *others} - {names.column_key(name)})
    written = [key for key in known if key != "pass_rate" or key in others]  # A rate may be worked out from others.
    hint = suggestion(name, known, f"The columns are {listed(written, 30)}.")
    noun = {"--category": "category", "--control": "column"}.get(flag, "numeric column")
    raise UsageError(f"{flag}: there is no {noun} {name!r}. {hint}")


def _column(values: Iterable[float | None]) -> Floats:
    return np.array(list(values), dtype=np.float64)


def _plain(value: float) -> int | float | None:
    return None if np.isnan(value) else int(value) if abs(value) < 2**53 and value == int(value) else float(value)
