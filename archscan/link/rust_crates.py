"""Reads Cargo.toml files: where each crate starts, and what it calls the crates that it depends on."""

import posixpath
import re
import tomllib
from dataclasses import dataclass, field

from archscan.link.manifests import Table, at, governs_source, join, nearest, table, tables
from archscan.model.evidence import Problem
from archscan.model.tree import Tree, folders_above

_DEPENDENCIES = ("dependencies", "dev-dependencies", "build-dependencies", "dev_dependencies", "build_dependencies")
_FOUND_BY_CARGO = re.compile(r"src/main\.rs|build\.rs|(?:src/bin|examples|tests|benches)/[^/]+(?:\.rs|/main\.rs)")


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
            folder: self._package(folder, manifest or {})
            for folder, manifest in self._tables.items()
            if manifest is None or "package" in manifest
        }
        for path, file in tree.files.items():
            folder = self.folder_of(path) if file.language == "rust" else None
            if folder is not None and _FOUND_BY_CARGO.fullmatch(path[len(folder) :].lstrip("/")):
                self.packages[folder].roots.append(path)
        for folder in self.packages:
            self._link(folder)

    def folder_of(self, path: str) -> str | None:
        """The folder of the package that holds a file."""
        return nearest(path, self.packages)

    def _read(self, path: str) -> Table | None:
        text = self._tree.read_text(path)
        try:
            manifest = tomllib.loads(text or "")
            fault = "it cannot be read" if text is None else _fault(manifest)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            manifest, fault = {}, str(error)
        if fault is None:
            return manifest
        if governs_source(self._tree, path, "rust"):
            self.problems.append(Problem(path, f"malformed: {fault}; Cargo's usual layout is assumed"))
        return None

    def _package(self, folder: str, manifest: Table) -> Package:
        about, library = table(manifest.get("package")), manifest.get("lib")
        name = _text(library, "name") or _text(about, "name") or self._guess_name(folder)
        root = join(folder, _text(library, "path") or "src/lib.rs")
        paths = [
            _text(each, "path") for kind in ("bin", "example", "test", "bench") for each in tables(manifest.get(kind))
        ]
        roots = [join(folder, path) for path in (*paths, _text(about, "build")) if path]
        is_2015 = bool(about) and about.get("edition", "2015") == "2015"
        return Package(name.replace("-", "_"), root if root in self._tree.files else None, roots, is_2015)

    def _guess_name(self, folder: str) -> str:
        found = re.search(
            r'^name\s*=\s*"([\w-]+)', self._tree.read_text(join(folder, "Cargo.toml")) or "", re.MULTILINE
        )
        return found[1] if found else posixpath.basename(folder)

    def _link(self, folder: str) -> None:
        package, manifest = self.packages[folder], self._tables[folder]
        home = self._workspace_of(folder)
        if manifest is None:
            package.local = {other.name: other for other in self.packages.values()}
            return
        top = self._tables.get(home) or {}
        shared = table(at(top, "workspace", "dependencies"))
        patches = {name: entry for source in table(top.get("patch")).values() for name, entry in table(source).items()}
        targets = table(manifest.get("target")).values()
        sections = (table(at(part, kind)) for part in (manifest, *targets) for kind in _DEPENDENCIES)
        for key, written in (item for section in sections for item in section.items()):
            inherits = at(written, "workspace") is True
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
        if named := _text(self._tables[folder], "package", "workspace"):
            return join(folder, named)
        above = (folder, *folders_above(folder))
        return next((place for place in above if at(self._tables, place, "workspace") is not None), folder)


def _fault(manifest: Table) -> str | None:
    if "package" not in manifest and "workspace" not in manifest:
        return "it has neither [package] nor [workspace]"
    for key in ("package", "workspace", "lib", *_DEPENDENCIES):
        if not isinstance(manifest.get(key, {}), dict):
            return f"{key} is not a table"
    return "the package has no name" if "package" in manifest and not _text(manifest["package"], "name") else None


def _text(document: object, *keys: str) -> str:
    return found if isinstance(found := at(document, *keys), str) else ""
