"""What the call graph says of each function, so that only those that matter are followed statement by statement."""

from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

from archscan.link.analysis import Analysis
from archscan.link.entities import External, Routine
from archscan.link.symbols import Variable
from archscan.measure.gates.inspect import JUDGES_PATH, MAY_ACT, MAY_ASK, READS_CALLS, TESTS_ARGUMENT, TESTS_NAME
from archscan.measure.gates.vocabulary import calls, kinds_of, last_name, names, says
from archscan.model.evidence import Site

_FILE_KINDS = frozenset({"changes_path", "changes_paths", "opens"})
_ASK_DISTANCE = 3
_DISPATCH_DISTANCE = 3
_SPELLS_A_LOOKUP = ("[]", "*", ".get()", "getattr()")


class Route(NamedTuple):
    """The first step of a shortest way to an effect."""

    line: int
    target: Routine | None  # None where the effect is this call itself.
    what: str
    kind: Literal["process", "file"]
    exact: bool


def _is_named_policy(routine: Routine) -> bool:
    return (
        says(routine.name, "permission") or says(routine.outline.owner, "permission") or _is_policy_file(routine.path)
    )


@lru_cache(maxsize=1000)
def _is_policy_file(path: str) -> bool:
    return says("/".join(path.split("/")[-2:]), "permission")


class Reach:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._policy: dict[Routine, bool] = {}
        self.readers = {routine for routine, _ in analysis.marks(READS_CALLS)}

    @cached_property
    def switches(self) -> set[Routine]:
        """Functions that branch on a name and may then act or read a file."""
        return {routine for routine, _ in self._analysis.marks(TESTS_NAME) if self.may_serve(routine)}

    def may_serve(self, routine: Routine) -> bool:
        """Whether a branch of this function could be a tool's code."""
        return routine in self.routes and not says(routine.name, "displaying") and not self.is_policy(routine)

    def last_resorts(self) -> list[Routine]:
        """Where a dispatcher may still be when the usual signs are missing."""
        readers = sorted((routine for routine in self.readers if routine not in self.spine), key=repr)
        by_first_argument = (routine for routine, _ in self._analysis.marks(TESTS_ARGUMENT) if self.may_serve(routine))
        return [*readers, *(routine for routine in by_first_argument if self._serves_a_model(routine))]

    def _serves_a_model(self, routine: Routine) -> bool:
        around = self._callers_within([routine], 2)
        return any(says(chain, "model_call") for caller in around for chain, _ in caller.outline.calls)

    def is_policy(self, routine: Routine) -> bool:
        if routine not in self._policy:
            self._policy[routine] = _is_named_policy(routine) or routine in self._only_ask
        return self._policy[routine]

    @cached_property
    def _only_ask(self) -> set[Routine]:
        """Whatever its name, a function that asks the user and does not act is a check."""
        near = self._callers_within(self._asking, 1)
        return {
            routine
            for routine in near
            if routine.index
            and routine not in self.routes
            and routine not in self.readers
            and not self._calls_looked_up(routine)
        }

    @cached_property
    def _asking(self) -> list[Routine]:
        return [
            routine
            for routine in dict.fromkeys(routine for routine, _ in self._analysis.marks(MAY_ASK))
            if self._asks(routine)
        ]

    def _calls_looked_up(self, routine: Routine) -> bool:
        assigned = {binding.target for binding in routine.outline.bindings}
        return any(
            chain.endswith(_SPELLS_A_LOOKUP) or chain in assigned or self._is_looked_up(routine, chain)
            for chain, _ in routine.outline.calls
        )

    def is_bookkeeping(self, routine: Routine) -> bool:
        return says(f"{routine.path.rpartition('/')[2]} {routine.outline.qualname}", "bookkeeping")

    def library_name(self, scope: Routine, chain: str) -> str | None:
        """The chain with its imports resolved; None if it is the tree's own."""
        entities = self._analysis.inference.chain(scope, chain)
        if not entities:
            return "?." + last_name(chain)
        return next((entity.name for entity in entities if isinstance(entity, External)), None)

    @cached_property
    def routes(self) -> dict[Routine, Route]:
        found: dict[Routine, Route] = {}
        for routine, mark in self._analysis.marks(MAY_ACT):
            name = None if routine in found else self.library_name(routine, mark.detail)
            if name and not self.is_bookkeeping(routine):
                kinds, method = kinds_of(name), last_name(name) if "." in name else ""
                if "process" in kinds or kinds & _FILE_KINDS or method in calls("changes_receiver") or method == "open":
                    found[routine] = Route(
                        mark.line, None, mark.detail, "process" if "process" in kinds else "file", True
                    )
        for exact_only in (True, False):
            queue = list(found)
            for target in queue:
                for edge in self._analysis.calls.callers(target):
                    if (
                        edge.caller not in found
                        and (edge.exact or not exact_only)
                        and not self.is_bookkeeping(edge.caller)
                    ):
                        found[edge.caller] = found[target]._replace(line=edge.line, target=target, exact=exact_only)
                        queue.append(edge.caller)
        return found

    def way_to_effect(self, routine: Routine) -> tuple[list[Site], Site]:
        via = []
        while (route := self.routes[routine]).target:
            via.append(routine.site(f"calls {route.target.name}", route.line))
            routine = route.target
        return via, routine.site(f"calls {route.what}", route.line)

    @cached_property
    def askers(self) -> set[Routine]:
        """Functions that may put a question to the user, themselves or a few calls down."""
        return set(self._callers_within([*self._asking, *self._policy_named], _ASK_DISTANCE))

    def _asks(self, routine: Routine) -> bool:
        marks = (mark for mark in self._analysis.facts[routine.path].marks if mark.kind == MAY_ASK)
        spelled = (self.library_name(routine, mark.detail) for mark in marks if mark.function == routine.index)
        return any(name and not kinds_of(name).isdisjoint(("asks", "makes_future")) for name in spelled)

    def _callers_within(self, start: Iterable[Routine], distance: int) -> dict[Routine, int]:
        found = dict.fromkeys(start, 0)
        queue = list(found)
        for routine in queue:
            if found[routine] < distance:
                for caller in self.users(routine):
                    if caller not in found:
                        found[caller] = found[routine] + 1
                        queue.append(caller)
        return found

    def likelihood(self, start: Routine) -> tuple[bool, int, bool]:
        """A sort key that puts the most likely dispatchers first."""
        nearby = (start, *self.spine_below(start)) if self.spine[start] < 2 else ()
        calls_a_tool = any(
            says(chain.rpartition(".")[0], "tool") and last_name(chain) in names("entry_points")
            for routine in nearby
            for chain, _ in routine.outline.calls
        )
        return not calls_a_tool, self.spine[start], start not in self.readers

    def spine_below(self, routine: Routine) -> set[Routine]:
        found = [routine]
        for current in found:
            inner = (other for other in current.defines.values() if isinstance(other, Routine))
            below = {*(edge.target for edge in self._analysis.calls.callees(current)), *inner}
            found += (other for other in below if other in self.spine and other not in found)
        return set(found[1:])

    def calls_a_check(self, routine: Routine) -> bool:
        outline, edges = routine.outline, self._analysis.calls.callees(routine)
        is_named = any(says(last_name(chain), "asking") or says(chain, "permission") for chain, _ in outline.calls)
        return is_named or routine in self.near_a_question or any(self.is_policy(edge.target) for edge in edges)

    @cached_property
    def near_a_question(self) -> set[Routine]:
        """Functions that ask the user, themselves or a few calls down, as far as their calls and names show."""
        named = (r for r in self._policy_named if says(r.name, "waiting") and not says(r.name, "not_asking"))
        return set(self._callers_within([*self._asking, *named], 2))

    @cached_property
    def _policy_named(self) -> list[Routine]:
        return [
            routine for routine in self._analysis.symbols.all_routines() if routine.index and _is_named_policy(routine)
        ]

    @cached_property
    def path_judges(self) -> set[Routine]:
        return set(self._callers_within((routine for routine, _ in self._analysis.marks(JUDGES_PATH)), 2))

    def users(self, routine: Routine) -> list[Routine]:
        callers = [edge.caller for edge in self._analysis.calls.callers(routine)]
        return [*callers, routine.parent] if routine.parent and routine.parent.index else callers

    @cached_property
    def spine(self) -> dict[Routine, int]:
        """The functions between those that read the model's calls and a call of something looked up, by height."""
        entries = self.readers | self._named_dispatchers
        below = dict.fromkeys(sorted(entries, key=repr), 0)
        queue = list(below)
        for routine in queue:
            if below[routine] < _DISPATCH_DISTANCE:
                inner = (found for found in routine.defines.values() if isinstance(found, Routine))
                for target in (*(edge.target for edge in self._analysis.calls.callees(routine)), *inner):
                    if target not in below:
                        below[target] = below[routine] + 1
                        queue.append(target)
        heights = dict.fromkeys(filter(self._may_dispatch, below), 0)
        queue = list(heights)
        for routine in queue:
            # What lies above the code that reads the model's calls cannot know which tool was chosen.
            for user in self.users(routine) if heights[routine] <= _DISPATCH_DISTANCE else ():
                if user in below and user not in heights and (routine not in self.readers or user in entries):
                    heights[user] = heights[routine] + 1
                    queue.append(user)
        return heights

    @cached_property
    def _named_dispatchers(self) -> set[Routine]:
        """For a loop that lies outside the tree, or that reaches its dispatcher in a way that cannot be followed."""
        return {
            routine
            for routine in self._analysis.symbols.all_routines()
            if len(parameters := routine.outline.parameters) >= 2
            and any(parameter.name in names("chosen") for parameter in parameters)
            and any(parameter.name in names("arguments") for parameter in parameters)
        }

    def starts(self) -> list[Routine]:
        """Where following a tool call may begin: callers before those that they call."""
        chosen = {routine for routine in self.spine if routine in self.readers or routine in self._named_dispatchers}
        chosen = {routine for routine in chosen if not says(routine.name, "by_the_user")}

        def order(routine: Routine) -> tuple[bool, bool, int, str]:
            is_inner = any(user in chosen and user is not routine for user in self.users(routine))
            return routine not in self.readers, is_inner, self.spine[routine], repr(routine)

        return sorted(chosen, key=order)

    def _may_dispatch(self, routine: Routine) -> bool:
        outline = routine.outline
        if routine in self.switches or any(chain.endswith(_SPELLS_A_LOOKUP) for chain, _ in outline.calls):
            return True
        chains = {chain for chain, _ in outline.calls}
        if not calls("runs_argument").isdisjoint(map(last_name, chains)):
            callers = (edge.caller for edge in self._analysis.calls.callers(routine))
            if routine in self.readers or routine in self._named_dispatchers or not self.readers.isdisjoint(callers):
                return True
            chains.update(outline.references)
        return any(self._is_looked_up(routine, chain) for chain in chains)

    def _is_looked_up(self, routine: Routine, chain: str) -> bool:
        """Whether the callee may be a tool's code that was picked at run time."""
        root, dot, _ = chain.partition(".")
        name = last_name(chain).removesuffix("[]")
        if dot and name not in names("entry_points") and not (says(root, "tool") and says(name, "acting")):
            return False
        if not dot and not says(name, "holding"):
            return False
        if "[]" not in chain and "()" not in chain and not says(chain.removesuffix(name), "tool"):
            symbol = self._analysis.symbols.lookup(routine, root)
            if not isinstance(symbol, Variable) or not symbol.scope.index or root == symbol.scope.outline.receiver:
                return False
        callee = self._analysis.calls.resolve(routine, chain)
        is_open = any(target.owner and target.owner.subclasses for target in callee.targets)
        return callee.certainty != "exact" or is_open or says(root, "tool") or not dot
