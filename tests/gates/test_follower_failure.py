from pathlib import Path

import archscan
from archscan.measure.gates import following
from archscan.measure.gates.symbolic import entries

SAMPLE = Path(__file__).parents[2] / "samples" / "harnesses" / "per-tool-copies"


def fail(_):
    raise KeyError("odd shape")


def test_a_fault_in_one_method_is_noted_and_leaves_the_other(monkeypatch):
    whole = archscan.scan(SAMPLE, cache=False)
    monkeypatch.setattr(entries, "converse", fail)
    followed = archscan.scan(SAMPLE, cache=False)

    assert {tool.name: tool.verdict for tool in followed.tools} == {tool.name: tool.verdict for tool in whole.tools}
    assert any("entry point" in note and "odd shape" in note for note in followed.notes)


def test_faults_in_both_leave_tools_unknown_and_the_rest_measured(monkeypatch):
    whole = archscan.scan(SAMPLE, cache=False)
    monkeypatch.setattr(entries, "converse", fail)
    monkeypatch.setattr(following, "find_dispatchers", fail)
    partial = archscan.scan(SAMPLE, cache=False)

    assert whole.tools and not partial.tools
    assert partial.metrics["gated_share"] is None
    assert partial.summary == whole.summary
    assert any("unknown" in note and "odd shape" in note for note in partial.notes)
