"""Workflow commands, which GitHub Actions shows beside the code."""

from archscan.model.findings import Finding, LintReport
from archscan.model.text import printable

_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}


def annotations(report: LintReport, prefix: str) -> str:
    return "".join(_annotation(finding, prefix) for finding in report.findings)


def _annotation(finding: Finding, prefix: str) -> str:
    evidence = (f"{prefix}{site.path}:{site.line}: {site.why}" for site in finding.evidence)
    message = "%0A".join(map(_escaped, filter(None, (finding.message, *evidence, finding.remedy))))
    place = f"file={_property(prefix + finding.path)},line={max(finding.line, 1)}"
    return f"::{_LEVELS[finding.severity]} {place},title={_property(finding.rule)}::{message}\n"


def _escaped(text: str) -> str:
    return printable(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))


def _property(text: str) -> str:
    return _escaped(text).replace(":", "%3A").replace(",", "%2C")
