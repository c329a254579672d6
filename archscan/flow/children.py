"""Which tools a sub-agent is given, where the code that starts it names them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from archscan.flow import containers, members
from archscan.flow.atoms import Call, Frame, Object, Value, strings
from archscan.flow.cells import Effort
from archscan.flow.code import Code, last_name
from archscan.flow.models import says, words_of
from archscan.model import body as b

if TYPE_CHECKING:
    from archscan.flow.values import Solver

_ALL = "*"


def is_withheld(tool: str, solver: Solver, starters: Iterable[tuple[Frame, bool]], tools: Collection[str]) -> bool:
    """Whether these functions list tools for the child, and no list has this one.

    Each comes with whether it is still running. One that has ended may serve any agent, so it must spell its list.
    """
    listed = {name for f in starters for name in solver.once((f, _listed), partial(_listed, solver, *f, tools))}
    return tool not in listed and _ALL not in listed and not listed.isdisjoint(tools)


def _listed(solver: Solver, frame: Frame, is_running: bool, tools: Collection[str]) -> set[str]:
    found: set[str] = set()
    for key, node in _keyed(frame.code):
        at, is_named = Call(node, frame), "tools" in words_of(key)
        is_spelled = type(node) is b.Items or last_name(node).isupper()
        spelled = f"{key} {last_name(getattr(node, 'callee', node))}"
        is_left_out = says(spelled, "denying") or says(spelled, "omitting")
        given = {type(part) is b.Const and part.value for part in getattr(node, "arguments", ())}
        if len(given) > 1 and all(name in tools for name in given):
            found.update(name for name in tools if (name in given) != is_left_out)
        if is_left_out or not (is_spelled or (is_named and is_running)):
            continue
        with solver.cells.trying(Effort.REGISTRY if is_named else Effort.GLANCE):
            value = solver.solve(node, frame)
            lists: Value = {atom: c for atom, c in value.items() if is_named or type(atom) is Object}
            met = solver.force(containers.elements(solver, lists, at))
            if is_named:
                found.update(strings(met), [_ALL] * (None in value), *(members.tool_names(solver, a, at) for a in met))
            elif len(met) > 1 and all(atom in tools for atom in met):
                found.update(strings(met))
    return found


def _keyed(code: Code) -> Iterator[tuple[str, b.Node]]:
    """Its arguments, entries and assigned values, each with the name that it goes by."""
    for node in b.walk(code.body.statements):
        if type(node) is b.Call:
            yield from ((last_name(node.callee).replace("tools", ""), given) for given in node.arguments)
            yield from [(last_name(node.callee).replace("tools", ""), node)] * (len(node.arguments) > 1)
        elif isinstance(node, b.Pair) or (isinstance(node, b.Assign) and node.targets):
            key = node.key if isinstance(node, b.Pair) else getattr(node.targets[0], "index", node.targets[0])
            yield str(key.value) if type(key) is b.Const else last_name(key), node.value
