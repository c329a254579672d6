"""Tells new findings from those that only moved."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from archscan.comparison.matching import match
from archscan.model.comparison import Delta
from archscan.model.findings import Finding
from archscan.model.scan import Scan

_NUMBER = re.compile(r"(?<![\w.])\d[\d,.]*")
_PATH = re.compile(r"[\w./-]+\.\w+")


class _Traits(NamedTuple):
    """What stays of a finding when lines shift and files move, in B's paths."""

    finding: Finding
    path: str
    function: str
    wording: str
    files: frozenset[str]


def findings_delta(a: Scan, b: Scan, became: Mapping[str, str]) -> Delta[Finding]:
    _, gone, fresh = match(
        _traits(a, became),
        _traits(b, {}),
        [
            lambda t: (t.finding.rule, t.path, t.function, t.wording, t.finding.line),
            lambda t: (t.finding.rule, t.path, t.function, t.wording),
            lambda t: (t.finding.rule, t.path, t.wording),  # Its function was renamed.
            lambda t: (t.finding.rule, t.function, t.wording) if t.function else None,  # Or moved to another file.
        ],
    )
    # A finding about a set of files is reworded when the set shrinks, and that is no new fault.
    for new in [traits for traits in fresh if len(traits.files) > 1]:
        if old := next((t for t in gone if t.finding.rule == new.finding.rule and new.files < t.files), None):
            gone.remove(old)
            fresh.remove(new)
    return Delta(tuple(traits.finding for traits in fresh), tuple(traits.finding for traits in gone))


def _traits(scan: Scan, became: Mapping[str, str]) -> list[_Traits]:
    starts: dict[str, list[tuple[int, str]]] = defaultdict(lambda: [(-1, "")])
    for function in sorted(scan.functions, key=lambda function: function.line):
        starts[function.path].append((function.line, function.name))

    def function_at(finding: Finding) -> str:
        functions = starts[finding.path]
        return functions[bisect_right(functions, finding.line, key=lambda start: start[0]) - 1][1]

    return [
        _Traits(
            finding,
            became.get(finding.path, finding.path),
            function_at(finding),
            _NUMBER.sub("#", _PATH.sub(lambda found: became.get(found[0], found[0]), finding.message)),
            frozenset(became.get(path, path) for path in (finding.path, *(site.path for site in finding.evidence))),
        )
        for finding in scan.findings
    ]
