"""Real worker processes, with faults planted in their scanner through sitecustomize."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from archscan import workers
from archscan.model.errors import UsageError
from archscan.pipeline.study import study

REPOSITORY = Path(__file__).parents[2]
posix_only = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
PLANTED = """
import os, sys, time
if {"--multiprocessing-fork", "study"} & set(sys.orig_argv):
    import archscan.pipeline.scan as scanner
    real = scanner.scan_tree
    def scan_tree(root, *arguments, **options):
        faults = os.path.dirname(__file__)
        with open(os.path.join(faults, "log"), "a") as log:
            print(root.name, os.getpid(), os.getppid(), file=log)
        if os.path.exists(os.path.join(faults, "crash-" + root.name)):
            os._exit(70)
        if os.path.exists(os.path.join(faults, "raise-" + root.name)):
            raise ZeroDivisionError("planted")
        while os.path.exists(os.path.join(faults, "hang-" + root.name)):
            time.sleep(0.02)
        return real(root, *arguments, **options)
    scanner.scan_tree = scan_tree
"""


@pytest.fixture
def scans_in_process():
    """Not here."""


@pytest.fixture
def faults(write, monkeypatch):
    folder = write("faults/sitecustomize.py", PLANTED).parent
    (folder / "log").touch()
    monkeypatch.setattr(workers, "start_method", lambda: "spawn")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(folder), str(REPOSITORY)]))
    return folder


def scans(faults):
    """The (candidate, process, its parent) of each scan so far."""
    return [line.split() for line in (faults / "log").read_text().splitlines()]


def wait_for(condition):
    deadline = time.monotonic() + 600
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def test_a_crash_a_hang_and_a_bug_each_cost_one_candidate(builds, faults):
    def reasons(**options):
        result = study(builds[0], scores=builds[1], jobs=1, **options)
        assert [row["candidate"] for row in result.rows] == ["b2", "b3", "b5", "b6"]
        return {each.candidate: each.reason.partition(". ")[0].rstrip(".") for each in result.missing}

    (faults / "crash-b1").touch()
    (faults / "raise-b4").touch()
    assert reasons() == {
        "b1": "its scan crashed (exit status 70)",
        "b4": "its scan failed (ZeroDivisionError: planted)",
    }
    # The sound trees now come from the cache, so the short limit cannot catch one on a busy machine.
    (faults / "crash-b1").rename(faults / "hang-b1")
    (faults / "raise-b4").rename(faults / "hang-b4")
    assert reasons(timeout=0.1) == dict.fromkeys(["b1", "b4"], "its scan was stopped after 0.1 seconds")


def test_only_changed_trees_and_damaged_entries_are_scanned_again(builds, faults, private_cache):
    folder, scores = builds
    first = study(folder, scores=scores, jobs=2)
    edited = folder / "b3/m0.py"
    before = edited.stat()
    edited.write_text("x = 1\n#   1\n#   1\n")
    os.utime(edited, ns=(before.st_atime_ns, before.st_mtime_ns))
    second = study(folder, scores=scores, jobs=1)
    assert [name for name, *_ in scans(faults)[6:]] == ["b3"]
    assert (first.rows[2]["loc"], second.rows[2]["loc"]) == (3, 1)
    for entry in private_cache.glob("studies/*/*"):
        entry.write_bytes(entry.read_bytes().replace(b'"loc":', b'"loc":9'))
    assert study(folder, scores=scores, jobs=1) == second


def test_copies_are_scanned_once_unless_they_name_their_folder(builds, faults, write):
    for name in ("agent", "other", "third"):
        write(f"copies/{name}/__init__.py", "")
        write(f"copies/{name}/a.py", "import agent.b\n")
        write(f"copies/{name}/b.py", "x = 1\n")
    scores = write("s.csv", "name,pass_rate\nagent,0\nother,1\nthird,1\n")
    result = study(scores.parent / "copies", scores=scores, cache=False)
    assert sorted(name for name, *_ in scans(faults)) == ["agent", "other"]
    assert (result.n, result.rows[0]["imports"]) == (3, 1)


def test_a_cache_that_cannot_be_written_changes_nothing(builds, monkeypatch):
    expected = study(builds[0], scores=builds[1], cache=False, jobs=1)
    monkeypatch.setenv("ARCHSCAN_CACHE_DIR", str(builds[1]))
    assert study(builds[0], scores=builds[1], jobs=1) == expected


@posix_only
def test_ctrl_c_is_clean_and_the_next_run_resumes(builds, faults, private_cache, tmp_path, interruptible):
    (faults / "hang-b4").touch()
    output = tmp_path / "study.json"
    command = [sys.executable, "-m", "archscan", "study", builds[0], "--scores", builds[1], "-j", "1", "-o", output]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **interruptible)
    try:
        wait_for(lambda: len(scans(faults)) == 4 and len(list(private_cache.glob("studies/*/*"))) == 3)
        os.killpg(process.pid, signal.SIGINT)
        errors = process.communicate(timeout=600)[1]
    finally:
        process.kill()
        (faults / "hang-b4").unlink()
    assert (process.returncode, "Traceback" in errors, output.exists()) == (130, False, False)
    with pytest.raises(ProcessLookupError):
        os.kill(int(scans(faults)[-1][1]), 0)
    subprocess.run(command, check=True, capture_output=True)
    assert [name for name, *_ in scans(faults)[4:]] == ["b4", "b5", "b6"]
    assert json.loads(output.read_text())["n"] == 6


def test_spawn_needs_no_main_guard_and_nothing_is_imported_from_a_candidate(builds, write):
    for name in ("msgspec", "multiprocessing"):
        write(f"builds/b1/{name}.py", "raise SystemExit(9)\n")
    script = write(
        "script.py",
        "import multiprocessing\nfrom archscan.pipeline.study import study\n"
        f"multiprocessing.set_start_method('spawn')\nprint(study('..', scores={str(builds[1])!r}, jobs=2).n)\n",
    )
    environment = os.environ | {"PYTHONPATH": str(REPOSITORY)}
    done = subprocess.run(
        [sys.executable, script], cwd=builds[0] / "b1", env=environment, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("6\n", "")


@pytest.fixture
def cluster(faults, tmp_path):
    """A scheduler and two worker processes on loopback. A killed worker is not restarted."""
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, scheduler_kwargs={"dashboard": False}, **local) as scheduler:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address, "--nthreads=1"]
        command += ["--host=127.0.0.1", "--no-nanny", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        workers = [subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            wait_for(lambda: len(scheduler.scheduler.workers) == 2)
            yield scheduler.scheduler_address, {worker.pid: worker for worker in workers}
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


@posix_only
def test_dask_gives_the_local_result_although_a_worker_is_killed(builds, faults, cluster):
    address, workers = cluster
    for fault in ("hang-b2", "crash-b5"):
        (faults / fault).touch()
    command = [sys.executable, "-m", "archscan", "study", builds[0], "--scores", builds[1], "-f", "json", "--no-cache"]
    remote = subprocess.Popen([*command, "--scheduler", address], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    try:
        [victim] = wait_for(lambda: [int(parent) for name, _, parent in scans(faults) if name == "b2"])
        workers[victim].kill()
        workers[victim].wait()
        (faults / "hang-b2").unlink()
        output, errors = remote.communicate(timeout=600)
    finally:
        remote.kill()
        (faults / "hang-b2").unlink(missing_ok=True)
    assert (remote.returncode, b"Traceback" in errors) == (0, False), errors
    assert {int(parent) for name, _, parent in scans(faults) if name == "b2"} == set(workers)
    assert output == subprocess.run(command, capture_output=True, check=True).stdout
    assert json.loads(output)["n"] == 5


def test_a_bad_scheduler_address_is_named(builds):
    pytest.importorskip("distributed")
    with pytest.raises(UsageError, match="--scheduler: cannot connect to nonsense://"):
        study(builds[0], scores=builds[1], scheduler="nonsense://x")
