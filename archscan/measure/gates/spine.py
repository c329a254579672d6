"""The functions that may lie between the code that reads the model's tool calls and a tool's own code."""

from functools import cached_property

from archscan.link.entities import Routine
from archscan.link.symbols import Variable
from archscan.measure.gates.inspect import TESTS_ARGUMENT, TESTS_NAME
from archscan.measure.gates.reach import SPELLS_A_LOOKUP, Reach
from archscan.measure.gates.vocabulary import calls, last_name, names, says

_DISTANCE = 3
_FEW_READERS = 8
_SHORT = 500  # Lines of code.


class Spine:
    def __init__(self, reach: Reach) -> None:
        self.reach = reach
        self._analysis = reach.analysis
        # A loop may lie outside the tree, or reach its dispatcher in a way that the call graph does not show.
        self._entries = reach.readers | set(filter(_takes_name_and_arguments, self._analysis.symbols.all_routines()))
        self._switches = {routine for routine, _ in self._analysis.marks(TESTS_NAME) if self.may_serve(routine)}
        self.heights = self._measure()  # How many calls each lies above a call of something looked up.
        if reach.readers.isdisjoint(self.heights) and len(reach.readers) <= _FEW_READERS:
            # A client may hand the model's calls back to a loop that never spells what they are.
            reach.readers |= {user for reader in reach.readers for user in reach.users(reader)}
            self._entries |= reach.readers
            self.heights = self._measure()
        # A short spine can be followed whole and with generous guesses; a long one cannot.
        self.is_short = sum(routine.outline.loc for routine in self.heights) <= _SHORT

    def __contains__(self, routine: Routine) -> bool:
        return routine in self.heights

    def may_serve(self, routine: Routine) -> bool:
        """Whether a branch of this function could be a tool's code."""
        reach = self.reach
        return routine in reach.routes and not says(routine.name, "displaying") and not reach.is_policy(routine)

    def _callees(self, routine: Routine) -> list[Routine]:
        inner = (found for found in routine.defines.values() if isinstance(found, Routine))
        return [*(edge.target for edge in self._analysis.calls.callees(routine)), *inner]

    def _measure(self) -> dict[Routine, int]:
        depths = dict.fromkeys(sorted(self._entries, key=repr), 0)
        queue = list(depths)
        for routine in queue:
            for target in self._callees(routine) if depths[routine] < _DISTANCE else ():
                if target not in depths:
                    depths[target] = depths[routine] + 1
                    queue.append(target)
        heights = dict.fromkeys(filter(self._may_dispatch, depths), 0)
        queue = list(heights)
        for routine in queue:
            for user in self.reach.users(routine) if heights[routine] <= _DISTANCE else ():
                # What lies above the code that reads the model's calls cannot know which tool was chosen.
                if (
                    user in depths
                    and user not in heights
                    and (routine not in self.reach.readers or user in self._entries)
                ):
                    heights[user] = heights[routine] + 1
                    queue.append(user)
        return heights

    def _may_dispatch(self, routine: Routine) -> bool:
        chains = {chain for chain, _ in routine.outline.calls}
        if routine in self._switches or any(chain.endswith(SPELLS_A_LOOKUP) for chain in chains):
            return True
        if not calls("runs_argument").isdisjoint(map(last_name, chains)):
            if routine in self._entries or not self.reach.readers.isdisjoint(self.reach.users(routine)):
                return True
            chains.update(routine.outline.references)
        return any(self._is_looked_up(routine, chain) for chain in chains)

    def _is_looked_up(self, routine: Routine, chain: str) -> bool:
        """Whether the callee may be a tool's code that was picked at run time."""
        holder, dot, name = chain.rpartition(".")
        root = chain.partition(".")[0]
        if not (
            name in names("entry_points") or (says(root, "tool") and says(name, "acting"))
            if dot
            else says(name, "holding")
        ):
            return False
        if "[]" not in chain and "()" not in chain and not says(holder, "tool"):
            symbol = self._analysis.symbols.lookup(routine, root)
            if not isinstance(symbol, Variable) or not symbol.scope.index or root == symbol.scope.outline.receiver:
                return False
        callee = self._analysis.calls.resolve(routine, chain)
        is_open = any(target.owner and target.owner.subclasses for target in callee.targets)
        return callee.certainty != "exact" or is_open or says(root, "tool") or not dot

    def below(self, routine: Routine) -> set[Routine]:
        found, queue = set[Routine](), [routine]
        for current in queue:
            fresh = {other for other in self._callees(current) if other in self.heights} - found
            found |= fresh
            queue += fresh
        return found - {routine}

    @cached_property
    def starts(self) -> list[Routine]:
        """Where following a tool call may begin: callers before those that they call."""
        chosen = {r for r in self.heights if r in self._entries and not says(r.name, "by_the_user")}

        def order(routine: Routine) -> tuple[bool, bool, int, str]:
            is_inner = any(user in chosen and user is not routine for user in self.reach.users(routine))
            return routine not in self.reach.readers, is_inner, self.heights[routine], repr(routine)

        return sorted(chosen, key=order)

    def likelihood(self, start: Routine) -> tuple[bool, int, bool]:
        """A sort key that puts the most likely dispatchers first."""
        nearby = (start, *self.below(start)) if self.heights[start] < 2 else ()
        called = (chain.rpartition(".") for routine in nearby for chain, _ in routine.outline.calls)
        calls_a_tool = any(name in names("entry_points") and says(holder, "tool") for holder, _, name in called)
        return not calls_a_tool, self.heights[start], start not in self.reach.readers

    def last_resorts(self) -> list[Routine]:
        """Where a dispatcher may still be when the usual signs are missing."""
        readers = sorted((routine for routine in self.reach.readers if routine not in self.heights), key=repr)
        switches = (routine for routine, _ in self._analysis.marks(TESTS_ARGUMENT) if self.may_serve(routine))
        return [*readers, *filter(self._serves_a_model, switches)]

    def _serves_a_model(self, routine: Routine) -> bool:
        around = self.reach.users_within([routine], 2)
        return any(says(chain, "model_call") for user in around for chain, _ in user.outline.calls)


def _takes_name_and_arguments(routine: Routine) -> bool:
    parameters = {parameter.name for parameter in routine.outline.parameters}
    return not parameters.isdisjoint(names("chosen")) and not parameters.isdisjoint(names("arguments"))
