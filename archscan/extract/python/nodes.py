"""Small questions about Python syntax nodes."""

from tree_sitter import Node

from archscan.extract.syntax import parts_of


def decorators_of(definition: Node) -> list[Node]:
    parent = definition.parent
    if parent is None or parent.type != "decorated_definition":
        return []
    return [part for child in parent.named_children if child.type == "decorator" for part in parts_of(child)]


def docstring_of(block: Node | None, source: bytes) -> Node | None:
    first = block.named_child(0) if block and block.named_child_count else None
    if first and first.is_extra:
        first = next(iter(parts_of(block)), None)
    if first is None or first.type != "expression_statement" or first.named_child_count != 1:
        return None
    value = first.named_children[0]
    while value.type == "parenthesized_expression" and parts_of(value):
        value = parts_of(value)[0]
    pieces = parts_of(value) if value.type == "concatenated_string" else [value]
    is_text = all(piece.type == "string" and not string_prefix(piece, source).strip(b"ru") for piece in pieces)
    return first if is_text else None


def string_prefix(string: Node, source: bytes) -> bytes:
    """From the source, since a node's own text is fetched through the parser's slow callback."""
    return source[string.start_byte : string.start_byte + 3].replace(b"'", b'"').partition(b'"')[0].lower()
