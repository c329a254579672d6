"""Which findings stand behind a statement, so that every report gives it the weight that lint does."""

from collections.abc import Iterable

from archscan.model.findings import SEVERITIES, Finding, Severity
from archscan.model.scan import Scan
from archscan.model.tools import Tool, Trace


def gravest(findings: Iterable[Finding]) -> Severity | None:
    return min((finding.severity for finding in findings), key=SEVERITIES.index, default=None)


def findings_of(scan: Scan, *rules: str) -> list[Finding]:
    return [finding for finding in scan.findings if finding.rule in rules]


def tool_findings(scan: Scan, *tools: Tool) -> list[Finding]:
    subjects = {(tool.path, f"tool {tool.name}") for tool in tools}
    return [finding for finding in findings_of(scan, "ungated-tool") if (finding.path, finding.subject) in subjects]


def worst_first(tool: Tool) -> list[Trace]:
    """Unchecked ways come first, then those that the model steers, then processes."""
    return sorted(tool.traces, key=lambda way: (way.check is not None, not way.model_chosen, way.kind != "process"))


def is_steered(tool: Tool) -> bool | None:
    """Whether the model chooses the command or path on the tool's worst way. None if no way is known."""
    return worst_first(tool)[0].model_chosen if tool.traces else None
