"""Times `archscan study` on many generated candidates: cold, resumed, and on a wide table.

    python benchmarks/large_study.py                     57 candidates of about 7,000 lines
    python benchmarks/large_study.py --candidates 2000

Each module of a candidate is a whole sample harness. That gives the module sizes of Doc2Harness
builds, but a dispatcher in nearly every module, so gate analysis costs more than in a real harness.
With --tree, the candidates are copies of a harness of your choice.
"""

import argparse
import ast
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
STANDARD_MODULES = sys.stdlib_module_names - {"__future__"}
BUILDS_PER_MODEL = 3
TABLE_ROWS, TABLE_METRICS = 57, 300


def as_one_module(root: Path) -> str:
    """A sample harness's files joined, less their imports of one another."""
    kept = []
    for path in sorted(root.rglob("*.py")):
        source = path.read_text(encoding="utf-8")
        lines = source.splitlines(keepends=True)
        for node in reversed(ast.parse(source).body):
            if isinstance(node, ast.ImportFrom) and (node.module or "").split(".")[0] not in STANDARD_MODULES:
                del lines[node.lineno - 1 : node.end_lineno]
        kept += lines
    return "".join(kept)


def write_candidates(folder: Path, count: int, lines: int, rng: random.Random) -> tuple[int, int]:
    """Returns the numbers of lines and of modules written."""
    bodies = [as_one_module(root) for root in sorted((REPOSITORY / "samples" / "harnesses").iterdir()) if root.is_dir()]
    total = modules = 0
    for number in range(count):
        package = folder / f"build-{number}" / "agent"
        package.mkdir(parents=True)
        goal, part = total + lines * rng.uniform(0.7, 1.3), 0
        while total < goal:
            imports = "".join(f"from . import part{other}\n" for other in rng.sample(range(part), min(part, 3)))
            text = f"# Build {number}, part {part}.\n{imports}{rng.choice(bodies)}"
            (package / f"part{part}.py").write_text(text, encoding="utf-8")
            total, modules, part = total + text.count("\n"), modules + 1, part + 1
    return total, modules


def copy_candidates(folder: Path, count: int, tree: Path) -> tuple[int, int]:
    """Each gets a file of its own, since a study scans equal trees once."""
    for number in range(count):
        shutil.copytree(tree, folder / f"build-{number}", ignore=shutil.ignore_patterns(".git", "__pycache__"))
        (folder / f"build-{number}" / "BUILD").write_text(str(number), encoding="utf-8")
    files = [path.read_bytes() for path in tree.rglob("*.py")]
    return count * sum(content.count(b"\n") for content in files), count * len(files)


def write_table(path: Path, rows: int, metrics: list[str], rng: random.Random) -> None:
    lines = [["candidate", "model", "pass_rate", *metrics]]
    for number in range(rows):
        values = [f"{rng.random():.4f}" for _ in range(len(metrics) + 1)]
        lines.append([f"build-{number}", f"model-{number // BUILDS_PER_MODEL}", *values])
    path.write_text("".join(",".join(line) + "\n" for line in lines), encoding="utf-8")


def measure(label: str, work: Path, rows: int, *arguments: str) -> None:
    command = [sys.executable, "-m", "archscan", "study", *arguments, "-o", "study.json"]
    environment = os.environ | {"ARCHSCAN_CACHE_DIR": str(work / "cache"), "PYTHONPATH": str(REPOSITORY)}
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=work, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - start
    if status or json.loads((work / "study.json").read_bytes())["n"] != rows:
        raise SystemExit(f"{label}: the study failed, or lost candidates")
    peak_mb = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"{label:<32}{wall:>8.1f}{usage.ru_utime + usage.ru_stime:>8.1f}{peak_mb:>10.0f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--candidates", type=int, default=57)
    parser.add_argument("--lines", type=int, default=7000, help="mean lines in a candidate")
    parser.add_argument("--tree", type=Path, help="use copies of this Python harness instead")
    options = parser.parse_args()
    rng = random.Random(1)
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        if options.tree:
            lines, modules = copy_candidates(work / "builds", options.candidates, options.tree)
        else:
            lines, modules = write_candidates(work / "builds", options.candidates, options.lines, rng)
        write_table(work / "results.csv", options.candidates, [], rng)
        write_table(work / "wide.csv", TABLE_ROWS, ["loc", *(f"m{number}" for number in range(TABLE_METRICS))], rng)
        print(f"{options.candidates:,} candidates, {modules:,} modules, {lines:,} lines, {os.cpu_count()} cores")
        print(f"{'':<32}{'wall s':>8}{'CPU s':>8}{'peak MB':>10}   (of the largest process)")
        for label in ("cold", "resumed"):
            measure(label, work, options.candidates, "builds", "--scores", "results.csv")
        measure(f"table, {TABLE_ROWS} rows x {TABLE_METRICS} metrics", work, TABLE_ROWS, "wide.csv")


if __name__ == "__main__":
    main()
