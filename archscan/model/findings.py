"""What lint reports, and how it is set up."""

from typing import Literal

from archscan.model.evidence import Site
from archscan.model.record import Record

Severity = Literal["error", "warning", "note"]


class Finding(Record, frozen=True, kw_only=True):
    rule: str
    severity: Severity
    path: str
    line: int
    message: str
    remedy: str = ""
    evidence: tuple[Site, ...] = ()


class LintSettings(Record, frozen=True, kw_only=True, forbid_unknown_fields=True, rename="kebab"):
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
