"""The state of a shell, and of the files that it makes."""

import glob
import os
import posixpath
from dataclasses import dataclass, field
from typing import NamedTuple

from tree_sitter import Node

from archscan.rules.contract.machine import HOME, ON_PATH, ROOT, SYSTEM_BIN, Machine

HOLE = "\0"  # In a word, in place of text that is not known.
EXITS = "the script exits here"
_START = {"HOME": HOME, "PATH": ":".join(ON_PATH[2:]), "USER": "root", "UID": "0", "EUID": "0", "OSTYPE": "linux-gnu"}


class Trouble(NamedTuple):
    path: str
    line: int
    text: str
    remedy: str = ""


class Refused(Exception):
    """A command fails, for this reason and with this remedy."""


@dataclass
class Shell:
    machine: Machine
    guesses: list[bool]  # The outcome to take for each test that cannot be decided, in order.
    guessed: int = 0
    script: str = ""
    line: int = 1
    folder: str = ROOT
    variables: dict[str, list[str]] = field(default_factory=lambda: {name: [value] for name, value in _START.items()})
    functions: dict[str, Node] = field(default_factory=dict)
    options: set[str] = field(default_factory=set)
    elsewhere: set[str] = field(default_factory=set)  # Distributions that the gate's own Python will not see.
    output: list[str] = field(default_factory=list)
    folders: set[str] = field(default_factory=set)  # Those that it made.
    removed: set[str] = field(default_factory=set)
    origins: dict[str, tuple[str, int]] = field(default_factory=dict)  # Where each file was made.
    troubles: list[Trouble] = field(default_factory=list)
    succeeded: bool = True
    depth: int = 0
    steps: int = 0

    def guess(self) -> bool:
        self.guesses += [True] * (self.guessed == len(self.guesses))
        self.guessed += 1
        return self.guesses[self.guessed - 1]

    def lose_track(self) -> None:
        self.machine.is_understood = self.machine.is_disk_known = False

    def path(self, word: str) -> str:
        joined = word if word.startswith(HOLE) else posixpath.join(self.folder, word)
        return posixpath.normpath(joined).replace("//", "/")

    def on_disk(self, path: str) -> str | None:
        inside = self.machine.in_tree(path)
        return None if inside is None or HOLE in path else os.path.join(self.machine.candidate.root, inside)

    def followed(self, path: str) -> str:
        for _ in range(10):
            path = self.machine.links.get(path, path)
        return path

    def exists(self, path: str) -> bool | None:
        path = self.followed(path)
        if path in self.machine.files or path in self.folders:
            return True
        return False if path in self.removed else self.machine.exists(path, as_installer=True)

    def is_folder(self, path: str) -> bool:
        place = self.on_disk(path)
        is_usual = path in (HOME, "/tmp", *ON_PATH[2:])
        return path in self.folders or is_usual or (place is not None and os.path.isdir(place))

    def is_executable(self, path: str) -> bool | None:
        path = self.followed(path)
        if path in self.machine.files:
            return self.machine.files[path]
        if (place := self.on_disk(path)) and os.path.exists(place):
            return None if os.name == "nt" else bool(os.stat(place).st_mode & 0o111)
        if path.startswith((f"{SYSTEM_BIN}/python", f"{SYSTEM_BIN}/pip")):
            return True
        return False if self.exists(path) is False else None

    def make_folder(self, path: str) -> None:
        while path.strip("/") and path not in self.folders:
            self.folders.add(path)
            path = posixpath.dirname(path)

    def make_file(self, path: str, *, executable: bool | None = None, link_to: str = "") -> None:
        """With no `executable`, an existing file keeps its run bit."""
        folder, name = posixpath.split(path)
        if self.exists(folder) is False:
            raise Refused(f"{shown(folder)} does not exist", f"Run `mkdir -p {shown(folder)}` first.")
        if HOLE in name:
            self.lose_track()
        if name.endswith(".pth") or "site-packages" in path or folder.endswith(HOLE):
            self.machine.has_more_modules = True
        self.origins[path] = self.script, self.line
        if link_to:
            self.machine.files.pop(path, None)
            self.machine.links[path] = link_to
        else:
            self.machine.files[self.followed(path)] = bool(
                self.is_executable(path) if executable is None else executable
            )

    def matching(self, pattern: str) -> list[str]:
        place = self.on_disk(self.path(pattern))
        if place is None or not any(sign in pattern for sign in "*?["):
            return [pattern]
        root = self.machine.candidate.root
        found = sorted(glob.glob(self.machine.in_tree(self.path(pattern)) or "", root_dir=root))
        return [f"{ROOT}/{name.replace(os.sep, '/')}" for name in found] or [pattern]


def shown(path: str) -> str:
    return path.replace(f"{ROOT}/", "").replace(ROOT, ".").replace(HOME, "~").replace(HOLE, "...")
