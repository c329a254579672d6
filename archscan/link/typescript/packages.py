"""The npm packages that live in a tree, and the paths that their names and subpaths stand for."""

import posixpath
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Literal

from archscan.link.typescript.manifests import Manifests, Table, best_match, join, strings, table
from archscan.model.tree import folders_above

Mode = Literal["import", "require"]

_DEPENDENCIES = ("peerDependencies", "optionalDependencies", "devDependencies", "dependencies")
_LINKS = ("file:", "link:", "portal:", "workspace:.")
_ENTRY_FIELDS = ("source", "types", "typings", "main", "module")
_WORKSPACE_FILES = ("pnpm-workspace.yaml", "lerna.json", "rush.json", "nx.json")
# Conditions for other platforms and builds are tried only if no usual one leads to a file.
_USUAL_CONDITIONS = frozenset({"types", "node", "default", "source"})


def split_name(specifier: str) -> tuple[str, str]:
    """The package and the path below it."""
    parts = specifier.split("/")
    length = 2 if specifier.startswith("@") else 1
    return "/".join(parts[:length]), "/".join(parts[length:])


class Packages:
    def __init__(self, manifests: Manifests) -> None:
        self._manifests = manifests
        self._files = manifests.tree.files
        self._named: dict[str, list[str]] = {}
        for folder in manifests.named("package.json"):
            self._manifest(folder)  # A malformed one is a problem even if no import needs it.
        for path in self._files:
            if path == "package.json" or path.endswith("/package.json"):
                for name in strings(manifests.package_name(path)):
                    self._named.setdefault(name, []).append(posixpath.dirname(path))

    def _manifest(self, folder: str) -> Table:
        return self._manifests.read(join(folder, "package.json"))

    def _owners(self, path: str) -> list[str]:
        return [folder for folder in folders_above(path) if join(folder, "package.json") in self._files]

    def declared(self, importer: str, name: str) -> tuple[str, str] | None:
        """The folder of the nearest manifest that depends on a package, and the version that it asks for."""
        for folder in self._owners(importer):
            for group in reversed(_DEPENDENCIES):
                for version in strings(table(self._manifest(folder).get(group)).get(name)):
                    return folder, version
        return None

    def _find(self, importer: str, name: str) -> str | None:
        """The folder of the package, unless the name stands for an installed one."""
        owners, declared = self._owners(importer), self.declared(importer, name)
        folder, version = declared or ("", "")
        if version.startswith(_LINKS):
            linked = join(folder, version.partition(":")[2])
            return None if linked.startswith(("..", "/")) or linked.endswith((".tgz", ".tar.gz")) else linked
        if version.startswith("workspace:") and "@" in version[len("workspace:") + 1 :]:
            name = version.removeprefix("workspace:").rpartition("@")[0]
        candidates = self._named.get(name, [])
        if owners and owners[0] in candidates:
            return owners[0] if "exports" in self._manifest(owners[0]) or not declared else None
        if version.startswith("npm:"):
            return None
        linked_by_tool = [
            found for found in candidates if version.startswith("workspace:") or self._is_member(found, importer)
        ]
        return max(linked_by_tool, key=lambda found: len(posixpath.commonpath([found, importer])), default=None)

    def _is_member(self, package: str, importer: str) -> bool:
        """Whether a workspace above the importer links the package."""

        for root in folders_above(importer):
            if root and not f"{package}/".startswith(f"{root}/"):
                continue
            listed = self._manifest(root).get("workspaces")
            patterns = strings(table(listed).get("packages") or listed)
            verdicts = [
                not pattern.startswith("!")
                for pattern in patterns
                if fnmatchcase(package, join(root, pattern.lstrip("!")))
            ]
            if verdicts[-1] if verdicts else any(join(root, name) in self._files for name in _WORKSPACE_FILES):
                return True
        return False

    def locations(self, importer: str, specifier: str, mode: Mode = "require") -> Iterator[str]:
        name, subpath = split_name(specifier)
        if (folder := self._find(importer, name)) is not None:
            yield from self._entries(folder, subpath, mode)

    def _entries(self, folder: str, subpath: str, mode: Mode) -> Iterator[str]:
        """What the manifest says first, then where sources usually lie."""
        exports = self._manifest(folder).get("exports")
        if not any(key.startswith(".") for key in table(exports)):
            exports = {".": exports}
        targets = _mapped(table(exports), f"./{subpath}" if subpath else ".", mode)
        yield from (join(folder, target) for target in targets)
        if not subpath:
            yield from self.main_files(folder)
        yield from (join(folder, subpath or "index"), join(folder, f"src/{subpath or 'index'}"))

    def main_files(self, folder: str) -> Iterator[str]:
        manifest = self._manifest(folder)
        return (join(folder, path) for field in _ENTRY_FIELDS for path in strings(manifest.get(field)))

    def private_targets(self, importer: str, specifier: str, mode: Mode) -> Iterator[tuple[str, str]]:
        """What `imports` gives for a `#name`, with the folder that it is relative to."""
        for folder in self._owners(importer)[:1]:
            yield from (
                (folder, target) for target in _mapped(table(self._manifest(folder).get("imports")), specifier, mode)
            )


def _mapped(patterns: Table, name: str, mode: Mode) -> Iterator[str]:
    match = best_match(patterns, name)
    pending = [patterns[match[0]]] if match else []
    while match and pending:
        target = pending.pop()
        if isinstance(target, str):
            yield target.replace("*", match[1])
        elif isinstance(target, list):
            pending += reversed(target)
        elif isinstance(target, dict):
            ordered = sorted(target, key=lambda condition: condition != mode and condition not in _USUAL_CONDITIONS)
            pending += (target[condition] for condition in reversed(ordered))
