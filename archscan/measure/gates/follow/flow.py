"""What is known about the way to the current point, and what one run has seen."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, NamedTuple

from archscan.link.entities import Routine
from archscan.measure.gates.follow.values import NOTHING, Passed, Value
from archscan.model.evidence import Site


class Side:
    """One side of a test of the user's settings. If only the other side asks, the settings allowed this one."""

    __slots__ = ("asked", "asked_after", "optional", "other")

    def __init__(self, *, optional: bool) -> None:
        self.asked: Site | None = None
        self.asked_after: Site | None = None  # A question that came once the two sides had met again.
        self.optional = optional  # No rule matched. Such a side gives no cover to an allow by the tool's own flag.
        self.other = self

    def note_question(self, site: Site) -> None:
        self.asked = self.asked or site

    def cover(self) -> Site | None:
        """The question that the settings spared this side. Final once the other side has been followed."""
        return None if self.asked else self.other.asked or self.other.asked_after


class ClosedSides(Side):
    """Both sides have met again. A way that left early under one of them was still spared any later question."""

    __slots__ = ("sides",)

    def __init__(self, sides: Iterable[Side]) -> None:
        super().__init__(optional=True)
        self.sides = tuple(sides)

    def note_question(self, site: Site) -> None:
        for side in self.sides:
            side.asked_after = side.asked_after or site
            if isinstance(side, ClosedSides):
                side.note_question(site)


class JoinedSides(Side):
    """Ways that met while the other sides of their tests were still to be followed."""

    __slots__ = ("ways",)

    def __init__(self, ways: list[Flow]) -> None:
        super().__init__(optional=all(side.optional for way in ways for side in way.sides))
        self.ways = ways

    def note_question(self, site: Site) -> None:
        if self.asked is None:
            self.asked = site
            for way in self.ways:
                for side in way.sides:
                    side.note_question(site)

    def cover(self) -> Site | None:
        first = None
        for way in self.ways:
            if (approval := way.settled().approval) is None:
                return None
            first = first or approval
        return first


class Flow(NamedTuple):
    passed: Passed = NOTHING
    sides: tuple[Side, ...] = ()
    void: frozenset[Side] = frozenset()  # Sides that give no cover, because the tool's own constants decided later.
    firm: bool = False  # The last test was decided by the tool's own constants.
    dispatcher: Site | None = None  # Set from where the chosen tool's own code begins.

    def settled(self) -> Passed:
        """What has been passed, with the settings' allows."""
        if self.passed.approval is None:
            for side in self.sides:
                if side not in self.void and (question := side.cover()):
                    return self.passed._replace(approval=question)
        return self.passed


class Point(NamedTuple):
    flow: Flow
    variables: dict[str, Value]


class Thrown(NamedTuple):
    point: Point
    kinds: tuple[str, ...]  # The names of its type and ancestors; none if unknown.


class Stopped(Exception):
    """No way leads on from here."""


class Settled(Exception):
    """Nothing further could change the verdict."""


class Exhausted(Exception):
    """The budget of steps is spent."""


class Candidate(NamedTuple):
    """A tool as it is registered."""

    name: str
    site: Site
    value: Value | None = None  # What the registry holds. None where the dispatcher names the code itself.
    entry: Value | None = None  # The function that does its work.
    is_class: bool = False  # The registry holds a class, which the dispatcher builds.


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

    def __init__(self, tool: Candidate | None, *, lenient: bool = False, effort: int = 1) -> None:
        self.tool = tool  # None while probing for the names that a dispatcher knows.
        self.lenient = lenient  # A table that lacks the tool's name is taken to have been filled elsewhere.
        self.effort = effort  # A multiple of the usual number of steps.
        self.is_cut_short = False  # It has a doubt that more steps might settle.
        self.skipped_check: Site | None = None  # Permission code that was passed over for lack of steps.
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
        self.planned: list[Value] = []  # Records that the tool built, which the dispatcher may carry out for it.
        self.picked: set[Routine] = set()  # Functions that the tool lets the model pick from a table.
        self.loose_ends: list[Site] = []  # Unresolved calls that show no sign of acting.
        self.unfollowed_check: Site | None = None
        # What a probe found.
        self.found: list[tuple[str, Value | None, Site]] = []
        self.containers: set[str] = set()
        self.members: set[str] = set()
        self.branches: set[tuple[str, int]] = set()  # Tests of the name whose branch does some work.
        self.route: set[Routine] = set()  # The functions in progress at a dispatch.
        self.checks_first = False  # A dispatch had the user's approval.
        self.knows_policy = False  # Permission code was given the chosen tool.
        self.is_checked = False  # Something that may be a check came before a dispatch.
        self.guessed: set[str] = set()  # Names that it knows only because `getattr` could find them.
        self.names_methods = False  # What it looks up is the name of a method.
        self.entry_call: tuple[Routine, int] | None = None  # Where it first called something that it had looked up.

    def has_planned(self, value: Value | None) -> bool:
        """By identity, since an equal record may be the dispatcher's own."""
        return any(value is made for made in self.planned)
