import pytest
from msgspec.structs import replace

from archscan.model.scan import Summary
from archscan.report.formats import View, render_scans
from archscan.report.published import Position, placings, published

ALL, NONE = "more than all 19 models", "less than all 19 models"
SOME = "more than {} of the 19 models".format
CASES = {
    "in the middle": ((6000, 20, 300.0, 0.195), [SOME(11), SOME(12), SOME(8), SOME(10)]),
    "off both ends": ((20_000, 1, 20_000.0, 0.01), [ALL, NONE, ALL, NONE]),
    "equal is not above": ((1271, 40, 162.4, 0.78), [SOME("none"), SOME(17), SOME("none"), SOME(18)]),
}


@pytest.mark.parametrize(("figures", "expected"), CASES.values(), ids=list(CASES))
def test_placing_among_the_models(scan, figures, expected):
    loc, modules, per_module, share = figures
    size = Summary(
        modules=modules, lines=loc, nonblank=loc, loc=loc, lines_per_module=per_module, largest_module_share=share
    )
    assert [placing.standing for placing in placings(replace(scan({"a.py": "x = 1"}), paper_summary=size))] == expected


def screen(result):
    return render_scans([result], View(width=200), [""])


def test_the_first_screen_compares_with_the_paper_only_under_its_counting(scan):
    files = {"a.py": "# note\n\nx = 1\n", "tests/test_a.py": "y = 2\n"}
    text = screen(scan(files, counting="paper"))
    assert "3 non-blank lines, less than all 19 models" in text
    assert "may not match" in text
    assert "published" not in text
    text = screen(scan(files))
    assert f"Among {len(published())} published harnesses" in text
    assert "1 line of code, fewer than all; the middle half have" in text
    assert "models" not in text


def test_a_script_beside_a_harness_in_another_language_has_no_placing(scan):
    assert placings(scan({"build.py": "x = 1\n", "main.ts": "let a = 1;\nlet b = 2;\n"})) == []


def test_no_python_code_means_no_placing(scan):
    empty = scan({"a.py": ""})
    assert placings(empty) == placings(replace(empty, paper_summary=None)) == []


SENTENCES = {
    0: "none found",
    2: "handled in 2 modules, fewer than most",
    3: "handled in 3 modules",
    6: "handled in 6 modules",
    8: "handled in 8 modules, more than most",
    9: "handled in 9 modules, more than all",
}


@pytest.mark.parametrize(("value", "opening"), SENTENCES.items())
def test_the_position_among_published_harnesses(value, opening):
    others = {f"harness{figure}": figure for figure in range(1, 9)}
    assert Position("paths_modules", value, others).sentence == f"{opening}; the middle half use 3 to 6"
