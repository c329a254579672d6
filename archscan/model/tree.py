"""The files of a scanned tree."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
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

    def location(self, path: str) -> str:
        return os.path.join(self.root, self.real_names.get(path, path))

    def read_text(self, path: str) -> str | None:
        """A manifest or script of the tree; None if it is absent, huge or unreadable."""
        if path not in self.files or self.files[path].size > _LARGEST_MANIFEST:
            return None
        try:
            with open(self.location(path), "rb") as file:
                content = file.read()
        except OSError:
            return None
        return manifest_text(content)


def manifest_text(content: bytes) -> str:
    """Windows editors add a byte order mark, and PowerShell's `>` saves UTF-16."""
    return content.decode(json.detect_encoding(content), "replace")


def folders_above(path: str) -> Iterator[str]:
    """Innermost first, ending with the root, which is the empty string."""
    while path:
        path = path.rpartition("/")[0]
        yield path
