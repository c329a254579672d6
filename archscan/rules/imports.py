"""Imports of first-party modules and names that do not exist."""

import posixpath
import re
from collections.abc import Iterator

from archscan.link.analysis import Analysis
from archscan.link.resolver import Resolution
from archscan.model import body as b
from archscan.model.errors import suggestion
from archscan.model.facts import Import
from archscan.rules.queries import Harness
from archscan.rules.reading import pattern, table, text_of
from archscan.rules.rule import Hit, rule
from archscan.rules.suppression import joined

_DEEPEST_STAR = 40


class _Exports:
    """The names that each module has once it has loaded. None where they cannot all be known."""

    def __init__(self, harness: Harness) -> None:
        self._analysis = harness.analysis
        self._text = harness.text
        self._depth = 0
        self._known: dict[str, set[str] | None] = {}

    def of(self, path: str) -> set[str] | None:
        if path not in self._known and self._depth < _DEEPEST_STAR:
            self._known[path] = None  # Ends a ring of star imports.
            self._depth += 1
            self._known[path] = self._gather(path)
            self._depth -= 1
        return self._known.get(path)

    def _gather(self, path: str) -> set[str] | None:
        analysis = self._analysis
        facts = analysis.facts.get(path)
        if facts is None or facts.problems or not facts.functions:
            return None
        top = analysis.symbols.routines[path][0]
        names = {*top.defines, *analysis.symbols.variables(top), *(binding.target for binding in top.outline.bindings)}
        names.update(bound.target for f in facts.functions for bound in f.bindings if bound.annotation == "global")
        for imported, resolution in analysis.imports.of_file[path]:
            if imported.name == "*":
                starred = self._starred(resolution)
                if starred is None:
                    return None
                names |= starred
            elif imported.kind != "lazy" and not (resolution.member and resolution.files == (path,)):
                names.add(imported.alias.partition(".")[0])
        return None if table("unresolved-import")[analysis.language(path).family]["fallback"] in names else names

    def _starred(self, resolution: Resolution) -> set[str] | None:
        if len(resolution.files) != 1 or (names := self.of(path := resolution.files[0])) is None:
            return None
        export_list = table("unresolved-import")[self._analysis.language(path).family]["export-list"]
        if self.is_open(path):
            return None
        if export_list in names:
            return self._listed(path, export_list) or names
        return {name for name in names if not name.startswith("_")}

    def _listed(self, path: str, export_list: str) -> set[str] | None:
        """The list of exports, if it is written out once and never changed."""
        analysis = self._analysis
        if (analysis.source(path) or b"").count(export_list.encode()) != 1:
            return None
        body = analysis.body(analysis.symbols.routines[path][0])
        for node in body.statements if body else ():
            if isinstance(node, b.Assign) and b.chain(node.targets[0]) == export_list:
                names = [text_of(item) for item in node.value.items] if isinstance(node.value, b.Items) else [None]
                return set(filter(None, names)) if all(names) else None
        return None

    def is_open(self, path: str) -> bool:
        """Whether it makes names as it runs. This reads the file, so it is asked last."""
        idioms = table("unresolved-import")[self._analysis.language(path).family]
        source = self._analysis.source(path)
        if source is None or pattern(idioms["dynamic"]).search(source.decode("utf-8", "replace")):
            return True
        calls = (callee for top in self._analysis.facts[path].functions[:1] for callee, _ in top.calls)
        return any(callee in idioms["own-scope"] for callee in calls)

    def never_spells(self, path: str, name: str) -> bool:
        idioms, facts = table("unresolved-import")["by-spelling"], self._analysis.facts.get(path)
        if facts is None or self._analysis.language(path).family not in idioms["families"] or not name.isidentifier():
            return False
        if name in self._analysis.symbols.routines[path][0].defines or any(i.name == "*" for i in facts.imports):
            return False
        text = self._text(path)
        return "export" in text and name not in text and not pattern(idioms["open"]).search(text)


@rule("unresolved-import", "error", whole_tree=True)
def unresolved_import(harness: Harness) -> Iterator[Hit]:
    """An import names a first-party module that does not exist, or a name that a Python or TypeScript module lacks.

    Imports that fail for one reason share one finding.

    Why it matters: the import fails. One inside a function fails only when that feature is first used.

    What to do: correct the name, or write what is missing.

    Not flagged: imports inside a handler for their failure, names that a star import, a module's `__getattr__` or
    `globals()` may supply, and modules that a build step is known to write.
    """
    hits = sorted(_failing_imports(harness), key=lambda hit: -hit.weight)
    return joined(harness.analysis, "unresolved-import", hits, "imports it too")


def _failing_imports(harness: Harness) -> Iterator[Hit]:
    analysis, exports = harness.analysis, _Exports(harness)
    for path, pairs in analysis.imports.of_file.items():
        idioms = table("unresolved-import").get(analysis.language(path).family)
        for imported, resolution in pairs:
            if imported.guarded:
                continue
            if resolution.missing:
                if not _is_built(imported.module) and not (idioms and _lies_beside(analysis, path, imported.module)):
                    yield _hit(path, imported, f"module {imported.module} does not exist", "")
            elif idioms and resolution.member and (names := _names(analysis, exports, resolution)) is not None:
                name = resolution.member
                is_absent = name not in names and name not in idioms["implicit"] and not _is_built(name)
                if is_absent and not any(map(exports.is_open, resolution.files)):
                    where = resolution.files[0] if resolution.files else imported.module
                    yield _hit(path, imported, f"{where} defines no {name}", suggestion(name, names))
            elif analysis.settings.lint.thorough and resolution.member and resolution.member == imported.name:
                for target in resolution.files:
                    if exports.never_spells(target, resolution.member):
                        yield _hit(path, imported, f"{target} exports no {resolution.member}", "")


def _names(analysis: Analysis, exports: _Exports, resolution: Resolution) -> set[str] | None:
    namespace = resolution.namespace
    if namespace is None or analysis.imports.submodule(namespace, resolution.member or ""):
        return None
    if namespace.files:
        return exports.of(namespace.files[0])
    # A folder of modules has no names of its own, while a compiled module's cannot be read.
    is_folder = any(path.startswith(namespace.key + "/") for path in analysis.facts) or not namespace.key
    return set() if is_folder else None


def _lies_beside(analysis: Analysis, path: str, module: str) -> bool:
    """It is found if the importer is run as a script, whatever package it lies in."""
    stem = posixpath.join(posixpath.dirname(path), module.replace(".", "/"))
    endings = table("unresolved-import")[analysis.language(path).family]["endings"]
    return not module.startswith(".") and any(stem + ending in analysis.tree.files for ending in endings)


def _is_built(name: str) -> bool:
    return re.search(table("unresolved-import")["built"], name) is not None


def _hit(path: str, imported: Import, fault: str, hint: str) -> Hit:
    message = f"{fault}. {hint}" if hint else fault
    # What a relative import names depends on its folder.
    subject = f"{posixpath.dirname(path)}: {fault}" if imported.module.startswith((".", "self", "super")) else fault
    remedy = "Correct the name, or write what is missing."
    return Hit(path, imported.line, message, remedy, weight=imported.kind == "load", subject=subject)
