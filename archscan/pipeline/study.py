"""Runs a study: reads the results, scans the candidates, joins and analyses them."""

import os
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import msgspec

from archscan.config import load_settings, overridden
from archscan.extract.archives import is_archive
from archscan.model.data import data_path
from archscan.model.errors import UsageError
from archscan.model.files import StrPath
from archscan.model.saved import convert_saved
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
from archscan.model.text import listed
from archscan.model.version import VERSION
from archscan.pipeline.batch import Batch, measure_trees
from archscan.pipeline.opening import on_disk, tree_name
from archscan.studies.analysis import analyse, check_label_flags
from archscan.studies.candidates import (
    Candidate,
    artifact_digest,
    is_saved_scan,
    read_source,
    request_for,
    saved_document,
)
from archscan.studies.dataset import check_outcome
from archscan.studies.join import Joined, join
from archscan.studies.observations import add_values, find_observations
from archscan.studies.patterns import Scratch, expand, fixed_start, is_pattern, path_shortener
from archscan.studies.reading.cases import Catalog, read_catalog
from archscan.studies.reading.entries import Results
from archscan.studies.reading.files import read_results, read_table
from archscan.studies.reading.request import Request

Names = str | Iterable[str]


def study(
    source: StrPath,
    *,
    scores: StrPath | Iterable[StrPath] = (),
    outcome: str | None = None,
    control: Names | None = None,
    group: str | None = None,
    metrics: Names = (),
    categories: Names = (),
    scoring: Scoring = "gated",
    catalog: StrPath | None = None,
    candidate: Names = (),
    code: str | None = None,
    parent: str | None = None,
    where: Names = (),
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
    config: StrPath | None = None,
    jobs: int | None = None,
    cache: bool = True,
    timeout: float = DEFAULT_TIMEOUT,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Study:
    """Relate the metrics of the candidates in `source` to their results.

    `source` is a folder or a pattern of trees, builds or saved scans, a table, or a saved study.
    The other arguments are the flags of `archscan study`. `progress` is called with the number
    of trees scanned and their total. Bad input raises UsageError.
    """
    controls = None if control is None else tuple(name for name in _names(control) if name.lower() != "none")
    chosen = {
        "outcome": outcome,
        "controls": controls,
        "group": group,
        "candidate": ",".join(_names(candidate or ())) or None,
        "code": code,
        "parent": parent,
        "where": (where,) if isinstance(where, str) else tuple(where),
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
    base = load_settings(Path(source), config) if config else Settings()
    settings = overridden(
        base, exclude, include_tests=include_tests, counting=counting, halstead=halstead, excerpts=False
    )
    score_paths = [Path(scores)] if isinstance(scores, str | os.PathLike) else [Path(path) for path in scores]
    inputs = Path(source), list(dict.fromkeys(score_paths)), Path(catalog) if catalog else None
    provenance = Provenance(version=VERSION, options=options, about=dict(about or {}))
    batch = Batch(settings, RunOptions(jobs=jobs, cache=cache), timeout, scheduler, progress)
    with tempfile.TemporaryDirectory(prefix="archscan-") as folder:
        scratch = Scratch(Path(folder), settings.limits)
        try:
            return _run(*inputs, scratch, provenance, batch)
        except UsageError as error:
            raise UsageError(scratch.as_given(str(error))) from error


def _names(names: Names) -> tuple[str, ...]:
    given = [names] if isinstance(names, str) else names
    return tuple(name.strip() for text in given for name in text.split(",") if name.strip())


def _run(
    source: Path, scores: list[Path], catalog_file: Path | None, scratch: Scratch, provenance: Provenance, batch: Batch
) -> Study:
    options, results = provenance.options, Results()
    saved = saved_document(source, scratch.limits)
    if isinstance(saved, dict) and not is_saved_scan(saved):
        changed = bool(scores or catalog_file) or provenance != Provenance(version=VERSION)
        return _reopen(saved, source, changed=changed)
    score_files = [match for path in scores for match in expand(path, scratch)]
    candidates, table = read_source(source, saved, score_files, scratch, options, results)
    if table is None and not score_files:
        raise UsageError(f"{source}: there are no results to relate its candidates to. Give --scores FILE.")
    limit_mb = scratch.limits.max_score_file_mb
    request = request_for(candidates, options, limit_mb, scanned=table is None or bool(options.code))
    for match in score_files:
        results.extend(read_results(match.path, match.parts, request))
    if any(entry.digest for entry in results.entries):
        _add_artifact_digests(candidates, batch.run.jobs)
    joined = join(candidates, results.entries) if score_files else Joined({each.name: [] for each in candidates})
    if table:
        _add_table(table, joined, results)
    check_label_flags(candidates, results, request)
    if not joined.entries:
        raise _nothing_matches(joined)
    if request.scanned:
        check_outcome(results, options)
    catalog = (
        read_catalog(read_table(catalog_file, {}, request, results)) if catalog_file else _built_in_catalog(results)
    )
    rows = find_observations(candidates, joined, results, request)
    if trees := {row.candidate.root: row.candidate for row in rows if row.candidate.root}:
        for candidate, outcome in zip(trees.values(), measure_trees(list(trees), batch), strict=True):
            candidate.measured, candidate.failure = outcome.measured, outcome.failure
        provenance = msgspec.structs.replace(provenance, settings=batch.settings)
    rows = add_values(rows, candidates, results, catalog, options)
    shorten = path_shortener(fixed_start(on_disk(path)) for path in (source, *scores, catalog_file) if path)
    return analyse(
        _name(source),
        candidates,
        joined,
        rows,
        results,
        request,
        provenance,
        lambda text: shorten(scratch.as_given(text)),
    )


def _name(source: Path) -> str:
    if is_pattern(source):
        return tree_name(fixed_start(source))
    return source.stem if os.path.isfile(source) and not is_archive(source) else tree_name(source)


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


def _add_artifact_digests(candidates: list[Candidate], jobs: int | None) -> None:
    def add(candidate: Candidate) -> None:
        try:
            if candidate.root and candidate.root.is_dir():
                candidate.artifact_digests.append(artifact_digest(candidate.root))
        except OSError:
            pass  # It can still be joined by its recorded hash or its name, and its scan names the file.

    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(add, candidates))


def _add_table(table: Results, joined: Joined, results: Results) -> None:
    """What SOURCE says of a candidate comes before its scores, which `--duplicates last` prefers."""
    for entry in reversed(table.entries):
        if entry.name in joined.entries:
            joined.entries[entry.name].insert(0, entry)
    left_out = {entry.name for entry in table.entries} - {entry.name for entry in table.entries if not entry.dropped_by}
    unscored = tuple(name for name in joined.unmatched.candidates if name not in left_out)
    joined.unmatched = msgspec.structs.replace(joined.unmatched, candidates=unscored)
    results.extend(table)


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
    catalog = read_catalog(read_table(path, {}, Request(StudyOptions(), limit_mb=1), Results()))
    from_receipts = any(entry.digest and entry.cases for entry in results.entries)
    if from_receipts or all(case.role is None and not case.gates and case.name in catalog for case in cases):
        results.about.add(("catalog", "Doc2Harness, public scenarios"))
        return catalog
    return {}
