"""What a call did in one walk, kept so that a like call in any walk need not be run again."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from archscan.flow.atoms import Atom, Call, Chosen, Closure, Object, Partial, Value, one
from archscan.flow.conditions import TRUE, Condition
from archscan.flow.walk import Activation, Event
from archscan.model.evidence import Site

if TYPE_CHECKING:
    from archscan.flow.paths import Walker

_DEEPEST = 3  # Of the objects in an argument.
_MOST_OBJECTS = 40
_MOST_CHANGES = 30
Change = tuple[Atom, Atom, Value]  # To an object of the solver's: its holder, key and value.


class Outcome(NamedTuple):
    """How a call ends. Its conditions are from the call's start."""

    result: Value
    raised: Value
    passes: Condition
    has_asked: bool


class Inputs:
    """A call's arguments, less what differs from one walk to the next."""

    def __init__(self, walker: Walker, function: Closure, call: Call) -> None:
        self._walker = walker
        self.made: list[Atom] = []  # What the walk made, in the order met.
        self._conditions: set[Condition] = set()
        given = (dict.fromkeys(function.receiver, TRUE), *call.given())
        self.key = tuple([self._value(value, _DEEPEST) for value in given]), tuple(call.keywords)

    def stand_apart_from(self, result: Value) -> bool:
        """Whether nothing of note ties the result to the conditions under which the arguments hold."""
        if any(map(self._walker.diagrams.may_guard, self._conditions)):
            return False
        is_verdict = len(result) > 1 and any(isinstance(atom, str | int) for atom in result)
        return not is_verdict or self._conditions <= {TRUE}

    def _value(self, value: Value, depth: int) -> Hashable:
        self._conditions.update(value.values())
        return tuple([self._atom(atom, depth) for atom in value])

    def _atom(self, atom: Atom, depth: int) -> Hashable:
        if type(atom) is Chosen:
            return (atom.replace(self._walker.selection.name, ""),)
        if not _is_of_walk(atom):
            return (atom, None) if self._walker.selection.is_chosen(atom) else atom
        self.made.append(atom)
        if type(atom) is not Object:
            return getattr(atom, "code", Partial)
        entries = atom.entries if atom.entries and depth and len(self.made) < _MOST_OBJECTS else {}
        return id(atom.node), tuple([(key, self._value(held, depth - 1)) for key, held in entries.items()])


class Summary(Struct):
    outcome: Outcome
    tool: str
    made: list[Atom]  # In its inputs.
    names: frozenset[str]  # The tools for which it may go otherwise.
    reads: frozenset[Hashable]  # The fields and containers that it depends on.
    changes: list[Change]
    events: list[Event]  # Their `via` starts at the call.
    questions: list[Site]
    unfollowed: list[Site]
    resolvers: list[tuple[str, Site]]
    conditions: set[Condition] = set()  # All those in it.

    def recalled(self, walker: Walker, inputs: Inputs, callee: str, call: Call) -> Outcome | None:
        """Does again what the call did. None if it may go otherwise here."""
        if walker.selection.name in self.names or not self.reads.isdisjoint(walker.objects.notable):
            return None
        if not inputs.stand_apart_from(self.outcome.result):
            return None
        again = self.copy(
            walker, inputs.made, walker.diagrams.decided_again(self.conditions, walker.decider.decided_again)
        )
        if again is None:
            return None
        walker.selection.names_tested += self.names
        walker.objects.reads += self.reads
        walker.walk.questions += self.questions
        walker.walk.unfollowed += self.unfollowed
        for holder, key, value in again.changes:
            walker.put(holder, key, value, is_certain=False)
        for argument, site in self.resolvers:
            walker.note_resolver(argument, site)
        walker.recorder.replay(self.events, callee, call)
        return again.outcome

    def copy(self, walker: Walker, made: list[Atom], condition: Callable[[Condition], Condition]) -> Summary | None:
        """With objects of its own, for these inputs. None if it holds something that only its walk knows."""
        copies, tool = dict(zip(self.made, made, strict=True)), walker.selection.name

        conditions = {self.outcome.passes}

        def atom(old: Atom) -> Atom:
            if type(old) is Chosen:
                return Chosen(old.replace(self.tool, tool))
            if not _is_of_walk(old):
                return old
            if old not in copies:
                if type(old) is not Object or len(copies) > _MOST_OBJECTS * 2:
                    raise LookupError
                new = copies[old] = replace(old, born=walker.serial)
                new.entries = {atom(key): value(held) for key, held in (old.entries or {}).items()}
            return copies[old]

        def value(old: Value) -> Value:
            conditions.update(old.values())
            return {atom(own): held if held <= TRUE else condition(held) for own, held in old.items()}

        result, raised, passes, has_asked = self.outcome
        try:
            outcome = Outcome(value(result), value(raised), condition(passes), has_asked)
            changes = [(holder, atom(key), value(held)) for holder, key, held in self.changes]
        except LookupError:
            return None
        return replace(self, outcome=outcome, tool=tool, made=made, changes=changes, conditions=conditions)


class Mark(NamedTuple):
    """How far a walk had come when a call began."""

    events: int
    questions: int
    unfollowed: int
    resolved: int
    names: int
    reads: int
    changes: int
    decisions: int
    lookups: int
    notable: set[Hashable]

    @classmethod
    def at(cls, walker: Walker) -> Mark:
        walk, objects, selection = walker.walk, walker.objects, walker.selection
        return cls(
            len(walk.events),
            len(walk.questions),
            len(walk.unfollowed),
            len(walker.resolved),
            len(selection.names_tested),
            len(objects.reads),
            len(objects.log),
            len(walker.diagrams.decisions),
            selection.dependence,
            set(objects.notable),
        )


def summarised(walker: Walker, frame: Activation, start: Mark, inputs: Inputs, outcome: Outcome) -> Summary | None:
    """None if the call that has just ended depended on the tool, or has a guard before something that it does."""
    walk, objects, selection = walker.walk, walker.objects, walker.selection
    if start.lookups != selection.dependence or walk.is_cut_short:
        return None
    events, changes, reads = walk.events[start.events :], objects.log[start.changes :], objects.reads[start.reads :]
    names, has_guard = (
        frozenset(selection.names_tested[start.names :]),
        walker.diagrams.has_guard_since(start.decisions),
    )
    if selection.name in names or any(event.kind == "handler" for event in events) or len(changes) > _MOST_CHANGES:
        return None
    is_aside = not (frame.is_result_used or has_guard or frame.is_about_permission or walker.hold)
    outcome = outcome if frame.is_result_used else outcome._replace(result=one(None))
    if (has_guard and (events or changes)) or not (is_aside or start.notable.isdisjoint(reads)):
        return None
    if not inputs.stand_apart_from(outcome.result):
        return None
    depth = (
        len(walker.recorder.via()) + bool(walker.top and walker.top.serial > selection.serial_at_entry) if events else 0
    )
    return Summary(
        outcome,
        selection.name,
        inputs.made,
        names,
        frozenset(() if is_aside else reads),
        changes,
        [replace(event, via=event.via[depth:]) for event in events],
        walk.questions[start.questions :],
        walk.unfollowed[start.unfollowed :],
        walker.resolved[start.resolved :],
    ).copy(walker, inputs.made, int)


def _is_of_walk(atom: Atom) -> bool:
    if type(atom) is Closure:
        return type(atom.outer) is Activation or any(map(_is_of_walk, atom.receiver))
    if type(atom) is Partial:
        return type(atom.call.frame) is Activation
    return type(atom) is Object and atom.entries is not None
