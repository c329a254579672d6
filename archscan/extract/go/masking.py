"""Rewrites valid Go that the grammar rejects, without moving a byte."""

import re

from tree_sitter import Node

from archscan.extract.decode import blanked
from archscan.extract.syntax import first_error, parts_of

# The grammar insists on a type after `new(` and `make(`. Go 1.26 allows a value, and both names can be redefined.
_BUILT_IN = re.compile(rb"\b(?:new|make)(?=\()")
_GENERIC_METHOD = re.compile(rb"^(func \([^()\n]*\) *\w+)(\[[^()]*\])(?=\()", re.MULTILINE)
_TYPE_ARGUMENT = re.compile(rb"\[|\*|map\[|(?:<-\s*)?chan\b|func\(|(?:struct|interface)\s*\{")


def masked(source: bytes) -> bytes:
    def rename(found: re.Match[bytes]) -> bytes:
        takes_type = _TYPE_ARGUMENT.match(source, found.end() + 1) and not _holds_value(source, found.end())
        return found[0] if takes_type else found[0].upper()

    renamed = _BUILT_IN.sub(rename, source)
    return _GENERIC_METHOD.sub(lambda found: found[1] + blanked(found[2]), renamed)


def first_fault(root: Node, source: bytes) -> Node | None:
    """Passes over `var (a = 1)`, where the grammar wants a terminator that there is no room to add."""
    pending = [root] if root.has_error else []
    while pending:
        node = pending.pop()
        faulty = [child for child in node.children if child.has_error]
        if node.is_error:
            after = node.next_sibling
            only_spec = [part.type for part in parts_of(node)] in (["var_spec"], ["const_spec"])
            if faulty or not (only_spec and after and after.type == ")"):
                return first_error(node)
        elif node.is_missing or not (faulty or source.endswith(b")", 0, node.end_byte)):
            return node
        pending += faulty[::-1]
    return None


def _holds_value(source: bytes, opening: int) -> bool:
    """Whether a literal or a call follows the type, as in `new([]int{1})`."""
    return re.match(rb"\([][*\w.]*(?<!struct)(?<!interface)(?<!func)[({]", source[opening : opening + 200]) is not None
