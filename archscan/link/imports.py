"""Resolves every import of a tree, through each language's resolver."""

from collections.abc import Mapping

from archscan.extract.languages import languages, load_object
from archscan.link.resolver import Namespace, Resolution, Resolver
from archscan.model.evidence import Problem
from archscan.model.facts import FileFacts, Import
from archscan.model.scan import Edge
from archscan.model.tree import Tree

_STRONGEST_FIRST = {"load": 0, "lazy": 1, "type": 2, "contains": 3}


class Imports:
    def __init__(self, tree: Tree, facts: Mapping[str, FileFacts]) -> None:
        self._facts = facts
        self._resolvers: dict[str, Resolver] = {}
        for file in facts.values():
            language = languages()[file.language]
            if language.family not in self._resolvers:
                self._resolvers[language.family] = load_object(language.resolver)(tree, facts)
        self.of_file: dict[str, list[tuple[Import, Resolution]]] = {
            path: [(imported, self.resolver(path).resolve(path, imported)) for imported in file.imports]
            for path, file in facts.items()
        }
        # The folders from which each file loads modules by a computed name.
        self.computed: dict[str, set[str]] = {
            path: {f for i in file.computed_imports if (f := self.resolver(path).folder_named(path, i)) is not None}
            for path, file in facts.items()
            if file.computed_imports
        }

    def resolver(self, path: str) -> Resolver:
        return self._resolvers[languages()[self._facts[path].language].family]

    def submodule(self, namespace: Namespace, name: str) -> Namespace | None:
        counted = next((path for path in namespace.files if path in self._facts), None)
        resolvers = [self.resolver(counted)] if counted else self._resolvers.values()
        return next(filter(None, (resolver.submodule(namespace, name) for resolver in resolvers)), None)

    def namespace_of(self, path: str) -> Namespace:
        return Namespace((path,), path)

    def test_files(self) -> set[str]:
        return {path for resolver in self._resolvers.values() for path in resolver.test_files()}

    def problems(self) -> list[Problem]:
        return [problem for resolver in self._resolvers.values() for problem in resolver.problems]

    def loaded_files(self) -> set[str]:
        """Every file that is imported, counted or not, with the rest of its package."""
        resolutions = (resolution for pairs in self.of_file.values() for _, resolution in pairs)
        return {p for r in resolutions for p in (*r.files, *r.packages, *(r.namespace.files if r.namespace else ()))}

    def package_loads(self) -> list[Edge]:
        """Importing a submodule from outside loads its packages first. That is no edge, but it can close a cycle."""
        return [
            Edge(source, package, "load", imported.line)
            for source, pairs in self.of_file.items()
            for imported, resolution in pairs
            for package in resolution.packages
            if imported.kind == "load" and package in self._facts
        ]

    def edges(self) -> tuple[Edge, ...]:
        """One for each pair of modules: the first import of the strongest kind."""
        best: dict[tuple[str, str], Edge] = {}
        for source, pairs in self.of_file.items():
            for imported, resolution in sorted(pairs, key=lambda pair: _STRONGEST_FIRST[pair[0].kind]):
                for target in resolution.files:
                    if target != source and target in self._facts and (source, target) not in best:
                        best[source, target] = Edge(source, target, imported.kind, imported.line)
        return tuple(best[pair] for pair in sorted(best))
