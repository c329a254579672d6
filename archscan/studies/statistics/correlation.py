"""Plain, partial and intraclass correlation. NaN stands for a value that is not defined."""

import math

import numpy as np
from numpy.typing import NDArray

from archscan.model.study import VarianceSplit

Floats = NDArray[np.float64]
Labels = NDArray[np.intp]  # Group numbers from 0, with none skipped.

# A column that keeps less than this share of its variance holds only rounding error.
NEGLIGIBLE = 1e-10


def is_constant(values: Floats) -> bool:
    return len(values) == 0 or bool(np.ptp(values) <= 1e-12 * np.abs(values).max())


def standardized(values: Floats) -> Floats:
    """Centred and of unit length, or all zero if constant."""
    if is_constant(values):
        return np.zeros_like(values)
    centred: Floats = values / np.abs(values).max()
    centred -= centred.mean()
    return centred / math.sqrt(centred @ centred)


def control_basis(controls: Floats) -> Floats:
    """Orthonormal columns that span the intercept and the controls, less any that repeat others."""
    rows = len(controls)
    design = np.column_stack([np.full(rows, rows**-0.5), *map(standardized, controls.T)])
    basis, lengths, _ = np.linalg.svd(design, full_matrices=False)
    kept: Floats = basis[:, lengths**2 > NEGLIGIBLE]
    return kept


def residual(values: Floats, basis: Floats) -> Floats:
    """What the basis leaves unexplained, at unit length; all zero if it leaves nothing."""
    left = standardized(values)
    left = left - basis @ (basis.T @ left)
    square = float(left @ left)
    return left / math.sqrt(square) if square > NEGLIGIBLE else np.zeros_like(left)


def cosine(x: Floats, y: Floats) -> float:
    """The correlation of two standardized columns or residuals."""
    return max(-1.0, min(1.0, float(x @ y))) if x.any() and y.any() else math.nan


def pearson(x: Floats, y: Floats) -> float:
    """Over the rows where both are known. Two points always lie on a line, so it needs three."""
    known = ~np.isnan(x) & ~np.isnan(y)
    return cosine(standardized(x[known]), standardized(y[known])) if known.sum() >= 3 else math.nan


def spearman(x: Floats, y: Floats) -> float:
    return pearson(_ranks(x), _ranks(y))


def _ranks(values: Floats) -> Floats:
    # scipy.stats.rankdata does the same, but importing it takes longer than a whole study.
    _, position, ties = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Floats = (np.cumsum(ties) - (ties - 1) / 2)[position]
    return ranks


def partial(x: Floats, y: Floats, controls: Floats) -> float:
    known = ~np.isnan(np.column_stack([x, y, controls])).any(axis=1)
    if not known.any() or known.sum() < (basis := control_basis(controls[known])).shape[1] + 2:
        return math.nan
    return cosine(residual(x[known], basis), residual(y[known], basis))


def indicators(levels: list[Labels], rows: int) -> Floats:
    """A column for each level of each fixed effect. A negative level is unknown."""
    blocks = (np.where(each[:, None] < 0, np.nan, each[:, None] == np.unique(each)) for each in levels)
    return np.column_stack([np.empty((rows, 0)), *blocks])


def group_sums(values: Floats, groups: Labels) -> Floats:
    """Sums over the first axis, one for each group."""
    sums = np.zeros((groups.max() + 1, *values.shape[1:]))
    np.add.at(sums, groups, values)
    return sums


def undo_leverage(basis: Floats, values: Floats, groups: Labels) -> Floats:
    """Each group's rows of `values`, times the pseudo-inverse of its block of I - H.

    By Woodbury's identity that gives any fit without the group, at a cost that many fixed effects hardly raise.
    """
    sizes, order, scaled = np.bincount(groups), np.argsort(groups, kind="stable"), values.copy()
    for size in np.unique(sizes):
        rows = order[(np.cumsum(sizes) - sizes)[sizes == size, None] + np.arange(size)]
        axes, lengths, _ = np.linalg.svd(basis[rows], full_matrices=False)
        spare = 1 - lengths**2
        gains = 1 / np.where(spare > NEGLIGIBLE, spare, np.inf) - 1
        scaled[rows] += axes @ (gains[:, :, None] * (axes.transpose(0, 2, 1) @ values[rows]))
    return scaled


def leave_one_out(x: Floats, y: Floats, basis: Floats, groups: Labels) -> Floats:
    """The partial correlation of two residuals without each group in turn."""
    pair = np.column_stack([x, y])
    left = pair.T @ pair - group_sums(pair[:, :, None] * undo_leverage(basis, pair, groups)[:, None, :], groups)
    defined = (left[:, 0, 0] > NEGLIGIBLE) & (left[:, 1, 1] > NEGLIGIBLE)
    defined &= len(x) - np.bincount(groups) >= basis.shape[1] + 2
    scale = np.sqrt(np.where(defined, left[:, 0, 0] * left[:, 1, 1], np.nan))
    correlations: Floats = np.clip(left[:, 0, 1] / scale, -1, 1)
    return correlations


def log_scale(values: Floats) -> Floats:
    """The logarithm, of 1 + x where there are zeros. A column with negative values stays as it is."""
    known = values[~np.isnan(values)]
    if len(known) == 0 or known.min() < 0:
        return values
    return np.log(values) if known.min() > 0 else np.log1p(values)


def rounded(value: float) -> float | None:
    """Twelve digits, so that the last bits of one machine's arithmetic do not show in a saved study."""
    return None if math.isnan(value) else float(f"{value:.12g}") + 0.0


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
