"""Finds the way into a small harness that is handed its client, and so never spells a provider's names."""

import re

from archscan.link.entities import Routine
from archscan.measure.gates.reach import Reach
from archscan.measure.gates.vocabulary import last_name, names

_LARGEST_LIBRARY = 3000  # Lines of code.
_LOOP = re.compile(rb"\n[ \t]+(?:while |(?:async )?for )")


def library_entries(reach: Reach) -> list[Routine]:
    """The functions that loop over something they were handed, and before them those that set them up."""
    analysis = reach.analysis
    if not reach.routes or sum(file.loc or 0 for file in analysis.facts.values()) > _LARGEST_LIBRARY:
        return []
    routines = (routine for routine in analysis.symbols.all_routines() if routine.path.endswith(".py"))
    loops = [routine for routine in routines if _has_loop(reach, routine) and _calls_a_stranger(reach, routine)]
    distances = reach.users_within(loops, 3)
    outermost = (routine for routine in distances if routine.parent and not routine.parent.index)
    return sorted(outermost, key=lambda one: (bool(analysis.calls.callers(one)), distances[one], repr(one)))


def _has_loop(reach: Reach, routine: Routine) -> bool:
    outline = routine.outline
    source = reach.analysis.source(routine.path) if outline.complexity > 1 else None
    return _LOOP.search(source or b"", outline.start, outline.end) is not None


def _calls_a_stranger(reach: Reach, routine: Routine) -> bool:
    outline, calls = routine.outline, reach.analysis.calls
    given = {outline.receiver, *(parameter.name for parameter in outline.parameters)}
    chains = (chain for chain, _ in outline.calls if chain.partition(".")[0] in given)
    uncommon = (
        chain for chain in chains if last_name(chain) in names("sending") or not calls.is_common(last_name(chain))
    )
    return any(calls.resolve(routine, chain).certainty != "exact" for chain in uncommon)
