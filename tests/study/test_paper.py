"""The Doc2Harness tables in samples/ give the figures that the docs quote."""

from pathlib import Path

import pytest

from archscan.pipeline.study import study
from archscan.report.study import render_study

SAMPLES = Path(__file__).parents[2] / "samples"


def test_table_4_correlations(table4):
    found = {entry.metric: entry for entry in table4.associations}
    assert (table4.n, table4.groups, table4.control, table4.method) == (19, 19, "code_lines", "textbook")
    assert found["code_lines"].r == pytest.approx(0.6295, abs=5e-5)
    assert found["code_lines"].partial_r is None
    modules = found["modules"]
    assert (modules.partial_r, modules.p, *modules.leave_one_out) == pytest.approx(
        (-0.4724, 0.0477, -0.5503, -0.3404), abs=5e-5
    )
    assert found["lines_per_module"].partial_r == pytest.approx(0.6137, abs=5e-5)
    assert found["largest_module_pct"].partial_r == pytest.approx(0.1464, abs=5e-5)


def test_table_4_summary(table4):
    [failing] = [sentence for sentence in table4.summary if "does not survive adjustment" in sentence]
    assert "higher modules goes with lower" in failing
    assert any("lines_per_module and modules as one finding" in sentence for sentence in table4.summary)
    assert "not causes" in table4.summary[-1]


def test_the_docs_show_todays_output(table4):
    assert render_study(table4, "text", width=100) in (SAMPLES.parent / "docs/study.md").read_text(encoding="utf-8")


def test_leaderboard_categories(leaderboard):
    assert leaderboard.categories.mean_correlation == pytest.approx(0.522, abs=5e-4)
    assert leaderboard.categories.largest_rank_drift == 16
    assert [entry.metric for entry in leaderboard.associations] == ["other"]
    assert max(row["pass_rate"] for row in leaderboard.rows) == 0.5305


def test_the_sample_harnesses_join_their_results():
    result = study(SAMPLES / "harnesses", scores=SAMPLES / "results.csv", outcome="permissions")
    metrics = {entry.metric for entry in result.associations}
    assert (result.n, result.outcome, result.missing) == (8, "permissions", ())
    assert {"modules", "context_strategy_summarize"} <= metrics
    assert not metrics & {"pass_rate", "passed", "total", "vacuous", "paths"}
