"""The objects of a walk: those that it makes, and its changes to those that the solver knows."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

from archscan.flow import containers, members
from archscan.flow.atoms import (
    ANY,
    CONSTANTS,
    MODEL,
    NAMED,
    REPLY,
    Atom,
    Call,
    Cell,
    Closure,
    Data,
    Entries,
    Object,
    Value,
    one,
    origin_of,
)
from archscan.flow.conditions import TRUE
from archscan.flow.heap import is_per_instance
from archscan.flow.idioms import is_call_type
from archscan.flow.summaries import Change
from archscan.link.entities import Type
from archscan.model import body as b

if TYPE_CHECKING:
    from archscan.flow.paths import Walker


class Objects:
    def __init__(self, walker: Walker) -> None:
        self._walker = walker
        self._solver = walker.solver
        self.changes: dict[Atom, Entries] = {}  # To objects that the walk did not make.
        self.changed_fields: set[Atom] = set()
        self.is_computing = False  # A tool's set of flags, so that nothing is left to the solver.
        self.holds_reply = False  # In a field of one of those.
        self.holders: set[Atom] = set()  # Those that keep the call somewhere within.
        self.notable: set[Hashable] = set()  # Those of their fields and containers that got something of this call.
        self.log: list[Change] = []  # Those changes, in order.
        self.reads: list[Hashable] = []
        self.oldest = 0  # When the oldest frame or object was made that the running call has shared in.

    def depends_on(self, serial: int) -> None:
        self.oldest = min(self.oldest, serial)

    def entries(self, holder: Object) -> Entries:
        if holder.entries is not None:
            return holder.entries
        entries = self._solver.entries(holder)
        self.reads.append(holder)
        return entries | self.changes[holder] if holder in self.changes else entries

    def field(self, holder: Object, name: str) -> Value:
        own, kind = holder.entries, holder.kind
        if own is None:
            self.reads.append(name)
            changed = self.changes.get(holder, {}).get(name)
            return (
                self._walker.narrowed(changed, self._walker.since(0)) if changed else self._solver.field(holder, name)
            )
        if kind is None:
            at = Call(holder.frame.code.body, holder.frame)
            return containers.lookup(self._walker, one(holder), one(name), one(None), at)
        if name not in own:
            own[name] = self._default(holder, kind, name)
            for made in (atom for atom in own[name] if type(atom) is Object and atom.entries is not None):
                made.born = holder.born
        return own[name]

    def computed(self, holder: Object, name: str) -> Value:
        """A field that a function makes of numbers, as a set of flags is. Only a walk can add those up."""
        walker, solver = self._walker, self._solver
        cell = next(iter(holder.call.keywords.get(name, ())), None) if holder.call else None
        if type(cell) is not Cell or type(cell.node) is not b.Call or not cell.frame or not walker.top:
            return {}
        given = [solver.solve(argument, cell.frame) for argument in cell.node.arguments]
        callee = solver.solve(cell.node.callee, cell.frame)
        if cell.node.keywords or [*map(type, callee)] != [Closure] or any([*map(type, v)] != [int] for v in given):
            return {}
        self.is_computing = True
        try:
            return walker.apply(callee, Call(cell.node, walker.top, given))
        finally:
            self.is_computing = False

    def _default(self, holder: Object, kind: Type, name: str) -> Value:
        walker, solver, call = self._walker, self._solver, holder.call
        assert call and holder.entries is not None
        binding, code = solver.heap.default(kind, name)
        if binding and binding.statement and code and is_per_instance(binding, code):
            frame = walker.activation(code, solver.free(code.parent or code), solver.free(code), call)
            frame.variables[code.receiver] = one(holder)
            return walker.evaluate(binding.statement.node, frame)
        if binding:
            return one(solver.class_field(kind, name))
        if found := members.embedded(walker, kind, holder.entries, name, call):
            return found
        if call.rest:
            return members.attribute(walker, call.rest, name, call)
        if holder.frame.code.language.has_zero_values and name in members.field_names(kind):
            return one(None)
        return call.keywords.get(name) or solver.field(solver.heap.generic(kind), name)

    def put(self, holder: Atom, key: Atom, value: Value, *, is_certain: bool) -> None:
        walker, made = self._walker, holder if type(holder) is Object else None
        if made and made.entries is not None:
            entries, born = made.entries, made.born
            self.depends_on(born)
        else:
            entries, born = self.changes.setdefault(holder, {}), 0
            self.changed_fields.add(key)
            self.holds_reply |= bool(origin_of(value) & (MODEL if type(key) is str else NAMED))
            if not walker.is_plain(value) or walker.may_be_guarded():
                self.notable.add(key if not made or made.kind else holder)
                self.log.append((holder, key, value))
            if walker.top and walker.selection.names_call(value):
                self.holders.update(walker.force(walker.top.variables.get(walker.top.code.receiver, {})))
        key = key if isinstance(key, CONSTANTS) else ANY
        old = entries.get(key, {})
        if not old and made and made.kind and made.entries is not None and type(key) is str:
            has_default = self._solver.heap.default(made.kind, key)[0] is not None
            old = self.field(made, key) if has_default and walker.since(born) != TRUE else {}
        # What other calls left there has no bearing on this one.
        if not old and made and made.entries is None and not (key is ANY and walker.selection.names_call(value)):
            old = self._solver.field(made, str(key)) if made.kind else self._solver.entries(made).get(key, {})
        if born and (key is ANY or old) and walker.is_unsure_since(born):
            is_certain = False
            if key is ANY and made:
                value = walker.guard(value, walker.decide(ANY, Call(made.node or made.frame.code.body, made.frame)))
        if key is ANY or not is_certain or (not old and made and not made.kind):
            is_exact = born or key is not ANY or walker.may_be_guarded()
            entries[key] = walker.union(old, walker.guard(value, walker.since(born) if is_exact else TRUE))
        else:
            entries[key] = self.updated(old, value, born)

    def updated(self, old: Value, new: Value, born: int) -> Value:
        """What a place that was made at that time holds once the running statement has written to it."""
        walker = self._walker
        if not old or all(type(atom) is Data and not atom.origin & REPLY for atom in new):
            return walker.union(new, old)
        written = walker.since(born)
        return walker.decider.small(
            walker.union(walker.guard(new, written), walker.guard(old, walker.logic.negate(written)))
        )

    def construct(self, kind: Type, call: Call) -> Value:
        walker = self._walker
        constructor = walker.program.constructor(kind)
        if not walker.hold and is_call_type(kind.name):
            call = walker.selection.as_call(kind, call)
        fields = {} if constructor else members.record_fields(kind, call)
        made = Object("instance", call.node, call.frame, kind, call, entries=fields, born=walker.serial)
        if walker.selection.is_chosen(kind):
            walker.selection.keep(one(made))
        if started := constructor or kind.method("__post_init__"):
            given = call if constructor else call.with_arguments([])
            walker.apply(members.member(walker, made, started.name, call), given)
        return one(made)
