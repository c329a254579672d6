"""Lowers TypeScript and JavaScript statements to the language-neutral body."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace
from tree_sitter import Node

from archscan.extract.lowering import (
    Lowering,
    Statements,
    by_kind,
    has_call,
    is_none,
    jump,
    leaving,
    named,
    negated,
    nothing,
    when,
)
from archscan.extract.syntax import first_part, line_of, parts_of
from archscan.extract.typescript.expressions import TypeScriptExpressions
from archscan.extract.typescript.nodes import (
    DEFAULT,
    FIELDS,
    FUNCTION_VALUES,
    PATTERNS,
    decorators_of,
    field_name,
    has_token,
    unwrapped,
)
from archscan.extract.typescript.switch import Case, as_if
from archscan.model import body as b

_DECLARED_FUNCTIONS = frozenset({"function_declaration", "generator_function_declaration"})
_PROPERTY_MARKS = frozenset({"accessibility_modifier", "readonly", "override_modifier"})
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
        listed = parts_of(node.child_by_field_name("parameters")) or node.children_by_field_name("parameter")
        for part in listed:
            target = part.child_by_field_name("pattern") or part.child_by_field_name("left") or part
            if target.type == "this":
                continue
            kind, gathers = part.child_by_field_name("type"), target.type == "rest_pattern"
            target = (gathers and first_part(target)) or target
            name = b.Name(line_of(part), f"${len(arguments)}" if target.type in PATTERNS else self.text(target))
            default = self.optional(part, "value") or self.optional(part, "right")
            arguments.append(b.Argument(name.line, name.name, default, "positional" if gathers else ""))
            self.declare(name.line, name.name, self.annotation(kind))
            if target.type in PATTERNS:
                opening += self._take_apart(target, name)
            elif any(child.type in _PROPERTY_MARKS for child in part.children):  # As in `constructor(private x: X)`.
                field = b.Attribute(name.line, b.Name(name.line, "this"), name.name)
                self.declare_type(field, kind, None)
                opening.append(b.Assign(name.line, (field,), name))
        body = node.child_by_field_name("body")
        if body is None or body.type == "statement_block":
            statements = self.block(body)
        else:
            statements = (b.Return(line_of(body), self.value(body)),)
        return b.Lambda(line_of(node), tuple(arguments), (*opening, *statements))

    def scope(self, node: Node) -> b.Body:
        if node.type in ("program", "ERROR"):
            return b.Body(1, (), (), self.block(node))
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
        call = b.Call(line, self.value(given), (b.Name(line, _FAILURE),))
        return b.Catch(line, (), _FAILURE, (b.Return(line, call),))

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
                yield from self.definition(member)
            elif member.type == "class_static_block":
                yield from self._field_block(member)

    def _enum(self, body: Node | None) -> Iterator[b.Node]:
        following: int | None = 0
        for member in parts_of(body):
            line, given = line_of(member), member.child_by_field_name("value")
            value = self.value(given) if given else b.Opaque(line) if following is None else b.Const(line, following)
            following = value.value + 1 if isinstance(value, b.Const) and isinstance(value.value, int) else None
            yield named(line, self.key(member.child_by_field_name("name") or member), value)

    def _take_apart(self, pattern: Node, value: b.Node) -> Iterator[b.Node]:
        """The assignment to a pattern, followed by its defaults."""
        yield b.Assign(line_of(pattern), (self.value(pattern),), value)
        for part in parts_of(pattern):
            part = part.child_by_field_name("value") or part
            if part.type.endswith("assignment_pattern") and isinstance(name := self.field(part, "left"), b.Name):
                yield b.Assign(name.line, (name,), b.Choice(name.line, is_none(name), self.field(part, "right"), name))

    def sequence(self, nodes: Iterable[Node]) -> Statements:
        """Functions are hoisted above the other statements."""
        unexported = [
            (node.type == "export_statement" and node.child_by_field_name("declaration")) or node for node in nodes
        ]
        return super().sequence(sorted(unexported, key=lambda node: node.type not in _DECLARED_FUNCTIONS))

    def _field_block(self, node: Node | None, field: str = "body") -> Statements:
        return self.sequence(node.children_by_field_name(field)) if node else ()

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
            yield named(line_of(node), DEFAULT, self.value(value))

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
        yield b.If(line_of(node), tuple(branches), self.sequence(rest))

    def _for(self, node: Node) -> Iterator[b.Node]:
        def clause(field: str) -> list[Node]:
            return [part for part in node.children_by_field_name(field) if part.is_named]

        yield from self.sequence(clause("initializer"))
        test = next(iter(self.sequence(clause("condition"))), None)
        yield b.Loop(line_of(node), None, None, test, self._field_block(node) + self.sequence(clause("increment")))

    def _for_in(self, node: Node) -> Iterator[b.Node]:
        line, source = line_of(node), self.field(node, "right")
        if self.text(node.child_by_field_name("operator")) == "in":
            source = b.Call(line, b.Attribute(line, b.Name(line, "Object"), "keys"), (source,))
        yield b.Loop(line, self.field(node, "left"), source, None, self._field_block(node))

    def _while(self, node: Node) -> Iterator[b.Node]:
        yield b.Loop(line_of(node), None, None, self.field(node, "condition"), self._field_block(node))

    def _do(self, node: Node) -> Iterator[b.Node]:
        test = self.field(node, "condition")
        leave = when(test.line, negated(test), b.Jump(test.line, "break"))
        yield b.Loop(line_of(node), None, None, None, (*self._field_block(node), leave))

    def _try(self, node: Node) -> Iterator[b.Node]:
        catches = tuple(map(self._catch, node.children_by_field_name("handler")))
        final = self._field_block(node.child_by_field_name("finalizer"))
        yield b.Try(line_of(node), self._field_block(node), catches, (), final)

    def _switch(self, node: Node) -> Iterator[b.Node]:
        line, subject = line_of(node), self.field(node, "value")
        if has_call(subject):
            # Each test repeats the subject, which must run only once.
            yield named(line, _SUBJECT, subject)
            subject = b.Name(line, _SUBJECT)
        cases = []
        for case in parts_of(node.child_by_field_name("body")):
            test = self.field(case, "value") if case.type != "switch_default" else None
            if test is not None and subject != b.Const(subject.line, True):
                test = b.Operation(test.line, "==", (subject, test))
            cases.append(Case(line_of(case), test, self._field_block(case)))
        yield from as_if(line, cases)

    statements = by_kind(
        {
            "comment html_comment hash_bang_line empty_statement debugger_statement import_statement": nothing,
            "import_alias class_declaration abstract_class_declaration interface_declaration": nothing,
            "enum_declaration ambient_declaration function_signature": nothing,
            " ".join(_DECLARED_FUNCTIONS): Lowering.definition,
            "expression_statement": _expression,
            "export_statement": _export,
            "lexical_declaration variable_declaration using_declaration": _declaration,
            "type_alias_declaration": _alias,
            "statement_block": Lowering.block,
            "labeled_statement with_statement internal_module module": _field_block,
            "if_statement": _if,
            "for_statement": _for,
            "for_in_statement": _for_in,
            "while_statement": _while,
            "do_statement": _do,
            "try_statement": _try,
            "switch_statement": _switch,
            "return_statement": leaving(b.Return),
            "throw_statement": leaving(b.Raise),
            "break_statement": jump("break"),
            "continue_statement": jump("continue"),
        }
    )


def _stores(statement: b.Node) -> Iterator[b.Node]:
    """`Object.assign(this, { a, b })` stores each field."""
    given = statement.arguments if isinstance(statement, b.Call) and b.chain(statement) == "Object.assign()" else ()
    fields = given[-1].pairs if len(given) > 1 and isinstance(given[-1], b.Table) else ()
    keyed = [(str(pair.key.value), pair) for pair in fields if isinstance(pair.key, b.Const)]
    if not keyed or len(keyed) < len(fields) or not isinstance(holder := given[0], b.Name):
        yield statement
        return
    yield replace(statement, arguments=given[:-1])
    for name, pair in keyed:
        yield b.Assign(pair.line, (b.Attribute(pair.line, b.Name(pair.line, holder.name), name),), pair.value)


def _exported(assignment: b.Assign) -> Iterator[b.Node]:
    """What CommonJS exports becomes a top-level name, as an `export` would."""
    target, value = assignment.targets[0], assignment.value
    if b.chain(target) == "module.exports" and not isinstance(value, b.Name):
        for pair in value.pairs if isinstance(value, b.Table) else ():
            if isinstance(pair.key, b.Const) and not isinstance(pair.value, b.Name):
                yield named(pair.line, str(pair.key.value), pair.value)
        if not isinstance(value, b.Table):
            yield named(assignment.line, DEFAULT, value)
    elif isinstance(target, b.Attribute) and b.chain(target.base) in ("exports", "module.exports"):
        yield named(assignment.line, target.name, value)
    else:
        yield assignment
