"""The definitions of archscan's own metrics."""

from functools import cache

from archscan.model.data import data_path, load_toml


@cache
def metric_definitions() -> dict[str, str]:
    return {
        name: " ".join(table["definition"].split())
        for path in sorted(data_path("metrics", "definitions").glob("*.toml"))
        for name, table in load_toml("metrics", f"definitions/{path.name}").items()
    }
