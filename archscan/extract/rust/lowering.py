"""Lowers Rust blocks and control flow to the language-neutral body.

These are expressions in Rust and statements in a body, so each is lowered *into* a sink: the
statement, such as a return or an assignment, that takes the value at the end of every path.
"""

import re
from collections.abc import Callable, Iterable, Iterator

from tree_sitter import Node

from archscan.extract.lowering import (
    Lowering,
    Statements,
    by_kind,
    has_call,
    is_none,
    jump,
    named,
    negated,
    nothing,
    when,
)
from archscan.extract.rust.expressions import RustExpressions, Sink, failed
from archscan.extract.rust.nodes import OPTION_ADAPTERS, UNWRAPS, marks_test
from archscan.extract.rust.patterns import Match
from archscan.extract.syntax import line_of, parts_of
from archscan.model import body as b

_WORD = re.compile(r"\w+")
_VARIANT = re.compile(rb"((?:\w+::)*[A-Z]\w*)::[A-Z][a-z]\w*\s*(?:[({]|$)")
_PANICS = frozenset({"panic!", "unreachable!", "todo!", "unimplemented!"})
_BLOCK_LIKE = frozenset({"if_expression", "match_expression", "loop_expression", "block", "unsafe_block"})


class RustLowering(RustExpressions):
    _in_handler = False
    _gives_option = False  # Whether `?` here passes on `None` rather than an error.
    _before: list[b.Node] | None = None  # What runs ahead of the statement being lowered.
    _loop_sink: Sink = None  # Takes the value of a `break`.

    def function(self, node: Node, *, has_receiver: bool) -> b.Body:
        self._gives_option = self.text(node.child_by_field_name("return_type")).startswith("Option<")
        self._before = None
        return super().function(node, has_receiver=has_receiver)

    def closure(self, node: Node) -> b.Lambda:
        parameters: list[b.Argument] = []
        opening: list[b.Node] = []
        listed, bounds = node.child_by_field_name("parameters"), self._bounds(node)
        for part in listed.children[1:-1] if listed else ():
            pattern = part.child_by_field_name("pattern") or part if part.type == "parameter" else part
            if part.is_extra or pattern.type in (",", "self", "self_parameter", "attribute_item"):
                continue
            name, line = self.text(pattern), line_of(part)
            if not name.isidentifier():
                name, match = f"#{len(parameters)}", Match(self)
                match.add(pattern, b.Name(line, name))
                opening += match.assignments(line)
            parameters.append(b.Argument(line, name))
            kind = self.type_of(part.child_by_field_name("type")) if part.type == "parameter" else ""
            self.declare(line, name, _WORD.sub(lambda word: bounds.get(word[0], word[0]), kind) if bounds else kind)
        gives_value = node.type == "closure_expression" or node.child_by_field_name("return_type")
        statements = self.into(node.child_by_field_name("body"), self.returned if gives_value else None)
        return b.Lambda(line_of(node), tuple(parameters), (*opening, *statements))

    def _bounds(self, function: Node) -> dict[str, str]:
        """What each type parameter is known to implement."""
        clauses = (part for part in function.named_children if part.type in ("type_parameters", "where_clause"))
        return {
            self.text(part.named_child(0)): "impl " + self.type_of(bounds).lstrip(": ")
            for clause in clauses
            for part in clause.named_children
            if (bounds := part.child_by_field_name("bounds"))
        }

    def scope(self, node: Node) -> b.Body:
        """A type's body holds its constants and, for an enum, a distinct value for each variant."""
        if node.type == "source_file":
            return b.Body(1, (), (), self.into(node, None))
        name, statements = self.text(node.child_by_field_name("name")), list[b.Node]()
        members = parts_of(listed := node.child_by_field_name("body"))
        for position, kind in enumerate(listed.children_by_field_name("type") if listed else ()):
            self.declare(line_of(kind), str(position), self.type_of(kind))
        for block in parts_of(node.parent):
            if block.type == "impl_item" and self.own_type(block.children[-1]) == name:
                members += parts_of(block.child_by_field_name("body"))
        for member in members:
            line = line_of(member)
            if member.type == "const_item":
                statements += self._constant(member, None)
            elif member.type == "field_declaration":
                self._declare(b.Name(line, self.text(member.child_by_field_name("name"))), member)
            elif member.type == "enum_variant":
                variant = self.text(member.child_by_field_name("name"))
                statements.append(named(line, variant, b.Const(line, variant)))
        return b.Body(line_of(node), (), (), tuple(statements))

    def handler(self, node: Node) -> b.Catch:
        line, field = line_of(node), node.child_by_field_name
        if node.type == "try_expression":
            line = node.end_point[0] + 1
            return b.Catch(line, ("error",), "error", (b.Raise(line, b.Name(line, "error")),))
        condition, match = field("condition"), Match(self)
        if condition is not None and condition.type == "let_chain":
            condition = condition.named_children[0]
        pattern = (condition or node).child_by_field_name("pattern")
        if pattern is not None and node.type != "let_declaration":
            match.add(pattern.children[0] if node.type == "match_arm" else pattern, b.Name(line, "error"))
        block = field("alternative") if node.type == "let_declaration" else field("consequence") or field("value")
        self._in_handler = True
        try:
            return b.Catch(line, ("error",), next(iter(match.names), ""), self.into(block, self.returned))
        finally:
            self._in_handler = False

    def returned(self, value: b.Node) -> b.Node:
        if self._in_handler and isinstance(value, b.Call) and b.chain(value.callee) == "Err" and value.arguments:
            return b.Raise(value.line, value.arguments[0])
        return b.Return(value.line, value)

    def test(self, node: Node) -> b.Node:
        match = Match(self)
        for arm in parts_of(node.child_by_field_name("body"))[:1]:
            match.arm(arm.child_by_field_name("pattern"), self.field(node, "value"))
        return match.test(line_of(node))

    def into(self, node: Node | None, sink: Sink) -> Statements:
        if node is None:
            return ()
        if lower := self.statements.get(node.type):
            outer, self._before = self._before, None
            statements = tuple(lower(self, node, sink))
            self._before = outer
            return statements
        before: list[b.Node] = []
        value = self._checked(node, before)
        macro = b.chain(value.callee).rpartition(".")[2] if isinstance(value, b.Call) else ""
        if isinstance(value, b.Call) and (exits := self._exit(macro, value)):
            return (exits,)
        is_unit = node.type == "unit_expression" or (sink is None and before and isinstance(value, b.Name))
        return (*before, *(() if is_unit else [sink(value) if sink else value]))

    def _exit(self, macro: str, call: b.Call) -> b.Node | None:
        """The macros that leave the function."""
        line = call.line
        if macro in _PANICS:
            return b.Raise(line, call)
        if macro == "bail!":
            return self.returned(b.Call(line, b.Name(line, "Err"), (call,)))
        if macro not in ("ensure!", "assert!") or not call.arguments:
            return None
        rest = b.Call(line, call.callee, call.arguments[1:], call.keywords)
        leaves = self._exit("bail!" if macro == "ensure!" else "panic!", rest) or rest
        return when(line, negated(call.arguments[0]), leaves)

    def _checked(self, node: Node, before: list[b.Node], holder: b.Node | None = None) -> b.Node:
        """The value, after adding to `before` the early exit of a `?` or `unwrap` that ends the expression."""
        line = line_of(node)
        if node.type == "unary_expression" and node.children[0].type == "!":
            return negated(self._checked(node.named_children[-1], before))
        method = self._method_of(node)
        if node.type != "try_expression" and method not in UNWRAPS:
            # What follows `&&` or `||` may not run, so nothing is moved ahead of it.
            outer, self._before = self._before, None if node.type == "binary_expression" else before
            value = self.value(node)
            self._before = outer
            return value
        holder = holder or b.Name(line, f"result@{node.end_byte}")
        before += (
            self.into(node.children[0], _assigning(holder)) if not method else [_assigning(holder)(self.value(node))]
        )
        test, leaves = failed(holder), self.returned(b.Call(line, b.Name(line, "Err"), (holder,)))
        if method:
            leaves = b.Raise(line, holder)
        elif self._gives_option:
            test, leaves = is_none(holder), b.Return(line, b.Const(line, None))
        elif self._method_of(node.children[0]) in OPTION_ADAPTERS:
            test = is_none(holder)
        before.append(when(line, test, leaves))
        return holder

    def argument(self, node: Node) -> b.Node:
        inner = node.named_children[-1] if node.type == "reference_expression" else node
        if inner.type == "try_expression" and self._before is not None:
            return self._checked(inner, self._before)
        return self.value(node)

    def _method_of(self, node: Node) -> str:
        return self.text(node.children[0].child_by_field_name("field")) if node.type == "call_expression" else ""

    def _block(self, node: Node, sink: Sink) -> Iterator[b.Node]:
        if node.type == "block" and self.source[max(node.start_byte - 16, 0) : node.start_byte].rstrip().endswith(
            (b"select!", b"select_biased!")
        ):
            yield from self._select(node, sink)
            return
        parts, is_test = parts_of(node), False
        for part in parts:
            if part.type == "attribute_item":
                is_test = is_test or marks_test(self.text(part)[2:-1])
            elif is_test:
                is_test = False
            else:
                gives_value = part is parts[-1] and not self.source.endswith(b";", 0, part.end_byte)
                yield from self.into(part, sink if gives_value else None)

    def _select(self, node: Node, sink: Sink) -> Iterator[b.Node]:
        """Masking has made a statement of each `pattern = future`, condition and arm. A `=>` ends the first two."""
        branches: list[b.Branch] = []
        awaited: list[b.Node] = []
        in_arm = False
        for part in parts_of(node):
            inner = part.named_child(0) if part.type == "expression_statement" else part
            if in_arm:
                line = line_of(part)
                branches.append(b.Branch(line, b.Opaque(line), (*awaited, *self.into(inner, sink))))
                awaited = []
            elif inner is not None and inner.type == "assignment_expression":
                line = line_of(inner)
                names = (n for n in b.walk(self.field(inner, "left")) if isinstance(n, b.Name) and n.name.islower())
                awaited.append(
                    b.Assign(line, tuple(names) or (b.Name(line, "_"),), b.Await(line, self.field(inner, "right")))
                )
            in_arm = self.source.startswith(b"=>", part.end_byte - 1)
        yield from _exhaustive(line_of(node), branches)

    def _let(self, node: Node, sink: Sink) -> Iterator[b.Node]:
        line, pattern, value = line_of(node), node.child_by_field_name("pattern"), node.child_by_field_name("value")
        if pattern and pattern.type == "identifier" and (value is None or value.type != "closure_expression"):
            self._declare(self.value(pattern), node)
            if value and (variant := _VARIANT.match(self.source, value.start_byte, value.end_byte)):
                self.declare(line_of(pattern), self.text(pattern), variant[1].decode().replace("::", "."))
        if value is None or pattern is None:
            return
        if pattern.type == "_":
            yield from self.into(value, None)
        elif pattern.type == "tuple_pattern" and all(p.type == "identifier" for p in pattern.named_children):
            names = (
                self.value(p) if p.is_named else b.Name(line, "_") for p in pattern.children if p.type not in "(,)"
            )
            yield from self.into(value, _assigning(b.Items(line, tuple(names))))
        elif pattern.type == "identifier" and value.type == "try_expression":
            before: list[b.Node] = []
            self._checked(value, before, self.value(pattern))
            yield from before
        elif pattern.type == "identifier":
            yield from self.into(value, _assigning(self.value(pattern)))
        else:
            before, match = [], Match(self)
            match.add(pattern, self._subject(value, before))
            yield from before
            if refusal := node.child_by_field_name("alternative"):
                yield when(line, negated(match.test(line)), *self.into(refusal, None))
            yield from match.assignments(line)

    def _constant(self, node: Node, sink: Sink) -> Iterable[b.Node]:
        self._declare(name := self.field(node, "name"), node)
        return self.into(node.child_by_field_name("value"), _assigning(name))

    def _declare(self, name: b.Node, declaration: Node) -> None:
        self.declare(name.line, b.chain(name), self.type_of(declaration.child_by_field_name("type")))

    def _impl(self, node: Node, sink: Sink) -> Statements:
        if trait := self.optional(node, "trait"):
            self.declare(line_of(node), b.chain(self.field(node, "type")) + ".impl", b.chain(trait))
        return ()

    def _assignment_statement(self, node: Node, sink: Sink) -> Iterable[b.Node]:
        return self.into(node.child_by_field_name("right"), _assigning(self.field(node, "left")))

    def _subject(self, node: Node, before: list[b.Node]) -> b.Node:
        """A value that patterns can mention several times without repeating a call."""
        holder = b.Name(line_of(node), f"subject@{node.start_byte}")
        if node.type in _BLOCK_LIKE:
            before += self.into(node, _assigning(holder))
            return holder
        value = self._checked(node, before)
        if not has_call(value):
            return value
        before.append(b.Assign(holder.line, (holder,), value))
        return holder

    def _condition(self, node: Node | None, before: list[b.Node]) -> Match:
        match = Match(self)
        for part in parts_of(node) if node and node.type == "let_chain" else filter(None, [node]):
            pattern, value = part.child_by_field_name("pattern"), part.child_by_field_name("value")
            is_first = not match.tests and not match.names
            if part.type != "let_condition" or pattern is None or value is None:
                match.tests.append(self._checked(part, before)) if is_first else match.require(part)
            elif is_first:
                match.add(pattern, self._subject(value, before))
            else:
                match.require(value)
                match.add(pattern, match.tests.pop())
        return match

    def _if(self, node: Node, sink: Sink) -> Iterator[b.Node]:
        branches: list[b.Branch] = []
        clause: Node | None = node
        while clause is not None and clause.type == "if_expression":
            line, before = line_of(clause), list[b.Node]()
            match = self._condition(clause.child_by_field_name("condition"), before)
            if before and branches:
                break
            yield from before
            statements = self.into(clause.child_by_field_name("consequence"), sink)
            branches.append(b.Branch(line, match.test(line), match.assignments(line) + statements))
            clause = next(iter(parts_of(clause.child_by_field_name("alternative"))), None)
        yield b.If(line_of(node), tuple(branches), self.into(clause, sink))

    def _match(self, node: Node, sink: Sink) -> Iterator[b.Node]:
        before: list[b.Node] = []
        subject = self._subject(node.child_by_field_name("value") or node.children[0], before)
        branches = []
        for arm in parts_of(node.child_by_field_name("body")):
            line, match = line_of(arm), Match(self)
            match.arm(arm.child_by_field_name("pattern"), subject)
            statements = match.assignments(line) + self.into(arm.child_by_field_name("value"), sink)
            branches.append(b.Branch(line, match.test(line), statements))
        yield from before
        yield from _exhaustive(line_of(node), branches)

    def _loop(self, node: Node, sink: Sink) -> Iterator[b.Node]:
        line, field = line_of(node), node.child_by_field_name
        outer, self._loop_sink = self._loop_sink, sink
        body = self.into(field("body"), None)
        self._loop_sink = outer
        before: list[b.Node] = []
        if pattern := field("pattern"):
            target: b.Node = b.Name(line, self.text(pattern) if pattern.type == "identifier" else f"item@{line}")
            match = Match(self)
            match.add(pattern, target)
            yield b.Loop(line, target, self.field(node, "value"), None, match.assignments(line) + body)
            return
        match = self._condition(field("condition"), before)
        test, body = match.test(line) if match.tests else None, match.assignments(line) + body
        if before and test:
            body, test = (*before, when(line, negated(test), b.Jump(line, "break")), *body), None
        yield b.Loop(line, None, None, test, body)

    def _return(self, node: Node, sink: Sink) -> Iterable[b.Node]:
        parts = parts_of(node)
        statements = self.into(parts[0], self.returned) if parts else ()
        return statements or [b.Return(line_of(node), None)]

    def _break(self, node: Node, sink: Sink) -> Iterator[b.Node]:
        for part in parts_of(node):
            yield from self.into(part, self._loop_sink)
        yield b.Jump(line_of(node), "break")

    statements = by_kind(  # Each also takes a sink.
        {
            "use_declaration extern_crate_declaration attribute_item inner_attribute_item macro_definition": nothing,
            "struct_item enum_item union_item trait_item associated_type foreign_mod_item": nothing,
            "function_signature_item empty_statement label shebang": nothing,
            "source_file declaration_list block unsafe_block const_block": _block,
            "expression_statement parenthesized_expression": _block,
            "let_declaration": _let,
            "const_item static_item type_item": _constant,
            "function_item": Lowering.definition,
            "mod_item": lambda self, node, sink: self.into(node.child_by_field_name("body"), None),
            "impl_item": _impl,
            "assignment_expression": _assignment_statement,
            "if_expression": _if,
            "match_expression": _match,
            "loop_expression while_expression for_expression": _loop,
            "return_expression": _return,
            "break_expression": _break,
            "continue_expression": jump("continue"),
        }
    )


def _assigning(target: b.Node) -> Callable[[b.Node], b.Node]:
    return lambda value: b.Assign(value.line, (target,), value)


def _exhaustive(line: int, branches: list[b.Branch]) -> Statements:
    """One arm always runs, so the last is the `else`. Its test stays as a statement, to show what it stands for."""
    if not branches:
        return ()
    *others, last = branches
    otherwise = last.statements if isinstance(last.test, b.Const | b.Opaque) else (last.test, *last.statements)
    return (b.If(line, tuple(others), otherwise),) if others else otherwise
