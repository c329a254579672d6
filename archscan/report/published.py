"""Places a scan among published harnesses, whose figures tools/published.py writes, and the Doc2Harness models."""

from typing import NamedTuple

from archscan.model.data import load_csv, load_toml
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


def published() -> list[dict[str, str]]:
    return load_csv("published.csv")


class Placing(NamedTuple):
    label: str
    title: str
    value: float
    models: dict[str, float]
    unit: str = ""

    @property
    def standing(self) -> str:
        if self.value < min(self.models.values()):
            return f"less than all {len(self.models)} models"
        lower = sum(figure < self.value for figure in self.models.values())
        if lower == len(self.models):
            return f"more than all {lower} models"
        return f"more than {lower or 'none'} of the {len(self.models)} models"


def table_notes() -> dict[str, str]:
    """The table's `source`, counting `rule` and `caveat`."""
    return load_toml("metrics", "doc2harness-table4.toml")


def placings(scan: Scan) -> list[Placing]:
    """Empty unless most of the code is Python, which is all that the paper's rule counts."""
    python = scan.languages.get("python")
    size = scan.paper_summary if python and 2 * python.loc >= scan.summary.loc else None
    if size is None or size.lines_per_module is None or size.largest_module_share is None:
        return []
    # Rounded as the table is, so that an equal figure is never called higher.
    largest = round(size.largest_module_share * 100)
    return [
        Placing("size", "non-blank lines", size.loc, _column("code_lines")),
        Placing("modules", "modules", size.modules, _column("modules")),
        Placing("per module", "lines per module", round(size.lines_per_module), _column("lines_per_module")),
        Placing("largest", "of the lines in the largest module", largest, _column("largest_module_pct"), "%"),
    ]


def _column(name: str) -> dict[str, float]:
    return {row["model"]: float(row[name]) for row in load_csv("doc2harness-table4.csv")}
