"""Access to the data files in metrics/ and graphs/."""

import csv
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, Literal

Folder = Literal["metrics", "graphs"]
_PACKAGE = Path(__file__).resolve().parent.parent


def data_path(folder: Folder, name: str = "") -> Path:
    """The folders ship inside the package; in a checkout they lie beside it."""
    shipped = _PACKAGE / folder
    return (shipped if shipped.is_dir() else _PACKAGE.parent / folder) / name


@cache
def load_toml(folder: Folder, name: str) -> dict[str, Any]:
    return tomllib.loads(data_path(folder, name).read_text(encoding="utf-8"))


def metric_tables() -> Iterator[tuple[str, str, dict[str, str]]]:
    """Each of archscan's own metrics, with its group and its entry in metrics/definitions/."""
    for path in sorted(data_path("metrics", "definitions").glob("*.toml")):
        yield from (
            (name, path.stem, table) for name, table in load_toml("metrics", f"definitions/{path.name}").items()
        )


@cache
def metric_definitions() -> dict[str, str]:
    return {name: " ".join(table["definition"].split()) for name, _, table in metric_tables()}


@cache
def load_csv(name: str) -> list[dict[str, str]]:
    with data_path("metrics", name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
