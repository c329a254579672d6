"""Effects that nothing approves, and failures that nobody hears of."""

from collections.abc import Iterator

from msgspec.structs import replace

from archscan.link.analysis import Analysis
from archscan.model.evidence import Site
from archscan.model.scan import Scan
from archscan.model.tools import Trace
from archscan.rules.reading import pattern
from archscan.rules.rule import Hit, rule, table

_DOES = {
    ("process", True): "runs a command that the model chooses",
    ("file", True): "changes a path that the model chooses",
    ("process", False): "starts a fixed process",
    ("file", False): "changes files of the harness's choosing",
}


@rule("ungated-tool", "error", whole_tree=True)
def ungated_tool(analysis: Analysis, scan: Scan) -> Iterator[Hit]:
    """A tool can start a process or change a file without passing a permission check.

    It is an error where the model chooses the command or the path, and otherwise a note. It is also a note where the
    tool does ask before the same effect on another of its branches, since the unchecked one may never get that far, and
    where a file is written so far from the tool that the model's hold on its path is doubtful.

    Why it matters: the user's refusal, or a read-only mode, does not stop the action.

    What to do: check permission in the one place that dispatches tools, and stop on a refusal. Look for a second
    dispatcher, and for a tool that is declared read-only but acts. `archscan PATH --tools` shows every trace.

    Not flagged: tools that only read, and those whose calls could not all be followed.
    """
    for tool in scan.tools:
        unchecked = [_reconsidered(analysis, trace) for trace in tool.traces if trace.check is None]
        if tool.verdict != "ungated" or not unchecked:
            continue
        worst = max(unchecked, key=lambda trace: (trace.model_chosen, trace.kind == "process"))
        doubtful = any(_is_checked_detour(trace, worst) for trace in tool.traces)
        way = " on one of its branches" * doubtful
        doubtful = doubtful or (worst.kind == "file" and len(worst.via) > table("ungated-tool")["most-calls"])
        yield Hit(
            tool.path,
            tool.line,
            f"tool {tool.name!r} {_DOES[worst.kind, worst.model_chosen]}, and no permission check stops it{way}",
            "Check permission where tools are dispatched, and stop on a refusal.",
            _route(worst),
            severity="error" if worst.model_chosen and not doubtful else "note",
            weight=2 * worst.model_chosen + (worst.kind == "process"),
            subject=f"tool {tool.name}",
        )


def _is_checked_detour(trace: Trace, unchecked: Trace) -> bool:
    """The tool sorts its own calls into those that ask and those that do not, and both end in one shared helper."""
    same_ends = (trace.dispatcher, trace.effect) == (unchecked.dispatcher, unchecked.effect)
    return trace.check is not None and same_ends and bool(unchecked.via) and trace.via != unchecked.via


def _reconsidered(analysis: Analysis, trace: Trace) -> Trace:
    """An id from the model, inside a file name that the harness makes up, is not a path of the model's choosing."""
    if not trace.model_chosen or trace.kind != "file":
        return trace
    idioms, effect = table("ungated-tool"), trace.effect
    routines = reversed(analysis.symbols.routines.get(effect.path, []))
    writer = next((r for r in routines if r.outline.line <= effect.line <= r.outline.end_line), None)
    for edge in analysis.calls.callees(writer) if writer else ():
        if effect.line - 2 <= edge.line <= effect.line and pattern(idioms["path-helpers"]).search(edge.target.name):
            code = (analysis.source(edge.target.path) or b"")[edge.target.outline.start : edge.target.outline.end]
            if pattern(idioms["file-names"]).search(code.decode("latin-1")):
                return replace(trace, model_chosen=False)
    return trace


def _route(trace: Trace) -> tuple[Site, ...]:
    return tuple(filter(None, (trace.effect, trace.dispatcher, *trace.via)))


@rule("swallowed-error", "warning")
def swallowed_error(analysis: Analysis, scan: Scan) -> Iterator[Hit]:
    """A catch-all handler does not re-raise, log, use the exception or return a failure.

    Why it matters: the model and the user are told that a step worked when it did not, and a bug leaves no trace.

    What to do: catch only the exception that you expect, or report the failure.

    Not flagged: handlers for a named exception.
    """
    on_tool_path = {site.path for site in (*scan.dispatchers, *scan.gates)} | {tool.path for tool in scan.tools}
    for site in scan.error_handling.swallowed:
        message = f"a catch-all {f'in {site.function}() ' if site.function else ''}hides the failure"
        remedy = "Catch only what you expect, or log it, re-raise it or return it."
        yield Hit(site.path, site.line, message, remedy, weight=site.path in on_tool_path)
