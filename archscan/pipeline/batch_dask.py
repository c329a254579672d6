"""Runs a batch on a Dask cluster whose workers see the trees at the same paths."""

import contextlib
import importlib
import logging
import os
import queue
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from archscan.extract.cache import code_digest
from archscan.model.errors import UsageError
from archscan.model.settings import Settings
from archscan.pipeline.batch_worker import Outcome, scan_in_workers

_PATIENCE_SECONDS = 60  # For a cluster that has no workers.
_LARGEST_TASK = 8  # Trees, which share the start of one process.


def run_on_dask(roots: list[Path], settings: Settings, timeout: float, address: str) -> Iterator[tuple[Path, Outcome]]:
    with _connect(address) as client:
        from distributed import KilledWorker

        done: queue.SimpleQueue[Any] = queue.SimpleQueue()
        size = min(_LARGEST_TASK, 1 + len(roots) // (_LARGEST_TASK * max(1, sum(client.nthreads().values()))))
        tasks = [roots[start : start + size] for start in range(0, len(roots), size)]
        futures = client.map(_perform, tasks, pure=False, settings=settings, timeout=timeout, code=code_digest())
        roots_of = {future.key: task for task, future in zip(tasks, futures, strict=True)}
        for future in futures:
            future.add_done_callback(done.put)
        for _ in tasks:
            future = _next_done(done, client, address)
            try:
                outcomes = future.result()
            except KilledWorker:
                outcomes = dict.fromkeys(roots_of[future.key], Outcome(failure="several Dask workers died over it."))
            except UsageError:
                raise
            except Exception as error:  # Dask passes on whatever broke, in the cluster or on the way to it.
                raise _cluster_failed(address, error) from error
            future.release()
            yield from outcomes.items()


@contextlib.contextmanager
def _connect(address: str) -> Iterator[Any]:
    try:
        distributed: Any = importlib.import_module("distributed")
    except ImportError as error:
        raise UsageError("--scheduler needs Dask. Install it with `pip install 'archscan[dask]'`.") from error
    # Its tracebacks would only repeat what is reported here.
    with distributed.utils.silence_logging_cmgr(logging.CRITICAL):
        try:
            client = distributed.Client(address, set_as_default=False, timeout=15)
        except (OSError, ValueError, RuntimeError) as error:
            raise UsageError(f"--scheduler: cannot connect to {address} ({error}). Check the address.") from error
        with client:
            yield client


def _next_done(done: queue.SimpleQueue[Any], client: Any, address: str) -> Any:
    last_staffed = time.monotonic()
    while time.monotonic() - last_staffed < _PATIENCE_SECONDS:
        with contextlib.suppress(queue.Empty):
            return done.get(timeout=2)
        try:
            if client.nthreads():
                last_staffed = time.monotonic()
        except Exception as error:
            raise _cluster_failed(address, error) from error
    raise UsageError(
        f"--scheduler: {address} has had no workers for {_PATIENCE_SECONDS} seconds. Start some and rerun."
    )


def _cluster_failed(address: str, error: Exception) -> UsageError:
    cause = " ".join(f"{type(error).__name__}: {error}".split()).partition(". ")[0]
    return UsageError(
        f"--scheduler: the cluster at {address} failed ({cause}). "
        "Check that it is up and that its workers have archscan, then rerun; finished candidates are kept."
    )


def _perform(roots: list[Path], settings: Settings, timeout: float, code: str) -> dict[Path, Outcome]:
    """In a process of its own, so that a crash never takes the Dask worker down."""
    if code != code_digest():
        raise UsageError("--scheduler: a worker has another version of archscan. Install the same one everywhere.")
    if unseen := [root for root in roots if not os.path.isdir(root.parent)]:
        raise UsageError(f"--scheduler: a worker cannot see {unseen[0]}. Put the trees on shared storage.")
    return dict(scan_in_workers(roots, settings, 1, timeout))
