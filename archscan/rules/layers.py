"""Imports that break the layers and bans in the user's settings."""

import fnmatch
import posixpath
from collections.abc import Iterator

from archscan.link.analysis import Analysis
from archscan.model.errors import UsageError, suggestion
from archscan.rules.queries import Harness
from archscan.rules.reading import table
from archscan.rules.rule import Hit, rule


def modules_named(analysis: Analysis, name: str) -> set[str]:
    """The modules under a folder, a file, a glob or a dotted name. A source folder such as `src` may be left off."""
    plain = name.strip().replace("\\", "/").removeprefix("./").rstrip("/")
    stems = {plain} if "/" in plain else {plain, plain.replace(".", "/")}
    for root in table("forbidden-import")["roots"]:
        globs = [root + stem + ending for stem in stems for ending in ("", "/*")]
        found = {
            path
            for path in analysis.facts
            if any(fnmatch.fnmatchcase(form, glob) for form in (path, posixpath.splitext(path)[0]) for glob in globs)
        }
        if found:
            return found
    return set()


def required_modules(analysis: Analysis, name: str, setting: str) -> set[str]:
    if found := modules_named(analysis, name):
        return found
    known = {*analysis.facts, *map(posixpath.dirname, analysis.facts)}
    hint = suggestion(name, known, "Give a folder, a file, a glob or a dotted name.")
    raise UsageError(f"the setting lint.{setting} names {name!r}, which matches no module. {hint}")


@rule("forbidden-import", "error", whole_tree=True)
def forbidden_import(harness: Harness) -> Iterator[Hit]:
    """An import breaks the layers or the bans that you declared.

    In the settings, `lint.layers` lists folders, files or dotted names from the top down, and each may import only
    those below it. Names in an inner list are siblings that may not import one another. `lint.forbid` holds bans such
    as `{ from = "agent/tools", to = "subprocess" }`, where `to` may also be a package from outside the tree.

    Why it matters: a layering that nothing checks wears away.

    What to do: move the shared part down, or pass it in from above.

    Not flagged: modules in no layer. Imports inside a function or only for types do count.
    """
    analysis = harness.analysis
    yield from _against_layers(analysis)
    for ban in analysis.settings.lint.forbid:
        banned = modules_named(analysis, ban.imported)
        for path in sorted(required_modules(analysis, ban.importer, "forbid") - banned):
            for imported, resolution in analysis.imports.of_file[path]:
                outside = resolution.external is not None and _is_below(imported.module, ban.imported)
                if outside or _is_below(resolution.external or "", ban.imported) or banned & set(resolution.files):
                    message = f"{ban.importer} may not import {ban.imported}" + f": {ban.why}" * bool(ban.why)
                    yield Hit(path, imported.line, message, "Remove the import, or pass in what it supplies.")


def _is_below(module: str, package: str) -> bool:
    return module == package or module.startswith((package + ".", package + "/"))


def _against_layers(analysis: Analysis) -> Iterator[Hit]:
    declared = [
        (required_modules(analysis, name, "layers"), depth, name)
        for depth, layer in enumerate(analysis.settings.lint.layers)
        for name in (map(str.strip, layer.split("|")) if isinstance(layer, str) else layer)
    ]
    # The narrowest name wins, so a layer can lie inside another's folder.
    place = {path: (depth, name) for paths, depth, name in sorted(declared, key=lambda d: -len(d[0])) for path in paths}
    for path, (depth, name) in place.items():
        for imported, resolution in analysis.imports.of_file[path]:
            for other_depth, other in (place[target] for target in resolution.files if target in place):
                if other != name and other_depth <= depth and imported.kind != "contains":
                    message = f"{name} imports {other}, " + ("a layer above it" if other_depth < depth else "a sibling")
                    yield Hit(path, imported.line, message, "Move the shared part down, or pass it in from above.")
