"""Keeps users' text harmless, splits names into words, and counts in good English."""

import re
from collections.abc import Iterable

WORD = r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\dA-Za-z_]+"
_WORDS = re.compile(WORD).findall
# C0 and C1 controls, line separators, direction overrides and the surrogates of undecodable file names.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def line_at(text: str | bytes, offset: int) -> int:
    return (text.count("\n", 0, offset) if isinstance(text, str) else text.count(b"\n", 0, offset)) + 1


def printable(text: str) -> str:
    """Spell out characters that a terminal would obey or that would break a line."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def split_name(name: str) -> tuple[str, ...]:
    """`autoApprove`, `AUTO_APPROVE` and `auto-approve` have the same words."""
    return tuple(map(str.lower, _WORDS(name)))


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Iterable[str], most: int = 12) -> str:
    shown = [item if len(item) <= 100 else item[:97] + "..." for item in items]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")
