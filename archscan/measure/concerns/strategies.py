"""How a harness keeps its context within bounds. One function rarely settles it, so its callers are read too."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import get_args

from archscan.link.analysis import Analysis
from archscan.link.calls import CallEdge
from archscan.link.entities import Routine, Type
from archscan.measure.concerns.declaration import Signal, Strategy, built_in
from archscan.measure.concerns.inspect import aliases_in
from archscan.measure.concerns.phrases import Pattern, words
from archscan.measure.concerns.steps import Steps
from archscan.measure.concerns.work import Work, callers
from archscan.model import body as b
from archscan.model.concerns import StrategyEvidence
from archscan.model.tools import GateMap

_HOPS = 3
_READ_AGAIN = 500  # Lines of code. A larger caller is judged by its outline, as parsing it again is slow.


@cache
def _pattern(text: str) -> Pattern:
    return built_in("context").vocabulary.pattern(text)


def confirmed(analysis: Analysis, gates: GateMap, work: Sequence[Work]) -> list[Work]:
    """Without cuts that only serve a summary, and without text that is shortened only to be shown."""
    judge = _Judge(analysis, gates, work)
    kept = []
    for item in work:
        hits: dict[str, tuple[Signal, int]] = {}
        for signal, line in item.hits:
            if signal.why not in hits and judge.holds(signal, item.routine):
                hits[signal.why] = signal, line
        kept.append(Work(item.routine, list(hits.values())))
    return [item for item in kept if item.hits]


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


def _callee(chain: str) -> str:
    return " .".join(map(words, chain.split("."))) + " ("


def _is_shown(edge: CallEdge) -> bool:
    beside = (_callee(chain) for chain, line in edge.caller.outline.calls if line == edge.line)
    return any(map(_pattern("@display_call & !@cuts_log").matches, beside))


class _Judge:
    def __init__(self, analysis: Analysis, gates: GateMap, work: Sequence[Work]) -> None:
        self._analysis = analysis
        self._summarizers = {i.routine for i in work if any(s.strategy == "summarize" for s, _ in i.hits)}
        self._tools = {(tool.path, tool.line) for tool in gates.tools}
        self._steps: dict[Routine, Steps | None] = {}
        self._dispatchers = {(site.path, site.function) for site in gates.dispatchers}

    def holds(self, signal: Signal, routine: Routine) -> bool:
        if signal.strategy and self._is_dead(routine, _HOPS):
            return False
        edges = self._analysis.calls.callers(routine)
        if signal.result == "history" and not any(map(self._becomes_history, edges)):
            return False
        if signal.result == "not-shown" and edges and all(map(_is_shown, edges)):
            return False
        if signal.strategy == "drop-oldest":
            is_endpoint = any(_pattern("@endpoint").matches(words(name)) for name in routine.outline.decorators)
            return not (is_endpoint or routine in self._summarizers or self._serves_other_ends(routine, _HOPS))
        if signal.result == "tool-message":
            return self._is_tool(routine) or self._reaches_model(routine, _HOPS)
        return True

    def _is_dead(self, routine: Routine, hops: int) -> bool:
        """A helper that nothing calls or names, or only such helpers, does not shape what the model sees."""
        if found := callers(self._analysis, routine):
            return hops > 0 and all(self._is_dead(caller, hops - 1) for caller in found)
        names = _pattern("@helper" if routine.owner else "@helper | @rewrites")
        if routine.outline.decorators or not names.matches(words(routine.name)):
            return False
        if routine.owner and not self._asks_without(routine.owner):
            return False
        return routine.name not in self._named and self._is_whole_program

    def _asks_without(self, owner: Type) -> bool:
        """Whether the program shows how it uses the class, so that no framework or client can be the caller."""
        if any(kind.external_bases for kind in owner.lineage()):
            return False
        calls = (chain for method in owner.methods.values() for chain, _ in method.outline.calls)
        is_used = any(self._analysis.calls.callers(method) for method in owner.methods.values())
        return is_used or any(_pattern("@model_call").matches(_callee(chain)) for chain in calls)

    @cached_property
    def _is_whole_program(self) -> bool:
        """A tree that makes no request is a part of a harness, whose callers are elsewhere."""
        return any(_pattern("@requests").matches(words(name) + " (") for name in self._named)

    @cached_property
    def _named(self) -> set[str]:
        files = self._analysis.facts.values()
        chains = {chain for file in files for f in file.functions for chain in (*f.references, *dict(f.calls))}
        imported = {found.name or "" for file in files for found in file.imports}
        return imported | {chain.rpartition(".")[2] for chain in chains}

    def _becomes_history(self, edge: CallEdge) -> bool:
        return _pattern("@new_history | @sent & !@side_answer | @one_message").matches(self._destination(edge) or "")

    def _serves_other_ends(self, routine: Routine, hops: int) -> bool:
        """Every caller makes a summary of what is cut, or shows it."""
        found = callers(self._analysis, routine)
        return bool(found and hops) and all(
            caller in self._summarizers
            or _pattern("@summary | @shows | title").matches(words(caller.name))
            or self._serves_other_ends(caller, hops - 1)
            for caller in found
        )

    def _is_traced(self, routine: Routine) -> bool:
        outline = routine.outline
        lines = range(outline.line - len(outline.decorators), outline.line + 1)
        is_tool = any((routine.path, line) in self._tools for line in lines)
        return is_tool or (routine.path, outline.name) in self._dispatchers

    def _is_tool(self, routine: Routine) -> bool:
        outline = routine.outline
        if self._is_traced(routine):
            return True
        if _pattern("@shows | @labels").matches(words(outline.name)):
            return False
        is_entry = routine.owner is not None and _pattern("@tool_entry").matches(words(outline.name) + " (")
        bases = routine.owner.outline.bases if routine.owner and is_entry else ()
        names = (*outline.decorators, *bases, outline.owner if is_entry else outline.name)
        if any(_pattern("@tool").matches(words(name)) for name in names):
            return True
        calls = (_callee(chain) for chain, _ in outline.calls)
        return _pattern("@tool").matches(words(routine.path)) and any(map(_pattern("@gathers_output").matches, calls))

    def _reaches_model(self, routine: Routine, hops: int) -> bool:
        edges = (edge for edge in self._analysis.calls.callers(routine) if edge.caller is not routine)
        return hops > 0 and any(self._passes_on(edge, hops) for edge in edges)

    def _passes_on(self, edge: CallEdge, hops: int) -> bool:
        caller = edge.caller
        if _pattern("@shows | @labels | @summary").matches(words(caller.name)) and not self._is_traced(caller):
            return False
        if _pattern("@interface").matches(words(caller.path)):
            return False
        if _is_shown(edge):
            return False
        is_dispatcher = (caller.path, caller.name) in self._dispatchers
        if self._is_tool(caller) and not is_dispatcher:
            return True
        # A dispatcher both shows a result and passes it on, so what becomes of this one must be read.
        into = self._destination(edge)
        if into is None and is_dispatcher:
            return True
        if into is not None and _pattern("@new_history | $whole messages = & !@one_message").matches(into):
            return False
        if into is not None and _pattern("@tool_message").matches(into):
            return True
        if into is None and _pattern("@tool_message").matches(words(" ".join(c for c, _ in caller.outline.calls))):
            return True
        is_returned = into is None or _pattern("$return | $yield").matches(into)
        return is_returned and (is_dispatcher or self._reaches_model(caller, hops - 1))

    def _read(self, routine: Routine) -> Steps | None:
        if routine not in self._steps:
            is_small = (self._analysis.facts[routine.path].loc or 0) <= _READ_AGAIN
            parsed = self._analysis.parsed(routine.path) if is_small else None
            body = parsed.body(routine.index) if parsed else None
            self._steps[routine] = Steps(body, aliases_in(parsed.source)) if parsed and body else None
        return self._steps[routine]

    def _destination(self, edge: CallEdge) -> str | None:
        """Where the result of the call goes; None if the caller was not read."""
        if (steps := self._read(edge.caller)) is None:
            return None
        calls = steps.calls_at(edge.line)
        named = [call for call in calls if b.chain(call.callee).endswith(edge.target.name)]
        try:
            return "".join(steps.facet(call, "into") for call in named or calls) if calls else None
        except RecursionError:
            return None
