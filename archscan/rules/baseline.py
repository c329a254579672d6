"""A file of accepted findings, which still matches them after their lines have moved."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
from msgspec.structs import replace

from archscan.link.analysis import Analysis
from archscan.model.backing import named_tools
from archscan.model.errors import UsageError
from archscan.model.files import write_atomically
from archscan.model.findings import LINT_SCHEMA, SEVERITIES, Finding, LintReport, Severity
from archscan.model.record import Record
from archscan.model.saved import convert_saved, read_json
from archscan.model.secrets import masked
from archscan.rules.catalogue import CONTRACT_PREFIX

BASELINE_SCHEMA = "archscan.baseline/1"
_LONGEST_SOURCE = 200


class Accepted(Record, frozen=True, order=True):
    path: str  # This and the rule are for readers of the file; the fingerprint covers both.
    rule: str
    severity: Severity
    fingerprint: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{16}$")]


class Baseline(Record, frozen=True, kw_only=True):
    schema: str = BASELINE_SCHEMA
    findings: tuple[Accepted, ...]


class Split(NamedTuple):
    new: tuple[Finding, ...]
    known: tuple[Finding, ...]
    gone: int


class Fingerprinter:
    """Identifies a finding by its rule, file, function and code, and never by its line number."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._lines: dict[str, list[str]] = {}

    def __call__(self, finding: Finding) -> Finding:
        text = self._line(finding.path, finding.line)
        place = [finding.path, self._function(finding), re.sub(r"\s+(?:#|//)\s.*|\s", "", text)]
        if finding.rule.startswith(CONTRACT_PREFIX):
            # Several can share a line, such as the first of a file that lacks something.
            place.append(re.sub(r"\d+", "", finding.message))
        fingerprint = _digest(finding.rule, *([finding.subject] if finding.subject else place))
        return replace(finding, source=masked(text.strip())[:_LONGEST_SOURCE], fingerprint=fingerprint)

    def _line(self, path: str, line: int) -> str:
        if path not in self._lines:
            source = self._analysis.source(path) if path in self._analysis.facts else None
            text = self._analysis.tree.read_text(path) if source is None else source.decode("utf-8", "replace")
            self._lines[path] = (text or "").split("\n")
        return self._lines[path][line - 1] if 0 < line <= len(self._lines[path]) else ""

    def _function(self, finding: Finding) -> str:
        facts = self._analysis.facts.get(finding.path)
        functions = reversed(facts.functions[1:]) if facts else ()
        return next((f.qualname for f in functions if f.line <= finding.line <= f.end_line), "")


def _digest(*identity: str) -> str:
    return hashlib.sha256("\0".join(identity).encode("utf-8", "replace")).hexdigest()[:16]


def _entries(finding: Finding) -> list[str]:
    """A finding on several tools is accepted tool by tool, so that mending one does not raise the others anew."""
    return [_digest(finding.rule, f"tool {name}") for name in named_tools(finding)] or [finding.fingerprint]


def _accepted(findings: Iterable[Finding]) -> tuple[Accepted, ...]:
    return tuple(sorted(Accepted(f.path, f.rule, f.severity, entry) for f in findings for entry in _entries(f)))


def read_baseline(path: Path) -> Baseline:
    """A saved `lint --format json` report serves as well."""
    if not path.exists():
        raise UsageError(f"{path}: no such baseline. Create it with `archscan lint PATH --write-baseline {path}`.")
    try:
        document = read_json(path)
        if isinstance(document, dict) and str(document.get("schema")).startswith("archscan.lint/"):
            report = convert_saved(document, LintReport, LINT_SCHEMA, origin=str(path))
            return Baseline(findings=_accepted((*report.findings, *report.baselined)))
        return convert_saved(document, Baseline, BASELINE_SCHEMA, origin=str(path))
    except UsageError as error:
        fault, found, _ = str(error).partition(" Save it again")
        if not found:
            raise
        raise UsageError(f"{fault} Restore the baseline, or make it again with --write-baseline.") from error


def write_baseline(path: Path, findings: Iterable[Finding], rules_run: Sequence[str], only: Collection[str]) -> None:
    """Entries of other rules, and of files outside `only`, are kept. A file that is no baseline is never replaced."""
    kept: Iterable[Accepted] = ()
    if path.is_file() and path.stat().st_size:
        try:
            entries = read_baseline(path).findings
            kept = [entry for entry in entries if entry.rule not in rules_run or (only and entry.path not in only)]
        except UsageError as error:
            raise UsageError(
                f"{path}: not replaced, since it is not a baseline that this archscan reads. Delete it first, "
                "or give another name."
            ) from error
    write_atomically(path, Baseline(findings=tuple(sorted((*kept, *_accepted(findings))))).to_json().encode())


def split_by(baseline: Baseline, findings: Iterable[Finding], rules_run: Sequence[str]) -> Split:
    """Each entry excuses one finding, so a further copy is new. So is one that has become more severe."""
    left = Counter((entry.fingerprint, entry.severity) for entry in baseline.findings if entry.rule in rules_run)
    new, known = list[Finding](), list[Finding]()
    for finding in findings:
        as_severe = SEVERITIES[: SEVERITIES.index(finding.severity) + 1]
        excuses = [next(((e, s) for s in reversed(as_severe) if left[e, s]), None) for e in _entries(finding)]
        left.subtract(filter(None, excuses))
        (known if all(excuses) else new).append(finding)
    return Split(tuple(new), tuple(known), left.total())
