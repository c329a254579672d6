"""Two scans side by side. In every pair, `a` is the first or older tree."""

from typing import Generic, Literal, TypeVar

from archscan.model.evidence import Site
from archscan.model.findings import Finding, Severity
from archscan.model.record import Record
from archscan.model.scan import Edge
from archscan.model.settings import Counting
from archscan.model.tools import Trace, Verdict

COMPARISON_SCHEMA = "archscan.compare/1"
Item = TypeVar("Item")


class Pair(Record, Generic[Item], frozen=True):
    a: Item
    b: Item


class Delta(Record, Generic[Item], frozen=True):
    added: tuple[Item, ...]  # As they stand in B.
    removed: tuple[Item, ...]  # As they stood in A.


class ComparedTree(Record, frozen=True, kw_only=True):
    name: str
    digest: str
    languages: tuple[str, ...]  # Largest first.
    findings: dict[Severity, int]  # By severity.


class Footprint(Record, frozen=True, kw_only=True):
    """Where one tree keeps one concern."""

    homes: tuple[Site, ...]
    lines: dict[str, int]  # The concern's lines in each module that implements it, most first.
    duplicates: tuple[tuple[str, ...], ...]
    framework: str | None = None  # One that runs the loop.

    @property
    def copies(self) -> int:
        """The functions that could go if each group were merged into one."""
        return sum(len(group) - 1 for group in self.duplicates)


class ComparedTool(Record, frozen=True, kw_only=True):
    name: str
    verdict: Verdict
    path: str
    line: int
    reason: str = ""
    worst: Trace | None = None  # Its least guarded way to an effect.
    severity: Severity | None = None  # Of its `ungated-tool` finding, if it has one.


class ToolPair(Record, frozen=True, kw_only=True):
    a: ComparedTool | None
    b: ComparedTool | None
    purpose: str | None = None  # Set where two different names were paired by what such tools usually do.


class Regression(Record, frozen=True, kw_only=True):
    kind: Literal["tool", "cycle", "finding", "problem"]
    path: str
    line: int | None
    message: str


class Changes(Record, frozen=True, kw_only=True):
    """What happened between two versions of one tree. What merely moved is neither added nor removed."""

    modules: Delta[str]
    moved: dict[str, str]  # Old path to new.
    edited: tuple[str, ...]
    edges: Delta[Edge]
    cycles: Delta[tuple[str, ...]]
    findings: Delta[Finding]
    regressions: tuple[Regression, ...]


class Comparison(Record, frozen=True, kw_only=True):
    schema: str = COMPARISON_SCHEMA
    a: ComparedTree
    b: ComparedTree
    counting: Counting
    metrics: dict[str, Pair[float | None]]
    concerns: dict[str, Pair[Footprint | None]]  # None where a scan did not look for the concern.
    context_strategy: Pair[tuple[str, ...]]
    tools: tuple[ToolPair, ...]
    gates: Pair[tuple[Site, ...]]
    changes: Changes | None  # None unless the trees are two versions of one.
    notes: tuple[str, ...]
