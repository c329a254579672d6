"""Builds each crate's tree of modules from its `mod` declarations."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field

from archscan.extract.rust.imports import ROOT_ONLY, Declaration
from archscan.link.rust_crates import Cargo, Package, join
from archscan.model.facts import FileFacts, Import
from archscan.model.tree import Tree

_ENDINGS = (".rs", "/mod.rs")
_OWN_FOLDER = ("mod.rs", "lib.rs", "main.rs")


@dataclass(slots=True, eq=False)
class Module:
    file: str
    folder: str  # Where the files of its submodules lie.
    parent: Module | None
    package: Package | None
    inline: tuple[str, ...] = ()  # Its place within the file.
    children: dict[str, list[Module]] = field(default_factory=dict)  # Several, where `cfg` picks one.
    aliases: dict[str, Import] = field(default_factory=dict)
    globs: list[Import] = field(default_factory=list)

    def root(self) -> Module:
        module = self
        while module.parent:
            module = module.parent
        return module


class ModuleTree:
    """A file that several crates declare belongs to the first, which is the library if there is one."""

    def __init__(self, tree: Tree, facts: Mapping[str, FileFacts], cargo: Cargo) -> None:
        self._tree = tree
        self._files = tree.files
        self._facts = facts
        self._cargo = cargo
        self.modules: dict[tuple[str, tuple[str, ...]], Module] = {}
        self.declared: dict[tuple[str, Import], Module] = {}
        self.absent: set[tuple[str, Import]] = set()  # Declarations of files that do not exist.
        self._roots: list[str] = []
        packages = cargo.packages.values()
        for root, package in (*((p.library, p) for p in packages), *((r, p) for p in packages for r in p.roots)):
            if root and root in tree.files:
                self._roots.append(root)
                self._grow(Module(root, posixpath.dirname(root), None, package))
        self._crates = set(self._roots)
        # What no crate reaches is placed by convention, parents first.
        rest = [path for path, file in facts.items() if file.language == "rust"]
        for path in sorted(rest, key=lambda path: (_own_folder(path).count("/"), len(_own_folder(path)), path)):
            if (path, ()) not in self.modules:
                self._roots.append(path)
                self._adopt(path)

    def probe(self, parent: Module, name: str) -> Module | None:
        """The submodule that a declaration we cannot see, in a macro or a generated file, would find."""
        file = next((path for ending in _ENDINGS if (path := join(parent.folder, name + ending)) in self._files), None)
        return self._grow(Module(file, _own_folder(file), parent, parent.package)) if file else None

    def is_whole(self, module: Module) -> bool:
        """Whether the root of its crate is known to lie in the tree, which may be only a subfolder."""
        root = module.root().file
        return root in self._crates or posixpath.basename(root) in _OWN_FOLDER[1:]

    def test_files(self) -> set[str]:
        """The files that are only reached through `#[cfg(test)]`."""
        reached: set[str] = set()
        pending = self._roots[:]
        while pending:
            path = pending.pop()
            declared = [(found, Declaration.of(found)) for found in self._imports(path) if found.kind == "contains"]
            if path not in reached and not any(declaration.name == "self" for _, declaration in declared):
                reached.add(path)
                targets = (self.declared.get((path, found)) for found, parts in declared if not parts.for_tests)
                pending += (target.file for target in targets if target)
        tested = {module.file for module in self.declared.values()}.union(self._roots)
        return {path for path in tested - reached if path in self._facts}

    def _imports(self, path: str) -> tuple[Import, ...]:
        return self._facts[path].imports if path in self._facts else ()

    def _adopt(self, path: str) -> Module:
        folder = self._cargo.folder_of(path)
        package = self._cargo.packages[folder] if folder is not None else None
        above = posixpath.dirname(_own_folder(path))
        candidates = (*(join(above, name) for name in _OWN_FOLDER), above + ".rs")
        holder = next((other for other in candidates if other in self._files and other != path), None)
        if holder is None or posixpath.basename(path) in _OWN_FOLDER[1:] or not _own_folder(path):
            has_folder = os.path.isdir(self._tree.location(_own_folder(path)))
            return self._grow(Module(path, _own_folder(path) if has_folder else posixpath.dirname(path), None, package))
        parent = self.modules.get((holder, ())) or self._adopt(holder)
        return self._grow(Module(path, _own_folder(path), parent, package))

    def _grow(self, start: Module) -> Module:
        if known := self.modules.get((start.file, ())):
            return known
        self.modules[start.file, ()] = start
        pending = [start]
        while pending:
            top = pending.pop()
            for imported in sorted(self._imports(top.file), key=lambda found: len(found.used)):
                module = self.modules.get((top.file, imported.used), top)
                if imported.kind == "contains":
                    pending += self._declare(module, imported)
                elif imported.name == "*":
                    module.globs.append(imported)
                elif imported.alias and imported.name != ROOT_ONLY:
                    module.aliases.setdefault(imported.alias, imported)
        return start

    def _declare(self, parent: Module, imported: Import) -> list[Module]:
        """Adds a submodule, and returns it if its file is yet to be read."""
        name, path, inline, for_tests = Declaration.of(imported)
        base = parent.folder if parent.inline or path is None else posixpath.dirname(parent.file)
        if inline:
            child = Module(parent.file, join(base, path or name), parent, parent.package, (*parent.inline, name))
        else:
            candidates = [join(base, path)] if path else [join(base, name + ending) for ending in _ENDINGS]
            file = next((candidate for candidate in candidates if candidate in self._files), None)
            if file is None:
                # A link, or a file outside the tree, is not listed but exists.
                if not for_tests and not any(os.path.exists(self._tree.location(other)) for other in candidates):
                    self.absent.add((parent.file, imported))
                return []
            child = Module(file, posixpath.dirname(file) if path else join(base, name), parent, parent.package)
        known = self.modules.setdefault((child.file, child.inline), child)
        parent.children.setdefault(name, []).append(known)
        self.declared[parent.file, imported] = known
        return [child] if known is child and not inline else []


def _own_folder(path: str) -> str:
    return posixpath.dirname(path) if posixpath.basename(path) in _OWN_FOLDER else path.removesuffix(".rs")
