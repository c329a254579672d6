"""Builds the outline of a file's functions and classes from one query's captures, and lowers their bodies.

The captures that every language's query may use:

    @comment     not code; the front end adds docstrings
    @test        an inline test, which counts for nothing
    @function    given to `FrontEnd.signature`
    @class       given to `FrontEnd.class_header`
    @handler     given to `Lowering.handler`
    @branch      adds one to complexity
    @uncounted   branches inside it add nothing
"""

import contextlib
import hashlib
from collections.abc import Iterable

import msgspec
from tree_sitter import Node

from archscan.extract.front_end import Captures, ClassHeader, FrontEnd, Signature
from archscan.extract.syntax import Nesting, line_of, outermost_first
from archscan.extract.uses import Uses
from archscan.model import body as b
from archscan.model.facts import TOP_LEVEL, Class, Function


class _Scope(msgspec.Struct):
    node: Node
    header: Signature | ClassHeader
    uses: Uses
    qualname: str = ""
    index: int = 0  # Of this function or, for a class, of the function around it.
    parent: int = -1
    owner: str = ""
    branches: int = 0
    encoded: bytes = b""  # Its body. Empty if that is too deep or too broken to follow.


class Outline:
    def __init__(self, front: FrontEnd, root: Node, captures: Captures, code: bytes) -> None:
        self._front = front
        self._code = code
        self._has_code = list(map(bool, map(bytes.strip, code.split(b"\n"))))  # For each line.
        self.loc = self._has_code.count(True)
        self._function_at: dict[int, int] = {}
        self.lowering = front.lowering(front.source, self._function_at)
        self._functions = [_Scope(root, Signature(TOP_LEVEL, root), Uses(self.lowering))]
        self._classes: list[_Scope] = []
        self._inside = self._nest(captures)
        self._nesting = Nesting(self._inside)
        uncounted = Nesting(captures.get("uncounted", ()))
        for branch in captures.get("branch", ()):
            if (holder := uncounted.around(branch.start_byte)) is None or holder.start_byte == branch.start_byte:
                self._scope_of(branch).branches += 1
        for scope in (*self._functions, *self._classes):
            self._lower(scope)

    def bodies(self) -> tuple[bytes, ...]:
        return tuple(scope.encoded for scope in (*self._functions, *self._classes))

    def catches(self, handlers: Iterable[Node]) -> list[tuple[int, b.Catch]]:
        """Each with the index of its function, and lowered apart from it."""
        found = []
        for node in sorted(handlers, key=lambda node: node.start_byte):
            with contextlib.suppress(RecursionError, IndexError):  # Broken syntax can lack a part.
                if catch := self.lowering.handler(node):
                    found.append((self._scope_of(node).index, catch))
        return found

    def _scope_of(self, node: Node) -> _Scope:
        inside = self._nesting.around(node.start_byte)
        return self._inside[inside] if inside else self._functions[0]

    def functions(self) -> tuple[Function, ...]:
        return tuple(self._function(scope) for scope in self._functions)

    def classes(self) -> tuple[Class, ...]:
        return tuple(
            Class(
                header.name,
                scope.qualname,
                scope.index,
                line_of(scope.node),
                scope.node.start_byte,
                scope.node.end_byte,
                header.bases,
                header.decorators,
                tuple(field for field in scope.uses.bindings() if not field.target.startswith(b.GENERIC_BASES)),
                header.is_interface,
            )
            for scope in self._classes
            if isinstance(header := scope.header, ClassHeader)
        )

    def _nest(self, captures: Captures) -> dict[Node, _Scope]:
        """Each scope by its inside. Defaults and annotations belong to the scope around a function."""
        headers = {
            **{node: self._front.signature(node) for node in captures.get("function", ())},
            **{node: self._front.class_header(node) for node in captures.get("class", ())},
        }
        scopes, stack = {}, self._functions[:]
        for node in outermost_first(headers):
            if header := headers[node]:
                while stack[1:] and stack[-1].node.end_byte <= node.start_byte:
                    stack.pop()
                stack.append(self._open(node, header, stack[-1]))
                scopes[(isinstance(header, Signature) and header.body) or node] = stack[-1]
        return scopes

    def _open(self, node: Node, header: Signature | ClassHeader, outer: _Scope) -> _Scope:
        scope, prefix = _Scope(node, header, Uses(self.lowering), index=outer.index, parent=outer.index), outer.qualname
        if isinstance(header, ClassHeader):
            self._classes.append(scope)
        else:
            scope.index = self._function_at[node.start_byte] = len(self._functions)
            self._functions.append(scope)
            scope.owner = prefix if isinstance(outer.header, ClassHeader) else ""
            if header.owner is not None:
                scope.owner, prefix = header.owner, header.owner or prefix
        scope.qualname = f"{prefix}.{header.name}".lstrip(".")
        return scope

    def _lower(self, scope: _Scope) -> None:
        lowering, header, around = self.lowering, scope.header, self._functions[max(scope.parent, 0)].uses
        lowering.start_body()
        with contextlib.suppress(RecursionError, IndexError):  # Broken syntax can lack a part.
            if isinstance(header, Signature) and scope.index:
                body = lowering.function(scope.node, has_receiver=bool(header.receiver))
            else:
                body = lowering.scope(scope.node)
            scope.uses.read(body)
            around.add((*body.decorators, *body.parameters, *lowering.annotations))
            scope.encoded = msgspec.msgpack.encode(body) if lowering.is_whole else b""
        if not scope.encoded:  # What it calls beyond that is unknown, and counts as one unresolved call.
            line = line_of(scope.node)
            scope.uses.add([b.Call(line, b.Opaque(line))])
        if isinstance(header, ClassHeader):
            around.take_calls(scope.uses)
            around.references.update(header.bases)

    def _function(self, scope: _Scope) -> Function:
        node, header = scope.node, scope.header
        assert isinstance(header, Signature)
        is_top = scope.parent < 0
        body = self._code[header.body.start_byte : header.body.end_byte] if header.body and not is_top else b""
        line = 1 if is_top else line_of(node)
        if is_top:
            end_line = node.end_point[0] + 1
        else:
            end_line = line + self._code[node.start_byte : node.end_byte].rstrip().count(b"\n")
        return Function(
            header.name,
            scope.qualname or TOP_LEVEL,
            scope.owner,
            scope.parent,
            line,
            end_line,
            node.start_byte,
            node.end_byte,
            header.receiver,
            scope.uses.parameters,
            header.returns,
            header.decorators,
            header.is_async,
            scope.branches + 1,
            0 if is_top else self._has_code[line - 1 : end_line].count(True),
            hashlib.blake2b(body.translate(None, b" \t\n"), digest_size=8).hexdigest(),
            scope.uses.calls(),
            tuple(sorted(scope.uses.references)),
            scope.uses.bindings(),
        )
