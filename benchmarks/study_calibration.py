"""How often a study calls an unrelated metric significant, and how often it finds a real one.

    python benchmarks/study_calibration.py

Each run writes a seeded table and studies it with default options, so the study must recognise the design itself.
"""

import argparse
import csv
import math
import tempfile
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

import archscan
from archscan.model.study import SIGNIFICANCE
from archscan.studies.statistics.correlation import Floats, Labels, control_basis, indicators, residual
from archscan.studies.statistics.inference import textbook_test

UNRELATED = ("normal", "skewed", "indicator")
SHARED = 0.8  # The correlation of results that have a model, or a tree, in common.
REAL_EFFECT = 0.6
Table = dict[str, Any]


def clustered(rng: Generator, groups: Labels, shared: float = SHARED) -> Floats:
    common = math.sqrt(shared) * rng.normal(size=groups.max() + 1)
    values: Floats = common[groups] + math.sqrt(1 - shared) * rng.normal(size=len(groups))
    return values


def population(rng: Generator, groups: Labels, metric_share: float, *, noisier: bool = False) -> Table:
    """Metrics, of which `loc` and `real` affect the score. Four groups have the indicator."""
    loc, normal, skewed, real = (clustered(rng, groups, metric_share) for _ in range(4))
    indicator = np.isin(groups, rng.choice(groups.max() + 1, 4, replace=False)).astype(float)
    noise = clustered(rng, groups) * (1 + indicator * noisier)
    score = loc + REAL_EFFECT * real + math.sqrt(1 - REAL_EFFECT**2) * noise
    metrics = {"loc": loc, "normal": normal, "skewed": np.exp(1.5 * skewed), "indicator": indicator, "real": real}
    return {"candidate": [f"c{row}" for row in range(len(groups))], "result": score} | metrics


def nested(sizes: list[int], rng: Generator, *, noisier: bool = False) -> Table:
    groups = np.repeat(np.arange(len(sizes)), sizes)
    return population(rng, groups, SHARED, noisier=noisier) | {"model": [f"m{group}" for group in groups]}


def repeated(sizes: list[int], rng: Generator) -> Table:
    return population(rng, np.repeat(np.arange(len(sizes)), sizes), 1)


def crossed(sizes: list[int], rng: Generator) -> Table:
    """Each tree is run under some of the models, which explain most of the variance."""
    table, count = repeated(sizes, rng), max(sizes)
    models = np.concatenate([rng.choice(count, size, replace=False) for size in sizes])
    table["result"] += 5 * rng.normal(size=count)[models]
    return table | {"model": [f"runner{model}" for model in models]}


def lineages(sizes: list[int], rng: Generator) -> Table:
    """Children inherit and drift, each lineage in its own direction. Scores are noisy, and better ones breed more."""
    groups = np.repeat(np.arange(len(sizes)), sizes)
    table = population(rng, groups, 0.3)
    table["indicator"] *= rng.random(len(groups)) < 0.5
    error, parents = 0.5 * rng.normal(size=len(groups)), [""] * len(groups)
    for row, first in enumerate(np.searchsorted(groups, groups)):
        if row > first:
            parent = first + int(
                (table["result"][first:row] + error[first:row] + rng.gumbel(size=row - first)).argmax()
            )
            parents[row] = f"c{parent}"
            for key in ("result", "loc", "real", *UNRELATED):
                table[key][row] += table[key][parent]
    return table | {"result": table["result"] + error, "parent": parents}


DESIGNS: dict[str, Callable[[Generator], Table]] = {
    "19 models, 3 builds each": partial(nested, [3] * 19),
    "19 models, 1 to 20 builds": partial(nested, [20, 12, 8] + [3] * 4 + [1] * 12),
    "19 models, 3 builds, the indicator's 4 twice as noisy": partial(nested, [3] * 19, noisier=True),
    "Repeated: 30 trees, 1 to 60 copies": partial(repeated, [60, 10] + [3] * 8 + [1] * 20),
    "Crossed: 15 trees under 6 models": partial(crossed, [6] * 15),
    "Crossed: 7 trees under 2 to 32 models": partial(crossed, [32, 13, 12, 6, 3, 3, 2]),
    "Lineages: 16 of 6 trees": partial(lineages, [6] * 16),
    "Lineages: 10 of 3 to 25 trees": partial(lineages, [25, 15, 12, 9, 6, 6, 4, 3, 3, 3]),
}


def p_values(table: Table, path: Path) -> dict[str, float]:
    """archscan's, where it gives one, and that of a test that takes all rows as independent."""
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([list(table), *zip(*table.values(), strict=True)])
    study = archscan.study(path, outcome="result", parent="parent" if "parent" in table else None)
    levels = [np.unique(table[key], return_inverse=True)[1] for key in study.fixed_effects]
    basis = control_basis(np.column_stack([table["loc"], indicators(levels, study.n)]))
    naive = textbook_test(residual(table["normal"], basis), residual(table["result"], basis), basis).p
    return {entry.metric: entry.p for entry in study.associations if entry.p is not None} | {"naive": naive}


def rates(design: str, runs: int) -> dict[str, float]:
    rng, significant = np.random.default_rng(1), defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(runs):
            for metric, p in p_values(DESIGNS[design](rng), Path(folder, "table.csv")).items():
                significant[metric].append(p < SIGNIFICANCE)
    return {metric: sum(found) / (runs if metric == "real" else len(found)) for metric, found in significant.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--only", default="", help="designs whose name holds this text")
    options = parser.parse_args()
    print("| Design | Rows as independent | Normal | Skewed | Indicator | Power |\n|---|--:|--:|--:|--:|--:|")
    for design in (name for name in DESIGNS if options.only in name):
        found = rates(design, options.runs)
        cells = (f"{found[key]:.1%}" if key in found else "withheld" for key in ("naive", *UNRELATED, "real"))
        print(f"| {design} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
