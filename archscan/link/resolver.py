"""What a language supplies to turn its imports into files."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from archscan.model.evidence import Problem
from archscan.model.facts import FileFacts, Import
from archscan.model.tree import Tree


class Namespace(NamedTuple):
    """A first-party module or package, whose members are the top-level names of its files."""

    files: tuple[str, ...]
    key: str = ""  # The resolver's own handle, for finding what lies below it.


class Resolution(NamedTuple):
    files: tuple[str, ...] = ()  # Where edges go. They may be left out, and are then dropped.
    namespace: Namespace | None = None  # What the alias stands for, if it is first-party...
    member: str | None = None  # ...or this member of it.
    external: str | None = None  # The dotted name that the alias stands for, if it is not first-party.
    missing: bool = False  # It names a first-party module that does not exist.
    alias: str | None = None  # The name that the import binds, where only the imported files can tell.
    packages: tuple[str, ...] = ()  # Files that load on the way, such as each `__init__.py` above a submodule.


class Resolver(ABC):
    """One for each family of languages in a tree. It resolves against all files, counted or not."""

    def __init__(self, tree: Tree, facts: Mapping[str, FileFacts]) -> None:
        self.tree = tree
        self.facts = facts  # Counted modules only.
        self.problems: list[Problem] = []  # Malformed manifests.

    @abstractmethod
    def resolve(self, importer: str, imported: Import) -> Resolution: ...

    def submodule(self, namespace: Namespace, name: str) -> Namespace | None:
        return None

    def folder_named(self, importer: str, computed: Import) -> str | None:
        """Where a computed import chooses its module."""
        return None

    def test_files(self) -> Collection[str]:
        """Files that only the code shows to be tests, as under Rust's `#[cfg(test)] mod x;`."""
        return ()

    def siblings(self, path: str) -> Sequence[str]:
        """Other files whose top-level names `path` sees without an import, as in a Go package."""
        return ()
