"""Turns a file's bytes into text, whichever program saved it."""

import codecs

from archscan.model.errors import UsageError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_LEGACY = ["gb18030", "cp1252", "cp1251", "cp932", "cp949", "cp950"]


def decode(content: bytes, origin: str, encoding: str | None) -> tuple[str, tuple[str, ...]]:
    """The text, and a note if its encoding was a guess. `encoding` is for files that are not Unicode."""
    certain = _unicode_encoding(content)
    chosen = certain or encoding or _guess(content)
    if chosen is None:
        raise UsageError(f"{origin}: not text in any usual encoding. Save it as UTF-8, or give --encoding.")
    try:
        text = content.decode(chosen).removeprefix("\ufeff")
    except LookupError as error:
        raise UsageError(f"--encoding: {chosen!r} is not a text encoding. Try gbk, cp1252 or shift_jis.") from error
    except UnicodeError as error:
        raise UsageError(f"{origin}: not valid {chosen} ({error}). Save it as UTF-8, or give --encoding.") from error
    guess = f"{origin}: not UTF-8, so it was read as {chosen}. If names look wrong, give --encoding."
    return text, () if certain or encoding else (guess,)


def _unicode_encoding(content: bytes) -> str | None:
    for mark, name in _MARKS:
        if content.startswith(mark):
            return name
    even, odd = content[0:2000:2], content[1:2000:2]
    if max(even.count(0), odd.count(0)) > len(even) / 3:
        return "utf-16-be" if even.count(0) > odd.count(0) else "utf-16-le"
    return "utf-8" if _decodes(content, "utf-8") else None


def _guess(content: bytes) -> str | None:
    # A score file has too few non-ASCII letters for statistics, so the two common cases go by their shape.
    if _decodes(content, "gb18030") and _is_mostly_common_chinese(content.decode("gb18030")):
        return "gb18030"
    from charset_normalizer import from_bytes

    high = content.translate(bytes(int(byte > 127) for byte in range(256)))
    if b"\1\1\1" not in high and _decodes(content, "cp1252") and b"\0" not in content:
        return "cp1252"
    best = from_bytes(content, cp_isolation=_LEGACY).best()
    return best.encoding if best else None


def _is_mostly_common_chinese(text: str) -> bool:
    plain = len(text.encode("ascii", "ignore"))
    common = (len(text.encode("gb2312", "ignore")) - plain) // 2
    return common >= 2 / 3 * (len(text) - plain)


def _decodes(content: bytes, encoding: str) -> bool:
    try:
        content.decode(encoding)
    except UnicodeError:
        return False
    return True
