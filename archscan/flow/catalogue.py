"""Every object in a tree that looks like a tool. It stands in for a registry whose filling could not be followed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from archscan.flow import members
from archscan.flow.atoms import Call, Closure, Object, Value, one
from archscan.flow.conditions import TRUE
from archscan.flow.models import are_usual_tools, keys, says, words_of
from archscan.link.entities import Type
from archscan.model import body as b

if TYPE_CHECKING:
    from archscan.flow.values import Solver

_FUNCTIONS = (b.Name, b.Attribute, b.Lambda)


def is_tool_class(kind: Type) -> bool:
    names = [
        words_of(name.rstrip("0123456789")) for base in kind.lineage() for name in (base.name, *base.external_bases)
    ]
    return any(
        words[-1:] == ("tool",) or (words[-2:-1] == ("tool",) and says(words[-1], "definition")) for words in names
    )


def handler_tables(solver: Solver) -> Value:
    """The tables that are written out with a function under each name."""
    found: Value = {}
    for statement in solver.program.binding("dispatching"):
        pairs = statement.node.pairs if type(statement.node) is b.Table else ()
        if len(pairs) > 1 and all(type(p.key) is b.Const and isinstance(p.value, _FUNCTIONS) for p in pairs):
            for table in solver.solve(statement.node, solver.free(statement.code)):
                first = next(iter(solver.entries(table).values()), {}) if type(table) is Object else {}
                found |= {table: TRUE} if Closure in map(type, solver.force(first)) else {}
    return found


def handler_of(solver: Solver, tool: str) -> Value:
    """The function that is registered under a tool's name, or else named after it."""
    given = (solver.solve(s.node, solver.free(s.code)) for s in solver.program.registered_as(tool))
    found: Value = {atom: TRUE for value in given for atom in value if type(atom) is Closure}
    if found or (routine := solver.program.named_after(tool)) is None:
        return found
    if routine.owner is None:
        return solver.defined(routine)
    scope = solver.free(solver.program.code(routine.owner.parent))
    return members.attribute(solver, solver.heap.instances(routine.owner), routine.name, Call(scope.code.body, scope))


def _family(kinds: list[Type]) -> list[Type]:
    """The heirs of a class, if they are named as tools are and have a method that runs."""
    bases = (kind for kind in kinds if not kind.bases and kind.subclasses)
    families = ((base, [heir for heir in base.descendants() if any(map(_runs, heir.methods))]) for base in bases)
    return next((heirs for base, heirs in families if are_usual_tools(base.name, [heir.name for heir in heirs])), [])


def _runs(method: str) -> bool:
    return says(method, "running")


def _is_tool(literal: b.Node) -> bool:
    fields = {getattr(pair.key, "value", None) for pair in literal.pairs} if type(literal) is b.Table else set()
    return not keys("handlers").isdisjoint(fields)


def tools_of(solver: Solver) -> Value:
    program, found = solver.program, list[Value]()
    shipped = [kind for kind in program.symbols.types if kind.path not in program.set_aside]
    kinds = [kind for kind in shipped if is_tool_class(kind)] or _family(shipped)
    are_loaded = sum(bool(program.calling(kind.name)) for kind in kinds) * 2 < len(kinds)  # Few are made by name.
    for kind in kinds:
        made: Value = {}
        for statement in program.calls(kind.name):
            for frame in solver.contexts.variants(statement, solver.free(statement.code)):
                made |= {a: TRUE for a in solver.solve(statement.node, frame) if type(a) is Object and a.kind is kind}
        is_named = bool(kind.bases) and any(field.target in keys("tool_name") for field in kind.outline.fields)
        is_concrete = (is_named or not kind.subclasses) and not program.is_abstract(kind)
        is_used = program.passing(kind.name) or kind.outline.decorators or are_loaded
        found.append(made or (one(solver.heap.generic(kind)) if is_concrete and is_used else {}))
    handlers = (method for name in sorted(keys("handlers")) for method in program.symbols.loose_methods.get(name, ()))
    for around in dict.fromkeys(m.parent for m in handlers if m.parent and m.path not in program.set_aside):
        for code in program.code(around).family:
            found += (solver.solve(node, solver.free(code)) for node in b.walk(code.body.statements) if _is_tool(node))
    return {atom: TRUE for value in found for atom in value if type(atom) is Object}
