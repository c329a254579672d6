"""One row for each of several scans."""

import textwrap
from collections import Counter
from collections.abc import Callable, Sequence

import msgspec

from archscan.model.scan import Scan
from archscan.model.text import printable
from archscan.report.escaping import csv_table, markdown_table, markdown_text, text_table


def _metric(name: str, style: str = ",.0f") -> Callable[[Scan], str]:
    return lambda scan: "-" if (value := scan.metrics.get(name)) is None else format(value, style)


def _spread(concern: str) -> Callable[[Scan], str]:
    return lambda scan: str(len(scan.concerns[concern].modules)) if concern in scan.concerns else "-"


# Most telling first: a narrow terminal keeps those that fit.
_COLUMNS: dict[str, Callable[[Scan], str]] = {
    "loc": _metric("loc"),
    "modules": _metric("modules"),
    "per module": _metric("lines_per_module"),
    "largest": _metric("largest_module_share", ".0%"),
    "cycles": _metric("cycles"),
    "gated": _metric("gated_share", ".0%"),
    "perms": _spread("permissions"),
    "paths": _spread("paths"),
    "errors": _spread("errors"),
    "context": _spread("context"),
}
_LEGEND = "gated: share of the tools that act. perms to context: modules that implement each. -: not measured."


def render_rows(scans: Sequence[Scan], given: Sequence[str], form: str, width: int) -> str:
    if form == "json":
        return msgspec.json.format(msgspec.json.encode(scans), indent=1).decode()
    uses = Counter(scan.name for scan in scans)
    names = [scan.name if uses[scan.name] == 1 else path for scan, path in zip(scans, given, strict=True)]
    if form == "csv":
        metrics = list(dict.fromkeys(name for scan in scans for name in scan.metrics))
        rows = [
            [name, *map(scan.metrics.get, metrics), " ".join(scan.context_strategy), len(scan.problems)]
            for name, scan in zip(names, scans, strict=True)
        ]
        return csv_table([["candidate", *metrics, "context_strategy", "problems"], *rows])
    cells = [[name, *(cell(scan) for cell in _COLUMNS.values())] for name, scan in zip(names, scans, strict=True)]
    faulty = [f"{name} ({len(scan.problems)})" for name, scan in zip(names, scans, strict=True) if scan.problems]
    notes = [_LEGEND, *([f"Files with problems: {', '.join(faulty)}."] if faulty else [])]
    if form == "markdown":
        return "\n\n".join([markdown_table(["candidate", *_COLUMNS], cells), *map(markdown_text, notes)])
    return _fitted(cells, notes, width)


def _fitted(cells: list[list[str]], notes: list[str], width: int) -> str:
    headers = ["candidate", *_COLUMNS]
    for kept in range(len(headers), 2, -1):
        table = text_table([row[:kept] for row in [headers, *cells]])
        if len(table.partition("\n")[0]) <= width:
            break
    if kept < len(headers):
        notes = [*notes, f"No room for {', '.join(headers[kept:])}; --format csv has every metric."]
    return "\n".join([table, "", *(textwrap.fill(printable(note), width) for note in notes)])
