"""Where a tree's Python packages lie, and which folders its code can import from."""

import posixpath
import tomllib
from collections.abc import Mapping
from functools import cached_property

from archscan.model.evidence import Problem
from archscan.model.facts import FileFacts
from archscan.model.tree import Tree, folders_above

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
_BUILT_MODULES = (".pyi", ".pyx", ".so", ".pyd")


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
        self.modules = {path: file for path, file in facts.items() if path.endswith(".py")}
        self._counted_folders = {folder for path in self.modules for folder in folders_above(path)}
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
        root = self._tree.root.resolve()
        name = [root.name]
        for parent in root.parents:
            if not posixpath.isfile(parent / "__init__.py"):
                break
            name.insert(0, parent.name)
        return name

    @cached_property
    def root_is_package(self) -> bool:
        """A stray `__init__.py` beside scripts that import one another by bare name does not make it one."""
        if "" not in self.packages or any(name in self._tree.files for name in _MANIFESTS):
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
        for stem in sorted(self._counted_folders.union(path.removesuffix(".py") for path in self.modules) - {""}):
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
            if name in _MANIFESTS and folder in self._counted_folders:
                if name == "setup.py" and folder in self.packages:
                    continue  # A module of that package, such as a set-up wizard.
                declared = self._declared_roots(path) if name == "pyproject.toml" else []
                roots |= {folder, *(posixpath.normpath(join(folder, root)) for root in ("src", *declared))}
        return roots & self.folders

    def _declared_roots(self, path: str) -> list[str]:
        try:
            tool = tomllib.loads(self._tree.read_text(path) or "").get("tool", {})
            packages = tool.get("setuptools", {}).get("packages")
            roots = list(packages.get("find", {}).get("where", [])) if isinstance(packages, dict) else []
            roots.append(tool.get("setuptools", {}).get("package-dir", {}).get(""))
            roots += (package.get("from") for package in tool.get("poetry", {}).get("packages", []))
            roots.append(tool.get("maturin", {}).get("python-source"))
        except (ValueError, AttributeError, TypeError, RecursionError) as error:
            self._problems.append(Problem(path, f"malformed manifest ({error})"))
            return []
        return [root for root in roots if isinstance(root, str)]
