"""Resolves Go imports: a path names a folder, and the edges go to the files there that define the names used."""

import posixpath
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from archscan.link.go_modules import Modules
from archscan.link.resolver import Namespace, Resolution, Resolver
from archscan.model.facts import FileFacts, Import
from archscan.model.tree import Tree

_PACKAGE_CLAUSE = re.compile(r"(?:\s|//[^\n]*|/\*.*?\*/)*+package\s+(\w+)", re.DOTALL)
_IGNORED = re.compile(r"^//(?:go:build| \+build) ignore\b", re.MULTILINE)


class _Package(NamedTuple):
    name: str
    files: tuple[str, ...]  # By name, counted or not.
    definers: dict[str, list[str]]  # Several, where each platform has its own file.


class GoResolver(Resolver):
    def __init__(self, tree: Tree, facts: Mapping[str, FileFacts]) -> None:
        super().__init__(tree, facts)
        self._folders: dict[str, list[str]] = {}
        for path, file in tree.files.items():
            if file.language == "go":
                self._folders.setdefault(posixpath.dirname(path), []).append(path)
        imported = (found.module for file in facts.values() if file.language == "go" for found in file.imports)
        self._modules = Modules(tree, self._folders, imported)
        self.problems = self._modules.problems
        self._packages: dict[str, _Package] = {}
        self._clauses: dict[str, tuple[str, bool]] = {}
        self._siblings: dict[str, list[str]] = {}

    def resolve(self, importer: str, imported: Import) -> Resolution:
        folder, missing = self._modules.locate(posixpath.dirname(importer), imported.module)
        if folder is None:
            return Resolution(missing=self._is_built(importer)) if missing else Resolution(external=imported.module)
        if folder not in self._packages:
            self._packages[folder] = self._read_package(folder)
        package = self._packages[folder]
        names = self._names_used(importer, imported, package)
        files = sorted({path for name in names for path in package.definers.get(name, ())})
        if not names:
            files = list(package.files[:1])
        elif not files:
            files = [path for path in package.files if path not in self.facts]
        renamed = any(use.startswith(package.name + ".") for use in imported.used)
        return Resolution(tuple(files), Namespace(package.files, folder), alias=package.name if renamed else None)

    def siblings(self, path: str) -> Sequence[str]:
        if path not in self._siblings:
            name = self._clause(path)[0]
            others = (other for other in self._folders[posixpath.dirname(path)] if other in self.facts)
            self._siblings[path] = [other for other in others if other != path and self._clause(other) == (name, True)]
        return self._siblings[path]

    def _is_built(self, path: str) -> bool:
        return self._clause(path)[1] and not self._modules.is_skipped(posixpath.dirname(path))

    def _names_used(self, importer: str, imported: Import, package: _Package) -> list[str]:
        if imported.name == "*":
            return [name for name in imported.used if name in package.definers]
        uses = [use.partition(".") for use in imported.used]
        under_real_name = [name for qualifier, _, name in uses if qualifier == package.name]
        return under_real_name or [name for qualifier, _, name in uses if qualifier == imported.alias]

    def _read_package(self, folder: str) -> _Package:
        built = [path for path in self._folders[folder] if not path.endswith("_test.go") and self._clause(path)[1]]
        names = Counter(self._clause(path)[0] for path in built)
        name = max(names, key=lambda name: (name not in ("main", ""), names[name]), default="")
        files = tuple(path for path in built if self._clause(path)[0] == name)
        definers: dict[str, list[str]] = {}
        for path in files:
            for defined in _top_level_names(self.facts[path]) if path in self.facts else ():
                definers.setdefault(defined, []).append(path)
        return _Package(name, files, definers)

    def _clause(self, path: str) -> tuple[str, bool]:
        """The name of a file's package, and whether any build includes the file."""
        if path not in self._clauses:
            found = _PACKAGE_CLAUSE.match(self.tree.read_text(path) or "")
            name, ignored = found[1] if found else "", bool(found and _IGNORED.search(found[0]))
            self._clauses[path] = name, not ignored and not posixpath.basename(path).startswith(("_", "."))
        return self._clauses[path]


def _top_level_names(file: FileFacts) -> set[str]:
    names = {function.name for function in file.functions if function.parent == 0 and not function.owner}
    names.update(kind.name for kind in file.classes if kind.parent == 0)
    return names.union(binding.target for top in file.functions[:1] for binding in top.bindings)
