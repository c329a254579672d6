"""A file with its syntax tree at hand, from which bodies are built on demand."""

import os
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import tree_sitter
from tree_sitter import Node

from archscan.extract.front_end import FrontEnd, grammar
from archscan.model.body import Body, Catch
from archscan.model.facts import Class, FileFacts

Lowered = TypeVar("Lowered")


def grammar_reference(front: FrontEnd, path: str) -> str:
    return front.language.grammars[os.path.splitext(path)[1]]


def _parser(front: FrontEnd, path: str) -> tree_sitter.Parser:
    return tree_sitter.Parser(grammar(grammar_reference(front, path)))


def parse(front: FrontEnd, path: str) -> Node:
    return front.parse(_parser(front, path)).root_node


class ParsedFile:
    """A body is None if it is nested too deeply to follow, which callers must treat as unknown.

    Without `root`, the bodies of the top level and its classes may lack the definitions of their functions.
    """

    def __init__(self, facts: FileFacts, front: FrontEnd, root: Node | None = None) -> None:
        self.facts = facts
        self.language = front.language
        self.source = front.source  # UTF-8 with `\n` line ends.
        self._front = front
        self._whole = root
        self._parts: dict[int, Node] | None = None if root else {}
        starts = {function.start: index for index, function in enumerate(facts.functions) if index}
        self._lowering = front.lowering(front.source, starts)
        self._bodies: dict[int, Body | None] = {}

    @property
    def root(self) -> Node:
        self._whole = self._whole or parse(self._front, self.facts.path)
        return self._whole

    def _root_for(self, index: int) -> Node:
        """Most files are opened again for one or two functions, so only those are parsed, where the language allows."""
        if self._parts is None:
            return self.root
        if index not in self._parts:
            tree = self._front.parse_part(_parser(self._front, self.facts.path), self.facts, index)
            self._parts[index] = tree.root_node if tree else self.root
        return self._parts[index]

    def body(self, index: int) -> Body | None:
        """The body of `facts.functions[index]`; index 0 is the top level."""
        if index not in self._bodies:
            function = self.facts.functions[index]
            if index == 0:
                self._bodies[index] = _guarded(lambda: self._lowering.scope(self._root_for(0)))
            else:
                node = self._node(index, function.start, function.end)
                has_receiver = bool(function.receiver)
                self._bodies[index] = _guarded(lambda: self._lowering.function(node, has_receiver=has_receiver))
        return self._bodies[index]

    def class_body(self, outline: Class) -> Body | None:
        return _guarded(lambda: self._lowering.scope(self._node(outline.parent, outline.start, outline.end)))

    def _node(self, index: int, start: int, end: int) -> Node:
        root = self._root_for(index)
        # Trailing comments and blanked functions can move a node's end, so it is found from its start.
        node = root.named_descendant_for_byte_range(start, end if root is self._whole else start + 1)
        return node or root


class InspectedFile(ParsedFile):
    """A file during its one pass, which inspectors read to leave marks."""

    def __init__(
        self, facts: FileFacts, front: FrontEnd, root: Node, code: bytes, handlers: list[tuple[int, Node]]
    ) -> None:
        super().__init__(facts, front, root)
        self.code = code  # The source with comments and docstrings blanked, at the same offsets.
        self._handlers = handlers
        self._catches: list[tuple[int, Catch]] | None = None

    def function_code(self, index: int) -> bytes:
        """For a cheap test of whether a body is worth building. It includes nested functions."""
        function = self.facts.functions[index]
        return self.code[function.start : function.end]

    def catches(self) -> list[tuple[int, Catch]]:
        """Every handler with the index of its function, lowered without the rest of that function."""
        if self._catches is None:
            lowered = ((index, _guarded(partial(self._lowering.handler, node))) for index, node in self._handlers)
            self._catches = [(index, catch) for index, catch in lowered if catch]
        return self._catches


def _guarded(lower: Callable[[], Lowered]) -> Lowered | None:
    try:
        return lower()
    except RecursionError:
        return None
