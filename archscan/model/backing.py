"""Which findings stand behind a statement, so that every report gives it the weight that lint does."""

from collections.abc import Iterable

from msgspec.structs import replace

from archscan.model.findings import SEVERITIES, Finding, Severity
from archscan.model.scan import Scan
from archscan.model.tools import Tool, Trace

ALL_TOOLS = "all tools"  # The subject of the one finding for a harness that checks none.
SOME_TOOLS = "tools"  # Followed by their names, for a dispatcher that runs several unchecked.


def gravest(findings: Iterable[Finding]) -> Severity | None:
    return min((finding.severity for finding in findings), key=SEVERITIES.index, default=None)


def findings_of(scan: Scan, *rules: str) -> list[Finding]:
    return [finding for finding in scan.findings if finding.rule in rules]


def named_tools(finding: Finding) -> list[str]:
    """Of a finding on one tool, or on some."""
    kind, _, names = finding.subject.partition(" ")
    return names.split(" ") if kind == SOME_TOOLS else [names] * (kind == "tool")


def tool_findings(scan: Scan, *tools: Tool) -> list[Finding]:
    subjects = {(tool.path, f"tool {tool.name}") for tool in tools}
    found = [finding for finding in findings_of(scan, "ungated-tool") if (finding.path, finding.subject) in subjects]
    unchecked = [tool for tool in tools if tool.verdict == "ungated"]
    for finding in findings_of(scan, "ungated-tool") if unchecked else ():
        if finding not in found and any(tool.name in named_tools(finding) for tool in unchecked):
            found.append(finding)
        elif finding.subject == ALL_TOOLS:
            is_grave = any(is_steered(t) or (t.path, t.line) == (finding.path, finding.line) for t in unchecked)
            found.append(finding if is_grave else replace(finding, severity="note"))
    return found


def worst_first(tool: Tool) -> list[Trace]:
    """Unchecked ways come first, then those that the model steers, then processes."""
    return sorted(tool.traces, key=lambda way: (way.check is not None, not way.model_chosen, way.kind != "process"))


def is_steered(tool: Tool) -> bool | None:
    """Whether the model chooses the command or path on the tool's worst way. None if no way is known."""
    return worst_first(tool)[0].model_chosen if tool.traces else None
