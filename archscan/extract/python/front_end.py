"""The meaning of the nodes that graphs/python/outline.scm captures."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

import tree_sitter
from tree_sitter import Node

from archscan.extract.decode import blanked_in
from archscan.extract.front_end import MOST_LINKS, Captures, ClassHeader, FrontEnd, Signature, parts_of
from archscan.extract.parsing import timed_parse
from archscan.extract.python import imports, validity
from archscan.extract.python.comment_runs import comment_runs
from archscan.extract.python.lowering import PythonLowering
from archscan.extract.python.nodes import decorators_of, docstring_of, dotted_name, plain_string
from archscan.extract.syntax import LONGEST_CONSTANT, enclosing
from archscan.model.facts import LITERAL, RETURNED, Binding, Import, Parameter

_SEQUENCES = frozenset({"list", "tuple", "set", "expression_list"})
_UNPACKING = frozenset({"pattern_list", "tuple_pattern", "list_pattern", "tuple", "list"})
_COMPREHENSIONS = frozenset({"list_comprehension", "set_comprehension", "dictionary_comprehension"})
_NAMED = frozenset({"identifier", "attribute", "call"})
_ALTERNATIVES = frozenset({"boolean_operator", "conditional_expression", "parenthesized_expression"})
_COMPOUND = _ALTERNATIVES | _SEQUENCES | _COMPREHENSIONS | {"dictionary", "string"}
_LITERAL_PREFIX = re.compile(r"""[fF]?["'](\w*)(["']$)?""")
_PROTOCOLS = frozenset({"Protocol", "typing.Protocol", "t.Protocol", "typing_extensions.Protocol"})
_DEFINITIONS = frozenset({"class_definition", "function_definition"})


class PythonFrontEnd(FrontEnd):
    lowering = PythonLowering

    def parse(self, parser: tree_sitter.Parser) -> tree_sitter.Tree:
        tree = timed_parse(parser, self._legible)
        if tree.root_node.has_error and (masked := validity.mask_new_syntax(self._legible)) != self._legible:
            retried = timed_parse(parser, masked)
            return tree if retried.root_node.has_error else retried
        return tree

    @cached_property
    def _comment_runs(self) -> list[tuple[int, int]]:
        return comment_runs(self.source)

    @cached_property
    def _legible(self) -> bytes:
        return blanked_in(self.source, self._comment_runs) if self._comment_runs else self.source

    def masked_comments(self, root: Node) -> list[tuple[int, int]]:
        firsts = (root.descendant_for_byte_range(start - 1, start) for start, _ in self._comment_runs)
        return [run for run, first in zip(self._comment_runs, firsts, strict=True) if first and first.type == "comment"]

    def refine(self, root: Node, captures: Captures) -> None:
        bodies = [node.child_by_field_name("body") for name in ("function", "class") for node in captures.get(name, ())]
        captures.setdefault("comment", []).extend(filter(None, map(docstring_of, [root, *bodies])))
        # radon counts nothing in the decorators, defaults and annotations of a nested function.
        uncounted = captures.setdefault("uncounted", [])
        for node in captures.get("function", ()):
            if node.start_point[1] and _enclosing_definition(node) == "function_definition":
                header = (node.child_by_field_name("parameters"), node.child_by_field_name("return_type"))
                uncounted += filter(None, (*header, *(part.parent for part in decorators_of(node))))
        branches = captures.setdefault("branch", [])
        branches += (node for node in captures.get("filter", ()) if _parent_type(node) != "case_clause")
        for node in (*captures.get("handler", ()), *captures.get("else", ())):
            parent = node.parent
            if parent and parent.type != "if_statement" and not self._catches_groups(parent):
                branches.append(node)
        for node in captures.get("match", ()):
            cases = [case for case in parts_of(node.child_by_field_name("body")) if case.type == "case_clause"]
            branches += cases[any(map(self._matches_anything, cases)) :]

    def _catches_groups(self, statement: Node) -> bool:
        """radon does not count `except*`, and the two must agree."""
        clause = next((child for child in statement.children if child.type == "except_clause"), None)
        return clause is not None and any(child.type == "*" for child in clause.children[:2])

    def _matches_anything(self, case: Node) -> bool:
        patterns = [self.text(part) for part in parts_of(case) if part.type == "case_pattern"]
        name = re.fullmatch(r"[(\s]*(\w+)[)\s]*", patterns[0]) if len(patterns) == 1 else None
        return name is not None and name[1].isidentifier() and name[1] not in ("None", "True", "False")

    def syntax_fault(self, root: Node, captures: Captures) -> str | None:
        return validity.syntax_fault(self.source, root, captures)

    def imports(self, captures: Captures) -> Iterable[Import]:
        return imports.read_imports(self, captures)

    def chain(self, start: Node | None) -> str:
        if start is None:
            return "?"
        kind = start.type
        if kind in self.language.chains.literals:
            return LITERAL
        # Most chains can be read straight from the text, which is much quicker than walking their nodes.
        named = (start.child(0) or start) if kind == "call" else start
        text = self.source[named.start_byte : named.end_byte]
        if kind in _NAMED and dotted_name(text) and text != b"getattr":
            return text.decode() if named is start else text.decode() + "()"
        found = super().chain(start)
        return self._computed_member(start, found) if found.startswith("getattr()") else found

    def _computed_member(self, start: Node, found: str) -> str:
        """`getattr(self, "do_" + name)` is spelled `self.do_*`."""
        node: Node | None = start
        while node and not (node.type == "call" and self.text(node.child_by_field_name("function")) == "getattr"):
            node = node.named_child(0) if node.named_child_count else None
        arguments = parts_of(node.child_by_field_name("arguments")) if node else []
        name = _LITERAL_PREFIX.match(self.text(arguments[1])) if len(arguments) > 1 else None
        if not name or not name[1]:
            return found
        return f"{super().chain(arguments[0])}.{name[1]}{'' if name[2] else '*'}{found.removeprefix('getattr()')}"

    def signature(self, node: Node) -> Signature:
        decorators = tuple(map(self.chain, decorators_of(node)))
        parameters = [p for part in parts_of(node.child_by_field_name("parameters")) if (p := self._parameter(part))]
        is_method = node.start_point[1] and _enclosing_definition(node) == "class_definition"
        receiver = parameters.pop(0).name if parameters and is_method and "staticmethod" not in decorators else ""
        return Signature(
            name=self.text(node.child_by_field_name("name")),
            body=node.child_by_field_name("body"),
            parameters=tuple(parameters),
            returns=self.text(node.child_by_field_name("return_type")),
            decorators=decorators,
            is_async=self.source.startswith(b"async", node.start_byte),
            receiver=receiver,
        )

    def _parameter(self, node: Node) -> Parameter | None:
        if node.type == "identifier":
            return Parameter(self.text(node))
        if not node.named_child_count:
            return None
        return Parameter(self.text(node.named_child(0)).lstrip("*"), self.text(node.child_by_field_name("type")))

    def class_header(self, node: Node) -> ClassHeader:
        listed = parts_of(node.child_by_field_name("superclasses"))
        bases = tuple(self.chain(base).removesuffix("[]") for base in listed if base.type != "keyword_argument")
        return ClassHeader(
            self.text(node.child_by_field_name("name")),
            bases,
            tuple(map(self.chain, decorators_of(node))),
            is_interface=not _PROTOCOLS.isdisjoint(bases),
        )

    def bindings(self, node: Node) -> Iterable[Binding]:
        kind, field = node.type, node.child_by_field_name
        if kind == "assignment":
            value = field("right")
            annotation = "" if value and node.child_count == 3 else self.text(field("type"))
            links = 0
            while value is not None and value.type == "assignment" and (links := links + 1) < MOST_LINKS:
                value = value.child_by_field_name("right")
            return self._bind(node.child(0), value, annotation)
        if kind == "return_statement":
            value = node.named_child(0) if node.named_child_count else None
            return [found for found in self._values(RETURNED, value, "") if found.value != LITERAL] if value else ()
        if kind in ("for_statement", "for_in_clause"):
            return self._unpack(field("left"), self.chain(field("right")) + "[]")
        if kind == "as_pattern":
            alias = field("alias")
            called = "()" if _parent_type(node) == "except_clause" else ""
            return self._unpack(alias.named_child(0) if alias else None, self.chain(node.named_child(0)) + called)
        if kind == "named_expression":
            return self._bind(field("name"), field("value"), "")
        if kind == "global_statement":
            return [Binding(self.text(name), "", "global") for name in parts_of(node)]
        return (Binding(self.text(field("left")).partition("[")[0], "", self.text(field("right"))),)

    def _bind(self, target: Node | None, value: Node | None, annotation: str) -> Iterable[Binding]:
        if target is not None and target.type in _UNPACKING:
            return self._unpack(target, self.chain(value))
        if value is None:
            return (Binding(self.chain(target), "", annotation),)
        return self._values(self.chain(target), value, annotation)

    def _unpack(self, target: Node | None, value: str) -> Iterator[Binding]:
        if target is not None and target.type in _UNPACKING:
            for part in parts_of(target):
                yield from self._unpack(part, value.removesuffix("[]") + "[]")
        elif target is not None:
            name = self.text(target).lstrip("* ") if target.type == "list_splat_pattern" else self.chain(target)
            yield Binding(name, value)

    def _values(self, name: str, start: Node, annotation: str) -> Iterable[Binding]:
        if start.type in _COMPOUND:
            return self._compound_values(name, start, annotation)
        return (Binding(name, self.chain(start), annotation),)

    def _compound_values(self, name: str, start: Node, annotation: str) -> Iterator[Binding]:
        pending = [(name, start)]
        while pending:
            target, value = pending.pop()
            kind = value.type
            if kind in _ALTERNATIVES:
                pending += ((target, part) for part in parts_of(value)[:: 2 if kind[0] == "c" else 1])
                continue
            if target is name:
                constant = plain_string(value, self.source) if kind == "string" else None
                short = constant if constant is not None and len(constant) <= LONGEST_CONSTANT else None
                yield Binding(target, self.chain(value), annotation, short)
            elif kind in _NAMED:
                yield Binding(target, self.chain(value))
            if kind in _SEQUENCES or kind == "dictionary" or kind in _COMPREHENSIONS:
                elements = value.named_children[: 1 if kind in _COMPREHENSIONS else None]
                pending += [(name + "[]", element.child_by_field_name("value") or element) for element in elements]


def _parent_type(node: Node) -> str:
    parent = node.parent
    return parent.type if parent else ""


def _enclosing_definition(function: Node) -> str:
    outer = enclosing(function, _DEFINITIONS)
    return outer.type if outer else ""
