"""The first screen: what a newcomer to the tree needs, in about 45 lines."""

import heapq
from collections import Counter

from archscan.model.backing import findings_of, gravest, tool_findings
from archscan.model.concerns import Concern
from archscan.model.scan import LeftOut, Scan
from archscan.model.text import counted, listed
from archscan.report.page import Page
from archscan.report.published import placings, positions, published, table_notes
from archscan.report.wording import finding_groups, no_code, percent, tools_by_standing

_FEW = 3


def write_screen(page: Page, scan: Scan) -> None:
    languages = sorted(scan.languages.items(), key=lambda item: -item[1].loc)
    shares = ", ".join(f"{name} {size.loc:,}" if len(languages) > 1 else name for name, size in languages)
    lines = "non-blank line" if scan.counting == "paper" else "line"
    size = counted(scan.summary.loc, lines) + ("" if scan.counting == "paper" else " of code")
    page.title = f"{scan.name}: {size} in {counted(scan.summary.modules, 'module')}" + f" ({shares})" * bool(shares)
    for write in (_size, _wiring, _complexity, _concerns, _among_others, _findings, _gaps):
        write(page, scan)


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
            share = percent(summary.largest_module_share or 0)
            page.row("largest", f"{module.path}, {counted(module.loc or 0, 'line')}, {share} of the code")
    if (measured := scan.metrics.get("halstead_modules")) is not None:
        volume, index = scan.metrics["halstead_volume"], scan.metrics["maintainability"]
        figures = f"volume {volume:,.0f}, mean maintainability index {index:.0f}" if measured else "unknown"
        page.row("Halstead", f"{figures} (radon could read {measured:,.0f} of {counted(summary.modules, 'module')})")


def _wiring(page: Page, scan: Scan) -> None:
    page.section("Wiring")
    cost = scan.metrics.get("propagation_cost")
    reach = f"; propagation cost {percent(cost or 0)} (the mean reach of a change)"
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
    page.section("Concerns", "static evidence, which --concern NAME and --tools show")
    for name, concern in scan.concerns.items():
        strategy = f"; by {', '.join(scan.context_strategy)}" if name == "context" and scan.context_strategy else ""
        page.row(name, _whereabouts(concern) + strategy)
    page.row("tools", tools_in_brief(scan), alert=gravest(tool_findings(scan, *scan.tools)) == "error")


def _among_others(page: Page, scan: Scan) -> None:
    if found := positions(scan):
        page.section(f"Among {len(published())} published harnesses")
        for position in found:
            page.row(position.label, position.sentence)
    elif scan.counting == "paper" and (placed := placings(scan)):
        page.section("Among Doc2Harness's models", table_notes()["caveat"])
        for placing in placed:
            page.row(placing.label, f"{placing.value:,}{placing.unit} {placing.title}, {placing.standing}")


def _whereabouts(concern: Concern) -> str:
    if not concern.sites:
        return no_code(concern.framework)
    first = {site.path: f"{site.path}:{site.line}" for site in reversed(concern.sites)}
    homes = [first.get(path, path) for path in concern.homes]
    modules = counted(len(concern.modules), "module")
    if homes:
        text = f"home{'s' * (len(homes) > 1)} {', '.join(homes)}; done in {modules}"
    else:
        text = f"no home; done in {modules}, such as {first[concern.sites[0].path]}"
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
    for standing, tools in tools_by_standing(scan).items():
        verdict, _, kind = standing.partition(", ")
        names = f" ({kind + ': ' if kind else ''}{listed((tool.name for tool in tools), 3)})" * (verdict == "ungated")
        parts.append(f"{len(tools)} {verdict}{names}")
    unchecked = not scan.gates and any(tool.verdict == "ungated" for tool in scan.tools)
    return ", ".join(parts) + ("; no permission check found on their way" if unchecked else "")


def _findings(page: Page, scan: Scan) -> None:
    if not scan.findings:
        return
    severities = Counter(finding.severity for finding in scan.findings)
    tally = ", ".join(counted(severities[name], name) for name in ("error", "warning", "note") if severities[name])
    page.section("Fix first", f"{tally}; archscan lint lists them all")
    for (first, *others), leads in finding_groups(scan, _FEW):
        if leads:
            more = f" (+{len(others)} more)" * bool(others)
            text = f"{first.path}:{first.line} {first.message} [{first.rule}]{more}"
            page.row(first.severity, text, alert=first.severity == "error")


def _gaps(page: Page, scan: Scan) -> None:
    page.section("Not covered")
    by_reason: dict[str, list[LeftOut]] = {}
    for entry in scan.left_out:
        by_reason.setdefault(entry.reason, []).append(entry)
    page.row("left out", "; ".join(_left_out(reason, entries) for reason, entries in by_reason.items()) or "nothing")
    broken = gravest(findings_of(scan, "syntax-error")) == "error"
    page.rows("problems", (f"{problem.path}: {problem.message}" for problem in scan.problems[:_FEW]), alert=broken)
    if len(scan.problems) > _FEW:
        page.row("", f"and {len(scan.problems) - _FEW:,} more, listed by --format json")
    if share := scan.metrics.get("unresolved_call_share"):
        page.row("calls", f"{percent(share)} could not be followed to their target")
    for note in scan.notes:
        page.row("note", note)


def _left_out(reason: str, entries: list[LeftOut]) -> str:
    largest = max(entries, key=lambda entry: entry.bytes or 0)
    files, size = sum(entry.files or 0 for entry in entries), sum(entry.bytes or 0 for entry in entries)
    where = largest.path + (", ..." if len(entries) > 1 else "")
    if reason.endswith("is not read"):
        return f"{reason} ({counted(files, 'file')}, {-(-size // 1000):,} kB)"
    return f"{reason} ({counted(files, 'file')}: {where})" if files > 1 else f"{reason} ({where})"
