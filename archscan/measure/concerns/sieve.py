"""Tells from a function's words which signals it could match, so that few bodies are built."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_

from archscan.measure.concerns.declaration import OUTLINE_KINDS, Signal
from archscan.measure.concerns.phrases import Group, words

_LETTERS = bytes(byte if byte > 127 or chr(byte).isalnum() else ord(" ") for byte in range(256))
_STEM = 3


class _Spellings(dict[bytes, str]):
    def __missing__(self, token: bytes) -> str:
        spelled = self[token] = " " + token.decode() if token.isalpha() and token.islower() else _split(token)
        return spelled


def _split(token: bytes) -> str:
    return words(token[:200].decode("utf-8", "replace"))


class Sieve(dict[bytes, int]):
    """Gives each token of source text the groups of phrases that it may belong to, one bit for each."""

    def __init__(self, signals: Sequence[Signal]) -> None:
        self._spellings = _Spellings()
        self._whole: dict[str, int] = {}
        self._stems: dict[str, list[tuple[str, int]]] = {}
        bits: dict[Group, int] = {}
        self._signals = []
        for signal in signals:
            needs = (need for need in signal.needs if need.kind not in OUTLINE_KINDS)
            patterns = (p for need in needs for p in (need.subject, *(pattern for _, pattern in need.facets)))
            groups = {g: bits.setdefault(g, 1 << len(bits)) for p in patterns for g in p.wanted if g.bare}
            self._signals.append((sum(groups.values()), signal, tuple(groups)))
        for group, bit in bits.items():
            for phrase in group.bare:
                self._index(phrase, bit)

    def _index(self, phrase: str, bit: int) -> None:
        parts = phrase.split()
        key = max(parts, key=len)
        if key == parts[-1] and not phrase.endswith(" "):
            self._stems.setdefault(key[:_STEM], []).append((key, bit))
        else:
            self._whole[key] = self._whole.get(key, 0) | bit

    def __missing__(self, token: bytes) -> int:
        found = 0
        for word in self._spellings[token].split():
            found |= self._whole.get(word, 0)
            for start in {word[:1], word[:2], word[:_STEM]} & self._stems.keys():
                found = reduce(or_, (bit for stem, bit in self._stems[start] if word.startswith(stem)), found)
        self[token] = found
        return found

    def candidates(self, code: bytes) -> Iterator[Signal]:
        tokens = code.translate(_LETTERS).split()
        present = reduce(or_, set(map(self.__getitem__, tokens)), 0)
        text = ""
        for needed, signal, groups in self._signals:
            if needed & present == needed:
                text = text or "".join(map(self._spellings.__getitem__, tokens)) + " "
                if all(group.possible_in(text) for group in groups):
                    yield signal
