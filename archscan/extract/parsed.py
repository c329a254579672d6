"""A file's syntax tree, and the bodies that are lowered from it once and kept with its facts."""

import os
from bisect import bisect_left, bisect_right
from operator import attrgetter

import tree_sitter
from msgspec import msgpack
from tree_sitter import Node

from archscan.extract.front_end import FrontEnd, grammar
from archscan.model.body import Body, Catch
from archscan.model.facts import Class, FileFacts

Catches = list[tuple[int, Catch]]  # Each handler, with the index of its function.
_DECODER = msgpack.Decoder(Body)
_START = attrgetter("start")


def grammar_reference(front: FrontEnd, path: str) -> str:
    return front.language.grammars[os.path.splitext(path)[1]]


def parse(front: FrontEnd, path: str) -> Node:
    return front.parse(tree_sitter.Parser(grammar(grammar_reference(front, path)))).root_node


class Bodies:
    """Decodes each once. A body is None if it is too deep or too broken to follow, which means unknown."""

    def __init__(self, facts: FileFacts) -> None:
        self.facts = facts
        self._decoded: dict[int, Body | None] = {}

    def body(self, index: int) -> Body | None:
        """The body of `facts.functions[index]`; index 0 is the top level."""
        if index not in self._decoded:
            try:
                self._decoded[index] = _DECODER.decode(encoded) if (encoded := self.facts.bodies[index]) else None
            except RecursionError:
                self._decoded[index] = None
        return self._decoded[index]

    def class_body(self, outline: Class) -> Body | None:
        return self.body(len(self.facts.functions) + bisect_left(self.facts.classes, outline.start, key=_START))


class InspectedFile(Bodies):
    """A file during its one pass, which inspectors read to leave marks."""

    def __init__(self, facts: FileFacts, front: FrontEnd, root: Node, code: bytes, catches: Catches) -> None:
        super().__init__(facts)
        self.language = front.language
        self.root = root
        self.source = front.source  # UTF-8 with `\n` line ends.
        self.code = code  # The source with comments and docstrings blanked, at the same offsets.
        self.catches = catches

    def function_at(self, offset: int) -> int:
        """The index of the innermost function around a byte."""
        functions = self.facts.functions
        index = bisect_right(functions, offset, 1, key=_START) - 1
        while index and functions[index].end <= offset:
            index = functions[index].parent
        return index

    def function_code(self, index: int) -> bytes:
        """For a cheap test of whether a body is worth building. It includes nested functions."""
        function = self.facts.functions[index]
        return self.code[function.start : function.end]
