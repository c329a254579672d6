"""Conditions on a way through the code, as reduced binary decision diagrams (Bryant, 1986).

Each test that constants do not settle is a *decision*. A decision that has no bearing on whether a place is reached
drops out of that place's condition by itself, so no ways need be listed or merged.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from enum import IntEnum, auto
from functools import cache
from typing import NamedTuple

from archscan.link.entities import Routine
from archscan.model import body as b
from archscan.model.evidence import Site

Condition = int
FALSE, TRUE, MAYBE = 0, 1, 2


class Chooser(IntEnum):
    """Who or what settles a decision."""

    REPLY = auto()  # The user, when asked.
    SETTING = auto()  # The user, beforehand: a mode, a flag or a remembered answer.
    ARGUMENT = auto()  # The harness, by classifying the call's arguments.
    STREAM = auto()  # The form of the model's reply. Both sides must be safe, and no verdict hangs on it.
    CHANCE = auto()  # The model, the disk or a counter, so both sides must be safe.
    OVERRIDE = auto()  # An entry for this tool in the user's rules, which is absent by default.
    GRANT = auto()  # A setting that allows, which is off by default.
    FAILURE = auto()  # An exception that no statement raises.
    CONTAINMENT = auto()  # A test of a path against a root.


class Decision(NamedTuple):
    chooser: Chooser
    routine: Routine
    test: b.Node
    subject: str = ""  # The argument that is tested, if any.
    question: Site | None = None
    refusal: bool | None = None  # How the test comes out if the user refuses, where its words say.
    is_policy: bool = False  # It is made in permission code.
    identity: Hashable = None  # Tests with the same one come out alike.

    def site(self, why: str) -> Site:
        return self.question or self.routine.site(why, self.test.line)


class Exposure(IntEnum):
    UNREACHED = 0
    GUARDED = 1
    OPEN = 2


def by_default(decision: Decision) -> Chooser:
    return Chooser.ARGUMENT if decision.chooser is Chooser.CONTAINMENT else decision.chooser


def by_containment(decision: Decision) -> Chooser:
    """Has a test of the path guard, as a reply otherwise does. One that needs a setting does not."""
    if decision.chooser is Chooser.CONTAINMENT:
        return Chooser.REPLY
    return decision.chooser if decision.chooser in (Chooser.ARGUMENT, Chooser.FAILURE) else Chooser.CHANCE


def _is_off(decision: Decision) -> bool:
    return decision.chooser in _OFF_BY_DEFAULT


def _is_exception(decision: Decision | None) -> bool:
    """The outcome that needs none of these must be the one that is left."""
    is_setting = decision is not None and decision.is_policy and decision.chooser in (Chooser.SETTING, Chooser.ARGUMENT)
    return is_setting or (decision is not None and decision.chooser is Chooser.OVERRIDE)


class Logic:
    """Three-valued logic, for where it only matters whether something is possible."""

    def both(self, a: Condition, b: Condition) -> Condition:
        return a and b and max(a, b)

    def either(self, a: Condition, b: Condition) -> Condition:
        return TRUE if TRUE in (a, b) else a or b

    def negate(self, a: Condition) -> Condition:
        return a if a == MAYBE else TRUE - a


class Diagrams(Logic):
    """The oldest decision is at the root, so a diagram reads in the order of the run."""

    def __init__(self) -> None:
        self.decisions: list[Decision] = []
        self._nodes: list[tuple[int, Condition, Condition]] = [(-1, FALSE, FALSE), (-1, TRUE, TRUE)]
        self._choosers = [0, 0]  # For each node, those at or below it, as bits.
        self._sizes = [0, 0]  # Counting shared parts again.
        self._known: dict[tuple[int, Condition, Condition], Condition] = {}
        self._bits: list[int] = []  # For each decision, its chooser.
        self._combined: dict[int, Condition] = {}  # By both operands and the operation, in one number.
        self._stand_ins: dict[Condition, Condition] = {}
        self._last_guard, self._forgotten = -1, 0
        self._negations = {FALSE: TRUE, TRUE: FALSE}
        self.exposure = self.exposures(by_default)
        self._confinement = self.exposures(by_containment)

    def __len__(self) -> int:
        return self._forgotten + len(self._combined)

    def forget(self) -> None:
        """One walk seldom combines the conditions of another."""
        if len(self._combined) > _MOST_KEPT:
            self._forgotten, self._combined = len(self), {}

    def decide(self, decision: Decision) -> Condition:
        if 1 << decision.chooser & _GUARDS:
            self._last_guard = len(self.decisions)
        self.decisions.append(decision)
        self._bits.append(1 << decision.chooser)
        return self._node(len(self.decisions) - 1, FALSE, TRUE)

    def has_guard_since(self, decisions: int) -> bool:
        return self._last_guard >= decisions

    def decided_again(
        self, conditions: Iterable[Condition], decide: Callable[[Decision], Condition]
    ) -> Callable[[Condition], Condition]:
        """Gives each of the conditions over new decisions, which keep their order."""
        nodes = self._below(conditions)
        fresh = {number: decide(self.decisions[number]) for number in sorted({self._nodes[n][0] for n in nodes})}
        copies = {FALSE: FALSE, TRUE: TRUE}
        for node in sorted(nodes):
            number, low, high = self._nodes[node]
            holds = self._combine(fresh[number], copies[high], TRUE)
            copies[node] = self._combine(holds, self._combine(self.negate(fresh[number]), copies[low], TRUE), FALSE)
        return copies.__getitem__

    def _below(self, conditions: Iterable[Condition]) -> set[Condition]:
        seen, pending = set(), list(conditions)
        while pending:
            if (node := pending.pop()) > TRUE and node not in seen:
                seen.add(node)
                pending += self._nodes[node][1:]
        return seen

    def _node(self, number: int, low: Condition, high: Condition) -> Condition:
        if low == high:
            return low
        sizes, choosers, key = self._sizes, self._choosers, (number, low, high)
        found = self._known.setdefault(key, fresh := len(sizes))
        if found == fresh:
            self._nodes.append(key)
            sizes.append(sizes[low] + sizes[high] + 1)
            choosers.append(choosers[low] | choosers[high] | self._bits[number])
        return found

    def both(self, a: Condition, b: Condition) -> Condition:
        if a <= TRUE:
            return a and b
        return b and a if b <= TRUE else self._combine_workable(a, b, TRUE)

    def either(self, a: Condition, b: Condition) -> Condition:
        if a <= TRUE:
            return a or b
        return b or a if b <= TRUE else self._combine_workable(a, b, FALSE)

    def _combine_workable(self, a: Condition, b: Condition, neutral: Condition) -> Condition:
        a = a if self._sizes[a] < _UNWORKABLE else self.brief(a)
        return self._combine(a, b if self._sizes[b] < _UNWORKABLE else self.brief(b), neutral)

    def brief(self, condition: Condition) -> Condition:
        """Diagrams can grow exponentially, so one decision stands in for one that has grown large."""
        if not self.is_large(condition):
            return condition
        if condition not in self._stand_ins:
            is_guard = self.may_guard(condition) and (guards := self.passing(condition)) != TRUE
            self._stand_ins[condition] = guards if is_guard else self._one_decision(condition)
        return self._stand_ins[condition]

    def _one_decision(self, condition: Condition) -> Condition:
        """It stands for the side that is the exception, so that the default stays as it was."""
        own, opposite = self._deciding(condition), self._deciding(self.negate(condition))
        is_usual = _is_exception(opposite) and not _is_exception(own)
        return self.negate(self.decide(opposite)) if is_usual else self.decide(own)

    def _combine(self, a: Condition, b: Condition, neutral: Condition) -> Condition:
        if a > b:
            a, b = b, a
        if a <= TRUE or a == b:
            return b if a == neutral else a
        found = self._combined.get(key := a << 33 | b << 1 | neutral)
        if found is None:
            first, a_low, a_high = self._nodes[a]
            second, b_low, b_high = self._nodes[b]
            if first < second:
                b_low = b_high = b
            elif second < first:
                first, a_low, a_high = second, a, a
            low, high = self._combine(a_low, b_low, neutral), self._combine(a_high, b_high, neutral)
            found = self._combined[key] = self._node(first, low, high)
        return found

    def negate(self, a: Condition) -> Condition:
        found = self._negations.get(a)
        if found is None:
            number, low, high = self._nodes[a]
            found = self._negations[a] = self._node(number, self.negate(low), self.negate(high))
            self._negations[found] = a
        return found

    def may_guard(self, condition: Condition) -> bool:
        """Whether it depends on a reply or a test of containment."""
        return bool(self._choosers[condition] & _GUARDS)

    def needs_rule(self, condition: Condition) -> bool:
        """Whether it only depends on whether some list has the tool."""
        return self._choosers[condition] == 1 << Chooser.OVERRIDE

    def is_guarded(self, condition: Condition) -> bool:
        return self.exposure(condition) is Exposure.GUARDED

    def is_large(self, condition: Condition) -> bool:
        return self._sizes[condition] > _LARGE

    def is_tangled(self, condition: Condition) -> bool:
        return self._sizes[condition] > _TANGLED

    def is_huge(self, condition: Condition) -> bool:
        return self._sizes[condition] > _LARGE * 20

    def summarised(self, outcomes: list[Condition]) -> list[Condition]:
        """Small conditions in place of large ones that exclude each other, with the same say for the user."""
        asked = [outcome for outcome in outcomes if self._choosers[outcome] & 1 << Chooser.REPLY]
        if not asked or len(asked) == len(outcomes) or any(map(self.holds_by_default, asked)):
            return self._chained(outcomes)
        # Nobody is asked unless a rule of the user's says so.
        ruled = self.decide(self._deciding(asked[0])._replace(chooser=Chooser.OVERRIDE, question=None))
        groups = {True: asked, False: [outcome for outcome in outcomes if outcome not in asked]}
        chains = {is_asked: iter(self._chained(group)) for is_asked, group in groups.items()}
        return [self.both(ruled if o in asked else self.negate(ruled), next(chains[o in asked])) for o in outcomes]

    def _chained(self, outcomes: list[Condition]) -> list[Condition]:
        deciding = [self._deciding(outcome) if outcome > TRUE else None for outcome in outcomes]
        ranked = ((_PRECEDENCE.index(d.chooser), at) for at, d in enumerate(deciding) if d)
        order = sorted(ranked, key=lambda pair: (not _is_exception(deciding[pair[1]]), pair))
        # What is left at the end is a refusal, and belongs to the outcome that one leads to.
        asked = [(rank, at) for rank, at in order if self._choosers[outcomes[at]] & 1 << Chooser.REPLY]
        refused = [at for rank, at in asked if _PRECEDENCE[rank] is not Chooser.REPLY]
        found, left = list(outcomes), TRUE
        for place, (_, at) in enumerate(order):
            decision = deciding[at]
            assert decision
            is_rest = place == len(order) - 1 and (
                decision.chooser != Chooser.REPLY
                or (order[place - 1][0] == order[place][0] and place > 0 and not refused)
            )
            picked = TRUE if is_rest else self.decide(decision)
            found[at], left = self.both(left, picked), self.both(left, self.negate(picked))
        for at in refused[-1:]:
            found[at] = self.either(found[at], left)
        return found

    def _deciding(self, outcome: Condition) -> Decision:
        """The decision that stands for all those which lead to an outcome."""
        decisions = [decision for decision, _, _ in self.branches(outcome)]
        replies = [decision for decision in decisions if decision.chooser is Chooser.REPLY]
        if replies:
            is_guarded = self.exposure(outcome) is Exposure.GUARDED
            return (
                replies[0]._replace(refusal=None)
                if is_guarded
                else replies[0]._replace(chooser=Chooser.CHANCE, question=None)
            )
        last = next((d for d in reversed(decisions) if d.chooser not in _OFF_BY_DEFAULT), decisions[-1])
        if not self.holds_by_default(outcome):
            return last._replace(chooser=Chooser.OVERRIDE)
        is_policy = self.needs_allowing(outcome)
        is_setting = last.chooser in (*_OFF_BY_DEFAULT, Chooser.CONTAINMENT) or (is_policy and last.chooser in _CHANCES)
        return last._replace(chooser=Chooser.SETTING if is_setting else last.chooser, is_policy=is_policy)

    def holds_by_default(self, condition: Condition) -> bool:
        return self._holds_without(condition, _is_off)

    def needs_allowing(self, condition: Condition) -> bool:
        """Whether it holds only if some mode, rule or list in permission code applies."""
        return not self._holds_without(condition, lambda decision: decision.is_policy or _is_off(decision))

    def _holds_without(self, condition: Condition, is_off: Callable[[Decision], bool]) -> bool:
        seen, pending = set(), [condition]
        while pending and TRUE not in seen:
            if (node := pending.pop()) > TRUE and node not in seen:
                number, low, high = self._nodes[node]
                pending += (low,) if is_off(self.decisions[number]) else (low, high)
            seen.add(node)
        return TRUE in seen

    def passing(self, condition: Condition) -> Condition:
        """A small condition for getting past a call: only the guards in it that work."""
        return self.guards_in(condition) if self.is_large(condition) else condition

    def guards_in(self, condition: Condition) -> Condition:
        if not self.may_guard(condition):
            return TRUE
        decisions = [decision for decision, _, _ in self.branches(condition)]
        found = TRUE
        for chooser, judge in ((Chooser.REPLY, self.exposure), (Chooser.CONTAINMENT, self._confinement)):
            if judge(condition) is Exposure.GUARDED:
                found = self.both(
                    found, self.decide(next(d for d in decisions if d.chooser is chooser)._replace(refusal=None))
                )
        return found

    def is_newer(self, condition: Condition, decisions: int) -> bool:
        """Whether all that it depends on was decided after there were this many decisions."""
        return self._nodes[condition][0] >= decisions

    def is_idle(self, condition: Condition) -> bool:
        return self._choosers[condition] == 1 << Chooser.STREAM

    def branches(self, condition: Condition) -> Iterator[tuple[Decision, Condition, Condition]]:
        """Each decision in it, oldest first, with what remains if it comes out false and true."""
        for number, low, high in sorted(self._nodes[node] for node in self._below([condition])):
            yield self.decisions[number], low, high

    def exposures(self, role: Callable[[Decision], Chooser]) -> Callable[[Condition], Exposure]:
        """Plays each condition as a game: can the user, by replies and settings, keep the place from being reached?"""
        known = {(end, is_asked): _ENDS[end] for end in (FALSE, TRUE) for is_asked in (False, True)}
        role_of = cache(lambda number: role(self.decisions[number]))

        def judge(condition: Condition, is_asked: bool = False) -> Exposure:
            if (found := known.get((condition, is_asked))) is None:
                number, low, high = self._nodes[condition]
                chooser, refusal = role_of(number), self.decisions[number].refusal
                asks = chooser is Chooser.REPLY
                sides = judge(low, is_asked or asks), judge(high, is_asked or asks)
                if asks and refusal is not None:
                    found = max(sides[refusal], Exposure.GUARDED)
                elif asks or (is_asked and chooser in (Chooser.SETTING, Chooser.OVERRIDE)):
                    found = max(min(sides), Exposure.GUARDED)
                elif chooser is Chooser.GRANT:
                    found = sides[0] or Exposure.GUARDED
                elif chooser in (Chooser.OVERRIDE, Chooser.FAILURE):
                    found = sides[0] or sides[1]
                else:
                    found = Exposure.GUARDED if chooser not in _CHANCES and Exposure.GUARDED in sides else max(sides)
                known[condition, is_asked] = found
            return found

        return judge


_ENDS = {FALSE: Exposure.UNREACHED, TRUE: Exposure.OPEN}
_LARGE = 120
_UNWORKABLE = 2000
_TANGLED = 12
_MOST_KEPT = 300_000  # Combinations.
_OFF_BY_DEFAULT = (Chooser.OVERRIDE, Chooser.FAILURE)
_PRECEDENCE = [
    Chooser.OVERRIDE,
    Chooser.STREAM,
    Chooser.CHANCE,
    Chooser.ARGUMENT,
    Chooser.SETTING,
    Chooser.REPLY,
]
_GUARDS = 1 << Chooser.REPLY | 1 << Chooser.CONTAINMENT
_CHANCES = (Chooser.CHANCE, Chooser.STREAM)
