"""Joins results to candidates, by artifact digest or by name, and merges those of one candidate."""

import difflib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import fmean

from archscan.model.errors import UsageError
from archscan.model.study import Duplicates, Unmatched
from archscan.model.text import listed
from archscan.studies.candidates import Candidate
from archscan.studies.reading.entries import Case, Entry
from archscan.studies.reading.names import clean, loose

_MOST_SUGGESTIONS = 200  # Each one is a fuzzy search over all names.


@dataclass(slots=True)
class Joined:
    entries: dict[str, list[Entry]] = field(default_factory=dict)  # By candidate.
    unmatched: Unmatched = field(default_factory=Unmatched)
    near_misses: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def join(candidates: list[Candidate], entries: list[Entry]) -> Joined:
    by_name = {alias: candidate for candidate in candidates for alias in candidate.aliases}
    by_name |= {clean(candidate.name): candidate for candidate in candidates}
    by_digest = defaultdict(list)
    for candidate in candidates:
        for digest in dict.fromkeys(candidate.artifact_digests):
            by_digest[digest].append(candidate)
    by_parts: dict[tuple[str, ...], dict[tuple[str, ...], list[Candidate]]] = {}
    for keys in {tuple(entry.parts) for entry in entries if entry.parts}:
        for candidate in (each for each in candidates if each.parts.keys() >= set(keys)):
            by_parts.setdefault(keys, {}).setdefault(tuple(candidate.parts[key] for key in keys), []).append(candidate)
    joined, strays, notes = Joined(), set(), []
    for entry in entries:
        named = by_name.get(entry.name)
        if entry.parts and not (named and named.parts == entry.parts) and (keys := tuple(entry.parts)) in by_parts:
            named = _only(entry, by_parts[keys].get(tuple(entry.parts.values()), []))
        owners = _owners(entry, named, by_digest.get(entry.digest or "", []))
        for owner in owners:
            joined.entries.setdefault(owner.name, []).append(entry)
        if not owners and not entry.dropped_by:
            strays.add(entry.name)
        notes.append(_digest_note(entry, named, owners))
    unscored = [each.name for each in candidates if each.name not in joined.entries and each.is_certain]
    joined.unmatched = Unmatched(candidates=tuple(sorted(unscored)), scores=tuple(sorted(strays)))
    joined.near_misses = _near_misses([name for name in joined.unmatched.scores if name not in by_name], unscored)
    joined.notes = [note for note in dict.fromkeys(notes) if note]
    return joined


def _only(entry: Entry, candidates: list[Candidate]) -> Candidate | None:
    """The candidate that some parts of a name stand for."""
    if len(candidates) > 1 and not entry.dropped_by:
        lacking = listed(key for key in candidates[0].parts if key not in entry.parts)
        raise UsageError(
            f"{entry.where}: {entry.name!r} could be any of {listed((each.name for each in candidates), 3)}. "
            f"Give the scores {lacking}, as a column or as a part of their path."
        )
    return candidates[0] if len(candidates) == 1 else None


def _owners(entry: Entry, named: Candidate | None, same_content: list[Candidate]) -> list[Candidate]:
    if same_content:
        return [named] if named and any(named is candidate for candidate in same_content) else same_content
    # A digest that differs proves that something else was tested, whatever it was called.
    return [] if named is None or (entry.digest and named.artifact_digests) else [named]


def _digest_note(entry: Entry, named: Candidate | None, owners: list[Candidate]) -> str | None:
    if named and not owners:
        return f"Results called {entry.name} were not joined to {named.name}: they scored a tree with another digest."
    if len(owners) > 1:
        return f"{listed(owner.name for owner in owners)} are identical trees, and share the results of {entry.name}."
    if owners and entry.digest and owners[0].artifact_digests[-1:] not in ([], [entry.digest]):
        return f"{owners[0].name} has changed since it was scored: it matches by its recorded artifact_hash only."
    return None


def _near_misses(strays: list[str], unscored: list[str]) -> dict[str, str]:
    by_spelling = {loose(name): name for name in unscored}
    found = {}
    for stray in strays[:_MOST_SUGGESTIONS]:
        spelling = loose(stray.replace("\\", "/").rstrip("/").rpartition("/")[2])
        if close := difflib.get_close_matches(spelling, by_spelling, n=1, cutoff=0.7):
            found[stray] = by_spelling[close[0]]
    return found


def merge(name: str, entries: list[Entry], duplicates: Duplicates) -> Entry:
    merged = Entry(name=name, where=entries[-1].where)
    given = defaultdict(list)
    for entry in entries:
        for key in entry.values:
            given[key].append(entry)
    for key, sources in given.items():
        merged.values[key] = _one_value(name, key, sources, duplicates)
        if tallies := [source.tallies[key] for source in sources if key in source.tallies]:
            merged.tallies[key] = tallies[-1]
    merged.cases = _distinct_cases(name, (case for entry in entries for case in entry.cases), duplicates)
    return merged


def _one_value(name: str, key: str, sources: list[Entry], duplicates: Duplicates) -> float | None:
    known = [value for source in sources if (value := source.values[key]) is not None]
    if len(sources) > 1 and duplicates == "refuse":
        files = {source.where.rpartition(", ")[0] for source in sources}
        if len(files) < len(sources) or len(set(known)) > 1:
            builds = "--group COLUMN if they are separate builds" if name in sources[0].labels.values() else ""
            builds = builds or "--control COLUMN if a column of text tells them apart"
            raise UsageError(
                f"{sources[1].where}: {name!r} appears again, after {sources[0].where}. "
                f"Give --duplicates mean or --duplicates last, {builds}, or remove one."
            )
    if not known:
        return None
    return fmean(known) if duplicates == "mean" else known[-1]


def _distinct_cases(name: str, cases: Iterable[Case], duplicates: Duplicates) -> list[Case]:
    distinct: dict[tuple[str, str, str], Case] = {}
    for case in cases:
        key = case.category, case.task, case.name
        if key in distinct and duplicates != "last":
            raise UsageError(
                f"{case.where}: the case {case.label!r} of {name!r} appears again, after {distinct[key].where}. "
                "Give --duplicates last, or remove one."
            )
        distinct[key] = case
    return list(distinct.values())
