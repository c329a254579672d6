"""Adds the source lines around each piece of evidence to a Scan."""

from collections.abc import Iterator
from itertools import groupby

from msgspec.structs import astuple, replace

from archscan.link import manifests
from archscan.link.analysis import Analysis
from archscan.model.backing import most_complex, places_named
from archscan.model.evidence import Site
from archscan.model.record import Record
from archscan.model.scan import Excerpt, Scan
from archscan.model.secrets import masked

_BEFORE, _AFTER = 3, 8  # Evidence often points at a `def` or an `if`, whose substance follows it.
_LONGEST_LINE = 200


def with_excerpts(analysis: Analysis, scan: Scan) -> Scan:
    wanted: dict[str, set[int]] = {}
    for edge in scan.edges:
        wanted.setdefault(edge.source, set()).add(edge.line)
    for path, line in _places(scan):
        # Outside the modules lie files such as .env, where the next line may hold a real key.
        around = range(line - _BEFORE, line + _AFTER + 1) if path in analysis.facts else [line]
        wanted.setdefault(path, set()).update(around)
    excerpts = (excerpt for path in sorted(wanted) for excerpt in _runs(path, _lines(analysis, path), wanted[path]))
    return replace(scan, excerpts=tuple(excerpts))


def _places(scan: Scan) -> Iterator[tuple[str, int]]:
    claims = (scan.concerns, scan.context_evidence, scan.error_handling, scan.gates, scan.dispatchers)
    for site in _sites((claims, scan.tools, scan.findings)):
        yield site.path, site.line
    yield from ((finding.path, finding.line) for finding in scan.findings)
    yield from ((tool.path, tool.line) for tool in scan.tools)
    paths = {module.path for module in scan.modules}
    yield from (place for tool in scan.tools for place in places_named(tool.reason, paths))
    yield from ((function.path, function.line) for function in most_complex(scan).values())


def _sites(value: object) -> Iterator[Site]:
    if isinstance(value, Site):
        yield value
    elif isinstance(value, Record):
        yield from _sites(astuple(value))
    elif isinstance(value, dict):
        yield from _sites(tuple(value.values()))
    elif isinstance(value, tuple):
        for item in value:
            yield from _sites(item)


def _lines(analysis: Analysis, path: str) -> list[str]:
    """With secrets masked. Empty for a file that is gone, or that has changed since it was analysed."""
    if path in analysis.facts:
        text = (analysis.source(path) or b"").decode("utf-8", "replace")
    else:
        text = manifests.text_of(analysis.tree, path)
    # Not splitlines(): a form feed ends no line of source.
    return masked(text).removesuffix("\n").split("\n") if text else []


def _runs(path: str, lines: list[str], wanted: set[int]) -> Iterator[Excerpt]:
    numbers = sorted(number for number in wanted if 1 <= number <= len(lines))
    for _, run in groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0]):
        adjacent = [number for _, number in run]
        yield Excerpt(path, adjacent[0], tuple(_clipped(lines[number - 1]) for number in adjacent))


def _clipped(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + "…"
