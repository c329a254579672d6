from pathlib import Path

import archscan
from archscan.measure.gates import mapping

SAMPLE = Path(__file__).parents[2] / "samples" / "harnesses" / "per-tool-copies"


def test_a_fault_in_the_follower_leaves_tools_unknown_and_the_rest_measured(monkeypatch):
    whole = archscan.scan(SAMPLE, cache=False)

    def fail(_machine):
        raise KeyError("odd shape")

    monkeypatch.setattr(mapping, "find_dispatchers", fail)
    partial = archscan.scan(SAMPLE, cache=False)

    assert whole.tools and not partial.tools
    assert partial.metrics["gated_share"] is None
    assert partial.summary == whole.summary
    assert any("unknown" in note and "odd shape" in note for note in partial.notes)
