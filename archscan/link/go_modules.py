"""Reads go.mod and go.work, and says which folder an import path stands for."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from archscan.link.manifests import governs_source, join, nearest
from archscan.model.evidence import Problem
from archscan.model.tree import Tree

_TOKENS = re.compile(r'//.*|"(?:\\.|[^"\\])*"|`[^`]*`|=>|[()]|(?:(?!//|=>)[^\s()])+').findall
_ARGUMENTS = {"module": 1, "require": 2, "use": 1, "go": 1, "toolchain": 1, "exclude": 2, "ignore": 1}
_OTHER_DIRECTIVES = frozenset({"replace", "retract", "godebug", "tool"})


class _GoMod(NamedTuple):
    folder: str
    module: str  # Empty in go.work, and where it could not be read.
    required: tuple[str, ...]
    replaced: dict[str, str | None]  # A module's folder, or None for one that is fetched.
    used: tuple[str, ...]  # Folders.
    ignored: tuple[str, ...]


class Modules:
    def __init__(self, tree: Tree, packages: Collection[str], imported: Iterable[str]) -> None:
        self.problems: list[Problem] = []
        self._tree = tree
        self._packages = packages
        self._imported = set(imported)
        self._modules = {posixpath.dirname(path): self._read(path) for path in self._named("go.mod")}
        self._workspaces = {posixpath.dirname(path): self._read(path) for path in self._named("go.work")}
        self._visible: dict[str | None, dict[str, str | None]] = {}

    def locate(self, importer: str, path: str) -> tuple[str | None, bool]:
        """The folder of an imported package, and whether one of the tree's modules should have held it."""
        if path.startswith("."):
            folder = join(importer, path)
            return (folder, False) if folder in self._packages else (None, not folder.startswith(".."))
        home = nearest(importer, self._modules)
        if home not in self._visible:
            self._visible[home] = self._modules_seen_from(home)
        visible, prefix, expected, fetched = self._visible[home], path, False, False
        while prefix:
            if (root := visible.get(prefix)) is not None:
                folder = join(root, "." + path[len(prefix) :])
                if folder in self._packages and nearest(folder, self._modules) == nearest(root, self._modules):
                    return folder, False
                expected = expected or (not fetched and self._should_hold(root, folder))
            fetched = fetched or (prefix in visible and root is None)
            prefix = prefix.rpartition("/")[0]
        # A module named like `log` shares a prefix with the standard library.
        return None, expected and path.partition("/")[0] not in _STANDARD

    def is_skipped(self, folder: str) -> bool:
        """Whether `go build ./...` passes over the folder."""
        home = nearest(folder, self._modules)
        below = f"/{folder[len(home or '') :].strip('/')}/"
        ignored = self._modules[home].ignored if home is not None else ()
        return any(mark in below for mark in ("/_", "/.", "/testdata/")) or any(
            below.startswith(f"/{name[2:].strip('/')}/") if name.startswith("./") else f"/{name.strip('/')}/" in below
            for name in ignored
        )

    def _should_hold(self, root: str, folder: str) -> bool:
        declared = root in self._modules and bool(self._modules[root].module)
        return declared and not os.path.islink(self._tree.location(folder))

    def _modules_seen_from(self, home: str | None) -> dict[str, str | None]:
        """Later entries win. Another module of the tree is taken on trust unless a manifest says to fetch it."""
        visible: dict[str, str | None] = {m.module: folder for folder, m in self._modules.items() if m.module}
        own = self._modules.get(home) if home is not None else None
        above = nearest(home or "", self._workspaces)
        workspace = self._workspaces[above] if above is not None and home in self._workspaces[above].used else None
        members = [self._modules[folder] for folder in workspace.used if folder in self._modules] if workspace else []
        members += [own] if own else []
        for member in members:
            visible |= dict.fromkeys(member.required)
        for manifest in (*members, *filter(None, [workspace])):
            visible |= {
                name: None if to and to.startswith(("..", "/")) else to for name, to in manifest.replaced.items()
            }
        visible |= {member.module: member.folder for member in members if member.module}
        if not (own and own.module) and (guess := self._guess_module(home or "")):
            visible.setdefault(guess, home or "")
        return visible

    def _guess_module(self, root: str) -> str | None:
        """Without a go.mod, as in a scan of a subfolder: the prefix under which most imports name folders."""
        votes: Counter[str] = Counter()
        for path in sorted(self._imported):
            parts = path.split("/")
            if parts[0] not in _STANDARD:
                splits = (at for at in range(1, len(parts)) if join(root, "/".join(parts[at:])) in self._packages)
                votes.update("/".join(parts[:at]) for at in splits)
        name = posixpath.basename(root) or self._tree.root.resolve().name
        named_alike = (prefix for prefix, _ in votes.most_common() if posixpath.basename(prefix) == name)
        return next(named_alike, None) or next((prefix for prefix, count in votes.most_common(1) if count > 1), None)

    def _named(self, name: str) -> list[str]:
        return [path for path in self._tree.files if path == name or path.endswith("/" + name)]

    def _read(self, path: str) -> _GoMod:
        folder, faults = posixpath.dirname(path), list[str]()
        text = self._tree.read_text(path)
        found: dict[str, list[list[str]]] = {}
        for verb, arguments in _directives(text or "", faults):
            found.setdefault(verb, []).append(arguments)
        module = found.get("module", [[""]])[0][0]
        if not module and path.endswith(".mod"):
            faults.append("it cannot be read" if text is None else "it names no module")
        # An empty go.mod is the usual way to fence off a folder.
        if faults and governs_source(self._tree, path, "go"):
            self.problems.append(Problem(path, f"malformed: {faults[0]}; imports may be missed"))
        replaced = {words[0]: _local(folder, words[words.index("=>") + 1]) for words in found.get("replace", ())}
        used = tuple(join(folder, words[0]) for words in found.get("use", ()))
        required, ignored = (tuple(words[0] for words in found.get(verb, ())) for verb in ("require", "ignore"))
        return _GoMod(folder, module, required, replaced, used, ignored)


# The first elements of the standard library's import paths.
_STANDARD = frozenset(
    "archive bufio bytes cmp compress container context crypto database debug embed encoding errors expvar flag fmt go "  # noqa: SIM905
    "hash html image index io iter log maps math mime net os path plugin reflect regexp runtime slices sort strconv "
    "strings structs sync syscall testing text time unicode unique unsafe weak".split()
)


def _directives(text: str, faults: list[str]) -> Iterator[tuple[str, list[str]]]:
    block, opened = "", 0
    for number, line in enumerate(text.splitlines(), 1):
        words = [word.strip('"`') for word in _TOKENS(line) if not word.startswith("//")]
        if block and words == [")"]:
            block = ""
        elif not block and words[1:] == ["("]:
            block, opened = words[0], number
        elif words and words[1:] != ["(", ")"]:
            verb, *arguments = [block, *words] if block else words
            if verb not in _ARGUMENTS and verb not in _OTHER_DIRECTIVES:
                faults.append(f"unknown directive at line {number}")
            elif len(arguments) != _ARGUMENTS.get(verb, len(arguments)) or (
                verb == "replace" and "=>" not in arguments[1:-1]
            ):
                faults.append(f"wrong arguments to {verb} at line {number}")
            else:
                yield verb, arguments
    if block:
        faults.append(f"the block at line {opened} is never closed")


def _local(folder: str, target: str) -> str | None:
    return join(folder, target) if target.startswith((".", "/")) else None
