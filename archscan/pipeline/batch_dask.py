"""Runs a batch on a Dask cluster whose workers see the trees at the same paths."""

import contextlib
import hashlib
import importlib
import logging
import os
import queue
import threading
import time
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from archscan.model.data import data_path
from archscan.model.errors import UsageError
from archscan.model.settings import Settings
from archscan.pipeline.batch_worker import Outcome, outcome_of, perform
from archscan.workers import Isolated

_PATIENCE_SECONDS = 60  # For a cluster that has no workers.
# In each Dask worker, by thread. Scans run in processes of their own, so a crash never takes the worker down.
_IDLE: dict[tuple[int, str], Isolated[Outcome]] = {}


def run_on_dask(roots: list[Path], settings: Settings, timeout: float, address: str) -> Iterator[tuple[Path, Outcome]]:
    with _connect(address) as client:
        from distributed import KilledWorker

        done: queue.SimpleQueue[Any] = queue.SimpleQueue()
        futures = client.map(_perform, roots, pure=False, settings=settings, timeout=timeout, code=_code_digest())
        root_of = {future.key: root for root, future in zip(roots, futures, strict=True)}
        for future in futures:
            future.add_done_callback(done.put)
        for _ in roots:
            future = _next_done(done, client, address)
            try:
                outcome = future.result()
            except KilledWorker:
                outcome = Outcome(failure="several Dask workers died while scanning it.")
            except UsageError:
                raise
            except Exception as error:  # Dask passes on whatever broke, in the cluster or on the way to it.
                raise _cluster_failed(address, error) from error
            future.release()
            yield root_of[future.key], outcome
        with contextlib.suppress(OSError):
            client.run(_stop_idle, on_error="ignore")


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


@cache
def _code_digest() -> str:
    """Unlike the cache's fingerprint, this is the same on every machine that has the same archscan."""
    folders = (Path(__file__).parent.parent, data_path("metrics"), data_path("graphs"))
    files = {path for folder in folders for path in folder.rglob("*") if path.suffix in (".py", ".toml", ".scm")}
    return hashlib.sha256(b"".join(sorted(path.read_bytes().replace(b"\r", b"") for path in files))).hexdigest()


def _perform(root: Path, settings: Settings, timeout: float, code: str) -> Outcome:
    if code != _code_digest():
        raise UsageError("--scheduler: a worker has another version of archscan. Install the same one everywhere.")
    if not os.path.isdir(root.parent):
        raise UsageError(f"--scheduler: a worker cannot see {root}. Put the trees on shared storage.")
    key = threading.get_ident(), repr((settings, timeout))
    scan = _IDLE.pop(key, None) or Isolated(partial(perform, settings), timeout)
    result, _IDLE[key] = scan(root), scan
    return outcome_of(result, timeout)


def _stop_idle() -> None:
    while _IDLE:
        _IDLE.popitem()[1].close()
