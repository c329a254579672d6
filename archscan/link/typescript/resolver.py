"""Resolves imports as the TypeScript compiler would if every package of the tree were linked to its sources."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from archscan.extract.discover import BUILD_OUTPUT, IGNORED
from archscan.extract.ignore import Matcher, covers, matcher
from archscan.extract.typescript.nodes import DEFAULT, REQUIRED, THIS_FILE, WHOLE_EXPORT
from archscan.link.manifests import join
from archscan.link.resolver import Namespace, Resolution, Resolver
from archscan.link.typescript.harmony import HarmonyModules
from archscan.link.typescript.manifests import Manifests, best_match
from archscan.link.typescript.packages import Aliases, Conditions, Packages, split_name
from archscan.link.typescript.tsconfig import Config, Configs
from archscan.model.facts import FileFacts, Import
from archscan.model.tree import Tree, folders_above

Mode = Literal["import", "require"]

# Declarations come last: where one stands beside its JavaScript, the JavaScript is what runs.
_TYPESCRIPT = (".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".ets", ".d.ts", ".json", ".node")
_JAVASCRIPT = (".js", ".jsx", *_TYPESCRIPT)
_ARKTS = (".ets", ".ts", ".d.ets", ".js", *_TYPESCRIPT)
_SOURCES_OF = {
    ".js": (".ts", ".tsx", ".js", ".jsx", ".ets", ".d.ts"),
    ".jsx": (".tsx", ".ts", ".jsx", ".js", ".d.ts"),
    ".mjs": (".mts", ".mjs", ".d.mts"),
    ".cjs": (".cts", ".cjs", ".d.cts"),
}
_DECLARATIONS = "type declarations"
_MAYBE_COMPILED = (BUILD_OUTPUT, IGNORED, _DECLARATIONS, "generated", "minified")
_RELATIVE = re.compile(r"\.\.?(?:[/\\]|$)").match
_COMPILED = re.compile(r"(?:\.d)?\.[cm]?[jt]sx?$")
_REGISTRY = re.compile(r"^(?:npm|jsr):/?(@?[^@]+)(?:@[^/]*)?")  # As in `npm:openai@4/helpers`.
_OUTPUT_FOLDERS = ("dist", "build", "out", "lib")
_FORMAT_FOLDERS = ("esm", "cjs", "es", "mjs", "commonjs", "types")
_ASSET = re.compile(r"\.(?:json5?|node|wasm|s?css|less|svg|png|jpe?g|gif|webp|md|txt|html|vue|svelte)$").search
# Made by a build step, so its absence from a checkout is no fault.
_BUILT_LATER = re.compile(
    r"(?:^|/)(?:dist|build|out|pkg|node_modules|oh_modules|\.[^/]+)/|[/._-]gen(?:erated)?\b|generated|BuildProfile$"
).search


class _Place(NamedTuple):
    """All that resolution needs to know of an importer."""

    path: str
    config: Config
    extensions: tuple[str, ...]
    conditions: Conditions


class _Target(NamedTuple):
    file: str | None = None
    missing: bool = False
    external: str | None = None


class ScriptResolver(Resolver):
    def __init__(self, tree: Tree, facts: Mapping[str, FileFacts]) -> None:
        super().__init__(tree, facts)
        manifests = Manifests(tree, self.problems)
        self._packages = Packages(manifests)
        self._configs = Configs(manifests, self._packages.locations)
        self._aliases = Aliases(manifests, self._packages)
        self._harmony = HarmonyModules(manifests)
        self._unentered = {skipped.path for skipped in tree.skipped}
        self._targets: dict[tuple[str, int, str, str, Mode], _Target] = {}
        self._ignores: dict[str, Matcher] = {}
        self._exports: dict[str, frozenset[str]] = {}
        for path, file in facts.items():
            if file.language in ("typescript", "javascript"):
                self._configs.of_file(path)  # A malformed one is a problem even if nothing needs it.

    def resolve(self, importer: str, imported: Import) -> Resolution:
        name = None if imported.name == "*" else imported.name
        if imported.module == THIS_FILE:
            return Resolution(namespace=Namespace((importer,)), member=name)
        is_required = imported.used == REQUIRED or importer.endswith(".cts")
        target = self._target(importer, imported.module, "require" if is_required else "import")
        if target.file is None:
            if target.external is None:
                return Resolution(missing=target.missing)
            return Resolution(external=target.external if name in (None, DEFAULT) else f"{target.external}.{name}")
        files = (target.file,)
        if imported.name in (None, DEFAULT) and target.file in self.facts:
            # Loading a CommonJS module gives what it assigned to `module.exports`, or else the module.
            exported = self._exported(target.file)
            if WHOLE_EXPORT in exported:
                name = WHOLE_EXPORT
            elif DEFAULT not in exported:
                name = None
        return Resolution(files, Namespace(files), name)

    def folder_named(self, importer: str, computed: Import) -> str | None:
        if _RELATIVE(computed.module):
            return join(posixpath.dirname(importer), computed.module)
        paths = self._configs.of_file(importer).paths
        match = best_match(paths, computed.module)
        return next((join("", target.replace("*", match[1])) for target in paths[match[0]]), None) if match else None

    def _exported(self, path: str) -> frozenset[str]:
        """Which of the two kinds of main export a file has."""
        if path not in self._exports:
            file = self.facts[path]
            names = {imported.alias for imported in file.imports} | {kind.name for kind in file.classes}
            names.update(function.name for function in file.functions if not function.owner)
            names.update(binding.target for top in file.functions[:1] for binding in top.bindings)
            self._exports[path] = frozenset(names & {DEFAULT, WHOLE_EXPORT})
        return self._exports[path]

    def _target(self, importer: str, specifier: str, mode: Mode) -> _Target:
        config, language = self._configs.of_file(importer), self.facts[importer].language
        key = (importer.rpartition("/")[0], id(config), language, specifier, mode)
        if key not in self._targets:
            is_arkts = language == "arkts" or self._harmony.contains(importer)
            extensions = _ARKTS if is_arkts else _JAVASCRIPT if language == "javascript" else _TYPESCRIPT
            place = _Place(importer, config, extensions, (mode, *config.conditions))
            plain = specifier.partition("?")[0]
            found = self._relative(place, plain) if _RELATIVE(plain) else self._bare(place, plain)
            is_generated = not found.file and self._aliases.is_generated(importer, plain)
            self._targets[key] = _Target() if is_generated else found
        return self._targets[key]

    def _relative(self, place: _Place, specifier: str) -> _Target:
        stem = join(posixpath.dirname(place.path), specifier)
        if stem.startswith("../") or stem == "..":
            return _Target(external=specifier)
        roots = [root for root in place.config.root_dirs if not root or stem.startswith(f"{root}/")]
        below = stem[len(max(roots, key=len)) :].lstrip("/") if roots else ""
        stems = [stem, *(join(root, below) for root in place.config.root_dirs if below)]
        return self._first(place, stems, only_folder=specifier.rpartition("/")[2] in ("", ".", ".."))

    def _bare(self, place: _Place, specifier: str) -> _Target:
        if mapped := self._aliases.mapped(place.path, specifier):
            folder, specifier = mapped
            if _RELATIVE(specifier):
                return self._first(place, [join(folder, specifier)])
        config, external = place.config, _Target(external=_REGISTRY.sub(r"\1", specifier).removeprefix("node:"))
        if specifier.startswith(("node:", "npm:", "jsr:")):
            return external
        match = best_match(config.paths, specifier)
        aliased = [target.replace("*", match[1]) for target in config.paths[match[0]]] if match else []
        if (found := self._first(place, aliased)).file:
            return found
        if config.base_url is not None and not match and (file := self._file(place, join(config.base_url, specifier))):
            return _Target(file)
        if specifier.startswith("#"):
            for folder, target in self._packages.private_targets(place.path, specifier, place.conditions):
                if not target.startswith((".", "#")):
                    return self._bare(place, target)
                aliased.append(join(folder, target))
            if aliased:
                return self._first(place, aliased)
        if (stem := self._aliases.of_framework(place.path, specifier)) and (file := self._file(place, stem)):
            return _Target(file)
        if stems := list(self._harmony.locations(place.path, specifier)):
            local = self._first(place, stems)
            return local if local.file or "/src/" in specifier else external
        stems = list(self._packages.locations(place.path, specifier, place.conditions))
        if files := [file for stem in stems if (file := self._file(place, stem))]:
            # A package may list its declarations before its code.
            return _Target(next((file for file in files if self.tree.files[file].left_out != _DECLARATIONS), files[0]))
        is_alias = (
            match and not match[0].startswith("*") and not self._packages.declared(place.path, split_name(specifier)[0])
        )
        return found if is_alias and found.missing else external

    def _first(self, place: _Place, stems: list[str], *, only_folder: bool = False) -> _Target:
        for stem in stems:
            if file := self._file(place, stem, only_folder=only_folder):
                return _Target(file)
        return _Target(missing=bool(stems) and not any(map(self._may_exist_unseen, stems)))

    def _may_exist_unseen(self, stem: str) -> bool:
        return bool(
            _ASSET(stem)
            or _BUILT_LATER(stem)
            or stem.startswith("/")
            or self._is_ignored(stem)
            or not self._unentered.isdisjoint(
                (stem, *folders_above(stem), *(_COMPILED.sub("", stem) + end for end in _TYPESCRIPT))
            )
        )

    def _is_ignored(self, stem: str) -> bool:
        """A checkout lacks what git ignores, such as code that a build generates."""
        for folder in folders_above(stem):
            if (path := join(folder, ".gitignore")) not in self._ignores:
                self._ignores[path] = matcher((self.tree.read_text(path) or "").split("\n"))
            below = stem[len(folder) :].lstrip("/")
            spellings = (below, _COMPILED.sub("", below) + ".ts", below + ".js", below + "/index.ts")
            if any(covers(self._ignores[path], spelling) for spelling in spellings):
                return True
        return False

    def _file(self, place: _Place, stem: str, *, only_folder: bool = False) -> str | None:
        """The file at a path or, if that is compiled or not yet built, its source."""
        found = self._existing(self._candidates(place, stem, only_folder=only_folder))
        if found is not None and self.tree.files[found].left_out not in _MAYBE_COMPILED:
            return found
        sources = (path for source in self._sources(stem) for path in self._spellings(place, source))
        return self._existing(sources) or found

    def _existing(self, paths: Iterable[str]) -> str | None:
        return next(filter(self.tree.files.__contains__, paths), None)

    def _candidates(self, place: _Place, stem: str, *, only_folder: bool) -> Iterator[str]:
        if not only_folder:
            yield from self._as_file(place, stem)
        entries = [
            *self._packages.main_files(stem),
            *(self._harmony.entries(stem) if place.extensions is _ARKTS else ()),
        ]
        for entry in entries:
            for source in (*self._sources(entry), entry):
                yield from self._spellings(place, source)
        yield from self._as_file(place, join(stem, "index"))

    def _spellings(self, place: _Place, stem: str) -> Iterator[str]:
        yield from self._as_file(place, stem)
        yield from self._as_file(place, join(stem, "index"))

    def _as_file(self, place: _Place, stem: str) -> Iterator[str]:
        base, extension = posixpath.splitext(stem)
        if extension in _SOURCES_OF:
            if place.extensions is _JAVASCRIPT:
                yield stem
            yield from (base + suffix + end for end in _SOURCES_OF[extension] for suffix in place.config.suffixes)
        elif extension:
            yield stem
        yield from (stem + suffix + end for end in place.extensions for suffix in place.config.suffixes)

    def _sources(self, built: str) -> Iterator[str]:
        """Where a path in a package's build output may come from, without an extension."""
        if built.startswith(("../", "/")):
            return
        stem = _COMPILED.sub("", built)
        for folder in folders_above(built):
            for config in self._configs.in_folder(folder):
                for output in config.outputs:
                    if output and f"{stem}/".startswith(f"{output}/"):
                        below = stem[len(output) + 1 :]
                        yield from (join(source, below) for source in (*config.sources, folder))
            if join(folder, "package.json") in self.tree.files:
                parts = stem[len(folder) :].lstrip("/").split("/")
                names: tuple[str, ...] = _OUTPUT_FOLDERS
                while parts and parts[0] in names and (parts[1:] or stem == built):
                    parts, names = parts[1:], _OUTPUT_FOLDERS + _FORMAT_FOLDERS
                    yield from (join(folder, "/".join(["src", *parts])), join(folder, "/".join(parts) or "index"))
                if built.endswith(".d.ts"):
                    yield stem
                return
