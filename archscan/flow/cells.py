"""A top-down solver (Le Charlier and Van Hentenryck, 1992): only the cells that an answer depends on are computed."""

import sys
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from itertools import count
from typing import Any, Self, TypeVar

from archscan.flow.atoms import ANY, Cell
from archscan.flow.conditions import TRUE, Condition

Result = TypeVar("Result")
_MOST_ROUNDS = 4  # For one cell. Rings of plain data would otherwise grow for ever.
_DEEPEST = 200
_READS_FOR_CELL = 32  # Reading this many solved cells costs about as much as solving one.
_DIRECT = 3  # Cells between a question and the field or container that it names.
_HALVING = 16_000  # Each time that this many cells are solved, later questions get half as many.
_WORTH_AGAIN = 4  # A partial answer is solved again when there is this many times the budget.


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Solving and walking recurse as deep as the program's calls go. Python's own frames take no machine stack."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, 10_000))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


def on_one_stack(compute: Callable[[], Result]) -> Result:
    """CPython maps and unmaps memory each time that calls cross the end of its small stack chunk, which took a sixth
    of the time. A frame that claims to be huge makes it allocate one large chunk."""
    return compute()


on_one_stack.__code__ = on_one_stack.__code__.replace(co_stacksize=1 << 18)


class Effort(IntEnum):
    """The cells that one question may solve. Past that, its answer is unknown."""

    GLANCE = 40  # A test or an argument with no sign of mattering.
    CALLEE = 500
    REGISTRY = 6000


class _SpentError(Exception):
    pass


class Cells:
    def __init__(self) -> None:
        self.solved = 0
        self.effort = Effort.CALLEE
        self._efforts: list[Effort] = []
        self._known: dict[Hashable, Cell] = {}
        self._stack: list[Cell] = []
        self._limit = 0
        self._reads = count(1)
        self._asked = self.effort  # Of the question that is being answered.

    def at(self, key: Hashable, compute: Callable[[], dict[Any, Condition]]) -> Cell:
        found = self._known.get(key)
        if found is None:
            found = self._known[key] = Cell(compute)
        return found

    def trying(self, effort: Effort) -> Self:
        """For a `with` statement. It is used so often that a generator would cost too much."""
        self._efforts.append(self.effort)
        self.effort = effort
        return self

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self.effort = self._efforts.pop()

    def bounded(self, compute: Callable[[], Result], otherwise: Result, most: int = 0) -> Result:
        """Keeps one part of a question from using up the whole: it gets `most` cells, or else half of what is left."""
        if not self._stack:
            return compute()
        outer = self._limit
        if (share := (outer - self.solved) // 2) < Effort.GLANCE and self._asked <= Effort.GLANCE:
            return compute()
        self._limit = self.solved + min(share, most or share)
        try:
            return compute()
        except _SpentError:
            if self.solved >= outer:
                raise
            self._stack[-1].is_partial |= not most or share < most or len(self._stack) <= _DIRECT
            return otherwise
        finally:
            self._limit = outer

    def is_direct(self) -> bool:
        """Whether the cell at hand is what a weighty question is about, and no side issue."""
        return self._asked is Effort.REGISTRY and len(self._stack) <= _DIRECT

    def read(self, cell: Cell) -> dict[Any, Condition]:
        """Within a ring this is what is known so far, and the reader is solved again when that changes."""
        stack = self._stack
        if stack and not next(self._reads) % _READS_FOR_CELL:
            self.solved += 1
            if self.solved > self._limit + Effort.GLANCE:
                raise _SpentError
        if cell.is_partial and self._room() > cell.allowance * _WORTH_AGAIN:
            cell.is_stable, cell.rounds = cell.is_stable and cell.is_active, 0
        if not cell.is_stable and not cell.is_active and cell.rounds < _MOST_ROUNDS:
            if not stack:
                return self._answer(cell)
            if self.solved >= self._limit:
                raise _SpentError
            if len(stack) >= _DEEPEST:
                return cell.value | {ANY: TRUE}
            self._solve(cell)
        if stack:
            cell.readers[stack[-1]] = None
            stack[-1].is_partial |= cell.is_partial
        return cell.value

    def _room(self) -> int:
        """What matters most is asked first, and a tangle must not cost as much for each later question."""
        if self._stack:
            return self._limit - self.solved
        return max(self.effort >> min(self.solved // _HALVING, 4), Effort.GLANCE)

    def _answer(self, cell: Cell) -> dict[Any, Condition]:
        if cell.spent < self.effort:
            self._limit, self._asked = self.solved + self._room(), self.effort
            try:
                self._solve(cell)
            except _SpentError:
                cell.spent, cell.value = self.effort, cell.value | {ANY: TRUE}
        return cell.value

    def _solve(self, cell: Cell) -> None:
        cell.is_active, cell.is_partial, cell.allowance = True, False, self._limit - self.solved
        self._stack.append(cell)
        try:
            while not cell.is_stable and cell.rounds < _MOST_ROUNDS:
                cell.is_stable = True
                self.solved += 1
                found = cell.compute()
                cell.rounds += 1
                if found.keys() != cell.value.keys():
                    cell.value = found
                    self._unsettle(cell)
        except _SpentError:
            cell.is_stable = False
            raise
        finally:
            cell.is_active = False
            self._stack.pop()

    def invalidate(self, key: Hashable) -> None:
        if (cell := self._known.get(key)) and cell.is_stable:
            cell.is_stable, cell.rounds = False, min(cell.rounds, _MOST_ROUNDS - 1)
            self._unsettle(cell)

    def _unsettle(self, changed: Cell) -> None:
        pending = [changed]
        while pending:
            cell = pending.pop()
            readers, cell.readers = cell.readers, {}
            for reader in readers:
                if reader.is_stable:
                    reader.is_stable = False
                    pending.append(reader)
