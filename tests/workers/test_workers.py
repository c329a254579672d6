import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import archscan
from archscan import workers
from archscan.pipeline import extraction

REPOSITORY = Path(__file__).parents[2]
needs_fork = pytest.mark.skipif(sys.platform != "linux", reason="the fault is planted before a fork")


@pytest.fixture
def tree(tmp_path, monkeypatch):
    monkeypatch.setattr(extraction, "_WORTH_A_WORKER", 1)
    for name in ("layered", "per-tool-copies", "unfinished"):
        shutil.copytree(REPOSITORY / "samples/harnesses" / name, tmp_path / "tree" / name)
    return tmp_path / "tree"


@pytest.fixture
def started(monkeypatch):
    """The kind of each process that was started."""
    kinds, start = [], multiprocessing.process.BaseProcess.start
    monkeypatch.setattr(
        multiprocessing.process.BaseProcess, "start", lambda self: kinds.append(type(self).__name__) or start(self)
    )
    return kinds


@pytest.mark.parametrize(
    ("method", "jobs"), [("spawn", 2), *(pytest.param("fork", jobs, marks=needs_fork) for jobs in (2, 3, 5))]
)
def test_any_number_of_workers_gives_the_same_scan(tree, monkeypatch, private_cache, started, method, jobs):
    others = set(multiprocessing.active_children())
    monkeypatch.setattr(workers, "start_method", lambda: method)
    monkeypatch.setattr(extraction, "_LARGEST_BATCH", 2000)
    expected = archscan.scan(tree, jobs=1, cache=False)
    assert archscan.scan(tree, jobs=jobs) == expected
    shutil.rmtree(private_cache / "results")
    assert archscan.scan(tree) == expected
    assert started == [f"{method.title()}Process"] * jobs
    assert set(multiprocessing.active_children()) <= others


@needs_fork
@pytest.mark.parametrize("fatal", [["x.py"], ["x.py", "y.py", "z.py"]], ids=["one file", "more files than workers"])
def test_a_crash_costs_only_its_file_and_is_not_cached(tree, monkeypatch, fatal):
    for name in fatal:
        (tree / name).write_text("fatal = 1\n")
    expected, extract = archscan.scan(tree, cache=False), extraction.outline_file

    def crash(path, content, *rest):
        if content == b"fatal = 1\n":
            os.kill(os.getpid(), signal.SIGKILL)
        return extract(path, content, *rest)

    monkeypatch.setattr(workers, "start_method", lambda: "fork")
    with monkeypatch.context() as patch:
        patch.setattr(extraction, "outline_file", crash)
        scan = archscan.scan(tree, jobs=2)
    assert [(problem.path, "crashed" in problem.message) for problem in scan.problems] == [(p, True) for p in fatal]
    assert {m.path: m.loc for m in scan.modules} == {m.path: m.loc for m in expected.modules} | dict.fromkeys(fatal)
    assert archscan.scan(tree, jobs=2) == expected


@needs_fork
def test_the_marks_of_workers_reach_the_results_and_the_cache(tree, monkeypatch, private_cache):
    monkeypatch.setattr(workers, "start_method", lambda: "fork")
    monkeypatch.setattr(extraction, "_LARGEST_BATCH", 2000)
    expected = archscan.lint(tree, cache=False)
    assert archscan.lint(tree, jobs=3) == expected
    monkeypatch.delattr(extraction, "outline_file")
    shutil.rmtree(private_cache / "results")
    assert archscan.lint(tree) == expected


@needs_fork
def test_the_batch_of_a_crashed_worker_is_done_again(monkeypatch):
    monkeypatch.setattr(workers, "start_method", lambda: "fork")
    results = workers.run_in_workers(lambda job: os._exit(1) if job == "fatal" else b"done", [["a", "fatal", "b"]], 1)
    assert dict(results) == {"a": b"done", "fatal": workers.Died(1, timed_out=False), "b": b"done"}


@needs_fork
def test_a_failing_inspector_gives_the_same_scan_with_or_without_workers(tree, monkeypatch):
    monkeypatch.setattr(workers, "start_method", lambda: "fork")
    monkeypatch.setattr(extraction, "_LARGEST_BATCH", 2000)
    monkeypatch.setattr(extraction, "_INSPECTORS", (lambda file, settings: [1 / 0] if file.source else [],))
    scan = archscan.scan(tree, jobs=3)
    assert scan == archscan.scan(tree, jobs=1)
    assert {"ZeroDivisionError" in problem.message for problem in scan.problems} == {True}


def refuse(*_):
    raise BlockingIOError


FAULTS = {
    "no process can start": (multiprocessing.process.BaseProcess, "start", refuse),
    "workers die as they start": (workers, "_serve", lambda *_: os._exit(1)),
}


@needs_fork
@pytest.mark.parametrize("fault", FAULTS.values(), ids=list(FAULTS))
def test_without_workers_the_main_process_does_the_work(tree, monkeypatch, fault):
    monkeypatch.setattr(workers, "start_method", lambda: "fork")
    monkeypatch.setattr(*fault)
    assert archscan.scan(tree, jobs=2, cache=False) == archscan.scan(tree, jobs=1, cache=False)


@needs_fork
def test_workers_end_when_the_main_process_is_killed():
    script = """if True:
        import os, signal
        from archscan.workers import run_in_workers
        for _ in run_in_workers(lambda job: b"x", [[1]] * 100, 3):
            os.kill(os.getpid(), signal.SIGKILL)
    """
    # A worker that lived on would hold the pipes open, and this would time out.
    done = subprocess.run([sys.executable, "-c", script], cwd=REPOSITORY, capture_output=True, timeout=60, check=False)
    assert (done.returncode, done.stderr) == (-signal.SIGKILL, b"")


def test_beside_a_thread_no_worker_is_forked_and_the_caller_is_left_as_it_was(started):
    def state():
        return multiprocessing.get_start_method(allow_none=True), sys.modules["__main__"], [*sys.path], {**os.environ}

    before = state()
    with ThreadPoolExecutor(1) as thread:
        for _ in range(2):
            assert thread.submit(dict, workers.run_in_workers(abs, [[-2]], 1, 60)).result() == {-2: 2}
    assert (started, state()) == (["SpawnProcess"] * 2, before)
