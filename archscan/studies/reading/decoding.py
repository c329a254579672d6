"""Turns a file's bytes into text, whichever program saved it."""

import re

import chardet

from archscan.model.errors import UsageError

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
_WINDOWS = ("cp1252", "gb18030", "cp1251", "cp932", "cp949", "big5")  # What spreadsheets save as plain CSV.
# How many times as likely as the next a guess must be. A few bytes of any script look like Western letters.
_LEAD, _WESTERN_LEAD = 2, 3


def decode(content: bytes, origin: str, encoding: str | None) -> tuple[str, tuple[str, ...]]:
    """The text, and a note if its encoding was a guess. `encoding` is for files that are not Unicode."""
    best, *others = chardet.detect_all(
        content,
        ignore_threshold=True,
        max_bytes=len(content) + 1,
        include_encodings=_UNICODE + _WINDOWS,
        compat_names=False,
        no_match_encoding=None,
    )
    # Control characters, as in a log, rank valid UTF-8 below the others.
    found = next((each["encoding"] for each in (best, *others) if each["encoding"] in _UNICODE), best["encoding"])
    remedy = "Save it as UTF-8, or give --encoding."
    chosen, is_guess = (found, False) if found in _UNICODE else (encoding or found, not encoding)
    if chosen is None:
        raise UsageError(f"{origin}: not text in any usual encoding. {remedy}")
    if is_guess and (rivals := _rivals(content, best, others)):
        raise UsageError(f"{origin}: not UTF-8, and its text could be {' or '.join([chosen, *rivals])}. {remedy}")
    try:
        text = content.decode(chosen).removeprefix("\ufeff")
    except LookupError as error:
        raise UsageError(f"--encoding: {chosen!r} is not a text encoding. Try gbk, cp1252 or shift_jis.") from error
    except UnicodeError as error:
        raise UsageError(f"{origin}: not valid {chosen} ({error}). {remedy}") from error
    note = f"{origin}: not UTF-8, so it was read as {chosen}. If names look wrong, give --encoding."
    return text, (note,) if is_guess else ()


def _rivals(content: bytes, best: chardet.DetectionDict, others: list[chardet.DetectionDict]) -> list[str]:
    """The encodings that fit about as well. For one character of two bytes, that is all that can read it."""
    is_one_character = [*map(len, set(re.findall(rb"[\x80-\xff]+", content)))] == [2]
    least = 0 if is_one_character else best["confidence"] / (_WESTERN_LEAD if best["encoding"] == "cp1252" else _LEAD)
    return [str(each["encoding"]) for each in others if each["confidence"] >= least]
