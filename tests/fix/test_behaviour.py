"""Programs are run before and after `fix --write`, and must do the same."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
COPY = "LIMIT = 9\n\n\ndef clip(text):\n    text = str(text)\n    return text.strip()[:LIMIT]\n"
SHOW = "\nprint(a.clip('abcdefghijkl'), b.clip('abcdefghijkl'))\n"
TREE = {"a.py": COPY, "b.py": COPY, "main.py": "import a, b" + SHOW}
UTILS = {"utils.py": COPY, "b.py": COPY.replace("strip", "lstrip")}


def main(code):
    return TREE | {"main.py": f"import importlib, sys\nimport a, b\n{code}{SHOW}"}


def installed(script):
    return TREE | {"install.sh": f'set -e\n{script}\ncd "$1" && "$2" -BS main.py\n'}


# The files, and the reason for which the helper stays. None: it is merged.
PROGRAMS = {
    "nothing in the way": (TREE, None),
    "cp list": (installed('cp main.py a.py b.py "$1"'), "install.sh picks modules"),
    "cp in a loop": (installed('for m in main a b; do cp "$m.py" "$1"; done'), "install.sh picks modules"),
    "cp with a narrow glob": (installed('cp [a-z]*.py "$1"'), "install.sh picks modules"),
    "cp list without the existing home": (installed('cp main.py a.py b.py "$1"') | UTILS, "install.sh picks modules"),
    "cp list in Python": (
        installed('"$2" deploy.py "$1"')
        | {"deploy.py": "import shutil, sys\nfor n in ('a.py', 'b.py', 'main.py'): shutil.copy(n, sys.argv[1])"},
        "deploy.py picks modules",
    ),
    "cp of every module": (installed('cp *.py "$1"'), None),
    "cp of the folder": (installed('cp -r . "$1"') | {"README.md": "See a.py."}, None),
    "setattr": (main("for key, value in {'LIMIT': 3}.items(): setattr(a, key, value)"), "main.py may replace"),
    "loop over modules": (main("for m in (a, b): m.LIMIT = 3"), "main.py may replace"),
    "tuple target": (main("a.LIMIT, b.LIMIT = 2, 3"), "main.py may replace"),
    "vars": (main("vars(b).update(LIMIT=3)"), "main.py may replace"),
    "__dict__": (main("b.__dict__['LIMIT'] = 3"), "main.py may replace"),
    "sys.modules": (main("sys.modules['a'].LIMIT = 3"), "main.py may replace"),
    "import_module": (main("setattr(importlib.import_module('b'), 'limit'.upper(), 3)"), "main.py may replace"),
    "setter in another file": (
        main("import config\nconfig.apply(a, LIMIT=3)")
        | {"config.py": "def apply(to, **values):\n    for pair in values.items(): setattr(to, *pair)"},
        "config.py may replace",
    ),
    "own globals": (TREE | {"a.py": COPY + "globals().update(LIMIT=3)\n"}, "through globals()"),
    "read through a variable": (main("for m in (a, b): print(m.LIMIT, getattr(m, 'limit'.upper()))"), None),
    "setattr on something else": (main("class C: pass\nfor key in 'xy': setattr(C, key, 1)\nC.LIMIT = 1"), None),
}


def run(root, scratch):
    scratch.mkdir()
    is_installed = (root / "install.sh").exists()
    command = ["sh", "install.sh", scratch, sys.executable] if is_installed else [sys.executable, "-BS", "main.py"]
    return subprocess.run(command, cwd=root, capture_output=True, check=True).stdout


@pytest.mark.skipif(os.name == "nt", reason="needs sh")
@pytest.mark.parametrize(("files", "reason"), PROGRAMS.values(), ids=list(PROGRAMS))
def test_helpers(make_tree, fix, tmp_path, files, reason):
    root = make_tree(files)
    before = run(root, tmp_path / "before")
    report = fix(root, write=True)
    assert run(root, tmp_path / "after") == before
    assert bool(report.fixed) == (reason is None), report.skipped
    assert reason is None or any(reason in remark.message for remark in report.skipped), report.skipped


NAMESAKES = """
    import io, zipfile
    from pathlib import Path

    class Note:
        def open(self, mode): return mode
        def read_text(self): return "hi"
        def write_text(self, text): return text

    def add(bundle, name):
        with bundle.open(name, mode="w") as out:
            out.write(b"x")

    def show(message):
        return [(file.open("w"), file.read_text(), file.write_text("x")) for file in message["files"]]

    with zipfile.ZipFile(io.BytesIO(), "w") as archive:
        add(archive, "a")
    print(show({"files": [Note()]}), Path("data").read_text())
"""


def test_methods_named_like_file_calls(make_tree, fix, tmp_path):
    root = make_tree({"main.py": NAMESAKES, "data": "text"})
    before = run(root, tmp_path / "before")
    assert [remark.line for remark in fix(root, write=True).fixed] == [18]
    assert run(root, tmp_path / "after") == before


def test_every_sample_gives_the_same_results(tmp_path, fix):
    """results.csv holds the results from before, which tests/samples keeps current."""
    harnesses = shutil.copytree(REPOSITORY / "samples/harnesses", tmp_path / "harnesses")
    changed = {root.name: fix(root, write=True).files for root in harnesses.iterdir()}
    assert "tools/_shared.py" in changed["per-tool-copies"]
    for name in (name for name, files in changed.items() if not files):
        shutil.rmtree(harnesses / name)
    command = [sys.executable, "-B", "-m", "samples.suite", harnesses]
    after = subprocess.run(command, cwd=REPOSITORY, check=True, capture_output=True, encoding="utf-8").stdout
    before = (REPOSITORY / "samples/results.csv").read_text(encoding="utf-8")
    rerun = {line for line in before.splitlines() if changed.get(line.partition(",")[0], True)}
    assert set(after.splitlines()) ^ rerun == set()
