"""Loads metrics/models/: what library calls do, and the words that harnesses use."""

from collections import defaultdict
from collections.abc import Collection
from functools import cache, lru_cache
from typing import Any

from archscan.model.data import load_toml
from archscan.model.text import split_name

_LONGEST_PATTERN = 4  # In links of a chain.


def table(name: str) -> dict[str, Any]:
    return load_toml("metrics", f"models/{name}.toml")


@cache
def methods(kind: str) -> frozenset[str]:
    return frozenset(table("vocabulary")["methods"][kind])


@cache
def keys(kind: str) -> frozenset[str]:
    return frozenset(table("vocabulary")["keys"][kind])


@cache
def _words(kind: str) -> frozenset[str]:
    return frozenset(table("vocabulary")["words"][kind])


@lru_cache(maxsize=50_000)
def words_of(text: str) -> tuple[str, ...]:
    return tuple(word for word in split_name(text) if word.isascii() and word.isalpha())


@lru_cache(maxsize=100_000)
def says(text: str, kind: str) -> bool:
    """Whether an identifier, a chain or a path has a word of this kind."""
    return not _words(kind).isdisjoint(words_of(text))


@lru_cache(maxsize=50_000)
def subject_of(name: str) -> tuple[str, ...]:
    """The words that a tool's name shares with that of its function."""
    return tuple(word for word in words_of(name) if not says(word, "affix"))


def are_usual_tools(family: str, names: Collection[str]) -> bool:
    """Whether things of one kind are named as a coding agent's tools are. The user's commands often are too."""
    has = (any(says(name, topic) for name in names) for topic in ("looking_tool", "acting_tool"))
    return len(names) > 2 and all(has) and not says(family, "typed")


def is_named_to_ask(name: str) -> bool:
    return says(name, "asking") and not says(name, "not_asking")


@lru_cache(maxsize=50_000)
def is_plain_data(name: str) -> bool:
    words = words_of(name)
    return bool(words) and words[-1] in keys("plain_data")


def is_history(name: str) -> bool:
    return not keys("history").isdisjoint(words_of(name)[-1:])


@cache
def _kinds_by_pattern(family: str) -> dict[str, set[str]]:
    found: dict[str, set[str]] = defaultdict(set)
    for kind, patterns in table(family)["calls"].items():
        for pattern in patterns:
            found[pattern].add(kind)
    return dict(found)


@lru_cache(maxsize=20_000)
def usual_name(family: str, chain: str) -> str:
    """The chain, under the name by which the models know its module."""
    for other, usual in table(family).get("same_module", {}).items():
        if chain.startswith(other):
            chain = usual + chain[len(other) :]
    return chain.replace(".default.", ".").removesuffix(".default")


@lru_cache(maxsize=50_000)
def kinds_of(family: str, chain: str) -> frozenset[str]:
    """The lists under [calls] with the most exact pattern for this call: `a.b`, `a.*.b`, `*.b`, then `a.*`."""
    known, links = _kinds_by_pattern(family), usual_name(family, chain).split(".")
    lengths = range(min(len(links) - 1, _LONGEST_PATTERN), 0, -1)
    endings = [".".join(links[-length:]) for length in lengths]
    package = links[0].rstrip("()[]")
    patterns = (
        ".".join(links),
        *(f"{package}.*.{ending}" for ending in endings),
        *(f"*.{ending}" for ending in endings),
        *(".".join(links[:length]) + ".*" for length in lengths),
        f"{package}.*",
    )
    return frozenset(next((known[pattern] for pattern in patterns if pattern in known), ()))
