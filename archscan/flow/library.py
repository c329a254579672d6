"""The built-in and standard calls that pass code along, such as those of collections."""

from __future__ import annotations

import posixpath
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from archscan.flow import containers, frameworks, loading, members, texts
from archscan.flow.atoms import (
    ANY,
    ARGUMENT,
    CONSTANTS,
    COUNT,
    DERIVED,
    DISK,
    MODEL,
    PRESENT,
    REPLY,
    SETTING,
    VARIANT,
    Atom,
    Call,
    Cell,
    Chosen,
    Closure,
    Data,
    Entries,
    Object,
    Partial,
    Value,
    key_of,
    one,
    origin_of,
    strings,
    unknown,
)
from archscan.flow.code import EACH, ENTER, last_name
from archscan.flow.conditions import TRUE, Condition
from archscan.flow.models import keys, kinds_of, methods, usual_name
from archscan.link.entities import Type
from archscan.link.resolver import Namespace
from archscan.model import body as b

if TYPE_CHECKING:
    from archscan.flow.evaluator import Evaluator

Model = Callable[["Evaluator", Call], Value | None]
_FUNCTIONS: dict[str, Model] = {}
_MOST_REDUCED = 16
_BUILT_IN_TYPES: dict[str, type | tuple[type, ...]] = {
    "str": str,
    "string": str,
    "bool": bool,
    "int": int,
    "float": float,
}


def _models(names: str) -> Callable[[Model], Model]:
    def register(model: Model) -> Model:
        _FUNCTIONS.update(dict.fromkeys(names.split(), model))
        return model

    return register


def function(flow: Evaluator, chain: str, call: Call) -> Value | None:
    """None for a call that has no model here."""
    family = call.frame.code.language.family
    chain = usual_name(family, chain)
    if model := _FUNCTIONS.get(chain):
        return model(flow, call)
    kinds = kinds_of(family, chain)
    if "passes_on" in kinds:
        return call.argument(len(call.arguments) - 1 if chain == "typing.cast" else 0) or one(None)
    if "parses" in kinds:
        return loading.data_file(flow.solver, call) or _parsed(flow, call)
    return texts.function(flow, chain, call) or frameworks.modelled(flow, chain, call) or _schema(flow, chain, call)


def _schema(flow: Evaluator, chain: str, call: Call) -> Value | None:
    """A library's record of a tool, or of a list of them, keeps its fields."""
    given = call.keywords.keys()
    is_schema = given >= {"name", "description"} or not given.isdisjoint(("function", "function_declarations"))
    is_record = chain.rpartition(".")[2][:1].isupper() and not call.arguments
    return flow.container("table", call, call.named, call.signature()) if is_schema and is_record else None


def _parsed(flow: Evaluator, call: Call) -> Value | None:
    sent: Value = {atom: c for atom, c in call.argument(0).items() if type(atom) is Data and atom.origin & MODEL}
    return sent or None


def method(flow: Evaluator, holder: Atom, name: str, call: Call) -> Value | None:
    """Methods that unknown data, and classes with a library's base, have too."""
    own, first = one(holder), call.argument(0)
    if type(holder) is Type:
        if name == "__subclasses__":
            return containers.listing(flow, call, lambda: dict.fromkeys(holder.subclasses, TRUE), holder)
        if name in methods("parses"):
            given = Call(call.node, call.frame).spread(containers.as_entries(flow, first, call))
            given.keywords |= call.keywords
            return flow.instantiate(holder, given)
    if type(holder) in (Closure, Partial):
        if name == "bind":
            return one(flow.partial_of(own, call.with_arguments(call.arguments[1:])))
        if name == "call":
            return flow.apply(own, call.with_arguments(call.arguments[1:]))
    if name in methods("runs_handler") and (type(holder) is Closure or (type(holder) is Object and not holder.kind)):
        return flow.apply(own, Call(call.node, call.frame, rest=first))
    if (
        name in methods("keeps_record")
        and (type(holder) is not Data or not holder.chain or (name == "result" and "Future()" not in holder.chain))
        and not call.arguments
    ):
        return _replaced(flow, own, containers.as_entries(flow, call.keywords.get("update", {}), call), call)
    if (ran := frameworks.run_tool(flow, holder, name, call)) is not None:
        return ran
    if name in ("then", "and_then"):
        return flow.apply(first, call.with_arguments([own]))
    if name in methods("gives_value_or"):
        return flow.union({} if holder is None else own, first if type(holder) is Data or holder is None else {})
    if type(holder) is not Data:
        return None
    if holder.chain == "re.compile()" and holder.key and Chosen in map(type, call.argument(len(call.arguments) - 1)):
        return texts.function(flow, f"re.{name}", call.with_arguments([one(holder.key), *call.arguments]))
    if name in methods("reads_entry") and first and (holder.origin or not holder.chain or "(" in holder.chain):
        keys = flow.force(first)
        if strings(keys) and not holder.chain.startswith(("requests", "httpx", "aiohttp")):
            return containers.lookup(flow, own, keys, call.argument(1, "default") or one(None), call)
    if name in methods("tests_membership") and Chosen in map(type, first):
        return flow.as_value(containers.contains(flow, own, first, call))
    if name in methods("visits") and any(type(atom) is Closure for atom in flow.force(first)):
        return containers.visit(flow, own, name, first, call)
    if name in methods("lists_pairs") and not first:
        return containers.listing(flow, call, lambda: containers.elements(flow, own, call, "pairs"), holder)
    return None


def _replaced(flow: Evaluator, record: Value, changes: Entries, call: Call) -> Value:
    def copy(atom: Atom) -> Value:
        if type(atom) is not Object or not atom.kind or not changes:
            return one(atom)
        fields = containers.as_entries(flow, one(atom), call) | changes
        return flow.construct(atom.kind, Call(call.node, call.frame).spread(fields))

    return flow.lift(flow.force(record), copy)


@_models("dataclasses.replace attrs.evolve attr.evolve")
def _replace(flow: Evaluator, call: Call) -> Value:
    return _replaced(flow, call.argument(0), call.named(), call)


@_models(EACH)
def _each(flow: Evaluator, call: Call) -> Value:
    return containers.elements(flow, call.argument(0), call)


@_models(ENTER)
def enter(flow: Evaluator, call: Call) -> Value:
    """What `with` binds. A generator that is a context manager gives what it yields."""

    def entered(atom: Atom) -> Value:
        if type(atom) is Object and atom.kind and (name := next(filter(atom.kind.method, _ENTERS), None)):
            return flow.call_method(one(atom), name, call.with_arguments([]))
        return containers.elements(flow, one(atom), call) if type(atom) is Object and not atom.kind else one(atom)

    return flow.lift(flow.force(call.argument(0)), entered)


_ENTERS = ("__enter__", "__aenter__")


@_models("list set tuple frozenset sorted iter Set Array.from collections.deque slices.Clone slices.Collect")
@_models("itertools.islice itertools.cycle tqdm.tqdm")
def _list(flow: Evaluator, call: Call) -> Value:
    return containers.listing(flow, call, lambda: containers.elements(flow, call.argument(0), call))


@_models("reversed")
def _reversed(flow: Evaluator, call: Call) -> Value:
    met = partial(containers.elements, flow, call.argument(0), call)
    return containers.listing(flow, call, lambda: dict(reversed(met().items())))


@_models("max min Math.max Math.min")
def _extreme(flow: Evaluator, call: Call) -> Value | None:
    """Of levels, such as those of risk."""
    given = call.arguments if len(call.arguments) > 1 else [containers.elements(flow, call.argument(0), call)]
    levels = flow.union(*given)
    if "key" in call.keywords or not levels or any(type(atom) not in (int, Cell) for atom in levels):
        return None
    levels, is_max = flow.force(levels), last_name(getattr(call.node, "callee", None)) == "max"
    ordered = sorted((atom for atom in levels if type(atom) is int), reverse=is_max)
    return containers.first_of(flow, {a: levels[a] for a in ordered}, {}) if len(ordered) == len(levels) else None


@_models("append itertools.chain vec! asyncio.gather")
def _joined(flow: Evaluator, call: Call) -> Value:
    name = last_name(getattr(call.node, "callee", None))
    lists = {"append": 1, "chain": len(call.arguments)}.get(name, 0)

    def joined() -> Value:
        spread = [containers.elements(flow, given, call) for given in call.arguments[:lists]]
        return flow.union(*spread, *call.arguments[lists:], call.rest)

    return containers.listing(flow, call, joined)


@_models("dict Map Object.fromEntries Object.assign collections.OrderedDict collections.defaultdict maps.Clone")
@_models("types.SimpleNamespace dataclasses.asdict collections.ChainMap")
def _table(flow: Evaluator, call: Call) -> Value:
    def build() -> Entries:
        entries: Entries = {}
        for given in call.arguments:
            entries |= containers.as_entries(
                flow,
                {a: c for a, c in flow.force(given).items() if type(a) is not Data or a.origin or not a.chain},
                call,
            )
        return entries | call.named()

    return flow.container("table", call, build)


@_models("collections.namedtuple")
def _record_class(flow: Evaluator, call: Call) -> Value:
    return one(flow.partial_of(one(Data(0, _RECORD)), call.with_arguments(call.arguments[1:2])))


@_models(_RECORD := "$record")
def _record(flow: Evaluator, call: Call) -> Value:
    spelled = flow.force(call.argument(0))
    listed = strings(spelled) or strings(flow.force(containers.elements(flow, spelled, call)))
    names = " ".join(listed).replace(",", " ").split()
    fields = dict(zip(names, call.arguments[1:], strict=False)) | call.keywords
    entries: Entries = {key: fields[name] for at, name in enumerate(names) if name in fields for key in (at, name)}
    return flow.container("table", call, entries.copy, call.signature())


@_models("super().__new__ object.__new__")
def _new(flow: Evaluator, call: Call) -> Value:
    return flow.lift(
        flow.force(call.argument(0)), lambda k: one(flow.solver.heap.generic(k) if type(k) is Type else ANY)
    )


@_models("os.getenv os.environ.get")
def _environment(flow: Evaluator, call: Call) -> Value:
    return flow.union(call.argument(1, "default"), one(Data(SETTING, "os.getenv()")))


@_models("dict.fromkeys")
def _from_keys(flow: Evaluator, call: Call) -> Value:
    def build() -> Entries:
        entries: Entries = {}
        for key, present in flow.force(containers.elements(flow, call.argument(0), call)).items():
            containers.add(flow, entries, key, flow.guard(call.argument(1) or one(None), present))
        return entries

    return flow.container("table", call, build)


@_models("Object.keys Object.values Object.entries maps.Keys maps.Values enumerate")
def _view(flow: Evaluator, call: Call) -> Value:
    name = last_name(getattr(call.node, "callee", None)).lower()
    view = name if name in ("keys", "values") else "pairs"
    source = _list(flow, call) if name == "enumerate" else call.argument(0)
    return containers.listing(flow, call, lambda: containers.elements(flow, source or {}, call, view), view)


@_models("zip")
def _zip(flow: Evaluator, call: Call) -> Value:
    def rows() -> Value:
        lists = [
            flow.entries(a) for given in call.arguments for a in flow.force(given) if type(a) is Object and not a.kind
        ]
        if len(lists) == 2 == len(call.arguments) and all(type(key) is int for held in lists for key in held):
            return flow.union(
                {}, *[containers.pair(flow, call, *row) for row in zip(*map(dict.values, lists), strict=False)]
            )
        columns = [flow.force(containers.elements(flow, given, call)) for given in call.arguments]
        row: Entries = dict(enumerate(columns))
        return flow.container("list", call, row.copy, "row")

    return containers.listing(flow, call, rows)


@_models("itertools.batched")
def _batches(flow: Evaluator, call: Call) -> Value:
    return containers.listing(flow, call, lambda: call.argument(0))


@_models("itertools.groupby")
def _groups(flow: Evaluator, call: Call) -> Value:
    return containers.listing(flow, call, lambda: containers.pair(flow, call, unknown(), call.argument(0)), "groups")


@_models("map filter")
def _visit(flow: Evaluator, call: Call) -> Value:
    if None in call.argument(0):
        return call.argument(1)
    return containers.visit(
        flow, call.argument(1), last_name(getattr(call.node, "callee", None)), call.argument(0), call
    )


@_models("slices.Contains slices.ContainsFunc")
def _contains(flow: Evaluator, call: Call) -> Value:
    sought = flow.force(call.argument(1))
    if Closure in map(type, sought):
        return containers.visit(flow, call.argument(0), "any", sought, call)
    return flow.as_value(containers.contains(flow, call.argument(0), sought, call))


@_models("slices.IndexFunc")
def _index_where(flow: Evaluator, call: Call) -> Value:
    return containers.visit(flow, call.argument(0), "findIndex", call.argument(1), call)


@_models("next")
def _next(flow: Evaluator, call: Call) -> Value:
    return containers.first_of(flow, containers.elements(flow, call.argument(0), call), call.argument(1))


@_models("any all")
def _any(flow: Evaluator, call: Call) -> Value:
    logic, is_all = flow.logic, last_name(getattr(call.node, "callee", None)) == "all"
    met = flow.force(containers.elements(flow, call.argument(0), call))
    tests = ((flow.truth(one(atom), call), present) for atom, present in met.items())
    found = flow.any_of(logic.both(logic.negate(holds) if is_all else holds, present) for holds, present in tests)
    return flow.as_value(logic.negate(found) if is_all else found)


@_models("bool Boolean")
def _bool(flow: Evaluator, call: Call) -> Value:
    return flow.as_value(flow.truth(flow.force(call.argument(0)), call))


@_models("len")
def _length(flow: Evaluator, call: Call) -> Value:
    def of(atom: Atom) -> Value:
        filled = containers.is_filled(flow, atom) if type(atom) is Object and not atom.kind else ANY
        if isinstance(atom, str | None):
            return one(len(atom or ""))
        if (
            type(atom) is Object
            and not atom.kind
            and atom.shape == "list"
            and ANY not in (held := flow.entries(atom))
            and held
        ):
            return one(len(held))
        if isinstance(filled, Data):
            origin = origin_of(one(atom))
            is_argument = origin & ARGUMENT and key_of(one(atom)) not in keys("arguments")
            return unknown(origin | DERIVED if is_argument else origin & ~ARGUMENT | DERIVED | COUNT)
        return flow.union(flow.guard(unknown(COUNT | PRESENT), filled), flow.guard(one(0), flow.logic.negate(filled)))

    return flow.lift(flow.force(call.argument(0)), of)


@_models("range")
def _range(flow: Evaluator, call: Call) -> Value:
    return unknown(COUNT)


@_models("functools.partial")
def _partial(flow: Evaluator, call: Call) -> Value:
    held = Call(call.node, call.frame, call.arguments[1:], call.keywords, call.rest)
    return one(flow.partial_of(call.argument(0), held))


@_models("functools.reduce")
def _reduce(flow: Evaluator, call: Call) -> Value:
    result = call.argument(2)
    for atom in list(flow.force(containers.elements(flow, call.argument(1), call)))[:_MOST_REDUCED]:
        result = flow.apply(call.argument(0), call.with_arguments([result or unknown(), one(atom)]))
    return result


@_models("dataclasses.field pydantic.Field pydantic.PrivateAttr attrs.field attr.ib msgspec.field")
def _default(flow: Evaluator, call: Call) -> Value:
    if factory := call.argument(-1, "default_factory", "factory"):
        return flow.apply(factory, call.with_arguments([]))
    return call.argument(0, "default") or unknown()


@_models("contextvars.ContextVar")
def _context_variable(flow: Evaluator, call: Call) -> Value:
    return containers.listing(flow, call, lambda: call.argument(-1, "default"))


@_models("typing.get_args typing.get_origin")
def _generic_part(flow: Evaluator, call: Call) -> Value:
    part = last_name(getattr(call.node, "callee", None)).removeprefix("get_")
    given = flow.force(call.argument(0))
    return (
        given
        if any(getattr(a, "shape", "") == "list" for a in given)
        else members.attribute(flow, given, f"__{part}__", call)
    )


@_models("type")
def _type(flow: Evaluator, call: Call) -> Value:
    return flow.lift(flow.force(call.argument(0)), lambda atom: one(getattr(atom, "kind", None) or ANY))


@_models("getattr")
def _getattr(flow: Evaluator, call: Call) -> Value:
    holders, default = _holders(flow, call), call.argument(2)

    def read(holder: Atom, name: Atom) -> Value:
        if type(holder) is Data:
            if type(name) is str:
                found = members.attribute(flow, one(holder), name, call)
                is_there = origin_of(found) & MODEL or (holder.kind and _has(flow, holder, name))
                return found if is_there else flow.union(default, found)
            return containers.lookup(flow, one(holder), one(name), default, call)
        names = members.member_names(flow, holder) if type(name) is not str else []
        if type(name) is Chosen and not name.startswith("_"):  # A private method is no tool.
            names = [known for known in names if not known.startswith("_")]
        if not isinstance(name, str):
            found = flow.union(*[members.member(flow, holder, known, call) for known in names])
            return flow.selected(name, names, found, call) or unknown()
        is_missing = not _has(flow, holder, name) and (default or type(name) is Chosen)
        found = {} if is_missing else members.attribute(flow, one(holder), str(name), call)
        return flow.selected(name, names, flow.force(found), call) or default or one(None)

    return flow.lift(holders, lambda holder: flow.lift(flow.force(call.argument(1)), lambda name: read(holder, name)))


def _holders(flow: Evaluator, call: Call) -> Value:
    if Chosen not in map(type, call.argument(1)):
        return flow.force(call.argument(0))
    holders = flow.thoroughly(call.argument(0))
    return flow.solver.heap.by_holders_name(holders, flow.program.symbols.types) or holders


def _has(flow: Evaluator, holder: Atom, name: str) -> bool:
    kind = holder if type(holder) is Type else getattr(holder, "kind", None)
    if kind:
        return bool(kind.method(name)) or flow.program.has_field(kind, name) or name.startswith("__")
    if type(holder) is Namespace:
        return flow.program.symbols.member(holder, name) is not None
    return holder is not None


@_models("hasattr")
def _hasattr(flow: Evaluator, call: Call) -> Value:
    names = flow.force(call.argument(1))

    def has(holder: Atom) -> Condition | Data:
        if type(holder) is Data or len(names) != 1 or not strings(names):
            return Data(origin_of(one(holder)) | DERIVED)
        (name,) = strings(names)
        flow.selected(name, members.member_names(flow, holder), {}, call)
        if type(holder) in (Closure, Object) and not getattr(holder, "kind", None):
            return int(any(atom is not None for atom in flow.force(members.member(flow, holder, name, call))))
        return int(_has(flow, holder, name))

    return flow.as_value(flow.settle(_holders(flow, call), has, call))


@_models("setattr object.__setattr__")
def _setattr(flow: Evaluator, call: Call) -> Value:
    for holder in flow.force(call.argument(0)) if flow is not flow.solver else ():
        for name in strings(flow.force(call.argument(1))) if type(holder) is Object else ():
            flow.put(holder, name, call.argument(2))  # type: ignore[arg-type]
    return one(None)


@_models("vars dir globals inspect.getmembers")
def _members(flow: Evaluator, call: Call) -> Value:
    path, name = call.frame.code.routine.path, last_name(getattr(call.node, "callee", None))

    def build() -> Entries:
        entries: Entries = {}
        for holder in flow.force(call.argument(0)) or [flow.program.symbols.imports.namespace_of(path)]:
            if name == "vars" and type(holder) in (Object, Data):
                entries |= containers.as_entries(flow, one(holder), call)
                continue
            for known in members.member_names(flow, holder) if name != "globals" else flow.program.top_names(path):
                containers.add(flow, entries, known, members.member(flow, holder, known, call))
        return entries

    table = flow.container("table", call, build)
    if name != "getmembers":
        return table

    def pairs() -> Value:
        entries = flow.entries(next(iter(table)))  # type: ignore[arg-type]
        kept = ((key, atom) for key, held in entries.items() for atom in flow.force(held) if passes(atom))
        return flow.union(*[containers.pair(flow, call, one(key), one(atom)) for key, atom in kept])

    def passes(atom: Atom) -> bool:
        test = call.argument(1, "predicate")
        return not test or bool(flow.truth(flow.force(flow.apply(test, call.with_arguments([one(atom)]))), call))

    return containers.listing(flow, call, pairs, "pairs")


@_models("inspect.isclass inspect.isfunction inspect.ismethod inspect.isabstract callable")
def _is_kind(flow: Evaluator, call: Call) -> Value:
    asked = getattr(call.node, "callee", None)
    names = {last_name(node) for node in b.walk(call.node)} if last_name(asked) == "getmembers" else {last_name(asked)}

    def holds(atom: Atom) -> Condition | Data:
        if type(atom) is Data:
            return Data(atom.origin | DERIVED)
        if "isabstract" in names:
            return int(type(atom) is Type and flow.program.is_abstract(atom))
        if "callable" in names:
            return int(
                type(atom) in (Closure, Type, Partial, Object) and getattr(atom, "shape", "instance") == "instance"
            )
        return int(type(atom) is (Type if "isclass" in names else Closure))

    return flow.as_value(flow.settle(flow.force(call.argument(0)), holds, call))


@_models("isinstance issubclass")
def _isinstance(flow: Evaluator, call: Call) -> Value:
    given = flow.force(call.argument(1))
    wanted = flow.force(
        flow.lift(given, lambda a: containers.elements(flow, one(a), call) if type(a) is Object else one(a))
    )
    of_classes = last_name(getattr(call.node, "callee", None)) == "issubclass"

    def is_one(atom: Atom, kind: Atom) -> bool | None:
        own = atom if of_classes and type(atom) is Type else getattr(atom, "kind", None)
        if type(kind) is Data and kind.chain == "Err":
            return atom.chain.startswith("Err(") or None if type(atom) is Data else False
        if type(atom) is Data and not own:
            return None
        if type(kind) is Type:
            if isinstance(atom, CONSTANTS) and members.is_enumeration(kind):
                return None
            return own is not None and (kind in own.lineage() or own in kind.descendants())
        if isinstance(kind, str):
            variants = flow.entries(atom).get(VARIANT, {}) if type(atom) is Object else one(atom)
            return kind in variants
        name = kind.chain if type(kind) is Data else ""
        if name in ("dict", "list", "tuple", "set"):
            return type(atom) is Object and atom.shape == ("table" if name == "dict" else "list")
        if name in _BUILT_IN_TYPES or name == "type":
            return isinstance(atom, _BUILT_IN_TYPES.get(name, Type))
        return None if own or type(atom) is Closure or "." not in name else False

    def holds(atom: Atom) -> Condition | Data:
        answers = [is_one(atom, kind) for kind in wanted]
        if True in answers or (answers and None not in answers):
            return int(True in answers)
        is_failure = any(type(kind) is Data and kind.chain == "Err" for kind in wanted)  # Of reading, and no refusal.
        origin = origin_of(one(atom))
        return Data(DISK if is_failure and origin & REPLY else origin | DERIVED)

    tested = flow.force(call.argument(0))
    if tested.get(None) == TRUE and any(type(atom) is Object and atom.entries is None for atom in tested):
        tested = {atom: c for atom, c in tested.items() if atom is not None}  # What a field held before it was set.
    return flow.as_value(flow.kind_tested(tested, wanted, flow.settle(tested, holds, call, tuple(wanted)), call))


@_models("importlib.import_module __import__ import require")
@_models("importlib.util.module_from_spec importlib.machinery.SourceFileLoader().load_module")
def _import(flow: Evaluator, call: Call) -> Value:
    """A module by its name or, where that is computed, any that a loader in this file could find."""
    modules = loading.modules_named(flow.program, strings(flow.force(call.argument(0))))
    return dict.fromkeys(modules or loading.plug_ins(flow.solver, call), TRUE) or unknown()


@_models("pkgutil.iter_modules pkgutil.walk_packages")
def _iter_modules(flow: Evaluator, call: Call) -> Value:
    def record(module: Namespace) -> Value:
        name = posixpath.basename(module.files[0].removesuffix("/__init__.py")).removesuffix(".py")
        fields: Entries = {0: unknown(), 1: one(name), 2: one(False), "name": one(name), "ispkg": one(False)}
        return flow.container("table", call, fields.copy, module)

    return containers.listing(flow, call, lambda: flow.union(*map(record, loading.plug_ins(flow.solver, call))))
