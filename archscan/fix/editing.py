"""Edits text at the places that libcst found, and leaves every other character alone."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache, lru_cache, partial
from itertools import accumulate, pairwise, takewhile
from typing import NamedTuple

from archscan.fix.outline import ImportedName, Outline, Splice, Statement

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_WIDTH = 86
_HEADER_KINDS = ("docstring", "import", "type block", "type import")


class NewImport(NamedTuple):
    module: str
    name: str  # With any alias.
    after: int  # The last line that has to run before it.
    before: int  # The line of the definition that it replaces.


@lru_cache(maxsize=64)
def split_lines(text: str) -> list[str]:
    """With their ends. Unlike `splitlines`, this breaks only where Python does."""
    return _LINE.findall(text)


def newline_of(text: str) -> str:
    found = re.search(r"\r\n?|\n", text)
    return found[0] if found else "\n"


def spliced(text: str, splices: Iterable[Splice]) -> str:
    starts = [0, *accumulate(map(len, split_lines(text)))]
    pieces, done = [], 0
    for splice in sorted(splices):
        start, end = (starts[line - 1] + column for line, column in (splice.start, splice.end))
        pieces += [text[done:start], splice.text]
        done = max(done, end)
    return "".join(pieces) + text[done:]


def source_of(text: str, statement: Statement) -> str:
    return "".join(split_lines(text)[statement.first - 1 : statement.last])


def import_line(module: str, name: str | None, alias: str | None = None) -> str:
    return (f"from {module} import {name}" if name else f"import {module}") + (f" as {alias}" if alias else "")


def replace_with_imports(
    text: str, outline: Outline, removed: Iterable[Statement], unused: Collection[ImportedName], new: list[NewImport]
) -> str:
    """Take out definitions and imports, and put the new imports among the others."""
    lines, newline = split_lines(text), newline_of(text)
    doomed = {row for statement in removed for row in range(statement.first, statement.last + 1)}
    splices: list[Splice] = []
    for statement in outline.statements:
        if statement.imports and all(name in unused for name in statement.imports):
            doomed.update(range(statement.line, statement.last + 1))
        else:
            splices += _without_names(statement, unused)
    place_of = cache(partial(_import_place, outline, doomed))
    grouped: dict[tuple[str, tuple[int, int, int]], list[NewImport]] = defaultdict(list)
    for each in sorted(new):
        grouped[each.module, place_of(each.module, each.after)].append(each)
    added: dict[int, list[tuple[int, str, int]]] = defaultdict(list)
    for (module, (row, opening, closing)), group in grouped.items():
        if len(group) == 1 and (extension := _added_to_existing(outline, group[0], unused)):
            splices.append(extension)
        else:
            added[row].append((opening, _from_import(module, [each.name for each in group]), closing))
    doomed |= _spare_blank_lines(lines, doomed, added.keys())
    for row, block in added.items():
        above = next((lines[number - 1] for number in range(row - 1, 0, -1) if number not in doomed), "")
        opening = block[0][0] * bool(above.partition("#")[0].strip())
        written = "\n" * opening + "".join(f"{line}\n" for _, line, _ in block) + "\n" * block[-1][2]
        splices.append(Splice((row, 0), (row, 0), written.replace("\n", newline)))
    return spliced(text, [*splices, *(Splice((gone, 0), (gone + 1, 0)) for gone in doomed)])


def _from_import(module: str, names: list[str]) -> str:
    line = import_line(module, ", ".join(names))
    if len(line) <= _WIDTH or len(names) == 1:
        return line
    return import_line(module, "(\n" + "".join(f"    {name},\n" for name in names) + ")")


def _added_to_existing(outline: Outline, new: NewImport, unused: Collection[ImportedName]) -> Splice | None:
    """Extends a short import from the same module, if there is one above the helper."""
    module, name, _, before = new
    for statement, _ in outline.imported:
        names = statement.imports
        is_plain = statement.kind == "import" and statement.line == statement.last < before and not statement.pinned
        if is_plain and all(each.module == module and each.name and each not in unused for each in names):
            if names[-1].end[1] + len(name) >= _WIDTH:
                return None
            later = next((each.start for each in names if str(each.name) > name), None)
            return Splice(later, later, f"{name}, ") if later else Splice(names[-1].end, names[-1].end, f", {name}")
    return None


def _without_names(statement: Statement, unused: Collection[ImportedName]) -> Iterator[Splice]:
    names = statement.imports
    for index, name in enumerate(names):
        if name not in unused:
            continue
        if any(later not in unused for later in names[index + 1 :]):
            yield Splice(name.start, names[index + 1].start)
        else:
            yield Splice(names[index - 1].end, name.end)


def _import_place(outline: Outline, doomed: set[int], module: str, after: int) -> tuple[int, int, int]:
    """The row that the import goes before, with the blank lines that it needs above and below."""
    statements = outline.statements
    body = next(statement for statement in statements if statement.kind not in _HEADER_KINDS)
    if after >= body.line:  # What the helper needs is imported late, perhaps after an edit of `sys.path`.
        run = takewhile(lambda s: s.kind == "import", (s for s in statements if s.line > after))
        return max((s.last for s in run), default=after) + 1, 0, 0
    imports = [s for s in statements if s.kind == "import" and s.line < body.line and s.imports]
    akin = [s for s in imports if _family(s.imports[0].module) == _family(module) and s.last >= after]
    later = next((s for s in akin if s.line > after and s.imports[0].name and s.imports[0].module > module), None)
    if later:
        return later.first, 0, 0
    if not imports:
        return body.first, 0, 0 if body.first in doomed else 2
    last = imports[-1]
    return last.last + 1, int(last not in akin), 0


def _family(module: str) -> str:
    return module.partition(".")[0]


def _spare_blank_lines(lines: list[str], doomed: set[int], inserted_at: Collection[int]) -> set[int]:
    """Where a gap closes, the wider of the blank runs around it stays; among imports, the narrower."""
    spare: set[int] = set()
    is_gap = [row in doomed or not line.strip() for row, line in enumerate(lines, 1)]
    for run in re.finditer("1+", "".join("01"[gap] for gap in is_gap)):
        rows = range(run.start() + 1, run.end() + 1)
        cuts = (row for row in rows if row in inserted_at)
        for part in (range(*ends) for ends in pairwise([rows.start, *cuts, rows.stop])):
            if doomed.isdisjoint(part):
                continue
            blanks = re.finditer("1+", "".join("10"[row in doomed] for row in part))
            choose = min if part.stop in inserted_at else max
            kept = choose((part[blank.start() : blank.end()] for blank in blanks), key=len, default=range(0))
            at_edge = (part.start == 1 and 1 not in inserted_at) or part.stop > len(lines)
            spare |= set(part) - set(() if at_edge else kept)
    return spare
