"""Lowers Go to the language-neutral body."""

import re
from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace
from tree_sitter import Node

from archscan.extract.go.nodes import (
    FUNCTIONS,
    NUMBER_TYPES,
    SEQUENCES,
    callee_parts,
    declared,
    is_error_name,
    string_value,
    tested_failure,
)
from archscan.extract.lowering import (
    Lowering,
    Statements,
    by_kind,
    constant,
    has_call,
    is_a,
    joined,
    jump,
    nothing,
    of_fields,
    of_operand,
    updated,
)
from archscan.extract.syntax import enclosing, line_of, parts_of
from archscan.model import body as b

# Library calls that write their result through a pointer.
_FILLS = re.compile(r"[FS]?[Ss]can(?:ln|f)?|Unmarshal\w*|Decode|AskOne|Value|\w+VarP?").fullmatch

_ZEROS: dict[str, str | int | None] = {"bool": False, "string": "", "error": None, **dict.fromkeys(NUMBER_TYPES, 0)}
_IS_ERROR = re.compile(r"errors\.\w+\(\)|(?:.*\.)?(?:(?:Errorf|[wW]rap\w*|\w*Err(?:or)?)\(\)|[eE]rr[A-Z]\w*)").fullmatch


class GoLowering(Lowering):
    names = frozenset({"identifier", "type_identifier", "package_identifier"})
    implied_calls = frozenset({"isinstance", "Err"})
    has_several_results = True
    iota = 0
    _failure = ""  # The error variable, while a handler is lowered.
    _known_error = ""  # The same, inside an `if` of a function's body.
    _in_switch = False  # Whether a plain `break` leaves a switch, and not a loop.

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
                is_type = listed[0].type.endswith(("_type", "type_identifier"))
                return b.Call(line, arguments[0]) if is_type else arguments[0]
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

    def _string(self, node: Node, line: int) -> b.Node:
        return b.Const(line, string_value(node, self.source))

    def _integer(self, node: Node, line: int) -> b.Node:
        digits = self.text(node)
        return self.number(line, "0o" + digits[1:] if digits[:1] == "0" and digits[1:2].isdigit() else digits)

    def closure(self, node: Node) -> b.Lambda:
        return b.Lambda(line_of(node), self.parameters(node), self.block(node.child_by_field_name("body")))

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

    def function(self, node: Node, *, has_receiver: bool) -> b.Body:
        self._in_switch, self._known_error = False, ""
        return super().function(node, has_receiver=has_receiver)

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

    def _part(self, node: Node, field: str) -> Statements:
        return self.sequence(node.children_by_field_name(field))

    def _expression(self, node: Node) -> Iterator[b.Node]:
        for value in self.values(node):
            callee = value.callee if isinstance(value, b.Call) else None
            if isinstance(value, b.Call) and isinstance(callee, b.Name) and callee.name == "panic":
                yield b.Raise(value.line, value.arguments[0] if value.arguments else None)
            else:
                yield value

    def _assignment(self, node: Node) -> Iterator[b.Node]:
        line, right = line_of(node), node.child_by_field_name("right")
        targets = self.values(node.child_by_field_name("left"))
        values = parts_of(right) if right is None or right.type == "expression_list" else [right]
        operator = self.text(node.child_by_field_name("operator")).removesuffix("=")
        if operator and targets and values:
            yield updated(line, targets[0], operator, self.value(values[0]))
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
        yield updated(line, self.first(node, line), "+" if node.type == "inc_statement" else "-", b.Const(line, 1))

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
        yield from self._part(node, "initializer")
        branches, clause = [], node
        while True:
            branches.append(self._branch(clause))
            rest = clause.child_by_field_name("alternative")
            if rest is None or rest.type != "if_statement" or rest.child_by_field_name("initializer"):
                break
            clause = rest
        yield b.If(line_of(node), tuple(branches), self._part(clause, "alternative"))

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
            yield from self._part(header, "initializer")
            update = self._part(header, "update")
            yield b.Loop(line, None, None, self.optional(header, "condition"), (*body, *update))
        else:
            yield b.Loop(line, None, None, self.value(header), body)

    def _switch(self, node: Node) -> Iterator[b.Node]:
        line = line_of(node)
        yield from self._part(node, "initializer")
        subject = self.optional(node, "value")
        alias = self.optional(node, "alias")
        if alias:
            kinds = (self.text(kind) for case in parts_of(node) for kind in case.children_by_field_name("type"))
            self.declare(alias.line, b.chain(alias), " | ".join(kind for kind in kinds if kind not in (",", "nil")))
        # The cases would each repeat a call.
        if subject and (alias or has_call(subject)):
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
                received = self._part(case, "communication")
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
            statements += self.sequence([node])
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

    expressions = by_kind(
        {
            "selector_expression qualified_type": _member,
            "call_expression type_conversion_expression": _call,
            "unary_expression": _unary,
            "binary_expression": Lowering.binary,
            "slice_expression": _slice,
            "int_literal": _integer,
            "func_literal": Lowering.function_value,
            "composite_literal": _composite,
            "expression_list": _several,
            "parenthesized_expression parenthesized_type type_assertion_expression": Lowering.first,
            "type_instantiation_expression generic_type pointer_type type_elem": Lowering.first,
            "index_expression": of_fields(b.Index, "operand", "index"),
            "variadic_argument": of_operand(b.Spread),
            "interpreted_string_literal raw_string_literal rune_literal": _string,
            "float_literal": lambda self, node, line: self.number(line, self.text(node)),
            "true": constant(True),
            "false": constant(False),
            "nil": constant(None),
            "iota": lambda self, node, line: b.Const(line, self.iota),
        }
    )
    statements = by_kind(
        {
            "package_clause import_declaration method_declaration empty_statement": nothing,
            "fallthrough_statement goto_statement label_name comment": nothing,
            "block statement_list labeled_statement var_declaration var_spec_list ERROR": Lowering.block,
            "expression_statement defer_statement go_statement": _expression,
            "function_declaration": Lowering.definition,
            "short_var_declaration assignment_statement receive_statement": _assignment,
            "type_declaration": _aliases,
            "var_spec": _variable,
            "const_declaration": _constants,
            "inc_statement dec_statement": _step,
            "send_statement": _send,
            "return_statement": _return,
            "if_statement": _if,
            "for_statement": _for,
            "expression_switch_statement type_switch_statement select_statement": _switch,
            "break_statement": _break,
            "continue_statement": jump("continue"),
        }
    )
