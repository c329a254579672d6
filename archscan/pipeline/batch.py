"""Scans many trees side by side, and remembers each one that it finishes."""

import contextlib
import hashlib
import os
import stat
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from archscan.extract.cache import Cache
from archscan.extract.git import Tracked
from archscan.model.errors import UsageError
from archscan.model.settings import RunOptions, Settings
from archscan.pipeline.batch_worker import Outcome, scan_in_workers

_TASKS_PER_WORKER = 250  # A new process gives back whatever the old one's allocator kept.

_LARGEST_HASHED_FILE = 2**20


@dataclass(frozen=True, slots=True)
class Batch:
    settings: Settings
    run: RunOptions
    timeout: float  # Seconds for one tree.
    scheduler: str | None
    progress: Callable[[int, int], None] | None


def measure_trees(roots: Sequence[Path], batch: Batch) -> list[Outcome]:
    """An outcome for each tree, in order. Copies are scanned once. One that cannot be scanned stops nothing."""
    if not 0 < batch.timeout <= 1e6 or (batch.run.jobs is not None and batch.run.jobs < 1):
        raise UsageError("--timeout and --jobs must be above 0, and --timeout at most 1000000 seconds.")
    cache, decode = Cache("studies", batch.settings), msgspec.json.Decoder(Outcome).decode

    def key_of(root: Path) -> str:
        return cache.key(
            ascii(batch.settings.exclude), _fingerprint(root, everything=batch.settings.counting == "paper")
        )

    keys = [key_of(root) for root in roots]
    distinct = dict(reversed(list(zip(keys, roots, strict=True))))
    outcomes = {key: known for key in distinct if batch.run.cache and (known := cache.load(key, decode))}
    fresh = {Path(os.path.abspath(distinct[key])): key for key in dict.fromkeys(keys) if key not in outcomes}
    with contextlib.closing(_run(list(fresh), batch)) as finished:
        for root, outcome in finished:
            outcomes[key := fresh[root]] = outcome
            if batch.run.cache and outcome.measured and key_of(root) == key:  # Or it was edited meanwhile.
                cache.store(key, msgspec.json.encode(outcome))
            if batch.progress:
                batch.progress(len(outcomes), len(distinct))
    cache.prune()
    return [outcomes[key] for key in keys]


def _run(roots: list[Path], batch: Batch) -> Generator[tuple[Path, Outcome], None, None]:
    if batch.scheduler:
        from archscan.pipeline.batch_dask import run_on_dask

        yield from run_on_dask(roots, batch.settings, batch.timeout, batch.scheduler)
        return
    turn = _TASKS_PER_WORKER * batch.run.processes
    for start in range(0, len(roots), turn):
        yield from scan_in_workers(roots[start : start + turn], batch.settings, batch.run.processes, batch.timeout)


def _fingerprint(root: Path, *, everything: bool) -> str:
    """Changes with all that a scan can see: names, modes and contents, but not where the tree lies.

    Only the paper's counting rule looks into installed code, which `everything` includes.
    """
    digest, root = hashlib.sha256(), Path(os.path.realpath(root))
    is_file, names = os.path.isfile(root), []
    own_name = os.fsencode(root.stem if is_file else root.name)
    # A tree may import itself by its folder's name, or as a part of the package around it.
    is_named = not is_file and os.path.exists(root.parent / "__init__.py")
    for path in [root] if is_file else _paths(root, everything=everything):
        state, content = _state(path)
        name = root.suffix if is_file else os.path.relpath(path, root)
        digest.update(os.fsencode(name) + b"\0" + state + hashlib.sha256(content).digest())
        is_named = is_named or own_name in content
        names.append(name.replace(os.sep, "/"))
    if any(os.path.basename(name) == ".gitignore" for name in names):
        digest.update(bytes(map(bool, map(Tracked(root).holds, names))))
    digest.update(own_name if is_named else b"")
    return digest.hexdigest()


def _paths(root: Path, *, everything: bool) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(root):
        closed = {".git", "__pycache__"}
        yield from (Path(folder, name) for name in sorted({*subfolders, *names} - closed))
        if not everything:
            closed.update(subfolders if "pyvenv.cfg" in names and folder != str(root) else ["node_modules"])
        subfolders[:] = sorted(set(subfolders) - closed)


def _state(path: Path) -> tuple[bytes, bytes]:
    try:
        status = path.lstat()
        if stat.S_ISREG(status.st_mode) and status.st_size > _LARGEST_HASHED_FILE:
            return b"%d %d %d %d" % (status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns), b""
        return b"%d" % status.st_mode, path.read_bytes() if stat.S_ISREG(status.st_mode) else b""
    except OSError:
        return b"unreadable", b""
