"""Places a scan among published harnesses, whose figures tools/published.py writes."""

import csv
from functools import cache
from typing import NamedTuple

from archscan.model.data import data_path
from archscan.model.scan import Scan
from archscan.model.text import counted

# By metric: its label, how a figure is worded, and what the others do.
MEASURES = {
    "loc": ("size", "{} of code", "line", "have"),
    "modules": ("modules", "{}", "module", "have"),
    "lines_per_module": ("per module", "{}", "line", "have"),
    "permissions_modules": ("permissions", "handled in {}", "module", "use"),
    "paths_modules": ("paths", "handled in {}", "module", "use"),
    "errors_modules": ("errors", "handled in {}", "module", "use"),
    "context_modules": ("context", "handled in {}", "module", "use"),
}


class Position(NamedTuple):
    metric: str
    value: int
    others: dict[str, int]  # By harness.

    @property
    def label(self) -> str:
        return MEASURES[self.metric][0]

    @property
    def middle_half(self) -> tuple[int, int]:
        """What remains without the lowest and the highest quarter, so both ends are real figures."""
        figures = sorted(self.others.values())
        return figures[len(figures) // 4], figures[-1 - len(figures) // 4]

    @property
    def sentence(self) -> str:
        _, form, noun, verb = MEASURES[self.metric]
        low, high = self.middle_half
        usual = f"the middle half {verb} {low:,}" + f" to {high:,}" * (high > low)
        if not self.value:
            return f"none found; {usual}"
        whom = "most" if min(self.others.values()) <= self.value <= max(self.others.values()) else "all"
        side = f", more than {whom}" if self.value > high else f", fewer than {whom}" if self.value < low else ""
        return f"{form.format(counted(self.value, noun))}{side}; {usual}"


def positions(scan: Scan) -> list[Position]:
    """Empty where the scan did not count as those of the published harnesses did."""
    if scan.counting == "paper" or not scan.summary.loc:
        return []
    return [
        Position(metric, round(value), {row["name"]: int(row[metric]) for row in published() if row[metric]})
        for metric in MEASURES
        if (value := scan.metrics.get(metric)) is not None
    ]


@cache
def published() -> list[dict[str, str]]:
    with data_path("metrics", "published.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
