import json
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

import archscan.api
from archscan.comparison.tools import pair_tools
from archscan.model.text import printable
from archscan.model.tools import Tool
from archscan.pipeline.compare import compare
from archscan.report.comparison import render_comparison

SAMPLES = Path(__file__).parents[2] / "samples" / "harnesses"


def swallows(name):
    return f"def {name}(x):\n    try:\n        x.{name}.authorize()\n    except Exception:\n        pass\n"


BASE = {
    "main.py": "import a\nimport b\n",
    "a.py": "import b\n" + swallows("load") + "def save(x):\n    return x\n",
    "b.py": "def helper():\n    return 1\n",
}
RING = {"main.py": "import a\nimport b\nimport c\n", "a.py": "import b\n", "b.py": "import c\n", "c.py": "import a\n"}
MOVED = {"main.py": "import z\nimport b\n", "a.py": None}


@pytest.fixture
def trees(make_tree):
    """B is A with `edits`, in which None deletes a file."""

    def make(files, edits):
        edited = {path: text for path, text in (files | edits).items() if text is not None}
        return make_tree(files, "old"), make_tree(edited, "new")

    return make


@pytest.fixture
def compared(trees):
    return lambda files, edits, **options: compare(*map(archscan.api.scan, trees(files, edits)), **options)


REGRESSIONS = {
    "nothing changed": (BASE, {}, []),
    "lines shifted": (BASE, {"a.py": "x = 1\n" * 9 + BASE["a.py"]}, []),
    "file renamed": (BASE, MOVED | {"z.py": BASE["a.py"]}, []),
    "file renamed and edited": (BASE, MOVED | {"z.py": "x = 1\n" + BASE["a.py"]}, []),
    "function renamed": (BASE, {"a.py": BASE["a.py"].replace("load", "read")}, []),
    "function moved": (BASE, {"a.py": "import b\n", "b.py": BASE["b.py"] + swallows("load")}, []),
    "fault fixed": (BASE, {"a.py": "import b\n"}, []),
    "a second fault above the first": (BASE, {"a.py": swallows("new") + BASE["a.py"]}, [("finding", "a.py", 4)]),
    "one fixed, another made": (BASE, {"a.py": "import b\n", "b.py": swallows("other")}, [("finding", "b.py", 4)]),
    "new cycle": (BASE, {"b.py": "import a\n" + BASE["b.py"]}, [("cycle", "a.py", 1)]),
    "lazy import back": (BASE, {"b.py": "def helper():\n    import a\n    return a\n"}, []),
    "cycle shrinks": (RING, {"c.py": "import b\n"}, []),
    "cycle grows": (RING, {"c.py": "import d\n", "d.py": "import a\n"}, [("cycle", "a.py", 1)]),
    "cycle allowed by settings": (
        BASE,
        {"b.py": "import a\n", "pyproject.toml": '[tool.archscan.lint]\nignore = ["import-cycle"]\n'},
        [],
    ),
}


@pytest.mark.parametrize(("files", "edits", "expected"), REGRESSIONS.values(), ids=list(REGRESSIONS))
def test_regressions(compared, files, edits, expected):
    found = compared(files, edits, versions=True).changes.regressions
    assert [(worse.kind, worse.path, worse.line) for worse in found] == expected


def test_a_file_that_no_longer_parses_is_one_regression(compared):
    found = compared(BASE, {"b.py": BASE["b.py"] + "x = (\n"}, versions=True).changes.regressions
    assert [worse.path for worse in found] == ["b.py"]


def test_a_further_copy_is_a_regression_and_one_fewer_is_not(trees):
    helper = "def tidy(x):\n" + "".join(f"    if x > {n}:\n        print(x, {n})\n" for n in range(8))
    files = {"main.py": "import a, b\n", "a.py": helper, "b.py": helper}
    two, three = map(archscan.api.scan, trees(files, {"main.py": "import a, b, c\n", "c.py": helper}))
    assert ["duplicate-helper" in worse.message for worse in compare(two, three).changes.regressions] == [True]
    assert compare(three, two).changes.regressions == ()


def test_changes_list_modules_edges_and_cycles(compared):
    edits = {"main.py": "import a\nimport z\nimport n\n", "c.py": None, "b.py": "x = 1\n", "n.py": "y = 2\n"}
    files = RING | {"y.py": "import b\n"}
    changes = compared(files, edits | {"y.py": None, "z.py": "import b\n"}, versions=True).changes
    assert (changes.modules.added, changes.modules.removed, changes.moved) == (("n.py",), ("c.py",), {"y.py": "z.py"})
    assert changes.edited == ("b.py", "main.py")
    assert {(edge.source, edge.target) for edge in changes.edges.added} == {("main.py", "n.py"), ("main.py", "z.py")}
    assert len(changes.edges.removed) == 4
    assert (changes.cycles.added, changes.cycles.removed) == ((), (("a.py", "b.py", "c.py"),))


def test_the_same_file_names_do_not_make_versions(compared):
    assert (
        compared(BASE, {"a.py": "def one():\n    return 1\n" * 9, "b.py": "def two():\n    return 2\n"}).changes is None
    )


def tool(name):
    return Tool(name=name, verdict="gated", path="tools.py", line=1, reason="")


PAIRINGS = {
    "spelling": (
        ["WebFetch", "read_file"],
        ["web_fetch", "FileReadTool"],
        {("WebFetch", "web_fetch"), ("read_file", "FileReadTool")},
    ),
    "purpose": (["bash"], ["run_command"], {("bash", "run_command")}),
    "the same name first": (["shell", "bash"], ["bash"], {("bash", "bash"), ("shell", None)}),
    "unrelated": (["read", "名前"], ["write", "他"], {("read", None), ("名前", None), (None, "write"), (None, "他")}),
}


@pytest.mark.parametrize(("a", "b", "expected"), PAIRINGS.values(), ids=list(PAIRINGS))
def test_tools_are_paired(sample, a, b, expected):
    pairs = pair_tools(*(replace(sample("layered"), tools=tuple(map(tool, names))) for names in (a, b)))
    assert {(pair.a and pair.a.name, pair.b and pair.b.name) for pair in pairs} == expected


def test_a_lost_gate_fails_the_job_and_the_report_is_still_written(here, tmp_path):
    new = shutil.copytree(SAMPLES / "layered", tmp_path / "new")
    loop = new / "agent" / "loop.py"
    loop.write_text(loop.read_text(encoding="utf-8").replace('return "Permission denied."', "pass"), encoding="utf-8")
    saved, report = tmp_path / "old.json", tmp_path / "report.md"
    here(SAMPLES / "layered", "-o", saved)
    assert here("compare", saved, new).returncode == 0
    assert here("compare", saved, new, "--fail-on-regression", "-o", report).returncode == 1
    assert "was gated and is now ungated for what the model chooses" in report.read_text(encoding="utf-8")
    assert "with no permission check" not in report.read_text(encoding="utf-8").partition("|")[0]
    assert here("compare", new, saved, "--fail-on-regression").returncode == 0


def test_across_languages(here, make_tree):
    script = make_tree({"main.ts": 'import "./b";\n', "b.ts": "export const x = 1;\n"})
    result = json.loads(here("compare", SAMPLES / "layered", script, "--format", "json").stdout)
    assert result["schema"] == "archscan.compare/1"
    assert (result["b"]["languages"], result["metrics"]["modules"]["b"], result["changes"]) == (["typescript"], 2, None)
    assert [home["path"] for home in result["concerns"]["permissions"]["a"]["homes"]] == ["agent/permissions.py"]
    assert {pair["b"] for pair in result["tools"]} == {None}
    assert "languages differ" in result["notes"][0]


BAD_USE = {
    "format": (["--format", "dot"], "--format cannot be 'dot'"),
    "flags": (["--fail-on-regression", "--no-versions"], "Leave out --no-versions"),
    "counting": (["--counting", "paper"], "same --counting"),
}


@pytest.mark.parametrize(("flags", "cause"), BAD_USE.values(), ids=list(BAD_USE))
def test_bad_use(here, scan, tmp_path, flags, cause):
    saved = tmp_path / "old.json"
    saved.write_text(scan(BASE).to_json(), encoding="utf-8")
    done = here("compare", saved, tmp_path / "candidate", *flags)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


@pytest.fixture
def hostile(compared, hostile_files):
    result = compared({"base.py": "x = 1\n"}, hostile_files, versions=True)
    return replace(result, a=replace(result.a, name="a|b\x1b[2J<img src=x>"))


def test_names_stay_text_in_the_terminal_and_markdown(hostile):
    assert "\x1b" not in render_comparison(hostile, "text")
    markdown = render_comparison(hostile, "markdown")
    assert not any(raw in markdown for raw in ("\x1b", "<img", "<!--", "a|b", "[red]", "`c`"))
    assert "&lt;img src=x onerror=alert(1)&gt;.py" in markdown


def test_names_stay_text_on_the_page(hostile, hostile_names, open_page):
    page = open_page(render_comparison(hostile, "html"))
    modules = page.locator("#changes details", has_text="New modules")
    modules.locator("summary").click()
    assert sorted(modules.locator("li").all_inner_texts()) == sorted(map(printable, hostile_names))
    assert page.locator("img").count() == 0


@pytest.mark.parametrize("width", [1280, 390])
def test_the_page_sets_concerns_side_by_side(command, open_page, barriers, width):
    page = open_page(command("compare", SAMPLES / "layered", SAMPLES / "per-tool-copies", "--format", "html"), width)
    cells = page.locator("th:visible, td:visible").evaluate_all(
        "(all) => all.map((cell) => cell.getBoundingClientRect())"
    )
    assert max(cell["right"] for cell in cells) <= width
    assert barriers(page) == []
    one_home, copies = page.locator("#concerns tr", has=page.get_by_text("paths", exact=True)).locator("td").all()
    assert "home agent/workspace.py" in one_home.inner_text()
    assert (one_home.bounding_box()["y"] == copies.bounding_box()["y"]) == (width > 390)
    assert "no home" in copies.inner_text()
    assert copies.locator(".spread i").count() > one_home.locator(".spread i").count() == 1
