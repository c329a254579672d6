"""Effects that nothing approves, and failures that nobody hears of."""

from collections.abc import Iterator

from msgspec.structs import replace

from archscan.flow.atoms import MODEL
from archscan.flow.models import says, words_of
from archscan.flow.walk import Event
from archscan.model.backing import ALL_TOOLS, SOME_TOOLS
from archscan.model.evidence import Site
from archscan.model.tools import Tool, Trace
from archscan.rules.queries import Harness, calls_matching, title_words
from archscan.rules.reading import pattern, table
from archscan.rules.rule import Hit, rule
from archscan.rules.suppression import is_silenced

_DOES = {
    ("process", True): "runs a command that the model chooses",
    ("file", True): "changes a path that the model chooses",
    ("process", False): "starts a fixed process",
    ("file", False): "changes files of the harness's choosing",
}


@rule("ungated-tool", "error", whole_tree=True)
def ungated_tool(harness: Harness) -> Iterator[Hit]:
    """A tool can start a process or change a file without passing a permission check.

    It is an error where the model chooses the command or the path, or a fixed command destroys or publishes work, as
    `git push --force` does, and otherwise a note. A harness that checks no tool gets one finding for all its tools,
    and so does a dispatcher that runs three or more unchecked.

    It is also a note in an MCP server, whose client does the asking, for a user's hook, for a tool that only makes a
    folder, where a file is written so far from the tool that the model's hold on its path is doubtful, and for
    confined file tools in a harness that asks about commands but about no edit.

    Where no tool is checked, it is a note if a framework runs the tools and may consult the tree's permission code, or
    if there is no such code and the README says that the harness does not ask.

    Why it matters: the user's refusal, or a read-only mode, does not stop the action.

    What to do: check permission in the one place that dispatches tools, and stop on a refusal. Look for a second
    dispatcher, and for a tool that is declared read-only but acts. `archscan PATH --tools` shows every trace.

    Not flagged: tools that only read, and those whose calls could not all be followed.
    """
    scan = harness.scan
    hits = {tool.name: hit for tool in scan.tools if (hit := _unchecked(harness, tool))}
    if hits and not scan.gates and (excuse := _excuse(harness)):
        hits = {name: hit._replace(remedy=f"{excuse} {hit.remedy}", severity="note") for name, hit in hits.items()}
    if len(hits) > 1 and not scan.gates:
        message = f"no permission check stops any tool, and {len(hits)} act"
        if asked := next((site for walk in harness.walks if walk.tool in hits for site in walk.questions), None):
            message = f"{len(hits)} tools can act without a yes to the question at {asked.path}:{asked.line}"
        hit = _together(hits, message)
        # Where several dispatchers run a tool, the author must be told which to look at.
        ways = {t.dispatcher for tool in scan.tools for t in tool.traces if t.dispatcher and not t.check}
        yield hit._replace(subject=ALL_TOOLS, evidence=(*hit.evidence, *sorted(ways)))
        return
    hits |= {name: hits[name]._replace(severity="note") for name in _free_edits(harness) if name in hits}
    by_way: dict[Site, list[Tool]] = {}
    for tool in (tool for tool in scan.tools if tool.name in hits and hits[tool.name].severity == "error"):
        way = next((trace.dispatcher for trace in tool.traces if trace.dispatcher and not trace.check), None)
        if way and not is_silenced(harness.analysis, "ungated-tool", tool.path, tool.line):
            by_way.setdefault(way, []).append(tool)
    for way, tools in by_way.items():
        if len(tools) >= table("ungated-tool")["fewest-together"]:
            some = "on one of their ways " * all(any(trace.check for trace in tool.traces) for tool in tools)
            message = f"{len(tools)} tools that act are run from here {some}with no permission check"
            hit = _together({tool.name: hits.pop(tool.name) for tool in tools}, message)
            yield hit._replace(path=way.path, line=way.line, subject=" ".join([SOME_TOOLS, *(t.name for t in tools)]))
    yield from hits.values()


def _excuse(harness: Harness) -> str:
    """Why it may be no fault that no check is seen to stop any tool."""
    idioms, tree = table("ungated-tool"), harness.analysis.tree
    if homes := harness.homes("permissions"):
        is_looped = any(walk.root in harness.loops for walk in harness.walks)
        return "" if is_looped else f"The framework may consult {homes[0]}. If not:"
    manuals = filter(pattern(idioms["manuals"]).fullmatch, tree.files)
    says_so = any(pattern(idioms["never-asks"]).search(tree.read_text(path) or "") for path in manuals)
    return "The README says that this is meant. If not:" if says_so else ""


def _free_edits(harness: Harness) -> list[str]:
    """The file tools that are confined, if none is ever asked about, which is a policy and no oversight."""
    editors = [
        tool
        for tool in harness.scan.tools
        if {trace.kind for trace in tool.traces if trace.model_chosen} == {"file"} and tool.confinement
    ]
    if any(trace.check for tool in editors for trace in tool.traces):
        return []
    return [tool.name for tool in editors if tool.confinement and tool.confinement.check]


def _together(hits: dict[str, Hit], message: str) -> Hit:
    names = sorted(hits, key=lambda name: -hits[name].weight)
    return hits[names[0]]._replace(
        message=f"{message}: {', '.join(names)}",
        evidence=tuple(replace(hits[name].evidence[0], why=f"{name} {hits[name].evidence[0].why}") for name in names),
    )


def _unchecked(harness: Harness, tool: Tool) -> Hit | None:
    if tool.verdict != "ungated":
        return None
    chosen = (
        e for e in harness.effects if e.tool == tool.name and e.event.kind == "process" and e.event.origin & MODEL
    )
    fixed = {effect.event.site for effect in chosen if harness.has_fixed_program(effect)}
    unchecked = [
        replace(trace, model_chosen=False) if trace.effect in fixed else trace
        for trace in tool.traces
        if trace.check is None
    ]
    if not unchecked:
        return None
    worst = max(unchecked, key=lambda trace: (trace.model_chosen, trace.kind == "process"))
    does, is_grave = _DOES[worst.kind, worst.model_chosen], worst.model_chosen
    for trace in () if is_grave else unchecked:
        if trace.kind == "process" and (command := _destructive_command(harness, trace)):
            worst, does, is_grave = trace, f"runs `{command}`", True
    is_grave = is_grave and (worst.kind == "process" or len(worst.via) <= table("ungated-tool")["most-calls"])
    is_grave = is_grave and "hook" not in worst.effect.function.lower() and not _is_served(harness, worst)
    is_grave = is_grave and not worst.effect.why.startswith("makes a folder")
    message = f"tool {tool.name!r} {does}, and no permission check stops it"
    remedy = "Check permission where tools are dispatched, and stop on a refusal."
    if check := next((trace.check for trace in tool.traces if trace.check), None):
        message += " on one of its ways"
        remedy = f"Make every way pass the check at {check.path}:{check.line}, as the others do."
    return Hit(
        tool.path,
        tool.line,
        message,
        remedy,
        tuple(filter(None, (worst.effect, worst.dispatcher, *worst.via))),
        severity="error" if is_grave else "note",
        weight=2 * is_grave + (worst.kind == "process"),
        subject=f"tool {tool.name}",
    )


def _is_served(harness: Harness, trace: Trace) -> bool:
    is_looped = any(walk.root in harness.loops for walk in harness.walks)
    if is_looped and not (trace.dispatcher and "mcp" in words_of(trace.dispatcher.path)):
        return False
    modules = (imported.module for facts in harness.analysis.facts.values() for imported in facts.imports)
    return any(map(pattern(table("ungated-tool")["servers"]).search, modules))


def _destructive_command(harness: Harness, trace: Trace) -> str:
    for site in (trace.effect, *trace.via):
        if found := pattern(table("ungated-tool")["destructive"]).search(" ".join(harness.fixed_words(site))):
            return found[0]
    return ""


@rule("swallowed-error", "warning")
def swallowed_error(harness: Harness) -> Iterator[Hit]:
    """A catch-all handler does not re-raise, log, use the exception or return a failure.

    It is a warning where it hides the failure of a permission check, a tool's work or a save, and otherwise a note.
    A comment in the handler excuses a plain write, such as that of a setting.

    Why it matters: the model and the user are told that a step worked when it did not, and a bug leaves no trace.

    What to do: catch only the exception that you expect, or report the failure.

    Not flagged: handlers for a named exception.
    """
    for site in harness.scan.error_handling.swallowed:
        hidden = _hidden_work(harness, site)
        message = f"a catch-all {f'in {site.function}() ' if site.function else ''}hides the failure"
        remedy = "Catch only what you expect, or log it, re-raise it or return it."
        if hidden:
            yield Hit(site.path, site.line, f"{message} of {hidden.why}", remedy, (hidden,))
        else:
            yield Hit(site.path, site.line, message, remedy, severity="note")


def _hidden_work(harness: Harness, handler: Site) -> Site | None:
    idioms, routine = table("swallowed-error"), harness.around(handler)
    if not set(words_of(routine.outline.qualname)).isdisjoint(idioms["best-effort"]):
        return None
    work = dict.fromkeys(calls_matching(routine, idioms["checks"]), "a permission check")
    is_saver = not set(words_of(routine.name)).isdisjoint(idioms["savers"])
    is_saver = is_saver and not title_words(routine).isdisjoint(idioms["records"])
    lines = harness.text(routine.path).split("\n")[handler.line - 1 : min(handler.line + 1, routine.outline.end_line)]
    if is_saver and not any(map(pattern(idioms["reasons"]).search, lines)):
        work |= dict.fromkeys(calls_matching(routine, idioms["saves"]), "a save")
    work |= dict.fromkeys(calls_matching(routine, idioms["saves-session"]), "a save")
    first: dict[str, Event] = {}  # What a tool does later, such as formatting the file, is an extra.
    for tool, event, _ in harness.effects:
        if event.kind != "read" and event.origin & MODEL and not any(says(s.why, "around") for s in event.via):
            first.setdefault(tool, event)
    for tool, event in first.items():
        sites = (event.site, *event.via, event.dispatcher)
        work |= {site.line: f"the tool {tool!r}" for site in sites if site and site.path == handler.path}
    for line, what in sorted(work.items()):
        nearest = harness.tries(routine, line)[-1:] if routine.outline.line <= line <= handler.line else ()
        # Within another handler it is a last attempt, on the way out of a failure.
        plain = (attempt for attempt in nearest if not harness.is_in_handler(routine, attempt))
        if any(catch.line == handler.line for attempt in plain for catch in attempt.catches):
            return routine.site(what, line)
    return None
