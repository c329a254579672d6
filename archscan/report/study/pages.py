"""A study as a page: conclusions first, then the tables. A terminal gets what fits, and a document everything."""

from msgspec.structs import replace

from archscan.model.study import Association, Study
from archscan.report.page import Page, Table
from archscan.report.study import content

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


def screen(study: Study, width: int) -> Page:
    page = Page(f"{study.name}: {content.headline(study)}")
    page.bullets("Conclusions", study.summary)
    page.bullets("Metrics named above", content.concluded_definitions(study))
    page.bullets("Not in the analysis", content.omissions(study, _MOST_LISTED))
    page.bullets("Notes", content.some_notes(study, _MOST_LISTED))
    page.table(_associations(study, width))
    page.bullets("Not tested", content.untested(study, most=_MOST_LISTED, every=True))
    for table in content.result_sections(study):
        cut = f"The first {_MOST_ROWS} of {len(table.rows):,}; --format markdown shows all. " * (
            len(table.rows) > _MOST_ROWS
        )
        page.table(table._replace(rows=table.rows[:_MOST_ROWS], caption=cut + table.caption))
    return page


def document(study: Study, digits: int) -> Page:
    page, entries = Page(f"Study of {study.name}"), content.measurable(study)
    page.section("", content.headline(study) + ".")
    page.bullets("Conclusions", study.summary)
    page.table(content.association_section(study, content.association_cells(study, digits)))
    remarks = ((entry.metric, content.remarks(entry, study)) for entry in entries)
    page.bullets("Remarks", [f"{metric}: {'; '.join(said)}." for metric, said in remarks if said])
    for table in content.result_sections(study):
        page.table(table)
    page.bullets("Not in the analysis", content.omissions(study) + content.untested(study))
    page.bullets("Metrics", content.definitions(study, entries))
    page.bullets("Notes", study.notes)
    page.bullets("Provenance", content.provenance_lines(study))
    return page


def _associations(study: Study, width: int) -> Table:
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
