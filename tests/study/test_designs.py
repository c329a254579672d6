"""Repeated trees, crossed models, fixed effects and lineages."""

import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from statsmodels.formula.api import ols

from archscan.model.errors import UsageError
from archscan.pipeline.study import study
from archscan.report.study import render_study
from archscan.report.study.plots import write_plots
from archscan.report.study.points import SCALE, lineage_nodes, panels
from archscan.studies.statistics import inference
from archscan.studies.statistics.correlation import control_basis, indicators, residual
from archscan.studies.statistics.inference import NormalRatio

REPOSITORY = Path(__file__).parents[2]


def by_metric(result):
    return {entry.metric: entry for entry in result.associations}


def figures(result):
    return {entry.metric: pytest.approx((entry.r, entry.partial_r, entry.p_adjusted)) for entry in result.associations}


def partial_r(fit, term):
    return fit.tvalues[term] / np.sqrt(fit.tvalues[term] ** 2 + fit.df_resid)


@pytest.fixture
def trees():
    rng = np.random.default_rng(4)
    columns = {"loc": rng.integers(500, 9000, 12), "x": rng.normal(size=12), "pass_rate": rng.random(12)}
    return pd.DataFrame({"candidate": [f"h{index:02}" for index in range(12)]} | columns)


@pytest.fixture
def crossed(trees):
    """Twelve trees, each under some of five models. One model ran only one tree."""
    rng = np.random.default_rng(5)
    rows = trees.merge(pd.DataFrame({"model": list("abcde"), "skill": rng.random(5)}), how="cross")
    rows = rows[rows.index % 4 > 0][:44]
    rows = pd.concat([rows, rows[:1].assign(model="lone")])
    return rows.assign(pass_rate=(rows.pass_rate + 3 * rows.pop("skill") + rng.random(45)) / 5)


def test_copies_of_trees_change_no_figure(builds, write):
    folder, scores = builds
    single = study(folder, scores=scores)
    lines = scores.read_text().splitlines()
    for line in lines[1:]:
        name, rate = line.split(",")
        for copy, shift in (("up", 0.02), ("down", -0.02)):
            shutil.copytree(folder / name, folder / f"{name}-{copy}")
            lines.append(f"{name}-{copy},{float(rate) + shift}")
    tripled = study(folder, scores=write("all.csv", "\n".join(lines)))
    assert (tripled.n, tripled.trees, tripled.groups, len(tripled.observations)) == (18, 6, 6, 6)
    assert figures(single) == {key: value.expected for key, value in figures(tripled).items()}
    assert render_study(tripled, "text").startswith("builds: 18 candidates, 6 independent trees;")
    assert "metrics are constant" in tripled.summary[0]


def test_a_table_knows_repeats_by_their_metrics(table, trees):
    copies = pd.concat([trees.assign(candidate=trees.candidate + copy) for copy in "abc"])
    copies["rank"] = copies.pass_rate.rank(method="first")
    result = table(copies.to_dict("list"))
    assert (result.n, result.trees) == (36, 12)
    assert figures(table(trees.to_dict("list"))) == {key: value.expected for key, value in figures(result).items()}


def test_the_cost_of_a_run_hides_no_repeats(table, trees):
    trees = trees.assign(y=trees.x**2)
    copies = pd.concat([trees.assign(candidate=f"{seed}" + trees.candidate, seed=seed) for seed in range(3)])
    result = table(copies.assign(cost=np.arange(36) * 7 % 36).to_dict("list"))
    assert (result.n, result.trees) == (36, 12)
    assert by_metric(result)["x"].p == pytest.approx(by_metric(table(trees.to_dict("list")))["x"].p)
    assert "so they describe its runs: seed, cost." in result.notes[-1]


def test_a_few_columns_about_the_builder_make_no_repeats(table):
    rng = np.random.default_rng(1)
    own = {key: rng.random(30) for key in ("pass_rate", "loc", "a", "b", "c")}
    assert table(own | {key: rng.random(10).repeat(3) for key in ("price", "window", "weights")}).trees == 30


def test_a_slight_curve_in_the_control_is_not_tested(table):
    added = np.arange(12) ** 2
    share = (900 + added) / (5000 + added)
    result = table({"pass_rate": added % 7 / 7, "loc": 5000 + added, "share": share, "bent": added**2})
    assert by_metric(result)["share"].withheld == "all but determined by loc"
    assert by_metric(result)["bent"].p is not None


def test_ties_in_a_coarse_metric_are_no_repeats(table):
    result = table({"pass_rate": np.linspace(0, 1, 30), "flag": [0, 1] * 15, "depth": [1, 2, 3] * 10}, control="none")
    assert result.trees == 30


def test_a_tree_that_two_builders_share_stands_alone(table, trees):
    rows = pd.concat([trees.assign(model=list("aabbccddeeff")), trees[:1].assign(candidate="again", model="f")])
    result = table(rows.to_dict("list"))
    assert (result.n, result.trees, result.groups, result.fixed_effects) == (13, 12, 7, ())


@pytest.mark.parametrize("named", ["by tree", "by row"])
@pytest.mark.parametrize("group", [None, "model"])
def test_a_model_that_crosses_trees_is_held_equal(table, crossed, named, group):
    if named == "by row":
        crossed["candidate"] += crossed.model
    result = table(crossed.to_dict("list"), group=group)
    assert (result.n, result.trees, result.groups, result.controls) == (45, 12, 12, ("loc", "model"))
    assert (set(by_metric(result)), result.method) == ({"loc", "x"}, "cluster-jackknife")
    assert by_metric(result)["x"].partial_r == pytest.approx(
        partial_r(ols("pass_rate ~ x + loc + model", crossed).fit(), "x")
    )
    assert by_metric(result)["loc"].r == pytest.approx(partial_r(ols("pass_rate ~ loc + model", crossed).fit(), "loc"))
    assert "12 independent trees; outcome pass_rate; controlled for loc and model" in render_study(
        result, "text", width=200
    )


def test_a_crossed_study_is_plotted_and_exported_as_it_was_tested(table, crossed, write):
    crossed["model"] = [name.upper() if row % 2 else name for row, name in enumerate(crossed.model)]
    crossed["cost"] = range(45)
    result = table(crossed.to_dict("list"), metrics="x")
    assert len({row["model"] for row in result.rows}) == 6
    entry = by_metric(result)["x"]
    within = panels(result, entry)[1]
    assert np.corrcoef(within.x, within.y)[0, 1] == pytest.approx(entry.partial_r, abs=1e-5)
    assert study(write("again.csv", render_study(result, "csv")), metrics="x").associations == result.associations


def test_the_jackknife_with_fixed_effects_is_that_of_refitting(crossed, monkeypatch):
    def slope(rows):
        return ols("pass_rate ~ x + loc + model", rows).fit().params["x"]

    groups, levels = (pd.factorize(crossed[key])[0] for key in ("candidate", "model"))
    shifts = [slope(crossed[groups != group]) - slope(crossed) for group in set(groups)]
    monkeypatch.setattr(NormalRatio, "tail", lambda self, t: t)
    basis = control_basis(np.column_stack([crossed["loc"], indicators([levels], len(levels))]))
    x, y = (residual(crossed[key].to_numpy(), basis) for key in ("x", "pass_rate"))
    assert inference.jackknife_test(x, y, basis, groups).p == pytest.approx(slope(crossed) / np.linalg.norm(shifts))


def test_a_text_control_is_a_fixed_effect(table, trees):
    trees["language"] = ["go", "Go", "rust", "python"] * 3
    result = table(trees.to_dict("list"), control="loc,language")
    fit = ols("pass_rate ~ x + loc + language", trees.assign(language=trees.language.str.lower())).fit()
    entry = by_metric(result)["x"]
    assert (entry.partial_r, entry.p) == pytest.approx((partial_r(fit, "x"), fit.pvalues["x"]))
    assert (set(by_metric(result)), result.fixed_effects, result.notes) == ({"loc", "x"}, ("language",), ())


def test_cases_under_several_models_are_scored_apart(scored):
    lines = [
        f"{name},{model},{case},{int(model == 'm' or case == 'x')}\n"
        for name in "abc"
        for model in "mn"
        for case in "xy"
    ]
    result = scored("name,model,case,outcome\n" + "".join(lines))
    assert [(row["candidate"], row["model"], row["pass_rate"]) for row in result.rows[:2]] == [
        ("a", "m", 1),
        ("a", "n", 0.5),
    ]


def test_group_names_that_differ_in_case_are_one_group(table, trees):
    assert table(trees.assign(model=["GPT", "gpt", "Opus", "OPUS"] * 3).to_dict("list")).groups == 2


def test_what_restates_the_outcome_is_never_a_finding(table, trees):
    trees = trees.assign(rank=trees.pass_rate.rank(), elo=np.exp(trees.pass_rate), modules=trees.pass_rate.rank())
    found = by_metric(table(trees.to_dict("list"), metrics="rank,elo,modules"))
    assert found["rank"].withheld == found["elo"].withheld == "only restates pass_rate"
    assert found["modules"].evidence == "holds"


def test_a_score_files_columns_are_tested_only_if_named(builds, write):
    rows = "".join(f"b{size},{size / 7},{size % 3},{size > 2},{'soon' if size == 2 else 4},9\n" for size in range(1, 7))
    scores = write("s.csv", "name,pass_rate,cost,valid,steps,loc\n" + rows + "Std dev,0.2,1,,,\n")
    result = study(builds[0], scores=scores)
    assert not {"cost", "valid", "steps", "loc_score"} & {*by_metric(result), *result.rows[0]}
    assert result.unmatched.scores == ()
    assert set(by_metric(study(builds[0], scores=scores, metrics="cost,loc_score"))) == {"loc", "cost", "loc_score"}
    with pytest.raises(UsageError, match="'soon' in column 'steps'"):
        study(builds[0], scores=scores, metrics="steps")


@pytest.fixture
def evolved():
    rng = np.random.default_rng(2)
    rows = [(f"{run}{step}", f"{run}{(step - 1) // 2}" if step else "") for run in "abcdef" for step in range(4)]
    columns = {key: rng.random(24) for key in ("loc", "x", "pass_rate")}
    return pd.DataFrame(rows, columns=["candidate", "parent"]).assign(**columns)


def test_a_lineage_tests_changes(table, evolved, write):
    result = table(evolved.to_dict("list"), parent="parent")
    values, children = evolved.set_index("candidate").drop(columns="parent"), evolved[evolved.parent != ""]
    changes = values.loc[children.candidate] - values.loc[children.parent].to_numpy()
    entry = by_metric(result)["x"]
    assert entry.partial_r == pytest.approx(partial_r(ols("pass_rate ~ x + loc", changes).fit(), "x"))
    assert (result.n, entry.n, entry.groups, result.method) == (24, 18, 6, "cluster-jackknife")
    assert study(write("again.csv", render_study(result, "csv")), parent="parent").associations == result.associations


def test_a_lineage_is_drawn_by_score(table, evolved, tmp_path):
    result = table(evolved.to_dict("list"), parent="parent", metrics="loc")
    nodes = lineage_nodes(result)
    assert [(node.depth, node.line) for node in nodes[:5]] == [(0, 0), (1, 0), (1, 1), (2, 0), (0, 2)]
    assert (nodes[evolved.pass_rate.argmin()].colour, nodes[evolved.pass_rate.argmax()].colour) == (SCALE[0], SCALE[-1])
    assert render_study(result, "html").count('class="descent"') == 18
    write_plots(replace(result, associations=()), tmp_path / "plots")
    assert "generation" in (tmp_path / "plots/lineage.svg").read_text(encoding="utf-8")


def test_a_lost_parent_is_named_and_a_loop_is_refused(table, evolved):
    assert "starts a lineage: a1, a2." in table(evolved[1:].to_dict("list"), parent="parent").notes[0]
    evolved.loc[0, "parent"] = "a3"
    with pytest.raises(UsageError, match="descends from itself"):
        table(evolved.to_dict("list"), parent="parent")


@pytest.mark.parametrize("design", ["Repeated: 30", "Crossed: 15", "Lineages: 16"])
def test_repeats_make_up_no_findings(design):
    benchmark = runpy.run_path(str(REPOSITORY / "benchmarks/study_calibration.py"))
    found = benchmark["rates"](next(name for name in benchmark["DESIGNS"] if name.startswith(design)), 25)
    assert (found["normal"] + found["skewed"]) / 2 <= 0.1 < 0.25 < found["naive"]
    assert found["real"] > 0.6


def test_one_lineage_gives_no_p_value(table, evolved):
    result = table(evolved[:4].assign(a="", b="", c="").to_dict("list"), parent="parent", control="none")
    assert result.summary[0].startswith("No p-value can be given (too few groups: 1, under 5)")
