"""The state of a shell and of the files that it makes, from which its words and tests take their values."""

import fnmatch
import glob
import os
import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tree_sitter import Node

from archscan.rules.contract.machine import HOME, ON_PATH, ROOT, SYSTEM_BIN, Machine

HOLE = "\0"  # In a word, in place of text that is not known.
EXITS = "the script exits here"
_START = {"HOME": HOME, "PATH": ":".join(ON_PATH[2:]), "USER": "root", "UID": "0", "EUID": "0", "OSTYPE": "linux-gnu"}

Substitute = Callable[[Node], str]  # Gives the output of a `$(...)`.
_TEST_PARTS = ("test_command", "unary_expression", "binary_expression")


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


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode("utf-8", "replace") if node else ""


class Words:
    def __init__(self, shell: Shell, substitute: Substitute) -> None:
        self._shell = shell
        self._substitute = substitute

    def fields(self, node: Node) -> list[str]:
        """The arguments that a word turns into."""
        if listed := re.fullmatch(r'"\$(?:(@)|\{(\w+)\[@\]\})"', text_of(node)):
            return self._shell.variables.get(listed[1] or listed[2], [])
        if node.type == "array":
            return [field for part in node.named_children for field in self.fields(part)]
        is_bare = node.type in ("simple_expansion", "expansion", "command_substitution")
        words = self.text(node).split() if is_bare else [self.text(node)]
        is_quoted = node.type in ("string", "raw_string")
        return words if is_quoted else [found for word in words for found in self._shell.matching(word)]

    def text(self, node: Node) -> str:
        raw = text_of(node)
        match node.type:
            case "raw_string":
                return raw[1:-1]
            case "word" | "number" | "extglob_pattern" | "regex":
                return HOLE if re.search(r"\{.*,", raw) else re.sub(r"\\(.)", r"\1", re.sub(r"^~(?=/|$)", HOME, raw))
            case "string" | "concatenation" | "command_name" | "heredoc_body":
                pieces, at = [], node.start_byte
                for part in node.named_children:
                    if not part.type.endswith("_content"):
                        gap = (node.text or b"")[at - node.start_byte : part.start_byte - node.start_byte]
                        pieces += [gap.decode("utf-8", "replace"), self.text(part)]
                        at = part.end_byte
                whole = "".join(pieces) + (node.text or b"")[at - node.start_byte :].decode("utf-8", "replace")
                return re.sub(r'\\(["$\\])', r"\1", whole.strip()[1:-1]) if node.type == "string" else whole
            case "simple_expansion" | "expansion":
                return self._parameter(node, raw.strip())
            case "command_substitution":
                return self._substitute(node)
        return HOLE

    def _parameter(self, node: Node, raw: str) -> str:
        shell = self._shell
        found = re.fullmatch(r"\$\{?(\w+|[@*#?])(?:\[[0@*]\])?(:?[-=+]|%/\*|##\*/|%/)?(.*?)\}?", raw, re.DOTALL)
        if not found or (found[3] and not (found[2] or " ").endswith(("-", "=", "+"))):
            return HOLE
        name, operation, given = found[1], (found[2] or "").lstrip(":"), shell.variables.get("@", [])
        special = {"0": shell.script, "BASH_SOURCE": shell.script, "PWD": shell.folder, "#": str(len(given))}
        special |= {"?": "0" if shell.succeeded else "1", "@": " ".join(given), "*": " ".join(given)}
        special |= {str(number): word for number, word in enumerate(given, 1)}
        value = special.get(name, " ".join(shell.variables[name]) if name in shell.variables else None)
        if value is None and (name.startswith("BASH") or name in ("RANDOM", "LINENO", "SHELL", "LANG", "HOSTNAME")):
            return HOLE
        if operation in ("-", "=", "+"):
            if bool(value) != (operation == "+"):
                return value or ""
            value = "".join(map(self.text, node.named_children[1:]))
            shell.variables |= {name: [value]} if operation == "=" else {}
        elif value is None and "u" in shell.options and shell.machine.is_understood:
            raise Refused(f"${name} is not set, which ends a script under `set -u`", f"Write ${{{name}:-default}}.")
        value = value or ""
        head, slash, tail = value.rpartition("/")
        return {"%/*": head if slash else value, "##*/": tail, "%/": value.removesuffix("/")}.get(operation, value)

    def of_test(self, node: Node) -> Iterator[str]:
        for part in node.children:
            if part.type in _TEST_PARTS:
                yield from self.of_test(part)
            elif part.type not in ("[", "]", "[[", "]]"):
                yield self.text(part) if part.is_named and part.type != "test_operator" else text_of(part)


def holds(shell: Shell, words: list[str]) -> bool | None:
    for joiners, decides in ((("||", "-o"), True), (("&&", "-a"), False)):
        if at := next((index for index, word in enumerate(words) if word in joiners), 0):
            sides = holds(shell, words[:at]), holds(shell, words[at + 1 :])
            return decides if decides in sides else None if None in sides else not decides
    match words:
        case ["!", *rest]:
            return None if (verdict := holds(shell, rest)) is None else not verdict
        case ["-n" | "-z" as test, word]:
            return None if word == HOLE else bool(word) == (test == "-n")
        case ["-e" | "-f" | "-d" | "-r" | "-w" | "-s" | "-x" as test, word]:
            path = shell.path(word)
            if not (exists := bool(word) and shell.exists(path)) or test in ("-e", "-r", "-w", "-s"):
                return exists
            return shell.is_executable(path) if test == "-x" else shell.is_folder(path) == (test == "-d")
        case ["-L" | "-h", word] if HOLE not in word and shell.on_disk(shell.path(word)):
            return False
        case [left, "=" | "==" | "-eq" | "!=" | "-ne" as test, right] if HOLE not in left + right:
            return fnmatch.fnmatchcase(left, right) == (test in ("=", "==", "-eq"))
    return None
