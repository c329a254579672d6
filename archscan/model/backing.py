"""The findings and places that stand behind a statement, so that every report and the excerpts agree on them."""

import re
from collections.abc import Container, Iterable, Iterator

from msgspec.structs import replace

from archscan.model.concerns import Concern
from archscan.model.evidence import Site
from archscan.model.findings import SEVERITIES, Finding, Severity
from archscan.model.scan import Edge, FunctionScore, Scan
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


def copy_groups(concern: Concern) -> list[list[Site]]:
    """The evidence for each `path:function` among the duplicates. Its line is 0 if the scan has none."""
    first = {f"{site.path}:{site.function}": site for site in reversed(concern.sites)}

    def site_of(copy: str) -> Site:
        path, _, function = copy.rpartition(":")
        return first.get(copy) or Site(path, 0, function, "")

    return [list(map(site_of, group)) for group in concern.duplicates]


def places_named(text: str, paths: Container[str]) -> list[tuple[str, int]]:
    """Each `path:line` in a sentence, such as a tool's reason. A path may hold spaces."""
    starts = [0, *(gap.end() for gap in re.finditer("[ (]", text))]
    found = []
    for line in re.finditer(r":(\d+)", text):
        if path := next((name for start in starts if (name := text[start : line.start()]) in paths), None):
            found.append((path, int(line[1])))
    return found


def most_complex(scan: Scan) -> dict[str, FunctionScore]:
    """Each module's most complex function; the first, in a tie."""
    worst: dict[str, FunctionScore] = {}
    for function in scan.functions:
        if function.path not in worst or function.complexity > worst[function.path].complexity:
            worst[function.path] = function
    return worst


def cycle_edges(scan: Scan) -> Iterator[Edge]:
    """The load-time imports between members of the same cycle."""
    cycle_of = {path: number for number, cycle in enumerate(scan.cycles) for path in cycle}
    for edge in scan.edges:
        if edge.kind == "load" and edge.source in cycle_of and cycle_of[edge.source] == cycle_of.get(edge.target):
            yield edge
