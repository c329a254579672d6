"""radon's Halstead measures and maintainability index, on request. radon reads only Python."""

import warnings
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from archscan.extract.decode import count_code_lines
from archscan.extract.parsed import InspectedFile
from archscan.link.analysis import Analysis
from archscan.model.facts import Mark
from archscan.model.settings import Settings

_KIND = "halstead.module"


class Halstead(NamedTuple):
    volume: float
    difficulty: float
    effort: float
    maintainability: float


def inspect_halstead(file: InspectedFile, settings: Settings) -> Iterator[Mark]:
    if not settings.halstead or file.language.name != "python":
        return
    import ast

    from radon.metrics import h_visit_ast, mi_compute
    from radon.visitors import ComplexityVisitor

    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(file.source.decode())
        total, complexity = h_visit_ast(tree).total, ComplexityVisitor.from_ast(tree).total_complexity
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return  # Unknown: radon needs this Python to parse the file.
    # radon's own line counter is quadratic, so the formula gets ours.
    code = count_code_lines(file.code)
    comments = 100 * (count_code_lines(file.source) - code) / code if code else 0
    measures = Halstead(
        total.volume, total.difficulty, total.effort, mi_compute(total.volume, complexity, code, comments)
    )
    yield Mark(_KIND, 0, 1, values=tuple(map(str, measures)))


def by_module(analysis: Analysis) -> dict[str, Halstead]:
    return {routine.path: Halstead(*map(float, mark.values)) for routine, mark in analysis.marks(_KIND)}


def metrics(modules: Mapping[str, Halstead], settings: Settings) -> dict[str, float | None]:
    if not settings.halstead:
        return {}
    names = ("halstead_volume", "halstead_difficulty", "halstead_effort", "maintainability")
    if not modules:
        return {**dict.fromkeys(names), "halstead_modules": 0}
    volume, difficulty, effort, maintainability = map(sum, zip(*modules.values(), strict=True))
    values = (volume, difficulty / len(modules), effort, maintainability / len(modules))
    return {**dict(zip(names, values, strict=True)), "halstead_modules": len(modules)}
