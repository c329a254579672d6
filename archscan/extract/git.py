"""Asks git which files it tracks, and what a path was at a revision."""

import contextlib
import io
import os
from pathlib import Path

from archscan.extract.archives import require_within_limits
from archscan.model.errors import UsageError
from archscan.model.settings import Limits
from archscan.model.tree import folders_above

_EMPTY_FILE = b"e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"


class Tracked:
    """.gitignore does not apply to tracked files. Git runs on the first question only, once for each repository."""

    def __init__(self, root: Path) -> None:
        self._root = root.resolve()
        self._listings: dict[Path, frozenset[str] | None] = {}
        self._by_folder: dict[str, tuple[str, frozenset[str] | None]] = {}

    def holds(self, path: str) -> bool | None:
        """Whether git tracks the file, or anything in the folder. None if git cannot speak for this tree."""
        prefix, listing = self._listing_for(os.path.dirname(path))
        return None if listing is None else path.removeprefix(prefix) in listing

    def _listing_for(self, folder: str) -> tuple[str, frozenset[str] | None]:
        if folder not in self._by_folder:
            top = next((f for f in (folder, *folders_above(folder)) if os.path.exists(self._root / f / ".git")), "")
            place = self._root / top
            if place not in self._listings:
                files = _tracked_in(place)
                self._listings[place] = frozenset(p for file in files for p in (file, *folders_above(file))) or None
            self._by_folder[folder] = top and top + "/", self._listings[place]
        return self._by_folder[folder]


def _tracked_in(folder: Path) -> list[str]:
    if top := next((place for place in (folder, *folder.parents) if os.path.exists(place / ".git")), None):
        with contextlib.suppress(OSError):
            # Since no program of the repository's runs, it does not matter who owns it.
            listing = _run(folder, "ls-files", "-z", seconds=30, GIT_DIR=str(top / ".git"), GIT_WORK_TREE=str(top))
            return [os.fsdecode(name) for name in listing.split(b"\0") if name]
    return []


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
    """Returns what `path` was at that revision, as a folder or file below `scratch`.

    It reads the objects. `git archive` and a checkout would run the filters that the repository's settings name, and
    `git archive` would also drop and rewrite files as .gitattributes says.
    """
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
    try:
        return _run(folder, *arguments, text=text)
    except OSError as error:
        raise UsageError(
            f"{given}: no such file or folder, and git cannot read it as PATH@REVISION ({error})."
        ) from error


def _run(folder: Path, *arguments: str, text: bytes = b"", seconds: int = 300, **variables: str) -> bytes:
    """Raises OSError with the cause.

    A repository's settings can name programs: a pager, a file system monitor, or a transport that fetches what a
    partial clone lacks. All three are off. A hook's GIT_INDEX_FILE would point at the user's index.
    """
    import subprocess

    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= variables | {"GIT_ALLOW_PROTOCOL": ""}
    command = ["git", "-C", str(folder), "--no-pager", "-c", "core.fsmonitor=", *arguments]
    try:
        done = subprocess.run(command, input=text, capture_output=True, env=environment, timeout=seconds)
    except subprocess.TimeoutExpired as error:
        raise OSError(f"it gave no answer in {seconds} seconds; give a folder instead") from error
    except OSError as error:
        raise OSError(f"git cannot be run: {error.strerror}; install it, or give a folder") from error
    if done.returncode:
        raise OSError(done.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: "))
    return done.stdout
