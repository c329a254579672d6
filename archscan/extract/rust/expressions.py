"""Lowers Rust expressions to the language-neutral body.

`Ok(x)` and `Some(x)` are just `x`, `None` is the constant, and `Err(e)` stays a call of `Err`.
"""

import re
from abc import abstractmethod
from collections.abc import Callable, Mapping

import tree_sitter
from tree_sitter import Node

from archscan.extract.front_end import grammar
from archscan.extract.lowering import Lowering, Statements, by_kind, is_a, is_none, member, negated, of_operand
from archscan.extract.rust.masking import as_calls
from archscan.extract.rust.nodes import (
    CONVERSIONS,
    ERROR_ADAPTERS,
    OPTION_ADAPTERS,
    UNWRAPS,
    WRAPPERS,
    annotation,
    is_variant,
    split_tokens,
    string_value,
)
from archscan.extract.syntax import enclosing, line_of, parts_of
from archscan.model import body as b

Sink = Callable[[b.Node], b.Node] | None  # Makes the statement that takes a block's value. None drops the value.

_IMPLS = frozenset({"impl_item", "trait_item"})
_SELF = re.compile(r"\bSelf\b")
_SUFFIX = re.compile(r"_?(?:[iu](?:\d+|size)|(?<=[\d_.])f(?:32|64))$")
_CAPTURED = re.compile(r"\{\{|\{([a-z_A-Z]\w*)(?::[^{}]*)?\}")
_GIVE_RECEIVER = UNWRAPS | ERROR_ADAPTERS | OPTION_ADAPTERS | {"iter", "iter_mut", "into_iter"}
_FILLS = frozenset({"read_line", "read_to_string", "read_to_end"})


def failed(value: b.Node) -> b.Node:
    return is_a(value, b.Name(value.line, "Err"))


_QUESTIONS: dict[str, Callable[[b.Node], b.Node]] = {
    "len": lambda value: b.Call(value.line, b.Name(value.line, "len"), (value,)),
    "is_err": failed,
    "is_ok": lambda value: negated(failed(value)),
    "is_none": is_none,
    "is_some": lambda value: is_none(value, "!="),
}


class RustExpressions(Lowering):
    implied_calls = frozenset({"len", "isinstance", "Err", "range"})
    has_several_results = True
    matched: Mapping[str, b.Node] = {}  # What a pattern's names stand for while its guard is lowered.
    _own_type = ""  # Set for a macro's arguments, which are parsed apart from the block around them.

    @abstractmethod
    def into(self, node: Node | None, sink: Sink) -> Statements: ...

    @abstractmethod
    def argument(self, node: Node) -> b.Node: ...

    @abstractmethod
    def test(self, node: Node) -> b.Node:
        """Whether the pattern of the first arm of a match fits."""

    def returned(self, value: b.Node) -> b.Node:
        return b.Return(value.line, value)

    def own_type(self, node: Node) -> str:
        block = enclosing(node, _IMPLS)
        kind = block and (block.child_by_field_name("type") or block.child_by_field_name("name"))
        words = re.findall(r"\w+", self.text(kind).partition("<")[0])
        return words[-1] if words else self._own_type or "Self"

    def type_of(self, node: Node | None) -> str:
        text = annotation(self.text(node))
        return _SELF.sub(self.own_type(node), text) if node and "Self" in text else text

    def is_written(self, call: b.Call, callee: str) -> bool:
        return super().is_written(call, callee) and not is_variant(callee)

    def _name(self, node: Node, line: int) -> b.Node:
        name = self.text(node)
        if name == "None":
            return b.Const(line, None)
        return self.matched.get(name) or b.Name(line, self.own_type(node) if name == "Self" else name)

    def _path(self, node: Node, line: int) -> b.Node:
        path, name = node.child_by_field_name("path"), self.text(node.child_by_field_name("name"))
        if path is None or path.type == "self":
            return b.Name(line, name)
        return b.Attribute(line, self.value(path), name)

    def _call(self, node: Node, line: int) -> b.Node:
        callee = self.field(node, "function")
        listed = [part for part in parts_of(node.child_by_field_name("arguments")) if part.type != "attribute_item"]
        arguments = tuple([self.argument(part) for part in listed])
        name = callee.name if isinstance(callee, b.Name | b.Attribute) else ""
        if name.endswith("!"):
            return self._macro_call(line, callee, arguments)
        if isinstance(callee, b.Attribute) and node.children[0].type == "field_expression":
            receiver = callee.base
            if name in _GIVE_RECEIVER or (name in CONVERSIONS and not arguments):
                self.dropped.append(b.Items(line, arguments))
                return receiver
            if name in ("arg", "args") and (command := _with_arguments(receiver, arguments)):
                return command
            if name in _QUESTIONS and not arguments:
                return _QUESTIONS[name](receiver)
            if name == "to_string" and isinstance(receiver, b.Const):
                return b.Const(line, str(receiver.value))
            if name in _FILLS and len(listed) == 1 and self.text(listed[0]).startswith("&mut "):
                return b.Assign(line, arguments, b.Call(line, callee, arguments))
        elif len(arguments) == 1 and ".".join(b.chain(callee).split(".")[-2:]) in WRAPPERS:
            return arguments[0]
        elif not arguments and name == "new" and isinstance(callee, b.Attribute):
            kind = b.chain(callee.base).rpartition(".")[2]
            if kind in ("Vec", "VecDeque", "HashMap", "BTreeMap"):
                return b.Table(line, ()) if kind.endswith("Map") else b.Items(line, ())
        return b.Call(line, callee, arguments)

    def _macro_call(self, line: int, callee: b.Node, values: tuple[b.Node, ...]) -> b.Node:
        """`name = value`, and a name that a format string takes in as `{name}`, become keywords."""
        arguments = tuple(value for value in values if not isinstance(value, b.Assign))
        keywords = {b.chain(value.targets[0]): value.value for value in values if isinstance(value, b.Assign)}
        template = next((v.value for v in arguments if isinstance(v, b.Const) and isinstance(v.value, str)), "")
        for name in filter(None, _CAPTURED.findall(template)):
            keywords.setdefault(name, b.Name(line, name))
        pairs = tuple(b.Pair(line, b.Const(line, name), value) for name, value in keywords.items())
        return b.Call(line, callee, arguments, pairs)

    def _macro(self, node: Node, line: int) -> b.Node:
        """A macro whose arguments are still tokens."""
        name, tokens = self.text(node.child_by_field_name("macro")), node.children[-1]
        first, *rest = (name + "!").split("::")
        callee: b.Node = b.Name(line, first)
        for segment in rest:
            callee = b.Attribute(line, callee, segment)
        groups = split_tokens(tokens)
        if name.endswith("json") and len(groups) == 1:
            return self._json(groups[0])
        if name == "matches" and len(groups) > 1:
            subject, pattern = self._between(groups[0]), self._between([groups[1][0], groups[-1][-1]])
            return self._parsed(b"match(%s){%s=>0}" % (subject, pattern), tokens, is_test=True)
        return self._macro_call(line, callee, tuple(self._parsed(self._between(group), group[0]) for group in groups))

    def _between(self, tokens: list[Node]) -> bytes:
        return self.source[tokens[0].start_byte : tokens[-1].end_byte]

    def _json(self, tokens: list[Node]) -> b.Node:
        first, line = tokens[0], line_of(tokens[0])
        opening = self.text(first.child(0)) if len(tokens) == 1 and first.type == "token_tree" else ""
        if opening == "[":
            return b.Items(line, tuple(map(self._json, split_tokens(first))))
        if opening == "{":
            entries = (group for group in split_tokens(first) if len(group) > 2)
            pairs = (b.Pair(line_of(group[0]), self._json(group[:1]), self._json(group[2:])) for group in entries)
            return b.Table(line, tuple(pairs))
        if len(tokens) == 1 and not opening:
            return b.Const(line, None) if self.text(first) == "null" else self.value(first)
        return self._parsed(self._between(tokens), first)

    def _parsed(self, text: bytes, place: Node, *, is_test: bool = False) -> b.Node:
        source = b"\n" * place.start_point[0] + b"(" + text + b");"
        root = tree_sitter.Parser(grammar("tree_sitter_rust:language")).parse(as_calls(source)).root_node
        if root.has_error:
            return b.Opaque(line_of(place))
        inner = type(self)(source, {})
        inner.declared, inner.dropped = self.declared, self.dropped
        inner._own_type = self.own_type(place) if b"Self" in text else ""
        expression = root.named_children[0].named_children[0]
        lowered = inner.test(expression.named_children[0]) if is_test else inner.value(expression)
        self.is_whole &= inner.is_whole
        return lowered

    def _struct(self, node: Node, line: int) -> b.Node:
        pairs = []
        for part in parts_of(node.child_by_field_name("body")):
            key = part.child_by_field_name("field") or part.named_children[-1]
            name = None if part.type == "base_field_initializer" else b.Const(line_of(part), self.text(key))
            pairs.append(b.Pair(line_of(part), name, self.value(part.child_by_field_name("value") or key)))
        return b.Call(line, self.field(node, "name"), (), tuple(pairs))

    def _index(self, node: Node, line: int) -> b.Node:
        base, index = self.first(node, line), node.named_children[-1]
        if index.type != "range_expression":
            return b.Index(line, base, self.value(index))
        start, stop = (self.value(part) if part.is_named else None for part in (index.children[0], index.children[-1]))
        if stop and any(part.type == "..=" for part in index.children):
            stop = b.Operation(line, "+", (stop, b.Const(line, 1)))
        return b.Slice(line, base, start, stop)

    def _range(self, node: Node, line: int) -> b.Node:
        start = () if node.children[0].is_named else (b.Const(line, 0),)
        return b.Call(line, b.Name(line, "range"), (*start, *self.values(node)))

    def _assignment(self, node: Node, line: int) -> b.Node:
        target, value = self.field(node, "left"), self.field(node, "right")
        operator = self.text(node.child_by_field_name("operator")).removesuffix("=")
        return b.Assign(line, (target,), b.Operation(line, operator, (target, value)) if operator else value)

    def _statements(self, node: Node, line: int) -> b.Node:
        """A block, `if` or `match` inside an expression: a choice if it is that simple, else a closure run at once."""
        statements = self.into(node.named_children[-1] if node.type == "async_block" else node, self.returned)
        return _as_value(statements) or b.Call(line, b.Lambda(line, (), statements))

    expressions = by_kind(
        {
            "identifier type_identifier primitive_type self super crate shorthand_field_identifier": _name,
            "scoped_identifier scoped_type_identifier": _path,
            "call_expression": _call,
            "macro_invocation": _macro,
            "struct_expression": _struct,
            "index_expression": _index,
            "binary_expression": Lowering.binary,
            "assignment_expression compound_assignment_expr": _assignment,
            "closure_expression": Lowering.function_value,
            "block unsafe_block async_block const_block if_expression match_expression loop_expression": _statements,
            "parenthesized_expression try_expression type_cast_expression generic_function": Lowering.first,
            "generic_type generic_type_with_turbofish bracketed_type qualified_type": Lowering.first,
            "field_expression": member("value", "field"),
            "reference_expression": lambda self, node, line: self.field(node, "value"),
            "unary_expression negative_literal": lambda self, node, line: self.unary(
                line, node.children[0].type, self.first(node, line)
            ),
            "await_expression": of_operand(b.Await),
            "yield_expression": of_operand(b.Yield),
            "array_expression tuple_expression unit_expression": lambda self, node, line: b.Items(
                line, tuple(self.value(part) for part in parts_of(node) if part.type != "attribute_item")
            ),
            "range_expression": _range,
            "string_literal raw_string_literal char_literal": lambda self, node, line: b.Const(
                line, string_value(node, self.source)
            ),
            "integer_literal float_literal": lambda self, node, line: self.number(
                line, _SUFFIX.sub("", self.text(node))
            ),
            "boolean_literal": lambda self, node, line: b.Const(line, self.text(node) == "true"),
        }
    )


def _with_arguments(builder: b.Node, added: tuple[b.Node, ...]) -> b.Node | None:
    """`Command::new(a).arg(b)` as `Command.new(a, b)`, which is how other languages start a process."""
    if not isinstance(builder, b.Call) or not isinstance(callee := builder.callee, b.Attribute):
        return None
    if b.chain(callee).endswith("Command.new"):
        return b.Call(builder.line, callee, builder.arguments + added)
    inner = _with_arguments(callee.base, added)
    return inner and b.Call(builder.line, b.Attribute(callee.line, inner, callee.name), builder.arguments)


def _as_value(statements: Statements) -> b.Node | None:
    only = statements[0] if len(statements) == 1 else None
    if isinstance(only, b.Return):
        return only.value
    if isinstance(only, b.If) and len(only.branches) == 1:
        then, otherwise = _as_value(only.branches[0].statements), _as_value(only.otherwise)
        return b.Choice(only.line, only.branches[0].test, then, otherwise) if then and otherwise else None
    return None
