import pytest
from msgspec.structs import replace

from archscan.measure.excerpts import with_excerpts
from archscan.model.findings import Finding
from archscan.pipeline.scan import measure

NUMBERED = "".join(f"x{number} = 0\n" for number in range(1, 41))


def kept(analysis, path, *lines):
    findings = tuple(Finding(rule="stub", severity="error", path=path, line=line, message="") for line in lines)
    excerpts = with_excerpts(analysis, replace(measure(analysis, "tree"), findings=findings)).excerpts
    return [(excerpt.first_line, excerpt.lines) for excerpt in excerpts]


RANGES = {
    "near places merge": ((10, 14), [(7, 22)]),
    "far places do not": ((1, 39), [(1, 9), (36, 40)]),
    "past the end": ((99,), []),
}


@pytest.mark.parametrize(("lines", "expected"), RANGES.values(), ids=list(RANGES))
def test_the_lines_around_evidence(analyse, lines, expected):
    runs = [(first, tuple(f"x{number} = 0" for number in range(first, last + 1))) for first, last in expected]
    assert kept(analyse({"a.py": NUMBERED}), "a.py", *lines) == runs


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_encodings_and_line_ends_keep_the_numbering(analyse, encoding):
    analysis = analyse({"a.py": "a = 'é'\r\n\x0c\r\nb = 2".encode(encoding)})
    assert kept(analysis, "a.py", 3) == [(1, ("a = 'é'", "\x0c", "b = 2"))]


def test_only_the_line_itself_is_kept_outside_modules(analyse):
    analysis = analyse({"a.py": "", ".env": "REAL=secret\nMODEL=small\n"})
    assert kept(analysis, ".env", 2) == [(2, ("MODEL=small",))]


def test_a_file_that_changed_since_gives_no_excerpt(analyse):
    analysis = analyse({"a.py": NUMBERED})
    (analysis.tree.root / "a.py").write_text("y = 1\n", encoding="utf-8")
    assert kept(analysis, "a.py", 1) == []
