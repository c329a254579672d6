"""Calls of the tree's own functions, of what the dispatcher looked up, and of classes."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from archscan.link.entities import Routine, Type
from archscan.measure.gates.follow import values as v
from archscan.measure.gates.follow.flow import Flow
from archscan.measure.gates.follow.machine import SPREAD, Keywords, Outcome
from archscan.measure.gates.follow.parameters import Parameters
from archscan.measure.gates.follow.relevance import DEEPEST
from archscan.measure.gates.vocabulary import names, says
from archscan.model import body as b

_MOST_WRAPPERS = 3  # One decorator's wrapper can be in progress for several functions.


def _as_member(value: v.Value) -> v.Value:
    return (
        v.Const(v.Member(value.value), value.own)
        if isinstance(value, v.Const) and isinstance(value.value, str)
        else value
    )


def _is_position(arguments: Sequence[v.Value]) -> bool:
    """As in `step(index + 1)`, which walks a chain of middleware."""
    return len(arguments) == 1 and isinstance(arguments[0], v.Const) and type(arguments[0].value) is int


def _is_plain(value: v.Value) -> bool:
    return all(isinstance(leaf, v.Unknown | v.Const) for leaf in v.leaves([value]))


class Invocation(Parameters):
    @abstractmethod
    def reenter(self, function: v.Function, arguments: Sequence[v.Value], keywords: Keywords) -> v.Value | None:
        """The result of a tool's call of a dispatcher; None if this is no such call."""

    def call(self, callee: v.Value, arguments: Sequence[v.Value], keywords: Keywords) -> v.Value:
        if isinstance(callee, v.Function):
            return self._call_function(callee, arguments, keywords)
        if isinstance(callee, v.Unknown):
            return self.call_unknown(callee, arguments, keywords)
        if isinstance(callee, v.Class):
            return self.construct(callee.type, arguments, keywords)
        if isinstance(callee, v.Partial):
            return self.call(callee.callee, [*callee.arguments, *arguments], callee.keywords | keywords)
        if isinstance(callee, v.Chosen) and callee.is_name and not arguments and not keywords:
            return callee  # `tool.name()`
        if v.text_of(callee):
            return v.Items((callee, *arguments, *keywords.values()))  # A Rust variant with a payload.
        if isinstance(callee, v.Chosen):
            return self._call_chosen(callee, arguments, keywords)
        if isinstance(callee, v.Handler):
            return self._call_tool(callee.value, arguments, keywords)
        if isinstance(callee, v.Object) and callee.type.method("__call__"):
            return self.call(self.member(callee, "__call__"), arguments, keywords)
        if isinstance(callee, v.Either):
            usable = [option.value for option in callee.options if not isinstance(option.value, v.Const)]
            return self.call_any(usable or [v.UNKNOWN], arguments, keywords)
        return v.blend([callee, *arguments])

    def _call_chosen(self, callee: v.Chosen, arguments: Sequence[v.Value], keywords: Keywords) -> v.Value:
        tool = self.run.tool
        kind = tool.value.type if tool and isinstance(tool.value, v.Object) else None
        is_callable = kind is not None and kind.method("__call__") is not None
        # A registered class is built here, unless this is plainly a call of an instance that was built earlier.
        has_constructor = kind is not None and self.analysis.calls.constructor(kind) is not None
        given = keywords.values() if has_constructor else arguments
        is_built = is_callable and v.from_model(given) is not None
        if tool and tool.is_class and callee is not v.ENTRY_POINT and not is_built:
            return v.ENTRY_POINT
        return self._call_tool(tool and (tool.value if is_callable else tool.entry or tool.value), arguments, keywords)

    def call_any(self, callees: Sequence[v.Value], arguments: Sequence[v.Value], keywords: Keywords) -> v.Value:
        """Which implementation is in place is a matter of configuration, so one that asks covers the others."""
        if len(callees) == 1:
            return self.call(callees[0], arguments, keywords)
        start, line = self.point(), self.line
        ways: list[Outcome] = []
        flows = [self.split_on_settings()[0] for _ in callees]
        for callee, flow in zip(callees, flows, strict=True):
            self.line = line
            ways += self.attempt(start._replace(flow=flow), partial(self._call_now, callee, arguments, keywords))
        asker = next((flow.sides[-1] for flow in flows if flow.sides[-1].asked), None)
        for flow in flows:
            flow.sides[-1].other = asker or flow.sides[-1]
        return self.merge(ways)

    def _call_now(self, callee: v.Value, arguments: Sequence[v.Value], keywords: Keywords) -> v.Value:
        return self.force(self.call(callee, arguments, keywords))

    def _call_tool(self, code: v.Value | None, arguments: Sequence[v.Value], keywords: Keywords) -> v.Value:
        outside = self.flow.dispatcher
        self.enter_tool("calls the chosen tool")
        try:
            if self.run.tool is None:
                self._probe_call(code, [*arguments, *keywords.values()])
                return v.Handler(v.Unknown("?.()"))
            if code is None or (isinstance(code, v.Unknown) and code.name.startswith("?")):
                return v.UNKNOWN
            if isinstance(code, v.Unknown) or (isinstance(code, v.Function) and code.literal):
                self.note_dispatch()
            result = self.call(code, arguments, keywords)
            if isinstance(result, v.Pending):
                return v.Pending(partial(self._finish_tool, result, self.flow))
        finally:
            self.flow = self.flow._replace(dispatcher=outside)
        return self.each(result, self._as_tools_own) if outside is None else result

    def _as_tools_own(self, result: v.Value) -> v.Value:
        """A tool may answer with a flag, hand back a prepared action, or be a class that the dispatcher builds."""
        if isinstance(result, v.Const):
            return v.Const(result.value, own=True)
        for leaf in v.leaves([result]):
            if (
                isinstance(leaf, v.Object)
                and not says(leaf.type.name, "outcome")
                and v.from_model(leaf.fields.values())
            ):
                self.run.loose_ends.append(self.here(f"is handed a {leaf.type.name}, which other code may carry out"))
        is_code = isinstance(result, v.Function | v.Partial) or (isinstance(result, v.Object) and self._can_act(result))
        return v.Handler(result) if is_code else result

    def _probe_call(self, code: v.Value | None, given: Sequence[v.Value]) -> None:
        """A dispatch calls what was looked up, or its entry point, or hands it the arguments."""
        member = code.name.removeprefix("?.") if isinstance(code, v.Unknown) else "?"
        self.telling += 1
        takes_arguments = v.from_model(given) is not None and not says(member, "describing")
        if member in ("?", "()") or member in names("entry_points") or takes_arguments:
            self.run.entry_call = self.run.entry_call or (self.frame.routine, self.line)
            self.run.members.add(member)
            self.note_dispatch()

    def _can_act(self, instance: v.Object) -> bool:
        holds_code = any(isinstance(field, v.Function | v.Partial) for field in instance.fields.values())
        methods = (method for kind in instance.type.lineage() for method in kind.methods.values())
        return holds_code or self._is_tools_type(instance.type) or any(m in self.reach.routes for m in methods)

    def _is_tools_type(self, kind: Type) -> bool:
        tool = self.run.tool
        return tool is not None and isinstance(tool.value, v.Object) and tool.value.type is kind

    def _finish_tool(self, pending: v.Pending, started: Flow) -> v.Value:
        outside = self.flow.dispatcher
        if outside is None:
            self.flow, self.tool_depth = self.flow._replace(dispatcher=started.dispatcher), len(self.stack)
        try:
            result = self.force(pending)
        finally:
            self.flow = self.flow._replace(dispatcher=outside)
        return self.each(result, self._as_tools_own) if outside is None else result

    def construct(self, kind: Type, arguments: Sequence[v.Value], keywords: Keywords) -> v.Value:
        bases = [base for owner in kind.lineage() for base in owner.external_bases]
        if any("Enum" in base for base in bases):
            return (
                self.each(arguments[0], _as_member)
                if arguments and bases == ["enum.Enum"]
                else next(iter(arguments), v.UNKNOWN)
            )
        instance = v.Object(kind, {}, built=True, fresh=not self.is_aside or self.stores is not None)
        if self.in_tool and self.spine.is_short and not says(kind.name, "outcome"):
            self.run.planned.append(instance)
        constructor = self.analysis.calls.constructor(kind)
        if constructor is None:
            fields = (field for owner in reversed(kind.lineage()) for field in owner.outline.fields)
            declared = dict.fromkeys(f.target for f in fields if f.annotation and "ClassVar" not in f.annotation)
            if SPREAD in keywords and not (self._is_tools_type(kind) or any(map(kind.method, names("entry_points")))):
                return v.blend([keywords[SPREAD]])  # A record of the model's arguments.
            if v.from_model([keywords.get(SPREAD, v.UNKNOWN)]):
                instance.fields.update({name: v.Unknown(origin=name) for name in declared})
            instance.fields.update(zip(declared, arguments, strict=False), **keywords)
        elif self.is_worth_building(constructor, arguments, keywords):
            self.follow(v.Function(constructor, receiver=instance), arguments, keywords)
        else:
            # Most constructors keep their arguments under the same names.
            self.skip(constructor, [*arguments, *keywords.values()])
            instance.fields.update(
                zip((p.name for p in constructor.outline.parameters), arguments, strict=False), **keywords
            )
            return v.Object(kind, instance.fields, built=self.is_aside, fresh=self.is_aside)
        return instance

    def _call_function(self, function: v.Function, arguments: Sequence[v.Value], keywords: Keywords) -> v.Value:
        routine = function.routine
        if function.literal:
            return self.follow(function, arguments, keywords)
        given = [*arguments, *keywords.values()]
        if self.run.planned and not self.in_tool and self._carries_out_plan(function, given):
            return self._call_tool(function, arguments, keywords)
        is_tools_own = self.in_tool and len(self.stack) == self.tool_depth
        if self.in_tool and (result := self.reenter(function, arguments, keywords)) is not None:
            return result
        is_local = function.closure is not None and (self.in_tool or routine.parent is not self.frame.routine)
        is_step = function.closure is not None and not self.in_tool and _is_position(arguments)
        is_local = (is_local or is_step) and self.times_active(routine) < (DEEPEST if is_step else _MOST_WRAPPERS)
        if not (is_tools_own or is_local or self.is_worth_following(routine, given, function.receiver)):
            return self.skip(routine, given)
        if any(name.endswith("contextmanager") for name in routine.outline.decorators):
            return v.Pending(
                partial(self._follow_later, function, arguments, keywords, self.line)
            )  # Until it is entered.
        if routine.outline.is_async and not self._is_generator(routine):
            pending = v.Pending(partial(self._follow_later, function, arguments, keywords, self.line))
            if not self.awaited and not self.analysis.language(routine.path).lazy_async:
                start = self.point()
                self.attempt(start, pending.force)
                self.resume(start)
            return pending
        return self._follow_or_recall(function, arguments, keywords)

    def _carries_out_plan(self, function: v.Function, given: Sequence[v.Value]) -> bool:
        routine, reach = function.routine, self.reach
        acts = routine in reach.routes and routine not in reach.near_a_question and routine not in self.dispatching
        return acts and any(map(self.run.has_planned, v.leaves([function.receiver or v.NONE, *given])))

    def _follow_or_recall(self, function: v.Function, arguments: Sequence[v.Value], keywords: Keywords) -> v.Value:
        """Where each tool calls the same check with nothing of its own but text, the check is followed once."""
        given = (*arguments, *keywords.values())
        is_shared = self.in_tool and self.reach.is_policy(function.routine) and function.closure is None
        if not is_shared or getattr(function.receiver, "built", False) or not all(map(_is_plain, given)):
            return self.follow(function, arguments, keywords)
        key = (
            function.routine,
            tuple(keywords),
            *(value.value if isinstance(value, v.Const) else "?" for value in given),
        )
        if known := self.checks.get(key):
            result, passed, questions = known
            for question in questions:
                self.note_question(question)
            self.flow = self.flow._replace(passed=self.flow.passed.add(passed))
            return result
        run, before = self.run, self.flow.passed
        asked, seen = len(run.questions), (len(run.effects), len(self.thrown), len(run.path_checks))
        result = self.follow(function, arguments, keywords)
        is_pure = seen == (len(run.effects), len(self.thrown), len(run.path_checks)) and before == v.NOTHING
        if is_pure and len(run.questions) > asked:
            self.checks[key] = (result, self.flow.passed, run.questions[asked:])
        return result

    def _follow_later(
        self, function: v.Function, arguments: Sequence[v.Value], keywords: Keywords, line: int
    ) -> v.Value:
        self.line = line
        return self._follow_or_recall(function, arguments, keywords)

    def _is_generator(self, routine: Routine) -> bool:
        body = self.analysis.body(routine) if b"yield" in self.source_of(routine) else None
        return body is not None and any(isinstance(node, b.Yield) for node in b.walk(body))

    def follow(self, function: v.Function, arguments: Sequence[v.Value], keywords: Keywords) -> v.Value:
        routine = function.routine
        body = function.literal or self.analysis.body(routine)
        if body is None or len(self.stack) > 2 * DEEPEST:
            self.doubt(f"calls {routine.name}, which could not be read")
            return v.UNKNOWN
        self._note_call(function, [*arguments, *keywords.values()])
        caller, line, before, asked = self.frame, self.line, self.flow, len(self.run.questions)
        frame = self.frame = v.Frame(routine, function.closure)
        self.stack.append((caller.routine, line))
        self.flow = before._replace(firm=False)
        try:
            self.bind(function, body.parameters, list(arguments), keywords)
            ended = self.attempt(self.point(), partial(self.execute, body.statements))
            result = self.merge([*frame.exits, *((v.NONE, point) for _, point in ended)], variables=False)
        finally:
            self.stack.pop()
            self.frame, self.line = caller, line
        self.flow = before._replace(passed=self.flow.settled())
        if function.literal or self.is_aside or not self.reach.is_policy(routine):
            return result
        return self._read_as_policy(routine, result, silent=asked == len(self.run.questions))

    def _note_call(self, function: v.Function, given: Sequence[v.Value]) -> None:
        routine, tool = function.routine, self.run.tool
        self.run.visited.add(routine)
        if tool is None:
            self.run.knows_policy |= self.reach.is_policy(routine) and any(
                isinstance(value, v.Chosen | v.Handler) for value in given
            )
        elif self.in_tool:
            # A tool's other methods, such as `describe`, are called on the way and are no dispatch.
            does_work = tool.entry is None or not routine.outline.receiver or routine.name in names("entry_points")
            if self.is_entry(routine) or (len(self.stack) == self.tool_depth and does_work):
                self.note_dispatch()

    def _read_as_policy(self, routine: Routine, result: v.Value, *, silent: bool) -> v.Value:
        """An opaque result of permission code is the user's reply if the code waits for one, or else a setting."""
        if not any(isinstance(leaf, v.Unknown) for leaf in v.leaves([result])):
            return result
        if silent and says(routine.name, "waiting") and not says(routine.name, "not_asking"):
            return self.ask(routine.name)
        return self.each(result, lambda one: replace(one, policy=True) if isinstance(one, v.Unknown) else one)
