"""Whether the session factory can be imported and called without arguments, and what it returns."""

import ast
from collections.abc import Iterator
from types import SimpleNamespace
from typing import cast

from archscan.model.findings import Finding, Severity
from archscan.rules.contract.candidate import REJECTS, finding
from archscan.rules.contract.machine import Machine
from archscan.rules.contract.probe.imports import load
from archscan.rules.contract.probe.library import call_library
from archscan.rules.contract.probe.objects import attribute, call, in_classes, is_callable
from archscan.rules.contract.probe.state import MISSING, Failure, Run, Semantics, TooLong
from archscan.rules.contract.probe.statements import block
from archscan.rules.contract.probe.values import (
    NOT_CODE,
    UNKNOWN,
    Class,
    Foreign,
    Function,
    Instance,
    Module,
    Value,
    class_of,
    described,
)
from archscan.rules.contract.schema import Session

_SEMANTICS = cast(Semantics, SimpleNamespace(block=block, call_library=call_library))
_MOST_EVIDENCE = 6


def session_interface(machine: Machine, wanted: Session) -> list[Finding]:
    """The gate takes the first module that passes, so only the failure of all of them is an error."""
    attempts = []
    for module in wanted.modules:
        attempt = _Attempt(Run(machine, wanted.environment, _SEMANTICS), wanted, module)
        found = list(attempt.findings())
        if all(item.severity != "error" for item in found):
            return found
        attempts.append((not attempt.exists(), found))
    return min(attempts, key=lambda attempt: attempt[0])[1]


class _Attempt:
    """One module's answer to the gate's probe."""

    def __init__(self, run: Run, wanted: Session, module: str) -> None:
        self.run, self.wanted, self.module = run, wanted, module
        self.call = f"{wanted.factory}()"
        self.place = (f"{run.machine.candidate.source_root}{module.replace('.', '/')}.py", 1)

    def exists(self) -> bool:
        stems = (f"{folder}/{self.module.replace('.', '/')}".lstrip("/") for folder in self.run.machine.search_path)
        return any(self.run.machine.lists(path) for stem in stems for path in (stem, f"{stem}.py"))

    def findings(self) -> Iterator[Finding]:
        run = self.run
        run.way.append((*self.place, ""))
        doing = f"importing {self.module}"
        try:
            module = load(run, self.module)
            if isinstance(module, Module) and module.path:
                self._move_to(module.path, 1)
            factory = attribute(run, module, self.wanted.factory)
            doing = self.call
            yield from self._keywords(factory)
            yield from self._members(call(run, factory, [], {}))
        except Failure as failure:
            yield self._failure(failure, "error", f"{doing} fails with {failure.text}: {REJECTS}")
            return
        except (TooLong, RecursionError):
            yield self._unknown(f"{doing} does too much to follow, so whether it succeeds")
        for suspect in run.suspects[:1]:
            yield self._failure(suspect, "note", f"{self.call} fails with {suspect.text}, if this line is reached")
        for site in run.doubts[:1]:
            self.place = site.path, site.line
            yield self._unknown("whether this can be imported")

    def _move_to(self, path: str, line: int) -> None:
        self.place = path, line
        self.run.way[:] = [(path, line, "")]

    def _failure(self, failure: Failure, severity: Severity, message: str) -> Finding:
        *way, site = failure.way
        evidence = tuple(dict.fromkeys(reversed(way[1:])))[:_MOST_EVIDENCE]
        message, remedy = message.replace("fails with it ", "fails, as it "), failure.remedy or "Correct it."
        return finding(
            "unknown" if severity == "note" else "session", severity, site.path, site.line, message, remedy, evidence
        )

    def _unknown(self, what: str) -> Finding:
        remedy = f"In a clean environment with no model to reach, call {self.call} and look at the result."
        return finding("unknown", "note", *self.place, f"{what} is known only by running it", remedy)

    def _keywords(self, factory: Value) -> Iterator[Finding]:
        function = in_classes(self.run, factory.lineage, "__init__") if isinstance(factory, Class) else factory
        if isinstance(function, Function):
            self._move_to(function.closure.module.path, function.node.lineno)
            named = {node.arg for node in ast.walk(function.node.args) if isinstance(node, ast.arg)}
            absent = [name for name in self.wanted.spec_keywords if name not in named]
            if absent and not function.node.args.kwarg:
                message = f"the spec requires keywords that {self.call} does not take: {', '.join(absent)}"
                yield finding("spec", "warning", *self.place, message, "Add them as keyword-only parameters.")

    def _members(self, session: Value) -> Iterator[Finding]:
        wanted = self.wanted
        if not isinstance(session, Instance):
            if class_of(session) is None:
                yield self._unknown(f"what {self.call} returns")
            else:
                message = f"{self.call} returns {described(session)}, not a session: {REJECTS}"
                yield finding("session", "error", *self.place, message, "Return the session from a plain function.")
            return
        kind = session.kind.node.name
        self._move_to(session.kind.path, session.kind.node.lineno)
        absent, unknown = [], []
        for name in (*wanted.methods, *wanted.attributes, *wanted.lists):
            try:
                value = attribute(self.run, session, name)
            except Failure as failure:
                if len(failure.way) > 1:
                    yield self._failure(failure, "error", f"reading {kind}.{name} fails with {failure.text}: {REJECTS}")
                else:
                    absent.append(name)
                continue
            if (fits := self._fits(session, name, value)) is None:
                unknown.append(name)
            elif not fits and value == NOT_CODE:
                absent.append(name)
            elif not fits:
                need = "a list" if name in wanted.lists else "callable"
                message = f"{kind}.{name} is {described(value)}, not {need}: {REJECTS}"
                place = session.sites.get(name, self.place)
                yield finding("session", "error", *place, message, f"Make it {need}.")
        if absent:
            message = f"{kind}, which {self.call} returns, lacks {', '.join(absent)}: {REJECTS}"
            remedy = f"Add them to {kind}; attributes must be set by the time {self.call} returns."
            yield finding("session", "error", *self.place, message, remedy)
        if unknown:
            yield self._unknown(f"whether {kind} has a fitting {', '.join(unknown)}")
        if unspecified := [name for name in wanted.spec_members if self._lacks(session, name)]:
            message = f"the spec requires members that {kind} lacks: {', '.join(unspecified)}"
            remedy = "Add them: the gate passes without, but scoring uses them."
            yield finding("spec", "warning", *self.place, message, remedy)

    def _fits(self, session: Instance, name: str, value: Value) -> bool | None:
        if name in self.wanted.methods:
            return is_callable(self.run, value)
        if name in self.wanted.lists:
            kind = class_of(value)
            return None if kind is None or issubclass(kind, Foreign) else issubclass(kind, list)
        is_defined = name in session.names or in_classes(self.run, session.kind.lineage, name) is not MISSING
        return True if is_defined or value not in (UNKNOWN, NOT_CODE) else None

    def _lacks(self, session: Instance, name: str) -> bool:
        suspects = list(self.run.suspects)
        try:
            attribute(self.run, session, name)
        except Failure as failure:
            return len(failure.way) == 1
        finally:
            self.run.suspects = suspects
        return False
