"""Which tool a walk is calling, and which code that name selects."""

from __future__ import annotations

import re
from collections.abc import Hashable
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from archscan.flow import children, containers, members
from archscan.flow.atoms import (
    ARGUMENT,
    MODEL,
    NAMED,
    OUTPUT,
    REPLY,
    SETTING,
    Atom,
    Call,
    Chosen,
    Closure,
    Data,
    Frame,
    Object,
    Partial,
    Value,
    one,
    origin_of,
    unknown,
)
from archscan.flow.code import Code
from archscan.flow.conditions import TRUE, Diagrams
from archscan.flow.idioms import is_call_type
from archscan.flow.models import is_plain_data, keys, says, words_of
from archscan.flow.program import given_to
from archscan.flow.summaries import Summary
from archscan.flow.walk import NO_TOOL, Activation, Hold, Walk
from archscan.link.entities import Routine, Type
from archscan.link.resolver import Namespace
from archscan.model import body as b
from archscan.model.evidence import Site

if TYPE_CHECKING:
    from archscan.flow.paths import Walker

_MOST_LAYERS = 4  # Of middleware that go through one closure.
_STARTERS = 5  # Calls deep, within which a tool sets up its sub-agent.
_IMPORT_PATH = re.compile(r"[\w.]+:\w+").fullmatch
CODE = (Closure, Object, Type, Namespace, Partial)


class Setting(Struct):
    """What all the walks of a tree share."""

    diagrams: Diagrams
    selectors: set[str]  # The keys under which the reply names the tool.
    argument_keys: set[str] = set()  # Those of its arguments, beyond the usual ones.
    reads_tags: bool = False  # The reply names it by a tag instead.
    is_framework: bool = False  # The loop lies outside the tree.
    subjects: set[int] = set()  # Expressions that are taken for the name, by their ids.
    names: set[str] = set()
    loops: set[Routine] = set()  # The functions that get the model's reply and dispatch.
    asking_loops: set[Routine] = set()  # Those of them that make the request themselves.
    starts: dict[Routine, int] = {}  # The line of the reply, in those and in functions that pass it on.
    landmarks: set[str] = set()  # The names of all those, and of the clients.
    providers: set[Routine] = set()  # The clients that do nothing but make the request.
    summaries: dict[Hashable, Summary] = {}
    unheeded: dict[Hashable, frozenset[str]] = {}  # Reports, each with the tools for which it may matter after all.


class Saved(NamedTuple):
    hold: Hold
    name: str
    owner: str
    dispatcher: Site | None
    delegated_at: Activation | None
    serial_at_entry: int
    steps_at_entry: int
    chosen: set[Atom]


class Selection:
    walker: Walker

    def __init__(self, setting: Setting, walk: Walk, inner: str = NO_TOOL, inner_key: str = "") -> None:
        """`inner` is the tool that a sub-agent calls in its turn, or that a batch names under `inner_key`."""
        self.diagrams, self.landmarks, self.summaries = setting.diagrams, setting.landmarks, setting.summaries
        self.walk, self.reads_tags = walk, setting.reads_tags
        self.setting, self.subjects = setting, setting.subjects
        self._inner, self.inner_key = inner, inner_key
        self.chosen: set[Atom] = set()
        self._entry: Activation | None = None  # The frame that runs the walk's own tool.
        self.names_tested: list[str] = []
        self._own: dict[Frame, int] = {}  # The functions that the tool has run, and how deep in it.
        self.dependence = 0  # Rises with each step that might go otherwise for another tool.
        self.matched = Hold.HARNESS  # By the test that is being evaluated.
        self.name = self.owner = walk.tool  # The tool that is called, and the one whose code is running.
        self.dispatcher: Site | None = None
        self.delegated_at: Activation | None = None
        self.serial_at_entry = self.steps_at_entry = 0

    @property
    def is_searching(self) -> bool:
        """Whether it is still open if the walk's function dispatches at all."""
        return self.walk.root not in self.setting.loops and not self.setting.is_framework

    @property
    def has_call(self) -> bool:
        """Whether the walk has come as far as the model's call."""
        return bool(self.walk.reads_name or self.names_tested or self.chosen or self.walker.hold or self.is_nested)

    @property
    def has_run(self) -> bool:
        own = (event for event in self.walk.events if event.tool == self.name)  # A sub-agent's call is yet to run.
        return any(e.hold == Hold.HANDLER or (e.hold and e.kind in ("process", "file")) for e in own)

    @property
    def doubts_settings(self) -> bool:
        """Whether no flag that could allow the call is taken to be constant."""
        return self.walk.is_doubted and not self.is_nested

    @property
    def is_nested(self) -> bool:
        return self.delegated_at is not None

    def manner(self) -> Hashable:
        """What else than its arguments decides how a call is walked."""
        is_new_level = self.is_nested and self.walk.delegates is None and not self.inner_key
        return self.doubts_settings, self.is_searching, self.inner_key, self.is_nested, is_new_level

    def save(self) -> Saved:
        entry = self.serial_at_entry, self.steps_at_entry, self.chosen
        return Saved(self.walker.hold, self.name, self.owner, self.dispatcher, self.delegated_at, *entry)

    def restore(self, saved: Saved) -> None:
        self.walker.hold, self.name, self.owner, self.dispatcher, self.delegated_at = saved[:5]
        self.serial_at_entry, self.steps_at_entry, self.chosen = saved[5:]

    def raise_hold(self, hold: Hold, frame: Activation, line: int) -> bool:
        """Whether the code becomes more the tool's own than it was, or another tool's."""
        if not hold or (hold <= self.walker.hold and not (self.name != self.owner and hold >= Hold.BRANCH)):
            return False
        self.walker.hold, self.owner = hold, self.name
        self.dependence += 1
        self.dispatcher = frame.code.routine.site("runs the tool that the model names", line)
        self.serial_at_entry, self.steps_at_entry = frame.serial, self.walker.steps
        if not self.is_nested:
            self._entry = frame
        return True

    def note_handler(self, code: Code, caller: Activation) -> None:
        if self.walker.hold and caller is self._entry and not self.is_nested:
            self.walk.handlers.append((self.walker.hold, code.routine.site("", code.body.line)))

    def entered(self, frame: Activation) -> None:
        routine = frame.code.routine
        if self.walker.hold >= Hold.BRANCH and frame.shadow and self._entry and not self.is_nested:
            self._own.setdefault(frame.shadow, frame.depth - self._entry.depth)
            self.walk.own_code += [routine] * (self.walker.hold == Hold.HANDLER and frame.code.is_routine)
        if self.is_nested and self.name != self.owner and routine in self.walk.entered:
            self.dependence += 1
            self.walker.hold = Hold.HARNESS  # A batch is back in the dispatcher.
        elif frame.code.is_routine and self.walker.hold >= Hold.BRANCH:
            self.replied(frame)
        elif frame.code.is_routine and not self.walker.hold and not self.is_nested:
            self.walk.entered.add(routine)
            has_reply = type(frame.outer) is Activation or (frame.call and self.is_given(frame.call))
            frame.start = 0 if has_reply else self.setting.starts.get(routine, 0)

    def leads_on(self, frame: Activation, call: Call) -> bool:
        """Whether a function may dispatch the call or decide on it."""
        name = frame.code.routine.name
        if name in self.landmarks or says(name, "telling") or not frame.code.is_routine:
            return True
        given = (*call.given(), frame.receiver)
        return any(Chosen in map(type, v) or self.holds_chosen(v) or origin_of(v) & ARGUMENT for v in given)

    def is_another_loop(self, routine: Routine) -> bool:
        """One that makes its own request is walked by itself."""
        is_this = routine is self.walk.root
        return not self.walker.hold and not self.is_nested and (is_this or routine in self.setting.asking_loops)

    def repeats(self, code: Code) -> int:
        """A sub-agent or a batch goes through the dispatcher a second time, and middleware through one closure."""
        routine = code.routine
        if not self.walker.hold and (not code.is_routine or (routine.parent and routine.parent.parent)):
            return 0 if code.is_routine and says(routine.name, "reading") else _MOST_LAYERS
        is_dispatching = routine in self.walk.entered or routine in self.setting.loops or routine.name == "__call__"
        return int(self.is_nested or (bool(self.walker.hold) and is_dispatching))

    def is_client(self, routine: Routine, call: Call) -> bool:
        """A tool may ask a model and then act, so within one only the request itself is passed over."""
        if self.walker.hold:
            is_provider = routine in self.setting.providers and routine not in self.setting.loops
            return self.walker.top is not self._entry and is_provider
        return routine in self.walker.solver.clients and not self.is_given_call(call)

    def parsed_call(self, routine: Routine, call: Call) -> Type | None:
        """The class of the tool calls that a function is declared to make of the model's text."""
        returns = routine.outline.returns
        if (
            self.walker.hold
            or not is_call_type(returns)
            or says(routine.name, "running")
            or "Event" in returns
            or "uple" in returns
            or returns.startswith("(")
        ):
            return None
        program, is_text = self.walker.program, origin_of(*call.given()) & MODEL and not self.is_given_call(call)
        kinds = program.declared(routine.path, returns)[0] if is_text else []
        named = (kind for kind in kinds if not program.member_names(kind).isdisjoint(self.setting.selectors))
        return next(named, None)

    def as_call(self, kind: Type, call: Call) -> Call:
        """A class for tool calls says what its fields hold, however the reply was taken apart."""

        def named(key: str, value: Value) -> Value:
            if key in self.setting.selectors and key in keys("tool_name") and Data in map(type, value):
                return one(Chosen(self.name)) if not self.walker.program.holds_object(kind, key) else value
            is_lost = key in keys("arguments") and not origin_of(value) & MODEL
            return one(Data(MODEL | ARGUMENT, "", key)) if is_lost else value

        return replace(call, keywords={key: named(key, value) for key, value in call.keywords.items()})

    def is_given_call(self, call: Call) -> bool:
        variables = self.walker.program.call_variables(call.frame.code)
        return any(type(given) is b.Name and given.name in variables for given in given_to(call.node)) or any(
            Chosen in map(type, given) or self.holds_chosen(given) or origin_of(given, depth=1) & ARGUMENT
            for given in call.given()
        )

    def replied(self, frame: Activation) -> None:
        """A reply within a tool is a sub-agent's, if its calls are then dispatched."""
        if self.walker.hold >= Hold.BRANCH and frame.code.routine in self.setting.loops:
            self.dependence += 1
            self.name = NO_TOOL if self.is_nested else self._inner
            shared = self.walk.entered | self.setting.loops - {frame.code.routine} | {self.walk.root}
            running = {outer.shadow for outer in self.walker.stack()}
            own = (f for f, depth in self._own.items() if f in running or depth <= _STARTERS)
            starters = ((f, f in running) for f in own if f.code.routine not in shared)
            if self.name != NO_TOOL and children.is_withheld(
                self.name, self.walker.solver, starters, self.setting.names
            ):
                self.name = NO_TOOL
            if not self.walk.children:
                self.walk.asked_by_parent = len(self.walk.questions)
            loop = frame.code.routine
            self.walk.children[loop] = self.name != NO_TOOL or self.walk.children.get(loop, False)
            self.walker.hold, self.delegated_at, frame.is_exact = Hold.HARNESS, frame.caller, True
            self.chosen = set()

    def offered(self, tools: Value, at: Call) -> None:
        """A sub-agent does not call a tool that it is not told of."""
        walker = self.walker
        self.dependence += 1
        if self.is_nested and self.name != NO_TOOL and not self.walker.hold:
            listed = walker.thoroughly(containers.elements(walker, walker.thoroughly(tools), at))
            names = [members.tool_names(walker, atom, at) for atom in listed]
            if names and all(names) and not any(self.name in found for found in names):
                self.name = NO_TOOL

    def learn_fields(self, reply: Value, depth: int = 4) -> None:
        """A client that gives the call in a record of its own shows under which keys its parts lie."""
        for record in (atom.entries for atom in reply if type(atom) is Object and atom.entries and depth):
            own = {key: held for key, held in record.items() if type(key) is str and key not in keys("call_parts")}
            names = [key for key, held in own.items() if Chosen(NO_TOOL) in held and not is_plain_data(key)]
            arguments = [key for key, held in own.items() if origin_of(held, depth=0) & (ARGUMENT | NAMED) == ARGUMENT]
            if names and arguments:
                self.setting.selectors.update(names)
                self.setting.argument_keys.update(arguments)
            for held in record.values():
                self.learn_fields(held, depth - 1)

    def read(self, data: Data) -> Value:
        is_call = data.origin & (MODEL | ARGUMENT) == MODEL or (data.origin & NAMED and not self.walker.hold)
        if is_call and data.key in self.setting.selectors:
            self.walk.reads_name = True
            return one(Chosen(self.name))
        if data.origin & ARGUMENT and data.key == self.inner_key != "" and self.walker.hold:
            self.dependence += 1
            self.name, self.delegated_at = NO_TOOL if self.owner != self.walk.tool else self._inner, self._entry
            return one(Chosen(self.name))
        if is_call and data.key in self.setting.argument_keys:
            return one(replace(data, origin=data.origin & ~NAMED | ARGUMENT))
        return one(data)

    def renamed(self, data: Data, variable: str) -> Value:
        """The reply's data under a variable's name, where that says more than its key did."""
        if data.origin & (MODEL | ARGUMENT) == MODEL and data.key not in keys("call_parts"):
            if variable in keys("tool_name") and not data.kind and data.key not in ("", *keys("tool_calls")):
                return one(Chosen(self.name))
            if variable in keys("arguments"):
                return one(Data(data.origin | ARGUMENT, "", variable, data.kind))
        return one(data)

    def doubted(self, name: str, value: Value) -> Value:
        """A flag that refuses every call, or that lets every call through, is taken for a setting."""
        if self.walker.hold or self.is_nested:
            return value
        is_off = self.walk.is_doubted and says(name, "granting") and not any(value)
        return unknown(SETTING) if is_off or (says(name, "bypassing") and list(value) == [True]) else value

    def is_chosen(self, atom: Atom) -> bool:
        return atom in self.chosen or (type(atom) is Data and atom.kind in self.chosen)

    def holds_chosen(self, value: Value) -> bool:
        return bool(self.chosen) and any(map(self.is_chosen, value))

    def is_given(self, call: Call) -> bool:
        return any(self.holds_chosen(value) or origin_of(value) & MODEL for value in call.given())

    def names_call(self, value: Value, depth: int = 2) -> bool:
        """Whether it holds the call, the tool or the user's answer, and not only the reply's text or figures."""
        for atom in value:
            if type(atom) is Chosen or self.is_chosen(atom):
                return True
            if type(atom) is Data and atom.origin & (ARGUMENT | REPLY | MODEL * (not is_plain_data(atom.key))):
                return True
            parts = atom.entries.values() if type(atom) is Object and atom.entries and depth else ()
            if any(self.names_call(part, depth - 1) for part in parts):
                return True
        return False

    def keep(self, value: Value) -> None:
        """Takes what is code in it, a library's function too, for the tool's."""
        for atom in value:
            is_function = type(atom) is Data and atom.chain and "(" not in atom.chain and not atom.origin
            if is_function or isinstance(atom, CODE):
                self.chosen.add(atom)
                self.dependence += 1

    def keep_part(self, row: Value, part: Value) -> Value:
        """What lies in the tool's row of a table is the tool's."""
        if self.walker.hold < Hold.BRANCH and self.holds_chosen(self.walker.force(row)):
            self.keep(part := self.walker.thoroughly(part))
            return {Chosen(a) if type(a) is str and _IMPORT_PATH(a) else a: c for a, c in part.items()}
        return part

    def as_tool(self, options: Value, atom: Atom) -> Value:
        """Something unknown beside the called tool is that tool again, or a plug-in with another name."""
        is_vague = type(atom) is Data and not atom.origin & MODEL and not self.is_chosen(atom)
        return one(next((a for a in options if is_vague and type(a) is not Data and self.is_chosen(a)), atom))

    def keep_in_branch(self, value: Value, frame: Activation) -> None:
        """A branch on the name may only prepare what is run later."""
        if self.walker.hold == Hold.BRANCH and frame.serial == self.serial_at_entry:
            self.keep({atom: TRUE for atom in value if type(atom) is not Object or atom.kind or atom.entries is None})

    def output(self, result: Value, *, has_acted: bool) -> Value:
        """What the loop needs of a handler's result. One that has not acted may have returned the steps to take."""
        for atom in result if not has_acted else ():
            steps = atom.entries.values() if type(atom) is Object and atom.entries and not atom.kind else [one(atom)]
            for step in (step for held in steps for step in held):
                kind = getattr(step, "kind", None)
                is_record = kind and origin_of(one(step)) & ARGUMENT and not says(kind.name, "outcome")
                if is_record or type(step) in (Closure, Partial):
                    self.chosen.add(step)
        kept = (self.is_chosen(a) or type(a) is Object or (type(a) is str and " " not in a) for a in result)
        return {atom if is_kept else Data(OUTPUT): TRUE for atom, is_kept in zip(result, kept, strict=True)}

    def own_field(self, holder: Object, name: str, found: Value) -> Value:
        """A tool is judged by its own constants, and not by what a user might put in their place."""
        if holder not in self.chosen:
            return found
        self.dependence += not self.walker.hold
        walker = self.walker
        if says(name, "code") and len(words_of(name)) == 1 and list(walker.thoroughly(found)) == [None]:
            found = walker.lookups.lost_handler() or found  # It is put there later.
        if self.walker.hold >= Hold.BRANCH:
            return walker.thoroughly(found) if says(name, "code") else found
        is_given = holder.entries is None and holder.kind and holder not in walker.objects.changes
        if is_given and (computed := walker.objects.computed(holder, name)):
            return computed
        first = walker.thoroughly(one(walker.solver.first_field(holder, name))) if is_given else {}
        is_flag = all(isinstance(atom, str | int | Data) for atom in first) and set(map(type, first)) - {Data}
        found = first if is_flag else walker.thoroughly(found)
        self.keep({a: TRUE for a in found if not (type(a) is Object and a.kind and says(a.kind.name, "shared"))})
        if any(type(atom) is not Data and atom is not None for atom in found):
            found = {atom: condition for atom, condition in found.items() if type(atom) is not Data}
            return found if says(name, "classifying") else self.as_name(found)
        return found

    def as_name(self, value: Value) -> Value:
        return one(Chosen(self.name)) if list(value) == [self.name] else value

    def only_name(self, value: Value) -> Value:
        """Beside the called tool's name, another name is another call, and something unknown is the name again."""
        if len(value) < 2 or Chosen not in map(type, value):
            return value
        name = next(atom for atom in value if type(atom) is Chosen)
        if name != self.name:
            return value
        return self.walker.lift(value, lambda atom: one(name if type(atom) in (Data, str) else atom))

    def among_names(self, variable: str, value: Value) -> Value:
        """Code that serves several tools is given the name of each, and runs here for one."""
        if not self.walker.hold or not says(variable, "naming"):
            return value
        names = self.walker.force(value)
        if len(names) > 1 and self.name in names and self.setting.names.issuperset(names):
            self.dependence += 1
            return one(Chosen(self.name))
        return value

    def reads_own(self, test: b.Node, frame: Activation) -> bool:
        return any(type(n) is b.Name and self.holds_chosen(frame.variables.get(n.name, {})) for n in b.walk(test))

    def handling(self, target: Value, name: str, method: str, call: Call) -> Hold:
        """How far a call on the selected tool runs it. A validator, a summary or a preview only tells of the call."""
        chosen = list(filter(self.is_chosen, target))
        if not chosen or any((type(a) is Type and not method) or getattr(a, "shape", "") == "list" for a in chosen):
            return Hold.HARNESS
        if says(name, "permission"):
            return Hold.HARNESS
        if says(name, "describing"):
            return Hold.HANDLER if words_of(name)[0] in keys("handlers") else Hold.HARNESS
        if not method and not any(call.given()) and all(map(_is_factory, chosen)):
            return Hold.HARNESS
        if says(name, "running") or not method:
            return Hold.HANDLER
        is_deciding = getattr(call.frame, "is_about_permission", False)
        return Hold.BRANCH if origin_of(target, *call.given()) & MODEL and not is_deciding else Hold.HARNESS


def _is_factory(function: Atom) -> bool:
    """It has nothing of the call, and only makes the object that will run it."""
    if type(function) is not Closure or type(function.outer) is Activation:
        return False
    return [type(statement) for statement in function.code.body.statements] == [b.Return]
