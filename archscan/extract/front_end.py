"""What a language supplies beside its queries: the meaning of the nodes that they capture."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import tree_sitter
from tree_sitter import Node

from archscan.extract.languages import Language, languages, load_object
from archscan.extract.lowering import Lowering
from archscan.extract.parsing import timed_parse
from archscan.extract.syntax import Reader, first_error, line_of
from archscan.model import body as b
from archscan.model.data import data_path
from archscan.model.facts import Import

Captures = dict[str, list[Node]]


class Signature(NamedTuple):
    name: str
    body: Node | None  # None for a declaration.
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


class FrontEnd(Reader, ABC):
    """Reads one parsed file."""

    lowering: type[Lowering]

    def __init__(self, language: Language, source: bytes) -> None:
        self.language = language
        self.source = source
        self.expressions = self.lowering(source, {})  # For those in headers.

    def parse(self, parser: tree_sitter.Parser) -> tree_sitter.Tree:
        """May mask syntax that the grammar lacks, as long as no byte or line moves."""
        return timed_parse(parser, self.source)

    def masked_comments(self, root: Node) -> list[tuple[int, int]]:
        """The byte ranges of comments that `parse` hid from the grammar."""
        return []

    def refine(self, root: Node, captures: Captures) -> None:
        """Add or drop captures where a query cannot decide."""

    def syntax_fault(self, root: Node, captures: Captures) -> str | None:
        return f"syntax error at line {line_of(first_error(root))}" if root.has_error else None

    @abstractmethod
    def imports(self, captures: Captures) -> Iterable[Import]: ...

    @abstractmethod
    def signature(self, node: Node) -> Signature | None:
        """None makes the function part of the one around it, as suits an anonymous callback."""

    @abstractmethod
    def class_header(self, node: Node) -> ClassHeader | None: ...

    def chain(self, node: Node | None) -> str:
        return b.chain(self.expressions.value(node)) if node else "?"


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
