"""One observation for each subject that has both metrics and results."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from archscan.model.errors import UsageError
from archscan.model.scan import OUTDATED
from archscan.model.study import Missing, StudyOptions
from archscan.model.study_text import listed
from archscan.model.text import counted
from archscan.studies.candidates import Candidate
from archscan.studies.join import merge
from archscan.studies.reading.cases import Catalog
from archscan.studies.reading.entries import Entry, Results
from archscan.studies.reading.names import find_named
from archscan.studies.scoring import SCORE_COLUMNS, Score, described, score
from archscan.studies.subjects import Subject

_ROW_LABELS = ("candidate", "group")
_PLAIN_NUMBER = re.compile(r"[0-9]{1,15}(\.[0-9]+)?")


@dataclass(slots=True, kw_only=True)
class Observation:
    candidate: Candidate
    where: str
    labels: dict[str, str]
    values: dict[str, float | None]
    other_counting: dict[str, float | None]
    score: Score | None


@dataclass(slots=True)
class Observations:
    rows: list[Observation] = field(default_factory=list)
    categories: list[str] = field(default_factory=list)
    outcome_parts: set[str] = field(default_factory=set)
    scanned: set[str] = field(default_factory=set)  # The metrics that archscan measured.
    missing: list[Missing] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def observe(
    candidates: list[Candidate], subjects: list[Subject], results: Results, catalog: Catalog, options: StudyOptions
) -> Observations:
    found = Observations(outcome_parts=set(results.outcome_parts))
    found.scanned = {key for candidate in candidates if candidate.measured for key in candidate.measured.metrics}
    found.missing = [Missing(candidate.name, candidate.failure) for candidate in candidates if candidate.failure]
    taken = found.scanned | set(_ROW_LABELS)
    categories = dict.fromkeys(results.categories)
    clashes = set()
    is_mixed = _mixes_editions(candidates)
    spellings: dict[tuple[str, str], str] = {}
    for subject in (each for each in subjects if not each.candidate.failure):
        name, measured = subject.candidate.name, subject.candidate.measured
        entry = merge(name, subject.entries, options.duplicates)
        scored = _score_into(entry, catalog, options)
        if scored:
            rates = {_category_key(key): rate for key, rate in sorted(scored.category_rates().items())}
            entry.values |= rates
            categories |= dict.fromkeys(rates)
            found.outcome_parts.update(SCORE_COLUMNS)
        clashes |= taken & entry.values.keys()
        parts = subject.candidate.parts.items()
        values: dict[str, float | None] = {key: float(text) for key, text in parts if _PLAIN_NUMBER.fullmatch(text)}
        values |= {_unclashed(key, taken): value for key, value in entry.values.items()}
        values |= measured.metrics if measured else {}
        values |= dict.fromkeys(measured.outdated) if measured and is_mixed else {}
        if failed := next((each for each in subject.pending if not each.keeps(_text(values, each.column))), None):
            results.dropped.append((failed.column, name))
            continue
        found.rows.append(
            Observation(
                candidate=subject.candidate,
                where=entry.where,
                labels={
                    key: spellings.setdefault((key, text.casefold()), text) for key, text in subject.labels.items()
                },
                values=values,
                other_counting=measured.other_counting if measured else {},
                score=scored,
            )
        )
    found.categories = [_unclashed(key, taken) for key in categories]
    found.notes += [f"The scores' column {key} is called {_unclashed(key, taken)} here." for key in sorted(clashes)]
    found.notes += _scan_notes(candidates) + _case_notes(found.rows, results, catalog)
    return found


def _text(values: dict[str, float | None], column: str) -> str:
    value = values.get(find_named(values, column) or "")
    return "" if value is None else str(value)


def _unclashed(key: str, taken: set[str]) -> str:
    return f"{key}_score" if key in taken else key


def _category_key(category: str) -> str:
    return _unclashed(category, {"pass_rate", *SCORE_COLUMNS})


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
