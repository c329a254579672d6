"""The statements on a scan's page that open their evidence."""

from collections.abc import Iterable
from typing import NamedTuple

from archscan.model.evidence import Site
from archscan.model.findings import Finding
from archscan.model.tools import Tool, Trace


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
    """Numbers the claims, so that a button can name one."""

    def __init__(self) -> None:
        self._numbers: dict[Claim, int] = {}

    def add(self, title: str, text: str, entries: Iterable[Entry]) -> int | None:
        """None if there is no evidence to open."""
        claim = Claim(title, text, tuple(dict.fromkeys(entries)))
        return self._numbers.setdefault(claim, len(self._numbers)) if claim.entries else None

    def all(self) -> list[Claim]:
        return list(self._numbers)


def at(site: Site, role: str = "") -> Entry:
    return Entry(site.path, site.line, ": ".join(filter(None, [role, site.function])), site.why)


def finding_entry(finding: Finding, *, with_remedy: bool) -> Entry:
    note = f"{finding.message.rstrip('.')}. {finding.remedy}" if with_remedy and finding.remedy else finding.message
    elsewhere = (site for site in finding.evidence if (site.path, site.line) != (finding.path, finding.line))
    return Entry(finding.path, finding.line, f"{finding.severity}: {finding.rule}", note, tuple(map(at, elsewhere)))


def trace_rank(trace: Trace) -> tuple[bool, bool, bool]:
    """Unchecked ways come first, then those that the model steers, then processes."""
    return trace.check is not None, not trace.model_chosen, trace.kind != "process"


def tool_entries(tool: Tool) -> list[Entry]:
    """The tool's definition, then each way to an effect in the order that it runs, then what befalls its path."""
    entries = [Entry(tool.path, tool.line, f"tool: {tool.name}")]
    for trace in sorted(tool.traces, key=trace_rank):
        steps = [
            ("dispatcher", trace.dispatcher),
            ("check", trace.check),
            *(("on the way", site) for site in trace.via),
        ]
        effect = f"{trace.kind} effect" + " with no check" * (trace.check is None)
        entries += [at(site, role) for role, site in [*steps, (effect, trace.effect)] if site]
    if path := tool.confinement:
        use = "uses the path" + ", not confined to a root" * (not path.confined)
        steps = [("resolves the path", path.resolver), ("confines the path", path.check), (use, path.use)]
        entries += [at(site, role) for role, site in steps if site]
    return entries
