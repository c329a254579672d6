"""Reads Cargo.toml files: where each crate starts, and what it calls the crates that it depends on."""

import posixpath
import re
import tomllib
from dataclasses import dataclass, field
from typing import Any

from archscan.model.evidence import Problem
from archscan.model.tree import Tree

_DEPENDENCIES = ("dependencies", "dev-dependencies", "build-dependencies", "dev_dependencies", "build_dependencies")
_FOUND_BY_CARGO = re.compile(r"src/main\.rs|build\.rs|(?:src/bin|examples|tests|benches)/[^/]+(?:\.rs|/main\.rs)")
Table = dict[str, Any]


@dataclass(slots=True, eq=False)
class Package:
    name: str  # Of its library, as code spells it.
    library: str | None
    roots: list[str] = field(default_factory=list)  # Of its other crates.
    is_2015: bool = False
    local: dict[str, "Package"] = field(default_factory=dict)  # Dependencies in the tree, by their name in code.
    renamed: dict[str, str] = field(default_factory=dict)  # Other dependencies' real names.


class Cargo:
    def __init__(self, tree: Tree) -> None:
        self.problems: list[Problem] = []
        self._tree = tree
        manifests = (path for path in tree.files if posixpath.basename(path) == "Cargo.toml")
        self._tables = {posixpath.dirname(path): self._read(path) for path in manifests}
        self.packages = {
            folder: self._package(folder, table or {})
            for folder, table in self._tables.items()
            if table is None or "package" in table
        }
        for path, file in tree.files.items():
            folder = self.folder_of(path) if file.language == "rust" else None
            if folder is not None and _FOUND_BY_CARGO.fullmatch(path[len(folder) :].lstrip("/")):
                self.packages[folder].roots.append(path)
        for folder in self.packages:
            self._link(folder)

    def folder_of(self, path: str) -> str | None:
        """The folder of the package that holds a file."""
        while path:
            path = posixpath.dirname(path)
            if path in self.packages:
                return path
        return None

    def _read(self, path: str) -> Table | None:
        text = self._tree.read_text(path)
        try:
            table = tomllib.loads(text or "")
            fault = "it cannot be read" if text is None else _fault(table)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            table, fault = {}, str(error)
        if fault is None:
            return table
        # Fixtures and templates may be broken on purpose.
        counted = (file.path for file in self._tree.files.values() if file.language == "rust" and not file.left_out)
        if any(source.startswith(path.removesuffix("Cargo.toml")) for source in counted):
            self.problems.append(Problem(path, f"malformed: {fault}; Cargo's usual layout is assumed"))
        return None

    def _package(self, folder: str, table: Table) -> Package:
        about, library = _table(table, "package"), _table(table, "lib")
        name = _text(library, "name") or _text(about, "name") or self._guess_name(folder)
        root = join(folder, _text(library, "path") or "src/lib.rs")
        targets = (table.get(kind) for kind in ("bin", "example", "test", "bench"))
        paths = [_text(target, "path") for listed in targets if isinstance(listed, list) for target in listed]
        roots = [join(folder, path) for path in (*paths, _text(about, "build")) if path]
        is_2015 = bool(about) and about.get("edition", "2015") == "2015"
        return Package(name.replace("-", "_"), root if root in self._tree.files else None, roots, is_2015)

    def _guess_name(self, folder: str) -> str:
        found = re.search(
            r'^name\s*=\s*"([\w-]+)', self._tree.read_text(join(folder, "Cargo.toml")) or "", re.MULTILINE
        )
        return found[1] if found else posixpath.basename(folder)

    def _link(self, folder: str) -> None:
        package, table = self.packages[folder], self._tables[folder]
        home = self._workspace_of(folder)
        if table is None:
            package.local = {other.name: other for other in self.packages.values()}
            return
        top = self._tables.get(home) or {}
        shared = _table(_table(top, "workspace"), "dependencies")
        patches = {name: entry for source in _table(top, "patch").values() for name, entry in _table(source).items()}
        sections = (_table(part, kind) for part in (table, *_table(table, "target").values()) for kind in _DEPENDENCIES)
        for key, written in (item for section in sections for item in section.items()):
            inherits = _table(written).get("workspace") is True
            entry, base = (shared.get(key), home) if inherits else (written, folder)
            real_name, spelled = _text(entry, "package"), key.replace("-", "_")
            path = _text(entry, "path")
            if not path:
                path, base = _text(patches.get(real_name or key), "path"), home
            target = self.packages.get(join(base, path)) if path else None
            if inherits and entry is None:  # The workspace's manifest is malformed, or above the tree.
                target = next((other for other in self.packages.values() if other.name == spelled), None)
            if target:
                package.local[spelled if real_name else target.name] = target
            elif real_name:
                package.renamed[spelled] = real_name.replace("-", "_")
        package.local.setdefault(package.name, package)

    def _workspace_of(self, folder: str) -> str:
        if named := _text(_table(self._tables[folder], "package"), "workspace"):
            return join(folder, named)
        above = folder
        while above and "workspace" not in (self._tables.get(above) or {}):
            above = posixpath.dirname(above)
        return above if "workspace" in (self._tables.get(above) or {}) else folder


def join(folder: str, relative: str) -> str:
    joined = posixpath.normpath(posixpath.join(folder, relative))
    return "" if joined == "." else joined


def _fault(table: Table) -> str | None:
    if "package" not in table and "workspace" not in table:
        return "it has neither [package] nor [workspace]"
    for key in ("package", "workspace", "lib", *_DEPENDENCIES):
        if not isinstance(table.get(key, {}), dict):
            return f"{key} is not a table"
    return "the package has no name" if "package" in table and not _text(table["package"], "name") else None


def _table(value: object, key: str | None = None) -> Table:
    found = value.get(key) if key and isinstance(value, dict) else None if key else value
    return found if isinstance(found, dict) else {}


def _text(table: object, key: str) -> str:
    found = _table(table).get(key)
    return found if isinstance(found, str) else ""
