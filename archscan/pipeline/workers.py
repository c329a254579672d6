"""Runs one function over batches of jobs in other processes. A crash costs only the job that caused it."""

import contextlib
import gc
import multiprocessing
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Generic, TypeVar

Job = TypeVar("Job")
Work = Callable[[Job], bytes]


def start_method() -> str:
    """Forking saves each worker its imports, but is safe only on Linux and without threads."""
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    return multiprocessing.get_start_method(allow_none=True) or ("fork" if can_fork else "spawn")


def run_in_workers(work: Work[Job], batches: Iterable[list[Job]], count: int) -> Iterator[tuple[Job, bytes | None]]:
    """Each job with its result, or None if it killed its worker. Where no worker can start, this process works."""
    pool = _Pool(work, batches)
    try:
        for _ in range(count):
            pool.add_worker()
        while pool.running:
            for pipe in wait(list(pool.running)):
                assert not isinstance(pipe, int) and pipe in pool.running
                yield from pool.collect(pipe)
    finally:
        pool.stop()
    yield from ((job, work(job)) for batch in pool.pending for job in batch)


class _Pool(Generic[Job]):
    def __init__(self, work: Work[Job], batches: Iterable[list[Job]]) -> None:
        self.pending = deque(batches)
        self.running: dict[Connection, list[Job]] = {}  # No job until the worker has said that it is ready.
        self._work = work
        self._processes: list[BaseProcess] = []

    def add_worker(self) -> None:
        if multiprocessing.current_process().daemon or not self.pending:
            return
        context = multiprocessing.get_context(start_method())
        with contextlib.suppress(OSError):  # Out of processes or memory: the others take its share.
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(self._work, theirs, ours), daemon=True)  # type: ignore[attr-defined]
            with theirs, _interrupts_held():
                process.start()
                self._processes.append(process)
            self.running[ours] = []

    def collect(self, pipe: Connection) -> Iterable[tuple[Job, bytes | None]]:
        batch = self.running.pop(pipe)
        try:
            results = pipe.recv()
        except (EOFError, OSError):
            pipe.close()
            return self._after_crash(batch)
        if self.pending:
            self.running[pipe] = self.pending.popleft()
            with contextlib.suppress(OSError):  # A dead worker shows at the next read.
                pipe.send(self.running[pipe])
        else:
            pipe.close()
        return zip(batch, results, strict=True)

    def _after_crash(self, batch: list[Job]) -> list[tuple[Job, None]]:
        if len(batch) > 1:
            self.pending.extendleft([job] for job in batch)
        if batch:
            self.add_worker()
        return [(batch[0], None)] if len(batch) == 1 else []

    def stop(self) -> None:
        for process in self._processes:
            process.kill()
        for process in self._processes:
            process.join()
        for pipe in self.running:
            pipe.close()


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


def _serve(work: Work[Job], pipe: Connection, other_end: Connection) -> None:
    other_end.close()  # So that the death of the main process ends this one too.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()  # Walking what it inherited would copy those pages.
    gc.enable()
    gc.set_threshold(50_000)
    with contextlib.suppress(EOFError, OSError):
        pipe.send([])
        while True:
            pipe.send([work(job) for job in pipe.recv()])
