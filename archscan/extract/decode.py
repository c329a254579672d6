"""Turns a file's bytes into UTF-8 with `\\n` line ends, and counts its lines."""

import json
import tokenize
from collections.abc import Iterable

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
    text, fault = _decode(content, coding_cookie)
    source = text.encode("utf-8", "replace").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\0" in source and not fault:
        line = source.count(b"\n", 0, source.index(b"\0")) + 1
        return source.replace(b"\0", b" "), f"NUL byte at line {line}; counted with each NUL as a space"
    return source, fault


def _decode(content: bytes, coding_cookie: bool) -> tuple[str, str | None]:
    try:
        text = content.decode(encoding := source_encoding(content, coding_cookie=coding_cookie))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        fault = f"not valid {encoding.removesuffix('-sig')} at line {line}; counted with those bytes replaced"
        return content.decode(encoding if encoding in ("utf-8-sig", "utf-16", "utf-32") else "utf-8", "replace"), fault
    except (SyntaxError, LookupError, UnicodeError):
        return content.decode("utf-8", "replace"), "declares an unknown encoding; read as UTF-8"
    if encoding.endswith(("-le", "-be")):
        return text, f"NUL byte at line 1; read as {encoding[:6].upper()} with no byte order mark"
    return text, None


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
