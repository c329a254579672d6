"""Student's t, generalised to a denominator with unequal weights that may depend on the numerator."""

import math

import numpy as np

from archscan.model.study import SIGNIFICANCE
from archscan.studies.statistics.correlation import Floats

_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(48)
_SINE_SQUARES = np.sin((_NODES + 1) * math.pi / 4) ** 2


class NormalRatio:
    """The distribution of N / sqrt(sum(weights * Z**2)), where N and the independent Z are standard normal.

    `shares` are the squared correlations of N with each Z.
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
