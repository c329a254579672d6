"""Scans many trees side by side, and remembers each one that it finishes."""

import contextlib
import hashlib
import os
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec

from archscan.model.errors import UsageError
from archscan.model.files import write_atomically
from archscan.model.settings import RunOptions, Settings
from archscan.pipeline.batch_fingerprint import fingerprint
from archscan.pipeline.batch_worker import Outcome, outcome_of, perform
from archscan.workers import run_in_workers

_TASKS_PER_WORKER = 250  # A new process gives back whatever the old one's allocator kept.


@dataclass(frozen=True, slots=True)
class Batch:
    settings: Settings
    run: RunOptions
    timeout: float  # Seconds for one tree.
    scheduler: str | None
    progress: Callable[[int, int], None] | None


def measure_trees(roots: Sequence[Path], batch: Batch) -> list[Outcome]:
    """An outcome for each tree, in order. Copies are scanned once. One that cannot be scanned stops nothing."""
    from archscan.extract.cache import analyzer_fingerprint, cache_folder, prune_studies

    if not 0 < batch.timeout <= 1e6 or (batch.run.jobs is not None and batch.run.jobs < 1):
        raise UsageError("--timeout and --jobs must be above 0, and --timeout at most 1000000 seconds.")
    salt = analyzer_fingerprint().encode() + msgspec.json.encode(batch.settings, order="sorted")
    store = cache_folder() / "studies" if batch.run.cache else None

    def key_of(root: Path) -> str:
        state = fingerprint(root, everything=batch.settings.counting == "paper")
        return hashlib.sha256(salt + state.encode()).hexdigest()

    keys = [key_of(root) for root in roots]
    distinct = dict(reversed(list(zip(keys, roots, strict=True))))
    outcomes = {key: known for key in distinct if (known := _recall(store and store / key))}
    fresh = {Path(os.path.abspath(distinct[key])): key for key in dict.fromkeys(keys) if key not in outcomes}
    with contextlib.closing(_run(list(fresh), batch)) as finished:
        for root, outcome in finished:
            outcomes[key := fresh[root]] = outcome
            if store and outcome.measured and key_of(root) == key:  # Or it was edited meanwhile.
                _remember(store / key, outcome)
            if batch.progress:
                batch.progress(len(outcomes), len(distinct))
    if store:
        prune_studies()
    return [outcomes[key] for key in keys]


def _run(roots: list[Path], batch: Batch) -> Generator[tuple[Path, Outcome], None, None]:
    if batch.scheduler:
        from archscan.pipeline.batch_dask import run_on_dask

        yield from run_on_dask(roots, batch.settings, batch.timeout, batch.scheduler)
        return
    work, turn = partial(perform, batch.settings), _TASKS_PER_WORKER * batch.run.processes
    for start in range(0, len(roots), turn):
        jobs = [[root] for root in roots[start : start + turn]]
        for root, result in run_in_workers(work, jobs, batch.run.processes, seconds=batch.timeout):
            yield root, outcome_of(result, batch.timeout)


def _recall(file: Path | None) -> Outcome | None:
    try:
        checksum, _, content = file.read_bytes().partition(b"\n") if file else (b"", b"", b"")
        return msgspec.json.decode(content, type=Outcome) if checksum == _checksum(content) else None
    except (OSError, msgspec.DecodeError):
        return None


def _remember(file: Path, outcome: Outcome) -> None:
    content = msgspec.json.encode(outcome)
    with contextlib.suppress(OSError, UsageError):  # Without a cache, the next run only takes longer.
        file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(file, _checksum(content) + b"\n" + content)


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
