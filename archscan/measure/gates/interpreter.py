"""Follows one tool call from a dispatcher to the tool's effects.

The interpreter is built in layers, one for each file, lowest first: machine, names, effects, lookups,
library, invocation, expressions, conditions, statements. This top layer starts runs and handles tools
that call the dispatcher again.
"""

import contextlib
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from msgspec.structs import replace

from archscan.link.analysis import Analysis
from archscan.link.entities import Routine
from archscan.measure.gates import values as v
from archscan.measure.gates.flow import Candidate, Effect, Exhausted, Flow, Run, Settled, Stopped
from archscan.measure.gates.machine import SPREAD, Keywords
from archscan.measure.gates.reach import Reach
from archscan.measure.gates.statements import Statements
from archscan.measure.gates.vocabulary import names, words_of
from archscan.model import body as b

_STEPS_PER_RUN = 25_000
_STEPS_PER_TREE = 200_000
_STEPS_WHEN_SHORT = 1500


class Interpreter(Statements):
    def __init__(self, analysis: Analysis, reach: Reach) -> None:
        super().__init__(analysis, reach)
        self.tools: list[Candidate] = []
        self.acting: set[str] | None = None  # The tools with an effect of their own, once that is known.
        self.reentered: set[str] = set()
        self.exposed: dict[str, list[Effect]] = {}  # What each tool does unchecked when a sub-agent calls it.
        self._budget = _STEPS_PER_TREE

    def from_dispatcher(self, run: Run, start: Routine) -> None:
        self._begin(run, start)
        receiver = v.Object(start.owner, {}) if start.owner else None
        is_bare = start not in self.reach.readers and start not in self.reach.spine
        given = [v.CHOSEN, v.Unknown(origin=v.WHOLE)] if is_bare else []
        self._finish(partial(self.follow, v.Function(start, receiver=receiver), given, {SPREAD: v.UNKNOWN}))

    def from_entry(self, run: Run, tool: Candidate) -> None:
        """For a tool that no dispatcher in the tree was seen to reach."""
        self._begin(run, self.analysis.symbols.routines[tool.site.path][0])
        self.line = tool.site.line
        self._finish(partial(self.call, v.ENTRY_POINT, [], {SPREAD: v.Unknown(origin=v.WHOLE)}))

    def past_dispatcher(self, run: Run, probe: Run) -> None:
        """Start at the call of the tool, where the probe found nothing before it that could stop one."""
        site = next(site for site in probe.dispatchers if "calls" in site.why)
        routines = self.analysis.symbols.routines[site.path]
        self._begin(run, routines[0])
        self.frame, self.line = (
            v.Frame(
                next(
                    (r for r in probe.route if r.site("").function == site.function and r.path == site.path),
                    routines[0],
                ),
                lazy=True,
            ),
            site.line,
        )
        self.guards = probe.guards[:1]
        member = next((name for name in names("entry_points") & probe.members), None)
        self._finish(
            lambda: self.call(
                self.member(v.ENTRY, member) if member else v.ENTRY_POINT, [], {SPREAD: v.Unknown(origin=v.WHOLE)}
            )
        )

    def _begin(self, run: Run, scope: Routine) -> None:
        self.run, self.flow, self.frame = run, Flow(), v.Frame(scope.parent or scope, lazy=True)
        self.stack, self.thrown, self.guards, run.steps = [], [], [], 0
        self.allowance = _STEPS_PER_RUN if self._budget > 0 else _STEPS_WHEN_SHORT

    def _finish(self, step: Callable[[], v.Value]) -> None:
        try:
            with contextlib.suppress(Stopped, Settled):
                self.force(step())
        except (Exhausted, RecursionError):
            self.run.doubts.append((self.here("begins more work than the analysis follows"), Flow()))
        self._budget -= self.run.steps

    def note_dispatch(self) -> None:
        super().note_dispatch()
        if self.run.tool is None and not self.is_aside:
            self.run.checks_first |= self.flow.settled().approval is not None
            self.run.is_checked |= bool(self.run.questions) or self.flow.passed != v.NOTHING or self.run.knows_policy
            self.run.route.update([*(routine for routine, _ in self.stack[1:]), self.frame.routine])

    def reenter(self, function: v.Function, arguments: Sequence[v.Value], keywords: Keywords) -> v.Value | None:
        """A batch or sub-agent tool does whatever the tools that it can reach do."""
        outer, routine = self.run, function.routine
        takes_a_name = any(isinstance(argument, v.Chosen) for argument in (*arguments, *keywords.values()))
        if routine not in self.dispatching or outer.tool is None or takes_a_name or routine is self.frame.routine:
            return None
        named = next((text for argument in arguments[:2] if (text := v.text_of(argument))), None)
        self.reentered.add(outer.tool.name)
        if self.nested_at or self.acting is None:
            return v.UNKNOWN
        start, depth, line, dispatcher = self.point(), self.tool_depth, self.line, self.flow.dispatcher
        offered = [tool for tool in self.tools if tool.name == named] or self._offered_below(outer.tool)
        given = [
            v.UNKNOWN if isinstance(argument, v.Unknown) or v.text_of(argument) == named else argument
            for argument in arguments
        ]
        via = (*self.via(), self.here(f"calls {routine.name}"))
        self.nested_at = len(self.stack) + 1
        try:
            for tool in (tool for tool in offered if tool.name in self.acting):
                self.run, self.line = Run(tool), line
                outside = start._replace(flow=start.flow._replace(dispatcher=None))
                self.attempt(outside, lambda: self.force(self.follow(function, given, keywords)))
                step = replace(tool.site, why=f"reaches the tool {tool.name}")
                outer.effects += (
                    e._replace(via=(*via, step, *e.via), flow=e.flow._replace(dispatcher=dispatcher))
                    for e in self.run.effects
                    if e.kind != "folder"
                )
                self.exposed.setdefault(tool.name, []).extend(
                    e for e in self.run.effects if not e.flow.settled().approval
                )
                outer.doubts += self.run.doubts
                outer.questions += self.run.questions
        finally:
            self.run, self.tool_depth, self.nested_at = outer, depth, 0
        self.resume(start)
        return v.UNKNOWN

    def _offered_below(self, delegator: Candidate) -> list[Candidate]:
        """The tools that a delegating tool leaves to its sub-agent, by the lists of tool names in its code."""
        everything = {tool.name for tool in self.tools}
        lists: list[tuple[bool, set[str]]] = []
        for routine in dict.fromkeys(
            [*(routine for routine, _ in self.stack[self.tool_depth + 1 :]), self.frame.routine]
        ):
            if routine not in self.dispatching:
                for withholds, nodes in _name_lists(self.analysis.body(routine)):
                    found = self.aside(routine, lambda nodes=nodes: v.Items(tuple(map(self.evaluate, nodes))))  # type: ignore[misc]
                    if listed := everything & {text for leaf in v.leaves([found]) if (text := v.text_of(leaf))}:
                        lists.append((withholds, listed))
        withheld = {name for withholds, listed in lists if withholds for name in listed}
        kept = {name for withholds, listed in lists if not withholds for name in listed} - withheld
        offered = everything - withheld if withheld or not kept else kept
        return [tool for tool in self.tools if tool.name in offered and tool.name != delegator.name]


def _name_lists(body: b.Body | None) -> list[tuple[bool, Sequence[b.Node]]]:
    """Expressions that may list tool names, each with whether it takes them away."""
    found: list[tuple[bool, Sequence[b.Node]]] = []
    for node in b.walk(body.statements if body else ()):
        if isinstance(node, b.Operation) and node.operator in ("in", "not in", "!=", "-"):
            found.append((node.operator != "in", _plain(node.operands[1:])))
        elif isinstance(node, b.Call):
            withholds = not names("withholding").isdisjoint(words_of(b.chain(node.callee)))
            found.append((withholds, _plain(a for a in node.arguments if withholds or not isinstance(a, b.Const))))
        elif isinstance(node, b.Pair) and isinstance(node.key, b.Const) and not isinstance(node.value, b.Const):
            found.append((not names("withholding").isdisjoint(words_of(str(node.key.value))), _plain([node.value])))
        elif isinstance(node, b.Clause):
            found.append((False, _plain([node.source])))
    return found


def _plain(nodes: Iterable[b.Node]) -> list[b.Node]:
    unwrapped = (node.value if isinstance(node, b.Spread) else node for node in nodes)
    return [
        node
        for node in unwrapped
        if isinstance(node, b.Const | b.Items) or (isinstance(node, b.Name | b.Attribute) and node.name.isupper())
    ]
