"""Go's imports, with the names used through each.

`used` holds `package.Name`. Only the imported files know their package's name, so an import whose
folder name is never used carries every qualified name that might be its own, and the resolver picks.
"""

import re
from collections import Counter
from collections.abc import Iterator

from tree_sitter import Node

from archscan.extract.front_end import Captures
from archscan.extract.go.nodes import FUNCTIONS, declared, string_value
from archscan.extract.syntax import enclosing, line_of, parts_of, text_of
from archscan.model.facts import Import

_VERSION = re.compile(r"[/.]v\d+$")
_AFFIXES = re.compile(r"^go-|(?:-sdk)?[-.]go$")
_EXPORTED = re.compile(rb"([A-Za-z_\x80-\xff][\w\x80-\xff]*)\s*\.\s*([A-Z\x80-\xff][\w\x80-\xff]*)").fullmatch
_SCOPES = frozenset(
    {"block", "if_statement", "for_statement", "expression_switch_statement", "type_switch_statement"}
    | {"expression_case", "type_case", "default_case", "communication_case"}
)


def usual_name(path: str) -> str:
    """The name that convention gives the package at an import path."""
    return re.sub(r"\W", "", _AFFIXES.sub("", _VERSION.sub("", path).rpartition("/")[2]))


def read_imports(source: bytes, root: Node, captures: Captures) -> Iterator[Import]:
    specs = [
        (node, string_value(quoted, source), text_of(node.child_by_field_name("name"), source))
        for node in captures.get("import", ())
        if (quoted := node.child_by_field_name("path"))
    ]
    if not specs:
        return
    uses: dict[str, list[tuple[int, str]]] = {}
    for node in captures.get("qualified", ()):
        if found := _EXPORTED(source, node.start_byte, node.end_byte):
            uses.setdefault(found[1].decode(), []).append((node.start_byte, found[0].decode()))
    names = Counter(given or usual_name(path) for _, path, given in specs)
    free = _unshadowed(source, captures, {name: uses[name] for name in names if name in uses})
    doubted = {name for name, count in names.items() if name not in "._" and (count > 1 or not free.get(name))}
    others = _unshadowed(source, captures, {k: v for k, v in uses.items() if k not in names}) if doubted else {}
    for node, path, given in specs:
        name, line = given or usual_name(path), line_of(node)
        if name == ".":
            yield Import(path, "*", "", line, used=tuple(sorted(_bare_names(source, root))))
        elif name == "_":
            yield Import(path, None, "", line)
        else:
            used = free.get(name, set()).union(*(others.values() if name in doubted and not given else ()))
            yield Import(path, None, name, line, used=tuple(sorted(used)))


def _unshadowed(source: bytes, captures: Captures, uses: dict[str, list[tuple[int, str]]]) -> dict[str, set[str]]:
    """Drops the uses that a local variable of the same name covers, as after `config := config.Load()`."""
    hidden: dict[str, list[tuple[int, int]]] = {}
    for name_node, start, holder in _locals(captures):
        name = text_of(name_node, source)
        if name in uses and (scope := holder if holder.type in _SCOPES else enclosing(holder, _SCOPES)):
            hidden.setdefault(name, []).append((start, scope.end_byte))
    return {
        name: {"".join(use.split()) for at, use in found if not any(a <= at < z for a, z in hidden.get(name, ()))}
        for name, found in uses.items()
    }


def _locals(captures: Captures) -> Iterator[tuple[Node | None, int, Node]]:
    """Each declared name, the offset from which it holds, and its scope or a node directly inside that."""
    for node in captures.get("function", ()):
        if node.type in FUNCTIONS and (body := node.child_by_field_name("body")):
            for field in ("receiver", "parameters", "result"):
                yield from ((name, body.start_byte, body) for name, _ in declared(node.child_by_field_name(field)))
    for node in captures.get("declaration", ()):
        if node.type != "type_switch_statement":
            for name in parts_of(node.child_by_field_name("left")) or node.children_by_field_name("name"):
                yield name, node.end_byte, node
        elif subject := node.child_by_field_name("value"):
            yield from ((name, subject.end_byte, node) for name in parts_of(node.child_by_field_name("alias")))


def _bare_names(source: bytes, root: Node) -> set[str]:
    """Exported names that stand alone, which a dot import may supply."""
    names, pending = set(), [root]
    while pending:
        node = pending.pop()
        kind = node.type
        if kind in ("identifier", "type_identifier"):
            names.add(text_of(node, source))
        elif kind == "keyed_element" and node.named_children[0].named_children[0].type == "identifier":
            pending += node.named_children[1:]
        elif kind != "qualified_type":
            pending += node.named_children
    return {name for name in names if name[:1].isupper()}
