"""What a Python project declares: its dependencies and the version that it targets."""

import posixpath
from collections.abc import Iterator

from archscan.link.analysis import Analysis
from archscan.link.manifests import ManifestIndex, text_of
from archscan.link.python import STANDARD_MODULES
from archscan.link.python_manifests import python_manifests, requirements_in
from archscan.link.python_names import may_supply, normalised, package_of
from archscan.link.resolver import Resolution
from archscan.model.facts import Import
from archscan.model.tree import Tree, folders_above
from archscan.rules.manifests import Ecosystem
from archscan.rules.reading import pattern

_TARGET = r"""(?im)(?:requires-python|python_requires|^python)[ \t]*[=:][ \t]*["']?([^"'\n]*)"""
_LOWER_BOUND = r"(?:^|,)\s*(?:>=?|~=?|==|\^)?\s*3\.(\d+)"


class Python(Ecosystem):
    def read_manifests(self) -> ManifestIndex:
        return python_manifests(self.tree)

    def package(self, imported: Import, resolution: Resolution) -> str | None:
        top = imported.module.partition(".")[0]
        if not top or top in STANDARD_MODULES or top in self.idioms["always-there"]:
            return None
        return package_of(".".join(filter(None, (imported.module, (imported.name or "").strip("*")))))

    def provides(self, declared: frozenset[str], package: str) -> bool:
        return any(may_supply(name, package) for name in declared)

    def unexplained(self, declared: frozenset[str], imported: set[str]) -> list[str]:
        return sorted(name for name in declared if not any(may_supply(name, package) for package in imported))

    def local_files(self, package: str, run_from: str | None) -> list[str]:
        files = self.tree.files
        found = [
            (path, f"/{path}".removesuffix(ending))
            for ending in (f"/{package}.py", f"/{package}/__init__.py")
            for path in files
            if f"/{path}".endswith(ending)
        ]
        return [path for path, folder in found if folder[1:] == run_from or f"{folder}/__init__.py"[1:] not in files]

    def inline(self, path: str) -> frozenset[str]:
        """A script's own dependencies, as in PEP 723."""
        block = pattern(r"(?ms)^# /// script\s*$(.*?)^# ///\s*$").search(text_of(self.tree, path))
        return frozenset(map(normalised, requirements_in(block[1]))) if block else frozenset()


def _manifest_texts(tree: Tree, folder: str) -> Iterator[str]:
    names = [posixpath.join(folder, name) for name in ("pyproject.toml", "setup.cfg", "setup.py")]
    names += (name for name in tree.files if not folder and name.endswith(".dist-info/METADATA"))
    return (tree.read_text(name) or "" for name in names)


def leaves_out_windows(tree: Tree) -> bool:
    """Whether the project's classifiers name operating systems, and that is not among them."""
    systems = set(pattern(r"Operating System :: (\w+)").findall("".join(_manifest_texts(tree, ""))))
    return bool(systems) and systems.isdisjoint(("Microsoft", "OS"))


def target_version(analysis: Analysis, path: str) -> int | None:
    """The setting, or else the oldest Python 3 that the nearest manifest allows."""
    if version := analysis.settings.lint.python_version:
        return int(version.partition(".")[2])
    tree = analysis.tree
    for folder in folders_above(path):
        for text in _manifest_texts(tree, folder):
            declared = pattern(_TARGET).search(text)
            if declared and (bound := pattern(_LOWER_BOUND).search(declared[1])):
                return int(bound[1])
        if pinned := pattern(r"\b3\.(\d+)").search(tree.read_text(posixpath.join(folder, ".python-version")) or ""):
            return int(pinned[1])
    return None
