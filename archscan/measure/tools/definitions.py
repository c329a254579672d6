"""The tools that a tree defines, for where the way from the model's reply to them could not be followed."""

from collections import defaultdict
from collections.abc import Iterator

from archscan.flow import calling, members
from archscan.flow.atoms import HANDLER, Call, Closure, Object, Value, one, strings
from archscan.flow.code import Code, last_name
from archscan.flow.conditions import TRUE
from archscan.flow.frameworks import as_tool
from archscan.flow.idioms import chat_loop
from archscan.flow.landmarks import SCHEMAS
from archscan.flow.models import are_usual_tools, is_named_to_ask, keys, methods, says, subject_of, words_of
from archscan.flow.values import Solver
from archscan.link.entities import Routine
from archscan.measure.tools.frameworks.agents import Given
from archscan.model import body as b
from archscan.model.evidence import Site


def defined(solver: Solver) -> dict[str, Given]:
    """Each with its handler, if that was found."""
    found = {tool.name: tool for tool in _schemas(solver)}
    with_code = (*_objects(solver), *_functions_marked(solver), *_made_by_library(solver))
    return found | {tool.name: tool for tool in with_code if tool.handler}


def namesake(solver: Solver, name: str) -> Given | None:
    """The function, or the class with a method that runs, which is named after a tool."""
    program = solver.program
    routine = program.named_after(name)
    if routine and (routine.outline.decorators or program.passing(routine.name) or program.reflects):
        code = program.code(routine)
        at = Call(code.body, solver.free(code.parent or code))
        holders = solver.heap.instances(routine.owner) if routine.owner else {}
        handler = members.attribute(solver, holders, routine.name, at) if holders else solver.defined(routine)
        return Given(name, at, _functions(solver.force(handler)))
    return class_named_after(solver, name)


def class_named_after(solver: Solver, name: str) -> Given | None:
    kinds = [kind for kind in solver.program.symbols.types if subject_of(kind.name) == subject_of(name)]
    return _of_object(solver, solver.heap.generic(kinds[0]), name) if len(kinds) == 1 else None


def possible_check(solver: Solver) -> Site | None:
    """A function that may ask before a tool runs."""
    program = solver.program
    routines = [r for r in program.symbols.all_routines() if r.path not in program.set_aside and r.outline.parameters]
    callers = (r for name in methods("asks") - methods("common") for r in program.calling(name))
    asks = {r for r in callers if not chat_loop(program.code(r))}
    asking = (
        r
        for r in routines
        if is_named_to_ask(r.name) or r in asks or (asks and says(r.path + r.outline.owner, "permission"))
    )
    given = (r for r in asking if any(says(parameter.name, "asked_about") for parameter in r.outline.parameters))
    called = (routine for routine in given if program.calling(routine.name))
    likeliest = max(
        called,
        key=lambda routine: (is_named_to_ask(routine.name), says(f"{routine.path} {routine.outline.qualname}", "tool")),
        default=None,
    )
    return likeliest.site("", likeliest.outline.line) if likeliest else None


def _objects(solver: Solver) -> Iterator[Given]:
    for atom in solver.read(solver.catalogue()):
        if type(atom) is Object:
            at = Call(atom.node or atom.frame.code.body, atom.frame)
            yield from (_of_object(solver, atom, name) for name in members.tool_names(solver, atom, at))


def _of_object(solver: Solver, tool: Object, name: str) -> Given:
    at = Call(tool.node or tool.frame.code.body, tool.frame)
    own = solver.program.member_names(tool.kind) if tool.kind else set(map(str, solver.entries(tool)))
    running = sorted(n for n in own if says("".join(words_of(n)[:1]), "running") and not says(n, "describing"))
    running = [member for member in running if tool.kind and member in tool.kind.methods] or running
    usual = [member for member in running if member in keys("handlers")] or running
    return Given(name, at, _functions(solver.force(members.member(solver, tool, usual[0], at))) if usual else {})


def _made_by_library(solver: Solver) -> Iterator[Given]:
    """Whatever the framework, a call such as `NewTool` that is given a name and a function makes a tool."""
    for statement in solver.program.outside_calls("tool"):
        if isinstance(statement.node, b.Call):
            call = calling.prepare(solver, statement.node, solver.free(statement.code))
            for tool in as_tool(solver, call):
                entries = solver.entries(tool) if type(tool) is Object else {}
                handler = _functions(solver.force(entries.get(HANDLER, {})))
                yield from (Given(name, call, handler) for name in strings(solver.force(entries.get("name", {}))))


def _functions_marked(solver: Solver) -> Iterator[Given]:
    """By a decorator such as `@tool`, or by one that marks a family of functions with the usual tools among them."""
    program, marked = solver.program, defaultdict[str, list[Routine]](list)
    for routine in program.symbols.all_routines():
        for chain in routine.outline.decorators if routine.path not in program.set_aside else ():
            marked[chain.removesuffix("()").rpartition(".")[2]].append(routine)
    for mark, routines in marked.items():
        is_own = mark in program.function_names or mark in program.classes_named
        is_family = is_own and not says(mark, "interface") and are_usual_tools(mark, [r.name for r in routines])
        if words_of(mark)[-1:] == ("tool",) or is_family:
            yield from (_marked(solver, program.code(routine), mark) for routine in routines)


def _marked(solver: Solver, code: Code, mark: str) -> Given:
    marks = (n for n in getattr(code.body, "decorators", ()) if type(n) is b.Call and last_name(n.callee) == mark)
    given = (part for node in marks for part in (node.keyword("name"), *node.arguments[:1]))
    texts = (part.value for part in given if type(part) is b.Const and isinstance(part.value, str))
    at = Call(code.body, solver.free(code.parent or code))
    return Given(next((t for t in texts if " " not in t), code.routine.name), at, one(Closure(code, at.frame)))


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
