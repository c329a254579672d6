"""Tells from a function's text which signals it could match, so that few bodies are built."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from operator import or_

from archscan.measure.concerns.declaration import OUTLINE_KINDS, Signal
from archscan.measure.concerns.phrases import Group, words
from archscan.model.data import load_toml

_SIGNS = '(./<>"~'  # Punctuation that source text and spelled bodies share.
_LETTERS = bytes(byte if byte > 127 or chr(byte).isalnum() else ord(" ") for byte in range(256))
_LETTERS_AND_SIGNS = bytes(
    ord('"') if chr(byte) in "'`" else byte if chr(byte) in _SIGNS else _LETTERS[byte] for byte in range(256)
)
_PIECES = re.compile(r"[^\W_]+|\S").findall
_STEM = 3


class _Spellings(dict[bytes, str]):
    def __missing__(self, token: bytes) -> str:
        text = token.decode("utf-8", "replace")
        if token.isalpha() and token.islower():
            spelled = " " + text
        else:
            spelled = "".join([" " + piece if piece in _SIGNS else words(piece) for piece in _PIECES(text)])
        self[token] = spelled
        return spelled


class Sieve(dict[bytes, int]):
    """Gives each word of source text the groups of phrases that it may belong to, one bit for each."""

    def __init__(self, signals: Sequence[Signal]) -> None:
        self.spellings = _Spellings()
        table = load_toml("metrics", "concerns/spellings.toml")
        self.markers: dict[str, tuple[bytes, ...]] = {
            f" ${name} ": tuple(clue.encode() for clue in clues) for name, clues in table["markers"].items()
        }
        self.cut = re.compile(table["cut"].encode()).search
        self._whole: dict[str, int] = {}
        self._stems: dict[str, list[tuple[str, int]]] = {}
        self._traces: dict[Group, tuple[int, tuple[str, ...]]] = {}
        self._signals: list[tuple[int, Signal, list[tuple[str, ...]]]] = []
        for signal in signals:
            needs = [need for need in signal.needs if need.kind not in OUTLINE_KINDS]
            patterns = (p for need in needs for p in (need.subject, *(pattern for _, pattern in need.facets)))
            traces = [self._trace(group) for pattern in patterns for group in pattern.wanted]
            kinds = [(f" ${need.kind} ",) for need in needs if need.kind in ("cut", "catch")]
            checks = [*kinds, *sorted((phrases for _, phrases in traces if phrases), key=len)]
            self._signals.append((reduce(or_, (bit for bit, _ in traces), 0), signal, checks))

    def _trace(self, group: Group) -> tuple[int, tuple[str, ...]]:
        """The group's bit, if each phrase has a word, and what each leaves in source text, if each leaves something."""
        if group not in self._traces:
            phrases = tuple(dict.fromkeys(map(self._in_source, group.phrases)))
            keys = [max((w for w in phrase.split() if w.isalnum()), key=len, default="") for phrase in phrases]
            bit = 1 << len(self._traces) if all(keys) else 0
            for phrase, key in zip(phrases, keys, strict=True):
                if phrase.endswith(key):
                    self._stems.setdefault(key[:_STEM], []).append((key, bit))
                else:
                    self._whole[key] = self._whole.get(key, 0) | bit
            self._traces[group] = bit, phrases if all(phrases) else ()
        return self._traces[group]

    def _in_source(self, phrase: str) -> str:
        """Its longest run of tokens that lowering does not rewrite."""
        runs = [" "]
        for token in phrase.split():
            if token.isalnum() or token in _SIGNS or token == "$input":
                runs[-1] += token + " "
            else:
                runs.append(" ")
        runs[-1] = runs[-1] if phrase.endswith(" ") else runs[-1][:-1]
        longest = max(runs, key=len)
        if longest.strip() not in ("", '"', "$input"):
            return longest
        return next((marker for marker in self.markers if marker in phrase), "")

    def __missing__(self, token: bytes) -> int:
        found = 0
        for word in self.spellings[token].split():
            found |= self._whole.get(word, 0)
            for start in (word[:_STEM], word[:2], word[:1]):
                for stem, bit in self._stems.get(start, ()):
                    found |= bit if word.startswith(stem) else 0
        self[token] = found
        return found

    def candidates(self, code: bytes) -> Iterator[tuple[Signal, list[tuple[str, ...]]]]:
        """Signals whose words occur, each with the groups of phrases that `Source.holds` can then look for."""
        present = reduce(or_, set(map(self.__getitem__, code.translate(_LETTERS).split())), 0)
        return ((signal, checks) for needed, signal, checks in self._signals if needed & present == needed)


class Source:
    """A function's text, spelled as nearly as can be like its body."""

    def __init__(self, sieve: Sieve, code: bytes, parameters: Iterable[str], *, has_handler: bool) -> None:
        tokens = code.replace(b"::", b".").translate(_LETTERS_AND_SIGNS).replace(b"(", b" ( ").replace(b".", b" . ")
        inputs = "".join(words(name).replace(" ", " $input ") for name in parameters)
        self._text = "".join(map(sieve.spellings.__getitem__, tokens.split())) + inputs + " $catch" * has_handler + " "
        self._sieve = sieve
        self._code = code
        self._known: dict[int, bool] = {}

    def holds(self, checks: Iterable[tuple[str, ...]]) -> bool:
        for phrases in checks:
            if id(phrases) not in self._known:
                self._known[id(phrases)] = any(map(self._text.__contains__, phrases)) or self._has_marker(phrases)
            if not self._known[id(phrases)]:
                return False
        return True

    def _has_marker(self, phrases: tuple[str, ...]) -> bool:
        if phrases == (" $cut ",):
            return self._sieve.cut(self._code) is not None
        markers = self._sieve.markers
        return any(clue in self._code for marker in markers.keys() & phrases for clue in markers[marker])
