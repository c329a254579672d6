"""The top layer: starts runs, and follows tools that call the dispatcher again."""

import contextlib
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from msgspec.structs import replace

from archscan.link.entities import Routine
from archscan.measure.gates.follow import values as v
from archscan.measure.gates.follow.flow import Candidate, Effect, Exhausted, Flow, Run, Settled, Stopped
from archscan.measure.gates.follow.machine import SPREAD, Keywords
from archscan.measure.gates.follow.statements import Statements
from archscan.measure.gates.spine import Spine
from archscan.measure.gates.vocabulary import listed, names, words_of
from archscan.model import body as b

_PATIENCE = 4000
_LEAST_PATIENCE = 700
_PATIENCE_FOR_ALL_TOOLS = 24_000
_STEPS_PER_RUN = 25_000
_STEPS_PER_TREE = 200_000
_STEPS_WHEN_SHORT = 1500


class Interpreter(Statements):
    def __init__(self, spine: Spine) -> None:
        super().__init__(spine)
        self.patience = _PATIENCE
        self.tools: list[Candidate] = []
        self.acting: set[str] | None = None  # The tools with an effect of their own, once that is known.
        self.reentered: set[str] = set()
        self.exposed: dict[str, list[Effect]] = {}  # What each tool does unchecked when a sub-agent calls it.
        self._budget = _STEPS_PER_TREE

    def from_dispatcher(self, run: Run, start: Routine) -> None:
        self._begin(run, start)
        receiver = v.Object(start.owner, {}) if start.owner else None
        is_bare = start not in self.reach.readers and start not in self.spine
        given = [v.CHOSEN, v.Unknown(origin=v.WHOLE)] if is_bare else []
        passed = {} if is_bare else {p.name: self.passed_in(start, p.name) for p in start.outline.parameters}
        keywords: Keywords = {name: known for name, value in passed.items() if (known := _main_wiring(value))}
        function = v.Function(start, receiver=receiver)
        self._finish(partial(self.follow, function, given, keywords | {SPREAD: v.UNKNOWN}))

    def offer(self, tools: list[Candidate]) -> None:
        self.tools = tools
        self.patience = min(_PATIENCE, max(_LEAST_PATIENCE, _PATIENCE_FOR_ALL_TOOLS // max(len(tools), 1)))

    def from_entry(self, run: Run, tool: Candidate) -> None:
        """For a tool that no dispatcher in the tree was seen to reach."""
        self._begin(run, self.analysis.symbols.routines[tool.site.path][0])
        self.line = tool.site.line
        self._finish(partial(self._run_tool, None))

    def past_dispatcher(self, run: Run, probe: Run, call: tuple[Routine, int]) -> None:
        """Start at the call of the tool, where the probe found nothing before it that could stop one."""
        self._begin(run, call[0])
        self.frame, self.line, self.guards = v.Frame(call[0]), call[1], probe.guards[:1]
        self._finish(partial(self._run_tool, min(names("entry_points") & probe.members, default=None)))

    def _run_tool(self, method: str | None) -> v.Value:
        arguments: Keywords = {SPREAD: v.Unknown(origin=v.WHOLE)}
        result = self.force(self.call(self.member(v.ENTRY, method) if method else v.ENTRY_POINT, [], arguments))
        # Some tools only build an invocation, which the dispatcher then executes.
        for built in v.leaves([result]):
            if isinstance(built, v.Handler) and isinstance(built.value, v.Object):
                runs = next(filter(built.value.type.method, listed("names", "entry_points")), None)
                return self.call(self.member(built, runs), [], {SPREAD: v.UNKNOWN}) if runs else result
        return result

    def _begin(self, run: Run, scope: Routine) -> None:
        self.run, self.flow, self.frame = run, Flow(), v.Frame(scope.parent or scope)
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

    def note_effect(self, effect: Effect) -> None:
        """A tool whose function another tool lets the model pick is as unchecked as that way is."""
        picked = self.run.picked.intersection(self.helpers()) if self.run.picked else ()
        for tool in self.tools if picked and not effect.flow.settled().approval else ():
            if any(routine in picked for routine in v.code_of(tool.value or v.UNKNOWN)):
                self.exposed.setdefault(tool.name, []).append(effect)
        super().note_effect(effect)

    def reenter(self, function: v.Function, arguments: Sequence[v.Value], keywords: Keywords) -> v.Value | None:
        """A batch or sub-agent tool does whatever the tools that it can reach do."""
        delegator, routine = self.run.tool, function.routine
        takes_a_name = any(isinstance(argument, v.Chosen) for argument in (*arguments, *keywords.values()))
        if routine not in self.dispatching or delegator is None or takes_a_name:
            return None
        if routine is self.frame.routine and delegator.value is not None:
            return None  # A layer of middleware that calls itself.
        self.reentered.add(delegator.name)
        if self.is_entry(routine):
            self.note_dispatch()  # The tool's own function is a loop over tool calls.
        if self.acting is not None and not self.nested_at:
            first_texts = set(map(v.text_of, arguments[:2]))
            named = [tool for tool in self.tools if tool.name in first_texts]
            vague = [
                v.UNKNOWN if isinstance(a, v.Unknown) or (named and v.text_of(a) == named[0].name) else _as_call(a)
                for a in arguments
            ]
            for tool in named or self._offered_below(delegator):
                if tool.name in self.acting:
                    self._follow_nested(tool, partial(self.follow, function, vague, keywords), routine)
        return v.UNKNOWN

    def _follow_nested(self, tool: Candidate, dispatch: Callable[[], v.Value], dispatcher: Routine) -> None:
        outer, start, depth, line = self.run, self.point(), self.tool_depth, self.line
        via = (*self.via(), self.here(f"calls {dispatcher.name}"), replace(tool.site, why=f"reaches {tool.name}"))
        inner = self.run = Run(tool)
        self.nested_at = len(self.stack) + 1
        try:
            self.attempt(start._replace(flow=start.flow._replace(dispatcher=None)), lambda: self.force(dispatch()))
        finally:
            self.run, self.tool_depth, self.line, self.nested_at = outer, depth, line, 0
        self.resume(start)
        for effect in (effect for effect in inner.effects if effect.kind != "folder"):
            flow = effect.flow._replace(dispatcher=start.flow.dispatcher)
            outer.effects.append(effect._replace(via=(*via, *effect.via), flow=flow))
            if not flow.settled().approval:
                self.exposed.setdefault(tool.name, []).append(effect)
        outer.doubts += inner.doubts
        outer.questions += inner.questions

    def _offered_below(self, delegator: Candidate) -> list[Candidate]:
        """The tools that a delegating tool leaves to its sub-agent, by the lists of tool names in its code."""
        everything = {tool.name for tool in self.tools}
        by_type = {tool.value.type: tool.name for tool in self.tools if isinstance(tool.value, v.Object)}
        by_type = by_type if len(by_type) == len(everything) else {}  # A type names a tool only if each has its own.
        lists: list[tuple[bool, set[str]]] = []
        for routine in dict.fromkeys(
            [*(caller for caller, _ in self.stack[self.tool_depth + 1 :]), self.frame.routine]
        ):
            for withholds, nodes in _name_lists(
                self.analysis.body(routine) if routine not in self.dispatching else None
            ):
                found = self.aside(routine, partial(self.evaluate, b.Items(self.line, tuple(nodes))))
                spelled = (
                    by_type.get(leaf.type) if isinstance(leaf, v.Object | v.Class) else v.text_of(leaf)
                    for leaf in v.leaves([found])
                )
                lists.append((withholds, everything.intersection(spelled)))
        withheld = {name for withholds, held in lists if withholds for name in held}
        kept = {name for withholds, held in lists if not withholds for name in held} - withheld
        offered = everything - withheld if withheld or not kept else kept
        return [tool for tool in self.tools if tool.name in offered and tool.name != delegator.name]


def _main_wiring(value: v.Value) -> v.Value | None:
    """The object or table of tools that a loop is given. Of several tables, the smaller are sub-agents'."""
    tables = [o.value for o in v.options_of(value) if isinstance(o.value, v.Table)]
    of_code = [table for table in tables if any(map(v.code_of, table.entries.values()))]
    return value if isinstance(value, v.Object) else max(of_code, key=lambda table: len(table.entries), default=None)


def _as_call(value: v.Value) -> v.Value:
    """A record that a batch builds for one of its steps names whichever tool is being followed."""
    if not isinstance(value, v.Object):
        return value
    chosen = (key for key, held in value.fields.items() if key in names("chosen") and v.from_model([held]))
    named: dict[str, v.Value] = dict.fromkeys(chosen, v.CHOSEN)
    return replace(value, fields=value.fields | named) if named else value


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
