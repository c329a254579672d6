"""Lists, sets and tables: how they are made, read and changed, under the names that each language has for that."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from archscan.flow import members
from archscan.flow.atoms import (
    ANY,
    ARGUMENT,
    CONSTANTS,
    CONTAINED,
    COUNT,
    DERIVED,
    INHERITED,
    MODEL,
    NAMED,
    OVERRIDE,
    PRESENT,
    REPLY,
    RETURNED,
    SETTING,
    Atom,
    Call,
    Chosen,
    Data,
    Entries,
    Frame,
    Object,
    Value,
    derived,
    one,
    origin_of,
    strings,
    unknown,
)
from archscan.flow.code import last_name
from archscan.flow.conditions import FALSE, TRUE, Condition
from archscan.flow.models import methods, says
from archscan.link.entities import Type
from archscan.link.resolver import Namespace
from archscan.model import body as b

if TYPE_CHECKING:
    from archscan.flow.evaluator import Evaluator


_MOST_PICKS = 4  # Constants that the model's text may pick from a table, past which they are only more of its text.


def listing(flow: Evaluator, at: Call, elements: Callable[[], Value], tag: object = None) -> Value:
    return flow.container("list", at, lambda: {ANY: elements()}, tag)


def pair(flow: Evaluator, at: Call, first: Value, second: Value) -> Value:
    return flow.container("list", at, lambda: {0: first, 1: second}, (*first, *second))


def add(flow: Evaluator, entries: Entries, key: Atom, value: Value) -> None:
    key = key if isinstance(key, CONSTANTS) or type(key) is Type else ANY
    entries[key] = flow.union(entries[key], value) if key in entries else value


def of_items(flow: Evaluator, node: b.Items, frame: Frame) -> Value:
    def build() -> Entries:
        entries: Entries = {}
        for position, item in enumerate(node.items):
            if type(item) is b.Spread:
                add(flow, entries, ANY, elements(flow, flow.value(item.value, frame), at))
            else:
                add(flow, entries, ANY if ANY in entries else position, flow.defer(item, frame))
        return entries

    return flow.container("list", at := Call(node, frame), build)


def of_table(flow: Evaluator, node: b.Table, frame: Frame) -> Value:
    def build() -> Entries:
        entries: Entries = {}
        for entry in node.pairs:
            value = flow.defer(entry.value, frame)
            if entry.key is None:
                spread = flow.force(value)
                is_alike = len({getattr(atom, "kind", None) or atom for atom in spread if atom is not None}) == 1
                for key, held in as_entries(flow, spread, at).items():
                    if is_alike and key is not ANY:
                        entries.pop(key, None)
                    add(flow, entries, key, held)
            else:
                for key in flow.value(entry.key, frame):
                    if type(entry.key) is b.Const:
                        entries.pop(key, None)
                    add(flow, entries, key, flow.entry(key, value, at))
        return entries

    return flow.container("table", at := Call(node, frame), build)


def of_comprehension(flow: Evaluator, node: b.Comprehension, frame: Frame) -> Value:
    element, logic = node.element, flow.logic

    def fill(entries: Entries, clauses: tuple[b.Clause, ...], scope: Frame, condition: Condition) -> None:
        if clauses:
            for inner, present in flow.each_round(clauses[0], scope):
                holds = logic.both(condition, present)
                for test in clauses[0].conditions:
                    holds = holds and logic.both(holds, flow.under(holds, inner, partial(flow.test, test, inner)))
                if holds:
                    fill(entries, clauses[1:], inner, holds)
            return
        made = element.value if type(element) is b.Pair else element
        value = flow.guard(flow.under(condition, scope, lambda: flow.defer(made, scope)), condition)
        for key in flow.value(element.key, scope) if type(element) is b.Pair and element.key else [ANY]:
            add(flow, entries, key, value)

    def build() -> Entries:
        entries: Entries = {}
        fill(entries, node.clauses, frame, TRUE)
        return entries

    return flow.container("table" if type(element) is b.Pair else "list", Call(node, frame), build)


def sliced(flow: Evaluator, node: b.Slice, frame: Frame) -> Value:
    bounds = [flow.value(bound, frame) if bound else one(None) for bound in (node.start, node.stop)]
    start, stop = (next(iter(bound)) if len(bound) == 1 else ANY for bound in bounds)

    def cut(atom: Atom) -> Value:
        if isinstance(atom, str) and isinstance(start, int | None) and isinstance(stop, int | None):
            return one(type(atom)(atom[start:stop]))
        if type(atom) is Object and isinstance(start, int) and start > 0 and stop is None:
            held = flow.entries(atom)
            later = {key - start if type(key) is int else key: held[key] for key in held if key not in range(start)}
            return flow.container("list", Call(node, frame), lambda: later, atom)
        return one(atom) if type(atom) is Object else one(derived([one(atom)]))

    return flow.lift(flow.value(node.base, frame), cut)


def combined(flow: Evaluator, sign: str, operands: list[Value], at: Call) -> Value:
    """The result of an operator on containers; nothing if these are none."""
    if sign == "*":
        return {atom: c for atom, c in operands[0].items() if type(atom) is Object} and listing(
            flow, at, partial(elements, flow, operands[0], at)
        )
    if any(isinstance(atom, str | int) for operand in operands for atom in operand) or len(operands) < 2:
        return {}
    values = [flow.force(operand) for operand in operands]
    if sign == "|" and all(type(atom) is Type for value in values for atom in value):
        return listing(flow, at, lambda: flow.union(*values))
    shapes = {atom.shape for value in values for atom in value if type(atom) is Object} - {"instance"}
    if "table" in shapes and sign == "|":
        return flow.container("table", at, lambda: as_entries(flow, flow.union(*map(flow.force, operands)), at))

    def joined() -> Value:
        first, *others = (flow.force(elements(flow, operand, at)) for operand in operands)
        if sign in "+|":
            return flow.union(first, *others)
        if Data in map(type, flow.union(first, *others)):  # Which elements they share is not known.
            vague = derived([first, *others])
            return flow.guard(first, flow.decide(vague, at))
        return {a: c for a, c in first.items() if all((a in other) == (sign == "&") for other in others)}

    def extended() -> Entries:
        """The first of a command line's words says which program runs."""
        first = next(iter(values[0]), None)
        head = flow.entries(first).get(0) if type(first) is Object and len(values[0]) == 1 else None
        return {0: head, ANY: joined()} if head and sign == "+" else {ANY: joined()}

    return flow.container("list", at, extended) if shapes else {}


def as_entries(flow: Evaluator, value: Value, at: Call) -> Entries:
    """What a table gains from a table, a record or a list of pairs."""
    found: Entries = {}
    for atom, condition in flow.force(value).items():
        if type(atom) is Data:
            add(flow, found, ANY, {atom: condition})
        elif type(atom) is Namespace:
            for name in members.member_names(flow, atom):
                add(flow, found, name, members.member(flow, atom, name, at))
        elif type(atom) is Object and atom.kind:
            for name in members.field_names(atom.kind):
                add(flow, found, name, flow.guard(flow.field(atom, name), condition))
        elif type(atom) is Object and atom.shape == "table":
            for key, held in list(flow.entries(atom).items()):
                add(flow, found, key, flow.guard(held, condition))
        elif type(atom) is Object:
            for item, present in flow.force(elements(flow, one(atom), at)).items():
                for key in flow.force(lookup(flow, one(item), one(0), {}, at)):
                    add(flow, found, key, flow.guard(lookup(flow, one(item), one(1), {}, at), present))
    return found


def elements(flow: Evaluator, value: Value, at: Call, view: str = "") -> Value:
    """What a loop over it meets. `view` is keys, values or pairs, where the code asks for those."""

    def of(atom: Atom) -> Value:
        if type(atom) is Data:
            data = one(Data(atom.origin & INHERITED, atom.chain and members.linked(atom.chain, "[]"), "", atom.kind))
            return pair(flow, at, data, data) if view == "pairs" else data
        if type(atom) is Type:
            names = dict.fromkeys(field.target for field in atom.outline.fields)
            return flow.union(*[members.class_member(flow, atom, name, at) for name in names])
        if type(atom) is Namespace:
            return of(next(iter(flow.container("table", at, partial(as_entries, flow, one(atom), at), atom))))
        if type(atom) is not Object:
            return {} if atom is None else unknown()
        if atom.kind and (name := next(filter(atom.kind.method, ("__iter__", "__aiter__")), None)):
            made = flow.force(flow.call_method(one(atom), name, Call(at.node, at.frame)))
            return elements(flow, {a: c for a, c in made.items() if not getattr(a, "kind", None)}, at) or unknown()
        entries = as_entries(flow, one(atom), at) if atom.kind else flow.entries(atom)
        shown = view or ("values" if atom.shape == "list" else at.frame.code.language.loops_over_tables)
        if shown == "values":
            return flow.union(*[held for key, held in entries.items() if key is not RETURNED])
        if atom.shape == "list":
            found = flow.force(flow.union(*entries.values()))
            return (
                unknown(COUNT)
                if shown == "keys"
                else flow.lift(found, lambda a: pair(flow, at, unknown(COUNT), one(a)))
            )
        present = {key: flow.any_of(held.values()) for key, held in entries.items() if held}
        return present if shown == "keys" else flow.lift(present, lambda key: pair(flow, at, one(key), entries[key]))

    return flow.lift(flow.force(value), of)


def is_filled(flow: Evaluator, holder: Object) -> Condition | Data:
    """Others may have filled a container that was made before the walk, or not yet."""
    if holder.entries is None:
        return ANY
    held = [(atom, condition) for value in holder.entries.values() for atom, condition in value.items()]
    is_vague = all(type(atom) is Data and atom.origin != MODEL and condition == TRUE for atom, condition in held)
    if ANY in holder.entries and is_vague and held:  # Of the reply's own parts, there is at least the call.
        return Data(origin_of(one(holder)) | DERIVED)
    return flow.any_of(condition for _, condition in held)


def without_overrides(flow: Evaluator, holder: Value, key: Value) -> Value:
    """A tool is judged by the table that the tree ships, and not by one that a user might put in its place."""
    holder = flow.thoroughly(holder) if origin_of(key, depth=0) & NAMED else flow.force(holder)
    if Chosen in map(type, key) and any(type(a) is Object and (a.kind or flow.entries(a)) for a in holder):
        shipped = {atom: c for atom, c in holder.items() if type(atom) is Object and (atom.kind or flow.entries(atom))}
        by_tool: Value = {a: c for a, c in shipped.items() if a.kind or a.shape == "list" or flow.lists_tools(a)}
        return by_tool or dict(shipped.items())
    return holder


def lookup(flow: Evaluator, holder: Value, key: Value, default: Value, at: Call) -> Value:
    name = next(iter(key)) if len(key) == 1 else None
    if members.gives_calls(holder, name) and not says(b.chain(at.node), "listening"):
        return one(Data(MODEL, "", str(name)))
    holder = without_overrides(flow, holder, key)
    if (
        strings(key) if flow is flow.solver else Chosen in map(type, key)
    ):  # A default, beside whatever a user might put in its place.
        key = {atom: c for atom, c in key.items() if type(atom) is not Data or atom.origin & MODEL}
    return flow.lift(holder, lambda atom: flow.lift(key, lambda name: _item(flow, atom, name, default, at)))


def _item(flow: Evaluator, holder: Atom, key: Atom, default: Value, at: Call) -> Value:
    if type(holder) is Data:
        if holder.chain in ("typing.Union", "typing.Literal"):  # As the list of their members.
            return one(key)
        if type(key) is Chosen and not holder.origin & MODEL:
            found = flow.selected(key, (), one(Data(holder.origin & INHERITED | PRESENT)), at)
            return flow.alternatives([found, default], Data(OVERRIDE), at) if Data in map(type, found) else found
        if type(key) is str:
            found = flow.read_data(members.data_field(holder, key))
            return found if holder.origin & MODEL or None in default else flow.union(default, found)
        name = f"{holder.key}[{key}]" if type(key) is int and not holder.origin & ARGUMENT else holder.key
        chain = holder.chain and members.linked(holder.chain, "[]")
        return flow.read_data(Data(holder.origin & INHERITED | origin_of(one(key)), chain, name, holder.kind))
    if type(holder) is Namespace:
        holder = next(iter(flow.container("table", at, partial(as_entries, flow, one(holder), at), holder)))
    if type(holder) is Type:
        # A generic class with its parameters, or a member of an enumeration by its name.
        if not members.is_enumeration(holder):
            return one(holder)
        return (
            members.class_member(flow, holder, str(key), at)
            if isinstance(key, str)
            else elements(flow, one(holder), at)
        )
    if type(holder) is not Object:
        return {} if holder is None else one(derived([one(holder), one(key)]))
    if holder.kind:
        if holder.kind.method("__getitem__"):
            return flow.call_method(one(holder), "__getitem__", at.with_arguments([one(key)]))
        names = members.field_names(holder.kind)
        if type(key) is Chosen and key not in names:
            return flow.selected(key, (), unknown(), at)
        field = names[key] if type(key) is int and 0 <= key < len(names) else key
        return members.member(flow, holder, field, at) if isinstance(field, str) else unknown()
    if holder.shape == "list" and type(key) is Object:
        return one(key)
    entries = flow.entries(holder)
    key = flow.as_tool_name(key, entries) if type(key) is Data else key
    flow.solver.heap.note_inner(holder, entries.values() if type(key) is Data else [entries.get(key, {}), default])
    if type(key) is Data:
        options = [
            *entries.values(),
            *([default] if holder.shape == "table" and default and type(at.node) is not b.Index else []),
        ]
        is_text = all(isinstance(atom, CONSTANTS) for option in options for atom in option)
        if key.origin & MODEL and is_text and len({atom for option in options for atom in option}) > _MOST_PICKS:
            return flow.selected(key, entries, one(derived([one(key)])), at)
        if key.origin & REPLY:  # The user picks from a menu.
            options = [one(atom) for atom in flow.force(flow.union(*options))]
        return flow.selected(key, entries, flow.alternatives(options, key, at), at)
    if flow is flow.solver or holder.entries is None:
        default = flow.solver.heap.made_on_demand(holder, key) or default
    if type(key) is int and key < 0 and key not in entries and ANY not in entries:
        key += len(entries)
    if key in entries:
        found = flow.selected(key, entries, entries[key], at)
        if type(key) is Chosen and holder in flow.solver.heap.grown and found and all(map(_is_settings, found)):
            return flow.alternatives([found, default], Data(OVERRIDE), at)  # The user's choice, kept for later.
        return flow.union(found, flow.guard(default, flow.logic.negate(flow.any_of(entries[key].values()))))
    if holder.shape == "list":
        is_past_end = type(key) is int and 0 < len(entries) == key and ANY not in entries
        return (default if is_past_end else {}) or flow.union(*entries.values()) or unknown()
    others = entries.get(ANY, {})
    if type(key) is Chosen:
        others = flow.selected(key, entries, others, at)
        if any(type(a) is Object and a.kind and not _is_settings(a) for a in others):
            return others
        return flow.alternatives([others, default], Data(OVERRIDE), at) if others else default
    if isinstance(key, str):
        others = flow.lift(others, lambda a: flow.read_data(members.data_field(a, key)) if type(a) is Data else one(a))
    return others if origin_of(others, depth=0) & MODEL else flow.union(default, others)


def _is_settings(atom: Atom) -> bool:
    return type(atom) is Object and atom.kind is not None and says(atom.kind.name, "settings_file")


def contains(flow: Evaluator, holder: Value, sought: Value, at: Call) -> Condition:
    def holds(atom: Atom, key: Atom) -> Condition | Data:
        vague = Data(OVERRIDE) if type(key) is Chosen else derived([one(key), one(atom)])
        if isinstance(atom, str) and isinstance(key, str):
            if Chosen in (type(atom), type(key)):
                flow.depends_on_name()
            return int(key in atom)
        if type(atom) is Data and last_name(getattr(at.node, "operands", [None])[-1]) == "parents":
            return Data(atom.origin | CONTAINED, "", atom.key)
        if type(atom) is not Object:
            return FALSE if atom is None else vague if type(atom) is not Data or not atom.origin & MODEL else atom
        if atom.kind:
            if not atom.kind.method("__contains__"):
                return vague
            result = flow.call_method(one(atom), "__contains__", at.with_arguments([one(key)]))
            return flow.truth(flow.force(result), at)
        held = elements(flow, one(atom), at, "keys" if atom.shape == "table" else "values")
        held = flow.thoroughly(held) if type(key) is Chosen else flow.force(held)
        flow.selected(key, held, {}, at)
        if flow is flow.solver and atom in flow.solver.heap.grown:  # It may not have been added yet.
            return vague
        if not isinstance(key, CONSTANTS):
            return TRUE if key in held and type(key) is not Data else vague
        if key in held:
            is_added = atom in flow.solver.heap.grown and type(key) is not Chosen  # Perhaps by a later answer.
            is_unsure = atom in flow.solver.heap.unsure or (is_added and _starts_empty(atom))
            return Data(SETTING) if is_unsure else held[key]
        # An empty one that the walk did not make is there to be filled.
        is_open = not held and atom.entries is None and (type(key) is Chosen or atom in flow.solver.heap.grown)
        present = flow.any_of(condition for element, condition in held.items() if type(element) is Data)
        if present > TRUE:
            return flow.logic.both(present, flow.decide(vague, at))
        return vague if present or is_open else FALSE

    holder = without_overrides(flow, holder, sought)
    if len(sought) > 1 and Chosen not in map(type, sought) and holder and all(type(atom) is Data for atom in holder):
        sought = one(derived([sought]))
    return flow.settle(sought, lambda key: flow.settle(holder, lambda atom: holds(atom, key), at, ("in", key)), at)


def _starts_empty(holder: Object) -> bool:
    return not holder.build or not any(holder.build().values())


def constant_sets(flow: Evaluator, values: list[Value], at: Call) -> list[set[Atom]] | None:
    """Their elements, if each is one container of constants."""
    if any([*map(type, value)] != [Object] for value in values):
        return None
    held = [flow.force(elements(flow, value, at)) for value in values]
    is_known = all(isinstance(atom, CONSTANTS) and c == TRUE for met in held for atom, c in met.items())
    return [set(met) for met in held] if is_known else None


def _position(flow: Evaluator, holder: Object, sought: Atom, at: Call) -> Value:
    held = {atom: key for key, value in flow.entries(holder).items() for atom in flow.force(value)}
    flow.selected(sought, held, {}, at)
    return one(held[sought]) if type(held.get(sought)) is int else one(derived([one(sought)]))


def additions(flow: Evaluator, shape: str, name: str, call: Call) -> Iterator[tuple[Atom, Value]]:
    """The entries that a method which changes a container puts there."""
    if name in methods("adds_many"):
        for given in call.arguments:
            yield from (
                as_entries(flow, given, call).items() if shape == "table" else [(ANY, elements(flow, given, call))]
            )
        yield from call.keywords.items()
    elif shape == "table" and len(call.arguments) > 1:
        yield from ((key, call.arguments[1]) for key in flow.force(call.arguments[0]))
    else:
        yield from ((ANY, given) for given in (*call.arguments[name == "insert" :], call.rest) if given)


def method(flow: Evaluator, holder: Object, name: str, call: Call) -> Value | None:
    """None for a method that says nothing of the contents."""
    own, first = one(holder), call.argument(0)
    if name in methods("changes"):
        if name == "setdefault":
            key, default = flow.force(first), call.argument(1)
            if flow is flow.solver or any(atom in flow.entries(holder) for atom in key):
                return lookup(flow, own, key, default, call)
        for key_atom, value in list(additions(flow, holder.shape, name, call)):
            flow.put(holder, key_atom, value)
        return call.argument(1) if name == "setdefault" else own
    if name in methods("reads_entry") or name == "__next__":
        if holder.shape == "list" or not first:
            return elements(flow, own, call, "values") or unknown()
        key, default, routine = flow.force(first), call.argument(1, "default"), call.frame.code.routine
        found = lookup(flow, own, key, default or one(None), call)
        # The user's file is merged into the shipped settings in ways that are not followed.
        is_setting = default and says(routine.outline.owner, "settings_file") and [*map(type, key)] == [str]
        return flow.union(found, one(Data(SETTING, "", str(*key)))) if is_setting else found
    if name in methods("tests_membership"):
        return flow.as_value(contains(flow, own, flow.force(first), call))
    if view := next((view for view in ("keys", "values", "pairs") if name in methods(f"lists_{view}")), None):
        return listing(flow, call, lambda: elements(flow, own, call, view), holder)
    if name in methods("keeps_contents"):
        return own
    if sign := next(
        (sign for sign, kind in (("+", "joins"), ("-", "subtracts"), ("&", "meets")) if name in methods(kind)), None
    ):
        return combined(flow, sign, [own, *call.arguments], call) or own
    if name in ("index", "indexOf"):
        return flow.lift(flow.force(first), lambda sought: _position(flow, holder, sought, call))
    if name in ("isdisjoint", "issubset", "issuperset") and (
        sets := constant_sets(flow, [own, flow.force(first)], call)
    ):
        return one(getattr(sets[0], name)(sets[1]))
    if name == "reduce" and (start := call.argument(1)):
        met = flow.force(elements(flow, own, call))
        steps = (flow.apply(first, call.with_arguments([start, one(atom)])) for atom in list(met))
        return flow.union(start, *steps)
    if name == "is_empty":
        return flow.as_value(flow.logic.negate(flow.truth(own, call)))
    return visit(flow, own, name, first, call) if name in methods("visits") and first else None


def visit(flow: Evaluator, holder: Value, name: str, function: Value, call: Call) -> Value:
    """`map`, `filter`, `find` and their like."""
    is_filter = name not in methods("maps")

    def of(atom: Atom, present: Condition) -> Value:
        given = call.with_arguments([one(atom)])
        result = flow.under(present, call.frame, lambda: flow.apply(function, given))
        if is_filter:
            result = flow.guard(one(atom), flow.truth(flow.force(result), call))
        if name == "filter_map":
            result = {atom: condition for atom, condition in result.items() if atom is not None}
        return flow.guard(elements(flow, result, call) if name in ("flatMap", "flat_map") else result, present)

    def results() -> Value:
        met = flow.force(elements(flow, holder, call, "values" if name == "forEach" else ""))
        met = flow.searched(met, call) if name in methods("finds") else met
        return flow.union(*[of(atom, present) for atom, present in list(met.items())])

    if name in methods("finds"):
        # The element stands for its position too.
        missing = one(-1 if name == "findIndex" else None)
        return first_of(flow, dict(reversed(results().items())) if name == "findLast" else results(), missing)
    if name in ("some", "any", "ContainsFunc"):
        return flow.as_value(flow.any_of(results().values()))
    if name in ("every", "all"):
        return flow.as_value(flow.truth(flow.force(visit_results(flow, holder, function, call)), call))
    return listing(flow, call, results, (*holder, *function))


def visit_results(flow: Evaluator, holder: Value, function: Value, call: Call) -> Value:
    return elements(flow, visit(flow, holder, "map", function, call), call)


def first_of(flow: Evaluator, found: Value, default: Value) -> Value:
    """The first that is present, where a walk knows their order."""
    if flow is flow.solver:
        return flow.union(found, default)
    results, missing = [], TRUE
    for atom, present in found.items():
        results.append(flow.guard({atom: present}, missing))
        missing = flow.logic.both(missing, flow.logic.negate(present))
    return flow.union(*results, flow.guard(default, missing))
