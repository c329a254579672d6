"""`try` and `with`. Only what the code raises, or a model of a library does, reaches a handler."""

import ast
from collections.abc import Callable
from functools import partial

from archscan.measure.gates.symbolic import values as v
from archscan.measure.gates.symbolic.state import Way
from archscan.measure.gates.symbolic.statements import Statements
from archscan.measure.gates.symbolic.trial import Stop
from archscan.measure.gates.symbolic.values import MISSING, Unknown, Value

FAILURE = Unknown("OSError")
_CATCH_ALLS = ("Exception", "BaseException")


class Handlers(Statements):
    fallbacks = 0  # The handlers in force that act, for whose sake a file or process call may fail.

    def caught(self, step: Callable[[], Value]) -> tuple[list[Way], list[Way]]:
        """The ways on which it ends normally, and those on which it raises."""
        outer, self.thrown = self.thrown, []
        try:
            return [self.way(step())], self.thrown
        except Stop:
            return [], self.thrown
        finally:
            self.thrown = outer

    def try_statement(self, node: ast.Try | ast.TryStar) -> None:
        if node.finalbody:
            self._with_cleanup(partial(self._try, node), lambda _: self.execute(node.finalbody))
        else:
            self._try(node)

    def _try(self, node: ast.Try | ast.TryStar) -> None:
        selections, calls = len(self.trial.selections), len(self.trial.calls)
        fallbacks = [handler for handler in node.handlers if self._acts_in(handler)] if self.flow.stage else []
        self.fallbacks += len(fallbacks)
        try:
            ways, thrown = self.caught(partial(self.execute, node.body))
        finally:
            self.fallbacks -= len(fallbacks)
        failed = [way for way in thrown if way.value is FAILURE]
        thrown = [way for way in thrown if way.value is not FAILURE]
        if self.flow.stage and (len(self.trial.calls) > calls or len(self.trial.selections) > selections):
            self._note_guards(node)
        if node.orelse:
            ways = [ended for way in ways for ended in self.attempt(way, self.execute, node.orelse)]
        for handler in node.handlers if thrown or failed else ():
            kinds = self.evaluate(handler.type) if handler.type else None
            taken = [way for way in thrown if kinds is None or self.is_instance(way.value, kinds) is not False]
            thrown = [way for way in thrown if not any(way is other for other in taken)]
            if taken := taken + failed[:1] * (handler in fallbacks):
                error = self.merge(taken)
                ways += self.attempt(self.way(), self._handle, handler, error)
        self.thrown += thrown
        self.merge(ways)

    def _acts_in(self, handler: ast.ExceptHandler) -> bool:
        routine = self.frame.routine
        lines = self.reach.acting_lines(routine) if routine in self.reach.routes else ()
        return any(handler.lineno <= line <= (handler.end_lineno or 0) for line in lines)

    def _note_guards(self, node: ast.Try | ast.TryStar) -> None:
        for handler in filter(_catches_all, node.handlers):
            site = self.frame.routine.site("catches whatever the tool raises", handler.lineno)
            self.trial.guards.append((self.frame.routine, node.body[0].lineno, node.body[-1].end_lineno or 0, site))

    def _handle(self, handler: ast.ExceptHandler, error: Value) -> None:
        self.store(self.frame, "<caught>", error)
        if handler.name:
            self.bind(handler.name, error)
        self.execute(handler.body)

    def _with_cleanup(self, step: Callable[[], Value], clean_up: Callable[[Value], Value]) -> None:
        """`clean_up` runs on every way out, with the error if there is one, which a true result swallows."""
        pending = [self.frame.exits, *(self.frame.jumps or ())]
        counts = list(map(len, pending))
        ways, thrown = self.caught(step)
        for leaving, count in zip(pending, counts, strict=True):
            if len(leaving) > count:
                met = self.way(self.merge(leaving[count:]))
                del leaving[count:]
                leaving += [way._replace(value=met.value) for way in self.attempt(met, clean_up, None)]
        ways = [ended for way in ways for ended in self.attempt(way, clean_up, None)]
        if thrown:
            error = self.merge(thrown)
            for way in self.attempt(self.way(), clean_up, error):
                if self.truth(way.value) is True:
                    ways.append(way)
                else:
                    self.thrown += [way._replace(value=one) for one in v.alternatives(error)]
        self.merge([way._replace(value=None) for way in ways])

    def with_statement(self, items: list[ast.withitem], body: list[ast.stmt]) -> None:
        def block(value: Value) -> None:
            if items[0].optional_vars:
                self.assign(items[0].optional_vars, value)
            if len(items) > 1:
                self.with_statement(items[1:], body)
            else:
                self.execute(body)

        self.across(self.evaluate(items[0].context_expr), self.surround, block)

    def surround(self, manager: Value, block: Callable[[Value], None]) -> None:
        if type(manager) is v.Manager:
            manager.surround(block)
            return
        found = [self._hook(manager, name) for name in ("enter", "exit")]
        if found[0] is None or found[1] is None:
            block(self.force(manager))
            return

        def leave(error: Value) -> Value:
            kind = self.attribute(error, "__class__") if error else None
            return self.force(self.call(found[1], [kind, error, None], {}))

        value = self.force(self.call(found[0], [], {}))
        self._with_cleanup(partial(block, value), leave)

    def _hook(self, manager: Value, name: str) -> Value:
        if type(manager) is not v.Instance:
            return None
        hooks = (
            self.member(manager, hook)
            for hook in (f"__{name}__", f"__a{name}__")
            if manager.kind.find(hook) is not MISSING
        )
        return next(hooks, None)

    def around_generator(self, stream: v.Stream, block: Callable[[Value], Value]) -> None:
        """As `contextmanager` does. A way that leaves the block early still runs what follows the `yield`."""
        frame = self.frame
        if stream.frame:
            stream.frame.slots["<catches>"] = True
        early: list[tuple[list[Way], Way]] = []

        def consume(value: Value) -> None:
            pending = [frame.exits, *(frame.jumps or ())]
            counts = list(map(len, pending))
            try:
                block(value)
            except Stop:
                last = next(((ways, ways[-1]) for ways, n in zip(pending, counts, strict=True) if len(ways) > n), None)
                if last is None:
                    raise
                early.append(last)
                self.resume(last[0].pop())

        stream.drive(consume)
        if early:
            early[-1][0].append(self.way(early[-1][1].value))
            raise Stop


def _catches_all(handler: ast.ExceptHandler) -> bool:
    kinds = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
    return any(kind is None or getattr(kind, "id", "") in _CATCH_ALLS for kind in kinds)
