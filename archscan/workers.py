"""Runs jobs in other processes, where a crash or a hang costs only the job that caused it.

A ProcessPoolExecutor fails every pending job when one worker dies, and cannot stop one that hangs.
"""

import contextlib
import faulthandler
import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
import types
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from multiprocessing.connection import Connection, wait
from typing import Any, Generic, NamedTuple, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

_STARTING = threading.RLock()  # A forked worker inherits it held.


class Died(NamedTuple):
    """In place of a result."""

    exit_code: int | None
    timed_out: bool


def start_method() -> str:
    """Forking saves each worker its imports, but is safe only on Linux and without threads."""
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    return "fork" if can_fork and multiprocessing.get_start_method(allow_none=True) in (None, "fork") else "spawn"


class Worker(Generic[Result]):
    """A process that calls `work` on what it is sent, and ends if a job takes over `seconds`."""

    def __init__(self, work: Callable[..., Result], seconds: float | None = None) -> None:
        context: Any = multiprocessing.get_context(start_method())
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(work, seconds, theirs, self.pipe), daemon=True)
        self.jobs: list[Any] = []  # Its first answer is to no job, and says that it is ready.
        self._seconds, self._sent = seconds, time.monotonic()
        with theirs, _STARTING, _apart_from_caller(), _interrupts_held():
            self.process.start()

    def send(self, jobs: list[Any]) -> None:
        self.jobs, self._sent = jobs, time.monotonic()
        with contextlib.suppress(OSError):  # A dead worker shows at the next read.
            self.pipe.send(jobs)

    def receive(self) -> list[Result] | Died:
        try:
            return list(self.pipe.recv())
        except (EOFError, OSError):
            self.process.join(1)
            self.stop()
            return Died(self.process.exitcode, time.monotonic() - self._sent >= (self._seconds or float("inf")))

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


def run_in_workers(
    work: Callable[[Job], Result], batches: Iterable[list[Job]], count: int, seconds: float | None = None
) -> Iterator[tuple[Job, Result | Died]]:
    """Each job with its result. Where no worker can start, this process works."""
    pending = deque(batches)
    running: dict[object, Worker[Result]] = {}  # By its pipe.

    def add_worker() -> None:
        with contextlib.suppress(OSError):  # Out of processes or memory: the others take its share.
            worker = Worker(work, seconds)
            running[worker.pipe] = worker

    try:
        for _ in range(min(count, len(pending))):
            add_worker()
        while running:
            worker = running[wait([worker.pipe for worker in running.values()])[0]]
            done, results = worker.jobs, worker.receive()
            if isinstance(results, Died):
                del running[worker.pipe]
                # A batch is done again one job at a time, which shows the one that killed it.
                pending.extendleft([job] for job in done if len(done) > 1)
                if done and pending:
                    add_worker()
                yield from ((job, results) for job in done if len(done) == 1)
                continue
            if pending:
                worker.send(pending.popleft())
            else:
                running.pop(worker.pipe).stop()
            yield from zip(done, results, strict=True)
    finally:
        for worker in running.values():
            worker.stop()
    yield from ((job, work(job)) for jobs in pending for job in jobs)


@contextlib.contextmanager
def _apart_from_caller() -> Iterator[None]:
    """A spawned worker would run the caller's script, and import from the current folder, which may be a candidate.

    Dask's workers are daemons, which may have no children lest those outlive them. Ours end with their parent.
    """
    process, main, path = multiprocessing.current_process(), sys.modules["__main__"], sys.path
    daemon, safe_path = process.daemon, os.environ.get("PYTHONSAFEPATH")
    method = multiprocessing.get_start_method(allow_none=True)  # Spawning would settle it for the caller too.
    home = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    sys.path = [entry for entry in path if os.path.isabs(entry) and entry != os.getcwd()]
    sys.path = sys.path if home in sys.path else [home, *sys.path]
    sys.modules["__main__"], process.daemon, os.environ["PYTHONSAFEPATH"] = types.ModuleType("__main__"), False, "1"
    try:
        yield
    finally:
        sys.modules["__main__"], process.daemon, sys.path = main, daemon, path
        multiprocessing.set_start_method(method, force=True)
        if safe_path is None:
            del os.environ["PYTHONSAFEPATH"]
        else:
            os.environ["PYTHONSAFEPATH"] = safe_path


@contextlib.contextmanager
def _interrupts_held() -> Iterator[None]:
    """A worker inherits the mask, so that Ctrl-C during its start prints no traceback."""
    if sys.platform == "win32":
        yield
        return
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)


def _end_after(seconds: float) -> None:
    """Also within C code, and if the main process was killed. 0 calls it off."""
    if sys.platform != "win32":
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, seconds)
    elif seconds:
        faulthandler.dump_traceback_later(seconds, exit=True)
    else:
        faulthandler.cancel_dump_traceback_later()


def _serve(work: Callable[..., object], seconds: float | None, pipe: Connection, other_end: Connection) -> None:
    other_end.close()  # So that the death of the main process ends this one too.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # A crash is reported as its job's result.
    gc.freeze()  # Walking what it inherited would copy those pages.
    gc.enable()
    gc.set_threshold(50_000)
    with contextlib.suppress(EOFError, OSError):
        pipe.send([])
        while True:
            jobs = pipe.recv()
            _end_after((seconds or 0) * len(jobs))
            results = [work(job) for job in jobs]
            _end_after(0)
            pipe.send(results)
