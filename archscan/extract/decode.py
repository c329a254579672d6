"""Turns a file's bytes into UTF-8 with `\\n` line ends, and counts its lines."""

import codecs
import re

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# PEP 263: on the first line, or on the second if the first holds no code.
_COOKIE = re.compile(rb"(?:[ \t\f]*(?:#[^\r\n]*)?(?:\r\n?|\n))??[ \t\f]*#[^\r\n]*?coding[:=][ \t]*([-\w.]+)")


def source_encoding(content: bytes, *, coding_cookie: bool) -> str:
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return encoding
    cookie = _COOKIE.match(content[:1000]) if coding_cookie else None
    return cookie[1].decode("ascii") if cookie else "utf-8"


def decode_source(content: bytes, *, coding_cookie: bool) -> tuple[bytes, str | None]:
    """The text, and what was wrong with it if some of it had to be replaced."""
    encoding = source_encoding(content, coding_cookie=coding_cookie)
    fault = None
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content[: error.start].decode("latin-1").count("\n") + 1
        fault = f"not valid {encoding.removesuffix('-sig')} at line {line}; counted with those bytes replaced"
        text = content.decode(encoding if encoding.startswith("utf") else "utf-8", "replace")
    except (LookupError, UnicodeError):
        fault = f"declares an unknown encoding, {encoding!r}; read as UTF-8"
        text = content.decode("utf-8", "replace")
    source = text.encode("utf-8", "replace")
    if b"\r" in source:
        source = source.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return source, fault


def count_lines(source: bytes) -> int:
    return source.count(b"\n") + (bool(source) and not source.endswith(b"\n"))


def count_code_lines(source: bytes) -> int:
    """The lines that hold more than white space."""
    lines = source.translate(None, b" \t\f\v").split(b"\n")
    return len(lines) - lines.count(b"")
