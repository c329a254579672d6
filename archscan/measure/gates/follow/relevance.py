"""Which calls are worth following statement by statement. For the rest, the call graph's word is taken."""

from collections.abc import Sequence
from functools import cached_property

from archscan.link.entities import Routine
from archscan.measure.gates.follow import values as v
from archscan.measure.gates.follow.library import Library
from archscan.measure.gates.follow.machine import Keywords
from archscan.measure.gates.vocabulary import says

DEEPEST = 16
_DEEPEST_IN_TOOL = 7
_LONGEST_CHAIN = 8  # Of middleware, where one function calls itself for each layer.
_SMALL = 25  # Lines of code. A function this short is worth following for its result alone.
_ABOUT_THE_CALL = frozenset({v.Chosen, v.Handler, v.Answer})
_CODE = frozenset({v.Function, v.Partial, v.Pending})


def _builds_tools(routine: Routine) -> bool:
    return says(routine.name, "tool") and not says(routine.name, "bookkeeping") and not says(routine.name, "displaying")


class Relevance(Library):
    def is_worth_following(self, routine: Routine, given: Sequence[v.Value], receiver: v.Value | None = None) -> bool:
        records = [value for value in given if isinstance(value, v.Object) and value.fresh and not self.in_tool]
        kinds = {type(leaf) for leaf in v.leaves([*given, *(held for one in records for held in one.fields.values())])}
        is_chain = not self.in_tool and v.Chosen in kinds and v.Const in kinds
        # A tool may build a sibling and call it through the base class's method that it came by itself.
        is_sibling = self.in_tool and self.spine.is_short and self.run.has_planned(receiver)
        repeats = _LONGEST_CHAIN if is_chain else int(is_sibling)
        if self.times_active(routine) > repeats or len(self.stack) - self.nested_at > DEEPEST:
            return False
        is_small, is_open = routine.outline.loc <= _SMALL, self.flow.passed.approval is None
        if self.is_aside:
            builds_tools = self.spine.is_short and (_builds_tools(routine) or says(routine.name, "gathering"))
            return len(self.stack) < 4 and (is_small or builds_tools or v.Function in kinds)
        if self._only_fetches_reply(routine) and not kinds & _ABOUT_THE_CALL:
            return False
        if is_open and self.reach.is_policy(routine) and self._may_decide(routine, given, kinds):
            return True
        if records and v.Chosen in kinds and is_small:
            return True  # An event about the call, which a listener may cancel.
        if self.spine.is_short and not self.in_tool and (kinds & _CODE or _builds_tools(routine)):
            return True  # It wires tools up, or is a layer that is handed the rest of the chain.
        may_take_a_path = self.in_tool and self.spine.is_short and v.from_model(given) is not None
        if (self.reach.is_bookkeeping(routine) and not may_take_a_path) or (
            self.is_tired and not self._is_urgent(routine)
        ):
            return False
        fields = list(receiver.fields.values()) if isinstance(receiver, v.Object) else []
        if is_open and is_small and isinstance(receiver, v.Object) and receiver.fresh:
            return True
        return (
            self._matters_to_tool(routine, [*given, *fields], kinds)
            if self.in_tool
            else self._matters_to_dispatch(routine, kinds)
        )

    def _only_fetches_reply(self, routine: Routine) -> bool:
        """A provider's client reads the model's calls, and runs none."""
        is_client = self.reach.is_provider(routine) and not self.reach.is_provider(self.frame.routine)
        return is_client and not self.in_tool and self._has_own_dispatch

    @cached_property
    def _has_own_dispatch(self) -> bool:
        return any(not height and not self.reach.is_provider(one) for one, height in self.spine.heights.items())

    def is_worth_building(self, constructor: Routine, arguments: Sequence[v.Value], keywords: Keywords) -> bool:
        if self.is_aside:
            return len(self.stack) < 4 and constructor.outline.loc <= _SMALL * (1 if "name" in keywords else 3)
        is_cheap = constructor.outline.loc <= (_SMALL // 3 if self.flow.passed.approval else _SMALL)
        return (is_cheap and not self.times_active(constructor)) or self.is_worth_following(
            constructor, [*arguments, *keywords.values()]
        )

    @property
    def is_tired(self) -> bool:
        return self.run.steps > self.patience * self.run.effort

    def times_active(self, routine: Routine) -> int:
        return sum(caller is routine for caller, _ in self.stack[self.nested_at :]) + (routine is self.frame.routine)

    def _is_urgent(self, routine: Routine) -> bool:
        """The tool's own call of something that asks settles its verdict, however many steps it has taken."""
        return self.in_tool and len(self.stack) - self.tool_depth < 3 and routine in self.reach.near_a_question

    def _may_decide(self, routine: Routine, given: Sequence[v.Value], kinds: set[type]) -> bool:
        """Permission code also loads settings, stores requests and parses commands, none of which needs following."""
        if routine in self.reach.near_a_question or kinds & _ABOUT_THE_CALL:
            return True
        is_small = routine.outline.loc <= _SMALL
        if self.reach.is_policy(self.frame.routine):
            return (is_small and routine not in self.reach.routes) or says(routine.name, "permission")
        return bool(given) or is_small

    def _matters_to_dispatch(self, routine: Routine, kinds: set[type]) -> bool:
        if routine in self.spine or routine in self.reach.near_a_question:
            return True
        if says(routine.name, "displaying"):
            return False
        # Just below a loop whose way to its tools the call graph does not show, any call may be that way.
        start = self.stack[1][0] if len(self.stack) > 1 else self.frame.routine
        is_lost = len(self.stack) < 4 and start not in self.spine
        may_check = (
            routine.outline.loc <= _SMALL and routine in self.reach.near_a_check and routine in self.reach.readers
        )
        return bool(kinds & _ABOUT_THE_CALL) or is_lost or may_check

    def _matters_to_tool(self, routine: Routine, given: Sequence[v.Value], kinds: set[type]) -> bool:
        depth, acts = len(self.stack) - self.tool_depth, routine in self.reach.routes
        from_model = v.from_model(given) is not None
        judges_path = from_model and routine in self.reach.path_judges and not self.run.uses and depth < 6
        # The call graph misses some effects, so a small harness's tool is followed until one is found.
        if self.spine.is_short and not self.run.effects and depth < 5 and routine.outline.loc <= 2 * _SMALL:
            return True
        if self.flow.passed.approval:
            # Nothing from here on can change the verdict; the first effects and the path's fate are enough.
            return judges_path or (
                acts and from_model and depth < 5 and not any(e.model_chosen for e in self.run.effects)
            )
        if depth > _DEEPEST_IN_TOOL:
            return False
        if routine in self.reach.near_a_question or routine in self.spine or kinds & (_ABOUT_THE_CALL | _CODE):
            return True
        if acts:
            return from_model or depth < 2 or routine in self.reach.near_a_check
        is_helper = depth < 3 and routine.outline.loc <= _SMALL and not says(routine.name, "displaying")
        return judges_path or (from_model and is_helper)

    def skip(self, routine: Routine, given: Sequence[v.Value]) -> v.Value:
        given = [self.force(value) for value in given]
        is_policy = self.reach.is_policy(routine)
        self.telling += is_policy
        if self.is_tired and not self.flow.passed.approval and (is_policy or routine in self.reach.near_a_question):
            self.run.skipped_check = routine.site("")
        if not self.in_tool and routine in self.reach.near_a_question and not self.is_aside:
            self.run.unfollowed_check = routine.site("may ask the user")
        if self.in_tool and routine in self.reach.routes and not self.times_active(routine):
            self._act_by_route(routine, given)
        return v.blend(given, policy=is_policy)

    def _act_by_route(self, routine: Routine, given: Sequence[v.Value]) -> None:
        route = self.reach.routes[routine]
        via, effect = self.reach.way_to_effect(routine)
        if self.flow.passed.approval or (route.exact and routine not in self.reach.near_a_question):
            chosen = route.kind == "process" and v.holds_command(given)
            self.act(effect, route.kind, chosen, [self.here(f"calls {routine.name}"), *via])
        else:
            self.run.is_cut_short |= self.is_tired
            why = "the analysis ran out of steps" if self.is_tired else "too deep or uncertain to follow"
            self.doubt(f"calls {routine.name}, which may reach {effect.path}:{effect.line} ({why})")
