"""Each metric against the outcome: effect, test, and how easily it is overturned."""

import math
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from archscan.model.study import Association, Driver
from archscan.studies.dataset import Dataset
from archscan.studies.statistics import correlation
from archscan.studies.statistics.correlation import Floats, Labels, rounded
from archscan.studies.statistics.inference import holm, jackknife_test, textbook_test
from archscan.studies.statistics.variance import split_variance

FEWEST_GROUPS = 5
FEWEST_DIFFERING_GROUPS = 4
_SAME_FINDING = 0.95
_SAME_SAMPLE = 0.9
_CLEAR_SIGN = 0.1  # A change of sign between two values nearer to zero than this is no news.
_NOTICEABLE_CHANGE, _LARGE_CHANGE = 0.2, 0.35


@dataclass(slots=True, kw_only=True)
class _Sample:
    """The rows where a metric and the controls are all known."""

    rows: Labels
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
    controls = [] if metric in data.controls else data.controls
    sample = _sample(data, metric, controls)
    known = ~np.isnan(data.columns[metric])
    values, outcome = data.columns[metric][known], data.columns[data.outcome][known]
    entry = Association(
        metric=metric,
        n=len(sample.rows),
        groups=len(np.unique(sample.groups)),
        r=rounded(correlation.pearson(values, outcome)),
        spearman=rounded(correlation.spearman(values, outcome)) if known.any() else None,
        is_control=metric in data.controls,
        variance=split_variance(values, _renumbered(data.groups[known])) if known.any() else None,
    )
    if reason := _undefined(sample, data, controls):
        return replace(entry, withheld=reason)
    effect = correlation.cosine(sample.x, sample.y)
    entry = replace(entry, partial_r=None if entry.is_control else rounded(effect))
    return _with_sensitivity(_with_test(entry, sample), sample, data, controls, effect)


def _sample(data: Dataset, metric: str, controls: list[str]) -> _Sample:
    matrix = _matrix(data.columns, [metric, data.outcome, *controls], len(data.rows))
    rows = np.flatnonzero(~np.isnan(matrix).any(axis=1))
    values, outcome = matrix[rows, 0], matrix[rows, 1]
    basis = correlation.control_basis(matrix[rows, 2:]) if len(rows) else np.empty((0, 1))
    return _Sample(
        rows=rows,
        values=values,
        outcome=outcome,
        basis=basis,
        x=correlation.residual(values, basis),
        y=correlation.residual(outcome, basis),
        groups=_renumbered(data.groups[rows]),
    )


def _matrix(columns: dict[str, Floats], keys: list[str], rows: int) -> Floats:
    return np.column_stack([columns[key] for key in keys]) if keys else np.empty((rows, 0))


def _renumbered(groups: Labels) -> Labels:
    return np.unique(groups, return_inverse=True)[1]


def _undefined(sample: _Sample, data: Dataset, controls: list[str]) -> str | None:
    rows = len(sample.rows)
    if rows == 0:
        return "not measured for any candidate"
    if rows > 1 and correlation.is_constant(sample.values):
        return "constant"
    if rows < sample.basis.shape[1] + 2:
        return f"too few candidates: {rows}"
    if correlation.is_constant(sample.outcome):
        return f"{data.outcome} is constant"
    if not sample.x.any():
        return f"fully determined by {', '.join(controls)}"
    if not sample.y.any():
        return f"{data.outcome} is fully determined by {', '.join(controls)}"
    return None


def _with_test(entry: Association, sample: _Sample) -> Association:
    without = correlation.leave_one_out(sample.x, sample.y, sample.basis, sample.groups)
    low, high = rounded(float(without.min())), rounded(float(without.max()))
    if low is not None and high is not None:
        entry = replace(entry, leave_one_out=(low, high))
    repeats = entry.groups < entry.n
    needed = max(FEWEST_GROUPS, sample.basis.shape[1] + 3)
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
    keys = [entry.metric, *controls]

    def refit(columns: dict[str, Floats]) -> float:
        return correlation.partial(
            columns[entry.metric], data.columns[data.outcome], _matrix(columns, controls, len(data.rows))
        )

    on_log = refit({key: correlation.log_scale(data.columns[key]) for key in keys})
    recounted = refit(data.columns | data.other_counting) if data.other_counting.keys() & keys else math.nan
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
    """The candidate without which the effect loses half its size, changes greatly, or cannot be computed."""
    if len(sample.rows) < sample.basis.shape[1] + 3:
        return None
    without = correlation.leave_one_out(sample.x, sample.y, sample.basis, np.arange(len(sample.rows)))
    changes = np.nan_to_num(np.abs(without - effect), nan=3.0)
    halved = (without * np.sign(effect) < abs(effect) / 2) & (changes >= _NOTICEABLE_CHANGE)
    decisive = halved | (changes >= _LARGE_CHANGE)
    if not decisive.any():
        return None
    row = int((changes * decisive).round(9).argmax())
    return Driver(candidate=data.rows[sample.rows[row]].candidate, r_without=rounded(float(without[row])))


def _mark_repeats(found: list[Association], data: Dataset) -> list[Association]:
    """Two metrics are one finding if, given the controls, either nearly fixes the other, plainly or by its log."""
    metrics = [entry.metric for entry in found if entry.partial_r is not None]
    if not metrics:
        return found
    logs = {key: correlation.log_scale(data.columns[key]) for key in (*metrics, *data.controls)}
    alike = np.maximum(_likeness(data.columns, metrics, data), _likeness(logs, metrics, data)) >= _SAME_FINDING
    # Metrics that are known for different candidates answer different questions.
    known = ~np.isnan(_matrix(data.columns, metrics, len(data.rows))).T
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
    controls = _matrix(columns, data.controls, len(data.rows))
    residuals = np.zeros((len(metrics), len(data.rows)))
    for index, metric in enumerate(metrics):
        known = ~np.isnan(columns[metric]) & ~np.isnan(controls).any(axis=1)
        basis = correlation.control_basis(controls[known])
        if known.sum() >= basis.shape[1] + 3:
            residuals[index, known] = correlation.residual(columns[metric][known], basis)
    likeness: Floats = np.abs(residuals @ residuals.T)
    return likeness
