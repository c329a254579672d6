"""What is known about the way to the current point, and what one run has seen."""

from __future__ import annotations

from typing import Literal, NamedTuple

from archscan.link.entities import Routine
from archscan.measure.gates.values import NOTHING, Passed, Value
from archscan.model.evidence import Site


class Side:
    """One side of a test of the user's settings. If only the other side asks, the settings allowed this one."""

    __slots__ = ("asked", "optional", "other")

    def __init__(self, *, optional: bool) -> None:
        self.asked: Site | None = None
        self.optional = optional  # No rule matched. Such a side gives no cover to an allow by the tool's own flag.
        self.other = self


class Flow(NamedTuple):
    passed: Passed = NOTHING
    sides: tuple[Side, ...] = ()
    firm: bool = False  # The last test was decided by the tool's own constants.
    dispatcher: Site | None = None  # Set from where the chosen tool's own code begins.

    def settled(self) -> Passed:
        """What has been passed, with the settings' allows. Final once the other sides have been followed."""
        if self.passed.approval is None:
            for side in self.sides:
                if side.other.asked and not side.asked:
                    return self.passed._replace(approval=side.other.asked)
        return self.passed


class Point(NamedTuple):
    flow: Flow
    variables: dict[str, Value]


class Thrown(NamedTuple):
    point: Point
    kinds: tuple[str, ...]  # The names of its type and ancestors; none if unknown.


class Stopped(Exception):
    """No way leads on from here."""


class Candidate(NamedTuple):
    """A tool as it is registered."""

    name: str
    site: Site
    value: Value | None = None  # What the registry holds. None where the dispatcher names the code itself.
    entry: Value | None = None  # The function that does its work.


class Effect(NamedTuple):
    site: Site
    kind: Literal["process", "file", "folder"]
    model_chosen: bool
    flow: Flow
    via: tuple[Site, ...]


class PathUse(NamedTuple):
    site: Site
    resolver: Site | None
    inside: bool


class Run:
    """One tool, followed from one or more dispatchers."""

    def __init__(self, tool: Candidate | None, *, lenient: bool = False) -> None:
        self.tool = tool  # None while probing for the names that a dispatcher knows.
        self.lenient = lenient  # A table that lacks the tool's name is taken to have been filled elsewhere.
        self.steps = 0
        self.effects: list[Effect] = []
        self.doubts: list[tuple[Site, Flow]] = []
        self.questions: list[Site] = []
        self.own_allows: list[Site] = []  # Tests in permission code that the tool's constants decided.
        self.uses: list[PathUse] = []
        self.path_checks: list[Site] = []
        self.dispatchers: list[Site] = []
        self.guards: list[Site] = []
        self.visited: set[Routine] = set()
        self.results: dict[object, Value] = {}
        # What a probe found.
        self.found: list[tuple[str, Value | None, Site]] = []
        self.containers: set[str] = set()
        self.members: set[str] = set()
