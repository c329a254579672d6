"""What the results say by themselves: by group, by category and by case."""

from collections import defaultdict
from itertools import combinations
from statistics import fmean

import numpy as np

from archscan.model.study import CaseTotals, Categories, GroupSummary, Scoring, Standing, Suite
from archscan.studies.dataset import Dataset
from archscan.studies.reading.names import find_named
from archscan.studies.statistics.correlation import Floats, group_sums, pearson, rounded


def summarize_groups(data: Dataset) -> tuple[GroupSummary, ...]:
    if not any(data.design.groups):
        return ()
    summaries = []
    for number, name in enumerate(data.group_names):
        values = data.columns[data.outcome][data.groups == number]
        summaries.append(
            GroupSummary(
                group=name,
                n=len(values),
                mean=rounded(float(values.mean())) or 0.0,
                sd=rounded(float(values.std(ddof=1))) if len(values) > 1 else None,
                min=float(values.min()),
                max=float(values.max()),
            )
        )
    return tuple(sorted(summaries, key=lambda summary: (-summary.mean, summary.group)))


def summarize_categories(data: Dataset) -> Categories | None:
    """Over group means, so that a model with many builds counts once."""
    if not data.categories:
        return None
    rates = np.column_stack([data.columns[name] for name in data.categories])
    counts = group_sums((~np.isnan(rates)).astype(np.float64), data.groups)
    means = (group_sums(np.nan_to_num(rates), data.groups) / np.where(counts > 0, counts, np.nan)).round(12)
    correlations = [[rounded(pearson(one, other)) for other in means.T] for one in means.T]
    pairs = [r for i, j in combinations(range(len(correlations)), 2) if (r := correlations[i][j]) is not None]
    ranks = np.column_stack([_ranks_from_best(column) for column in means.T])
    # A category in which all groups tie ranks nobody.
    ranking = np.array([len(set(column[~np.isnan(column)])) > 1 for column in means.T])
    overall = np.bincount(data.groups, data.columns[data.outcome]) / np.bincount(data.groups)
    standings = tuple(
        _standing(data.group_names[group], means[group], np.where(ranking, ranks[group], np.nan))
        for group in np.argsort(-overall.round(12), kind="stable")
    )
    return Categories(
        names=tuple(data.categories),
        rates=tuple(_mean(column[~np.isnan(column)].tolist()) for column in means.T),
        correlations=tuple(map(tuple, correlations)),
        mean_correlation=_mean(pairs),
        largest_rank_drift=max((each.drift for each in standings if each.drift is not None), default=None),
        standings=standings,
    )


def _ranks_from_best(rates: Floats) -> Floats:
    """1 is the highest rate; ties share the better rank."""
    better = np.searchsorted(np.sort(-rates), -rates, side="left")
    return np.where(np.isnan(rates), np.nan, better + 1.0)


def _standing(group: str, rates: Floats, ranks: Floats) -> Standing:
    known = ranks[~np.isnan(ranks)]
    return Standing(
        group=group,
        rates=tuple(map(rounded, rates)),
        ranks=tuple(None if np.isnan(rank) else int(rank) for rank in ranks),
        drift=int(np.ptp(known)) if len(known) > 1 else None,
    )


def total_cases(data: Dataset, rule: Scoring) -> CaseTotals | None:
    scores = [row.score for row in data.rows if row.score]
    if not scores:
        return None
    return CaseTotals(
        rule=rule,
        passed=sum(sum(score.passes.values()) for score in scores),
        total=sum(len(score.passes) for score in scores),
        vacuous=sum(score.vacuous for score in scores),
        inconclusive=sum(score.inconclusive for score in scores),
        missing_controls={
            row.candidate.name: tuple(sorted(row.score.missing_controls))
            for row in data.rows
            if row.score and row.score.missing_controls
        },
        task_completion=_mean([score.task_completion for score in scores]),
        build_success=_mean([score.build_success for score in scores]),
    )


def describe_suites(data: Dataset) -> tuple[Suite, ...]:
    """All scored cases, then each category's."""
    scores = [row.score for row in data.rows if row.score]
    results = defaultdict(list)
    for score in scores:
        for case, passed in score.passes.items():
            results[case].append(passed)
    if not results:
        return ()
    categories = sorted(
        category
        for category in {category for category, _ in results} - {""}
        if find_named(data.categories, category) or find_named(data.categories, f"{category}_score")
    )
    return tuple(
        _suite(wanted, {case: passes for case, passes in results.items() if wanted in (None, case[0])}, len(scores))
        for wanted in (None, *categories)
    )


def _suite(category: str | None, results: dict[tuple[str, str], list[bool]], candidates: int) -> Suite:
    return Suite(
        category=category,
        cases=len(results),
        floor=tuple(sorted(label for (_, label), passes in results.items() if not any(passes))),
        ceiling=tuple(sorted(label for (_, label), passes in results.items() if all(passes))),
        kr20=_kr20([passes for passes in results.values() if len(passes) == candidates]),
    )


def _kr20(cases: list[list[bool]]) -> float | None:
    """Kuder and Richardson's reliability, over the cases that every candidate has a result for."""
    if len(cases) < 2:
        return None
    passes = np.array(cases, dtype=np.float64)
    spread = float(passes.sum(axis=0).var())
    return rounded(len(cases) / (len(cases) - 1) * (1 - float(passes.var(axis=1).sum()) / spread)) if spread else None


def _mean(values: list[float] | list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return rounded(fmean(known)) if known else None
