"""Asks git which files it tracks, since .gitignore does not apply to those."""

import os
from pathlib import Path

from archscan.model.tree import folders_above

_SECONDS = 30


class Tracked:
    """Runs git on the first question only, once for each repository."""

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
                files = _ask_git(place)
                self._listings[place] = frozenset(p for file in files for p in (file, *folders_above(file))) or None
            self._by_folder[folder] = top and top + "/", self._listings[place]
        return self._by_folder[folder]


def _ask_git(folder: Path) -> list[str]:
    top = next((place for place in (folder, *folder.parents) if os.path.exists(place / ".git")), None)
    if top is None:
        return []
    import subprocess

    # A repository's settings can name programs. Listing could start a pager, a file system monitor, or a transport
    # that fetches what a partial clone lacks, so all three are off. It then does not matter who owns the repository.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"GIT_DIR": str(top / ".git"), "GIT_WORK_TREE": str(top), "GIT_ALLOW_PROTOCOL": ""}
    command = ["git", "-C", str(folder), "--no-pager", "-c", "core.fsmonitor=", "ls-files", "-z", "--cached"]
    try:
        done = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return []
    return [os.fsdecode(name) for name in done.stdout.split(b"\0") if name]
