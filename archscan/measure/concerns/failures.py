"""How a tree handles failure: its handlers, its exception types, its retries and the guard around its tools."""

from collections import Counter
from collections.abc import Sequence

from archscan.link.analysis import Analysis
from archscan.link.entities import Type
from archscan.measure.concerns.declaration import pattern_of
from archscan.measure.concerns.handlers import CATCH_ALL, HANDLER, OUTCOMES
from archscan.measure.concerns.inspect import spelled_bases
from archscan.measure.concerns.work import Work
from archscan.model.concerns import ErrorHandling, ExceptionType
from archscan.model.tools import GateMap

_HIDES = "catches everything and does not re-raise, log, use the exception or return a failure"


def error_handling(analysis: Analysis, gates: GateMap, work: Sequence[Work]) -> ErrorHandling:
    handlers = list(analysis.marks(HANDLER))
    outcomes = Counter(mark.detail for _, mark in handlers)
    catch_alls = [(routine, mark) for routine, mark in handlers if CATCH_ALL in mark.values]
    guards = gates.guarded_dispatch or tuple(site for item in work for site in item.doing("guard tool dispatch"))
    return ErrorHandling(
        handlers={outcome: outcomes[outcome] for outcome in OUTCOMES},
        catch_alls=len(catch_alls),
        swallowed=tuple(sorted({r.site(_HIDES, mark.line) for r, mark in catch_alls if mark.detail == "swallow"})),
        exceptions=_exception_types(analysis),
        retries=tuple(sorted(site for item in work for site in item.doing("retry")[:1])),
        dispatch_protected=bool(guards) if guards or gates.dispatchers else None,
        dispatch_guards=tuple(sorted(guards)),
    )


def _exception_types(analysis: Analysis) -> tuple[ExceptionType, ...]:
    pattern = pattern_of("errors", "@exception_base")
    found: dict[Type, None] = {}
    for kind in analysis.symbols.types:
        is_named = not kind.outline.bases and pattern.matches(spelled_bases([kind.name]))
        if is_named or (kind.external_bases and pattern.matches(spelled_bases(kind.external_bases))):
            found.update(dict.fromkeys([kind, *kind.descendants()]))
    types = (ExceptionType(k.path, k.outline.line, k.name, next(iter(k.outline.bases), None)) for k in found)
    return tuple(sorted(types, key=lambda kind: (kind.path, kind.line)))
