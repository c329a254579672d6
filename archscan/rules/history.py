"""Cuts in the history that part a tool's result from its call."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from archscan.flow.callgraph import calls_of
from archscan.flow.code import last_name
from archscan.flow.destinations import destinations
from archscan.flow.models import methods, words_of
from archscan.flow.origins import Form, origins
from archscan.flow.sketch import names_history
from archscan.link.analysis import Analysis
from archscan.link.entities import Routine
from archscan.model import body as b
from archscan.model.scan import Scan
from archscan.rules.queries import Harness, harness_of, terms
from archscan.rules.reading import pattern
from archscan.rules.rule import Hit, rule, table

_HEAD = 2  # The system prompt and the task, which a fixed index may skip.


@rule("orphaned-tool-result", "warning", whole_tree=True)
def orphaned_tool_result(analysis: Analysis, scan: Scan) -> Iterator[Hit]:
    """The history is cut by count or size, so what is kept can start with a tool's result whose call is gone.

    Why it matters: providers reject such a history, and since it is kept, every later request fails too.

    What to do: move the cut back to the message that made the call, or drop results whose call was removed.

    Not flagged: cuts that look at roles, drop whole turns or are only shown or summarized, harnesses with a function
    that repairs pairs, and those that send results as plain text.
    """
    idioms, harness = table("orphaned-tool-result"), harness_of(analysis, scan)
    cuts = _blind_cuts(harness, scan)
    used = (routine for routine in analysis.symbols.all_routines() if calls_of(analysis).callers(routine))
    if not cuts or any(pattern(idioms["repairs"]).search(r.name) and _reads_roles(harness, r) for r in used):
        return
    if not any(pattern(idioms["makes-results"]).search(harness.text(path)) for path in analysis.facts):
        return
    for path in analysis.facts:
        if found := pattern(idioms["pairs-results"]).search(text := harness.text(path)):
            line = text.count("\n", 0, found.start()) + 1
            pairing = harness.routine_at(path, line).site(f"ties a result to its call with {found[0]}", line)
            for routine, at in cuts.items():
                message = "the history is cut without a look at roles, so a tool's result can lose its call"
                remedy = "Move the cut back while the first kept message is a tool's result."
                yield Hit(routine.path, at, message, remedy, (pairing,))
            return


def _blind_cuts(harness: Harness, scan: Scan) -> dict[Routine, int]:
    """With the line of each. A drop that the context concern found counts in any form, if nothing near reads roles."""
    cuts = {routine: cut.line for routine in _candidates(harness, scan) if (cut := _blind_cut(harness, routine))}
    for site in (site for found in scan.context_evidence if found.strategy == "drop-oldest" for site in found.sites):
        nearby = harness.near([routine := harness.around(site)], 1)
        slices = (node for node in harness.nodes(routine) if type(node) is b.Slice and node.line == site.line)
        if any(_rejoins(outer, tail) for tail in slices for outer in harness.enclosing(routine, tail)):
            continue
        if not any(_reads_roles(harness, other) for other in nearby if other is routine or other not in harness.loops):
            cuts.setdefault(routine, site.line)
    texts = {path: harness.text(path) for path in {routine.path for routine in cuts}}
    idioms = table("orphaned-tool-result")
    # Other lists are called a history too, and a list of whole turns may be cut anywhere.
    lines = {path: text.split("\n") for path, text in texts.items() if pattern(idioms["of-messages"]).search(text)}
    is_grouped = pattern(idioms["groups"]).search
    return {
        routine: line
        for routine, line in cuts.items()
        if routine.path in lines and not is_grouped(lines[routine.path][line - 1].rpartition("=")[2])
    }


def _candidates(harness: Harness, scan: Scan) -> list[Routine]:
    idioms = table("orphaned-tool-result")
    sites = (
        site
        for found in scan.context_evidence
        if found.strategy in ("drop-oldest", "summarize")
        for site in found.sites
    )
    found = {*map(harness.around, sites), *harness.loops}
    cutting = (*idioms["removals"], *idioms["tails"])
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
    for cut, holder, is_in_place in _cuts(harness, routine):
        if not any(origin == "history" and form < Form.DERIVED for origin, form in origins(sketch, routine, holder)):
            continue
        if not is_in_place:
            ends = {end for end, form in destinations(sketch, routine, cut) if form < Form.DERIVED}
            if ends.isdisjoint(("history", "request")) and not (
                _is_cutter(routine) and _is_returned(harness, routine, cut)
            ):
                continue
        if not _minds_roles(harness, routine, cut, holder):
            return cut
    return _budget_loop(harness, routine) if _is_cutter(routine) and not _reads_roles(harness, routine) else None


def _is_cutter(routine: Routine) -> bool:
    return not set(words_of(routine.name)).isdisjoint(table("orphaned-tool-result")["cutters"])


def _is_returned(harness: Harness, routine: Routine, cut: b.Node) -> bool:
    """As messages, perhaps in a new list or a record, and not as text."""
    scope, pending = harness.sketch.scope(routine), [cut]
    for node in pending:
        outer, names = scope.parents.get(id(node)), []
        if type(outer) is b.Return:
            return True
        if type(outer) is b.Assign and node is outer.value:
            names = [name for target in outer.targets for name in _variables(target)]
        elif type(outer) is b.Call and last_name(outer.callee) in ("push", "extend", "append", "concat"):
            names = [b.chain(outer.callee).partition(".")[0]] if node is not outer.callee else []
            pending.append(outer)
        elif type(outer) is b.Clause and type(copy := scope.parents[id(outer)]) is b.Comprehension:
            pending += [copy] if isinstance(copy.element, b.Name | b.Table) else []
        elif isinstance(outer, b.Spread | b.Items | b.Pair | b.Table) or getattr(outer, "operator", "") == "+":
            pending += filter(None, [outer])
        pending += [
            read for name in names for read in scope.mentions[name] if not any(read is seen for seen in pending)
        ]
    return False


def _budget_loop(harness: Harness, routine: Routine) -> b.Node | None:
    """Collects messages from the newest on, until a limit is reached."""
    for loop in (node for node in harness.nodes(routine) if type(node) is b.Loop):
        inner = list(b.walk(loop))
        stops = any(type(node) is b.Jump and node.kind == "break" for node in inner)
        sources = filter(None, (loop.source, *(node.base for node in inner if type(node) is b.Index)))
        is_reversed = not terms(loop).isdisjoint(("reversed", "unshift", "appendleft", "insert", "rev"))
        for call in (node for node in inner if stops and is_reversed and type(node) is b.Call):
            if last_name(call.callee) in methods("changes") and b.Name in map(type, call.arguments[-1:]):
                found = origins(harness.sketch, routine, *sources)
                return call if any(origin == "history" and form < Form.DERIVED for origin, form in found) else None
    return None


def _cuts(harness: Harness, routine: Routine) -> Iterator[tuple[b.Node, b.Node, bool]]:
    """Each removal of early elements and each tail that is taken, with the list and whether that is changed."""
    idioms = table("orphaned-tool-result")
    for node in harness.nodes(routine):
        if type(node) is b.Slice and node.stop is None and node.start and _starts_tail(node.start):
            if not any(
                type(outer) is b.Delete or (type(outer) is b.Assign and node in outer.targets) or _rejoins(outer, node)
                for outer in harness.enclosing(routine, node)
            ):
                yield node, node.base, False
        elif type(node) is b.Assign:
            for target in node.targets:
                if (
                    type(target) is b.Slice
                    and target.stop
                    and target.start != target.stop
                    and _starts_tail(target.stop)
                ):
                    yield node, target.base, True
        elif type(node) is b.Delete:
            for target in node.targets:
                if (type(target) is b.Slice and target.stop) or (type(target) is b.Index and _is_head(target.index)):
                    yield node, target.base, True
        elif type(node) is b.Call and type(callee := node.callee) is b.Attribute:
            name, given = callee.name, node.arguments
            if name in idioms["tails"] and len(given) == 1 and _starts_tail(given[0]):
                yield node, callee.base, False
            elif name in idioms["removals"] and _removes_early(name, given):
                yield node, callee.base, True


def _rejoins(outer: b.Node, tail: b.Slice) -> bool:
    """As in `[*messages[:at], new, *messages[at + 1 :]]`, which drops no stretch."""
    position = _variables(tail.start) if tail.start else set()
    joined: Sequence[b.Node] = ()
    if type(outer) is b.Items:
        joined = [item.value for item in outer.items if type(item) is b.Spread]
    elif type(outer) is b.Operation:
        joined = outer.operands
    elif type(outer) is b.Call and b.chain(outer.callee) == "append":
        joined = outer.arguments
    stops = (part.stop for part in joined if type(part) is b.Slice and not part.start)
    return any(type(stop) is b.Name and {stop.name} == position for stop in stops)


def _removes_early(method: str, given: tuple[b.Node, ...]) -> bool:
    if method == "splice":
        return len(given) > 1 and _is_head(given[0]) and getattr(given[1], "value", None) != 0
    if method in ("pop", "remove"):
        return len(given) == 1 and (_is_head(given[0]) or "start" in terms(given))
    return True


def _starts_tail(index: b.Node) -> bool:
    """Neither a skip of the head nor a look at the last message."""
    return not _is_head(index) and (
        bool(terms(index))
        or any(abs(n.value) > 1 for n in b.walk(index) if type(n) is b.Const and type(n.value) is int)
    )


def _is_head(index: b.Node) -> bool:
    return type(index) is b.Const and type(index.value) is int and 0 <= index.value <= _HEAD


def _minds_roles(harness: Harness, routine: Routine, cut: b.Node, holder: b.Node) -> bool:
    """Whether a test of roles bears on where the cut falls, or on what it keeps."""
    nodes, outer = list(harness.nodes(routine)), list(harness.enclosing(routine, cut))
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
        if holder in names and method in methods("changes").union(table("orphaned-tool-result")["removals"]):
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
