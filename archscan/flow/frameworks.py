"""The objects that agent frameworks make, as metrics/models/frameworks.toml describes them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Literal

import msgspec

from archscan.flow import containers, members
from archscan.flow.atoms import HANDLER, Atom, Call, Closure, Data, Entries, Object, Partial, Value, one, strings
from archscan.flow.models import methods, table
from archscan.link.entities import Type
from archscan.model.record import Record

if TYPE_CHECKING:
    from archscan.flow.evaluator import Evaluator
    from archscan.link.analysis import Analysis

Role = Literal["name", "arguments", "call", "state", "context", "proceed", "other"]


class Hook(Record, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Code of the tree that the framework runs before a tool. It refuses by raising, or by a result that says so."""

    # Of the agent, a part or the tool; `$subclass` is the tree's own toolset. For a dispatcher, the calls that take it.
    options: tuple[str, ...]
    given: tuple[Role, ...]  # Its parameters.
    methods: tuple[str, ...] = ()  # Where the option holds objects.
    key: str = ""  # Where the option holds a table.
    event: str = ""  # Where it is registered for a kind of event.
    wraps_call: bool = False  # The tool runs only if it goes on with the call.
    refuses_by_result: bool = False  # Any result takes the place of the tool's.
    refuses_by_messages: bool = False  # It answers the refused calls, or takes them out of the reply.
    answers_flag: bool = False  # It stands in for the framework's own question.


class Framework(Record, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: str
    packages: tuple[str, ...]
    wraps: tuple[str, ...] = ()  # Calls and decorators that make a tool.
    named: dict[str, str] = {}  # Those whose tool has a name of the framework's.
    registers: tuple[str, ...] = ()  # Those that also give it to the object that they are called on.
    methods: tuple[str, ...] = ()  # What runs a subclass of its tool class.
    agents: tuple[str, ...] = ()  # Calls that are given tools, and run them for a model.
    graphs: tuple[str, ...] = ()
    tool_nodes: tuple[str, ...] = ()  # The agents that only run calls which an earlier node of a graph got.
    parts: tuple[str, ...] = ()  # Calls that hold tools, agents or options, or that pass on their receiver.
    asking_parts: tuple[str, ...] = ()  # Those that ask about every tool, unless a flag says which.
    prefixes: tuple[str, ...] = ()  # The parts that put their `prefix` before each tool's name.
    delegates: tuple[str, ...] = ()  # Calls that make a tool of an agent.
    positions: dict[str, tuple[str, ...]] = {}  # The names of a call's first arguments.
    own_tools: dict[str, dict[str, str]] = {}  # For each thing that it ships, the tools and their effects.
    named_tools: dict[str, str] = {}  # Those that are offered by name.
    served_as: str = ""  # The name under which the model sees a server's tool.
    asks_if: tuple[str, ...] = ()  # Options that pause the run: a flag, a function, or a table by tool.
    flag_given: tuple[Role, ...] = ()  # The parameters of such a function.
    exempts: tuple[str, ...] = ()  # Options that list the tools which are not asked about.
    exempting_modes: dict[str, tuple[str, ...]] = {}
    pauses: tuple[str, ...] = ()  # Calls that pause the run, and give the answer.
    answers: tuple[str, ...] = ()  # Fields of a tool's context that hold the answer.
    paused: tuple[str, ...] = ()  # Names by which the tree sees that a run is paused.
    approves: tuple[str, ...] = ()  # Calls, keys and tables by which it then answers.
    hooks: tuple[Hook, ...] = ()
    dispatchers: tuple[Hook, ...] = ()  # Handlers that get every call, and tell the tools apart themselves.

    def owns(self, chain: str) -> bool:
        return any(chain.startswith(name) and chain[len(name) :][:1] in "./(" for name in self.packages)


@cache
def frameworks() -> tuple[Framework, ...]:
    return tuple(msgspec.convert(table("frameworks")["framework"], list[Framework]))


def names(kind: str) -> list[str]:
    found: list[str] = table("frameworks")["keys"][kind]
    return found


@lru_cache(maxsize=20_000)
def framework_of(chain: str) -> Framework | None:
    return next((known for known in frameworks() if known.owns(chain)), None)


def imported_by(analysis: Analysis) -> Iterator[tuple[str, Framework]]:
    for path, pairs in analysis.symbols.imports.of_file.items():
        chains = (f"{found.external}.{imported.name}" for imported, found in pairs if found.external)
        yield from ((path, known) for known in map(framework_of, chains) if known)


def running_the_loop(analysis: Analysis) -> Framework | None:
    """The framework whose agent the tree makes or runs."""
    for path, known in imported_by(analysis):
        chains = (chain for function in analysis.facts[path].functions for chain, _ in function.calls)
        if not known.dispatchers and any(last_link(chain) in known.agents for chain in chains):
            return known
    return None


def last_link(chain: str) -> str:
    return chain.rpartition(".")[2].removesuffix("[]")


def made_by(atom: Atom) -> tuple[Framework, str] | None:
    """For an agent, a graph or a part, the name of the call that made it. Its `call` tells it from others."""
    held = next(iter(atom.callee), None) if type(atom) is Partial else None
    if type(held) is Data and held.chain.endswith("()") and (framework := framework_of(held.chain)):
        return framework, last_link(held.chain[:-2])
    return None


def modelled(flow: Evaluator, chain: str, call: Call) -> Value | None:
    known, name = framework_of(chain), last_link(chain)
    if not known:
        return None
    if name in (*known.wraps, *known.named, *known.registers):
        return as_tool(flow, call, known.named.get(name)) or one(flow.partial_of(one(Data(0, chain)), call))
    is_kept = name in (*known.agents, *known.graphs, *known.parts, *known.asking_parts, *known.delegates)
    return one(flow.partial_of(one(Data(0, chain + "()")), call)) if is_kept and name not in names("runs") else None


def as_tool(flow: Evaluator, call: Call, usual_name: str | None = None) -> Value:
    """A table of the tool's options, with its name and handler. Nothing for a decorator that has no function yet."""
    options: Entries = dict(call.keywords.items())
    texts: list[str] = []
    for given in map(flow.force, call.arguments):
        texts += [text for text in strings(given) if " " not in text]  # A description is no name.
        if code := {atom: c for atom, c in given.items() if is_code(atom)}:
            options[HANDLER] = code
        elif any(type(atom) is Object and atom.shape == "table" for atom in given):
            options = containers.as_entries(flow, given, call) | options
        for begun in (atom.call for atom in given if type(atom) is Partial and not is_code(atom)):
            texts += strings(flow.force(begun.argument(0, *names("name"))))
    handler = options.get(HANDLER) or flow.union(*[options.get(key, {}) for key in names("handler")])
    if not handler:
        return {}
    name = next((options[key] for key in names("name") if key in options), None)
    if not name and not texts and len(call.arguments) > 1 and Data in map(type, flow.force(call.arguments[0])):
        name = call.arguments[0]  # It is given one, which was not followed.
    if not name and (texts or usual_name):
        name = one(texts[0] if texts else usual_name)
    fields: Entries = {HANDLER: handler}
    fields.update([*((key, handler) for key in names("handler_fields")), *options.items()])
    is_keyed = call.frame.code.language.has_object_literals  # There, a tool goes by its key in a table.
    fields["name"] = name or (one(None) if is_keyed else members.attribute(flow, handler, "__name__", call))
    return flow.container("table", call, fields.copy, (HANDLER, *handler))


def is_code(atom: Atom) -> bool:
    return type(atom) is Closure or (type(atom) is Partial and Data not in map(type, atom.callee))


def tool_methods(kind: Type) -> list[str]:
    """The methods by which a framework runs a subclass of its tool class."""
    bases = filter(None, (framework_of(base) for ancestor in kind.lineage() for base in ancestor.external_bases))
    return [name for known in bases for name in known.methods if kind.method(name)]


def run_tool(flow: Evaluator, holder: Atom, name: str, call: Call) -> Value | None:
    """`tool.invoke(arguments)` on such a subclass."""
    kind = holder.kind if type(holder) is Object and name in methods("runs_handler") else None
    own = tool_methods(kind) if kind else []
    return flow.call_method(one(holder), own[0], Call(call.node, call.frame, rest=call.argument(0))) if own else None
