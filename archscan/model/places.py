"""Places that a Scan implies, for the excerpts and the reports to agree on."""

import re
from collections.abc import Container, Iterator

from archscan.model.concerns import Concern
from archscan.model.evidence import Site
from archscan.model.scan import Edge, FunctionScore, Scan


def copy_groups(concern: Concern) -> list[list[Site]]:
    """The evidence for each `path:function` among the duplicates. Its line is 0 if the scan has none."""
    first = {f"{site.path}:{site.function}": site for site in reversed(concern.sites)}

    def site_of(copy: str) -> Site:
        path, _, function = copy.rpartition(":")
        return first.get(copy) or Site(path, 0, function, "")

    return [list(map(site_of, group)) for group in concern.duplicates]


def places_named(text: str, paths: Container[str]) -> list[tuple[str, int]]:
    """Each `path:line` in a sentence, such as a tool's reason. A path may hold spaces."""
    starts = [0, *(gap.end() for gap in re.finditer("[ (]", text))]
    found = []
    for line in re.finditer(r":(\d+)", text):
        if path := next((name for start in starts if (name := text[start : line.start()]) in paths), None):
            found.append((path, int(line[1])))
    return found


def most_complex(scan: Scan) -> dict[str, FunctionScore]:
    """Each module's most complex function; the first, in a tie."""
    worst: dict[str, FunctionScore] = {}
    for function in scan.functions:
        if function.path not in worst or function.complexity > worst[function.path].complexity:
            worst[function.path] = function
    return worst


def cycle_edges(scan: Scan) -> Iterator[Edge]:
    """The load-time imports between members of the same cycle."""
    cycle_of = {path: number for number, cycle in enumerate(scan.cycles) for path in cycle}
    for edge in scan.edges:
        if edge.kind == "load" and edge.source in cycle_of and cycle_of[edge.source] == cycle_of.get(edge.target):
            yield edge
