"""The name that a function or class expression gets from the place where it is written."""

from tree_sitter import Node

from archscan.extract.typescript.nodes import DEFAULT, EXPORTS_OBJECTS, FIELDS, Source, field_name, holder_of

_CLASSES = frozenset({"class", "class_declaration", "abstract_class_declaration"})
_NAMED_FUNCTIONS = frozenset({"function_declaration", "generator_function_declaration", "method_definition"})
_UNNAMED_OBJECT = "<object>"


def given_name(reader: Source, node: Node) -> tuple[str, str | None]:
    """The name, empty for a callback, and the owner as `Signature` has it."""
    holder = holder_of(node)
    if holder is None:
        return "", None
    kind = holder.type
    if kind == "variable_declarator":
        return reader.text(holder.named_children[0]), None
    if kind in FIELDS:
        return reader.key(field_name(holder)), None
    if kind == "pair":
        return reader.key(holder.named_children[0]), object_name(reader, holder.parent)
    if kind == "export_statement":
        return DEFAULT, None
    if kind == "assignment_expression":
        return _assigned_name(reader, holder.named_children[0])
    return "", None


def _assigned_name(reader: Source, target: Node) -> tuple[str, str | None]:
    if target.type not in ("identifier", "member_expression"):
        return "", None
    owner, _, name = "".join(reader.text(target).split()).rpartition(".")
    if (owner, name) == ("module", "exports"):
        return DEFAULT, None
    if not owner or owner in EXPORTS_OBJECTS:
        return name, None
    if owner == "this":
        return name, _class_name(reader, target)
    owner = owner.removesuffix(".prototype")
    return name, owner if owner.replace(".", "").replace("$", "_").isidentifier() else _UNNAMED_OBJECT


def _class_name(reader: Source, inside: Node) -> str:
    node = inside.parent
    while node is not None and node.type not in _CLASSES and node.type != "function_declaration":
        node = node.parent
    return reader.text(node.child_by_field_name("name") if node else None) or _UNNAMED_OBJECT


def object_name(reader: Source, literal: Node | None) -> str | None:
    """What owns the methods of an object literal. None for `module.exports`, whose methods are the file's own."""
    if reader.is_exports_object(literal):
        return None
    node, suffix = literal, ""
    while node is not None:
        kind = node.type
        if kind == "variable_declarator" and node.named_children[0].type == "identifier":
            return reader.text(node.named_children[0]) + suffix
        if kind in FIELDS:
            return reader.key(field_name(node)) + suffix
        if kind in _NAMED_FUNCTIONS:
            return f"{reader.key(node.child_by_field_name('name'))}(){suffix}"
        if kind == "export_statement":
            return DEFAULT + suffix
        if kind == "pair" and reader.is_exports_object(node.parent):
            return reader.key(node.named_children[0]) + suffix
        if kind == "assignment_expression":
            owner, _, name = reader.text(node.named_children[0]).rpartition(".")
            if owner in EXPORTS_OBJECTS:
                return name + suffix
        if kind == "pair":
            suffix = f".{reader.key(node.named_children[0])}{suffix}"
        elif kind == "array":
            suffix = "[]" + suffix
        elif kind in ("arrow_function", "function_expression"):
            suffix = "()" + suffix
        node = node.parent
    return _UNNAMED_OBJECT
