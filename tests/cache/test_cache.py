import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import archscan
from archscan.pipeline import extraction
from archscan.pipeline import scan as scanning

REPOSITORY = Path(__file__).parents[2]
FILES = {
    "a.py": "import b\n\ndef run(name):\n    return b.locate(name)\n",
    "b.py": "from pathlib import Path\n\ndef locate(name):\n    return Path(name).expanduser().resolve()\n",
    "c.ts": "export function pick(x: number) { return x ? 1 : 2; }\n",
    "broken.py": "def broken(:\n",
}


@pytest.fixture
def tree(make_tree):
    return make_tree(FILES)


@pytest.fixture
def extracted(monkeypatch):
    """Returns the paths that were parsed since it was last called."""
    paths, extract = [], extraction.outline_file
    monkeypatch.setattr(extraction, "outline_file", lambda path, *rest: paths.append(path) or extract(path, *rest))

    def drain():
        found, paths[:] = set(paths), []
        return found

    return drain


def entries(folder):
    return sorted(path for path in (folder / "facts").rglob("*") if path.is_file())


@pytest.mark.parametrize("sample", sorted((REPOSITORY / "samples/harnesses").glob("*/")), ids=lambda path: path.name)
@pytest.mark.parametrize("command", [archscan.scan, archscan.lint], ids=["scan", "lint"])
def test_results_are_equal_without_it_and_when_empty_and_when_full(command, sample, private_cache):
    expected = command(sample, cache=False).to_json()
    assert command(sample).to_json() == command(sample).to_json() == expected
    shutil.rmtree(private_cache / "results")
    assert command(sample).to_json() == expected


@pytest.fixture
def measured(monkeypatch):
    """Returns how often a tree was measured since it was last called."""
    calls, measure = [], scanning.measure
    monkeypatch.setattr(scanning, "measure", lambda *given: calls.append(1) or measure(*given))
    return lambda: len([calls.pop() for _ in calls[:]])


@pytest.mark.parametrize("command", [archscan.scan, archscan.lint], ids=["scan", "lint"])
def test_an_unchanged_tree_is_measured_once(command, tree, measured):
    command(tree)
    os.utime(tree / "a.py", (1, 1))
    command(tree)
    assert measured() == 1


PROJECT = {
    "pyproject.toml": '[project]\nname = "app"\ndependencies = ["rich"]\n',
    "app/__init__.py": "",
    "app/main.py": "import rich\nfrom app import util\n",
    "app/util.py": "x = 1\n",
    "tests/test_util.py": "x=1\n\n\n\n\n",
}
CHANGES = {
    "a module": (archscan.scan, "app/util.py", "x =(1\n"),
    "a manifest": (archscan.lint, "pyproject.toml", PROJECT["pyproject.toml"].replace("rich", "ruff")),
    "a file that is left out": (archscan.scan, "tests/test_util.py", "x=1\ny=2\n"),
    "a new file": (archscan.scan, "tests/test_main.py", "x = 1\n"),
}


@pytest.mark.parametrize(("command", "path", "text"), CHANGES.values(), ids=list(CHANGES))
def test_a_result_is_not_reused_after_a_change_that_keeps_the_sizes(make_tree, command, path, text):
    tree = make_tree(PROJECT)
    before = command(tree)
    make_tree({path: text})
    assert before != command(tree) == command(tree, cache=False)


def test_a_result_is_not_reused_for_other_rules(tree):
    assert archscan.lint(tree).findings
    assert archscan.lint(tree, ignore=["*"]).findings == ()


def test_a_failure_to_follow_the_tools_is_not_remembered(tree, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("archscan.measure.tools.mapping.tool_calls", None)
        assert "archscan failed" in archscan.scan(tree).notes[-1]
    assert archscan.scan(tree) == archscan.scan(tree, cache=False)


def test_only_an_edited_file_is_parsed_again_even_with_its_size_and_time_kept(tree, extracted):
    archscan.scan(tree)
    assert extracted() == set(FILES)
    before = (tree / "a.py").stat()
    (tree / "a.py").write_text(FILES["a.py"].replace("import b", "import c"))
    os.utime(tree / "a.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert archscan.scan(tree).edges == ()
    assert extracted() == {"a.py"}


def test_a_touched_or_moved_tree_is_still_known(tree, extracted):
    archscan.scan(tree)
    extracted()
    os.utime(tree / "a.py", (1, 1))
    archscan.scan(tree.rename(tree.with_name("elsewhere")))
    assert extracted() == set()


def test_equal_files_keep_their_own_paths(make_tree):
    tree = make_tree({"one.py": "def broken(:\n", "two.py": "def broken(:\n"})
    archscan.scan(tree)
    assert [problem.path for problem in archscan.scan(tree).problems] == ["one.py", "two.py"]


def test_settings_that_change_facts_are_part_of_the_key(tree, extracted):
    archscan.scan(tree)
    extracted()
    archscan.scan(tree, exclude=["c.ts"], excerpts=True)
    assert extracted() == set()
    assert archscan.scan(tree, halstead=True) == archscan.scan(tree, halstead=True, cache=False)


def test_a_failure_is_not_remembered(tree, monkeypatch):
    def fail(*_):
        raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr(extraction, "outline_file", fail)
        assert len(archscan.scan(tree).problems) == len(FILES)
    assert [problem.path for problem in archscan.scan(tree).problems] == ["broken.py"]


def test_a_change_to_the_code_or_the_data_starts_afresh(tree, tmp_path, private_cache):
    copy = tmp_path / "copy"
    for folder in ("archscan", "metrics", "graphs"):
        shutil.copytree(REPOSITORY / folder, copy / folder)

    def entries_after_a_scan():
        subprocess.run([sys.executable, "-m", "archscan", tree], cwd=copy, check=True, capture_output=True)
        return len(entries(private_cache))

    counts = [entries_after_a_scan(), entries_after_a_scan()]
    for name in ("archscan/extract/outline.py", "metrics/concerns/paths.toml", "graphs/python/outline.scm"):
        (copy / name).write_bytes((copy / name).read_bytes() + b"\n")
        counts.append(entries_after_a_scan())
    assert counts == [len(FILES) * times for times in (1, 1, 2, 3, 4)]


DAMAGE = {
    "killed before the first byte": lambda own, other: b"",
    "killed inside the checksum": lambda own, other: own[:7],
    "killed in mid-write": lambda own, other: own[: len(own) // 2],
    "killed before the last byte": lambda own, other: own[:-1],
    "zeroed by a power cut": lambda own, other: bytes(len(own)),
    "changed but well formed": lambda own, other: own.replace(b"<module>", b"<modulo>"),
    "another file's entry": lambda own, other: other,
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=list(DAMAGE))
def test_a_damaged_entry_is_a_miss_and_is_mended(tree, private_cache, extracted, damage):
    expected = archscan.scan(tree)
    contents = {path: path.read_bytes() for path in entries(private_cache)}
    for path, content in contents.items():
        path.write_bytes(damage(content, next(other for other in contents.values() if other != content)))
    extracted()
    assert archscan.scan(tree) == expected
    assert extracted() == set(FILES)
    assert {path: path.read_bytes() for path in entries(private_cache)} == contents


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
@pytest.mark.parametrize(("action", "is_killed"), [("SIG_DFL", True), ("SIG_IGN", False)], ids=["killed", "disk full"])
def test_a_write_that_is_cut_short(tree, private_cache, action, is_killed):
    script = f"""if True:
        import resource, signal, sys, archscan
        signal.signal(signal.SIGXFSZ, signal.{action})
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        print(archscan.scan(sys.argv[1]).to_json(), end="")
    """
    done = subprocess.run([sys.executable, "-Bc", script, tree], cwd=REPOSITORY, capture_output=True, check=False)
    expected = archscan.scan(tree, cache=False)
    assert (done.returncode < 0, done.stdout.decode()) == (is_killed, "" if is_killed else expected.to_json())
    assert {path.stat().st_size for path in entries(private_cache)} == {100}
    assert archscan.scan(tree) == expected


def test_concurrent_runs_and_a_clearing_agree(tree, cli):
    commands = [(tree, "-f", "json")] * 2 + [("cache", "--clear")] + [(tree, "-f", "json")] * 2
    with ThreadPoolExecutor(len(commands)) as pool:
        done = list(pool.map(lambda arguments: cli(*arguments), commands))
    del done[2]
    assert {(run.stdout, run.stderr) for run in done} == {(archscan.scan(tree, cache=False).to_json(), "")}


@pytest.mark.parametrize("kind", ["read-only", "a file"])
def test_a_home_that_cannot_be_written(tree, cli, tmp_path, monkeypatch, kind):
    home = tmp_path / "home"
    if kind == "read-only":
        home.mkdir(mode=0o500)
    else:
        home.write_text("")  # This stops root too.
    monkeypatch.delenv("ARCHSCAN_CACHE_DIR")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", str(home))
    done = cli(tree, "-f", "json")
    assert (done.returncode, done.stderr, done.stdout) == (0, "", archscan.scan(tree, cache=False).to_json())


def test_the_bound_holds_and_the_oldest_entries_go_first(make_tree, private_cache, monkeypatch, extracted):
    def many(name):
        calls = "".join(f"{name}_{'x' * 100}_{number}()\n" for number in range(30))
        return make_tree({f"m{number}.py": calls for number in range(150)}, name)

    archscan.scan(many("old"))
    for path in entries(private_cache):
        os.utime(path, (1, 1))
    archscan.scan(many("older"))
    for path in entries(private_cache):
        os.utime(path, (1, 1))
    assert sum(path.stat().st_size for path in entries(private_cache)) > 1_000_000
    monkeypatch.setenv("ARCHSCAN_CACHE_MB", "1")
    # A scan prunes only the shards that it writes to, so this one has files enough for all.
    tree = make_tree({f"m{number}.py": f"x = {number}" for number in range(300)}, "new")
    archscan.scan(tree)
    assert 0 < sum(path.stat().st_size for path in entries(private_cache)) <= 1_000_000
    extracted()
    archscan.scan(tree)
    assert extracted() == set()


def test_a_bad_bound_is_named(tree, monkeypatch):
    monkeypatch.setenv("ARCHSCAN_CACHE_MB", "1GB")
    with pytest.raises(archscan.UsageError, match="ARCHSCAN_CACHE_MB is '1GB'"):
        archscan.scan(tree)


def test_clearing_removes_the_entries_and_nothing_else(tree, here, private_cache):
    archscan.scan(tree)
    (private_cache / "notes.txt").write_text("mine")
    assert len(entries(private_cache)) == len(FILES)
    assert here("cache", "--clear").stdout == f"{private_cache}: 0.0 MB\n"
    assert [path.name for path in private_cache.iterdir()] == ["notes.txt"]


def test_no_cache_neither_reads_nor_writes(tree, private_cache, extracted):
    archscan.scan(tree, cache=False)
    assert list(private_cache.iterdir()) == []
    archscan.scan(tree)
    extracted()
    archscan.scan(tree, cache=False)
    assert extracted() == set(FILES)
