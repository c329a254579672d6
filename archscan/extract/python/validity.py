"""Whether a file is valid in some version of Python 3.

The grammar is quick but both too lax and too strict, so it only raises a doubt. `ast` settles
the doubt if it accepts the file. Otherwise libcst does, since it knows newer syntax than this Python.
"""

import re
import sys
import warnings

from tree_sitter import Node

from archscan.extract.front_end import Captures, first_error, line_of

_TYPE_PARAMETERS = re.compile(rb"^[ \t]*(?:async[ \t]+)?(?:class|def|type)[ \t]+[\w\x80-\xff]+[ \t]*\[", re.MULTILINE)
_LAZY_IMPORT = re.compile(rb"^([ \t]*)lazy (import|from) ", re.MULTILINE)
# libcst can crash the interpreter on deep input, so it gets a process of its own.
_SECOND_OPINION = """
import sys, libcst
try:
    libcst.parse_module(sys.stdin.buffer.read().decode())
except (libcst.ParserSyntaxError, libcst.CSTValidationError):
    print("invalid")
else:
    print("valid")
"""
_PATIENCE_SECONDS = 30


def mask_new_syntax(source: bytes) -> bytes:
    """Blank the defaults of type parameters and `lazy` before an import, which the grammar lacks."""
    masked = bytearray(_LAZY_IMPORT.sub(rb"\1\2      ", source))
    for header in _TYPE_PARAMETERS.finditer(source):
        depth, in_default = 1, False
        for offset in range(header.end(), min(len(source), header.end() + 5000)):
            byte = source[offset : offset + 1]
            depth += (byte in b"([{") - (byte in b")]}")
            if depth == 0:
                break
            if depth == 1 and byte in b"=,":
                in_default = byte == b"="
            if in_default and byte != b"\n":
                masked[offset] = ord(" ")
    return bytes(masked)


def syntax_fault(source: bytes, root: Node, captures: Captures) -> str | None:
    doubted = first_error(root) if root.has_error else _first_doubt(root, captures)
    if doubted is None:
        return None
    import ast

    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(source.decode())
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        if _libcst_accepts(_LAZY_IMPORT.sub(rb"\1\2 ", source)):
            return None
        certain = isinstance(error, SyntaxError) and (not root.has_error or isinstance(error, IndentationError))
        return f"syntax error at line {getattr(error, 'lineno', 1) if certain else line_of(doubted)}"
    return None


def _first_doubt(root: Node, captures: Captures) -> Node | None:
    if suspects := captures.get("suspect"):
        return suspects[0]
    for block in (root, *captures.get("block", ())):
        if block.child_count == 1 and block is not root:
            continue
        column, row = 0 if block is root else None, -1
        for statement in block.named_children:
            start = statement.start_point
            if start[1] != column and not statement.is_extra and start[0] != row:
                if column is not None:
                    return statement
                column = start[1]
            row = start[0]
        if column is None:
            return block
    return None


def _libcst_accepts(source: bytes) -> bool:
    import subprocess

    command = [sys.executable, "-P", "-c", _SECOND_OPINION]
    try:
        done = subprocess.run(command, input=source, capture_output=True, timeout=_PATIENCE_SECONDS, check=False)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return done.stdout.strip() == b"valid"
