"""The files of a scanned tree."""

import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from archscan.model.evidence import Problem
from archscan.model.record import Record
from archscan.model.scan import LeftOut

_LARGEST_MANIFEST = 5_000_000


class TreeFile(Record, frozen=True):
    path: str  # Relative, with `/`, and with undecodable bytes spelled out.
    size: int
    executable: bool
    language: str | None  # None unless it is source that archscan reads.
    left_out: str | None  # Why its name or place keeps it from being a module.


@dataclass(slots=True)
class Tree:
    """Every regular file outside the folders that were not entered: tests, scripts and manifests too."""

    root: Path
    files: dict[str, TreeFile] = field(default_factory=dict)
    skipped: list[LeftOut] = field(default_factory=list)  # Folders that were not entered, and links.
    problems: list[Problem] = field(default_factory=list)
    real_names: dict[str, str] = field(default_factory=dict)  # For the few paths that had to be spelled out.
    maybe_tracked: set[str] = field(default_factory=set)  # Ignored source, where git cannot say what is committed.
    reads: set[tuple[str, str | None]] = field(default_factory=set)  # With their digests, which a result rests on.

    def location(self, path: str) -> str:
        return os.path.join(self.root, self.real_names.get(path, path))

    def read_text(self, path: str) -> str | None:
        """A manifest or script of the tree; None if it is absent, huge or unreadable."""
        if path not in self.files or self.files[path].size > _LARGEST_MANIFEST:
            return None
        try:
            return manifest_text(self.read_bytes(path))
        except OSError:
            return None

    def read_bytes(self, path: str) -> bytes:
        """Measures and rules read only through this, so that the cache can tell when their result still holds."""
        try:
            content = Path(self.location(path)).read_bytes()
        except OSError:
            self.reads.add((path, None))
            raise
        self.reads.add((path, hashlib.sha256(content).hexdigest()))
        return content

    def digest(self, path: str) -> str | None:
        try:
            return hashlib.sha256(self.read_bytes(path)).hexdigest()
        except OSError:
            return None

    def dotted_name(self) -> list[str]:
        """The folder's own name, after those of the Python packages that it lies in."""
        root = self.root.resolve()
        packages = takewhile(lambda parent: os.path.isfile(parent / "__init__.py"), root.parents)
        return [folder.name for folder in (root, *packages)][::-1]


def manifest_text(content: bytes) -> str:
    """Windows editors add a byte order mark, and PowerShell's `>` saves UTF-16."""
    return content.decode(json.detect_encoding(content), "replace")


def folders_above(path: str) -> Iterator[str]:
    """Innermost first, ending with the root, which is the empty string."""
    while path:
        path = path.rpartition("/")[0]
        yield path
