"""A new module for helpers that had no home."""

import posixpath
from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from archscan.fix.copies import Copy
from archscan.fix.editing import aliased, import_statement, newline_of, source_of
from archscan.fix.outline import ImportedName, Unsafe
from archscan.fix.placement import relative_name
from archscan.link.python import STANDARD_MODULES
from archscan.model.tree import folders_above

_DOCSTRING = '"""Helpers that several modules share."""'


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


def home_for(kept: Copy, others: list[Copy], path: str) -> Home:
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
            imports |= {_line(kept, imported, path, for_types) for imported in needed_imports(kept, name)}
    comments = dict.fromkeys(line for copy in others for line in lost_comments(copy, kept))
    function = "\n".join([*comments, source_of(kept.text, kept.statement)])
    postpones = any(copy.outline.imports("annotations") for copy in copies) or any(line.for_types for line in imports)
    meanings = {name: need.meaning for name, need in kept.needs.items()} | {kept.name: ("member", path, kept.name)}
    ordered = tuple(text for _, text in sorted(constants.items()))
    return Home(path, postpones, newline_of(kept.text), frozenset(imports), ordered, {kept.name: function}, meanings)


def needed_imports(copy: Copy, name: str) -> list[ImportedName]:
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
