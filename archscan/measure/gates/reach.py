"""What the call graph says each function may do, so that only those that matter are followed statement by statement."""

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

from archscan.link.analysis import Analysis
from archscan.link.entities import External, Routine
from archscan.measure.gates.inspect import JUDGES_PATH, MAY_ACT, MAY_ASK, READS_CALLS
from archscan.measure.gates.vocabulary import calls, kinds_of, last_name, names, says
from archscan.model.evidence import Site

SPELLS_A_LOOKUP = ("[]", "*", ".get()", "getattr()")
_FILE_KINDS = frozenset({"changes_path", "changes_paths", "opens"})
_ASKING_KINDS = frozenset({"asks", "asks_on_stdin", "makes_future"})


class Route(NamedTuple):
    """The first step of a shortest way to an effect."""

    line: int
    target: Routine | None  # None where the effect is this call itself.
    what: str
    kind: Literal["process", "file"]
    exact: bool


@lru_cache(maxsize=20_000)
def _place_says(path: str, levels: int, kind: str) -> bool:
    return says("/".join(path.split("/")[-levels:]), kind)


class Reach:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.readers = {routine for routine, _ in analysis.marks(READS_CALLS)}  # Of the model's tool calls.

    def users(self, routine: Routine) -> list[Routine]:
        """Its callers, and the function that it is written in."""
        callers = [edge.caller for edge in self.analysis.calls.callers(routine)]
        return [*callers, routine.parent] if routine.parent and routine.parent.index else callers

    def users_within(self, start: Iterable[Routine], distance: int) -> dict[Routine, int]:
        found = dict.fromkeys(start, 0)
        queue = list(found)
        for routine in queue:
            for user in self.users(routine) if found[routine] < distance else ():
                if user not in found:
                    found[user] = found[routine] + 1
                    queue.append(user)
        return found

    def library_name(self, scope: Routine, chain: str) -> str | None:
        """The chain with its imports resolved; None if it is the tree's own."""
        entities = self.analysis.inference.chain(scope, chain)
        if not entities:
            return "?." + last_name(chain)
        return next((entity.name for entity in entities if isinstance(entity, External)), None)

    def must_await(self, routine: Routine, callback: str) -> bool:
        """Whether the routine's file declares it, directly or through an alias, to give something to await."""
        source = (self.analysis.source(routine.path) if routine.outline.is_async else None) or b""
        declared = re.search(rb"\b%s\??: *(\w+)(.*)" % re.escape(callback.encode()), source)
        alias = declared and re.search(rb"(?m)^(?:export )?(?:type )?%s *=(.*)" % declared[1], source)
        spelled = alias[1] if alias else declared[0] if declared else b""
        return re.search(rb"Awaitable\[|Coroutine\[|Promise<", spelled) is not None and b"bool |" not in spelled

    def is_provider(self, routine: Routine) -> bool:
        return _place_says(routine.path, 2, "provider")

    def only_draws(self, routine: Routine) -> bool:
        if not says(routine.outline.qualname, "drawing") or routine.name.startswith("__"):
            return False
        return routine not in self.routes and routine not in self._near_anything and not _calls_unknown_code(routine)

    def only_walks_data(self, routine: Routine) -> bool:
        """Whether a function that calls itself is one that merges or measures nested data."""
        callees = {edge.target for edge in self.analysis.calls.callees(routine)}
        return callees == {routine} and self.is_chore(routine) and not _calls_unknown_code(routine)

    def is_chore(self, routine: Routine) -> bool:
        """Whether it has no part in the conversation, in a check, or in gathering or running tools."""
        is_about_tools = says(f"{routine.path} {routine.outline.qualname}", "gathering")
        is_involved = routine in self.leading or routine in self.routes or routine in self.near_a_check
        return bool(routine.index) and not is_about_tools and not is_involved

    @cached_property
    def leading(self) -> dict[Routine, int]:
        """The functions from which calls lead to code that reads the model's tool calls."""
        return self.users_within(self.readers, 10)

    @cached_property
    def dialogues(self) -> set[Routine]:
        """Functions that ask the user, and never come to a conversation or a check."""
        asking = (routine for routine in self.asking if not self.is_in_policy_file(routine))
        return self.users_within(asking, 2).keys() - self.leading.keys()

    @cached_property
    def _near_anything(self) -> set[Routine]:
        """Functions from which a check, a question or the model's calls are a few calls away."""
        return self.near_a_check | self.users_within(self.readers, 3).keys()

    def is_bookkeeping(self, routine: Routine) -> bool:
        return _place_says(routine.path, 1, "bookkeeping") or says(routine.outline.qualname, "bookkeeping")

    @cached_property
    def routes(self) -> dict[Routine, Route]:
        """The functions that may start a process or change a file. Exact calls are preferred to guessed ones."""
        found = self._direct_effects()
        for exact in (True, False):
            queue = list(found)
            for target in queue:
                for edge in self.analysis.calls.callers(target):
                    if edge.caller not in found and (edge.exact or not exact) and not self.is_bookkeeping(edge.caller):
                        found[edge.caller] = found[target]._replace(line=edge.line, target=target, exact=exact)
                        queue.append(edge.caller)
        return found

    def _direct_effects(self) -> dict[Routine, Route]:
        found: dict[Routine, Route] = {}
        for routine, mark in self.analysis.marks(MAY_ACT):
            name = None if routine in found or self.is_bookkeeping(routine) else self.library_name(routine, mark.detail)
            kinds = kinds_of(name or "")
            method = last_name(name) if name and "." in name else ""
            if "process" in kinds and (method != "exec" or (name and self.exec_starts_process(routine, name))):
                found[routine] = Route(mark.line, None, mark.detail, "process", exact=True)
            elif kinds & _FILE_KINDS or method in calls("changes_receiver") or method == "open":
                found[routine] = Route(mark.line, None, mark.detail, "file", exact=True)
        return found

    def acting_lines(self, routine: Routine) -> list[int]:
        """Where it may act, itself or through a call."""
        edges = self.analysis.calls.callees(routine)
        return [*self._marked_lines.get(routine, ()), *(edge.line for edge in edges if edge.target in self.routes)]

    @cached_property
    def _marked_lines(self) -> dict[Routine, list[int]]:
        found: dict[Routine, list[int]] = {}
        for routine, mark in self.analysis.marks(MAY_ACT):
            found.setdefault(routine, []).append(mark.line)
        return found

    def exec_starts_process(self, routine: Routine, name: str) -> bool:
        """JavaScript's regular expressions have an `exec` too."""
        return self.analysis.language(routine.path).lazy_async or name.startswith("child_process")

    def way_to_effect(self, routine: Routine) -> tuple[list[Site], Site]:
        via = []
        while (route := self.routes[routine]).target:
            via.append(routine.site(f"calls {route.target.name}", route.line))
            routine = route.target
        return via, routine.site(f"calls {route.what}", route.line)

    @cached_property
    def path_judges(self) -> set[Routine]:
        """Functions that may resolve a path or test where it lies."""
        return set(self.users_within((routine for routine, _ in self.analysis.marks(JUDGES_PATH)), 2))

    @cached_property
    def asking(self) -> dict[Routine, int]:
        """The functions that put a question to the user themselves, each with its line."""
        marks = self.analysis.marks(MAY_ASK)
        return {r: m.line for r, m in marks if kinds_of(self.library_name(r, m.detail) or "") & _ASKING_KINDS}

    @cached_property
    def named_policy(self) -> list[Routine]:
        return [
            routine
            for routine in self.analysis.symbols.all_routines()
            if routine.index
            and (_place_says(routine.path, 2, "permission") or says(routine.outline.qualname, "permission"))
        ]

    @cached_property
    def _policy(self) -> set[Routine]:
        """Whatever its name, a function that asks the user and does nothing else is a check."""
        near = (routine for routine in self.users_within(self.asking, 1) if routine.index)
        idle = (routine for routine in near if routine not in self.routes and routine not in self.readers)
        return {*self.named_policy, *(routine for routine in idle if not _calls_unknown_code(routine))}

    def is_in_policy_file(self, routine: Routine) -> bool:
        return _place_says(routine.path, 1, "permission")

    def is_policy(self, routine: Routine) -> bool:
        return routine in self._policy

    @cached_property
    def near_a_question(self) -> set[Routine]:
        """Functions that ask the user, themselves or a few calls down, as far as their calls and names show."""
        named = (r for r in self.named_policy if says(r.name, "waiting") and not says(r.name, "not_asking"))
        return set(self.users_within([*self.asking, *named], 2))

    @cached_property
    def near_a_check(self) -> set[Routine]:
        return set(self.users_within([*self.asking, *self.named_policy], 3))


def _calls_unknown_code(routine: Routine) -> bool:
    outline = routine.outline
    held = {binding.target for binding in outline.bindings} | {parameter.name for parameter in outline.parameters}
    return any(
        chain.endswith(SPELLS_A_LOOKUP) or chain in held or ("." in chain and last_name(chain) in names("entry_points"))
        for chain, _ in outline.calls
    )
