import json

import pytest

import archscan
from archscan.model.errors import UsageError
from archscan.pipeline.project import project_of

PROJECT = {
    "install.sh": "true\n",
    "archscan.toml": "lint.select = ['unresolved-import', 'missing-encoding', 'contract-*']",
    "agent/__init__.py": "",
    "agent/loop.py": "from agent.tools import gone\nfrom agent.tools import run\n",
    "agent/tools.py": "import agent.nowhere\nrun = open('a', 'w').write(agent.messages)\n",
    "agent/clean.py": "from . import tools\n",
    "tests/test_loop.py": "open('a')\n",
}
# The file that is given comes first.
ROOTS = {
    "manifest": (["x/agent/a.py", "x/pyproject.toml"], "x"),
    "a candidate in a repository": (["x/agent/a.py", "x/install.sh", "pyproject.toml"], "x"),
    "an installer among the scripts": (["scripts/a.py", "scripts/install.sh", "go.mod"], ""),
    "a module named setup": (["agent/a.py", "agent/setup.py", "agent/__init__.py", "requirements.txt"], ""),
    "a workspace": (["packages/x/a.ts", "packages/x/package.json", "pnpm-workspace.yaml"], ""),
    "only packages": (["x/src/agent/ui/a.py", "x/src/agent/ui/__init__.py", "x/src/agent/__init__.py"], "x"),
    "only a main": (["x/tools/a.py", "x/main.py"], "x"),
    "left out by the project around it": (["vendor/x/a.py", "vendor/x/b.py", "pyproject.toml"], "vendor/x"),
    "alone": (["x/a.py"], None),
}


@pytest.mark.parametrize(("names", "expected"), ROOTS.values(), ids=list(ROOTS))
def test_the_project_of_a_file(make_tree, names, expected):
    root = make_tree(dict.fromkeys(names, ""))
    assert project_of([root / names[0]]) == (None if expected is None else root / expected)


def places(findings):
    return [(finding.path, finding.line) for finding in findings]


def test_a_file_is_judged_within_its_project(make_tree):
    root = make_tree(PROJECT)
    report = archscan.lint(root / "agent/loop.py")
    assert (places(report.findings), report.failed) == ([("agent/loop.py", 1)], True)
    clean = archscan.lint(root / "agent/clean.py", profile="doc2harness")
    assert (clean.findings, clean.failed) == ((), False)
    assert archscan.lint(root / "agent/clean.py").notes == ("The project's other files have 2 errors.",)
    assert places(archscan.lint(root / "tests/test_loop.py").findings) == [("tests/test_loop.py", 1)]


def test_several_files_from_a_folder_inside(make_tree, command, monkeypatch):
    monkeypatch.chdir(make_tree(PROJECT) / "agent")
    found = json.loads(command("lint", "tools.py", "clean.py", "../install.sh", "-f", "json"))["findings"]
    assert [(each["path"], each["line"]) for each in found] == [("agent/tools.py", 1), ("agent/tools.py", 2)]
    assert "  ../agent/tools.py:2: " in command("lint", "tools.py")


def test_a_file_that_is_not_checked_is_named(make_tree):
    root = make_tree(PROJECT)
    (problem,) = archscan.lint(root / "agent/loop.py", exclude=["loop.py"]).problems
    assert (problem.path, problem.message) == ("agent/loop.py", "left out of the project (excluded)")
    assert "no source code" in archscan.lint(root / "install.sh").problems[0].message


def test_a_baseline_for_one_file_keeps_the_others(make_tree, tmp_path):
    root, saved = make_tree(PROJECT), tmp_path / "baseline.json"
    archscan.lint(root / "agent/loop.py", write_baseline=saved)
    assert {finding.path for finding in archscan.lint(root, baseline=saved).findings} == {"agent/tools.py"}
    archscan.lint(root / "agent/tools.py", write_baseline=saved)
    assert archscan.lint(root, baseline=saved).findings == ()


def test_a_lone_file_is_not_blamed_for_its_unseen_neighbours(make_tree):
    report = archscan.lint(make_tree({"a.py": "from .b import c\nopen('a')"}) / "a.py")
    assert [finding.rule for finding in report.findings] == ["missing-encoding"]


def test_what_is_no_set_of_one_projects_files_is_refused(make_tree, command):
    one, two = make_tree(PROJECT, "one"), make_tree(PROJECT, "two")
    for other, said in ((two / "agent/loop.py", "not in one project"), (one, "by itself")):
        with pytest.raises(UsageError, match=said):
            command("lint", one / "agent/loop.py", other)
    with pytest.raises(UsageError, match="no such file"):
        command("lint", one / "x", one / "y")
