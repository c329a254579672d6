"""Against pingouin, statsmodels and scipy, and by seeded simulation."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from archscan.studies.statistics import inference
from archscan.studies.statistics.correlation import control_basis, residual
from archscan.studies.statistics.inference import NormalRatio

EQUAL = [3] * 19
UNEQUAL = [20, 12, 8] + [3] * 4 + [1] * 12


def by_metric(result):
    return {entry.metric: entry for entry in result.associations}


def clustered(rng, groups, icc=0.8):
    return math.sqrt(icc) * rng.normal(size=groups.max() + 1)[groups] + math.sqrt(1 - icc) * rng.normal(
        size=len(groups)
    )


@pytest.fixture
def frame():
    rng = np.random.default_rng(3)
    loc = rng.lognormal(8, 0.5, 30)
    data = {"loc": loc, "files": rng.poisson(loc / 300), "depth": rng.integers(0, 4, 30), "noise": rng.normal(size=30)}
    return pd.DataFrame(data | {"pass_rate": 1 / (1 + np.exp(-loc / 3000 + data["depth"] / 3 + rng.normal(size=30)))})


@pytest.mark.parametrize("controls", [["loc"], ["loc", "noise"]], ids="+".join)
def test_independent_rows_match_the_oracles(table, frame, controls):
    import pingouin
    from statsmodels.stats.multitest import multipletests

    result = table(frame.to_dict("list"), control=controls)
    for metric in ("files", "depth"):
        entry = by_metric(result)[metric]
        _, r, interval, p = pingouin.partial_corr(frame, metric, "pass_rate", controls).iloc[0]
        assert (entry.partial_r, entry.p) == pytest.approx((r, p))
        assert entry.ci == pytest.approx(tuple(interval), abs=0.0051)
        assert entry.r == pytest.approx(stats.pearsonr(frame[metric], frame.pass_rate)[0])
        assert entry.spearman == pytest.approx(stats.spearmanr(frame[metric], frame.pass_rate)[0])
    control = stats.pearsonr(frame["loc"], frame.pass_rate)
    assert by_metric(result)["loc"].p == pytest.approx(control.pvalue)
    assert by_metric(result)["loc"].ci == pytest.approx(tuple(control.confidence_interval()))
    adjusted = multipletests([entry.p for entry in result.associations], method="holm")[1]
    assert [entry.p_adjusted for entry in result.associations] == pytest.approx(adjusted)


def test_grouped_rows_match_the_oracles(table, frame):
    import pingouin
    from statsmodels.formula.api import ols

    frame["model"] = [f"m{index}" for index in np.repeat(range(8), [6, 5, 5, 4, 4, 3, 2, 1])]
    entry = by_metric(table(frame.to_dict("list")))["files"]
    without = [
        pingouin.partial_corr(frame[frame.model != model], "files", "pass_rate", "loc").r.iloc[0]
        for model in frame.model.unique()
    ]
    assert entry.leave_one_out == pytest.approx((min(without), max(without)))
    assert entry.variance.between == pytest.approx(ols("files ~ model", frame).fit().rsquared)
    assert entry.variance.between + entry.variance.within == pytest.approx(1)


def test_the_jackknife_statistic_is_that_of_refitting_without_each_group(monkeypatch):
    from statsmodels.api import OLS

    rng, groups = np.random.default_rng(5), np.repeat(range(len(UNEQUAL)), UNEQUAL)
    x, y, control = (clustered(rng, groups) for _ in range(3))
    design = np.column_stack([np.ones(len(x)), control, x])
    slope = OLS(y, design).fit().params[2]
    shifts = [OLS(y[groups != group], design[groups != group]).fit().params[2] - slope for group in set(groups)]
    monkeypatch.setattr(NormalRatio, "tail", lambda self, t: t)
    basis = control_basis(control[:, None])
    statistic = inference.jackknife_test(residual(x, basis), residual(y, basis), basis, groups).p
    assert statistic == pytest.approx(slope / np.linalg.norm(shifts))


@pytest.mark.parametrize(("t", "df"), [(0.0, 4), (0.5, 1), (2.1, 18), (6.0, 40), (30.0, 3)])
def test_equal_weights_give_students_t(t, df):
    assert NormalRatio(np.full(df, 1 / df), np.zeros(df)).tail(t) == pytest.approx(2 * stats.t.sf(t, df), rel=1e-6)


@pytest.mark.parametrize("t", [0.5, 1.5, 4.0])
def test_a_dependent_ratio_matches_its_simulation(t):
    weights, shares = np.array([1.5, 0.3, 0.05]), np.array([0.4, 0.2, 0.1])
    draws = np.random.default_rng(1).normal(size=(200_000, 4))
    ratios = draws @ np.sqrt([*shares, 0.3]) / np.sqrt(draws[:, :3] ** 2 @ weights)
    assert NormalRatio(weights, shares).tail(t) == pytest.approx((np.abs(ratios) > t).mean(), rel=0.05)


def test_many_groups_approach_the_textbook_test():
    rng, groups = np.random.default_rng(2), np.repeat(range(600), 2)
    basis = control_basis(np.empty((1200, 0)))
    x, y = (residual(rng.normal(size=1200), basis) for _ in range(2))
    expected = inference.textbook_test(x, y, basis).ci
    assert inference.jackknife_test(x, y, basis, groups).ci == pytest.approx(expected, abs=0.005)


METRICS = {
    "normal": clustered,
    "skewed": lambda rng, groups: np.exp(1.5 * clustered(rng, groups)),
    "indicator of four": lambda rng, groups: np.isin(groups, rng.choice(19, 4, replace=False)).astype(float),
}


@pytest.mark.parametrize("sizes", [EQUAL, UNEQUAL], ids=["equal", "unequal"])
@pytest.mark.parametrize("draw", METRICS.values(), ids=list(METRICS))
def test_unrelated_metrics_are_significant_one_time_in_twenty(sizes, draw, monkeypatch):
    monkeypatch.setattr(NormalRatio, "critical_value", lambda self: 2.0)  # Only the interval needs it.
    rng, groups, runs = np.random.default_rng(11), np.repeat(range(len(sizes)), sizes), 1000
    jackknife = textbook = 0
    for _ in range(runs):
        control = clustered(rng, groups)
        basis = control_basis(control[:, None])
        x, y = residual(draw(rng, groups), basis), residual(clustered(rng, groups) + control, basis)
        jackknife += inference.jackknife_test(x, y, basis, groups).p < 0.05
        textbook += inference.textbook_test(x, y, basis).p < 0.05
    assert 0.02 <= jackknife / runs <= 0.065
    assert textbook / runs > 0.15


def test_a_real_effect_is_found_and_covered():
    rng, groups = np.random.default_rng(7), np.repeat(range(19), 3)
    basis = control_basis(np.empty((57, 0)))
    tests = []
    for _ in range(200):
        x = clustered(rng, groups)
        y = 0.6 * x + 0.8 * clustered(rng, groups)
        tests.append(inference.jackknife_test(residual(x, basis), residual(y, basis), basis, groups))
    assert sum(test.p < 0.05 for test in tests) >= 140
    assert sum(test.ci[0] < 0.6 < test.ci[1] for test in tests) >= 184
    assert all((test.p < 0.05) == (test.ci[0] * test.ci[1] > 0) for test in tests)


@pytest.fixture
def grouped():
    rng, groups = np.random.default_rng(1), np.repeat(range(10), 3)
    return groups, {
        "model": [f"m{group}" for group in groups],
        "loc": rng.integers(500, 900, 30),
        "pass_rate": rng.random(30),
    }


def test_p_values_are_withheld_with_a_reason(table, grouped):
    groups, columns = grouped
    metrics = {"same": [7] * 30, "twice_loc": columns["loc"] * 2, "three": (groups < 3) * 1, "four": (groups < 4) * 1}
    found = by_metric(table(columns | metrics | {"never": [""] * 30}))
    assert {name: entry.withheld for name, entry in found.items()} == {
        "loc": None,
        "four": None,
        "same": "constant",
        "twice_loc": "fully determined by loc",
        "three": "too few groups differ from the rest: 3, under 4",
        "never": "not measured for any candidate",
    }
    assert all((entry.p is None) == bool(entry.withheld) for entry in found.values())
    assert found["same"].r is None
    assert found["three"].partial_r is not None


def test_too_few_groups(table, grouped):
    groups, columns = grouped
    result = table(columns | {"model": [f"m{group % 3}" for group in groups], "x": range(30)})
    assert result.summary[0].startswith("No p-value can be given (too few groups: 3, under 5).")
    assert table(columns | {"x": range(30)}, group="none").method == "textbook"


def test_group_summaries(table):
    result = table({"model": list("aaab"), "pass_rate": [0.2, 0.4, 0.6, 0.9]}, control="none")
    assert [each.to_dict() for each in result.group_summaries] == [
        {"group": "b", "n": 1, "mean": 0.9, "sd": None, "min": 0.9, "max": 0.9},
        {"group": "a", "n": 3, "mean": 0.4, "sd": 0.2, "min": 0.2, "max": 0.6},
    ]


def test_one_outlier_is_named_and_a_sign_that_needs_it_is_flagged(table):
    steady, rate = list(range(1, 13)), [*np.linspace(0.5, 0.2, 11), 0.75]
    result = table(
        {"pass_rate": rate, "spiked": [*steady[:11], 60], "mirror": [-value for value in rate]}, control="none"
    )
    found = by_metric(result)
    assert (found["spiked"].driver.candidate, found["spiked"].driver.r_without) == ("c0011", pytest.approx(-1))
    assert found["mirror"].driver is None
    assert any("One candidate drives it: without c0011" in sentence for sentence in result.summary)


def test_a_sign_that_depends_on_the_log_scale(table):
    skewed = [1, 2, 4, 8, 16, 32, 64, 5000]
    found = by_metric(table({"pass_rate": [0.6, 0.55, 0.5, 0.3, 0.2, 0.1, 0.05, 0.5], "x": skewed}, control="none"))[
        "x"
    ]
    assert found.r > 0 > found.log_r
    assert found.sign_depends_on == ("log scale",)


def test_only_metrics_that_determine_each_other_are_one_finding(table, frame):
    frame["per_file"] = frame["loc"] / frame["files"]
    found = by_metric(table(frame.to_dict("list")))
    assert {found["files"].same_as, found["per_file"].same_as} in ({None, "files"}, {None, "per_file"})
    assert found["depth"].same_as is found["noise"].same_as is None


def test_metrics_known_for_different_candidates_are_not_one_finding(table, frame):
    columns = frame.to_dict("list")
    columns["files"][0] = 10_000  # An outlier that both share would make them look alike.
    columns["some"] = columns["files"][:20] + ["n/a"] * 10
    found = by_metric(table(columns))
    assert found["files"].same_as is found["some"].same_as is None


def test_an_unknown_value_costs_only_its_own_metric(table, frame):
    columns = frame.to_dict("list")
    columns["files"][0] = "n/a"
    found = by_metric(table(columns))
    assert (found["files"].n, found["depth"].n) == (29, 30)
    assert found["files"].r == pytest.approx(stats.pearsonr(frame.files[1:], frame.pass_rate[1:])[0])


def test_results_do_not_depend_on_row_order_or_units(table, frame):
    frame.insert(0, "candidate", [f"c{index}" for index in frame.index])
    before = by_metric(table(frame.to_dict("list")))["files"]
    changed = frame.sample(frac=1, random_state=1).assign(files=lambda rows: rows.files * 1e100)
    after = by_metric(table(changed.to_dict("list")))["files"]
    assert (after.partial_r, after.p, *after.ci) == pytest.approx((before.partial_r, before.p, *before.ci))
