"""Wording that a study's summary and its reports share."""

from collections.abc import Iterable


def listed(items: Iterable[str], most: int = 12) -> str:
    shown = [item if len(item) <= 100 else item[:97] + "..." for item in items]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


def p_text(p: float | None) -> str:
    if p is None:
        return "-"
    return "<0.0001" if p < 0.0001 else f"{p:.4f}" if p < 0.1 else f"{p:.2f}"
