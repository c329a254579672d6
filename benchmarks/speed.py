"""Measures archscan against its speed targets.

    python benchmarks/speed.py CORPUS --quick     only gptme and kon, one run each: under two minutes
    python benchmarks/speed.py CORPUS [FIELD]     every target

CORPUS holds the unpacked wheels of gptme 0.35.1 and kon-coding-agent 0.4.3, in folders named for them.
FIELD holds the labelled harnesses, which `field.py --unpack` fetches.
Commands that are compared take turns, so that a slow minute costs them alike. Figures are medians.
Memory is the peak sum over a command's processes. Trees are copied before they are edited.
"""

import argparse
import contextlib
import os
import platform
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil
from large_study import write_candidates, write_table
from tabulate import tabulate

REPOSITORY = Path(__file__).resolve().parent.parent
ARCHSCAN = (sys.executable, "-m", "archscan")
UNCACHED = (*ARCHSCAN, "scan", "--no-cache")
SAMPLE = REPOSITORY / "samples" / "harnesses" / "per-tool-copies"
LARGE, SMALL = "gptme", "kon-coding-agent"
PARTS = ("peers", "field", "study", "scaling")
SAMPLING_SECONDS = 0.05
LONG_FILE_PARTS, TOOLS, FEW_CANDIDATES = 400, 20, 6
CANDIDATES, CANDIDATE_LINES = 57, 7000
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
TOOL = """
def write_{n}(path, text):
    Path(path).write_text(text, encoding="utf-8")


TOOLS["write_{n}"] = write_{n}
"""
LOOP = """
def main(client, messages):
    schemas = [{"type": "function", "function": {"name": name}} for name in TOOLS]
    while True:
        reply = client.chat.completions.create(messages=messages, tools=schemas).choices[0].message
        for call in reply.tool_calls:
            if input(f"Allow {call.function.name}?") == "y":
                result = TOOLS[call.function.name](**json.loads(call.function.arguments))
                messages.append({"role": "tool", "content": result})
"""


class Command(NamedTuple):
    arguments: Sequence[str | Path]
    before: Callable[[], object] = lambda: None
    statuses: Sequence[int] = (0,)
    cache: str = "cache"


class Figures(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


class Bench:
    def __init__(self, work: Path, runs: int) -> None:
        self.work = work
        self.results: list[tuple[str, str, float, float, str]] = []
        self._runs = runs
        # Installed programs have their bytecode compiled, which `warm_up` does here.
        self._environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(filter(None, [str(REPOSITORY), os.environ.get("PYTHONPATH")])),
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPYCACHEPREFIX": str(work / "bytecode"),
        }

    def warm_up(self) -> None:
        for command in (radon(SAMPLE), Command((*ARCHSCAN, "scan", SAMPLE)), lint(SAMPLE)):
            self.run(command)

    def clear_cache(self) -> None:
        shutil.rmtree(self.work / "cache", ignore_errors=True)

    def record(self, work: str, unit: str, measured: float, target: float) -> None:
        self.results.append((work, unit, measured, target, "met" if measured <= target else "missed"))

    def compare(self, title: str, commands: dict[str, Command], runs: int | None = None) -> list[Figures]:
        print(f"\n{title:<44}{'wall s':>8}{'CPU s':>8}{'peak MB':>9}", flush=True)
        rounds = [list(map(self.run, commands.values())) for _ in range(runs or self._runs)]
        medians = [Figures(*map(statistics.median, zip(*each, strict=True))) for each in zip(*rounds, strict=True)]
        for label, (wall, cpu, megabytes) in zip(commands, medians, strict=True):
            print(f"  {label:<42}{wall:>8.2f}{cpu:>8.2f}{megabytes:>9.0f}", flush=True)
        return medians

    def run(self, command: Command) -> Figures:
        command.before()
        errors, sizes, ended = self.work / "errors.txt", [1], threading.Event()
        environment = self._environment | {"ARCHSCAN_CACHE_DIR": str(self.work / command.cache)}
        start, spent = time.perf_counter(), os.times()
        with open(errors, "wb") as stream:
            process = subprocess.Popen(
                command.arguments, cwd=self.work, env=environment, stdout=subprocess.DEVNULL, stderr=stream
            )
        threading.Thread(target=sample_memory, args=(psutil.Process(process.pid), sizes, ended), daemon=True).start()
        status = process.wait()
        wall, now = time.perf_counter() - start, os.times()
        ended.set()
        if status not in command.statuses:
            said = errors.read_text(encoding="utf-8", errors="replace")
            raise SystemExit(f"{' '.join(map(str, command.arguments))} exited with {status}:\n{said}")
        cpu = now.children_user + now.children_system - spent.children_user - spent.children_system
        return Figures(wall, cpu, max(sizes) / 2**20)


def sample_memory(root: psutil.Process, sizes: list[int], ended: threading.Event) -> None:
    """Pages that a forked worker shares with its parent count twice, so this errs high."""
    while not ended.wait(SAMPLING_SECONDS):
        with contextlib.suppress(psutil.Error):
            sizes.append(sum(each.memory_info().rss for each in [root, *root.children(recursive=True)]))


def radon(tree: Path) -> Command:
    return Command((sys.executable, "-m", "radon", "cc", "-j", tree))


def lint(tree: Path, before: Callable[[], object] = lambda: None) -> Command:
    return Command((*ARCHSCAN, "lint", tree), before, (0, 1), "lint-cache")


def python_files(tree: Path) -> list[Path]:
    return sorted(path for path in tree.rglob("*.py") if path.is_file())


def title_of(tree: Path) -> str:
    lines = sum(path.read_bytes().count(b"\n") for path in python_files(tree))
    return f"{tree.name}, {lines:,} lines"


def against_radon(bench: Bench, corpus: Path) -> None:
    small, large = (shutil.copytree(corpus / name, bench.work / name, symlinks=True) for name in (SMALL, LARGE))
    peer, ours = bench.compare(title_of(small), {"radon cc": radon(small), "uncached": Command((*UNCACHED, small))})
    bench.record(f"{SMALL}, uncached", "times radon", ours.wall / peer.wall, 1.5)

    files = sorted(python_files(large), key=lambda path: path.stat().st_size)

    def edit() -> None:
        with open(files[len(files) * 9 // 10], "a", encoding="utf-8") as file:
            file.write(f"\nEDITED = {time.time_ns()}\n")

    scan = (*ARCHSCAN, "scan", large)
    commands = {
        "radon cc": radon(large),
        "uncached, filling the cache": Command(scan, bench.clear_cache),
        "scan after a one-file edit": Command(scan, edit),
        "scan again, unchanged": Command(scan),
        "lint after a one-file edit": lint(large, edit),
    }
    bench.run(lint(large))
    peer, uncached, edited, _, linted = bench.compare(title_of(large), commands)
    bench.record(f"{LARGE}, uncached", "times radon", uncached.wall / peer.wall, 1.0)
    bench.record(f"{LARGE}, uncached", "MB", uncached.megabytes, 300)
    bench.record(f"{LARGE}, scan after a one-file edit", "times radon", edited.wall / peer.wall, 0.5)
    bench.record(f"{LARGE}, lint after a one-file edit", "times radon", linted.wall / peer.wall, 0.5)


def each_harness(bench: Bench, field: Path) -> None:
    commands = {tree.name: Command((*UNCACHED, tree.resolve())) for tree in sorted(field.glob("*/"))}
    seconds = [figures.cpu for figures in bench.compare("labelled harnesses, one run each", commands, runs=1)]
    bench.record(f"the median of {len(seconds)} harnesses", "CPU s", statistics.median(seconds), 3)
    bench.record(f"the slowest; {sum(each > 3 for each in seconds)} are over the target", "CPU s", max(seconds), 3)


def study_of(bench: Bench, candidates: int) -> Command:
    folder, rng = bench.work / f"study-{candidates}", random.Random(1)
    write_candidates(folder / "builds", candidates, CANDIDATE_LINES, rng)
    write_table(folder / "results.csv", candidates, [], rng)
    return Command((*ARCHSCAN, "study", folder / "builds", "--scores", folder / "results.csv"), bench.clear_cache)


def large_study(bench: Bench) -> None:
    title = f"a study of {CANDIDATES} candidates of {CANDIDATE_LINES:,} lines"
    (figures,) = bench.compare(title, {"uncached, one run": study_of(bench, CANDIDATES)}, runs=1)
    bench.record(title, "s", figures.wall, 10)


def scaling(bench: Bench, tree: Path) -> None:
    def one_file(name: str, text: str) -> Command:
        (bench.work / name).mkdir()
        (bench.work / name / "agent.py").write_text("import json\nfrom pathlib import Path\n" + text, encoding="utf-8")
        return Command((*UNCACHED, name))

    def files(times: int) -> Command:
        for number in range(times):
            shutil.copytree(tree, bench.work / f"copies-{times}" / f"copy{number}", symlinks=True)
        return Command((*UNCACHED, f"copies-{times}"))

    def file_size(times: int) -> Command:
        parts = (PART.format(n=n, before=max(n - 1, 0)) for n in range(LONG_FILE_PARTS * times))
        return one_file(f"long-{times}", "".join(parts))

    def tools(times: int) -> Command:
        return one_file(f"tools-{times}", "TOOLS = {}" + "".join(TOOL.format(n=n) for n in range(TOOLS * times)) + LOOP)

    def candidates(times: int) -> Command:
        return study_of(bench, FEW_CANDIDATES * times)

    for name, make in {"files": files, "file size": file_size, "tools": tools, "candidates": candidates}.items():
        once, tenfold = bench.compare(f"{name}, one run each", {"once": make(1), "ten times": make(10)}, runs=1)
        bench.record(f"ten times the {name}", "times the time", tenfold.wall / once.wall, 11)
        bench.record(f"ten times the {name}", "times the memory", tenfold.megabytes / once.megabytes, 11)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help=f"a folder that holds {LARGE} and {SMALL}")
    parser.add_argument("field", type=Path, nargs="?", help="a folder of harnesses, each timed once")
    parser.add_argument("--only", action="append", choices=PARTS, help="measure this part alone; may be repeated")
    parser.add_argument("--runs", type=int, default=3, help="of each command beside radon (default: 3)")
    parser.add_argument("--quick", action="store_true", help="the same as --only peers --runs 1")
    options = parser.parse_args()
    parts, runs = (["peers"], 1) if options.quick else (options.only or PARTS, options.runs)
    if not all(python_files(options.corpus / name) for name in (LARGE, SMALL)) or runs < 1:
        parser.error(f"give a folder that holds {LARGE} and {SMALL}, and at least one run")
    if "field" in (options.only or ()) and not options.field:
        parser.error("--only field needs the folder FIELD")
    if options.field and not any(options.field.glob("*/")):
        parser.error(f"{options.field} holds no harness")
    print(f"Python {platform.python_version()}, {os.cpu_count()} cores, median of {runs}")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), runs)
        bench.warm_up()
        if "peers" in parts:
            against_radon(bench, options.corpus)
        if "field" in parts and options.field:
            each_harness(bench, options.field)
        if "study" in parts:
            large_study(bench)
        if "scaling" in parts:
            scaling(bench, options.corpus / SMALL)
    print("", tabulate(bench.results, ("Work", "Unit", "Measured", "Target", ""), "github", floatfmt=".1f"), sep="\n")


if __name__ == "__main__":
    main()
