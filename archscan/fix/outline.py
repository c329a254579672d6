"""What the libcst process says about a file. Lines count from 1 and columns, in characters, from 0."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

Point = tuple[int, int]


class Splice(NamedTuple):
    start: Point
    end: Point
    text: str = ""


class ImportedName(NamedTuple):
    module: str
    name: str | None  # None for `import module`.
    alias: str | None
    start: Point
    end: Point

    @property
    def bound(self) -> str:
        return self.alias or self.name or self.module.partition(".")[0]


class Function(NamedTuple):
    shape: str  # Its syntax without comments, docstring and layout.
    docstring: str | None
    comments: tuple[str, ...]
    only_in_annotations: frozenset[str]
    hazard: str  # Why one shared copy might behave differently; empty if there is no such reason.
    imports_relatively: bool


class Statement(NamedTuple):
    """A statement at the top level, or an import under `if TYPE_CHECKING:`."""

    kind: Literal["docstring", "import", "type import", "type block", "function", "constant", "class", "other"]
    first: int  # With the comments that touch it from above.
    line: int
    last: int
    binds: tuple[str, ...]
    reads: frozenset[str]  # Module-level and built-in names.
    imports: tuple[ImportedName, ...] = ()
    function: Function | None = None
    value: str = ""  # A constant's syntax.
    pinned: bool = False  # A comment or a neighbour on its line keeps an import from being edited.


@dataclass(frozen=True)
class Outline:
    statements: tuple[Statement, ...]
    rebound: frozenset[str]  # Deleted, captured by a pattern, or declared `global` somewhere.
    handed_on: frozenset[str]  # Read other than to be called.
    with_attributes: frozenset[str]  # Read as `name.attribute`.
    strings: frozenset[str]  # String literals that spell a name, as in `__all__`.
    has_star_import: bool

    @cached_property
    def binders(self) -> dict[str, list[Statement]]:
        return self._by_name("binds")

    @cached_property
    def readers(self) -> dict[str, list[Statement]]:
        return self._by_name("reads")

    def _by_name(self, field: str) -> dict[str, list[Statement]]:
        found = defaultdict(list)
        for statement in self.statements:
            for name in set(getattr(statement, field)):
                found[name].append(statement)
        return found

    @cached_property
    def imported(self) -> list[tuple[Statement, ImportedName]]:
        return [(statement, name) for statement in self.statements for name in statement.imports]

    @cached_property
    def postpones_annotations(self) -> bool:
        return any((name.module, name.name) == ("__future__", "annotations") for _, name in self.imported)

    def is_used(self, name: str, without: Container[Statement] = ()) -> bool:
        return any(statement not in without for statement in self.readers[name])


class TextCall(NamedTuple):
    """Calls on one line that lint found to lack an encoding."""

    line: int
    callee: str  # A chain.
    number: int
    mode_position: int | None
    encoding_position: int | None


class Unsafe(Exception):
    """A change cannot be shown to be safe. The message says why."""
