"""How each family of languages declares the packages that it needs."""

from abc import ABC, abstractmethod
from typing import Any

from archscan.link.manifests import ManifestIndex
from archscan.link.resolver import Resolution
from archscan.model.facts import Import
from archscan.model.tree import Tree


class Ecosystem(ABC):
    def __init__(self, tree: Tree, idioms: dict[str, Any]) -> None:
        self.tree = tree
        self.idioms = idioms
        self.manifests = self.read_manifests()

    @abstractmethod
    def read_manifests(self) -> ManifestIndex: ...

    @abstractmethod
    def package(self, imported: Import, resolution: Resolution) -> str | None:
        """The package that an outside import needs; None if the platform supplies it."""

    def provides(self, declared: frozenset[str], package: str) -> bool:
        return package in declared

    def unexplained(self, declared: frozenset[str], imported: set[str]) -> list[str]:
        """Declared packages that nothing imports under their own name, so that they may supply another."""
        return []

    def local_files(self, package: str, run_from: str | None) -> list[str]:
        """Files of the tree that are this package when run from that folder, or with a changed search path."""
        return []

    def inline(self, path: str) -> frozenset[str]:
        """What a source file declares for itself."""
        return frozenset()
