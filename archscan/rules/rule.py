"""What a rule is: a function that yields hits, with a docstring that is its manual."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from archscan.link.analysis import Analysis
from archscan.model.data import load_toml
from archscan.model.evidence import Site
from archscan.model.findings import Severity
from archscan.model.scan import Scan


class Hit(NamedTuple):
    path: str
    line: int
    message: str
    remedy: str
    evidence: tuple[Site, ...] = ()
    severity: Severity | None = None  # None: the rule's own.
    weight: float = 0  # Among one rule's hits, the heavier come first.
    subject: str = ""  # Identifies the hit in a baseline, in place of its path and line.


Check = Callable[[Analysis, Scan], Iterable[Hit]]


class Rule(NamedTuple):
    name: str
    severity: Severity
    check: Check
    whole_tree: bool  # It would mislead if run on one file out of many.


def rule(name: str, severity: Severity, *, whole_tree: bool = False) -> Callable[[Check], Rule]:
    return lambda check: Rule(name, severity, check, whole_tree)


def table(name: str) -> dict[str, Any]:
    """A rule's thresholds and idioms, from metrics/lint.toml."""
    found: dict[str, Any] = load_toml("metrics", "lint.toml")[name]
    return found
