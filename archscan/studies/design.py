"""Decides what is held equal, what counts as one observation, and which observations are independent."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from archscan.model.errors import UsageError
from archscan.model.study import StudyOptions
from archscan.studies.observations import Observation
from archscan.studies.reading import names
from archscan.studies.statistics.correlation import Floats, Labels, group_sums
from archscan.studies.trees import numbered


@dataclass(slots=True, kw_only=True)
class Design:
    trees: Labels  # Each of these has an item for each row.
    groups: list[str | None]
    parents: list[int | None]  # Empty unless changes are studied.
    parent_column: str | None
    fixed_effects: list[str]


@dataclass(slots=True, kw_only=True)
class Units:
    """The observations that are tested: one for each tree, or each change, at each level of the fixed effects."""

    firsts: Labels  # The first row of each.
    sizes: Labels
    columns: dict[str, Floats]
    other_counting: dict[str, Floats]
    levels: list[Labels]  # For each fixed effect; -1 is unknown.
    trees: Labels
    groups: Labels
    group_names: list[str | None]  # For each unit.


def choose_design(
    rows: list[Observation], trees: Labels, text_controls: list[str], run_columns: set[str], options: StudyOptions
) -> Design:
    keys = list(dict.fromkeys(key for row in rows for key in row.labels))
    asked = names.find_named(keys, options.group) if options.group != "none" else None
    parent = names.find_named(keys, options.parent)
    if options.parent and not parent:
        raise UsageError(f"--parent: no candidate has a value in {options.parent!r}. Choose another column.")
    models = [key for spelling in names.GROUP for key in keys if names.loose(key) == spelling]
    candidates = [row.candidate.name for row in rows]
    runs = []
    for key in (key for key in keys if key != parent):
        levels = [row.labels.get(key) for row in rows]
        is_run = (key in run_columns or names.loose(key) in names.ABOUT) and key != asked
        # Builders may now and then write the same tree. Where that is the rule, the model ran the trees.
        ran_them = names.loose(key) in names.MODEL and not parent and _share_mixed(trees.tolist(), levels) >= 0.5
        crosses = is_run or ran_them or _share_mixed(candidates, levels) > 0
        if crosses and len(set(levels)) > 1 and _share_mixed(levels, trees.tolist()) >= 0.5:
            runs.append(key)
    fixed = list(dict.fromkeys([*text_controls, *runs]))
    grouping = [asked] if asked and asked not in runs else [key for key in models if key not in fixed]
    groups = [None if options.group == "none" else _group(row, grouping, is_asked=bool(asked)) for row in rows]
    parents = _parents(rows, parent, runs) if parent else []
    if parent:
        groups = [(asked and groups[root]) or candidates[root] for root in _roots(rows, parents)]
    elif runs and _share_mixed(trees.tolist(), range(len(rows))) >= 0.5:
        firsts = np.unique(trees, return_index=True)[1]
        groups = [group or candidates[firsts[tree]] for group, tree in zip(groups, trees, strict=True)]
    spellings: dict[str, str] = {}
    if not parent:
        groups = [group and spellings.setdefault(group.casefold(), group) for group in groups]
    return Design(trees=trees, groups=groups, parents=parents, parent_column=parent, fixed_effects=fixed)


def _group(row: Observation, columns: list[str], *, is_asked: bool) -> str | None:
    said = next((row.labels[key] for key in columns if key in row.labels), None)
    return (said or row.candidate.group) if is_asked else (row.candidate.group or said)


def _share_mixed(kinds: Sequence[Hashable], values: Sequence[Hashable]) -> float:
    """The share of rows whose kind comes with more than one value."""
    variety = Counter(kind for kind, _ in set(zip(kinds, values, strict=True)))
    return sum(variety[kind] > 1 for kind in kinds) / len(kinds)


def form_units(
    rows: list[Observation], design: Design, columns: dict[str, Floats], other_counting: dict[str, Floats]
) -> Units:
    pairs = [(row, parent) for row, parent in enumerate(design.parents) if parent is not None]
    if design.parents and not pairs:
        raise UsageError(
            f"--parent: no value of {design.parent_column!r} names a candidate that has results. Check it."
        )
    members, parents = np.array(pairs).T if pairs else (np.arange(len(rows)), None)
    trees = (
        design.trees if parents is None else numbered(zip(design.trees[parents], design.trees[members], strict=True))
    )
    labels = [[rows[row].labels.get(key) for row in members] for key in design.fixed_effects]
    units = numbered(zip(trees, *labels, strict=True))
    firsts = np.unique(units, return_index=True)[1]

    def means(column: Floats) -> Floats:
        values = column if parents is None else column[members] - column[parents]
        counts = np.bincount(units, ~np.isnan(values))
        return group_sums(np.nan_to_num(values), units) / np.where(counts > 0, counts, np.nan)

    # A tree that several groups hold is no evidence about any one of them, so it stands alone.
    held_by = defaultdict(set)
    for tree, row in zip(trees, members, strict=True):
        held_by[tree].add(design.groups[row])
    owners = [next(iter(held_by[tree])) if len(held_by[tree]) == 1 else None for tree in trees[firsts]]
    return Units(
        firsts=members[firsts],
        sizes=np.bincount(units),
        columns={key: means(column) for key, column in columns.items()},
        other_counting={key: means(column) for key, column in other_counting.items()},
        levels=[np.where([text is None for text in each], -1, numbered(each))[firsts] for each in labels],
        trees=trees[firsts],
        groups=numbered(owner or tree for owner, tree in zip(owners, trees[firsts].tolist(), strict=True)),
        group_names=owners,
    )


def _parents(rows: list[Observation], column: str, runs: list[str]) -> list[int | None]:
    """A change is only measured against a parent that has the same values in the columns `runs`."""
    by_name = defaultdict(list)
    for index, row in enumerate(rows):
        for name in {row.candidate.name, *row.candidate.aliases, *row.candidate.parts.values()}:
            by_name[name, *map(row.labels.get, runs)].append(index)

    def parent(index: int, row: Observation) -> int | None:
        said, parts = row.labels.get(column, ""), list(row.candidate.parts.values())
        # pandas writes 3 as 3.0 in a column with gaps. A parent's name shares its other parts with the child's.
        for text in (said, said.removesuffix(".0")):
            for name in (
                *("/".join([*parts[:at], text, *parts[at + 1 :]]) for at in reversed(range(len(parts)))),
                text,
            ):
                if len(found := by_name.get((name, *map(row.labels.get, runs)), [])) == 1:
                    return None if found == [index] else found[0]
        return None

    return [parent(index, row) for index, row in enumerate(rows)]


def _roots(rows: list[Observation], parents: list[int | None]) -> list[int]:
    roots: dict[int, int] = {}
    for start in range(len(rows)):
        path, index = {start}, start
        while index not in roots and (above := parents[index]) is not None:
            if above in path:
                raise UsageError(
                    f"{rows[above].where}: {rows[above].candidate.name!r} descends from itself. Check --parent."
                )
            path.add(index := above)
        roots |= dict.fromkeys(path, roots.get(index, index))
    return [roots[index] for index in range(len(rows))]
