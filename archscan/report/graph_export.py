"""The module graph as DOT, Mermaid or GraphML."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, TypeAlias, get_args

import networkx

from archscan.model.backing import cycle_edges
from archscan.model.scan import Edge, EdgeKind, Module, Scan
from archscan.model.text import counted, printable

Graph: TypeAlias = "networkx.DiGraph[str]"  # Its attributes are those of GraphML. A folder's name ends in `/`.

_CYCLE = "#c2410c"
_FILLS = {"home": "#8ccbf0", "implements": "#f7d58b", "uses": "#ffffff", "": "#f3f5f8"}
# Mermaid's default maxEdges and maxTextSize, which a diagram cannot raise for itself.
_MERMAID_EDGES, _MERMAID_CHARACTERS = 500, 50_000
# All that Mermaid could read as Markdown, HTML, maths, an icon, a link or its own syntax.
_MERMAID_SPECIAL = re.compile(r"[^\w ./,()-]|(?<![^\W_])_|_(?![^\W_])|^[ -]|(?<=\d)[.)](?= )|(?<=www)\.")


def render_graph(scan: Scan, format: str, *, depth: int | None = None, concern: str | None = None) -> str:
    graph = _folded(scan, depth, concern)
    if format == "graphml":
        return _graphml(graph)
    if format == "dot":
        return "\n".join(_dot(graph)) + "\n"
    return _drawable_mermaid(scan, graph, depth, concern)


def _folded(scan: Scan, depth: int | None, concern: str | None) -> Graph:
    roles = dict.fromkeys((module.path for module in scan.modules), "")
    if concern:
        found = scan.concerns[concern]
        parts = {"uses": found.users, "implements": found.modules, "home": found.homes}
        roles = {path: role for role, paths in parts.items() for path in paths}
    owner = {module.path: _fold(module.path, depth) for module in scan.modules if module.path in roles}
    members: dict[str, list[Module]] = defaultdict(list)
    for module in (module for module in scan.modules if module.path in owner):
        members[owner[module.path]].append(module)
    bundles: dict[tuple[str, str], list[Edge]] = defaultdict(list)
    for edge in scan.edges:
        if edge.source in owner and edge.target in owner and owner[edge.source] != owner[edge.target]:
            bundles[owner[edge.source], owner[edge.target]].append(edge)
    cyclic, looped = {path for cycle in scan.cycles for path in cycle}, set(cycle_edges(scan))
    graph: Graph = networkx.DiGraph(name=_xml_safe(scan.name))
    for name, modules in sorted(members.items()):
        sizes = [module.loc for module in modules if module.loc is not None]
        facts = _known(
            label=name,
            modules=len(modules),
            loc=sum(sizes) if sizes else None,
            concerns=" ".join(sorted({each for module in modules for each in module.concerns})),
            role=min((roles[module.path] for module in modules), key=list(_FILLS).index),
            in_cycle=any(module.path in cyclic for module in modules),
        )
        graph.add_node(name, **facts)
    for (source, target), edges in sorted(bundles.items()):
        kind = min((edge.kind for edge in edges), key=get_args(EdgeKind).index)
        line = edges[0].line if len(edges) == 1 and not source.endswith("/") else None
        graph.add_edge(
            source, target, **_known(kind=kind, weight=len(edges), line=line, in_cycle=not looped.isdisjoint(edges))
        )
    return graph


def _fold(path: str, depth: int | None) -> str:
    parts = path.split("/")
    return _xml_safe(path if depth is None or len(parts) <= depth else "/".join(parts[:depth]) + "/")


def _xml_safe(text: str) -> str:
    return printable(text).replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")


def _known(**facts: object) -> dict[str, object]:
    return {key: value for key, value in facts.items() if value not in (None, "")}


def _graphml(graph: Graph) -> str:
    text = "\n".join(networkx.generate_graphml(graph, named_key_ids=True))
    # GraphML wants each key's id once, and its booleans in lower case.
    text = re.sub(r' *<key id="in_cycle" for="edge".*\n', "", text).replace(
        '"in_cycle" for="node"', '"in_cycle" for="all"'
    )
    text = re.sub(r'(?<=<data key="in_cycle">)\w+', lambda found: found[0].lower(), text)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'


def _caption(node: dict[str, Any]) -> str:
    """Says in words what the colours show."""
    size = counted(node["loc"], "line") if "loc" in node else "size unknown"
    modules = counted(node["modules"], "module") * node["label"].endswith("/")
    return ", ".join(filter(None, [modules, size, node.get("role"), "cycle" * node["in_cycle"]]))


def _dot_text(text: str) -> str:
    # Graphviz reads backslash escapes and HTML entities even between quotes.
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


def _dot(graph: Graph) -> Iterator[str]:
    yield f'digraph "{_dot_text(graph.name)}" {{'
    yield "  rankdir=LR;"
    yield '  node [shape=box, style="rounded,filled", color="#8892a0", fontname=Helvetica, fontsize=11];'
    yield '  edge [color="#8892a0", arrowsize=0.7, fontname=Helvetica, fontsize=9];'
    for path, node in graph.nodes.items():
        name = _dot_text(path)
        look = ", shape=folder, style=filled" * path.endswith("/")
        look += f', color="{_CYCLE}", penwidth=2' * node["in_cycle"]
        yield f'  "{name}" [label="{name}\\n{_caption(node)}", fillcolor="{_FILLS[node.get("role", "")]}"{look}];'
    for (source, target), link in graph.edges.items():
        look = ", style=dashed" * (link["kind"] != "load") + f", label={link['weight']}" * (link["weight"] > 1)
        look += f', color="{_CYCLE}", penwidth=2' * link["in_cycle"]
        yield f'  "{_dot_text(source)}" -> "{_dot_text(target)}" [kind={link["kind"]}{look}];'
    yield "}"


def _drawable_mermaid(scan: Scan, graph: Graph, depth: int | None, concern: str | None) -> str:
    """A graph that Mermaid would refuse is folded until it fits, unless the user chose the depth."""
    whole = "\n".join(_mermaid(graph)) + "\n"
    if _fits_mermaid(graph, whole):
        return whole
    deepest = 0 if depth else max(path.count("/") for path in graph)
    for levels in range(deepest, 0, -1):
        smaller = _folded(scan, levels, concern)
        title = f"Folded to --depth {levels}, as the whole graph is too large for Mermaid"
        text = "\n".join(["---", f"title: {title}", "---", *_mermaid(smaller)]) + "\n"
        if smaller.edges and _fits_mermaid(smaller, text):
            return text
    return whole + "  %% Over Mermaid's default limits: raise maxEdges and maxTextSize, or use --depth or --concern.\n"


def _fits_mermaid(graph: Graph, text: str) -> bool:
    return len(graph.edges) <= _MERMAID_EDGES and len(text) <= _MERMAID_CHARACTERS


def _mermaid(graph: Graph) -> Iterator[str]:
    ids = {path: f"n{number}" for number, path in enumerate(graph)}
    yield "flowchart LR"
    if not graph.nodes:
        yield '  none["no modules"]'
    for path, node in graph.nodes.items():
        # Mermaid 11 finds $$, fa:fa- and \n even when written as entities; an invisible word joiner parts them.
        parted = re.sub(r"(?<=\$)(?=\$)|(?<=:)(?=fa-)|(?<=\\)(?=n)", "\u2060", path)
        name = _MERMAID_SPECIAL.sub(lambda found: f"#{ord(found[0])};", parted)
        yield f'  {ids[path]}["{name}<br>{_caption(node)}"]'
    for (source, target), link in graph.edges.items():
        arrow = "==>" if link["in_cycle"] else "-->" if link["kind"] == "load" else "-.->"
        weight = f"|{link['weight']}|" * (link["weight"] > 1)
        yield f"  {ids[source]} {arrow}{weight} {ids[target]}"
    styles = {role: f"fill:{_FILLS[role]},color:#000" for role in ("home", "implements")}
    for name, style in (styles | {"cycle": f"stroke:{_CYCLE},stroke-width:3px"}).items():
        if members := [ids[p] for p, n in graph.nodes.items() if name in (n.get("role"), n["in_cycle"] and "cycle")]:
            yield f"  classDef {name} {style}"
            yield f"  class {','.join(members)} {name}"
    if looped := [str(number) for number, link in enumerate(graph.edges.values()) if link["in_cycle"]]:
        yield f"  linkStyle {','.join(looped)} stroke:{_CYCLE}"
