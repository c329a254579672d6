"""A scan as one page."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import NamedTuple

from archscan.model.backing import copy_groups, cycle_edges, gravest, most_complex, tool_findings, worst_first
from archscan.model.concerns import Concern
from archscan.model.scan import Scan
from archscan.model.text import printable
from archscan.model.tools import Tool, Trace
from archscan.report import published, wording
from archscan.report.html import summary
from archscan.report.html.claims import Claims, Entry, at, finding_entry, tool_claim
from archscan.report.html.document import ASSETS, render_document

_SCRIPTS = ("data", "drawer", "evidence", "folders", "treemap", "layers", "layout", "find", "graph", "table")
_MEANINGS = {
    "permissions": "deciding whether an action may run",
    "paths": "turning a given path into a real one, or keeping it inside a root",
    "errors": "exception types, retries, and classifying failures",
    "context": "keeping the history and tools' output within a limit",
}


class Part(NamedTuple):
    """What one module does for one concern."""

    role: str  # home, copy, implements or uses.
    sites: int = 0
    claim: str | None = None


class Route(NamedTuple):
    tool: Tool
    trace: Trace | None  # The one that decides the verdict.
    severity: str  # Of its finding, if it has one.
    claim: str | None


def render_scan_html(scan: Scan, *, concern: str | None = None) -> str:
    """The map opens on `concern`; by default, on the one with the most copies."""
    claims = Claims()
    parts, names = _parts(scan, claims), _short_names(scan)
    verdict = summary.verdict(scan, claims, names)
    return render_document(
        ASSETS / "scan.html",
        styles=[ASSETS / "scan.css", ASSETS / "diagrams.css"],
        scripts=[ASSETS / f"{name}.js" for name in _SCRIPTS],
        scan=scan,
        meanings=_MEANINGS,
        chosen=concern or max(scan.concerns, key=lambda name: _interest(scan.concerns[name]), default=None),
        verdict=verdict,
        rules=summary.rule_summaries(scan, claims, verdict),
        routes=_routes(scan, claims),
        matrix=_matrix(scan, parts),
        wording=wording,
        log_scale=_log_scale,
        positions=published.positions(scan),
        placings=published.placings(scan),
        paper_notes=published.table_notes(),
        data=_plain(_script_data(scan, parts, claims, names)),  # Last, so that it holds every claim.
    )


def _short_names(scan: Scan) -> dict[str, str]:
    """Each module's folder and file, or its whole path where another module has the same."""
    tails = {module.path: "/".join(module.path.split("/")[-2:]) for module in scan.modules}
    bearers = Counter(tails.values())
    return {path: tail if bearers[tail] == 1 else path for path, tail in tails.items()}


def _log_scale(low: float, high: float) -> Callable[[float], float]:
    """From a figure, which may be 0, to a percentage of the width."""
    start, length = math.log1p(low), math.log1p(high) - math.log1p(low)
    return lambda figure: round(100 * (math.log1p(figure) - start) / (length or 1), 1)


def _interest(concern: Concern) -> tuple[int, bool]:
    return max(map(len, concern.duplicates), default=0), bool(concern.modules)


def _parts(scan: Scan, claims: Claims) -> dict[str, dict[str, Part]]:
    """By concern, then by path."""
    found: dict[str, dict[str, Part]] = {}
    for name, concern in scan.concerns.items():
        entries: dict[str, list[Entry]] = defaultdict(list)
        for site in (*concern.sites, *concern.uses):
            entries[site.path].append(at(site))
        copied = {site.path for group in copy_groups(concern) for site in group}
        roles = dict.fromkeys(concern.users, "uses")
        roles |= {path: "copy" if path in copied else "implements" for path in concern.modules}
        found[name], weights = {}, concern.weights()
        for path, role in (roles | dict.fromkeys(concern.homes, "home")).items():
            claim = claims.add(f"{name} in {path}", "", entries[path])
            found[name][path] = Part(role, weights[path], claim)
    return found


def _matrix(scan: Scan, parts: dict[str, dict[str, Part]]) -> list[tuple[int, list[Part | None]]]:
    """A row for each module that implements a concern, by its number: homes first, then the most tangled."""
    rows = []
    for number, module in enumerate(scan.modules):
        cells = [by_path.get(module.path) for by_path in parts.values()]
        if done := [cell for cell in cells if cell and cell.role != "uses"]:
            home = next((column for column, cell in enumerate(cells) if cell and cell.role == "home"), len(cells))
            rows.append(((home, -len(done), -sum(cell.sites for cell in done)), number, cells))
    return [(number, cells) for _, number, cells in sorted(rows)]


def _routes(scan: Scan, claims: Claims) -> list[Route]:
    """The most dangerous first."""
    paths = {module.path for module in scan.modules}
    return [
        Route(
            tool,
            next(iter(worst_first(tool)), None),
            gravest(tool_findings(scan, tool)) or "",
            tool_claim(tool, standing, paths, claims),
        )
        for standing, tools in wording.tools_by_standing(scan).items()
        for tool in tools
    ]


def _script_data(
    scan: Scan, parts: dict[str, dict[str, Part]], claims: Claims, names: dict[str, str]
) -> dict[str, object]:
    numbers = {module.path: number for number, module in enumerate(scan.modules)}
    worst, looped = most_complex(scan), set(cycle_edges(scan))
    findings: dict[str, list[Entry]] = defaultdict(list)
    for finding in scan.findings:
        findings[finding.path].append(finding_entry(finding, with_remedy=True))
    modules = []
    for module in scan.modules:
        path, function = module.path, worst.get(module.path)
        own = findings[path]
        modules.append(
            {
                "path": path,
                "language": module.language,
                "loc": module.loc,
                "parts": [by_path[path]._asdict() if path in by_path else None for by_path in parts.values()],
                "worst": function.to_dict() if function else None,
                "findings": len(own),
                "findingsClaim": claims.add(f"Findings in {path}", "", own),
            }
        )
    return {
        "name": scan.name,
        "concerns": list(scan.concerns),
        "modules": modules,
        "edges": [
            (numbers[edge.source], numbers[edge.target], edge.kind, edge.line, edge in looped)
            for edge in scan.edges
            if edge.source in numbers and edge.target in numbers
        ],
        "cycles": [[numbers[path] for path in cycle if path in numbers] for cycle in scan.cycles],
        "shortNames": {
            numbers[home]: names[home] for each in scan.concerns.values() for home in each.homes if home in names
        },
        "claims": claims.by_key,
        "excerpts": [(e.path, e.first_line, [line.expandtabs(4) for line in e.lines]) for e in scan.excerpts],
    }


def _plain(value: object) -> object:
    """Spells out control characters in every string, as the template does for the text that it prints."""
    if isinstance(value, str):
        return printable(value)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value
