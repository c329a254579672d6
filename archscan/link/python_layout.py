"""Where a tree's Python packages lie, and which folders its code can import from."""

import posixpath
import re
import tomllib
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from archscan.link import manifests
from archscan.link.manifests import at, strings, table, tables
from archscan.link.python_manifests import setup_cfg
from archscan.model.evidence import Problem
from archscan.model.facts import FileFacts
from archscan.model.tree import Tree, folders_above

_BUILT_MODULES = (".pyi", ".pyx", ".so", ".pyd")

_BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "hatch.toml", "pixi.toml")
Placement = tuple[str, str]  # A package's dotted name and its folder. With no name, the folder holds packages.


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder and name else folder or name


class Layout:
    """A *stem* is a module's path without its extension, or a package's folder."""

    def __init__(self, tree: Tree, facts: Mapping[str, FileFacts], problems: list[Problem]) -> None:
        self._tree = tree
        self._problems = problems
        sources = [path for path in tree.files if path.endswith(".py")]
        self.folders = {folder for path in sources for folder in folders_above(path)}
        self.packages = {posixpath.dirname(path) for path in sources if posixpath.basename(path) == "__init__.py"}
        # Modules that exist, but have no source here to follow: stubs, extensions, links and closed folders.
        self.opaque = {
            join(posixpath.dirname(path), posixpath.basename(path).partition(".")[0])
            for path in tree.files
            if path.endswith(_BUILT_MODULES)
        } | {entry.path.removesuffix(".py") for entry in tree.skipped}
        self.modules = {path: file for path, file in facts.items() if file.language == "python"}
        self._counted_folders = {folder for path in self.modules for folder in folders_above(path)}
        self.renamed: list[tuple[list[str], str]] = []  # A package's dotted name, and its folder in the build.
        self.projects = self._project_roots()
        self.in_projects: dict[str, list[str]] = {}  # Each importable name, with its stems.
        for stem in sorted(self.folders.union(path.removesuffix(".py") for path in sources) - {""}):
            if posixpath.dirname(stem) in self.projects:
                self.in_projects.setdefault(posixpath.basename(stem), []).append(stem)
        self.implicit = self._implicit_packages()

    def is_module(self, stem: str) -> bool:
        return stem in self.packages or f"{stem}.py" in self._tree.files

    def in_package(self, folder: str) -> bool:
        for place in (folder, *folders_above(folder)):
            if place in self.packages or place in self.implicit:
                return True
            if place in self.projects:
                break
        return False

    @cached_property
    def own_name(self) -> list[str]:
        """The dotted name of the scanned folder, in case it is itself a package or lies in one."""
        return self._tree.dotted_name()

    @cached_property
    def root_is_package(self) -> bool:
        """A stray `__init__.py` beside scripts that import one another by bare name does not make it one."""
        if "" not in self.packages or any(name in self._tree.files for name in _BUILD_FILES):
            return False
        own = None if self.own_name[0] in self.in_projects else self.own_name[0]
        return any(
            imported.module.partition(".")[0] in ("", own)
            for path, file in self.modules.items()
            if "/" not in path and path != "__init__.py"
            for imported in file.imports
        )

    @cached_property
    def top_packages(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for package in sorted(self.packages & self._counted_folders):
            if package and not self.in_package(posixpath.dirname(package)):
                found.setdefault(posixpath.basename(package), []).append(package)
        return found

    @cached_property
    def stems_by_name(self) -> dict[str, list[str]]:
        """Every counted module and folder, for code that puts a folder on `sys.path`."""
        found: dict[str, list[str]] = {}
        stems = (path.removesuffix(".py") for path in self.modules if path.endswith(".py"))
        for stem in sorted(self._counted_folders.union(stems) - {""}):
            found.setdefault(posixpath.basename(stem), []).append(stem)
        return found

    def _implicit_packages(self) -> set[str]:
        """Folders with no `__init__.py` that the code imports as packages, so that they are no script folders."""
        found = set()
        for path, file in self.modules.items():
            for imported in file.imports:
                first, *rest = imported.module.split(".")
                if not first:
                    found.add(posixpath.dirname(path))
                for top in self.in_projects.get(first, ()):
                    stem = "/".join([top, *rest])
                    if not self.is_module(top) and any(map(self.is_module, (stem, join(stem, imported.name or "")))):
                        found.add(top)
        return found - self.projects

    def _project_roots(self) -> set[str]:
        roots = {"", "src"}
        for path in self._tree.files:
            folder, _, name = path.rpartition("/")
            if name in _BUILD_FILES and folder in self._counted_folders:
                if name == "setup.py" and folder in self.packages:
                    continue  # A module of that package, such as a set-up wizard.
                roots |= {folder, join(folder, "src")}
                for package, given in self._placements(path):
                    place = manifests.join(folder, given.strip("/"))
                    if not package:
                        roots.add(place)
                    elif place in self.folders:
                        self.renamed.append((package.split("."), place))
        self.renamed.sort(key=lambda pair: -len(pair[0]))
        return (roots & self.folders) - {place for _, place in self.renamed if place and place in self.packages}

    def _placements(self, path: str) -> list[tuple[str, str]]:
        try:
            return _placements_in(posixpath.basename(path), self._tree.read_text(path) or "")
        except (ValueError, RecursionError) as error:
            self._problems.append(Problem(path, f"malformed manifest ({error})"))
            return []


def _placements_in(name: str, text: str) -> list[Placement]:
    """Raises ValueError for a malformed file."""
    if name == "setup.py":
        found = list(_in_setup_py(text))
    elif name == "setup.cfg":
        found = list(_in_setup_cfg(setup_cfg(text)))
    else:
        document = tomllib.loads(text)
        found = list(_in_tools({"hatch": document} if name == "hatch.toml" else document.get("tool")))
    return [(package.strip("/").replace("/", "."), folder) for package, folder in found if isinstance(folder, str)]


def _in_setup_py(text: str) -> Iterator[tuple[str, Any]]:
    for given in re.findall(r"package_dir\s*=\s*\{([^{}]*)\}", text):
        yield from re.findall(r"""["']([\w.]*)["']\s*:\s*["']([^"']*)["']""", given)


def _in_setup_cfg(sections: dict[str, dict[str, str]]) -> Iterator[tuple[str, Any]]:
    yield from re.findall(r"([\w.]*)[ \t]*=[ \t]*([^\s,]+)", at(sections, "options", "package_dir") or "")
    yield "", at(sections, "options.packages.find", "where")


def _in_tools(tool: object) -> Iterator[tuple[str, Any]]:
    yield from table(at(tool, "setuptools", "package-dir")).items()
    yield from (("", root) for root in strings(at(tool, "setuptools", "packages", "find", "where")))
    yield "", at(tool, "maturin", "python-source")
    yield "", at(tool, "pdm", "build", "package-dir")
    yield "", at(tool, "uv", "build-backend", "module-root")
    for package in tables(at(tool, "poetry", "packages")):
        yield str(at(package, "to") or ""), at(package, "from") or "."
    for build in (at(tool, "hatch", "build"), at(tool, "hatch", "build", "targets", "wheel")):
        yield from (("", posixpath.dirname(path.strip("/"))) for path in strings(at(build, "packages")))
        yield from (("", root) for root in strings(at(build, "sources")))
        for key in ("sources", "force-include"):
            yield from ((str(to), path) for path, to in table(at(build, key)).items())
