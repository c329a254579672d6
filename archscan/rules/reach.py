"""Modules that nothing loads."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

from archscan.extract.parsed import InspectedFile
from archscan.link.analysis import Analysis
from archscan.model.facts import Mark
from archscan.model.findings import Severity
from archscan.model.text import counted
from archscan.model.tree import folders_above
from archscan.rules.layers import required_modules
from archscan.rules.queries import Harness
from archscan.rules.reading import functions_with, is_aside, pattern, table
from archscan.rules.rule import Hit, rule

ENTRY = "lint.reach.entry"
_LOADER = "lint.reach.loader"
_MOST_TEXT = 200_000  # Bytes of a script or manifest; anything longer is data.


def mark_entries(file: InspectedFile) -> Iterator[Mark]:
    idioms = table("unreachable-module").get(file.language.family)
    if not idioms:
        return
    if file.source.startswith(b"#!") or functions_with(file, idioms["entry-signs"]):
        yield Mark(ENTRY, 0, 1)
    if loaders := tuple(idioms["loaders"]):
        lines = {line for function in file.facts.functions for name, line in function.calls if name.endswith(loaders)}
        named = (*file.facts.imports, *file.facts.computed_imports)
        if computed := lines - {imported.line for imported in named if not imported.alias}:
            yield Mark(_LOADER, 0, min(computed))


class _Reach:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._successors: dict[str, list[str]] = defaultdict(list)
        for edge in analysis.edges:
            self._successors[edge.source].append(edge.target)
        self._loaders = {routine.path for routine, _ in analysis.marks(_LOADER)}
        self._unread: list[str] = []
        self.live: set[str] = set()

    def add(self, paths: Iterable[str]) -> None:
        analysis, pending = self._analysis, list(paths)
        while pending:
            if (path := pending.pop()) in self.live or path not in analysis.facts:
                continue
            self.live.add(path)
            self._unread.append(path)
            pending += self._successors[path]
            pending += analysis.imports.resolver(path).siblings(path)
            pending += self._beside(path)
            if folders := analysis.imports.computed.get(path):
                pending += (other for other in analysis.facts if not folders.isdisjoint(folders_above(other)))
            if marker := table("unreachable-module").get(analysis.language(path).family, {}).get("package-file"):
                pending += (posixpath.join(folder, marker) for folder in folders_above(path))

    def _beside(self, path: str) -> Iterator[str]:
        """What its unresolved imports would find if it were run as a script."""
        folder, extension = posixpath.dirname(path), posixpath.splitext(path)[1]
        for imported, resolution in self._analysis.imports.of_file[path]:
            if not resolution.files and imported.module[:1].isalpha():
                yield f"{folder}/{imported.module.replace('.', '/')}{extension}"

    def add_mentioned(self, suspects: list[str]) -> None:
        """Scripts, manifests and strings can name a module, which is then run or loaded by that name."""
        analysis, idioms = self._analysis, table("unreachable-module")
        files = analysis.tree.files
        self._unread += (p for p in files if pattern(idioms["launchers"]).search(p) and files[p].size < _MOST_TEXT)
        names = {path: posixpath.basename(_stem(path)) for path in suspects}
        while self._unread and names:
            text = analysis.tree.read_text(path := self._unread.pop()) or ""
            self.add([other for other, name in names.items() if self._loads(path, text, other, name)])
            names = {other: name for other, name in names.items() if other not in self.live}

    def _loads(self, path: str, text: str, other: str, name: str) -> bool:
        folders = list(folders_above(_stem(other)))[:2]
        # A loader reaches the modules beside it, and the packages that it names.
        if path in self._loaders:
            if posixpath.dirname(path) in list(folders_above(other))[: 1 + (_stem(path) == posixpath.dirname(path))]:
                return True
            if any(_has(text, posixpath.basename(f), r"(?:[\"'./]|import )\0(?!\w)") for f in folders if f):
                return True
        if name not in text:
            return False
        start = r"(?:[\"'`/]|-m )" if path in self._analysis.facts else r"(?:^|[\s\"'=/])"
        forms = rf"{start}(?:\0(?:\.(?:py|[cm]?[jt]sx?)\b|:\w)|\.+\0[\"'])|-m \0(?!\w)"
        forms += r"|[\"']\0[\"']" if self._loaders and path in self._analysis.facts else ""
        endings = (f"{posixpath.basename(f)}{separator}{name}" for f in folders[:1] if f for separator in "./")
        return _has(text, name, forms) or any(_has(text, end, rf"{start}(?:[\w.]*\.)?\0(?!\w)") for end in endings)


def _has(text: str, word: str, context: str) -> bool:
    """Whether the word stands anywhere in that context, in which a NUL takes its place."""
    return any(pattern(context).search(f"{before[-80:]}\0{after[:8]}") for before, after in pairwise(text.split(word)))


def _stem(path: str) -> str:
    return posixpath.splitext(path)[0].removesuffix("/__init__").removesuffix("/index")


@rule("unreachable-module", "warning", whole_tree=True)
def unreachable_module(harness: Harness) -> Iterator[Hit]:
    """No chain of imports leads to a module from any entry point.

    Entry points are `__main__` blocks and files, scripts, files named like `main` or `cli`, the top of each package,
    modules that a manifest, a script or a string names, and the setting `lint.entry-points`. Tests are not.
    It is a note in a project that imports generated code, whose own imports are not read, for a small module that
    is no tool, command or part of a concern, and for one that only another unreachable one imports.

    Why it matters: a feature that was written but never wired in does not exist for the user.

    What to do: import it where it is needed, or delete it. If other code loads it, list it in `lint.entry-points`.

    Not flagged: modules that a loader such as `pkgutil.iter_modules` may find, modules with no function or class, and
    a tree with no entry point that runs.
    """
    analysis = harness.analysis
    idioms = table("unreachable-module")
    importers = {edge.target: edge.source for edge in reversed(analysis.edges)}
    working = {path for concern in harness.scan.concerns.values() for path in concern.modules}
    for path, doubt in analysis.shared(unloaded).items():
        facts = analysis.facts[path]
        if len(facts.functions) > 1 or facts.classes:
            why = f"only unreachable code imports it ({importers[path]})" if path in importers else "nothing imports it"
            remedy = "Import it where it is needed, delete it, or list it in lint.entry-points."
            size = facts.loc or 0
            has_role = path in working or not set(path.split("/")).isdisjoint(idioms["feature-folders"])
            is_feature = size >= idioms["fewest-lines" if has_role else "warn-at-lines"]
            message = f"{counted(size, 'line')} never loaded{f', unless by {doubt}' if doubt else ''}: {why}"
            severity: Severity | None = "note" if doubt or path in importers or not is_feature else None
            yield Hit(path, 1, message, remedy, severity=severity, weight=size, subject=path)


def unloaded(analysis: Analysis) -> dict[str, str]:
    """The modules that nothing is seen to load, each with any unread code that still might."""
    names = analysis.settings.lint.entry_points
    declared = [path for name in names for path in required_modules(analysis, name, "entry-points")]
    judged = [path for path in analysis.facts if analysis.language(path).family in table("unreachable-module")]
    reach = _Reach(analysis)
    reach.add([*declared, *(routine.path for routine, _ in analysis.marks(ENTRY))])
    reach.add(path for path in judged if _is_entry(analysis, path))
    reach.add(path for path, facts in analysis.facts.items() if facts.problems and not facts.functions)
    reach.add_mentioned([path for path in judged if path not in reach.live])
    if not any(len(analysis.facts[path].functions) > 1 or analysis.facts[path].imports for path in reach.live):
        return {}
    reach.add(path for path in judged if _is_top_package(analysis, path))
    unseen = _projects_with_unread_code(analysis, reach.live)
    return {path: unseen.get(_project(analysis, path), "") for path in judged if path not in reach.live}


def _projects_with_unread_code(analysis: Analysis, live: set[str]) -> dict[str, str]:
    """Generated code is absent or left out, and may import any module of its project."""
    is_generated = pattern(table("unreachable-module")["generated"]).search
    return {
        _project(analysis, path): f"the generated {imported.module}"
        for path in sorted(live)
        for imported, resolution in analysis.imports.of_file[path]
        if not resolution.external and is_generated(imported.module)
        if not any(file in analysis.facts for file in resolution.files)
    }


def _project(analysis: Analysis, path: str) -> str:
    manifests, files = table("unreachable-module")["manifests"], analysis.tree.files
    return next((f for f in folders_above(path) if any(posixpath.join(f, name) in files for name in manifests)), "")


def _is_entry(analysis: Analysis, path: str) -> bool:
    idioms = table("unreachable-module")
    if is_aside(analysis.tree, path):
        return True
    if pattern(idioms[analysis.language(path).family]["entry-files"]).search(path):
        return True
    # A file that nothing imports, and that calls its own functions as it loads, is a script.
    top = analysis.symbols.routines[path][:1]
    marker = idioms[analysis.language(path).family].get("package-file", "")
    in_package = posixpath.join(posixpath.dirname(path), marker) in analysis.tree.files
    return not in_package and any(name in top[0].defines for each in top for name, _ in each.outline.calls)


def _is_top_package(analysis: Analysis, path: str) -> bool:
    marker = table("unreachable-module")[analysis.language(path).family].get("package-file")
    above = [posixpath.join(folder, marker) for folder in folders_above(path)] if marker else []
    return above[:1] == [path] and not any(other in analysis.tree.files for other in above[1:])
