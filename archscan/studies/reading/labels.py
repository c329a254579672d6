"""Finds out which candidate, and which group, each row or report is about."""

import re
from collections import Counter
from pathlib import Path

from archscan.model.errors import UsageError
from archscan.model.study import StudyOptions
from archscan.model.study_text import listed
from archscan.studies.reading import names
from archscan.studies.reading.entries import Entry, Results
from archscan.studies.reading.numbers import NumberReader, is_absent
from archscan.studies.reading.receipts import bare_digest
from archscan.studies.reading.table import Table, cell_text

SUMMARY_ROW = re.compile(r"(grand )?totals?|sum|mean|average|avg|median|overall|合计|总计|平均值?", re.IGNORECASE)
_REPORT_WORD = r"(junit|pytest|tests?|results?|reports?|scores?|output)"
_DECORATION = re.compile(rf"^{_REPORT_WORD}[-_.]|[-_.]{_REPORT_WORD}$", re.IGNORECASE)
_GENERIC_FILE = re.compile(rf"({_REPORT_WORD}|[-_.])*|TEST-.*\..*", re.IGNORECASE)


def named_after(path: Path, titles: tuple[str, ...] = ()) -> Entry:
    """For a file that holds one candidate's results. It may go by the file's name, a folder's, or a title in it."""
    stem = names.clean(path.stem)
    folders = [names.clean(folder.name) for folder in path.absolute().parents][:4]
    return Entry(
        name=folders[0] if _GENERIC_FILE.fullmatch(stem) else stem,
        where=str(path),
        aliases=(stem, _DECORATION.sub("", stem), folders[0], *titles, *folders[1:]),
    )


def group_column(table: Table, options: StudyOptions) -> str | None:
    if options.group is None or options.group == "none":
        return names.find(table.columns, names.GROUP)
    return names.find_named(table.columns, options.group)


def name_column(table: Table, options: StudyOptions) -> str | None:
    asked = names.find_named(table.columns, options.candidate) if options.candidate else None
    if stated := asked or names.find(table.columns, names.CANDIDATE):
        return stated
    group = group_column(table, options)
    first = [key for key in list(table.columns)[:1] if names.loose(key) not in names.CASE + names.TASK]
    weak = [key for key in table.columns if names.loose(key) in names.WEAK_CANDIDATE and key != group]
    # Beside `model`, a `build` column of 1, 2, 3 names nothing.
    unique = [key for key in (*weak, *first) if len(set(table.texts(key))) == len(table.places)]
    numbers = NumberReader(table, options.decimal)
    return (
        names.find([key for key in weak if key in unique or not group], names.WEAK_CANDIDATE)
        or names.find(table.columns, names.DIGEST)
        or next((key for key in first if key in unique and len(table.places) > 1 and not numbers.is_numeric(key)), None)
        or names.find(table.columns, names.GROUP)
        or group
    )


def without_trimmings(table: Table, name: str) -> Table:
    """Drops a row of units below the header, and the totals that end a table."""
    top = "".join(cell_text(cells[0]) for cells in table.columns.values())
    if len(table.places) > 1 and not cell_text(table.columns[name][0]) and re.fullmatch(r"[^\d]*[%(\[][^\d]*", top):
        table = table.only(range(1, len(table.places)), f"{table.where(0)} was skipped as a row of units.")
    first = table.texts(next(iter(table.columns)))  # Where a spreadsheet writes the word.
    labels = [own or other for own, other in zip(table.texts(name), first, strict=True)]
    end = len(labels)
    while end > 1 and SUMMARY_ROW.fullmatch(labels[end - 1].rstrip(":")) and labels.count(labels[end - 1]) == 1:
        end -= 1
    if end == len(labels):
        return table
    return table.only(range(end), f"{table.where(end)}: {listed(labels[end:])} was skipped as a summary, no candidate.")


def label_rows(table: Table, path: Path, name: str | None, group: str | None, *, shared: bool) -> list[Entry]:
    """Each row's empty entry, which may be `shared` by all the rows of one candidate.

    Without a `name` column, all rows are about the candidate that the file is named for.
    """
    own = named_after(path)
    candidates = table.texts(name) if name else [own.name] * len(table.places)
    groups, digests = table.texts(group), table.texts(names.find(table.columns, names.DIGEST))
    if name and "" in candidates:
        raise UsageError(
            f"{table.where(candidates.index(''))}: the column {name!r} is empty, so the row names no candidate. "
            "Fill it in, delete the row, or choose another column with --candidate."
        )
    entries: dict[object, Entry] = {}
    rows = []
    for row, labels in enumerate(zip(candidates, groups, digests, strict=True)):
        key = labels if shared else row
        if key not in entries:
            entries[key] = Entry(
                name=candidates[row],
                where=table.where(row),
                aliases=() if name else own.aliases,
                group=None if is_absent(groups[row]) else groups[row],
                digest=bare_digest(digests[row]),
            )
        rows.append(entries[key])
    return rows


def number_builds(results: Results, options: StudyOptions) -> None:
    """With only a `model` column, repeats are builds of one model if they are the rule, and else a mistake."""
    sizes = Counter(entry.name for entry in results.entries)
    repeated = sum(size > 1 for size in sizes.values())
    if not repeated or options.duplicates != "refuse" or (2 * repeated < len(sizes) and options.group is None):
        return
    seen: Counter[str] = Counter()
    for entry in results.entries:
        seen[entry.name] += 1
        entry.name = f"{entry.name} #{seen[entry.name]}"
    results.notes.append("Rows with the same model were read as separate builds of it, and numbered in order.")
