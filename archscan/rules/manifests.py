"""How each family of languages declares the packages that it needs."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from archscan.link.resolver import Resolution
from archscan.model.facts import Import
from archscan.model.tree import Tree, folders_above
from archscan.rules.reading import pattern


class Manifest(NamedTuple):
    path: str
    scope: str  # The folder whose code it speaks for.
    names: frozenset[str] | None  # None if it cannot be read.
    indirect: bool = False  # A lock file, which also lists what the dependencies need.


class Ecosystem(ABC):
    def __init__(self, tree: Tree, idioms: dict[str, Any]) -> None:
        self.tree = tree
        self.idioms = idioms
        self._by_scope: dict[str, list[Manifest]] = {}
        for path in filter(pattern(idioms["manifests"]).search, tree.files):
            if manifest := self.read(path):
                self._by_scope.setdefault(manifest.scope, []).append(manifest)

    def manifests_for(self, path: str) -> list[Manifest]:
        """Nearest first."""
        return [manifest for folder in folders_above(path) for manifest in self._by_scope.get(folder, ())]

    def text(self, path: str) -> str:
        return (self.tree.read_text(path) or "").replace("\r\n", "\n").replace("\r", "\n")

    @abstractmethod
    def read(self, path: str) -> Manifest | None: ...

    @abstractmethod
    def package(self, imported: Import, resolution: Resolution) -> str | None:
        """The package that an outside import needs; None if the platform supplies it."""

    def provides(self, declared: frozenset[str], package: str) -> bool:
        return package in declared

    def local_files(self, package: str, run_from: str | None) -> list[str]:
        """Files of the tree that are this package when run from that folder, or with a changed search path."""
        return []

    def inline(self, path: str) -> frozenset[str]:
        """What a source file declares for itself."""
        return frozenset()
