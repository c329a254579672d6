"""How often a study's test calls an unrelated metric significant, in seeded simulations of 19 models.

python benchmarks/study_calibration.py
"""

import argparse
import math

import numpy as np

from archscan.model.study import SIGNIFICANCE
from archscan.studies.statistics.correlation import Floats, Labels, control_basis, residual
from archscan.studies.statistics.inference import Inference, jackknife_test, textbook_test

DESIGNS = {"3 each": [3] * 19, "1 to 20": [20, 12, 8] + [3] * 4 + [1] * 12}
METRICS = ("normal", "skewed", "indicator of 4", "indicator of 4, noisier")
WITHIN_MODEL_CORRELATION = 0.8
REAL_EFFECT = 0.6


def clustered(rng: np.random.Generator, groups: Labels) -> Floats:
    shared = math.sqrt(WITHIN_MODEL_CORRELATION) * rng.normal(size=groups.max() + 1)
    values: Floats = shared[groups] + math.sqrt(1 - WITHIN_MODEL_CORRELATION) * rng.normal(size=len(groups))
    return values


def trial(rng: np.random.Generator, groups: Labels, metric: str, effect: float) -> tuple[Inference, Inference]:
    control, x, noise = (clustered(rng, groups) for _ in range(3))
    if metric == "skewed":
        x = np.exp(1.5 * x)
    if metric.startswith("indicator"):
        x = np.isin(groups, rng.choice(groups.max() + 1, 4, replace=False)).astype(float)
    if metric.endswith("noisier"):
        noise *= 1 + x  # Twice the deviation where the indicator is 1.
    basis = control_basis(control[:, None])
    x, y = residual(x, basis), residual(control + effect * x + math.sqrt(1 - effect**2) * noise, basis)
    return textbook_test(x, y, basis), jackknife_test(x, y, basis, groups)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=4000)
    runs, rng = parser.parse_args().runs, np.random.default_rng(1)
    for design, sizes in DESIGNS.items():
        groups = np.repeat(np.arange(len(sizes)), sizes)
        for metric in METRICS:
            p = np.array([[test.p for test in trial(rng, groups, metric, 0)] for _ in range(runs)])
            textbook, jackknife = (p < SIGNIFICANCE).mean(axis=0)
            print(f"builds {design}, {metric}: p < 0.05 in {textbook:.1%} (textbook), {jackknife:.1%} (archscan)")
        tests = [trial(rng, groups, "normal", REAL_EFFECT)[1] for _ in range(runs)]
        found = sum(test.p < SIGNIFICANCE for test in tests) / runs
        covered = sum(test.ci[0] < REAL_EFFECT < test.ci[1] for test in tests) / runs
        print(f"builds {design}, true partial r {REAL_EFFECT}: found in {found:.1%}, in the interval in {covered:.1%}")


if __name__ == "__main__":
    main()
