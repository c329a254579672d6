"""The modules of an OpenHarmony project, from oh-package.json5 and build-profile.json5."""

from collections.abc import Iterator

from archscan.link.manifests import join, strings, table, tables
from archscan.link.typescript.manifests import Manifests
from archscan.model.tree import folders_above

MANIFEST = "oh-package.json5"
_PROFILE = "build-profile.json5"
_PLATFORM = ("@ohos.", "@system.", "@kit.", "@arkui-x.", "@hms.", "@arkts.")
_DEPENDENCIES = ("dependencies", "dynamicDependencies", "devDependencies")
_ARCHIVES = (".har", ".tgz", ".tar.gz")


class HarmonyModules:
    def __init__(self, manifests: Manifests) -> None:
        self._manifests = manifests
        self._visible: dict[str, dict[str, str | None]] = {}
        self._folders = frozenset(manifests.named(MANIFEST))
        # A malformed one is a problem even if no import needs it.
        for name in (MANIFEST, _PROFILE):
            for folder in manifests.named(name):
                manifests.read(join(folder, name))

    def contains(self, path: str) -> bool:
        return bool(self._folders) and not self._folders.isdisjoint(folders_above(path))

    def locations(self, importer: str, specifier: str) -> Iterator[str]:
        """Where a bare name may lead; nowhere for the platform, native code and installed packages."""
        if specifier.startswith(_PLATFORM) or specifier.endswith(".so"):
            return
        for folder in folders_above(importer):
            names = self._names(folder)
            fitting = [name for name in names if specifier == name or specifier.startswith(f"{name}/")]
            if name := max(fitting, key=len, default=None):
                if (root := names[name]) is not None:
                    yield from self.entries(root, specifier[len(name) + 1 :])
                return

    def entries(self, root: str, subpath: str = "") -> Iterator[str]:
        if subpath:
            yield from (join(root, subpath), join(root, f"src/main/{subpath}"))
            return
        manifest = self._manifests.read(join(root, MANIFEST))
        yield from (join(root, path) for field in ("main", "types") for path in strings(manifest.get(field)) if path)
        yield from (join(root, "Index"), join(root, "index"))

    def _names(self, folder: str) -> dict[str, str | None]:
        """The names that this folder's manifests give, each with its module's folder if that is in the tree."""
        if folder not in self._visible:
            manifest = self._manifests.read(join(folder, MANIFEST))
            names: dict[str, str | None] = dict.fromkeys(strings(manifest.get("name")), folder)
            for group in _DEPENDENCIES:
                for name, version in table(manifest.get(group)).items():
                    names[name] = self._local(folder, version)
            # ohpm lets the project's root point any module's dependency at a local folder.
            self._visible[folder] = names | self._overrides(folder, names)
        return self._visible[folder]

    def _modules(self, folder: str) -> dict[str, str]:
        listed = tables(self._manifests.read(join(folder, _PROFILE)).get("modules"))
        return {
            name: join(folder, path)
            for module in listed
            for name in strings(module.get("name"))
            for path in strings(module.get("srcPath"))
        }

    def _overrides(self, folder: str, names: dict[str, str | None]) -> dict[str, str | None]:
        return {
            name: self._local(root, version)
            for root in folders_above(join(folder, MANIFEST))
            for name, version in table(self._manifests.read(join(root, MANIFEST)).get("overrides")).items()
            if name in names
        }

    def _local(self, folder: str, version: object) -> str | None:
        if not isinstance(version, str) or version.endswith(_ARCHIVES):
            return None
        if version.startswith("@module:"):
            modules = (self._modules(root) for root in folders_above(join(folder, MANIFEST)))
            return next(filter(None, (found.get(version.removeprefix("@module:")) for found in modules)), None)
        path = join(folder, version.removeprefix("file:"))
        return path if version.startswith(("file:", ".")) and not path.startswith(("..", "/")) else None
