"""Small questions about Go syntax nodes."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from archscan.extract.syntax import parts_of, text_of, unescaped

FUNCTIONS = frozenset({"function_declaration", "method_declaration", "func_literal"})
SEQUENCES = frozenset({"slice_type", "array_type", "implicit_length_array_type"})
NUMBER_TYPES = frozenset(
    {f"{sign}int{bits}" for sign in ("", "u") for bits in ("", 8, 16, 32, 64)}
    | {"uintptr", "byte", "rune", "float32", "float64"}
)
BASIC_TYPES = NUMBER_TYPES | {"string", "bool", "any", "error"}

is_error_name = re.compile(r"e|(?!stderr)(?:[a-z]{0,5}err|err[A-Z_]\w*|\w+Err(?:or)?)\d?").fullmatch
_LEADING_TEST = re.compile(rb"\(?(?:(\w+)\s*!=\s*nil|nil\s*!=\s*(\w+))\b")


def string_value(node: Node, source: bytes) -> str:
    text = text_of(node, source)
    return text[1:-1] if text.startswith("`") else unescaped(text[1:-1])


def declared(parameters: Node | None) -> Iterator[tuple[Node | None, Node]]:
    """Each parameter's name, if it has one, with its declaration."""
    for part in parts_of(parameters) if parameters and parameters.type == "parameter_list" else ():
        names = part.children_by_field_name("name")
        yield from ((name, part) for name in names) if names else [(None, part)]


def tested_failure(statement: Node, source: bytes) -> tuple[str, bool] | None:
    """The variable of `if err != nil`, and whether it holds a recovered panic."""
    condition = statement.child_by_field_name("condition")
    found = _LEADING_TEST.match(source, condition.start_byte, condition.end_byte) if condition else None
    if not found:
        return None
    name = (found[1] or found[2]).decode()
    recovered = source.find(b"= recover()", statement.start_byte, found.start()) >= 0
    return (name, recovered) if recovered or is_error_name(name) else None


def callee_parts(call: Node, source: bytes) -> tuple[Node | None, Node | None]:
    """What is called, and the index if it is an element of that. Neither for a conversion.

    The grammar cannot tell `handlers[name](x)` from `decode[T](x)`, so the look of the index decides.
    """
    index: Node | None
    if call.type == "type_conversion_expression":
        callee = call.child_by_field_name("type")
        if callee is None or callee.type != "generic_type":
            return None, None
        callee, listed = callee.named_children[0], parts_of(callee.child_by_field_name("type_arguments"))
    else:
        callee = call.child_by_field_name("function")
        kind = callee.type if callee else ""
        if kind == "identifier" and text_of(callee, source) in BASIC_TYPES:
            return None, None
        if callee and kind == "parenthesized_expression" and source.startswith(b"(*", callee.start_byte):
            is_type = text_of(callee, source).rpartition(".")[2].lstrip("(*")[:1].isupper()
            return None if is_type else callee, None
        if callee and kind == "index_expression":
            callee, listed = callee.named_children[0], parts_of(callee)[1:]
        else:
            listed = parts_of(call.child_by_field_name("type_arguments"))
    index = listed[0] if len(listed) == 1 and not _looks_like_type(text_of(listed[0], source), source) else None
    return callee, index


def _looks_like_type(text: str, source: bytes) -> bool:
    qualifier, dot, name = text.partition(".")
    if text.startswith(("*", "[", "map[", "func(", "chan ", "struct{", "interface{")):
        return True
    if dot:
        return name.isidentifier() and any(f'{before}{qualifier}"'.encode() in source for before in '/"')
    return text in BASIC_TYPES or (text.isidentifier() and text[0].isupper())
