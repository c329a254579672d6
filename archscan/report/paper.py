"""Places a scan's size among the models of the Doc2Harness paper."""

import csv
from functools import cache
from typing import NamedTuple

from archscan.model.data import data_path, load_toml
from archscan.model.scan import Scan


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
    return [
        Placing("size", "non-blank lines", size.loc, _column("code_lines")),
        Placing("modules", "modules", size.modules, _column("modules")),
        Placing("per module", "lines per module", round(size.lines_per_module), _column("lines_per_module")),
        Placing(
            "largest",
            "of the lines in the largest module",
            round(size.largest_module_share * 100),
            _column("largest_module_pct"),
            "%",
        ),
    ]


@cache
def _column(name: str) -> dict[str, float]:
    with data_path("metrics", "doc2harness-table4.csv").open(encoding="utf-8", newline="") as file:
        return {row["model"]: float(row[name]) for row in csv.DictReader(file)}
