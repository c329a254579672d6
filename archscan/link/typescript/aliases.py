"""Names that an import map or a web framework gives to modules."""

import posixpath
import re
from collections.abc import Iterator

from archscan.link.typescript.manifests import DENO_FILES, Manifests, Table, join, strings, table
from archscan.link.typescript.packages import Packages
from archscan.model.data import load_toml
from archscan.model.tree import folders_above


class Aliases:
    def __init__(self, manifests: Manifests, packages: Packages) -> None:
        self._manifests = manifests
        self._packages = packages
        self._frameworks: dict[str, list[tuple[str, Table]]] = {}

    def mapped(self, importer: str, specifier: str) -> tuple[str, str] | None:
        """What the nearest Deno import map puts in place of a specifier, with the folder that it is relative to."""
        for folder, names in self._import_maps(importer):
            keys = (key for key in names if specifier == key or specifier.startswith(key.removesuffix("/") + "/"))
            if key := max(keys, key=len, default=None):
                return next(((folder, target + specifier[len(key) :]) for target in strings(names[key])), None)
        return None

    def _import_maps(self, importer: str) -> Iterator[tuple[str, Table]]:
        for path in (join(folder, name) for folder in folders_above(importer) for name in DENO_FILES):
            if path not in self._manifests.tree.files:
                continue
            for named in strings(self._manifests.read(path).get("importMap")):
                path = join(posixpath.dirname(path), named)
            folder, content = posixpath.dirname(path), self._manifests.read(path)
            for scope, names in sorted(table(content.get("scopes")).items(), reverse=True):
                if join(folder, scope) in (importer, *folders_above(importer)):
                    yield folder, table(names)
            yield folder, table(content.get("imports"))

    def of_framework(self, importer: str, specifier: str) -> str | None:
        """The path that one of a framework's own aliases stands for."""
        first, _, rest = specifier.partition("/")
        for folder, framework in self._frameworks_of(importer):
            if (target := framework.get("aliases", {}).get(first)) is not None:
                return join(join(folder, target), rest)
        return None

    def is_generated(self, importer: str, specifier: str) -> bool:
        return any(re.search(framework["generates"], specifier) for _, framework in self._frameworks_of(importer))

    def _frameworks_of(self, importer: str) -> list[tuple[str, Table]]:
        if (folder := posixpath.dirname(importer)) not in self._frameworks:
            self._frameworks[folder] = [
                (declared[0], framework)
                for name, framework in load_toml("graphs", "typescript/frameworks.toml").items()
                if (declared := self._packages.declared(importer, name))
            ]
        return self._frameworks[folder]
