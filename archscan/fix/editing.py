"""Edits a module line by line, and leaves every other character alone."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import pairwise, takewhile
from typing import NamedTuple

from archscan.fix.outline import ImportedName, Outline, Statement

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_WIDTH = 86
_HEADER_KINDS = ("docstring", "import", "type block", "type import")


class NewImport(NamedTuple):
    module: str
    name: str  # With any alias.
    after: int  # The last line that has to run before it.


@lru_cache(maxsize=64)
def split_lines(text: str) -> list[str]:
    """With their ends. Unlike `splitlines`, this breaks only where Python does."""
    return _LINE.findall(text)


def newline_of(text: str) -> str:
    found = re.search(r"\r\n?|\n", text)
    return found[0] if found else "\n"


def edited(text: str, added: dict[int, str], removed: Collection[int] = ()) -> str:
    """`added` goes before the lines of those numbers, with the text's own line ends."""
    newline, rows = newline_of(text), enumerate([*split_lines(text), ""], 1)
    return "".join(added.get(row, "").replace("\n", newline) + line * (row not in removed) for row, line in rows)


def source_of(text: str, statement: Statement) -> str:
    return "\n".join(line.rstrip("\r\n") for line in split_lines(text)[statement.first - 1 : statement.last])


def aliased(name: str, alias: str | None) -> str:
    return f"{name} as {alias}" if alias else name


def import_statement(module: str | None, names: list[str], *, one_a_line: bool = False) -> str:
    start = f"from {module} import " if module else "import "
    line = start + ", ".join(names)
    if module and (one_a_line or (len(line) > _WIDTH and len(names) > 1)):
        return start + "(\n" + "".join(f"    {name},\n" for name in names) + ")"
    return line


def replace_with_imports(
    text: str, outline: Outline, removed: Iterable[Statement], unused: Collection[ImportedName], new: list[NewImport]
) -> str:
    """Take out definitions and imports, and put the new imports among the others."""
    lines = split_lines(text)
    doomed = {row for statement in removed for row in range(statement.first, statement.last + 1)}
    shortened, written = set[int](), defaultdict[int, str](str)
    for statement in (each for each in outline.statements if any(name in unused for name in each.imports)):
        rows = range(statement.line, statement.last + 1)
        if kept := [name for name in statement.imports if name not in unused]:
            names = [aliased(name.name or name.module, name.alias) for name in kept]
            shorter = import_statement(kept[0].name and kept[0].module, names, one_a_line=len(rows) > 1)
            indent = lines[statement.line - 1][: statement.node.col_offset]
            written[statement.line] = "".join(f"{indent}{line}\n" for line in shorter.split("\n"))
        (shortened if kept else doomed).update(rows)
    grouped: dict[tuple[str, tuple[int, int, int]], list[str]] = defaultdict(list)
    for module, name, after in sorted(new):
        grouped[module, _import_place(outline, doomed, module, after)].append(name)
    added: dict[int, list[tuple[int, str, int]]] = defaultdict(list)
    for (module, (row, opening, closing)), names in grouped.items():
        added[row].append((opening, import_statement(module, names) + "\n", closing))
    doomed |= _spare_blank_lines(lines, doomed, added.keys())
    for row, block in added.items():
        above = next((lines[number - 1] for number in range(row - 1, 0, -1) if number not in doomed), "")
        opening = block[0][0] * bool(above.partition("#")[0].strip())
        written[row] = "\n" * opening + "".join(line for _, line, _ in block) + "\n" * block[-1][2] + written[row]
    return edited(text, written, doomed | shortened)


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
    staying = [each for each in imports if each.line not in doomed] or imports
    return imports[-1].last + 1, int(_family(staying[-1].imports[0].module) != _family(module)), 0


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
