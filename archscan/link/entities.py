"""What a name can stand for once files are linked. Each exists once, so they compare by identity."""

from __future__ import annotations

from msgspec import Struct

from archscan.model.evidence import Site
from archscan.model.facts import Class, Function

_MOST_GENERATIONS = 25  # Without a bound, a long line of classes takes quadratic time.


class Routine(Struct, eq=False):
    """A function, a method, or the top level of a file."""

    path: str
    index: int
    outline: Function
    parent: Routine | None
    owner: Type | None = None
    defines: dict[str, Routine | Type] = {}

    @property
    def name(self) -> str:
        return self.outline.name

    def site(self, why: str, line: int | None = None) -> Site:
        return Site(self.path, line or self.outline.line, self.name if self.index else "", why)

    def __repr__(self) -> str:
        return f"{self.path}:{self.outline.qualname}"


class Type(Struct, eq=False):
    path: str
    outline: Class
    parent: Routine
    methods: dict[str, Routine] = {}
    bases: list[Type] = []
    external_bases: list[str] = []
    subclasses: list[Type] = []

    @property
    def name(self) -> str:
        return self.outline.name

    def lineage(self) -> list[Type]:
        """This type and its first-party ancestors, nearest first."""
        return _closure(self, "bases") if self.bases else [self]

    def descendants(self) -> list[Type]:
        return _closure(self, "subclasses")[1:] if self.subclasses else []

    def method(self, name: str) -> Routine | None:
        if name in self.methods or not self.bases:
            return self.methods.get(name)
        for kind in self.lineage():
            if name in kind.methods:
                return kind.methods[name]
            if any(field.target == name and field.value for field in kind.outline.fields):
                return None  # A class's own value stands in for an inherited property.
        return None

    def __repr__(self) -> str:
        return f"{self.path}:{self.outline.qualname}"


def _closure(start: Type, relation: str) -> list[Type]:
    found, depths = [start], {start: 0}
    for current in found:
        if depths[current] == _MOST_GENERATIONS:
            break
        for other in getattr(current, relation):
            if other not in depths:
                depths[other] = depths[current] + 1
                found.append(other)
    return found


class External(Struct, frozen=True):
    """Something from outside the tree, by its chain, such as `pathlib.Path().open`."""

    name: str
