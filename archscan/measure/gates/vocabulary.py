"""The calls, words and names in metrics/gates.toml."""

import re
from functools import cache, lru_cache

from archscan.model.data import load_toml

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+").findall


@lru_cache(maxsize=20_000)
def words_of(text: str) -> frozenset[str]:
    return frozenset(map(str.lower, _WORDS(text)))


@cache
def listed(section: str, key: str) -> tuple[str, ...]:
    return tuple(load_toml("metrics", "gates.toml")[section][key])


@cache
def _set(section: str, key: str) -> frozenset[str]:
    return frozenset(listed(section, key))


def names(key: str) -> frozenset[str]:
    return _set("names", key)


def calls(key: str) -> frozenset[str]:
    return _set("calls", key)


@lru_cache(maxsize=100_000)
def says(text: str, kind: str) -> bool:
    """Whether an identifier, a chain or a path has a word of this kind."""
    return not _set("words", kind).isdisjoint(words_of(text))


def last_name(chain: str) -> str:
    return chain.rpartition(".")[2]


def shown_call(chain: str) -> str:
    """Only the method, where what it is called on has no plain name."""
    return last_name(chain) if chain.startswith("?") or "()" in chain else chain


@cache
def _kinds_by_pattern() -> dict[str, frozenset[str]]:
    found: dict[str, frozenset[str]] = {}
    for kind, patterns in load_toml("metrics", "gates.toml")["calls"].items():
        for pattern in patterns:
            found[pattern] = found.get(pattern, frozenset()) | {kind}
    return found


@lru_cache(maxsize=20_000)
def kinds_of(chain: str) -> frozenset[str]:
    """The lists under [calls] that name this library call, in full or as `*.method`."""
    for other, usual in load_toml("metrics", "gates.toml")["same_module"].items():
        if chain.startswith(other + "."):
            chain = (usual + chain[len(other) :]).lstrip(".")
    parts = chain.replace(".default.", ".").split(".")
    patterns = [".".join(parts), *("*." + ".".join(parts[-n:]) for n in (1, 2) if len(parts) > n)]
    known = _kinds_by_pattern()
    return frozenset(kind for pattern in patterns for kind in known.get(pattern, ()))
