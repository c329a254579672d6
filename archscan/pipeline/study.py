"""Runs a study: reads the results, scans the candidates, joins and analyses them."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import msgspec

from archscan.config import load_settings, overridden
from archscan.model.data import data_path
from archscan.model.errors import UsageError
from archscan.model.saved import convert_saved, read_json
from archscan.model.settings import Counting, RunOptions, Settings
from archscan.model.study import (
    DEFAULT_TIMEOUT,
    STUDY_SCHEMA,
    DecimalMark,
    Duplicates,
    Provenance,
    RateScale,
    Scoring,
    Study,
    StudyOptions,
)
from archscan.model.study_text import listed
from archscan.model.version import VERSION
from archscan.pipeline.batch import Batch, measure_trees
from archscan.studies.analysis import analyse, check_label_flags
from archscan.studies.candidates import (
    Candidate,
    artifact_digest,
    find_candidates,
    is_saved_scan,
    require_distinct_names,
    saved_candidate,
)
from archscan.studies.join import Joined, join
from archscan.studies.private_paths import path_shortener
from archscan.studies.reading.cases import Catalog
from archscan.studies.reading.entries import Results
from archscan.studies.reading.files import ScoreFiles

PathLike = str | os.PathLike[str]
Names = str | Iterable[str]

_OWN_SCHEMA = re.compile(rb'"schema":\s*"archscan\.')


def study(
    source: PathLike,
    *,
    scores: PathLike | Iterable[PathLike] = (),
    outcome: str | None = None,
    control: Names | None = None,
    group: str | None = None,
    metrics: Names = (),
    categories: Names = (),
    scoring: Scoring = "gated",
    catalog: PathLike | None = None,
    candidate: str | None = None,
    duplicates: Duplicates = "refuse",
    rate_scale: RateScale = "auto",
    decimal: DecimalMark = "auto",
    encoding: str | None = None,
    sheet: str | None = None,
    about: Mapping[str, str] | None = None,
    exclude: Sequence[str] = (),
    include_tests: bool | None = None,
    counting: Counting | None = None,
    halstead: bool | None = None,
    config: PathLike | None = None,
    jobs: int | None = None,
    cache: bool = True,
    timeout: float = DEFAULT_TIMEOUT,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Study:
    """Relate the metrics of the candidates in `source` to their results.

    `source` is a folder of trees, builds or saved scans, a table of metrics, or a saved study.
    The other arguments are the flags of `archscan study`. `progress` is called with the number
    of trees scanned and their total. Bad input raises UsageError.
    """
    controls = None if control is None else tuple(name for name in _names(control) if name.lower() != "none")
    chosen = {
        "outcome": outcome,
        "controls": controls,
        "group": group,
        "candidate": candidate,
        "metrics": _names(metrics),
        "categories": _names(categories),
        "scoring": scoring,
        "duplicates": duplicates,
        "rate_scale": rate_scale,
        "decimal": decimal,
        "encoding": encoding,
        "sheet": sheet,
    }
    try:
        options = msgspec.convert(chosen, StudyOptions)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise UsageError(f"study: {error}. See `archscan study --help` for the choices.") from error
    settings = overridden(
        load_settings(Path(source), Path(config)) if config else Settings(),
        exclude=exclude,
        include_tests=include_tests,
        counting=counting,
        halstead=halstead,
        excerpts=False,
    )
    score_paths = [Path(scores)] if isinstance(scores, str | os.PathLike) else [Path(path) for path in scores]
    return _run(
        Path(source),
        list(dict.fromkeys(score_paths)),
        Path(catalog) if catalog else None,
        Provenance(version=VERSION, options=options, about=dict(about or {})),
        Batch(settings, RunOptions(jobs=jobs, cache=cache), timeout, scheduler, progress),
    )


def _names(names: Names) -> tuple[str, ...]:
    given = [names] if isinstance(names, str) else names
    return tuple(name.strip() for text in given for name in text.split(",") if name.strip())


def _run(source: Path, scores: list[Path], catalog: Path | None, provenance: Provenance, batch: Batch) -> Study:
    if not os.path.exists(source):
        raise UsageError(f"{source}: no such file or folder. Give a folder of candidates, or a table of metrics.")
    saved = _archscan_json(source, batch.settings)
    if isinstance(saved, dict) and not is_saved_scan(saved):
        return _reopen(saved, source, changed=bool(scores or catalog) or provenance != Provenance(version=VERSION))
    if (source.is_dir() or saved) and not scores:
        raise UsageError(f"{source}: there are no results to relate its candidates to. Give --scores FILE.")
    files = ScoreFiles(provenance.options, batch.settings.limits.max_score_file_mb)
    results = Results()
    for path in scores:
        results.extend(files.read(path))
    if source.is_dir() or saved:
        candidates = _saved_candidates(saved, source) if saved else find_candidates(source, scores, results)
        if any(entry.digest for entry in results.entries):
            _add_artifact_digests(candidates, batch.run.jobs)
        joined = join(candidates, results.entries)
    else:
        candidates, joined = _join_to_table(files.read(source, is_source=True), results, has_scores=bool(scores))
    if not joined.entries:
        raise _nothing_matches(joined)
    check_label_flags(candidates, results, provenance.options)
    known_cases = files.read_catalog(catalog, results) if catalog else _built_in_catalog(results)
    if _scan(candidates, joined, batch):
        provenance = msgspec.structs.replace(provenance, settings=batch.settings)
    name = os.path.basename(os.path.abspath(source)) if source.is_dir() else source.stem
    shorten = path_shortener([source, *scores, *([catalog] if catalog else ())])
    return analyse(name, candidates, joined, results, known_cases, provenance, shorten)


def _archscan_json(source: Path, settings: Settings) -> Any:
    """The file's content if archscan saved it, or None for a folder or a table."""
    try:
        if not source.is_file() or source.stat().st_size > settings.limits.max_score_file_mb * 1_000_000:
            return None
        with source.open("rb") as file:
            start = file.read(4096).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    except OSError:
        return None  # The table reader says what is wrong with it.
    try:
        document = read_json(source) if start.startswith((b"{", b"[")) or _OWN_SCHEMA.search(start) else None
    except UsageError:
        if _OWN_SCHEMA.search(start):
            raise
        return None
    first = document[0] if isinstance(document, list) and document else document
    return document if isinstance(first, dict) and str(first.get("schema")).startswith("archscan.") else None


def _reopen(document: Any, source: Path, *, changed: bool) -> Study:
    saved = convert_saved(document, Study, STUDY_SCHEMA, origin=str(source))
    if not all(isinstance(row.get(saved.outcome), int | float) and "candidate" in row for row in saved.rows):
        raise UsageError(f"{source}: this saved study is damaged (a row lacks its name or outcome). Save it again.")
    if changed:
        raise UsageError(
            f"{source}: a saved study is only shown again, so the analysis flags do not apply. "
            "Export its table with --format csv, and study that."
        )
    return saved


def _saved_candidates(saved: Any, source: Path) -> list[Candidate]:
    documents = saved if isinstance(saved, list) else [saved]
    candidates = [saved_candidate(document, source) for document in documents]
    require_distinct_names(candidates, source)
    return candidates


def _add_artifact_digests(candidates: list[Candidate], jobs: int | None) -> None:
    def add(candidate: Candidate) -> None:
        try:
            if candidate.root:
                candidate.artifact_digests.append(artifact_digest(candidate.root))
        except OSError:
            pass  # It can still be joined by its recorded hash or its name, and its scan names the file.

    pool = ThreadPoolExecutor(jobs)
    try:
        list(pool.map(add, candidates))
    finally:
        pool.shutdown(cancel_futures=True)


def _join_to_table(table: Results, results: Results, *, has_scores: bool) -> tuple[list[Candidate], Joined]:
    """The table's rows are the candidates. Its values are added to `results`."""
    digests = {entry.name: [entry.digest] if entry.digest else [] for entry in table.entries}
    candidates = [Candidate(name=name, artifact_digests=known) for name, known in digests.items()]
    joined = join(candidates, results.entries) if has_scores else Joined({name: [] for name in digests})
    for entry in reversed(table.entries):
        if entry.name in joined.entries:
            joined.entries[entry.name].insert(0, entry)
    results.extend(table)
    return candidates, joined


def _nothing_matches(joined: Joined) -> UsageError:
    hint = next((f"Is {stray!r} meant to be {name!r}? " for stray, name in joined.near_misses.items()), "")
    hint += "".join(f"{note} " for note in joined.notes[:1])
    return UsageError(
        f"no result matches a candidate: the results name {listed(joined.unmatched.scores, 3)}, and the candidates are "
        f"{listed(joined.unmatched.candidates, 3)}. {hint}Use the same names, or choose the column with --candidate."
    )


def _built_in_catalog(results: Results) -> Catalog:
    """Doc2Harness results do not say which scenario is a control, so its catalogue ships with archscan."""
    cases = [case for entry in results.entries for case in entry.cases]
    if not cases:
        return {}
    path = data_path("metrics", "doc2harness-catalog.csv")
    catalog = ScoreFiles(StudyOptions(), 1).read_catalog(path, Results())
    from_receipts = any(entry.digest and entry.cases for entry in results.entries)
    if from_receipts or all(case.role is None and not case.gates and case.name in catalog for case in cases):
        results.about["catalog"] = {"Doc2Harness, public scenarios"}
        return catalog
    return {}


def _scan(candidates: list[Candidate], joined: Joined, batch: Batch) -> bool:
    """Measures the trees that have results, and says whether there were any."""
    trees = [(each, each.root) for each in candidates if each.root and each.name in joined.entries]
    outcomes = measure_trees([root for _, root in trees], batch) if trees else []
    for (candidate, _), outcome in zip(trees, outcomes, strict=True):
        candidate.measured, candidate.failure = outcome.measured, outcome.failure
    return bool(trees)
