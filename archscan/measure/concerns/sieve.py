"""Tells from a function's text which signals it could match, so that few bodies are built.

The first test looks at single words, one bit for each group of phrases. The second looks for whole phrases.
Either may let through what will not match, and neither may hold back what would.
"""

import re
from collections.abc import Iterable, Sequence
from functools import reduce
from operator import and_, attrgetter, or_
from typing import NamedTuple

from archscan.measure.concerns.declaration import OUTLINE_KINDS, Signal
from archscan.measure.concerns.phrases import Group, holds_any, words
from archscan.model.data import load_toml
from archscan.model.facts import Function
from archscan.model.record import Record

_SIGNS = '(./<>"~['  # Punctuation that source text and spelled bodies share.
_LETTERS = bytes(byte if byte > 127 or chr(byte).isalnum() else ord(" ") for byte in range(256))
_ONE_QUOTE = bytes.maketrans(b"'`", b'""')
_DROPPED = bytes(byte for byte in range(128) if not chr(byte).isalnum() and chr(byte) not in _SIGNS + "'`")
_STEM = 3
_HAS_HANDLER, _HAS_CUT, _IS_SHORT, _FIRST_GROUP = 1, 2, 4, 8
SHORT = 20  # Lines of code.


class Check(NamedTuple):
    """Phrases of which one must occur in a function's flattened text, or in the lines that a scope picks out."""

    scope: str
    phrases: tuple[str, ...]
    clues: tuple[bytes, ...] = ()  # Or one of these in its raw text.


class Screen(Record, frozen=True):
    """What a function's text must show for one signal."""

    number: int
    in_text: int
    in_name: int
    signal: Signal
    checks: list[Check]


Bundles = list[tuple[int, list[Screen]]]  # Screens under the bits that they all need.
_NUMBER = attrgetter("number")


def _bundled(screens: Iterable[Screen]) -> Bundles:
    """Most functions lack the words of a whole family of signals, which one test then shows."""
    by_first_group: dict[int, list[Screen]] = {}
    for screen in screens:
        groups = screen.in_text & -_FIRST_GROUP
        by_first_group.setdefault(groups & -groups, []).append(screen)
    return [(reduce(and_, (screen.in_text for screen in alike)), alike) for alike in by_first_group.values()]


class Sieve(dict[bytes, int]):
    """Gives each word of source text the bits of the groups that it may belong to."""

    def __init__(self, signals: Sequence[Signal]) -> None:
        table = load_toml("metrics", "concerns/spellings.toml")
        self.scopes = {
            name: [re.compile(pattern.encode()) for pattern in patterns] for name, patterns in table["scopes"].items()
        }
        self._markers = {f"${name}": [clue.encode() for clue in clues] for name, clues in table["markers"].items()}
        self._whole: dict[str, int] = {}
        self._stems: dict[str, list[tuple[str, int]]] = {}
        self._traces: dict[Group, tuple[int, Check | None]] = {}
        self._screens = [self._screen(number, signal) for number, signal in enumerate(signals)]
        needs = (need for signal in signals for need in (*signal.needs, *signal.unless))
        self._file_patterns = list(dict.fromkeys(need.subject for need in needs if need.kind == "file"))
        self._by_file: dict[tuple[bool, ...], Bundles] = {}
        self._all_bits = (_FIRST_GROUP << 2 * len(self._traces)) - 1  # `&` is slow on the negative numbers of `~`.

    def screens_for(self, spelled_path: str) -> Bundles:
        """Those of the signals that apply to a file of this name."""
        key = tuple(pattern.matches(spelled_path) for pattern in self._file_patterns)
        if key not in self._by_file:
            fits = dict(zip(self._file_patterns, key, strict=True))
            self._by_file[key] = _bundled(
                screen
                for screen in self._screens
                if all(fits[need.subject] for need in screen.signal.needs if need.kind == "file")
                and not any(fits[need.subject] for need in screen.signal.unless if need.kind == "file")
            )
        return self._by_file[key]

    def _screen(self, number: int, signal: Signal) -> Screen:
        in_text = in_name = 0
        checks = []
        for need in signal.needs:
            if need.kind == "name":
                in_name = reduce(or_, (self._trace(group)[0] for group in need.subject.wanted), in_name)
                for group in (group for _, pattern in need.facets for group in pattern.wanted):
                    in_text |= _IS_SHORT if group == (" $short ",) else self._trace(group)[0]
            if need.kind in OUTLINE_KINDS:
                continue
            kind = "cut" if need.kind == "drop" and any(map(_is_partial, need.subject.wanted)) else need.kind
            in_text |= {"catch": _HAS_HANDLER, "cut": _HAS_CUT}.get(kind, 0)
            for part, pattern in ((kind, need.subject), *need.facets):
                for group in pattern.wanted:
                    bits, check = self._trace(group)
                    in_text |= bits
                    if check and part in self.scopes:
                        checks.append(check._replace(scope=part))
                    elif check and not all(phrase.strip().isalnum() for phrase in group):
                        checks.append(check)
        return Screen(number, in_text, in_name, signal, sorted(checks, key=lambda check: len(check.phrases)))

    def _trace(self, group: Group) -> tuple[int, Check | None]:
        if group not in self._traces:
            self._traces[group] = self._bits(group), self._check(group)
        return self._traces[group]

    def _bits(self, group: Group) -> int:
        """One bit for each of the two longest words of a phrase; none if some phrase has no word."""
        parts = [[word for word in phrase.split() if word.isalnum()] for phrase in group]
        stems = (found[-1] for phrase, found in zip(group, parts, strict=True) if not phrase.endswith(" "))
        if not all(parts) or not all(len(stem) >= _STEM and stem.isascii() and stem.isalpha() for stem in stems):
            return 0
        first = _FIRST_GROUP << 2 * len(self._traces)
        for phrase, found in zip(group, parts, strict=True):
            telling = sorted(found, key=len)[-2:]
            for word, bit in ((telling[0], first), (telling[-1], first << 1)):
                if phrase.endswith(word):
                    self._stems.setdefault(word[:_STEM], []).append((word, bit))
                else:
                    self._whole[word] = self._whole.get(word, 0) | bit
        return first | first << 1

    def _check(self, group: Group) -> Check | None:
        phrases, clues = [], []
        for phrase in group:
            if run := _in_source(phrase):
                phrases.append(run.replace(" ", ""))
            elif marker := next((token for token in phrase.split() if token in self._markers), None):
                clues += self._markers[marker]
            else:
                return None
        return Check("", tuple(dict.fromkeys(phrases)), tuple(clues))

    def __missing__(self, token: bytes) -> int:
        text = token.decode("utf-8", "replace")
        if token.isalpha() and token.islower():
            found = self._whole.get(text, 0)
            for stem, bit in self._stems.get(text[:_STEM], ()):
                found |= bit if text.startswith(stem) else 0
        elif token.isalpha() and (token.istitle() or token.isupper()):
            found = self[token.lower()]
        else:
            parts = [word.encode() for word in words(text).split()]
            found = self._whole.get(text, 0) if parts == [token] else reduce(or_, map(self.__getitem__, parts), 0)
        self[token] = found
        return found

    def bits(self, text: bytes) -> int:
        return reduce(or_, filter(None, map(self.__getitem__, set(text.translate(_LETTERS).split()))), 0)

    def passing(self, screens: Bundles, function: Function, code: bytes, *, has_handler: bool) -> list[Screen]:
        present = self.bits(b" ".join([code, *map(str.encode, (function.owner, *function.decorators))]))
        present |= _HAS_HANDLER * has_handler | _HAS_CUT | _IS_SHORT * (function.loc <= SHORT)
        absent, unnamed = self._all_bits ^ present, self._all_bits ^ self[function.name.encode()]
        found = [
            screen
            for shared, alike in screens
            if not shared & absent
            for screen in alike
            if not (screen.in_text & absent or screen.in_name & unnamed)
        ]
        wants_cut = any(screen.in_text & _HAS_CUT for screen in found)
        if wants_cut and not any(pattern.search(code) for pattern in self.scopes["cut"]):
            found = [screen for screen in found if not screen.in_text & _HAS_CUT]
        return sorted(found, key=_NUMBER) if len(found) > 1 else found


def _is_partial(group: Group) -> bool:
    """Whether it asks for the loss of a part, which shows in the text as a cut does."""
    return all(phrase.strip() in ("$front", "$back", "$skip", "$trim") for phrase in group)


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
    longest = max(reversed(runs), key=len)
    return "" if longest.strip() in ("", '"', "$input") else longest


class Source:
    """A function's text, flattened to lower-case letters and signs so that spacing and case hide no phrase."""

    def __init__(self, sieve: Sieve, function: Function, code: bytes) -> None:
        self._sieve = sieve
        self._code = code
        self._found: dict[tuple[str, int], bool] = {}  # Many signals share a group of phrases.
        inputs = "".join(words(parameter.name).replace(" ", "$input") for parameter in function.parameters)
        self._texts = {"": _flattened(code) + inputs}

    def holds(self, checks: Iterable[Check]) -> bool:
        for scope, phrases, clues in checks:
            key = scope, id(phrases or clues)
            found = self._found.get(key)
            if found is None:
                text = self._texts[scope] if scope in self._texts else self._lines(scope)
                found = self._found[key] = holds_any(text, phrases) or holds_any(self._code, clues)
            if not found:
                return False
        return True

    def _lines(self, scope: str) -> str:
        code = self._code
        spans = (found.span() for pattern in self._sieve.scopes[scope] for found in pattern.finditer(code))
        self._texts[scope] = _flattened(b"".join([code[code.rfind(b"\n", 0, at) + 1 : end] for at, end in spans]))
        return self._texts[scope]


def _flattened(code: bytes) -> str:
    return code.replace(b"::", b".").translate(_ONE_QUOTE, _DROPPED).decode("utf-8", "replace").lower()
