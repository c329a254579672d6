"""Finds the tools that a harness offers, however it registers them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial

from archscan.link.entities import Routine, Type
from archscan.measure.gates import values as v
from archscan.measure.gates.flow import Candidate, Run
from archscan.measure.gates.interpreter import Interpreter
from archscan.measure.gates.machine import SPREAD
from archscan.measure.gates.vocabulary import last_name, listed, names, says
from archscan.model import body as b
from archscan.model.evidence import Site

_TOOL_NAME = re.compile(r"[A-Za-z][\w.-]{0,63}").fullmatch
_CONFIG_FILES = (".yaml", ".yml", ".toml", ".json")
_LARGEST_CONFIG = 50_000


class Catalogue:
    def __init__(self, machine: Interpreter, probes: Sequence[Run]) -> None:
        self._machine = machine
        self._analysis = machine.analysis
        self._probes = probes
        self._containers = {_container_name(chain) for probe in probes for chain in probe.containers}
        self._members = [name for probe in probes for name in sorted(probe.members) if name.isidentifier()]

    def tools(self) -> list[Candidate]:
        found: dict[str, Candidate] = {}
        sources = (
            self._from_tables(),
            self._from_decorators(),
            self._from_registrations(),
            self._from_subclass_hooks(),
            self._from_classes(found),
        )
        for source in (*sources, self._from_branches(found)):
            for tool in source:
                if _TOOL_NAME(tool.name):
                    found.setdefault(tool.name, tool)
        return sorted(found.values(), key=lambda tool: tool.name)

    def _candidate(self, name: str | None, value: v.Value, site: Site) -> Candidate | None:
        """A tool, if the value has both a name and code."""
        machine, scope = self._machine, self._analysis.symbols.routines[site.path][0]
        is_class = isinstance(value, v.Class)
        if isinstance(value, v.Class):
            value = self._instance(value.type)
        if isinstance(value, v.Object):
            value = v.Object(value.type, value.fields, built=True, fresh=True)
        entry = machine.aside(scope, partial(self._entry, value))
        name = name or v.text_of(machine.aside(scope, partial(self._name, value)))
        if not name or not isinstance(entry, v.Function | v.Partial | v.Class):
            return None
        code = entry.callee if isinstance(entry, v.Partial) else entry
        if isinstance(code, v.Function) and not code.literal and not code.closure and not _is_inherited(code, value):
            site = code.routine.site("")
        elif isinstance(value, v.Object) and not value.fields.keys() & names("entry_points"):
            site = Site(value.type.path, value.type.outline.line, "", "")
        return Candidate(name, site, value, entry, is_class)

    def _instance(self, kind: Type) -> v.Value:
        self._machine.stores = []
        built = self._machine.aside(kind.parent, partial(self._construct, kind), stores=True)
        self._machine.stores = None
        return built if isinstance(built, v.Object) else v.Object(kind, {}, built=True, fresh=True)

    def _construct(self, kind: Type) -> v.Value:
        has_constructor = self._analysis.calls.constructor(kind) is not None
        return self._machine.construct(kind, [], {SPREAD: v.UNKNOWN} if has_constructor else {})

    def _entry(self, value: v.Value) -> v.Value:
        if isinstance(value, v.Function | v.Partial):
            return value
        if not isinstance(value, v.Object | v.Table | v.Items):
            return v.UNKNOWN
        held = (
            value.items
            if isinstance(value, v.Items)
            else (value.fields if isinstance(value, v.Object) else value.entries)
        )
        keys = [*listed("names", "entry_points"), *self._members]
        fields = (
            [held[key] for key in keys if key in held] + list(held.values()) if isinstance(held, dict) else list(held)
        )
        stored = next((field for field in fields if isinstance(field, v.Function | v.Partial)), None)
        if stored is not None and (not isinstance(value, v.Object) or not self._own_method(value.type, keys, own=True)):
            return stored
        method = self._own_method(value.type, keys) if isinstance(value, v.Object) else None
        return self._machine.member(value, method) if method else v.UNKNOWN

    def _own_method(self, kind: Type, keys: Iterable[str], *, own: bool = False) -> str | None:
        """The entry point that the most specific class defines, so that a template method is not taken for it."""
        if own and not kind.bases:
            return None
        return next((key for owner in kind.lineage() for key in keys if key in owner.methods), None)

    def _name(self, value: v.Value) -> v.Value:
        if isinstance(value, v.Items):
            return value.items[0] if value.items else v.UNKNOWN
        for field in (*listed("names", "name_fields"), "Info", "definition", "spec", "schema", "function"):
            if isinstance(value, v.Object) and field not in value.fields and not self._declares(value.type, field):
                continue
            found = self._machine.member(value, field)
            found = self._machine.call(found, [], {}) if isinstance(found, v.Function) and found.receiver else found
            found = self._name(found) if isinstance(found, v.Table | v.Object) and found is not value else found
            if v.text_of(found):
                return found
        return v.UNKNOWN

    def _declares(self, kind: Type, name: str) -> bool:
        return any(name in owner.methods or name in self._analysis.inference.fields(owner) for owner in kind.lineage())

    def _from_tables(self) -> Iterator[Candidate]:
        """What the dispatchers look the name up in, where that could be worked out."""
        for probe in self._probes:
            for name, value, site in probe.found:
                if value is not None and (tool := self._candidate(name, value, site)):
                    yield tool
                elif value is not None and probe.names_methods:
                    texts = (v.text_of(leaf) or "" for leaf in v.leaves([value]))
                    methods = [
                        method for text in texts for method in self._analysis.symbols.methods_named.get(text, ())
                    ]
                    yield from (Candidate(name, method.site(""), value, v.Function(method)) for method in methods[:1])

    def _from_branches(self, known: dict[str, Candidate]) -> Iterator[Candidate]:
        """Names that a dispatcher's own branches serve."""
        arms = {place for probe in self._probes for place in probe.branches}
        compared = {
            name: site
            for probe in self._probes
            for name, value, site in probe.found
            if value is None and (site.path, site.line) in arms
        }
        has_registry = bool(known)
        for name, site in compared.items():
            if not has_registry or self._has_schema(name):
                yield Candidate(name, site)

    def _has_schema(self, name: str) -> bool:
        spelled = re.compile(rb"""name["']?\s*[:=]\s*["']%s["']""" % re.escape(name).encode())
        paths = {routine.path for routine in self._machine.dispatching} | {
            p for p in self._analysis.facts if says(p.rpartition("/")[2], "tool")
        }
        return any(spelled.search(self._analysis.source(path) or b"") for path in sorted(paths)[:40])

    def _is_registry(self, chain: str) -> bool:
        return says(chain, "tool") or _container_name(chain) in self._containers

    def _stored_by(self, scope: Routine, compute: partial[v.Value], site: Site, *, trusted: bool) -> list[Candidate]:
        """The tools that an expression puts into a registry or, if it is trusted to be about tools, gives back."""
        stores = self._machine.stores = []
        result = self._machine.aside(scope, compute, stores=True)
        self._machine.stores = None
        held = [(v.text_of(key), value) for chain, key, value in stores if trusted or self._is_registry(chain)]
        found = [
            tool
            for name, value in held
            if (name or not isinstance(value, v.Table) or "name" in value.entries)
            and (tool := self._candidate(name, value, site))
        ]
        if found or not trusted:
            return found
        # A library's constructor: all that is known is a name and a function among its arguments.
        given = compute.args[0] if compute.args else None
        if isinstance(result, v.Unknown) and isinstance(given, b.Call):
            parts = b.Items(given.line, (*given.arguments, *(pair.value for pair in given.keywords)))
            result = self._machine.aside(scope, partial(self._follow, parts))
        return list(self._within(result, site))

    def _within(self, value: v.Value, site: Site, depth: int = 2) -> Iterator[Candidate]:
        if isinstance(value, v.Object | v.Table | v.Items) and (tool := self._candidate(None, value, site)):
            yield tool
        elif isinstance(value, v.Table) and not value.entries.keys() & names("entry_points"):
            yield from filter(
                None, (self._candidate(key, held, site) for key, held in value.entries.items() if isinstance(key, str))
            )
        elif isinstance(value, v.Items) and depth:
            for item in value.items if all(isinstance(i, v.Function) for i in value.items) else ():
                yield from filter(None, [self._candidate(None, item, site)])
            for item in value.items:
                yield from self._within(item, site, depth - 1)

    def _from_decorators(self) -> Iterator[Candidate]:
        for routine in self._analysis.symbols.all_routines():
            for chain in routine.outline.decorators:
                if routine.parent and (
                    says(chain, "tool") or self._registers(routine.parent, chain.removesuffix("()"))
                ):
                    yield from self._decorated(routine, routine.parent, chain)

    def _registers(self, scope: Routine, chain: str) -> bool:
        """Whether the callee, or a function inside it, adds to a container of tools."""
        return last_name(chain) in self._storer_names and any(
            target in self._storers for target in self._analysis.calls.resolve(scope, chain).targets
        )

    @cached_property
    def _storers(self) -> set[Routine]:
        """Functions that put their argument into a container that the dispatcher reads, or one named for tools."""
        found = set()
        for routine in self._analysis.symbols.all_routines():
            outline = routine.outline
            if routine.index and outline.loc < 40 and (outline.parameters or outline.receiver):
                written = [binding.target[:-2] for binding in outline.bindings if binding.target.endswith("[]")]
                written += (
                    callee.rpartition(".")[0] for callee, _ in outline.calls if last_name(callee) in names("storing")
                )
                if any(
                    _container_name(chain) in self._containers or _container_name(chain).lower() in names("registries")
                    for chain in written
                ):
                    found |= {routine, routine.parent} if routine.parent and routine.parent.index else {routine}
        wrappers = (edge.caller for routine in found for edge in self._analysis.calls.callers(routine))
        wrappers = [
            caller for caller in wrappers if caller.index and caller.outline.loc < 15 and caller.outline.parameters
        ]  # type: ignore[assignment]
        return found | {r for caller in wrappers for r in (caller, caller.parent) if r and r.index}

    @cached_property
    def _storer_names(self) -> set[str]:
        return {routine.name for routine in self._storers}

    def _decorated(self, routine: Routine, scope: Routine, chain: str) -> Iterator[Candidate]:
        receiver = v.Object(routine.owner, {}) if routine.owner else None
        plain, site = v.Function(routine, receiver=receiver), routine.site("")
        is_named = says(chain, "tool")
        if found := self._stored_by(scope, partial(self._machine.decorate, plain), site, trusted=is_named):
            yield from (tool._replace(site=site) for tool in found)
        elif last_name(chain.removesuffix("()")) in names("tool_decorators"):
            # A framework's decorator: its keywords are all that is known of the tool.
            body = self._analysis.body(routine)
            call = next((node for node in (body.decorators if body else ()) if b.chain(node) == chain), None)
            given = {"name": call.arguments[0]} if isinstance(call, b.Call) and call.arguments else {}
            given |= {str(p.key.value): p.value for p in getattr(call, "keywords", ()) if isinstance(p.key, b.Const)}
            constants = {key: v.Const(node.value) for key, node in given.items() if isinstance(node, b.Const)}
            declared = [
                text
                for key in ("name", "name_override")
                if (text := v.text_of(constants.get(key))) and _TOOL_NAME(text)
            ]
            entry = self._machine.aside(scope, partial(self._machine.decorate, plain))
            if isinstance(entry, v.Function):
                entry.attributes.update({**constants, **entry.attributes})
                yield Candidate(declared[0] if declared else routine.name, site, entry, entry)

    def _from_registrations(self) -> Iterator[Candidate]:
        for scope in self._analysis.symbols.all_routines():
            if self._may_register(scope) and (body := self._analysis.body(scope)):
                for node, trusted in self._registrations(scope, body.statements):
                    site = scope.site("", node.line)
                    yield from self._stored_by(scope, partial(self._follow, node), site, trusted=trusted)

    def _follow(self, node: b.Node) -> v.Value:
        if not isinstance(node, b.Loop):
            return self._machine.evaluate(node)
        self._machine.execute([node])
        return v.UNKNOWN

    def _may_register(self, scope: Routine) -> bool:
        outline = scope.outline
        if scope in self._machine.dispatching:
            return False
        for chain, _ in outline.calls:
            name = chain[chain.rfind(".") + 1 :]
            if name in self._registering_names and (_builds_tool(name) or self._adds_tool(scope, chain)):
                return True
        is_setup = not scope.index or scope.name in self._analysis.calls.constructor_names or says(scope.name, "tool")
        return is_setup and any(
            (self._is_registry(binding.target) or (not scope.index and says(binding.annotation, "tool")))
            and (
                binding.target.endswith("[]")
                or (not scope.index
                and binding.value == "#"
                and binding.constant is None
                and self._mentions_code(scope))
            )
            for binding in outline.bindings
        )

    def _adds_tool(self, scope: Routine, chain: str) -> bool:
        holder, _, name = chain.rpartition(".")
        is_plain_store = name in names("storing") and (
            _container_name(holder) in self._containers or _container_name(holder).lower() in names("registries")
        )
        return is_plain_store or name in names("adding_tool") or self._registers(scope, chain)

    def _from_subclass_hooks(self) -> Iterator[Candidate]:
        for hook in self._analysis.symbols.methods_named.get("__init_subclass__", ()):
            for kind in hook.owner.descendants() if hook.owner and hook in self._storers else ():
                register = partial(self._machine.follow, v.Function(hook, receiver=v.Class(kind)), [], {})
                yield from self._stored_by(
                    kind.parent, register, Site(kind.path, kind.outline.line, "", ""), trusted=False
                )

    @cached_property
    def _registering_names(self) -> set[str]:
        builders = {name for name in self._called_names if "ool" in name and _builds_tool(name)}
        return builders | names("storing") | names("adding_tool") | self._storer_names

    @cached_property
    def _called_names(self) -> set[str]:
        routines = self._analysis.symbols.all_routines()
        return set(map(last_name, {chain for routine in routines for chain, _ in routine.outline.calls}))

    def _mentions_code(self, scope: Routine) -> bool:
        return any(edge.target.index for edge in self._analysis.calls.callees(scope) if not edge.exact) or any(
            not routine.owner and routine.name in names("entry_points")
            for routine in self._analysis.symbols.routines[scope.path]
        )

    def _registrations(self, scope: Routine, statements: Iterable[b.Node]) -> Iterator[tuple[b.Node, bool]]:
        for node in statements:
            if (
                isinstance(node, b.Loop)
                and isinstance(node.source, b.Items | b.Name | b.Call)
                and any(self._registrations(scope, node.statements))
            ):
                yield node, False
            elif isinstance(node, b.If):
                yield from self._registrations(scope, [*node.branches, *node.otherwise])
            elif isinstance(node, b.Branch | b.Try | b.With | b.Loop):
                yield from self._registrations(scope, node.statements)
            elif (
                isinstance(node, b.Assign)
                and isinstance(node.targets[0], b.Index)
                and self._is_registry(b.chain(node.targets[0].base))
            ):
                yield node, False
            elif (
                isinstance(node, b.Assign)
                and self._is_registry(b.chain(node.targets[0]))
                and isinstance(node.value, b.Table | b.Items | b.Comprehension)
            ):
                yield node.value, True
            else:
                for call in b.walk(node):
                    chain = b.chain(call.callee) if isinstance(call, b.Call) else ""
                    if _builds_tool(last_name(chain)):
                        yield call, True
                    elif chain and self._adds_tool(scope, chain):
                        yield call, False
                        yield b.Items(call.line, getattr(call, "arguments", ())), True

    def _from_classes(self, known: dict[str, Candidate]) -> Iterator[Candidate]:
        registered = {tool.value.type for tool in known.values() if isinstance(tool.value, v.Object)}
        kinds = [
            kind for kind in self._analysis.symbols.types if kind not in registered and self._looks_like_tool(kind)
        ]
        offered = [
            kind
            for kind in kinds
            if kind.name in self._mentioned
            or (kind.outline.decorators
            and not kind.outline.decorators[0].endswith("dataclass"))
        ]
        # Where hardly any is mentioned, the harness finds them by itself.
        for kind in offered if registered or 2 * len(offered) >= len(kinds) else kinds:
            if tool := self._candidate(None, self._instance(kind), Site(kind.path, kind.outline.line, "", "")):
                yield tool

    def _looks_like_tool(self, kind: Type) -> bool:
        lineage = kind.lineage()
        family = " ".join(
            name for owner in lineage for name in (owner.name, *owner.external_bases, *owner.outline.decorators)
        )
        entry = self._own_method(kind, [*listed("names", "entry_points"), *self._members])
        if (
            entry is None
            or kind.outline.is_interface
            or any("abstract" in d for d in kind.method(entry).outline.decorators)
        ):
            return False
        has_schema = any(self._declares(kind, field) for field in names("schema_fields"))
        is_called = entry in self._members or any(
            member in owner.methods for owner in lineage for member in self._members
        )
        return says(family, "tool") or ((has_schema or says(kind.path, "tool")) and is_called)

    @cached_property
    def _mentioned(self) -> set[str]:
        """Names that the code uses as values, or that its configuration lists outside comments."""
        outlines = [routine.outline for routine in self._analysis.symbols.all_routines()]
        chains = {binding.value for outline in outlines for binding in outline.bindings}
        found = self._called_names.union(map(last_name, chains.union(*(outline.references for outline in outlines))))
        tree = self._analysis.tree
        for path, file in tree.files.items():
            if (
                path.endswith(_CONFIG_FILES)
                and file.size < _LARGEST_CONFIG
                and "tool" in (text := tree.read_text(path) or "")
            ):
                found.update(re.findall(r"\w+", re.sub(r"(?m)^\s*#.*", "", text)))
        return found


def _container_name(chain: str) -> str:
    return last_name(chain.removesuffix("[]")).lstrip("_")


def _builds_tool(name: str) -> bool:
    """`Tool(...)`, `ToolSpec(...)`, `make_tool(...)`, but not `ToolResult(...)` or `run_tool(...)`."""
    return bool(
        re.fullmatch(
            r"(?i)_?((make|create|new|define|register|dynamic|build|function|agent|structured|simple|parallel)_?)*tool_?(spec|def|definition|entry|info|descriptor)?",
            name,
        )
    )


def _is_inherited(code: v.Function, value: v.Value) -> bool:
    return isinstance(value, v.Object) and code.routine.owner is not None and code.receiver is value
