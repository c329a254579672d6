"""Users' text stays text in every format."""

import csv
import io
import re
import textwrap
from collections.abc import Container, Iterable, Sequence

from archscan.model.text import printable

_MARKDOWN = re.compile(r"[\\`*\[\]|~$#!@]|(?<![^\W_])_|_(?![^\W_])")
_FORMULA_START = ("=", "+", "-", "@")


def markdown_text(text: str) -> str:
    plain = printable(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return _MARKDOWN.sub(lambda found: "\\" + found[0], plain)


def markdown_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    from tabulate import tabulate

    cells = [[markdown_text(cell) for cell in row] for row in rows]
    return tabulate(cells, [markdown_text(header) for header in headers], "github", disable_numparse=True)


def wrapped(text: str, width: int, first: str = "", indent: int | None = None) -> list[str]:
    """After `first`, with later lines below its end. A path stays whole, so that it can be clicked or copied."""
    below = " " * (len(first) if indent is None else indent)
    return textwrap.wrap(
        printable(text),
        width,
        initial_indent=first,
        subsequent_indent=below,
        break_long_words=False,
        break_on_hyphens=False,
    )


def text_table(rows: Sequence[Sequence[str]], words: Container[int] = (0,)) -> str:
    """The columns of `words` are aligned left, and figures right."""
    from tabulate import tabulate

    cells = [[printable(cell) for cell in row] for row in rows]
    sides = ["left" if column in words else "right" for column in range(len(cells[0]))]
    return tabulate(cells, tablefmt="plain", colalign=sides, disable_numparse=True)


def csv_cell(value: object) -> object:
    """A leading apostrophe stops a spreadsheet from running text as a formula."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return "'" + text if text.lstrip().startswith(_FORMULA_START) else text


def csv_table(rows: Iterable[Sequence[object]]) -> str:
    """None becomes an empty cell."""
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows([csv_cell(value) for value in row] for row in rows)
    return out.getvalue()
