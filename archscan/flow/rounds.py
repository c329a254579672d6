"""The rounds of a loop: one for each element that is worth telling apart, and one for all the rest."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

from archscan.flow import containers, members
from archscan.flow.atoms import (
    ANY,
    ARGUMENT,
    MODEL,
    NAMED,
    OVERRIDE,
    Atom,
    Call,
    Chosen,
    Closure,
    Data,
    Object,
    Value,
    one,
    origin_of,
    strings,
    unknown,
)
from archscan.flow.cells import Effort
from archscan.flow.conditions import TRUE, Condition
from archscan.flow.models import keys, says
from archscan.flow.walk import Activation
from archscan.model import body as b

if TYPE_CHECKING:
    from archscan.flow.paths import Walker

Round = tuple[Value, Condition]  # An element, and the condition under which it is met.
_MOST_ROUNDS = 250  # Of a loop over known code or names.
_FEW = 4
_SHORT = 12  # The same, within a tool.


def rounds_of(walker: Walker, node: b.Node, frame: Activation) -> list[Round]:
    selection, logic, at = walker.selection, walker.diagrams, Call(node, frame)
    force = walker.thoroughly if not walker.hold and says(b.chain(node), "telling") else walker.force
    is_named = any(Chosen in map(type, held) or selection.holds_chosen(held) for held in frame.variables.values())
    is_search = (is_named or selection.is_nested) and not walker.hold
    with walker.solver.cells.trying(Effort.CALLEE if is_search else Effort.GLANCE):
        source = force(walker.evaluate(node, frame))
        met = force(containers.elements(walker, source, at))
    met = walker.lookups.or_catalogue(met, at) if is_search else met
    met = met if walker.hold else _without_other_tools(walker, _one_of_each_form(walker, met), at)
    known = _told_apart(walker, met, at, is_search=is_search)
    rest = {atom: condition for atom, condition in met.items() if atom not in known}
    is_certain = all(map(_is_made, source)) and (bool(met) or not walker.hold)  # A library may fill a tool's list.
    is_stream = (
        len(met) > 1 and origin_of(met) & MODEL and all(ANY in (getattr(a, "entries", None) or ()) for a in source)
    )
    is_doubted = selection.doubts_settings and not is_certain and len(known) < _SHORT
    may_be_users = not says(frame.code.routine.name, "asking")  # Otherwise its hooks are how it asks.
    rounds: list[Round] = []
    for atom, condition in known.items():
        present = condition if len(known) < 3 or logic.may_guard(condition) else TRUE
        # What only some ways make, such as a hook's objection or a stream's error, must not end every way.
        is_optional = is_stream or (_is_made(atom) and (condition != TRUE or len(source) > 1))
        is_optional = is_optional or (
            frame.is_about_permission and (_is_hook(atom) or _needs_mode(walker, atom, source))
        )
        if may_be_users and frame.serves_permission and _is_users_rule(atom):
            present = walker.decide(Data(OVERRIDE), at)
        elif is_doubted or (is_optional and present == TRUE):
            present = walker.decide(ANY, at)
        rounds.append((one(atom), present))
    if rest or not (rounds or is_certain):
        present = walker.any_of(rest.values()) if rest else TRUE
        if may_be_users and not is_certain and says(b.chain(node), "hooks") and not origin_of(rest) & MODEL:
            present = logic.both(present, walker.decide(Data(OVERRIDE), at))
        elif not is_certain and frame.is_exact and (walker.hold or not origin_of(rest) & MODEL):  # There is a call.
            present = logic.both(present, walker.decide(ANY, at))
        is_empty = not met and all(type(atom) is Object and atom.entries is None for atom in source)
        rounds.append((rest or unknown(OVERRIDE * is_empty), present))
    return rounds


def _told_apart(walker: Walker, met: Value, at: Call, *, is_search: bool) -> Value:
    known = {atom: condition for atom, condition in met.items() if not _is_blank(walker, atom)}
    pairs = (atom.entries for atom in known if type(atom) is Object and atom.entries and atom.shape == "list")
    held = [part for pair in pairs for part in walker.force(pair.get(1, {}))]
    is_code = any(type(atom) in (Closure, int) or getattr(atom, "kind", None) for atom in (*known, *held))
    if len(known) > _MOST_ROUNDS or not (is_code or is_search or origin_of(known) & MODEL):
        return {}
    if len(known) <= _SHORT or not walker.hold:
        return known
    # A tool may pick from all the tools, to give some of them to a sub-agent.
    names = members.tool_names(walker, next(iter(held or known)), at)
    return {} if walker.selection.setting.names.isdisjoint(names) else known


def _one_of_each_form(walker: Walker, met: Value) -> Value:
    """The call arrives in one form for each way of reading a reply. Walking one of them is enough."""
    raw = next((atom for atom in met if type(atom) is Data and atom.origin & (MODEL | ARGUMENT) == MODEL), None)
    firsts: dict[Hashable, Atom] = {(): raw} if raw else {}
    found: Value = {}
    for atom, condition in met.items():
        if len(met) > 1 and _calls_another(walker, atom):
            continue
        is_call = _is_made(atom) and origin_of(one(atom)) & NAMED and not walker.diagrams.may_guard(condition)
        first = firsts.setdefault(_marks(atom), atom) if is_call else atom
        found[first] = walker.diagrams.either(found.get(first, 0), condition)
    return found


def _without_other_tools(walker: Walker, met: Value, at: Call) -> Value:
    """A loop over the registry would otherwise cost each tool as many rounds as there are tools."""
    selection = walker.selection
    if len(met) < _FEW or selection.name not in selection.setting.names or origin_of(met) & MODEL:
        return met
    named = {atom: _names_borne(walker, atom, at) for atom in met}
    if [selection.name] not in named.values():
        return met
    others = selection.setting.names - {selection.name}
    selection.dependence += 1
    return {atom: c for atom, c in met.items() if len(named[atom]) != 1 or named[atom][0] not in others}


def _names_borne(walker: Walker, element: Atom, at: Call) -> list[str]:
    """By a tool, or by a table's entry as its key."""
    if type(element) is Object and element.shape == "list":
        return strings(walker.entries(element).get(0, {}))
    return members.tool_names(walker, element, at)


def _calls_another(walker: Walker, record: Atom) -> bool:
    """Whether the harness has made up a call of another tool, as from a fenced block."""
    setting, fields = walker.selection.setting, getattr(record, "entries", None) or {}
    names = [name for key in setting.selectors & fields.keys() for name in fields[key]]
    return bool(names) and all(type(name) is str and name in setting.names - {walker.selection.name} for name in names)


def _marks(record: Atom, depth: int = 2) -> tuple[Hashable, ...]:
    """What a record of the call holds beside the model's data. A plain table of the call has nothing."""
    assert type(record) is Object
    found: list[Hashable] = [record.kind or "row"] if record.kind or record.shape == "list" else []
    for key, held in (record.entries or {}).items():
        for atom in held if key not in keys("call_parts") | keys("arguments") else ():
            if _is_made(atom):
                found += _marks(atom, depth - 1) if depth and origin_of(one(atom)) & NAMED else ()
            elif type(atom) not in (Data, Chosen) and atom not in ("", None):
                found.append((key, atom))
    return tuple(found)


def _is_hook(atom: Atom) -> bool:
    """Which of them are registered depends on how the program was started."""
    return type(atom) is Object and atom.kind is not None and says(atom.kind.name, "hooks")


def _needs_mode(walker: Walker, element: Atom, source: Value) -> bool:
    added = walker.solver.heap.added_in_mode
    return any(element in walker.force(added[holder]) for holder in source if holder in added)


def _is_users_rule(atom: Atom) -> bool:
    """No statement makes it, so it is loaded from the user's settings, which have none by default."""
    kind = atom.kind if type(atom) is Object and not atom.node else None
    return kind is not None and (says(kind.name, "rule") or (says(kind.name, "hooks") and not kind.methods))


def _is_made(atom: Atom) -> bool:
    return type(atom) is Object and atom.entries is not None


def _is_blank(walker: Walker, atom: Atom) -> bool:
    """Nothing is known of it that another round could tell apart."""
    if type(atom) is Object and not atom.kind and atom.entries is None:
        return atom.shape == "table" and set(walker.entries(atom)) <= {ANY}
    return type(atom) is Data or atom is None
