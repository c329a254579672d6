"""The first screen: what a newcomer to the tree needs, in about 40 lines."""

import heapq
from collections import Counter
from collections.abc import Sequence

from archscan.model.concerns import Concern
from archscan.model.scan import LeftOut, Scan
from archscan.model.text import counted
from archscan.model.tools import Tool
from archscan.report.page import Page
from archscan.report.paper import paper_standing

_FEW = 3


def write_screen(page: Page, scan: Scan) -> None:
    languages = sorted(scan.languages.items(), key=lambda item: -item[1].loc)
    shares = ", ".join(f"{name} {size.loc:,}" if len(languages) > 1 else name for name, size in languages)
    lines = "non-blank line" if scan.counting == "paper" else "line"
    size = counted(scan.summary.loc, lines) + ("" if scan.counting == "paper" else " of code")
    page.title(f"{scan.name}: {size} in {counted(scan.summary.modules, 'module')}" + f" ({shares})" * bool(shares))
    for write in (_size, _wiring, _complexity, _concerns, _findings, _gaps):
        write(page, scan)


def some(items: Sequence[str], most: int = _FEW) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def _percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.01 else f"{share:.0%}"


def _size(page: Page, scan: Scan) -> None:
    summary = scan.summary
    page.section("Size")
    if summary.lines_per_module is None:
        page.row("per module", "unknown: no file could be measured")
        return
    mean = counted(round(summary.lines_per_module), "line")
    page.row("per module", f"{mean} on average, median {summary.median_module_lines:,.0f}")
    for module in scan.modules:
        if module.path == summary.largest_module:
            share = _percent(summary.largest_module_share or 0)
            page.row("largest", f"{module.path}, {counted(module.loc or 0, 'line')}, {share} of the code")
    if standing := paper_standing(scan):
        page.row("paper", standing)
    if (measured := scan.metrics.get("halstead_modules")) is not None:
        volume, index = scan.metrics["halstead_volume"], scan.metrics["maintainability"]
        figures = f"volume {volume:,.0f}, mean maintainability index {index:.0f}" if measured else "unknown"
        page.row("Halstead", f"{figures} (radon could read {measured:,.0f} of {counted(summary.modules, 'module')})")


def _wiring(page: Page, scan: Scan) -> None:
    page.section("Wiring")
    cost = scan.metrics.get("propagation_cost")
    reach = f"; propagation cost {_percent(cost or 0)} (the mean reach of a change)"
    page.row("imports", f"{len(scan.edges):,}{reach}" if scan.edges else "none between modules")
    if scan.cycles:
        largest = max(map(frozenset, scan.cycles), key=len)
        first = next((e for e in scan.edges if e.kind == "load" and e.source in largest and e.target in largest), None)
        where = f": {first.source}:{first.line} imports {first.target}" if first else ""
        size = "of" if len(scan.cycles) == 1 else "the largest of"
        page.row("cycles", f"{len(scan.cycles)} at load time, {size} {len(largest)} modules{where}")
    else:
        page.row("cycles", "none at load time")
    popular = heapq.nsmallest(_FEW, (m for m in scan.modules if m.fan_in), key=lambda m: (-m.fan_in, m.path))
    if popular:
        first_used, *others = popular
        uses = (f"{module.path} ({module.fan_in})" for module in others)
        page.row("most used", ", ".join([f"{first_used.path} ({counted(first_used.fan_in, 'importer')})", *uses]))


def _complexity(page: Page, scan: Scan) -> None:
    worst = heapq.nsmallest(_FEW, scan.functions, key=lambda function: -function.complexity)
    extent = f"cyclomatic complexity, of {counted(len(scan.functions), 'function')}"
    page.section("Most complex", extent if worst else "no functions found")
    for function in worst:
        page.row(str(function.complexity), f"{function.path}:{function.line} {function.name}")


def _concerns(page: Page, scan: Scan) -> None:
    page.section("Concerns", "--concern NAME and --tools give the evidence")
    for name, concern in scan.concerns.items():
        strategy = f"; by {', '.join(scan.context_strategy)}" if name == "context" and scan.context_strategy else ""
        page.row(name, _whereabouts(concern) + strategy)
    page.row("tools", tools_in_brief(scan), alert=any(tool.verdict == "ungated" for tool in scan.tools))


def _whereabouts(concern: Concern) -> str:
    if not concern.sites:
        return "no code for it found"
    site = next((site for site in concern.sites if site.path in concern.homes[:1]), concern.sites[0])
    place = f"{site.path}:{site.line}"
    modules = counted(len(concern.modules), "module")
    text = f"home {place}; done in {modules}" if concern.homes else f"no home; done in {modules}, such as {place}"
    return text + _copies(concern)


def _copies(concern: Concern) -> str:
    """Functions that do one job often have many names, so a name is given only where most of them bear it."""
    group = max(concern.duplicates, key=len, default=())
    if not group:
        return ""
    name, bearers = Counter(copy.rpartition(":")[2] for copy in group).most_common(1)[0]
    return f"; {len(group)} similar functions" + (f" ({name})" if 2 * bearers > len(group) else "")


def tools_in_brief(scan: Scan) -> str:
    if not scan.tools:
        return "none recognised, so no gate was judged"
    parts = []
    for verdict in ("gated", "ungated", "unknown", "no-effect"):
        if tools := [tool for tool in scan.tools if tool.verdict == verdict]:
            parts.append(f"{len(tools)} {verdict}" + (f" ({_ungated(tools)})" if verdict == "ungated" else ""))
    unchecked = not scan.gates and any(tool.verdict == "ungated" for tool in scan.tools)
    return ", ".join(parts) + ("; no permission check found on their way" if unchecked else "")


def _ungated(tools: Sequence[Tool]) -> str:
    """A search tool that starts its own helper is a smaller matter than a shell, so the latter comes first."""
    steered = [tool.name for tool in tools if not tool.traces or tool.traces[0].model_chosen]
    fixed = [tool.name for tool in tools if tool.name not in steered]
    return some(steered + fixed) + ("" if steered else "; fixed helpers only")


def _findings(page: Page, scan: Scan) -> None:
    if not scan.findings:
        return
    severities = Counter(finding.severity for finding in scan.findings)
    tally = ", ".join(counted(severities[name], name) for name in ("error", "warning", "note") if severities[name])
    page.section("Fix first", f"{tally}; archscan lint lists them all")
    first_of_rule = {finding.rule: finding for finding in reversed(scan.findings)}
    repeats = Counter(finding.rule for finding in scan.findings)
    for rule in list(repeats)[:_FEW]:
        finding = first_of_rule[rule]
        more = f" (+{repeats[rule] - 1} more)" if repeats[rule] > 1 else ""
        text = f"{finding.path}:{finding.line} {finding.message} [{rule}]{more}"
        page.row(finding.severity, text, alert=finding.severity == "error")


def _gaps(page: Page, scan: Scan) -> None:
    page.section("Not covered")
    by_reason: dict[str, list[LeftOut]] = {}
    for entry in scan.left_out:
        by_reason.setdefault(entry.reason, []).append(entry)
    page.row("left out", "; ".join(_left_out(reason, entries) for reason, entries in by_reason.items()) or "nothing")
    for number, problem in enumerate(scan.problems[:_FEW]):
        page.row("" if number else "problems", f"{problem.path}: {problem.message}", alert=True)
    if len(scan.problems) > _FEW:
        page.row("", f"and {len(scan.problems) - _FEW:,} more, listed by --format json")
    if share := scan.metrics.get("unresolved_call_share"):
        page.row("calls", f"{_percent(share)} could not be followed to their target")
    for note in scan.notes:
        page.row("note", note)


def _left_out(reason: str, entries: list[LeftOut]) -> str:
    largest = max(entries, key=lambda entry: entry.bytes or 0)
    files, size = sum(entry.files or 0 for entry in entries), sum(entry.bytes or 0 for entry in entries)
    where = largest.path + (", ..." if len(entries) > 1 else "")
    if reason.endswith("is not read"):
        return f"{reason} ({counted(files, 'file')}, {-(-size // 1000):,} kB)"
    return f"{reason} ({counted(files, 'file')}: {where})" if files > 1 else f"{reason} ({where})"
