"""Pairs the tools of two harnesses."""

from collections.abc import Callable, Hashable
from functools import cache

from archscan.comparison.matching import match
from archscan.model.backing import gravest, tool_findings, worst_first
from archscan.model.comparison import ComparedTool, ToolPair
from archscan.model.data import load_toml
from archscan.model.scan import Scan
from archscan.model.text import split_name
from archscan.model.tools import Tool


def pair_tools(a: Scan, b: Scan) -> tuple[ToolPair, ...]:
    """Shared tools first, then those of A alone, then those of B alone."""
    keys: list[Callable[[Tool], Hashable]] = [
        lambda tool: (tool.name, tool.path),
        lambda tool: tool.name,
        lambda tool: _spelling(tool.name),
        lambda tool: _words(tool.name),
        _purpose,
    ]
    pairs, only_a, only_b = match(a.tools, b.tools, keys)
    shared = [
        ToolPair(
            a=_brief(a, x), b=_brief(b, y), purpose=None if _spelling(x.name) == _spelling(y.name) else _purpose(x)
        )
        for x, y in sorted(pairs, key=lambda pair: pair[0].name)
    ]
    return (
        *shared,
        *(ToolPair(a=_brief(a, x), b=None) for x in only_a),
        *(ToolPair(a=None, b=_brief(b, y)) for y in only_b),
    )


def _brief(scan: Scan, tool: Tool) -> ComparedTool:
    return ComparedTool(
        name=tool.name,
        verdict=tool.verdict,
        path=tool.path,
        line=tool.line,
        reason=tool.reason,
        worst=next(iter(worst_first(tool)), None),
        severity=gravest(tool_findings(scan, tool)),
    )


def _split(name: str) -> list[str]:
    return [word for word in split_name(name) if word != "tool"] or [name]


def _spelling(name: str) -> str:
    return "".join(_split(name))


def _words(name: str) -> str:
    return " ".join(sorted(_split(name)))


def _purpose(tool: Tool) -> str | None:
    return _purposes().get(_spelling(tool.name)) or _purposes().get(_words(tool.name))


@cache
def _purposes() -> dict[str, str]:
    table = load_toml("metrics", "tool-purposes.toml")
    return {form(name): purpose for purpose, names in table.items() for name in names for form in (_spelling, _words)}
