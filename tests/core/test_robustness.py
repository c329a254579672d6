import itertools
import json
import os
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest
import tree_sitter

import archscan
from archscan.extract import parsing
from archscan.extract.front_end import grammar
from archscan.model.evidence import Problem
from archscan.model.settings import Limits
from archscan.pipeline import analysis

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits, signals and file names")

ARCHSCAN = [sys.executable, "-m", "archscan"]
GOOD = {"good.py": "x = 1\n"}
FUNCTIONS = {
    "py": "def f(x):\n    return {}\n",
    "ts": "function f(x) {{ return {} }}\n",
    "js": "function f(x) {{ return {} }}\n",
    "ets": "function f(x) {{ return {} }}\n",
    "go": "package a\nfunc f(x int) int {{ return {} }}\n",
    "rs": "fn f(x: i32) -> i32 {{ {} }}\n",
}


def in_every_language(name, expression):
    return {f"{name}.{suffix}": form.format(expression).encode() for suffix, form in FUNCTIONS.items()}


def limited(name, most):
    import resource

    return lambda: resource.setrlimit(getattr(resource, name), (most, most))


@pytest.fixture
def capped_scan(cli):
    """The JSON of a scan in 2 GB of memory, which must end quietly and count the good file."""

    def run(root, *flags):
        done = cli(root, "--format", "json", "--no-cache", *flags, preexec_fn=limited("RLIMIT_AS", 2 << 30))
        assert (done.returncode, done.stderr) == (0, "")
        found = json.loads(done.stdout)
        assert {module["path"]: module["loc"] for module in found["modules"]}["good.py"] == 1
        return found

    return run


def problems(found):
    return {problem["path"]: problem["message"] for problem in found["problems"]}


@pytest.mark.parametrize("jobs", [1, 2])
def test_files_past_a_limit_are_named_and_the_rest_is_scanned(make_tree, capped_scan, jobs):
    deep = in_every_language("deep", "(\n" * 5000 + "x" + ")\n" * 5000)
    binary = dict.fromkeys(in_every_language("binary", ""), b"\x7fELF\0\0\xff\n" * 40)
    root = make_tree(GOOD | deep | binary)
    expected = dict.fromkeys(deep, "limits.max-nesting") | dict.fromkeys(binary, "NUL byte")
    for suffix in FUNCTIONS:
        with open(root / f"huge.{suffix}", "wb") as huge:
            huge.truncate(70_000_000)
        os.mkfifo(root / f"x.{suffix}")
        expected |= {f"huge.{suffix}": "limits.max-file-mb", f"x.{suffix}": "not a regular file"}
    for manifest in ("pyproject.toml", "archscan.toml", ".gitignore", "package.json", "go.mod", "Cargo.toml"):
        os.mkfifo(root / manifest)
    found = capped_scan(root, "--jobs", jobs)
    assert problems(found).keys() == expected.keys()
    assert all(expected[path] in message for path, message in problems(found).items())
    assert {module["loc"] for module in found["modules"] if module["path"].startswith("huge")} == {None}


def test_a_file_over_the_size_limit_is_not_read_later_either(analyse):
    found = analyse(GOOD | {"huge.py": b"#" * 1_000_001}, limits=Limits(max_file_mb=1))
    assert found.source("huge.py") is None
    assert "huge.py" not in dict(found.tree.reads)


def test_limits_can_be_raised(scan):
    files = {"a.py": "x = " + "[" * 250 + "]" * 250}
    assert scan(files).problems
    assert not scan(files | {"archscan.toml": "limits.max-nesting = 300"}).problems


def long_choices():
    braces = "if (x == 0) { return 0; }" + "".join(f" else if (x == {n}) {{\nreturn {n}; }}" for n in range(3000))
    files = {f"a.{suffix}": form.replace("return ", "").format(braces) for suffix, form in FUNCTIONS.items()}
    return files | {"a.py": "def f(x):\n if x: pass\n" + "".join(f" elif x == {n}: return {n}\n" for n in range(3000))}


LONG = {
    "3,000 elifs": (long_choices(), 3002),
    "a 20,000-term sum": (in_every_language("a", "(" + " +\n        ".join(["x"] * 20_000) + ")"), 1),
    "3,000 chained calls": (in_every_language("a", "(x" + ".\n        g(x)" * 3000 + ")"), 1),
}


@pytest.mark.parametrize(("files", "complexity"), LONG.values(), ids=list(LONG))
def test_long_constructs_are_measured(make_tree, capped_scan, files, complexity):
    found = capped_scan(make_tree(GOOD | files), "--jobs", 1, "--halstead")
    assert problems(found) == {}
    assert {item["path"]: item["complexity"] for item in found["functions"]} == dict.fromkeys(files, complexity)


def test_a_dense_call_graph_with_recursion(make_tree, capped_scan):
    calls = "".join(f"    x = f{number}(x) if x else x\n" for number in range(60))
    source = "".join(f"def f{number}(x):\n{calls}    subprocess.run(x)\n    return x\n" for number in range(60))
    tool = "import subprocess\nfrom langchain.tools import tool\n@tool\ndef shell(x):\n    return f0(x)\n"
    found = capped_scan(make_tree(GOOD | {"a.py": tool + source}))
    assert found["calls"]["exact"] == 60 * 60 + 1
    assert {tool["verdict"] for tool in found["tools"]} <= {"ungated", "unknown"}


def test_a_long_chain_of_star_imports(scan):
    found = scan({f"m{number}.py": f"from m{number + 1} import *\ng()\n" for number in range(500)})
    assert (len(found.edges), found.problems) == (499, ())


def test_loops_of_links_and_names_that_are_not_utf8(make_tree, capped_scan, cli):
    root = make_tree(GOOD | {os.fsdecode(b"caf\xe9/\xff.py"): "import good\n"}, name=os.fsdecode(b"tree\xe9"))
    for link, target in {"a.py": "b.py", "b.py": "a.py", "up": ".."}.items():
        (root / link).symlink_to(target)
    found = capped_scan(root)
    assert (found["name"], found["edges"][0]["source"]) == (r"tree\xe9", r"caf\xe9/\xff.py")
    assert {entry["path"] for entry in found["left_out"]} == {"a.py", "b.py", "up"}
    for format in ("text", "csv", "markdown"):
        assert cli(root, root, "--format", format).returncode == 0


@pytest.mark.parametrize("cache", [False, True])
def test_a_file_that_vanishes_after_the_walk(make_tree, monkeypatch, cache):
    root, discover = make_tree(GOOD | {"gone.py": "y = 2\n"}), analysis.discover

    def walk_then_delete(*arguments):
        tree = discover(*arguments)
        (root / "gone.py").unlink()
        return tree

    monkeypatch.setattr(analysis, "discover", walk_then_delete)
    found = archscan.scan(root, cache=cache)
    assert [(module.path, module.loc) for module in found.modules] == [("gone.py", None), ("good.py", 1)]
    assert [problem.path for problem in found.problems] == ["gone.py"]


@pytest.mark.parametrize("arguments", [["."], [".", "--format", "json"], ["--version"], ["--help"], ["explain"]])
def test_a_closed_pipe_is_quiet_and_a_full_disk_is_one_line(make_tree, cli, arguments):
    def run(sink):
        command = [*ARCHSCAN, *arguments]
        return subprocess.run(command, cwd=make_tree(GOOD), stdout=sink, stderr=subprocess.PIPE, text=True, check=False)

    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed, open("/dev/full", "wb") as full:
        assert run(closed).stderr == ""
        done = run(full)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "No space left" in done.stderr


def test_output_that_does_not_fit_leaves_the_old_file(make_tree, cli, tmp_path):
    folder = make_tree({"scan.json": "old"}, name="results")
    done = cli(make_tree(GOOD), "-o", folder / "scan.json", preexec_fn=limited("RLIMIT_FSIZE", 500))
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert {path.name: path.read_text(encoding="utf-8") for path in folder.iterdir()} == {"scan.json": "old"}


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_ctrl_c_is_quiet_and_leaves_nothing(make_tree, cli, tmp_path, interruptible, jobs):
    root = make_tree({f"m{number}.py": "def f(x):\n    return g(x)\n" * 3000 for number in range(60)})
    # Opening a pipe waits for its reader, which shows that archscan is under way.
    os.mkfifo(settings := tmp_path / "settings.toml")
    command = [*ARCHSCAN, root, "--jobs", jobs, "--config", settings, "-o", tmp_path / "scan.json"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, **interruptible) as run:
        settings.write_bytes(b"")
        time.sleep(0.4)
        os.killpg(run.pid, signal.SIGINT)
        assert (run.communicate(timeout=60)[1], run.returncode) == (b"", 130)
    assert not (tmp_path / "scan.json").exists()


CONSOLES = {
    "GBK": ({"PYTHONIOENCODING": "gbk"}, "订单".encode("gbk") + rb"\U0001f600.py"),
    "ASCII": ({"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}, rb"\u8ba2\u5355\U0001f600.py"),
}


@pytest.mark.parametrize(("console", "shown"), CONSOLES.values(), ids=list(CONSOLES))
def test_text_follows_the_console_and_json_stays_utf8(make_tree, cli, console, shown):
    root = make_tree(
        {"订单😀.py": "x = 1\n", "旧.py": "x = 1\nx = 2\n", "草.py": "x = 1\nx = 2\n", ".gitignore": "旧.py"}
    )
    command, environment = [*ARCHSCAN, root, "--exclude", "草.py"], os.environ | console
    assert shown in subprocess.check_output(command, env=environment)
    found = json.loads(subprocess.check_output([*command, "--format", "json"], env=environment).decode())
    assert [module["path"] for module in found["modules"]] == ["订单😀.py"]


def test_a_fault_of_our_own_is_one_line(make_tree):
    script = "from archscan.measure import size; size.summarize = None; from archscan.cli.main import main; main()"
    command = [sys.executable, "-c", script, make_tree(GOOD)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (3, "", 1)
    assert "internal error at archscan." in done.stderr
    debugged = subprocess.run(command, capture_output=True, env=os.environ | {"ARCHSCAN_DEBUG": "1"}, check=False)
    assert b"Traceback" in debugged.stderr


@pytest.mark.parametrize("extension", ["go", "js", "ts", "ets"])
def test_many_unclosed_comments_are_refused_but_globs_are_not(scan, extension):
    opening = "package main\n" if extension == "go" else "let first\n"
    globs = "".join(f'var g{n} = "src/*" // not /* a comment\n' for n in range(2000))
    files = {"open": "/* a\n" * 20_000, "closed": "/* a\n" * 20_000 + "*/\n", "globs": globs}
    result = scan({f"{name}.{extension}": opening + text for name, text in files.items()})
    assert [(problem.path, problem.message) for problem in result.problems] == [
        (f"open.{extension}", "comments opened with /* from line 2 on are never closed; not parsed")
    ]


def test_parsing_stops_at_its_time_limit(make_tree, monkeypatch):
    """The clock ticks with each piece of source that the parser asks for."""
    monkeypatch.setattr(parsing, "time", SimpleNamespace(thread_time=itertools.count().__next__))
    scan = archscan.scan(make_tree(GOOD | {"slow.py": "x = 1\n" * 20_000}), cache=False)
    assert scan.problems == (Problem("slow.py", "parsing was stopped after 10 seconds; not parsed"),)
    assert [(module.loc, module.lines) for module in scan.modules] == [(1, 1), (None, 20_000)]


def test_an_unreadable_tree_among_several_costs_only_its_row(make_tree, here, tmp_path):
    root = make_tree(GOOD)
    done = here(tmp_path / "gone", root, "--format", "json")
    assert [scan["name"] for scan in json.loads(done.stdout)] == [root.name]
    assert (done.returncode, done.stderr.count("\n"), "gone: no such file" in done.stderr) == (2, 1, True)


def test_a_missing_file_among_several_leaves_the_others_linted(make_tree, here):
    root = make_tree(GOOD | {"bad.py": "def (:\n"})
    done = here("lint", root / "gone.py", root / "bad.py", "--format", "json")
    assert "syntax-error" in {finding["rule"] for finding in json.loads(done.stdout)["findings"]}
    assert (done.returncode, "gone.py: no such file" in done.stderr) == (2, True)


@pytest.mark.parametrize("reads", [1, 2, 30])
def test_ctrl_c_while_the_parser_reads_is_not_lost(monkeypatch, reads):
    calls = itertools.count()

    def clock():
        if next(calls) == reads:
            signal.raise_signal(signal.SIGINT)
        return 0

    monkeypatch.setattr(parsing.time, "thread_time", clock)
    parser = tree_sitter.Parser(grammar("tree_sitter_python:language"))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            parsing.timed_parse(parser, b"def f(x):\n    return g(x)\n" * 6000)
    finally:
        signal.signal(signal.SIGINT, previous)
