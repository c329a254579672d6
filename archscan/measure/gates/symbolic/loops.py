"""Loops."""

import ast

from archscan.measure.gates.symbolic.handlers import Handlers
from archscan.measure.gates.symbolic.state import Way
from archscan.measure.gates.symbolic.trial import Stop
from archscan.measure.gates.symbolic.values import Value

Loop = ast.For | ast.AsyncFor | ast.While
_MOST_ROUNDS = 60
_STEPS_FOR_CHORES = 400
_MOST_UNSURE_ROUNDS = 2


class Loops(Handlers):
    def loop(self, node: Loop) -> None:
        frame = self.frame
        outer = frame.jumps
        ways: list[Way] = []
        frame.jumps = (ways, [])
        floor = self.allowance - _STEPS_FOR_CHORES
        try:
            if isinstance(node, ast.While):
                self._repeat(node, ways, floor)
            else:
                self.iterate(
                    self.evaluate(node.iter), lambda item: None if self._is_spent(floor) else self.round(node, item)
                )
            frame.jumps = outer
            self.execute(node.orelse)
            if not ways:
                return
            ways.append(self.way())
        except Stop:
            pass
        finally:
            frame.jumps = outer
        self.merge(ways)

    def _is_spent(self, floor: int) -> bool:
        """A long loop that has nothing to do with the model or its tools is left after the round in hand."""
        return self.allowance < floor and not self.frame.on_yield and self.reach.is_chore(self.frame.routine)

    def round(self, node: Loop, item: Value = None) -> None:
        continued = self.frame.jumps[1] if self.frame.jumps else []
        if not isinstance(node, ast.While):
            self.assign(node.target, item)
        try:
            self.execute(node.body)
            if not continued:
                return
            continued.append(self.way())
        except Stop:
            pass
        ways = continued[:]
        continued.clear()
        self.merge(ways)

    def _repeat(self, node: ast.While, breaks: list[Way], floor: int) -> None:
        """Rounds go on while the test is certain. After two in which the loop might have ended, it does."""
        ended: list[Way] = []
        exits, unsure = self.frame.exits, 0
        before = len(exits)
        try:
            for _ in range(_MOST_ROUNDS):
                sides = self.test(node.test)
                if sides is False:
                    break
                left, stage = len(ended) + len(breaks) + len(exits), self.flow.stage
                if not isinstance(sides, bool):
                    ended.append(sides[1])
                    self.resume(sides[0])
                self.round(node)
                unsure += len(ended) + len(breaks) + len(exits) > left and self.flow.stage == stage
                if unsure >= (1 if stage else _MOST_UNSURE_ROUNDS) or self._is_spent(floor):
                    break
            if sides is not True or not (breaks or len(exits) > before):
                ended.append(self.way())
        except Stop:
            pass
        self.merge(ended)
