"""What must not change a result."""

import contextlib
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

import archscan

SAMPLES = Path(__file__).parents[2] / "samples/harnesses"
OTHER_LANGUAGES = {
    "web/a.ts": b"import { b } from './b';\nexport function a(x: number) {\n  return x ? b() : 0;\n}\n",
    "web/b.ts": b"import { a } from './a';\nexport const b = () => {\n  try { a(0); } catch (e) {}\n};\n",
    "go/go.mod": b"module m\n",
    "go/main.go": b'package main\nimport "m/b"\nfunc main() {\n\tif b.B() {\n\t\treturn\n\t}\n}\n',
    "go/b/b.go": b"package b\nfunc B() bool {\n\treturn true\n}\n",
    "rs/src/main.rs": b"mod b;\nfn main() {\n    b::b();\n}\n",
    "rs/src/b.rs": b"pub fn b() {\n    while true {}\n}\n",
}
NAMES = ["layered", "per-tool-copies", "two-dispatchers", "unfinished"]


def files_of(name):
    root = SAMPLES / name
    sources = {path.relative_to(root).as_posix(): path.read_bytes() for path in sorted(root.rglob("*.py"))}
    return sources | OTHER_LANGUAGES


def without(value, keys):
    if isinstance(value, dict):
        return {key: without(item, keys) for key, item in value.items() if key not in keys}
    return [without(item, keys) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("name", NAMES)
def test_file_order(scan, monkeypatch, name):
    expected, listing, rng = scan(files_of(name)), os.scandir, random.Random(name)

    @contextlib.contextmanager
    def shuffled(path):
        with listing(path) as entries:
            found = list(entries)
        yield rng.sample(found, len(found))

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", shuffled)
        assert scan({}).to_json() == expected.to_json()


@pytest.mark.parametrize("name", NAMES)
def test_line_ends_and_byte_order_marks(scan, name):
    files, rng = files_of(name), random.Random(name)
    expected = without(scan(files).to_dict(), {"digest"})
    changed = {
        path: rng.choice([b"", b"\xef\xbb\xbf"]) + text.replace(b"\n", rng.choice([b"\r\n", b"\r"]))
        for path, text in files.items()
        if path != "go/go.mod"
    }
    assert without(scan(changed).to_dict(), {"digest"}) == expected


def commented(path, text, rng):
    """Remarks that would matter if they were code, above definitions and after lines that open a block."""
    remark = (b"# " if path.endswith(".py") else b"// ") + b"import os; if allowed(path): subprocess.run(x) {"
    lines = []
    for line in text.split(b"\n"):
        if line.lstrip().startswith((b"def ", b"class ", b"return ", b"fn ", b"func ")) and rng.random() < 0.5:
            lines += [b"", remark]
        opens = line.endswith((b"):", b"try:", b"else:", b" {"))
        lines.append(line + b"  " + remark if opens and rng.random() < 0.5 else line)
    return b"\n".join(lines)


@pytest.mark.parametrize("name", NAMES)
def test_added_comments(scan, name):
    files, rng = files_of(name), random.Random(name)
    before = scan(files)
    after = scan({path: commented(path, text, rng) for path, text in files.items()})
    assert after.summary.nonblank > before.summary.nonblank
    assert after.metrics == before.metrics
    for key in ("modules", "edges", "cycles", "functions", "context_strategy", "problems"):
        moved = {"line", "lines", "nonblank", "digest"}
        assert without(after.to_dict()[key], moved) == without(before.to_dict()[key], moved)
    assert [(tool.name, tool.verdict) for tool in after.tools] == [(tool.name, tool.verdict) for tool in before.tools]
    assert sorted((f.rule, f.path) for f in after.findings) == sorted((f.rule, f.path) for f in before.findings)


def test_jobs_start_method_hash_seed_and_cache(make_tree, cli):
    padding = {f"pad/m{number}.py": b"x = 1  # %s\n" % (b"-" * 100_000) for number in range(6)}  # Repays workers.
    root = make_tree(padding | {f"{name}/{path}": text for name in NAMES for path, text in files_of(name).items()})
    expected = archscan.scan(root, cache=False).to_json()
    for seed, flags in enumerate([["--jobs", 3, "--no-cache"], ["--jobs", 2], ["--jobs", 1]]):
        assert cli(root, "--format", "json", *flags, env=os.environ | {"PYTHONHASHSEED": str(seed)}).stdout == expected
    script = "import multiprocessing as m; m.set_start_method('spawn'); from archscan.cli.main import main; main()"
    spawned = [sys.executable, "-c", script, root, "--format", "json", "--jobs", "2", "--no-cache"]
    assert subprocess.check_output(spawned, encoding="utf-8") == expected
