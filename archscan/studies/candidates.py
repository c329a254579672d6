"""Finds the candidates in a folder: trees, Doc2Harness builds and saved scans."""

import hashlib
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from archscan.model.errors import UsageError
from archscan.model.saved import convert_saved, read_json
from archscan.model.scan import SCAN_SCHEMA, Scan
from archscan.studies.measured import Measured, measure
from archscan.studies.reading.entries import Results
from archscan.studies.reading.names import clean, encodable
from archscan.studies.reading.receipts import bare_digest

_BUILD_META = "build_meta.json"
_OUTSIDE_DIGEST = frozenset(
    [
        ".git",
        "node_modules",
        "__pycache__",
        ".opencode",
        ".pytest_cache",
        ".mypy_cache",
        ".d2a_spec",
        ".build-submit",
        ".build-result",
    ]
)


@dataclass(slots=True, kw_only=True)
class Candidate:
    name: str
    aliases: tuple[str, ...] = ()
    root: Path | None = None  # A tree to scan.
    group: str | None = None
    artifact_digests: list[str] = field(default_factory=list)  # As recorded at the build, and as it is now.
    measured: Measured | None = None
    failure: str | None = None


def find_candidates(folder: Path, scores: Sequence[Path], results: Results) -> list[Candidate]:
    """Adds what the builds say of themselves to the notes and provenance in `results`."""
    not_candidates = {path.resolve() for path in scores}
    try:
        paths = [path for path in sorted(folder.iterdir()) if path.resolve() not in not_candidates]
        paths = [path for path in paths if not path.name.startswith(".") and path.name != "__pycache__"]
    except (OSError, RuntimeError) as error:
        raise UsageError(f"{folder}: cannot be read ({error}). Check the folder and its permissions.") from error
    trees = [path for path in paths if os.path.isdir(path)]
    has_builds = any(os.path.isfile(tree / _BUILD_META) for tree in trees)
    candidates = [
        _build(tree, results) if has_builds else Candidate(name=encodable(tree.name), root=tree) for tree in trees
    ]
    saved = [path for path in paths if path.suffix.lower() == ".json" and os.path.isfile(path)]
    candidates += _saved_scans(saved, {candidate.name for candidate in candidates}, results)
    if not candidates:
        raise UsageError(f"{folder}: holds no candidates. Give a folder with one subfolder or saved scan for each.")
    require_distinct_names(candidates, folder)
    return candidates


def require_distinct_names(candidates: list[Candidate], source: Path) -> None:
    for name, times in Counter(clean(candidate.name) for candidate in candidates).items():
        if times > 1:
            raise UsageError(f"{source}: {times} candidates are called {name!r}. Rename or remove one.")


def is_saved_scan(document: Any) -> bool:
    return isinstance(document, dict) and str(document.get("schema")).startswith("archscan.scan/")


def saved_candidate(document: Any, path: Path) -> Candidate:
    scan = convert_saved(document, Scan, SCAN_SCHEMA, origin=str(path))
    return Candidate(name=scan.name, measured=measure(scan))


def _saved_scans(paths: list[Path], taken: set[str], results: Results) -> list[Candidate]:
    found = []
    for path in paths:
        stem = clean(path.stem).removesuffix(".scan")
        try:
            document = read_json(path)
            if is_saved_scan(document):
                found.append((stem, saved_candidate(document, path)))
            else:
                results.notes.append(f"{path}: not a saved scan, so no candidate.")
        except UsageError as error:
            found.append((stem, Candidate(name=stem, failure=str(error))))
    uses = Counter([*taken, *(candidate.name for _, candidate in found)])
    for stem, candidate in found:
        # Scans of builds are all called `agent`; their files tell them apart.
        candidate.name, candidate.aliases = (stem, ()) if uses[candidate.name] > 1 else (candidate.name, (stem,))
    return [candidate for _, candidate in found]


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
        results.about.setdefault("build_image", set()).add(str(meta["image"]))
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
