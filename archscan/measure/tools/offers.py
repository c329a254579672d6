"""The tools that are offered: in a request to a model, or to a framework's agent."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from archscan.flow import containers, members
from archscan.flow.atoms import HANDLER, Atom, Call, Closure, Object, Value, one
from archscan.flow.code import last_name
from archscan.flow.models import keys
from archscan.flow.values import Solver
from archscan.link.entities import Routine
from archscan.model import body as b
from archscan.model.evidence import Site


class Offer(NamedTuple):
    name: str
    site: Site
    tool: Atom  # Its schema, object or function.


class ToolList(NamedTuple):
    """What one request offers."""

    offers: dict[str, Offer]
    is_whole: bool  # Every element was followed to a name.


def in_requests(solver: Solver, routines: Iterable[Routine]) -> list[ToolList]:
    found = []
    for code in (code for routine in routines for code in solver.program.code(routine).family):
        frame = solver.free(code)
        for node in _tool_lists(code.body.statements):
            at = Call(node, frame)
            listed = solver.force(containers.elements(solver, solver.solve(node, frame), at))
            offers = [list(offers_in(solver, one(atom), at, depth=2)) for atom in listed if atom is not None]
            found.append(ToolList({offer.name: offer for each in offers for offer in each}, all(offers)))
    return [listed for listed in found if listed.offers]


def _tool_lists(statements: tuple[b.Node, ...]) -> Iterator[b.Node]:
    for node in b.walk(statements):
        if type(node) is b.Pair and type(node.key) is b.Const and node.key.value in keys("offers"):
            yield node.value
        elif type(node) is b.Assign and node.targets and type(target := node.targets[0]) is not b.Name:
            key = getattr(target.index, "value", None) if type(target) is b.Index else last_name(target)
            yield from [node.value] * (key in keys("offers"))
        elif type(node) is b.Call and last_name(node.callee) == "bind_tools":
            yield from node.arguments[:1]


def offers_in(solver: Solver, value: Value, at: Call, depth: int = 3) -> Iterator[Offer]:
    for atom in solver.force(value):
        if type(atom) is Closure:
            yield Offer(atom.code.routine.name, _site(atom, at), atom)
        elif names := members.tool_names(solver, atom, at):
            yield from (Offer(name, _site(atom, at), atom) for name in names)
        elif type(atom) is Object and not atom.kind and depth:
            for key, held in list(solver.entries(atom).items()):
                tools = [
                    tool for tool in solver.force(held) if type(tool) is Object and HANDLER in solver.entries(tool)
                ]
                if isinstance(key, str) and tools:
                    yield from (Offer(key, _site(tool, at), tool) for tool in tools)
                elif atom.shape == "list" or key in keys("offers"):
                    yield from offers_in(solver, held, at, depth - 1)


def _site(tool: Atom, at: Call) -> Site:
    if type(tool) is Closure:
        return tool.code.routine.site("", tool.code.body.line)
    if type(tool) is Object and tool.node:
        return tool.frame.code.routine.site("", tool.node.line)
    return at.frame.code.routine.site("", at.node.line)
