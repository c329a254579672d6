"""What objects hold: the stores that may reach each field, and the changes that may reach each container."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from archscan.flow import calling, containers, idioms, members
from archscan.flow.atoms import (
    ANY,
    MODEL,
    SETTING,
    Atom,
    Call,
    Closure,
    Data,
    Entries,
    Frame,
    Member,
    Object,
    Shape,
    Value,
    one,
    unknown,
)
from archscan.flow.cells import Effort
from archscan.flow.code import Binding, Code, Statement, last_name
from archscan.flow.conditions import MAYBE, TRUE, Condition
from archscan.flow.contexts import any_alias
from archscan.flow.models import is_plain_data, says, words_of
from archscan.flow.program import Program, given_to, owner_of, receiver_of, takes_class
from archscan.link.entities import Routine, Type
from archscan.model import body as b

if TYPE_CHECKING:
    from archscan.flow.values import Solver

_ANYTHING: list[tuple[Atom, Value]] = [(ANY, unknown())]
_MOST_FOR_KEY = 400  # Cells.
_MOST_HOLDERS = 20
_MOST_INSTANCES = 12  # Of one class, where all are wanted.


class Heap:
    def __init__(self, solver: Solver) -> None:
        self._solver = solver
        self._program = solver.program
        # A container's changes are looked for under the names by which it was reached.
        self._holders: dict[Object, dict[tuple[str, Frame | Atom], None]] = defaultdict(dict)
        self.unsure: set[Object] = set()  # Containers that were made with a filter that is not settled.
        self.grown: set[Object] = set()  # Those that some statement may add to.
        self.added_in_mode: dict[Atom, Value] = defaultdict(dict)  # What each gains only under a test of the mode.
        self._tables: dict[Object, tuple[object, Entries]] = {}

    def note_holder(self, value: Value, name: str, scope: Frame | Atom) -> None:
        for atom in (atom for atom in value if name and type(atom) is Object and not atom.kind):
            if (name, scope) not in (known := self._holders[atom]) and len(known) < _MOST_HOLDERS:
                known[name, scope] = None
                self._solver.cells.invalidate((atom, "entries"))

    def note_inner(self, table: Object, entries: Iterable[Value]) -> None:
        """A container in a table is changed under the table's names."""
        holders = [(name, scope) for name, scope in self._holders.get(table, ()) if self._program.is_nested(name)]
        for value in map(self._solver.force, entries) if holders else ():
            for name, scope in holders:
                self.note_holder(value, name, scope)

    def made_on_demand(self, table: Object, key: Atom) -> Value:
        """The list that a `defaultdict` has for a key."""
        node = table.node
        if type(node) is not b.Call or last_name(node.callee) != "defaultdict" or type(key) is not str:
            return {}
        shape: Shape = "table" if last_name(next(iter(node.arguments), None)) == "dict" else "list"
        made = self._solver.container(shape, Call(node, table.frame), dict, key)
        self.note_inner(table, [made])
        return made

    def instances(self, kind: Type, *, is_loaded: bool = False) -> Value:
        """The objects of a class and of its heirs."""
        solver = self._solver
        found = solver.read(solver.cell((kind, "instances"), partial(self._instances, kind)))
        return found | one(self.generic(kind)) if is_loaded and not kind.subclasses else found

    def by_holders_name(self, lost: Value, kinds: Iterable[Type]) -> Value:
        """Something unknown that was read as `.workspace` is taken for the tree's `Workspace`."""
        names = {words_of(atom.key) for atom in lost if type(atom) is Data and atom.key and not atom.origin & MODEL}
        is_lost = names and all(type(atom) is Data or atom is None for atom in lost)
        kind = next((kind for kind in kinds if words_of(kind.name) in names), None) if is_lost else None
        return self.instances(kind) if kind else {}

    def generic(self, kind: Type) -> Object:
        scope = self._solver.free(self._program.code(kind.parent))
        return self._solver.once((kind, "generic"), lambda: Object("instance", None, scope, kind))

    def _instances(self, kind: Type) -> Value:
        solver, program = self._solver, self._program
        family = [heir for heir in (kind, *kind.descendants()) if heir.path not in program.set_aside]
        made: dict[Type, Value] = {}
        for heir in family:
            statements = list(program.calls(heir.name)) if len(program.calling(heir.name)) <= _MOST_INSTANCES else []
            found = solver.union(*[solver.solve(s.node, solver.free(s.code)) for s in statements[:_MOST_INSTANCES]])
            made[heir] = {atom: TRUE for atom in found if type(atom) is Object and atom.kind is heir}
        has_any = any(made.values())
        for heir in family:
            is_used = not has_any or program.passing(heir.name) or heir.outline.decorators
            if not made[heir] and is_used and not (heir.subclasses and program.is_abstract(heir)):
                made[heir] = {} if heir.subclasses and heir is kind else one(self.generic(heir))
        return solver.union(*made.values()) or one(self.generic(kind))

    def literal_of(self, method: Routine, frame: Frame) -> Value:
        """The object literal that a method is written in."""
        holder = b.Name(method.outline.line, method.outline.owner.partition(".")[0])
        return self._solver.force(self._solver.name(holder, frame)) if holder.name.isidentifier() else unknown()

    def field(self, holder: Object, name: str) -> Value:
        solver, kind = self._solver, holder.kind
        if is_plain_data(name) and not (kind and self._program.holds_object(kind, name)):
            return one(Data(0, "", name))
        stored = solver.force(one(solver.stored(holder, name)))
        if kind is None:
            own = containers.lookup(solver, one(holder), one(name), {}, Call(holder.frame.code.body, holder.frame))
            found = solver.union(solver.force(own), stored) or one(None)
        else:
            found = solver.union(solver.force(self._initial(holder, kind, name, is_stored=bool(stored))), stored)
            path, annotation = self._program.annotation_of(kind, name)
            found = solver.typed(found, path, lambda: annotation) or one(self.absent(kind, name))
            if list(found) == [None] and says(name, "asking") and self._program.is_stored_from_outside(name):
                found = found | one(Data(key=name))  # By a statement whose holder was not followed.
            if kind.method("__new__") and all(isinstance(atom, bool | None) for atom in found):
                found = found | one(Data(SETTING, "", name))  # What that stores is not followed.
        self.note_holder(found, name, holder)
        return found

    def first_field(self, holder: Object, name: str) -> Value:
        """As the object is made, before anything else stores there."""
        assert holder.kind
        makers = (self._program.constructor(kind) for kind in holder.kind.lineage())
        statements = [
            s for maker in dict.fromkeys(makers) if maker for s in self._program.code(maker).index.stores.get(name, ())
        ]
        stored = self._solver.union(*[self._solver.solve(s.node, self._frame_for(s, holder)) for s in statements])
        return self._solver.union(self._initial(holder, holder.kind, name, is_stored=bool(stored)), stored)

    def absent(self, kind: Type, name: str) -> Data:
        bases = [
            base for ancestor in kind.lineage() for base in ancestor.external_bases if not says(base, "plain_base")
        ]
        return Data(0, f"{bases[0]}().{name}" if bases and not self._program.has_field(kind, name) else "", name)

    def _initial(self, holder: Object, kind: Type, name: str, *, is_stored: bool) -> Value:
        """What a record was given, or else the class's default."""
        solver, program, call = self._solver, self._program, holder.call
        constructor = program.constructor(kind)
        if constructor and is_stored and program.stores_at_once(constructor, name):
            return {}
        given = {} if not call else call.named() if constructor else members.record_fields(kind, call)
        if name in given and not (constructor and is_stored):
            return given[name]
        binding, code = self.default(kind, name)
        if binding and binding.statement and code and is_per_instance(binding, code):
            found = solver.variable(solver.frame(code, solver.free(code.parent or code), one(holder)), "", [binding])
        else:
            found = solver.force(one(solver.class_field(kind, name))) if binding or not is_stored else {}
            found = {} if list(found) == [ANY] and not binding else found
        at = Call(holder.frame.code.body, holder.frame)
        found = found or members.embedded(solver, kind, given, name, at)
        is_loaded = any("Settings" in base for ancestor in kind.lineage() for base in ancestor.external_bases)
        if not constructor and name in members.field_names(kind):
            if call is None or call.rest or is_loaded:
                return solver.union(found, one(Data(SETTING, "", name)))
            if not found and holder.frame.code.language.has_zero_values:
                return one(None)
        return found

    def default(self, kind: Type, name: str) -> tuple[Binding | None, Code | None]:
        for base in kind.lineage():
            is_declared = name == b.GENERIC_BASES or any(field.target == name for field in base.outline.fields)
            if is_declared or self._program.analysis.facts[base.path].language == "rust":
                code = self._program.class_code(base)
                if bindings := code.index.bindings.get(name):
                    return bindings[-1], code
        return None, None

    def class_field(self, kind: Type, name: str) -> Value:
        solver = self._solver
        binding, code = self.default(kind, name)
        found = solver.variable(solver.free(code), "", [binding]) if binding and code else {}
        if members.is_enumeration(kind) and binding:
            bases = " ".join(base for ancestor in kind.lineage() for base in ancestor.external_bases)
            if not all(isinstance(atom, str | int) for atom in found):
                order = [field.target for field in kind.outline.fields].index(name)
                return one(1 << order if "Flag" in bases else order + 1 if "Int" in bases else name.lower())
            return found if "str" in bases.lower() else {Member(a) if isinstance(a, str) else a: TRUE for a in found}
        for base in kind.lineage()[: None if not binding else kind.lineage().index(code.kind) + 1]:  # type: ignore[union-attr, arg-type]
            found = solver.union(found, solver.force(one(solver.stored(base, name))))
        if not found and isinstance(inner := kind.parent.defines.get(name), Type) and "." in inner.outline.qualname:
            return one(inner)
        self.note_holder(found, name, kind)
        return found or unknown()

    def stored(self, holder: Atom, name: str) -> Value:
        """What statements anywhere put in this field."""
        solver, kind = self._solver, holder if type(holder) is Type else getattr(holder, "kind", None)
        lineage = kind.lineage() if kind else []
        statements = self._program.stores(name, lineage, _homes(holder, lineage, self._program))
        is_given = type(holder) is Object and holder.call and name in holder.call.keywords
        found = []
        for statement in statements:
            store, routine = partial(self._stored_by, statement, holder, name, lineage), statement.code.routine
            # Where a record was given the field, another class seldom puts anything new there.
            if is_given and owner_of(routine) not in lineage and not (solver.cells.is_direct() and says(name, "code")):
                found.append(solver.cells.bounded(store, Value(), Effort.GLANCE))
            else:
                found.append(solver.search(store, unknown(), name, routine.outline.owner))
        return solver.union(*found)

    def _stored_by(self, statement: Statement, holder: Atom, name: str, lineage: list[Type]) -> Value:
        solver, frame, place = self._solver, self._frame_for(statement, holder), statement.holder
        owner = owner_of(frame.code.routine)
        if owner and type(holder) is Object and last_name(place) == receiver_of(statement.code.routine):
            routine = statement.code.routine
            is_run = owner in lineage and not takes_class(routine) and self._runs_on(routine, holder)
            return self._each(statement, frame) if is_run else {}
        if not place or not self._may_hold(place, frame, holder, name):
            return {}
        frames = (f for f in solver.contexts.variants(statement, frame) if self._may_hold(place, f, holder, name))
        return solver.union(*[solver.solve(statement.node, variant) for variant in frames])

    def _each(self, statement: Statement, frame: Frame) -> Value:
        """An `append` stores its list again, once for each caller."""
        solver, node = self._solver, statement.node
        if isinstance(node, b.Call) and last_name(node.callee) == "append":
            return solver.union(
                *[solver.solve(node, variant) for variant in solver.contexts.variants(statement, frame)]
            )
        return solver.contexts.values(statement, frame)

    def _runs_on(self, routine: Routine, holder: Object) -> bool:
        """An overridden method does not, unless `super` reaches it."""
        if not routine.owner or not holder.kind or holder.kind.method(routine.name) in (routine, None):
            return True
        overrides = (base.methods.get(routine.name) for base in holder.kind.lineage())
        return any(chain.endswith("." + routine.name) for m in overrides if m for chain, _ in m.outline.calls)

    def _frame_for(self, statement: Statement, holder: Atom) -> Frame:
        solver, owner = self._solver, owner_of(statement.code.routine)
        if type(holder) is Object and holder.kind and owner in holder.kind.lineage():
            return solver.free(statement.code, None, one(holder))
        return solver.free(statement.code, holder.frame if type(holder) is Object else None)

    def _may_hold(self, node: b.Node, frame: Frame, holder: Atom, field: str) -> bool:
        value = self._solver.glance(node, frame)
        if any_alias(value, one(holder)):
            return True
        # Where the holder could not be followed, a field that only one class has tells which it is.
        kind = getattr(holder, "kind", None)
        is_lost = all(type(atom) is Data and not atom.chain for atom in value)
        return is_lost and kind is not None and self._program.is_only_field(kind, field)

    def entries(self, holder: Object) -> Entries:
        solver = self._solver
        pairs = solver.read(solver.cells.at((holder, "entries"), partial(self._pairs, holder)))
        known = self._tables.get(holder)
        if known is None or known[0] is not pairs:
            entries: Entries = {}
            for key, atom in (pair if isinstance(pair, tuple) else (ANY, pair) for pair in pairs):
                entries.setdefault(key, {})[atom] = TRUE
            known = self._tables[holder] = pairs, entries
        return known[1]

    def _pairs(self, holder: Object) -> dict[tuple[Atom, Atom], Condition]:
        entries = holder.build() if holder.build else {}
        entries = {key: dict(value) for key, value in entries.items()}
        if any(MAYBE in value.values() for value in entries.values()):
            self.unsure.add(holder)
        seen: set[object] = set()
        for name, scope in list(self._holders[holder]):
            is_shared = type(scope) is Object and scope.kind and not holder.frame.receiver  # Others may hold it too.
            for statement, own in self._changes(name, scope):
                frame = self._solver.free(statement.code) if is_shared else own
                if (statement, frame) not in seen:
                    seen.add((statement, frame))
                    self.grown.add(holder)
                    added = partial(list[tuple[Atom, Value]], self._added(statement, frame, holder))
                    place = statement.code.routine.outline.qualname
                    for key, value in self._solver.search(added, _ANYTHING, name, place):
                        containers.add(self._solver, entries, key, value)
        return {(key, atom): TRUE for key, value in entries.items() for atom in value}

    def _changes(self, name: str, scope: Frame | Atom, depth: int = 2) -> Iterator[tuple[Statement, Frame]]:
        solver, program = self._solver, self._program
        if type(scope) is not Frame:
            lineage = scope.kind.lineage() if type(scope) is Object and scope.kind else None
            yield from ((s, self._frame_for(s, scope)) for s in program.changes(name, None, lineage))
            return
        within = scope.code.routine if scope.outer else None
        yield from ((s, solver.free(s.code, scope)) for s in program.changes(name, within, [] if not within else None))
        for statement in (s for code in scope.code.family for s in code.index.all_calls()) if depth else ():
            if isinstance(statement.node, b.Call) and any(last_name(g) == name for g in given_to(statement.node)):
                for parameter, frame in self._given(statement.node, solver.free(statement.code, scope), name):
                    yield from self._changes(parameter, frame, depth - 1)

    def _given(self, node: b.Call, caller: Frame, name: str) -> Iterator[tuple[str, Frame]]:
        """The parameters of the tree's functions that take the variable."""
        solver = self._solver
        if not self._program.changes_a_parameter(last_name(node.callee)):
            return
        for callee in solver.contexts.callees(node, caller):
            if type(callee) is Closure:
                receiver = dict.fromkeys(callee.receiver, TRUE)
                frame = solver.frame(callee.code, callee.outer, receiver, calling.prepare(solver, node, caller))
                for parameter, value in solver.arguments(frame).items():
                    if any(last_name(getattr(atom, "node", None)) == name for atom in value):
                        yield parameter, frame

    def _added(self, statement: Statement, frame: Frame, holder: Object) -> Iterator[tuple[Atom, Value]]:
        solver, node, place = self._solver, statement.node, statement.holder
        if place is None or not any_alias(solver.glance(place, frame), one(holder)):
            return
        name = str(place.index.value) if type(place) is b.Index and type(place.index) is b.Const else last_name(place)
        is_remembered = says(name, "remembering") or statement.code.routine.name.startswith("remember")
        if is_remembered or idioms.follows_question(statement):
            yield ANY, unknown(SETTING)  # The user's answers, of which there are none at first.
            return
        for variant in solver.contexts.variants(statement, frame):
            if not any_alias(solver.solve(place, variant), one(holder)):
                continue
            if statement.key is not None:
                yield from (
                    (key, solver.defer(node, variant)) for key in solver.glance(statement.key, variant, _MOST_FOR_KEY)
                )
            elif isinstance(node, b.Call):
                call = calling.prepare(solver, node, variant)
                tests = (t for s in (statement, *(variant.call.guards if variant.call else ())) for t, _ in s.guards)
                if any(says(last_name(part), "mode") for part in b.walk(tests)):
                    self.added_in_mode[holder] |= call.argument(0)
                yield from containers.additions(solver, holder.shape, last_name(node.callee), call)


def _homes(holder: Atom, lineage: list[Type], program: Program) -> set[str]:
    homes = {kind.path for kind in lineage} | set(getattr(holder, "files", ()))
    if type(holder) is Closure:  # A decorator may mark it.
        return {holder.code.routine.path, *program.imported[holder.code.routine.path]}
    return homes | ({holder.frame.code.routine.path} if type(holder) is Object else set())


def is_per_instance(default: Binding, code: Code) -> bool:
    """A class's field that each object gets anew."""
    made = default.statement.node if default.statement else None
    return code.language.has_object_literals or (
        isinstance(made, b.Call) and made.keyword("default_factory") is not None
    )
