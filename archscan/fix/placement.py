"""Which modules can import which, and under what name."""

import keyword
import posixpath
import re
from collections import defaultdict
from functools import cache, cached_property

from archscan.fix.outline import Unsafe
from archscan.fix.shipping import Shipping
from archscan.fix.workspace import Workspace
from archscan.link.resolver import Resolution
from archscan.model.facts import Import
from archscan.model.tree import folders_above

_RUNS_ALONE = re.compile(r"""\A#!|__name__\s*==\s*["']__main__["']""")
_LOADS_BY_PATH = r"spec_from_file_location|SourceFileLoader|run_path\(|\bexec\(.*\.read"
_LISTS_MODULES = r"""iter_modules|walk_packages|glob\(.*\.py["']|listdir\(|iterdir\(|scandir\("""
_IMPORTS_BY_NAME = re.compile(r"import_module|__import__|spec_from_|load_module")
_SKIPS_PRIVATE = re.compile(r"""startswith\(\(?["']_["']|\[0\]\s*[!=]=\s*["']_["']|\[!_\]""")


def stem_of(path: str) -> str:
    return posixpath.dirname(path) if posixpath.basename(path) == "__init__.py" else path.removesuffix(".py")


def is_within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


def _root_shown(imported: Import, found: Resolution) -> str | None:
    """The folder that must be on the search path for this absolute import to work."""
    if imported.module.startswith(".") or not found.files:
        return None
    stem, written = "/" + stem_of(found.files[0]), "/" + imported.module.replace(".", "/")
    ending = next((end for end in (f"{written}/{imported.name}", written) if stem.endswith(end)), None)
    return None if ending is None else stem.removesuffix(ending).lstrip("/")


def _top_below(root: str, path: str) -> str:
    first, is_deeper, _ = path[len(root) :].lstrip("/").partition("/")
    return posixpath.join(root, first) if is_deeper else root


class Layout:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.analysis = workspace.analysis
        self.files = self.analysis.tree.files
        self._root = cache(self._find_root)
        self.loaded_by = cache(self._loaded_by)
        self._own_roots: dict[str, set[str]] = defaultdict(set)
        self._given_roots: dict[str, set[str]] = defaultdict(set)
        for path, pairs in self.analysis.imports.of_file.items():
            for imported, found in pairs if path.endswith(".py") else ():
                if (root := _root_shown(imported, found)) is not None:
                    self._given_roots[found.files[0]].add(root)
                    # That a script can import an installed package says nothing of its own folder.
                    is_own = is_within(path, root) and is_within(found.files[0], _top_below(root, path))
                    if imported.kind == "load" and not imported.guarded and is_own:
                        self._own_roots[path].add(root)

    def is_package(self, folder: str) -> bool:
        return posixpath.join(folder, "__init__.py") in self.files

    def _levels(self, path: str) -> list[int]:
        imports = (
            imported
            for imported in self.analysis.facts[path].imports
            if imported.kind == "load" and not imported.guarded
        )
        return [level for imported in imports if (level := len(imported.module) - len(imported.module.lstrip(".")))]

    def top(self, path: str) -> str:
        """The outermost folder that a shared module may lie in: the file's top package, or its script folder."""
        if (root := self._root(path)) is not None:
            return _top_below(root, path)
        climbed = list(folders_above(path))[: max(self._levels(path), default=1)][-1]
        while climbed and self.is_package(climbed) and self.is_package(posixpath.dirname(climbed)):
            climbed = posixpath.dirname(climbed)
        return climbed

    def scope(self, path: str) -> tuple[str, bool]:
        """Equal for files that can share a module: a script and a package's member name things differently."""
        return self.top(path), self._root(path) == posixpath.dirname(path)

    def _find_root(self, path: str) -> str | None:
        """The folder on the search path when this file runs; None where only a relative import is sure to work."""
        folder, text = posixpath.dirname(path), self.workspace.python_texts[path]
        if "# /// script" in text:
            raise Unsafe("it is in a self-contained script")
        own, given = self._own_roots[path], self._given_roots[path]
        if self._levels(path):
            return None
        if own:
            return max(own, key=len)
        if not given and path not in self._imported and (loader := self._loader_by_path):
            raise Unsafe(f"nothing imports its module, and {loader} loads code by path, where imports may fail")
        runs_alone = _RUNS_ALONE.search(text) or path.endswith("__main__.py")
        roots = given | ({folder} if runs_alone else set())
        if len(roots) > 1 or (runs_alone and self.is_package(folder)):
            raise Unsafe("its file can run both alone and as part of a package, and no one import suits both")
        if roots:
            return roots.pop()
        if self.is_package(folder) or path in self._imported:
            return None
        if folder not in ("", "src"):
            raise Unsafe("nothing shows whether its file is run as a script or imported through its folder")
        return folder

    @cached_property
    def _imported(self) -> set[str]:
        return {path for pairs in self.analysis.imports.of_file.values() for _, found in pairs for path in found.files}

    @cached_property
    def _loader_by_path(self) -> str | None:
        return next(
            (path for path in self.workspace.files_matching(_LOADS_BY_PATH) if path in self.analysis.facts), None
        )

    def spelling(self, importer: str, target: str) -> str:
        """How `importer` names the module in the file `target`, which lies within its `top`."""
        root = self._root(importer)
        return relative_name(importer, stem_of(target)) if root is None else _dotted(stem_of(target)[len(root) :])

    def folder_for(self, paths: list[str]) -> str:
        """The deepest folder that holds all these files and can take a new module."""
        top = self.top(paths[0])
        common = posixpath.commonpath([posixpath.dirname(path) for path in paths])
        lister = None
        for folder in (common, *folders_above(common)):
            if is_within(folder, top) and not (lister := self._lister_of(folder)):
                return folder
        raise Unsafe(f"{lister} imports every file in {common or 'the folder'}, so no module can be added there")

    @cached_property
    def shipping(self) -> Shipping:
        return Shipping(self.analysis)

    @cached_property
    def taken_stems(self) -> set[str]:
        """Each file and folder without its suffixes, in lower case, as some file systems compare them."""
        paths = (path.lower() for path in (*self.files, *(each.path for each in self.analysis.tree.skipped)))
        return {re.sub(r"\.[^/]*$", "", place) for path in paths for place in (path, *folders_above(path))}

    def _lister_of(self, folder: str) -> str | None:
        """A file that may import whatever lies in `folder`, even if its name starts with an underscore."""
        name = re.escape(posixpath.basename(folder))
        for path in self.workspace.files_matching(_LISTS_MODULES):
            text = self.workspace.python_texts[path]
            is_near = posixpath.dirname(path) == folder or (name and re.search(rf"\b{name}\b(?![ ][a-z])", text))
            imports_all = _IMPORTS_BY_NAME.search(text) and not _SKIPS_PRIVATE.search(text)
            if path in self.analysis.facts and is_near and imports_all:
                return path
        return None

    def _loaded_by(self, starts: tuple[str, ...], running: str) -> set[str]:
        """Every file that importing `starts` runs. The packages around the file `running` have begun already."""
        begun = {posixpath.join(folder, "__init__.py") for folder in folders_above(running)}
        found = list(dict.fromkeys(starts))
        seen = set(found)
        for path in found:
            packages = {posixpath.join(folder, "__init__.py") for folder in folders_above(path)} - begun
            pairs = self.analysis.imports.of_file.get(path, ())
            imported = {file for item, resolution in pairs if item.kind == "load" for file in resolution.files}
            fresh = ({each for each in packages if each in self.files} | imported) - seen
            seen |= fresh
            found += fresh
        return seen


def relative_name(importer: str, stem: str) -> str:
    level, base = next((n, folder) for n, folder in enumerate(folders_above(importer), 1) if is_within(stem, folder))
    return "." * level + (_dotted(stem[len(base) :]) if stem != base else "")


def _dotted(stem: str) -> str:
    parts = stem.strip("/").split("/")
    if not all(part.isidentifier() and not keyword.iskeyword(part) for part in parts):
        raise Unsafe(f"{stem.strip('/')} is not a name that Python can import")
    return ".".join(parts)
