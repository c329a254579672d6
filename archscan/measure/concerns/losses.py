"""The ways in which a list or a text is shortened, all brought to one form."""

from typing import NamedTuple

from archscan.flow.code import last_name
from archscan.flow.sketch import is_named, key_of
from archscan.measure.concerns.spelling import cut_markers
from archscan.model import body as b

_FIRST_FEW = (0, 1, 2, 3)


class Loss(NamedTuple):
    base: b.Node  # What is shortened.
    part: str  # The markers of what it loses.
    bounds: tuple[b.Node, ...] = ()
    in_place: bool = False


def loss_at(node: b.Node, outer: b.Node | None, *, is_first: bool) -> Loss | None:
    """`is_first` says that the node gives a variable its first value, so that there is nothing to empty."""
    is_removed = isinstance(outer, b.Assign | b.Delete) and any(node is target for target in outer.targets)
    match node:
        case b.Slice():
            bounds = tuple(filter(None, (node.start, node.stop)))
            return Loss(node.base, _removed(node) if is_removed else cut_markers(node), bounds, is_removed)
        case b.Index() if type(outer) is b.Delete and _is_early(node.index):
            return Loss(node.base, " $skip", in_place=True)
        case b.Call():
            return _by_call(node, outer)
        case b.Comprehension(clauses=(clause, *_)) if _filters_by_position(clause):
            return Loss(clause.source, " $front", clause.conditions)
        case b.Assign(targets=(target,), value=value):
            is_fresh = type(value) is b.Items and not any(isinstance(item, b.Spread | b.Slice) for item in value.items)
            return Loss(target, " $all" if is_fresh and not is_first else " $replace", (value,), in_place=True)
    return None


def _is_early(position: b.Node | None) -> bool:
    return position is None or (type(position) is b.Const and position.value in _FIRST_FEW)


def _removed(span: b.Slice) -> str:
    if not _is_early(span.start):
        return " $back"
    return " $all" if span.stop is None else " $skip" if _is_early(span.stop) else " $front"


def _filters_by_position(clause: b.Clause) -> bool:
    if type(clause.source) is not b.Call or last_name(clause.source.callee) != "enumerate":
        return False
    position = clause.target.items[:1] if type(clause.target) is b.Items else ()
    return any(key_of(part) == key_of(name) for name in position for part in b.walk(clause.conditions))


def _by_call(call: b.Call, outer: b.Node | None) -> Loss | None:
    name, given = last_name(call.callee), call.arguments
    base = call.callee.base if type(call.callee) is b.Attribute else None
    if is_named(name, "bounds_argument") and (base is None or is_named(key_of(base), "bounding_modules")):
        bounds = (*given[1:], *call.keywords)
        part = " $back" if name == "shorten" else " $front"
        if bounds and given and not (type(given[0]) is b.Items and not given[0].items):
            return Loss(given[0], part, bounds)
        return Loss(outer.targets[0], part, bounds, True) if bounds and type(outer) is b.Assign else None
    if base is None:
        return None
    if is_named(name, "replaces_history"):
        return Loss(call.callee, " $replace", given, in_place=True)
    if is_named(name, "keeps_start") and given and (len(given) == 1) != name.startswith("substr"):
        return Loss(base, " $back", given[-1:], in_place=name == "truncate")
    if is_named(name, "removes_first") or (is_named(name, "removes_at") and given and _is_start(name, given[0])):
        return Loss(base, " $skip" if _is_early(given[-1] if given[1:] else None) else " $front", given[1:], True)
    return Loss(base, " $all", in_place=True) if name == "clear" and not given else None


def _is_start(name: str, position: b.Node) -> bool:
    """`pop` and `splice` take a position, while the others take an element or a range."""
    if type(position) is b.Call and last_name(position.callee) == "range":
        return all(map(_is_early, position.arguments[:1]))
    return _is_early(position) if name in ("pop", "splice") or type(position) is b.Const else True
