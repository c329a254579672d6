"""How a harness keeps its context within bounds. One function rarely settles it, so its callers are read too."""

from collections.abc import Sequence, Set
from typing import get_args

from archscan.flow.sketch import Sketch
from archscan.link.analysis import Analysis
from archscan.link.entities import Routine
from archscan.measure.concerns.declaration import pattern_of
from archscan.measure.concerns.phrases import words
from archscan.measure.concerns.work import Work, callers
from archscan.model.concerns import Strategy, StrategyEvidence

_HOPS = 3


def confirmed(sketch: Sketch, work: Sequence[Work]) -> list[Work]:
    """Without helpers that nothing calls, and without cuts that only serve a summary."""
    summarizers = {item.routine for item in work if any(signal.strategy == "summarize" for signal, _ in item.hits)}
    kept = []
    for item in work:
        is_aside = _serves_other_ends(sketch.program.analysis, item.routine, summarizers, _HOPS)
        hits = [hit for hit in item.hits if not (is_aside and hit[0].strategy == "drop-oldest")]
        if hits and not _is_dead(sketch, item.routine, _HOPS):
            kept.append(Work(item.routine, hits))
    return kept


def strategies(work: Sequence[Work]) -> tuple[StrategyEvidence, ...]:
    found = []
    for strategy in get_args(Strategy):
        hits = [(item, *hit) for item in work for hit in item.hits if hit[0].strategy == strategy]
        hits.sort(key=lambda hit: (-hit[0].weight, hit[0].routine.path, hit[2]))
        if hits:
            sites = tuple(item.routine.site(signal.why, line) for item, signal, line in hits)
            providers = sorted({signal.provider for _, signal, _ in hits if signal.provider})
            found.append(StrategyEvidence(strategy=strategy, sites=sites, provider=" and ".join(providers) or None))
    return tuple(found)


def _is_dead(sketch: Sketch, routine: Routine, hops: int) -> bool:
    """A helper that nothing calls or names, or only such helpers, does not shape what the model sees."""
    program, owner = sketch.program, routine.owner
    if found := callers(program.analysis, routine):
        return hops > 0 and all(_is_dead(sketch, caller, hops - 1) for caller in found)
    if routine.outline.decorators or program.calling(routine.name) or program.passing(routine.name):
        return False
    if owner and any(kind.external_bases for kind in owner.lineage()):
        return False
    # A tree that makes no request is a part of a harness, whose callers are elsewhere.
    return bool(program.requesters) and pattern_of("context", "@helper").matches(words(routine.name))


def _serves_other_ends(analysis: Analysis, routine: Routine, summarizers: Set[Routine], hops: int) -> bool:
    """It makes a summary of what is cut, or every caller does."""
    found = callers(analysis, routine) if hops else []
    return routine in summarizers or (
        bool(found) and all(_serves_other_ends(analysis, caller, summarizers, hops - 1) for caller in found)
    )
