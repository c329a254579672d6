"""Gives each column its part: outcome, control, category or metric."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from archscan.model.errors import UsageError, suggestion
from archscan.model.study import Missing, Row, StudyOptions
from archscan.model.study_text import listed
from archscan.studies.observations import Observation, Observations
from archscan.studies.reading import names
from archscan.studies.reading.entries import Results
from archscan.studies.statistics.correlation import Floats, Labels


@dataclass(slots=True, kw_only=True)
class Dataset:
    rows: list[Observation]  # Those with a known outcome.
    missing: list[Missing]  # The others.
    columns: dict[str, Floats]  # NaN is unknown.
    other_counting: dict[str, Floats]
    groups: Labels
    group_names: list[str]
    outcome: str
    outcome_is_rate: bool
    controls: list[str]
    categories: list[str]
    metrics: list[str]

    def plain_rows(self) -> tuple[Row, ...]:
        first = [key for key in (self.outcome, "pass_rate") if key in self.columns]
        keys = dict.fromkeys([*first, *self.categories, *self.controls, *self.columns])
        return tuple(
            {"candidate": row.candidate, "group": row.group} | {key: _plain(row.values.get(key)) for key in keys}
            for row in self.rows
        )


def arrange(found: Observations, results: Results, options: StudyOptions) -> Dataset:
    headers = results.columns
    keys = list(dict.fromkeys(key for row in found.rows for key in row.values))
    is_verdict = names.find_named(results.verdict_columns, options.outcome or "")
    outcome = _outcome(keys, headers, found, None if is_verdict else options.outcome)
    rows = [row for row in found.rows if row.values.get(outcome) is not None]
    if not rows:
        raise UsageError(f"no candidate has a value for {outcome!r}. Check the scores, or choose another --outcome.")
    columns = {key: _column(row.values.get(key) for row in rows) for key in keys}
    controls = _controls(keys, headers, outcome, options)
    named = [_require(name, "--category", found.categories, found.categories or headers) for name in options.categories]
    not_metrics = {outcome, *controls, *found.categories, *found.outcome_parts}
    if outcome in found.categories or outcome in found.outcome_parts:
        not_metrics.add("pass_rate")  # It contains the outcome.
    # A candidate without a group is a group of its own, even if some group has its name.
    numbers: dict[tuple[bool, str], int] = {}
    groups = [numbers.setdefault((row.group is None, row.group or row.candidate), len(numbers)) for row in rows]
    recounted = dict.fromkeys(key for row in rows for key in row.other_counting)
    is_rate = outcome in ("pass_rate", "task_completion", "build_success", *found.categories)
    return Dataset(
        rows=rows,
        missing=[
            Missing(row.candidate, f"{row.where} gives it no {outcome}")
            for row in found.rows
            if row.values.get(outcome) is None
        ],
        columns=columns,
        other_counting={key: _column(row.other_counting.get(key) for row in rows) for key in recounted},
        groups=np.array(groups, dtype=np.intp),
        group_names=[name for _, name in numbers],
        outcome=outcome,
        outcome_is_rate=is_rate and bool(((columns[outcome] >= 0) & (columns[outcome] <= 1)).all()),
        controls=controls,
        categories=list(dict.fromkeys(named)) or [key for key in found.categories if key in columns],
        metrics=_metrics(keys, headers, not_metrics, {outcome, *controls}, options),
    )


def _outcome(keys: list[str], headers: set[str], found: Observations, asked: str | None) -> str:
    if asked:
        category = names.find_named(found.categories, f"{asked}_score")
        return category or _require(asked, "--outcome", keys, headers)
    if "pass_rate" not in keys:
        raise UsageError(
            f"no pass rate among the columns {listed(sorted(headers) or keys)}. Choose the outcome with "
            "--outcome, or give --scores with pass_rate, with passed and total, or with case and outcome."
        )
    return "pass_rate"


def _controls(keys: list[str], headers: set[str], outcome: str, options: StudyOptions) -> list[str]:
    if options.controls is None and not names.find_named(keys, "loc"):
        likely = [key for key in keys if "loc" in key or key.endswith("lines")]
        raise UsageError(
            f"no column 'loc' to control for. Give --control {likely[0] if likely else 'COLUMN'}, or --control none."
        )
    wanted = ("loc",) if options.controls is None else options.controls
    controls = list(dict.fromkeys(_require(name, "--control", keys, headers) for name in wanted))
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


def _require(name: str, flag: str, keys: list[str], others: Iterable[str]) -> str:
    if key := names.find_named(keys, name):
        return key
    known = sorted({*keys, *others} - {names.column_key(name)})
    hint = suggestion(name, known, f"The columns are {listed(known)}.")
    noun = "category" if flag == "--category" else "numeric column"
    raise UsageError(f"{flag}: there is no {noun} {name!r}. {hint}")


def _column(values: Iterable[float | None]) -> Floats:
    return np.array([np.nan if value is None else value for value in values], dtype=np.float64)


def _plain(value: float | None) -> int | float | None:
    return int(value) if value is not None and abs(value) < 2**53 and value == int(value) else value
