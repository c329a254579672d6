"""How much of a column's variance lies between groups."""

import numpy as np

from archscan.model.study import VarianceSplit
from archscan.studies.statistics.correlation import Floats, Labels, is_constant, standardized


def split_variance(values: Floats, groups: Labels) -> VarianceSplit | None:
    """One-way analysis of variance. None unless there are several groups and some repeat."""
    sizes = np.bincount(groups)
    rows, count = len(values), len(sizes)
    if count < 2 or count == rows or is_constant(values):
        return None
    between = min(1.0, float((np.bincount(groups, standardized(values)) ** 2 / sizes).sum()))
    square_between, square_within = between / (count - 1), (1 - between) / (rows - count)
    typical_size = float(rows - sizes @ sizes / rows) / (count - 1)
    icc = (square_between - square_within) / (square_between + (typical_size - 1) * square_within)
    return VarianceSplit(between=round(between, 12), within=round(1 - between, 12), icc=round(icc, 12))
