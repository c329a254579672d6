"""Patterns in the syntax of .gitignore.

pathspec lets a pattern for a folder speak for everything below it, so `!gen/` would bring back a file that `*.py`
ignores. Here, as in git, a pattern is tested against the path alone. git is the oracle in tests.
"""

import fnmatch
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

Matcher = Callable[[str], bool | None]  # None: no pattern speaks of this path. A folder's path ends with `/`.

_SPECIAL = re.compile(r"[*?\[\\]")
_PIECE = re.compile(r"\\(.)|\[([!^]?)(\]?(?:\[:\w+:\]|[^\]])*)\]")
_CLASSES = {"[:alpha:]": "a-zA-Z", "[:digit:]": "0-9", "[:alnum:]": "a-zA-Z0-9", "[:lower:]": "a-z", "[:upper:]": "A-Z"}
_Test = Callable[[str], object]


class _Pattern(NamedTuple):
    names: tuple[_Test | None, ...]  # One for each level. None is `**`.
    anchored: bool
    only_folders: bool
    ignores: bool


def matcher(lines: Iterable[str]) -> Matcher:
    patterns = [pattern for line in lines if (pattern := _parse(line))][::-1]

    def verdict(path: str) -> bool | None:
        is_folder, parts = path.endswith("/"), path.rstrip("/").split("/")
        for names, anchored, only_folders, ignores in patterns:
            if only_folders and not is_folder:
                continue
            if (last := names[-1]) and last(parts[-1]) and (not anchored or _fits(names, parts)):
                return ignores
        return None

    return verdict


def covers(verdict: Matcher, path: str) -> bool:
    """Whether the file, or a folder above it, is ignored."""
    return any(verdict(path[: slash.end()]) for slash in re.finditer("/", path)) or bool(verdict(path))


def _parse(line: str) -> _Pattern | None:
    text = line.rstrip("\r").rstrip(" ")
    if text.endswith("\\") and line[len(text) :].startswith(" "):
        text += " "
    body = text.removeprefix("!").removesuffix("/")
    if not body or text.startswith("#"):
        return None
    names = body.removeprefix("/").split("/")
    if names[-1] == "**":
        names.append("*")  # Everything inside, but not the folder itself.
    tests = tuple(None if name == "**" else _test(name) for name in names)
    return _Pattern(tests, "/" in body, text.endswith("/"), not text.startswith("!"))


def _test(name: str) -> _Test:
    if not _SPECIAL.search(name):
        return name.__eq__
    return re.compile(fnmatch.translate(_PIECE.sub(_in_fnmatch_terms, name))).match


def _in_fnmatch_terms(piece: re.Match[str]) -> str:
    if piece[1]:
        return f"[{piece[1]}]" if piece[1] in "*?[" else piece[1]
    members = re.sub(r"\[:\w+:\]", lambda named: _CLASSES.get(named[0], ""), piece[3])
    return f"[{'!' if piece[2] else ''}{members}]"


def _fits(names: Sequence[_Test | None], parts: Sequence[str]) -> bool:
    reached = {0}  # How many parts the names so far can use up.
    for test in names:
        if test is None:
            reached = set(range(min(reached), len(parts) + 1))
        elif not (reached := {used + 1 for used in reached if used < len(parts) and test(parts[used])}):
            return False
    return len(parts) in reached
