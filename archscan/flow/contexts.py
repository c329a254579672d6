"""The contexts in which a statement runs: who calls its function, and which round of a loop it is in.

A registry keeps each name with its handler only if the store is evaluated once for each registration. A frame is
therefore split until nothing that the statement reads has several values.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from archscan.flow import calling, containers, members
from archscan.flow.atoms import Atom, Call, Cell, Closure, Data, Frame, Object, Partial, Value, one
from archscan.flow.catalogue import is_tool_class
from archscan.flow.cells import Effort
from archscan.flow.code import EACH, Binding, Code, Statement, is_empty_container, last_name
from archscan.flow.conditions import TRUE, Condition
from archscan.flow.models import is_plain_data, keys, methods, says
from archscan.flow.program import given_to, owner_of
from archscan.link.entities import Type
from archscan.link.resolver import Namespace
from archscan.model import body as b

if TYPE_CHECKING:
    from archscan.flow.values import Solver

_MOST_VARIANTS = 700
_MOST_IDLE_SPLITS = 3  # In a row, with no change in what the statement reads.
_MOST_CANDIDATES = 60  # Calls of one name that are resolved to find a function's callers, unless the name is its alone.
_MOST_PARTS = 8  # Of a record, that are searched for code.
_TELLING = (str, Object, Closure, Type, Namespace, Partial)


def may_alias(ours: Atom, theirs: Atom) -> bool:
    """One object can be known in a context and without one."""
    if ours == theirs:
        return True
    if type(ours) is Namespace and type(theirs) is Namespace:
        return not set(ours.files).isdisjoint(theirs.files)
    if type(ours) is Closure and type(theirs) is Closure:
        return ours.code is theirs.code and _are_compatible(ours.outer, theirs.outer)
    if type(ours) is not Object or type(theirs) is not Object or ours.kind is not theirs.kind:
        return False
    return not (ours.node and theirs.node) or (ours.node is theirs.node and _are_compatible(ours.frame, theirs.frame))


def any_alias(ours: Value, theirs: Value) -> bool:
    return any(may_alias(a, z) for a in ours for z in theirs)


def _are_compatible(ours: Frame | None, theirs: Frame | None) -> bool:
    if ours is theirs or not ours or not theirs:
        return True
    if ours.receiver and theirs.receiver and not any_alias(ours.receiver, theirs.receiver):
        return False
    if any(theirs.pins.get(binding, atom) != atom for binding, atom in ours.pins.items()):
        return False
    if not ours.call or not theirs.call:
        return _are_compatible(ours.outer, theirs.outer)
    return ours.call.node is theirs.call.node and _are_compatible(ours.call.frame, theirs.call.frame)


def _allocates(node: b.Node) -> bool:
    if type(node) is b.Call:
        return last_name(node.callee)[:1].isupper() and (
            type(node.callee) is b.Name or last_name(node.callee)[:3] == "New" or bool(node.keywords)
        )
    return isinstance(node, b.Table | b.Items)


def _is_tool(made: Object) -> bool:
    return made.kind is not None and (is_tool_class(made.kind) or any(map(made.kind.method, keys("handlers"))))


class Contexts:
    def __init__(self, solver: Solver) -> None:
        self._solver = solver
        self._program = solver.program
        self._made_from: dict[int, set[Binding] | None] = {}
        self._names: dict[int, list[b.Name]] = {}

    def pinned(self, frame: Frame, binding: Binding, atom: Atom) -> Frame:
        return self._solver.frame(frame.code, frame.outer, frame.receiver, frame.call, frame.pins | {binding: atom})

    def needed(self, node: b.Node, frame: Frame) -> Frame:
        """The frame, less the context that the expression does not depend on.

        An object is made once for each place, unless the context gives it a name, a flag or code of its own.
        """
        if not frame.call and not frame.pins:
            return frame
        sources, call = self._sources(node, frame.code), frame.call
        pins = {binding: atom for binding, atom in frame.pins.items() if sources is None or binding in sources}
        parameters = frame.code.index.parameters.values() if sources is None else sources
        names = [binding.name for binding in parameters if not binding.statement and binding not in pins]
        if call and not (frame.code.receiver in names and not frame.receiver):
            bound = self._solver.arguments(frame)
            names = [name for name in names if name != frame.code.receiver]
            if not names or (_allocates(node) and not any(self._is_telling(bound.get(name, {})) for name in names)):
                call = None
        if call is frame.call and len(pins) == len(frame.pins):
            return frame
        return self._solver.frame(frame.code, frame.outer, frame.receiver, call, pins)

    def _sources(self, node: b.Node, code: Code) -> set[Binding] | None:
        """The variables of its function that an expression is made from. None if it may be any."""
        if id(node) not in self._made_from:
            found: set[Binding] | None = set()
            pending = [node]
            while pending and found is not None:
                current = pending.pop()
                if is_empty_container(current) or any(type(p) in (b.Lambda, b.FunctionValue) for p in b.walk(current)):
                    found = None
                    break
                for name in self._read_names(current):
                    fresh = [binding for binding in code.index.reaching.get(id(name), ()) if binding not in found]
                    found.update(fresh)
                    pending += [binding.statement.node for binding in fresh if binding.statement]
                    found = None if fresh and name.name in code.index.changes else found
                    if found is None:
                        break
            self._made_from[id(node)] = found
        return self._made_from[id(node)]

    def _is_telling(self, argument: Value) -> bool:
        for atom in argument:
            if type(atom) is not Cell:
                return type(atom) is not Data
            frame, node = atom.frame, atom.node
            if not frame or not node or frame.pins or isinstance(node, b.Lambda | b.FunctionValue) or _allocates(node):
                return True
            scope, bindings = self._solver.bindings(node, frame) if type(node) is b.Name else (frame, ())
            if scope is None or (type(node) is b.Attribute and last_name(node) in self._program.symbols.methods_named):
                return True
            for binding in bindings:
                made = binding.statement.node if binding.statement else None
                if isinstance(made, b.FunctionValue | b.Lambda | b.Items | b.Table | b.Comprehension):
                    return True
                if not made and self._is_telling(self._solver.arguments(scope).get(binding.name, {})):
                    return True
        return False

    def _reading(self, node: b.Node, frame: Frame) -> tuple[bool, tuple[Atom, ...]]:
        """Whether an expression stands for one thing with at most one name, and what it stands for."""
        solver = self._solver
        atoms = tuple(atom for atom in solver.solve(node, frame) if isinstance(atom, _TELLING))
        made = atoms[0] if len(atoms) == 1 else None
        if type(made) is Partial:
            return sum(isinstance(atom, _TELLING) for atom in solver.force(made.callee)) <= 1, atoms
        if type(made) is not Object:
            return len(atoms) <= 1, atoms
        parts = made.call.given()[:2] if made.call else [solver.entries(made).get(0, {})] * (made.shape == "list")
        is_single = all(sum(isinstance(atom, _TELLING) for atom in solver.force(part)) <= 1 for part in parts)
        return is_single and len(members.tool_names(solver, made, Call(node, frame))) <= 1, atoms

    def values(self, statement: Statement, frame: Frame) -> Value:
        """What a statement gives, over all its variants."""
        solver, node = self._solver, statement.node
        if isinstance(node, b.Call) and last_name(node.callee) == EACH:
            return solver.solve(node, frame)
        frames = self.variants(statement, frame, only_loops=True)
        return solver.union(*[solver.solve(node, variant) for variant in frames])

    def variants(self, statement: Statement, frame: Frame, *, only_loops: bool = False) -> list[Frame]:
        call, nodes = statement.node, [statement.key, statement.node]
        if isinstance(call, b.Call) and last_name(call.callee) in methods("changes"):
            nodes = list(given_to(call)[type(call.callee) is b.Name :])  # Go's `append` is given its list.
        holder = statement.holder
        nodes += [holder] if type(holder) is b.Name else [holder.index] if type(holder) is b.Index else []
        nodes += holder.arguments[:1] if type(holder) is b.Call else []
        done, seen, pending = list[Frame](), set[Hashable](), [(frame, None, 0)]
        while pending:
            current, before, idle = pending.pop()
            if not self.may_run(statement, current):
                continue
            readings = [(node, *self._reading(node, current)) for node in nodes if node]
            meaning = tuple(atoms for _, _, atoms in readings)
            if meaning != before and meaning in seen:
                continue
            seen.add(meaning)
            idle = idle + 1 if meaning == before else 0
            unsettled = [node for node, is_settled, _ in readings if not is_settled]
            if current is frame and not self.is_about_tools(statement, [atom for atoms in meaning for atom in atoms]):
                unsettled = []
            has_room = idle < _MOST_IDLE_SPLITS and len(done) + len(pending) < _MOST_VARIANTS
            if finer := has_room and self._finer(current, unsettled, set(), only_loops):
                pending += [(variant, meaning, idle) for variant in reversed(finer)]  # type: ignore[misc]
            else:
                done.append(current)
        return done

    def is_about_tools(self, statement: Statement, atoms: Sequence[Atom]) -> bool:
        """Plain data is not worth keeping apart."""
        routine = statement.code.routine
        if says(f"{routine.outline.qualname} {routine.path} {last_name(statement.holder)}", "telling"):
            return True
        if not routine.parent or any(isinstance(atom, Closure | Type | Namespace | Partial) for atom in atoms):
            return True
        made = [atom for atom in atoms if type(atom) is Object]
        if any(map(_is_tool, made)) or len({atom.kind for atom in made if atom.kind and atom.kind.bases}) > 2:
            return True
        return any(
            self._solver.cells.bounded(partial(self._holds_code, atom), False, Effort.GLANCE) for atom in made[:3]
        )

    def _holds_code(self, made: Object, depth: int = 2) -> bool:
        solver = self._solver
        parts = made.call.given() if made.call else list(solver.entries(made).values())
        for atom in (atom for part in parts[:_MOST_PARTS] for atom in list(solver.force(part))[:3]):
            if isinstance(atom, Closure | Partial | Type):
                return True
            if type(atom) is str and not made.kind and atom in solver.force(solver.entries(made).get("name", {})):
                return "description" in solver.entries(made)  # A row of a data file.
            if type(atom) is Object and depth > 1 and (_is_tool(atom) or self._holds_code(atom, depth - 1)):
                return True
        return False

    def may_run(self, statement: Statement, frame: Frame) -> bool:
        solver = self._solver
        for test, wanted in statement.guards:
            holds = solver.test(test, frame)
            if not (holds if wanted else solver.logic.negate(holds)):
                return False
        return (
            frame.call is None
            or not frame.call.guards
            or all(self.may_run(guarded, frame.call.frame) for guarded in frame.call.guards)
        )

    def _read_names(self, node: b.Node) -> list[b.Name]:
        if id(node) not in self._names:
            self._names[id(node)] = [part for part in b.walk(node) if type(part) is b.Name]
        return self._names[id(node)]

    def bears_on(self, test: b.Node, frame: Frame, depth: int = 2) -> bool:
        """Whether the test reads a variable that this context holds to one value."""
        if not frame.pins and not frame.call and not (frame.outer and frame.outer.call):
            return False
        for name in self._read_names(test):
            scope, bindings = self._solver.bindings(name, frame)
            for binding in bindings if scope else ():
                assert scope
                if binding in scope.pins or (scope.call and not binding.statement and name.name != scope.code.receiver):
                    return True
                if depth and binding.statement and self.bears_on(binding.statement.node, scope, depth - 1):
                    return True
        return False

    def _finer(self, frame: Frame, nodes: Sequence[b.Node], seen: set[object], only_loops: bool) -> list[Frame]:
        for name in (name for node in nodes for name in self._read_names(node)):
            scope, bindings = self._solver.bindings(name, frame)
            if scope is None or is_plain_data(name.name) or any(binding in scope.pins for binding in bindings):
                continue
            for binding in bindings:
                if (binding, scope) not in seen:
                    seen.add((binding, scope))
                    if finer := self._split(scope, binding, seen, only_loops):
                        return [self._moved(frame, scope, other) for other in finer]
        return []

    def _split(self, scope: Frame, binding: Binding, seen: set[object], only_loops: bool) -> list[Frame]:
        solver, statement = self._solver, binding.statement
        is_element = statement is not None and last_name(getattr(statement.node, "callee", None)) == EACH
        if statement and not is_element:
            return self._finer(scope, [statement.node], seen, only_loops)
        if statement and (outer := self._finer(scope, self._of_outer_loop(statement), seen, True)):
            return outer
        if not statement:
            is_receiver = binding.name == scope.code.receiver
            if only_loops or (is_receiver and scope.receiver):
                return []
            if not scope.call and (not is_receiver or scope.code.routine.name == "__init_subclass__"):
                return self.callers(scope)
            for cell in solver.arguments(scope).get(binding.name, ()):
                if type(cell) is not Cell or not cell.node or not cell.frame:
                    continue
                is_near = cell.frame.depth < scope.depth < 5 and len(self._chain(cell.frame)) < 4
                if finer := self._finer(cell.frame, [cell.node], seen, False) if is_near else []:
                    return [self._called_from(scope, cell.frame, caller) for caller in finer]
        atoms = list(solver.variable(scope, "", [binding]))
        telling = sum(isinstance(atom, _TELLING) for atom in atoms)
        return [self.pinned(scope, binding, atom) for atom in atoms] if telling > 1 else []

    def _of_outer_loop(self, element: Statement) -> list[b.Name]:
        """What an inner loop's source reads that differs between the rounds of an outer one."""
        reaching = element.code.index.reaching
        names = self._read_names(element.node)
        local = (name for name in names if id(name) in reaching)
        return [name for name in local if all(r.statement and r.statement.in_loop for r in reaching[id(name)])]

    def _chain(self, frame: Frame) -> list[Frame]:
        return [frame, *self._chain(frame.call.frame)] if frame.call else [frame]

    def _moved(self, frame: Frame, scope: Frame, other: Frame) -> Frame:
        """`frame`, with `other` in place of one of the scopes around it."""
        if frame is scope or frame.outer is None:
            return other
        return self._solver.frame(
            frame.code, self._moved(frame.outer, scope, other), frame.receiver, frame.call, frame.pins
        )

    def _called_from(self, frame: Frame, old: Frame, new: Frame) -> Frame:
        solver, call = self._solver, frame.call
        assert call

        def moved(value: Value) -> Value:
            found: Value = {}
            for atom in value:
                found |= (
                    solver.defer(atom.node, new)
                    if type(atom) is Cell and atom.node and atom.frame is old
                    else one(atom)
                )
            return found

        keywords = {name: moved(value) for name, value in call.keywords.items()}
        caller = new if call.frame is old else call.frame
        again = Call(call.node, caller, list(map(moved, call.arguments)), keywords, call.rest, call.guards)
        return solver.frame(frame.code, frame.outer, frame.receiver, again, frame.pins)

    def callers(self, frame: Frame) -> list[Frame]:
        """The frames for each call of a function."""
        found = self._solver.read(self._solver.cells.at((frame, "callers"), partial(self._callers, frame)))
        return [caller for caller in found if type(caller) is Frame]

    def _callers(self, frame: Frame) -> dict[Frame, Condition]:
        solver, code, routine = self._solver, frame.code, frame.code.routine
        found: list[tuple[Frame | None, Value, Call]] = []
        if code.is_routine and routine.owner and self._program.constructor(routine.owner) is routine:
            receivers = solver.receiver(frame)
            is_generic = any(type(made) is Object and not made.node for made in receivers)
            for made in solver.heap.instances(routine.owner) if is_generic else receivers:
                if (
                    type(made) is Object
                    and made.kind
                    and made.call
                    and self._program.constructor(made.kind) is routine
                    and any_alias(receivers, one(made))
                ):
                    found.append((frame.outer, one(made), made.call))
        if routine.name == "__init_subclass__" and routine.owner:
            found += [(frame.outer, one(kind), self._subclassing(kind)) for kind in routine.owner.descendants()]
        names = [routine.name] * code.is_routine
        for statement in self._handovers(code):
            caller = solver.free(statement.code, frame)
            names += self._names_given(statement, caller, code)
            found += [(frame.outer, {}, call) for call in self._called_by_library(statement, caller, code)]
        if code.parent and code.parent.parent and any(self._is_this(s.node, code) for s in code.parent.index.results):
            names.append(code.parent.routine.name + "()")
        for name in dict.fromkeys(names):
            statements = list(self._candidates(name, frame))
            live = [s for s in statements if self._program.is_live(s.code.routine)] if len(statements) > 1 else []
            for statement in live or statements:
                found += self._calls_at(statement, frame)
        frames = (
            solver.frame(code, outer, frame.receiver or receiver, call, frame.pins) for outer, receiver, call in found
        )
        return dict.fromkeys(frames, TRUE)

    def _subclassing(self, kind: Type) -> Call:
        body, scope = self._program.class_code(kind).body, self._solver.free(self._program.code(kind.parent))
        return Call(
            body, scope, [], {p.name: self._solver.defer(p.default, scope) for p in body.parameters if p.default}
        )

    def _candidates(self, name: str, frame: Frame) -> Iterator[Statement]:
        program, routine = self._program, frame.code.routine
        routines = program.calling(name)
        if routine.owner and program.constructor(routine.owner) is routine:
            heirs = routine.owner.descendants()
            routines = [caller for caller in routines if owner_of(caller) in heirs]
        elif (
            len(routines) > _MOST_CANDIDATES
            and len(program.symbols.methods_named.get(name, ())) + (name in methods("common")) > 1
        ):
            routines = [caller for caller in routines if program.is_near(caller, {routine.path})][:_MOST_CANDIDATES]
        return program.calls(name, routines)

    def _calls_at(self, statement: Statement, frame: Frame) -> Iterator[tuple[Frame | None, Value, Call]]:
        solver, node, code = self._solver, statement.node, frame.code
        assert isinstance(node, b.Call)
        takes_many = any(parameter.gathers for parameter in code.body.parameters)
        if len(node.arguments) > len(code.body.parameters) + 1 and not takes_many:
            return
        owner = owner_of(statement.code.routine)
        own: Value = {a: TRUE for a in frame.receiver if type(a) is Object and a.kind and owner in a.kind.lineage()}
        caller = solver.free(statement.code, frame.outer, own)
        callees = self.callees(node, caller)
        matches = [atom for atom in callees if type(atom) is Closure and atom.code is code]
        if frame.receiver:
            matches = [
                m for m in matches if not m.receiver or any_alias(frame.receiver, dict.fromkeys(m.receiver, TRUE))
            ]
        is_lost = not any(type(atom) is not Data or atom.chain for atom in callees)
        if is_lost and self._is_only_method(node, code):
            matches = [Closure(code, frame.outer, tuple(solver.receiver(frame)) if code.receiver else ())]
        elif (
            is_lost
            and type(node.callee) is b.Call
            and frame.outer
            and self._is_only_method(node.callee, frame.outer.code)
        ):
            maker, made = frame.outer, calling.prepare(solver, node.callee, caller)  # Of a decorator.
            matches = [Closure(code, solver.frame(maker.code, maker.outer, solver.receiver(maker), made))]
        for outer in dict.fromkeys(match.outer for match in matches if _are_compatible(match.outer, frame.outer)):
            call = calling.prepare(solver, node, caller)
            call.guards = (statement,) * bool(statement.guards)
            yield outer, {receiver: TRUE for match in matches for receiver in match.receiver}, call

    def callees(self, node: b.Call, frame: Frame) -> Value:
        callee = node.callee
        if type(callee) is b.Attribute and type(callee.base) is b.Call and last_name(callee.base.callee) == "super":
            return members.inherited(self._solver, callee.name, Call(node, frame))
        return self._solver.glance(callee, frame)

    def _is_only_method(self, node: b.Call, code: Code) -> bool:
        """A call on something unknown is taken for the one method of the tree that has its name."""
        name = last_name(node.callee)
        rivals = self._program.symbols.methods_named.get(name, ())
        is_decorator = len(node.arguments) <= len(code.body.parameters) and bool(code.routine.defines)
        is_rare = name not in methods("common") or (is_decorator and code.language.has_unbound_methods)
        return type(node.callee) is b.Attribute and list(rivals) == [code.routine] and is_rare

    def _is_this(self, node: b.Node, code: Code) -> bool:
        if type(node) is b.Choice:
            return self._is_this(node.then, code) or self._is_this(node.otherwise, code)
        if code.is_routine:
            return last_name(node) == code.routine.name or getattr(node, "index", None) == code.routine.index
        return node is code.body

    def _handovers(self, code: Code) -> Iterator[Statement]:
        if code.is_routine:
            yield from self._program.handovers(code.routine.name)
        elif code.parent:
            yield from (s for s in code.parent.index.all_calls() if any(g is code.body for g in given_to(s.node)))

    def _names_given(self, statement: Statement, caller: Frame, code: Code) -> Iterator[str]:
        """The names under which a function that is handed over may be called."""
        node = statement.node
        assert isinstance(node, b.Call)
        names = [str(p.key.value) for p in node.keywords if type(p.key) is b.Const and self._is_this(p.value, code)]
        for position in (at for at, given in enumerate(node.arguments) if self._is_this(given, code)):
            for callee in self.callees(node, caller):
                made = self._program.constructor(callee) if type(callee) is Type else None
                taker = self._program.code(made) if made else callee.code if type(callee) is Closure else None
                names += (
                    [parameter.name for parameter in taker.body.parameters[position : position + 1]] if taker else []
                )
        return (spelling for name in names for spelling in (name, "_" + name))

    def _called_by_library(self, statement: Statement, caller: Frame, code: Code) -> Iterator[Call]:
        solver, node = self._solver, statement.node
        assert isinstance(node, b.Call)
        name, call = last_name(node.callee), calling.prepare(solver, node, caller)
        position = next((at for at, given in enumerate(node.arguments) if self._is_this(given, code)), None)
        if name in methods("visits"):
            source = solver.defer(node.callee.base, caller) if type(node.callee) is b.Attribute else call.argument(1)
            met = solver.cell((id(node), caller, "each"), lambda: containers.elements(solver, source, call))
            yield call.with_arguments([one(met)])
        elif name in methods("runs_argument") or name == "partial":
            yield calling.passed_on(solver, call, position)
