"""Tells which rows of a study are about the same tree."""

from collections import Counter
from collections.abc import Hashable, Iterable

import numpy as np

from archscan.model.data import metric_definitions
from archscan.studies.observations import Observation
from archscan.studies.statistics.correlation import Floats, Labels

_ENOUGH_METRICS = 3
_FINE = 5  # Distinct values. Fewer may be no more than flags that go together.
_BEYOND_CHANCE = 5  # Times as many equal pairs of rows as chance would give.


def numbered(keys: Iterable[Hashable]) -> Labels:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.intp)


def trees_by_content(rows: list[Observation]) -> Labels:
    """Metrics count too, since a file that is no module, such as a manifest, can change them."""
    scans = (row.candidate.measured for row in rows)
    return numbered(scan and (scan.content, *scan.metrics.values()) for scan in scans)


def trees_by_metrics(rows: list[Observation], columns: dict[str, Floats]) -> Labels:
    """In a table, one name is one tree, and so are names whose metrics are equal."""
    names = numbered(row.candidate.name for row in rows)
    firsts = np.unique(names, return_index=True)[1]
    # What differs under one name, such as the cost of a run, does not describe the tree.
    traits = {
        key: column[firsts]
        for key, column in columns.items()
        if np.array_equal(column, column[firsts][names], equal_nan=True) and len(_distinct(column)) > 1
    }
    own = [traits[key] for key in traits if key in metric_definitions()]
    chosen = own if len(own) >= _ENOUGH_METRICS else _agreeing(list(traits.values()))
    if not chosen:
        return names
    trees = numbered(name if np.isnan(row).all() else row.tobytes() for name, row in enumerate(np.column_stack(chosen)))
    return trees[names] if _are_repeats(trees, chosen) else names


def _agreeing(columns: list[Floats]) -> list[Floats]:
    """Copies of a tree tie in its metrics, fine ones too, and not in a run's cost or seed. Those are left out."""
    for column in sorted(columns, key=lambda each: -len(_distinct(each))):
        _, firsts, ties = np.unique(column, return_index=True, return_inverse=True)
        copies = np.flatnonzero((firsts[ties] != np.arange(len(column))) & ~np.isnan(column))
        same = [each for each in columns if 2 * (each[copies] == each[firsts[ties[copies]]]).sum() > len(copies)]
        if min(len(same), len(copies)) >= _ENOUGH_METRICS and len(firsts) >= _FINE and 2 * len(same) >= len(columns):
            return same
    return columns


def _are_repeats(trees: Labels, columns: list[Floats]) -> bool:
    """Different trees tie by chance where a table has only a few coarse metrics."""
    expected = len(trees) * (len(trees) - 1) / 2
    for values in map(_distinct, columns):
        step = 1 if (values % 1 == 0).all() else np.diff(values).min()
        expected /= float(np.ptp(values)) / float(step) + 1
    return sum(size * (size - 1) / 2 for size in Counter(trees.tolist()).values()) >= _BEYOND_CHANCE * expected


def _distinct(column: Floats) -> Floats:
    return np.unique(column[~np.isnan(column)])
