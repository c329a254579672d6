"""Resolves Python imports as the interpreter would, with the roots that a tree's layout implies."""

import posixpath
import sys
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import accumulate

from archscan.link.manifests import ManifestIndex
from archscan.link.python_layout import Layout, join
from archscan.link.python_manifests import project_names, python_manifests
from archscan.link.python_names import ADDED_IN, REMOVED_IN, shares_name, takes_name
from archscan.link.resolver import Namespace, Resolution, Resolver
from archscan.model.facts import FileFacts, Import
from archscan.model.tree import Tree, folders_above

# Those of every supported Python, so that results do not depend on which one runs.
STANDARD_MODULES = sys.stdlib_module_names.union(ADDED_IN, REMOVED_IN)
_ALWAYS_STANDARD = sys.stdlib_module_names.difference(ADDED_IN, REMOVED_IN)
# Built in or loaded before any script runs, so that no file can stand in for them.
_NEVER_SHADOWED = frozenset({"abc", "builtins", "codecs", "io", "os", "sys", "time"})


def _nearest_first(stems: Iterable[str], folder: str) -> list[str]:
    parts = folder.split("/")
    return sorted(stems, key=lambda stem: -len(posixpath.commonprefix([stem.split("/")[:-1], parts])))


class PythonResolver(Resolver):
    def __init__(self, tree: Tree, facts: Mapping[str, FileFacts]) -> None:
        super().__init__(tree, facts)
        self._layout = Layout(tree, facts, self.problems)
        self._tops: dict[tuple[str, str], list[str]] = {}

    def resolve(self, importer: str, imported: Import) -> Resolution:
        top, parts = self._entry(importer, imported)
        found = self._resolve(importer, imported, top, parts)
        if top is None or not found.files:
            return found
        # The packages around the importer are loading already.
        stems = filter(self._layout.packages.__contains__, accumulate(parts, join, initial=top))
        inits = (f"{stem}/__init__.py" for stem in stems if stem and not importer.startswith(f"{stem}/"))
        return found._replace(packages=tuple(path for path in inits if path not in found.files))

    def folder_named(self, importer: str, computed: Import) -> str | None:
        top, parts = self._entry(importer, computed)
        return None if top is None else join(top, "/".join(parts))

    def _entry(self, importer: str, imported: Import) -> tuple[str | None, list[str]]:
        """The stem at which an import enters the tree, and the names that are left."""
        dotted = imported.module.lstrip(".")
        parts = dotted.split(".") if dotted else []
        if level := len(imported.module) - len(dotted):
            return [*folders_above(importer), None][min(level - 1, importer.count("/") + 1)], parts
        return self._find_top(importer, parts, imported.name or "")

    def _resolve(self, importer: str, imported: Import, top: str | None, parts: list[str]) -> Resolution:
        is_relative = imported.module.startswith(".")
        if top is None and is_relative:
            return Resolution(external=imported.module)
        stem = join(top or "", "/".join(parts))
        namespace = None if top is None else self._at(stem)
        if namespace is None:
            if top is not None and not self._layout.opaque.isdisjoint(folders_above(stem)):
                return Resolution(namespace=Namespace((), stem), member=imported.name)
            # A bare folder yields to an installed package of its name, so only a real package can lack a module.
            if is_relative or top in self._layout.packages or top in self._layout.implicit:
                return Resolution(missing=True)
            whole = imported.module.partition(".")[0] if "." in imported.alias else imported.module
            return Resolution(external=f"{whole}.{imported.name}" if imported.name not in (None, "*") else whole)
        if imported.name is None:
            return Resolution(
                namespace.files, self._at(top) if top is not None and "." in imported.alias else namespace
            )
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
        is_plain_module = namespace.files == (f"{namespace.key}.py",)
        return None if is_plain_module else self._at(join(namespace.key, name))

    def _at(self, stem: str) -> Namespace | None:
        if stem in self._layout.packages:
            return Namespace((join(stem, "__init__.py"),), stem)
        if f"{stem}.py" in self.tree.files:
            return Namespace((f"{stem}.py",), stem)
        return Namespace((), stem) if stem in self._layout.folders or stem in self._layout.opaque else None

    def _find_top(self, importer: str, parts: list[str], member: str) -> tuple[str | None, list[str]]:
        if not parts:
            return None, parts
        layout, folder, name = self._layout, posixpath.dirname(importer), parts[0]
        renamed = [(place, parts[len(given) :]) for given, place in layout.renamed if parts[: len(given)] == given]
        if moved := next((pair for pair in renamed if self._leads_to_module(*pair, member)), None):
            return moved
        if (folder, name) not in self._tops:
            self._tops[folder, name] = self._search(folder, name)
        # A script that is named like a library does not import itself, but a package beside it has the name first.
        tops = [top for top in self._tops[folder, name] if f"{top}.py" != importer or top in layout.packages]
        if not tops and name not in STANDARD_MODULES and self._edits_search_path(importer):
            stems = _nearest_first(layout.stems_by_name.get(name, ()), folder)
            tops = [top for top in stems if f"{top}.py" != importer and self._leads_to_module(top, parts[1:], member)]
        # A namespace package can lie in several roots, and only one of them has the module.
        found = next((top for top in tops if self._leads_to_module(top, parts[1:], member)), None)
        own = layout.own_name
        if found is None and parts[: len(own)] == own and name not in STANDARD_MODULES:
            rest = parts[len(own) :]
            if self._leads_to_module("", rest, member) or ("" in layout.packages and not tops):
                return "", rest
        if found is None and renamed and not tops:
            return renamed[0]
        # A bare folder has no hold on its name: an installed package wins, and a namespace has other portions.
        if tops and (not layout.is_module(tops[0]) or self._extends_path(tops[0])):
            declared = self._declared(importer)
            if not layout.is_module(tops[0]) and takes_name(declared, name):
                return None, parts[1:]
            if found is None and (name in STANDARD_MODULES or shares_name(declared, name)):
                return None, parts[1:]
        return found or next(iter(tops), None), parts[1:]

    def _declared(self, importer: str) -> set[str]:
        """The distributions that are installed from outside the tree."""
        manifests, own = self._manifests
        return {name for manifest in manifests.above(importer) for name in manifest.names or ()} - own

    @cached_property
    def _manifests(self) -> tuple[ManifestIndex, set[str]]:
        return python_manifests(self.tree), project_names(self.tree)

    def _leads_to_module(self, top: str, parts: list[str], member: str) -> bool:
        stem = join(top, "/".join(parts))
        return self._layout.is_module(stem) or self._layout.is_module(join(stem, member))

    def _search(self, folder: str, name: str) -> list[str]:
        """The one module or package of this name that code in `folder` gets, or else the bare folders."""
        layout = self._layout
        above = [place for place in (folder, *folders_above(folder)) if self._is_root(place)]
        if name in _ALWAYS_STANDARD:
            # Only the folder that a script or its package is run from comes before the standard library.
            near = [] if "" in layout.packages or name in _NEVER_SHADOWED else above[:1]
            return [stem for root in near if layout.is_module(stem := join(root, name))]
        stems = [join(root, name) for place in above for root in (place, join(place, "src"))]
        elsewhere = (stem for stem in layout.in_projects.get(name, ()) if self._is_root(posixpath.dirname(stem)))
        stems += _nearest_first(elsewhere, folder) + _nearest_first(layout.top_packages.get(name, ()), folder)
        module = next(filter(layout.is_module, stems), None)
        if module is None:
            return [stem for stem in dict.fromkeys(stems) if stem in layout.folders]
        # Packages that extend their own path, as pkgutil lets them, have an `__init__.py` in each root.
        twins = (stem for stem in layout.in_projects.get(name, ()) if stem in layout.packages and stem != module)
        return [module, *(stem for stem in twins if self._extends_path(module))]

    def _is_root(self, folder: str) -> bool:
        if not folder:
            return not self._layout.root_is_package
        return folder in self._layout.projects or not self._layout.in_package(folder)

    def _top_level_calls(self, path: str) -> list[str]:
        functions = self.facts[path].functions[:1] if path in self.facts else ()
        return [callee for function in functions for callee, _ in function.calls]

    def _extends_path(self, package: str) -> bool:
        return any(
            callee.endswith(("extend_path", "declare_namespace"))
            for callee in self._top_level_calls(join(package, "__init__.py"))
        )

    def _edits_search_path(self, path: str) -> bool:
        return any(callee.startswith("sys.path.") for callee in self._top_level_calls(path))
