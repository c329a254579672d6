"""Lowers Python to the language-neutral body."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal

from tree_sitter import Node

from archscan.extract.lowering import (
    Lowering,
    Statements,
    by_kind,
    constant,
    is_a,
    jump,
    leaving,
    named,
    nothing,
    of_fields,
    of_operand,
    operator_named,
    when,
)
from archscan.extract.python.nodes import decorators_of, string_prefix
from archscan.extract.syntax import line_of, parts_of, unescaped
from archscan.model import body as b

_PLAIN_STRING = re.compile(rb""""[^"\\\n]*"|'[^'\\\n]*'""").fullmatch
_DOTTED_NAME = re.compile(rb"(?!(?:None|True|False)\b)[A-Za-z_][\w.]{0,200}").fullmatch
_GATHERS: dict[str, Literal["positional", "keywords"]] = {
    "list_splat_pattern": "positional",
    "dictionary_splat_pattern": "keywords",
}


def _assigned(line: int, target: b.Node, value: b.Node) -> b.Assign:
    return b.Assign(line, (target,), value)


class PythonLowering(Lowering):
    names = frozenset({"identifier"})
    outer_names: frozenset[str] = frozenset()  # Declared `global` or `nonlocal` in the function being lowered.
    _in_function = False  # The functions of a module or a class are known from the outline.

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
        if _DOTTED_NAME(text := self.source[node.start_byte : node.end_byte]):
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
            is_raw = b"r" in string_prefix(piece, self.source)
            for part in piece.named_children:
                kind = part.type
                if kind == "interpolation":
                    parts.append(self.field(part, "expression"))
                elif kind == "string_content":
                    text = self.text(part) if is_raw else unescaped(self.text(part))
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

    def closure(self, node: Node) -> b.Lambda:
        line, parameters = line_of(node), self.parameters(node.child_by_field_name("parameters"))
        return b.Lambda(line, parameters, (b.Return(line, self.field(node, "body")),))

    def function(self, node: Node, *, has_receiver: bool) -> b.Body:
        self._in_function = True
        parameters = self.parameters(node.child_by_field_name("parameters"))
        return self._body(node, parameters[has_receiver:])

    def scope(self, node: Node) -> b.Body:
        self._in_function, self.outer_names = False, frozenset()
        if node.type != "class_definition":
            return b.Body(1, (), (), self.block(node))
        listed = (p for p in parts_of(node.child_by_field_name("superclasses")) if p.type == "keyword_argument")
        keywords = (b.Argument(line_of(p), self.text(p.named_child(0)), self.field(p, "value")) for p in listed)
        body = self._body(node, tuple(keywords))
        bases = (self.value(p) for p in parts_of(node.child_by_field_name("superclasses")) if p.type == "subscript")
        generics = tuple(_generic_alias(base) for base in bases if type(base) is b.Index)
        kept = named(body.line, b.GENERIC_BASES, b.Items(body.line, generics))
        return b.Body(body.line, body.parameters, body.decorators, (*body.statements, *[kept] * bool(generics)))

    def _outer(self, node: Node) -> Statements:
        for name in map(self.text, parts_of(node)):
            self.outer_names |= {name}
            if node.type == "global_statement":
                self.declare(line_of(node), name, "global")
        return ()

    def _expression(self, node: Node) -> Iterator[b.Node]:
        for part in node.named_children:
            kind = part.type
            if kind == "assignment" and part.child_by_field_name("right") is None:
                self.declare_type(line_of(part), b.chain(self.field(part, "left")), part.child_by_field_name("type"))
            elif kind not in ("string", "concatenated_string", "ellipsis", "comment"):
                yield self.value(part)

    def _alias(self, node: Node) -> Statements:
        name = self.text(node.child_by_field_name("left")).partition("[")[0]
        self.declare_type(line_of(node), name, node.child_by_field_name("right"))
        return ()

    def _body(self, node: Node, parameters: tuple[b.Argument, ...]) -> b.Body:
        self.outer_names = frozenset()
        decorators = tuple(map(self.value, decorators_of(node)))
        return b.Body(line_of(node), parameters, decorators, self.block(node.child_by_field_name("body")))

    def handler(self, node: Node) -> b.Catch:
        name = ""
        caught: list[b.Node] = []
        for value in node.children_by_field_name("value"):
            if value.type == "as_pattern":
                name = self.text(value.child_by_field_name("alias"))
            kinds = self.value(value.named_children[0] if value.type == "as_pattern" else value)
            caught += kinds.items if isinstance(kinds, b.Items) else [kinds]
        block = next((part for part in node.named_children if part.type == "block"), None)
        return b.Catch(line_of(node), tuple(map(b.chain, caught)), name, self.block(block))

    def _field_block(self, node: Node | None, field: str = "body") -> tuple[b.Node, ...]:
        return self.block(node.child_by_field_name(field)) if node else ()

    def _definition(self, node: Node) -> Iterable[b.Node]:
        return self.definition(node.child_by_field_name("definition") or node) if self._in_function else ()

    def _if(self, node: Node) -> Iterator[b.Node]:
        clauses = [node, *node.children_by_field_name("alternative")]
        otherwise = self._field_block(clauses.pop()) if clauses[-1].type == "else_clause" else ()
        branches = (
            b.Branch(line_of(clause), self.field(clause, "condition"), self._field_block(clause, "consequence"))
            for clause in clauses
        )
        yield b.If(line_of(node), tuple(branches), otherwise)

    def _loop(self, node: Node) -> Iterator[b.Node]:
        target, source, test = (self.optional(node, part) for part in ("left", "right", "condition"))
        otherwise = self._field_block(node.child_by_field_name("alternative"))
        yield b.Loop(line_of(node), target, source, test, self._field_block(node), otherwise)

    def _try(self, node: Node) -> Iterator[b.Node]:
        catches, others = [], {}
        for clause in node.named_children:
            if clause.type == "except_clause":
                catches.append(self.handler(clause))
            elif clause.type in ("else_clause", "finally_clause"):
                others[clause.type] = self.block(next((p for p in clause.named_children if p.type == "block"), None))
        otherwise, final = others.get("else_clause", ()), others.get("finally_clause", ())
        yield b.Try(line_of(node), self._field_block(node), tuple(catches), otherwise, final)

    def _with(self, node: Node) -> Iterator[b.Node]:
        managers = []
        for item in parts_of(next((part for part in node.named_children if part.type == "with_clause"), None)):
            value = self.field(item, "value")
            for part in value.items if isinstance(value, b.Items) else [value]:
                managers.append(part if isinstance(part, b.Assign) else b.Assign(part.line, (), part))
        yield b.With(line_of(node), tuple(managers), self._field_block(node))

    def _match(self, node: Node) -> Iterator[b.Node]:
        subjects = tuple(map(self.value, node.children_by_field_name("subject")))
        subject = subjects[0] if len(subjects) == 1 else b.Items(line_of(node), subjects)
        branches = []
        for case in parts_of(node.child_by_field_name("body")):
            patterns = [part for part in case.named_children if part.type == "case_pattern"]
            line = line_of(case)
            test = (
                self._pattern(subject, patterns[0]) if len(patterns) == 1 else self._sequence(subject, patterns, line)
            )
            if guard := parts_of(case.child_by_field_name("guard")):
                test = b.Operation(line, "and", (test, self.value(guard[0])))
            branches.append(b.Branch(line, test, self._field_block(case, "consequence")))
        otherwise = branches.pop().statements if branches[1:] and isinstance(branches[-1].test, b.Const) else ()
        yield b.If(line_of(node), tuple(branches), otherwise)

    def _pattern(self, subject: b.Node, node: Node) -> b.Node:
        """The test that a pattern makes of the subject."""
        line, kind, parts = line_of(node), node.type, parts_of(node)
        if kind in ("case_pattern", "as_pattern"):
            return self._pattern(subject, parts[0]) if parts else b.Const(line, True)
        if kind == "union_pattern":
            return b.Operation(line, "or", tuple(self._pattern(subject, part) for part in parts))
        if kind == "class_pattern":
            return is_a(subject, self.value(parts[0]))
        if kind == "dotted_name" and len(parts) == 1:
            return b.Const(line, True)
        if kind in ("tuple_pattern", "list_pattern"):
            return self._sequence(subject, parts, line)
        if kind == "dict_pattern":
            pairs = zip(node.children_by_field_name("key"), node.children_by_field_name("value"), strict=False)
            names = ((self.text(value), key) for key, value in pairs if self.text(value).isidentifier())
            taken = (named(line, name, b.Index(line, subject, self.value(key))) for name, key in names)
            return b.Opaque(line, tuple(taken))
        if kind.endswith("_pattern"):
            return b.Opaque(line, (subject,))
        return b.Operation(line, "==", (subject, self.value(node)))

    def _sequence(self, subject: b.Node, patterns: list[Node], line: int) -> b.Node:
        if not isinstance(subject, b.Items) or len(subject.items) != len(patterns):
            return b.Opaque(line, (subject,))
        return b.Operation(line, "and", tuple(map(self._pattern, subject.items, patterns)))

    def _raise(self, node: Node) -> Iterator[b.Node]:
        values = self.values(node)
        yield b.Raise(line_of(node), values[0] if values else None, values[1] if len(values) > 1 else None)

    def _assert(self, node: Node) -> Iterator[b.Node]:
        line, parts = line_of(node), parts_of(node)
        failure = b.Raise(line, b.Call(line, b.Name(line, "AssertionError"), tuple(map(self.value, parts[1:]))))
        yield when(line, b.Operation(line, "not", tuple(map(self.value, parts[:1]))), failure)

    def _delete(self, node: Node) -> Iterator[b.Node]:
        values = self.values(node)
        targets = (target for value in values for target in (value.items if isinstance(value, b.Items) else [value]))
        yield b.Delete(line_of(node), tuple(targets))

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
            "lambda": lambda self, node, line: self.closure(node),
            "parenthesized_expression as_pattern_target": Lowering.first,
            "true": constant(True),
            "false": constant(False),
            "none": constant(None),
            "list tuple set expression_list pattern_list tuple_pattern list_pattern": (
                lambda self, node, line: b.Items(line, self.values(node))
            ),
            "list_splat list_splat_pattern": of_operand(b.Spread),
            "await": of_operand(b.Await),
            "yield": lambda self, node, line: self.yielded(node, line, "from"),
            "named_expression": of_fields(_assigned, "name", "value"),
            "as_pattern": lambda self, node, line: _assigned(line, self.field(node, "alias"), self.first(node, line)),
        }
    )
    statements = by_kind(
        {
            "comment pass_statement class_definition line_continuation": nothing,
            "import_statement import_from_statement future_import_statement": nothing,
            "expression_statement": _expression,
            "function_definition decorated_definition": _definition,
            "global_statement nonlocal_statement": _outer,
            "type_alias_statement": _alias,
            "if_statement": _if,
            "for_statement while_statement": _loop,
            "try_statement": _try,
            "with_statement": _with,
            "match_statement": _match,
            "return_statement": leaving(b.Return),
            "raise_statement": _raise,
            "assert_statement": _assert,
            "delete_statement": _delete,
            "break_statement": jump("break"),
            "continue_statement": jump("continue"),
        }
    )


def _dotted(line: int, names: list[str]) -> b.Node:
    value: b.Node = b.Name(line, names[0])
    for name in names[1:]:
        value = b.Attribute(line, value, name)
    return value


def _generic_alias(base: b.Index) -> b.Table:
    """`Base[A, B]`, as reflection sees it."""
    line, given = base.line, base.index
    fields = {"__origin__": base.base, "__args__": given if type(given) is b.Items else b.Items(line, (given,))}
    return b.Table(line, tuple(b.Pair(line, b.Const(line, key), value) for key, value in fields.items()))
