"""What a language supplies beside its queries: the meaning of the nodes that they capture."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

import tree_sitter
from tree_sitter import Node

from archscan.extract.languages import Language, languages, load_object
from archscan.extract.parsing import timed_parse
from archscan.model.body import Body, Catch
from archscan.model.data import data_path
from archscan.model.facts import LITERAL, Binding, Import, Parameter

Captures = dict[str, list[Node]]
MOST_LINKS = 100  # In a chain. Each call of a longer one would spell all those before it.


class Signature(NamedTuple):
    name: str
    body: Node | None  # None for a declaration.
    parameters: tuple[Parameter, ...] = ()
    returns: str = ""
    decorators: tuple[str, ...] = ()
    is_async: bool = False
    receiver: str = ""
    owner: str | None = None  # Its type, where methods are written outside it. None: the enclosing class, if any.


class ClassHeader(NamedTuple):
    name: str
    bases: tuple[str, ...] = ()
    decorators: tuple[str, ...] = ()
    is_interface: bool = False


class Reader:
    """Reads nodes from the file itself, since the tree may be of a masked copy."""

    source: bytes

    def text(self, node: Node | None) -> str:
        return self.source[node.start_byte : node.end_byte].decode("utf-8", "replace") if node else ""


class Lowering(Reader, ABC):
    """Turns syntax nodes of one file into bodies. Recursion is fine: the caller guards against depth."""

    def __init__(self, source: bytes, function_at: Mapping[int, int]) -> None:
        self.source = source
        self.function_at = function_at  # Start byte -> index, for each function that has an outline.

    @abstractmethod
    def function(self, node: Node, *, has_receiver: bool) -> Body: ...

    @abstractmethod
    def scope(self, node: Node) -> Body:
        """The top level of a file, or a class, whose fields become assignments to plain names."""

    @abstractmethod
    def handler(self, node: Node) -> Catch | None:
        """A node captured as @handler; None if it turns out to handle nothing."""


class FrontEnd(Reader, ABC):
    """Reads one parsed file."""

    lowering: type[Lowering]

    def __init__(self, language: Language, source: bytes) -> None:
        self.language = language
        self.source = source

    def parse(self, parser: tree_sitter.Parser) -> tree_sitter.Tree:
        """May mask syntax that the grammar lacks, as long as no byte or line moves."""
        return timed_parse(parser, self.source)

    def masked_comments(self, root: Node) -> list[tuple[int, int]]:
        """The byte ranges of comments that `parse` hid from the grammar."""
        return []

    def refine(self, root: Node, captures: Captures) -> None:
        """Add or drop captures where a query cannot decide."""

    def syntax_fault(self, root: Node, captures: Captures) -> str | None:
        return f"syntax error at line {first_error(root).start_point[0] + 1}" if root.has_error else None

    @abstractmethod
    def imports(self, captures: Captures) -> Iterable[Import]: ...

    @abstractmethod
    def signature(self, node: Node) -> Signature | None:
        """None makes the function part of the one around it, as suits an anonymous callback."""

    @abstractmethod
    def class_header(self, node: Node) -> ClassHeader | None: ...

    @abstractmethod
    def bindings(self, node: Node) -> Iterable[Binding]: ...

    def chain(self, start: Node | None) -> str:
        """The expression in the notation of the facts, such as `self.tools[].run`."""
        syntax, suffix, node = self.language.chains, "", start
        for _ in range(MOST_LINKS):
            if node is None:
                break
            kind = node.type
            if kind in syntax.names:
                return self.text(node) + suffix
            if fields := syntax.members.get(kind):
                suffix = "." + self.text(node.child_by_field_name(fields[1])) + suffix
                node = node.child_by_field_name(fields[0])
            elif field := syntax.calls.get(kind):
                node, suffix = node.child_by_field_name(field), "()" + suffix
            elif field := syntax.elements.get(kind):
                node, suffix = node.child_by_field_name(field), "[]" + suffix
            elif kind in syntax.wrappers:
                node = next((child for child in node.named_children if not child.is_extra), None)
            else:
                return (LITERAL if kind in syntax.literals else "?") + suffix
        return "?" + suffix


def first_error(root: Node) -> Node:
    node = root
    while not node.is_error and (child := next((c for c in node.children if c.has_error), None)):
        node = child
    return node


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def front_end_for(language: Language, source: bytes) -> FrontEnd:
    front_end: FrontEnd = load_object(language.front_end)(language, source)
    return front_end


@cache
def grammar(reference: str) -> tree_sitter.Language:
    return tree_sitter.Language(load_object(reference)())


@cache
def outline_query(language: str, grammar_reference: str) -> tree_sitter.Query:
    texts = [data_path("graphs", name).read_text(encoding="utf-8") for name in languages()[language].queries]
    return tree_sitter.Query(grammar(grammar_reference), "\n".join(texts))


def parts_of(node: Node | None) -> list[Node]:
    """The named children, without comments."""
    return [child for child in node.named_children if not child.is_extra] if node else []


def text_of(node: Node | None, source: bytes) -> str:
    return source[node.start_byte : node.end_byte].decode("utf-8", "replace") if node else ""
