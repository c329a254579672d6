"""Gets the facts of many files: from the cache, or in parallel."""

import hashlib
import importlib
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.msgpack import encode
from msgspec.structs import replace

from archscan.extract.cache import Cache, decode_facts
from archscan.extract.file_facts import Inspector, extract_facts, marks_of, outline_file
from archscan.extract.languages import languages
from archscan.extract.parsed import InspectedFile
from archscan.flow.landmarks import PREFIX, inspect_flow
from archscan.link.analysis import LateMarks, with_late_marks
from archscan.measure.concerns.declaration import declarations
from archscan.measure.concerns.inspect import inspect_concerns
from archscan.measure.halstead import inspect_halstead
from archscan.measure.prompts import inspect_prompts
from archscan.model.evidence import Problem
from archscan.model.facts import FileFacts
from archscan.model.settings import RunOptions, Settings
from archscan.model.tree import Tree, TreeFile
from archscan.rules.inspect import inspect_rules

# The gates read only the first inspector's marks, so the others can run while the main process links and follows tools.
_EARLY_PREFIX = PREFIX
_EARLY: tuple[Inspector, ...] = (inspect_flow,)
_LATE: tuple[Inspector, ...] = (inspect_concerns, inspect_prompts, inspect_rules, inspect_halstead)
# In bytes of source.
_WORTH_A_WORKER = 150_000
_WORTH_ISOLATING = 4_000_000  # In one file. The parser aborts its process when memory runs out.
_SMALLEST_BATCH, _LARGEST_BATCH = 15_000, 400_000
_MOST_HELD = 6_500_000  # For the late inspectors. A syntax tree is about twenty times the size of its source.
_CRASHED = "the parser crashed or ran out of memory on this file"

Job = tuple[TreeFile, str]  # With its place on disk.


def gather_facts(
    tree: Tree, files: Sequence[TreeFile], settings: Settings, run: RunOptions, late: list[LateMarks] | None = None
) -> dict[str, FileFacts]:
    """Given `late`, this may return before all the marks are made, and leave the rest there for the `Analysis`."""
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
    results = _run(jobs, _Extractor(settings, cache), run.processes, may_hold=late is not None)
    waiting = {file.path for file, _ in jobs}
    for facts in results:
        found[facts.path] = with_late_marks(found[facts.path], facts) if facts.path in found else facts
        waiting.discard(facts.path)
        if late is not None and not waiting:
            late.append(LateMarks(_EARLY_PREFIX, results))
            break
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


def _failed(file: TreeFile, error: Exception) -> FileFacts:
    """One strange file must not cost the scan."""
    if isinstance(error, MemoryError):
        return _unread(file, "ran out of memory on this file")
    return _unread(file, f"archscan failed on this file ({type(error).__name__}: {error}); please report it")


class _Extractor:
    """Takes a file through its inspectors and into the cache, at once or in two turns."""

    def __init__(self, settings: Settings, cache: Cache | None) -> None:
        self.settings = settings
        self.cache = cache
        self._held: dict[str, tuple[FileFacts, InspectedFile | None]] = {}

    def __call__(self, job: Job, hold: bool = False) -> bytes:
        """The encoded facts or, on the second turn, only what the late inspectors add to them."""
        file = job[0]
        held = self._held.pop(file.path, None)
        facts, parsed = held or self._start(job)
        if hold:
            self._held[file.path] = facts, parsed
            return encode(facts)
        late = self._finish(file, parsed)
        payload = encode(with_late_marks(facts, late))
        if self.cache and facts.digest and not late.problems:
            self.cache.store(self.cache.key(file.path, facts.digest), payload)
        return encode(late) if held else payload

    def _start(self, job: Job) -> tuple[FileFacts, InspectedFile | None]:
        file, content = job[0], _read(job, self.settings)
        if isinstance(content, FileFacts):
            return content, None
        try:
            parsed = outline_file(file.path, content, languages()[file.language or ""], self.settings)
            if isinstance(parsed, FileFacts):
                return parsed, None
            return replace(parsed.facts, marks=marks_of(parsed, _EARLY, self.settings)), parsed
        except Exception as error:
            return _failed(file, error), None

    def _finish(self, file: TreeFile, parsed: InspectedFile | None) -> FileFacts:
        try:
            marks = marks_of(parsed, _LATE, self.settings) if parsed else ()
        except Exception as error:
            return _failed(file, error)
        return FileFacts(file.path, file.language or "", marks=marks)

    def warm_up(self, jobs: list[Job], *, may_hold: bool) -> None:
        """An empty file loads the main language, and the tables that the workers need at once, for all of them."""
        language = Counter(file.language for file, _ in jobs).most_common(1)[0][0]
        path = next(file.path for file, _ in jobs if file.language == language)
        is_all_held = may_hold and sum(file.size for file, _ in jobs) <= _MOST_HELD
        extract_facts(path, b"", languages()[language or ""], self.settings, _EARLY + _LATE * (not is_all_held))


def _run(jobs: list[Job], work: _Extractor, cores: int, *, may_hold: bool) -> Iterator[FileFacts]:
    """The facts of every file, and then the late marks of those that were held."""
    count = min(cores, len(jobs), sum(file.size for file, _ in jobs) // _WORTH_A_WORKER)
    if count < 2 and all(file.size < _WORTH_ISOLATING for file, _ in jobs):
        yield from (decode_facts(work(job)) for job in jobs)
    else:
        from archscan.workers import run_in_workers, start_method

        count = count or 1
        if start_method() == "fork":
            work.warm_up(jobs, may_hold=may_hold)
        batches, prepare = _batches(jobs, count), partial(_load_tables, work.settings) if may_hold else None
        for (file, _), payload in run_in_workers(work, batches, count, _MOST_HELD * may_hold, prepare):
            yield decode_facts(payload) if isinstance(payload, bytes) else _unread(file, _CRASHED)
    if work.cache:
        work.cache.prune()


def _load_tables(settings: Settings) -> None:
    """What this process needs next, loaded while it would otherwise wait."""
    declarations(settings)
    importlib.import_module("archscan.measure.tools.mapping")


def _batches(jobs: list[Job], workers: int) -> list[tuple[list[Job], int]]:
    """Each with its size. Batches and files shrink towards the end, so that the workers finish together."""
    batches: list[list[Job]] = []
    left, room = sum(file.size for file, _ in jobs), 0
    for job in sorted(jobs, key=lambda job: -job[0].size):
        if room <= 0:
            batches.append([])
            room = min(max(left // (3 * workers), _SMALLEST_BATCH), _LARGEST_BATCH)
        batches[-1].append(job)
        left, room = left - job[0].size, room - job[0].size
    return [(batch, sum(file.size for file, _ in batch)) for batch in batches]
