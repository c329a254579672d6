"""The module graph: cycles, fan-in and propagation cost."""

from collections import Counter
from collections.abc import Iterable, Sequence, Set
from functools import reduce
from graphlib import CycleError, TopologicalSorter
from operator import or_

from archscan.model.scan import Edge


class ModuleGraph:
    def __init__(self, paths: Sequence[str], edges: Sequence[Edge], package_loads: Sequence[Edge] = ()) -> None:
        self._paths = paths
        self._edges = edges
        self.fan_in = Counter(edge.target for edge in edges)
        self.fan_out = Counter(edge.source for edge in edges)
        at_load = self._graph(edge for edge in (*edges, *package_loads) if edge.kind == "load")
        self.cycles = tuple(sorted(tuple(sorted(part)) for part in _strongly_connected(at_load) if len(part) > 1))

    def _graph(self, edges: Iterable[Edge]) -> dict[str, set[str]]:
        graph: dict[str, set[str]] = {path: set() for path in self._paths}
        for edge in edges:
            graph[edge.source].add(edge.target)
        return graph

    def propagation_cost(self) -> float | None:
        graph = self._graph(self._edges)
        parts = _strongly_connected(graph)
        part_of = {path: number for number, part in enumerate(parts) for path in part}
        below = {
            number: {part_of[target] for path in part for target in graph[path]} - {number}
            for number, part in enumerate(parts)
        }
        reach: dict[int, int] = {}  # One bit for each module that can be reached.
        pairs = numbered = 0
        for number in TopologicalSorter(below).static_order():
            part = parts[number]
            bits = reduce(or_, map(reach.__getitem__, below[number]), ((1 << len(part)) - 1) << numbered)
            # A module that nothing imports is never looked up, so its bits need no memory.
            reach[number] = bits if any(self.fan_in[path] for path in part) else 0
            numbered += len(part)
            pairs += len(part) * bits.bit_count()
        return pairs / len(self._paths) ** 2 if self._paths else None

    def metrics(self, empty: Set[str] = frozenset()) -> dict[str, float | None]:
        """The ratios leave out the `empty` modules, which hold no code, and the imports of them."""
        paths = [path for path in self._paths if path not in empty]
        edges = [edge for edge in self._edges if edge.source not in empty and edge.target not in empty]
        return {
            "imports": len(self._edges),
            "imports_per_module": len(edges) / len(paths) if paths else None,
            "cycles": len(self.cycles),
            "modules_in_cycles": sum(map(len, self.cycles)),
            "max_fan_in": max(self.fan_in.values(), default=0),
            "propagation_cost": (ModuleGraph(paths, edges) if empty else self).propagation_cost(),
        }


def _strongly_connected(graph: dict[str, set[str]]) -> list[set[str]]:
    try:
        return [{path} for path in TopologicalSorter(graph).static_order()]
    except CycleError:
        import networkx  # It takes 0.2 s, which a tree with no ring is spared.

        directed: networkx.DiGraph[str] = networkx.DiGraph()
        directed.add_nodes_from(graph)
        directed.add_edges_from((source, target) for source, targets in graph.items() for target in targets)
        return list(networkx.strongly_connected_components(directed))
