"""A study for the terminal: conclusions first, then the tables."""

from collections.abc import Iterable

from msgspec.structs import replace

from archscan.model.study import Association, Study
from archscan.model.text import printable
from archscan.report.escaping import text_table, wrapped
from archscan.report.study import content
from archscan.report.study.content import Section

_MOST_LISTED = 8
_MOST_ROWS = 30
_LEAST_NEEDED = ("Spearman", "between", "leave-one-out", "95% interval", "p")
_MARKS = {
    "*": "survives adjustment",
    "=": "same finding as the row above",
    "d": "one candidate drives it",
    "l": "sign reverses on a log scale",
    "c": "sign reverses under the other counting rule",
    "n": "unknown for some candidates",
}


def render_text(study: Study, width: int) -> str:
    blocks = [
        _wrapped(f"{study.name}: {content.headline(study)}", width),
        _bullets("Conclusions", study.summary, width),
        _bullets("Metrics named above", content.concluded_definitions(study), width),
        _bullets("Not in the analysis", content.omissions(study, _MOST_LISTED), width),
        _bullets("Notes", content.some_notes(study, _MOST_LISTED), width),
        _table(_associations(study, width), width) if content.measurable(study) else "",
        "\n".join(_wrapped(line, width, "  ") for line in content.untested(study, most=_MOST_LISTED, every=True)),
        *(_table(_shortened(section), width) for section in content.result_sections(study)),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _associations(study: Study, width: int) -> Section:
    """Gives up two decimals, then the least needed columns, until the table fits."""
    study = replace(study, associations=_repeats_beneath(study.associations))
    marks = [_marks(entry, study) for entry in content.measurable(study)]
    used = [f"{mark} {meaning}" for mark, meaning in _MARKS.items() if any(mark in each for each in marks)]
    extra = {"": marks} if used else {}
    columns = content.association_cells(study, 4) | extra
    if _width(columns) - len("  Spearman") > width:
        columns = content.association_cells(study, 2) | extra
    dropped = []
    for header in _LEAST_NEEDED:
        if header in columns and _width(columns) > width:
            del columns[header]
            dropped.append(header)
    legend = f" Marks: {'; '.join(used)}." if used else ""
    rest = f" A wider terminal or --format markdown also shows: {', '.join(dropped)}." if dropped else ""
    return content.association_section(study, columns, legend + rest)


def _repeats_beneath(entries: tuple[Association, ...]) -> tuple[Association, ...]:
    position = {entry.metric: index for index, entry in enumerate(entries)}
    return tuple(sorted(entries, key=lambda entry: position.get(entry.same_as or entry.metric, 0)))


def _marks(entry: Association, study: Study) -> str:
    applies = (
        entry.evidence == "holds",
        entry.same_as,
        entry.driver and entry.evidence in ("holds", "unadjusted"),
        "log scale" in entry.sign_depends_on,
        "counting rule" in entry.sign_depends_on,
        content.is_partly_known(entry, study),
    )
    return "".join(mark for mark, applied in zip(_MARKS, applies, strict=True) if applied)


def _width(columns: dict[str, list[str]]) -> int:
    return sum(2 + max(map(len, (header, *cells))) for header, cells in columns.items())


def _shortened(section: Section) -> Section:
    if len(section.rows) <= _MOST_ROWS:
        return section
    caption = f"The first {_MOST_ROWS} of {len(section.rows):,}; --format markdown shows all. {section.caption}"
    return replace(section, rows=section.rows[:_MOST_ROWS], caption=caption)


def _table(section: Section, width: int) -> str:
    rows = [[printable(cell) for cell in row] for row in (section.headers, *section.rows)]
    room = max(40, width - 2 - sum(2 + max(map(len, column)) for column in list(zip(*rows, strict=True))[1:]))
    grid = text_table(
        [[name if len(name) <= room else name[: room - 3] + "...", *rest] for name, *rest in rows], section.words
    )
    lines = [f"  {line}".rstrip() for line in grid.split("\n")]
    return "\n".join([section.title, *lines, _wrapped(section.caption, width, "  ")])


def _bullets(title: str, lines: Iterable[str], width: int) -> str:
    bullets = [_wrapped(line, width, "  - ") for line in lines]
    return "\n".join([title, *bullets]) if bullets else ""


def _wrapped(text: str, width: int, indent: str = "") -> str:
    return "\n".join(wrapped(text, width, indent))
