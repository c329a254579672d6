"""Lowers Python expressions to the language-neutral body."""

import re
from typing import Literal

from tree_sitter import Node

from archscan.extract.lowering import Lowering, by_kind, operator_named
from archscan.extract.python.nodes import dotted_name, unescaped
from archscan.extract.syntax import line_of, parts_of
from archscan.model import body as b

_PLAIN_STRING = re.compile(rb""""[^"\\\n]*"|'[^'\\\n]*'""").fullmatch
_GATHERS: dict[str, Literal["positional", "keywords"]] = {
    "list_splat_pattern": "positional",
    "dictionary_splat_pattern": "keywords",
}


class PythonExpressions(Lowering):
    names = frozenset({"identifier"})
    outer_names: frozenset[str] = frozenset()  # Declared `global` or `nonlocal` in the function being lowered.

    def parameters(self, node: Node | None) -> tuple[b.Argument, ...]:
        found = []
        for part in parts_of(node):
            if part.type.endswith("_separator"):
                continue
            name = part.named_children[0] if part.type.endswith("parameter") else part
            default = self.field(part, "value") if "default" in part.type else None
            found.append(b.Argument(line_of(part), self.text(name).lstrip("* "), default, _GATHERS.get(name.type, "")))
            self.declare_type(found[-1].line, found[-1].name, part.child_by_field_name("type"))
        return tuple(found)

    def declare_type(self, line: int, chain: str, kind: Node | None) -> None:
        if kind is not None:
            self.declare(line, chain, text := self.text(kind))
            self.annotations += [self.value(kind)] if "(" in text else []

    def _attribute(self, node: Node, line: int) -> b.Node:
        if dotted_name(text := self.source[node.start_byte : node.end_byte]):
            return _dotted(line, text.decode().split("."))
        base = self.field(node, "object")
        # The grammar binds `*a.b` as `(*a).b` in a list.
        if isinstance(base, b.Spread):
            return b.Spread(line, b.Attribute(line, base.value, self.text(node.child_by_field_name("attribute"))))
        return b.Attribute(line, base, self.text(node.child_by_field_name("attribute")))

    def _call(self, node: Node, line: int) -> b.Node:
        callee, listed = self.field(node, "function"), node.child_by_field_name("arguments")
        arguments, keywords = [], []
        for part in [listed] if listed and listed.type == "generator_expression" else parts_of(listed):
            kind = part.type
            if kind == "keyword_argument":
                key = b.Const(line_of(part), self.text(part.child_by_field_name("name")))
                keywords.append(b.Pair(key.line, key, self.field(part, "value")))
            elif kind == "dictionary_splat":
                keywords.append(b.Pair(line, None, self.first(part, line)))
            else:
                arguments.append(self.value(part))
        if isinstance(callee, b.Spread):
            return b.Spread(line, b.Call(line, callee.value, tuple(arguments), tuple(keywords)))
        return b.Call(line, callee, tuple(arguments), tuple(keywords))

    def _subscript(self, node: Node, line: int) -> b.Node:
        base, indexes = self.field(node, "value"), node.children_by_field_name("subscript")
        if len(indexes) != 1:
            return b.Index(line, base, b.Items(line, tuple(map(self.value, indexes))))
        if indexes[0].type != "slice":
            return b.Index(line, base, self.value(indexes[0]))
        bounds: dict[int, b.Node] = {}
        position = 0
        for part in indexes[0].children:
            if part.type == ":":
                position += 1
            elif not part.is_extra:
                bounds[position] = self.value(part)
        return b.Slice(line, base, bounds.get(0), bounds.get(1))

    def _string(self, node: Node, line: int) -> b.Node:
        if plain := _PLAIN_STRING(self.source, node.start_byte, node.end_byte):
            return b.Const(line, plain[0][1:-1].decode())
        parts: list[b.Node] = []
        for piece in parts_of(node) if node.type == "concatenated_string" else [node]:
            for part in piece.named_children:
                kind = part.type
                if kind == "interpolation":
                    parts.append(self.field(part, "expression"))
                elif kind == "string_content":
                    text = unescaped(self.source[part.start_byte : part.end_byte])
                    if parts and isinstance(last := parts[-1], b.Const) and isinstance(last.value, str):
                        parts[-1] = b.Const(last.line, last.value + text)
                    else:
                        parts.append(b.Const(line, text))
        if len(parts) == 1 and isinstance(parts[0], b.Const):
            return parts[0]
        return b.Text(line, tuple(parts)) if parts else b.Const(line, "")

    def _comparison(self, node: Node, line: int) -> b.Node:
        operands = self.values(node)
        spelled = [part.type for part in node.children_by_field_name("operators")]
        steps = tuple(b.Operation(line, operator_named(sign), operands[i : i + 2]) for i, sign in enumerate(spelled))
        return steps[0] if len(steps) == 1 else b.Operation(line, "and", steps)

    def _conditional(self, node: Node, line: int) -> b.Node:
        parts = self.values(node)
        return b.Choice(line, parts[1], parts[0], parts[2]) if len(parts) == 3 else b.Opaque(line, parts)

    def _pair(self, node: Node, line: int) -> b.Pair:
        if node.type != "pair":
            return b.Pair(line, None, self.first(node, line))
        return b.Pair(line, self.field(node, "key"), self.field(node, "value"))

    def _dictionary(self, node: Node, line: int) -> b.Node:
        return b.Table(line, tuple(self._pair(part, line_of(part)) for part in parts_of(node)))

    def _comprehension(self, node: Node, line: int) -> b.Node:
        clauses: list[b.Clause] = []
        for part in parts_of(node):
            if part.type == "for_in_clause":
                clauses.append(b.Clause(line_of(part), self.field(part, "left"), self.field(part, "right"), ()))
            elif part.type == "if_clause" and clauses:
                last = clauses[-1]
                clauses[-1] = b.Clause(last.line, last.target, last.source, (*last.conditions, self.first(part, line)))
        return b.Comprehension(line, tuple(clauses), self.field(node, "body"))

    def _assignment(self, node: Node, line: int) -> b.Node:
        target, value = self.field(node, "left"), self.field(node, "right")
        if kind := node.child_by_field_name("type"):
            self.declare_type(target.line, b.chain(target), kind)
        rebinds = isinstance(target, b.Name) and target.name in self.outer_names
        if node.type == "augmented_assignment":
            operator = self.text(node.child_by_field_name("operator")).removesuffix("=")
            value = b.Operation(line, operator, (target, value))
        if isinstance(value, b.Assign):
            return b.Assign(line, (target, *value.targets), value.value, rebinds)
        return b.Assign(line, (target,), value, rebinds)

    def _lambda(self, node: Node, line: int) -> b.Node:
        parameters = self.parameters(node.child_by_field_name("parameters"))
        return b.Lambda(line, parameters, (b.Return(line, self.field(node, "body")),))

    expressions = by_kind(
        {
            "attribute": _attribute,
            "dotted_name": lambda self, node, line: _dotted(line, list(map(self.text, parts_of(node)))),
            "call": _call,
            "subscript": _subscript,
            "string concatenated_string": _string,
            "integer float": lambda self, node, line: self.number(line, self.text(node)),
            "binary_operator boolean_operator": Lowering.binary,
            "comparison_operator": _comparison,
            "unary_operator not_operator": lambda self, node, line: self.unary(
                line, node.children[0].type, self.field(node, "argument")
            ),
            "conditional_expression": _conditional,
            "dictionary": _dictionary,
            "pair": _pair,
            "list_comprehension set_comprehension dictionary_comprehension generator_expression": _comprehension,
            "assignment augmented_assignment": _assignment,
            "lambda": _lambda,
            "parenthesized_expression as_pattern_target": Lowering.first,
            "true": lambda self, node, line: b.Const(line, True),
            "false": lambda self, node, line: b.Const(line, False),
            "none": lambda self, node, line: b.Const(line, None),
            "list tuple set expression_list pattern_list tuple_pattern list_pattern": (
                lambda self, node, line: b.Items(line, self.values(node))
            ),
            "list_splat list_splat_pattern": lambda self, node, line: b.Spread(line, self.first(node, line)),
            "await": lambda self, node, line: b.Await(line, self.first(node, line)),
            "yield": lambda self, node, line: self.yielded(node, line, "from"),
            "named_expression": lambda self, node, line: b.Assign(
                line, (self.field(node, "name"),), self.field(node, "value")
            ),
            "as_pattern": lambda self, node, line: b.Assign(
                line, (self.field(node, "alias"),), self.value(node.named_children[0])
            ),
        }
    )


def _dotted(line: int, names: list[str]) -> b.Node:
    value: b.Node = b.Name(line, names[0])
    for name in names[1:]:
        value = b.Attribute(line, value, name)
    return value
