"""A page of titled sections, for a terminal or as Markdown. It escapes all that it is given."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from archscan.model.evidence import Site
from archscan.model.text import printable
from archscan.report.escaping import markdown_table, markdown_text, text_table, wrapped

_WIDEST_LABEL = 18
_NARROW = 60
_BLOCK_START = re.compile(r"^(\d+(?=[.)])|(?=[-+]))")


class Table(NamedTuple):
    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    words: Sequence[int] = (0,)  # The columns that are aligned left.


class Section(NamedTuple):
    heading: str
    remark: str
    rows: list[tuple[str, str, bool]]  # A label, a text, and whether to alert.
    bullets: Sequence[str] = ()
    table: Table | None = None


@dataclass
class Page:
    title: str = ""
    sections: list[Section] = field(default_factory=list)

    def section(self, heading: str, remark: str = "") -> None:
        self.sections.append(Section(heading, remark, []))

    def row(self, label: str, text: str, *, alert: bool = False) -> None:
        """An empty label continues the row above."""
        self.sections[-1].rows.append((label, text, alert))

    def rows(self, label: str, texts: Iterable[str], *, alert: bool = False) -> None:
        for number, text in enumerate(texts):
            self.row("" if number else label, text, alert=alert)

    def bullets(self, heading: str, lines: Sequence[str]) -> None:
        if lines:
            self.sections.append(Section(heading, "", [], lines))

    def table(self, table: Table) -> None:
        if table.rows:
            self.sections.append(Section(table.title, "", [], table=table))

    def as_text(self, width: int, *, colour: bool = False) -> str:
        def styled(text: str, code: int | None) -> str:
            return f"\x1b[{code}m{text}\x1b[0m" if colour and code and text else text

        blocks = [[styled(line, 1) for line in wrapped(self.title, width)]]
        labels = [len(label) for section in self.sections for label, _, _ in section.rows]
        indent = 4 + max((length for length in labels if length <= _WIDEST_LABEL and width >= _NARROW), default=0)
        for heading, remark, rows, bullets, table in self.sections:
            lines = wrapped(": ".join(filter(None, [heading, remark])), width, indent=2)
            if lines and lines[0].startswith(shown := printable(heading)):
                lines[0] = styled(shown, 1) + lines[0][len(shown) :]
            lines += (line for bullet in bullets for line in wrapped(bullet, width, "  - "))
            lines += _grid(table, width) if table else ()
            for label, text, alert in rows:
                label = printable(label)
                first, *rest = _beside(len(label) + 4, text, width, indent)
                lines += ["  " + styled(label, 31 if alert else None) + first[len(label) + 2 :], *rest]
            blocks.append(lines)
        return "\n\n".join("\n".join(lines) for lines in blocks if lines) + "\n"

    def as_markdown(self) -> str:
        blocks = [self.title and f"# {markdown_text(self.title)}"]
        for heading, remark, rows, bullets, table in self.sections:
            lines, labelled = ["- " + _BLOCK_START.sub(r"\1\\", markdown_text(line)) for line in bullets], False
            for label, text, _ in rows:
                labelled = labelled or bool(label)
                lead = f"- **{markdown_text(label.strip())}** " if label else "  - " if labelled else "- "
                lines.append(lead + markdown_text(text))
            blocks += [heading and f"## {markdown_text(heading)}", markdown_text(remark), "\n".join(lines)]
            blocks += [markdown_table(table.headers, table.rows), markdown_text(table.caption)] if table else []
        return "\n\n".join(filter(None, blocks)) + "\n"


def _beside(label_width: int, text: str, width: int, indent: int) -> list[str]:
    """The lines of a row's text, with room for its label. A label that leaves too little has its line to itself."""
    lines = wrapped(text, width, " " * max(indent, label_width), indent) or [""]
    if label_width > indent and (width >= _NARROW or len(lines[0]) > width):
        return ["", *wrapped(text, width, " " * indent)]
    return lines


def _grid(table: Table, width: int) -> Iterator[str]:
    """The names in the first column give way to the figures."""
    rows = [[printable(cell) for cell in row] for row in (table.headers, *table.rows)]
    room = max(40, width - 2 - sum(2 + max(map(len, column)) for column in list(zip(*rows, strict=True))[1:]))
    cut = [[name if len(name) <= room else name[: room - 3] + "...", *rest] for name, *rest in rows]
    yield from (f"  {line}".rstrip() for line in text_table(cut, table.words).split("\n"))
    yield from wrapped(table.caption, width, "  ")


def place_of(site: Site) -> str:
    return f"{site.path}:{site.line} {site.function}".rstrip()
