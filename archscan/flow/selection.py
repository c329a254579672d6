"""Which tool a walk is calling, and which code that name selects."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from archscan.flow import children, containers, members
from archscan.flow.atoms import (
    ARGUMENT,
    MODEL,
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
from archscan.flow.catalogue import is_tool_class
from archscan.flow.code import Code
from archscan.flow.conditions import TRUE, Condition, Diagrams
from archscan.flow.contexts import any_alias
from archscan.flow.idioms import is_call_type
from archscan.flow.models import is_plain_data, keys, methods, says, words_of
from archscan.flow.summaries import Summary
from archscan.flow.walk import NO_TOOL, Activation, Hold, Walk
from archscan.link.entities import Routine, Type
from archscan.link.resolver import Namespace
from archscan.model import body as b
from archscan.model.evidence import Site

if TYPE_CHECKING:
    from archscan.flow.paths import Walker

_MOST_LAYERS = 4  # Of middleware that go through one closure.
_CODE = (Closure, Object, Type, Namespace, Partial)


class Setting(Struct):
    """What all the walks of a tree share."""

    diagrams: Diagrams
    selectors: set[str]  # The keys under which the reply names the tool.
    reads_tags: bool = False  # The reply names it by a tag instead.
    subjects: set[int] = set()  # Expressions that are taken for the name, by their ids.
    names: set[str] = set()
    loops: set[Routine] = set()  # The functions that get the model's reply and dispatch.
    asking_loops: set[Routine] = set()  # Those of them that make the request themselves.
    starts: dict[Routine, int] = {}  # The line of the reply, in those and in functions that pass it on.
    landmarks: set[str] = set()  # The names of all those, and of the clients.
    providers: set[Routine] = set()  # The clients that do nothing but make the request.
    summaries: dict[Hashable, Summary] = {}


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
        self._setting, self.subjects = setting, setting.subjects
        self._inner, self._inner_key = inner, inner_key
        self._chosen: set[Atom] = set()
        self._tests: set[int] = set()  # The nodes that test the name.
        self._entry: Activation | None = None  # The frame that runs the walk's own tool.
        self.doubts_settings = False  # Takes no flag that could allow the call to be constant.
        self.names_tested: list[str] = []
        self.lookups = 0  # Of code by the tool's name, so far.
        self.matched = Hold.HARNESS  # By the test that is being evaluated.
        self.hold = Hold.HARNESS
        self.name = self.owner = walk.tool  # The tool that is called, and the one whose code is running.
        self.dispatcher: Site | None = None
        self.delegated_at: Activation | None = None
        self.serial_at_entry = self.steps_at_entry = 0

    @property
    def is_searching(self) -> bool:
        """Whether it is still open if the walk's function dispatches at all."""
        return self.walk.root not in self._setting.loops

    @property
    def is_nested(self) -> bool:
        return self.delegated_at is not None

    def manner(self) -> Hashable:
        """What else than its arguments decides how a call is walked."""
        is_new_level = self.is_nested and self.walk.delegates is None and not self._inner_key
        return self.doubts_settings, self.is_searching, self._inner_key, self.is_nested, is_new_level

    def save(self) -> Saved:
        entry = self.serial_at_entry, self.steps_at_entry, self._chosen
        return Saved(self.hold, self.name, self.owner, self.dispatcher, self.delegated_at, *entry)

    def restore(self, saved: Saved) -> None:
        self.hold, self.name, self.owner, self.dispatcher, self.delegated_at = saved[:5]
        self.serial_at_entry, self.steps_at_entry, self._chosen = saved[5:]

    def raise_hold(self, hold: Hold, frame: Activation, line: int) -> bool:
        """Whether the code becomes more the tool's own than it was, or another tool's."""
        if not hold or (hold <= self.hold and not (self.name != self.owner and hold >= Hold.BRANCH)):
            return False
        self.hold, self.owner = hold, self.name
        self.lookups += 1
        self.dispatcher = frame.code.routine.site("runs the tool that the model names", line)
        self.serial_at_entry, self.steps_at_entry = frame.serial, self.walker.steps
        if not self.is_nested:
            self._entry = frame
        return True

    def note_handler(self, code: Code, caller: Activation) -> None:
        if self.hold and caller is self._entry and not self.is_nested:
            self.walk.handlers.append((self.hold, code.routine.site("", code.body.line)))

    def entered(self, frame: Activation) -> None:
        routine = frame.code.routine
        if self.is_nested and self.name != self.owner and routine in self.walk.entered:
            self.lookups += 1
            self.hold = Hold.HARNESS  # A batch is back in the dispatcher.
        elif frame.code.is_routine and self.hold >= Hold.BRANCH:
            self.replied(frame)
        elif frame.code.is_routine and not self.hold and not self.is_nested:
            self.walk.entered.add(routine)
            has_reply = type(frame.outer) is Activation or (frame.call and self.is_given(frame.call))
            frame.start = 0 if has_reply else self._setting.starts.get(routine, 0)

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
        return not self.hold and not self.is_nested and (is_this or routine in self._setting.asking_loops)

    def repeats(self, code: Code) -> int:
        """A sub-agent or a batch goes through the dispatcher a second time, and middleware through one closure."""
        routine = code.routine
        if not self.hold and (not code.is_routine or (routine.parent and routine.parent.parent)):
            return 0 if code.is_routine and says(routine.name, "reading") else _MOST_LAYERS
        is_dispatching = routine in self.walk.entered or routine in self._setting.loops or routine.name == "__call__"
        return int(self.is_nested or (bool(self.hold) and is_dispatching))

    def is_client(self, routine: Routine, call: Call) -> bool:
        """A tool may ask a model and then act, so within one only the request itself is passed over."""
        if self.hold:
            return self.walker.top is not self._entry and routine in self._setting.providers
        return routine in self.walker.solver.clients and not self.is_given_call(call)

    def parsed_call(self, routine: Routine, call: Call) -> Type | None:
        """The class of the tool calls that a function is declared to make of the model's text."""
        returns = routine.outline.returns
        if (
            self.hold
            or not is_call_type(returns)
            or says(routine.name, "running")
            or "Event" in returns
            or "uple" in returns
            or returns.startswith("(")
        ):
            return None
        program, is_text = self.walker.program, origin_of(*call.given()) & MODEL and not self.is_given_call(call)
        kinds = program.declared(routine.path, returns)[0] if is_text else []
        named = (kind for kind in kinds if not program.member_names(kind).isdisjoint(self._setting.selectors))
        return next(named, None)

    def as_call(self, kind: Type, call: Call) -> Call:
        """A class for tool calls says what its fields hold, however the reply was taken apart."""

        def named(key: str, value: Value) -> Value:
            if key in self._setting.selectors and key in keys("tool_name") and Data in map(type, value):
                return one(Chosen(self.name)) if not self.walker.program.holds_object(kind, key) else value
            is_lost = key in keys("arguments") and all(type(a) is Data and not a.origin & MODEL for a in value)
            return one(Data(MODEL | ARGUMENT, "", key)) if is_lost else value

        return replace(call, keywords={key: named(key, value) for key, value in call.keywords.items()})

    def is_given_call(self, call: Call) -> bool:
        return any(
            Chosen in map(type, given) or self.holds_chosen(given) or origin_of(given, depth=1) & ARGUMENT
            for given in call.given()
        )

    def replied(self, frame: Activation) -> None:
        """A reply within a tool is a sub-agent's, if its calls are then dispatched."""
        if self.hold >= Hold.BRANCH and frame.code.routine in self._setting.loops:
            self.lookups += 1
            self.name = NO_TOOL if self.is_nested else self._inner
            own = (f for f in self.walker.stack() if f.serial > self.serial_at_entry)
            starters = [f for f in own if f.code.routine not in self.walk.entered | self._setting.loops]
            if self.name != NO_TOOL and children.is_withheld(self.name, self.walker, starters, self._setting.names):
                self.name = NO_TOOL
            loop = frame.code.routine
            self.walk.children[loop] = self.name != NO_TOOL or self.walk.children.get(loop, False)
            self.hold, self.delegated_at, frame.is_exact = Hold.HARNESS, frame.caller, True
            self._chosen = set()

    def offered(self, tools: Value, at: Call) -> None:
        """A sub-agent does not call a tool that it is not told of."""
        walker = self.walker
        self.lookups += 1
        if self.is_nested and self.name != NO_TOOL and not self.hold:
            listed = walker.thoroughly(containers.elements(walker, walker.thoroughly(tools), at))
            names = [members.tool_names(walker, atom, at) for atom in listed]
            if names and all(names) and not any(self.name in found for found in names):
                self.name = NO_TOOL

    def read(self, data: Data) -> Value:
        if data.origin & (MODEL | ARGUMENT) == MODEL and data.key in self._setting.selectors:
            return one(Chosen(self.name))
        if data.origin & ARGUMENT and data.key == self._inner_key != "" and self.hold:
            self.lookups += 1
            self.name, self.delegated_at = NO_TOOL if self.owner != self.walk.tool else self._inner, self._entry
            return one(Chosen(self.name))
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
        is_doubted = self.doubts_settings and not self.hold and says(name, "granting") and not any(value)
        return unknown(SETTING) if is_doubted else value

    def is_chosen(self, atom: Atom) -> bool:
        return atom in self._chosen or (type(atom) is Data and atom.kind in self._chosen)

    def holds_chosen(self, value: Value) -> bool:
        return bool(self._chosen) and any(map(self.is_chosen, value))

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
            if is_function or isinstance(atom, _CODE):
                self._chosen.add(atom)
                self.lookups += 1

    def without_nameless(self, value: Value, at: Call) -> Value:
        """Beside the definition that bears the tool's name, one of its class with no known name is another tool's."""
        options = {a: c for a, c in value.items() if type(a) is Object and a.kind and a in self._chosen}
        named = self._bearing_name(options, at) if len(options) > 1 and not self.hold else {}
        kinds = {getattr(atom, "kind", None) for atom in named}
        return {a: c for a, c in value.items() if a in named or a not in options or getattr(a, "kind", 0) not in kinds}

    def as_tool(self, options: Value, atom: Atom) -> Value:
        """Something unknown beside the called tool is that tool again, or a plug-in with another name."""
        is_vague = type(atom) is Data and not atom.origin & MODEL and not self.is_chosen(atom)
        return one(next((a for a in options if is_vague and type(a) is not Data and self.is_chosen(a)), atom))

    def keep_in_branch(self, value: Value) -> None:
        """A branch on the name may only prepare what is run later."""
        if self.hold == Hold.BRANCH:
            self.keep({atom: TRUE for atom in value if type(atom) is not Object or atom.kind or atom.entries is None})

    def output(self, result: Value, *, has_acted: bool) -> Value:
        """What the loop needs of a handler's result. One that has not acted may have returned the steps to take."""
        for atom in result if not has_acted else ():
            steps = atom.entries.values() if type(atom) is Object and atom.entries and not atom.kind else [one(atom)]
            for step in (step for held in steps for step in held):
                kind = getattr(step, "kind", None)
                is_record = kind and origin_of(one(step)) & ARGUMENT and not says(kind.name, "outcome")
                if is_record or type(step) in (Closure, Partial):
                    self._chosen.add(step)
        kept = (self.is_chosen(a) or type(a) is Object or (type(a) is str and " " not in a) for a in result)
        return {atom if is_kept else Data(OUTPUT): TRUE for atom, is_kept in zip(result, kept, strict=True)}

    def own_field(self, holder: Object, name: str, found: Value) -> Value:
        """A tool is judged by its own constants, and not by what a user might put in their place."""
        if holder not in self._chosen:
            return found
        self.lookups += not self.hold
        if self.hold >= Hold.BRANCH:
            return self.walker.thoroughly(found) if says(name, "code") else found
        walker = self.walker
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
        if not self.hold or not says(variable, "naming"):
            return value
        names = self.walker.force(value)
        if len(names) > 1 and self.name in names and self._setting.names.issuperset(names):
            self.lookups += 1
            return one(Chosen(self.name))
        return value

    def as_object(self, value: Value, member: str, at: Call) -> Value:
        """What was taken for the tool's name is the tool itself, if it has a member that no text has."""
        if self.hold or Chosen not in map(type, value) or hasattr(str, member) or member in methods("common"):
            return value
        tools = self.walker.thoroughly(one(self.walker.solver.catalogue()))
        has_member = self.walker.program.member_names
        tools = {a: c for a, c in tools.items() if type(a) is Object and a.kind and member in has_member(a.kind)}
        if not tools or member in keys("tool_name"):
            return value
        self.keep(found := self._by_own_name(tools, at))
        self.lookups += 1
        self.walk.is_selected |= bool(found)
        return found or one(None)

    def selected(self, name: Atom, names: Iterable[Atom], found: Value, at: Call) -> Value:
        """Hears of a lookup or a comparison, and gives its result."""
        known = [key for key in names if isinstance(key, str) and type(key) is not Chosen]
        if type(name) is Chosen and isinstance(names, dict) and _only_renames(names):
            self.names_tested += known
            self.walk.is_alias |= name == self.walk.tool and not self._setting.names.isdisjoint(found.keys() - {name})
            return {Chosen(atom) if type(atom) is str else atom: condition for atom, condition in found.items()}
        if type(name) is Chosen:
            return self._by_name(name, known, self.walker.thoroughly(found), at)
        is_step = type(name) is Data and name.origin & ARGUMENT and self.hold and not says(name.key, "target")
        if type(name) is Data and is_step and self._is_dispatch(known, found, at):
            self.lookups += 1
            self.walk.delegates = self.walk.delegates or name.key
            return {}
        if type(name) is Data and name.origin & (MODEL | ARGUMENT) == MODEL:
            self.lookups += not self._setting.loops
            self.walk.compared.setdefault(name.key, set()).update(known)
        return found

    def _by_name(self, name: str, known: list[str], found: Value, at: Call) -> Value:
        walker, walk = self.walker, self.walk
        self.lookups += name != self.name or any(isinstance(atom, _CODE) for atom in found)
        self.names_tested += known
        self.lookups += not known and _is_registry(at.node)
        self._note(name, known, at)
        is_lost = not known and not any(isinstance(a, _CODE) and getattr(a, "node", True) for a in found)
        is_lost |= not known and all(map(_may_be_tool, found)) and not self._any_named(found, at)
        if is_lost and name == self.name and not self.hold and not walk.is_selected and _is_registry(at.node):
            found = walker.thoroughly(one(walker.solver.catalogue())) or found
        if is_lost and name == self.name and not self.hold and not any(isinstance(atom, _CODE) for atom in found):
            found, known = self._in_handler_tables(at) or (found, known)
        if (own := self._own_handler(found, at)) and not any_alias(own, found):
            found = own
        elif name not in known:
            found = self._by_own_name(found, at)
        elif len(found) > 1:  # A table whose keys were not kept with their tools.
            found = self._bearing_name(found, at) or found
        walk.is_selected |= any(isinstance(atom, _CODE) for atom in found)
        if not self.hold and not walk.is_described:
            walk.is_described = any(self.name in members.tool_names(walker, atom, at) for atom in found)
        walk.is_alias |= name == walk.tool and len(found) == 1 and next(iter(found)) in self._setting.names - {name}
        self.keep(found)
        return {Chosen(atom) if type(atom) is str else atom: condition for atom, condition in found.items()}

    def _in_handler_tables(self, at: Call) -> tuple[Value, list[str]] | None:
        """Where the way to a table of handlers was lost, the tree's largest stands in: its entry, and its keys."""
        walker = self.walker
        is_dispatch = type(at.node) is not b.Operation and says(_holder(at.node), "dispatching")
        tables = walker.thoroughly(one(walker.solver.handler_tables())) if is_dispatch else {}
        entries = max((walker.solver.entries(t) for t in tables if type(t) is Object), key=len, default=None)
        if not entries or self.walk.is_selected or says(b.chain(at.node), "setting"):
            return None
        self.lookups += 1
        self._note(self.name, known := [key for key in entries if isinstance(key, str)], at)
        return walker.thoroughly(entries.get(self.name, {})), known

    def or_catalogue(self, listed: Value, at: Call) -> Value:
        """Where a search for the called tool meets none whose name is known, the way to its registry was lost."""
        is_search = not self.hold and _is_registry(at.node)
        if not is_search or origin_of(listed) & MODEL or not all(map(_may_be_tool, listed)):
            return listed
        if not self._any_named(listed, at):
            listed = self.walker.thoroughly(one(self.walker.solver.catalogue())) or listed
        self.lookups += bool(listed)
        return self._bearing_name(listed, at) or listed

    def _own_handler(self, found: Value, at: Call) -> Value:
        """Where a table of functions was not followed, the tool's definition may hold the function too."""
        if self.hold or Closure not in map(type, found):
            return {}
        walker, handlers = self.walker, list[Value]()
        definitions = self._bearing_name({atom: TRUE for atom in self._chosen if type(atom) is Object}, at)
        for definition in sorted(definitions, key=lambda atom: getattr(getattr(atom, "node", None), "line", 0)):
            given = definition.call.keywords if type(definition) is Object and definition.call else {}
            handlers += (walker.thoroughly(value) for key, value in given.items() if key.lower() in keys("handlers"))
        return {atom: TRUE for value in handlers for atom in value if type(atom) is Closure}

    def _bearing_name(self, tools: Value, at: Call) -> Value:
        """One that may bear other names too counts only for want of another."""
        named = {atom: members.tool_names(self.walker, atom, at) for atom in tools}
        alone = {atom: c for atom, c in tools.items() if set(named[atom]) == {self.name}}
        return alone or {atom: c for atom, c in tools.items() if self.name in named[atom]}

    def _any_named(self, tools: Value, at: Call) -> bool:
        return any(members.tool_names(self.walker, atom, at) for atom in tools)

    def _is_dispatch(self, known: list[str], found: Value, at: Call) -> bool:
        if id(at.node) in self._tests and not self._only_looks_up():
            return True
        is_code = (type(atom) in (Closure, Type) or getattr(atom, "kind", None) for atom in self.walker.force(found))
        is_lookup = any(key.endswith(tuple(self._setting.names)) for key in known)
        return is_lookup and not self._only_looks_up() and any(is_code)

    def _only_looks_up(self) -> bool:
        """A tool may look another up to describe it or switch it on. One that runs it calls something that runs."""
        frames = [frame for frame in self.walker.stack() if frame.serial > self.serial_at_entry]
        calls = (chain.rpartition(".")[2] for frame in frames for chain, _ in frame.code.routine.outline.calls)
        is_dispatcher = any(
            frame.code.routine in self.walk.entered and says(frame.code.routine.name, "running") for frame in frames
        )
        return (
            bool(frames)
            and not is_dispatcher
            and not any(says(name, "running") or not name.isidentifier() or name in ("tool", "") for name in calls)
        )

    def _note(self, name: str, known: list[str], at: Call) -> None:
        """`name` may be the tool's with a prefix or a suffix, as in `do_{name}`."""
        before, is_part, after = name.casefold().partition(self.name.casefold())
        if not is_part:
            return
        self._tests.add(id(at.node))
        if self.is_nested and self.walk.delegates is None and not self._inner_key:
            self.walk.delegates = ""
            self.lookups += 1
        site = at.frame.code.routine.site("", at.node.line)
        notes = self.walk.mentioned if type(at.node) is b.Operation else self.walk.registered
        for key in known:
            if NO_TOOL not in key and key.startswith(before) and key.endswith(after) and len(key) > len(before + after):
                notes.setdefault(key[len(before) : len(key) - len(after)], site)
        if name in known and type(at.node) is not b.Index and not before + after:
            self.matched = max(self.matched, Hold.BRANCH if len(known) == 1 else Hold.GROUP)

    def tested(self, node: b.Node, frame: Frame, holds: Condition) -> None:
        """`tool.name == name` selects the tool, and not the code under the test."""
        if type(node) is not b.Operation or node.operator not in ("==", "!=") or id(node) not in self._tests:
            return
        for side in node.operands:
            variable = b.chain(side).partition(".")[0].rstrip("[]()")
            if (
                type(side) is b.Name
                or id(side) in self.subjects
                or variable == frame.code.receiver
                or type(frame) is not Activation
            ):
                continue
            held: Value = {
                a: c for a, c in self.walker.force(frame.variables.get(variable, {})).items() if isinstance(a, _CODE)
            }
            if held and not origin_of(held) & MODEL and not self.holds_chosen(held):
                self.matched = Hold.HARNESS
                self._by_own_name(held, Call(node, frame))
                if bool(holds) == (node.operator == "=="):
                    self.walk.is_selected = self.walk.is_described = True
                    self.keep(held)

    def reads_own(self, test: b.Node, frame: Activation) -> bool:
        return any(type(n) is b.Name and self.holds_chosen(frame.variables.get(n.name, {})) for n in b.walk(test))

    def _by_own_name(self, found: Value, at: Call) -> Value:
        """Of tools whose keys are not known, the one that bears the name."""
        named = {atom: members.tool_names(self.walker, atom, at) for atom in found}
        for name in (name for names in named.values() for name in names):
            self.walk.registered.setdefault(name, at.frame.code.routine.site("", at.node.line))
        named |= {atom: [atom.code.routine.name] for atom in found if type(atom) is Closure and len(found) > 1}
        if not any(named.values()):
            return found
        return {atom: condition for atom, condition in found.items() if self.name in named[atom]}

    def narrowed(self, target: Value, call: Call) -> Value:
        """Where the way from the name to its tool was lost, all tools arrive together."""
        kinds = {atom.kind for atom in target if type(atom) is Object and atom.kind}
        if self.hold or len(kinds) < 2 or not all(map(is_tool_class, kinds)):
            return target
        if not any(origin_of(*frame.variables.values()) & MODEL for frame in self.walker.stack()):
            return target
        if (found := self._by_own_name(target, call)) is not target:
            self.lookups += 1
            self.walk.is_selected |= bool(found)
            self.keep(found)
        return found or one(None)

    def handling(self, target: Value, name: str, method: str, call: Call) -> Hold:
        """How far a call on the selected tool runs it. A validator, a summary or a preview only tells of the call."""
        chosen = list(filter(self.is_chosen, target))
        if not chosen or any((type(a) is Type and not method) or getattr(a, "shape", "") == "list" for a in chosen):
            return Hold.HARNESS
        if says(name, "permission"):
            return Hold.HARNESS
        if says(name, "describing"):
            return Hold.HANDLER if words_of(name)[0] in keys("handlers") else Hold.HARNESS
        if says(name, "running") or not method:
            return Hold.HANDLER
        is_deciding = getattr(call.frame, "is_about_permission", False)
        return Hold.BRANCH if origin_of(target, *call.given()) & MODEL and not is_deciding else Hold.HARNESS


def _only_renames(table: dict[Atom, object]) -> bool:
    """A table of aliases or labels gives several keys one text, so its keys are no list of the tools."""
    held = [atom for value in table.values() if isinstance(value, dict) for atom in value]
    texts = [getattr(getattr(atom, "node", None), "value", atom) for atom in held]
    return all(type(text) is str for text in texts) and len(set(texts)) * 3 < len(texts) * 2


def _is_registry(lookup: b.Node) -> bool:
    return type(lookup) is not b.Operation and says(_holder(lookup), "tool") and not says(b.chain(lookup), "setting")


def _holder(lookup: b.Node) -> str:
    return b.chain(lookup).rstrip("()[]").removesuffix(".get").rpartition(".")[2]


def _may_be_tool(atom: Atom) -> bool:
    return atom is None or type(atom) is Data or (type(atom) is Object and bool(atom.kind and is_tool_class(atom.kind)))
