"""The state that the parts of the interpreter share: the current point, and how ways split and meet."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Literal

from archscan.link.entities import Routine
from archscan.measure.gates.follow.flow import (
    ClosedSides,
    Effect,
    Flow,
    JoinedSides,
    Point,
    Run,
    Settled,
    Side,
    Stopped,
    Thrown,
)
from archscan.measure.gates.follow.shortcuts import Shortcuts
from archscan.measure.gates.follow.values import (
    UNKNOWN,
    Answer,
    Frame,
    Function,
    Option,
    Passed,
    Value,
    either,
    is_set_by_user,
)
from archscan.measure.gates.spine import Spine
from archscan.model import body as b
from archscan.model.evidence import Site

Keywords = dict[str, Value]
SPREAD = "**"  # The keyword under which a spread of unknown arguments is passed.
Outcome = tuple[Value, Point]
Store = tuple[str, Value | None, Value]  # A container, a key and what was put there.


class Machine(ABC):
    def __init__(self, spine: Spine) -> None:
        self.spine = spine
        self.reach = spine.reach
        self.analysis = spine.reach.analysis
        self.dispatching: set[Routine] = set()  # Functions from which a probe reached a tool.
        self.shortcuts = Shortcuts()
        self.checks: dict[object, tuple[Value, Passed, list[Site]]] = {}  # What shared checks gave and asked.
        self.decisive = self.telling = 0  # As in `Tally`.
        self.patience = 0  # After this many steps of a run, calls are judged from the call graph alone.
        self.allowance = 0  # The steps left before the work in hand is given up.

        self.run = Run(None)
        self.flow = Flow()
        self.frame = Frame(next(routines[0] for routines in self.analysis.symbols.routines.values() if routines))
        self.line = 0
        self.holder: b.Node | None = None  # The expression whose member is being read.
        self.awaited = False  # The call being made is awaited at once.
        self.stack: list[tuple[Routine, int]] = []  # The callers of the current frame, each with its line.
        self.tool_depth = 0  # How many of them lie outside the tool.
        self.nested_at = 0  # The height of the stack where a tool called the dispatcher again, if one has.
        self.thrown: list[Thrown] = []
        self.resolutions: list[Option] = []  # What the promise being made was resolved with.
        self.guards: list[Site] = []  # The catch-alls in force.
        self.stores: list[Store] | None = None  # Kept only while a registration is followed.

    @abstractmethod
    def evaluate(self, node: b.Node) -> Value: ...

    @abstractmethod
    def execute(self, statements: Iterable[b.Node]) -> None: ...

    @abstractmethod
    def call(self, callee: Value, arguments: Sequence[Value], keywords: Keywords) -> Value: ...

    @abstractmethod
    def member(self, base: Value, name: str) -> Value: ...

    @property
    def in_tool(self) -> bool:
        return self.flow.dispatcher is not None

    def here(self, why: str) -> Site:
        return self.frame.routine.site(why, self.line)

    def source_of(self, routine: Routine) -> bytes:
        parsed = self.analysis.parsed(routine.path)
        return parsed.source[routine.outline.start : routine.outline.end] if parsed else b""

    def point(self) -> Point:
        return Point(self.flow, self.frame.variables)

    def resume(self, point: Point) -> None:
        self.flow, self.frame.variables = point.flow, dict(point.variables)

    def attempt(self, point: Point | None, step: Callable[[], Value | None]) -> list[Outcome]:
        """Follow `step` from `point`; nothing comes back if it never ends normally."""
        if point is None:
            return []
        self.resume(point)
        try:
            return [(step() or UNKNOWN, self.point())]
        except Stopped:
            return []

    def merge(self, outcomes: Sequence[Outcome], *, variables: bool = True) -> Value:
        """Go on from where these ways meet. Each value remembers what was passed on its own way."""
        if not outcomes:
            raise Stopped
        if len(outcomes) == 1:
            value, (self.flow, only) = outcomes[0]
            self.frame.variables = dict(only) if variables else self.frame.variables
            return value
        flows = [point.flow for _, point in outcomes]
        shared, own_ways = _part_ways(flows)
        policy = any(not isinstance(side, ClosedSides) for way in own_ways for side in way.sides)
        passes = [way.settled() for way in own_ways]
        firm = [
            way.firm and way.void.issuperset(s for s in way.sides if not isinstance(s, ClosedSides)) for way in own_ways
        ]
        passed = reduce(Passed.meet, passes)

        def joined(values: Iterable[Value | None]) -> Value:
            ways = zip(values, passes, firm, strict=True)
            options = (Option(one, way, own and not is_set_by_user(one)) for one, way, own in ways if one is not None)
            return either(options, policy=policy)

        if variables:
            tables = [point.variables for _, point in outcomes]
            merged = dict(tables[0])
            changed = {name for table in tables[1:] for name, value in table.items() if merged.get(name) is not value}
            merged.update((name, joined(table.get(name) for table in tables)) for name in changed)
            self.frame.variables = merged
        dispatcher = flows[0].dispatcher if all(flow.dispatcher for flow in flows) else None
        shared += _still_open(own_ways, passes) if not passed.approval and any(way.sides for way in own_ways) else ()
        self.flow = Flow(passed, shared, flows[0].void, False, dispatcher)
        is_statement = variables and all(value is UNKNOWN for value, _ in outcomes)
        return UNKNOWN if is_statement else joined(value for value, _ in outcomes)

    def meet(self, points: Iterable[Point | None]) -> Point | None:
        outcomes: list[Outcome] = [(UNKNOWN, point) for point in points if point]
        if len(outcomes) < 2:
            return outcomes[0][1] if outcomes else None
        self.merge(outcomes)
        return self.point()

    def split_on_settings(self, spelling: str = "", *, optional: bool = False) -> tuple[Flow, Flow]:
        """A second test of one setting takes the sides of the first."""
        self.telling += 1
        yes, no = Side(optional=False), Side(optional=optional)
        yes.other, no.other = no, yes
        if spelling:
            yes, no = self.frame.settings.setdefault(spelling, (yes, no))
        flow = self.flow._replace(firm=False)
        return flow._replace(sides=(*flow.sides, yes)), flow._replace(sides=(*flow.sides, no))

    def ask(self, how: str) -> Answer:
        site = self.here(f"asks the user through {how}")
        self.note_question(site)
        return Answer(site)

    def note_question(self, site: Site) -> None:
        self.run.questions.append(site)
        self.decisive += 1
        for side in self.flow.sides:
            side.note_question(site)

    def enter_tool(self, how: str) -> None:
        """From here on, what happens is the chosen tool's doing."""
        if not self.in_tool:
            site = self.here(how)
            self.flow = self.flow._replace(dispatcher=site)
            self.tool_depth = len(self.stack)

    def note_dispatch(self) -> None:
        self.decisive += 1
        if self.flow.dispatcher and self.flow.dispatcher not in self.run.dispatchers:
            self.run.dispatchers.append(self.flow.dispatcher)
            self.run.guards += self.guards[-1:]

    def via(self) -> tuple[Site, ...]:
        callers = self.stack[self.tool_depth :]
        callees = [*(routine for routine, _ in callers[1:]), self.frame.routine]
        steps = zip(callers, callees, strict=False)
        return tuple(caller.site(f"calls {callee.name}", line) for (caller, line), callee in steps)[1:]

    def act(
        self, site: Site, kind: Literal["process", "file", "folder"], chosen: bool, more: Sequence[Site] = ()
    ) -> None:
        if not self.in_tool or (not chosen and self._keeps_records()):
            return
        self.note_dispatch()
        self.note_effect(Effect(site, kind, chosen, self.flow, (*self.via(), *more)))
        is_final = chosen and kind != "folder" and not self.flow.sides and not self.flow.passed.approval
        if is_final and not self.spine.is_short and not self.nested_at:
            raise Settled

    def note_effect(self, effect: Effect) -> None:
        self.run.effects.append(effect)

    def _keeps_records(self) -> bool:
        """Logs, transcripts and remembered answers are the harness's own, and belong to no tool."""
        helpers = self.helpers()
        return any(map(self.reach.is_bookkeeping, helpers)) or any(map(self.reach.is_policy, helpers[-1:]))

    def helpers(self) -> list[Routine]:
        """The functions in progress below the tool's own code, or all of them if that has not begun."""
        routines = [*(routine for routine, _ in self.stack[self.tool_depth :]), self.frame.routine][1:]
        entry = next((at for at, routine in enumerate(routines) if self.is_entry(routine)), -1)
        return routines[entry + 1 :]

    def is_entry(self, routine: Routine) -> bool:
        entry = self.run.tool.entry if self.run.tool else None
        return isinstance(entry, Function) and entry.routine is routine

    def doubt(self, why: str) -> None:
        if self.in_tool and not any(self.reach.is_policy(routine) for routine in self.helpers()):
            self.run.doubts.append((self.here(why), self.flow))


def _part_ways(flows: list[Flow]) -> tuple[tuple[Side, ...], list[Flow]]:
    """The sides that all the flows have, and each flow with only its other sides."""
    first = flows[0].sides
    if all(flow.sides is first for flow in flows):
        return first, [flow._replace(sides=()) if first else flow for flow in flows]
    shared = tuple(side for side in first if all(side in flow.sides for flow in flows))
    return shared, [flow._replace(sides=tuple(s for s in flow.sides if s not in shared)) for flow in flows]


def _still_open(ways: list[Flow], passes: list[Passed]) -> tuple[Side, ...]:
    present = {side for way in ways for side in way.sides}
    if all(isinstance(side, ClosedSides) or (side.other in present and side.other is not side) for side in present):
        return (ClosedSides(present),)
    return (JoinedSides([way._replace(passed=passed) for way, passed in zip(ways, passes, strict=True)]),)
