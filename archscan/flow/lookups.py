"""What a walk learns where the called tool's name is compared or looked up."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from msgspec.structs import replace

from archscan.flow import members
from archscan.flow.atoms import (
    ARGUMENT,
    HANDLER,
    MODEL,
    NAMED,
    Atom,
    Call,
    Chosen,
    Closure,
    Data,
    Frame,
    Object,
    Value,
    one,
    origin_of,
    unknown,
)
from archscan.flow.catalogue import is_tool_class
from archscan.flow.code import last_name
from archscan.flow.conditions import TRUE, Condition
from archscan.flow.contexts import any_alias
from archscan.flow.models import are_usual_tools, keys, methods, says, subject_of, words_of
from archscan.flow.program import called_by
from archscan.flow.selection import CODE
from archscan.flow.walk import NO_TOOL, Activation, Hold
from archscan.link.entities import Routine, Type
from archscan.link.resolver import Namespace
from archscan.model import body as b

if TYPE_CHECKING:
    from archscan.flow.paths import Walker


class Lookups:
    def __init__(self, walker: Walker) -> None:
        self._walker, self._selection, self._walk = walker, walker.selection, walker.walk
        self._tests: set[int] = set()  # The nodes that test the name.
        self._subjects = set(map(subject_of, (*walker.selection.setting.names, walker.walk.tool)))

    def selected(self, name: Atom, names: Iterable[Atom], found: Value, at: Call) -> Value:
        """Hears of a lookup or a comparison, and gives its result."""
        known = [key for key in names if isinstance(key, str) and type(key) is not Chosen]
        if (
            type(name) is Chosen
            and isinstance(names, dict)
            and (_only_renames(names) or _looks_in(at.node, "aliasing"))
        ):
            self._selection.names_tested += known
            self._walk.is_alias |= name == self._walk.tool and not self._selection.setting.names.isdisjoint(
                found.keys() - {name}
            )
            return {Chosen(atom) if type(atom) is str else atom: condition for atom, condition in found.items()}
        if name == NO_TOOL and isinstance(names, dict):
            known = [self._as_spelled(key, names[key], at) for key in known]
        if type(name) is Chosen:
            return self._by_name(name, known, self._walker.thoroughly(found), at)
        if type(name) is Type and self._selection.is_chosen(name) and not self._walker.hold:
            self._selection.keep(found := self._walker.thoroughly(found))
        is_step = type(name) is Data and name.origin & ARGUMENT and self._walker.hold and not says(name.key, "target")
        if type(name) is Data and is_step and self._is_dispatch(known, found, at):
            self._selection.dependence += 1
            self._walk.delegates = self._walk.delegates or name.key
            return {}
        if type(name) is Data and name.origin & (MODEL | ARGUMENT) == MODEL:
            self._selection.dependence += not self._selection.setting.loops
            self._walk.compared.setdefault(name.key, set()).update(known)
        return found

    def tested(self, node: b.Node, frame: Frame, holds: Condition) -> None:
        """`tool.name == name` selects the tool, and not the code under the test."""
        if type(node) is not b.Operation or node.operator not in ("==", "!=") or id(node) not in self._tests:
            return
        for side in node.operands:
            variable = b.chain(side).partition(".")[0].rstrip("[]()")
            if (
                type(side) is b.Name
                or id(side) in self._selection.subjects
                or variable == frame.code.receiver
                or type(frame) is not Activation
            ):
                continue
            held: Value = {
                a: c for a, c in self._walker.force(frame.variables.get(variable, {})).items() if isinstance(a, CODE)
            }
            if held and not origin_of(held) & MODEL and not self._selection.holds_chosen(held):
                self._selection.matched = Hold.HARNESS
                self._by_own_name(held, Call(node, frame))
                if bool(holds) == (node.operator == "=="):
                    self._walk.is_selected = self._walk.is_described = True
                    self._selection.keep(held)

    def kind_tested(self, value: Value, kinds: Value, holds: Condition, at: Call) -> Condition:
        """A class of the call's arguments is as good as the tool's name. A union's tag says which class it is."""
        selection, classes = self._selection, [kind for kind in kinds if type(kind) is Type]
        if self._walker.hold >= Hold.BRANCH or not origin_of(value) & MODEL:
            return holds
        if (tools := _tools_by_variant(value)) and (tags := [tools[kind] for kind in kinds if kind in tools]):
            # The last arm of a match has no test, so every variant is noted here.
            self._walk.mentioned |= dict.fromkeys(tools.values(), at.frame.code.routine.site("", at.node.line))
            self._walk.is_described |= selection.name in tools.values()
            return self._is_among(tags, at)
        if selection.holds_chosen(value):
            selection.dependence += 1
            if holds == TRUE and any(map(selection.is_chosen, classes)):
                selection.matched = max(selection.matched, Hold.BRANCH if len(classes) == 1 else Hold.GROUP)
            return holds
        if holds > TRUE and (tags := [tag for kind in classes for tag in members.tags_of(kind)]):
            return self._is_among(tags, at)
        return holds

    def _is_among(self, tags: list[str], at: Call) -> Condition:
        self.selected(Chosen(self._selection.name), tags, {}, Call(b.Operation(at.node.line, "in", ()), at.frame))
        return int(self._selection.name in tags)

    def narrowed(self, target: Value, call: Call) -> Value:
        """Where the way from the name to its tool was lost, all tools arrive together."""
        kinds = {atom.kind for atom in target if type(atom) is Object and atom.kind}
        is_run = last_name(getattr(call.node, "callee", None)) in methods("runs_handler")
        tables = [atom for atom in target if is_run and type(atom) is Object and not atom.kind]
        are_tables = len(tables) > 1 and all(HANDLER in self._walker.entries(table) for table in tables)
        if not are_tables and (len(kinds) < 2 or not all(map(is_tool_class, kinds))):
            return target
        if self._walker.hold:
            return self._wrapped(target, call) or target
        if not any(origin_of(*frame.variables.values()) & MODEL for frame in self._walker.stack()):
            return target
        if (found := self._by_own_name(target, call)) is not target:
            self._selection.dependence += 1
            self._walk.is_selected |= bool(found)
            self._selection.keep(found)
        return found or one(None)

    def _wrapped(self, tools: Value, call: Call) -> Value:
        """One wrapper stands for those of all tools. It passes the call on to the tool that gives it its name."""
        links = b.chain(getattr(call.node, "callee", call.node)).split(".")
        if len(links) != 3 or links[0] != call.frame.code.receiver:
            return {}
        self._selection.dependence += 1
        return self._bearing_name(tools, call)

    def or_catalogue(self, listed: Value, at: Call) -> Value:
        """Where a search for the called tool meets none whose name is known, the way to its registry was lost."""
        is_search = not self._walker.hold and _is_registry(at.node)
        if not is_search or origin_of(listed) & MODEL or not all(map(_may_be_tool, listed)):
            return listed
        if not self._any_named(listed, at):
            listed = self._walker.thoroughly(one(self._walker.solver.catalogue())) or listed
        self._selection.dependence += bool(listed)
        return self._bearing_name(listed, at) or listed

    def as_object(self, value: Value, member: str, at: Call) -> Value:
        """What was taken for the tool's name is the tool itself, if it has a member that no text has."""
        if self._walker.hold or Chosen not in map(type, value) or hasattr(str, member) or member in methods("common"):
            return value
        tools = self._walker.thoroughly(one(self._walker.solver.catalogue()))
        has_member = self._walker.program.member_names
        tools = {a: c for a, c in tools.items() if type(a) is Object and a.kind and member in has_member(a.kind)}
        if not tools:
            return value
        self._selection.keep(found := self._by_own_name(tools, at))
        self._selection.dependence += 1
        self._walk.is_selected |= bool(found)
        return found or one(None)

    def namesake(self, callee: Data, kinds: frozenset[str], call: Call) -> Value | None:
        """Where something lost that came from the name is called with the arguments: the function of that name."""
        selection, spelled = self._selection, getattr(call.node, "callee", None)
        is_looked_up = callee.origin & NAMED or selection.is_chosen(callee)
        is_runner = type(spelled) is not b.Attribute or says(spelled.name, "running")
        if (self._walker.hold and not selection.is_chosen(callee)) or (kinds and not callee.chain.endswith(")")):
            return None
        if not (is_looked_up and is_runner and origin_of(*call.given()) & ARGUMENT):
            return None
        selection.dependence += 1
        self._walk.has_lost_lookup = True
        return self.lost_handler() or None

    def lost_handler(self) -> Value:
        walker = self._walker
        running = {frame.code for frame in walker.stack()}
        found = walker.thoroughly(one(walker.solver.handler_of(self._selection.name)))
        return {atom: TRUE for atom in found if type(atom) is not Closure or atom.code not in running}

    def is_namesake(self, function: Closure, call: Call) -> bool:
        """Whether a function that is named after some tool, and given the arguments, is this tool's."""
        selection, routine = self._selection, function.code.routine
        if any(name.endswith(("register", "register()")) for name in routine.outline.decorators):
            return selection.holds_chosen(call.argument(0))  # The variant for its class.
        name = subject_of(routine.name)
        if not function.code.is_routine or not name or name not in self._subjects:
            return False
        selection.dependence += 1
        is_marked = name == subject_of(selection.name) and name != words_of(routine.name)
        is_own = is_marked or routine is self._walker.program.named_after(selection.name)
        return is_own and bool(origin_of(*call.given()) & ARGUMENT) and selection.has_call

    def by_function_name(self, callees: Value) -> Value:
        """Where the functions of several tools arrive together, the one that is named after this tool."""
        program, names = self._walker.program, self._selection.setting.names
        routines: dict[Atom, Routine] = {a: a.code.routine for a in callees if type(a) is Closure and a.code.is_routine}
        if len(routines) < 2 or (own := program.named_after(self._selection.name)) not in routines.values():
            return callees
        self._selection.dependence += 1
        others = {program.named_after(name) for name in names} - {own}
        return {
            atom: condition
            for atom, condition in callees.items()
            if atom not in routines or routines[atom] not in others
        }

    def without_nameless(self, value: Value, at: Call) -> Value:
        """Beside the definition that bears the tool's name, any other of its class is another tool's."""
        options: Value = {
            a: c for a, c in value.items() if type(a) is Object and a.kind and a in self._selection.chosen
        }
        named = self._bearing_name(options, at) if options and not self._walker.hold else {}
        kinds = {getattr(atom, "kind", None) for atom in named}
        return {a: c for a, c in value.items() if a in named or getattr(a, "kind", 0) not in kinds}

    def _as_spelled(self, key: str, held: object, at: Call) -> str:
        """A registry may ignore case. The model sees the name that the tool bears."""
        tools = held if isinstance(held, dict) and key.islower() and "lower" in at.frame.code.index.calls else {}
        borne = (name for tool in self._walker.force(tools) for name in members.tool_names(self._walker, tool, at))
        return next((name for name in borne if name.lower() == key), key)

    def _by_name(self, name: str, known: list[str], found: Value, at: Call) -> Value:
        walker, walk = self._walker, self._walk
        self._selection.dependence += name != self._selection.name or any(isinstance(atom, CODE) for atom in found)
        self._selection.names_tested += known
        self._selection.dependence += not known and _is_registry(at.node)
        self._note(name, known, at)
        if name == self._selection.name and not self._walker.hold:
            found, known = self._in_place_of_lost(known, found, at)
        if (own := self._own_handler(found, at)) and not any_alias(own, found):
            found = own
        elif name not in known:
            found = self._by_own_name(found, at)
        elif len(found) > 1:  # A table whose keys were not kept with their tools.
            found = self._bearing_name(found, at) or found
        walk.is_selected |= any(isinstance(atom, CODE) for atom in found)
        if not self._walker.hold and not walk.is_described:
            walk.is_described = any(self._selection.name in members.tool_names(walker, atom, at) for atom in found)
        walk.is_alias |= (
            name == walk.tool and len(found) == 1 and next(iter(found)) in self._selection.setting.names - {name}
        )
        self._selection.keep(found)
        return {_from_name(atom): condition for atom, condition in found.items()}

    def _in_place_of_lost(self, known: list[str], found: Value, at: Call) -> tuple[Value, list[str]]:
        """Where the filling of a registry was not followed, or only in part, the tree's definitions stand in."""
        walker, name = self._walker, self._selection.name
        remote = [atom for atom in found if name in self._selection.setting.names and self._is_remote(atom, at)]
        if remote:  # The tree spells the name, so it is none of a server's.
            found = {atom: c for atom, c in found.items() if atom not in remote} or unknown()
        elif name in known or (known and not found):
            return found, known
        is_lost = not any(isinstance(atom, CODE) and getattr(atom, "node", True) for atom in found)
        is_lost = is_lost or (all(map(_may_be_tool, found)) and not self._any_named(found, at))
        if is_lost and _is_registry(at.node) and (known or remote or not self._walk.is_selected):
            tools = walker.thoroughly(one(walker.solver.catalogue()))
            found = (self._bearing_name(tools, at) if known or remote else tools) or found
        if is_lost and not known and not any(isinstance(atom, CODE) for atom in found):
            return self._in_handler_tables(at) or (found, known)
        return found, known

    def _is_remote(self, tool: Atom, at: Call) -> bool:
        is_adapter = type(tool) is Object and tool.kind is not None and says(tool.kind.name, "remote")
        return is_adapter and not members.tool_names(self._walker, tool, at)

    def _by_own_name(self, found: Value, at: Call) -> Value:
        """Of tools whose keys are not known, the one that bears the name."""
        named = {atom: members.tool_names(self._walker, atom, at) for atom in found}
        if len(found) > 2 and not any(named.values()):  # Each module of a folder is a tool.
            named |= {atom: [PurePosixPath(atom.files[0]).stem] for atom in found if type(atom) is Namespace}
        for name in (name for names in named.values() for name in names):
            self._walk.registered.setdefault(name, at.frame.code.routine.site("", at.node.line))
        named |= {atom: [atom.code.routine.name] for atom in found if type(atom) is Closure and len(found) > 1}
        if not any(named.values()):
            return found
        return {atom: condition for atom, condition in found.items() if self._selection.name in named[atom]}

    def _in_handler_tables(self, at: Call) -> tuple[Value, list[str]] | None:
        """Where the way to a table of handlers was lost, the tree's largest stands in: its entry, and its keys."""
        walker = self._walker
        tables = walker.thoroughly(one(walker.solver.handler_tables())) if _looks_in(at.node, "dispatching") else {}
        entries = max((walker.solver.entries(t) for t in tables if type(t) is Object), key=len, default=None)
        if not entries or self._walk.is_selected or says(b.chain(at.node), "setting"):
            return None
        self._selection.dependence += 1
        self._note(self._selection.name, known := [key for key in entries if isinstance(key, str)], at)
        return walker.thoroughly(entries.get(self._selection.name, {})), known

    def _own_handler(self, found: Value, at: Call) -> Value:
        """Where a table of functions was not followed, the tool's definition may hold the function too."""
        is_lost = not any(isinstance(atom, CODE) for atom in found) and _looks_in(at.node, "dispatching")
        if self._walker.hold or not (is_lost or Closure in map(type, found)):
            return {}
        walker, handlers = self._walker, list[Value]()
        definitions = self._bearing_name({atom: TRUE for atom in self._selection.chosen if type(atom) is Object}, at)
        for definition in sorted(definitions, key=lambda atom: getattr(getattr(atom, "node", None), "line", 0)):
            given = definition.call.keywords if type(definition) is Object and definition.call else {}
            handlers += (walker.thoroughly(value) for key, value in given.items() if key.lower() in keys("handlers"))
        return {atom: TRUE for value in handlers for atom in value if type(atom) is Closure}

    def _bearing_name(self, tools: Value, at: Call) -> Value:
        """One that may bear other names too counts only for want of another."""
        named = {atom: members.tool_names(self._walker, atom, at) for atom in tools}
        alone = {atom: c for atom, c in tools.items() if set(named[atom]) == {self._selection.name}}
        return alone or {atom: c for atom, c in tools.items() if self._selection.name in named[atom]}

    def _any_named(self, tools: Value, at: Call) -> bool:
        return any(members.tool_names(self._walker, atom, at) for atom in tools)

    def _is_dispatch(self, known: list[str], found: Value, at: Call) -> bool:
        if id(at.node) in self._tests and not self._only_looks_up():
            return True
        is_code = (type(atom) in (Closure, Type) or getattr(atom, "kind", None) for atom in self._walker.force(found))
        is_lookup = any(key.endswith(tuple(self._selection.setting.names)) for key in known)
        return is_lookup and not self._only_looks_up() and any(is_code)

    def _only_looks_up(self) -> bool:
        """A tool may look another up to describe it or switch it on. One that runs it calls something that runs."""
        frames = [frame for frame in self._walker.stack() if frame.serial > self._selection.serial_at_entry]
        calls = (name for frame in frames for name in called_by(frame.code.routine))
        is_dispatcher = any(
            frame.code.routine in self._walk.entered and says(frame.code.routine.name, "running") for frame in frames
        )
        return (
            bool(frames)
            and not is_dispatcher
            and not any(says(name, "running") or not name.isidentifier() or name in ("tool", "") for name in calls)
        )

    def _note(self, name: str, known: list[str], at: Call) -> None:
        """`name` may be the tool's with a prefix or a suffix, as in `do_{name}`."""
        before, is_part, after = name.casefold().partition(self._selection.name.casefold())
        if not is_part:
            return
        self._tests.add(id(at.node))
        if self._selection.is_nested and self._walk.delegates is None and not self._selection.inner_key:
            self._walk.delegates = ""
            self._selection.dependence += 1
        site = at.frame.code.routine.site("", at.node.line)
        self._walk.is_reflective |= b.chain(at.node).startswith(("getattr", "hasattr", "globals", "vars"))
        notes = self._walk.mentioned if type(at.node) is b.Operation else self._walk.registered
        for key in known:
            if NO_TOOL not in key and key.startswith(before) and key.endswith(after) and len(key) > len(before + after):
                notes.setdefault(key[len(before) : len(key) - len(after)], site)
        if name in known and type(at.node) is not b.Index and not before + after:
            self._selection.matched = max(self._selection.matched, Hold.BRANCH if len(known) == 1 else Hold.GROUP)


def _tools_by_variant(parsed: Value) -> dict[Atom, str]:
    """Where the model's call was deserialized into an enum with a variant for each tool."""
    for kind in (atom.kind for atom in parsed if type(atom) is Data and atom.kind):
        names = [field.target for field in kind.outline.fields if field.target[:1].isupper() and not field.annotation]
        if are_usual_tools("", names):
            return {name: "_".join(words_of(name)) for name in names if not says(name, "remote")}
    return {}


def _from_name(found: Atom) -> Atom:
    if type(found) is Data and not found.chain:
        return replace(found, origin=found.origin | NAMED)
    return Chosen(found) if type(found) is str else found


def _only_renames(table: dict[Atom, object]) -> bool:
    """A table of aliases or labels gives several keys one text, so its keys are no list of the tools."""
    held = [atom for value in table.values() if isinstance(value, dict) for atom in value]
    texts = [getattr(getattr(atom, "node", None), "value", atom) for atom in held]
    return all(type(text) is str for text in texts) and len(set(texts)) * 3 < len(texts) * 2


def _looks_in(lookup: b.Node, topic: str) -> bool:
    """Whether the container that it reads has a word of this kind in its name."""
    return type(lookup) is not b.Operation and says(_holder(lookup), topic)


def _is_registry(lookup: b.Node) -> bool:
    return _looks_in(lookup, "tool") and not says(b.chain(lookup), "setting")


def _holder(lookup: b.Node) -> str:
    return b.chain(lookup).rstrip("()[]").removesuffix(".get").removesuffix(".find").rpartition(".")[2]


def _may_be_tool(atom: Atom) -> bool:
    return atom is None or type(atom) is Data or (type(atom) is Object and bool(atom.kind and is_tool_class(atom.kind)))
