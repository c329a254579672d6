"""Calls: what is called, with which arguments, and how they meet the parameters."""

from __future__ import annotations

from typing import TYPE_CHECKING

from archscan.flow import containers, library, members, texts
from archscan.flow.atoms import (
    ANY,
    ARGUMENT,
    CONSTANTS,
    CONTENT,
    DERIVED,
    DISK,
    HANDLER,
    INHERITED,
    MODEL,
    PRESENT,
    RESOLVED,
    SETTING,
    USER,
    VARIANT,
    Atom,
    Call,
    Chosen,
    Closure,
    Data,
    Entries,
    Frame,
    Object,
    Partial,
    Value,
    derived,
    one,
    origin_of,
)
from archscan.flow.catalogue import is_tool_class
from archscan.flow.cells import Effort
from archscan.flow.code import Code, last_name
from archscan.flow.models import keys, kinds_of, methods
from archscan.link.entities import Type
from archscan.model import body as b

if TYPE_CHECKING:
    from archscan.flow.evaluator import Evaluator

_ORIGINS = {"reads_setting": SETTING, "inspects_disk": DISK, "resolves_links": RESOLVED, "makes_error": PRESENT}


def prepare(flow: Evaluator, node: b.Call, frame: Frame) -> Call:
    call = Call(node, frame)
    for argument in node.arguments:
        if type(argument) is not b.Spread:
            call.arguments.append(flow.defer(argument, frame))
            continue
        spread = flow.value(argument.value, frame)
        only = next(iter(spread)) if len(spread) == 1 else None
        if type(only) is Object and only.shape == "list" and ANY not in (entries := flow.entries(only)):
            call.arguments += entries.values()
        else:
            if type(only) is Object and only.shape == "list" and not call.rest:
                call.arguments += filter(None, [flow.entries(only).get(0, {})])
            call.rest = flow.union(call.rest, containers.elements(flow, spread, call))
    for pair in node.keywords:
        if type(pair.key) is b.Const:
            call.keywords[str(pair.key.value)] = flow.defer(pair.value, frame)
        else:
            call.spread(containers.as_entries(flow, flow.value(pair.value, frame), call))
    return call


def evaluate_call(flow: Evaluator, node: b.Call, frame: Frame) -> Value:
    callee = node.callee
    if type(callee) is not b.Attribute:
        function = flow.evaluate(callee, frame)
        return flow.perform(function, "", prepare(flow, node, frame))
    if type(callee.base) is b.Call and last_name(callee.base.callee) == "super":
        return apply(flow, members.inherited(flow, callee.name, Call(node, frame)), prepare(flow, node, frame))
    receiver = flow.evaluate(callee.base, frame)
    return flow.perform(receiver, callee.name, prepare(flow, node, frame))


def _is_of_another_class(data: Data, method: str, beside: Value) -> bool:
    """Data that is only declared to be of their base class stands for the objects beside it."""
    kinds = (base for atom in beside if type(atom) is Object and atom.kind for base in atom.kind.lineage())
    return data.kind is not None and data.kind.method(method) is not None and data.kind not in kinds


def call_method(flow: Evaluator, receiver: Value, name: str, call: Call) -> Value:
    receiver = flow.force(receiver)
    if len(receiver) > 1 and name in methods("reads_entry") and Chosen in map(type, call.argument(0)):
        receiver = containers.without_overrides(flow, receiver, call.argument(0))
    # Data beside an object of the tree is nearly always that object again, by a way that was not followed.
    has_own = any(type(atom) is Object and atom.kind and atom.kind.method(name) for atom in receiver)
    functions: list[Value] = []
    results: list[Value] = []
    for atom, condition in list(receiver.items()):
        is_stray = type(atom) is Data and has_own and not _is_of_another_class(atom, name, receiver)
        if atom is None or is_stray or (type(atom) is Data and atom.chain == "Err()" and len(receiver) > 1):
            continue
        if found := _own_method(flow, atom, name, call):
            functions.append(flow.guard(found, condition))
        else:
            result = flow.under(condition, call.frame, lambda atom=atom: _library_method(flow, atom, name, call))  # type: ignore[misc]
            results.append(flow.guard(result, condition))
    if functions:
        results.append(apply(flow, flow.union(*functions), call))
    return flow.union(*results) if receiver else flow.outside(Data(key=name), {}, call)


def _own_method(flow: Evaluator, holder: Atom, name: str, call: Call) -> Value:
    if isinstance(holder, CONSTANTS) and (name in methods("common") or not members.enumeration_method(flow, name)):
        return {}
    if type(holder) is Data and not (holder.kind and holder.kind.method(name)):
        return {}
    kind = holder if type(holder) is Type else getattr(holder, "kind", None)
    if kind and name in keys("handlers") and name not in flow.program.member_names(kind) and is_tool_class(kind):
        # A library's base class for tools checks the arguments, and then runs the subclass's own method.
        name = next(filter(kind.method, ("__call__", "_run", "_arun", "forward")), name)
    if type(holder) is Object and not kind:
        is_built_in = name in methods("common") or call.frame.code.language.has_unbound_methods
        is_built_in = is_built_in or (name in methods("runs_handler") and HANDLER in flow.entries(holder))
        if holder.shape == "list" or (is_built_in and name not in flow.entries(holder)):
            return {}
    elif kind and not kind.method(name) and not flow.program.has_field(kind, name) and _is_inherited(name):
        return {}
    with flow.solver.cells.trying(max(Effort.CALLEE, flow.solver.cells.effort)):
        found = flow.force(members.member(flow, holder, name, call))
    if type(holder) is Object and not kind:
        return {Closure(a.code, a.outer, (holder,)) if _takes_receiver(a) else a: c for a, c in found.items()}  # type: ignore[attr-defined]
    return found


def _is_inherited(name: str) -> bool:
    """Whether a library's base class may have the method."""
    return name == "__subclasses__" or any(name in methods(kind) for kind in ("common", "parses", "keeps_record"))


def _takes_receiver(atom: Atom) -> bool:
    return type(atom) is Closure and bool(atom.code.receiver) and not atom.receiver


def _library_method(flow: Evaluator, holder: Atom, name: str, call: Call) -> Value:
    if isinstance(holder, str) and (folded := texts.method(flow, holder, name, call)) is not None:
        return folded
    if (
        type(holder) is Object
        and not holder.kind
        and (found := containers.method(flow, holder, name, call)) is not None
    ):
        return found
    if (found := library.method(flow, holder, name, call)) is not None:
        return found
    if type(holder) is Data:
        callee = Data(holder.origin, members.linked(holder.chain, "." + name) if holder.chain else "", name)
        return _outside(flow, callee, one(holder), call)
    kind = holder if type(holder) is Type else getattr(holder, "kind", None)
    bases = [base for ancestor in kind.lineage() for base in ancestor.external_bases] if kind else ["builtins"]
    return flow.outside(Data(0, f"{bases[0]}().{name}" if bases else "", name), one(holder), call)


def _outside(flow: Evaluator, callee: Data, receiver: Value, call: Call) -> Value:
    found = library.function(flow, callee.chain, call) if callee.chain else None
    return flow.outside(callee, receiver, call) if found is None else found


def apply(flow: Evaluator, callee: Value, call: Call) -> Value:
    """Calls whatever `callee` may be. One method of several objects is called once."""
    options: dict[Atom, tuple[list[Atom], int]] = {}
    callee = flow.force(callee)
    has_code = any(
        type(atom) in (Closure, Type, Partial, Object) or (type(atom) is Data and atom.chain) for atom in callee
    )
    for atom, condition in callee.items():
        if atom is None or (has_code and type(atom) is Data and not atom.chain):
            continue
        bare = Closure(atom.code, atom.outer) if type(atom) is Closure else atom
        receivers, known = options.get(bare, ([], 0))
        options[bare] = receivers + list(getattr(atom, "receiver", ())), flow.logic.either(known, condition)
    chosen = {
        Closure(atom.code, atom.outer, tuple(dict.fromkeys(receivers))) if type(atom) is Closure else atom: condition
        for atom, (receivers, condition) in options.items()
        if not (type(atom) is Closure and len(options) > 1 and not atom.code.body.statements)
    }
    if not chosen:
        is_lost = not callee or (list(callee) == [None] and flow.is_running_tool())
        return flow.outside(Data(key=last_name(getattr(call.node, "callee", None))), {}, call) if is_lost else {}
    return flow.call_each(chosen, call, lambda atom: _apply_one(flow, atom, call))


def _apply_one(flow: Evaluator, callee: Atom, call: Call) -> Value:
    if type(callee) is Closure:
        return flow.invoke(_for_class(flow, callee, call), call)
    if type(callee) is Type:
        return instantiate(flow, callee, call)
    if type(callee) is Partial:
        held = callee.call
        joined = Call(call.node, call.frame, held.arguments + call.arguments, held.keywords | call.keywords)
        joined.rest = flow.union(held.rest, call.rest)
        return _apply_held(flow, callee, callee.callee, joined)
    if type(callee) is Data:
        if callee.kind and callee.kind.method("__call__"):
            return call_method(flow, one(callee), "__call__", call)
        return _outside(flow, callee, {}, call)
    if type(callee) is Object:
        if callee.kind and callee.kind.method("__call__"):
            return call_method(flow, one(callee), "__call__", call)
        if callee.shape == "list":  # What settles a promise.
            flow.put(callee, ANY, call.argument(0) or call.rest or one(None))
            return one(None)
        return _apply_held(flow, callee, flow.field(callee, HANDLER), call)
    # A variant of a Rust enum, with its fields.
    fields: Entries = {VARIANT: one(callee), **{str(at): given for at, given in enumerate(call.arguments)}}
    return flow.container("table", call, lambda: fields | call.named(), callee)


def _apply_held(flow: Evaluator, holder: Atom, held: Value, call: Call) -> Value:
    """Since the order of stores is not kept, a wrapper can seem to hold itself."""
    if flow.unwrapping.count(holder) > 1:  # A batch goes through the same one a second time.
        return {}
    flow.unwrapping.append(holder)
    try:
        return apply(flow, held, call)
    finally:
        flow.unwrapping.pop()


def _for_class(flow: Evaluator, function: Closure, call: Call) -> Closure:
    """The variant of a `singledispatch` function for its first argument."""
    routine, program = function.code.routine, flow.program
    if not function.code.is_routine or not any("singledispatch" in name for name in routine.outline.decorators):
        return function
    kinds = [kind for atom in flow.force(call.argument(0)) if (kind := getattr(atom, "kind", None))]
    variants = {kind: variant for variant, taken in program.variants_of(routine) for kind in taken}
    own = next((variants[base] for kind in kinds[:1] for base in kind.lineage() if base in variants), routine)
    return Closure(program.code(own), function.outer, function.receiver)


def instantiate(flow: Evaluator, kind: Type, call: Call) -> Value:
    if kind.method("__new__") and not any(call.given()):  # A singleton.
        return one(flow.solver.heap.generic(kind))
    if not flow.program.constructor(kind):
        is_alias = not kind.outline.fields and call.frame.code.language.has_zero_values and len(call.arguments) == 1
        if members.is_enumeration(kind) or is_alias:
            return call.argument(0)
        if (origin := origin_of(call.rest, depth=0)) & MODEL:
            return one(Data(origin & ~DERIVED | PRESENT, "", "", kind))
        if any(base.endswith("TypedDict") for base in kind.external_bases):
            return flow.container("table", call, call.named)
    return flow.construct(kind, call)


def bind(flow: Evaluator, code: Code, receiver: Value, call: Call) -> dict[str, Value]:
    """The parameters that the call gives. Those left out have their defaults."""
    arguments, keywords, bound = list(call.arguments), dict(call.keywords), {}
    if code.receiver:
        is_explicit = not receiver and arguments and code.language.has_unbound_methods
        bound[code.receiver] = arguments.pop(0) if is_explicit else receiver
    elif receiver:
        arguments.insert(0, receiver)  # A decorator's wrapper around a method.
    for parameter in code.body.parameters:
        name = parameter.name
        if parameter.gathers:
            taken: Entries = dict(keywords.items()) if parameter.gathers == "keywords" else dict(enumerate(arguments))
            taken |= {ANY: call.rest} if call.rest else {}
            shape = "table" if parameter.gathers == "keywords" else "list"
            bound[name] = flow.container(shape, call, taken.copy, (name, call.signature()))  # type: ignore[arg-type]
            arguments = []
        elif arguments:
            bound[name] = arguments.pop(0)
        elif name in keywords:
            bound[name] = keywords.pop(name)
        elif call.rest and (parameter.default is None or Data in map(type, call.rest)):
            bound[name] = {members.data_field(a, name) if type(a) is Data else a: c for a, c in call.rest.items()}
    return bound


def passed_on(flow: Evaluator, call: Call, position: int | None) -> Call:
    """The call that a thread or an executor makes of the function at `position`, or under a keyword."""
    if position is not None:
        return Call(call.node, call.frame, call.arguments[position + 1 :], dict(call.keywords), call.rest)
    listed = [atom for atom in flow.force(call.argument(-1, "args")) if type(atom) is Object]
    made = call.with_arguments(flow.entries(listed[0]).values() if listed else ())
    return made.spread(containers.as_entries(flow, call.argument(-1, "kwargs"), call))


def library_kinds(callee: Data, call: Call) -> frozenset[str]:
    family = call.frame.code.language.family
    if not callee.chain and "requests" in (kinds := kinds_of(family, b.chain(getattr(call.node, "callee", call.node)))):
        return kinds
    return kinds_of(family, callee.chain or f"?.{callee.key}")


def result_of(callee: Data, receiver: Value, call: Call) -> Value:
    kinds = library_kinds(callee, call)
    chain = callee.chain and members.linked(callee.chain, "()")
    if "requests" in kinds:
        return one(Data(MODEL))
    if "asks" in kinds:
        return one(Data(USER, chain))
    if "digests" in kinds:  # Whoever chose the text did not choose a name that is made of its hash.
        return one(Data(DERIVED, chain))
    data = derived([receiver, *call.given()], chain)
    origin = data.origin | callee.origin & INHERITED | sum(_ORIGINS.get(kind, 0) for kind in kinds)
    origin |= USER * any(last_name(given).lower() == "stdin" for given in getattr(call.node, "arguments", ()))
    origin |= DISK * ("makes_error" in kinds and origin & CONTENT > 0)  # Reading has failed.
    is_opened = "opens" in kinds or "opens_receiver" in kinds
    if "reads" in kinds or "process" in kinds or (is_opened and "/dev/tty" not in call.argument(0)):
        origin = origin & SETTING | CONTENT
    if chain == "re.compile()" and type(text := next(iter(call.argument(0)), None)) is str:
        return one(Data(origin, chain, text))
    if callee.key == "group" and (number := next(iter(call.argument(0)), None)) and not origin & ARGUMENT:
        return one(Data(origin, chain, f"group({number})" if type(number) is int else str(number)))
    return one(Data(origin, chain, data.key))
