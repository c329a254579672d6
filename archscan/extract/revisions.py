"""Writes out a git revision, straight from the repository's objects.

`git archive` and a checkout would run the filters that the repository's settings name, and `git archive` would
also drop and rewrite files as .gitattributes says.
"""

import io
import os
from pathlib import Path

from archscan.extract.archives import require_within_limits
from archscan.model.errors import UsageError
from archscan.model.settings import Limits

_EMPTY_FILE = b"e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
_SECONDS_FOR_GIT = 300


def split_revision(given: Path) -> tuple[Path, str] | None:
    """The two sides of PATH@REVISION, unless a file has that very name. Either side may hold an @ of its own."""
    text = str(given)
    if "@" not in text or os.path.lexists(given):
        return None
    sides = [(Path(text[:at]), text[at + 1 :]) for at, char in enumerate(text) if char == "@"]
    return next(
        ((path, rest.replace(os.sep, "/")) for path, rest in reversed(sides) if rest and os.path.exists(path)), None
    )


def export(path: Path, revision: str, scratch: Path, limits: Limits) -> Path:
    """Returns what `path` was at that revision, as a folder or file below `scratch`."""
    given, real = Path(f"{path}@{revision}"), path.resolve()
    folder, only = (real, []) if real.is_dir() else (real.parent, [real.name])
    listing = _git(given, folder, "--literal-pathspecs", "ls-tree", "-rlz", "--end-of-options", revision, *only)
    entries = [(about.split(), name) for about, _, name in (line.partition(b"\t") for line in listing.split(b"\0"))]
    # Links and submodules have other modes.
    files = [(name, *about) for about, name in entries if name and about[0].startswith(b"100")]
    if not files:
        raise UsageError(f"{given}: git has no file there at that revision. Choose another.")
    if absent := next((name for name, *_, size in files if not size.isdigit()), None):
        raise UsageError(f"{given}: this clone lacks {os.fsdecode(absent)}. Fetch that revision in full.")
    require_within_limits(given, len(files), sum(int(size) for *_, size in files), limits)
    contents = io.BytesIO(_git(given, folder, "cat-file", "--batch", text=b"".join(file[3] + b"\n" for file in files)))
    root = scratch / (folder.name or "root")
    for name, mode, *_, size in files:
        relative = Path(os.fsdecode(name))
        if relative.anchor or {"..", ".git"} & {part.lower() for part in relative.parts}:
            raise UsageError(f"{given}: it holds the path {os.fsdecode(name)}, which git itself would not check out.")
        target = root / relative
        target.parent.mkdir(parents=True, exist_ok=True)
        contents.readline()
        target.write_bytes(contents.read(int(size) + 1)[:-1])
        target.chmod(int(mode, 8) & 0o755)
    # A scan asks git which files are tracked, since .gitignore does not apply to those.
    _git(given, scratch, "init", "-q", "--template=", "--object-format=sha1")
    index = b"".join(b"100644 %s\t%s/%s\0" % (_EMPTY_FILE, os.fsencode(root.name), name) for name, *_ in files)
    _git(given, scratch, "update-index", "-z", "--index-info", text=index)
    return root.joinpath(*only)


def _git(given: Path, folder: Path, *arguments: str, text: bytes = b"") -> bytes:
    import subprocess

    # A hook's GIT_INDEX_FILE would point at the user's index. With no protocol, a partial clone fetches nothing.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    command = ["git", "-C", str(folder), "--no-pager", "-c", "core.fsmonitor=", *arguments]
    environment["GIT_ALLOW_PROTOCOL"] = ""
    try:
        done = subprocess.run(command, input=text, capture_output=True, env=environment, timeout=_SECONDS_FOR_GIT)
    except subprocess.TimeoutExpired as error:
        raise UsageError(
            f"{given}: git gave no answer in {_SECONDS_FOR_GIT} seconds. Give a folder instead."
        ) from error
    except OSError as error:
        raise UsageError(f"{given}: git cannot be run ({error.strerror}). Install it, or give a folder.") from error
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ")
        raise UsageError(f"{given}: no such file or folder, and git cannot read it as PATH@REVISION ({cause}).")
    return done.stdout
