"""Runs one function over batches of jobs in other processes. A crash costs only the job that caused it."""

import contextlib
import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Generic, TypeVar

_YIELDING = 4  # Two workers at this niceness weigh less than the caller.
Job = TypeVar("Job")
Work = Callable[[Job, bool], bytes]  # If told to hold a job, it does a first part, and the rest when given it again.


def start_method() -> str:
    """Forking saves each worker its imports, but is safe only on Linux and without threads."""
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    return multiprocessing.get_start_method(allow_none=True) or ("fork" if can_fork else "spawn")


def run_in_workers(
    work: Work[Job],
    batches: Iterable[tuple[list[Job], int]],
    count: int,
    room: int = 0,
    meanwhile: Callable[[], object] | None = None,
) -> Iterator[tuple[Job, bytes | None]]:
    """Each job with its result, or None if it killed its worker. Where no worker can start, this process works.

    Batches come with their sizes, and up to `room` of that is held until no batch is left: such a job gives a second
    result. Workers do that part at a lower priority, which leaves the caller a core.
    `meanwhile` is called once every worker has its first batch.
    """
    pool = _Pool(work, batches, room)
    try:
        for _ in range(count):
            pool.add_worker(holds=True)
        while pool.running:
            if meanwhile and all(pool.running.values()):
                meanwhile()
                meanwhile = None
            for pipe in wait(list(pool.running)):
                assert not isinstance(pipe, int) and pipe in pool.running
                yield from pool.collect(pipe)
    finally:
        pool.stop()
    yield from ((job, work(job, False)) for batch, _ in pool.pending for job in batch)


class _Pool(Generic[Job]):
    def __init__(self, work: Work[Job], batches: Iterable[tuple[list[Job], int]], room: int) -> None:
        self.pending = deque(batches)
        self.running: dict[Connection, list[Job]] = {}  # No job until the worker has said that it is ready.
        self._work = work
        self._room = room
        self._held: dict[Connection, list[Job]] = {}
        self._processes: list[BaseProcess] = []

    def add_worker(self, *, holds: bool = False) -> None:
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
            if holds:
                self._held[ours] = []

    def collect(self, pipe: Connection) -> Iterable[tuple[Job, bytes | None]]:
        batch = self.running.pop(pipe)
        try:
            results = pipe.recv()
        except (EOFError, OSError):
            pipe.close()
            return self._after_crash(batch, self._held.pop(pipe, []))
        self._assign(pipe)
        return zip(batch, results, strict=True)

    def _assign(self, pipe: Connection) -> None:
        is_last = not self.pending
        batch, size = (self._held.pop(pipe, []), 0) if is_last else self.pending.popleft()
        if not batch:
            pipe.close()
            return
        if hold := pipe in self._held and 0 < size <= self._room:
            self._held[pipe] += batch
            self._room -= size
        self.running[pipe] = batch
        with contextlib.suppress(OSError):  # A dead worker shows at the next read.
            pipe.send((batch, hold, is_last))

    def _after_crash(self, batch: list[Job], held: list[Job]) -> list[tuple[Job, None]]:
        """Whatever the worker had is done again, one job at a time, which shows the one that killed it."""
        fatal = batch if len(batch) == 1 else []
        self.pending.extendleft(([job], 0) for job in dict.fromkeys([*held, *batch]) if job not in fatal)
        if batch:
            self.add_worker()
        return [(job, None) for job in fatal]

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
            batch, hold, is_last = pipe.recv()
            if is_last and sys.platform != "win32":
                os.nice(_YIELDING)
            pipe.send([work(job, hold) for job in batch])
