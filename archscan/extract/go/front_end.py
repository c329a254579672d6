"""The meaning of the nodes that graphs/go/outline.scm captures."""

import re
from collections.abc import Iterable

import tree_sitter
from tree_sitter import Node

from archscan.extract.decode import blanked
from archscan.extract.front_end import Captures, ClassHeader, FrontEnd, Signature
from archscan.extract.go.imports import read_imports
from archscan.extract.go.lowering import GoLowering
from archscan.extract.go.nodes import declared, tested_failure
from archscan.extract.parsing import timed_parse
from archscan.extract.syntax import Nesting, enclosing, first_error, line_of, parts_of
from archscan.model.facts import Import

_DECLARATIONS = frozenset({"var_spec", "short_var_declaration"})

# The grammar insists on a type after `new(` and `make(`. Go 1.26 allows a value, and both names can be redefined.
_BUILT_IN = re.compile(rb"\b(?:new|make)(?=\()")
_GENERIC_METHOD = re.compile(rb"^(func \([^()\n]*\) *\w+)(\[[^()]*\])(?=\()", re.MULTILINE)
_TYPE_ARGUMENT = re.compile(rb"\[|\*|map\[|(?:<-\s*)?chan\b|func\(|(?:struct|interface)\s*\{")


class GoFrontEnd(FrontEnd):
    lowering = GoLowering

    def parse(self, parser: tree_sitter.Parser) -> tree_sitter.Tree:
        # The grammar needs a line end after a last declaration, and Go does not.
        ending = b"" if self.source.endswith(b"\n") else b"\n"
        tree = timed_parse(parser, self.source + ending)
        if tree.root_node.has_error and (source := _masked(self.source)) != self.source:
            return timed_parse(parser, source + ending)
        return tree

    def refine(self, root: Node, captures: Captures) -> None:
        self._root = root
        self._functions = Nesting(captures.get("function", ()))
        self._types = Nesting(captures.get("class", ()))
        captures.setdefault("branch", []).extend(captures.get("if", ()))
        captures["handler"] = [node for node in captures.get("if", ()) if tested_failure(node, self.source)]

    def syntax_fault(self, root: Node, captures: Captures) -> str | None:
        fault = _first_fault(root, self.source)
        return f"syntax error at line {line_of(fault)}" if fault else None

    def imports(self, captures: Captures) -> Iterable[Import]:
        return read_imports(self.source, self._root, captures)

    def _literal_name(self, node: Node) -> str:
        """A literal is named by its variable or, in a package's variable, by that and its key."""
        holder = node.parent
        outer = holder.parent if holder else None
        if holder is None or outer is None:
            return ""
        if outer.type in _DECLARATIONS and holder.named_child_count == 1:
            return self.text(outer.named_child(0))
        if outer.type == "keyed_element" and self._functions.around(node.start_byte - 1) is None:
            variable = enclosing(outer, _DECLARATIONS)
            key = self.text(outer.named_child(0)).strip('"`')
            return f"{self.text(variable.named_child(0))}.{key}" if variable else ""
        return ""

    def signature(self, node: Node) -> Signature | None:
        field = node.child_by_field_name
        name = self._literal_name(node) if node.type == "func_literal" else self.text(field("name"))
        if not name or (node.type == "method_elem" and not self._is_member(node)):
            return None
        receiver, owner = "", None if node.type == "method_elem" else ""
        for receiver_name, declaration in declared(field("receiver")):
            receiver, owner = self.text(receiver_name) or "_", self.chain(declaration.child_by_field_name("type"))
        results = [self.text(declaration.child_by_field_name("type")) for _, declaration in declared(field("result"))]
        returns = ", ".join(results) or self.text(field("result"))
        return Signature(name, field("body"), returns, receiver=receiver, owner=owner)

    def _is_member(self, node: Node) -> bool:
        """Whether a method belongs to a named type, and not to an anonymous one inside or outside it."""
        spec = self._types.around(node.start_byte)
        return spec is not None and node.parent == spec.child_by_field_name("type")

    def class_header(self, node: Node) -> ClassHeader:
        kind = node.child_by_field_name("type")
        is_interface = kind is not None and kind.type == "interface_type"
        embedded: list[Node | None] = []
        if is_interface:
            elements = (part for part in parts_of(kind) if part.type == "type_elem" and part.named_child_count == 1)
            embedded += (part.named_child(0) for part in elements)
        elif kind is not None and kind.type == "struct_type":
            fields = parts_of(kind.named_child(0))
            embedded += (part.child_by_field_name("type") for part in fields if not part.child_by_field_name("name"))
        bases = tuple(base for base in map(self.chain, embedded) if base != "?")
        return ClassHeader(self.text(node.child_by_field_name("name")), bases, is_interface=is_interface)


def _masked(source: bytes) -> bytes:
    """Rewrites valid Go that the grammar rejects, without moving a byte."""

    def rename(found: re.Match[bytes]) -> bytes:
        takes_type = _TYPE_ARGUMENT.match(source, found.end() + 1) and not _holds_value(source, found.end())
        return found[0] if takes_type else found[0].upper()

    renamed = _BUILT_IN.sub(rename, source)
    return _GENERIC_METHOD.sub(lambda found: found[1] + blanked(found[2]), renamed)


def _first_fault(root: Node, source: bytes) -> Node | None:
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
