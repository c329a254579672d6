"""Opens a study's SOURCE: a folder or a pattern of candidates, saved scans, or tables of metrics or code."""

import os
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from archscan.extract.archives import is_archive
from archscan.extract.languages import language_of
from archscan.model.errors import UsageError
from archscan.model.study import StudyOptions
from archscan.studies.candidates import Candidate, find_candidates, saved_candidate, saved_document, table_candidates
from archscan.studies.patterns import Match, Scratch, entries, expand, is_pattern
from archscan.studies.reading.entries import Results
from archscan.studies.reading.files import read_results
from archscan.studies.reading.names import clean
from archscan.studies.reading.request import Request


def read_source(
    source: Path, saved: Any, scores: list[Match], scratch: Scratch, options: StudyOptions, results: Results
) -> tuple[list[Candidate], Results | None]:
    """The candidates, and the table if they are the rows of one. `saved` is what SOURCE holds, if archscan saved it."""
    matches = expand(source, scratch)
    is_folder = not is_pattern(source) and (os.path.isdir(matches[0].path) or is_archive(matches[0].path))
    if saved:
        candidates = [saved_candidate(document, source) for document in (saved if isinstance(saved, list) else [saved])]
    elif is_folder or (is_pattern(source) and not options.code and _holds_trees(matches, scratch)):
        if options.code:
            raise UsageError(
                f"--code: {source} is no table. Give one file, or a pattern such as 'programs/{{id}}.json'."
            )
        if is_folder:
            folder = scratch.tree(matches[0].path)
            matches = [Match(folder / name) for name in entries(folder)]
        score_paths = {os.path.realpath(match.path) for match in scores}
        matches = [match for match in matches if os.path.realpath(match.path) not in score_paths]
        candidates = find_candidates(source, matches, scratch, results)
    else:
        table = Results()
        request = Request(options, scratch.limits.max_score_file_mb, is_source=True, scanned=bool(options.code))
        for match in matches:
            table.extend(read_results(match.path, match.parts, request))
        return table_candidates(table.entries, scratch if options.code else None), table
    for name, times in Counter(clean(candidate.name) for candidate in candidates).items():
        if times > 1:
            raise UsageError(f"{source}: {times} candidates are called {name!r}. Rename or remove one.")
    return candidates, None


def _holds_trees(matches: list[Match], scratch: Scratch) -> bool:
    is_tree = any(os.path.isdir(each.path) or is_archive(each.path) or language_of(each.path) for each in matches)
    return is_tree or saved_document(matches[0].path, scratch.limits) is not None


def request_for(candidates: list[Candidate], options: StudyOptions, limit_mb: int, *, scanned: bool) -> Request:
    parts = defaultdict(set)
    for candidate in candidates:
        for part, text in candidate.parts.items():
            parts[part].add(text)
    known = frozenset(clean(name) for candidate in candidates for name in (candidate.name, *candidate.aliases))
    return Request(options, limit_mb, scanned=scanned, known=known, known_parts=dict(parts))
