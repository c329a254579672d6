"""Writes several files so that a failure leaves all of them as they were."""

import contextlib
import os
import shutil
from pathlib import Path

from archscan.fix.patch import Change
from archscan.model.errors import UsageError
from archscan.model.files import copy_owner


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
