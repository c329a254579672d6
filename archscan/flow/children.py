"""Which tools a sub-agent is given, where the code that starts it names them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING

from archscan.flow import containers, members
from archscan.flow.atoms import Call
from archscan.flow.code import Code, last_name
from archscan.flow.models import says, words_of
from archscan.flow.walk import Activation
from archscan.model import body as b

if TYPE_CHECKING:
    from archscan.flow.paths import Walker


def is_withheld(tool: str, walker: Walker, starters: Iterable[Activation], tools: Collection[str]) -> bool:
    """Whether these functions list tools for the child, and no list has this one."""
    solver, listed = walker.solver, set[str]()
    for frame in starters:
        assert frame.shadow
        for node in _tool_lists(frame.code):
            at, value = Call(node, frame.shadow), walker.thoroughly(solver.defer(node, frame.shadow))
            if None in value:
                return False
            for atom in walker.thoroughly(containers.elements(solver, value, at)):
                listed.update([atom] if isinstance(atom, str) else members.tool_names(solver, atom, at))
    return tool not in listed and "*" not in listed and not listed.isdisjoint(tools)


def _tool_lists(code: Code) -> Iterator[b.Node]:
    for node in b.walk(code.body.statements):
        if type(node) is b.Pair:
            key = node.key
        elif type(node) is b.Assign and node.targets:
            key = getattr(node.targets[0], "index", node.targets[0])
        else:
            continue
        name = str(key.value) if type(key) is b.Const else last_name(key)
        if "tools" in words_of(name) and not says(name, "denying"):
            yield node.value
