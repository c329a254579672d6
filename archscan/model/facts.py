"""What one file says by itself, before any name is resolved.

A *chain* spells an expression as names joined by dots, with `()` for a call and `[]` for an
element: `self.tools[].run`. It starts with `?` if its root has no name, and is `LITERAL` for a
string, number or empty container. Every language uses dots, and `super()` for the base class.
"""

from archscan.model.evidence import Problem
from archscan.model.record import Record
from archscan.model.scan import EdgeKind

LITERAL = "#"
COMPUTED = "?"  # The name of an import that is chosen at run time, from the package or folder that it gives.
TOP_LEVEL = "<module>"
RETURNED = "return"  # The target of the bindings that hold a function's results.


class Import(Record, frozen=True, array_like=True):
    module: str  # As written, such as `..core.loop` or `./loop.js`.
    name: str | None  # The name taken from it, `*` for all, None for the module itself.
    alias: str  # The local name that this binds; empty if it binds none.
    line: int
    kind: EdgeKind = "load"
    guarded: bool = False  # A handler for its failure encloses it.
    used: tuple[str, ...] = ()  # Members used through the alias, where a resolver needs them.


class Binding(Record, frozen=True, array_like=True):
    """One value that a name can take. A container's elements are bound to `name[]`."""

    target: str  # A chain.
    value: str  # A chain; empty if only the type is declared.
    annotation: str = ""


class Parameter(Record, frozen=True, array_like=True):
    name: str
    annotation: str = ""


class Function(Record, frozen=True, array_like=True):
    name: str
    qualname: str
    owner: str  # The qualified name of its class; empty for a plain function.
    parent: int  # The index of the enclosing function: 0 at the top level, -1 for the top level itself.
    line: int
    end_line: int
    start: int  # Byte offsets into the decoded source.
    end: int
    receiver: str  # What it calls its own object: `self`, `this`, or nothing.
    parameters: tuple[Parameter, ...]  # Without the receiver.
    returns: str
    decorators: tuple[str, ...]  # Chains.
    is_async: bool
    complexity: int
    loc: int
    digest: str  # Of its body, without comments, docstrings and white space.
    calls: tuple[tuple[str, int], ...]  # The callee's chain and the line.
    references: tuple[str, ...]  # Chains handed on as values, which may be callbacks.
    bindings: tuple[Binding, ...]


class Class(Record, frozen=True, array_like=True):
    name: str
    qualname: str
    parent: int  # The index of the enclosing function.
    line: int
    start: int
    end: int
    bases: tuple[str, ...]  # Chains.
    decorators: tuple[str, ...]
    fields: tuple[Binding, ...]
    is_interface: bool = False  # Satisfied by having its methods, without inheriting from it.


class Mark(Record, frozen=True, array_like=True):
    """Something that an inspector saw in one file, kept with the facts so that it is cached too."""

    kind: str  # Prefixed by its owner, as in `paths.anchor` or `lint.stub`.
    function: int  # An index into the file's functions.
    line: int
    detail: str = ""
    values: tuple[str, ...] = ()


class FileFacts(Record, frozen=True, array_like=True):
    path: str  # Relative to the root, so scans compare across machines.
    language: str
    digest: str | None = None
    lines: int | None = None  # None if unreadable: a zero would pull averages down.
    nonblank: int | None = None
    loc: int | None = None
    left_out: str | None = None  # Why its content shows that it is no module: generated or minified.
    imports: tuple[Import, ...] = ()
    functions: tuple[Function, ...] = ()  # In source order after the first, which is the top level.
    classes: tuple[Class, ...] = ()
    problems: tuple[Problem, ...] = ()
    marks: tuple[Mark, ...] = ()
    computed_imports: tuple[Import, ...] = ()
    bodies: tuple[bytes, ...] = ()  # Of the functions and then the classes, encoded, since most are never read.
