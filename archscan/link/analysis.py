"""A linked tree: everything that measures and rules read."""

import contextlib
import hashlib
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, TypeVar

from archscan.extract.decode import decode_source
from archscan.extract.languages import Language, languages
from archscan.extract.parsed import Bodies
from archscan.link.entities import Routine
from archscan.link.imports import Imports
from archscan.link.symbols import Symbols
from archscan.model.body import Body
from archscan.model.facts import FileFacts, Mark
from archscan.model.settings import Settings
from archscan.model.tree import Tree

Derived = TypeVar("Derived")


class Analysis:
    def __init__(self, tree: Tree, facts: Mapping[str, FileFacts], imports: Imports, settings: Settings) -> None:
        self.tree = tree
        self.facts = facts  # The counted modules, sorted by path.
        self.imports = imports
        self.settings = settings
        self.edges = imports.edges()
        self.symbols = Symbols(facts, imports)
        self._shared: dict[object, Any] = {}
        self._bodies: dict[str, Bodies] = {}
        self._sources: dict[str, bytes | None] = {}

    def shared(self, derive: Callable[["Analysis"], Derived]) -> Derived:
        """What a higher layer derives from the whole tree, once for all who ask."""
        if derive not in self._shared:
            self._shared[derive] = derive(self)
        found: Derived = self._shared[derive]
        return found

    def language(self, path: str) -> Language:
        return languages()[self.facts[path].language]

    def marks(self, prefix: str) -> Iterator[tuple[Routine, Mark]]:
        """The marks whose kind starts with `prefix`, each with its function."""
        return (pair for kind, pairs in self._marks if kind.startswith(prefix) for pair in pairs)

    @cached_property
    def _marks(self) -> list[tuple[str, list[tuple[Routine, Mark]]]]:
        found: dict[str, list[tuple[Routine, Mark]]] = {}
        for path, file in self.facts.items():
            for mark in file.marks:
                found.setdefault(mark.kind, []).append((self.symbols.routines[path][mark.function], mark))
        return [(kind, found[kind]) for kind in sorted(found)]

    def source(self, path: str) -> bytes | None:
        """A module's text as UTF-8, read again; None if it was not read before, or has changed or gone since."""
        if not self.facts[path].digest:
            return None
        if path not in self._sources:
            self._sources[path] = None
            with contextlib.suppress(OSError):
                content = self.tree.read_bytes(path)
                if hashlib.sha256(content).hexdigest() == self.facts[path].digest:
                    self._sources[path] = decode_source(content, coding_cookie=self.language(path).coding_cookie)[0]
        return self._sources[path]

    def bodies(self, path: str) -> Bodies:
        if path not in self._bodies:
            self._bodies[path] = Bodies(self.facts[path])
        return self._bodies[path]

    def body(self, routine: Routine) -> Body | None:
        return self.bodies(routine.path).body(routine.index)
