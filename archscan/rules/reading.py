"""Small readers of outlines and bodies that several rules share."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from typing import Any

from archscan.extract.parsed import Bodies, InspectedFile
from archscan.model import body as b
from archscan.model.data import load_toml
from archscan.model.tree import Tree, folders_above


def table(name: str) -> dict[str, Any]:
    """A rule's thresholds and idioms, from metrics/lint.toml."""
    found: dict[str, Any] = load_toml("metrics", "lint.toml")[name]
    return found


@cache
def pattern(text: str) -> re.Pattern[str]:
    """Compiled on first use, since most scans need few of the patterns in the tables."""
    return re.compile(text)


def last_name(chain: str) -> str:
    return chain.removesuffix("()").rpartition(".")[2]


def nodes_of(file: Bodies, index: int) -> Iterator[b.Node]:
    """Every node that runs in a function, with the bodies of the classes that it defines."""
    classes = (file.class_body(outline) for outline in file.facts.classes if outline.parent == index)
    yield from b.walk(filter(None, (file.body(index), *classes)))


def functions_with(file: InspectedFile, hints: list[str]) -> list[int]:
    """The innermost functions whose code matches a hint. Each should start with plain text, which is quick to find."""
    code, functions = file.code.decode("latin-1"), file.facts.functions
    offsets = (found.start() for hint in hints for found in pattern(hint).finditer(code))
    found = set()
    for at in offsets:
        index = bisect_right(functions, at, lo=1, key=lambda function: function.start) - 1
        while index and at >= functions[index].end:
            index = functions[index].parent
        found.add(index)
    return sorted(found)


def is_aside(tree: Tree, path: str) -> bool:
    """Whether it is a side script, an example or part of a bundled skill, and so no part of the program."""
    if not set(path.split("/")[:-1]).isdisjoint(table("unreachable-module")["script-folders"]):
        return True
    return any(f"{folder}/SKILL.md" in tree.files for folder in folders_above(path))


def text_of(node: b.Node | None) -> str | None:
    return node.value if isinstance(node, b.Const) and isinstance(node.value, str) else None


def strings_in(nodes: b.Node | tuple[b.Node, ...]) -> Iterator[str]:
    return filter(None, map(text_of, b.walk(nodes)))
