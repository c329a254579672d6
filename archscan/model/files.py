"""Writing a file so that a crash or a full disk leaves the old one intact."""

import contextlib
import os
import stat
from pathlib import Path

from archscan.model.errors import UsageError

StrPath = str | os.PathLike[str]


def write_atomically(path: Path, content: bytes) -> None:
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(content)  # A device or a pipe must be written to, never replaced.
        else:
            _replace(Path(os.path.realpath(path)), content)
    except OSError as error:
        raise UsageError(f"{path}: cannot be written ({error.strerror}). Check the folder and free space.") from error


def copy_owner(original: Path, copy: Path) -> None:
    wanted, given = original.stat(), copy.stat()
    if (wanted.st_uid, wanted.st_gid) != (given.st_uid, given.st_gid):
        os.chown(copy, wanted.st_uid, wanted.st_gid)


def _replace(target: Path, content: bytes) -> None:
    draft = target.with_name(f".archscan-{os.urandom(6).hex()}.tmp")
    try:
        draft.write_bytes(content)
        with contextlib.suppress(FileNotFoundError, PermissionError):
            copy_owner(target, draft)
        with contextlib.suppress(FileNotFoundError):
            draft.chmod(stat.S_IMODE(target.stat().st_mode))
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
