"""P-values and intervals for a partial correlation. docs/study.md has the formulas."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri, stdtr

from archscan.model.record import Record
from archscan.model.study import SIGNIFICANCE, Interval
from archscan.studies.statistics.correlation import (
    NEGLIGIBLE,
    Floats,
    Labels,
    cosine,
    group_sums,
    split_variance,
    undo_leverage,
)

_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(48)
_SINE_SQUARES = np.sin((_NODES + 1) * math.pi / 4) ** 2

_ALMOST_ONE = 1 - 1e-15
_COUPLED_GROUPS = 200  # Lighter groups than these barely covary, and an eigenproblem's cost is cubic.
# Unusual groups may be noisier too, and a few groups cannot show it. So a group's variance is taken to rise by this
# share for each squared standard deviation that its metric lies from the expected.
_EXTRA_NOISE = 0.25


class NormalRatio:
    """Student's t, generalised: the distribution of N / sqrt(sum(weights * Z**2)).

    N and the independent Z are standard normal. `shares` are the squared correlations of N with each Z.
    """

    def __init__(self, weights: Floats, shares: Floats) -> None:
        self._weights = np.append(weights, 0.0)  # One more Z carries the rest of N.
        self._shares = np.append(shares, max(1 - float(shares.sum()), 1e-9))

    def tail(self, t: float) -> float:
        """P(|ratio| > |t|), which is the chance that the form N**2 - t**2 * sum(...) is positive.

        The form has one positive eigenvalue, so Craig's integral for the normal tail applies. The
        product over its other eigenvalues comes from the matrix determinant lemma.
        """
        diagonal = t * t * self._weights
        positive = self._positive_eigenvalue(diagonal)
        scales = positive * _SINE_SQUARES[:, None]
        rank_one = (scales * self._shares / ((scales + diagonal) * (positive + diagonal))).sum(axis=1)
        log_products = np.log1p(diagonal / scales).sum(axis=1) + np.log(rank_one)
        return min(1.0, float(_NODE_WEIGHTS @ np.exp(-log_products / 2)) / 2)

    def _positive_eigenvalue(self, diagonal: Floats) -> float:
        """Where sum(shares / (value + diagonal)) is 1, by Newton's method on its reciprocal, which is concave."""
        value, step = float(self._shares[-1]), math.inf
        while step > 1e-12 * value:
            terms = self._shares / (value + diagonal)
            total = float(terms.sum())
            step = total * (total - 1) / float((terms / (value + diagonal)).sum())
            value += step
        return value

    def critical_value(self) -> float:
        low, high = 1e-4, 1e4
        for _ in range(32):
            middle = math.sqrt(low * high)
            low, high = (middle, high) if self.tail(middle) > SIGNIFICANCE else (low, middle)
        return high

    def degrees_of_freedom(self) -> float:
        """Satterthwaite's: about how many groups inform the denominator."""
        return float(self._weights.sum() ** 2 / (self._weights @ self._weights))


class Inference(Record, frozen=True):
    p: float
    ci: Interval
    df: float


def textbook_test(x: Floats, y: Floats, basis: Floats) -> Inference:
    """Student's t and Fisher's interval, for the residuals of independent rows."""
    r = _bounded(cosine(x, y))
    df = len(x) - basis.shape[1] - 1
    t = r * math.sqrt(df / (1 - r * r))
    margin = float(ndtri(1 - SIGNIFICANCE / 2)) / math.sqrt(df - 1)
    return Inference(float(2 * stdtr(df, -abs(t))), _around(r, margin), df)


def jackknife_test(x: Floats, y: Floats, basis: Floats, groups: Labels) -> Inference:
    """The cluster jackknife (CR3), referred to the distribution that it has in this very design.

    Plain CR3 refers to t with groups - 1 degrees of freedom, which rejects too often when a
    few groups hold most of the rows or most of the metric's variance.
    """
    r = _bounded(cosine(x, y))  # Both have unit length, so this is also the slope.
    design = np.column_stack([basis, x])
    # Summed with the errors over a group, these give the change in the slope when that group is left out.
    weights = undo_leverage(design, x[:, None], groups)[:, 0]
    error = max(float(np.linalg.norm(np.bincount(groups, weights * (y - r * x)))), 1e-15)
    split = split_variance(y, groups)
    null = _null_distribution(design, weights, groups, max(0.0, split.icc) if split else 0.0)
    # On this scale the interval stays inside -1 to 1, and leaves out 0 exactly when p < 0.05.
    margin = math.asinh(null.critical_value() * error / math.sqrt(1 - r * r))
    return Inference(null.tail(r / error), _around(r, margin), null.degrees_of_freedom())


def _null_distribution(design: Floats, weights: Floats, groups: Labels, icc: float) -> NormalRatio:
    """That of the slope over its jackknife error, for normal errors whose correlation within a group is `icc`."""
    noise = 1 + _EXTRA_NOISE * len(groups) * np.bincount(groups, design[:, -1] ** 2) / np.bincount(groups)
    spread_design = noise[groups, None] * ((1 - icc) * design + icc * group_sums(design, groups)[groups])
    covariance = design.T @ spread_design
    identity = np.eye(len(covariance))
    # The covariance of the groups' jackknife terms is diag(own) + outer @ inner @ outer.T.
    own = noise * ((1 - icc) * np.bincount(groups, weights**2) + icc * np.bincount(groups, weights) ** 2)
    outer = group_sums(weights[:, None] * np.hstack([design, spread_design]), groups)
    inner = np.block([[covariance, -identity], [-identity, 0 * identity]])
    with_slope = outer[:, -1] - outer[:, : len(covariance)] @ covariance[:, -1]
    variances = own + ((outer @ inner) * outer).sum(axis=1)
    heavy, light = np.split(np.argsort(-variances), [_COUPLED_GROUPS])
    coupled, axes = np.linalg.eigh(np.diag(own[heavy]) + outer[heavy] @ inner @ outer[heavy].T)
    spectrum = np.concatenate([coupled, variances[light]]) / covariance[-1, -1]
    loadings = np.concatenate([with_slope[heavy] @ axes, with_slope[light]]) / covariance[-1, -1]
    kept = spectrum > NEGLIGIBLE * spectrum.max()
    return NormalRatio(spectrum[kept], loadings[kept] ** 2 / spectrum[kept])


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return [min(1.0, float(value)) for value in adjusted]


def _bounded(r: float) -> float:
    return max(-_ALMOST_ONE, min(_ALMOST_ONE, r))


def _around(r: float, margin: float) -> Interval:
    return round(math.tanh(math.atanh(r) - margin), 12), round(math.tanh(math.atanh(r) + margin), 12)
