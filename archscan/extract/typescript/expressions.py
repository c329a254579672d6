"""Lowers TypeScript and JavaScript expressions to the language-neutral body."""

from tree_sitter import Node

from archscan.extract.lowering import (
    Lowering,
    by_kind,
    constant,
    member,
    of_fields,
    of_operand,
    operator_named,
    updated,
)
from archscan.extract.syntax import line_of, parts_of, unescaped
from archscan.extract.typescript.nodes import FUNCTION_VALUES, WRAPPERS, Source, module_alias, unwrapped
from archscan.model import body as b

_MARKUP_WITH_CODE = frozenset(
    {"jsx_element", "jsx_opening_element", "jsx_self_closing_element", "jsx_attribute", "jsx_expression"}
)


class TypeScriptExpressions(Source, Lowering):
    names = frozenset(
        {"identifier", "type_identifier", "this", "import"}
        | {"shorthand_property_identifier", "shorthand_property_identifier_pattern"}
    )
    implied_calls = frozenset({"len", "isinstance", "RegExp", "super", "require", "import"})

    def declare_type(self, target: b.Node, kind: Node | None, value: Node | None) -> None:
        """The type that is written, or else the one of `x as T` or `new Map<string, T>()`."""
        text = self.annotation(kind)
        if not text and value and value.type == "as_expression":
            text = "".join(map(self.annotation, parts_of(value)[1:]))
        elif not text and value and value.type == "new_expression":
            name, listed = (self.text(value.child_by_field_name(f)) for f in ("constructor", "type_arguments"))
            text = name + listed if listed and name in ("Map", "Set", "Array") and "{" not in listed else ""
        if text:
            self.declare(target.line, b.chain(target), text)

    def _wrapped(self, node: Node, line: int) -> b.Node:
        inner = unwrapped(node)
        return b.Opaque(line) if inner.type in WRAPPERS else self.value(inner)

    def _member(self, node: Node, line: int) -> b.Node:
        base, name = self.field(node, "object"), self.text(node.child_by_field_name("property"))
        return b.Call(line, b.Name(line, "len"), (base,)) if name == "length" else b.Attribute(line, base, name)

    def _call(self, node: Node, line: int) -> b.Node:
        if module := self.loaded_module(node):
            return b.Name(line, module_alias(module))
        if stand_in := self.stand_in(node):
            return self.value(stand_in)
        function, listed = node.child_by_field_name("function"), node.child_by_field_name("arguments")
        arguments = (self.value(listed),) if listed and listed.type == "template_string" else self.values(listed)
        callee = self.field(node, "function")
        kind = function.type if function else ""
        if kind == "super":
            callee = b.Attribute(line, callee, "constructor")
        if kind in ("await_expression", "unary_expression", "binary_expression"):
            return _call_last_operand(callee, arguments)
        return _called(callee, arguments, line)

    def _new(self, node: Node, line: int) -> b.Node:
        return b.Call(line, self.field(node, "constructor"), self.values(node.child_by_field_name("arguments")))

    def _template(self, node: Node, line: int) -> b.Node:
        parts: list[b.Node] = []
        start = node.start_byte + 1
        for hole in node.named_children:
            if hole.type == "template_substitution":
                if start < hole.start_byte:
                    parts.append(
                        b.Const(line, unescaped(self.source[start : hole.start_byte].decode("utf-8", "replace")))
                    )
                parts.append(self.first(hole, line))
                start = hole.end_byte
        rest = b.Const(line, unescaped(self.source[start : node.end_byte - 1].decode("utf-8", "replace")))
        return b.Text(line, (*parts, rest) if rest.value else tuple(parts)) if parts else rest

    def _regex(self, node: Node, line: int) -> b.Node:
        return b.Call(line, b.Name(line, "RegExp"), (b.Const(line, self.text(node.child_by_field_name("pattern"))),))

    def _binary(self, node: Node, line: int) -> b.Node:
        found = self.binary(node, line)
        return b.Call(line, b.Name(line, "isinstance"), found.operands) if found.operator == "instanceof" else found

    def _unary(self, node: Node, line: int) -> b.Node:
        operator, operand = self.operator(node), self.field(node, "argument")
        if operator == "delete":
            return b.Delete(line, (operand,))
        is_undefined = operator == "void" and isinstance(operand, b.Const)
        return b.Const(line, None) if is_undefined else self.unary(line, operator, operand)

    def _update(self, node: Node, line: int) -> b.Node:
        return updated(line, self.field(node, "argument"), self.operator(node)[:1], b.Const(line, 1))

    def _assignment(self, node: Node, line: int) -> b.Node:
        target, value = self.field(node, "left"), self.field(node, "right")
        if isinstance(target, b.Attribute):
            self.declare_type(target, None, node.child_by_field_name("right"))
        if node.type == "augmented_assignment_expression":
            operator = self.operator(node).removesuffix("=")
            value = b.Operation(line, operator_named(operator), (target, value))
        if isinstance(target, b.Call) and len(target.arguments) == 1:
            # `x.length = n` cuts the list short.
            return b.Delete(line, (b.Slice(line, target.arguments[0], value, None),))
        if isinstance(value, b.Assign):
            return b.Assign(line, (target, *value.targets), value.value, rebinds=True)
        return b.Assign(line, (target,), value, rebinds=True)

    def _array(self, node: Node, line: int) -> b.Node:
        items: list[b.Node] = []
        previous = ""
        for part in node.children:
            if part.is_extra:
                continue
            if part.is_named:
                items.append(self.value(part))
            elif part.type == "," and previous in ("[", ","):
                items.append(b.Name(line, "_") if node.type == "array_pattern" else b.Const(line, None))
            previous = part.type
        return b.Items(line, tuple(items))

    def _object(self, node: Node, line: int) -> b.Node:
        return b.Table(line, tuple([self._pair(part) for part in parts_of(node)]))

    def _pair(self, node: Node) -> b.Pair:
        kind, line = node.type, line_of(node)
        if kind in ("spread_element", "rest_pattern"):
            return b.Pair(line, None, self.first(node, line))
        if kind in ("pair", "pair_pattern"):
            return b.Pair(line, self._key(node.named_children[0]), self.field(node, "value"))
        if kind == "method_definition":
            return b.Pair(line, self._key(node.child_by_field_name("name") or node), self.function_value(node, line))
        name = node.child_by_field_name("left") or node
        return b.Pair(line, b.Const(line, self.text(name)), self.value(name))

    def _key(self, node: Node) -> b.Node:
        line = line_of(node)
        return self.first(node, line) if node.type == "computed_property_name" else b.Const(line, self.key(node))

    def _markup(self, node: Node, line: int) -> b.Node:
        """Only the code between braces, flat."""
        found: list[b.Node] = []
        pending = [node]
        while pending:
            part = pending.pop()
            if part.type == "jsx_expression":
                found += self.values(part)
            else:
                if (tag := part.child_by_field_name("name")) and self.text(tag)[:1].isupper():
                    self.dropped.append(b.Items(line, (self.value(tag),)))
                pending += [child for child in part.named_children if child.type in _MARKUP_WITH_CODE][::-1]
        return b.Opaque(line, tuple(found))

    expressions = by_kind(
        {
            " ".join(WRAPPERS): _wrapped,
            " ".join(FUNCTION_VALUES): Lowering.function_value,
            "member_expression": _member,
            "call_expression": _call,
            "new_expression": _new,
            "template_string": _template,
            "number": lambda self, node, line: self.number(line, self.text(node).removesuffix("n")),
            "regex": _regex,
            "binary_expression": _binary,
            "unary_expression": _unary,
            "update_expression": _update,
            "assignment_expression augmented_assignment_expression": _assignment,
            "ternary_expression": of_fields(b.Choice, "condition", "consequence", "alternative"),
            "array array_pattern": _array,
            "object object_pattern": _object,
            "jsx_element jsx_self_closing_element": _markup,
            "assignment_pattern generic_type": Lowering.first,
            "nested_type_identifier": member("module", "name"),
            "string": lambda self, node, line: b.Const(line, self.string(node)),
            "true": constant(True),
            "false": constant(False),
            "null undefined": constant(None),
            "super": lambda self, node, line: b.Call(line, b.Name(line, "super")),
            "class": lambda self, node, line: b.Opaque(line),
            "meta_property": lambda self, node, line: b.Attribute(
                line, b.Name(line, node.children[0].type), node.children[-1].type
            ),
            "subscript_expression": of_fields(b.Index, "object", "index"),
            "spread_element rest_pattern": of_operand(b.Spread),
            "await_expression": of_operand(b.Await),
            "yield_expression": lambda self, node, line: self.yielded(node, line, "*"),
        }
    )


def _called(callee: b.Node, arguments: tuple[b.Node, ...], line: int) -> b.Node:
    if isinstance(callee, b.Attribute) and callee.name == "slice" and len(arguments) <= 2:
        return b.Slice(line, callee.base, *(*arguments, None, None)[:2])
    return b.Call(line, callee, arguments)


def _call_last_operand(callee: b.Node, arguments: tuple[b.Node, ...]) -> b.Node:
    """The grammar reads `await f<T>(x)` as `(await f)<T>(x)`, and likewise after an operator."""
    if isinstance(callee, b.Await):
        return b.Await(callee.line, _call_last_operand(callee.value, arguments))
    if isinstance(callee, b.Operation):
        *others, last = callee.operands
        return b.Operation(callee.line, callee.operator, (*others, _call_last_operand(last, arguments)))
    return _called(callee, arguments, callee.line)
