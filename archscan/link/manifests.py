"""What all languages need to read their manifests, whose content may have any shape."""

import posixpath
from collections.abc import Container, Iterable
from typing import Any, NamedTuple

from archscan.model.tree import Tree, folders_above

Table = dict[str, Any]


class Manifest(NamedTuple):
    """A file that declares the outside packages that a folder's code needs."""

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


def join(folder: str, path: str) -> str:
    """A path in the tree, where the root is empty. It starts with `..` or `/` if it lies outside."""
    joined = posixpath.normpath(posixpath.join(folder, path.replace("\\", "/")))
    return "" if joined == "." else joined


def table(value: object) -> Table:
    return value if isinstance(value, dict) else {}


def strings(value: object) -> list[str]:
    """A string or a list of them; anything else is nothing."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]


def tables(value: object) -> list[Table]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def at(document: object, *keys: str) -> Any:
    """A value deep in a manifest; None if the manifest has another shape."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def nearest(folder: str, among: Container[str]) -> str | None:
    """The folder itself, or the first one above it that is among those."""
    return next((place for place in (folder, *folders_above(folder)) if place in among), None)


def governs_source(tree: Tree, manifest: str, language: str) -> bool:
    """Otherwise a fault in it is no problem: fixtures and templates may be broken on purpose."""
    folder = manifest[: manifest.rfind("/") + 1]
    return any(f.language == language and not f.left_out and f.path.startswith(folder) for f in tree.files.values())
