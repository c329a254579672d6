"""Lowers Go expressions to the language-neutral body."""

import re
from abc import abstractmethod

from tree_sitter import Node

from archscan.extract.go.nodes import SEQUENCES, callee_parts, declared, string_value
from archscan.extract.lowering import Lowering, Statements, by_kind
from archscan.extract.syntax import line_of, parts_of
from archscan.model import body as b

# Library calls that write their result through a pointer.
_FILLS = re.compile(r"[FS]?[Ss]can(?:ln|f)?|Unmarshal\w*|Decode|AskOne|Value|\w+VarP?").fullmatch


class GoExpressions(Lowering):
    names = frozenset({"identifier", "type_identifier", "package_identifier"})
    implied_calls = frozenset({"isinstance", "Err"})
    has_several_results = True
    iota = 0

    @abstractmethod
    def block(self, node: Node | None) -> Statements: ...

    def start_body(self) -> None:
        super().start_body()
        self._implied: dict[int, b.Node] = {}

    def implied_method(self, line: int, holder: b.Node, name: str, *arguments: b.Node) -> b.Node:
        """Syntax that other languages spell as a call, under a name that a real method may also have."""
        return self._unwritten(b.Call(line, b.Attribute(line, holder, name), arguments))

    def _unwritten(self, node: b.Node) -> b.Node:
        return self._implied.setdefault(id(node), node)

    def is_written(self, call: b.Call, callee: str) -> bool:
        return id(call) not in self._implied and super().is_written(call, callee)

    def parameters(self, function: Node) -> tuple[b.Argument, ...]:
        found = []
        for name, part in declared(function.child_by_field_name("parameters")):
            gathers = part.type.startswith("variadic")
            found.append(b.Argument(line_of(part), self.text(name) or "_", None, "positional" if gathers else ""))
            self.declare(found[-1].line, found[-1].name, "[]" * gathers + self.text(part.child_by_field_name("type")))
        return tuple(found)

    def _member(self, node: Node, line: int) -> b.Node:
        parts = node.named_children
        return b.Attribute(line, self.value(parts[0]), self.text(parts[-1]))

    def _call(self, node: Node, line: int) -> b.Node:
        called, index = callee_parts(node, self.source)
        listed = parts_of(node.child_by_field_name("arguments")) if node.type[0] == "c" else parts_of(node)[1:]
        arguments = tuple([self.value(part) for part in listed])
        if called is None:
            return arguments[0] if arguments else b.Opaque(line)
        callee = b.Index(line, self.value(called), self.value(index)) if index else self.value(called)
        if isinstance(callee, b.Name) and listed:
            if callee.name == "make" and listed[0].type in ("map_type", "slice_type"):
                return b.Table(line, ()) if listed[0].type == "map_type" else b.Items(line, ())
            if callee.name == "new":
                return (
                    b.Call(line, arguments[0])
                    if listed[0].type.endswith(("_type", "type_identifier"))
                    else arguments[0]
                )
        call = b.Call(line, callee, arguments)
        if isinstance(callee, b.Attribute) and _FILLS(callee.name):
            pointers = (value for part, value in zip(listed, arguments, strict=True) if self.text(part)[:1] == "&")
            if targets := tuple(value for value in pointers if isinstance(value, b.Name | b.Attribute)):
                return b.Assign(line, targets, call, rebinds=True)
        return call

    def _unary(self, node: Node, line: int) -> b.Node:
        operator, operand = node.children[0].type, self.field(node, "operand")
        if operator == "<-":
            return self.implied_method(line, operand, "recv")
        return self.unary(line, operator, operand)

    def _slice(self, node: Node, line: int) -> b.Node:
        return b.Slice(line, self.field(node, "operand"), self.optional(node, "start"), self.optional(node, "end"))

    def _integer(self, node: Node, line: int) -> b.Node:
        digits = self.text(node)
        return self.number(line, "0o" + digits[1:] if digits[:1] == "0" and digits[1:2].isdigit() else digits)

    def _function(self, node: Node, line: int) -> b.Node:
        if index := self.function_at.get(node.start_byte):
            return b.FunctionValue(line, index)
        return b.Lambda(line, self.parameters(node), self.block(node.child_by_field_name("body")))

    def _composite(self, node: Node, line: int) -> b.Node:
        return self._literal(node.child_by_field_name("type"), node.named_children[-1], line)

    def _literal(self, kind: Node | None, contents: Node, line: int) -> b.Node:
        """`kind` is None where the type is left out and the outer literal does not spell it."""
        shape = kind.type if kind else ""
        inner = kind.child_by_field_name("value" if shape == "map_type" else "element") if kind else None
        is_map = shape == "map_type"
        items, pairs = [], []
        for part in parts_of(contents):
            key = part.child_by_field_name("key")
            value = self._element(inner, part.child_by_field_name("value") or part)
            if key is None or shape in SEQUENCES:
                items.append(value)
            else:
                pairs.append(b.Pair(line_of(part), self._element(None, key), value))
        if not is_map and all(isinstance(pair.key, b.Name) for pair in pairs):
            pairs = [b.Pair(p.line, b.Const(p.line, b.chain(p.key)), p.value) for p in pairs if p.key]
            if kind is not None and shape != "struct_type" and shape not in SEQUENCES:
                return b.Call(line, self.value(kind), tuple(items), tuple(pairs))
        return b.Table(line, tuple(pairs)) if pairs or is_map else b.Items(line, tuple(items))

    def _element(self, kind: Node | None, element: Node) -> b.Node:
        for part in parts_of(element):
            if part.type == "literal_value":  # It leaves its type out.
                return self._unwritten(self._literal(kind, part, line_of(part)))
            return self.value(part)
        return b.Opaque(line_of(element))

    def _several(self, node: Node, line: int) -> b.Node:
        values = self.values(node)
        return values[0] if len(values) == 1 else b.Items(line, values)

    expressions = by_kind(
        {
            "selector_expression qualified_type": _member,
            "call_expression type_conversion_expression": _call,
            "unary_expression": _unary,
            "binary_expression": Lowering.binary,
            "slice_expression": _slice,
            "int_literal": _integer,
            "func_literal": _function,
            "composite_literal": _composite,
            "expression_list": _several,
            "parenthesized_expression parenthesized_type type_assertion_expression": Lowering.first,
            "type_instantiation_expression generic_type pointer_type type_elem": Lowering.first,
            "index_expression": lambda self, node, line: b.Index(
                line, self.field(node, "operand"), self.field(node, "index")
            ),
            "variadic_argument": lambda self, node, line: b.Spread(line, self.first(node, line)),
            "interpreted_string_literal raw_string_literal rune_literal": lambda self, node, line: b.Const(
                line, string_value(node, self.source)
            ),
            "float_literal": lambda self, node, line: self.number(line, self.text(node)),
            "true": lambda self, node, line: b.Const(line, True),
            "false": lambda self, node, line: b.Const(line, False),
            "nil": lambda self, node, line: b.Const(line, None),
            "iota": lambda self, node, line: b.Const(line, self.iota),
        }
    )
