"""Matches code by its words, whatever their spelling: `autoApprove`, `AUTO_APPROVE` and "auto-approve" are one.

*Spelled* text is lower-case words, punctuation and `$markers`, each with a space before it.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import AnyStr, NamedTuple

from archscan.model.text import WORD, split_name

_TOKENS = re.compile(rf"\$[a-z]+|{WORD}|[<>=!]=|[.,()\[\]{{}}<>=/+^~\"]").findall
_PLAIN = re.compile(r"[a-z ]+").fullmatch


@lru_cache(maxsize=1 << 16)
def words(text: str) -> str:
    return "".join([" " + word for word in split_name(text)])


def holds_any(text: AnyStr, phrases: Iterable[AnyStr]) -> bool:
    for phrase in phrases:  # noqa: SIM110 - several times as fast as any()
        if phrase in text:
            return True
    return False


Group = tuple[str, ...]  # Phrases of which one must occur.


class Pattern(NamedTuple):
    """Written `a | b & c & !d`: a or b, and c, and not d."""

    wanted: tuple[Group, ...]
    banned: tuple[Group, ...]

    def matches(self, spelled: str) -> bool:
        text = f" ^{spelled} "
        for group in self.wanted:
            if not holds_any(text, group):
                return False
        return not self.banned or not any(holds_any(text, group) for group in self.banned)


class Vocabulary:
    """Named lists of phrases, which a pattern uses as `@name`."""

    def __init__(self, lists: Mapping[str, Sequence[str]]) -> None:
        self._lists = lists
        self._groups: dict[str, Group] = {}

    def pattern(self, text: str) -> Pattern:
        """Raises ValueError, in words for the user."""
        parts = [part.strip() for part in text.split("&")]
        negated = [part.startswith("!") and not part.startswith("!=") for part in parts]
        wanted = tuple(self._group(part) for part, no in zip(parts, negated, strict=True) if not no)
        return Pattern(wanted, tuple(self._group(part[1:]) for part, no in zip(parts, negated, strict=True) if no))

    def _group(self, text: str) -> Group:
        if text not in self._groups:
            self._groups[text] = tuple(map(_phrase, self._expanded(text.split("|"), ())))
        return self._groups[text]

    def _expanded(self, phrases: Iterable[str], opened: tuple[str, ...]) -> list[str]:
        found = []
        for phrase in map(str.strip, phrases):
            name = phrase[1:]
            if not phrase.startswith("@"):
                found.append(phrase)
            elif name in opened:
                raise ValueError(f"the list {phrase!r} includes itself")
            elif not self._lists.get(name):
                raise ValueError(f"{phrase!r} names no list under `words`, or an empty one")
            else:
                found += self._expanded(self._lists[name], (*opened, name))
        return found


@lru_cache(maxsize=1 << 12)
def _phrase(text: str) -> str:
    stem, end = text.removesuffix("*"), "" if text.endswith("*") else " "
    tokens = stem.split() if _PLAIN(stem) else [token.lower() for token in _TOKENS(stem)]
    if not tokens or "*" in stem:
        raise ValueError(f"{text!r} is no phrase: give some words, with `*` only at the end")
    return f" {' '.join(tokens)}{end}"
