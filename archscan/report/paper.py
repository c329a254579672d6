"""Places a scan's size among the models of the Doc2Harness paper."""

import csv
from functools import cache
from typing import NamedTuple

from archscan.model.data import data_path, load_toml
from archscan.model.scan import Scan
from archscan.model.text import counted


class Placing(NamedTuple):
    title: str
    value: float
    models: dict[str, float]
    unit: str = ""

    @property
    def standing(self) -> str:
        if self.value < min(self.models.values()):
            return "below all"
        lower = sum(figure < self.value for figure in self.models.values())
        return "above all" if lower == len(self.models) else f"above {lower or 'none'}"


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
        Placing("non-blank lines", size.loc, _column("code_lines")),
        Placing("modules", size.modules, _column("modules")),
        Placing("lines per module", round(size.lines_per_module), _column("lines_per_module")),
        Placing("largest module's share", round(size.largest_module_share * 100), _column("largest_module_pct"), "%"),
    ]


def paper_standing(scan: Scan) -> str | None:
    if not (found := placings(scan)):
        return None
    lines, modules, per_module, largest = found
    return (
        f"among Doc2Harness's {len(lines.models)} models, by its rule: "
        f"{counted(int(lines.value), 'non-blank line')} ({lines.standing}), {counted(int(modules.value), 'module')} "
        f"({modules.standing}), {per_module.value:,} per module ({per_module.standing}), largest {largest.value}% "
        f"({largest.standing}); its module count may not match"
    )


@cache
def _column(name: str) -> dict[str, float]:
    with data_path("metrics", "doc2harness-table4.csv").open(encoding="utf-8", newline="") as file:
        return {row["model"]: float(row[name]) for row in csv.DictReader(file)}
