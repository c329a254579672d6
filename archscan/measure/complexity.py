"""Function-level figures."""

from collections.abc import Sequence

from archscan.link.analysis import Analysis
from archscan.model.scan import CallSummary, FunctionScore


def function_scores(analysis: Analysis) -> tuple[FunctionScore, ...]:
    return tuple(
        FunctionScore(path, function.qualname, function.line, function.complexity)
        for path, file in analysis.facts.items()
        for function in file.functions[1:]
    )


def metrics(functions: Sequence[FunctionScore], calls: CallSummary) -> dict[str, float | None]:
    scores = [function.complexity for function in functions]
    sites = calls.exact + calls.guessed + calls.external + calls.unresolved
    return {
        "functions": len(scores),
        "mean_complexity": sum(scores) / len(scores) if scores else None,
        "max_complexity": max(scores, default=None),
        "unresolved_call_share": calls.unresolved / sites if sites else None,
    }
