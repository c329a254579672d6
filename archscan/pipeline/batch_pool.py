"""Worker processes that can crash or hang at the cost of one candidate.

A ProcessPoolExecutor would fail every pending task when one worker dies, and cannot stop one
that hangs. These workers are fresh interpreters on every platform, as under `spawn`, except
that they never import the caller's main module.
"""

import contextlib
import os
import subprocess
import sys
import threading

import msgspec

from archscan.model.errors import UsageError
from archscan.pipeline.batch_worker import READY, Outcome, Task

_TASKS_PER_WORKER = 250  # A new process gives back whatever the old one's allocator kept.


class WorkerPool:
    """Starts a worker for each thread that calls `run` at the same time."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[_Worker] = []
        self._busy: set[_Worker] = set()
        self._closed = False

    def run(self, task: Task) -> Outcome:
        with self._lock:
            if self._closed:
                return Outcome(failure="the study was interrupted")
            worker = self._idle.pop() if self._idle else _Worker()
            self._busy.add(worker)
        try:
            return worker.run(task)
        finally:
            with self._lock:
                self._busy.remove(worker)
                if worker.is_reusable() and not self._closed:
                    self._idle.append(worker)
                else:
                    worker.stop()

    def stop_idle(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().stop()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in self._busy:
                worker.process.kill()
        self.stop_idle()


class _Worker:
    def __init__(self) -> None:
        # The current folder may be a candidate, and nothing may be imported from there: hence -P.
        package_parent = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
        search_path = [path for path in sys.path if os.path.isabs(path) and path != os.getcwd()]
        if package_parent not in search_path:
            search_path.insert(0, package_parent)
        try:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", "from archscan.pipeline.batch_worker import serve; serve()"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(search_path)},
            )
        except OSError as error:
            raise UsageError(f"cannot start a worker process ({error.strerror}). Try fewer --jobs.") from error
        self._tasks = 0
        self._sound = True
        self._timed_out = False

    def run(self, task: Task) -> Outcome:
        assert self.process.stdin and self.process.stdout
        if self._tasks == 0:
            self._await_start()
        self._tasks += 1
        timer = threading.Timer(task.timeout, self._time_out)
        timer.start()
        try:
            self.process.stdin.write(msgspec.json.encode(task) + b"\n")
            self.process.stdin.flush()
            return msgspec.json.decode(self.process.stdout.readline(), type=Outcome)
        except (OSError, msgspec.DecodeError):
            self._sound = False
            if self._timed_out:
                return Outcome(failure=f"its scan was stopped after {task.timeout:g} seconds. Raise --timeout to wait.")
            return Outcome(failure=f"its scan crashed (exit status {self.process.wait()}).")
        finally:
            timer.cancel()
            timer.join()

    def _await_start(self) -> None:
        """Start-up is no part of a candidate's time, and what is printed during it is no answer."""
        assert self.process.stdout
        if not any(line.endswith(READY) for line in self.process.stdout):
            self._sound = False
            raise UsageError(f"a worker process failed to start (exit status {self.process.wait()}). Try fewer --jobs.")

    def _time_out(self) -> None:
        self._timed_out = True
        self.process.kill()

    def is_reusable(self) -> bool:
        return self._sound and not self._timed_out and self._tasks < _TASKS_PER_WORKER

    def stop(self) -> None:
        self.process.kill()
        with contextlib.suppress(OSError), self.process:  # Closes the pipes and reaps it.
            pass
