"""Files that declare the outside packages that a folder's code needs."""

from collections.abc import Iterable
from typing import NamedTuple

from archscan.model.tree import Tree, folders_above


class Manifest(NamedTuple):
    path: str
    scope: str  # The folder whose code it speaks for.
    names: frozenset[str] | None  # None if they cannot be known.
    indirect: bool = False  # A lock file, which also lists what the dependencies need.


class ManifestIndex:
    def __init__(self, manifests: Iterable[Manifest | None]) -> None:
        self._by_scope: dict[str, list[Manifest]] = {}
        for manifest in filter(None, manifests):
            self._by_scope.setdefault(manifest.scope, []).append(manifest)

    def above(self, path: str) -> list[Manifest]:
        """Nearest first."""
        return [manifest for folder in folders_above(path) for manifest in self._by_scope.get(folder, ())]


def text_of(tree: Tree, path: str) -> str:
    return (tree.read_text(path) or "").replace("\r\n", "\n").replace("\r", "\n")
