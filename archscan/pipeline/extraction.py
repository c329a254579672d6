"""Gets the facts of many files: from the cache, or in parallel."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.msgpack import encode
from msgspec.structs import replace

from archscan.extract.cache import Cache, decode_facts
from archscan.extract.file_facts import outline_file
from archscan.extract.languages import languages
from archscan.flow.landmarks import inspect_flow
from archscan.measure.concerns.inspect import inspect_concerns
from archscan.measure.halstead import inspect_halstead
from archscan.measure.prompts import inspect_prompts
from archscan.model.evidence import Problem
from archscan.model.facts import FileFacts
from archscan.model.settings import RunOptions, Settings
from archscan.model.tree import Tree, TreeFile
from archscan.rules.inspect import inspect_rules

_INSPECTORS = (inspect_flow, inspect_concerns, inspect_prompts, inspect_rules, inspect_halstead)
# In bytes of source.
_WORTH_A_WORKER = 150_000
_WORTH_ISOLATING = 4_000_000  # In one file. The parser aborts its process when memory runs out.
_SMALLEST_BATCH, _LARGEST_BATCH = 15_000, 400_000
_CRASHED = "the parser crashed or ran out of memory on this file"

Job = tuple[TreeFile, str]  # With its place on disk.


def gather_facts(tree: Tree, files: Sequence[TreeFile], settings: Settings, run: RunOptions) -> dict[str, FileFacts]:
    cache = Cache("facts", settings) if run.cache else None
    found: dict[str, FileFacts] = {}
    jobs: list[Job] = []
    for file in files:
        job = (file, tree.location(file.path))
        content = _read(job, settings) if cache else None
        key = cache and isinstance(content, bytes) and cache.key(file.path, hashlib.sha256(content).hexdigest())
        if cache and key and (known := cache.load(key, decode_facts)):
            found[file.path] = known
        else:
            jobs.append(job)
    found |= {facts.path: facts for facts in _run(jobs, settings, cache, run.processes)}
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


def _failure(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "ran out of memory on this file"
    return f"archscan failed on this file ({type(error).__name__}: {error}); please report it"


def _extract(settings: Settings, cache: Cache | None, job: Job) -> bytes:
    """The file's facts, encoded."""
    file, content = job[0], _read(job, settings)
    if isinstance(content, FileFacts):
        return encode(content)
    facts = FileFacts(file.path, file.language or "")
    try:
        parsed = outline_file(file.path, content, languages()[file.language or ""], settings)
        facts = parsed if isinstance(parsed, FileFacts) else parsed.facts
        if not isinstance(parsed, FileFacts):
            facts = replace(facts, marks=tuple(mark for inspect in _INSPECTORS for mark in inspect(parsed, settings)))
        payload = encode(facts)
    except Exception as error:  # One strange file must not cost the scan.
        return encode(replace(facts, problems=(*facts.problems, Problem(file.path, _failure(error)))))
    if cache and facts.digest:
        cache.store(cache.key(file.path, facts.digest), payload)
    return payload


def _run(jobs: list[Job], settings: Settings, cache: Cache | None, cores: int) -> Iterator[FileFacts]:
    work = partial(_extract, settings, cache)
    count = min(cores, len(jobs), sum(file.size for file, _ in jobs) // _WORTH_A_WORKER)
    if count < 2 and all(file.size < _WORTH_ISOLATING for file, _ in jobs):
        yield from (decode_facts(work(job)) for job in jobs)
        return
    from archscan.workers import run_in_workers

    count = count or 1
    for (file, _), payload in run_in_workers(work, _batches(jobs, count), count):
        yield decode_facts(payload) if isinstance(payload, bytes) else _unread(file, _CRASHED)


def _batches(jobs: list[Job], workers: int) -> list[list[Job]]:
    """Batches and files shrink towards the end, so that the workers finish together."""
    batches: list[list[Job]] = []
    left, room = sum(file.size for file, _ in jobs), 0
    for job in sorted(jobs, key=lambda job: -job[0].size):
        if room <= 0:
            batches.append([])
            room = min(max(left // (3 * workers), _SMALLEST_BATCH), _LARGEST_BATCH)
        batches[-1].append(job)
        left, room = left - job[0].size, room - job[0].size
    return batches
