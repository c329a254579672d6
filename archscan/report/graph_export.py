"""The module graph as DOT, Mermaid or GraphML."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from archscan.model.scan import Scan
from archscan.model.text import counted, printable
from archscan.report.graph_export_fold import Graph, Node, folded

_CYCLE = "#c2410c"
_FILLS = {"home": "#8ccbf0", "implements": "#f7d58b", "uses": "#ffffff", "": "#f3f5f8"}
# Mermaid's default maxEdges and maxTextSize, which a diagram cannot raise for itself.
_MERMAID_EDGES, _MERMAID_CHARACTERS = 500, 50_000
# All that Mermaid could read as Markdown, HTML, maths, an icon, a link or its own syntax.
_MERMAID_SPECIAL = re.compile(r"[^\w ./,()-]|(?<![^\W_])_|_(?![^\W_])|^[ -]|(?<=\d)[.)](?= )|(?<=www)\.")
_GRAPHML_KEYS = {
    "name": ("graph", "string"),
    **dict.fromkeys(("label", "concerns", "role"), ("node", "string")),
    **dict.fromkeys(("modules", "loc"), ("node", "long")),
    "kind": ("edge", "string"),
    **dict.fromkeys(("weight", "line"), ("edge", "long")),
    "in_cycle": ("all", "boolean"),
}


def render_graph(scan: Scan, format: str, *, depth: int | None = None, concern: str | None = None) -> str:
    graph = folded(scan, depth, concern)
    if format == "graphml":
        return _graphml(graph)
    if format == "dot":
        return "\n".join(_dot(graph)) + "\n"
    return _drawable_mermaid(scan, graph, depth, concern)


def _caption(node: Node) -> str:
    """Says in words what the colours show."""
    size = "size unknown" if node.loc is None else counted(node.loc, "line")
    parts = [counted(node.modules, "module") * node.path.endswith("/"), size, node.role, "cycle" * node.in_cycle]
    return ", ".join(filter(None, parts))


def _dot_text(text: str) -> str:
    # Graphviz reads backslash escapes and HTML entities even between quotes.
    return _xml_safe(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


def _dot(graph: Graph) -> Iterator[str]:
    yield f'digraph "{_dot_text(graph.name)}" {{'
    yield "  rankdir=LR;"
    yield '  node [shape=box, style="rounded,filled", color="#8892a0", fontname=Helvetica, fontsize=11];'
    yield '  edge [color="#8892a0", arrowsize=0.7, fontname=Helvetica, fontsize=9];'
    for node in graph.nodes:
        name = _dot_text(node.path)
        look = ", shape=folder, style=filled" * node.path.endswith("/")
        look += f', color="{_CYCLE}", penwidth=2' * node.in_cycle
        yield f'  "{name}" [label="{name}\\n{_caption(node)}", fillcolor="{_FILLS[node.role]}"{look}];'
    for link in graph.links:
        look = ", style=dashed" * (link.kind != "load") + f", label={link.imports}" * (link.imports > 1)
        look += f', color="{_CYCLE}", penwidth=2' * link.in_cycle
        yield f'  "{_dot_text(link.source)}" -> "{_dot_text(link.target)}" [kind={link.kind}{look}];'
    yield "}"


def _drawable_mermaid(scan: Scan, graph: Graph, depth: int | None, concern: str | None) -> str:
    """A graph that Mermaid would refuse is folded until it fits, unless the user chose the depth."""
    whole = "\n".join(_mermaid(graph)) + "\n"
    if _fits_mermaid(graph, whole):
        return whole
    deepest = 0 if depth else max(node.path.count("/") for node in graph.nodes)
    for levels in range(deepest, 0, -1):
        smaller = folded(scan, levels, concern)
        title = f"Folded to --depth {levels}, as the whole graph is too large for Mermaid"
        text = "\n".join(["---", f"title: {title}", "---", *_mermaid(smaller)]) + "\n"
        if smaller.links and _fits_mermaid(smaller, text):
            return text
    return whole + "  %% Over Mermaid's default limits: raise maxEdges and maxTextSize, or use --depth or --concern.\n"


def _fits_mermaid(graph: Graph, text: str) -> bool:
    return len(graph.links) <= _MERMAID_EDGES and len(text) <= _MERMAID_CHARACTERS


def _mermaid(graph: Graph) -> Iterator[str]:
    ids = {node.path: f"n{number}" for number, node in enumerate(graph.nodes)}
    yield "flowchart LR"
    if not graph.nodes:
        yield '  none["no modules"]'
    for node in graph.nodes:
        # Mermaid 11 finds $$, fa:fa- and \n even when written as entities; an invisible word joiner parts them.
        parted = re.sub(r"(?<=\$)(?=\$)|(?<=:)(?=fa-)|(?<=\\)(?=n)", "\u2060", printable(node.path))
        name = _MERMAID_SPECIAL.sub(lambda found: f"#{ord(found[0])};", parted)
        yield f'  {ids[node.path]}["{name}<br>{_caption(node)}"]'
    for link in graph.links:
        arrow = "==>" if link.in_cycle else "-->" if link.kind == "load" else "-.->"
        yield f"  {ids[link.source]} {arrow}{f'|{link.imports}|' * (link.imports > 1)} {ids[link.target]}"
    styles = {role: f"fill:{_FILLS[role]},color:#000" for role in ("home", "implements")}
    for name, style in (styles | {"cycle": f"stroke:{_CYCLE},stroke-width:3px"}).items():
        if members := [ids[n.path] for n in graph.nodes if n.role == name or (name == "cycle" and n.in_cycle)]:
            yield f"  classDef {name} {style}"
            yield f"  class {','.join(members)} {name}"
    if looped := [str(number) for number, link in enumerate(graph.links) if link.in_cycle]:
        yield f"  linkStyle {','.join(looped)} stroke:{_CYCLE}"


def _xml_safe(text: str) -> str:
    return printable(text).replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")


def _graphml(graph: Graph) -> str:
    root = Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    for key, (domain, kind) in _GRAPHML_KEYS.items():
        SubElement(root, "key", {"id": key, "for": domain, "attr.name": key, "attr.type": kind})
    body = _with_data(SubElement(root, "graph", edgedefault="directed"), name=graph.name)
    for node in graph.nodes:
        element = SubElement(body, "node", id=_xml_safe(node.path))
        _with_data(element, label=node.path, modules=node.modules, loc=node.loc, in_cycle=node.in_cycle)
        _with_data(element, concerns=" ".join(node.concerns), role=node.role)
    for link in graph.links:
        element = SubElement(body, "edge", source=_xml_safe(link.source), target=_xml_safe(link.target))
        _with_data(element, kind=link.kind, weight=link.imports, line=link.line, in_cycle=link.in_cycle)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _with_data(element: Element, **facts: str | int | None) -> Element:
    for key, value in facts.items():
        if value not in (None, ""):
            text = _xml_safe(value) if isinstance(value, str) else str(value).lower()
            SubElement(element, "data", key=key).text = text
    return element
