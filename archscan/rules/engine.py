"""Runs rules, and ranks what they find."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from archscan.flow.cells import deep_recursion
from archscan.link.analysis import Analysis
from archscan.model.findings import SEVERITIES, Finding
from archscan.model.scan import Scan
from archscan.rules.catalogue import GROUPS, RULES
from archscan.rules.queries import Harness
from archscan.rules.reach import unloaded
from archscan.rules.reading import is_aside
from archscan.rules.rule import Hit, Rule
from archscan.rules.suppression import is_silenced

_RANKS = {name: rank for rank, name in enumerate(RULES)}
_AFTER_SYNTAX = 0.5  # What a benchmark's gate would reject comes right after what cannot be compiled.
_HARM_AS_THEY_RUN = {rule for group in ("Unsafe", "Loses work", "Seen in the field") for rule in GROUPS[group]}


class Findings(NamedTuple):
    open: tuple[Finding, ...]
    suppressed: tuple[Finding, ...]


def is_lone_file(analysis: Analysis) -> bool:
    """Whether the user gave one file, whose neighbours were never listed."""
    return len(analysis.tree.files) == 1 and analysis.tree.real_names.keys() == analysis.tree.files.keys()


def run_rules(analysis: Analysis, scan: Scan, names: Collection[str], others: Iterable[Finding] = ()) -> Findings:
    """The findings of the rules in `names`, ranked together with `others`."""
    found, harness = list(others), Harness(analysis, scan)
    for rule in RULES.values():
        if rule.name in names and not (rule.whole_tree and is_lone_file(analysis)):
            with deep_recursion():
                hits = list(rule.check(harness))
            if rule in _HARM_AS_THEY_RUN:
                hits = [hit._replace(severity="note") if _is_idle(harness, hit.path) else hit for hit in hits]
            hits.sort(key=lambda hit: (-hit.weight, hit.path, hit.line, hit.message))
            found += _distinct(_finding(rule, hit) for hit in hits)
    found.sort(key=lambda finding: (SEVERITIES.index(finding.severity), _RANKS.get(finding.rule, _AFTER_SYNTAX)))
    split: dict[bool, list[Finding]] = {False: [], True: []}
    for finding in found:
        split[is_silenced(analysis, finding.rule, finding.path, finding.line)].append(finding)
    return Findings(tuple(split[False]), tuple(split[True]))


def _is_idle(harness: Harness, path: str) -> bool:
    """Whether it is no part of the running program. A tool is, however it comes to be loaded."""
    if any(tool.path == path for tool in harness.scan.tools):
        return False
    return is_aside(harness.analysis.tree, path) or harness.analysis.shared(unloaded).get(path) == ""


def _distinct(findings: Iterable[Finding]) -> Iterable[Finding]:
    """Two like calls on one line are one fault."""
    return {(finding.path, finding.line, finding.message): finding for finding in findings}.values()


def _finding(rule: Rule, hit: Hit) -> Finding:
    return Finding(
        rule=rule.name,
        severity=hit.severity or rule.severity,
        path=hit.path,
        line=hit.line,
        message=hit.message,
        remedy=hit.remedy,
        evidence=hit.evidence,
        subject=hit.subject,
    )
