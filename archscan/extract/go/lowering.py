"""Lowers Go statements to the language-neutral body."""

import re
from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace
from tree_sitter import Node

from archscan.extract.go.expressions import GoExpressions
from archscan.extract.go.nodes import FUNCTIONS, NUMBER_TYPES, SEQUENCES, declared, is_error_name, tested_failure
from archscan.extract.lowering import Statements, by_kind, is_a, joined
from archscan.extract.syntax import enclosing, line_of, parts_of
from archscan.model import body as b

_NOTHING = frozenset(
    {"package_clause", "import_declaration", "method_declaration", "empty_statement"}
    | {"fallthrough_statement", "goto_statement", "label_name", "comment"}
)
_ZEROS: dict[str, str | int | None] = {"bool": False, "string": "", "error": None, **dict.fromkeys(NUMBER_TYPES, 0)}
_IS_ERROR = re.compile(r"errors\.\w+\(\)|(?:.*\.)?(?:(?:Errorf|[wW]rap\w*|\w*Err(?:or)?)\(\)|[eE]rr[A-Z]\w*)").fullmatch


class GoLowering(GoExpressions):
    _failure = ""  # The error variable, while a handler is lowered.
    _known_error = ""  # The same, inside an `if` of a function's body.
    _in_switch = False  # Whether a plain `break` leaves a switch, and not a loop.

    def function(self, node: Node, *, has_receiver: bool) -> b.Body:
        self._in_switch, self._known_error = False, ""
        return b.Body(line_of(node), self.parameters(node), (), self.block(node.child_by_field_name("body")))

    def scope(self, node: Node) -> b.Body:
        if node.type != "type_spec":
            return b.Body(line_of(node), (), (), self.block(node))
        kind = node.child_by_field_name("type")
        for field in parts_of(kind.named_child(0)) if kind and kind.type == "struct_type" else ():
            names = [self.text(name) for name in field.children_by_field_name("name")]
            for name in names or [b.chain(self.field(field, "type")).rpartition(".")[2]]:
                self.declare(line_of(field), name, self.text(field.child_by_field_name("type")))
        # A field's zero value is no default: decoding fills a struct without a literal.
        return b.Body(line_of(node), (), (), ())

    def handler(self, node: Node) -> b.Catch | None:
        tested = tested_failure(node, self.source)
        if tested is None:
            return None
        (self._failure, recovered), self._known_error = tested, ""
        try:
            statements = self.block(node.child_by_field_name("consequence"))
        finally:
            self._failure = ""
        return b.Catch(line_of(node), () if recovered else ("error",), tested[0], statements)

    def block(self, node: Node | None) -> Statements:
        statements: list[b.Node] = []
        for part in node.named_children if node else ():
            statements += self.block(part) if part.is_error else self._statement(part)
        return tuple(statements)

    def _statement(self, node: Node | None) -> Iterable[b.Node]:
        if node is None or node.type in _NOTHING:
            return ()
        lower = _STATEMENTS.get(node.type)
        return lower(self, node) if lower else (self.value(node),)

    def _expression(self, node: Node) -> Iterator[b.Node]:
        for value in self.values(node):
            callee = value.callee if isinstance(value, b.Call) else None
            if isinstance(value, b.Call) and isinstance(callee, b.Name) and callee.name == "panic":
                yield b.Raise(value.line, value.arguments[0] if value.arguments else None)
            else:
                yield value

    def _definition(self, node: Node) -> Iterator[b.Node]:
        if index := self.function_at.get(node.start_byte):
            yield b.Assign(line_of(node), (self.field(node, "name"),), b.FunctionValue(line_of(node), index))

    def _assignment(self, node: Node) -> Iterator[b.Node]:
        line, right = line_of(node), node.child_by_field_name("right")
        targets = self.values(node.child_by_field_name("left"))
        values = parts_of(right) if right is None or right.type == "expression_list" else [right]
        operator = self.text(node.child_by_field_name("operator")).removesuffix("=")
        if operator and targets and values:
            yield b.Assign(line, targets[:1], b.Operation(line, operator, (targets[0], self.value(values[0]))), True)
        elif node.type == "assignment_statement":
            steps = self._assign(line, targets, values)
            yield from (replace(step, rebinds=True) if isinstance(step, b.Assign) else step for step in steps)
        else:
            yield from self._assign(line, targets, values)

    def _assign(self, line: int, targets: tuple[b.Node, ...], nodes: list[Node]) -> Statements:
        values = [self.value(node) for node in nodes]
        for target, node in zip(targets, nodes, strict=False):
            if kind := self._spelled_type(node):
                self.declare(target.line, b.chain(target), self.text(kind))
        for target in targets[len(nodes) :]:
            if is_error_name(name := b.chain(target)):
                self.declare(target.line, name, "error")
        if len(targets) == 2 and len(values) == 1 and (found := self._found(nodes[0], values[0])):
            return b.Assign(line, targets[:1], values[0]), b.Assign(line, targets[1:], found(targets[0]))
        if not targets or not values:
            return tuple(values)
        target = targets[0] if len(targets) == 1 else b.Items(line, targets)
        return (b.Assign(line, (target,), values[0] if len(values) == 1 else b.Items(line, tuple(values))),)

    def _spelled_type(self, value: Node) -> Node | None:
        """The type of a value, where lowering loses it."""
        if value.type == "call_expression" and self.source.startswith(b"make(", value.start_byte):
            return next(iter(parts_of(value.child_by_field_name("arguments"))), None)
        kind = value.child_by_field_name("type")
        is_container = kind is not None and (kind.type in SEQUENCES or kind.type == "map_type")
        return kind if value.type == "type_assertion_expression" or is_container else None

    def _aliases(self, node: Node) -> Statements:
        for alias in (part for part in node.named_children if part.type == "type_alias"):
            name, kind = (self.text(alias.child_by_field_name(field)) for field in ("name", "type"))
            self.declare(line_of(alias), name, kind)
        return ()

    def _found(self, node: Node, value: b.Node) -> Callable[[b.Node], b.Node] | None:
        """The `ok` of `v, ok := ...`, given `v`."""
        if node.type == "type_assertion_expression":
            return lambda target: is_a(target, self.field(node, "type"))
        if isinstance(value, b.Index):
            return lambda _: b.Operation(value.line, "in", (value.index, value.base))
        return (lambda _: b.Opaque(value.line)) if node.type == "unary_expression" else None

    def _variable(self, node: Node) -> Iterable[b.Node]:
        line, kind = line_of(node), node.child_by_field_name("type")
        if values := parts_of(node.child_by_field_name("value")):
            return self._assign(line, self._names(node), values)
        zero: b.Node = b.Opaque(line)
        if kind and kind.type == "slice_type":
            zero = b.Items(line, ())
        # Any function may set a package's variable, so only a local one is known to start at zero.
        elif kind and (kind.type == "pointer_type" or self.text(kind) in _ZEROS) and enclosing(node, FUNCTIONS):
            zero = b.Const(line, _ZEROS.get(self.text(kind)))
        return [b.Assign(line, (name,), zero) for name in self._names(node)]

    def _names(self, spec: Node) -> tuple[b.Node, ...]:
        names = tuple(self.value(name) for name in spec.children_by_field_name("name") if name.is_named)
        for name in names:
            self.declare(name.line, b.chain(name), self.text(spec.child_by_field_name("type")))
        return names

    def _constants(self, node: Node) -> Iterator[b.Node]:
        values: list[Node] = []
        specs = (spec for part in node.named_children for spec in (parts_of(part) if part.is_error else [part]))
        for position, spec in enumerate(spec for spec in specs if spec.type == "const_spec"):
            self.iota = position
            values = parts_of(spec.child_by_field_name("value")) or values
            yield from self._assign(line_of(spec), self._names(spec), values)

    def _step(self, node: Node) -> Iterator[b.Node]:
        line = line_of(node)
        target, operator = self.first(node, line), "+" if node.type == "inc_statement" else "-"
        yield b.Assign(line, (target,), b.Operation(line, operator, (target, b.Const(line, 1))), rebinds=True)

    def _send(self, node: Node) -> Iterator[b.Node]:
        yield self.implied_method(line_of(node), self.field(node, "channel"), "send", self.field(node, "value"))

    def _return(self, node: Node) -> Iterator[b.Node]:
        line, listed = line_of(node), parts_of(node)
        values = self.values(listed[0]) if listed else self._named_results(node)
        if values and self._failure and self._passes_on(values[-1]):
            yield b.Raise(line, values[-1])
            return
        # The caller has to know that this is not nil, which the variable alone does not say.
        if values and isinstance(last := values[-1], b.Name) and last.name == self._known_error:
            values = (*values[:-1], b.Call(line, b.Name(line, "Err"), (last,)))
        yield b.Return(line, b.Items(line, values) if len(values) > 1 else values[0] if values else None)

    def _named_results(self, statement: Node) -> tuple[b.Node, ...]:
        function = enclosing(statement, FUNCTIONS)
        results = declared(function.child_by_field_name("result") if function else None)
        return tuple(b.Name(line_of(statement), self.text(name)) for name, _ in results if name)

    def _passes_on(self, last_result: b.Node) -> bool:
        found = b.chain(last_result)
        return found == self._failure or (bool(_IS_ERROR(found)) and not found.endswith(".Error()"))

    def _if(self, node: Node) -> Iterator[b.Node]:
        yield from self._statement(node.child_by_field_name("initializer"))
        branches, clause = [], node
        while True:
            branches.append(self._branch(clause))
            rest = clause.child_by_field_name("alternative")
            if rest is None or rest.type != "if_statement" or rest.child_by_field_name("initializer"):
                break
            clause = rest
        yield b.If(line_of(node), tuple(branches), tuple(self._statement(rest)))

    def _branch(self, clause: Node) -> b.Branch:
        test, tested, outer = self.field(clause, "condition"), tested_failure(clause, self.source), self._known_error
        if tested and not (isinstance(test, b.Operation) and test.operator == "or"):
            self._known_error = tested[0]
        consequence = self.block(clause.child_by_field_name("consequence"))
        self._known_error = outer
        return b.Branch(line_of(clause), test, consequence)

    def _for(self, node: Node) -> Iterator[b.Node]:
        line, parts = line_of(node), parts_of(node)
        outer, self._in_switch = self._in_switch, False
        body = self.block(node.child_by_field_name("body"))
        self._in_switch = outer
        header = parts[0] if len(parts) > 1 else None
        if header is None:
            yield b.Loop(line, None, None, None, body)
        elif header.type == "range_clause":
            targets = self.values(header.child_by_field_name("left")) or (b.Name(line, "_"),)
            target, source = targets[-1], self.field(header, "right")
            if b.chain(targets[0]) != "_":
                view = "keys" if len(targets) == 1 else "entries"
                target = target if view == "keys" else b.Items(line, targets)
                source = self.implied_method(line, source, view)
            yield b.Loop(line, target, source, None, body)
        elif header.type == "for_clause":
            yield from self._statement(header.child_by_field_name("initializer"))
            update = self._statement(header.child_by_field_name("update"))
            yield b.Loop(line, None, None, self.optional(header, "condition"), (*body, *update))
        else:
            yield b.Loop(line, None, None, self.value(header), body)

    def _switch(self, node: Node) -> Iterator[b.Node]:
        line = line_of(node)
        yield from self._statement(node.child_by_field_name("initializer"))
        subject = self.optional(node, "value")
        alias = self.optional(node, "alias")
        if alias:
            kinds = (self.text(kind) for case in parts_of(node) for kind in case.children_by_field_name("type"))
            self.declare(alias.line, b.chain(alias), " | ".join(kind for kind in kinds if kind not in (",", "nil")))
        # The cases would each repeat a call.
        if subject and (alias or any(isinstance(part, b.Call) for part in b.walk(subject))):
            alias = alias or b.Name(line, f"switch@{line}")
            yield b.Assign(line, (alias,), subject)
        branches: list[b.Branch] = []
        otherwise: Statements = ()
        following: Statements = ()
        outer, self._in_switch = self._in_switch, True
        for case in reversed([part for part in parts_of(node) if part.type.endswith("_case")]):
            listed = parts_of(next((part for part in case.named_children if part.type == "statement_list"), None))
            falls = listed and listed[-1].type == "fallthrough_statement"
            following = self._case(listed) + (following if falls else ())
            if case.type == "default_case":
                otherwise = following
            else:
                received = self._statement(case.child_by_field_name("communication"))
                branches.append(b.Branch(line_of(case), self._test(alias or subject, case), (*received, *following)))
        self._in_switch = outer
        # A select without a default waits until one of its cases runs.
        if node.type == "select_statement" and len(branches) == len(parts_of(node)) > 0:
            otherwise = branches.pop(0).statements
        yield from [b.If(line, tuple(reversed(branches)), otherwise)] if branches else otherwise

    def _test(self, subject: b.Node | None, case: Node) -> b.Node:
        line = line_of(case)
        if case.type == "communication_case":
            return b.Opaque(line)
        if subject is None:
            return joined(line, "or", self.values(case.child_by_field_name("value")))
        kinds = [self.value(kind) for kind in case.children_by_field_name("type") if kind.is_named]
        tests = [is_a(subject, kind) for kind in kinds if b.chain(kind) != "nil"]
        values = self.values(case.child_by_field_name("value")) + (b.Const(line, None),) * (len(kinds) - len(tests))
        return joined(line, "or", (*tests, *(b.Operation(line, "==", (subject, value)) for value in values)))

    def _case(self, nodes: list[Node]) -> Statements:
        """What follows `if x { break }` in a case becomes its `else`."""
        statements: list[b.Node] = []
        for position, node in enumerate(nodes):
            statements += self._statement(node)
            last = statements[-1] if node.type == "if_statement" else None
            if isinstance(last, b.If) and len(last.branches) == 1 and not last.otherwise and self._breaks(node):
                return (*statements[:-1], b.If(last.line, last.branches, self._case(nodes[position + 1 :])))
        return tuple(statements)

    def _breaks(self, statement: Node) -> bool:
        listed = parts_of(statement.child_by_field_name("consequence"))
        return bool(listed) and [self.text(last) for last in parts_of(listed[0])[-1:]] == ["break"]

    def _break(self, node: Node) -> Iterator[b.Node]:
        if node.named_child_count or not self._in_switch:
            yield b.Jump(line_of(node), "break")


_STATEMENTS: dict[str, Callable[[GoLowering, Node], Iterable[b.Node]]] = by_kind(
    {
        "block statement_list labeled_statement var_declaration var_spec_list": GoLowering.block,
        "expression_statement defer_statement go_statement": GoLowering._expression,
        "function_declaration": GoLowering._definition,
        "short_var_declaration assignment_statement receive_statement": GoLowering._assignment,
        "type_declaration": GoLowering._aliases,
        "var_spec": GoLowering._variable,
        "const_declaration": GoLowering._constants,
        "inc_statement dec_statement": GoLowering._step,
        "send_statement": GoLowering._send,
        "return_statement": GoLowering._return,
        "if_statement": GoLowering._if,
        "for_statement": GoLowering._for,
        "expression_switch_statement type_switch_statement select_statement": GoLowering._switch,
        "break_statement": GoLowering._break,
        "continue_statement": lambda _, node: [b.Jump(line_of(node), "continue")],
    }
)
