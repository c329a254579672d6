"""The options of tsconfig.json and jsconfig.json that decide where an import leads."""

import posixpath
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

from archscan.link.manifests import join, strings, table, tables
from archscan.link.typescript.manifests import Manifests
from archscan.model.tree import folders_above

_NAMES = ("tsconfig.json", "jsconfig.json")
_OWN_FOLDER = "${configDir}"
_LONGEST_CHAIN = 50
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class Config(NamedTuple):
    """Every path is relative to the root of the tree."""

    base_url: str | None = None
    paths: dict[str, list[str]] = {}
    root_dirs: tuple[str, ...] = ()
    suffixes: tuple[str, ...] = ("",)
    sources: tuple[str, ...] = ()  # Where the files in `outputs` may come from.
    outputs: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    conditions: tuple[str, ...] = ()

    def covers(self, path: str) -> bool:
        return path in self.files or bool(_globs(self.include).match(path) and not _globs(self.exclude).match(path))


@cache
def _globs(patterns: tuple[str, ...]) -> re.Pattern[str]:
    def translated(pattern: str) -> str:
        pieces = re.split(r"(\*\*/?|\*|\?)", pattern)
        return "".join(_WILDCARDS.get(piece) or re.escape(piece) for piece in pieces) + "(?:/|$)" if pattern else ""

    return re.compile("|".join(map(translated, patterns)) if patterns else "(?!)")


def _source_folders(inputs: tuple[str, ...]) -> tuple[str, ...]:
    """The folder that all inputs share, as the compiler takes it, then each one, in case some match no source."""
    folders = [re.sub(r"[^/]*\*.*|[^/]*\.\w+$", "", pattern).strip("/") for pattern in inputs]
    return tuple(dict.fromkeys([posixpath.commonpath(folders), *folders])) if folders else ()


class Configs:
    def __init__(self, manifests: Manifests, in_package: Callable[[str, str], Iterator[str]]) -> None:
        self._manifests = manifests
        self._files = manifests.tree.files
        self._in_package = in_package  # The paths that a bare name may stand for, seen from a file.
        self._projects: dict[str, list[Config]] = {}
        self._of_file: dict[str, Config] = {}

    def of_file(self, path: str) -> Config:
        """The nearest project that includes the file or, failing that, the nearest one."""
        if path not in self._of_file:
            above = [config for folder in folders_above(path) for config in self.in_folder(folder)]
            covering = (config for config in above if config.covers(path))
            self._of_file[path] = next(covering, above[0] if above else Config())
        return self._of_file[path]

    def in_folder(self, folder: str) -> list[Config]:
        """The folder's own project, those it refers to, then others beside it such as tsconfig.build.json."""
        if folder not in self._projects:
            paths = [path for name in _NAMES if (path := join(folder, name)) in self._files][:1]
            for path in paths:
                for reference in tables(self._manifests.read(path).get("references")):
                    stems = (join(posixpath.dirname(path), given) for given in strings(reference.get("path")))
                    paths += [found for stem in stems if (found := self._file_at(stem)) and found not in paths]
            variants = (join(folder, f"tsconfig.{kind}.json") for kind in ("app", "lib", "build", "base"))
            paths += [path for path in variants if path in self._files and path not in paths]
            self._projects[folder] = [self._config(path) for path in paths]
        return self._projects[folder]

    def _file_at(self, stem: str) -> str | None:
        return next((path for path in (stem, f"{stem}.json", join(stem, _NAMES[0])) if path in self._files), None)

    def _options(self, path: str, chain: tuple[str, ...], seen: dict[str, Any]) -> dict[str, tuple[Any, str]]:
        """Each option with the folder of the file that sets it."""
        if path in chain or len(chain) > _LONGEST_CHAIN:
            self._manifests.report(path, "extends itself")
            return {}
        if path in seen:
            return dict(seen[path])
        content, folder = self._manifests.read(path), posixpath.dirname(path)
        options: dict[str, tuple[Any, str]] = {}
        for name in strings(content.get("extends")):
            stems = [join(folder, name)] if name.startswith(".") else list(self._in_package(path, name))
            if base := next(filter(None, map(self._file_at, stems)), None):
                options |= self._options(base, (*chain, path), seen)
            elif name.startswith(".") and not re.search(r"(^|/)(\.|node_modules/)", stems[0]):
                # Hidden folders hold files that a framework generates.
                self._manifests.report(path, f"extends {name}, which is not in the tree")
        own = table(content.get("compilerOptions")) | {
            key: content[key] for key in ("files", "include", "exclude") if key in content
        }
        for key, value in (("compilerOptions", content.get("compilerOptions")), ("paths", own.get("paths"))):
            if value is not None and not isinstance(value, dict):
                self._manifests.report(path, f"{key} is not an object")
        seen[path] = options | {key: (value, folder) for key, value in own.items()}
        return dict(seen[path])

    def _config(self, path: str) -> Config:
        options, folder = self._options(path, (), {}), posixpath.dirname(path)

        def located(given: object, origin: str) -> tuple[str, ...]:
            return tuple(
                join(folder, "." + item.removeprefix(_OWN_FOLDER))
                if item.startswith(_OWN_FOLDER)
                else join(origin, item)
                for item in strings(given)
            )

        def option(key: str) -> tuple[str, ...]:
            return located(*options.get(key, (None, "")))

        base_url = next(iter(option("baseUrl")), None)
        paths, origin = options.get("paths", (None, ""))
        origin = origin if base_url is None else base_url
        include = option("include") if "include" in options or "files" in options else (folder,)
        return Config(
            base_url=base_url,
            paths={pattern: list(located(targets, origin)) for pattern, targets in table(paths).items()},
            root_dirs=option("rootDirs"),
            suffixes=tuple(strings(options.get("moduleSuffixes", [None])[0])) or ("",),
            sources=option("rootDir") or _source_folders((*include, *option("files"))),
            outputs=option("outDir") + option("declarationDir"),
            files=option("files"),
            include=include,
            exclude=option("exclude"),
            conditions=tuple(strings(options.get("customConditions", [None])[0])),
        )
