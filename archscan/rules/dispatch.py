"""Tools that end the loop when they fail, or that skip their siblings' check of a path."""

from collections import Counter
from collections.abc import Iterator

from archscan.flow.atoms import MODEL
from archscan.flow.models import words_of
from archscan.flow.origins import origins
from archscan.flow.walk import Hold
from archscan.link.entities import Routine
from archscan.model import body as b
from archscan.model.backing import SOME_TOOLS
from archscan.model.evidence import Site
from archscan.model.tools import Tool
from archscan.rules.path_checks import containment_tests
from archscan.rules.queries import Harness, calls_matching, terms
from archscan.rules.reading import pattern, table
from archscan.rules.rule import Hit, rule
from archscan.rules.suppression import is_silenced

_MOST_LEVELS = 4  # Of calls between a parse and the loop.


@rule("uncaught-tool-error", "warning", whole_tree=True)
def uncaught_tool_error(harness: Harness) -> Iterator[Hit]:
    """A tool's exception, or a failure to parse its arguments, leaves the loop instead of going back to the model.

    Why it matters: models send cut-off JSON and name files that do not exist. Told of the error they correct it, but
    here the turn ends, often with a call in the history that has no result.

    What to do: parse the arguments and run the tool inside one handler, and return the error as the tool's result.

    Not flagged: tools that handle their own failures, tools that a framework runs, and Go and Rust, where errors are
    values.
    """
    program, families = harness.sketch.program, table("uncaught-tool-error")["families"]
    if not (program.requesters or program.readers):  # A framework owns the loop.
        return
    hits = sorted((*_unguarded_parses(harness), *_unguarded_tools(harness)), key=lambda hit: (hit.weight, -hit.line))
    yield from {hit.path: hit for hit in hits if harness.analysis.language(hit.path).family in families}.values()


def _unguarded_tools(harness: Harness) -> Iterator[Hit]:
    remedy = "Catch every exception around the call, and return it to the model as the tool's result."
    # Where tools are looked up, a branch on a tool's name is the loop's own work.
    closest = max([Hold.BRANCH, *(effect.event.hold for effect in harness.effects)])
    guarded = {r for walk in harness.walks if walk.guards for r in walk.entered if r is not walk.root}
    for walk in harness.walks:
        # A closure, or a step within a tool, runs under the handlers of whatever calls it.
        is_closure = walk.root.parent and walk.root.parent.index
        requests = (harness.sketch.is_request(call, walk.root) for call in harness.calls(walk.root))
        if walk.root in guarded or (is_closure and not any(requests)):
            continue
        if walk.root not in harness.loops or any(_is_recovery(harness, guard) for guard in walk.guards):
            continue
        effects = [event for event in walk.events if event.kind in ("process", "file", "folder", "read")]
        # Beside what the model chose, the rest is bookkeeping, which seldom fails.
        for event in [event for event in effects if event.origin & MODEL] or effects:
            if event.hold < closest or not event.dispatcher:
                continue
            at = (event.dispatcher.path, event.dispatcher.line)
            own = [site for site in (*event.via, event.site) if (site.path, site.line) != at]
            # Where the dispatcher is a test of the tool's name, the call stands on a line of its own.
            caller, entered = harness.around(event.dispatcher), set(map(harness.around, own))
            calls = (edge.line for edge in harness.graph.callees(caller) if edge.target in entered)
            is_handled = any(harness.tries(harness.around(site), site.line) for site in own) or any(
                _recovers(harness, caller, attempt, "catch-tools")
                for line in calls
                for attempt in harness.tries(caller, line)
                if attempt.line > at[1]
            )
            if is_handled and not _spreads_arguments(harness, event.dispatcher):
                continue
            if route := _way_out(harness, caller, event.dispatcher.line, "catch-tools"):
                message = f"an exception in a tool such as {walk.tool!r} leaves the loop, and the model is not told"
                yield Hit(route[-1].path, route[-1].line, message, remedy, (event.site, *route[:-1]), weight=1)
                break


def _spreads_arguments(harness: Harness, dispatcher: Site) -> bool:
    """In `tool(**arguments)` a wrong name raises before any handler of the tool's own is entered."""
    calls = (call for call in harness.calls(harness.around(dispatcher)) if call.line == dispatcher.line)
    return any(pair.key is None for call in calls for pair in call.keywords)


def _unguarded_parses(harness: Harness) -> Iterator[Hit]:
    idioms, program = table("uncaught-tool-error"), harness.sketch.program
    remedy = "Catch the failure to parse, and return it to the model as the tool's result."
    candidates = {*program.readers, *program.requesters, *(r for walk in harness.walks for r in walk.entered)}
    for routine in sorted(candidates, key=lambda r: (r.path, r.index)):
        lines = calls_matching(routine, idioms["parses"])
        for call in harness.calls(routine) if lines else ():
            if call.line not in lines or not b.chain(call.callee).endswith(("loads", "parse")) or not call.arguments:
                continue
            text = call.arguments[0]
            if not _is_argument_text(harness, routine, text) or _rereads_history(harness, routine, call):
                continue
            if route := _way_out(harness, routine, call.line, "catch-parses"):
                message = "arguments that are not valid JSON raise here and leave the loop, and the model is not told"
                yield Hit(routine.path, call.line, message, remedy, route[1:])


def _is_argument_text(harness: Harness, routine: Routine, text: b.Node) -> bool:
    """What a variable was made from counts only outside tools, which may parse anything that they are given."""
    made = [text]
    if type(text) is b.Name and not harness.sketch.is_handler(routine):
        sites = () if harness.assigned(routine, text) else harness.sketch.callers(routine)
        made += harness.assigned(routine, text)
        made += (given for site in sites for name, given in site.parameters(routine) if name == text.name)
        names = {node.name for node in b.walk(made[1:]) if type(node) is b.Name}
        filling = (call for call in harness.calls(routine) if b.chain(call.callee).endswith(("append", "push")))
        made += [call for call in filling if b.chain(call.callee).partition("[")[0] in names]
    return not terms(made).isdisjoint(table("uncaught-tool-error")["arguments"])


def _rereads_history(harness: Harness, routine: Routine, call: b.Call) -> bool:
    """Converting earlier messages for a provider parses arguments that have been through the loop already."""
    sources = [node.source for node in harness.enclosing(routine, call) if type(node) is b.Loop and node.source]
    return routine not in harness.loops and any(
        o == "history" for o, _ in origins(harness.sketch, routine, *sources[-1:])
    )


def _way_out(harness: Harness, start: Routine, line: int, catching: str) -> tuple[Site, ...]:
    """The calls through which an exception gets from this line to a loop, with no handler that recovers."""
    routes: list[tuple[Routine, tuple[Site, ...]]] = [(start, (start.site("lets the exception through", line),))]
    # A handler that only raises an error of its own leaves the matter to those further out.
    renaming = [t for t in harness.tries(start, line)[-1:] if all(map(_raises_another, t.catches))]
    catching = "" if renaming else catching
    for routine, route in routes:
        attempts = (attempt for attempt in harness.tries(routine, route[-1].line) if attempt not in renaming)
        if any(_recovers(harness, routine, attempt, catching) for attempt in attempts):
            continue
        if routine in harness.loops:
            return route
        for edge in harness.graph.callers(routine) if len(route) < _MOST_LEVELS else ():
            if edge.line != edge.caller.outline.line and all(edge.caller is not seen for seen, _ in routes):
                routes.append((edge.caller, (*route, edge.caller.site(f"calls {routine.name}", edge.line))))
    return ()


def _is_recovery(harness: Harness, guard: Site) -> bool:
    routine = harness.around(guard)
    attempts = [n for n in harness.nodes(routine) if type(n) is b.Try and any(c.line == guard.line for c in n.catches)]
    # One within a handler guards only a second attempt.
    return all(
        _recovers(harness, routine, attempt, "catch-tools") and not harness.is_in_handler(routine, attempt)
        for attempt in attempts
    )


def _recovers(harness: Harness, routine: Routine, attempt: b.Try, catching: str) -> bool:
    """A handler around all the rounds, or all the calls of one, ends the turn if it leaves the loop."""
    if routine in harness.loops and b.Loop in map(type, b.walk(attempt.statements)):
        is_in_round = any(type(outer) is b.Loop for outer in harness.enclosing(routine, attempt))
        ends = [catch.statements[-1] if catch.statements else None for catch in attempt.catches]
        leaves = all(isinstance(end, b.Return | b.Raise) or getattr(end, "kind", "") == "break" for end in ends)
        if leaves if is_in_round else b.Loop in map(type, attempt.statements):
            return False
    wide = table("uncaught-tool-error").get(catching)  # None for an error of the tree's own, which any may catch.
    catches = (
        c for c in attempt.catches if not (c.caught and wide) or any(n.rpartition(".")[2] in wide for n in c.caught)
    )
    return not all(map(_raises_again, catches))


def _raises_another(catch: b.Catch) -> bool:
    return len(catch.statements) == 1 and type(end := catch.statements[0]) is b.Raise and end.value is not None


def _raises_again(catch: b.Catch) -> bool:
    ends = [node for node in b.walk(catch.statements) if isinstance(node, b.Return | b.Jump | b.Raise)]
    return len(ends) == 1 and ends[0] is catch.statements[-1] and type(ends[0]) is b.Raise and not ends[0].value


@rule("unconfined-tool", "warning", whole_tree=True)
def unconfined_tool(harness: Harness) -> Iterator[Hit]:
    """A tool uses the model's path without the containment check that its siblings make.

    Why it matters: the harness means to keep the model in its workspace, and one tool that reads or writes anywhere
    undoes that. Such tools share one finding. It is a note if they only read, and the check only decides whether to
    ask before a change.

    What to do: pass the path through the same check.

    Not flagged: harnesses that confine no tool, or only one to a store of its own such as skills, and tools that
    reach the check on some way, make one of their own, clean the name or exist to change the workspace. Nor is a
    tool that always asks, beside a reader that asks only outside the workspace.
    """
    scan = harness.scan
    checks = {tool.name: tool.confinement.check for tool in scan.tools if tool.confinement and tool.confinement.check}
    stores = table("unconfined-tool")["own-stores"]
    checks = {name: at for name, at in checks.items() if set(words_of(f"{name} {at.path}")).isdisjoint(stores)}
    if not checks:
        return
    checkers = Counter(map(harness.around, checks.values()))
    usual = checkers.most_common(1)[0][0]
    sibling = next(name for name, check in checks.items() if harness.around(check) is usual)
    reported, places = set(), Counter((tool.path, tool.line) for tool in scan.tools)
    writers = {name for name, event, _ in harness.effects if event.kind == "file" and event.origin & MODEL}
    together: dict[str, Hit] = {}
    delegating = {walk.tool for walk in harness.walks if walk.delegates is not None}
    # Where a tool's own check only decides whether it asks, one that always asks is the stricter.
    is_reader = harness.sketch.is_handler(usual) and sibling not in writers
    only_asks = is_reader and calls_matching(usual, table("weak-path-check")["asks"])
    for tool in scan.tools:
        if not tool.confinement or tool.confinement.check or tool.name in delegating:
            continue
        if only_asks and tool.verdict == "gated":
            continue
        if not set(words_of(tool.name)).isdisjoint(table("unconfined-tool")["moves-root"]):
            continue
        use, handler = tool.confinement.use, harness.routine_at(tool.path, tool.line)
        is_own = handler.outline.line == tool.line and places[tool.path, tool.line] == 1
        way = (site for name, event, _ in harness.effects if name == tool.name for site in event.via)
        own = [
            harness.around(use),
            *[handler] * is_own,
            *(harness.around(site) for site in way if site.path == use.path),
        ]
        if use in reported or any(r in checkers or _is_guard(harness, r) for r in harness.near(own, 2)):
            continue
        if _checks_for_itself(harness, tool, own):
            continue
        reported.add(use)
        resolver = tool.confinement.resolver
        place = resolver if resolver and harness.around(resolver) in own else use
        is_shared = checkers[usual] > 1
        hit = Hit(
            place.path,
            place.line,
            f"tool {tool.name!r} uses the model's path without the containment check that {sibling!r} makes",
            f"Call `{usual.name}`, as `{sibling}` does." if is_shared else f"Test the path as `{sibling}` does.",
            (*([use] if use != place else []), checks[sibling]),
            subject=f"tool {tool.name}",
        )
        if is_silenced(harness.analysis, "unconfined-tool", hit.path, hit.line):
            yield hit
        else:
            together[tool.name] = hit
    if not together:
        return
    homes = {tool.name: tool.path for tool in scan.tools}  # A use in the tool's own file is the plainest example.
    first, *others = sorted(together, key=lambda name: (name not in writers, together[name].path != homes[name]))
    hit = together[first]
    if first not in writers and writers.issuperset(checks) and usual.path in harness.homes("permissions"):
        hit = hit._replace(severity="note")
    if others:
        places_too = (Site(together[name].path, together[name].line, "", f"{name} skips it too") for name in others)
        hit = hit._replace(
            message=f"{hit.message}; likewise {', '.join(map(repr, others))}",
            evidence=(*hit.evidence, *places_too),
            subject=" ".join([SOME_TOOLS, *together]),
        )
    yield hit


def _checks_for_itself(harness: Harness, tool: Tool, own: list[Routine]) -> bool:
    """On its way, or anywhere in a file of its own, since parameters are often validated in an earlier step."""
    if any(role == "refuses" for routine in own for _, _, role in containment_tests(harness, routine)):
        return True
    if any(other.path == tool.path for other in harness.scan.tools if other is not tool):
        return False
    validators = (r for r in harness.analysis.symbols.routines[tool.path] if "validate" in words_of(r.name))
    return any(calls_matching(routine, table("unconfined-tool")["tests"]) for routine in validators)


def _is_guard(harness: Harness, routine: Routine) -> bool:
    idioms = table("unconfined-tool")
    if pattern(idioms["cleans-names"]).search(routine.name):
        return True
    is_named = pattern(idioms["guards"]).search(routine.name) is not None
    return is_named and any(calls_matching(helper, idioms["compares"]) for helper in harness.near([routine], 1))
