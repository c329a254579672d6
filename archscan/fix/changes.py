"""Changes to files: as a patch for `git apply` and `patch -p1`, or written all or none."""

import contextlib
import difflib
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from archscan.model.errors import UsageError
from archscan.model.files import copy_owner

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


def write_together(root: Path, changes: list[Change]) -> None:
    """New files go first, so that even a killed process leaves no import of a missing module."""
    ordered = sorted(changes, key=lambda change: change.before is not None)
    spares: list[Path] = []
    staged: list[tuple[Path, Path, Path | None]] = []
    begun = 0
    target = root
    try:
        for change in ordered:
            target = root / change.name
            _check_unchanged(target, change)
            backup = None if change.before is None else _spare(target, change.before, spares)
            staged.append((target, _spare(target, change.after, spares), backup))
        for target, draft, _ in staged:
            begun += 1
            os.replace(draft, target)
    except BaseException as error:
        _roll_back(staged[:begun], spares)
        if isinstance(error, OSError):
            raise UsageError(
                f"{target}: cannot be written ({error.strerror}), so no file was changed. "
                "Check its permissions and the free space."
            ) from error
        raise
    finally:
        for spare in spares:
            spare.unlink(missing_ok=True)


def _check_unchanged(target: Path, change: Change) -> None:
    if (target.read_bytes() if os.path.lexists(target) else None) != change.before:
        raise UsageError(f"{target}: changed while archscan was working, so no file was changed. Run it again.")
    if change.before is not None and not target.stat().st_mode & 0o222:
        raise UsageError(f"{target}: is read-only, so no file was changed. Make it writable, or use --exclude.")


def _spare(target: Path, content: bytes, spares: list[Path]) -> Path:
    """A file beside `target` with its owner and permissions, or else its folder's, ready to be renamed over it."""
    spare = target.with_name(f".archscan-{os.urandom(6).hex()}.tmp")
    with spare.open("xb") as file:
        spares.append(spare)
        if target.exists():
            copy_owner(target, spare)
            shutil.copymode(target, spare)
        else:
            with contextlib.suppress(PermissionError):
                copy_owner(target.parent, spare)
            spare.chmod(target.parent.stat().st_mode & 0o664)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    return spare


def _roll_back(begun: list[tuple[Path, Path, Path | None]], spares: list[Path]) -> None:
    for index, (target, draft, backup) in reversed(list(enumerate(begun))):
        if draft.exists():
            continue  # Its rename is the one that failed.
        try:
            target.unlink() if backup is None else os.replace(backup, target)
        except OSError as error:
            kept = [old for _, _, old in begun[: index + 1] if old]
            spares[:] = [spare for spare in spares if spare not in kept]
            raise UsageError(
                f"{target}: cannot be restored after a failed write ({error.strerror}). "
                "The old texts are in .archscan-*.tmp beside the files that changed."
            ) from error
