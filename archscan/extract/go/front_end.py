"""The meaning of the nodes that graphs/go/outline.scm captures."""

import re
from collections.abc import Iterable, Iterator

import tree_sitter
from tree_sitter import Node

from archscan.extract.front_end import Captures, ClassHeader, FrontEnd, Signature, line_of, parts_of
from archscan.extract.go.imports import read_imports
from archscan.extract.go.lowering import GoLowering
from archscan.extract.go.masking import first_fault, masked
from archscan.extract.go.nodes import (
    SEQUENCES,
    STRINGS,
    callee_parts,
    declared,
    is_error_name,
    string_value,
    tested_failure,
)
from archscan.extract.parsing import timed_parse
from archscan.extract.syntax import LONGEST_CONSTANT, Nesting, enclosing
from archscan.model.facts import LITERAL, RETURNED, Binding, Import, Parameter

# Keywords, so that no name in the file can collide with these targets.
PACKAGE = "package"
CONSTRAINT = "go:build"

_BUILD_LINE = re.compile(rb"^//(?:go:build| \+build) (.*)", re.MULTILINE)
_DECLARATIONS = frozenset({"var_spec", "short_var_declaration"})
_CONTAINERS = SEQUENCES | {"map_type"}


class GoFrontEnd(FrontEnd):
    lowering = GoLowering

    def parse(self, parser: tree_sitter.Parser) -> tree_sitter.Tree:
        # The grammar needs a line end after a last declaration, and Go does not.
        ending = b"" if self.source.endswith(b"\n") else b"\n"
        tree = timed_parse(parser, self.source + ending)
        if tree.root_node.has_error and (source := masked(self.source)) != self.source:
            return timed_parse(parser, source + ending)
        return tree

    def refine(self, root: Node, captures: Captures) -> None:
        self._root = root
        functions = captures.get("function", [])
        self._functions = Nesting(functions)
        self._names = {node.id: self._literal_name(node) for node in functions if node.type == "func_literal"}
        self._types = Nesting(captures.get("class", ()))
        # An anonymous function is part of the one around it, which therefore binds its parameters.
        captures.setdefault("binding", []).extend(node for node in functions if self._names.get(node.id) == "")
        captures.setdefault("branch", []).extend(captures.get("if", ()))
        captures["handler"] = [node for node in captures.get("if", ()) if tested_failure(node, self.source)]
        callees = captures.setdefault("call", [])
        self._indexed: set[int] = set()
        for node in captures.pop("invocation", ()):
            callee, index = callee_parts(node, self.source)
            if callee is not None and callee.type != "func_literal":
                callees.append(node if index else callee)
                self._indexed.update([node.id] if index else ())

    def syntax_fault(self, root: Node, captures: Captures) -> str | None:
        fault = first_fault(root, self.source)
        return f"syntax error at line {line_of(fault)}" if fault else None

    def imports(self, captures: Captures) -> Iterable[Import]:
        return read_imports(self.source, self._root, captures)

    def chain(self, start: Node | None) -> str:
        if start is None:
            return "?"
        kind = start.type
        if kind in ("call_expression", "type_conversion_expression"):
            return self._call_chain(start).removesuffix("()") if start.id in self._indexed else self._call_chain(start)
        if kind == "composite_literal" and start.named_children[0].type in _CONTAINERS:
            return LITERAL
        return super().chain(start) + ("[]" if self.source.startswith(b"<-", start.start_byte) else "")

    def _call_chain(self, call: Node) -> str:
        callee, index = callee_parts(call, self.source)
        if callee is None:
            operands = parts_of(call.child_by_field_name("arguments") or call)
            return super().chain(operands[-1] if operands else None)
        return super().chain(callee) + ("[]()" if index else "()")

    def _literal_name(self, node: Node) -> str:
        """A literal is named by its variable or, in a package's variable, by that and its key."""
        holder = node.parent
        outer = holder.parent if holder else None
        if holder is None or outer is None:
            return ""
        if outer.type in _DECLARATIONS and holder.named_child_count == 1:
            return self.text(outer.named_child(0))
        if outer.type == "keyed_element" and self._functions.around(node.start_byte - 1) is None:
            variable = enclosing(outer, _DECLARATIONS)
            key = self.text(outer.named_child(0)).strip('"`')
            return f"{self.text(variable.named_child(0))}.{key}" if variable else ""
        return ""

    def signature(self, node: Node) -> Signature | None:
        field = node.child_by_field_name
        name = self._names.get(node.id) if node.type == "func_literal" else self.text(field("name"))
        if not name or (node.type == "method_elem" and not self._is_member(node)):
            return None
        receiver, owner = "", None if node.type == "method_elem" else ""
        for receiver_name, declaration in declared(field("receiver")):
            receiver, owner = self.text(receiver_name) or "_", self.chain(declaration.child_by_field_name("type"))
        results = [self._type_of(declaration) for _, declaration in declared(field("result"))]
        returns = ", ".join(results) or self.text(field("result"))
        return Signature(name, field("body"), self._parameters(node), returns, receiver=receiver, owner=owner)

    def _is_member(self, node: Node) -> bool:
        """Whether a field or method belongs to a named type, and not to an anonymous one inside or outside it."""
        spec = self._types.around(node.start_byte)
        kind = spec.child_by_field_name("type") if spec else None
        holder = kind.named_child(0) if kind and kind.type == "struct_type" else kind
        return holder is not None and node.parent == holder

    def _type_of(self, declaration: Node) -> str:
        prefix = "[]" if declaration.type == "variadic_parameter_declaration" else ""
        return prefix + self.text(declaration.child_by_field_name("type"))

    def _parameters(self, function: Node) -> tuple[Parameter, ...]:
        listed = declared(function.child_by_field_name("parameters"))
        return tuple(Parameter(self.text(name) or "_", self._type_of(declaration)) for name, declaration in listed)

    def class_header(self, node: Node) -> ClassHeader:
        kind = node.child_by_field_name("type")
        is_interface = kind is not None and kind.type == "interface_type"
        embedded: list[Node | None] = []
        if is_interface:
            elements = (part for part in parts_of(kind) if part.type == "type_elem" and part.named_child_count == 1)
            embedded += (part.named_child(0) for part in elements)
        elif kind is not None and kind.type == "struct_type":
            fields = parts_of(kind.named_child(0))
            embedded += (part.child_by_field_name("type") for part in fields if not part.child_by_field_name("name"))
        bases = tuple(base for base in map(self.chain, embedded) if base != "?")
        return ClassHeader(self.text(node.child_by_field_name("name")), bases, is_interface=is_interface)

    def bindings(self, node: Node) -> Iterator[Binding]:
        kind, field = node.type, node.child_by_field_name
        if kind == "return_statement":
            yield from self._results(node)
        elif kind in ("short_var_declaration", "assignment_statement"):
            yield from self._assigned(parts_of(field("left")), parts_of(field("right")), "")
        elif kind in ("var_spec", "const_spec"):
            names = [name for name in node.children_by_field_name("name") if name.is_named]
            yield from self._assigned(names, parts_of(field("value")), self.text(field("type")))
        elif kind == "field_declaration":
            if self._is_member(node):
                listed = [self.text(name) for name in node.children_by_field_name("name")]
                for name in listed or [self.chain(field("type")).rpartition(".")[2]]:
                    yield Binding(name, "", self.text(field("type")))
        elif kind == "range_clause":
            targets = parts_of(field("left"))
            yield from (Binding(self.chain(key), "?") for key in targets[:-1] if self.text(key) != "_")
            yield from (Binding(self.chain(value), self.chain(field("right")) + "[]") for value in targets[-1:])
        elif kind == "receive_statement":
            yield from self._assigned(parts_of(field("left")), parts_of(node)[-1:], "")
        elif kind == "type_switch_statement":
            cases = (self.text(part) for case in parts_of(node) for part in case.children_by_field_name("type"))
            annotation = " | ".join(case for case in cases if case not in (",", "nil"))
            yield from (Binding(self.text(name), "", annotation) for name in parts_of(field("alias")))
        elif kind == "func_literal":
            yield from (Binding(p.name, "", p.annotation) for p in self._parameters(node) if p.name != "_")
        elif kind == "type_alias":
            yield Binding(self.text(field("name")), "", self.text(field("type")))
        else:
            yield Binding(PACKAGE, LITERAL, "", self.text(node.named_child(0)))
            if constraint := _BUILD_LINE.search(self.source, 0, node.start_byte):
                yield Binding(CONSTRAINT, LITERAL, "", constraint[1].decode().strip())

    def _results(self, statement: Node) -> Iterator[Binding]:
        function = self._functions.around(statement.start_byte)
        if function is not None and self._names.get(function.id) != "" and statement.named_child_count:
            for value in parts_of(statement.named_children[0])[:1]:
                yield from (found for found in self._values(RETURNED, value, "") if found.value != LITERAL)

    def _assigned(self, targets: list[Node], values: list[Node], annotation: str) -> Iterator[Binding]:
        for position, target in enumerate(targets):
            name = self.chain(target)
            if name == "_":
                continue
            if not values:
                yield Binding(name, "", annotation)
            elif position < len(values):
                yield from self._values(name, values[position], annotation)
            elif is_error_name(name):
                yield Binding(name, "", "error")
            else:
                yield Binding(name, self.chain(values[0]) if values[0].type == "call_expression" else LITERAL)

    def _values(self, name: str, value: Node, annotation: str) -> Iterator[Binding]:
        kind = value.type
        if kind in STRINGS:
            constant = string_value(value, self.source)
            yield Binding(name, LITERAL, annotation, constant if len(constant) <= LONGEST_CONSTANT else None)
        elif kind == "composite_literal" and value.named_children[0].type in _CONTAINERS:
            yield Binding(name, LITERAL, annotation or self.text(value.named_children[0]))
            elements = (part.child_by_field_name("value") or part for part in parts_of(value.named_children[-1]))
            chains = (self.chain(element.named_child(0)) for element in elements if element.named_child_count)
            yield from (Binding(name + "[]", found) for found in chains if found[0] not in "?#")
        elif kind == "type_assertion_expression":
            yield Binding(name, self.chain(value), annotation or self.text(value.child_by_field_name("type")))
        elif kind == "call_expression" and (found := self._built(name, value)):
            yield from found
        elif kind != "func_literal" or not self._names.get(value.id):
            yield Binding(name, self.chain(value), annotation)

    def _built(self, name: str, call: Node) -> list[Binding]:
        """What `make`, `new` and `append` give."""
        callee = self.text(call.named_child(0))
        arguments = parts_of(call.child_by_field_name("arguments")) if callee in ("make", "new", "append") else []
        if not arguments:
            return []
        if callee != "append":
            return [Binding(name, "", self.text(arguments[0]))]
        added = (self.chain(part) + ("[]" if part.type == "variadic_argument" else "") for part in arguments[1:])
        return [Binding(name, self.chain(arguments[0])), *(Binding(name + "[]", element) for element in added)]
