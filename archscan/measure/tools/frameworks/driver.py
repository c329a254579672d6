"""A walker that calls the tree's code as a framework does."""

import re
from collections.abc import Hashable, Iterator, Sequence

from msgspec.structs import replace

from archscan.flow import containers, questions
from archscan.flow.atoms import (
    ANY,
    ARGUMENT,
    MODEL,
    PRESENT,
    REPLY,
    Atom,
    Call,
    Chosen,
    Closure,
    Data,
    Entries,
    Frame,
    Object,
    Partial,
    Value,
    one,
    origin_of,
    unknown,
)
from archscan.flow.cells import Effort
from archscan.flow.code import Code, last_name
from archscan.flow.conditions import FALSE, TRUE, Chooser, Condition, Decision
from archscan.flow.frameworks import Framework, Role, framework_of, last_link, made_by, names
from archscan.flow.loops import Loops
from archscan.flow.models import words_of
from archscan.flow.paths import Walker
from archscan.flow.selection import Selection
from archscan.flow.summaries import Summary
from archscan.flow.walk import Activation, Event, Hold, Walk
from archscan.measure.tools.frameworks.agents import is_called_on, site_of
from archscan.model import body as b

PROCEEDS, RUNS_AGENT = "goes on with the call", "runs an agent"
_PROCEED = Data(PRESENT, "$proceed")
_ARGUMENTS = Data(MODEL | ARGUMENT, "", "arguments")
_TYPE_NAMES = re.compile(r"[\w.]+").findall


class Driver(Walker):
    def __init__(self, loops: Loops, known: Framework, tool: str, at: Call, *, hold: Hold, is_heard: bool) -> None:
        """`is_heard`: a run that pauses waits for the user."""
        # A summary from a walk that knows no agents may not hold here, and a gate's result depends on its state.
        summaries = loops.solver.once(Driver, dict[Hashable, Summary]) if hold else {}
        selection = Selection(
            replace(loops.setting, summaries=summaries, is_framework=True), Walk(at.frame.code.routine, tool)
        )
        super().__init__(loops.solver, selection)
        self.hold = hold
        self.known, self.is_heard, self.is_gate = known, is_heard, False
        top = self.program.top(at.frame.code.routine.path)  # Within a function, a call of it would be recursion.
        self.at = Call(b.Opaque(at.node.line), self.solver.free(top))
        self.asked: Condition = FALSE  # Under which a question is put.
        self.ran: dict[Call, Value] = {}  # What each call that runs an agent is given.
        self._contexts: set[Atom] = set()
        self.wrapped = ""  # The method that a wrapper goes on with.
        self.state: Entries = {"messages": unknown(MODEL), "$call": one(_ARGUMENTS), ANY: unknown()}
        fields: Entries = {ANY: unknown()}
        fields |= dict.fromkeys(names("call_name"), one(Chosen(tool))) | dict.fromkeys(
            names("call_arguments"), one(_ARGUMENTS)
        )
        inner = self._table(fields)
        self.record_of_call = self._table(fields | dict.fromkeys((*names("call_again"), "message"), inner))
        self.run_call({}, self.at)

    def _table(self, fields: Entries) -> Value:
        return self.container("table", self.at, fields.copy)

    def drive(self, function: Atom, roles: Sequence[Role] = ()) -> tuple[Value, Condition]:
        """Its result, and the condition under which it returns. Parameters with no role are the model's arguments."""
        call = Call(self.at.node, self.at.frame, rest=unknown(MODEL | ARGUMENT))
        for code in (function.code, *self._wrapped(function)) if type(function) is Closure else ():
            declared = {p.name: p.annotation for p in code.routine.outline.parameters if code.is_routine}
            for position, parameter in enumerate(code.body.parameters):
                annotation = declared.get(parameter.name, "")
                types = map(last_link, _TYPE_NAMES(annotation))
                is_context = parameter.name in names("context") or any(t in names("context_types") for t in types)
                role = roles[position] if position < len(roles) else "context" if is_context else None
                if role and not parameter.gathers:
                    call.keywords[parameter.name] = self._given(role, code.routine.path, annotation)
        with self.solver.cells.trying(Effort.GLANCE):
            result = self.force(self.run_call(one(function), call))
        assert self.top
        return result, self.top.condition

    def _wrapped(self, function: Closure) -> Iterator[Code]:
        """The functions whose signature a decorator's wrapper has taken."""
        for decorator in getattr(function.code.body, "decorators", ()):
            if type(decorator) is b.Call and last_name(decorator.callee) == "wraps" and function.outer:
                inner = (a for given in decorator.arguments for a in self.solver.solve(given, function.outer))
                yield from (atom.code for atom in inner if type(atom) is Closure)

    def _given(self, role: Role, path: str, annotation: str) -> Value:
        if role == "context":
            kinds, _ = self.program.declared(path, annotation.partition("[")[2] or annotation.partition("<")[2])
            own = self.solver.heap.instances(kinds[0]) if kinds else unknown()
            context = self._table({ANY: unknown(), **dict.fromkeys(names("context_fields"), own)})
            self._contexts.update(context)
            return unknown() if "Injected" in annotation else context
        if role == "state":
            return self._table(self.state)
        atoms = {"name": Chosen(self.walk.tool), "arguments": _ARGUMENTS, "proceed": _PROCEED}
        return self.record_of_call if role == "call" else one(atoms.get(role, ANY))

    def field(self, holder: Object, name: str) -> Value:
        """These are no entries of a context, or all that is computed from it would pass for an answer."""
        if holder in self._contexts and name in self.known.answers:
            return unknown(REPLY if self.is_heard else 0)
        is_name = holder in self._contexts and name == "tool_name"
        return one(Chosen(self.walk.tool)) if is_name else super().field(holder, name)

    def activation(self, code: Code, outer: Frame | None, shadow: Frame, call: Call | None) -> Activation:
        frame = super().activation(code, outer, shadow, call)
        frame.is_about_permission |= self.is_gate and bool(frame.caller and frame.caller.is_root)
        return frame

    def concatenate(self, parts: list[Value]) -> Value:
        """A gate may compare the tool's name with one that it puts together."""
        texts = [atom for part in parts for atom in part if type(atom) is str and len(part) == 1]
        return one("".join(texts)) if self.is_gate and len(texts) == len(parts) else super().concatenate(parts)

    def question(self, at: Call, why: str) -> Condition:
        """The user's yes to a question that the framework puts."""
        if not self.is_heard:
            return TRUE
        self.walk.questions.append(site := site_of(at, why))
        return self.diagrams.decide(Decision(Chooser.REPLY, at.frame.code.routine, at.node, "", site))

    def if_asked(self, asked: Condition, result: Value) -> Condition:
        """Of getting past code whose refusal travels in the messages, which are not followed."""
        fields = containers.as_entries(self, result, self.at).values()
        conditions = (condition for value in (result, *fields) for condition in value.values())
        is_used = any(map(self.diagrams.may_guard, conditions)) or origin_of(result, depth=4) & REPLY
        if not asked or not is_used:
            return TRUE
        return self.diagrams.either(self.diagrams.negate(asked), self.decide(Data(REPLY), self.at))

    def marked(self, why: str) -> list[Event]:
        return [event for event in self.walk.events if event.site.why == why]

    def refusal(self, value: Value, depth: int = 4) -> Condition:
        """The condition under which an answer says no."""

        def says_no(atom: Atom) -> Condition:
            if type(atom) is Object and not atom.kind and depth:
                found = (
                    self.diagrams.negate(self.truth(self.force(held), self.at))
                    if key in names("verdicts")
                    else self.refusal(held, depth - 1)
                    for key, held in self.entries(atom).items()
                )
                return self.any_of(found)
            text = atom if isinstance(atom, str) and " " not in atom else last_link(getattr(atom, "chain", ""))
            return int(not set(words_of(text)).isdisjoint(names("refusals")))

        return self.any_of(self.diagrams.both(c, says_no(atom)) for atom, c in self.force(value).items())

    def call_method(self, receiver: Value, name: str, call: Call) -> Value:
        if name in names("runs") and any(map(made_by, receiver := self.force(receiver))):
            return self._run_agent(receiver, call)
        return super().call_method(receiver, name, call)

    def apply(self, callee: Value, call: Call) -> Value:
        if any(map(made_by, callee := self.force(callee))):
            return self._run_agent(callee, call)
        return super().apply(callee, call) if callee or call.node is not self.at.node else {}

    def _run_agent(self, agent: Value, call: Call) -> Value:
        self.ran[call] = agent
        self.recorder.record("handler", call, RUNS_AGENT)
        return unknown()

    def outside(self, callee: Data, receiver: Value, call: Call) -> Value:
        name, known = callee.key or last_link(callee.chain), framework_of(callee.chain)
        if (
            callee.chain == _PROCEED.chain
            or last_link(callee.chain) == self.wrapped != ""
            or name == self.wrapped != ""
        ):
            self.recorder.record("handler", call, PROCEEDS)
            return unknown()
        if known and name in names("runs"):
            given = self.force(self.union(call.argument(0, "starting_agent"), call.argument(-1, "options")))
            agent = one(Partial(one(Data(0, callee.chain + "()")), call)) if name in known.agents else {}
            if agent or any(map(made_by, given)):
                return self._run_agent(agent | given, call)
        spelled = b.chain(getattr(call.node, "callee", call.node))
        if name in names("runs") and not callee.chain and is_called_on(spelled, "runners"):
            self.recorder.record("doubt", call, f"calls {spelled}, which could not be followed")
        if known and name == "Command":
            return self._table(dict(call.keywords.items())) if call.keywords else call.argument(0)
        asked, (before, _) = len(self.walk.questions), self.recorder.conditions()
        if name in self.known.pauses and (known or Object in map(type, receiver)):
            found = questions.ask(self, call, "pauses the run for an answer") if self.is_heard else unknown()
        else:
            found = super().outside(callee, receiver, call)
        self.asked = self.diagrams.either(self.asked, before if len(self.walk.questions) > asked else FALSE)
        return found
