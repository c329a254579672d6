"""Finds the code that puts tools into a registry, and follows it to see what it puts there."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property, partial
from operator import itemgetter

from archscan.link.entities import Routine, Type
from archscan.measure.gates.candidates import Candidates, is_tool_name, site_of
from archscan.measure.gates.follow import values as v
from archscan.measure.gates.follow.flow import Candidate
from archscan.measure.gates.follow.interpreter import Interpreter
from archscan.measure.gates.vocabulary import last_name, listed, names, says
from archscan.model import body as b
from archscan.model.evidence import Site
from archscan.model.facts import LITERAL, Binding

_LONGEST_STORER = 40  # Lines of code.
_LONGEST_WRAPPER = 15
_CHAIN = itemgetter(0)


def _builds_tool(name: str) -> bool:
    """`Tool`, `ToolSpec` or `make_tool`, but not `ToolResult` or `run_tool`."""
    if "ool" not in name:
        return False
    before, after = "|".join(listed("names", "before_tool")), "|".join(listed("names", "after_tool"))
    return re.fullmatch(rf"(?i)_?(({before})_?)*tool_?({after})?", name) is not None


def _tables_of_tools(call: b.Call) -> list[b.Node]:
    """As in `generateText({ tools: { read, write } })`."""
    options = (pair for argument in call.arguments if isinstance(argument, b.Table) for pair in argument.pairs)
    return [pair.value for pair in options if isinstance(pair.key, b.Const) and pair.key.value == "tools"]


def _container_name(chain: str) -> str:
    return last_name(chain.removesuffix("[]")).lstrip("_")


class Registrations:
    def __init__(
        self, machine: Interpreter, candidates: Candidates, containers: Collection[str], *, takes_any: bool
    ) -> None:
        """`containers` are the chains in which the dispatchers look the chosen name up.

        With `takes_any`, any container may be what those are filled from.
        """
        self._machine = machine
        self._candidates = candidates
        self._analysis = machine.analysis
        self._routines = self._analysis.symbols.all_routines()
        self._containers = set(map(_container_name, containers))
        self._takes_any = takes_any

    def tools(self) -> Iterator[Candidate]:
        for routine in self._routines:
            for chain in routine.outline.decorators:
                is_named = says(chain, "tool") and not says(chain, "displaying")
                if routine.parent and (is_named or self._stores(routine.parent, chain.removesuffix("()"))):
                    yield from self._decorated(routine, routine.parent, chain)
        for kind in self._analysis.symbols.types:
            if any(self._stores(kind.parent, chain.removesuffix("()")) for chain in kind.outline.decorators):
                decorate = partial(self._decorate_class, kind)
                yield from self._stored_by(kind.parent, decorate, site_of(kind), is_about_tools=False)
        for scope in filter(self._may_register, self._routines):
            body = self._analysis.body(scope)
            for node, is_about_tools in self._registering(scope, body.statements if body else ()):
                yield from self._registered(scope, node, is_about_tools)
        for hook in self._analysis.symbols.methods_named.get("__init_subclass__", ()):
            # In a small harness, subclasses that enrol themselves and have an entry point are its tools.
            is_small = self._machine.spine.is_short
            for kind in hook.owner.descendants() if hook.owner and (is_small or hook in self._storers) else ():
                bound = v.Function(hook, receiver=v.Class(kind))
                define = partial(self._machine.follow, bound, [], self._class_keywords(kind))
                enrols = is_small and not says(" ".join(owner.name for owner in kind.lineage()), "not_a_tool")
                yield from self._stored_by(kind.parent, define, site_of(kind), is_about_tools=enrols)

    def _class_keywords(self, kind: Type) -> dict[str, v.Value]:
        """The constants in `class Put(Tool, name="put")`."""
        source = (self._analysis.source(kind.path) or b"")[kind.outline.start : kind.outline.end]
        header = source.partition(b"):")[0].decode(errors="replace")
        found = re.findall(r"""(\w+)\s*=\s*(?:["']([^"']*)["']|(True|False))""", header)
        return {key: v.Const(flag == "True" if flag else text) for key, text, flag in found}

    @cached_property
    def called_names(self) -> set[str]:
        return set(map(last_name, self._analysis.symbols.called_chains))

    @cached_property
    def _storing_chains(self) -> set[str]:
        storing = tuple(f".{name}" for name in names("storing"))
        chains = (chain for chain in self._analysis.symbols.called_chains if f".{chain}".endswith(storing))
        return {chain for chain in chains if self._is_registry(chain.rpartition(".")[0])}

    def _is_registry(self, chain: str) -> bool:
        name = _container_name(chain)
        is_plausible = self._takes_any and bool(name) and not says(name, "not_a_tool")
        return is_plausible or name in self._containers or name.lower() in names("registries")

    def _may_be_registry(self, chain: str) -> bool:
        return says(chain, "tool") or self._is_registry(chain)

    @cached_property
    def _storers(self) -> set[Routine]:
        """Functions that put their argument into a registry, and the short ones that wrap them."""
        direct = [routine for routine in self._routines if self._writes_registry(routine)]
        direct += [routine.parent for routine in direct if routine.parent and routine.parent.index]
        callers = (edge.caller for routine in direct for edge in self._analysis.calls.callers(routine))
        wrappers = [r for r in callers if r.index and r.outline.parameters and r.outline.loc < _LONGEST_WRAPPER]
        return {
            *direct,
            *wrappers,
            *(routine.parent for routine in wrappers if routine.parent and routine.parent.index),
        }

    def _writes_registry(self, routine: Routine) -> bool:
        outline = routine.outline
        if not routine.index or outline.loc >= _LONGEST_STORER or not (outline.parameters or outline.receiver):
            return False
        written = [binding.target for binding in outline.bindings if binding.target[-2:] == "[]"]
        return not self._storing_chains.isdisjoint(map(_CHAIN, outline.calls)) or any(map(self._is_registry, written))

    @cached_property
    def _storer_names(self) -> set[str]:
        return {routine.name for routine in self._storers}

    def _stores(self, scope: Routine, chain: str) -> bool:
        is_named = last_name(chain) in self._storer_names
        return is_named and not self._storers.isdisjoint(self._analysis.calls.resolve(scope, chain).targets)

    def _adds_tool(self, scope: Routine, chain: str) -> bool:
        holder, _, name = chain.rpartition(".")
        is_plain_store = name in names("storing") and self._is_registry(holder)
        return is_plain_store or name in names("adding_tool") or self._stores(scope, chain)

    @cached_property
    def _registering_chains(self) -> set[str]:
        wanted = {*filter(_builds_tool, self.called_names), *names("adding_tool"), *self._storer_names}
        wanted |= names("taking_tools")
        return self._storing_chains | {c for c in self._analysis.symbols.called_chains if last_name(c) in wanted}

    def _may_register(self, scope: Routine) -> bool:
        """From the outline alone, so that few bodies are built."""
        if scope in self._machine.dispatching and not self._machine.spine.is_short:
            return False
        if scope.index and scope in self._machine.reach.readers and self._machine.reach.is_provider(scope):
            return False
        for chain in self._registering_chains.intersection(map(_CHAIN, scope.outline.calls)):
            name = last_name(chain)
            if _builds_tool(name) or name in names("taking_tools") or self._adds_tool(scope, chain):
                return True
        is_setup = not scope.index or scope.name in self._analysis.calls.constructor_names or says(scope.name, "tool")
        is_setup = is_setup or self._machine.spine.is_short
        return is_setup and any(self._fills_registry(scope, binding) for binding in scope.outline.bindings)

    def _fills_registry(self, scope: Routine, binding: Binding) -> bool:
        if binding.target.endswith("[]"):
            return self._may_be_registry(binding.target)
        is_table = not scope.index and binding.value == LITERAL and binding.constant is None
        return is_table and self._may_be_registry(f"{binding.annotation}.{binding.target}") and self._holds_code(scope)

    def _holds_code(self, top: Routine) -> bool:
        hands_on = any(not edge.exact for edge in self._analysis.calls.callees(top))
        routines = self._analysis.symbols.routines[top.path]
        return hands_on or any(not routine.owner and routine.name in names("entry_points") for routine in routines)

    def _registering(self, scope: Routine, statements: Iterable[b.Node]) -> Iterator[tuple[b.Node, bool]]:
        """The nodes worth following, each with whether its own value is known to be about tools."""
        for node in statements:
            if isinstance(node, b.Loop) and node.source and any(self._registering(scope, node.statements)):
                yield node, False
            elif isinstance(node, b.If):
                yield from self._registering(scope, [*node.branches, *node.otherwise])
            elif isinstance(node, b.Branch | b.Try | b.With | b.Loop):
                yield from self._registering(scope, node.statements)
            elif isinstance(node, b.Assign) and self._assigns_registry(node):
                yield (node, False) if isinstance(node.targets[0], b.Index) else (node.value, True)
            else:
                for call in (inner for inner in b.walk(node) if isinstance(inner, b.Call)):
                    chain = b.chain(call.callee)
                    if _builds_tool(last_name(chain)):
                        yield call, True
                    elif last_name(chain) in names("taking_tools"):
                        yield from ((table, True) for table in _tables_of_tools(call))
                    elif self._adds_tool(scope, chain):
                        yield from ((call, False), (b.Items(call.line, call.arguments), True))

    def _assigns_registry(self, node: b.Assign) -> bool:
        fills = isinstance(node.targets[0], b.Index) or isinstance(node.value, b.Table | b.Items | b.Comprehension)
        return fills and self._may_be_registry(b.chain(node.targets[0]))

    def _stored_by(
        self, scope: Routine, step: Callable[[], v.Value], site: Site, *, is_about_tools: bool
    ) -> list[Candidate]:
        """The tools that a step puts into a registry or, if it is about tools, gives back."""
        result, stores = self._machine.register(scope, step)
        held = [
            (v.text_of(key), value) for chain, key, value in stores if is_about_tools or self._may_be_registry(chain)
        ]
        found = list(filter(None, (self._candidates.read(name, value, site) for name, value in held)))
        return found or list(self._candidates.within(result, site) if is_about_tools else ())

    def _registered(self, scope: Routine, node: b.Node, is_about_tools: bool) -> list[Candidate]:
        site = scope.site("", node.line)
        found = self._stored_by(scope, partial(self._follow, node), site, is_about_tools=is_about_tools)
        if found or not is_about_tools or not isinstance(node, b.Call):
            return found
        # A library's constructor: all that is known is a name and a function among its arguments.
        is_ours = self._analysis.calls.resolve(scope, b.chain(node.callee)).certainty in ("exact", "guessed")
        given = b.Items(node.line, (*node.arguments, *(pair.value for pair in node.keywords)))
        return [] if is_ours else self._registered(scope, given, is_about_tools)

    def _follow(self, node: b.Node) -> v.Value:
        if not isinstance(node, b.Loop):
            return self._machine.evaluate(node)
        self._machine.execute([node])
        return v.UNKNOWN

    def _decorated(self, routine: Routine, scope: Routine, chain: str) -> Iterator[Candidate]:
        plain = v.Function(routine, receiver=v.Object(routine.owner, {}) if routine.owner else None)
        decorate, site = partial(self._machine.decorate, plain), routine.site("")
        if found := self._stored_by(scope, decorate, site, is_about_tools=says(chain, "tool")):
            yield from (tool._replace(site=site) for tool in found)
        elif last_name(chain.removesuffix("()")) in names("tool_decorators"):
            entry = self._machine.aside(scope, decorate)
            if isinstance(entry, v.Function):
                declared = self._declared(routine, chain)
                entry.attributes.update(declared | entry.attributes)
                texts = (v.text_of(declared.get(key)) or "" for key in ("name", "name_override"))
                yield Candidate(next(filter(is_tool_name, texts), routine.name), site, entry, entry)

    def _decorate_class(self, kind: Type) -> v.Value:
        parsed = self._analysis.parsed(kind.path)
        body = parsed.class_body(kind.outline) if parsed else None
        for node in reversed(body.decorators) if body else ():
            self._machine.call(self._machine.evaluate(node), [v.Class(kind)], {})
        return v.UNKNOWN

    def _declared(self, routine: Routine, chain: str) -> dict[str, v.Value]:
        """The constants given to a framework's decorator, which are all that is known of the tool."""
        body = self._analysis.body(routine)
        call = next((node for node in (body.decorators if body else ()) if b.chain(node) == chain), None)
        if not isinstance(call, b.Call):
            return {}
        given = dict(zip(["name"], call.arguments, strict=False))
        given |= {str(pair.key.value): pair.value for pair in call.keywords if isinstance(pair.key, b.Const)}
        return {key: v.Const(node.value) for key, node in given.items() if isinstance(node, b.Const)}
