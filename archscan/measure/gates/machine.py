"""The state that the parts of the interpreter share: the current point, and how ways split and meet."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Literal

from archscan.link.analysis import Analysis
from archscan.link.entities import Routine
from archscan.measure.gates.flow import Effect, Flow, Point, Run, Side, Stopped, Thrown
from archscan.measure.gates.reach import Reach
from archscan.measure.gates.values import UNKNOWN, Answer, Frame, Option, Value, either
from archscan.model import body as b
from archscan.model.evidence import Site

Keywords = dict[str, Value]
SPREAD = "**"  # The keyword under which a spread of unknown arguments is passed.
Outcome = tuple[Value, Point]


class Machine(ABC):
    def __init__(self, analysis: Analysis, reach: Reach) -> None:
        self.analysis = analysis
        self.reach = reach
        self.run = Run(None)
        self.flow = Flow()
        self.frame = Frame(next(routines[0] for routines in analysis.symbols.routines.values() if routines))
        self.line = 0
        self.stack: list[tuple[Routine, int]] = []  # The callers of the current frame, each with its line.
        self.tool_depth = 0  # How many of them lie outside the tool.
        self.thrown: list[Thrown] = []
        self.guards: list[Site] = []  # The catch-alls in force.
        self.stores: list[tuple[str, Value | None, Value]] | None = None  # Container, key and value, while registering.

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
        shared = tuple(side for side in flows[0].sides if all(side in flow.sides for flow in flows))
        policy = any(len(flow.sides) > len(shared) for flow in flows)
        passes = [flow._replace(sides=tuple(s for s in flow.sides if s not in shared)).settled() for flow in flows]
        firm = [flow.firm and all(side in shared for side in flow.sides) for flow in flows]
        passed = passes[0]
        for other in passes[1:]:
            passed = passed.meet(other)

        def joined(values: Iterable[Value | None]) -> Value:
            ways = zip(values, passes, firm, strict=True)
            return either((Option(value, way, own) for value, way, own in ways if value is not None), policy=policy)

        if variables:
            tables = [point.variables for _, point in outcomes]
            merged = dict(tables[0])
            for name in {name for table in tables[1:] for name, value in table.items() if merged.get(name) is not value}:
                merged[name] = joined(table.get(name) for table in tables)
            self.frame.variables = merged
        dispatcher = flows[0].dispatcher if all(flow.dispatcher for flow in flows) else None
        self.flow = Flow(passed, shared, False, dispatcher)
        return joined(value for value, _ in outcomes)

    def meet(self, points: Iterable[Point | None]) -> Point | None:
        outcomes: list[Outcome] = [(UNKNOWN, point) for point in points if point]
        if len(outcomes) < 2:
            return outcomes[0][1] if outcomes else None
        self.merge(outcomes)
        return self.point()

    def split_on_settings(self, *, about_mode: bool) -> tuple[Flow, Flow]:
        yes, no = Side(optional=False), Side(optional=not about_mode)
        yes.other, no.other = no, yes
        flow = self.flow._replace(firm=False)
        return flow._replace(sides=(*flow.sides, yes)), flow._replace(sides=(*flow.sides, no))

    def ask(self, how: str) -> Answer:
        site = self.here(f"asks the user through {how}")
        self.run.questions.append(site)
        for side in self.flow.sides:
            side.asked = side.asked or site
        return Answer(site)

    def enter_tool(self, how: str) -> None:
        """From here on, what happens is the chosen tool's doing."""
        if not self.in_tool:
            site = self.here(how)
            self.flow = self.flow._replace(dispatcher=site)
            self.tool_depth = len(self.stack)

    def note_dispatch(self) -> None:
        if self.flow.dispatcher and self.flow.dispatcher not in self.run.dispatchers:
            self.run.dispatchers.append(self.flow.dispatcher)
            self.run.guards += self.guards[-1:]

    def via(self) -> tuple[Site, ...]:
        callers = self.stack[self.tool_depth :]
        callees = [*(routine for routine, _ in callers[1:]), self.frame.routine]
        steps = zip(callers, callees, strict=False)
        return tuple(caller.site(f"calls {callee.name}", line) for (caller, line), callee in steps)[1:]

    def act(self, site: Site, kind: Literal["process", "file", "folder"], chosen: bool, more: Sequence[Site] = ()) -> None:
        if not self.in_tool:
            return
        routines = [*(routine for routine, _ in self.stack[self.tool_depth + 2 :]), self.frame.routine]
        is_helper = len(self.stack) > self.tool_depth + 1 or not self.is_entry(self.frame.routine)
        if not chosen and is_helper and (any(map(self.reach.is_bookkeeping, routines)) or self.reach.is_policy(routines[-1])):
            return
        self.note_dispatch()
        self.run.effects.append(Effect(site, kind, chosen, self.flow, (*self.via(), *more)))

    def is_entry(self, routine: Routine) -> bool:
        return self.run.tool is not None and getattr(self.run.tool.entry, "routine", None) is routine

    def doubt(self, why: str) -> None:
        if self.in_tool:
            self.run.doubts.append((self.here(why), self.flow))
