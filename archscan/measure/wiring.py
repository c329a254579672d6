"""The module graph: cycles, fan-in and propagation cost."""

from collections import Counter
from collections.abc import Iterable, Sequence, Set
from functools import reduce
from graphlib import TopologicalSorter
from operator import or_

import rustworkx

from archscan.model.scan import Edge


class ModuleGraph:
    def __init__(self, paths: Sequence[str], edges: Sequence[Edge], package_loads: Sequence[Edge] = ()) -> None:
        self._paths = paths
        self._edges = edges
        self.fan_in = Counter(edge.target for edge in edges)
        self.fan_out = Counter(edge.source for edge in edges)
        at_load = self._graph(edge for edge in (*edges, *package_loads) if edge.kind == "load")
        tangles = (part for part in rustworkx.strongly_connected_components(at_load) if len(part) > 1)
        self.cycles = tuple(sorted(tuple(sorted(paths[node] for node in part)) for part in tangles))

    def _graph(self, edges: Iterable[Edge]) -> "rustworkx.PyDiGraph[str, None]":
        graph: rustworkx.PyDiGraph[str, None] = rustworkx.PyDiGraph()
        nodes = {path: graph.add_node(path) for path in self._paths}
        graph.add_edges_from_no_data([(nodes[edge.source], nodes[edge.target]) for edge in edges])
        return graph

    def propagation_cost(self) -> float | None:
        graph = self._graph(self._edges)
        parts = rustworkx.strongly_connected_components(graph)
        part_of = {node: number for number, part in enumerate(parts) for node in part}
        below = {
            number: {part_of[target] for node in part for target in graph.neighbors(node)} - {number}
            for number, part in enumerate(parts)
        }
        reach: dict[int, int] = {}  # One bit for each module that can be reached.
        pairs = numbered = 0
        for number in TopologicalSorter(below).static_order():
            part = parts[number]
            bits = reduce(or_, map(reach.__getitem__, below[number]), ((1 << len(part)) - 1) << numbered)
            # A module that nothing imports is never looked up, so its bits need no memory.
            reach[number] = bits if graph.in_degree(part[0]) else 0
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
