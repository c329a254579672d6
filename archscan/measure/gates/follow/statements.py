"""Follows statements in order."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from archscan.measure.gates.follow import values as v
from archscan.measure.gates.follow.conditions import Conditions
from archscan.measure.gates.follow.flow import Point, Stopped, Thrown
from archscan.measure.gates.follow.machine import Outcome
from archscan.measure.gates.follow.shortcuts import Tally
from archscan.measure.gates.vocabulary import last_name
from archscan.model import body as b

_CATCH_ALLS = frozenset({"Exception", "BaseException"})
_BUILTIN_PARENTS = {"PermissionError": ("OSError",), "FileNotFoundError": ("OSError",), "KeyError": ("LookupError",)}


class Statements(Conditions):
    def execute(self, statements: Iterable[b.Node]) -> None:
        routine = self.frame.routine
        is_dispatcher = not self.in_tool and not self.is_aside and routine in self.spine and not self.nested_at
        for node in statements:
            self.line = node.line
            if not is_dispatcher or self.in_tool or self.run.planned:
                self._step(node)
            elif self.run.tool is None:
                self._step_and_learn(node)
            elif routine in self.dispatching and (known := self.shortcuts.instead_of(routine, node)) is not None:
                self.frame.variables.update(known)
            else:
                self._step(node)

    def _step(self, node: b.Node) -> None:
        if handler := _HANDLERS.get(type(node)):
            handler(self, node)
        else:
            self.evaluate(node)

    def _step_and_learn(self, node: b.Node) -> None:
        before, variables = Tally(self.decisive, self.telling), dict(self.frame.variables)
        assigned: dict[str, v.Value] = {}
        try:
            self._step(node)
            assigned = {name: value for name, value in self.frame.variables.items() if variables.get(name) is not value}
            # Closures and objects belong to the probe, so each run makes its own.
            self.telling += any(
                isinstance(value, v.Function | v.Pending | v.Object) for value in v.leaves(assigned.values())
            )
        finally:
            self.shortcuts.learn(self.frame.routine, node, before, Tally(self.decisive, self.telling), assigned)

    def _block(self, point: Point | None, statements: Iterable[b.Node]) -> list[Outcome]:
        return self.attempt(point, partial(self.execute, statements))

    def _if(self, node: b.If) -> None:
        outside = self.flow.dispatcher
        ways: list[Outcome] = []
        rest: Point | None = self.point()
        for branch in node.branches:
            if rest:
                self.resume(rest)
                yes, rest = self.test(branch.test)
                ways += self._arm(yes, branch.statements, outside is None)
        ways += self._arm(rest, node.otherwise, outside is None)
        self.merge(ways)
        # After `if name != "bash": return`, the rest of the function is the tool's.
        if rest is None or rest.flow.dispatcher is None:
            self.flow = self.flow._replace(dispatcher=outside)

    def _arm(self, point: Point | None, statements: tuple[b.Node, ...], was_outside: bool) -> list[Outcome]:
        if point and point.flow.dispatcher and was_outside and self.run.tool is None:
            self.flow = point.flow
            self.note_arm(statements)
            return [(v.UNKNOWN, point._replace(flow=point.flow._replace(dispatcher=None)))]
        if point and point.flow.dispatcher and was_outside and self.run.tool and self.run.tool.value is None:
            self.flow = point.flow
            self.note_dispatch()
        return self._block(point, statements)

    def note_arm(self, statements: tuple[b.Node, ...]) -> None:
        """While probing: a name that is merely tested is no tool, but one whose branch does some work is."""
        works = any(isinstance(node, b.Call | b.Attribute | b.Name | b.Return) for node in b.walk(statements))
        if works and self.flow.dispatcher:
            self.run.branches.add((self.flow.dispatcher.path, self.flow.dispatcher.line))
            self.note_dispatch()

    def _loop(self, node: b.Loop) -> None:
        """One round stands for all. A loop is taken to run at least once, as one that checks each path does."""
        elements, _ = (
            self.elements(node.target, self.force(self.evaluate(node.source))) if node.source else ([v.UNKNOWN], False)
        )
        jumps: dict[str, list[Outcome]] = {"break": [], "continue": []}
        start = self.point()
        ended: list[Outcome] = []
        ways: list[Outcome] = [(v.UNKNOWN, start)]
        self.frame.loops.append(jumps)
        try:
            for element in elements:
                if not ways:
                    break
                self.merge(ways)
                if node.target:
                    self.take(node.target, element)
                yes, no = self.test(node.test) if node.test else (self.point(), None)
                ended += [(v.UNKNOWN, no)] if no else []
                ways = self._block(yes, node.statements) + jumps["continue"]
                jumps["continue"] = []
        finally:
            self.frame.loops.pop()
        if node.source is None:
            ways = [] if not ended and not _can_change(node.test) else ways or ended
        elif not ways and not jumps["break"]:
            ways = [(v.UNKNOWN, start)]
        if ways:
            self.merge(ways)
            self.frame.variables = _widened(self.frame.variables, start.variables)
            ways = self._block(self.point(), node.otherwise)
        self.merge(ways + jumps["break"])

    def _jump(self, node: b.Jump) -> None:
        if self.frame.loops:
            self.frame.loops[-1][node.kind].append((v.UNKNOWN, self.point()))
        raise Stopped

    def _return(self, node: b.Return) -> None:
        value = self.recalled(node.value) if node.value else v.NONE
        if (isinstance(value, v.Pending) and self.frame.routine.outline.is_async) or (
            self.in_tool and len(self.stack) == self.tool_depth
        ):
            value = self.force(value)
        self.frame.exits.append((value, self.point()))
        raise Stopped

    def _raise(self, node: b.Raise) -> None:
        raised = node.value.callee if isinstance(node.value, b.Call) else node.value
        kind = self.evaluate(raised) if raised else v.UNKNOWN
        kinds: list[str] = []
        if isinstance(kind, v.Class | v.Object):
            kinds = [last_name(name) for owner in kind.type.lineage() for name in (owner.name, *owner.external_bases)]
        elif isinstance(kind, v.Unknown) and last_name(kind.name)[:1].isupper():
            kinds = [last_name(kind.name)]
        kinds += (parent for name in kinds[:] for parent in _BUILTIN_PARENTS.get(name, ()))
        self.thrown.append(Thrown(self.point(), tuple(kinds)))
        raise Stopped

    def _try(self, node: b.Try) -> None:
        start, exits, outer = self.point(), len(self.frame.exits), self.thrown
        self.thrown = []
        guards = [
            self.frame.routine.site("catches whatever the tool raises", c.line) for c in node.catches if _catches_all(c)
        ]
        self.guards += guards
        try:
            ways = self._block(start, node.statements)
        finally:
            del self.guards[len(self.guards) - len(guards) :]
            thrown, self.thrown = self.thrown, outer
        # A failure that no `raise` shows comes from the work, which lies beyond any check in the block.
        last = (ways or self.frame.exits[exits:] or [(v.UNKNOWN, start)])[-1][1]
        unseen = Point(last.flow._replace(dispatcher=start.flow.dispatcher), last.variables | start.variables)
        ways = [way for _, point in ways for way in self._block(point, node.otherwise)]
        for catch in node.catches:
            caught = [error for error in thrown if _catches(catch, error)]
            thrown = [error for error in thrown if error not in caught or not (error.kinds or _catches_all(catch))]
            flows = [error.point.flow._replace(dispatcher=start.flow.dispatcher) for error in caught]
            entry = self.meet([Point(flow, unseen.variables) for flow in flows] or [unseen])
            ways += self._block(
                entry and entry._replace(variables=entry.variables | {catch.name: v.UNKNOWN}), catch.statements
            )
        self.thrown += thrown
        if node.final:
            leaving = [*(error.point.flow for error in thrown), *(point.flow for _, point in self.frame.exits[exits:])]
            self._block(
                self.meet(Point(flow._replace(dispatcher=start.flow.dispatcher), unseen.variables) for flow in leaving),
                node.final,
            )
        self.merge(ways)
        self.execute(node.final)

    def _with(self, node: b.With) -> None:
        entered: list[v.Object] = []
        for manager in node.managers:
            if isinstance(manager.value, b.Call) and last_name(b.chain(manager.value.callee)) == "suppress":
                caught = tuple(map(b.chain, manager.value.arguments))
                return self._try(b.Try(node.line, node.statements, (b.Catch(node.line, caught, "", ()),)))
            value = self.force(self.evaluate(manager.value))
            if isinstance(value, v.Object):
                entered.append(value)
                enter = next((name for name in ("__aenter__", "__enter__") if value.type.method(name)), None)
                value = self.force(self.call(self.member(value, enter), [], {})) if enter else value
            for target in manager.targets:
                self.assign(target, v.UNKNOWN if value is v.NONE else value)
        self.execute(node.statements)
        for held in reversed(entered):
            if leave := next(filter(held.type.method, ("__aexit__", "__exit__")), None):
                self.force(self.call(self.member(held, leave), [v.NONE] * 3, {}))
        return None


def _can_change(test: b.Node | None) -> bool:
    return test is not None and not isinstance(test, b.Const)


def _widened(after: dict[str, v.Value], before: dict[str, v.Value]) -> dict[str, v.Value]:
    """A counter or flag that one round changed can have any value after several."""
    changed = (name for name, value in after.items() if name in before and before[name] is not value)
    return after | {name: v.any_of([after[name], before[name]]) for name in changed if isinstance(after[name], v.Const)}


def _catches_all(catch: b.Catch) -> bool:
    return not catch.caught or not _CATCH_ALLS.isdisjoint(catch.caught)


def _catches(catch: b.Catch, error: Thrown) -> bool:
    return _catches_all(catch) or not error.kinds or any(last_name(name) in error.kinds for name in catch.caught)


_HANDLERS: dict[type, Callable[[Statements, Any], None]] = {
    b.If: Statements._if,
    b.Loop: Statements._loop,
    b.Jump: Statements._jump,
    b.Return: Statements._return,
    b.Raise: Statements._raise,
    b.Try: Statements._try,
    b.With: Statements._with,
}
