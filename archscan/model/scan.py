"""The saved result of a scan. Reports, studies and comparisons read nothing else."""

from typing import Literal

from archscan.model.concerns import Concern, ErrorHandling, StrategyEvidence
from archscan.model.evidence import Problem, Site
from archscan.model.findings import Finding
from archscan.model.record import Record
from archscan.model.settings import Counting
from archscan.model.tools import Tool

SCAN_SCHEMA = "archscan.scan/1"
EDITION = 2  # Of the metrics' definitions. It rises when one changes its meaning.
OUTDATED = "were saved under older definitions, and are left out. Scan again to include them."
EdgeKind = Literal["load", "lazy", "type", "contains"]


class Summary(Record, frozen=True, kw_only=True):
    modules: int
    lines: int
    nonblank: int
    loc: int
    lines_per_module: float | None
    largest_module_share: float | None
    median_module_lines: float | None = None
    largest_module: str | None = None


class Module(Record, frozen=True, kw_only=True):
    path: str
    language: str
    lines: int | None  # The counts are None if the file could not be read.
    nonblank: int | None
    loc: int | None
    digest: str | None = None  # SHA-256 of the file.
    fan_in: int = 0
    fan_out: int = 0
    concerns: tuple[str, ...] = ()  # Those that it implements; two or more are tangled.
    halstead_volume: float | None = None
    maintainability: float | None = None


class Edge(Record, frozen=True, order=True):
    source: str
    target: str
    kind: EdgeKind
    line: int


class FunctionScore(Record, frozen=True):
    path: str
    name: str  # With its class and enclosing functions.
    line: int
    complexity: int


class LeftOut(Record, frozen=True):
    path: str
    reason: str
    files: int | None = None  # None for a folder that was not entered.
    bytes: int | None = None


class CallSummary(Record, frozen=True, kw_only=True):
    """Call sites by how far they could be followed."""

    exact: int = 0
    guessed: int = 0
    external: int = 0
    unresolved: int = 0


class Excerpt(Record, frozen=True):
    """Source lines around a piece of evidence."""

    path: str
    first_line: int
    lines: tuple[str, ...]


class Scan(Record, frozen=True, kw_only=True):
    schema: str = SCAN_SCHEMA
    name: str
    version: str = ""  # Of archscan.
    edition: int = 1
    digest: str = ""  # Of the counted files' paths and contents.
    counting: Counting = "standard"
    summary: Summary
    paper_summary: Summary | None = None  # The tree by the paper's rule; None if it has no Python.
    languages: dict[str, Summary] = {}
    metrics: dict[str, int | float | None] = {}  # Every number that a study can use, defined in metrics/definitions/.
    modules: tuple[Module, ...] = ()
    edges: tuple[Edge, ...] = ()
    cycles: tuple[tuple[str, ...], ...] = ()
    functions: tuple[FunctionScore, ...] = ()
    calls: CallSummary = CallSummary()
    concerns: dict[str, Concern] = {}
    context_strategy: tuple[str, ...] = ()
    context_evidence: tuple[StrategyEvidence, ...] = ()
    error_handling: ErrorHandling = ErrorHandling()
    tools: tuple[Tool, ...] = ()
    gates: tuple[Site, ...] = ()
    dispatchers: tuple[Site, ...] = ()
    findings: tuple[Finding, ...] = ()  # Most urgent first.
    left_out: tuple[LeftOut, ...] = ()
    problems: tuple[Problem, ...] = ()
    notes: tuple[str, ...] = ()  # Caveats on reading the figures.
    excerpts: tuple[Excerpt, ...] = ()

    def outdated_metrics(self) -> tuple[str, ...]:
        """Those that have meant something else since this scan was saved."""
        changed = ("imports_per_module", "propagation_cost", *(f"{name}_" for name in self.concerns))
        return tuple(name for name in self.metrics if name.startswith(changed)) if self.edition < EDITION else ()
