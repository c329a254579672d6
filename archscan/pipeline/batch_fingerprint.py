"""Tells, without a scan, whether two trees would measure the same."""

import hashlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from archscan.extract.tracked import Tracked

_LARGEST_HASHED_FILE = 2**20


def fingerprint(root: Path, *, everything: bool) -> str:
    """Changes with all that a scan can see: names, modes and contents, but not where the tree lies.

    Only the paper's counting rule looks into installed code, which `everything` includes.
    """
    digest, root = hashlib.sha256(), Path(os.path.realpath(root))
    is_file, names = os.path.isfile(root), []
    own_name = os.fsencode(root.stem if is_file else root.name)
    # A tree may import itself by its folder's name, or as a part of the package around it.
    is_named = not is_file and os.path.exists(root.parent / "__init__.py")
    for path in [root] if is_file else _paths(root, everything=everything):
        state, content = _state(path)
        name = root.suffix if is_file else os.path.relpath(path, root)
        digest.update(os.fsencode(name) + b"\0" + state + hashlib.sha256(content).digest())
        is_named = is_named or own_name in content
        names.append(name.replace(os.sep, "/"))
    if any(os.path.basename(name) == ".gitignore" for name in names):
        digest.update(bytes(map(bool, map(Tracked(root).holds, names))))
    digest.update(own_name if is_named else b"")
    return digest.hexdigest()


def _paths(root: Path, *, everything: bool) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(root):
        closed = {".git", "__pycache__"}
        yield from (Path(folder, name) for name in sorted({*subfolders, *names} - closed))
        if not everything:
            closed.update(subfolders if "pyvenv.cfg" in names and folder != str(root) else ["node_modules"])
        subfolders[:] = sorted(set(subfolders) - closed)


def _state(path: Path) -> tuple[bytes, bytes]:
    try:
        status = path.lstat()
        if stat.S_ISREG(status.st_mode) and status.st_size > _LARGEST_HASHED_FILE:
            return b"%d %d %d %d" % (status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns), b""
        return b"%d" % status.st_mode, path.read_bytes() if stat.S_ISREG(status.st_mode) else b""
    except OSError:
        return b"unreadable", b""
