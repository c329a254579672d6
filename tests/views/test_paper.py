import pytest
from msgspec.structs import replace

from archscan.model.scan import Summary
from archscan.report.paper import paper_standing, placings

CASES = {
    "in the middle": ((6000, 20, 300.0, 0.195), ["above 11", "above 12", "above 8", "above 10"]),
    "off both ends": ((20_000, 1, 20_000.0, 0.01), ["above all", "below all", "above all", "below all"]),
    "equal is not above": ((1271, 40, 162.4, 0.78), ["above none", "above 17", "above none", "above 18"]),
}


@pytest.mark.parametrize(("figures", "expected"), CASES.values(), ids=list(CASES))
def test_placing_among_the_models(scan, figures, expected):
    loc, modules, per_module, share = figures
    size = Summary(
        modules=modules, lines=loc, nonblank=loc, loc=loc, lines_per_module=per_module, largest_module_share=share
    )
    assert [placing.standing for placing in placings(replace(scan({"a.py": "x = 1"}), paper_summary=size))] == expected


def test_the_standing_counts_as_the_paper_does_and_gives_the_caveat(scan):
    text = paper_standing(scan({"a.py": "# note\n\nx = 1\n", "tests/test_a.py": "y = 2\n"}))
    assert "19 models" in text
    assert "3 non-blank lines (below all), 2 modules" in text
    assert "may not match" in text


def test_a_script_beside_a_harness_in_another_language_has_no_standing(scan):
    assert paper_standing(scan({"build.py": "x = 1\n", "main.ts": "let a = 1;\nlet b = 2;\n"})) is None


def test_no_python_code_means_no_standing(scan):
    empty = scan({"a.py": ""})
    assert paper_standing(empty) is None
    assert paper_standing(replace(empty, paper_summary=None)) is None
