"""Tells new findings from those that only moved."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from archscan.comparison.matching import match
from archscan.model.comparison import Delta
from archscan.model.findings import SEVERITIES, Finding
from archscan.model.scan import Scan

_ONE_SITE_PER_COPY = ("duplicate-helper", "scattered-concern")
_NUMBER = re.compile(r"(?<![\w.])\d[\d,.]*")
_PATH = re.compile(r"[\w./-]+\.\w+")


class _Traits(NamedTuple):
    """What stays of a finding when lines shift and files move, in B's paths."""

    finding: Finding
    path: str
    function: str
    wording: str
    subject: str


def findings_delta(a: Scan, b: Scan, became: Mapping[str, str]) -> Delta[Finding]:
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
