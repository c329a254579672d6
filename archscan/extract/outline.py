"""Builds the outline of a file's functions and classes from one query's captures.

The captures that every language's query may use:

    @comment     not code; the front end adds docstrings
    @test        an inline test, which counts for nothing
    @function    given to `FrontEnd.signature`
    @class       given to `FrontEnd.class_header`
    @binding     given to `FrontEnd.bindings`
    @handler     given to `Lowering.handler`, on demand
    @call        the callee of a call
    @reference   a name handed on as a value
    @branch      adds one to complexity
    @uncounted   branches inside it add nothing
"""

import hashlib
import re
from bisect import bisect_right
from collections.abc import Iterator
from operator import attrgetter

import msgspec
from tree_sitter import Node

from archscan.extract.front_end import Captures, ClassHeader, FrontEnd, Signature, line_of
from archscan.model.facts import TOP_LEVEL, Binding, Class, Function

_PLAIN_CHAIN = re.compile(rb"[A-Za-z_][\w.]{0,400}").fullmatch
START = attrgetter("start_byte")


class _Scope(msgspec.Struct):
    node: Node
    header: Signature | ClassHeader
    qualname: str
    index: int  # Of this function or, for a class, of the function around it.
    parent: int
    owner: str = ""
    branches: int = 0
    calls: list[tuple[int, str]] = []  # The line first, which is how they sort.
    references: set[str] = set()
    bindings: list[Binding] = []


class Outline:
    def __init__(self, front: FrontEnd, root: Node, captures: Captures, code: bytes) -> None:
        self._front = front
        self._code = code
        self._has_code = list(map(bool, map(bytes.strip, code.split(b"\n"))))  # For each line.
        self.loc = self._has_code.count(True)
        self._functions = [_Scope(root, Signature(TOP_LEVEL, root), "", 0, -1)]
        self._classes: list[_Scope] = []
        # The innermost scope before each of these offsets, and after the last.
        self._offsets, self._scopes = [0], self._functions * 2
        self._nest(captures)
        self._fill(captures)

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
                tuple(dict.fromkeys(scope.bindings)),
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
            scope = _Scope(node, header, f"{prefix}.{header.name}".lstrip("."), outer.index, outer.index)
            self._classes.append(scope)
            return scope
        owner = prefix if isinstance(outer.header, ClassHeader) else ""
        if header.owner is not None:
            owner, prefix = header.owner, header.owner or prefix
        scope = _Scope(node, header, f"{prefix}.{header.name}".lstrip("."), len(self._functions), outer.index, owner)
        self._functions.append(scope)
        return scope

    def _fill(self, captures: Captures) -> None:
        source, chain, offsets, scopes = self._front.source, self._front.chain, self._offsets, self._scopes
        functions = [self._functions[scope.index] for scope in scopes]
        for node in captures.get("call", ()):
            start = node.start_byte
            text = source[start : node.end_byte]
            callee = text.decode() if _PLAIN_CHAIN(text) and text[:5] != b"super" else chain(node)
            functions[bisect_right(offsets, start)].calls.append((node.start_point[0] + 1, callee))
        for node in captures.get("reference", ()):
            start = node.start_byte
            if _PLAIN_CHAIN(text := source[start : node.end_byte]):
                functions[bisect_right(offsets, start)].references.add(text.decode())
            elif b"::" in text and b"(" not in text:
                functions[bisect_right(offsets, start)].references.add(chain(node))
        for node in sorted(captures.get("binding", ()), key=START):
            scopes[bisect_right(offsets, node.start_byte)].bindings += self._front.bindings(node)
        uncounted = sorted(node.byte_range for node in captures.get("uncounted", ()))
        starts = [start for start, _ in uncounted]
        for start in map(START, captures.get("branch", ())):
            if not (uncounted and (at := bisect_right(starts, start - 1)) and start < uncounted[at - 1][1]):
                scopes[bisect_right(offsets, start)].branches += 1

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
            header.parameters,
            header.returns,
            header.decorators,
            header.is_async,
            scope.branches + 1,
            0 if is_top else self._has_code[line - 1 : end_line].count(True),
            hashlib.blake2b(body.translate(None, b" \t\n"), digest_size=8).hexdigest(),
            tuple([(callee, line) for line, callee in sorted(scope.calls)]),
            tuple(sorted(scope.references)),
            tuple(dict.fromkeys(scope.bindings)),
        )
