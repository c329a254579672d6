"""What lint reports, and how it is set up."""

from typing import Annotated, Literal

import msgspec

from archscan.model.evidence import Problem, Site
from archscan.model.record import Record

LINT_SCHEMA = "archscan.lint/1"
Severity = Literal["error", "warning", "note"]
FailOn = Literal["error", "warning", "note", "never"]
Verdict = Literal["accept", "reject", "unknown"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")


class Finding(Record, frozen=True, kw_only=True):
    rule: str
    severity: Severity
    path: str
    line: int
    message: str
    remedy: str = ""
    evidence: tuple[Site, ...] = ()
    subject: str = ""  # What it is about, where that is more than its line: a tool, a cycle, the whole tree.
    source: str = ""  # The text of its line. Only `lint` fills this and the fingerprint.
    fingerprint: str = ""  # The same after its line has moved.


class GateCheck(Record, frozen=True, kw_only=True):
    name: str
    verdict: Verdict
    findings: tuple[Finding, ...] = ()  # What makes it reject, or keeps it unknown.


class Gate(Record, frozen=True, kw_only=True):
    """What a benchmark's gate will say. No selection, suppression or baseline changes it."""

    profile: str
    verdict: Verdict
    checks: tuple[GateCheck, ...] = ()
    missing_commands: tuple[str, ...] = ()


class LintReport(Record, frozen=True, kw_only=True):
    schema: str = LINT_SCHEMA
    name: str
    version: str = ""  # Of archscan.
    modules: int = 0
    fail_on: FailOn = "error"
    failed: bool = False
    rules: tuple[str, ...] = ()  # Those that ran.
    findings: tuple[Finding, ...] = ()  # Most urgent first.
    baselined: tuple[Finding, ...] = ()
    suppressed: tuple[Finding, ...] = ()
    problems: tuple[Problem, ...] = ()  # Files that could not be checked.
    notes: tuple[str, ...] = ()
    gate: Gate | None = None  # With a profile.


class Ban(Record, frozen=True, kw_only=True, forbid_unknown_fields=True):
    importer: str = msgspec.field(name="from")
    imported: str = msgspec.field(name="to")
    why: str = ""


class LintSettings(Record, frozen=True, kw_only=True, forbid_unknown_fields=True, rename="kebab"):
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    fail_on: FailOn = "error"
    profile: str | None = None
    baseline: str | None = None  # Relative to the scanned folder.
    python_version: Annotated[str, msgspec.Meta(pattern=r"^3\.\d{1,2}$")] | None = None
    thorough: bool = False  # Adds the checks that are too slow for a plain scan. `lint` always turns it on.
    entry_points: tuple[str, ...] = ()
    layers: tuple[str | tuple[str, ...], ...] = ()  # Top first; those in one list are independent siblings.
    forbid: tuple[Ban, ...] = ()
