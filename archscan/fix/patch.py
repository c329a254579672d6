"""A unified diff of bytes, in the form that `git apply` and `patch -p1` take."""

import difflib
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

_LINES = re.compile(rb"[^\n]*\n|[^\n]+").findall


class Change(NamedTuple):
    name: str  # Relative to the tree, as the file system spells it.
    before: bytes | None  # None for a new file.
    after: bytes


def unified_patch(changes: list[Change]) -> bytes:
    # With a `diff --git` header, git would read the names from the top of the repository, and pass over in silence
    # a tree that lies deeper in it.
    return b"".join(line for change in changes for line in _diff(change))


def _diff(change: Change) -> Iterator[bytes]:
    name = os.fsencode(change.name)
    yield b"--- " + (b"/dev/null" if change.before is None else _quoted(b"a/" + name)) + b"\n"
    yield b"+++ " + _quoted(b"b/" + name) + b"\n"
    lines = difflib.diff_bytes(difflib.unified_diff, _LINES(change.before or b""), _LINES(change.after))
    for line in list(lines)[2:]:
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _quoted(name: bytes) -> bytes:
    escaped = re.sub(rb'[^ -~]|["\\]', lambda found: b"\\%03o" % found[0][0], name)
    return b'"' + escaped + b'"' if escaped != name or b" " in name else name


def line_before(before: bytes, after: bytes, line: int) -> int:
    """The line of `before` that became `line` of `after`."""
    matcher = difflib.SequenceMatcher(None, before.splitlines(), after.splitlines(), autojunk=False)
    for _, old_start, old_end, start, end in matcher.get_opcodes():
        if start < line <= end:
            return max(1, min(old_start + line - start, old_end))
    return line
