"""What a rule is: a function that yields hits, with a docstring that is its manual."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from archscan.model.evidence import Site
from archscan.model.findings import Severity
from archscan.rules.queries import Harness


class Hit(NamedTuple):
    path: str
    line: int
    message: str
    remedy: str
    evidence: tuple[Site, ...] = ()
    severity: Severity | None = None  # None: the rule's own.
    weight: float = 0  # Among one rule's hits, the heavier come first.
    subject: str = ""  # Identifies the hit in a baseline, in place of its path and line.


Check = Callable[[Harness], Iterable[Hit]]


class Rule(NamedTuple):
    name: str
    severity: Severity
    check: Check
    whole_tree: bool  # It would mislead if run on one file out of many.


def rule(name: str, severity: Severity, *, whole_tree: bool = False) -> Callable[[Check], Rule]:
    return lambda check: Rule(name, severity, check, whole_tree)
