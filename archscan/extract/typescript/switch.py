"""Turns the cases of a `switch` into one `If`, with no fall-through and no `break`."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from archscan.extract.lowering import Statements, joined
from archscan.model import body as b


class Case(NamedTuple):
    line: int
    test: b.Node | None  # None for `default`.
    statements: Statements


def as_if(line: int, cases: Sequence[Case]) -> Statements:
    branches: list[b.Branch] = []
    otherwise: Statements = ()
    labels: list[Case] = []
    for position, case in enumerate(cases):
        labels.append(case)
        if not case.statements and position + 1 < len(cases):
            continue
        statements = _without_break(_run_from(cases, position))
        tests = tuple(label.test for label in labels if label.test is not None)
        if len(tests) < len(labels):
            otherwise = statements
        else:
            branches.append(b.Branch(labels[0].line, joined(labels[0].line, "or", tests), statements))
        labels = []
    return (b.If(line, tuple(branches), otherwise),) if branches else otherwise


def _run_from(cases: Sequence[Case], position: int) -> Statements:
    statements: Statements = ()
    for case in cases[position:]:
        statements += case.statements
        if _leaves(statements):
            break
    return statements


def _arms(statement: b.If) -> list[Statements]:
    return [*(branch.statements for branch in statement.branches), statement.otherwise]


def _leaves(statements: Statements) -> bool:
    last = statements[-1] if statements else None
    if isinstance(last, b.If):
        return all(map(_leaves, _arms(last)))
    if isinstance(last, b.Try):
        return _leaves(last.statements) and all(_leaves(catch.statements) for catch in last.catches)
    return isinstance(last, b.Return | b.Raise | b.Jump)


def _breaks(statement: b.Node) -> bool:
    if isinstance(statement, b.If):
        return any(_breaks(inner) for arm in _arms(statement) for inner in arm)
    if isinstance(statement, b.Try):
        return any(map(_breaks, (*statement.statements, *statement.catches)))
    if isinstance(statement, b.Catch):
        return any(map(_breaks, statement.statements))
    return isinstance(statement, b.Jump) and statement.kind == "break"


def _without_break(statements: Statements) -> Statements:
    """What follows a conditional `break` moves into the arms that go on."""
    at = next((position for position, statement in enumerate(statements) if _breaks(statement)), None)
    if at is None:
        return statements
    before, statement, rest = statements[:at], statements[at], _without_break(statements[at + 1 :])
    if isinstance(statement, b.If):
        arms = _arms(statement)
        # With several such arms the rest stays where it is, since copies would multiply.
        if sum(not _leaves(arm) for arm in arms) <= 1:
            arms, rest = [arm if _leaves(arm) else arm + rest for arm in arms], ()
        *taken, otherwise = map(_without_break, arms)
        branches = tuple(replace(old, statements=new) for old, new in zip(statement.branches, taken, strict=True))
        return (*before, b.If(statement.line, branches, otherwise), *rest)
    if isinstance(statement, b.Try):
        catches = tuple(replace(catch, statements=_without_break(catch.statements)) for catch in statement.catches)
        return (*before, replace(statement, statements=_without_break(statement.statements), catches=catches), *rest)
    return before
