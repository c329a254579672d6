"""`--concern` and `--tools`: all the evidence for one concern, and each tool's way through its check to its effect."""

from collections import Counter

from archscan.model.backing import copy_groups, gravest, tool_findings, worst_first
from archscan.model.concerns import Concern, ErrorHandling
from archscan.model.scan import Scan
from archscan.model.text import counted
from archscan.model.tools import Confinement, Tool, Trace
from archscan.report.page import Page, place_of
from archscan.report.screen import tools_in_brief
from archscan.report.wording import STATIC_EVIDENCE, deed, no_code, tools_by_standing, unlisted_ways

_TRACES_SHOWN = 2


def write_concern(page: Page, scan: Scan, name: str) -> None:
    concern = scan.concerns[name]
    if concern.modules:
        extent = f"{counted(concern.functions, 'function')} in {counted(len(concern.modules), 'module')}"
        page.section(name.capitalize(), extent)
        _summary(page, scan, name)
    else:
        page.section(name.capitalize(), no_code(concern.framework))
    if name == "context":
        _strategies(page, scan)
    if name == "errors":
        _error_handling(page, scan.error_handling)
    _modules(page, scan, name)
    _duplicates(page, concern)


def _summary(page: Page, scan: Scan, name: str) -> None:
    concern = scan.concerns[name]
    weights = concern.weights()
    total = weights.total()
    homes = [f"{home}, {weights[home] / max(total, 1):.0%} of its sites" for home in concern.homes]
    page.rows("homes" if len(homes) > 1 else "home", homes or ["none: each module that needs it does it itself"])
    effective, scattering = (scan.metrics.get(f"{name}_{key}") for key in ("effective_modules", "scattering"))
    if effective is not None:
        degree = "" if scattering is None else f"; degree of scattering {scattering:.2f}"
        page.row("spread", f"{counted(total, 'site')}, as if spread evenly over {effective:.1f} modules{degree}")
    page.rows("bypass it", concern.bypassers)
    first = {site.path: f"{place_of(site)}: {site.why}" for site in reversed(concern.uses)}
    page.rows("only use it", (first.get(path, path) for path in concern.users))


def _strategies(page: Page, scan: Scan) -> None:
    framework = scan.concerns["context"].framework
    page.section("Strategy", "" if scan.context_evidence else no_code(framework) if framework else "none found")
    for evidence in scan.context_evidence:
        page.rows(evidence.strategy, (f"{place_of(site)}: {site.why}" for site in evidence.sites))
        if evidence.provider:
            page.row("", f"The state depends on the API of {evidence.provider}.")


def _error_handling(page: Page, handling: ErrorHandling) -> None:
    page.section("Handlers", f"{sum(handling.handlers.values()):,}, of which {handling.catch_alls:,} catch everything")
    page.row("outcomes", ", ".join(f"{number:,} {outcome}" for outcome, number in handling.handlers.items()))
    if handling.dispatch_protected:
        page.rows("tool dispatch", (f"protected at {place_of(site)}" for site in handling.dispatch_guards))
    elif handling.dispatch_protected is None:
        page.row("tool dispatch", "unknown: no dispatcher found")
    else:
        page.row("tool dispatch", "not protected: no handler catches whatever a tool raises")
    page.rows("retries", [place_of(site) for site in handling.retries] or ["none found"])
    page.rows("hide a failure", map(place_of, handling.swallowed))
    if handling.exceptions:
        page.section("Exception types", f"{len(handling.exceptions):,}, by what they derive from")
    for base, _ in Counter(kind.base for kind in handling.exceptions).most_common():
        kinds = (kind for kind in handling.exceptions if kind.base == base)
        page.rows(base or "nothing", (f"{kind.path}:{kind.line} {kind.name}" for kind in kinds))


def _modules(page: Page, scan: Scan, name: str) -> None:
    concern = scan.concerns[name]
    tangled = {module.path: [other for other in module.concerns if other != name] for module in scan.modules}
    path, weights = None, concern.weights()
    for site in concern.sites:
        if site.path != path:
            path = site.path
            others = [f"also holds {', '.join(tangled[path])}"] if tangled.get(path) else []
            home = ["home"] if path in concern.homes else []
            page.section(path, "; ".join([*home, counted(weights[path], "site"), *others]))
        page.row(f"line {site.line}", f"{site.function}: {site.why}" if site.function else site.why)


def _duplicates(page: Page, concern: Concern) -> None:
    if concern.duplicates:
        page.section("Duplicates", "functions that do the same job")
    for names, sites in zip(concern.duplicates, copy_groups(concern), strict=True):
        page.rows(
            f"{len(names)} versions", (place_of(s) if s.line else name for name, s in zip(names, sites, strict=True))
        )


def write_tools(page: Page, scan: Scan) -> None:
    if not scan.tools:
        page.title = f"{scan.name}: no tools found"
        page.section("", "Nothing in the tree was recognised as a tool offered to a model, so nothing was judged.")
        return
    page.title = f"{scan.name}: {counted(len(scan.tools), 'tool')}: {tools_in_brief(scan)}"
    page.section("", STATIC_EVIDENCE)
    for label, sites in (("dispatcher", scan.dispatchers), ("gate", scan.gates)):
        for site in sites:
            page.row(label, place_of(site))
        if not sites:
            page.row(label, "none found")
    plain = [tool for tool in scan.tools if tool.verdict == "no-effect" and not tool.confinement]
    for tools in tools_by_standing(scan).values():
        for tool in tools:
            if tool not in plain:
                _write_tool(page, scan, tool)
    if plain:
        page.section("No effect, and no path from the model")
        for tool in plain:
            page.row(tool.name, f"{tool.path}:{tool.line}")


def _write_tool(page: Page, scan: Scan, tool: Tool) -> None:
    page.section(tool.name, f"{tool.path}:{tool.line}")
    page.row(tool.verdict, tool.reason, alert=gravest(tool_findings(scan, tool)) == "error")
    page.rows("not asked", (f"depending on {mode.why}, at {place_of(mode)}" for mode in tool.modes))
    shown = worst_first(tool)[:_TRACES_SHOWN]
    for trace in shown:
        _write_trace(page, trace)
    if more := unlisted_ways(tool, len(shown)):
        page.row("and", f"{counted(more, 'more way')} to an effect")
    if tool.confinement:
        page.row("path", _confinement(tool.confinement))


def _write_trace(page: Page, trace: Trace) -> None:
    page.row("dispatcher", place_of(trace.dispatcher) if trace.dispatcher else "not found in this tree")
    page.row("  check", f"{place_of(trace.check)} {trace.check.why}" if trace.check else "none")
    if trace.via:
        page.row("  via", " > ".join(map(place_of, trace.via)))
    page.row("  effect", f"{place_of(trace.effect)} {trace.effect.why} ({deed(trace.kind, trace.model_chosen)})")


def _confinement(found: Confinement) -> str:
    resolved = f"resolved at {place_of(found.resolver)}" if found.resolver else "links not resolved"
    if found.confined and found.check:
        return f"{resolved}; confined at {place_of(found.check)}"
    if found.check:
        return f"{resolved}; tested at {place_of(found.check)}, but it can still lie outside at {place_of(found.use)}"
    skips = f"; skips {found.skips}, which other tools call" if found.skips else ""
    return f"{resolved}; not confined at {place_of(found.use)}{skips}"
