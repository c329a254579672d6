"""Sorts a candidate's results by the model or benchmark that they were got under, and applies `--where`."""

from collections import defaultdict
from dataclasses import dataclass

from archscan.studies.candidates import Candidate
from archscan.studies.join import Joined
from archscan.studies.reading import names
from archscan.studies.reading.conditions import Condition
from archscan.studies.reading.entries import Entry, Results
from archscan.studies.reading.request import Request


@dataclass(slots=True, kw_only=True)
class Subject:
    """What will be one row of the study."""

    candidate: Candidate
    entries: list[Entry]
    labels: dict[str, str]
    pending: list[Condition]  # They name no column of its files, so they wait for its scan.


def find_subjects(candidates: list[Candidate], joined: Joined, results: Results, request: Request) -> list[Subject]:
    """Adds those that `--where` drops to `results`."""
    subjects = []
    for candidate in sorted(candidates, key=lambda candidate: candidate.name):
        for entries in _by_run(joined.entries.get(candidate.name, []), request.options.parent):
            kept = [entry for entry in entries if not entry.dropped_by]
            tested = {column for entry in kept for column in entry.tested}
            if any(entry.dropped_by and entry.dropped_by not in tested for entry in entries):
                continue
            labels = candidate.parts | {key: text for entry in kept for key, text in entry.labels.items() if text}
            built_by = dict.fromkeys(("model", "builder_tag", "group"), candidate.group) if candidate.group else {}
            texts = {"candidate": candidate.name} | built_by | labels
            untested = [
                (each, names.find_named(texts, each.column)) for each in request.conditions if each.column not in tested
            ]
            if failed := next((each for each, key in untested if key and not each.keeps(texts[key])), None):
                results.dropped.append((failed.column, candidate.name))
            else:
                pending = [each for each, key in untested if not key]
                subjects.append(Subject(candidate=candidate, entries=kept, labels=labels, pending=pending))
    return subjects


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
    splitting.discard(names.find_named(values, parent or "") or "")
    runs = [
        frozenset((key, entry.labels[key].casefold()) for key in splitting & entry.labels.keys()) for entry in entries
    ]
    distinct = list(dict.fromkeys(runs))
    return [
        [entry for entry, own in zip(entries, runs, strict=True) if own <= run]
        for run in distinct
        if not any(run < other for other in distinct)
    ]
