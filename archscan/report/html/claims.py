"""The statements on a scan's page that open their evidence."""

import re
from collections.abc import Container, Iterable
from typing import NamedTuple

from archscan.model.backing import places_named, worst_first
from archscan.model.evidence import Site
from archscan.model.findings import Finding
from archscan.model.text import counted
from archscan.model.tools import Tool, Trace
from archscan.report.wording import deed, unlisted_ways


class Entry(NamedTuple):
    """One place in the source. The page's script reads these by position."""

    path: str
    line: int
    label: str
    note: str = ""
    support: tuple["Entry", ...] = ()


class Claim(NamedTuple):
    title: str
    text: str
    entries: tuple[Entry, ...]


class Claims:
    """Names each claim after its title, so that a link to it also holds in a later report."""

    def __init__(self) -> None:
        self.by_key: dict[str, Claim] = {}

    def add(self, title: str, text: str, entries: Iterable[Entry]) -> str | None:
        """None if there is no evidence to open."""
        claim = Claim(title, text, tuple(dict.fromkeys(entries)))
        if not claim.entries:
            return None
        key = re.sub(r"[^a-z0-9./]+", "-", title.lower()).strip("-") or "claim"
        while self.by_key.setdefault(key, claim) != claim:
            key += "_"
        return key


def at(site: Site, role: str = "") -> Entry:
    return Entry(site.path, site.line, ": ".join(filter(None, [role, site.function])), site.why)


def finding_entry(finding: Finding, *, with_remedy: bool) -> Entry:
    note = f"{finding.message.rstrip('.')}. {finding.remedy}" if with_remedy and finding.remedy else finding.message
    elsewhere = (site for site in finding.evidence if (site.path, site.line) != (finding.path, finding.line))
    return Entry(finding.path, finding.line, f"{finding.severity}: {finding.rule}", note, tuple(map(at, elsewhere)))


def tool_claim(tool: Tool, standing: str, paths: Container[str], claims: Claims) -> str | None:
    """The worst way from its effect back, what decides the verdict, the other ways folded, then the tool's path."""
    ways = [_way(trace) for trace in worst_first(tool)]
    entries = [ways[0]._replace(label=f"worst way: {ways[0].label}" if ways[1:] else ways[0].label)] if ways else []
    shown = {(way.path, way.line) for way in ways[:1]}
    role = {"ungated": "why it is not stopped", "unknown": "not followed"}.get(tool.verdict, "check")
    entries += [Entry(*place, role) for place in places_named(tool.reason, paths) if place not in shown]
    entries += [Entry(mode.path, mode.line, "not asked", f"depending on {mode.why}") for mode in tool.modes]
    entries += [way._replace(label=f"another way: {way.label}") for way in ways[1:]]
    entries.append(Entry(tool.path, tool.line, f"tool: {tool.name}"))
    if path := tool.confinement:
        use = "uses the path" + ", not confined to a root" * (not path.confined)
        steps = [("resolves the path", path.resolver), ("confines the path", path.check), (use, path.use)]
        entries += [at(site, role) for role, site in steps if site]
    text = f"{standing.capitalize()}: {tool.reason}."
    if more := unlisted_ways(tool, 1) if ways else 0:
        listed = f", of which the scan kept {len(ways) - 1}" if unlisted_ways(tool, len(ways)) else ""
        number = "at least " * (tool.ways is None) + counted(more, "more way")
        text += f" Beside the worst, it has {number} to an effect{listed}."
    return claims.add(f"Tool {tool.name}", text, entries)


def _way(trace: Trace) -> Entry:
    steps = [("dispatcher", trace.dispatcher), ("check", trace.check), *(("on the way", site) for site in trace.via)]
    label = deed(trace.kind, trace.model_chosen) + (", after a check" if trace.check else ", with no check")
    effect = trace.effect
    return Entry(effect.path, effect.line, label, effect.why, tuple(at(site, role) for role, site in steps if site))
