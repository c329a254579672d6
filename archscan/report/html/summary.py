"""The top of a scan's page: what is so, and what to fix first."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from archscan.model.concerns import Concern
from archscan.model.findings import Finding
from archscan.model.places import copy_groups, cycle_edges, most_complex
from archscan.model.scan import Scan
from archscan.model.text import counted
from archscan.model.tools import Verdict
from archscan.report.html.claims import Claims, Entry, at, finding_entry
from archscan.report.screen import some

VERDICT_ORDER: tuple[Verdict, ...] = ("ungated", "unknown", "gated", "no-effect")


class Phrase(NamedTuple):
    text: str
    claim: int | None = None
    alert: bool = False


class Piece(NamedTuple):
    """One part of a row's bar."""

    kind: str
    size: int
    title: str


class Row(NamedTuple):
    label: str
    phrases: list[Phrase]
    bar: list[Piece]


class RuleSummary(NamedTuple):
    first: Finding
    repeats: int
    claim: int | None


def verdict(scan: Scan, claims: Claims) -> list[Row]:
    """Labelled statements of fact."""
    verdicts = Counter(tool.verdict for tool in scan.tools)
    tools = [Piece(name, verdicts[name], f"{verdicts[name]} {name}") for name in VERDICT_ORDER if verdicts[name]]
    return [
        Row("tools", list(_tools(scan, claims)), tools),
        *(
            Row(name, list(_concern(scan, name, found, claims)), _spread(found))
            for name, found in scan.concerns.items()
        ),
        Row("wiring", list(_wiring(scan, claims)), []),
        Row("complexity", list(_complexity(scan, claims)), []),
        *([Row("not read", [_problems(scan, claims)], [])] if scan.problems else []),
    ]


def _problems(scan: Scan, claims: Claims) -> Phrase:
    files = counted(len({problem.path for problem in scan.problems}), "file")
    entries = (Entry(problem.path, 0, "", problem.message) for problem in scan.problems)
    return Phrase(f"{files} could not be fully read", claims.add("Problems", "", entries), alert=True)


def _spread(concern: Concern) -> list[Piece]:
    paths = sorted(concern.lines, key=lambda path: (path not in concern.homes, -concern.lines[path]))
    return [Piece("home" * (path in concern.homes), concern.lines[path], path) for path in paths]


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
    yield Phrase(f"{len(scan.tools) or 'None'} found")
    if ungated:
        names = f": {some(ungated)}" * (len(ungated) <= 3)
        yield phrase("ungated", f"{len(ungated)} can act with no permission check{names}")
    if gated:
        yield phrase("gated", f"{counted(len(gated), 'acts', 'act')} only after a check")
    if unknown:
        yield phrase("unknown", f"{len(unknown)} could not be followed")
    if inert:
        yield phrase("no-effect", f"{counted(len(inert), 'has', 'have')} no effect")


def _concern(scan: Scan, name: str, concern: Concern, claims: Claims) -> Iterator[Phrase]:
    if not concern.modules:
        yield Phrase("No code for it found")
        return
    spread = counted(len(concern.modules), "module")
    yield Phrase(f"Done in {spread}", claims.add(f"{name}: in {spread}", "", map(at, concern.sites)))
    if concern.homes:
        at_home = (at(site) for site in concern.sites if site.path in concern.homes)
        claim = claims.add(f"{name}: home", "The other modules rely on this code.", at_home)
        yield Phrase(f"Home: {'/'.join(concern.homes[0].split('/')[-2:])}", claim)
    else:
        yield Phrase("No shared home")
    if groups := copy_groups(concern):
        entries = [at(site, f"group {number}") for number, group in enumerate(groups, 1) for site in group]
        function, namesakes = Counter(site.function for site in groups[0]).most_common(1)[0]
        text = f"{len(entries)} functions repeat work" + f" ({namesakes} named {function})" * (namesakes > 2)
        if namesakes == len(entries):
            text = f"{namesakes} versions of {function}"
        claim = claims.add(f"{name}: repeated work", "The functions of one group do the same job.", entries)
        yield Phrase(text, claim, alert=True)
    if name == "context" and scan.context_evidence:
        entries = [at(site, found.strategy) for found in scan.context_evidence for site in found.sites]
        yield Phrase(f"Strategy: {', '.join(scan.context_strategy)}", claims.add("Context strategy", "", entries))
    if name == "errors" and (hidden := scan.error_handling.swallowed):
        text = f"{counted(len(hidden), 'catch-all hides', 'catch-alls hide')} failures"
        yield Phrase(text, claims.add("Swallowed errors", "", map(at, hidden)))
    if name == "errors" and scan.error_handling.dispatch_protected is False:
        claim = claims.add(
            "Tool dispatch", "No handler was found for what a tool raises here.", map(at, scan.dispatchers)
        )
        yield Phrase("Tool dispatch is unprotected", claim, alert=True)


def _wiring(scan: Scan, claims: Claims) -> Iterator[Phrase]:
    if scan.cycles:
        size = "of" if len(scan.cycles) == 1 else "the largest of"
        text = f"{counted(len(scan.cycles), 'import cycle')}, {size} {max(map(len, scan.cycles))} modules"
        entries = (Entry(edge.source, edge.line, "", f"imports {edge.target}") for edge in cycle_edges(scan))
        yield Phrase(text, claims.add("Import cycles", "The imports that run at load time inside a cycle.", entries))
    else:
        yield Phrase("No import cycles")
    if scan.edges and (cost := scan.metrics.get("propagation_cost")):
        share = f"{cost:.0%}" if cost >= 0.01 else "under 1%"
        yield Phrase(f"The average change can reach {share} of modules")


def _complexity(scan: Scan, claims: Claims) -> Iterator[Phrase]:
    worst = sorted(most_complex(scan).values(), key=lambda function: -function.complexity)[:10]
    if not worst:
        yield Phrase("No functions found")
        return
    entries = (Entry(each.path, each.line, each.name, f"cyclomatic complexity {each.complexity}") for each in worst)
    claim = claims.add("Most complex functions", "At most one from each module.", entries)
    yield Phrase(f"Up to {worst[0].complexity}, in {worst[0].name}", claim)
    if (mean := scan.metrics.get("mean_complexity")) is not None:
        yield Phrase(f"Mean {mean:.1f} over {counted(len(scan.functions), 'function')}")
