"""Finds out which candidate, and which group, each row or report is about."""

import re
from collections import Counter
from collections.abc import Iterable

from archscan.model.errors import UsageError
from archscan.model.study import StudyOptions
from archscan.model.text import listed
from archscan.studies.reading import names
from archscan.studies.reading.entries import Entry
from archscan.studies.reading.numbers import is_absent, is_numeric
from archscan.studies.reading.receipts import bare_digest
from archscan.studies.reading.request import Request
from archscan.studies.reading.table import Table, cell_text

OVERALL = re.compile(r"(grand )?totals?|sum|mean|average|avg|median|overall|合计|总计|平均值?", re.IGNORECASE)
_SPREAD = r"st(d|andard)?|(std?)?dev(iation)?|(std)?err(or)?|sd|sem?|var(iance)?|min(imum)?|max(imum)?|count|标准差"
_SUMMARY_ROW = re.compile(rf"\W*(({OVERALL.pattern}|{_SPREAD})\b\W*)+", re.IGNORECASE)


def naming_columns(table: Table, parts: dict[str, str], request: Request) -> dict[str, str]:
    """The column for each part of a candidate's name. The part "" is the whole name."""
    asked = [names.find_named(table.columns, name) for name in names.split(request.options.candidate)]
    keys = list(filter(None, asked)) if all(asked) else []
    if request.is_source:
        own = None if keys else _name_column(table, request, taken=set(parts))
        keys += [own] if own and not set(table.texts(own)) <= set(parts.values()) else []
        return {key: key for key in (*parts, *keys)}
    present = {part: key for part in request.known_parts if (key := names.find_named(table.columns, part))}
    if len(keys) > 1 and not set(keys) <= set(present.values()):
        return dict(zip(request.known_parts if len(keys) == len(request.known_parts) else keys, keys, strict=True))
    if present and len(present) == len(request.known_parts):
        return present
    found = present | _stand_in(table, request, present, [key for key in keys if key not in present.values()])
    return {part: found[part] for part in (*request.known_parts, "") if part in found}


def _stand_in(table: Table, request: Request, present: dict[str, str], asked: list[str]) -> dict[str, str]:
    """The column that holds the rest of the names: by its header if that is clear, or else by its values."""
    headed = asked[0] if asked else _name_column(table, request, taken=set(present.values()))
    sought = {part: values for part, values in request.known_parts.items() if part not in present}
    sought |= {} if present else {"": set(request.known)}

    def best(keys: list[str]) -> dict[str, str]:
        hits = {
            (part, key): len(sought[part] & set(map(cell_text, set(table.columns[key]))))
            for key in keys
            for part in sought
        }
        return dict([max(hits, key=hits.__getitem__)]) if any(hits.values()) else {}

    if found := best([headed] if headed else []):
        return found
    taken = {*present.values(), names.find_named(table.columns, request.options.parent)}
    others = [] if asked or names.loose(headed or "") in names.CANDIDATE else list(table.columns)
    words = [key for key in others if key not in taken and not describes_case(key) and not is_numeric(table, key)]
    return best(words) or ({"": headed} if headed and not present else {})


def describes_case(key: str) -> bool:
    return names.loose(key) in names.CASE + names.TASK + names.CATEGORY + names.GATES


def _name_column(table: Table, request: Request, taken: set[str]) -> str | None:
    keys = [key for key in table.columns if key not in taken and key != names.column_key(request.options.code or "")]
    if stated := names.find(keys, names.CANDIDATE):
        return stated
    group = group_column(table, request.options)
    first = [key for key in keys[:1] if not describes_case(key)]
    weak = [key for key in keys if names.loose(key) in names.WEAK_CANDIDATE and key != group]
    # Beside `model`, a `build` column of 1, 2, 3 names nothing.
    unique = [key for key in (*weak, *first) if len(set(table.texts(key))) == len(table.places)]
    return (
        names.find([key for key in weak if key in unique or not group], names.WEAK_CANDIDATE)
        or names.find([key for key in weak if not is_numeric(table, key)], names.HARNESS)
        or names.find(keys, names.DIGEST)
        or next((key for key in first if key in unique and len(table.places) > 1 and not is_numeric(table, key)), None)
        or names.find(keys, names.GROUP)
        or (group if group in keys else None)
    )


def group_column(table: Table, options: StudyOptions) -> str | None:
    if options.group is None or options.group == "none":
        return table.find(names.GROUP)
    return names.find_named(table.columns, options.group)


def without_totals(table: Table, name: str, request: Request) -> Table:
    """Drops the totals that end a table."""
    first = next(iter(table.columns.values()))  # Where a spreadsheet writes the word.
    labels = [own or cell_text(other) for own, other in zip(table.texts(name), first, strict=True)]
    end = len(labels)
    while (
        end > 1
        and _SUMMARY_ROW.fullmatch(last := labels[end - 1])
        and labels.count(last) == 1
        and not request.is_name(last)
    ):
        end -= 1
    if end == len(labels):
        return table
    return table.only(range(end), f"{table.where(end)}: {listed(labels[end:])} was skipped as a summary, no candidate.")


def label_rows(
    table: Table, own: str, naming: dict[str, str], labels: Iterable[str], request: Request, *, shared: bool
) -> list[Entry]:
    """Each row's empty entry, which may be `shared` by all the rows with the same name and labels.

    Without `naming` columns, all rows are about the candidate `own`.
    """
    tested = [(key, each) for each in request.conditions if (key := names.find_named(table.columns, each.column))]
    texts = {key: table.texts(key) for key in (*naming.values(), *labels, *(key for key, _ in tested))}
    digests = table.texts(table.find(names.DIGEST))
    entries: dict[object, Entry] = {}
    rows = []
    for row, digest in enumerate(digests):
        parts = {part: texts[key][row] for part, key in naming.items()}
        said = {key: "" if is_absent(text := texts[key][row]) and text.lower() != "none" else text for key in labels}
        failed = next((each.column for key, each in tested if not each.keeps(texts[key][row])), None)
        identity = (*parts.values(), *said.values(), digest, failed) if shared else row
        if identity not in entries:
            if "" in parts.values() and not failed and not request.options.code:
                raise UsageError(
                    f"{table.where(row)}: the column {next(naming[part] for part in parts if not parts[part])!r} is "
                    "empty, so the row names no candidate. "
                    "Fill it in, delete the row, or choose another column with --candidate."
                )
            entries[identity] = Entry(
                name="/".join(parts.values()) if naming else own,
                where=table.where(row),
                parts={} if "" in parts else parts,
                labels=said,
                tested=frozenset(each.column for _, each in tested),
                dropped_by=failed,
                digest=bare_digest(digest),
            )
        rows.append(entries[identity])
    return rows


def number_builds(entries: list[Entry], options: StudyOptions) -> list[str]:
    """With only a `model` column, repeats are builds of one model if they are the rule, and else a mistake."""
    sizes = Counter(entry.name for entry in entries)
    repeated = sum(size > 1 for size in sizes.values())
    if not repeated or options.duplicates != "refuse" or (2 * repeated < len(sizes) and options.group is None):
        return []
    seen: Counter[str] = Counter()
    for entry in entries:
        seen[entry.name] += 1
        entry.name = f"{entry.name} #{seen[entry.name]}"
    return ["Rows with the same model were read as separate builds of it, and numbered in order."]
