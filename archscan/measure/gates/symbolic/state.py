"""The heap and its history. A way is a point in that history, and ways that meet join what they changed."""

from __future__ import annotations

import builtins
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, NoReturn

from archscan.link.entities import Routine
from archscan.measure.gates.reach import Reach
from archscan.measure.gates.symbolic import values as v
from archscan.measure.gates.symbolic.trial import (
    BEFORE,
    Decision,
    Exhausted,
    Script,
    Stack,
    Stop,
    Trial,
    excuse_of,
    parting,
)
from archscan.measure.gates.symbolic.values import MISSING, Either, Keywords, Option, Unknown, Value
from archscan.measure.gates.vocabulary import says
from archscan.model.evidence import Site

_MOST_OPTIONS = 10
_MOST_SHAPES = 3  # Of one list.
_PLAIN = frozenset({str, int, float, bool, type(None)})
Change = tuple[Any, int, Any, Value, Value, Value]  # The one before, depth, holder, key, old value, new value.


class Flow(NamedTuple):
    """What is certain on a way."""

    trail: Decision
    known: dict[Value, Value]  # The outcomes of tests, and the options that they ruled out.
    inside: v.Inside = ()
    asked: Site | None = None
    stage: int = BEFORE


class Way(NamedTuple):
    change: Change
    flow: Flow
    value: Value = None


class State(ABC):
    def __init__(self, reach: Reach) -> None:
        self.reach = reach
        self.analysis = reach.analysis
        self.epoch = 1  # What was born in this one is in no saved way, so its changes need no history.
        self.change: Change = (None, 0, None, 0, None, None)
        self.flow = Flow(Decision(None, 0, 0, v.UNSURE), {})
        self.frame = v.Frame(
            0, next(found[0] for found in self.analysis.symbols.routines.values() if found), None, None
        )
        self.thrown: list[Way] = []
        self.trial = Trial(Script(None))
        self.offered: list[str] = []
        self.allowance = 0  # The steps that are left.
        self.is_open = False  # Settings are unknown, rather than at their defaults.
        self.is_prompted = False  # The task is given on the command line.
        self.tasks: list[tuple[Callable[[], Value], list[Way]]] = []  # Those in progress, with the ways that wait.
        self.daemons = 0  # How many of them are background threads.
        self.shared: set[Routine] = set()  # What every tool's call goes through.
        self.reads_prose = False  # No tools are declared, so a request without any is the one to answer.
        self.arguments: Value = None  # The model's, as yet unknown.
        self.instances: dict[v.Class, v.Instance] = {}  # The last of each class that was built at the start.
        self.set_outside = v.Dict(0, {})  # The attributes and entries that the tree gave to a library's objects.
        self.turn_began = 0  # The epoch in which the model called.
        self._count = 0
        self._library: dict[str, v.Library] = {}
        self._errors: dict[str, v.Class] = {}

    @abstractmethod
    def evaluate(self, node: Any) -> Value: ...

    @abstractmethod
    def execute(self, statements: Sequence[Any]) -> None: ...

    @abstractmethod
    def call(self, callee: Value, arguments: list[Value], keywords: Keywords) -> Value: ...

    @abstractmethod
    def attribute(self, base: Value, name: str) -> Value: ...

    def spend(self, steps: int = 1) -> None:
        self.allowance -= steps
        if self.allowance < 0:
            raise Exhausted

    def fresh(self) -> int:
        self._count += 1
        return self._count

    def here(self, why: str) -> Site:
        return self.frame.routine.site(why, self.frame.line)

    def stack(self) -> Stack:
        calls, frame = [], self.frame
        while frame.caller:
            calls.append((frame.routine, frame.line))
            frame = frame.caller
        return tuple(calls[::-1])

    def library(self, name: str) -> v.Library:
        found = self._library.get(name)
        if found is None:
            tag = v.SETTING if says(name, "configuring") or says(name, "setting") else ""
            found = self._library[name] = v.Library(name, tag=tag, is_true=True)
        return found

    def error_class(self, name: str) -> v.Class:
        """A library's exception, with the ancestors that it has if it is a built-in one."""
        if name not in self._errors:
            kind = self._errors[name] = v.Class(0, name, {})
            kind.foreign = ancestors_of(name) | {"Exception"} - ({"Exception"} if hasattr(builtins, name) else set())
        return self._errors[name]

    def throw(self, error: Value) -> NoReturn:
        self.may_throw(error)
        raise Stop

    def may_throw(self, error: Value) -> None:
        self.thrown.append(self.way(v.Instance(self.epoch, self.error_class(error)) if type(error) is str else error))

    def store(self, holder: v.Holder, key: Value, value: Value) -> None:
        """Storing `MISSING` deletes."""
        slots = holder.slots
        if holder.born != self.epoch:
            self.change = (self.change, self.change[1] + 1, holder, key, slots.get(key, MISSING), value)
        if value is MISSING:
            slots.pop(key, None)
        else:
            slots[key] = value

    def has_changed(self, since: Change, born_before: int) -> bool:
        return any(change[2].born < born_before for change in _parting(self.change, since)[1])

    def way(self, value: Value = None) -> Way:
        """The present point, to come back to."""
        self.change = (self.change, self.change[1] + 1, None, self.epoch, None, None)
        self.epoch += 1
        return Way(self.change, self.flow, value)

    def resume(self, way: Way) -> Value:
        self._go_to(way.change)
        self.flow = way.flow
        self.epoch += 1
        return way.value

    def _go_to(self, target: Change) -> None:
        _, undone, redone = _parting(self.change, target)
        for changes, place in ((undone, 4), (redone[::-1], 5)):
            for change in changes:
                if change[place] is MISSING:
                    change[2].slots.pop(change[3], None)
                else:
                    change[2].slots[change[3]] = change[place]
        self.change = target

    def attempt(self, way: Way, step: Callable[..., Value], *given: Value) -> list[Way]:
        """Follow `step` from `way`; nothing comes back if it never ends normally."""
        self.resume(way)
        try:
            return [self.way(step(*given))]
        except Stop:
            return []

    def merge(self, ways: Sequence[Way]) -> Value:
        """Go on from where these ways meet."""
        if not ways:
            raise Stop
        met = ways[-1]
        for way in ways[-2::-1]:
            met = self._meet(way, met)
        return self.resume(met)

    def _meet(self, one: Way, other: Way) -> Way:
        """Only the way on which the model called, or the user was asked, matters if the other was rightly spared."""
        ours, theirs = one.flow, other.flow
        if ours.stage != theirs.stage and BEFORE in (ours.stage, theirs.stage):
            return one if ours.stage else other
        shared, *decisions = parting(ours.trail, theirs.trail)
        excuses = excuse_of(decisions[0], by_last=True), excuse_of(decisions[1], by_last=True)
        is_asked = ours.asked is not None
        if is_asked != (theirs.asked is not None) and (self.trial.script.agrees or excuses[is_asked] >= v.SPARES):
            return one if is_asked else other

        number = self.fresh()

        def joined(first: Value, second: Value) -> Value:
            if first is second:
                return first
            return self.either(
                _options(first, ours, excuses[0], number) + _options(second, theirs, excuses[1], -number)
            )

        self._join_changes(one.change, other.change, joined)
        is_closed = len(decisions[0]) == len(decisions[1]) == 1 and decisions[0][0].fork == decisions[1][0].fork
        if not is_closed and (decisions[0] or decisions[1]):
            shared = Decision(shared, shared.depth + 1, self.fresh(), min(excuses))
        known, others = ours.known, theirs.known
        self.flow = Flow(
            shared,
            known
            if known is others
            else {key: fact for key, fact in known.items() if others.get(key, MISSING) == fact},
            _common(ours.inside, theirs.inside),
            theirs.asked and ours.asked,
            max(ours.stage, theirs.stage),
        )
        return self.way(joined(one.value, other.value))

    def _join_changes(self, one: Change, other: Change, joined: Callable[[Value, Value], Value]) -> None:
        base, *sides = _parting(one, other)
        self._go_to(base)
        self.epoch += 1
        ours, theirs = ({(c[2], c[3]): c[5] for c in side[::-1] if not c[2].is_spent} for side in sides)
        self.allowance -= 2 + len(ours) + len(theirs) + len(self.flow.known) // 20
        for place in ours | theirs:
            holder, key = place
            # What was born after the ways parted exists on only one of them.
            before = holder.slots.get(key, MISSING) if holder.born <= base[3] else MISSING
            first, second = ours.get(place, before), theirs.get(place, before)
            self.store(
                holder, key, second if first is MISSING else first if second is MISSING else joined(first, second)
            )

    def either(self, options: list[Option]) -> Value:
        """One value that stands for all these. Options that nothing could tell apart fold into one."""
        folded: dict[Value, Option] = {}
        self.allowance -= len(options) // 2
        for option in options:
            identity = _identity(option.value)
            if (known := folded.get(identity)) is None:
                folded[identity] = option
            else:
                value = known.value if known.value is option.value else _either_alike(known.value, option.value)
                excuse = min(known.excuse, option.excuse)
                folded[identity] = Option(
                    value, 0, _common(known.inside, option.inside), excuse, known.ways & option.ways
                )
        kept = list(folded.values())
        if len(kept) > _MOST_SHAPES:
            kept = _fewer(kept)
        if len(kept) < 2:
            return kept[0].value if kept else v.UNKNOWN
        return Either([Option(value, self.fresh(), inside, excuse, ways) for value, _, inside, excuse, ways in kept])

    def any_of(self, values: Iterable[Value], excuse: int = v.UNSURE) -> Value:
        return self.either([option for value in values for option in _options(value, self.flow, excuse)])

    def narrowed(self, value: Value) -> Value:
        """Without the options that tests on this way have ruled out."""
        if type(value) is not Either or not (known := self.flow.known):
            return value
        left = [option for option in value.options if not option.is_ruled_out(known)]
        if len(left) == 1:
            self.learn_inside(left[0].inside)
            return left[0].value
        return Either(left) if 0 < len(left) < len(value.options) else value

    def learn_inside(self, inside: v.Inside) -> None:
        if inside:
            self.flow = self.flow._replace(inside=_added(self.flow.inside, inside))

    def each(self, value: Value, compute: Callable[..., Value], *more: Value) -> Value:
        """For what neither acts nor asks, so that the options need no ways of their own."""
        value = self.narrowed(value)
        if type(value) is not Either:
            return compute(value, *more)
        results = []
        self.spend(len(value.options))
        for held, key, inside, excuse, ways in value.options:
            start = self.way()
            try:
                result = compute(held, *more)
            except Stop:
                self.resume(start)
                continue
            if type(result) is Either:
                results += [
                    Option(o.value, key, _added(o.inside, inside), o.excuse or excuse, o.ways | ways)
                    for o in result.options
                ]
            else:
                results.append(Option(result, key, inside, excuse, ways))
        if not results:
            raise Stop
        first = results[0].value
        if all(option.value is first or (type(first) is str and option.value == first) for option in results):
            return first
        return Either(results) if len(results) <= _MOST_OPTIONS else self.either(results)


def ancestors_of(name: str) -> frozenset[str]:
    kind = getattr(builtins, name, None)
    return frozenset(owner.__name__ for owner in kind.__mro__) if isinstance(kind, type) else frozenset({name})


def _parting(one: Change, other: Change) -> tuple[Change, list[Change], list[Change]]:
    """The last point that two histories share, and the later changes of each, newest first."""
    ours, theirs = [], []
    while one is not other:
        if one[1] >= other[1]:
            if one[2] is not None:
                ours.append(one)
            one = one[0]
        else:
            if other[2] is not None:
                theirs.append(other)
            other = other[0]
    return one, ours, theirs


def _options(value: Value, flow: Flow, excuse: int, *way: int) -> list[Option]:
    if type(value) is not Either:
        return [Option(value, 0, flow.inside, excuse, frozenset(way))]
    return [
        Option(option.value, 0, _added(option.inside, flow.inside), option.excuse or excuse, option.ways.union(way))
        for option in value.options
        if not option.is_ruled_out(flow.known)
    ]


def _common(one: v.Inside, other: v.Inside) -> v.Inside:
    return one if one is other else tuple(pair for pair in one if pair[0] in dict(other))


def _added(one: v.Inside, other: v.Inside) -> v.Inside:
    return tuple(dict(other + one).items()) if one and other else one or other


def _identity(value: Value, depth: int = 1) -> Value:
    """Equal for values that differ only in their wording, such as two results with different messages."""
    kind = type(value)
    if kind is str and " " in value:
        return (None, None, "", True)
    if kind in _PLAIN:
        return kind, value
    if kind is Unknown:
        return (value.origin, value.resolver, value.tag, value.is_true) if not value.given else id(value)
    if kind is tuple and depth:
        return tuple([_identity(item, depth - 1) for item in value])
    return id(value)


def _either_alike(one: Value, other: Value) -> Value:
    if type(one) is tuple:
        return tuple([a if a is b else _either_alike(a, b) for a, b in zip(one, other, strict=True)])
    if type(one) is Unknown or type(other) is Unknown or one != other:
        blended = v.blend([one, other])
        blended.is_true = getattr(one, "is_true", True)
        return blended
    return one


def _fewer(options: list[Option]) -> list[Option]:
    """Texts and numbers give way to one unknown value, and a list keeps its shortest and longest contents."""
    shapes = sorted((option for option in options if type(option.value) is tuple), key=lambda o: len(o.value))
    if len(shapes) == len(options) and len(shapes[0].value) < len(shapes[-1].value):
        return [shapes[0], shapes[-1]._replace(value=v.fullest([shape.value for shape in shapes[::-1]]))]
    vague = [option for option in options if type(option.value) in (Unknown, int, float)]
    if len(options) > _MOST_OPTIONS:
        vague += [option for option in options if type(option.value) is str]
    if len(vague) > _MOST_SHAPES:
        inside = vague[0].inside
        for option in vague:
            inside = _common(inside, option.inside)
        rest = [option for option in options if not any(option is other for other in vague)]
        options = [Option(v.blend(o.value for o in vague), 0, inside, min(o.excuse for o in vague)), *rest]
    return options if len(options) <= 2 * _MOST_OPTIONS else options[:_MOST_OPTIONS] + options[-_MOST_OPTIONS:]
