"""Lowers TypeScript and JavaScript statements to the language-neutral body."""

from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace
from tree_sitter import Node

from archscan.extract.syntax import line_of, parts_of
from archscan.extract.typescript.expressions import TypeScriptExpressions
from archscan.extract.typescript.nodes import (
    DEFAULT,
    FIELDS,
    FUNCTION_VALUES,
    PATTERNS,
    decorators_of,
    field_name,
    first_part,
    has_token,
    parameters_of,
    unwrapped,
)
from archscan.extract.typescript.switch import Case, Statements, as_if
from archscan.model import body as b

_DECLARED_FUNCTIONS = frozenset({"function_declaration", "generator_function_declaration"})
_NOTHING = frozenset(
    {"comment", "html_comment", "hash_bang_line", "empty_statement", "debugger_statement", "import_statement"}
    | {"import_alias", "class_declaration", "abstract_class_declaration", "interface_declaration", "enum_declaration"}
    | {"ambient_declaration", "function_signature"}
)
_FAILURE = "$error"
_SUBJECT = "$subject"


class TypeScriptLowering(TypeScriptExpressions):
    def function(self, node: Node, *, has_receiver: bool) -> b.Body:
        lowered = self.closure(node)
        decorators = self._decorators(node) if node.type == "method_definition" else ()
        return b.Body(lowered.line, lowered.parameters, decorators, lowered.statements)

    def closure(self, node: Node) -> b.Lambda:
        arguments: list[b.Argument] = []
        opening: list[b.Node] = []
        for position, declared in enumerate(parameters_of(node)):
            name = b.Name(line_of(declared.node), declared.name(self, position))
            default = self.value(declared.default) if declared.default else None
            arguments.append(b.Argument(name.line, name.name, default, "positional" if declared.gathers else ""))
            self.declare(name.line, name.name, self.annotation(declared.annotation))
            if declared.target.type in PATTERNS:
                opening += self._take_apart(declared.target, name)
            elif declared.is_property():
                field = b.Attribute(name.line, b.Name(name.line, "this"), name.name)
                self.declare_type(field, declared.annotation, None)
                opening.append(b.Assign(name.line, (field,), name))
        body = node.child_by_field_name("body")
        if body is None or body.type == "statement_block":
            statements = self._block(body)
        else:
            statements = (b.Return(line_of(body), self.value(body)),)
        return b.Lambda(line_of(node), tuple(arguments), (*opening, *statements))

    def scope(self, node: Node) -> b.Body:
        if node.type in ("program", "ERROR"):
            return b.Body(1, (), (), self._block(node))
        body = node.child_by_field_name("body") or node.child_by_field_name("value")
        members = self._enum(body) if node.type == "enum_declaration" else self._members(body)
        return b.Body(line_of(node), (), self._decorators(node), tuple(members))

    def handler(self, node: Node) -> b.Catch | None:
        if node.type == "catch_clause":
            return self._catch(node)
        # The last argument of `.catch(failed)` or `.then(done, failed)`.
        listed = node.child_by_field_name("arguments")
        line, given = line_of(listed or node), unwrapped(parts_of(listed)[-1])
        if given.type in FUNCTION_VALUES:
            lowered = self.closure(given)
            return b.Catch(line, (), lowered.parameters[0].name if lowered.parameters else "", lowered.statements)
        if given.type not in ("identifier", "member_expression", "call_expression"):
            return None
        return b.Catch(
            line, (), _FAILURE, (b.Return(line, b.Call(line, self.value(given), (b.Name(line, _FAILURE),))),)
        )

    def _catch(self, node: Node) -> b.Catch:
        line, caught = line_of(node), node.child_by_field_name("parameter")
        statements = self._field_block(node)
        if caught is not None and caught.type in PATTERNS:
            return b.Catch(line, (), _FAILURE, (*self._take_apart(caught, b.Name(line, _FAILURE)), *statements))
        return b.Catch(line, (), self.text(caught), statements)

    def _decorators(self, node: Node) -> tuple[b.Node, ...]:
        return tuple(map(self.value, decorators_of(node)))

    def _members(self, body: Node | None) -> Iterator[b.Node]:
        for member in parts_of(body):
            if member.type in FIELDS or member.type == "property_signature":
                name, value = b.Name(line_of(member), self.key(field_name(member))), member.child_by_field_name("value")
                self.declare_type(name, member.child_by_field_name("type"), value)
                if value:
                    yield b.Assign(name.line, (name,), self.value(value))
                else:
                    self.declare(name.line, name.name, "")
            elif member.type == "method_definition":
                yield from self._definition(member)
            elif member.type == "class_static_block":
                yield from self._field_block(member)

    def _enum(self, body: Node | None) -> Iterator[b.Node]:
        following: int | None = 0
        for member in parts_of(body):
            line, given = line_of(member), member.child_by_field_name("value")
            value = self.value(given) if given else b.Opaque(line) if following is None else b.Const(line, following)
            following = value.value + 1 if isinstance(value, b.Const) and isinstance(value.value, int) else None
            yield _named(line, self.key(member.child_by_field_name("name") or member), value)

    def _take_apart(self, pattern: Node, value: b.Node) -> Iterator[b.Node]:
        """The assignment to a pattern, followed by its defaults."""
        yield b.Assign(line_of(pattern), (self.value(pattern),), value)
        for part in parts_of(pattern):
            part = part.child_by_field_name("value") or part
            if part.type.endswith("assignment_pattern") and isinstance(name := self.field(part, "left"), b.Name):
                absent = b.Operation(name.line, "==", (name, b.Const(name.line, None)))
                yield b.Assign(name.line, (name,), b.Choice(name.line, absent, self.field(part, "right"), name))

    def _block(self, block: Node | None) -> Statements:
        return self._sequence(block.named_children) if block else ()

    def _sequence(self, nodes: Iterable[Node]) -> Statements:
        hoisted: list[b.Node] = []
        statements: list[b.Node] = []
        for node in nodes:
            if node.type == "export_statement":
                node = node.child_by_field_name("declaration") or node
            kind = node.type
            if lower := _STATEMENTS.get(kind):
                statements += lower(self, node)
            elif kind in _DECLARED_FUNCTIONS:
                hoisted += self._definition(node)
            elif kind not in _NOTHING:
                statements.append(self.value(node))
        return (*hoisted, *statements)

    def _field_block(self, node: Node | None, field: str = "body") -> Statements:
        return self._sequence(node.children_by_field_name(field)) if node else ()

    def _definition(self, node: Node) -> Iterator[b.Node]:
        if (index := self.function_at.get(node.start_byte)) is not None:
            line = line_of(node)
            yield _named(line, self.key(node.child_by_field_name("name")), b.FunctionValue(line, index))

    def _expression(self, node: Node) -> Iterator[b.Node]:
        for part in parts_of(node):
            if part.type == "internal_module":
                yield from self._field_block(part)
            elif part.type == "sequence_expression":
                yield from self._expression(part)
            elif part.type != "string" and not self.loading_call(part):
                value = self.value(part)
                yield from _exported(value) if isinstance(value, b.Assign) else _stores(value)

    def _export(self, node: Node) -> Iterator[b.Node]:
        value = node.child_by_field_name("value") or (first_part(node) if has_token(node, "=") else None)
        if value is not None and value.type not in ("identifier", "class"):
            yield _named(line_of(node), DEFAULT, self.value(value))

    def _declaration(self, node: Node) -> Iterator[b.Node]:
        for declarator in parts_of(node):
            target, value = declarator.child_by_field_name("name"), declarator.child_by_field_name("value")
            if target is None or self.loading_call(value) or (value and value.type == "class"):
                continue
            line = line_of(declarator)
            lowered = self.value(value) if value else b.Const(line, None)
            if target.type in PATTERNS:
                yield from self._take_apart(target, lowered)
            else:
                name = b.Name(line, self.text(target))
                self.declare_type(name, declarator.child_by_field_name("type"), value)
                yield b.Assign(line, (name,), lowered)

    def _alias(self, node: Node) -> Statements:
        # `type Mode = z.infer<typeof Mode>` shares its name with a value, and must not describe it.
        if "typeof" not in (text := self.annotation(node.child_by_field_name("value"))) and text != "object":
            self.declare(line_of(node), self.text(node.child_by_field_name("name")), text)
        return ()

    def _if(self, node: Node) -> Iterator[b.Node]:
        branches, rest = [], [node]
        while len(rest) == 1 and (clause := rest[0]).type == "if_statement":
            test = self.field(clause, "condition")
            branches.append(b.Branch(line_of(clause), test, self._field_block(clause, "consequence")))
            rest = parts_of(clause.child_by_field_name("alternative"))
        yield b.If(line_of(node), tuple(branches), self._sequence(rest))

    def _for(self, node: Node) -> Iterator[b.Node]:
        def clause(field: str) -> list[Node]:
            return [part for part in node.children_by_field_name(field) if part.is_named]

        yield from self._sequence(clause("initializer"))
        test = next(iter(self._sequence(clause("condition"))), None)
        yield b.Loop(line_of(node), None, None, test, self._field_block(node) + self._sequence(clause("increment")))

    def _for_in(self, node: Node) -> Iterator[b.Node]:
        line, source = line_of(node), self.field(node, "right")
        if self.text(node.child_by_field_name("operator")) == "in":
            source = b.Call(line, b.Attribute(line, b.Name(line, "Object"), "keys"), (source,))
        yield b.Loop(line, self.field(node, "left"), source, None, self._field_block(node))

    def _while(self, node: Node) -> Iterator[b.Node]:
        yield b.Loop(line_of(node), None, None, self.field(node, "condition"), self._field_block(node))

    def _do(self, node: Node) -> Iterator[b.Node]:
        test = self.field(node, "condition")
        leave = b.Branch(test.line, b.Operation(test.line, "not", (test,)), (b.Jump(test.line, "break"),))
        yield b.Loop(line_of(node), None, None, None, (*self._field_block(node), b.If(test.line, (leave,))))

    def _try(self, node: Node) -> Iterator[b.Node]:
        catches = tuple(map(self._catch, node.children_by_field_name("handler")))
        final = self._field_block(node.child_by_field_name("finalizer"))
        yield b.Try(line_of(node), self._field_block(node), catches, (), final)

    def _switch(self, node: Node) -> Iterator[b.Node]:
        line, subject = line_of(node), self.field(node, "value")
        if any(isinstance(part, b.Call) for part in b.walk(subject)):
            # Each test repeats the subject, which must run only once.
            yield _named(line, _SUBJECT, subject)
            subject = b.Name(line, _SUBJECT)
        cases = []
        for case in parts_of(node.child_by_field_name("body")):
            test = self.field(case, "value") if case.type != "switch_default" else None
            if test is not None and subject != b.Const(subject.line, True):
                test = b.Operation(test.line, "==", (subject, test))
            cases.append(Case(line_of(case), test, self._field_block(case)))
        yield from as_if(line, cases)


def _named(line: int, name: str, value: b.Node) -> b.Assign:
    return b.Assign(line, (b.Name(line, name),), value)


def _stores(statement: b.Node) -> Iterator[b.Node]:
    """`Object.assign(this, { a, b })` stores each field."""
    given = statement.arguments if isinstance(statement, b.Call) and b.chain(statement) == "Object.assign()" else ()
    fields = given[-1].pairs if len(given) > 1 and isinstance(given[-1], b.Table) else ()
    named = [(str(pair.key.value), pair) for pair in fields if isinstance(pair.key, b.Const)]
    if not named or len(named) < len(fields) or not isinstance(holder := given[0], b.Name):
        yield statement
        return
    yield replace(statement, arguments=given[:-1])
    for name, pair in named:
        yield b.Assign(pair.line, (b.Attribute(pair.line, b.Name(pair.line, holder.name), name),), pair.value)


def _exported(assignment: b.Assign) -> Iterator[b.Node]:
    """What CommonJS exports becomes a top-level name, as an `export` would."""
    target, value = assignment.targets[0], assignment.value
    if b.chain(target) == "module.exports" and not isinstance(value, b.Name):
        for pair in value.pairs if isinstance(value, b.Table) else ():
            if isinstance(pair.key, b.Const) and not isinstance(pair.value, b.Name):
                yield _named(pair.line, str(pair.key.value), pair.value)
        if not isinstance(value, b.Table):
            yield _named(assignment.line, DEFAULT, value)
    elif isinstance(target, b.Attribute) and b.chain(target.base) in ("exports", "module.exports"):
        yield _named(assignment.line, target.name, value)
    else:
        yield assignment


_STATEMENTS: dict[str, Callable[[TypeScriptLowering, Node], Iterable[b.Node]]] = {
    "expression_statement": TypeScriptLowering._expression,
    "export_statement": TypeScriptLowering._export,
    "lexical_declaration": TypeScriptLowering._declaration,
    "variable_declaration": TypeScriptLowering._declaration,
    "using_declaration": TypeScriptLowering._declaration,
    "type_alias_declaration": TypeScriptLowering._alias,
    "statement_block": TypeScriptLowering._block,
    "labeled_statement": TypeScriptLowering._field_block,
    "with_statement": TypeScriptLowering._field_block,
    "internal_module": TypeScriptLowering._field_block,
    "module": TypeScriptLowering._field_block,
    "if_statement": TypeScriptLowering._if,
    "for_statement": TypeScriptLowering._for,
    "for_in_statement": TypeScriptLowering._for_in,
    "while_statement": TypeScriptLowering._while,
    "do_statement": TypeScriptLowering._do,
    "try_statement": TypeScriptLowering._try,
    "switch_statement": TypeScriptLowering._switch,
    "return_statement": lambda self, node: [b.Return(line_of(node), self.operand(node))],
    "throw_statement": lambda self, node: [b.Raise(line_of(node), self.operand(node))],
    "break_statement": lambda _, node: [b.Jump(line_of(node), "break")],
    "continue_statement": lambda _, node: [b.Jump(line_of(node), "continue")],
}
