"""Cuts in the history that part a tool's result from its call."""

from collections.abc import Iterator

from msgspec.structs import replace

from archscan.flow.code import last_name
from archscan.flow.destinations import destinations
from archscan.flow.models import methods, words_of
from archscan.flow.origins import Form, origins
from archscan.flow.sketch import names_history
from archscan.link.entities import Routine
from archscan.measure.concerns.losses import Loss, loss_at
from archscan.model import body as b
from archscan.model.evidence import Site
from archscan.model.text import line_at
from archscan.rules.queries import Harness, terms
from archscan.rules.reading import pattern, table
from archscan.rules.rule import Hit, rule


@rule("orphaned-tool-result", "warning", whole_tree=True)
def orphaned_tool_result(harness: Harness) -> Iterator[Hit]:
    """The history is cut by count or size, so what is kept can start with a tool's result whose call is gone.

    Why it matters: providers reject such a history, and since it is kept, every later request fails too.

    What to do: move the cut back to the message that made the call, or drop results whose call was removed.

    Not flagged: cuts that look at roles, start at a summary, drop whole turns or are only shown or summarized, queues,
    harnesses with a function that repairs pairs, those that send results as plain text, and a history that results
    never enter.
    """
    analysis, idioms = harness.analysis, table("orphaned-tool-result")
    repairs = (
        routine for routine in analysis.symbols.all_routines() if pattern(idioms["repairs"]).search(routine.name)
    )
    if any(harness.graph.callers(routine) and _reads_roles(harness, routine) for routine in repairs):
        return
    pairing = _first_match(harness, idioms["pairs-results"])
    if pairing and _first_match(harness, idioms["makes-results"]):
        holders = _turn_holders(harness)
        for routine, line in _blind_cuts(harness).items():
            if holders and not any(_cuts_own_list(harness, routine, line, *holder) for holder in holders):
                continue
            message = "the history is cut without a look at roles, so a tool's result can lose its call"
            remedy = "Move the cut back while the first kept message is a tool's result."
            yield Hit(routine.path, line, message, remedy, (pairing,))


def _turn_holders(harness: Harness) -> list[tuple[Routine, str]]:
    """The local lists that tools' results go into, if every result ends with its turn in such a list."""
    found = []
    for loop in {walk.root for walk in harness.walks}:
        lists = [holder for call in harness.calls(loop) if (holder := _gains_a_result(harness, loop, call))]
        names = [each.name for each in lists if type(each) is b.Name and not _outlives(harness, loop, each)]
        if not lists or len(names) < len(lists):
            return []
        found += [(loop, name) for name in names]
    return found


def _gains_a_result(harness: Harness, routine: Routine, call: b.Call, levels: int = 1) -> b.Node | None:
    """The list that the call adds a tool's result to, directly or as the first argument of a helper."""
    if last_name(call.callee) in ("append", "push") and terms(call.arguments) >= {"tool", "id"}:
        return getattr(call.callee, "base", call.callee)
    for target in harness.sketch.targets(call, routine) if levels and call.arguments else ():
        filled = filter(None, (_gains_a_result(harness, target, inner, 0) for inner in harness.calls(target)))
        if {b.chain(each) for each in filled} & {first.name for first in target.outline.parameters[:1]}:
            return call.arguments[0]
    return None


def _outlives(harness: Harness, routine: Routine, holder: b.Name) -> bool:
    """It is no new list of messages, or it is returned, stored or added to another."""
    scope, made = harness.sketch.scope(routine), harness.assigned(routine, holder)
    if not made or not names_history(holder.name) or holder.name in (p.name for p in routine.outline.parameters):
        return True
    if not all(_is_new_list(harness, routine, value, holder.name) for value in made):
        return True
    for read in scope.mentions[holder.name]:
        outer = scope.parents.get(id(read))
        while isinstance(outer, b.Slice | b.Items | b.Pair | b.Table | b.Spread | b.Operation):
            read, outer = outer, scope.parents.get(id(outer))
        if isinstance(outer, b.Return | b.Yield):
            return True
        if type(outer) is b.Assign and read is outer.value and any(type(t) is not b.Name for t in outer.targets):
            return True
        if outer in made:  # As in `messages = add_result(messages, result)`.
            continue
        if type(outer) is b.Call and not terms(outer.callee).isdisjoint(table("orphaned-tool-result")["keeps"]):
            return True
    return False


def _is_new_list(harness: Harness, routine: Routine, value: b.Node, name: str, levels: int = 2) -> bool:
    if isinstance(value, b.Items | b.Operation | b.Slice | b.Comprehension) or name in _variables(value):
        return getattr(value, "operator", "+") == "+"
    if type(value) is b.Call and last_name(value.callee) in ("list", "copy", "deepcopy"):
        return True
    targets = harness.sketch.targets(value, routine) if type(value) is b.Call else ()
    made = [(routine, each) for each in harness.assigned(routine, value)]
    made += ((t, result.node) for t in targets for result in harness.sketch.program.code(t).index.results)
    return bool(made and levels) and all(_is_new_list(harness, *each, "", levels - 1) for each in made)


def _cuts_own_list(harness: Harness, routine: Routine, line: int, loop: Routine, name: str) -> bool:
    if routine is loop:
        return any(cut.line == line and b.chain(loss.base) == name for cut, loss in cuts_in(harness, loop))
    given = (call for call in harness.calls(loop) if name in _variables(call))
    return routine in harness.near((target for call in given for target in harness.sketch.targets(call, loop)), 2)


def _first_match(harness: Harness, expression: str) -> Site | None:
    for path in harness.analysis.facts:
        if found := pattern(expression).search(text := harness.text(path)):
            line = line_at(text, found.start())
            return harness.routine_at(path, line).site(f"ties a result to its call with {found[0]}", line)
    return None


def _blind_cuts(harness: Harness) -> dict[Routine, int]:
    """With the line of each. A drop that the context concern found counts in any form, if nothing near reads roles."""
    found = {routine: cut.line for routine in _candidates(harness) if (cut := _blind_cut(harness, routine))}
    for site in harness.sites_of("drop-oldest"):
        routine = harness.around(site)
        nearby = (other for other in harness.near([routine], 1) if other is routine or other not in harness.loops)
        slices = (node for node in harness.nodes(routine) if type(node) is b.Slice and node.line == site.line)
        if not any(_is_no_cut(harness, routine, tail) for tail in slices) and not any(
            _reads_roles(harness, r) for r in nearby
        ):
            found.setdefault(routine, site.line)
    # Other lists are called a history too, and a list of whole turns may be cut anywhere.
    idioms = table("orphaned-tool-result")
    return {
        routine: line
        for routine, line in found.items()
        if pattern(idioms["of-messages"]).search(text := harness.text(routine.path))
        and not pattern(idioms["queues"]).search(code := harness.line(routine.path, line))
        and (
            not pattern(idioms["groups"]).search(code.rpartition("=")[2])
            or pattern(idioms["single-turns"]).search(text)
        )
    }


def _candidates(harness: Harness) -> list[Routine]:
    found = {*map(harness.around, (*harness.sites_of("drop-oldest"), *harness.sites_of("summarize"))), *harness.loops}
    cutting = table("orphaned-tool-result")["cutting-calls"]
    for routine in harness.analysis.symbols.all_routines():
        outline = routine.outline
        calls = (chain.rpartition(".") for chain, _ in outline.calls)
        is_cut = any(name in cutting and names_history(holder) for holder, _, name in calls)
        # In an outline, `messages = messages[-8:]` binds a name to itself.
        is_rebound = any(bound.value == bound.target and names_history(bound.target) for bound in outline.bindings)
        if is_cut or is_rebound or _is_cutter(routine):
            found.add(routine)
    return sorted(filter(harness.sketch.program.is_live, found), key=lambda routine: (routine.path, routine.index))


def _blind_cut(harness: Harness, routine: Routine) -> b.Node | None:
    sketch = harness.sketch
    for cut, loss in cuts_in(harness, routine):
        if any(origin == "history" and form < Form.DERIVED for origin, form in origins(sketch, routine, loss.base)):
            ends = (end for end, form in destinations(sketch, routine, cut) if form < Form.DERIVED)
            is_kept = loss.in_place or (_is_cutter(routine) and _is_returned(harness, routine, cut))
            if (is_kept or {"history", "request"} & set(ends)) and not _minds_roles(harness, routine, cut, loss.base):
                return cut
    return None


def _is_cutter(routine: Routine) -> bool:
    return not set(words_of(routine.name)).isdisjoint(table("orphaned-tool-result")["cutters"])


def _is_returned(harness: Harness, routine: Routine, cut: b.Node) -> bool:
    """As messages, perhaps in a new list or a record, and not as text."""
    scope, pending = harness.sketch.scope(routine), [cut]
    for node in pending:
        names: set[str] = set()
        match outer := scope.parents.get(id(node)):
            case b.Return():
                return True
            case b.Assign() if node is outer.value:
                names = names.union(*map(_variables, outer.targets))
            case b.Call() if last_name(outer.callee) in ("push", "extend", "append", "concat"):
                names = {b.chain(outer.callee).partition(".")[0]}
                pending.append(outer)
            case b.Clause() | b.Comprehension(element=b.Name() | b.Table()) | b.Operation(operator="+"):
                pending.append(outer)
            case b.Spread() | b.Items() | b.Pair() | b.Table():
                pending.append(outer)
        pending += [read for name in names for read in scope.mentions[name] if id(read) not in map(id, pending)]
    return False


def cuts_in(harness: Harness, routine: Routine) -> Iterator[tuple[b.Node, Loss]]:
    """Each removal of a list's early elements, and each tail that is taken."""
    parents = harness.sketch.scope(routine).parents
    for node in harness.nodes(routine):
        loss = loss_at(node, parents.get(id(node)), is_first=False)
        is_cut = loss and (loss.part == " $front" or (loss.part == " $skip" and loss.in_place))
        if loss and is_cut and not (type(node) is b.Slice and _is_no_cut(harness, routine, node)):
            yield node, loss


def _is_no_cut(harness: Harness, routine: Routine, tail: b.Slice) -> bool:
    """It is the last exchange, starts at a summary, or is joined to the head again, as in `[*a[:at], new, *a[at:]]`."""
    if getattr(tail.start, "value", None) == -2:
        return True
    position = _variables(tail.start) if tail.start else set()
    searches = (node for node in harness.nodes(routine) if type(node) is b.Branch and _changes(node, position))
    if any("summary" in terms(search.test) and getattr(search.test, "operator", "") == "==" for search in searches):
        return True
    for outer in harness.enclosing(routine, tail):
        joined = outer.arguments if type(outer) is b.Call and b.chain(outer.callee) == "append" else ()
        joined += tuple(item.value for item in getattr(outer, "items", ()) if type(item) is b.Spread)
        stops = (
            part.stop for part in (*joined, *getattr(outer, "operands", ())) if type(part) is b.Slice and not part.start
        )
        if any(type(stop) is b.Name and {stop.name} == position for stop in stops):
            return True
    return False


def _minds_roles(harness: Harness, routine: Routine, cut: b.Node, holder: b.Node) -> bool:
    """Whether a test of roles bears on where the cut falls, or on what it keeps."""
    nodes, outer = harness.nodes(routine), list(harness.enclosing(routine, cut))
    assignments = [node for node in nodes if type(node) is b.Assign]
    position = _variables(cut) - _variables(holder)
    for assignment in reversed(assignments):
        if assignment.line <= cut.line and not position.isdisjoint(map(b.chain, assignment.targets)):
            position |= _variables(assignment.value) - _variables(holder)
    is_given = not position.isdisjoint(parameter.name for parameter in routine.outline.parameters)
    callers = (r for r in harness.near([routine], 1, upward=True)[1:] if r.path == routine.path)
    if is_given and any(_reads_roles(harness, caller) for caller in callers if caller not in harness.loops):
        return True
    targets = (target for node in outer if type(node) is b.Assign for target in node.targets)
    kept = {b.chain(t.items[-1] if type(t) is b.Items else t) for t in targets} or {b.chain(holder)}
    for node in nodes:
        if isinstance(node, b.Loop | b.If):
            is_around = node in outer
            bears = (
                node in outer[:3] if is_around else _changes(node, position | (kept if node.line > cut.line else set()))
            )
            parts = (
                [replace(branch, statements=()) for branch in node.branches]
                if is_around and type(node) is b.If
                else [node]
            )
            if bears and any(map(_tests_roles, parts)):
                return True
        elif isinstance(node, b.Assign | b.Return) and node.value:
            sets_position = type(node) is b.Assign and not position.isdisjoint(map(b.chain, node.targets))
            uses_kept = node in outer or (node.line > cut.line and not kept.isdisjoint(_variables(node.value)))
            fills = (
                type(node) is b.Assign and type(node.value) is b.Call and b.chain(holder) in map(b.chain, node.targets)
            )
            if (sets_position or uses_kept or (fills and node.line < cut.line)) and _computes_by_roles(
                harness, routine, node.value
            ):
                return True
    return False


def _variables(node: b.Node) -> set[str]:
    return {b.chain(part) for part in b.walk(node) if isinstance(part, b.Name | b.Attribute)} - {"len"}


def _changes(statement: b.Node, names: set[str]) -> bool:
    for node in b.walk(statement):
        if type(node) is b.Assign and not names.isdisjoint(map(b.chain, node.targets)):
            return True
        if type(node) is b.Loop and node.target and not names.isdisjoint(_variables(node.target)):
            return True
        holder, _, method = b.chain(node.callee).rpartition(".") if type(node) is b.Call else ("", "", "")
        if holder in names and method in methods("changes").union(table("orphaned-tool-result")["cutting-calls"]):
            return True
    return False


def _tests_roles(code: b.Node) -> bool:
    tests = [node.test for node in b.walk(code) if isinstance(node, b.Branch | b.Loop) and node.test]
    tests += (node for node in b.walk(code) if type(node) is b.Operation and node.operator in ("==", "!=", "in"))
    tests += (test for node in b.walk(code) if type(node) is b.Clause for test in node.conditions)
    return not terms(tests).isdisjoint(table("orphaned-tool-result")["boundaries"])


def _reads_roles(harness: Harness, routine: Routine) -> bool:
    return _tests_roles(harness.sketch.program.code(routine).body)


def _computes_by_roles(harness: Harness, routine: Routine, value: b.Node) -> bool:
    only_reads = pattern(table("orphaned-tool-result")["readers"]).search
    calls = (node for node in b.walk(value) if type(node) is b.Call and not only_reads(last_name(node.callee)))
    helpers = [
        t
        for call in calls
        if not harness.sketch.is_request(call, routine)
        for t in harness.sketch.targets(call, routine)
    ]
    return _tests_roles(value) or any(
        _reads_roles(harness, r) for r in harness.near(helpers, 1) if not only_reads(r.name)
    )
