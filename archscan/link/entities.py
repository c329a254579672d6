"""What a name can stand for once files are linked. Each exists once, so they compare by identity."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from archscan.link.resolver import Namespace
from archscan.model.evidence import Site
from archscan.model.facts import Class, Function


@dataclass(slots=True, eq=False, repr=False)
class Routine:
    """A function, a method, or the top level of a file."""

    path: str
    index: int
    outline: Function
    parent: Routine | None
    owner: Type | None = None
    defines: dict[str, Routine | Type] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.outline.name

    def site(self, why: str, line: int | None = None) -> Site:
        return Site(self.path, line or self.outline.line, self.name if self.index else "", why)

    def __repr__(self) -> str:
        return f"{self.path}:{self.outline.qualname}"


@dataclass(slots=True, eq=False, repr=False)
class Type:
    path: str
    outline: Class
    parent: Routine
    methods: dict[str, Routine] = field(default_factory=dict)
    bases: list[Type] = field(default_factory=list)
    external_bases: list[str] = field(default_factory=list)
    subclasses: list[Type] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.outline.name

    def lineage(self) -> list[Type]:
        """This type and its first-party ancestors, nearest first."""
        return _closure(self, "bases")

    def descendants(self) -> list[Type]:
        return _closure(self, "subclasses")[1:]

    def method(self, name: str) -> Routine | None:
        return self.methods.get(name) or next((t.methods[name] for t in self.lineage() if name in t.methods), None)

    def __repr__(self) -> str:
        return f"{self.path}:{self.outline.qualname}"


def _closure(start: Type, relation: str) -> list[Type]:
    found, seen = [start], {start}
    for current in found:
        for other in getattr(current, relation):
            if other not in seen:
                seen.add(other)
                found.append(other)
    return found


class Instance(NamedTuple):
    type: Type
    exact: bool = False  # Known to be of this very type, so that no override applies.


class Many(NamedTuple):
    """A container of these."""

    elements: tuple[Entity, ...]


@dataclass(frozen=True, slots=True)
class External:
    """Something from outside the tree, by its chain, such as `pathlib.Path().open`."""

    name: str


@dataclass(frozen=True, slots=True)
class ContainerMethod:
    """A built-in method, such as `get` or `values`, of a container whose elements are known."""

    results: tuple[Entity, ...]


Entity = Routine | Type | Instance | Many | ContainerMethod | External | Namespace
