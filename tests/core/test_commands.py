import csv
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import archscan
from archscan.report.formats import FORMATS, View, render_scans

REPOSITORY = Path(__file__).parents[2]
SAMPLES = REPOSITORY / "samples/harnesses"
SAVED = REPOSITORY / "tests/fixtures/scan-1.json"

REFUSALS = {
    "a missing path": (["nowhere"], "nowhere: no such file or folder. Give"),
    "a misspelt command": (["lnt", "ok"], "Did you mean 'lint'?"),
    "a file that is not source": (["docs/notes.txt"], "not a source file"),
    "a folder with no source": (["docs"], "no source files found"),
    "only tests": (["checks"], "Add --include-tests"),
    "everything excluded": (["ok", "--exclude", "*.py"], "Exclude less"),
    "paper counting with no Python": (["web", "--counting", "paper"], "no .py file"),
    "an unknown format": (["ok", "--format", "jsn"], "Did you mean 'json'?"),
    "an unknown concern": (["ok", "--concern", "path"], "Did you mean 'paths'?"),
    "one page for two trees": (["ok", "web", "--format", "html"], "shows one tree"),
    "missing settings": (["ok", "--config", "none.toml"], "none.toml: cannot be read"),
    "a missing output folder": (["ok", "-o", "no/out.json"], "cannot be written"),
}


@pytest.mark.parametrize(("arguments", "message"), REFUSALS.values(), ids=list(REFUSALS))
def test_bad_input_gets_one_line(make_tree, here, monkeypatch, arguments, message):
    root = make_tree({"ok/a.py": "x = 1", "web/a.ts": "let a;", "docs/notes.txt": "", "checks/test_a.py": ""})
    monkeypatch.chdir(root)
    done = here(*arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


def test_an_exclude_that_does_nothing_is_pointed_out(make_tree, here):
    root = make_tree({"a.py": "", "gen/b.py": ""})
    assert "left out no source" in here(root, "--exclude", "candidate/gen").stderr
    assert here(root, "--exclude", "gen").stderr == ""


def test_several_trees_give_one_row_each(make_tree, here, monkeypatch):
    root = make_tree({"one/agent/a.py": "x = 1", "two/agent/a.py": "x = 1\ny = 2", "=x/a.py": "def f(:"})
    trees = ["one/agent", "two/agent", "=x"]
    monkeypatch.chdir(root)
    rows = list(csv.DictReader(here(*trees, "--format", "csv").stdout.splitlines()))
    assert [(Path(row["candidate"]), row["loc"], row["problems"]) for row in rows] == [
        (Path("one/agent"), "1", "0"),
        (Path("two/agent"), "2", "0"),
        (Path("'=x"), "1", "1"),
    ]
    assert rows[0]["max_complexity"] == ""
    assert len(json.loads(here(*trees, "--format", "json").stdout)) == 3
    monkeypatch.setenv("COLUMNS", "50")
    narrow = here(*trees).stdout
    assert max(map(len, narrow.splitlines())) <= 50
    assert "=x (1)" in narrow


@pytest.mark.parametrize("width", [100, 80, 50])
def test_the_first_screen_fits_and_names_places(width):
    scan = archscan.scan(SAMPLES / "per-tool-copies")
    text = render_scans([scan], View(width=width), ["."])
    assert max(map(len, text.splitlines())) <= width
    assert width < 100 or len(text.splitlines()) <= 44
    worst = max(scan.functions, key=lambda function: function.complexity)
    flowed = " ".join(text.split())
    for claim in (
        f"{scan.summary.loc} lines of code",
        f"{worst.path}:{worst.line}",
        "published harnesses",
        "ungated (model's choice: edit_file",
    ):
        assert claim in flowed
    coloured = render_scans([scan], View(width=width, colour=True), ["."])
    assert coloured != text
    assert re.sub(r"\x1b\[\d+m", "", coloured) == text


def test_the_first_screen_says_what_it_does_not_know(scan):
    found = scan({"a.py": "import b", "b.py": "import a\nx = = 1", "tests/t.py": ""})
    text = " ".join(render_scans([found], View(), ["."]).split())
    for claim in ("a.py:1 imports b.py", "b.py: syntax error at line 2", "tests (tests)", "no gate was judged"):
        assert claim in text


def test_names_stay_text(scan):
    found = scan({"<b>[x](y)*.py": "def f(): pass"})
    assert r"&lt;b&gt;\[x\](y)\*.py" in render_scans([found], View("markdown"), ["."])


def test_a_plain_scan_loads_no_heavy_library(make_tree, cli):
    done = cli(make_tree({"a.py": "import b", "b.py": ""}), env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "tree_sitter" in loaded
    assert loaded.isdisjoint({"numpy", "scipy", "networkx", "libcst", "radon", "jinja2", "matplotlib", "tabulate"})


def test_the_api_returns_what_the_commands_print(here):
    a, b = SAMPLES / "layered", SAMPLES / "lying-flag"
    assert archscan.scan(a).to_json() == here(a, "--format", "json").stdout
    assert archscan.lint(b).to_dict() == json.loads(here("lint", b, "--format", "json").stdout)
    compared = archscan.compare(a, archscan.scan(b))
    assert isinstance(compared, archscan.Comparison)
    assert compared.to_dict() == json.loads(here("compare", a, b, "--format", "json").stdout)
    assert archscan.study(REPOSITORY / "samples/doc2harness-table4.csv", control="none").n == 19


def test_the_api_is_whole_and_lazy(cli):
    assert all(getattr(archscan, name) for name in archscan.__all__)
    assert not hasattr(archscan, "scna")
    assert cli("--version").stdout == f"archscan {archscan.__version__}\n"
    script = "import archscan, sys; print('msgspec' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


@pytest.mark.parametrize("format", FORMATS)
def test_a_scan_saved_in_format_1_still_opens(format):
    saved = archscan.scan(SAVED)
    assert (saved.name, saved.summary.modules) == ("lying-flag", len(saved.modules))
    assert ("lying-flag" if format == "csv" else "tools.py") in render_scans([saved], View(format), ["."])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_saving_loses_nothing(tmp_path, encoding):
    scan = archscan.scan(SAMPLES / "layered", excerpts=True)
    (tmp_path / "scan.json").write_text(scan.to_json(), encoding=encoding)
    assert archscan.scan(tmp_path / "scan.json") == scan


UNREADABLE = {
    '{"schema": "archscan.scan/2"}': "saved in format archscan.scan/2.*Upgrade archscan",
    '{"schema": "archscan.lint/1"}': "not a saved scan",
    '{"schema": "archscan.scan/1", "name": "a"}': "damaged.*summary",
    '{"schema": "archscan.scan/1", "na': "not valid JSON",
    "[{}, {}]": "several trees",
}


@pytest.mark.parametrize(("text", "message"), UNREADABLE.items())
def test_other_json_is_refused(make_tree, text, message):
    with pytest.raises(archscan.UsageError, match=message):
        archscan.scan(make_tree({"a.json": text}) / "a.json")


def test_a_saved_scan_cannot_be_counted_again():
    with pytest.raises(archscan.UsageError, match="saved without --counting paper"):
        archscan.scan(SAVED, counting="paper")
