"""The module graph of a scan, filtered by a concern and folded by folder."""

from collections import defaultdict
from typing import NamedTuple, get_args

from archscan.model.concerns import Concern
from archscan.model.places import cycle_edges
from archscan.model.scan import Edge, EdgeKind, Module, Scan


class Node(NamedTuple):
    path: str  # A folder's ends in `/`.
    modules: int
    loc: int | None
    concerns: tuple[str, ...]
    role: str  # For the chosen concern: home, implements or uses.
    in_cycle: bool


class Link(NamedTuple):
    source: str
    target: str
    kind: EdgeKind  # The strongest among its imports.
    imports: int
    line: int | None  # None unless it stands for one import in one file.
    in_cycle: bool


class Graph(NamedTuple):
    name: str
    nodes: list[Node]
    links: list[Link]


def folded(scan: Scan, depth: int | None, concern: str | None) -> Graph:
    roles = _roles(scan.concerns[concern]) if concern else dict.fromkeys((module.path for module in scan.modules), "")
    members: dict[str, list[Module]] = defaultdict(list)
    for module in scan.modules:
        if module.path in roles:
            members[_fold(module.path, depth)].append(module)
    owner = {module.path: path for path, modules in members.items() for module in modules}
    bundles: dict[tuple[str, str], list[Edge]] = defaultdict(list)
    for edge in scan.edges:
        if edge.source in owner and edge.target in owner and owner[edge.source] != owner[edge.target]:
            bundles[owner[edge.source], owner[edge.target]].append(edge)
    cyclic, looped = {path for cycle in scan.cycles for path in cycle}, set(cycle_edges(scan))
    return Graph(
        scan.name,
        [_node(path, modules, roles, cyclic) for path, modules in sorted(members.items())],
        [_link(*ends, edges, looped) for ends, edges in sorted(bundles.items())],
    )


def _fold(path: str, depth: int | None) -> str:
    parts = path.split("/")
    return path if depth is None or len(parts) <= depth else "/".join(parts[:depth]) + "/"


def _roles(concern: Concern) -> dict[str, str]:
    return (
        dict.fromkeys(concern.users, "uses")
        | dict.fromkeys(concern.modules, "implements")
        | dict.fromkeys(concern.homes, "home")
    )


def _node(path: str, modules: list[Module], roles: dict[str, str], cyclic: set[str]) -> Node:
    sizes = [module.loc for module in modules if module.loc is not None]
    return Node(
        path=path,
        modules=len(modules),
        loc=sum(sizes) if sizes else None,
        concerns=tuple(sorted({name for module in modules for name in module.concerns})),
        role=min((roles[module.path] for module in modules), key=("home", "implements", "uses", "").index),
        in_cycle=any(module.path in cyclic for module in modules),
    )


def _link(source: str, target: str, edges: list[Edge], looped: set[Edge]) -> Link:
    kind = min((edge.kind for edge in edges), key=get_args(EdgeKind).index)
    line = edges[0].line if len(edges) == 1 and edges[0].source == source else None
    return Link(source, target, kind, len(edges), line, not looped.isdisjoint(edges))
