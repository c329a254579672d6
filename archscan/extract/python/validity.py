"""Whether a file is valid in some version of Python 3.

The grammar is quick but both too lax and too strict, so it only raises a doubt. `ast` settles
the doubt if it accepts the file. Otherwise libcst does, since it knows newer syntax than this Python.
"""

import re
import sys
import warnings

from tree_sitter import Node

from archscan.extract.front_end import Captures
from archscan.extract.syntax import first_error, line_of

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
_STATEMENT_LINES = 10
_CLAUSES = frozenset(
    {"elif_clause", "else_clause", "except_clause", "finally_clause", "function_definition", "class_definition"}
)
# Each starts with a literal, which the regex engine finds far faster than a class or a choice.
_PYTHON_2 = (
    (re.compile(rb"raise [\w.]+ *,"), "raise_statement"),
    (re.compile(rb"0(?<![\w.:'\"-]0)0*[1-7]\d*\b"), "integer"),
    (re.compile(rb"L(?<=\dL)\b"), "integer"),
    (re.compile(rb"ur(?<!\wur)['\"]"), "string_start"),
)
# Type parameters and aliases, f- and t-strings, bare exception lists, lazy imports, unpacking in comprehensions.
_NEWER_SYNTAX = (
    rb"""\b(?:class|def) +\S+? *\[|\btype +[^\s=]|\b(?i:r?[ft]r?)["']|\bexcept\b[^:\n]*,|\blazy |\*.* for\b"""
)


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
    doubted = first_error(root) if root.has_error else _first_doubt(root, captures) or _old_spelling(source, root)
    if doubted is None:
        return None
    import ast

    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(source.decode())
    except SyntaxError as error:
        line = error.lineno or 1
        lines = source.split(b"\n", line)[max(line - _STATEMENT_LINES, 0) : line]
        # Asking libcst takes half a second, and is no use unless `ast` stopped near syntax that it may not know.
        newer = [re.search(_NEWER_SYNTAX, text) is not None for text in lines]
        if not any(newer) and "f-string" not in error.msg:
            return f"syntax error at line {line}"
        line = line_of(doubted) if newer[-1:] == [True] else line
    except (ValueError, RecursionError, MemoryError):
        line = line_of(doubted)
    else:
        return None
    return None if libcst_accepts(_LAZY_IMPORT.sub(rb"\1\2 ", source)) else f"syntax error at line {line}"


def _old_spelling(source: bytes, root: Node) -> Node | None:
    """Python 2's literals and `raise`, which the grammar takes for its own."""
    for spelling, kind in _PYTHON_2:
        for found in spelling.finditer(source):
            node = root.descendant_for_byte_range(*found.span())
            if node and node.type == kind:
                return node
    return None


def _first_doubt(root: Node, captures: Captures) -> Node | None:
    if suspects := captures.get("suspect"):
        return min(suspects, key=line_of)
    for block in (root, *captures.get("block", ())):
        column, row = 0 if block is root else None, -1
        # One statement lines up with itself, and most blocks have one.
        if block is not root and block.named_child_count == 1 and not block.children[0].is_extra:
            continue
        for statement in block.named_children:
            start = statement.start_point
            if start[1] != column and not statement.is_extra and start[0] != row:
                if column is not None:
                    return statement
                column = start[1]
            row = start[0]
        if column is None:
            return block
    chosen = {clause.parent for clause in (*captures.get("else", ()), *captures.get("elif", ()))}
    compound = [*captures.get("compound", ()), *(node for node in chosen if node and node.type == "if_statement")]
    return min((statement for statement in compound if not _clauses_fit(statement)), key=line_of, default=None)


def _clauses_fit(statement: Node) -> bool:
    """Whether each later part starts under the first, and a `try` has one."""
    parts = [part for part in statement.named_children if part.type in _CLAUSES]
    column = statement.start_point[1]
    return all(part.start_point[1] == column for part in parts) if parts else statement.type != "try_statement"


def libcst_accepts(source: bytes) -> bool:
    import subprocess

    command = [sys.executable, "-P", "-c", _SECOND_OPINION]
    try:
        done = subprocess.run(command, input=source, capture_output=True, timeout=_PATIENCE_SECONDS, check=False)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return done.stdout.strip() == b"valid"
