"""Calls of the tree's own functions: which to follow, and following them."""

from collections.abc import Sequence
from functools import partial

from archscan.link.entities import Routine, Type
from archscan.measure.gates import values as v
from archscan.measure.gates.flow import Candidate, Flow
from archscan.measure.gates.library import Library
from archscan.measure.gates.machine import SPREAD, Keywords, Outcome
from archscan.measure.gates.vocabulary import names, says
from archscan.model import body as b

_DEEPEST = 16
_DEEPEST_IN_TOOL = 7
_SMALL = 25  # Lines of code. A function this short is worth following for its result alone.


def _is_plain(value: v.Value) -> bool:
    return all(isinstance(leaf, v.Unknown | v.Const) for leaf in v.leaves([value]))


class Invocation(Library):
    # Follows a dispatcher that a tool calls again, once for each tool on offer.
    def reenter(self, function: v.Function, arguments: Sequence[v.Value], keywords: Keywords) -> v.Value | None:
        return None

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
        if isinstance(callee, v.Chosen) and self.run.tool and self.run.tool.is_class and callee is not v.ENTRY_POINT:
            return v.ENTRY_POINT
        if isinstance(callee, v.Chosen):
            return self._call_tool(self.run.tool and (self.run.tool.entry or self.run.tool.value), arguments, keywords)
        if isinstance(callee, v.Handler):
            return self._call_tool(callee.value, arguments, keywords)
        if isinstance(callee, v.Object) and callee.type.method("__call__"):
            return self.call(self.member(callee, "__call__"), arguments, keywords)
        if isinstance(callee, v.Either):
            usable = [option.value for option in callee.options if not isinstance(option.value, v.Const)]
            return self.call_any(usable or [v.UNKNOWN], arguments, keywords)
        return v.blend([callee, *arguments])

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
        if isinstance(result, v.Const):
            return v.Const(result.value, own=True)
        # A tool may hand back a prepared action, or be a class that the dispatcher builds.
        is_code = isinstance(result, v.Function | v.Partial) or (isinstance(result, v.Object) and self._can_act(result))
        return v.Handler(result) if is_code and outside is None else result

    def _probe_call(self, code: v.Value | None, given: Sequence[v.Value]) -> None:
        """Calling what was looked up is a dispatch if it is the thing itself, its entry point, or gets the arguments."""
        member = code.name.removeprefix("?.") if isinstance(code, v.Unknown) else "?"
        self.telling += 1
        takes_arguments = v.from_model(given) is not None and not says(member, "describing")
        if member in ("?", "()") or member in names("entry_points") or takes_arguments:
            self.run.calls_entry = True
            self.run.members.add(member)
            self.note_dispatch()

    def _can_act(self, instance: v.Object) -> bool:
        holds_code = any(isinstance(field, v.Function | v.Partial) for field in instance.fields.values())
        return holds_code or any(
            m in self.reach.routes for kind in instance.type.lineage() for m in kind.methods.values()
        )

    def _finish_tool(self, pending: v.Pending, started: Flow) -> v.Value:
        outside = self.flow.dispatcher
        if outside is None:
            self.flow, self.tool_depth = self.flow._replace(dispatcher=started.dispatcher), len(self.stack)
        try:
            result = self.force(pending)
        finally:
            self.flow = self.flow._replace(dispatcher=outside)
        return v.Const(result.value, own=True) if isinstance(result, v.Const) else result

    def construct(self, kind: Type, arguments: Sequence[v.Value], keywords: Keywords) -> v.Value:
        if any("Enum" in base for owner in kind.lineage() for base in owner.external_bases):
            return arguments[0] if arguments else v.UNKNOWN
        instance = v.Object(kind, {}, built=True, fresh=not self.is_aside or self.stores is not None)
        constructor = self.analysis.calls.constructor(kind)
        if constructor is None:
            if SPREAD in keywords:
                return v.blend([keywords[SPREAD]])
            declared = (
                f.target
                for owner in reversed(kind.lineage())
                for f in owner.outline.fields
                if f.annotation and "ClassVar" not in f.annotation
            )
            instance.fields.update(zip(dict.fromkeys(declared), arguments, strict=False), **keywords)
        elif self._is_worth_building(constructor, arguments, keywords):
            self.follow(v.Function(constructor, receiver=instance), arguments, keywords)
        else:
            # Most constructors keep their arguments under the same names.
            self._skip(constructor, [*arguments, *keywords.values()])
            instance.fields.update(
                zip((p.name for p in constructor.outline.parameters), arguments, strict=False), **keywords
            )
            return v.Object(kind, instance.fields, built=self.is_aside, fresh=self.is_aside)
        return instance

    def _is_worth_building(self, constructor: Routine, arguments: Sequence[v.Value], keywords: Keywords) -> bool:
        if self.is_aside:
            return len(self.stack) < 4 and constructor.outline.loc <= _SMALL * (1 if "name" in keywords else 3)
        is_plain = constructor.outline.loc <= _SMALL and len(self.stack) - self.nested_at < _DEEPEST
        return (
            (is_plain and not self.flow.passed.approval)
            or constructor.outline.loc < 8
            or self._is_worth_following(constructor, [*arguments, *keywords.values()])
        )

    def _call_function(self, function: v.Function, arguments: Sequence[v.Value], keywords: Keywords) -> v.Value:
        routine = function.routine
        if function.literal:
            return self.follow(function, arguments, keywords)
        given = [*arguments, *keywords.values()]
        is_tools_own = self.in_tool and len(self.stack) == self.tool_depth
        if self.in_tool and (result := self.reenter(function, arguments, keywords)) is not None:
            return result
        is_local = function.closure is not None and (self.in_tool or routine.parent is not self.frame.routine)
        if not (is_tools_own or is_local or self._is_worth_following(routine, given, function.receiver)):
            return self._skip(routine, given)
        if routine.outline.is_async and not self._is_generator(routine):
            pending = v.Pending(partial(self._follow_later, function, arguments, keywords, self.line))
            if not self.awaited and not self.analysis.language(routine.path).lazy_async:
                start = self.point()
                self.attempt(start, pending.force)
                self.resume(start)
            return pending
        return self._follow_or_recall(function, arguments, keywords)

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

    awaited = False

    def _follow_later(
        self, function: v.Function, arguments: Sequence[v.Value], keywords: Keywords, line: int
    ) -> v.Value:
        self.line = line
        return self._follow_or_recall(function, arguments, keywords)

    def _is_generator(self, routine: Routine) -> bool:
        parsed = self.analysis.parsed(routine.path)
        if not parsed or b"yield" not in parsed.source[routine.outline.start : routine.outline.end]:
            return False
        return any(isinstance(node, b.Yield) for node in b.walk(self.analysis.body(routine) or ()))

    def _is_worth_following(self, routine: Routine, given: Sequence[v.Value], receiver: v.Value | None = None) -> bool:
        kinds = {type(leaf) for leaf in v.leaves(given)}
        counts_up = not self.in_tool and v.Chosen in kinds and v.Const in kinds  # As a chain of middleware does.
        active = sum(caller is routine for caller, _ in self.stack[self.nested_at :]) + (routine is self.frame.routine)
        if active > (8 if counts_up else 0) or len(self.stack) - self.nested_at > _DEEPEST:
            return False
        if self.is_aside:
            return len(self.stack) < 4 and (routine.outline.loc <= _SMALL or v.Function in kinds)
        if self.reach.is_policy(routine) and not self.flow.passed.approval and self._may_decide(routine, given, kinds):
            return True
        if self.run.steps > self.patience or self.reach.is_bookkeeping(routine):
            return False
        if (
            isinstance(receiver, v.Object)
            and receiver.fresh
            and routine.outline.loc <= _SMALL
            and not self.flow.passed.approval
        ):
            return True
        if self.in_tool:
            return self._matters_to_tool(routine, [*given, *getattr(receiver, "fields", {}).values()], kinds)
        return self._matters_to_dispatch(routine, kinds)

    def _may_decide(self, routine: Routine, given: Sequence[v.Value], kinds: set[type]) -> bool:
        """Permission code also loads settings, stores requests and parses commands, none of which needs following."""
        if routine in self.reach.near_a_question or kinds & {v.Chosen, v.Handler, v.Answer}:
            return True
        if self.reach.is_policy(self.frame.routine):
            return (
                (routine.outline.loc <= _SMALL and routine not in self.reach.routes) or says(routine.name, "permission")
            )
        return bool(given) or routine.outline.loc <= _SMALL

    def _matters_to_dispatch(self, routine: Routine, kinds: set[type]) -> bool:
        if routine in self.reach.spine or routine in self.reach.near_a_question:
            return True
        if says(routine.name, "displaying"):
            return False
        is_small = routine.outline.loc <= _SMALL
        return (
            bool(kinds & {v.Chosen, v.Handler, v.Answer})
            or self.is_lost
            or (is_small and routine in self.reach.askers and routine in self.reach.readers)
        )

    def _matters_to_tool(self, routine: Routine, given: Sequence[v.Value], kinds: set[type]) -> bool:
        depth, acts = len(self.stack) - self.tool_depth, routine in self.reach.routes
        from_model = v.from_model(given) is not None
        judges_path = from_model and routine in self.reach.path_judges and not self.run.uses and depth < 6
        if self.flow.passed.approval:
            # Nothing from here on can change the verdict; the first effects and the path's fate are enough.
            return judges_path or (
                acts and from_model and depth < 5 and not any(e.model_chosen for e in self.run.effects)
            )
        if depth > _DEEPEST_IN_TOOL:
            return False
        if routine in self.reach.near_a_question or kinds & {v.Function, v.Partial, v.Answer, v.Pending, v.Chosen}:
            return True
        if acts or routine in self.reach.spine:
            return from_model or depth < 2 or routine in self.reach.askers or routine in self.reach.spine
        return judges_path or (
            depth < 3 and from_model and routine.outline.loc <= _SMALL and not says(routine.name, "displaying")
        )

    @property
    def is_lost(self) -> bool:
        """Just below a loop whose way to its tools the call graph does not show."""
        start = self.stack[1][0] if len(self.stack) > 1 else self.frame.routine
        return len(self.stack) < 4 and start not in self.reach.spine

    def _skip(self, routine: Routine, given: Sequence[v.Value]) -> v.Value:
        """Take the call graph's word for a function that is not followed."""
        route = self.reach.routes.get(routine) if self.in_tool else None
        is_recursive = routine is self.frame.routine or any(caller is routine for caller, _ in self.stack)
        if route and not is_recursive:
            via, effect = self.reach.way_to_effect(routine)
            if self.flow.passed.approval or (route.exact and routine not in self.reach.askers):
                self.act(effect, route.kind, False, [self.here(f"calls {routine.name}"), *via])
            else:
                why = (
                    "the analysis ran out of steps"
                    if self.run.steps > self.patience
                    else "too deep or uncertain to follow"
                )
                self.doubt(f"calls {routine.name}, which may reach {effect.path}:{effect.line} ({why})")
        self.telling += self.reach.is_policy(routine)
        return v.blend(given, policy=self.reach.is_policy(routine))

    def follow(self, function: v.Function, arguments: Sequence[v.Value], keywords: Keywords) -> v.Value:
        routine = function.routine
        body = function.literal or self.analysis.body(routine)
        if body is None or len(self.stack) > 2 * _DEEPEST:
            self.doubt(f"calls {routine.name}, which could not be read")
            return v.UNKNOWN
        self.run.visited.add(routine)
        if self.run.tool is None and self.reach.is_policy(routine):
            self.run.knows_policy |= any(
                isinstance(value, v.Chosen | v.Handler) for value in (*arguments, *keywords.values())
            )
        if self.in_tool and (
            self.is_entry(routine) or (len(self.stack) == self.tool_depth and self._holds_entry(function))
        ):
            self.note_dispatch()
        caller, line, before, asked = self.frame, self.line, self.flow, len(self.run.questions)
        frame = self.frame = v.Frame(routine, function.closure)
        self.stack.append((caller.routine, line))
        try:
            self._bind(function, body.parameters, list(arguments), keywords)
            frame.exits += self.attempt(self.point(), lambda: self.execute(body.statements) or v.NONE)
            result = self.merge(frame.exits, variables=False)
        finally:
            self.stack.pop()
            self.frame, self.line = caller, line
        self.flow = self.flow._replace(
            dispatcher=before.dispatcher,
            sides=before.sides,
            void=before.void,
            firm=before.firm,
            passed=self.flow.settled(),
        )
        if function.literal or self.is_aside or not self.reach.is_policy(routine):
            return result
        return self._read_as_policy(routine, result, asked == len(self.run.questions))

    def _holds_entry(self, function: v.Function) -> bool:
        tool: Candidate | None = self.run.tool
        return tool is not None and (
            tool.entry is None
            or not function.routine.outline.receiver
            or function.routine.name in names("entry_points")
        )

    def _read_as_policy(self, routine: Routine, result: v.Value, silent: bool) -> v.Value:
        """An opaque result of permission code is the user's reply if the code waits for one, or else a setting."""
        if not any(isinstance(leaf, v.Unknown) for leaf in v.leaves([result])):
            return result
        if silent and says(routine.name, "waiting") and not says(routine.name, "not_asking"):
            return self.ask(routine.name)
        return self.each(result, lambda one: v.blend([one], policy=True) if isinstance(one, v.Unknown) else one)

    def _bind(
        self, function: v.Function, parameters: Sequence[b.Argument], arguments: list[v.Value], keywords: Keywords
    ) -> None:
        variables, outline = self.frame.variables, function.routine.outline
        if outline.receiver and not function.literal:
            variables[outline.receiver] = function.receiver or (
                arguments.pop(0) if arguments else self.name(outline.receiver)
            )
        rest = dict(keywords)
        spread = rest.get(SPREAD)
        is_entry = (
            self.in_tool
            and not function.literal
            and (self.is_entry(function.routine) or len(self.stack) == self.tool_depth + 1)
        )
        for parameter in parameters:
            name = parameter.name
            if parameter.gathers == "positional":
                value, arguments = (
                    (v.Items(tuple(arguments), spread is None) if arguments or spread is None else spread),
                    [],
                )
            elif parameter.gathers == "keywords":
                value = spread or v.Table({key: held for key, held in rest.items() if key not in variables})
            elif arguments or name in rest:
                value = arguments.pop(0) if arguments else rest[name]
            elif spread is not None:
                is_picked = (
                    isinstance(spread, v.Unknown) and spread.origin == v.WHOLE and name not in names("arguments")
                )
                value = v.Unknown(origin=name) if is_picked else spread
            else:
                value = self.evaluate(parameter.default) if parameter.default else v.UNKNOWN
            if isinstance(value, v.Unknown):
                value = self._parameter(value, name, is_entry)
            variables[name] = value

    def _parameter(self, value: v.Unknown, name: str, is_entry: bool) -> v.Value:
        if is_entry and name in names("context"):
            return v.UNKNOWN
        if is_entry and not value.origin and (name in names("arguments") or self.is_entry(self.frame.routine)):
            if name in names("arguments") or self.typed(self.frame.routine, name) is None:
                return v.Unknown(origin=v.WHOLE if name in names("arguments") else name)
        return (
            self.seeded(value, name)
            if len(self.stack) == (self.nested_at or 1)
            or (self.frame.routine in self.reach.spine and name.lower() != "name")
            else value
        )
