"""Access to the data files in metrics/ and graphs/."""

import tomllib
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
