"""Finds the candidates: trees, archives, source files, Doc2Harness builds, saved scans and code in a table."""

import hashlib
import os
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from archscan.extract.archives import archive_stem, is_archive
from archscan.extract.languages import language_of
from archscan.model.data import load_toml
from archscan.model.errors import UsageError
from archscan.model.saved import convert_saved, read_json
from archscan.model.scan import SCAN_SCHEMA, Scan
from archscan.model.settings import Limits
from archscan.model.study import StudyOptions
from archscan.studies.measured import Measured, measure
from archscan.studies.patterns import Match, Scratch, entries, expand, is_pattern
from archscan.studies.reading.entries import Entry, Results
from archscan.studies.reading.files import read_results
from archscan.studies.reading.names import clean, encodable
from archscan.studies.reading.receipts import bare_digest
from archscan.studies.reading.request import Request

_BUILD_META = "build_meta.json"
_OWN_SCHEMA = re.compile(rb'"schema":\s*"archscan\.')
_EXTENSIONS = {"python": ".py", "javascript": ".js", "typescript": ".ts", "go": ".go", "rust": ".rs"}
_OUTSIDE_DIGEST = frozenset(load_toml("metrics", "profiles/doc2harness.toml")["packaging"]["skip"])


@dataclass(slots=True, kw_only=True)
class Candidate:
    name: str
    aliases: tuple[str, ...] = ()
    parts: dict[str, str] = field(default_factory=dict)  # What the name is made of.
    root: Path | None = None  # A folder or a source file to scan.
    is_certain: bool = True  # A source file beside folders may only be a script, unless results name it.
    group: str | None = None
    artifact_digests: list[str] = field(default_factory=list)  # As recorded at the build, and as it is now.
    measured: Measured | None = None
    failure: str | None = None


def saved_document(path: Path, limits: Limits) -> Any:
    """The file's content if archscan saved it, or None for anything else."""
    try:
        if not path.is_file() or path.stat().st_size > limits.max_score_file_mb * 1_000_000:
            return None
        content = path.read_bytes().replace(b"\0", b"")
    except OSError:
        return None  # The table reader says what is wrong with it.
    document = read_json(path) if _OWN_SCHEMA.search(content) else None
    first = document[0] if isinstance(document, list) and document else document
    return document if isinstance(first, dict) and str(first.get("schema")).startswith("archscan.") else None


def _find(source: Path, matches: list[Match], scratch: Scratch, results: Results) -> list[Candidate]:
    """Adds what the builds say of themselves to the notes and provenance in `results`."""
    folders = [each for each in matches if os.path.isdir(each.path)]
    has_builds = any(os.path.isfile(each.path / _BUILD_META) for each in folders)
    found = [
        (each, _build(each.path, results) if has_builds else Candidate(name=encodable(each.path.name), root=each.path))
        for each in folders
    ]
    taken = {each.path.name for each in folders}
    files = [each for each in matches if os.path.isfile(each.path)]
    for each in files:
        stem = archive_stem(each.path) if is_archive(each.path) else each.path.stem
        if (
            (is_archive(each.path) or language_of(each.path))
            and stem != "__init__"
            and (each.parts or stem not in taken)
        ):
            found.append((each, _file(each.path, stem, scratch, is_certain=not folders)))
    saved = [each for each in files if each.path.suffix.lower() == ".json"]
    found += _saved_scans(saved, {candidate.name for _, candidate in found}, results)
    if not found:
        raise UsageError(f"{source}: holds no candidates. Give a folder, archive, source file or saved scan for each.")
    leaves = Counter(list(each.parts.values())[-1] for each, _ in found if each.parts)
    for each, candidate in found:
        if each.parts:
            leaf = list(each.parts.values())[-1]
            candidate.name, candidate.parts = "/".join(each.parts.values()), each.parts
            candidate.aliases = (leaf,) if leaves[leaf] == 1 else ()
    return [candidate for _, candidate in found]


def _file(path: Path, stem: str, scratch: Scratch, *, is_certain: bool) -> Candidate:
    candidate = Candidate(name=encodable(stem), aliases=(clean(path.name),), is_certain=is_certain or is_archive(path))
    try:
        candidate.root = scratch.tree(path)
    except UsageError as error:
        candidate.failure = str(error)
    return candidate


def _of_table(entries: list[Entry], scratch: Scratch | None) -> list[Candidate]:
    """The rows of a table. With a `scratch` folder, their code is written there."""
    candidates = {}
    for number, entry in enumerate(entries):
        parts = entry.parts if len(entry.parts) > 1 else {}
        candidate = Candidate(name=entry.name, parts=parts, artifact_digests=[entry.digest] if entry.digest else [])
        if scratch and entry.code.strip():
            candidate.root = scratch.folder / f"{number}.code" / f"candidate{_EXTENSIONS.get(entry.language, '.py')}"
            candidate.root.parent.mkdir()
            candidate.root.write_bytes(encodable(entry.code).encode())
            if entry.language and entry.language not in _EXTENSIONS:
                candidate.root, candidate.failure = None, f"archscan does not read {entry.language}"
        elif scratch:
            candidate.failure = f"{entry.where} has no code"
        candidates[entry.name] = candidate
    return list(candidates.values())


def is_saved_scan(document: Any) -> bool:
    return isinstance(document, dict) and str(document.get("schema")).startswith("archscan.scan/")


def _of_scan(document: Any, path: Path) -> Candidate:
    scan = convert_saved(document, Scan, SCAN_SCHEMA, origin=str(path))
    return Candidate(name=scan.name, measured=measure(scan))


def _saved_scans(matches: list[Match], taken: set[str], results: Results) -> list[tuple[Match, Candidate]]:
    found = []
    for each in matches:
        stem = clean(each.path.stem).removesuffix(".scan")
        try:
            document = read_json(each.path)
            if is_saved_scan(document):
                found.append((each, stem, _of_scan(document, each.path)))
            else:
                results.notes.append(f"{each.path}: not a saved scan, so no candidate.")
        except UsageError as error:
            found.append((each, stem, Candidate(name=stem, failure=str(error))))
    uses = Counter([*taken, *(candidate.name for *_, candidate in found)])
    for _, stem, candidate in found:
        # Scans of builds are all called `agent`; their files tell them apart.
        candidate.name, candidate.aliases = (stem, ()) if uses[candidate.name] > 1 else (candidate.name, (stem,))
    return [(each, candidate) for each, _, candidate in found]


def _build(folder: Path, results: Results) -> Candidate:
    name, agent = encodable(folder.name), folder / "agent"
    if not os.path.isfile(folder / _BUILD_META):
        return Candidate(name=name, root=agent if _is_unstarted_build(folder) else folder)
    try:
        meta = read_json(folder / _BUILD_META)
    except UsageError:
        meta = None
    if not isinstance(meta, dict):
        results.notes.append(f"{folder / _BUILD_META}: not a readable JSON object, so {name} has no builder_tag.")
        meta = {}
    if (status := meta.get("exit_status", "submitted")) != "submitted":
        results.notes.append(f"{name} is not an accepted build: its exit_status is {status!r}.")
    if meta.get("image"):
        results.about.add(("build_image", str(meta["image"])))
    digest = bare_digest(str(meta.get("artifact_hash") or ""))
    return Candidate(
        name=name,
        aliases=(clean(str(meta.get("run_id", name))),),
        root=agent,
        group=clean(str(meta.get("builder_tag") or "")) or None,
        artifact_digests=[digest] if digest else [],
    )


def _is_unstarted_build(folder: Path) -> bool:
    try:
        return os.path.isdir(folder / "agent") and set(os.listdir(folder)) <= {"agent", "opencode.jsonl"}
    except OSError:
        return False


def artifact_digest(root: Path) -> str:
    """The digest by which a Doc2Harness receipt names the tree that it scored."""
    files = {}
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [name for name in subfolders if name not in _OUTSIDE_DIGEST]
        for path in (Path(folder, name) for name in names if name not in _OUTSIDE_DIGEST):
            if path.is_file() and not path.is_symlink():
                files[path.relative_to(root).as_posix()] = path
    digest = hashlib.sha256()
    for relative in sorted(files):
        with files[relative].open("rb") as file:
            content = hashlib.file_digest(file, "sha256").hexdigest()
        digest.update((relative + content).encode("utf-8", "surrogateescape"))
    return digest.hexdigest()


def read_source(
    source: Path, saved: Any, scores: list[Match], scratch: Scratch, options: StudyOptions, results: Results
) -> tuple[list[Candidate], Results | None]:
    """The candidates, and the table if they are the rows of one. `saved` is what SOURCE holds, if archscan saved it."""
    matches = expand(source, scratch)
    is_folder = not is_pattern(source) and (os.path.isdir(matches[0].path) or is_archive(matches[0].path))
    if saved:
        candidates = [_of_scan(document, source) for document in (saved if isinstance(saved, list) else [saved])]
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
        candidates = _find(source, matches, scratch, results)
    else:
        table = Results()
        request = Request(options, scratch.limits.max_score_file_mb, is_source=True, scanned=bool(options.code))
        for match in matches:
            table.extend(read_results(match.path, match.parts, request))
        return _of_table(table.entries, scratch if options.code else None), table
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
