"""Resolves Python imports as the interpreter would, with the roots that a tree's layout implies."""

import posixpath
import sys
import tomllib
from collections.abc import Iterator, Mapping
from functools import cached_property

from archscan.link.resolver import Namespace, Resolution, Resolver
from archscan.model.evidence import Problem
from archscan.model.facts import FileFacts, Import
from archscan.model.tree import Tree

# Modules that some supported Python has and another lacks, so that results do not depend on which one runs.
_VERSION_BOUND = """aifc annotationlib asynchat asyncore audioop cgi cgitb chunk compression crypt distutils imghdr imp
    lib2to3 mailcap msilib nis nntplib ossaudiodev pipes smtpd sndhdr spwd sunau telnetlib uu xdrlib"""
STANDARD_MODULES = sys.stdlib_module_names.union(_VERSION_BOUND.split())
_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
_BUILT_MODULES = (".pyi", ".pyx", ".so", ".pyd")


def _join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder and name else folder or name


def _ancestors(path: str) -> Iterator[str]:
    while path:
        path = posixpath.dirname(path)
        yield path


class PythonResolver(Resolver):
    def __init__(self, tree: Tree, facts: Mapping[str, FileFacts]) -> None:
        super().__init__(tree, facts)
        sources = [path for path in tree.files if path.endswith(".py")]
        self._folders = {folder for path in sources for folder in _ancestors(path)}
        self._packages = {posixpath.dirname(path) for path in sources if posixpath.basename(path) == "__init__.py"}
        self._built = {
            _join(posixpath.dirname(path), posixpath.basename(path).partition(".")[0])
            for path in tree.files
            if path.endswith(_BUILT_MODULES)
        }
        self._modules = {path: file for path, file in facts.items() if path.endswith(".py")}
        self._counted_folders = {folder for path in self._modules for folder in _ancestors(path)}
        self._projects = self._project_roots()
        self._implicit = self._implicit_packages()
        self._tops: dict[tuple[str, str], str | None] = {}

    def resolve(self, importer: str, imported: Import) -> Resolution:
        dotted = imported.module.lstrip(".")
        parts = dotted.split(".") if dotted else []
        if level := len(imported.module) - len(dotted):
            top = [*_ancestors(importer), None][min(level - 1, importer.count("/") + 1)]
            if top is None:
                return Resolution(external=imported.module)
        else:
            top = self._find_top(importer, parts.pop(0)) if parts else None
        namespace = self._at(_join(top, "/".join(parts))) if top is not None else None
        if namespace is None:
            # A bare folder yields to an installed package of its name, so only a real package can lack a module.
            if top is not None and (level or top in self._packages or self._is_imported_folder(top)):
                return Resolution(missing=True)
            whole = imported.module.partition(".")[0] if "." in imported.alias else imported.module
            return Resolution(external=f"{whole}.{imported.name}" if imported.name not in (None, "*") else whole)
        if imported.name is None:
            return Resolution(namespace.files, self._at(top) if top and "." in imported.alias else namespace)
        if below := self.submodule(namespace, imported.name):
            # `from .tool import tool` in a package's own file makes the name mean the function.
            rebinds = any(
                other.alias == imported.name and other.module.endswith("." + imported.name)
                for path in namespace.files
                if path != importer and path in self.facts
                for other in self.facts[path].imports
            )
            return Resolution(below.files, namespace, imported.name) if rebinds else Resolution(below.files, below)
        return Resolution(namespace.files, namespace, None if imported.name == "*" else imported.name)

    def submodule(self, namespace: Namespace, name: str) -> Namespace | None:
        return self._at(_join(namespace.key, name))

    def _at(self, stem: str) -> Namespace | None:
        """The module whose path, without an extension, is `stem`."""
        if stem in self._packages:
            return Namespace((_join(stem, "__init__.py"),), stem)
        if f"{stem}.py" in self.tree.files:
            return Namespace((f"{stem}.py",), stem)
        return Namespace((), stem) if stem in self._folders or stem in self._built else None

    def _is_imported_folder(self, folder: str) -> bool:
        return folder in self._implicit and folder not in self._packages

    def _find_top(self, importer: str, name: str) -> str | None:
        folder = posixpath.dirname(importer)
        if (folder, name) not in self._tops:
            self._tops[folder, name] = self._search(folder, name)
        found = self._tops[folder, name]
        if found is None and name not in STANDARD_MODULES and self._edits_search_path(importer):
            loose = [path for path in self._loose_modules.get(name, ()) if path != importer]
            return loose[0].removesuffix(".py") if len(loose) == 1 else None
        return None if f"{found}.py" == importer else found

    def _search(self, folder: str, name: str) -> str | None:
        above = [
            place for place in (folder, *_ancestors(folder)) if place in self._projects or not self._in_package(place)
        ]
        if name in STANDARD_MODULES:
            # Only the folder that a script or its package is run from comes before the standard library.
            near = [] if "" in self._packages else above[:1]
            return next((stem for root in near if self._is_module(stem := _join(root, name))), None)
        if "" in self._packages and name == self.tree.root.resolve().name and not self._is_module(name):
            return ""
        # The nearest project's `src` comes before another project's.
        projects = sorted(self._projects, key=lambda root: (-len(posixpath.commonpath([root, folder])), root))
        stems = [_join(root, name) for root in (*above, *projects)]
        stems += self._top_packages.get(name, ())
        return next(filter(self._is_module, stems), None) or next((s for s in stems if s in self._folders), None)

    def _is_module(self, stem: str) -> bool:
        return stem in self._packages or f"{stem}.py" in self.tree.files

    def _in_package(self, folder: str) -> bool:
        for place in (folder, *_ancestors(folder)):
            if place in self._packages or place in self._implicit:
                return True
            if place in self._projects:
                break
        return False

    @cached_property
    def _top_packages(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for package in sorted(self._packages & self._counted_folders):
            if package and not self._in_package(posixpath.dirname(package)):
                found.setdefault(posixpath.basename(package), []).append(package)
        return found

    @cached_property
    def _loose_modules(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self._modules:
            found.setdefault(posixpath.basename(path).removesuffix(".py"), []).append(path)
        return found

    def _edits_search_path(self, path: str) -> bool:
        functions = self.facts[path].functions[:1] if path in self.facts else ()
        return any(callee.startswith("sys.path.") for function in functions for callee, _ in function.calls)

    def _implicit_packages(self) -> set[str]:
        """Folders with no `__init__.py` that the code imports as packages, so that they are no script folders."""
        found = set()
        for path, file in self._modules.items():
            for imported in file.imports:
                if imported.module.startswith("."):
                    found.add(posixpath.dirname(path))
                    continue
                parts = imported.module.split(".")
                for root in self._projects:
                    top = _join(root, parts[0])
                    if top in self._folders and top not in self._packages and not self._is_module(top):
                        stem = _join(root, "/".join(parts))
                        if self._is_module(stem) or self._is_module(_join(stem, imported.name or "")):
                            found.add(top)
        return found - set(self._projects)

    def _project_roots(self) -> set[str]:
        roots = {"", "src"}
        for path in self.tree.files:
            folder, name = posixpath.split(path)
            if name in _MANIFESTS and folder in self._counted_folders:
                declared = self._declared_roots(path) if name == "pyproject.toml" else []
                roots |= {folder, *(posixpath.normpath(_join(folder, root)) for root in ("src", *declared))}
        return {root for root in roots if root in self._folders}

    def _declared_roots(self, path: str) -> list[str]:
        try:
            tool = tomllib.loads(self.tree.read_text(path) or "").get("tool", {})
            packages = tool.get("setuptools", {}).get("packages")
            roots = list(packages.get("find", {}).get("where", [])) if isinstance(packages, dict) else []
            roots.append(tool.get("setuptools", {}).get("package-dir", {}).get(""))
            roots += (package.get("from") for package in tool.get("poetry", {}).get("packages", []))
        except (ValueError, AttributeError, TypeError, RecursionError) as error:
            self.problems.append(Problem(path, f"malformed manifest ({error})"))
            return []
        return [root for root in roots if isinstance(root, str)]
