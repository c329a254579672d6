"""Each metric against the outcome: effect, test, and how easily it is overturned."""

import math
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from archscan.model.study import Association, Driver
from archscan.studies.dataset import Dataset
from archscan.studies.statistics import correlation
from archscan.studies.statistics.correlation import Floats, Labels, rounded, split_variance
from archscan.studies.statistics.inference import holm, jackknife_test, textbook_test

FEWEST_GROUPS = 5
FEWEST_DIFFERING_GROUPS = 4
_LEAST_OWN_VARIANCE = 1e-4  # What the controls leave below this is rounding, or the bend of a curve in them.
_SAME_FINDING = 0.95
_SAME_SAMPLE = 0.9
_CLEAR_SIGN = 0.1  # A change of sign between two values nearer to zero than this is no news.
_NOTICEABLE_CHANGE, _LARGE_CHANGE = 0.2, 0.35


@dataclass(slots=True, kw_only=True)
class _Sample:
    """The units where a metric and the controls are all known."""

    rows: Labels  # Indices of units.
    n: int  # The study's rows behind them.
    values: Floats
    outcome: Floats
    basis: Floats
    x: Floats  # The metric and the outcome, with the controls taken out.
    y: Floats
    groups: Labels


def associate(data: Dataset) -> tuple[Association, ...]:
    """Strongest evidence first."""
    found = [_association(data, key) for key in (*data.controls, *data.metrics)]
    tested = {entry.metric: entry.p for entry in found if entry.p is not None}
    adjusted = dict(zip(tested, map(rounded, holm(list(tested.values()))), strict=True))
    found = [replace(entry, p_adjusted=adjusted.get(entry.metric)) for entry in found]
    found.sort(key=_strength)
    return tuple(_mark_repeats(found, data))


def _strength(entry: Association) -> tuple[float, float, int, str]:
    # Metrics that tie are copies of one another, and the plainest name should stand for them.
    p = 2.0 if entry.p is None else float(f"{entry.p:.6g}")
    return p, 1 if entry.effect is None else -round(abs(entry.effect), 6), len(entry.metric), entry.metric


def _association(data: Dataset, metric: str) -> Association:
    controls, units = [] if metric in data.controls else data.controls, data.units
    sample = _sample(data, metric, controls)
    known = ~np.isnan(units.columns[metric])
    values, outcome = units.columns[metric][known], units.columns[data.outcome][known]
    entry = Association(
        metric=metric,
        n=sample.n,
        groups=len(np.unique(sample.groups)),
        r=rounded(correlation.pearson(values, outcome)),
        spearman=rounded(correlation.spearman(values, outcome)) if known.any() else None,
        is_control=metric in data.controls,
        variance=split_variance(values, _renumbered(units.groups[known])) if known.any() else None,
    )
    if metric in data.restating:
        return replace(entry, r=None, spearman=None, withheld=f"only restates {data.outcome}")
    if reason := _undefined(sample, values, data, [*controls, *data.design.fixed_effects]):
        return replace(entry, r=None if entry.is_control and units.levels else entry.r, withheld=reason)
    effect = correlation.cosine(sample.x, sample.y)
    entry = replace(entry, r=rounded(effect)) if entry.is_control else replace(entry, partial_r=rounded(effect))
    return _with_sensitivity(_with_test(entry, sample, len(controls)), sample, data, controls, effect)


def _sample(data: Dataset, metric: str, controls: list[str]) -> _Sample:
    units = data.units
    matrix = _with_levels(units.columns, [metric, data.outcome, *controls], data)
    rows = np.flatnonzero(~np.isnan(matrix).any(axis=1))
    n, before = int(units.sizes[rows].sum()), 0
    while len(rows) != before:  # A unit that is alone at its level has nothing to be compared with.
        before = len(rows)
        for levels in units.levels:
            rows = rows[np.bincount(levels[rows])[levels[rows]] > 1]
    values, outcome = matrix[rows, 0], matrix[rows, 1]
    basis = correlation.control_basis(matrix[rows, 2:]) if len(rows) else np.empty((0, 1))
    return _Sample(
        rows=rows,
        n=n,
        values=values,
        outcome=outcome,
        basis=basis,
        x=correlation.residual(values, basis),
        y=correlation.residual(outcome, basis),
        groups=_renumbered(units.groups[rows]),
    )


def _with_levels(columns: dict[str, Floats], keys: list[str], data: Dataset) -> Floats:
    """These columns, then the indicators of the fixed effects."""
    fixed = correlation.indicators(data.units.levels, len(data.units.firsts))
    return np.column_stack([*(columns[key] for key in keys), fixed])


def _renumbered(groups: Labels) -> Labels:
    return np.unique(groups, return_inverse=True)[1]


def _undefined(sample: _Sample, known: Floats, data: Dataset, controls: list[str]) -> str | None:
    rows = len(sample.rows)
    if sample.n == 0:
        return "not measured for any candidate"
    if correlation.is_constant(sample.values if rows > 1 else known) and max(rows, len(known)) > 1:
        return "constant"
    if rows < sample.basis.shape[1] + 2:
        return f"too few candidates: {rows}"
    if correlation.is_constant(sample.outcome):
        return f"{data.outcome} is constant"
    if not sample.x.any():
        return f"fully determined by {', '.join(controls)}"
    if float(sample.x @ correlation.standardized(sample.values)) ** 2 < _LEAST_OWN_VARIANCE:
        return f"all but determined by {', '.join(controls)}"
    if not sample.y.any():
        return f"{data.outcome} is fully determined by {', '.join(controls)}"
    return None


def _with_test(entry: Association, sample: _Sample, controls: int) -> Association:
    without = correlation.leave_one_out(sample.x, sample.y, sample.basis, sample.groups)
    low, high = rounded(float(without.min())), rounded(float(without.max()))
    if low is not None and high is not None:
        entry = replace(entry, leave_one_out=(low, high))
    repeats = entry.groups < len(sample.rows)
    needed = max(FEWEST_GROUPS, controls + 4 if repeats else sample.basis.shape[1] + 3)
    if entry.groups < needed:
        return replace(
            entry, withheld=f"too few {'groups' if repeats else 'candidates'}: {entry.groups}, under {needed}"
        )
    if repeats and (differing := _differing_groups(sample)) < FEWEST_DIFFERING_GROUPS:
        return replace(
            entry, withheld=f"too few groups differ from the rest: {differing}, under {FEWEST_DIFFERING_GROUPS}"
        )
    if repeats and entry.leave_one_out is None:
        return replace(entry, withheld="rests on one group")
    if repeats:
        test = jackknife_test(sample.x, sample.y, sample.basis, sample.groups)
    else:
        test = textbook_test(sample.x, sample.y, sample.basis)
    return replace(entry, ci=test.ci, p=rounded(test.p), df=round(float(test.df), 2))


def _differing_groups(sample: _Sample) -> int:
    """The fewest groups that one would have to drop to leave the metric constant."""
    count = sample.groups.max() + 1
    lowest, highest = np.full(count, np.inf), np.full(count, -np.inf)
    np.minimum.at(lowest, sample.groups, sample.values)
    np.maximum.at(highest, sample.groups, sample.values)
    return int(count - np.unique(lowest[lowest == highest], return_counts=True)[1].max(initial=0))


def _with_sensitivity(
    entry: Association, sample: _Sample, data: Dataset, controls: list[str], effect: float
) -> Association:
    keys, units = [entry.metric, *controls], data.units

    def refit(columns: dict[str, Floats]) -> float:
        given = _with_levels(columns, controls, data)
        return correlation.partial(columns[entry.metric], units.columns[data.outcome], given)

    on_log = (
        math.nan if data.design.parents else refit({key: correlation.log_scale(units.columns[key]) for key in keys})
    )
    recounted = refit(units.columns | units.other_counting) if units.other_counting.keys() & keys else math.nan
    return replace(
        entry,
        log_r=rounded(on_log),
        other_counting_r=rounded(recounted),
        sign_depends_on=tuple(
            cause
            for cause, other in (("log scale", on_log), ("counting rule", recounted))
            if other * effect < 0 and max(abs(other), abs(effect)) >= _CLEAR_SIGN
        ),
        driver=_driver(sample, data, effect),
    )


def _driver(sample: _Sample, data: Dataset, effect: float) -> Driver | None:
    """The tree without which the effect loses half its size, changes greatly, or cannot be computed."""
    if len(sample.rows) < sample.basis.shape[1] + 3:
        return None
    _, firsts, trees = np.unique(data.units.trees[sample.rows], return_index=True, return_inverse=True)
    without = correlation.leave_one_out(sample.x, sample.y, sample.basis, trees)
    changes = np.nan_to_num(np.abs(without - effect), nan=3.0)
    halved = (without * np.sign(effect) < abs(effect) / 2) & (changes >= _NOTICEABLE_CHANGE)
    decisive = halved | (changes >= _LARGE_CHANGE)
    if not decisive.any():
        return None
    tree = int((changes * decisive).round(9).argmax())
    row = data.rows[data.units.firsts[sample.rows[firsts[tree]]]]
    return Driver(candidate=row.candidate.name, r_without=rounded(float(without[tree])))


def _mark_repeats(found: list[Association], data: Dataset) -> list[Association]:
    """Two metrics are one finding if, given the controls, either nearly fixes the other, plainly or by its log."""
    metrics = [entry.metric for entry in found if entry.partial_r is not None]
    if not metrics:
        return found
    logs = {key: correlation.log_scale(data.units.columns[key]) for key in (*metrics, *data.controls)}
    alike = np.maximum(_likeness(data.units.columns, metrics, data), _likeness(logs, metrics, data)) >= _SAME_FINDING
    # Metrics that are known for different candidates answer different questions.
    known = ~np.isnan([data.units.columns[metric] for metric in metrics])
    shared = known.astype(float) @ known.T
    alike &= shared >= _SAME_SAMPLE * np.maximum.outer(known.sum(axis=1), known.sum(axis=1))
    leaders: list[int] = []
    same_as = {}
    for index, metric in enumerate(metrics):
        if (leader := next((other for other in leaders if alike[index, other]), None)) is None:
            leaders.append(index)
        else:
            same_as[metric] = metrics[leader]
    return [replace(entry, same_as=same_as.get(entry.metric)) for entry in found]


def _likeness(columns: dict[str, Floats], metrics: list[str], data: Dataset) -> Floats:
    """Absolute correlations between the metrics' residuals. Rows that only one of a pair has count against it."""
    controls = _with_levels(columns, data.controls, data)
    residuals = np.zeros((len(metrics), len(controls)))
    for index, metric in enumerate(metrics):
        known = ~np.isnan(columns[metric]) & ~np.isnan(controls).any(axis=1)
        basis = correlation.control_basis(controls[known])
        if known.sum() >= basis.shape[1] + 3:
            residuals[index, known] = correlation.residual(columns[metric][known], basis)
    likeness: Floats = np.abs(residuals @ residuals.T)
    return likeness
