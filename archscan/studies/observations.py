"""The rows of a study: a candidate's metrics, with its results under one model or benchmark."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from archscan.model.errors import UsageError
from archscan.model.scan import OUTDATED
from archscan.model.study import Missing, StudyOptions
from archscan.model.text import counted, listed
from archscan.studies.candidates import Candidate
from archscan.studies.join import Joined, merge
from archscan.studies.reading.cases import Catalog
from archscan.studies.reading.entries import Entry, Results
from archscan.studies.reading.names import find_named
from archscan.studies.reading.request import Condition, Request
from archscan.studies.scoring import SCORE_COLUMNS, Score, described, score

BUILT_BY = ("model", "builder_tag", "group")  # What flags may call a build's own group.
_PLAIN_NUMBER = re.compile(r"[0-9]{1,15}(\.[0-9]+)?")


@dataclass(slots=True)
class Observation:
    candidate: Candidate
    entries: list[Entry]
    labels: dict[str, str]
    pending: list[Condition]  # They name no column of its files, so they wait for its scan.
    values: dict[str, float | None] = field(default_factory=dict)
    score: Score | None = None

    @property
    def where(self) -> str:
        return self.entries[-1].where


def find_observations(
    candidates: list[Candidate], joined: Joined, results: Results, request: Request
) -> list[Observation]:
    """Before the scans. Adds those that `--where` drops to `results`."""
    rows = []
    for candidate in sorted(candidates, key=lambda candidate: candidate.name):
        for entries in _by_run(joined.entries.get(candidate.name, []), request.options.parent):
            kept = [entry for entry in entries if not entry.dropped_by]
            tested = {column for entry in kept for column in entry.tested}
            if any(entry.dropped_by and entry.dropped_by not in tested for entry in entries):
                continue
            labels = candidate.parts | {key: text for entry in kept for key, text in entry.labels.items() if text}
            built_by = dict.fromkeys(BUILT_BY, candidate.group) if candidate.group else {}
            texts = {"candidate": candidate.name} | built_by | labels
            untested = [
                (each, find_named(texts, each.column)) for each in request.conditions if each.column not in tested
            ]
            if failed := next((each for each, key in untested if key and not each.keeps(texts[key])), None):
                results.dropped.append((failed.column, candidate.name))
            else:
                pending = [each for each, key in untested if not key]
                rows.append(Observation(candidate, kept, labels, pending))
    return rows


def _by_run(entries: list[Entry], parent: str | None) -> list[list[Entry]]:
    """Splits entries by the labels that they differ in. One whose file lacks such a label holds for all its values."""
    values: dict[str, set[str]] = defaultdict(set)
    in_file = defaultdict(set)
    for entry in entries:
        for key, text in entry.labels.items():
            values[key] |= {text.casefold()} - {""}
            if not entry.cases:  # Between two rows of one table, an empty cell is a difference too.
                in_file[entry.where.rpartition(", ")[0], key].add(text.casefold())
    splitting = {key for key in values if len(values[key]) > 1} | {
        key for (_, key), texts in in_file.items() if len(texts) > 1
    }
    splitting.discard(find_named(values, parent) or "")
    runs = [
        frozenset((key, entry.labels[key].casefold()) for key in splitting & entry.labels.keys()) for entry in entries
    ]
    distinct = list(dict.fromkeys(runs))
    return [
        [entry for entry, own in zip(entries, runs, strict=True) if own <= run]
        for run in distinct
        if not any(run < other for other in distinct)
    ]


def scanned_metrics(candidates: Iterable[Candidate]) -> set[str]:
    return {key for candidate in candidates if candidate.measured for key in candidate.measured.metrics}


def add_values(
    rows: list[Observation], candidates: list[Candidate], results: Results, catalog: Catalog, options: StudyOptions
) -> list[Observation]:
    """After the scans: the rows that remain. `results` learns of the others, and of the categories."""
    results.missing += [Missing(candidate.name, candidate.failure) for candidate in candidates if candidate.failure]
    taken = scanned_metrics(candidates) | {"candidate", "group"}
    categories = dict.fromkeys(results.categories)
    kept, clashes, is_mixed = [], set(), _mixes_editions(candidates)
    spellings: dict[tuple[str, str], str] = {}
    for row in (each for each in rows if not each.candidate.failure):
        name, measured = row.candidate.name, row.candidate.measured
        entry = merge(name, row.entries, options.duplicates)
        row.score = _score_into(entry, catalog, options)
        if row.score:
            rates = sorted(row.score.category_rates().items())
            entry.values |= (named := {_unclashed(key, {"pass_rate", *SCORE_COLUMNS}): rate for key, rate in rates})
            categories |= dict.fromkeys(named)
            results.outcome_parts.update(SCORE_COLUMNS)
        clashes |= taken & entry.values.keys()
        row.values = {key: float(text) for key, text in row.candidate.parts.items() if _PLAIN_NUMBER.fullmatch(text)}
        row.values |= {_unclashed(key, taken): value for key, value in entry.values.items()}
        row.values |= measured.metrics | dict.fromkeys(measured.outdated if is_mixed else ()) if measured else {}
        if failed := next((each for each in row.pending if not each.keeps(_text(row.values, each.column))), None):
            results.dropped.append((failed.column, name))
        else:
            row.labels = {key: spellings.setdefault((key, text.casefold()), text) for key, text in row.labels.items()}
            kept.append(row)
    results.categories = [_unclashed(key, taken) for key in categories]
    results.notes += [f"The scores' column {key} is called {_unclashed(key, taken)} here." for key in sorted(clashes)]
    results.notes += _scan_notes(candidates) + _case_notes(kept, results, catalog)
    return kept


def _text(values: dict[str, float | None], column: str) -> str:
    value = values.get(find_named(values, column) or "")
    return "" if value is None else str(value)


def _unclashed(key: str, taken: set[str]) -> str:
    return f"{key}_score" if key in taken else key


def _score_into(entry: Entry, catalog: Catalog, options: StudyOptions) -> Score | None:
    """Completes the entry's values from its cases or its counts by category."""
    if entry.tallies and "pass_rate" not in entry.values:
        total = sum(tally.total for tally in entry.tallies.values())
        entry.values["pass_rate"] = sum(tally.passed for tally in entry.tallies.values()) / total if total else None
    if not entry.cases:
        return None
    scored = score([described(case, catalog) for case in entry.cases], options.scoring)
    values = scored.values()
    stated, computed = entry.values.get("pass_rate"), values["pass_rate"]
    if stated is not None and computed is not None and abs(stated - computed) > 0.0051 and options.duplicates != "last":
        raise UsageError(
            f"{entry.cases[0].where}: the cases of {entry.name!r} give {computed:.1%}, but a table gives {stated:.1%}. "
            "Leave one file out, or give --duplicates last to use the cases."
        )
    entry.values |= values
    return scored


def _mixes_editions(candidates: list[Candidate]) -> bool:
    return len({bool(candidate.measured.outdated) for candidate in candidates if candidate.measured}) > 1


def _scan_notes(candidates: list[Candidate]) -> list[str]:
    measured = {candidate.name: candidate.measured for candidate in candidates if candidate.measured}
    if len({scan.counting for scan in measured.values()}) > 1:
        by_paper = listed((name for name, scan in measured.items() if scan.counting == "paper"), 3)
        raise UsageError(f"{by_paper}: scanned with --counting paper, unlike the others. Scan all by one rule.")
    notes = []
    if len(versions := sorted({scan.version for scan in measured.values()})) > 1:
        notes.append(f"The scans come from different versions of archscan ({listed(versions)}).")
    if _mixes_editions(candidates):
        older = listed((name for name, scan in measured.items() if scan.outdated), 5)
        notes.append(f"The concern metrics and wiring ratios of {older} {OUTDATED}")
    if troubled := [name for name, scan in measured.items() if scan.problems]:
        notes.append(f"Some files could not be fully read in {listed(troubled, 5)}. Scan them singly to see which.")
    return notes


def _case_notes(rows: list[Observation], results: Results, catalog: Catalog) -> list[str]:
    notes = []
    sizes = {row.candidate.name: row.score.scored_cases for row in rows if row.score}
    full = max(sizes.values(), default=0)
    if short := [f"{name} ({size})" for name, size in sizes.items() if size < full]:
        notes.append(
            f"Rates cover the cases that each candidate has results for. Fewer than {full}: {listed(short, 5)}."
        )
    cases = [case for entry in results.entries for case in entry.cases]
    unknown = Counter(case.name for case in cases if case.role is None and described(case, catalog) is case)
    if catalog and unknown:
        notes.append(
            f"{counted(len(unknown), 'case')} not in the catalogue, so scored without controls: "
            f"{listed(sorted(unknown), 3)}. Give their roles with --catalog."
        )
    definitions = defaultdict(set)
    for case in cases:
        definitions[case.name].add(case.definition)
    if changed := sorted(name for name, digests in definitions.items() if len(digests - {""}) > 1):
        notes.append(f"Candidates were scored on different definitions of {listed(changed, 3)}.")
    return notes
