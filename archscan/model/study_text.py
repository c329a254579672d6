"""Wording that a study's summary and its reports share."""

from collections.abc import Iterable

from archscan.model.study import Study


def listed(items: Iterable[str], most: int = 12) -> str:
    shown = [item if len(item) <= 100 else item[:97] + "..." for item in items]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


def p_text(p: float | None) -> str:
    if p is None:
        return "-"
    return "<0.0001" if p < 0.0001 else f"{p:.4f}" if p < 0.1 else f"{p:.2f}"


def held_equal(study: Study, controls: Iterable[str] | None = None) -> str:
    names = study.controls if controls is None else controls
    shown = [name if name in study.fixed_effects else measured(study, name) for name in names]
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


def measured(study: Study, column: str) -> str:
    return f"change in {column}" if study.parents else column
