"""Lowers Python statements to the language-neutral body."""

from collections.abc import Callable

from tree_sitter import Node

from archscan.extract.lowering import is_a
from archscan.extract.python.expressions import PythonExpressions
from archscan.extract.python.nodes import decorators_of
from archscan.extract.syntax import line_of, parts_of
from archscan.model import body as b

_NOTHING = frozenset(
    {"comment", "pass_statement", "import_statement", "import_from_statement", "future_import_statement"}
    | {"class_definition", "line_continuation"}
)


class PythonLowering(PythonExpressions):
    _in_function = False  # The functions of a module or a class are known from the outline.

    def function(self, node: Node, *, has_receiver: bool) -> b.Body:
        self._in_function = True
        parameters = self.parameters(node.child_by_field_name("parameters"))
        return self._body(node, parameters[has_receiver:])

    def scope(self, node: Node) -> b.Body:
        self._in_function, self.outer_names = False, frozenset()
        if node.type != "class_definition":
            return b.Body(1, (), (), self._block(node))
        listed = (p for p in parts_of(node.child_by_field_name("superclasses")) if p.type == "keyword_argument")
        keywords = (b.Argument(line_of(p), self.text(p.named_child(0)), self.field(p, "value")) for p in listed)
        body = self._body(node, tuple(keywords))
        bases = (self.value(p) for p in parts_of(node.child_by_field_name("superclasses")) if p.type == "subscript")
        generics = tuple(_generic_alias(base) for base in bases if type(base) is b.Index)
        kept = b.Assign(body.line, (b.Name(body.line, b.GENERIC_BASES),), b.Items(body.line, generics))
        return b.Body(body.line, body.parameters, body.decorators, (*body.statements, *[kept] * bool(generics)))

    def _outer(self, node: Node) -> None:
        for name in map(self.text, parts_of(node)):
            self.outer_names |= {name}
            if node.type == "global_statement":
                self.declare(line_of(node), name, "global")

    def _alias(self, node: Node) -> None:
        name = self.text(node.child_by_field_name("left")).partition("[")[0]
        self.declare_type(line_of(node), name, node.child_by_field_name("right"))

    def _body(self, node: Node, parameters: tuple[b.Argument, ...]) -> b.Body:
        self.outer_names = frozenset()
        decorators = tuple(map(self.value, decorators_of(node)))
        return b.Body(line_of(node), parameters, decorators, self._block(node.child_by_field_name("body")))

    def handler(self, node: Node) -> b.Catch:
        name = ""
        caught: list[b.Node] = []
        for value in node.children_by_field_name("value"):
            if value.type == "as_pattern":
                name = self.text(value.child_by_field_name("alias"))
            kinds = self.value(value.named_children[0] if value.type == "as_pattern" else value)
            caught += kinds.items if isinstance(kinds, b.Items) else [kinds]
        block = next((part for part in node.named_children if part.type == "block"), None)
        return b.Catch(line_of(node), tuple(map(b.chain, caught)), name, self._block(block))

    def _block(self, block: Node | None) -> tuple[b.Node, ...]:
        statements: list[b.Node] = []
        for node in block.named_children if block else ():
            kind = node.type
            if kind == "expression_statement":
                for part in node.named_children:
                    if not self._does_nothing(part):
                        statements.append(self.value(part))
            elif lower := _STATEMENTS.get(kind):
                if statement := lower(self, node):
                    statements.append(statement)
            elif kind not in _NOTHING:
                statements.append(self.value(node))
        return tuple(statements)

    def _does_nothing(self, part: Node) -> bool:
        kind = part.type
        if kind == "assignment" and part.child_by_field_name("right") is None:
            self.declare_type(line_of(part), b.chain(self.field(part, "left")), part.child_by_field_name("type"))
            return True
        return kind in ("string", "concatenated_string", "ellipsis", "comment")

    def _field_block(self, node: Node | None, field: str = "body") -> tuple[b.Node, ...]:
        return self._block(node.child_by_field_name(field)) if node else ()

    def _definition(self, node: Node) -> b.Node | None:
        definition = node.child_by_field_name("definition") or node
        index = self.function_at.get(definition.start_byte)
        if index is None or not self._in_function:
            return None
        line = line_of(definition)
        name = b.Name(line, self.text(definition.child_by_field_name("name")))
        return b.Assign(line, (name,), b.FunctionValue(line, index))

    def _if(self, node: Node) -> b.Node:
        clauses = [node, *node.children_by_field_name("alternative")]
        otherwise = self._field_block(clauses.pop()) if clauses[-1].type == "else_clause" else ()
        branches = (
            b.Branch(line_of(clause), self.field(clause, "condition"), self._field_block(clause, "consequence"))
            for clause in clauses
        )
        return b.If(line_of(node), tuple(branches), otherwise)

    def _for(self, node: Node) -> b.Node:
        target, source = self.field(node, "left"), self.field(node, "right")
        otherwise = self._field_block(node.child_by_field_name("alternative"))
        return b.Loop(line_of(node), target, source, None, self._field_block(node), otherwise)

    def _while(self, node: Node) -> b.Node:
        otherwise = self._field_block(node.child_by_field_name("alternative"))
        return b.Loop(line_of(node), None, None, self.field(node, "condition"), self._field_block(node), otherwise)

    def _try(self, node: Node) -> b.Node:
        catches, others = [], {}
        for clause in node.named_children:
            if clause.type == "except_clause":
                catches.append(self.handler(clause))
            elif clause.type in ("else_clause", "finally_clause"):
                others[clause.type] = self._block(next((p for p in clause.named_children if p.type == "block"), None))
        otherwise, final = others.get("else_clause", ()), others.get("finally_clause", ())
        return b.Try(line_of(node), self._field_block(node), tuple(catches), otherwise, final)

    def _with(self, node: Node) -> b.Node:
        managers = []
        for item in parts_of(next((part for part in node.named_children if part.type == "with_clause"), None)):
            value = self.field(item, "value")
            for part in value.items if isinstance(value, b.Items) else [value]:
                managers.append(part if isinstance(part, b.Assign) else b.Assign(part.line, (), part))
        return b.With(line_of(node), tuple(managers), self._field_block(node))

    def _match(self, node: Node) -> b.Node:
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
        last = branches[-1] if branches else None
        if last and isinstance(last.test, b.Const) and len(branches) > 1:
            return b.If(line_of(node), tuple(branches[:-1]), last.statements)
        return b.If(line_of(node), tuple(branches))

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
            named = ((key, self.text(value)) for key, value in pairs if self.text(value).isidentifier())
            return b.Opaque(
                line,
                tuple(
                    b.Assign(line, (b.Name(line, name),), b.Index(line, subject, self.value(key)))
                    for key, name in named
                ),
            )
        if kind.endswith("_pattern"):
            return b.Opaque(line, (subject,))
        return b.Operation(line, "==", (subject, self.value(node)))

    def _sequence(self, subject: b.Node, patterns: list[Node], line: int) -> b.Node:
        if not isinstance(subject, b.Items) or len(subject.items) != len(patterns):
            return b.Opaque(line, (subject,))
        return b.Operation(line, "and", tuple(map(self._pattern, subject.items, patterns)))

    def _raise(self, node: Node) -> b.Node:
        values = self.values(node)
        return b.Raise(line_of(node), values[0] if values else None, values[1] if len(values) > 1 else None)

    def _assert(self, node: Node) -> b.Node:
        line, parts = line_of(node), parts_of(node)
        failure = b.Raise(line, b.Call(line, b.Name(line, "AssertionError"), tuple(map(self.value, parts[1:]))))
        return b.If(line, (b.Branch(line, b.Operation(line, "not", tuple(map(self.value, parts[:1]))), (failure,)),))

    def _delete(self, node: Node) -> b.Node:
        values = self.values(node)
        targets = (target for value in values for target in (value.items if isinstance(value, b.Items) else [value]))
        return b.Delete(line_of(node), tuple(targets))


_STATEMENTS: dict[str, Callable[[PythonLowering, Node], b.Node | None]] = {
    "function_definition": PythonLowering._definition,
    "decorated_definition": PythonLowering._definition,
    "global_statement": PythonLowering._outer,
    "nonlocal_statement": PythonLowering._outer,
    "type_alias_statement": PythonLowering._alias,
    "if_statement": PythonLowering._if,
    "for_statement": PythonLowering._for,
    "while_statement": PythonLowering._while,
    "try_statement": PythonLowering._try,
    "with_statement": PythonLowering._with,
    "match_statement": PythonLowering._match,
    "return_statement": lambda self, node: b.Return(line_of(node), self.operand(node)),
    "raise_statement": PythonLowering._raise,
    "assert_statement": PythonLowering._assert,
    "delete_statement": PythonLowering._delete,
    "break_statement": lambda _, node: b.Jump(line_of(node), "break"),
    "continue_statement": lambda _, node: b.Jump(line_of(node), "continue"),
}


def _generic_alias(base: b.Index) -> b.Table:
    """`Base[A, B]`, as reflection sees it."""
    line, given = base.line, base.index
    fields = {"__origin__": base.base, "__args__": given if type(given) is b.Items else b.Items(line, (given,))}
    return b.Table(line, tuple(b.Pair(line, b.Const(line, key), value) for key, value in fields.items()))
