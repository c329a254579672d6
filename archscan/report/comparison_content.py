"""What every format says about a comparison, as plain text that the format still has to escape."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from archscan.model.comparison import Changes, ComparedTool, Comparison, Footprint, Pair, ToolPair
from archscan.model.evidence import Site
from archscan.model.findings import Finding
from archscan.model.scan import Edge
from archscan.model.text import counted, listed
from archscan.report.wording import STANDINGS, deed, no_code, standing

_FIGURES = {
    "loc": ("lines of code", ",.0f"),
    "modules": ("modules", ",.0f"),
    "lines_per_module": ("lines per module", ",.0f"),
    "largest_module_share": ("largest module's share", ".0%"),
    "imports": ("imports", ",.0f"),
    "imports_per_module": ("imports per module", ".1f"),
    "propagation_cost": ("propagation cost", ".0%"),
    "cycles": ("import cycles", ",.0f"),
    "modules_in_cycles": ("modules in cycles", ",.0f"),
    "mean_complexity": ("mean complexity", ".1f"),
    "max_complexity": ("max complexity", ",.0f"),
    "gated_share": ("acting tools gated", ".0%"),
}


class Figure(NamedTuple):
    title: str
    values: Pair[float | None]
    a: str
    b: str
    difference: str


class Listing(NamedTuple):
    title: str
    items: list[str]


def headline(comparison: Comparison) -> str:
    if (changes := comparison.changes) is None:
        both = sum(bool(pair.a and pair.b) for pair in comparison.tools)
        a, b = sum(not pair.b for pair in comparison.tools), sum(not pair.a for pair in comparison.tools)
        tools = f" Tools: {both} in both, {a} only in A, {b} only in B." * bool(comparison.tools)
        return f"Two different trees.{tools}"
    tally = {
        "added": len(changes.modules.added),
        "removed": len(changes.modules.removed),
        "moved": len(changes.moved),
        "edited": len(changes.edited),
    }
    modules = ", ".join(f"{number:,} {verb}" for verb, number in tally.items() if number) or "none changed"
    worse = counted(len(changes.regressions), "regression") if changes.regressions else "No regressions"
    return f"{worse} from A to B. Modules: {modules}."


def figures(comparison: Comparison) -> list[Figure]:
    known = [(*_FIGURES[name], comparison.metrics[name]) for name in _FIGURES if name in comparison.metrics]
    rows = [_figure(*entry) for entry in known if entry[2] != Pair(None, None)]
    if comparison.counting == "paper":
        rows = [row._replace(title="non-blank lines") if row.title == "lines of code" else row for row in rows]
    a, b = comparison.a.findings, comparison.b.findings
    return rows + [_figure(f"lint {name}s", ",.0f", Pair(a[name], b[name])) for name in ("error", "warning")]


def _figure(title: str, style: str, values: Pair[float | None]) -> Figure:
    a, b = ("-" if value is None else format(value, style) for value in (values.a, values.b))
    if values.a is None or values.b is None or a == b:
        return Figure(title, values, a, b, "")
    # The difference of the figures as shown, so that each row adds up.
    shown_a, shown_b = (float(text.replace(",", "").rstrip("%")) for text in (a, b))
    change = f"{shown_b - shown_a:+.0f} pt" if style.endswith("%") else format(shown_b - shown_a, "+" + style)
    return Figure(title, values, a, b, change)


def whereabouts(footprint: Footprint | None) -> str:
    if footprint is None:
        return "not measured"
    if not footprint.lines:
        return no_code(footprint.framework)
    homes = list(map(place, footprint.homes))
    home = f"home{'s' * (len(homes) > 1)} {', '.join(homes)}" if homes else "no home"
    copies = f"; {counted(footprint.copies, 'copy', 'copies')}" if footprint.copies else ""
    return f"{home}; done in {counted(len(footprint.lines), 'module')}{copies}"


def features(comparison: Comparison) -> dict[str, Pair[str]]:
    """Each concern, the context strategy and the gates, in words for either side."""
    strategy, gates = comparison.context_strategy, comparison.gates
    return {name: Pair(whereabouts(pair.a), whereabouts(pair.b)) for name, pair in comparison.concerns.items()} | {
        "context strategy": Pair(*(", ".join(names) or "none found" for names in (strategy.a, strategy.b))),
        "gates": Pair(_gates(gates.a), _gates(gates.b)),
    }


def alike(words: Pair[str]) -> bool:
    """Whether the two sides differ in line numbers at most."""
    return re.sub(r":\d+", "", words.a) == re.sub(r":\d+", "", words.b)


def _gates(gates: Sequence[Site]) -> str:
    return listed([f"{gate.function} ({place(gate)})".lstrip() for gate in gates], 2) or "none found"


def tool_standing(tool: ComparedTool) -> str:
    return standing(tool.verdict, tool.worst.model_chosen if tool.worst else None)


def differs(pair: ToolPair) -> bool:
    return pair.a is not None and pair.b is not None and tool_standing(pair.a) != tool_standing(pair.b)


def explanation(tool: ComparedTool) -> str:
    """Why the tool has its verdict, and where."""
    if tool.worst and tool.verdict in ("gated", "ungated"):
        where = place(tool.worst.effect)
        at = "" if where in tool.reason.replace(";", " ").split() else f" at {where}"
        return f"{deed(tool.worst.kind, tool.worst.model_chosen)}{at}; {tool.reason}"
    return tool.reason if tool.verdict == "unknown" else f"{tool.reason} ({place(tool)})"


def tool_listings(comparison: Comparison, most: int) -> list[Listing]:
    """Up to `most` differing tools have their reasons. Any other line names up to `most` tools of one standing."""
    groups: dict[str, dict[str, list[str]]] = {
        title: defaultdict(list) for title in ("only in A", "only in B", "in both")
    }
    differing = []
    for pair in comparison.tools:
        if (a := pair.a) and (b := pair.b):
            name = a.name if a.name == b.name else f"{a.name} = {b.name}"
            if differs(pair):
                sides = (("A", a), ("B", b))
                differing.append([f"{t.name} in {side} is {tool_standing(t)}: {explanation(t)}" for side, t in sides])
            else:
                groups["in both"][tool_standing(a)].append(name)
        elif tool := pair.a or pair.b:
            groups["only in A" if pair.a else "only in B"][tool_standing(tool)].append(tool.name)
    listings = [Listing("differs", lines) for lines in differing[:most]]
    if differing[most:]:
        listings.append(Listing("differs", [f"{len(differing) - most:,} more, listed by --format json or html"]))
    return listings + [
        Listing(title, [f"{name}: {listed(by_standing[name], most)}" for name in STANDINGS if name in by_standing])
        for title, by_standing in groups.items()
        if by_standing
    ]


def regressions(changes: Changes) -> list[str]:
    return [f"{worse.path}{f':{worse.line}' if worse.line else ''} {worse.message}" for worse in changes.regressions]


def change_listings(changes: Changes) -> list[Listing]:
    """New findings that are listed as regressions are not repeated."""
    regressed = {(worse.path, worse.line) for worse in changes.regressions}
    others = [new for new in changes.findings.added if new.severity == "note" or (new.path, new.line) not in regressed]
    listings = [
        Listing("new modules", list(changes.modules.added)),
        Listing("removed modules", list(changes.modules.removed)),
        Listing("moved modules", [f"{old} to {new}" for old, new in changes.moved.items()]),
        Listing("new imports", list(map(_edge, changes.edges.added))),
        Listing("removed imports", list(map(_edge, changes.edges.removed))),
        Listing("new cycles", [listed(cycle, 6) for cycle in changes.cycles.added]),
        Listing("removed cycles", [listed(cycle, 6) for cycle in changes.cycles.removed]),
        Listing("other new findings" if regressed else "new findings", list(map(_finding, others))),
        Listing("removed findings", list(map(_finding, changes.findings.removed))),
    ]
    return [listing for listing in listings if listing.items]


def place(where: Site | Finding | ComparedTool) -> str:
    return f"{where.path}:{where.line}"


def _edge(edge: Edge) -> str:
    return f"{edge.source}:{edge.line} imports {edge.target}" + f" ({edge.kind})" * (edge.kind != "load")


def _finding(finding: Finding) -> str:
    return f"{place(finding)} {finding.severity}: {finding.message} [{finding.rule}]"
