"""Finds the agents that a tree has a framework make, and the tools that each is given."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct

from archscan.flow import calling, containers, members
from archscan.flow.atoms import HANDLER, Atom, Call, Closure, Data, Entries, Frame, Object, Partial, Value, one, strings
from archscan.flow.code import Statement, last_name
from archscan.flow.frameworks import (
    Framework,
    as_tool,
    frameworks,
    imported_by,
    is_code,
    made_by,
    names,
    tool_methods,
)
from archscan.flow.models import words_of
from archscan.flow.values import Solver
from archscan.model import body as b
from archscan.model.evidence import Site

_DEEPEST = 10  # Of lists and toolsets within each other.
_MOST_CALLERS = 6  # Of a function that makes an agent, for each to count as an agent of its own.


class Part(NamedTuple):
    """Something that holds options: a framework's object, or a toolset of the tree's own class."""

    name: str
    options: Entries
    at: Call


class Given(NamedTuple):
    """A tool, as one agent has it."""

    name: str
    at: Call
    handler: Value
    around: tuple[Part, ...] = ()  # Its own options, and the toolsets that it lies in.
    effect: str = ""  # Of a tool that the framework ships.
    child: Atom = None  # The agent that it runs.

    @property
    def site(self) -> Site:
        code = next((atom.code for atom in self.handler if type(atom) is Closure), None)
        return code.routine.site("", code.body.line) if code else site_of(self.at, "")


class Agent(Struct, eq=False):
    framework: Framework
    part: Part
    tools: list[Given] = []
    is_open: bool = False  # It has tools that could not be followed.
    runs: list[Part] = []  # Those that add tools or hooks.


def site_of(call: Call, why: str) -> Site:
    return call.frame.code.routine.site(why, call.node.line)


def is_same(ours: Call, theirs: Call) -> bool:
    """Whether two calls make the same object, as far as their contexts tell."""
    first, second = ours.frame.call, theirs.frame.call
    return ours.node is theirs.node and (not first or not second or first.node is second.node)


class Agents:
    def __init__(self, solver: Solver) -> None:
        self.solver = solver
        self._program = solver.program
        self._files: dict[str, set[str]] = defaultdict(set)  # That import each framework.
        for path, known in imported_by(solver.program.analysis):
            self._files[known.name].add(path)
        self.used = [known for known in frameworks() if known.name in self._files]
        self.found: list[Agent] = []
        self._registered: list[tuple[list[Call], Given]] = []  # With the objects that each is registered on.
        self._is_lost = False
        self.has_nameless = False  # Wrappers, perhaps, around the tools of a registry of the tree's own.

    def find(self) -> None:
        for known in self.used:
            self._registered = list(self._registrations(known))
            agents = [self._agent(known, name, call) for name in known.agents for call in self._makings(known, name)]
            for call in (call for name in names("runs") if agents for call in self.calls(known, name)):
                run = Part("", self.options(known, "", call), call)
                for agent in self.among(self.receiver(call) | call.argument(0, "starting_agent"), agents):
                    agent.runs.append(run)
                    agent.tools += self._listed(known, run, (), 0)
            given = {tool.name for agent in agents for tool in agent.tools}
            sites = {tool.site for agent in agents for tool in agent.tools}
            takers = [agent for agent in agents if agent.is_open]
            loose = [tool for _, tool in self._registered if tool.name not in given and tool.site not in sites]
            if takers or not given:
                loose += [tool for tool in self._made_anywhere(known) if tool.name not in given]
            if loose and not takers:
                agents += (takers := [Agent(known, Part("", {}, loose[0].at), is_open=True)])
            for agent in takers:
                agent.tools += loose
            self.found += agents

    def among(self, value: Value, agents: Iterable[Agent]) -> list[Agent]:
        calls = self.within(value)
        return [agent for agent in agents if any(is_same(agent.part.at, call) for call in calls)]

    def within(self, value: Value, depth: int = 40) -> list[Call]:
        """The calls that made these objects, and the objects that they were made from."""
        found: list[Call] = []
        for atom in self.solver.force(value):
            if type(atom) is Partial and (made := made_by(atom)) and depth:
                options = self.options(*made, atom.call) if made[1] not in made[0].agents else {}
                inner = self.receiver(atom.call) | options.get("agent", {}) | options.get("options", {})
                found += [atom.call, *self.within(inner, depth - 1)]
        return found

    def receiver(self, call: Call) -> Value:
        callee = call.node.callee if isinstance(call.node, b.Call) else None
        callee = callee.callee if type(callee) is b.Call else callee
        return self.solver.solve(callee.base, call.frame.shadow or call.frame) if type(callee) is b.Attribute else {}

    def options(self, known: Framework, name: str, call: Call) -> Entries:
        found: Entries = dict(zip(known.positions.get(name, ()), call.arguments, strict=False))
        for given in call.arguments if call.frame.code.language.has_object_literals else ():
            tables: Value = {a: c for a, c in self.solver.force(given).items() if getattr(a, "shape", "") == "table"}
            entries = containers.as_entries(self.solver, tables, call)
            found |= entries | containers.as_entries(self.solver, entries.get("options", {}), call)
        found.update(call.keywords.items())
        return found

    def statements(self, name: str) -> Iterator[Statement]:
        """The calls by this name: plain, of a decorator that it makes, and with type parameters."""
        program = self._program
        yield from program.calls(name)
        yield from program.calls(name + "()")
        for code in (code for routine in program.calling(name + "[]") for code in program.code(routine).family):
            for statement in code.index.all_calls():
                callee = getattr(statement.node, "callee", None)
                yield from [statement] * (type(callee) is b.Index and last_name(callee.base) == name)

    def calls(self, known: Framework, name: str) -> Iterator[Call]:
        for statement in self.statements(name):
            node, frame = statement.node, self.solver.free(statement.code)
            is_idle = name in names("runs") and name not in known.agents and not _adds_to_agent(node)
            if isinstance(node, b.Call) and not is_idle and self._is_of(known, node, frame):
                yield calling.prepare(self.solver, node, frame)

    def _is_of(self, known: Framework, node: b.Call, frame: Frame) -> bool:
        callee = node.callee.callee if type(node.callee) is b.Call else node.callee
        return any(type(atom) is Data and known.owns(atom.chain) for atom in self.solver.solve(callee, frame))

    def _makings(self, known: Framework, name: str) -> Iterator[Call]:
        for call in self.calls(known, name):
            assert isinstance(call.node, b.Call)
            callers = self.solver.contexts.callers(call.frame) if call.frame.code.body.parameters else []
            frames = callers if 1 < len(callers) <= _MOST_CALLERS else [call.frame]
            yield from (calling.prepare(self.solver, call.node, frame) for frame in frames)

    def _agent(self, known: Framework, name: str, call: Call) -> Agent:
        options = self.options(known, name, call)
        for base in self.solver.force(self.receiver(call)):  # A copy keeps what it does not replace.
            if type(base) is Partial and (made := made_by(base)):
                options = self.options(*made, base.call) | options
        self._is_lost = bool(call.rest)
        part = Part(name, options, call)
        tools = [*self._listed(known, part, (), 0), *self._by_name(known, part)]
        tools += (Given(own, call, {}, effect=effect) for own, effect in known.own_tools.get(name, {}).items())
        return Agent(known, part, tools, self._is_lost)

    def _listed(self, known: Framework, part: Part, around: tuple[Part, ...], depth: int) -> Iterator[Given]:
        for key in (key for key in names("tools") if key in part.options):
            yield from self.tools_in(known, part.options[key], part.at, around, depth + 1, key)
        for holders, tool in self._registered:
            if any(is_same(holder, part.at) for holder in holders):
                yield tool._replace(around=tool.around + around)

    def _by_name(self, known: Framework, part: Part) -> Iterator[Given]:
        """The framework's own tools that the tree names. One that settles the framework's questions has them all."""
        listed = self.texts(part, ("tools",)) or self.texts(part, known.exempts)
        is_deciding = any(key in part.options for hook in known.hooks if hook.answers_flag for key in hook.options)
        if is_deciding and not self.texts(part, ("tools",)):
            listed += ["Bash", "Write", "Edit"]
        for name in sorted({text.partition("(")[0] for text in listed} & set(known.named_tools)):
            if name not in self.texts(part, ("disallowed_tools", "disallowedTools")):
                yield Given(name, part.at, {}, effect=known.named_tools[name])

    def texts(self, part: Part, keys: Iterable[str]) -> list[str]:
        listed = self.solver.union(*[part.options.get(key, {}) for key in keys])
        return strings(self.solver.force(containers.elements(self.solver, listed, part.at)))

    def tools_in(
        self, known: Framework, value: Value, at: Call, around: tuple[Part, ...], depth: int, option: str = "tools"
    ) -> Iterator[Given]:
        solver, is_listing = self.solver, option == "tools"
        for atom in solver.force(value) if depth < _DEEPEST else ():
            if type(atom) is Data:
                links = [link.rstrip("()[]") for link in atom.chain.split(".")] if known.owns(atom.chain) else []
                own = next((known.own_tools[link] for link in links if link in known.own_tools), {})
                yield from (Given(name, at, {}, around, effect) for name, effect in own.items())
                self._is_lost |= not atom.chain and option in ("tools", "toolsets")
            elif type(atom) is Partial and (made := made_by(atom)):
                yield from self._of_part(
                    known, atom, Part(made[1], self.options(*made, atom.call), atom.call), around, depth
                )
            elif is_code(atom) and is_listing:
                named = strings(solver.force(members.attribute(solver, one(atom), "__name__", at)))
                self.has_nameless |= not named
                yield from (Given(name, at, one(atom), around) for name in named)
            elif type(atom) is Object and atom.kind:
                yield from self._of_instance(known, atom, at, around, depth)
            elif type(atom) is Object:
                yield from self._of_container(known, atom, at, around, depth, option)

    def _of_part(
        self, known: Framework, atom: Partial, part: Part, around: tuple[Part, ...], depth: int
    ) -> Iterator[Given]:
        solver = self.solver
        if part.name not in (*known.delegates, *known.agents):
            prefixes = strings(solver.force(part.options.get("prefix", {}))) if part.name in known.prefixes else []
            inner = self.tools_in(known, self.receiver(part.at), part.at, (part, *around), depth + 1, "")
            for tool in (*self._listed(known, part, (part, *around), depth), *inner):
                yield tool._replace(name="_".join([*prefixes[:1], tool.name]))
            return
        for made in (part, *(Part("", self.options(known, "", call), call) for call in self.within(one(atom)))):
            if named := strings(solver.force(solver.union(*[made.options.get(key, {}) for key in names("name")]))):
                yield Given(named[0], part.at, {}, (part, *around), child=atom)
                return

    def _of_instance(
        self, known: Framework, atom: Object, at: Call, around: tuple[Part, ...], depth: int
    ) -> Iterator[Given]:
        solver, kind = self.solver, atom.kind
        assert kind
        if own := tool_methods(kind):
            handler = solver.union(*[members.member(solver, atom, name, at) for name in own])
            named = members.tool_names(solver, atom, at) or self._name_passed_up(atom)
            yield from (Given(name, at, handler, around) for name in named)
        elif kind.method("get_tools"):
            listed = solver.call_method(one(atom), "get_tools", Call(at.node, at.frame))
            yield from self.tools_in(known, listed, at, around, depth + 1)
        if not own and any(known.owns(base) for ancestor in kind.lineage() for base in ancestor.external_bases):
            part = Part(kind.name, {"$subclass": one(atom)}, atom.call or at)
            wrapped = solver.union(*atom.call.given()) if atom.call else {}
            yield from self.tools_in(known, wrapped, at, (part, *around), depth + 1, "")
            if self._program.has_field(kind, "tools"):
                yield from self.tools_in(known, solver.field(atom, "tools"), at, around, depth + 1)

    def _name_passed_up(self, atom: Object) -> list[str]:
        made = self._program.constructor(atom.kind) if atom.kind else None
        for statement in self._program.code(made).index.all_calls() if made else ():
            if isinstance(statement.node, b.Call) and b.chain(statement.node).startswith("super"):
                call = calling.prepare(self.solver, statement.node, self.solver.free(statement.code, None, one(atom)))
                given = [call.keywords.get("name", {}), *call.arguments]
                if named := [text for value in given for text in strings(self.solver.force(value))]:
                    return named[:1]
        return []

    def _of_container(
        self, known: Framework, atom: Object, at: Call, around: tuple[Part, ...], depth: int, option: str, key: str = ""
    ) -> Iterator[Given]:
        solver, entries = self.solver, self.solver.entries(atom)
        if handler := solver.force(entries.get("execute") or entries.get(HANDLER, {})):
            stored = {k: solver.force(one(solver.stored(atom, k))) for k in (*names("handler_fields"), *known.asks_if)}
            handler = solver.union(*[stored[key] for key in names("handler_fields")]) or handler
            entries = entries | {flag: stored[flag] for flag in known.asks_if if stored[flag]}
            part = Part("", entries, Call(atom.node, atom.frame) if atom.node else at)
            named = [key] if key else strings(solver.force(entries.get("name", {})))
            for name in named:
                # Where one call made several tools, each function goes with its own name.
                own: Value = {a: c for a, c in handler.items() if type(a) is Closure and a.code.routine.name == name}
                yield Given(name, part.at, own if own and len(named) > 1 else handler, (part, *around))
            if not named and HANDLER in entries and not atom.frame.code.language.has_object_literals:
                self._is_lost = self.has_nameless = True
            return
        if option == "subagents" and atom.shape == "table":
            yield from self.tools_in(known, entries.get("tools", {}), at, around, depth + 1)
            return
        for place, held in list(entries.items()):
            if not isinstance(place, str):
                yield from self.tools_in(known, held, at, around, depth + 1, option)
            elif known.served_as:
                for tool in self.tools_in(known, held, at, around, depth + 1, option):
                    yield tool._replace(name=known.served_as.format(server=place, tool=tool.name))
            else:
                for inner in (a for a in solver.force(held) if type(a) is Object and a.shape == "table"):
                    yield from self._of_container(known, inner, at, around, _DEEPEST, option, place)

    def _registrations(self, known: Framework) -> Iterator[tuple[list[Call], Given]]:
        solver = self.solver
        for statement in (statement for name in known.registers for statement in self.statements(name)):
            node, frame = statement.node, solver.free(statement.code)
            assert isinstance(node, b.Call)
            call = calling.prepare(solver, node, frame)
            base = self.receiver(call)
            if self._is_of(known, node, frame):
                made = solver.union(*[solver.solve(node, f) for f in solver.contexts.variants(statement, frame)])
            elif _may_be_taker(base, node) and statement.code.routine.path in self._files[known.name]:
                if type(node.callee) is b.Call:
                    first = calling.prepare(solver, node.callee, frame)
                    call = Call(node, frame, first.arguments + call.arguments, first.keywords)
                made = as_tool(solver, call)
            else:
                continue
            holders = [atom.call for atom in base if type(atom) is Partial]
            yield from ((holders, tool) for tool in self.tools_in(known, made, call, (), 0))
        for routine in self._program.symbols.all_routines() if known.owns("rmcp") else ():
            if routine.path in self._files[known.name] and routine.path.endswith(".rs"):  # An attribute is no call.
                code = self._program.code(routine)
                if any(chain.rstrip("()") in known.registers for chain in routine.outline.decorators):
                    at = Call(code.body, solver.free(code))
                    yield [], Given(routine.name, at, one(Closure(code, at.frame.outer)))

    def _made_anywhere(self, known: Framework) -> Iterator[Given]:
        """They stand in for a list of tools that could not be followed."""
        solver = self.solver
        for call in (call for name in (*known.wraps, *known.named) for call in self.calls(known, name)):
            yield from self.tools_in(known, solver.solve(call.node, call.frame), call, (), 0)
        for kind in self._program.symbols.types if known.methods else ():
            if not kind.subclasses and kind.path not in self._program.set_aside and tool_methods(kind):
                made = solver.heap.generic(kind)
                yield from self._of_instance(known, made, Call(made.frame.code.body, made.frame), (), 0)


def _may_be_taker(value: Value, call: b.Call) -> bool:
    """Whether it could not be followed, and is named as an agent or a server is."""
    is_vague = all(atom is None or (type(atom) is Data and not atom.chain) for atom in value)
    return is_vague and is_called_on(b.chain(call.callee), "takers")


def is_called_on(chain: str, kind: str) -> bool:
    return not set(words_of(chain.rpartition(".")[0])).isdisjoint(names(kind))


def _adds_to_agent(node: b.Node) -> bool:
    return isinstance(node, b.Call) and any(map(node.keyword, ("tools", "toolsets", "hooks", *names("parts"))))
