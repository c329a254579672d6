"""Gives interchangeable copies one home, and has each module import it from there."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from archscan.fix.copies import Copy, hazard
from archscan.fix.editing import NewImport, edited, replace_with_imports
from archscan.fix.home import Home, home_for, lost_comments, needed_imports
from archscan.fix.outline import ImportedName, Statement, Unsafe
from archscan.fix.placement import Layout
from archscan.fix.workspace import Edit, Remark, Workspace
from archscan.link.python import STANDARD_MODULES

_LIBRARY_NAME = re.compile(r"util|helper|common|shared")
_INERT = ("docstring", "import", "type block", "type import", "function", "constant")


class Merge(NamedTuple):
    home: Copy | Home  # The copy that stays, or a module of this run with every helper that it has so far.
    users: dict[Copy, str]  # The copies that go, with what each module calls the home.
    remark: Remark


def existing_home(layout: Layout, copies: list[Copy]) -> tuple[Copy, dict[Copy, str]] | None:
    """The copy that most others can import without loading anything new, and what each calls its module."""
    offers = [
        (home, {copy: name for copy in copies if copy is not home and (name := _name_for(layout, copy, home))})
        for home in copies
    ]
    home, users = max(offers, key=lambda offer: (len(offer[1]), _is_library(offer[0])))
    return (home, users) if users else None


def _name_for(layout: Layout, copy: Copy, home: Copy) -> str | None:
    if copy.path in layout.loaded_by((home.path,), copy.path):
        return None
    if found := _import_of(copy, home.path):
        imported = found[1]
        is_submodule = imported.name is not None and copy.resolve(imported).member is None
        return imported.module + ("." * (imported.module[-1] != ".") + str(imported.name) if is_submodule else "")
    try:
        layout.shipping.check(copy.path, home.path)
        reachable = _is_library(home) and layout.scope(copy.path) == layout.scope(home.path)
        return layout.spelling(copy.path, home.path) if reachable else None
    except Unsafe:
        return None


def _import_of(copy: Copy, path: str) -> tuple[Statement, ImportedName] | None:
    above = (pair for pair in copy.outline.imported if pair[0].kind == "import" and pair[0].line < copy.statement.line)
    return next((pair for pair in above if copy.resolve(pair[1]).files == (path,)), None)


def _is_library(copy: Copy) -> bool:
    """A module for shared functions, whose import does nothing and loads only the standard library."""
    statements = copy.outline.statements
    loaded = (name for statement, name in copy.outline.imported if statement.kind == "import")
    return (
        _LIBRARY_NAME.search(posixpath.basename(copy.path)) is not None
        and all(each.kind in _INERT and not hazard(each) for each in statements)
        and all(name.module.partition(".")[0] in STANDARD_MODULES for name in loaded)
    )


def new_home(layout: Layout, copies: list[Copy], made: dict[str, Home]) -> tuple[Home, dict[Copy, str]]:
    """`made` holds the modules that this run has added, which may take another helper."""
    kept = max(copies, key=lambda copy: (copy.docstring is not None, len(copy.statement.comments)))
    others = [copy for copy in copies if copy is not kept]
    folder = layout.folder_for([copy.path for copy in copies])
    if kept.imports_relatively and folder != posixpath.dirname(kept.path):
        raise Unsafe("it has a relative import, and its own folder cannot take a new module")
    home = next(_homes(layout, kept, others, folder, made))
    for copy in copies:
        layout.shipping.check(copy.path, home.path)
    for name in kept.needs:
        for statement, imported in kept.imports_of(name):
            loaded = layout.loaded_by(kept.resolve(imported).files, home.path) if statement.kind == "import" else set()
            if looped := sorted(loaded & {copy.path for copy in copies}):
                raise Unsafe(f"it needs {imported.module}, which loads {looped[0]}, so an import cycle would result")
    return home, {copy: layout.spelling(copy.path, home.path) for copy in copies}


def _homes(layout: Layout, kept: Copy, others: list[Copy], folder: str, made: dict[str, Home]) -> Iterator[Home]:
    for number in count():
        name = "_shared" if number == 0 else f"_shared_{kept.name.strip('_').lower()}{f'_{number}' * (number > 1)}"
        stem = posixpath.join(folder, name)
        if f"{stem}.py" in made:
            if joined := made[f"{stem}.py"].joined(home_for(kept, others, f"{stem}.py")):
                yield joined
        elif stem.lower() not in layout.taken_stems:
            package = layout.workspace.python_texts.get(posixpath.join(folder, "__init__.py"), "")
            if not re.search(rf"\b{name}\b", package):  # Importing the module would replace that attribute.
                yield home_for(kept, others, f"{stem}.py")


def edit_for(workspace: Workspace, merges: Sequence[Merge]) -> Edit:
    """Each file is rewritten once, however many of the merges touch it."""
    leaving: dict[str, list[tuple[Copy, Merge]]] = defaultdict(list)
    comments: dict[str, dict[int, str]] = defaultdict(dict)
    for merge in merges:
        for copy in merge.users:
            leaving[copy.path].append((copy, merge))
        kept = merge.home
        if isinstance(kept, Copy) and (lost := [line for copy in merge.users for line in lost_comments(copy, kept)]):
            comments[kept.path][kept.statement.first] = "\n".join(dict.fromkeys(lost)) + "\n"
    homes = {merge.home.path: merge.home for merge in merges if isinstance(merge.home, Home)}
    texts = {path: home.text() for path, home in homes.items()}
    texts |= {path: edited(workspace.text(path), added) for path, added in comments.items()}
    texts |= {path: _importing(pairs) for path, pairs in leaving.items()}
    contents = {path: workspace.encoded(path, text) for path, text in texts.items()}
    return Edit(contents, tuple(merge.remark for merge in merges))


def _importing(leaving: list[tuple[Copy, Merge]]) -> str:
    """The text of one module, with imports in place of these copies."""
    module = leaving[0][0]
    outline = module.outline
    needs = [(copy, name, need) for copy, _ in leaving for name, need in copy.needs.items()]
    removed = {copy.statement for copy, _ in leaving}
    constants = {s: name for _, name, need in needs for s in need.statements if s.kind == "constant" and not s.pinned}
    for constant, name in sorted(constants.items(), key=lambda pair: -pair[0].line):
        if not outline.is_used(name, removed) and not module.is_exported(name):
            removed.add(constant)
    idle = {name for name in {name for _, name, _ in needs} if not outline.is_used(name, removed)}
    unused = {imported for copy, name, _ in needs if name in idle for imported in _removable_imports(copy, name)}
    for block in (each for each in outline.statements if each.kind == "type block"):
        inner = {name for each, name in outline.imported if block.line < each.line <= block.last}
        if inner <= unused and block.pinned:
            unused -= inner
        elif inner <= unused:
            removed.add(block)
            idle = {name for name in block.reads if not outline.is_used(name, removed)}
            unused |= {imported for name in idle for imported in _removable_imports(module, name)}
    new = []
    for copy, merge in leaving:
        is_export = not outline.is_used(copy.name, removed) and copy.name not in outline.strings
        name = f"{copy.name} as {copy.name}" if is_export else copy.name
        new.append(NewImport(merge.users[copy], name, _must_follow(copy, merge.home.path)))
    return replace_with_imports(module.text, outline, removed, unused, new)


def _removable_imports(copy: Copy, name: str) -> list[ImportedName]:
    pairs = copy.imports_of(name)
    if not pairs or copy.is_exported(name):
        return []
    needed = needed_imports(copy, name)
    return [each for statement, each in pairs if each in needed and not statement.pinned and not _reexports(each)]


def _must_follow(copy: Copy, home: str) -> int:
    """The last line that has to run before the home is imported."""
    before = [each for need in copy.needs.values() for each in need.statements if each.kind == "import"]
    before += (found[0] for found in [_import_of(copy, home)] if found)
    # An edit of the search path may be what makes the home importable.
    before += (each for each in copy.outline.readers["sys"] if each.kind == "other" and _is_prelude(copy, each))
    return max((each.last for each in before), default=0)


def _is_prelude(copy: Copy, statement: Statement) -> bool:
    return statement.line < copy.statement.line and any(
        later.kind == "import" and later.line > statement.line for later, _ in copy.outline.imported
    )


def _reexports(imported: ImportedName) -> bool:
    return imported.alias == (imported.name or imported.module)
