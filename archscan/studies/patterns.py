"""Paths with named parts, such as `runs/{run}/{candidate}/snapshot`, which may lead into archives."""

import os
import re
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from archscan.extract.archives import archive_stem, content_root, is_archive, unpack
from archscan.extract.git import export, split_revision
from archscan.model.errors import UsageError
from archscan.model.settings import Limits
from archscan.model.text import listed
from archscan.studies.reading.names import clean, column_key

_VARIABLE = re.compile(r"(\{[^{}/]+\}|\*)")


@dataclass(frozen=True, slots=True)
class Match:
    path: Path
    parts: dict[str, str] = field(default_factory=dict)


@dataclass(slots=True)
class Scratch:
    """A temporary folder for unpacked archives and for code from tables."""

    folder: Path
    limits: Limits
    unpacked: dict[Path, Path] = field(default_factory=dict)

    def inside(self, archive: Path) -> Path:
        if archive not in self.unpacked:
            self.unpacked[archive] = self.folder / f"{len(self.unpacked)}.d" / archive_stem(archive)
            unpack(archive, self.unpacked[archive], self.limits)
        return self.unpacked[archive]

    def tree(self, path: Path) -> Path:
        return content_root(self.inside(path)) if is_archive(path) else path

    def as_given(self, text: str) -> str:
        """The text with each archive's path in place of where it was unpacked."""
        for archive, folder in reversed(self.unpacked.items()) if self.folder.name in text else ():
            text = text.replace(str(folder), str(archive)).replace(folder.as_posix(), archive.as_posix())
        return text


def is_pattern(path: Path) -> bool:
    return _VARIABLE.search(str(path)) is not None and not os.path.lexists(path)


def fixed_start(pattern: Path) -> Path:
    """The longest start of the path that exists."""
    return next((path for path in (pattern, *pattern.parents) if os.path.lexists(path)), pattern)


def expand(pattern: Path, scratch: Scratch) -> list[Match]:
    if sides := split_revision(pattern):
        scratch.unpacked[pattern] = export(*sides, Path(tempfile.mkdtemp(dir=scratch.folder)), scratch.limits)
        return [Match(scratch.unpacked[pattern])]
    start = fixed_start(pattern)
    matches = [Match(start)]
    for segment in pattern.parts[len(start.parts) :]:
        folders = [Match(scratch.inside(each.path), each.parts) if is_archive(each.path) else each for each in matches]
        matches = [found for folder in folders for found in _step(folder, segment)]
        if not matches:
            held = listed(entries(folders[0].path), 6) or "nothing"
            raise UsageError(f"{pattern}: no such file or folder. {folders[0].path}{os.sep} holds {held}.")
    return matches


def on_disk_matches(pattern: Path) -> list[Path]:
    """The files and folders that the pattern reads, with nothing unpacked."""
    start = fixed_start(pattern)
    if split_revision(pattern):
        return [pattern]
    matches = [Match(start)]
    for segment in pattern.parts[len(start.parts) :]:
        matches = [found for each in matches for found in ([each] if is_archive(each.path) else _step(each, segment))]
    return [each.path for each in matches]


def entries(folder: Path) -> list[str]:
    try:
        names = os.listdir(folder) if os.path.isdir(folder) else []
    except OSError as error:
        raise UsageError(f"{folder}: cannot be read ({error.strerror}). Check its permissions.") from error
    return sorted(name for name in names if not name.startswith((".", "~$")) and name != "__pycache__")


def _step(folder: Match, segment: str) -> list[Match]:
    pieces = _VARIABLE.split(segment)
    if len(pieces) == 1:
        return [Match(folder.path / segment, folder.parts)] if os.path.exists(folder.path / segment) else []
    keys = [column_key(piece[1:-1]) for piece in pieces[1::2] if piece != "*"]
    shape = "".join(
        re.escape(piece) if index % 2 == 0 else ".*" if piece == "*" else "(.+)" for index, piece in enumerate(pieces)
    )
    matches = []
    for name in entries(folder.path):
        if found := re.fullmatch(shape, name, re.DOTALL):
            parts = dict(folder.parts)
            if all(
                parts.setdefault(key, clean(text)) == clean(text)
                for key, text in zip(keys, found.groups(), strict=True)
            ):
                matches.append(Match(folder.path / name, parts))
    return matches


def path_shortener(inputs: Iterable[Path]) -> Callable[[str], str]:
    """Keeps this machine's folders out of a study, which is made to be shared.

    Each absolute input in a text is given from the current folder, or else by as little of its end as is unique.
    """
    absolute = {path for path in inputs if path.is_absolute() and path.name}
    short = {form(path): form(_short(path, absolute)) for path in absolute for form in (str, Path.as_posix)}
    pattern = re.compile("|".join(map(re.escape, sorted(short, key=len, reverse=True))))
    return lambda text: pattern.sub(lambda found: short[found[0]], text) if short else text


def _short(path: Path, inputs: set[Path]) -> Path:
    here = Path.cwd()
    if here.name and here in path.parents:
        return path.relative_to(here)
    return path.relative_to(os.path.commonpath([other.parent for other in inputs if other.name == path.name]))
