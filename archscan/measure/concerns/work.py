"""The functions that do one concern's work, and who relies on them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import takewhile

from archscan.flow.callgraph import calls_of
from archscan.flow.sketch import Sketch
from archscan.link.analysis import Analysis
from archscan.link.entities import Routine
from archscan.measure.concerns.declaration import ENOUGH, Declaration, Signal, pattern_of
from archscan.measure.concerns.inspect import SIGNAL
from archscan.measure.concerns.phrases import words
from archscan.measure.concerns.steps import Steps
from archscan.measure.concerns.tracing import Tracer
from archscan.model.evidence import Site


@dataclass(slots=True, eq=False)
class Work:
    """One function with the signals that it matches, strongest first, each with its line."""

    routine: Routine
    hits: list[tuple[Signal, int]]

    @property
    def weight(self) -> int:
        return sum(signal.weight for signal, _ in self.hits)

    @property
    def is_enough(self) -> bool:
        return self.weight >= ENOUGH

    def sites(self) -> list[Site]:
        return [self.routine.site(signal.why, line) for signal, line in self.hits if signal.weight]

    def doing(self, job: str) -> list[Site]:
        return [self.routine.site(signal.why, line) for signal, line in self.hits if signal.job == job]


def find_work(sketch: Sketch, declaration: Declaration) -> list[Work]:
    found: dict[Routine, dict[str, tuple[Signal, int]]] = {}
    kind, steps = SIGNAL + declaration.name, cache(lambda routine: Steps(sketch.scope(routine).code.body))
    for routine, mark in sketch.program.analysis.marks(kind):
        signal = declaration.signals[int(mark.detail)] if mark.kind == kind else None
        # Signals that give one reason are spellings of one thing, and count once.
        if not signal or signal.why in found.get(routine, ()):
            continue
        asks_flow = any(need.flows for need in (*signal.needs, *signal.unless))
        try:
            line = _traced_line(signal, steps(routine), Tracer(sketch, routine), mark.line) if asks_flow else mark.line
        except RecursionError:
            continue
        if line:
            found.setdefault(routine, {})[signal.why] = signal, line
    return [Work(routine, sorted(hits.values(), key=_strongest_first)) for routine, hits in found.items()]


def _strongest_first(hit: tuple[Signal, int]) -> int:
    return -hit[0].weight


def _traced_line(signal: Signal, steps: Steps, tracer: Tracer, marked: int) -> int | None:
    """Settles the steps with `from` or `to`, which the pass over the one file had to leave open."""
    lines = list(takewhile(bool, (steps.line_of(need, tracer) if need.flows else marked for need in signal.needs)))
    is_met = len(lines) == len(signal.needs) and not any(steps.line_of(n, tracer) for n in signal.unless if n.flows)
    return lines[0] if is_met else None


def with_traced(analysis: Analysis, work: Sequence[Work], signal: Signal, sites: Iterable[Site]) -> list[Work]:
    """Adds what was found by following tool calls, which needs no telling words."""
    found = {item.routine: item for item in work}
    shown = pattern_of(signal.concern, "@shows | @interface")
    for site in sites:
        routines = (r for r in analysis.symbols.routines.get(site.path, ()) if r.name == site.function)
        routine = next((r for r in routines if r.outline.line <= site.line <= r.outline.end_line), None)
        if routine and not shown.matches(words(f"{site.path} {site.function}")):
            known = found.get(routine) or Work(routine, [])
            if all(other.why != signal.why for other, _ in known.hits):
                found[routine] = Work(routine, sorted([*known.hits, (signal, site.line)], key=_strongest_first))
    return list(found.values())


def declared_parts(analysis: Analysis, declaration: Declaration, path: str) -> int:
    """The size of work done by declaring: the module's classes named for the concern, and their members."""
    names, classes = declaration.names, analysis.facts[path].classes
    return max(1, sum(1 + len(kind.fields) for kind in classes if names and names.matches(words(kind.name))))


def callers(analysis: Analysis, routine: Routine) -> list[Routine]:
    return list(
        dict.fromkeys(edge.caller for edge in calls_of(analysis).callers(routine) if edge.caller is not routine)
    )


def direct_callers(analysis: Analysis, routine: Routine) -> list[Routine]:
    """Without dispatchers, which call it as one of many and so do not rely on what it does."""
    rivals = len(analysis.symbols.methods_named.get(routine.name, ())) if routine.owner else 0
    edges = calls_of(analysis).callers(routine)
    return list(dict.fromkeys(e.caller for e in edges if e.caller is not routine and (e.exact or rivals in (1, 2))))
