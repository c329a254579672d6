"""Pairs the items of two lists, by the strictest likeness first."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

Item = TypeVar("Item")


def match(
    a: Iterable[Item], b: Iterable[Item], keys: Iterable[Callable[[Item], Hashable]]
) -> tuple[list[tuple[Item, Item]], list[Item], list[Item]]:
    """The pairs, then what is left of each list. An item pairs once, and a key of None pairs with nothing."""
    pairs: list[tuple[Item, Item]] = []
    left, right = dict(enumerate(a)), dict(enumerate(b))
    for key in keys:
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for number, item in left.items():
            waiting[key(item)].append(number)
        waiting.pop(None, None)
        for number, item in list(right.items()):
            if partners := waiting.get(key(item)):
                pairs.append((left.pop(partners.popleft()), right.pop(number)))
    return pairs, list(left.values()), list(right.values())
