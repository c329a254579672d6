"""Functions that do the same job for a concern, whether copied or written anew."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

from archscan.flow.callgraph import calls_of
from archscan.flow.sketch import sketch_of
from archscan.link.analysis import Analysis
from archscan.measure.concerns.phrases import words
from archscan.measure.concerns.work import Work


def duplicate_groups(analysis: Analysis, work: Sequence[Work]) -> tuple[tuple[str, ...], ...]:
    alike: dict[Hashable, list[Work]] = {}
    for item in work:
        # Tools that each clip their own output are no copies of one another.
        clips_itself = item.hits[0][0].strategy and analysis.shared(sketch_of).is_handler(item.routine)
        if item.routine.index and not clips_itself:
            for key in _likenesses(item):
                alike.setdefault(key, []).append(item)
    groups: list[set[str]] = []
    groups_of: dict[str, list[int]] = {}
    for members in sorted(alike.values(), key=len, reverse=True):
        routines = {item.routine for item in members}
        # One that hands the job on to another is its user, not its copy.
        edges = (edge for routine in routines for edge in calls_of(analysis).callees(routine))
        users = {e.caller for e in edges if e.exact and e.target in routines and e.target is not e.caller}
        group = {f"{routine.path}:{routine.name}" for routine in routines - users}
        shared = Counter(earlier for member in group for earlier in groups_of.get(member, ()))
        if len(group) > 1 and max(shared.values(), default=0) * 2 <= len(group):
            for member in group:
                groups_of.setdefault(member, []).append(len(groups))
            groups.append(group)
    return tuple(sorted((tuple(sorted(group)) for group in groups), key=lambda group: (-len(group), group)))


def _likenesses(item: Work) -> Iterator[Hashable]:
    outline, strongest = item.routine.outline, item.hits[0][0]
    yield "text", outline.digest
    if jobs := dict.fromkeys(signal.job for signal, _ in item.hits if signal.job and signal.weight):
        yield from (("job", job) for job in jobs)
    elif len(words(outline.name).split()) > 1:  # `run` and `execute` are shared by unlike functions.
        yield "name", words(outline.name), strongest.why
