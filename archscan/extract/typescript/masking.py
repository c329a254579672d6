"""Hides valid syntax that the grammars lack, without moving a byte or a line.

Names and operators are read from the file itself, so a mask that only respells one loses nothing.
"""

import re
from collections.abc import Callable

import tree_sitter

from archscan.extract.decode import blanked
from archscan.extract.parsing import timed_parse

# `typeof import("m")` and `import("m").Name`, where the first group is the call and the third the module.
IMPORTED_TYPE = (
    rb"""((?:(?<=typeof )|(?<![\w$.])(?<!await )(?=import\([^()]*\)\.(?!then\b|catch\b|finally\b)))"""
    rb"""import\(\s*(["'])([^"'\n]+)\2[^()]*\))"""
)
GAP = rb"(?:\s|//[^\n]*+|/\*(?s:.*?)\*/)*+"  # White space and comments.
_CONTEXTUAL_WORDS = rb"abstract|accessor|asserts|declare|global|infer|keyof|override|satisfies|unique|using"
_TYPE_ARGUMENTS = rb"<(?:=>|[^<>`]|<(?:=>|[^<>`]|<[^<>`]*+>)*+>)++>"


def _as_name(text: bytes) -> bytes:
    first, newline, rest = text.partition(b"\n")
    return b"_" * len(first) + newline + blanked(rest)


# The first group of each pattern is rewritten.
_GAPS: tuple[tuple[bytes, Callable[[bytes], bytes]], ...] = (
    (rb"\bexport\s+(type)\s*\*", blanked),
    (rb"\bimport\s+(defer|lazy)\s*(?:[*{]|(?!from\b)\w)", blanked),
    (rb"""\bfrom\s*["'][^"'\n]*["'][ \t]*((?:with|assert)\s*\{[^{}]*\})""", blanked),
    (rb"\b(export)\s+import\s[^=\n]+=\s*require\b", blanked),
    (IMPORTED_TYPE, _as_name),
    # Words that are keywords only in some places, used as names.
    (rb"\b(" + _CONTEXTUAL_WORDS + rb")(?=\[|\s*[.,:;)\]}?=<>+!]|\s+(?:as|in|of)\b)", _as_name),
    # Type arguments of a tagged template.
    (rb"[\w)](" + _TYPE_ARGUMENTS + rb")`", blanked),
    # Variance marks on type parameters.
    (rb"[<,]" + GAP + rb"(in\s+out|in|out)(?=\s+(?!of\b|in\b|as\b)\w+\s*(?:[,>=]|extends\b))", blanked),
    # A generic call signature with only a line break before it.
    (
        rb"(?:[\w\])}\"']|(?<!=)>)(?=[ \t]*\n)(?:\s*+(?://[^\n]*+|/\*(?s:.*?)\*/))*+\s*([ \t])"
        rb"<(?=\s*(?:const\s+)?[A-Z]\w*\s*(?:,|=|extends\s|>\s*\())",
        lambda _: b";",
    ),
    # Escapes in a template literal type.
    (rb"(\\[\\`])", _as_name),
    # A bare ampersand in JSX.
    (rb"(?<!&)(&)(?![&=])", lambda _: b"|"),
)


def parse_masked(parser: tree_sitter.Parser, source: bytes) -> tree_sitter.Tree:
    """Adds one mask after another until the errors are gone, or else gives the tree that gets furthest."""
    best = timed_parse(parser, source)
    for pattern, rewrite in _GAPS:
        if not best.root_node.has_error:
            break
        masked = bytearray(source)
        for found in re.finditer(pattern, source):
            masked[found.start(1) : found.end(1)] = rewrite(found[1])
        if masked != source:
            source = bytes(masked)
            best = max(best, timed_parse(parser, source), key=_first_fault)
    return best


def _first_fault(tree: tree_sitter.Tree) -> float:
    node = tree.root_node
    if not node.has_error:
        return float("inf")
    while child := next((child for child in node.children if child.has_error), None):
        node = child
    return node.start_byte
