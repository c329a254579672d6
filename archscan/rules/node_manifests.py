"""What a package.json, a deno.json or OpenHarmony's oh-package.json5, declares."""

import posixpath

from archscan.link.manifests import Manifest, ManifestIndex, table, text_of
from archscan.link.resolver import Resolution
from archscan.link.typescript.manifests import DENO_FILES, parse_json
from archscan.model.facts import Import
from archscan.rules.manifests import Ecosystem
from archscan.rules.reading import pattern


class Node(Ecosystem):
    def read_manifests(self) -> ManifestIndex:
        names = ("package.json", "oh-package.json5", *DENO_FILES)
        return ManifestIndex(self._read(path) for path in self.tree.files if posixpath.basename(path) in names)

    def _read(self, path: str) -> Manifest:
        folder = posixpath.dirname(path)
        try:
            document = parse_json(text_of(self.tree, path))
        except (ValueError, RecursionError):
            document = None
        if not isinstance(document, dict):
            return Manifest(path, folder, None)
        if path.endswith(DENO_FILES):
            names = frozenset(filter(None, map(_package_of, table(document.get("imports")))))
            return Manifest(path, folder, None if "importMap" in document or "scopes" in document else names)
        groups = (table(value) for key, value in document.items() if key.lower().endswith("dependencies"))
        return Manifest(path, folder, frozenset(name for group in groups for name in group))

    def package(self, imported: Import, resolution: Resolution) -> str | None:
        name = _package_of(imported.module)
        return None if not name or name in self.idioms["always-there"] or name.endswith(".so") else name

    def provides(self, declared: frozenset[str], package: str) -> bool:
        """A package that is imported only for its types needs only their declarations."""
        return package in declared or "@types/" + package.lstrip("@").replace("/", "__") in declared


def _package_of(specifier: str) -> str | None:
    found = pattern(r"(@[\w-]+/)?\w[\w.-]*(?=/|$)").match(specifier)
    return found[0] if found else None
