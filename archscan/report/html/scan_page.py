"""A scan as one page."""

from collections import defaultdict
from typing import NamedTuple

from archscan.model.concerns import Concern
from archscan.model.places import copy_groups, cycle_edges, most_complex
from archscan.model.scan import Scan
from archscan.model.text import counted, printable
from archscan.model.tools import Tool, Trace
from archscan.report import paper
from archscan.report.html import summary
from archscan.report.html.claims import Claims, Entry, at, finding_entry, tool_entries, trace_rank
from archscan.report.html.document import ASSETS, library, render_document

_SCRIPTS = ("data", "evidence", "folders", "treemap", "layout", "graph", "table")
_MEANINGS = {
    "permissions": "deciding whether an action may run",
    "paths": "turning a given path into a real one, or keeping it inside a root",
    "errors": "exception types, retries, and classifying failures",
    "context": "keeping the history and tools' output within a limit",
}


class Part(NamedTuple):
    """What one module does for one concern."""

    role: str  # home, copy, implements or uses.
    lines: int = 0
    claim: int | None = None


class Route(NamedTuple):
    tool: Tool
    trace: Trace | None  # The one that decides the verdict.
    claim: int | None


def render_scan_html(scan: Scan, *, concern: str | None = None) -> str:
    """The map opens on `concern`; by default, on the one with the most copies."""
    claims = Claims()
    parts = _parts(scan, claims)
    return render_document(
        ASSETS / "scan.html",
        styles=[ASSETS / "scan.css", ASSETS / "diagrams.css"],
        scripts=[library("d3", "d3.js"), library("dagre", "dagre.min.js"), *(ASSETS / f"{s}.js" for s in _SCRIPTS)],
        scan=scan,
        meanings=_MEANINGS,
        chosen=concern or max(scan.concerns, key=lambda name: _interest(scan.concerns[name]), default=None),
        verdict=summary.verdict(scan, claims),
        rules=summary.rule_summaries(scan, claims),
        routes=_routes(scan, claims),
        matrix=_matrix(scan, parts),
        placings=paper.placings(scan),
        paper_notes=paper.table_notes(),
        data=_plain(_script_data(scan, parts, claims)),  # Last, so that it holds every claim.
    )


def _interest(concern: Concern) -> tuple[int, bool]:
    return max(map(len, concern.duplicates), default=0), bool(concern.modules)


def _parts(scan: Scan, claims: Claims) -> dict[str, dict[str, Part]]:
    """By concern, then by path."""
    found = {}
    for name, concern in scan.concerns.items():
        entries: dict[str, list[Entry]] = defaultdict(list)
        for site in concern.sites:
            entries[site.path].append(at(site))
        copied = {site.path for group in copy_groups(concern) for site in group}
        found[name] = dict.fromkeys(concern.users, Part("uses"))
        for path in (*concern.modules, *concern.homes):
            role = "home" if path in concern.homes else "copy" if path in copied else "implements"
            claim = claims.add(f"{name} in {path}", "", entries[path])
            found[name][path] = Part(role, concern.lines.get(path, 0), claim)
    return found


def _matrix(scan: Scan, parts: dict[str, dict[str, Part]]) -> list[tuple[int, list[Part | None]]]:
    """A row for each module that implements a concern, by its number: homes first, then the most tangled."""
    rows = []
    for number, module in enumerate(scan.modules):
        cells = [by_path.get(module.path) for by_path in parts.values()]
        if done := [cell for cell in cells if cell and cell.role != "uses"]:
            home = next((column for column, cell in enumerate(cells) if cell and cell.role == "home"), len(cells))
            rows.append(((home, -len(done), -sum(cell.lines for cell in done)), number, cells))
    return [(number, cells) for _, number, cells in sorted(rows)]


def _routes(scan: Scan, claims: Claims) -> list[Route]:
    """The most dangerous first."""
    routes = [
        Route(
            tool,
            min(tool.traces, key=trace_rank, default=None),
            claims.add(f"{tool.name}: {tool.verdict}", tool.reason, tool_entries(tool)),
        )
        for tool in sorted(scan.tools, key=lambda tool: tool.name)
    ]
    return sorted(
        routes, key=lambda r: (summary.VERDICT_ORDER.index(r.tool.verdict), not (r.trace and r.trace.model_chosen))
    )


def _script_data(scan: Scan, parts: dict[str, dict[str, Part]], claims: Claims) -> dict[str, object]:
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
                "findingsClaim": claims.add(f"{counted(len(own), 'finding')} in {path}", "", own),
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
        "claims": claims.all(),
        "excerpts": [(e.path, e.first_line, [line.expandtabs(4) for line in e.lines]) for e in scan.excerpts],
    }


def _plain(value: object) -> object:
    """Spells out control characters in every string, as the template does for the text that it prints."""
    if isinstance(value, str):
        return printable(value)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value
