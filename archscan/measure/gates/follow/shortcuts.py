"""Which statements of a dispatcher matter, learned once by the probe so that each tool's run can skip the rest."""

from typing import NamedTuple

from archscan.link.entities import Routine
from archscan.measure.gates.follow.values import Value
from archscan.model import body as b


class Tally(NamedTuple):
    decisive: int = 0  # Dispatches and questions.
    telling: int = 0  # Uses of the chosen tool, and tests of settings.


class Shortcuts:
    def __init__(self) -> None:
        self._decisive: set[int] = set()
        self._telling: set[int] = set()
        self._results: dict[int, dict[str, Value]] = {}
        self._last_decisive: dict[Routine, int] = {}

    def learn(self, routine: Routine, node: b.Node, before: Tally, after: Tally, assigned: dict[str, Value]) -> None:
        self._results[id(node)] = assigned
        if after.decisive > before.decisive:
            self._decisive.add(id(node))
            self._last_decisive[routine] = max(node.line, self._last_decisive.get(routine, 0))
        elif after.telling > before.telling:
            self._telling.add(id(node))

    def instead_of(self, routine: Routine, node: b.Node) -> dict[str, Value] | None:
        """What the statement assigns, if that is all that matters of it."""
        key = id(node)
        if isinstance(node, b.Return | b.Raise | b.Jump):
            return None
        if key in self._decisive or (key in self._telling and node.line <= self._last_decisive.get(routine, 0)):
            return None
        return self._results.get(key)
