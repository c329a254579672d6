"""The top of a scan's page: what is so, and what to fix first."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from archscan.model.concerns import Concern
from archscan.model.findings import Finding
from archscan.model.places import copy_sites, cycle_edges, most_complex
from archscan.model.scan import Scan
from archscan.model.text import counted
from archscan.report.html.claims import Claims, Entry, at, finding_entry
from archscan.report.screen import some


class Phrase(NamedTuple):
    text: str
    claim: int | None = None
    alert: bool = False


class RuleSummary(NamedTuple):
    first: Finding
    repeats: int
    claim: int | None


def verdict(scan: Scan, claims: Claims) -> list[tuple[str, list[Phrase]]]:
    """Labelled statements of fact."""
    return [
        ("tools", list(_tools(scan, claims))),
        *((name, list(_concern(scan, name, concern, claims))) for name, concern in scan.concerns.items()),
        ("wiring", list(_wiring(scan, claims))),
        ("complexity", list(_complexity(scan, claims))),
    ]


def rule_summaries(scan: Scan, claims: Claims) -> list[RuleSummary]:
    """Findings folded by rule and severity, most urgent first."""
    groups: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    for finding in scan.findings:
        groups[finding.rule, finding.severity].append(finding)
    summaries = []
    for (rule, severity), findings in groups.items():
        one_remedy = len({finding.remedy for finding in findings}) == 1
        entries = (finding_entry(finding, with_remedy=not one_remedy) for finding in findings)
        claim = claims.add(f"{rule}: {counted(len(findings), severity)}", findings[0].remedy * one_remedy, entries)
        summaries.append(RuleSummary(findings[0], len(findings), claim))
    return summaries


def _tools(scan: Scan, claims: Claims) -> Iterator[Phrase]:
    def phrase(verdict: str, text: str) -> Phrase:
        chosen = (tool for tool in scan.tools if tool.verdict == verdict)
        entries = (Entry(tool.path, tool.line, tool.name, tool.reason) for tool in chosen)
        return Phrase(text, claims.add(f"Tools: {verdict}", "", entries), verdict == "ungated")

    ungated, gated, unknown, inert = (
        [tool.name for tool in scan.tools if tool.verdict == verdict]
        for verdict in ("ungated", "gated", "unknown", "no-effect")
    )
    if not scan.tools:
        yield Phrase("None found.")
    if ungated:
        yield phrase(
            "ungated", f"{len(ungated)} of {len(scan.tools)} can act with no permission check: {some(ungated)}."
        )
    if gated:
        yield phrase("gated", f"{counted(len(gated), 'acts', 'act')} only after a check.")
    if unknown:
        yield phrase("unknown", f"{len(unknown)} could not be followed.")
    if inert:
        yield phrase("no-effect", f"{counted(len(inert), 'has', 'have')} no effect.")


def _concern(scan: Scan, name: str, concern: Concern, claims: Claims) -> Iterator[Phrase]:
    if not concern.modules:
        yield Phrase("No code for it found.")
        return
    rank = {path: number for number, path in enumerate(concern.homes)}
    sites = sorted(concern.sites, key=lambda site: rank.get(site.path, len(rank)))
    spread = counted(len(concern.modules), "module")
    if not concern.homes:
        text = f"Done in {spread}, with no shared home."
    elif concern.modules == concern.homes[:1]:
        text = f"All in {concern.homes[0]}."
    else:
        text = f"Done in {spread}; its home is {concern.homes[0]}."
    yield Phrase(text, claims.add(f"Where {name} is done", text, map(at, sites)))
    if concern.duplicates:
        places = copy_sites(scan)
        groups = sorted(concern.duplicates, key=len, reverse=True)
        entries = [at(places[copy], f"group {number}") for number, group in enumerate(groups, 1) for copy in group]
        others = f" and {counted(len(groups) - 1, 'more group')}" * (len(groups) > 1)
        text = f"{len(groups[0])} versions of {places[groups[0][0]].function}{others}."
        yield Phrase(text, claims.add(f"Copies of {name} code", "Each group does one job.", entries), alert=True)
    if name == "context" and scan.context_evidence:
        entries = [at(site, found.strategy) for found in scan.context_evidence for site in found.sites]
        yield Phrase(f"Strategy: {', '.join(scan.context_strategy)}.", claims.add("Context strategy", "", entries))
    if name == "errors" and (hidden := scan.error_handling.swallowed):
        text = f"{counted(len(hidden), 'catch-all hides', 'catch-alls hide')} the failure."
        yield Phrase(text, claims.add("Swallowed errors", "", map(at, hidden)))


def _wiring(scan: Scan, claims: Claims) -> Iterator[Phrase]:
    if scan.cycles:
        size = "of" if len(scan.cycles) == 1 else "the largest of"
        text = f"{counted(len(scan.cycles), 'import cycle')}, {size} {max(map(len, scan.cycles))} modules."
        entries = (Entry(edge.source, edge.line, "", f"imports {edge.target}") for edge in cycle_edges(scan))
        yield Phrase(text, claims.add("Import cycles", "The imports that run at load time inside a cycle.", entries))
    else:
        yield Phrase("No import cycles.")
    if scan.edges and (cost := scan.metrics.get("propagation_cost")):
        share = f"{cost:.0%}" if cost >= 0.01 else "under 1%"
        yield Phrase(f"On average, a change can reach {share} of modules.")


def _complexity(scan: Scan, claims: Claims) -> Iterator[Phrase]:
    worst = sorted(most_complex(scan).values(), key=lambda function: -function.complexity)[:10]
    if not worst:
        yield Phrase("No functions found.")
        return
    entries = (Entry(each.path, each.line, each.name, f"cyclomatic complexity {each.complexity}") for each in worst)
    claim = claims.add("Most complex functions", "At most one from each module.", entries)
    yield Phrase(f"Highest in {worst[0].name}, at {worst[0].complexity}.", claim)
    if (mean := scan.metrics.get("mean_complexity")) is not None:
        yield Phrase(f"The mean of {counted(len(scan.functions), 'function')} is {mean:.1f}.")
