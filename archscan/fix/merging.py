"""Gives interchangeable copies one home, and has each module import it from there."""

import posixpath
import re
from collections.abc import Iterator
from itertools import count

from archscan.fix.copies import Copy
from archscan.fix.editing import import_line, newline_of, replace_with_import, spliced
from archscan.fix.home import Home, home_for, lost_comments, needed_imports
from archscan.fix.outline import ImportedName, Splice, Statement, Unsafe
from archscan.fix.placement import Layout, is_within
from archscan.link.python import STANDARD_MODULES

_LIBRARY_NAME = re.compile(r"util|helper|common|shared")
_INERT = ("docstring", "import", "type block", "type import", "function", "constant")


def existing_home(layout: Layout, copies: list[Copy]) -> tuple[Copy, dict[Copy, str]] | None:
    """The copy that most others can import without loading anything new, and what each calls its module."""
    offers = [
        (home, {copy: name for copy in copies if copy is not home and (name := _name_for(layout, copy, home))})
        for home in copies
    ]
    home, users = max(offers, key=lambda offer: (len(offer[1]), _is_library(offer[0])))
    return (home, users) if users else None


def _name_for(layout: Layout, copy: Copy, home: Copy) -> str | None:
    if copy.path in layout.loaded_by([home.path], copy.path):
        return None
    if found := _import_of(copy, home.path):
        imported = found[1]
        is_submodule = imported.name is not None and copy.resolve(imported).member is None
        return imported.module + ("." * (imported.module[-1] != ".") + str(imported.name) if is_submodule else "")
    try:
        reachable = _is_library(home) and layout.scope(copy.path) == layout.scope(home.path)
        return layout.spelling(copy.path, home.path) if reachable else None
    except Unsafe:
        return None


def _import_of(copy: Copy, path: str) -> tuple[Statement, ImportedName] | None:
    above = (
        pair for pair in copy.outline.imported() if pair[0].kind == "import" and pair[0].line < copy.statement.line
    )
    return next((pair for pair in above if copy.resolve(pair[1]).files == (path,)), None)


def _is_library(copy: Copy) -> bool:
    """A module for shared functions, whose import does nothing and loads only the standard library."""
    statements = copy.outline.statements
    loaded = (name for statement, name in copy.outline.imported() if statement.kind == "import")
    return (
        _LIBRARY_NAME.search(posixpath.basename(copy.path)) is not None
        and all(each.kind in _INERT and not (each.function and each.function.hazard) for each in statements)
        and all(name.module.partition(".")[0] in STANDARD_MODULES for name in loaded)
    )


def into_existing(home: Copy, users: dict[Copy, str]) -> dict[str, str]:
    texts = {copy.path: _importing(copy, module, home.path) for copy, module in users.items()}
    if comments := dict.fromkeys(line for copy in users for line in lost_comments(copy, home)):
        place = (home.statement.first, 0)
        added = "".join(comment + newline_of(home.text) for comment in comments)
        texts[home.path] = spliced(home.text, [Splice(place, place, added)])
    return texts


def into_new(layout: Layout, copies: list[Copy], made: dict[str, Home]) -> tuple[Home, dict[str, str]]:
    """`made` holds the modules that this run has added, which may take another helper."""
    kept = max(copies, key=lambda copy: (copy.function.docstring is not None, len(copy.function.comments)))
    others = [copy for copy in copies if copy is not kept]
    folder = layout.folder_for([copy.path for copy in copies])
    if kept.function.imports_relatively and folder != posixpath.dirname(kept.path):
        raise Unsafe("it has a relative import, and its own folder cannot take a new module")
    home = next(_homes(layout, kept, others, folder, made))
    texts = {copy.path: _importing(copy, layout.spelling(copy.path, home.path), home.path) for copy in copies}
    for name in kept.needs:
        for statement, imported in kept.imports_of(name):
            loaded = layout.loaded_by(kept.resolve(imported).files, home.path) if statement.kind == "import" else set()
            if looped := sorted(loaded & texts.keys()):
                raise Unsafe(f"it needs {imported.module}, which loads {looped[0]}, so an import cycle would result")
    return home, texts | {home.path: home.text()}


def _homes(layout: Layout, kept: Copy, others: list[Copy], folder: str, made: dict[str, Home]) -> Iterator[Home]:
    tree = layout.analysis.tree
    taken = {path.lower() for path in (*tree.files, *(skipped.path for skipped in tree.skipped))}
    for number in count():
        name = "_shared" if number == 0 else f"_shared_{kept.name.strip('_').lower()}{f'_{number}' * (number > 1)}"
        stem = posixpath.join(folder, name)
        if f"{stem}.py" in made:
            if joined := made[f"{stem}.py"].joined(home_for(kept, others, f"{stem}.py")):
                yield joined
        elif not any(is_within(path, stem.lower()) or path.startswith(f"{stem.lower()}.") for path in taken):
            package = layout.workspace.python_texts.get(posixpath.join(folder, "__init__.py"), "")
            if not re.search(rf"\b{name}\b", package):  # Importing the module would replace that attribute.
                yield home_for(kept, others, f"{stem}.py")


def _importing(copy: Copy, module: str, home: str) -> str:
    """The text of the copy's module, with an import in place of the copy."""
    removed: tuple[Statement, ...] = (copy.statement,)
    for name, need in copy.needs.items():
        constant = next((each for each in need.statements if each.kind == "constant" and not each.pinned), None)
        if constant and not copy.is_used(name, removed) and not copy.is_exported(name):
            removed += (constant,)
    unused = {imported for name in copy.needs for imported in _unused_imports(copy, name, removed)}
    for block in (each for each in copy.outline.statements if each.kind == "type block"):
        inner = {name for each, name in copy.outline.imported() if block.line < each.line <= block.last}
        if inner <= unused and block.pinned:
            unused -= inner
        elif inner <= unused:
            removed += (block,)
            unused |= {imported for name in block.reads for imported in _unused_imports(copy, name, removed)}
    is_export = not copy.is_used(copy.name, removed) and copy.name not in copy.outline.strings
    line = import_line(module, copy.name, copy.name if is_export else None)
    return replace_with_import(copy.text, copy.outline, removed, unused, line, _must_follow(copy, home))


def _unused_imports(copy: Copy, name: str, removed: tuple[Statement, ...]) -> list[ImportedName]:
    pairs = copy.imports_of(name)
    if not pairs or copy.is_used(name, removed) or copy.is_exported(name):
        return []
    needed = needed_imports(copy, name)
    return [each for statement, each in pairs if each in needed and not statement.pinned and not _reexports(each)]


def _must_follow(copy: Copy, home: str) -> int:
    """The last line that has to run before the home is imported."""
    statements = copy.outline.statements
    before = [each for need in copy.needs.values() for each in need.statements if each.kind == "import"]
    before += (found[0] for found in [_import_of(copy, home)] if found)
    # An edit of the search path may be what makes the home importable.
    before += (each for each in statements if each.kind == "other" and "sys" in each.reads and _is_prelude(copy, each))
    return max((each.last for each in before), default=0)


def _is_prelude(copy: Copy, statement: Statement) -> bool:
    return statement.line < copy.statement.line and any(
        later.kind == "import" and later.line > statement.line for later in copy.outline.statements
    )


def _reexports(imported: ImportedName) -> bool:
    return imported.alias == (imported.name or imported.module)
