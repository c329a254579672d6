"""A rough picture of a tree for following plain data: who calls whom with what, and what the names suggest.

It rests on the call graph, so it needs no solver and works where no loop or tool was recognised.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from archscan.flow.callgraph import calls_of
from archscan.flow.code import Binding, last_name
from archscan.flow.models import table, words_of
from archscan.flow.program import Program, receiver_of
from archscan.link.analysis import Analysis
from archscan.link.entities import Routine
from archscan.model import body as b

_CONVERSES = re.compile(rb"essages|[rR]ole|[cC]onversation|okens").search
_MOST_TARGETS = 3
_MOST_CALLERS = 6


@cache
def _known(section: str, kind: str) -> frozenset[str]:
    return frozenset(table("origins")[section][kind])


@lru_cache(maxsize=100_000)
def is_named(name: str, kind: str) -> bool:
    return " ".join(words_of(name)) in _known("names", kind)


@lru_cache(maxsize=100_000)
def ends_as(name: str, kind: str) -> bool:
    return not _known("ends", kind).isdisjoint(words_of(name)[-1:])


@lru_cache(maxsize=100_000)
def mentions(text: str, kind: str) -> bool:
    return not _known("words", kind).isdisjoint(words_of(text))


def names_history(name: str) -> bool:
    return ends_as(name, "history") and not mentions(name, "other_history") and not name.isupper()


def key_of(node: b.Node | None) -> str:
    """The name of a variable, a field, a constant key or an entry."""
    if isinstance(node, b.Index | b.Pair):
        node = node.index if type(node) is b.Index else node.key  # type: ignore[union-attr]
        return node.value if type(node) is b.Const and isinstance(node.value, str) else ""
    return last_name(node)


def pairs_of(node: b.Node) -> tuple[b.Pair, ...]:
    return node.pairs if type(node) is b.Table else node.keywords if type(node) is b.Call else ()


def role_of(node: b.Node) -> str | None:
    """Who speaks, if the node makes a message: `tool` for any tool's result, and empty if that is not known."""
    pairs = {key_of(pair).lower(): pair for pair in pairs_of(node)}
    kinds = [pair.value for key, pair in pairs.items() if key in ("role", "type")]
    said = [str(kind.value) if type(kind) is b.Const else last_name(kind) for kind in kinds]
    maker = last_name(node.callee) if type(node) is b.Call else ""
    family = last_name(node.callee.base) if type(node) is b.Call and type(node.callee) is b.Attribute else ""
    if any(is_named(text, "result_kinds") for text in (*said, maker) if text != "function" or "role" in pairs):
        return "tool" if maker not in ("tool", "Tool") else None
    if any(is_named(key_of(pair), "result_keys") for pair in pairs.values()):
        return "tool"
    if "role" in pairs or (maker[:1].isupper() and any(ends_as(name, "message") for name in (maker, family))):
        return " ".join(words_of(" ".join((*said, maker))))
    return None


class CallSite(NamedTuple):
    routine: Routine
    node: b.Call
    skipped: int = 0  # The arguments before the callee's own, as in `to_thread(f, x)`.

    def parameters(self, callee: Routine) -> Iterator[tuple[str, b.Node]]:
        names = [parameter.name for parameter in callee.outline.parameters]
        yield from zip(names, self.node.arguments[self.skipped :], strict=False)
        for pair in self.node.keywords:
            yield from ((name, pair.value) for name in names if pair.key is None or key_of(pair) == name)


class Scope:
    """One function with its lambdas, indexed both ways."""

    def __init__(self, program: Program, routine: Routine) -> None:
        self.code = program.code(routine)
        self.receiver = receiver_of(routine)
        self.indexes = [code.index for code in self.code.family]

    @cached_property
    def parents(self) -> dict[int, b.Node]:
        return self._layout[0]

    @cached_property
    def mentions(self) -> dict[str, list[b.Node]]:
        """Of variables, and of fields after a dot."""
        return self._layout[1]

    @cached_property
    def _layout(self) -> tuple[dict[int, b.Node], dict[str, list[b.Node]]]:
        parents: dict[int, b.Node] = {}
        named: dict[str, list[b.Node]] = defaultdict(list)
        nodes: list[b.Node] = [self.code.body]
        for node in nodes:
            if type(node) is b.Name:
                named[node.name].append(node)
            elif type(node) is not b.Const:
                first = len(nodes)
                b.push_parts(node, nodes)
                for part in nodes[first:]:
                    parents[id(part)] = node
                if type(node) is b.Attribute:
                    named["." + node.name].append(node)
        return parents, named

    def lambda_around(self, start: b.Node) -> b.Lambda | None:
        node = start if len(self.indexes) > 1 else None
        while node and type(node) is not b.Lambda:
            node = self.parents.get(id(node))
        return node if type(node) is b.Lambda else None

    def is_tool(self, function: b.Lambda) -> bool:
        """Whether it is an entry of a table of tools."""
        routine = self.code.routine
        return type(self.parents.get(id(function))) is b.Pair and (not routine.index or mentions(repr(routine), "tool"))

    def reaching(self, read: b.Name) -> Iterable[Binding]:
        found = next((index.reaching[id(read)] for index in self.indexes if id(read) in index.reaching), None)
        return found or self.code.index.bindings.get(read.name, ())

    def is_own_field(self, node: b.Node) -> bool:
        return type(node) is b.Attribute and type(node.base) is b.Name and node.base.name in (self.receiver, "self")


class Sketch:
    def __init__(self, program: Program) -> None:
        self.program = program
        self._calls = calls_of(program.analysis)
        self.handlers: dict[Routine, bool] = {}  # Whoever knows the tools may fill this in.
        self._converses: dict[str, bool] = {}
        self._scopes: dict[Routine, Scope] = {}
        self._callers: dict[Routine, list[CallSite]] = {}
        self._targets: dict[int, tuple[Routine, ...]] = {}

    def scope(self, routine: Routine) -> Scope:
        if routine not in self._scopes:
            self._scopes[routine] = Scope(self.program, routine)
        return self._scopes[routine]

    def targets(self, call: b.Call, routine: Routine) -> tuple[Routine, ...]:
        """The tree's functions that a call may run, without constructors; none where there are many."""
        if id(call) not in self._targets:
            is_known = last_name(call.callee) in self.program.function_names
            found = self._calls.resolve(routine, b.chain(call.callee))[1] if is_known else ()
            plain = tuple(target for target in found if not self._constructs(target))
            self._targets[id(call)] = plain if len(plain) <= _MOST_TARGETS else ()
        return self._targets[id(call)]

    def _constructs(self, routine: Routine) -> bool:
        return routine.name == self.program.analysis.language(routine.path).constructor

    def callers(self, routine: Routine) -> list[CallSite]:
        if routine not in self._callers:
            users = dict.fromkeys(edge.caller for edge in self._calls.callers(routine) if edge.caller is not routine)
            # Where many call it, those among the tools tell most.
            nearest = sorted(users, key=lambda user: not mentions(user.path, "tool"))[:_MOST_CALLERS]
            self._callers[routine] = [site for user in nearest for site in self._sites(user, routine)]
        return self._callers[routine]

    def _sites(self, caller: Routine, routine: Routine) -> Iterator[CallSite]:
        name = routine.owner.name if routine.owner and self._constructs(routine) else routine.name
        lines = {edge.line for edge in self._calls.callers(routine) if edge.caller is caller and edge.exact}
        calls = [s.node for index in self.scope(caller).indexes for s in index.all_calls() if type(s.node) is b.Call]
        named = [call for call in calls if last_name(call.callee) == name]
        # It may have been imported under another name.
        for call in named or (call for call in calls if call.line in lines and type(call.callee) is b.Name):
            yield CallSite(caller, call)
        for call in calls:
            if is_named(last_name(call.callee), "runs_argument"):
                yield from (
                    CallSite(caller, call, at) for at, n in enumerate(call.arguments, 1) if last_name(n) == name
                )

    def is_handler(self, routine: Routine) -> bool:
        """Whether the model calls it as a tool, or it runs such calls."""
        if routine not in self.handlers:
            self.handlers[routine] = bool(routine.index) and self._looks_like_handler(routine)
        return self.handlers[routine]

    def _looks_like_handler(self, routine: Routine) -> bool:
        outline, owner = routine.outline, routine.owner
        if is_named(routine.name, "runs_tool") or any(mentions(chain, "tool") for chain in outline.decorators):
            return True
        if is_named(routine.name, "tool_entries"):
            around = (routine.path, outline.qualname, *(owner.outline.bases if owner else ()))
            return any(mentions(text, "tool") for text in around)
        # Among the tools, a function that is handed on and never called is in some table of them.
        is_handed_on = bool(self.program.passing(routine.name)) and not self.program.calling(routine.name)
        users = self.program.passing(routine.name) if is_handed_on else ()
        tables = (bound.target for user in users for bound in user.outline.bindings if bound.value == routine.name)
        return is_handed_on and any(mentions(text, "tool") for text in (routine.path, *tables))

    def is_history(self, node: b.Node, routine: Routine) -> bool:
        """For what is named like it. In a file that never speaks of messages, `history` is one of something else."""
        if words_of(key_of(node))[-1:] != ("history",) or mentions(key_of(node), "conversation"):
            return True
        if routine.path not in self._converses:
            self._converses[routine.path] = _CONVERSES(self.program.analysis.source(routine.path) or b"") is not None
        return self._converses[routine.path]

    def acts(self, routine: Routine, besides: Collection[str] = ()) -> bool:
        """Whether it is a tool, runs one, or starts a process or writes a file by a call not named in `besides`."""
        if self.is_handler(routine) or any(self.is_handler(edge.target) for edge in self._calls.callees(routine)):
            return True
        calls = (chain for chain, _ in routine.outline.calls if chain not in besides)
        return any(is_named(chain.rpartition(".")[2], "acts") for chain in calls)

    def is_request(self, call: b.Call, routine: Routine) -> bool:
        callee = call.callee
        if type(callee) is b.Attribute and is_named(last_name(callee.base), "request_apis"):
            return is_named(callee.name, "request_methods")
        if is_named(last_name(callee), "asks_model"):
            return not mentions(b.chain(callee), "tool")
        return any(target in self.program.requesters for target in self.targets(call, routine))


def sketch_of(analysis: Analysis) -> Sketch:
    """For `analysis.shared`."""
    return Sketch(analysis.shared(Program))
