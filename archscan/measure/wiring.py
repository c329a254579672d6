"""The module graph: cycles, fan-in and propagation cost.

networkx would do this, but importing it takes longer than scanning a typical candidate. It is the oracle in tests.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set

from archscan.model.scan import Edge


class ModuleGraph:
    def __init__(self, paths: Sequence[str], edges: Sequence[Edge], package_loads: Sequence[Edge] = ()) -> None:
        self._paths = paths
        self._edges = edges
        self.fan_in = Counter(edge.target for edge in edges)
        self.fan_out = Counter(edge.source for edge in edges)
        at_load = self._successors(edge for edge in (*edges, *package_loads) if edge.kind == "load")
        self.cycles = tuple(sorted(tuple(sorted(part)) for part in strong_components(at_load) if len(part) > 1))

    def _successors(self, edges: Iterable[Edge]) -> dict[str, list[str]]:
        successors: dict[str, list[str]] = {path: [] for path in self._paths}
        for edge in edges:
            successors[edge.source].append(edge.target)
        return successors

    def propagation_cost(self) -> float | None:
        successors = self._successors(self._edges)
        reach: dict[str, int] = {}  # One bit for each module that can be reached.
        pairs = 0
        for part in strong_components(successors):
            bits = ((1 << len(part)) - 1) << len(reach)
            for target in {target for path in part for target in successors[path]}:
                bits |= reach.get(target, 0)
            # A module that nothing imports is never looked up, so its bits need no memory.
            reach.update((path, bits if self.fan_in[path] else 0) for path in part)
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


def strong_components(successors: Mapping[str, Sequence[str]]) -> Iterator[list[str]]:
    """Tarjan's algorithm without recursion. A component comes after all those that it reaches."""
    order: dict[str, int] = {}
    lowest: dict[str, int] = {}  # Holds a node only until its component is complete.
    waiting: list[str] = []
    for start in successors:
        stack = [] if start in order else [(start, iter(successors[start]))]
        while stack:
            node, targets = stack[-1]
            if node not in order:
                order[node] = lowest[node] = len(order)
                waiting.append(node)
            for target in targets:
                if target not in order:
                    stack.append((target, iter(successors[target])))
                    break
                lowest[node] = min(lowest[node], lowest.get(target, lowest[node]))
            else:
                stack.pop()
                if lowest[node] < order[node]:
                    lowest[stack[-1][0]] = min(lowest[stack[-1][0]], lowest[node])
                    continue
                part = []
                while node in lowest:
                    part.append(waiting.pop())
                    del lowest[part[-1]]
                yield part
