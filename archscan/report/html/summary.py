"""The top of a scan's page: what is so, and what to fix first."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from archscan.model.backing import copy_groups, cycle_edges, findings_of, gravest, most_complex, tool_findings
from archscan.model.concerns import Concern
from archscan.model.findings import Finding
from archscan.model.scan import Scan
from archscan.model.text import counted, listed
from archscan.model.tools import Tool
from archscan.report.html.claims import Claims, Entry, at, finding_entry
from archscan.report.wording import finding_groups, no_code, percent, tools_by_standing

_LEADING_RULES = 5
# By standing: what one tool does, and what several do.
_TOOL_WORDS = {
    "ungated, model's choice": ("acts on the model's choice with no check", "act on the model's choice with no check"),
    "ungated": ("acts with no check", "act with no check"),
    "unknown": ("could not be followed", "could not be followed"),
    "ungated, fixed helpers": ("has only fixed helpers unchecked", "have only fixed helpers unchecked"),
    "gated": ("acts only after a check", "act only after a check"),
    "no-effect": ("has no effect", "have no effect"),
}


class Phrase(NamedTuple):
    text: str
    claim: str | None = None
    findings: Sequence[Finding] = ()  # Those behind it, which alone give it a colour.

    @property
    def severity(self) -> str:
        return gravest(self.findings) or ""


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
    claim: str | None
    leads: bool


def verdict(scan: Scan, claims: Claims, names: dict[str, str]) -> list[Row]:
    """Labelled statements of fact. `names` holds each module's short name."""
    tools = [
        Piece(f"{found[0].verdict} {gravest(tool_findings(scan, *found)) or ''}", len(found), f"{len(found)} {name}")
        for name, found in _tool_groups(scan)
    ]
    return [
        Row("tools", list(_tools(scan, claims)), tools),
        *(
            Row(name, list(_concern(scan, name, found, claims, names)), _spread(found))
            for name, found in scan.concerns.items()
        ),
        Row("wiring", list(_wiring(scan, claims)), []),
        Row("complexity", list(_complexity(scan, claims)), []),
        *([Row("not read", [_problems(scan, claims)], [])] if scan.problems else []),
    ]


def _problems(scan: Scan, claims: Claims) -> Phrase:
    files = counted(len({problem.path for problem in scan.problems}), "file")
    entries = (Entry(problem.path, 0, "", problem.message) for problem in scan.problems)
    return Phrase(
        f"{files} could not be fully read", claims.add("Problems", "", entries), findings_of(scan, "syntax-error")
    )


def _spread(concern: Concern) -> list[Piece]:
    weights = concern.weights()
    paths = sorted(weights, key=lambda path: (path not in concern.homes, -weights[path]))
    return [Piece("home" * (path in concern.homes), weights[path], path) for path in paths]


def rule_summaries(scan: Scan, claims: Claims, rows: Sequence[Row]) -> list[RuleSummary]:
    """Findings folded by rule and severity. What gives one of the `rows` a colour is never folded away."""
    phrases = [phrase for row in rows for phrase in row.phrases if phrase.severity != "note"]
    cited = [finding for phrase in phrases for finding in phrase.findings if finding.severity == phrase.severity]
    summaries = []
    for findings, leads in finding_groups(scan, _LEADING_RULES, cited):
        first, one_remedy = findings[0], len({finding.remedy for finding in findings}) == 1
        entries = (finding_entry(finding, with_remedy=not one_remedy) for finding in findings)
        claim = claims.add(f"{first.rule} {first.severity}s", first.remedy * one_remedy, entries)
        summaries.append(RuleSummary(first, len(findings), claim, leads))
    return summaries


def _tool_groups(scan: Scan) -> Iterator[tuple[str, list[Tool]]]:
    """Tools of one standing share a statement, and so a colour, only if their findings are equally grave."""
    for standing, tools in tools_by_standing(scan).items():
        severities = [gravest(tool_findings(scan, tool)) for tool in tools]
        for wanted in (("error",), ("warning",), ("note", None)):
            if group := [tool for tool, severity in zip(tools, severities, strict=True) if severity in wanted]:
                yield standing, group


def _tools(scan: Scan, claims: Claims) -> Iterator[Phrase]:
    yield Phrase(f"{len(scan.tools) or 'None'} found")
    previous = None
    for standing, tools in _tool_groups(scan):
        names = f": {listed((tool.name for tool in tools), 3)}" * (tools[0].verdict == "ungated")
        entries = (Entry(tool.path, tool.line, tool.name, tool.reason) for tool in tools)
        claim = claims.add(f"Tools: {standing}", "", entries)
        words = ("more, which lint holds less grave",) * 2 if standing == previous else _TOOL_WORDS[standing]
        yield Phrase(counted(len(tools), *words) + names, claim, tool_findings(scan, *tools))
        previous = standing


def _concern(scan: Scan, name: str, concern: Concern, claims: Claims, names: dict[str, str]) -> Iterator[Phrase]:
    if not concern.modules:
        yield Phrase("N" + no_code(concern.framework)[1:])
        return
    spread = counted(len(concern.modules), "module")
    yield Phrase(f"Done in {spread}", claims.add(f"{name}: every place", "", map(at, concern.sites)))
    scattered = [finding for finding in findings_of(scan, "scattered-concern") if finding.subject == name]
    if concern.homes:
        at_home = (at(site) for site in concern.sites if site.path in concern.homes)
        claim = claims.add(f"{name}: home", "The other modules rely on this code.", at_home)
        homes = [names.get(home, home) for home in concern.homes]
        yield Phrase(f"Home{'s' * (len(homes) > 1)}: {', '.join(homes)}", claim)
    else:
        yield Phrase("No shared home", None, scattered)
    if groups := copy_groups(concern):
        entries = [at(site, f"group {number}") for number, group in enumerate(groups, 1) for site in group]
        function, namesakes = Counter(site.function for site in groups[0]).most_common(1)[0]
        text = f"{len(entries)} functions repeat work" + f" ({namesakes} named {function})" * (namesakes > 2)
        if namesakes == len(entries):
            text = f"{namesakes} versions of {function}"
        claim = claims.add(f"{name}: repeated work", "The functions of one group do the same job.", entries)
        copies = {(site.path, site.function) for group in groups for site in group}
        twins = findings_of(scan, "duplicate-helper")
        twins = [twin for twin in twins if any((site.path, site.function) in copies for site in twin.evidence)]
        yield Phrase(text, claim, [*scattered, *twins])
    if name == "context" and scan.context_evidence:
        entries = [at(site, found.strategy) for found in scan.context_evidence for site in found.sites]
        yield Phrase(f"Strategy: {', '.join(scan.context_strategy)}", claims.add("Context strategy", "", entries))
    if name == "errors" and (hidden := scan.error_handling.swallowed):
        text = f"{counted(len(hidden), 'catch-all hides', 'catch-alls hide')} failures"
        yield Phrase(text, claims.add("Swallowed errors", "", map(at, hidden)), findings_of(scan, "swallowed-error"))
    if name == "errors" and scan.error_handling.dispatch_protected is False:
        claim = claims.add(
            "Tool dispatch", "No handler was found for what a tool raises here.", map(at, scan.dispatchers)
        )
        yield Phrase("No handler found around tool dispatch", claim)


def _wiring(scan: Scan, claims: Claims) -> Iterator[Phrase]:
    if scan.cycles:
        size = "of" if len(scan.cycles) == 1 else "the largest of"
        text = f"{counted(len(scan.cycles), 'import cycle')}, {size} {max(map(len, scan.cycles))} modules"
        entries = (Entry(edge.source, edge.line, "", f"imports {edge.target}") for edge in cycle_edges(scan))
        claim = claims.add("Import cycles", "The imports that run at load time inside a cycle.", entries)
        yield Phrase(text, claim, findings_of(scan, "import-cycle"))
    else:
        yield Phrase("No import cycles")
    if scan.edges and (cost := scan.metrics.get("propagation_cost")):
        yield Phrase(f"The average change can reach {percent(cost)} of modules")


def _complexity(scan: Scan, claims: Claims) -> Iterator[Phrase]:
    worst = sorted(most_complex(scan).values(), key=lambda function: -function.complexity)[:10]
    if not worst:
        yield Phrase("No functions found")
        return
    entries = (Entry(each.path, each.line, each.name, f"cyclomatic complexity {each.complexity}") for each in worst)
    claim = claims.add("Most complex functions", "At most one from each module.", entries)
    yield Phrase(f"Cyclomatic, up to {worst[0].complexity} in {worst[0].name}()", claim)
    if (mean := scan.metrics.get("mean_complexity")) is not None:
        yield Phrase(f"Mean {mean:.1f} over {counted(len(scan.functions), 'function')}")
