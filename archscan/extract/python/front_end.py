"""The meaning of the nodes that graphs/python/outline.scm captures."""

import re
from collections.abc import Iterable
from functools import cached_property

import tree_sitter
from tree_sitter import Node

from archscan.extract.decode import blanked_in
from archscan.extract.front_end import Captures, ClassHeader, FrontEnd, Signature
from archscan.extract.parsing import timed_parse
from archscan.extract.python import imports, validity
from archscan.extract.python.lowering import PythonLowering
from archscan.extract.python.nodes import decorators_of, docstring_of
from archscan.extract.syntax import enclosing, parts_of
from archscan.model.facts import Import

_PROTOCOLS = frozenset({"Protocol", "typing.Protocol", "t.Protocol", "typing_extensions.Protocol"})
_DEFINITIONS = frozenset({"class_definition", "function_definition"})

_FEWEST_LINES = 500
# A line with a triple quote may end a string, and one that names archscan may suppress a finding.
_RUN = re.compile(rb"""\n(?:[ \t]*#(?!.*(?:\"\"\"|'''|archscan)).*\n)+""")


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
        return _long_comments(self.source)

    @cached_property
    def _legible(self) -> bytes:
        return blanked_in(self.source, self._comment_runs) if self._comment_runs else self.source

    def masked_comments(self, root: Node) -> list[tuple[int, int]]:
        firsts = (root.descendant_for_byte_range(start - 1, start) for start, _ in self._comment_runs)
        return [run for run, first in zip(self._comment_runs, firsts, strict=True) if first and first.type == "comment"]

    def refine(self, root: Node, captures: Captures) -> None:
        self._root = root
        bodies = [node.child_by_field_name("body") for name in ("function", "class") for node in captures.get(name, ())]
        captures.setdefault("comment", []).extend(
            filter(None, (docstring_of(body, self.source) for body in (root, *bodies)))
        )
        # radon counts nothing in the decorators, defaults and annotations of a nested function.
        uncounted = captures.setdefault("uncounted", [])
        for node in captures.get("function", ()):
            if node.start_point[1] and _enclosing_definition(node) == "function_definition":
                header = (node.child_by_field_name("parameters"), node.child_by_field_name("return_type"))
                uncounted += filter(None, (*header, *(part.parent for part in decorators_of(node))))
        branches = captures.setdefault("branch", [])
        branches += (node for node in captures.get("filter", ()) if node.parent and node.parent.type != "case_clause")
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
        return imports.read_imports(self, self._root, captures)

    def signature(self, node: Node) -> Signature:
        decorators = tuple(map(self.chain, decorators_of(node)))
        is_method = node.start_point[1] and _enclosing_definition(node) == "class_definition"
        listed = (
            parts_of(node.child_by_field_name("parameters")) if is_method and "staticmethod" not in decorators else []
        )
        receiver = self.text(listed[0]).partition(":")[0].partition("=")[0].strip("* ") if listed else ""
        return Signature(
            name=self.text(node.child_by_field_name("name")),
            body=node.child_by_field_name("body"),
            returns=self.text(node.child_by_field_name("return_type")),
            decorators=decorators,
            is_async=self.source.startswith(b"async", node.start_byte),
            receiver=receiver,
        )

    def class_header(self, node: Node) -> ClassHeader:
        listed = parts_of(node.child_by_field_name("superclasses"))
        bases = tuple(self.chain(base).removesuffix("[]") for base in listed if base.type != "keyword_argument")
        return ClassHeader(
            self.text(node.child_by_field_name("name")),
            bases,
            tuple(map(self.chain, decorators_of(node))),
            is_interface=not _PROTOCOLS.isdisjoint(bases),
        )


def _enclosing_definition(function: Node) -> str:
    outer = enclosing(function, _DEFINITIONS)
    return outer.type if outer else ""


def _long_comments(source: bytes) -> list[tuple[int, int]]:
    """Long runs of comment lines, over which the grammar takes quadratic time.

    Each is given from the end of its first line, which is left to show whether the run lies in a string.
    """
    if source.count(b"#") < _FEWEST_LINES:
        return []
    long_runs = (run for run in _RUN.finditer(source) if run[0].count(b"\n") > _FEWEST_LINES)
    return [(source.index(b"\n", run.start() + 1), run.end()) for run in long_runs]
