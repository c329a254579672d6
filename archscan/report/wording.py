"""The words that text, HTML and comparisons have in common."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from archscan.model.backing import is_steered
from archscan.model.findings import Finding
from archscan.model.scan import Scan
from archscan.model.tools import Tool, Verdict

STATIC_EVIDENCE = "This is static evidence, not a proof of safety."
_UNGATED = {True: "ungated, model's choice", False: "ungated, fixed helpers", None: "ungated"}
STANDINGS = (_UNGATED[True], _UNGATED[None], "unknown", _UNGATED[False], "gated", "no-effect")  # Gravest first.
_DEEDS = {
    ("process", True): "runs a command that the model chooses",
    ("file", True): "changes a path that the model chooses",
    ("process", False): "starts a fixed helper",
    ("file", False): "changes a file that the harness chooses",
}


class FindingGroup(NamedTuple):
    """The findings of one rule and severity."""

    findings: list[Finding]
    leads: bool  # It is shown without being asked for.


def percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.01 else f"{share:.0%}"


def standing(verdict: Verdict, steered: bool | None) -> str:
    """A search tool that starts its own helper is a smaller matter than an open shell."""
    return _UNGATED[steered] if verdict == "ungated" else verdict


def tools_by_standing(scan: Scan) -> dict[str, list[Tool]]:
    groups: dict[str, list[Tool]] = {name: [] for name in STANDINGS}
    for tool in sorted(scan.tools, key=lambda tool: tool.name):
        groups[standing(tool.verdict, is_steered(tool))].append(tool)
    return {name: tools for name, tools in groups.items() if tools}


def deed(kind: str, model_chosen: bool) -> str:
    return _DEEDS[kind, model_chosen]


def unlisted_ways(tool: Tool, listed: int) -> int:
    return max(tool.ways or 0, len(tool.traces), listed) - listed


def finding_groups(scan: Scan, most: int, cited: Collection[Finding] = ()) -> list[FindingGroup]:
    """Most urgent first. The first `most` lead, as do all errors and the groups of `cited` findings."""
    groups: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    for finding in scan.findings:
        groups[finding.rule, finding.severity].append(finding)
    leading = {*list(groups)[:most], *((finding.rule, finding.severity) for finding in cited)}
    return [FindingGroup(findings, key in leading or key[1] == "error") for key, findings in groups.items()]


def no_code(framework: str | None) -> str:
    return f"no code for it here; {framework} runs the loop and may do it" if framework else "no code for it found"
