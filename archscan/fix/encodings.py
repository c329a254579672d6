"""Adds `encoding="utf-8"` to the calls that lint reports."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from archscan.fix.editing import spliced
from archscan.fix.outline import TextCall, Unsafe
from archscan.fix.workspace import Edit, Remark, Workspace
from archscan.link.analysis import Analysis
from archscan.model.findings import Finding
from archscan.rules.encoding import text_calls
from archscan.rules.reading import last_name
from archscan.rules.rule import table

RULE = "missing-encoding"
_MORE_THAN_AN_ENCODING = {
    "codecs.open": "with an encoding, codecs.open stops translating line ends; use open() instead",
    "io.TextIOWrapper": "it wraps a stream whose other end decides the encoding",
    "subprocess": "the other program decides the encoding",
}


def plan_encodings(workspace: Workspace, findings: Iterable[Finding]) -> Iterator[Edit | Remark]:
    """An edit for each file, and a remark for each call that is skipped."""
    reported = {(finding.path, finding.line) for finding in findings if finding.rule == RULE}
    by_file: dict[str, list[TextCall]] = defaultdict(list)
    for path, name, call in _text_calls(workspace.analysis, reported):
        if reason := _MORE_THAN_AN_ENCODING.get(name) or _MORE_THAN_AN_ENCODING.get(name.partition(".")[0]):
            yield _skipped(path, call, reason)
        else:
            by_file[path].append(call)
    for path, calls in by_file.items():
        try:
            yield from _plan_file(workspace, path, calls)
        except Unsafe as fault:
            yield from (_skipped(path, call, str(fault)) for call in calls)


def _text_calls(analysis: Analysis, reported: set[tuple[str, int]]) -> Iterator[tuple[str, str, TextCall]]:
    """A finding names a line, and the marks behind it say which calls on that line are meant."""
    counts = Counter(
        (routine.path, mark.line, mark.detail, mark.values[1])
        for routine, mark in text_calls(analysis)
        if (routine.path, mark.line) in reported
    )
    idioms = table(RULE)["python"]
    for (path, line, callee, name), number in sorted(counts.items()):
        shape = idioms["functions"].get(name) or idioms["methods"][last_name(callee)]
        yield path, name, TextCall(line, callee, number, shape.get("mode"), shape.get("encoding"))


def _plan_file(workspace: Workspace, path: str, calls: list[TextCall]) -> list[Edit | Remark]:
    text = workspace.text(path)
    splices, fixed = [], []
    planned: list[Edit | Remark] = []
    for call, answer in zip(calls, workspace.parser.encodings(path, text, calls), strict=True):
        if isinstance(answer, str):
            planned.append(_skipped(path, call, answer))
        else:
            splices += answer
            fixed += [Remark(path, call.line, RULE, f"gave {last_name(call.callee)}() an encoding")] * len(answer)
    if splices:
        planned.append(Edit({path: workspace.encoded(path, spliced(text, splices))}, tuple(fixed)))
    return planned


def _skipped(path: str, call: TextCall, reason: str) -> Remark:
    return Remark(path, call.line, RULE, f"{last_name(call.callee)}(): {reason}")
