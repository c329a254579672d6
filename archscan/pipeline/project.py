"""Finds the project that some files belong to."""

import os
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from archscan.config import load_settings
from archscan.extract.discover import TESTS, discover, spelled_out
from archscan.model.data import load_toml
from archscan.model.errors import UsageError


def project_of(files: Sequence[Path], top: Path | None = None) -> Path | None:
    """The project's folder, no higher than `top`. None for one file that stands alone."""
    for file in files:
        if not os.path.isfile(file):
            cause = "a folder is linted by itself" if os.path.isdir(file) else "no such file"
            raise UsageError(f"{file}: {cause}. Give one folder, or files of one project.")
    roots = [_root_of(Path(os.path.realpath(file)), top) for file in files]
    if roots == [None]:
        return None
    root = min((root for root in roots if root), key=lambda root: len(root.parts), default=None)
    for file in files:
        if root is None or not Path(os.path.realpath(file)).is_relative_to(root):
            raise UsageError(f"{file}: not in one project with the other files. Lint each project by itself.")
    return root


def name_in(root: Path, file: Path) -> str:
    real, top = Path(os.path.realpath(file)), os.path.realpath(root)
    if not real.is_relative_to(top) or not os.path.isfile(real):
        raise UsageError(f"{file}: no such file in {root}. Give files of that folder.")
    return spelled_out(real.relative_to(top).as_posix())


def _root_of(file: Path, top: Path | None) -> Path | None:
    folders = _folders_above(file, top)
    if not folders:
        return None
    signs = load_toml("graphs", "tree.toml")["project"]
    nearest = next((folder for folder in folders if _is_project(folder, signs)), None)
    if nearest:
        outer = (folder for folder in folders[folders.index(nearest) :] if _governs_below(folder, signs))
        for root in dict.fromkeys([next(outer, nearest), nearest]):
            listed = discover(root, load_settings(root)).files.get(name_in(root, file))
            if listed and listed.left_out in (None, TESTS):
                return root
    # With no manifest, or in a folder that the project leaves out, only the layout can tell.
    inner = [folder for folder in folders[: folders.index(nearest) + 1 if nearest else None] if not _is_package(folder)]
    start = next((folder for folder in inner[:3] if _holds(folder, signs["entries"])), None)
    root = start or next((folder for folder in inner if folder.name != "src"), folders[-1])
    return None if top is None and os.listdir(root) == [file.name] else root


def _folders_above(file: Path, top: Path | None) -> list[Path]:
    """Innermost first, up to the top of a repository. A folder that everything shares is no project."""
    shared = {Path(os.path.realpath(path)) for path in (os.path.expanduser("~"), tempfile.gettempdir(), file.anchor)}
    found = []
    for folder in file.parents:
        if top is None and folder in shared:
            break
        found.append(folder)
        if folder == top or os.path.lexists(folder / ".git"):
            break
    return found


def _holds(folder: Path, names: list[str]) -> bool:
    return any(os.path.lexists(folder / name) for name in names)


def _is_plain_file(path: Path) -> bool:
    return os.path.isfile(path) and not os.path.islink(path)


def _is_package(folder: Path) -> bool:
    return _holds(folder, ["__init__.py"])


def _is_project(folder: Path, signs: dict[str, list[str]]) -> bool:
    is_part = _is_package(folder) or folder.name in signs["parts"]
    return _holds(folder, signs["manifests"]) or (not is_part and _holds(folder, signs["hints"]))


def _governs_below(folder: Path, signs: dict[str, list[str]]) -> bool:
    """Whether it has archscan's settings, or is a workspace whose members import one another."""
    manifests = (folder / name for name in signs["manifests"] if _is_plain_file(folder / name))
    declares = re.compile(rb'(?m)^\[(tool\.uv\.workspace|workspace|tool\.archscan)\b|"workspaces?"\s*:').search
    return _holds(folder, signs["workspaces"]) or any(declares(manifest.read_bytes()) for manifest in manifests)
