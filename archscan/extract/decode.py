"""Turns a file's bytes into UTF-8 with `\\n` line ends, and counts its lines."""

import json
import tokenize
from collections.abc import Iterable

from archscan.model.text import line_at
from archscan.model.tree import manifest_text

_BLANKS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


def source_encoding(content: bytes, *, coding_cookie: bool) -> str:
    """Raises SyntaxError if a cookie names no known encoding."""
    encoding = json.detect_encoding(content)  # Any Unicode form, as for all the text in a tree.
    if encoding != "utf-8" or not coding_cookie:
        return encoding
    # tokenize would refuse a comment that is not UTF-8 on or above the cookie's line, which Python runs.
    opening = content[:1000].replace(b"\0", b" ").decode("ascii", "replace").encode()
    return tokenize.detect_encoding(iter(opening.splitlines(keepends=True)).__next__)[0]


def decode_source(content: bytes, *, coding_cookie: bool) -> tuple[bytes, str | None]:
    """The text, and what was wrong with it if some of it had to be replaced. Only a binary file keeps its NULs."""
    try:
        text, fault = content.decode(encoding := source_encoding(content, coding_cookie=coding_cookie)), None
    except UnicodeDecodeError as error:
        text, fault = (
            manifest_text(content),
            f"not valid {encoding.removesuffix('-sig')} at line {line_at(content, error.start)}",
        )
    except (SyntaxError, LookupError, UnicodeError):
        text, fault = manifest_text(content), "declares an unknown encoding"
    source = text.encode("utf-8", "replace").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if fault:
        return source, f"{fault}; counted with the bytes that cannot be read replaced"
    if b"\0" in source:
        return source.replace(b"\0", b" "), f"NUL byte at line {line_at(source, source.index(0))}; counted as a space"
    is_unmarked = encoding.endswith(("-le", "-be"))
    return (
        source,
        f"NUL byte at line 1; read as {encoding[:6].upper()} with no byte order mark" if is_unmarked else None,
    )


def count_lines(source: bytes) -> int:
    return source.count(b"\n") + (bool(source) and not source.endswith(b"\n"))


def count_code_lines(source: bytes) -> int:
    """The lines that hold more than white space."""
    lines = source.translate(None, b" \t\f\v").split(b"\n")
    return len(lines) - lines.count(b"")


def blanked(text: bytes) -> bytes:
    """As spaces, so that no byte or line after it moves."""
    return text.translate(_BLANKS)


def blanked_in(source: bytes, ranges: Iterable[tuple[int, int]]) -> bytes:
    code = bytearray(source)
    for start, end in ranges:
        code[start:end] = source[start:end].translate(_BLANKS)
    return bytes(code)
