"""The tools that a tree defines, for where the way from the model's reply to them could not be followed."""

from collections.abc import Iterator

from archscan.flow import members
from archscan.flow.atoms import Call, Closure, Object, Value, one
from archscan.flow.code import Code
from archscan.flow.conditions import TRUE
from archscan.flow.landmarks import SCHEMAS
from archscan.flow.models import is_named_to_ask, keys, says, words_of
from archscan.flow.values import Solver
from archscan.measure.tools.frameworks.agents import Given
from archscan.model import body as b
from archscan.model.evidence import Site


def defined(solver: Solver) -> dict[str, Given]:
    """Each with its handler, if that was found."""
    found = {tool.name: tool for tool in _schemas(solver)}
    return found | {tool.name: tool for tool in (*_objects(solver), *_functions_marked(solver)) if tool.handler}


def possible_check(solver: Solver) -> Site | None:
    """A function that may ask before a tool runs."""
    program = solver.program
    asking = (r for r in program.symbols.all_routines() if is_named_to_ask(r.name) and r.path not in program.set_aside)
    given = (r for r in asking if any(says(parameter.name, "asked_about") for parameter in r.outline.parameters))
    called = (routine for routine in given if program.calling(routine.name))
    likeliest = max(
        called, key=lambda routine: says(f"{routine.path} {routine.outline.qualname}", "tool"), default=None
    )
    return likeliest.site("", likeliest.outline.line) if likeliest else None


def _objects(solver: Solver) -> Iterator[Given]:
    for atom in solver.read(solver.catalogue()):
        if type(atom) is Object:
            at = Call(atom.node or atom.frame.code.body, atom.frame)
            own = solver.program.member_names(atom.kind) if atom.kind else set(map(str, solver.entries(atom)))
            running = sorted(n for n in own if says("".join(words_of(n)[:1]), "running") and not says(n, "describing"))
            running = [name for name in running if atom.kind and name in atom.kind.methods] or running
            usual = [name for name in running if name in keys("handlers")] or running
            handler = solver.union(*[solver.force(members.member(solver, atom, name, at)) for name in usual[:1]])
            yield from (Given(name, at, _functions(handler)) for name in members.tool_names(solver, atom, at))


def _functions_marked(solver: Solver) -> Iterator[Given]:
    """By a decorator such as `@tool`, of a framework that has no model."""
    program = solver.program
    for routine in program.symbols.all_routines():
        is_marked = any(words_of(chain)[-1:] == ("tool",) for chain in routine.outline.decorators)
        if is_marked and routine.path not in program.set_aside:
            code = program.code(routine)
            marks = (node for node in getattr(code.body, "decorators", ()) if type(node) is b.Call)
            given = (part for mark in marks for part in (mark.keyword("name"), *mark.arguments[:1]))
            texts = (part.value for part in given if type(part) is b.Const and isinstance(part.value, str))
            at = Call(code.body, solver.free(code.parent or code))
            yield Given(next((t for t in texts if " " not in t), routine.name), at, one(Closure(code, at.frame)))


def _schemas(solver: Solver) -> Iterator[Given]:
    program = solver.program
    tables = [solver.entries(table) for table in solver.read(solver.handler_tables()) if type(table) is Object]
    marked = (routine for routine, _ in program.analysis.marks(SCHEMAS) if routine.path not in program.set_aside)
    for code in map(program.code, marked):
        for node, name in _schemas_in(code):
            handler = solver.force(next((entries[name] for entries in tables if name in entries), {}))
            yield Given(name, Call(node, solver.free(code)), _functions(handler))


def _schemas_in(code: Code) -> Iterator[tuple[b.Node, str]]:
    for node in b.walk(code.body.statements):
        pairs = node.pairs if type(node) is b.Table else node.keywords if type(node) is b.Call else ()
        fields = {str(pair.key.value).lower(): pair.value for pair in pairs if type(pair.key) is b.Const}
        name = fields.get("name")
        if type(name) is b.Const and "description" in fields and not keys("parameter_schemas").isdisjoint(fields):
            yield node, str(name.value)


def _functions(value: Value) -> Value:
    return {atom: TRUE for atom in value if type(atom) is Closure}
