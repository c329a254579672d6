"""Adds `encoding="utf-8"` to the calls that lint reports."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from archscan.fix.editing import spliced
from archscan.fix.outline import TextCall, Unsafe
from archscan.fix.workspace import Edit, Remark, Workspace
from archscan.flow.sketch import sketch_of
from archscan.link.analysis import Analysis
from archscan.model import body as b
from archscan.model.findings import Finding
from archscan.rules.encoding import text_calls
from archscan.rules.reading import last_name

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
    """A finding names a line, which can hold several calls."""
    counts = Counter(
        (routine.path, call.line, b.chain(call.callee), name, shape.get("mode"), shape.get("encoding"))
        for routine, call, name, shape, _ in text_calls(analysis.shared(sketch_of))
        if (routine.path, call.line) in reported
    )
    for (path, line, callee, name, *positions), number in sorted(counts.items()):
        yield path, name, TextCall(line, callee, number, *positions)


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
