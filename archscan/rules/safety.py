"""Effects that nothing approves, and failures that nobody hears of."""

from collections.abc import Iterator

from archscan.link.analysis import Analysis
from archscan.model.evidence import Site
from archscan.model.scan import Scan
from archscan.model.tools import Trace
from archscan.rules.rule import Hit, rule

_DOES = {
    ("process", True): "runs a command that the model chooses",
    ("file", True): "changes a path that the model chooses",
    ("process", False): "starts a fixed process",
    ("file", False): "changes files of the harness's choosing",
}


@rule("ungated-tool", "error", whole_tree=True)
def ungated_tool(analysis: Analysis, scan: Scan) -> Iterator[Hit]:
    """A tool can start a process or change a file without passing a permission check.

    It is an error where the model chooses the command or the path, and otherwise a note.

    Why it matters: the user's refusal, or a read-only mode, does not stop the action.

    What to do: check permission in the one place that dispatches tools, and stop on a refusal. Look for a second
    dispatcher, and for a tool that is declared read-only but acts. `archscan PATH --tools` shows every trace.

    Not flagged: tools that only read, and those whose calls could not all be followed.
    """
    for tool in scan.tools:
        unchecked = [trace for trace in tool.traces if trace.check is None]
        if tool.verdict != "ungated" or not unchecked:
            continue
        worst = max(unchecked, key=lambda trace: (trace.model_chosen, trace.kind == "process"))
        yield Hit(
            tool.path,
            tool.line,
            f"tool {tool.name!r} {_DOES[worst.kind, worst.model_chosen]}, with no permission check on the way",
            "Check permission where tools are dispatched, and stop on a refusal.",
            _route(worst),
            severity="error" if worst.model_chosen else "note",
            weight=worst.kind == "process",
            subject=f"tool {tool.name}",
        )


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
