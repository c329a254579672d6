"""What a bare name stands for: a package that lives in the tree, or an alias of an import map or a framework."""

import posixpath
import re
from collections.abc import Iterator

from archscan.extract.ignore import Matcher, matcher
from archscan.link.manifests import Table, join, strings, table, tables
from archscan.link.typescript.manifests import DENO_FILES, Manifests, best_match
from archscan.model.data import load_toml
from archscan.model.tree import folders_above

Conditions = tuple[str, ...]  # `import` or `require`, and the project's own.

_DEPENDENCIES = ("peerDependencies", "optionalDependencies", "devDependencies", "dependencies")
_MANIFESTS = ("package.json", *DENO_FILES)
_LINKS = ("file:", "link:", "portal:", "workspace:.")
_ENTRY_FIELDS = ("source", "types", "typings", "main", "module")
# Conditions for other platforms and builds are tried only if no usual one leads to a file.
_USUAL_CONDITIONS = ("types", "node", "default", "source")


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
        self._members: dict[str, Matcher] = {}
        for folder in manifests.named("package.json"):
            self._manifest(folder)  # A malformed one is a problem even if no import needs it.
        for path in self._files:
            if posixpath.basename(path) in _MANIFESTS:
                for name in strings(manifests.package_name(path)):
                    self._named.setdefault(name, []).append(posixpath.dirname(path))

    def _manifest(self, folder: str) -> Table:
        return next(filter(None, (self._manifests.read(join(folder, name)) for name in _MANIFESTS)), {})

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
        members = [found for found in candidates if self._is_member(found, importer)]
        linked_by_tool = members or (candidates if version.startswith("workspace:") else [])
        return max(linked_by_tool, key=lambda found: len(posixpath.commonpath([found, importer])), default=None)

    def _is_member(self, package: str, importer: str) -> bool:
        """Whether a workspace above the importer links the package."""
        for root in folders_above(importer):
            if root not in self._members:
                patterns = [pattern.rstrip("/") for pattern in self._listed_members(root)]
                self._members[root] = matcher(re.sub(r"^(!?)(\./)?", r"\1/", pattern) for pattern in patterns)
            if package.startswith(root and f"{root}/") and self._members[root](package[len(root) :].lstrip("/")):
                return True
        return False

    def _listed_members(self, root: str) -> list[str]:
        def read(name: str) -> Table:
            return self._manifests.read(join(root, name))

        if join(root, "pnpm-workspace.yaml") in self._files:
            return strings(read("pnpm-workspace.yaml").get("packages"))
        found = [self._manifest(root).get("workspaces"), *(read(name).get("workspace") for name in DENO_FILES)]
        found = [table(listed).get("packages") or table(listed).get("members") or listed for listed in found]
        found += (project.get("projectFolder") for project in tables(read("rush.json").get("projects")))
        if join(root, "lerna.json") in self._files:
            found.append(read("lerna.json").get("packages") or (None if any(found) else "packages/*"))
        listed = [pattern for each in found for pattern in strings(each)]
        return listed or ["**"] * (join(root, "nx.json") in self._files)  # Nx finds its projects anywhere.

    def locations(self, importer: str, specifier: str, conditions: Conditions = ("require",)) -> Iterator[str]:
        name, subpath = split_name(specifier)
        if (folder := self._find(importer, name)) is not None:
            yield from self._entries(folder, subpath, conditions)

    def _entries(self, folder: str, subpath: str, conditions: Conditions) -> Iterator[str]:
        """What the manifest says first, then where sources usually lie."""
        exports = self._manifest(folder).get("exports")
        if not any(key.startswith(".") for key in table(exports)):
            exports = {".": exports}
        targets = _mapped(table(exports), f"./{subpath}" if subpath else ".", conditions)
        yield from (join(folder, target) for target in targets)
        if not subpath:
            yield from self.main_files(folder)
        yield from (join(folder, subpath or "index"), join(folder, f"src/{subpath or 'index'}"))

    def main_files(self, folder: str) -> Iterator[str]:
        manifest = self._manifest(folder)
        return (join(folder, path) for field in _ENTRY_FIELDS for path in strings(manifest.get(field)))

    def private_targets(self, importer: str, specifier: str, conditions: Conditions) -> Iterator[tuple[str, str]]:
        """What `imports` gives for a `#name`, with the folder that it is relative to."""
        for folder in self._owners(importer)[:1]:
            yield from (
                (folder, target)
                for target in _mapped(table(self._manifest(folder).get("imports")), specifier, conditions)
            )


def _mapped(patterns: Table, name: str, conditions: Conditions) -> Iterator[str]:
    match = best_match(patterns, name)
    pending = [patterns[match[0]]] if match else []
    while match and pending:
        target = pending.pop()
        if isinstance(target, str):
            yield target.replace("*", match[1])
        elif isinstance(target, list):
            pending += reversed(target)
        elif isinstance(target, dict):
            ordered = sorted(target, key=lambda condition: condition not in (*conditions, *_USUAL_CONDITIONS))
            pending += (target[condition] for condition in reversed(ordered))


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
