"""Places that a Scan implies, for the excerpts and the reports to agree on."""

from collections.abc import Iterator

from archscan.model.evidence import Site
from archscan.model.scan import Edge, FunctionScore, Scan


def copy_sites(scan: Scan) -> dict[str, Site]:
    """Where each `path:function` in the concerns' duplicates is defined. The line is 0 if the scan does not say."""
    wanted = {copy for concern in scan.concerns.values() for group in concern.duplicates for copy in group}
    lines: dict[str, int] = {}
    for function in scan.functions:
        for name in (function.name, function.name.rpartition(".")[2]):
            lines.setdefault(f"{function.path}:{name}", function.line)
    parts = {copy: copy.rpartition(":") for copy in wanted}
    return {copy: Site(path, lines.get(copy, 0), name, "") for copy, (path, _, name) in parts.items()}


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
