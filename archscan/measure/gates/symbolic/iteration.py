"""Hands the elements of anything iterable to a consumer, and builds containers from them."""

from collections.abc import Callable, Iterable

from archscan.link.entities import Routine
from archscan.measure.gates.reach import Reach
from archscan.measure.gates.symbolic import values as v
from archscan.measure.gates.symbolic.state import Way
from archscan.measure.gates.symbolic.subscripts import MOST_ITEMS, Subscripts
from archscan.measure.gates.symbolic.trial import Stack, Stop
from archscan.measure.gates.symbolic.values import ITEMS, MISSING, REST, Either, Unknown, Value

Consumer = Callable[[Value], Value]
_MOST_LETTERS = 8  # Of a text that a chore goes through, as for its width.


class Iteration(Subscripts):
    def __init__(self, reach: Reach) -> None:
        super().__init__(reach)
        self.sampled_since = 0  # The epoch in which the innermost loop began whose one round stands for many.

    def force(self, value: Value) -> Value:
        """Await it."""
        kind = type(value)
        if kind is v.Pending:
            return value.force()
        if kind is v.Model and "__await__" in value.methods:
            return value.methods["__await__"](self, value, [], {})
        if kind is Either and any(type(option.value) in (v.Pending, v.Model) for option in value.options):
            return self.across(value, self.force)
        return value

    def iterate(self, source: Value, consume: Consumer) -> Value:
        """Gives a generator's result. A loop over what is unknown is taken to run at least once."""
        kind = type(source)
        self.spend()
        if kind is str and len(source) > _MOST_LETTERS and self.reach.is_chore(self.frame.routine):
            self.sample(Unknown(), consume)
        elif kind is tuple or kind is range or kind is str:
            self.spend(min(len(source), MOST_ITEMS) // 2)
            for item in source[:MOST_ITEMS]:
                consume(item)
        elif kind is v.List:
            self._iterate_list(source, consume)
        elif kind is v.Dict:
            self.iterate(tuple(source.known()), consume)
            if REST in source.slots or (not source.slots and self.may_have_changed(source)):
                self.sample(v.blend([source.slots.get(REST)]), consume)
        elif kind is v.Stream:
            return source.drive(consume)
        elif kind is Either:
            present = [option for option in source.options if option.value is not None]
            self.across(Either(present) if present else (), self.iterate, consume)
        elif kind is v.Instance or kind is v.Model:
            method = next(filter(_is_present, (self.member(source, name) for name in ("__iter__", "__aiter__"))), None)
            inner = self.call(method, [], {}) if method else self.as_built_in(source) if kind is v.Instance else None
            self.iterate(v.UNKNOWN if inner is source or inner is None else inner, consume)
        elif kind is v.Class and source.members is not None:
            self.iterate(tuple(source.members.values()), consume)
        elif not self.is_empty_by_default(source):
            self.sample(self.element_of(source), consume)
        return None

    def element_of(self, source: Value) -> Value:
        if type(source) is not Unknown:
            return source if type(source) is v.Refusal else v.blend([source])
        if source.name.endswith(".parents"):
            return v.blend([source])
        if self.reads_prose and source.origin and self._is_below_dispatch():
            return Unknown(f"?{source.name[-60:]}[]", v.INNER)
        return self.part_of(source, ITEMS, f"?{source.name[-60:]}[]")

    def _is_below_dispatch(self) -> bool:
        """Whether this way has left the loop by the call within which the tool's name picked its code."""
        loop = {routine for routine, _ in self.trial.request or ()}

        def first_below(stack: Stack) -> Routine | None:
            return next((routine for routine, _ in stack if routine not in loop), None)

        ours = first_below(self.stack())
        return ours is not None and any(first_below(place) in (ours, None) for place in self.trial.selections)

    def _iterate_list(self, listed: v.List, consume: Consumer) -> None:
        items = self.narrowed(listed.slots[ITEMS])
        if listed.kind == "iterator":
            self.store(listed, ITEMS, ())
        if REST in listed.slots:
            held = v.fullest(v.alternatives(items))
            is_data = (
                len(held) > 1
                and all(type(leaf) in (Unknown, str) for leaf in v.leaves(held))
                and Unknown in map(type, held)
            )
            self.sample((v.blend(held),) if is_data else held, lambda some: self.iterate(some, consume))
        elif not items and self.may_have_changed(listed):
            self.choose(
                self.split(self.kept_state([])), lambda: self.sample(self.kept_state([]), consume), lambda: None
            )
        else:
            self.iterate(items, consume)

    def sample(self, element: Value, consume: Consumer) -> None:
        outer = self.sampled_since
        self.way()
        self.sampled_since = self.epoch
        try:
            consume(element)
        finally:
            self.sampled_since = outer

    def add(self, listed: v.List, item: Value, *, at_front: bool = False) -> None:
        items = listed.slots[ITEMS]
        if listed.kind == "set" and type(items) is tuple and any(item is held or _same(item, held) for held in items):
            return
        if listed.born < self.sampled_since and REST not in listed.slots:
            self.store(listed, REST, True)
        if REST in listed.slots:
            items = v.fullest(v.alternatives(items))
            if type(item) is Unknown and any(
                type(held) is Unknown and held.origin == item.origin for held in items[-3:]
            ):
                return
        self.store(listed, ITEMS, self.each(items, _with, item, at_front))

    def listed(self, source: Value, kind: str = "list") -> v.List:
        if type(source) is tuple and kind != "set":
            return v.List(self.epoch, source, kind)
        found = v.List(self.epoch, (), kind)
        self.extend(found, source)
        return found

    def extend(self, listed: v.List, source: Value) -> None:
        is_known = type(source) is v.List and REST not in source.slots and type(source.slots[ITEMS]) is tuple
        if is_known and "set" not in listed.kind and source.kind != "iterator" and listed.born >= self.sampled_since:
            more = source.slots[ITEMS]
            if more or not self.may_have_changed(source):
                return self.store(
                    listed, ITEMS, self.each(listed.slots[ITEMS], lambda held: (held + more)[:MOST_ITEMS])
                )
        self.iterate(source, lambda item: self.add(listed, item))
        return None

    def items_of(self, source: Value) -> tuple[tuple[Value, ...], bool]:
        """Its elements, and whether they are certain."""
        if type(source) is tuple:
            return source, True
        listed = source if type(source) is v.List and source.kind != "iterator" else self.listed(source)
        shapes = v.alternatives(self.narrowed(listed.slots[ITEMS]))
        return max(shapes, key=len), len(shapes) == 1 and REST not in listed.slots

    def table(self, sources: Iterable[Value], into: v.Dict | None = None) -> v.Dict:
        """As `dict` and `update` read their argument."""
        found = into or v.Dict(self.epoch, {})
        for source in sources:
            for one in v.alternatives(self.narrowed(source)):
                one = one.backing if type(one) is v.Instance and one.backing else one
                if type(one) is v.Dict:
                    for key, value in list(one.slots.items()):
                        self.put(found, key, value)
                elif type(one) is Unknown:
                    self.put(found, REST, one)
                elif one is not None:
                    self.iterate(
                        one, lambda pair: self.set_element(found, self.element(pair, 0), self.element(pair, 1))
                    )
        return found

    def search(self, source: Value, is_wanted: Callable[[Value], Value], otherwise: Callable[[], Value]) -> Value:
        """What `is_wanted` gives for the first element for which that is not `MISSING`. Later ones are not made."""
        ways: list[Way] = []

        def consume(item: Value) -> None:
            def found(result: Value) -> None:
                if result is not MISSING:
                    ways.append(self.way(result))
                    raise Stop

            self.across(is_wanted(item), found)

        frame = self.frame
        try:
            self.iterate(source, consume)
            ways.append(self.way(otherwise()))
        except Stop:
            self.frame = frame
        return self.merge(ways)


def _is_present(value: Value) -> bool:
    return value is not MISSING


def _same(one: Value, other: Value) -> bool:
    return type(one) is type(other) is str and one == other


def _with(items: tuple[Value, ...], item: Value, at_front: bool) -> tuple[Value, ...]:
    return (item, *items[:MOST_ITEMS]) if at_front else (*items[:MOST_ITEMS], item)
