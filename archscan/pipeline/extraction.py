"""Gets the facts of many files: from the cache, or in parallel."""

import hashlib
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import msgspec

from archscan.extract.cache import FactsCache, decode_facts
from archscan.extract.file_facts import Inspector, extract_facts
from archscan.extract.languages import languages
from archscan.measure.concerns.inspect import inspect_concerns
from archscan.measure.gates.inspect import inspect_gates
from archscan.measure.halstead import inspect_halstead
from archscan.model.evidence import Problem
from archscan.model.facts import FileFacts
from archscan.model.settings import RunOptions, Settings
from archscan.model.tree import Tree, TreeFile
from archscan.rules.inspect import inspect_rules

if TYPE_CHECKING:
    from concurrent.futures import ProcessPoolExecutor

INSPECTORS: tuple[Inspector, ...] = (inspect_concerns, inspect_gates, inspect_rules, inspect_halstead)
_WORTH_A_WORKER = 150_000  # Bytes of source that repay starting a process.
_BATCH = 60_000

Job = tuple[TreeFile, str]  # With its place on disk.


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def gather_facts(tree: Tree, files: Sequence[TreeFile], settings: Settings, run: RunOptions) -> dict[str, FileFacts]:
    cache = FactsCache(settings) if run.cache else None
    found: dict[str, FileFacts] = {}
    jobs: list[Job] = []
    for file in files:
        job = (file, tree.location(file.path))
        content = _read(job, settings) if cache else None
        key = cache and isinstance(content, bytes) and cache.key(file.path, hashlib.sha256(content).hexdigest())
        if cache and key and (known := cache.load(key)):
            found[file.path] = known
        else:
            jobs.append(job)
    for payload in _run(jobs, settings, run.jobs or available_cores()):
        facts = decode_facts(payload)
        found[facts.path] = facts
        if cache and facts.digest:
            cache.store(cache.key(facts.path, facts.digest), payload)
    if cache:
        cache.prune()
    return found


def _unread(file: TreeFile, why: str) -> FileFacts:
    return FileFacts(file.path, file.language or "", problems=(Problem(file.path, why),))


def _read(job: Job, settings: Settings) -> bytes | FileFacts:
    file, location = job
    if file.size > (limit := settings.limits.max_file_mb) * 1_000_000:
        return _unread(
            file, f"{file.size / 1e6:,.1f} MB is over the limit of {limit} MB (limits.max-file-mb); not read"
        )
    try:
        with open(location, "rb") as source:
            return source.read()
    except OSError as error:
        return _unread(file, f"cannot be read ({error.strerror})")


def _extract(job: Job, settings: Settings) -> FileFacts:
    file, content = job[0], _read(job, settings)
    if isinstance(content, FileFacts):
        return content
    try:
        return extract_facts(file.path, content, languages()[file.language or ""], settings, INSPECTORS)
    except Exception as error:  # One strange file must not cost the scan.
        return _unread(file, f"archscan failed on this file ({type(error).__name__}: {error}); please report it")


def _extract_batch(jobs: Sequence[Job], settings: Settings) -> list[bytes]:
    return [msgspec.msgpack.encode(_extract(job, settings)) for job in jobs]


def _run(jobs: list[Job], settings: Settings, cores: int) -> Iterator[bytes]:
    workers = min(cores, len(jobs), sum(file.size for file, _ in jobs) // _WORTH_A_WORKER)
    if workers < 2:
        yield from _extract_batch(jobs, settings)
        return
    from concurrent.futures import BrokenExecutor

    batches = _batches(jobs)
    done = 0
    try:
        for payloads in _in_pool(batches, settings, workers):
            yield from payloads
            done += 1
    except BrokenExecutor:
        yield from _one_by_one([job for batch in batches[done:] for job in batch], settings)


def _one_by_one(jobs: list[Job], settings: Settings) -> Iterator[bytes]:
    """After a crash: a single worker takes the files in order, which shows the one that kills it."""
    from concurrent.futures import BrokenExecutor

    done = 0
    while done < len(jobs):
        try:
            for payloads in _in_pool([[job] for job in jobs[done:]], settings, 1):
                yield from payloads
                done += 1
        except BrokenExecutor:
            yield msgspec.msgpack.encode(_unread(jobs[done][0], "the parser crashed or ran out of memory on this file"))
            done += 1


def _batches(jobs: list[Job]) -> list[list[Job]]:
    """Largest files first, so that the workers finish together."""
    batches: list[list[Job]] = []
    size = _BATCH
    for job in sorted(jobs, key=lambda job: -job[0].size):
        if size >= _BATCH:
            batches.append([])
            size = 0
        batches[-1].append(job)
        size += job[0].size
    return batches


def _in_pool(batches: list[list[Job]], settings: Settings, workers: int) -> Iterator[list[bytes]]:
    pool = _new_pool(workers)
    try:
        yield from pool.map(_extract_batch, batches, [settings] * len(batches))
    finally:
        pool.shutdown(cancel_futures=True)


def _new_pool(workers: int) -> "ProcessPoolExecutor":
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    # Forking saves each worker its imports, but is safe only on Linux and without threads.
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    method = multiprocessing.get_start_method(allow_none=True) or ("fork" if can_fork else "spawn")
    ignore_interrupts = (signal.SIGINT, signal.SIG_IGN)
    return ProcessPoolExecutor(workers, multiprocessing.get_context(method), signal.signal, ignore_interrupts)
