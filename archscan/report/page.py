"""A page of titled sections and labelled rows, for a terminal or as Markdown. It escapes all that it is given."""

import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from archscan.model.evidence import Site
from archscan.model.text import printable
from archscan.report.escaping import markdown_text, text_table, wrapped

_WIDEST_LABEL = 18
_NARROW = 60


class _Row(NamedTuple):
    label: str
    text: str
    alert: bool


class Page(ABC):
    def __init__(self) -> None:
        self._title = ""
        self._sections: list[tuple[str, str, list[_Row]]] = []

    def title(self, text: str) -> None:
        self._title = text

    def section(self, heading: str, remark: str = "") -> None:
        self._sections.append((heading, remark, []))

    def row(self, label: str, text: str, *, alert: bool = False) -> None:
        """An empty label continues the row above."""
        self._sections[-1][2].append(_Row(label, text, alert))

    def rows(self, label: str, texts: Iterable[str], *, alert: bool = False) -> None:
        for number, text in enumerate(texts):
            self.row("" if number else label, text, alert=alert)

    @abstractmethod
    def render(self) -> str: ...


class TextPage(Page):
    def __init__(self, width: int, *, colour: bool) -> None:
        super().__init__()
        self._width = width
        self._colour = colour
        self._tables: dict[int, str] = {}  # By the number of their section.

    def table(self, rows: Sequence[Sequence[str]]) -> None:
        self._tables[len(self._sections) - 1] = textwrap.indent(text_table(rows), "  ")

    def render(self) -> str:
        blocks = ["\n".join(self._styled(line, "1") for line in self._wrap(self._title, 0))] if self._title else []
        labels = [len(row.label) for _, _, rows in self._sections for row in rows]
        column = max((length for length in labels if length <= _WIDEST_LABEL), default=0) + 4
        for number, (heading, remark, rows) in enumerate(self._sections):
            lines = self._wrap(f"{heading}: {remark}" if heading and remark else heading or remark, 2)
            if lines and lines[0].startswith(shown := printable(heading)):
                lines[0] = self._styled(shown, "1") + lines[0][len(shown) :]
            lines += self._tables.get(number, "").splitlines()
            blocks.append("\n".join([*lines, *(line for row in rows for line in self._row(row, column))]))
        return "\n\n".join(blocks) + "\n"

    def _row(self, row: _Row, column: int) -> list[str]:
        label = printable(row.label)
        indent = 4 if self._width < _NARROW else column
        shown = "  " + (self._styled(label, "31") if row.alert else label)
        first = max(indent, len(label) + 4)
        if first > indent and self._width >= _NARROW:
            return [shown, *self._wrap(row.text, indent, first=indent)]
        lines = self._wrap(row.text, indent, first=first) or [""]
        if len(lines[0]) > self._width and first > indent:
            return [shown, *self._wrap(row.text, indent, first=indent)]
        return [shown + lines[0][len(label) + 2 :], *lines[1:]]

    def _wrap(self, text: str, indent: int, first: int = 0) -> list[str]:
        return wrapped(text, self._width, " " * first, indent)

    def _styled(self, text: str, code: str) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if self._colour and text else text


class MarkdownPage(Page):
    def render(self) -> str:
        blocks = [f"# {markdown_text(self._title)}"] if self._title else []
        for heading, remark, rows in self._sections:
            blocks += filter(None, [heading and f"## {markdown_text(heading)}", markdown_text(remark)])
            lines: list[str] = []
            labelled = False
            for label, text, _ in rows:
                labelled = labelled or bool(label)
                lead = f"- **{markdown_text(label.strip())}** " if label else "  - " if labelled else "- "
                lines.append(lead + markdown_text(text))
            blocks += filter(None, ["\n".join(lines)])
        return "\n\n".join(blocks) + "\n"


def place_of(site: Site) -> str:
    return f"{site.path}:{site.line} {site.function}".rstrip()
