"""Opens a study's SOURCE: a folder or a pattern of candidates, or tables of metrics or code."""

import os
from collections import defaultdict
from pathlib import Path

from archscan.extract.archives import is_archive
from archscan.model.errors import UsageError
from archscan.model.study import StudyOptions
from archscan.studies.candidates import Candidate, find_candidates, holds_trees, table_candidates
from archscan.studies.patterns import Match, Scratch, entries, expand, is_pattern
from archscan.studies.reading.entries import Results
from archscan.studies.reading.files import ScoreFiles
from archscan.studies.reading.names import clean
from archscan.studies.reading.request import Request


def read_source(
    source: Path, scores: list[Match], scratch: Scratch, options: StudyOptions, results: Results
) -> tuple[list[Candidate], Results | None]:
    """The candidates, and the table if they are the rows of one."""
    matches = expand(source, scratch)
    if not is_pattern(source) and (os.path.isdir(only := matches[0].path) or is_archive(only)):
        folder = scratch.tree(only)
        matches = [Match(folder / name) for name in entries(folder)]
    elif options.code or not is_pattern(source) or not holds_trees(matches, scratch.limits):
        table = Results()
        files = ScoreFiles(
            Request(options, is_source=True, scanned=bool(options.code)), scratch.limits.max_score_file_mb
        )
        for match in matches:
            table.extend(files.read(match.path, match.parts))
        return table_candidates(table.entries, scratch if options.code else None), table
    if options.code:
        raise UsageError(f"--code: {source} is no table. Give one file, or a pattern such as 'programs/{{id}}.json'.")
    score_paths = {os.path.realpath(match.path) for match in scores}
    matches = [match for match in matches if os.path.realpath(match.path) not in score_paths]
    return find_candidates(source, matches, scratch, results), None


def request_for(candidates: list[Candidate], options: StudyOptions, *, scanned: bool) -> Request:
    parts = defaultdict(set)
    for candidate in candidates:
        for part, text in candidate.parts.items():
            parts[part].add(text)
    known = frozenset(clean(name) for candidate in candidates for name in (candidate.name, *candidate.aliases))
    return Request(options, scanned=scanned, known=known, known_parts=dict(parts))
