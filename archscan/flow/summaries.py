"""What a call did in one walk, kept so that a like call in any walk need not be run again."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from archscan.flow.atoms import Atom, Call, Chosen, Closure, Object, Partial, Value
from archscan.flow.conditions import TRUE, Condition
from archscan.flow.walk import Activation, Event
from archscan.model.evidence import Site

if TYPE_CHECKING:
    from archscan.flow.paths import Walker

_DEEPEST = 3  # Of the objects in an argument.
_MOST_OBJECTS = 40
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

    def copy(self, walker: Walker, made: list[Atom], condition: Callable[[Condition], Condition]) -> Summary | None:
        """With objects of its own, for these inputs. None if it holds something that only its walk knows."""
        copies, tool = dict(zip(self.made, made, strict=True)), walker.selection.name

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
            return {atom(own): held if held <= TRUE else condition(held) for own, held in old.items()}

        result, raised, passes, has_asked = self.outcome
        try:
            outcome = Outcome(value(result), value(raised), condition(passes), has_asked)
            changes = [(holder, atom(key), value(held)) for holder, key, held in self.changes]
        except LookupError:
            return None
        return replace(self, outcome=outcome, tool=tool, made=made, changes=changes)


def _is_of_walk(atom: Atom) -> bool:
    if type(atom) is Closure:
        return type(atom.outer) is Activation or any(map(_is_of_walk, atom.receiver))
    if type(atom) is Partial:
        return type(atom.call.frame) is Activation
    return type(atom) is Object and atom.entries is not None
