"""Tells from a function's text which signals it could match, so that few bodies are built.

The first test looks at single words, one bit for each group of phrases. The second looks for whole phrases.
Either may let through what will not match, and neither may hold back what would.
"""

import re
from collections.abc import Iterable, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from archscan.measure.concerns.declaration import OUTLINE_KINDS, Signal
from archscan.measure.concerns.phrases import Group, words
from archscan.model.data import load_toml
from archscan.model.facts import Function

_SIGNS = '(./<>"~['  # Punctuation that source text and spelled bodies share.
_LETTERS = bytes(byte if byte > 127 or chr(byte).isalnum() else ord(" ") for byte in range(256))
_LETTERS_AND_SIGNS = bytes(
    ord('"') if chr(byte) in "'`" else byte if chr(byte) in _SIGNS else _LETTERS[byte] for byte in range(256)
)
_STEM = 3
_HAS_HANDLER = 1


class Check(NamedTuple):
    """Phrases of which one must occur in a function's text, or in the lines of it that a scope picks out."""

    scope: str
    phrases: tuple[str, ...]
    clues: tuple[bytes, ...] = ()  # Or one of these in its raw text.


class Screen(NamedTuple):
    """What a function's text must show for one signal."""

    in_text: int
    in_name: int
    signal: Signal
    checks: list[Check]


class _Spellings(dict[bytes, str]):
    def __missing__(self, token: bytes) -> str:
        is_word = (token.isalpha() and token.islower()) or (len(token) == 1 and not token.isalnum())
        spelled = self[token] = " " + token.decode("latin-1") if is_word else words(token.decode("utf-8", "replace"))
        return spelled


class Sieve(dict[bytes, int]):
    """Gives each word of source text the bits of the groups that it may belong to."""

    def __init__(self, signals: Sequence[Signal]) -> None:
        table = load_toml("metrics", "concerns/spellings.toml")
        self.spellings = _Spellings()
        self.scopes = {
            name: [re.compile(pattern.encode()) for pattern in patterns] for name, patterns in table["scopes"].items()
        }
        self._markers = {f"${name}": [clue.encode() for clue in clues] for name, clues in table["markers"].items()}
        self._whole: dict[str, int] = {}
        self._stems: dict[str, list[tuple[str, int]]] = {}
        self._traces: dict[Group, tuple[int, Check | None]] = {}
        self._screens = [self._screen(signal) for signal in signals]
        needs = (need for signal in signals for need in (*signal.needs, *signal.unless))
        self._file_patterns = list(dict.fromkeys(need.subject for need in needs if need.kind == "file"))
        self._by_file: dict[tuple[bool, ...], list[Screen]] = {}

    def screens_for(self, spelled_path: str) -> list[Screen]:
        """Those of the signals that apply to a file of this name."""
        key = tuple(pattern.matches(spelled_path) for pattern in self._file_patterns)
        if key not in self._by_file:
            fits = dict(zip(self._file_patterns, key, strict=True))
            self._by_file[key] = [
                screen
                for screen in self._screens
                if all(fits[need.subject] for need in screen.signal.needs if need.kind == "file")
                and not any(fits[need.subject] for need in screen.signal.unless if need.kind == "file")
            ]
        return self._by_file[key]

    def _screen(self, signal: Signal) -> Screen:
        in_text = in_name = 0
        checks = []
        for need in signal.needs:
            if need.kind == "name":
                in_name = reduce(or_, (self._trace(group)[0] for group in need.subject.wanted), in_name)
            if need.kind in OUTLINE_KINDS:
                continue
            in_text |= _HAS_HANDLER * (need.kind == "catch")
            checks += [Check("cut", (" ",))] * (need.kind == "cut")
            for part, pattern in ((need.kind, need.subject), *need.facets):
                for bits, check in map(self._trace, pattern.wanted):
                    in_text |= bits
                    checks += [check._replace(scope=part if part in self.scopes else "")] if check else []
        return Screen(in_text, in_name, signal, sorted(checks, key=lambda check: (not check.scope, len(check.phrases))))

    def _trace(self, group: Group) -> tuple[int, Check | None]:
        if group not in self._traces:
            self._traces[group] = self._bits(group), self._check(group)
        return self._traces[group]

    def _bits(self, group: Group) -> int:
        """One bit for the first word of each phrase and one for the last; none if some phrase has no word."""
        parts = [[word for word in phrase.split() if word.isalnum()] for phrase in group.phrases]
        if not all(parts):
            return 0
        first = 2 << 2 * len(self._traces)
        for phrase, found in zip(group.phrases, parts, strict=True):
            for word, bit in ((found[0], first), (found[-1], first << 1)):
                if phrase.endswith(word):
                    self._stems.setdefault(word[:_STEM], []).append((word, bit))
                else:
                    self._whole[word] = self._whole.get(word, 0) | bit
        return first | first << 1

    def _check(self, group: Group) -> Check | None:
        phrases, clues = [], []
        for phrase in group.phrases:
            if run := _in_source(phrase):
                phrases.append(run)
            elif marker := next((token for token in phrase.split() if token in self._markers), None):
                clues += self._markers[marker]
            else:
                return None
        return Check("", tuple(dict.fromkeys(phrases)), tuple(clues))

    def __missing__(self, token: bytes) -> int:
        found = 0
        for word in self.spellings[token].split():
            found |= self._whole.get(word, 0)
            for start in (word[:_STEM], word[:2], word[:1]):
                for stem, bit in self._stems.get(start, ()):
                    found |= bit if word.startswith(stem) else 0
        self[token] = found
        return found

    def bits(self, text: bytes) -> int:
        return reduce(or_, map(self.__getitem__, set(text.translate(_LETTERS).split())), 0)

    def passing(self, screens: Iterable[Screen], function: Function, code: bytes, *, has_handler: bool) -> list[Screen]:
        absent = ~(self.bits(code) | _HAS_HANDLER * has_handler)
        unnamed = ~self.bits(function.name.encode())
        return [screen for screen in screens if not (screen[0] & absent or screen[1] & unnamed)]


def _in_source(phrase: str) -> str:
    """Its longest run of tokens that lowering does not rewrite."""
    runs = [" "]
    for token in phrase.split():
        is_index = token == "[" and runs[-1][-2:-1].isalnum()
        if token.isalnum() or token == "$input" or is_index or (token in _SIGNS and token != "["):
            runs[-1] += token + " "
        else:
            runs.append(" ")
    runs[-1] = runs[-1] if phrase.endswith(" ") else runs[-1][:-1]
    longest = max(runs, key=len)
    return "" if longest.strip() in ("", '"', "$input") else longest


class Source:
    """A function's text, spelled as nearly as can be like its body."""

    def __init__(self, sieve: Sieve, function: Function, code: bytes) -> None:
        self._sieve = sieve
        self._function = function
        self._code = code
        self._texts: dict[str, str] = {}

    def holds(self, checks: Iterable[Check]) -> bool:
        for scope, phrases, clues in checks:
            text = self._texts[scope] if scope in self._texts else self._spell(scope)
            if not any(map(text.__contains__, phrases)) and not any(map(self._code.__contains__, clues)):
                return False
        return True

    def _spell(self, scope: str) -> str:
        code = self._lines(scope) if scope else self._code
        signs = code.replace(b"::", b".").translate(_LETTERS_AND_SIGNS)
        for sign in _SIGNS:
            signs = signs.replace(sign.encode(), b" %c " % ord(sign))
        text = "".join(map(self._sieve.spellings.__getitem__, signs.split()))
        if not scope:
            text += "".join(words(parameter.name).replace(" ", " $input ") for parameter in self._function.parameters)
        self._texts[scope] = text + " " if code else ""
        return self._texts[scope]

    def _lines(self, scope: str) -> bytes:
        code = self._code
        spans = (found.span() for pattern in self._sieve.scopes[scope] for found in pattern.finditer(code))
        return b" ".join([code[code.rfind(b"\n", 0, start) + 1 : end] for start, end in spans])
