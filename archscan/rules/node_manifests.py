"""What a package.json, or OpenHarmony's oh-package.json5, declares."""

import json
import posixpath

from archscan.link.resolver import Resolution
from archscan.model.facts import Import
from archscan.rules.manifests import Ecosystem, Manifest
from archscan.rules.reading import pattern


class Node(Ecosystem):
    def read(self, path: str) -> Manifest | None:
        folder = posixpath.dirname(path)
        try:
            document = _parsed(self.text(path), relaxed=path.endswith("5"))
        except (ValueError, RecursionError):
            document = None
        if not isinstance(document, dict):
            return Manifest(path, folder, None)
        tables = (value for key, value in document.items() if key.lower().endswith("dependencies"))
        names = frozenset(name for table in tables if isinstance(table, dict) for name in table)
        return Manifest(path, folder, names)

    def package(self, imported: Import, resolution: Resolution) -> str | None:
        found = pattern(r"(@[\w-]+/)?\w[\w.-]*(?=/|$)").match(imported.module)
        if not found or found[0] in self.idioms["always-there"] or found[0].endswith(".so"):
            return None
        return found[0]

    def provides(self, declared: frozenset[str], package: str) -> bool:
        """A package that is imported only for its types needs only their declarations."""
        return package in declared or "@types/" + package.lstrip("@").replace("/", "__") in declared


def _parsed(text: str, *, relaxed: bool) -> object:
    if not relaxed:
        return json.loads(text)
    import json5

    return json5.loads(text)
