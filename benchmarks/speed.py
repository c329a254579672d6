"""Times archscan against radon and pyscn, with and without its cache, and on ten times the code.

    python benchmarks/speed.py CORPUS                 every tree in the folder CORPUS
    python benchmarks/speed.py CORPUS --only gptme    may be repeated

Commands that are compared take turns, so that a slow minute costs them alike. Times are medians.
Memory is the peak sum over a command's processes, sampled in a run of its own. The trees are copied first.
"""

import argparse
import contextlib
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

REPOSITORY = Path(__file__).resolve().parent.parent
ARCHSCAN = (sys.executable, "-m", "archscan")
UNCACHED = (*ARCHSCAN, "scan", "--no-cache")
SAMPLING_SECONDS = 0.005
LONG_FILE_PARTS = 400
# One part of the long file: it calls the part before it, and gives every concern something to look at.
PART = """
LIMIT_{n} = {n}


class Store{n}:
    def __init__(self, root: Path, previous: "Store{before}"):
        self.root, self.previous = root, previous

    def locate(self, name):
        path = (self.root / name).resolve()
        if not path.is_relative_to(self.root):
            raise PermissionError(name)
        return path

    def read(self, name):
        try:
            return self.locate(name).read_text(encoding="utf-8")[:LIMIT_{n}]
        except OSError:
            return self.previous.read(name)


def trim_{n}(messages, store: Store{n}):
    while len(messages) > LIMIT_{n}:
        messages.pop(0)
    return [store.read(message["name"]) for message in messages if message]
"""


class Command(NamedTuple):
    arguments: Sequence[str | Path]
    before: Callable[[], object] = lambda: None
    statuses: Sequence[int] = (0,)


class Figures(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


class Bench:
    def __init__(self, work: Path, runs: int) -> None:
        self.work = work
        self.cache = work / "cache"
        self._runs = runs
        # Installed programs have their bytecode compiled, which each command's first run does here.
        self._environment = os.environ | {
            "ARCHSCAN_CACHE_DIR": str(self.cache),
            "PYTHONPATH": os.pathsep.join(filter(None, [str(REPOSITORY), os.environ.get("PYTHONPATH")])),
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPYCACHEPREFIX": str(work / "bytecode"),
        }

    def compare(self, title: str, commands: dict[str, Command]) -> None:
        """Prints each command's figures, and their ratios to those of the first."""
        for command in commands.values():
            self._time(command)
        rounds = [[self._time(command) for command in commands.values()] for _ in range(self._runs)]
        figures = []
        for number, command in enumerate(commands.values()):
            walls, cpus = zip(*(times[number] for times in rounds), strict=True)
            figures.append(Figures(statistics.median(walls), statistics.median(cpus), self._peak_megabytes(command)))
        print(f"\n{title:<40}{'wall s':>8}{'ratio':>8}{'CPU s':>8}{'peak MB':>9}{'ratio':>8}")
        for label, (wall, cpu, megabytes) in zip(commands, figures, strict=True):
            ratios = wall / figures[0].wall, megabytes / figures[0].megabytes
            print(
                f"  {label:<38}{wall:>8.2f}{ratios[0]:>8.2f}{cpu:>8.2f}{megabytes:>9.0f}{ratios[1]:>8.1f}", flush=True
            )

    def _start(self, command: Command) -> subprocess.Popen[bytes]:
        with open(self.work / "errors.txt", "wb") as errors:
            return subprocess.Popen(
                command.arguments, cwd=self.work, env=self._environment, stdout=subprocess.DEVNULL, stderr=errors
            )

    def _time(self, command: Command) -> tuple[float, float]:
        command.before()
        start, spent = time.perf_counter(), os.times()
        status = self._start(command).wait()
        wall, now = time.perf_counter() - start, os.times()
        if status not in command.statuses:
            said = (self.work / "errors.txt").read_text(encoding="utf-8", errors="replace")
            raise SystemExit(f"{' '.join(map(str, command.arguments))} exited with {status}:\n{said}")
        return wall, now.children_user + now.children_system - spent.children_user - spent.children_system

    def _peak_megabytes(self, command: Command) -> float:
        """Pages that a forked worker shares with its parent count twice, so this errs high."""
        command.before()
        process, peak = self._start(command), 1
        root = psutil.Process(process.pid)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [root, *root.children(recursive=True)]))
            time.sleep(SAMPLING_SECONDS)
        return peak / 2**20


def python_files(tree: Path) -> list[Path]:
    return sorted(path for path in tree.rglob("*.py") if path.is_file())


def line_count(tree: Path) -> int:
    return sum(path.read_bytes().count(b"\n") for path in python_files(tree))


def against_peers(bench: Bench, tree: Path, pyscn: str | None) -> None:
    commands = {
        "radon cc -j": Command((sys.executable, "-m", "radon", "cc", "-j", tree)),
        "archscan --no-cache": Command((*UNCACHED, tree)),
        "archscan, filling an empty cache": Command(
            (*ARCHSCAN, "scan", tree), lambda: shutil.rmtree(bench.cache, ignore_errors=True)
        ),
    }
    if pyscn:
        commands["pyscn analyze --json"] = Command((pyscn, "analyze", "--json", tree))
    bench.compare(f"{tree.name}, {line_count(tree):,} lines", commands)


def after_an_edit(bench: Bench, tree: Path) -> None:
    files = sorted(python_files(tree), key=lambda path: path.stat().st_size)
    edited = files[len(files) * 9 // 10]

    def edit() -> None:
        with open(edited, "a", encoding="utf-8") as file:
            file.write(f"\nEDITED = {time.time_ns()}\n")

    for name, statuses in (("scan", (0,)), ("lint", (0, 1))):
        commands = {
            "--no-cache": Command((*ARCHSCAN, name, tree, "--no-cache"), statuses=statuses),
            "cached, after editing one file": Command((*ARCHSCAN, name, tree), edit, statuses),
        }
        bench.compare(f"{name} of {tree.name}", commands)


def scaling(bench: Bench, tree: Path) -> None:
    many, long = {}, {}
    for times in (1, 10):
        copies, single = bench.work / f"many-{times}", bench.work / f"long-{times}"
        for number in range(times):
            shutil.copytree(tree, copies / f"copy{number}", symlinks=True)
        single.mkdir()
        parts = (PART.format(n=n, before=max(n - 1, 0)) for n in range(LONG_FILE_PARTS * times))
        (single / "agent.py").write_text("from pathlib import Path\n" + "".join(parts), encoding="utf-8")
        many[f"{line_count(copies):,} lines"] = Command((*UNCACHED, copies))
        long[f"{line_count(single):,} lines"] = Command((*UNCACHED, single))
    bench.compare(f"copies of {tree.name}", many)
    bench.compare("one long file", long)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="a folder of Python trees")
    parser.add_argument("--only", action="append", metavar="NAME", help="use this tree alone")
    parser.add_argument("--runs", type=int, default=5, help="timed runs of each command (default: 5)")
    parser.add_argument("--no-pyscn", action="store_true", help="leave out the slowest peer")
    options = parser.parse_args()
    chosen = [options.corpus / name for name in options.only] if options.only else sorted(options.corpus.glob("*/"))
    if not chosen or not all(map(python_files, chosen)) or options.runs < 1:
        parser.error("give a folder whose subfolders each hold Python files, and at least one run")
    pyscn = None if options.no_pyscn else shutil.which("pyscn", path=os.path.dirname(sys.executable))
    print(f"Python {platform.python_version()}, {os.cpu_count()} cores, median of {options.runs} runs")
    if not pyscn and not options.no_pyscn:
        print("pyscn is not installed beside this Python, and is left out.")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), options.runs)
        trees = [shutil.copytree(tree, bench.work / "trees" / tree.name, symlinks=True) for tree in chosen]
        trees.sort(key=line_count)
        bench.compare("start-up", {"archscan --help": Command((*ARCHSCAN, "--help"))})
        for tree in trees:
            against_peers(bench, tree, pyscn)
        after_an_edit(bench, trees[-1])
        scaling(bench, trees[0])


if __name__ == "__main__":
    main()
