"""What is known so far, and how code that may or may not run changes it."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn, Protocol

from archscan.extract.discover import spelled_out
from archscan.model.evidence import Site
from archscan.rules.contract.machine import Machine
from archscan.rules.contract.probe.values import (
    DATA,
    UNKNOWN,
    Box,
    Class,
    Frame,
    Function,
    Instance,
    Module,
    Outside,
    Scope,
    Value,
    blurred,
    is_constant,
    joined,
)

MISSING = object()
_MOST_STEPS = 300_000
_LONGEST_LIST = 500
_USUAL_VARIABLES = "HOME HOSTNAME LANG LOGNAME PATH PWD PYTHONPATH SHELL SHLVL TERM USER"


class Failure(Exception):
    """An exception of the candidate's. With no `kind`, it is of a library's class, which any handler may catch."""

    def __init__(self, kind: type | None, text: str, way: Sequence[Site], remedy: str, *, is_meant: bool) -> None:
        self.kind, self.text, self.way, self.remedy = kind, text, tuple(way), remedy
        self.is_meant = is_meant  # The author wrote it for a case that is taken not to arise, unless it is certain.


class Return(Exception):
    def __init__(self, value: Value) -> None:
        self.value = value


class Break(Exception):
    pass


class Continue(Exception):
    pass


class TooLong(Exception):
    pass


class Semantics(Protocol):
    """The parts that call one another in a ring."""

    def block(self, run: Run, frame: Frame, statements: Sequence[ast.stmt]) -> None: ...
    def call_library(self, run: Run, callee: Value, arguments: list[Value], keywords: dict[str, Value]) -> Value: ...


class Run:
    def __init__(self, machine: Machine, variables: dict[str, str], semantics: Semantics) -> None:
        self.machine = machine
        self.semantics = semantics
        self.region = object()
        self.epoch = 0
        self.risks = 0  # How many calls so far may have raised something unseen.
        self.suspects: list[Failure] = []  # Failures on ways that may not be taken.
        self.doubts: list[Site] = []  # What could not be found out, and may make an import fail.
        self.modules: dict[str, Value] = {}
        self.calls: list[tuple[Function, list[Value], object]] = []
        self.way: list[tuple[str, int, str]] = []  # The statement that each active frame is at.
        self.shared_names: set[str] = set()  # Declared `global` or `nonlocal`.
        self.edits_search_path = self.edits_modules = False
        self.environment = self.box(dict, {**dict.fromkeys(_USUAL_VARIABLES.split(), DATA), **variables})
        self._steps = 0
        self._assigned = Counter(
            (function.owner.rpartition(".")[2] if holder == function.receiver else "", name)
            for file in machine.candidate.analysis.facts.values()
            for function in file.functions
            for holder, _, name in (binding.target.rpartition(".") for binding in function.bindings)
            if holder
        )

    def now(self) -> dict[str, Any]:
        return {"region": self.region, "epoch": self.epoch}

    def step(self) -> None:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise TooLong

    def lose_track(self) -> Value:
        """Some of the candidate's code runs, or may run, unseen."""
        self.epoch += 1
        self.risks += 1
        return UNKNOWN

    def sites(self) -> list[Site]:
        return [Site(spelled_out(path), line, function, "leads there") for path, line, function in self.way]

    def fail(self, kind: type | None, text: str, remedy: str = "", *, is_meant: bool = False) -> NoReturn:
        raise Failure(kind, f"{kind.__name__}: {text}" if kind else text, self.sites(), remedy, is_meant=is_meant)

    def box(self, kind: type, items: dict[Value, Value] | Iterable[Value], *, is_open: bool = False) -> Box:
        keyed = items if isinstance(items, dict) else dict(enumerate(items))
        return Box(kind=kind, items=keyed, is_open=is_open or len(keyed) > _LONGEST_LIST, **self.now())

    def is_exact(self, box: Box) -> bool:
        is_safe = box.kind in (tuple, frozenset) or box is self.environment
        return not box.is_open and (is_safe or box.epoch == self.epoch)

    def put(self, box: Box, key: Value, value: Value) -> None:
        if not is_constant(key) or box.region is not self.region or len(box.items) > _LONGEST_LIST:
            box.is_open = True
        if not is_constant(key):
            for other in box.items if issubclass(box.kind, dict) else ():
                box.items[other] = (
                    joined(box.items[other], value) if is_constant(box.items[other]) else box.items[other]
                )
            key = DATA
        is_certain = key is not DATA and box.region is self.region
        box.items[key] = value if is_certain or key not in box.items else joined(box.items[key], value)

    def elements(self, value: Value) -> tuple[list[Value], Value]:
        """What iterating gives for certain, and what more it may give."""
        if isinstance(value, Box):
            items = list(value.items if issubclass(value.kind, dict) else value.items.values())
            if value.is_open:
                return [], blurred(*items)
            return items, MISSING if self.is_exact(value) else blurred(*items)
        if isinstance(value, str) and len(value) <= _LONGEST_LIST:
            return list(value), MISSING
        if value is None:
            self.fail(TypeError, "None is not iterable", is_meant=True)
        return [], DATA if isinstance(value, Outside) or is_constant(value) else self.lose_track()

    def write(self, scope: Scope, name: str, value: Value) -> None:
        is_certain = scope.region is self.region or name not in scope.names
        scope.names[name] = value if is_certain else joined(scope.names[name], value)
        scope.written[name] = self.epoch

    def read(self, scope: Scope, name: str) -> Value:
        """MISSING if the scope does not list the name. A constant may be a placeholder that unseen code replaced."""
        value = scope.names.get(name, MISSING)
        if is_constant(value) and scope.written.get(name, self.epoch) != self.epoch:
            return UNKNOWN if self._setters(scope, name) > isinstance(scope, Instance) else value
        return value

    def may_have(self, scope: Scope, name: str) -> bool:
        return scope.is_open or (scope.epoch != self.epoch and self._setters(scope, name) > 0)

    def _setters(self, scope: Scope, name: str) -> int:
        if isinstance(scope, Frame):
            return int(name in self.shared_names)
        kind = scope.kind if isinstance(scope, Instance) else scope
        owners = [each.node.name for each in kind.lineage] if isinstance(kind, Class) else []
        is_global = isinstance(scope, Module) and name in self.shared_names
        return sum(self._assigned[owner, name] for owner in ("", *owners)) + is_global

    def suspect(self, failure: Failure) -> None:
        self.risks += 1
        if not failure.is_meant:
            self.suspects.append(failure)

    def either(self, frame: Frame, *ways: Callable[[], Value]) -> Value:
        """Takes each of the ways, of which one is real. It ends abruptly only if all of them do."""
        results, endings, region = [], list[Exception](), self.region
        had_left = len(frame.results), frame.may_have_jumped
        for way in ways:
            self.region = object()
            try:
                results.append(way())
            except (Failure, Return, Break, Continue) as ending:
                endings.append(ending)
            finally:
                self.region = region
        if not results:
            endings.sort(key=lambda e: (isinstance(e, Failure), isinstance(e, Return), getattr(e, "is_meant", False)))
        for other in endings[0 if results else 1 :]:
            if isinstance(other, Failure):
                self.suspect(other)
            elif isinstance(other, Return):
                frame.results.append(other.value)
            else:
                frame.may_have_jumped = True
        if had_left != (len(frame.results), frame.may_have_jumped):
            self.region = object()  # What follows may not run.
            frame.region = self.region if frame.region is region and not frame.may_have_jumped else frame.region
        if not results:
            raise endings[0]
        return joined(*results)

    def maybe(self, frame: Frame, way: Callable[[], Value]) -> None:
        self.either(frame, way, lambda: None)
