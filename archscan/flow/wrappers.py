"""A function that is replaced by a wrapper around itself, as when middleware is stacked in a loop.

The solver knows no order, so it gives the function beside all its wrappers. A call runs each wrapper once, and then it.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from archscan.flow.atoms import Atom, Closure, Object, Partial, Value
from archscan.flow.conditions import TRUE
from archscan.flow.contexts import may_alias

if TYPE_CHECKING:
    from archscan.flow.evaluator import Evaluator

_MOST = 16  # Of the things that one call may run.


def outermost(flow: Evaluator, callees: Value, running: Collection[Atom]) -> Value:
    """Without the wrappers that are running already, and without what the others wrap."""
    if len(callees) > _MOST:
        return callees
    kept = {atom: condition for atom, condition in callees.items() if atom not in running} or callees
    for wrapper in reversed(kept):  # The last to be made is around the others.
        if kept.get(wrapper) == TRUE and len(kept) > 1 and (held := _held_by(flow, wrapper)):
            kept = {a: c for a, c in kept.items() if a is wrapper or not _is_among(a, held)}
    return kept


def _held_by(flow: Evaluator, wrapper: Atom) -> Value:
    """What it was made with."""
    if type(wrapper) is Closure:
        makers = [made.call for made in wrapper.receiver if type(made) is Object]
        makers += [wrapper.outer.call] if wrapper.outer and not wrapper.receiver else []
    else:
        makers = [wrapper.call] if isinstance(wrapper, Partial | Object) else []
    return flow.force(flow.union({}, *[given for call in makers if call for given in call.given()]))


def _is_among(callee: Atom, held: Value) -> bool:
    spellings = (callee, *(callee.receiver if type(callee) is Closure else ()))
    if any(may_alias(own, other) for own in spellings for other in held):
        return True
    # A function of an object literal.
    homes = [made.frame.code for made in held if type(made) is Object and not made.kind]
    return type(callee) is Closure and callee.code.parent in homes and bool(callee.outer and callee.outer.outer)
