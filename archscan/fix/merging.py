"""Gives interchangeable copies one home, and has each module import it from there."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from archscan.fix.copies import Copy, hazard
from archscan.fix.editing import (
    NewImport,
    aliased,
    edited,
    import_statement,
    newline_of,
    replace_with_imports,
    source_of,
)
from archscan.fix.outline import ImportedName, Statement, Unsafe
from archscan.fix.placement import Layout, relative_name
from archscan.fix.workspace import Edit, Remark, Workspace
from archscan.link.python import STANDARD_MODULES
from archscan.model.tree import folders_above

_DOCSTRING = '"""Helpers that several modules share."""'

_LIBRARY_NAME = re.compile(r"util|helper|common|shared")
_INERT = ("docstring", "import", "type block", "type import", "function", "constant")


class Line(NamedTuple):
    """One imported name. The fields are in the order in which imports are sorted."""

    for_types: bool
    section: int  # The standard library, other packages, this tree.
    is_from: bool
    module: str
    name: str
    alias: str


class Home(NamedTuple):
    path: str
    postpones_annotations: bool
    newline: str
    imports: frozenset[Line]
    constants: tuple[str, ...]
    functions: dict[str, str]  # The source of each, by name.
    meanings: dict[str, Hashable]  # Of every name that it binds or takes from the built-ins.

    def joined(self, other: "Home") -> "Home | None":
        """None if a name would clash, or if the users of one helper would have to load what only the other needs."""
        differs = any(self.meanings.get(name, meaning) != meaning for name, meaning in other.meanings.items())
        if differs or not self.meanings.keys().isdisjoint(other.functions):
            return None
        heavy = [
            {line.module for line in home.imports if line.section and not line.for_types} for home in (self, other)
        ]
        if heavy[0] != heavy[1] or self.postpones_annotations != other.postpones_annotations:
            return None
        return self._replace(
            imports=self.imports | other.imports,
            constants=tuple(dict.fromkeys(self.constants + other.constants)),
            functions=self.functions | other.functions,
            meanings=self.meanings | other.meanings,
        )

    def text(self) -> str:
        typed = [line for line in self.imports if line.for_types]
        loaded = {line for line in self.imports if not line.for_types}
        loaded |= {Line(False, 0, True, "typing", "TYPE_CHECKING", "")} if typed else set()
        blocks = [_DOCSTRING, "from __future__ import annotations" * self.postpones_annotations]
        blocks += ("\n".join(_statements(line for line in loaded if line.section == part)) for part in range(3))
        blocks.append("\n".join(["if TYPE_CHECKING:", *_statements(typed)]).replace("\n", "\n    ") if typed else "")
        blocks.append("\n".join(self.constants))
        whole = "\n\n\n".join(["\n\n".join(filter(None, blocks)), *self.functions.values()]) + "\n"
        return whole.replace("\n", self.newline)


def _home_for(kept: Copy, others: list[Copy], path: str) -> Home:
    """A module at `path` that holds the copy `kept` and all that it needs."""
    copies = [kept, *others]
    imports, constants = set(), {}
    for name, need in kept.needs.items():
        if need.statements and need.statements[0].kind == "constant":
            constants[need.statements[0].line] = source_of(kept.text, need.statements[0])
        elif need.statements and not need.statements[0].imports:
            raise Unsafe(f"it uses `{name}` from {kept.path}")
        elif need.meaning != ("member", path, name):
            for_types = any(s.kind == "type import" for copy in copies for s in copy.needs[name].statements)
            imports |= {_line(kept, imported, path, for_types) for imported in _needed_imports(kept, name)}
    comments = dict.fromkeys(line for copy in others for line in lost_comments(copy, kept))
    function = "\n".join([*comments, source_of(kept.text, kept.statement)])
    postpones = any(copy.outline.imports("annotations") for copy in copies) or any(line.for_types for line in imports)
    meanings = {name: need.meaning for name, need in kept.needs.items()} | {kept.name: ("member", path, kept.name)}
    ordered = tuple(text for _, text in sorted(constants.items()))
    return Home(path, postpones, newline_of(kept.text), frozenset(imports), ordered, {kept.name: function}, meanings)


def _needed_imports(copy: Copy, name: str) -> list[ImportedName]:
    """`import a.b` and `import a.c` both bind `a`. The helper needs those that it spells out, or else all."""
    imports = [imported for _, imported in copy.imports_of(name)]
    source = source_of(copy.text, copy.statement)
    dotted = [each for each in imports if "." in each.module and not each.name and not each.alias]
    spelled = [each for each in imports if each not in dotted or each.module in source]
    return spelled or imports


def lost_comments(copy: Copy, kept: Copy) -> list[str]:
    """What only `copy` says, as comment lines."""
    lost = [comment for comment in copy.statement.comments if comment not in kept.statement.comments]
    if copy.docstring and copy.docstring != kept.docstring:
        lost = [f"# {line}".rstrip() for line in copy.docstring.splitlines()] + lost
    return lost


def _line(copy: Copy, imported: ImportedName, path: str, for_types: bool) -> Line:
    module, found = imported.module, copy.resolve(imported)
    if level := len(module) - len(module.lstrip(".")):
        base = list(folders_above(copy.path))[level - 1]
        module = relative_name(path, posixpath.join(base, module.lstrip(".").replace(".", "/")).rstrip("/"))
    section = 2 if found.namespace else 0 if module.partition(".")[0] in STANDARD_MODULES else 1
    return Line(for_types, section, imported.name is not None, module, imported.name or "", imported.alias or "")


def _statements(lines: Iterable[Line]) -> list[str]:
    names: dict[tuple[bool, str, str], list[str]] = defaultdict(list)
    for line in sorted(lines):
        names[line.is_from, line.module, line.alias].append(aliased(line.name or line.module, line.alias))
    return [import_statement(module if is_from else None, listed) for (is_from, module, _), listed in names.items()]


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
            if joined := made[f"{stem}.py"].joined(_home_for(kept, others, f"{stem}.py")):
                yield joined
        elif stem.lower() not in layout.taken_stems:
            package = layout.workspace.python_texts.get(posixpath.join(folder, "__init__.py"), "")
            if not re.search(rf"\b{name}\b", package):  # Importing the module would replace that attribute.
                yield _home_for(kept, others, f"{stem}.py")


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
    needed = _needed_imports(copy, name)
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
