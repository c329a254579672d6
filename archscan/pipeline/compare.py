"""From two Scans to a Comparison."""

from collections import Counter

from archscan.comparison.lineage import are_versions, successors
from archscan.comparison.tools import pair_tools
from archscan.comparison.versions import changes
from archscan.model.comparison import ComparedTree, Comparison, Footprint, Pair
from archscan.model.concerns import Concern
from archscan.model.errors import UsageError
from archscan.model.evidence import Site
from archscan.model.findings import SEVERITIES
from archscan.model.scan import OUTDATED, Scan
from archscan.model.text import counted


def compare(a: Scan, b: Scan, *, versions: bool | None = None) -> Comparison:
    """Set two scans side by side. `versions` says whether B is a later A; None decides it from what they share."""
    if a.counting != b.counting:
        raise UsageError(
            f"{a.name} was counted by the {a.counting} rule and {b.name} by the {b.counting} rule, so their sizes "
            "cannot be compared. Scan both with the same --counting."
        )
    became = successors(a, b)
    tools = pair_tools(a, b)
    concerns = {
        name: Pair(_footprint(a.concerns.get(name)), _footprint(b.concerns.get(name)))
        for name in a.concerns | b.concerns
    }
    if versions is None:
        versions = are_versions(a, b, became)
    first, second = (
        scan.metrics | dict.fromkeys(scan.outdated_metrics() * (a.edition != b.edition)) for scan in (a, b)
    )
    return Comparison(
        a=_tree(a),
        b=_tree(b),
        counting=a.counting,
        metrics={name: Pair(first.get(name), second.get(name)) for name in first | second},
        concerns=concerns,
        context_strategy=Pair(a.context_strategy, b.context_strategy),
        tools=tools,
        gates=Pair(a.gates, b.gates),
        changes=changes(a, b, became, tools) if versions else None,
        notes=_notes(a, b),
    )


def _languages(scan: Scan) -> tuple[str, ...]:
    return tuple(sorted(scan.languages, key=lambda name: -scan.languages[name].loc))


def _tree(scan: Scan) -> ComparedTree:
    severities = Counter(finding.severity for finding in scan.findings)
    findings = {name: severities[name] for name in SEVERITIES}
    return ComparedTree(name=scan.name, digest=scan.digest, languages=_languages(scan), findings=findings)


def _footprint(concern: Concern | None) -> Footprint | None:
    if concern is None:
        return None
    first = {site.path: site for site in reversed(concern.sites)}
    lines = {path: concern.lines.get(path, 0) for path in concern.modules}
    return Footprint(
        homes=tuple(first.get(path) or Site(path, 1, "", "") for path in concern.homes),
        lines=dict(sorted(lines.items(), key=lambda item: -item[1])),
        duplicates=concern.duplicates,
        framework=concern.framework,
    )


def _notes(a: Scan, b: Scan) -> tuple[str, ...]:
    notes = []
    if _languages(a)[:1] != _languages(b)[:1]:
        notes.append(
            "The main languages differ. Lines, module sizes and findings depend on language as well as design."
        )
    if a.version != b.version:
        notes.append(f"A was scanned by archscan {a.version} and B by {b.version}, which may cause some differences.")
    for side, scan in (("A", a), ("B", b)):
        if a.edition != b.edition and scan.outdated_metrics():
            notes.append(f"The concern metrics and wiring ratios of {side} {OUTDATED}")
        if scan.problems:
            first = scan.problems[0]
            notes.append(f"{side} has {counted(len(scan.problems), 'problem')}, such as {first.path}: {first.message}.")
    for note in dict.fromkeys((*a.notes, *b.notes)):
        notes.append(("A: " if note not in b.notes else "B: " if note not in a.notes else "") + note)
    return tuple(notes)
