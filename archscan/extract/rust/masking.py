"""Makes the grammar read inside macros, and accept valid Rust that it lacks, without moving a byte.

To the grammar a macro holds only tokens. Most hold expressions, so `format!(` is parsed as `format_(`
and `vec![` as `[`. Names are read from the unmasked source, where the `!` still stands.
"""

import re
from collections.abc import Iterator

from tree_sitter import Node, Parser, Tree

from archscan.extract.decode import blanked
from archscan.extract.parsing import timed_parse

_OPENING = re.compile(rb"!(?<=\w!)[(\[]")
_LAST_WORD = re.compile(rb"\w+$")
_KEPT = frozenset({b"json", b"matches", b"assert_matches", b"cfg", b"quote", b"select", b"if", b"while", b"return"})
# The `?error` and `%path` of logging macros.
_SIGIL = re.compile(rb"[?%](?=[\w&(])")
_NEEDS_TOKENS = re.compile(rb"!(?<=\w!) ?\{|select!\(")
_ITEMS = re.compile(rb"\b(?:mod \w+\s*[;{]|use \w+::|fn \w+)")
_NEWER_SYNTAX = (
    (re.compile(rb"\bunsafe(?=\s+extern\s*(?:\"[^\"]*\"\s*)?\{)|\bsafe(?=\s+(?:fn|static)\b)"), None),
    (re.compile(rb"\bunsafe(?=\s+static\b)|\+\s*use<[^<>]*>|~const\b"), None),
    # Names that the grammar takes for keywords.
    (re.compile(rb"(?<=&)raw\b(?!\s+(?:const|mut)\b)|\btry(?=!)|\bgen\b(?!\s*(?:move\s*)?\{)"), b"nam"),
    # Attributes on the fields of a pattern, on arguments and on operands.
    (re.compile(rb"#\[(?:cfg|allow|expect)\((?![^][]*\btest\b)[^][]*\)\]"), None),
)


def parse(parser: Parser, source: bytes) -> Tree:
    if not _NEEDS_TOKENS.search(source):
        tree = timed_parse(parser, as_calls(source))
        if not tree.root_node.has_error:
            return tree
    plain = timed_parse(parser, source)
    if plain.root_node.has_error:
        source = _without_newer_syntax(source)
        plain = timed_parse(parser, source)
    masked = bytearray(source)
    for macro in _macros(plain.root_node, source):
        if opened := next((text for text in _openings(macro, source) if _is_valid(parser, text)), None):
            masked[macro.start_byte : macro.end_byte] = opened
    tree = plain if masked == source else timed_parse(parser, bytes(masked))
    return plain if tree.root_node.has_error else tree


def as_calls(source: bytes) -> bytes:
    masked = bytearray(source)
    for found in _OPENING.finditer(source):
        bang = found.start()
        word = _LAST_WORD.search(source, max(bang - 16, 0), bang)
        name = word[0] if word else b""
        if found[0] == b"![":
            if name == b"vec" and not source.endswith(b":", 0, bang - 3):
                masked[bang - 3 : bang + 1] = b"    "
        elif name not in _KEPT:
            masked[bang] = ord("_")
    for found in _SIGIL.finditer(source):
        if source[max(found.start() - 200, 0) : found.start()].rstrip().endswith((b"(", b",", b"=")):
            masked[found.start()] = ord("&")
    return bytes(masked)


def _without_newer_syntax(source: bytes) -> bytes:
    for pattern, replacement in _NEWER_SYNTAX:
        source = pattern.sub(replacement or (lambda found: blanked(found[0])), source)
    return source


def _macros(root: Node, source: bytes) -> Iterator[Node]:
    for found in re.finditer(rb"!(?<=\w!) ?[(\[{]", source):
        bang = root.descendant_for_byte_range(found.start(), found.start() + 1)
        macro = bang.parent if bang else None
        if macro is not None and macro.type == "macro_invocation":
            yield macro


def _is_valid(parser: Parser, text: bytes) -> bool:
    return not timed_parse(parser, b"fn f(){" + text + b"}").root_node.has_error


def _openings(macro: Node, source: bytes) -> Iterator[bytes]:
    """Ways to read one macro as plain code, best first."""
    tokens, start = macro.children[-1], macro.start_byte
    text = source[start : macro.end_byte]
    name = text.partition(b"!")[0].rpartition(b":")[2]
    place = macro.parent
    if place is not None and place.type == "expression_statement":
        place = place.parent
    among_items = place is not None and place.type in ("source_file", "declaration_list")
    if name in (b"select", b"select_biased") or (name in (b"stream", b"try_stream") and text.endswith(b"}")):
        hidden = [(token, b";") for token in tokens.children if token.type in (",", "=>")]
        hidden += ((token, b"") for token in _arm_keywords(tokens))
        hidden = hidden if name.startswith(b"select") else []
        opened = _with(text, start, [*hidden, (tokens.children[0], b"{"), (tokens.children[-1], b"}")])
    elif name == b"cfg_if" or (among_items and text.endswith(b"}") and _ITEMS.search(text)):
        wrappers = tokens.children if name == b"cfg_if" else [tokens]
        brackets = (part.children[end] for part in wrappers if part.type == "token_tree" for end in (0, -1))
        # The conditions stay, as attributes of the first item in each arm.
        hidden = [(part, b"") for part in brackets if part.type in "{}"]
        hidden += ((part, b"") for part in wrappers if part.type != "token_tree" and part.type != "#")
        opened = _with(text, start, hidden)
    else:
        if not (place is not None and place.type == "declaration_list") and as_calls(text[:80]) != text[:80]:
            yield as_calls(text)
        return
    opened = blanked(opened[: tokens.start_byte - start]) + opened[tokens.start_byte - start :]
    yield as_calls(opened)
    yield opened


def _arm_keywords(tokens: Node) -> Iterator[Node]:
    """The `if` of a select arm's condition, and the `else` of its last arm."""
    listed = tokens.children
    for before, token, after in zip(listed, listed[1:], listed[2:], strict=False):
        if (token.type == "if" and before.type == ",") or (token.text == b"else" and after.type == "=>"):
            yield token


def _with(text: bytes, start: int, replacements: list[tuple[Node, bytes]]) -> bytes:
    changed = bytearray(text)
    for token, replacement in replacements:
        first, last = token.byte_range
        changed[first - start : last - start] = replacement.ljust(last - first)
    return bytes(changed)
