"""`yield`. A generator that feeds a loop runs that loop's body; one that is stepped by hand is paused and resumed."""

import ast
import copy
from functools import lru_cache, partial
from typing import NamedTuple

from archscan.measure.gates.symbolic import values as v
from archscan.measure.gates.symbolic.loops import Loop, Loops
from archscan.measure.gates.symbolic.trial import Stop
from archscan.measure.gates.symbolic.values import MISSING, Unknown, Value

_AT, _SENT, _PAUSED = "<at>", "<sent>", "<paused>"
_ENDED = object()


class Step(NamedTuple):
    value: Value
    is_last: bool


class Generators(Loops):
    def yield_value(self, node: ast.Yield) -> Value:
        if (sent := self._take_sent()) is not MISSING:
            return sent
        value = self.evaluate(node.value) if node.value else None
        self.frame.line = node.lineno
        return self._hand_out(self.frame, node, value)

    def yield_from(self, node: ast.YieldFrom) -> Value:
        frame = self.frame
        sent = self._take_sent()
        if sent is not MISSING and node not in frame.slots:
            return None
        source = self.evaluate(node.value) if sent is MISSING else frame.slots[node]
        if frame.on_yield or type(source) is not v.Stream or not source.frame:
            return self.iterate(source, partial(self._hand_out, frame, node)) if sent is MISSING else None
        self.store(frame, node, source)
        step = self.step(source, None if sent is MISSING else sent)
        return self.across(step, lambda one: one.value if one.is_last else self._hand_out(frame, node, one.value))

    def _take_sent(self) -> Value:
        sent = self.frame.slots.get(_SENT, MISSING)
        if sent is not MISSING:
            self.store(self.frame, _SENT, MISSING)
        return sent

    def _hand_out(self, frame: v.Frame, node: ast.expr, value: Value) -> Value:
        if frame.on_yield:
            return frame.on_yield(value)
        if _PAUSED not in frame.slots:
            return Unknown()
        self.store(frame, _AT, node)
        frame.slots[_PAUSED].append(self.way(Step(value, is_last=False)))
        raise Stop

    def step(self, stream: v.Stream, sent: Value) -> Value:
        """As `send` does. Gives a `Step`, or several."""
        frame = stream.frame
        assert frame and frame.function
        statements = self.shape(frame.function).statements

        def run(at: Value) -> Value:
            if at is _ENDED:
                return Step(None, is_last=True)
            self.store(frame, _SENT, sent if at else MISSING)
            paused = frame.slots[_PAUSED] = []
            ways = self.attempt(self.way(), finish, _after(at, *statements) if at else statements)
            return self.merge(ways + paused)

        def finish(rest: list[ast.stmt]) -> Step:
            result = self.run_frame(frame, rest)
            self.close(stream)
            return Step(result, is_last=True)

        return self.across(frame.slots.get(_AT), run)

    def close(self, stream: v.Stream) -> None:
        if stream.frame:
            self.store(stream.frame, _AT, _ENDED)

    def loop(self, node: Loop) -> None:
        """A loop that may be suspended keeps the elements that it has not come to."""
        frame = self.frame
        if _PAUSED not in frame.slots or isinstance(node, ast.While) or not _yields(node):
            return super().loop(node)
        items = self.items_of(self.evaluate(node.iter))[0]

        def drive(consume: Value) -> None:
            for at, item in enumerate(items):
                self.store(frame, _left_of(node), v.List(self.epoch, items[at + 1 :]))
                consume(item)

        stepped = copy.copy(node)
        stepped.iter = ast.Constant(v.Stream(drive))  # type: ignore[arg-type]
        return super().loop(stepped)


@lru_cache(maxsize=200)
def _yields(loop: ast.AST) -> bool:
    return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in ast.walk(loop))


def _left_of(loop: ast.stmt) -> str:
    return f"<left {loop.lineno}:{loop.col_offset}>"


def _holds(statements: list[ast.stmt], point: ast.AST) -> bool:
    return any(point is node for statement in statements for node in ast.walk(statement))


@lru_cache(maxsize=200)
def _after(point: ast.AST, *statements: ast.stmt) -> list[ast.stmt]:
    """The statements that are left when a generator resumes. The one that holds the `yield` starts over."""
    at = next(at for at, statement in enumerate(statements) if _holds([statement], point))
    node = statements[at]
    parts = [node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())]
    blocks = (getattr(part, field, []) for part in parts for field in ("body", "orelse", "finalbody"))
    block = next((block for block in blocks if _holds(block, point)), None)
    rest = _after(point, *block) if block else [node]
    if block and block is getattr(node, "body", None) and isinstance(node, Loop | ast.Try):
        again = copy.copy(node)
        if isinstance(again, ast.Try):
            again.body, rest = rest, [again]
        else:
            again.iter = ast.Name(_left_of(node))  # type: ignore[union-attr]
            once = ast.For(ast.Name("<round>"), ast.Constant((None,)), rest, [again], lineno=0, col_offset=0)  # type: ignore[arg-type]
            rest = [once]
    return [*rest, *statements[at + 1 :]]
