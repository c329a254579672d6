"""The gate's machine: clean, with no package index, and changed only by the installer."""

import os
import posixpath
import re
from dataclasses import dataclass, field
from functools import cached_property

from archscan.link.python_names import may_supply, normalised
from archscan.model.data import data_path, load_toml
from archscan.rules.contract.candidate import Candidate

ROOT, HOME = "/candidate", "/root"  # Stand-ins. Nothing at these places is read.
SYSTEM_BIN, USER_BIN = "/usr/local/bin", f"{HOME}/.local/bin"
ON_PATH = (USER_BIN, f"{HOME}/bin", SYSTEM_BIN, "/usr/local/sbin", "/usr/bin", "/usr/sbin", "/bin", "/sbin")
_NOT_IMPORTABLE = (".git", "__pycache__", "node_modules")


@dataclass
class Machine:
    candidate: Candidate
    files: dict[str, bool] = field(default_factory=dict)  # Made outside the tree or in it, with their run bits.
    links: dict[str, str] = field(default_factory=dict)
    distributions: set[str] = field(default_factory=lambda: {"pip"})
    modules: set[str] = field(default_factory=lambda: {"pip"})  # The top-level names that those supply.
    is_understood: bool = True  # False once something ran that may have installed more.
    is_disk_known: bool = True
    has_more_modules: bool = False  # Code of the tree may have been put where Python finds it.

    @property
    def search_path(self) -> list[str]:
        return list(dict.fromkeys(["", self.candidate.source_root.rstrip("/")]))

    @cached_property
    def standard_names(self) -> dict[str, frozenset[str]]:
        """The public names of much-used standard modules, where they are on file for the gate's Python."""
        name = f"python/standard-3.{self.candidate.minor}.toml"
        listed = load_toml("graphs", name) if data_path("graphs", name).is_file() else {}
        return {module: frozenset(names.split()) for module, names in listed.items()}

    def listing(self, folder: str) -> list[str]:
        try:
            return sorted(os.listdir(self.candidate.root / folder))
        except (OSError, ValueError):
            return []

    def lists(self, path: str) -> bool:
        """By listing, so that case counts on every system. A name with no extension must be a folder."""
        folder, name = posixpath.split(path)
        is_folder = os.path.isdir(self.candidate.root / path)
        return name in self.listing(folder) and is_folder != name.endswith(".py") and (not folder or self.lists(folder))

    def in_tree(self, path: str) -> str | None:
        return path.removeprefix(ROOT).lstrip("/") if f"{path}/".startswith(f"{ROOT}/") else None

    def exists(self, path: str, *, as_installer: bool = False) -> bool | None:
        """Outside the installer, what was made may have been made on one way only."""
        if (inside := self.in_tree(path)) is not None and os.path.lexists(
            self.candidate.root / inside.replace("\0", "")
        ):
            return True
        if not as_installer and any(f"{made}/".startswith(f"{path}/") for made in (*self.files, *self.links)):
            return None
        if (
            path in (HOME, "/tmp")
            or re.fullmatch(rf"{SYSTEM_BIN}/(python|pip)3?", path)
            or (path in ON_PATH and not path.startswith(f"{HOME}/"))
        ):
            return True
        is_empty_place = inside is not None or path.startswith((f"{HOME}/", f"{SYSTEM_BIN}/"))
        return False if is_empty_place and self.is_disk_known and "\0" not in path else None

    def has_copy_of(self, name: str) -> bool:
        """Whether the tree holds a module of this name anywhere, or an archive that might."""
        for path, _ in self.candidate.walk(_NOT_IMPORTABLE):
            if path.endswith(".whl") and may_supply(normalised(posixpath.basename(path).partition("-")[0]), name):
                return True
            if name in path.removesuffix(".py").split("/") or path.endswith((".zip", ".tar.gz", ".egg", ".pyz")):
                return True
        return False

    def knows_distributions(self) -> bool:
        beside = (name for folder in self.search_path for name in self.listing(folder))
        return self.is_understood and not any(name.endswith("-info") for name in beside)
