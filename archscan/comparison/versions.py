"""What changed between two versions of one tree, and which of it is for the worse."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from archscan.comparison.matching import match
from archscan.model.backing import named_tools
from archscan.model.comparison import Changes, Delta, Regression, ToolPair
from archscan.model.findings import SEVERITIES, Finding
from archscan.model.scan import Edge, Scan

_CYCLE_RULE, _TOOL_RULE, _SYNTAX_RULE = "import-cycle", "ungated-tool", "syntax-error"

_ONE_SITE_PER_COPY = ("duplicate-helper", "scattered-concern")
_NUMBER = re.compile(r"(?<![\w.])\d[\d,.]*")
_PATH = re.compile(r"[\w./-]+\.\w+")


def changes(a: Scan, b: Scan, became: Mapping[str, str], tools: Sequence[ToolPair]) -> Changes:
    digests = {became[module.path]: module.digest for module in a.modules if module.path in became}
    cycles, findings = _cycles(a, b, became), _findings(a, b, became)
    worse = [*_lost_gates(tools), *_new_cycles(b, cycles.added)]
    worse += _new_findings(a, findings.added, worse)
    worse += _new_problems(a, b, became, findings.added)
    return Changes(
        modules=Delta(
            tuple(module.path for module in b.modules if module.path not in digests),
            tuple(module.path for module in a.modules if module.path not in became),
        ),
        moved={old: new for old, new in sorted(became.items()) if old != new},
        edited=tuple(module.path for module in b.modules if digests.get(module.path, module.digest) != module.digest),
        edges=_edges(a, b, became),
        cycles=cycles,
        findings=findings,
        regressions=tuple(worse),
    )


def _edges(a: Scan, b: Scan, became: Mapping[str, str]) -> Delta[Edge]:
    before = [(became.get(edge.source), became.get(edge.target), edge.kind) for edge in a.edges]
    old, new = set(before), {(edge.source, edge.target, edge.kind) for edge in b.edges}
    return Delta(
        tuple(edge for edge in b.edges if (edge.source, edge.target, edge.kind) not in old),
        tuple(edge for edge, key in zip(a.edges, before, strict=True) if key not in new),
    )


def _cycles(a: Scan, b: Scan, became: Mapping[str, str]) -> Delta[tuple[str, ...]]:
    """A cycle is new if it joins modules that no cycle joined before, and removed if no part of it is left."""
    before = [{became.get(path) for path in cycle} for cycle in a.cycles]
    return Delta(
        tuple(cycle for cycle in b.cycles if not any(old.issuperset(cycle) for old in before)),
        tuple(
            cycle
            for cycle, old in zip(a.cycles, before, strict=True)
            if all(len(old.intersection(new)) < 2 for new in b.cycles)
        ),
    )


def _lost_gates(tools: Sequence[ToolPair]) -> Iterator[Regression]:
    for pair in tools:
        if pair.a and pair.b and pair.a.verdict == "gated" and pair.b.verdict in ("ungated", "unknown"):
            message = f"tool {pair.b.name!r} was gated and is now {pair.b.verdict}"
            if pair.b.verdict == "ungated" and (way := pair.b.worst):
                message += " for what the model chooses" if way.model_chosen else " for a fixed helper"
            yield Regression(kind="tool", path=pair.b.path, line=pair.b.line, message=message)


def _new_cycles(b: Scan, cycles: Sequence[tuple[str, ...]]) -> Iterator[Regression]:
    """Only those that lint reports: a language or the user's settings may allow cycles."""
    for cycle in cycles:
        for finding in b.findings:
            if finding.rule == _CYCLE_RULE and finding.path in cycle:
                yield Regression(kind="cycle", path=finding.path, line=finding.line, message=finding.message)


def _new_findings(a: Scan, findings: Sequence[Finding], reported: Sequence[Regression]) -> list[Regression]:
    tools = {(_TOOL_RULE, worse.path, worse.line) for worse in reported if worse.kind == "tool"}
    # A finding on several tools takes another form as they are mended.
    old = {(each.rule, name) for each in a.findings if each.severity != "note" for name in named_tools(each)}
    return [
        Regression(kind="finding", path=new.path, line=new.line, message=f"{new.message} [{new.rule}]")
        for new in findings
        if new.severity != "note" and new.rule != _CYCLE_RULE and (new.rule, new.path, new.line) not in tools
        if not named_tools(new) or not old.issuperset((new.rule, name) for name in named_tools(new))
    ]


def _new_problems(a: Scan, b: Scan, became: Mapping[str, str], findings: Sequence[Finding]) -> list[Regression]:
    """A file that can no longer be read hides its findings, which must not pass for progress."""
    known = {became.get(problem.path, problem.path) for problem in a.problems}
    known |= {finding.path for finding in findings if finding.rule == _SYNTAX_RULE}
    return [
        Regression(kind="problem", path=problem.path, line=None, message=problem.message)
        for problem in b.problems
        if problem.path not in known
    ]


class _Traits(NamedTuple):
    """What stays of a finding when lines shift and files move, in B's paths."""

    finding: Finding
    path: str
    function: str
    wording: str
    subject: str


def _findings(a: Scan, b: Scan, became: Mapping[str, str]) -> Delta[Finding]:
    """Tells new findings from those that only moved."""
    pairs, gone, fresh = match(
        _traits(a, became),
        _traits(b, {}),
        [
            lambda t: (t.finding.rule, t.subject) if t.subject else None,
            lambda t: (t.finding.rule, t.path, t.function, t.wording, t.finding.line),
            lambda t: (t.finding.rule, t.path, t.function, t.wording),
            lambda t: (t.finding.rule, t.function, t.wording) if t.function else None,  # Its function moved.
            lambda t: (t.finding.rule, t.path, t.wording.replace(t.function.rpartition(".")[2] + "()", "")),  # Renamed.
        ],
    )
    added = {t.finding for t in fresh} | {new.finding for old, new in pairs if _is_worse(old.finding, new.finding)}
    return Delta(tuple(finding for finding in b.findings if finding in added), tuple(t.finding for t in gone))


def _is_worse(old: Finding, new: Finding) -> bool:
    if new.rule in _ONE_SITE_PER_COPY and len(new.evidence) > len(old.evidence):
        return True
    return SEVERITIES.index(new.severity) < SEVERITIES.index(old.severity)


def _traits(scan: Scan, became: Mapping[str, str]) -> list[_Traits]:
    starts: dict[str, list[tuple[int, str]]] = defaultdict(lambda: [(-1, "")])
    for function in sorted(scan.functions, key=lambda function: function.line):
        starts[function.path].append((function.line, function.name))

    def function_at(finding: Finding) -> str:
        functions = starts[finding.path]
        return functions[bisect_right(functions, finding.line, key=lambda start: start[0]) - 1][1]

    def in_new_paths(text: str) -> str:
        return _PATH.sub(lambda found: became.get(found[0], found[0]), text)

    return [
        _Traits(
            finding,
            became.get(finding.path, finding.path),
            function_at(finding),
            _NUMBER.sub("#", in_new_paths(finding.message)),
            in_new_paths(finding.subject),
        )
        for finding in scan.findings
    ]
