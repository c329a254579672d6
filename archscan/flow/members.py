"""Fields and methods of objects, classes, modules and unknown data."""

from __future__ import annotations

import re
from functools import cache, partial
from typing import TYPE_CHECKING

from archscan.flow.atoms import (
    ANY,
    ARGUMENT,
    DERIVED,
    INHERITED,
    MODEL,
    NAMED,
    Atom,
    Call,
    Cell,
    Closure,
    Data,
    Entries,
    Member,
    Object,
    Partial,
    Value,
    one,
    strings,
    unknown,
)
from archscan.flow.code import last_name
from archscan.flow.conditions import TRUE
from archscan.flow.models import keys, methods, table
from archscan.link.entities import Routine, Type
from archscan.link.resolver import Namespace
from archscan.model import body as b

if TYPE_CHECKING:
    from archscan.flow.evaluator import Evaluator

_QUOTED = re.compile(r"""["']([\w.-]+)["']""").findall
_MOST_LINKS = 7
_MOST_FOR_NAME = 150  # Cells.


def gives_calls(holder: Value, name: Atom) -> bool:
    """The providers' own name for tool calls shows them, however the reply got here."""
    return name in keys("tool_calls") and not any(
        (type(a) is Object and name in (a.entries or ())) or (type(a) is Data and _is_argument(a)) for a in holder
    )


def _is_argument(data: Data) -> bool:
    """A batch has calls of its own there."""
    return data.origin & (ARGUMENT | NAMED | DERIVED) == ARGUMENT


def attribute(flow: Evaluator, holder: Value, name: str, at: Call) -> Value:
    if gives_calls(holder, name) and not flow.has_stored(name):
        return one(Data(MODEL, "", name))
    if len(holder) > 1:  # Some test that was not kept must rule out the objects that have no such member.
        holder = {atom: c for atom, c in holder.items() if not _lacks(flow, atom, name)} or holder
    return flow.lift(holder, lambda atom: flow.member(atom, name, at))


def _lacks(flow: Evaluator, atom: Atom, name: str) -> bool:
    kind = atom.kind if type(atom) is Object and atom.entries is not None and name not in atom.entries else None
    if kind is None or name in flow.program.member_names(kind):
        return False
    return not any(base.external_bases for base in kind.lineage())


def _is_class_variable(kind: Type, name: str) -> bool:
    fields = (field for base in kind.lineage() for field in base.outline.fields)
    return any(field.target == name and "ClassVar" in field.annotation for field in fields)


def member(flow: Evaluator, holder: Atom, name: str, at: Call) -> Value:
    if type(holder) is Cell:
        return attribute(flow, flow.force(one(holder)), name, at)
    if type(holder) is Data:
        if holder.kind and (method := holder.kind.method(name)):
            return _bound(flow, method, holder, holder.kind, at)
        if holder.kind and _is_class_variable(holder.kind, name):
            return one(flow.solver.class_field(holder.kind, name))
        return flow.read_data(data_field(holder, name))
    if type(holder) is Object:
        if holder.kind and name == "__class__":
            return one(holder.kind)
        if holder.kind and (method := holder.kind.method(name)):
            return _bound(flow, method, holder, holder.kind, at)
        if holder.shape == "list" and name in methods("changes") and flow is not flow.solver:
            return one(Data(0, f"list().{name}"))  # As in `report = lines.append`.
        return flow.field(holder, name)
    if type(holder) is Type:
        return class_member(flow, holder, name, at)
    if type(holder) is Namespace:
        return flow.solver.module_member(holder, name)
    if type(holder) is Closure:
        return _function_member(flow, holder, name, at)
    if type(holder) is Partial:
        return holder.call.keywords.get(name) or attribute(flow, holder.callee, name, at)
    return {} if holder is None else _constant_member(flow, holder, name, at)


def _constant_member(flow: Evaluator, constant: Atom, name: str, at: Call) -> Value:
    """A member of an enumeration stands as its value."""
    if name == "value":
        return one(str(constant) if type(constant) is Member else constant)
    if name == "name" and isinstance(constant, str):
        spelled = flow.solver.once(Member, lambda: _member_spellings(flow))
        return one(spelled.get(constant.lower(), ANY))
    method = enumeration_method(flow, name)
    return _bound(flow, method, constant, method.owner, at) if method and method.owner else unknown()


def _member_spellings(flow: Evaluator) -> dict[str, str]:
    kinds = filter(is_enumeration, flow.program.symbols.types)
    return {field.target.lower(): field.target for kind in kinds for field in kind.outline.fields}


def enumeration_method(flow: Evaluator, name: str) -> Routine | None:
    """The one method by this name that a constant may have."""
    named = () if hasattr(str, name) else flow.program.symbols.methods_named.get(name, ())
    found = [
        m
        for m in named
        if m.owner and (is_enumeration(m.owner) or not (m.path.endswith(".py") or field_names(m.owner)))
    ]
    return found[0] if len(found) == 1 else None


def data_field(data: Data, name: str) -> Data:
    origin = data.origin & INHERITED & ~DERIVED
    if (name in keys("tool_calls") or name in keys("replies")) and not _is_argument(data):
        origin = MODEL
    elif origin & MODEL and name in keys("arguments"):
        origin = origin & ~NAMED | ARGUMENT
    is_computed = data.origin & ARGUMENT and data.origin & DERIVED and data.chain.startswith("pathlib")
    chain = linked(data.chain, "." + name) if data.chain else ""
    return Data(data.origin & INHERITED, chain, data.key) if is_computed else Data(origin, chain, name)


def linked(chain: str, link: str) -> str:
    """Only the package and the last links say what a call does."""
    links = (chain + link).split(".")
    return ".".join(links if len(links) <= _MOST_LINKS else [*links[:2], *links[2 - _MOST_LINKS :]])


def _bound(flow: Evaluator, method: Routine, receiver: Atom, kind: Type, at: Call) -> Value:
    decorators = [chain.rpartition(".")[2] for chain in method.outline.decorators]
    receivers: tuple[Atom, ...] = (receiver,)
    if "classmethod" in decorators:
        receivers = (kind,)
    elif receiver is kind and method.outline.receiver and not flow.program.code(method).language.has_unbound_methods:
        pass
    elif receiver is kind or not method.outline.receiver:
        receivers = ()
    found = flow.force(flow.solver.defined(method))
    functions = {Closure(a.code, a.outer, receivers) if type(a) is Closure else a: TRUE for a in found}
    if receivers and not methods("getters").isdisjoint(decorators):
        is_kept = "cached_property" in decorators and type(receiver) is Object and receiver.entries is None
        if is_kept and at.frame.shadow:  # The program has one, which start-up may have changed.
            solved = partial(_bound, flow.solver, method, receiver, kind, Call(at.node, at.frame.shadow))
            return one(flow.solver.cell((receiver, method), solved))
        return flow.union(*[flow.invoke(f, Call(at.node, at.frame)) for f in functions if type(f) is Closure])
    return functions


def class_member(flow: Evaluator, kind: Type, name: str, at: Call) -> Value:
    if name in ("__name__", "__qualname__"):
        return one(kind.name)
    if method := kind.method(name):
        return _bound(flow, method, kind, kind, at)
    if name in ("__members__", "__dict__"):
        own = [*(field.target for field in kind.outline.fields), *(kind.methods if name == "__dict__" else ())]
        return flow.container("table", at, lambda: {key: class_member(flow, kind, key, at) for key in own}, kind)
    return one(flow.solver.class_field(kind, name))


def inherited(flow: Evaluator, name: str, at: Call) -> Value:
    """What `super().name` stands for."""
    frame = at.frame
    while frame.outer and not frame.code.receiver:
        frame = frame.outer
    owner, receivers = frame.code.routine.owner, flow.force(flow.receiver(frame))

    def above(receiver: Atom) -> Value:
        kind = receiver if type(receiver) is Type else getattr(receiver, "kind", None) or owner
        lineage = kind.lineage() if kind else []
        later = lineage[lineage.index(owner) + 1 :] if owner and owner in lineage else []
        method = next((base.methods[name] for base in later if name in base.methods), None)
        return _bound(flow, method, receiver, kind, at) if method and kind else one(Data(0, f"super().{name}"))

    return flow.lift(receivers, above)


def _function_member(flow: Evaluator, function: Closure, name: str, at: Call) -> Value:
    routine, body = function.code.routine, function.code.body
    found = flow.force(one(flow.solver.stored(Closure(function.code, function.outer), name)))
    for decorator in body.decorators if isinstance(body, b.Body) and function.outer else ():
        if isinstance(decorator, b.Call) and last_name(decorator.callee) == "wraps" and function.outer and not found:
            reader = flow if flow.owns(function.outer) else flow.solver
            inner = reader.value(decorator.arguments[0], function.outer)
            return attribute(
                flow, {a: c for a, c in inner.items() if getattr(a, "code", None) is not function.code}, name, at
            )
    is_name = name in ("__name__", "__qualname__") or (name == "name" and function.code.language.has_object_literals)
    return found or (one(routine.name) if is_name and function.code.is_routine else {})


def member_names(flow: Evaluator, holder: Atom) -> list[str]:
    if type(holder) is Namespace:
        tops = [top for path in holder.files for top in flow.program.symbols.routines.get(path, [])[:1]]
        return [
            name for top in tops for name in (*flow.program.top_names(top.path), *flow.program.symbols.variables(top))
        ]
    kind = holder if type(holder) is Type else getattr(holder, "kind", None)
    return list(dict.fromkeys(name for base in (kind.lineage() if kind else ()) for name in base.methods))


def field_names(kind: Type) -> list[str]:
    """In the order in which a record takes them."""
    declared = (field for base in reversed(kind.lineage()) for field in base.outline.fields)
    names = (f.target for f in declared if f.annotation and "ClassVar" not in f.annotation and "[" not in f.target)
    return list(dict.fromkeys(names))


def record_fields(kind: Type, call: Call) -> Entries:
    """What a class with no constructor of its own keeps of its arguments."""
    names = field_names(kind) or list(map(str, range(len(call.arguments))))
    return {**dict(zip(names, call.arguments, strict=False)), **call.named()}


def embedded(flow: Evaluator, kind: Type, fields: Entries, name: str, at: Call) -> Value:
    """A field of a struct that another embeds."""
    inner = [fields[base.name] for base in kind.bases if base.name in fields]
    return flow.union(*[attribute(flow, value, name, at) for value in inner])


def tags_of(kind: Type) -> list[str]:
    """The names under which a member of a tagged union is a tool."""
    fields = (field for field in kind.outline.fields if field.target in keys("tool_name") | keys("action_name"))
    return [tag for field in fields if "Literal[" in field.annotation for tag in _QUOTED(field.annotation)]


def is_enumeration(kind: Type) -> bool:
    return any(base.endswith(("Enum", "Flag")) for ancestor in kind.lineage() for base in ancestor.external_bases)


def tool_names(flow: Evaluator, atom: Atom, at: Call, depth: int = 3) -> list[str]:
    """The name in a tool's object, class or schema."""
    if type(atom) not in (Object, Type, Namespace) or not depth:
        return []
    flow = flow.solver if getattr(atom, "entries", None) is None else flow
    at = Call(at.node, at.frame.shadow) if flow is flow.solver and at.frame.shadow else at
    kind = atom if type(atom) is Type else getattr(atom, "kind", None)
    own = flow.program.member_names(kind) if kind else flow.entries(atom) if type(atom) is Object else _name_keys()
    for key in [key for key in _name_keys() if key in own] or ["id"] * ("id" in own and "description" in own):
        found = flow.solver.cells.bounded(partial(_read, flow, atom, key, at), unknown(), _MOST_FOR_NAME)
        if key not in keys("tool_schema") and (names := [name for name in strings(found) if name]):
            return names
        for inner in found:
            if type(inner) is Object and (names := tool_names(flow, inner, at, depth - 1)):
                return names
    return []


@cache
def _name_keys() -> list[str]:
    return [*table("vocabulary")["keys"]["tool_name"], *table("vocabulary")["keys"]["tool_schema"]]


def _read(flow: Evaluator, holder: Atom, key: str, at: Call) -> Value:
    """A field, or the result of a method that takes no argument."""

    def result(found: Atom) -> Value:
        if type(found) is Closure and not found.code.body.parameters:
            return flow.force(flow.invoke(found, Call(at.node, at.frame)))
        return one(found)

    return flow.lift(flow.force(member(flow, holder, key, at)), result)
