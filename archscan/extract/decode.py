"""Turns a file's bytes into UTF-8 with `\\n` line ends, and counts its lines."""

import codecs
import re
from collections.abc import Iterable

_BLANKS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# PEP 263: on the first line, or on the second if the first holds no code.
_COOKIE = re.compile(rb"(?:[ \t\f]*(?:#[^\r\n]*)?(?:\r\n?|\n))??[ \t\f]*#[^\r\n]*?coding[:=][ \t]*([-\w.]+)")
# Python takes Emacs's `utf-8-unix` and the like for the plain encoding.
_EDITOR_SUFFIX = re.compile(r"(?i)^(utf[-_]8|latin[-_]1|iso[-_]8859[-_]1|iso[-_]latin[-_]1)[-_].*")
_TWO_BYTE_TEXT = {"utf-16-le": re.compile(rb"(?:[\t-~]\0){2}"), "utf-16-be": re.compile(rb"(?:\0[\t-~]){2}")}


def source_encoding(content: bytes, *, coding_cookie: bool) -> str:
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return encoding
    cookie = _COOKIE.match(content[:1000]) if coding_cookie else None
    return _EDITOR_SUFFIX.sub(r"\1", cookie[1].decode("ascii")) if cookie else "utf-8"


def decode_source(content: bytes, *, coding_cookie: bool) -> tuple[bytes, str | None]:
    """The text, and what was wrong with it if some of it had to be replaced. Only a binary file keeps its NULs."""
    if content.isascii() and b"\0" not in content and b"\r" not in content and b"coding" not in content[:1000]:
        return content, None
    unmarked = next((name for name, opening in _TWO_BYTE_TEXT.items() if opening.match(content)), None)
    text, fault = _decode(content, unmarked or source_encoding(content, coding_cookie=coding_cookie))
    source = text.encode("utf-8", "replace")
    if b"\r" in source:
        source = source.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if unmarked and not fault:
        fault = "NUL byte at line 1; read as UTF-16 with no byte order mark"
    elif b"\0" in source and not fault:
        line = source.count(b"\n", 0, source.index(b"\0")) + 1
        return source.replace(b"\0", b" "), f"NUL byte at line {line}; counted with each NUL as a space"
    return source, fault


def _decode(content: bytes, encoding: str) -> tuple[str, str | None]:
    try:
        return content.decode(encoding), None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        fault = f"not valid {encoding.removesuffix('-sig')} at line {line}; counted with those bytes replaced"
        return content.decode(encoding if encoding.startswith("utf") else "utf-8", "replace"), fault
    except (LookupError, UnicodeError):
        return content.decode("utf-8", "replace"), f"declares an unknown encoding, {encoding!r}; read as UTF-8"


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
