"""Builds the outline of a file's functions and classes from one query's captures, and lowers their bodies.

The captures that every language's query may use:

    @comment     not code; the front end adds docstrings
    @test        an inline test, which counts for nothing
    @function    given to `FrontEnd.signature`
    @class       given to `FrontEnd.class_header`
    @handler     given to `Lowering.handler`, on demand
    @branch      adds one to complexity
    @uncounted   branches inside it add nothing
"""

import contextlib
import hashlib
from bisect import bisect_right
from collections.abc import Iterator
from operator import attrgetter

import msgspec
from tree_sitter import Node

from archscan.extract.front_end import Captures, ClassHeader, FrontEnd, Signature
from archscan.extract.syntax import line_of
from archscan.extract.uses import Uses
from archscan.model import body as b
from archscan.model.facts import TOP_LEVEL, Class, Function

START = attrgetter("start_byte")


class _Scope(msgspec.Struct):
    node: Node
    uses: Uses
    header: Signature | ClassHeader
    qualname: str
    index: int  # Of this function or, for a class, of the function around it.
    parent: int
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
        self._functions = [_Scope(root, Uses(self.lowering), Signature(TOP_LEVEL, root), "", 0, -1)]
        self._classes: list[_Scope] = []
        # The innermost scope before each of these offsets, and after the last.
        self._offsets, self._scopes = [0], self._functions * 2
        self._nest(captures)
        self._count_branches(captures)
        for scope in (*self._functions, *self._classes):
            self._lower(scope)

    def bodies(self) -> tuple[bytes, ...]:
        return tuple(scope.encoded for scope in (*self._functions, *self._classes))

    def function_index(self, node: Node) -> int:
        return self._scopes[bisect_right(self._offsets, node.start_byte)].index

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

    def _headers(self, captures: Captures) -> Iterator[tuple[Node, Signature | ClassHeader | None]]:
        yield from ((node, self._front.signature(node)) for node in captures.get("function", ()))
        yield from ((node, self._front.class_header(node)) for node in captures.get("class", ()))

    def _nest(self, captures: Captures) -> None:
        stack = self._functions[:]

        def close_until(offset: float) -> None:
            while len(stack) > 1 and stack[-1].node.end_byte <= offset:
                self._offsets.append(stack.pop().node.end_byte)
                self._scopes.append(stack[-1])

        for node, header in sorted(self._headers(captures), key=lambda pair: (pair[0].start_byte, -pair[0].end_byte)):
            if header is not None:
                close_until(node.start_byte)
                stack.append(self._open(node, header, stack[-1]))
                # Defaults and annotations belong to the scope around a function.
                inside = header.body if isinstance(header, Signature) and header.body else node
                self._offsets.append(max(inside.start_byte, self._offsets[-1]))
                self._scopes.append(stack[-1])
        close_until(float("inf"))

    def _open(self, node: Node, header: Signature | ClassHeader, outer: _Scope) -> _Scope:
        prefix = outer.qualname
        if isinstance(header, ClassHeader):
            scope = _Scope(
                node, Uses(self.lowering), header, f"{prefix}.{header.name}".lstrip("."), outer.index, outer.index
            )
            self._classes.append(scope)
            return scope
        owner = prefix if isinstance(outer.header, ClassHeader) else ""
        if header.owner is not None:
            owner, prefix = header.owner, header.owner or prefix
        scope = _Scope(
            node,
            Uses(self.lowering),
            header,
            f"{prefix}.{header.name}".lstrip("."),
            len(self._functions),
            outer.index,
            owner,
        )
        self._functions.append(scope)
        self._function_at[node.start_byte] = scope.index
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

    def _count_branches(self, captures: Captures) -> None:
        uncounted = sorted(node.byte_range for node in captures.get("uncounted", ()))
        starts = [start for start, _ in uncounted]
        for start in map(START, captures.get("branch", ())):
            if not (uncounted and (at := bisect_right(starts, start - 1)) and start < uncounted[at - 1][1]):
                self._scopes[bisect_right(self._offsets, start)].branches += 1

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
