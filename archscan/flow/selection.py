"""Which tool a walk is calling, and which code that name selects."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, NamedTuple

from archscan.flow import members
from archscan.flow.atoms import (
    ARGUMENT,
    MODEL,
    REPLY,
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
)
from archscan.flow.catalogue import is_tool_class
from archscan.flow.code import Code
from archscan.flow.conditions import Condition, Diagrams
from archscan.flow.models import is_plain_data, keys, says, words_of
from archscan.flow.walk import NO_TOOL, Activation, Hold, Walk
from archscan.link.entities import Routine, Type
from archscan.link.resolver import Namespace
from archscan.model import body as b
from archscan.model.evidence import Site

if TYPE_CHECKING:
    from archscan.flow.paths import Walker

_MOST_LAYERS = 4
_CODE = (Closure, Object, Type, Namespace, Partial)


class Setting(NamedTuple):
    """What all the walks of a tree share."""

    diagrams: Diagrams
    selectors: set[str]  # The keys under which the reply names the tool.
    names: set[str]
    loops: set[Routine]  # The functions that get the model's reply and dispatch.
    asking_loops: set[Routine]  # Those of them that make the request themselves.
    starts: dict[Routine, int]  # The line of the reply, in those and in functions that pass it on.
    landmarks: set[str]  # The names of all those, and of the clients.
    inert: dict[Hashable, tuple[Value, frozenset[str]]]  # Calls that neither act nor ask, but perhaps for these tools.
    providers: set[Routine]  # The clients that do nothing but make the request.


class Saved(NamedTuple):
    hold: Hold
    name: str
    owner: str
    dispatcher: Site | None
    delegated_at: Activation | None
    serial_at_entry: int
    steps_at_entry: int


class Selection:
    def __init__(self, setting: Setting, walk: Walk, inner: str = NO_TOOL, inner_key: str = "") -> None:
        """`inner` is the tool that a sub-agent calls in its turn, or that a batch names under `inner_key`."""
        self.diagrams, self.landmarks = setting.diagrams, setting.landmarks
        self.inert = setting.inert
        self.names_tested: list[str] = []
        self.lookups = 0  # By the tool's name, so far.
        self.doubts_settings = False  # Takes no flag to be constant.
        self.walk = walk
        self._setting = setting
        self._inner, self._inner_key = inner, inner_key
        self._chosen: set[Atom] = set()
        self._tests: set[int] = set()  # The nodes that test the name.
        self._entry: Activation | None = None
        self.walker: Walker | None = None
        self.matched = Hold.HARNESS  # By the test that is being evaluated.
        self.hold = Hold.HARNESS
        self.name = self.owner = walk.tool
        self.dispatcher: Site | None = None
        self.delegated_at: Activation | None = None
        self.serial_at_entry = self.steps_at_entry = 0

    @property
    def is_nested(self) -> bool:
        return self.delegated_at is not None

    def save(self) -> Saved:
        return Saved(
            self.hold,
            self.name,
            self.owner,
            self.dispatcher,
            self.delegated_at,
            self.serial_at_entry,
            self.steps_at_entry,
        )

    def restore(self, saved: Saved) -> None:
        self.hold, self.name, self.owner, self.dispatcher, self.delegated_at = saved[:5]
        self.serial_at_entry, self.steps_at_entry = saved[5:]

    def raise_hold(self, hold: Hold, frame: Activation, line: int) -> bool:
        """Whether the code becomes more the tool's own than it was, or another tool's."""
        is_another = self.name != self.owner or (self.is_nested and self._entry is self.delegated_at)
        if not hold or (hold <= self.hold and not (is_another and hold >= Hold.BRANCH)):
            return False
        self.hold, self.owner = hold, self.name
        self.dispatcher = frame.code.routine.site("runs the tool that the model names", line)
        self.serial_at_entry, self.steps_at_entry = frame.serial, self.walker.steps if self.walker else 0
        if not self.is_nested:
            self._entry = frame
        return True

    def entered(self, frame: Activation) -> None:
        routine = frame.code.routine
        if self.hold and frame.caller is self._entry and not self.is_nested:
            self.walk.handlers.append((self.hold, routine.site("", frame.code.body.line)))
        if not frame.code.is_routine:
            return
        if self.hold >= Hold.BRANCH and routine in self._setting.loops:
            self.replied(frame)
        elif not self.hold and not self.is_nested:
            self.walk.entered.add(routine)
            frame.start = (
                self._setting.starts.get(routine, 0)
                if routine.name in self.landmarks and frame.call and not self.is_given(frame.call)
                else 0
            )

    def leads_on(self, frame: Activation, call: Call) -> bool:
        """Whether a function may dispatch the call or decide on it."""
        given = call.given()
        is_named = any(Chosen in map(type, v) or self.holds_chosen(v) or origin_of(v) & ARGUMENT for v in given)
        return (
            is_named
            or frame.code.routine.name in self.landmarks
            or says(frame.code.routine.name, "telling")
            or not frame.code.is_routine
        )

    def is_another_loop(self, routine: Routine) -> bool:
        """One that makes its own request is walked by itself."""
        return not self.hold and not self.is_nested and routine in self._setting.asking_loops

    def repeats(self, code: Code) -> int:
        """A sub-agent or a batch goes through the dispatcher a second time, and middleware through one closure."""
        if not self.hold and (not code.is_routine or (code.routine.parent and code.routine.parent.parent)):
            return _MOST_LAYERS
        is_dispatching = code.routine in self.walk.entered or code.routine in self._setting.loops
        return int(self.is_nested or (bool(self.hold) and is_dispatching))

    def is_client(self, routine: Routine, clients: set[Routine], call: Call) -> bool:
        """A tool may ask a model and then act, so within one only the request itself is passed over."""
        is_handler = self.walker is not None and self.walker.top is self._entry and self.hold
        if self.hold:
            return not is_handler and routine in self._setting.providers
        return routine in clients and not any(
            Chosen in map(type, v) or origin_of(v, depth=1) & ARGUMENT for v in call.given()
        )

    def replied(self, frame: Activation) -> None:
        """A reply within a tool is a sub-agent's, if its calls are then dispatched."""
        if self.hold >= Hold.BRANCH and frame.code.routine in self._setting.loops:
            self.lookups += 1
            self.name = NO_TOOL if self.is_nested else self._inner
            self.hold, self.delegated_at = Hold.HARNESS, self._entry
            self._chosen = set(self._chosen)

    def read(self, data: Data, frame: Activation | None) -> Value:
        if not data.origin & MODEL:
            return one(data)
        if not data.origin & ARGUMENT and data.key in self._setting.selectors:
            return one(Chosen(self.name))
        if data.origin & ARGUMENT and data.key == self._inner_key != "" and self.hold:
            self.name, self.delegated_at = NO_TOOL if self.owner != self.walk.tool else self._inner, self._entry
            return one(Chosen(self.name))
        return one(data)

    def renamed(self, data: Data, variable: str) -> Value:
        """The reply's data under a variable's name, where that says more than its key did."""
        if data.origin & MODEL and not data.origin & ARGUMENT and data.key not in keys("call_parts"):
            if variable in keys("tool_name") and variable in self._setting.selectors:
                return one(Chosen(self.name))
            if variable in keys("arguments"):
                return one(Data(data.origin | ARGUMENT, "", variable, data.kind))
        return one(data)

    def is_chosen(self, atom: Atom) -> bool:
        return atom in self._chosen

    def holds_chosen(self, value: Value) -> bool:
        return not self._chosen.isdisjoint(value)

    def is_given(self, call: Call) -> bool:
        return any(
            Chosen in map(type, value) or self.holds_chosen(value) or origin_of(value) & MODEL for value in call.given()
        )

    def names_call(self, value: Value, depth: int = 2) -> bool:
        """Whether it holds the call, the tool or the user's answer, and not only the reply's text or figures."""
        for atom in value:
            if type(atom) is Chosen or atom in self._chosen:
                return True
            if type(atom) is Data and (
                atom.origin & (ARGUMENT | REPLY) or (atom.origin & MODEL and not is_plain_data(atom.key))
            ):
                return True
            if (
                type(atom) is Object
                and atom.entries
                and depth
                and any(self.names_call(v, depth - 1) for v in atom.entries.values())
            ):
                return True
        return False

    def keep(self, value: Value) -> None:
        self._chosen.update(
            a
            for a in value
            if isinstance(a, _CODE) or (type(a) is Data and a.chain and "(" not in a.chain and not a.origin)
        )

    def own_field(self, walker: Walker, holder: Object, name: str, found: Value) -> Value:
        """A tool is judged by its own constants, and not by what a user might put in their place."""
        if holder not in self._chosen or self.hold >= Hold.BRANCH:
            return found
        first = (
            walker.thoroughly(one(walker.solver.first_field(holder, name)))
            if holder.entries is None and holder.kind
            else {}
        )
        is_flag = (
            bool(first)
            and all(isinstance(atom, (str, int, Data)) for atom in first)
            and any(type(atom) is not Data for atom in first)
        )
        found = first if is_flag else walker.thoroughly(found)
        self.keep(
            {
                atom: c
                for atom, c in found.items()
                if not (type(atom) is Object and atom.kind and says(atom.kind.name, "shared"))
            }
        )
        if any(type(atom) is not Data and atom is not None for atom in found):
            return self.as_name({atom: condition for atom, condition in found.items() if type(atom) is not Data})
        return found

    def as_name(self, value: Value) -> Value:
        return one(Chosen(self.name)) if list(value) == [self.name] else value

    def selected(self, walker: Walker, name: Atom, names: Iterable[Atom], found: Value, at: Call) -> Value:
        known = [key for key in names if isinstance(key, str) and type(key) is not Chosen]
        if type(name) is Data and name.origin & ARGUMENT:
            self.lookups += 1
            if self.hold and self._is_dispatch(walker, known, found, at):
                self.walk.delegates = self.walk.delegates or name.key
                return {}
        elif type(name) is Data and name.origin & MODEL:
            self.lookups += name.key in self._setting.selectors or not self._setting.loops
            self.walk.compared.setdefault(name.key, set()).update(known)
        elif type(name) is Chosen:
            found = walker.thoroughly(found)
            self.lookups += name != self.name or any(isinstance(atom, _CODE) for atom in found) or self.is_nested
            self.names_tested += known
            self._note(walker, name, known, at)
            is_lost = (
                not known
                and not any(isinstance(a, _CODE) and getattr(a, "node", True) for a in found)
                and name == self.name
            )
            if is_lost and not self.hold and not self.walk.is_selected and self._is_registry(at.node):
                found = (
                    self._by_own_name(walker, tools, at)
                    if (tools := walker.thoroughly(one(walker.solver.catalogue())))
                    else found
                )
            found = self._by_own_name(walker, found, at) if name not in known else found
            self.walk.is_selected |= any(isinstance(atom, _CODE) for atom in found)
            self.walk.is_described |= any(
                self.name in members.tool_names(walker, a, at)
                for a in found
                if type(a) in (Object, Type) and not self.hold
            )
            self.keep(found)
            return {Chosen(atom) if type(atom) is str else atom: condition for atom, condition in found.items()}
        return found

    def _is_registry(self, lookup: b.Node) -> bool:
        if type(lookup) is b.Operation:
            return False
        holder = b.chain(lookup).rstrip("()[]").removesuffix(".get").rpartition(".")[2]
        return says(holder, "tool") and not says(b.chain(lookup), "setting")

    def _is_dispatch(self, walker: Walker, known: list[str], found: Value, at: Call) -> bool:
        if id(at.node) in self._tests:
            return True
        tools = [key for key in known if any(key.endswith(name) for name in self._setting.names)]
        return bool(tools) and any(
            isinstance(atom, (Closure, Type)) or getattr(atom, "kind", None) for atom in walker.force(found)
        )

    def _note(self, walker: Walker, name: str, known: list[str], at: Call) -> None:
        before, is_part, after = name.casefold().partition(self.name.casefold())
        if not is_part:
            return
        self._tests.add(id(at.node))
        if self.is_nested and self.walk.delegates is None and not self._inner_key:
            self.walk.delegates = ""
        site = at.frame.code.routine.site("", at.node.line)
        notes = self.walk.mentioned if type(at.node) is b.Operation else self.walk.registered
        for key in known:
            if key.startswith(before) and key.endswith(after) and len(key) > len(before + after):
                notes.setdefault(key[len(before) : len(key) - len(after)], site)
        if name in known and type(at.node) is not b.Index and not before + after:
            self.matched = max(self.matched, Hold.BRANCH if len(known) == 1 else Hold.GROUP)

    def tested(self, walker: Walker, node: b.Node, frame: Frame, holds: Condition) -> None:
        """`tool.name == name` selects the tool, and not the code under the test."""
        if type(node) is not b.Operation or node.operator not in ("==", "!=") or id(node) not in self._tests:
            return
        for side in node.operands:
            while isinstance(side, b.Attribute | b.Index | b.Call):
                side = side.callee if isinstance(side, b.Call) else side.base
            if type(side) is b.Name and type(frame) is Activation and side not in node.operands:
                held = {
                    a: c for a, c in walker.force(frame.variables.get(side.name, {})).items() if isinstance(a, _CODE)
                }
                if held and not origin_of(held) & MODEL and side.name != frame.code.receiver:
                    self.matched = Hold.HARNESS
                    for name in (name for atom in held for name in members.tool_names(walker, atom, Call(node, frame))):
                        self.walk.registered.setdefault(name, frame.code.routine.site("", node.line))
                    if bool(holds) == (node.operator == "=="):
                        self.walk.is_selected = self.walk.is_described = True
                        self.keep(held)

    def reads_own(self, test: b.Node, frame: Activation) -> bool:
        return any(type(n) is b.Name and self.holds_chosen(frame.variables.get(n.name, {})) for n in b.walk(test))

    def _by_own_name(self, walker: Walker, found: Value, at: Call) -> Value:
        """Of tools whose keys are not known, the one that bears the name."""
        named = {atom: members.tool_names(walker, atom, at) for atom in found if type(atom) in (Object, Type)}
        named |= {atom: [atom.code.routine.name] for atom in found if type(atom) is Closure and len(found) > 1}
        for name in (name for atom, names in named.items() for name in names if type(atom) is not Closure):
            self.walk.registered.setdefault(name, at.frame.code.routine.site("", at.node.line))
        if not any(named.values()):
            return found
        return {atom: condition for atom, condition in found.items() if self.name in named.get(atom, ())}

    def narrowed(self, walker: Walker, target: Value, method: str, call: Call) -> Value:
        """Where the way from the name to its tool was lost, all tools arrive together."""
        kinds = [kind for atom in target if (kind := getattr(atom, "kind", None)) and type(atom) is Object]
        if self.hold or len(set(kinds)) < 2 or not all(map(is_tool_class, kinds)):
            return target
        found = self._by_own_name(walker, target, call)
        if found is not target:
            self.walk.is_selected |= bool(found)
            self.keep(found)
        return found or one(None)

    def handling(self, target: Value, name: str, method: str, call: Call) -> Hold:
        """How far a call on the selected tool runs it. A validator, a summary or a preview only tells of the call."""
        chosen = [atom for atom in target if atom in self._chosen]
        if not chosen or any(
            (type(a) is Type and not method) or (type(a) is Object and a.shape == "list") for a in chosen
        ):
            return Hold.HARNESS
        if says(name, "describing") or says(name, "permission"):
            return (
                Hold.HANDLER if words_of(name)[0] in keys("handlers") and not says(name, "permission") else Hold.HARNESS
            )
        if says(name, "running") or not method:
            return Hold.HANDLER
        is_deciding = type(call.frame) is Activation and call.frame.is_about_permission
        return Hold.BRANCH if origin_of(*call.given()) & MODEL and not is_deciding else Hold.HARNESS
