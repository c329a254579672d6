"""Gets the facts of many files: from the cache, or in parallel."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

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

INSPECTORS: tuple[Inspector, ...] = (inspect_concerns, inspect_gates, inspect_rules, inspect_halstead)
_WORTH_A_WORKER = 150_000  # Bytes of source that repay starting a process.
_WORTH_ISOLATING = 4_000_000  # Bytes in one file. The parser aborts its process when memory runs out.
_BATCH = 40_000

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
    content = _read(job, settings)
    return content if isinstance(content, FileFacts) else _facts_of(job[0], content, settings)


def _facts_of(file: TreeFile, content: bytes, settings: Settings) -> FileFacts:
    try:
        return extract_facts(file.path, content, languages()[file.language or ""], settings, INSPECTORS)
    except MemoryError:
        return _unread(file, "ran out of memory on this file")
    except Exception as error:  # One strange file must not cost the scan.
        return _unread(file, f"archscan failed on this file ({type(error).__name__}: {error}); please report it")


def _encoded_facts(job: Job, settings: Settings) -> bytes:
    return msgspec.msgpack.encode(_extract(job, settings))


def _run(jobs: list[Job], settings: Settings, cores: int) -> Iterator[bytes]:
    work = partial(_encoded_facts, settings=settings)
    count = min(cores, len(jobs), sum(file.size for file, _ in jobs) // _WORTH_A_WORKER)
    if count < 2 and all(file.size < _WORTH_ISOLATING for file, _ in jobs):
        yield from map(work, jobs)
        return
    from archscan.pipeline.workers import run_in_workers, start_method

    if start_method() == "fork":
        _warm_up(jobs, settings)
    elif cores == 1:
        count = 0  # A spawned worker imports the caller's script, which one job must never do.
    for (file, _), payload in run_in_workers(work, _batches(jobs), count):
        yield payload or msgspec.msgpack.encode(_unread(file, "the parser crashed or ran out of memory on this file"))


def _warm_up(jobs: list[Job], settings: Settings) -> None:
    """An empty file loads the main language and the inspectors' tables once, for the workers and this process."""
    language = Counter(file.language for file, _ in jobs).most_common(1)[0][0]
    _facts_of(next(file for file, _ in jobs if file.language == language), b"", settings)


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
