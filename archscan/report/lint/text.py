"""The few findings that matter first, with repeats folded together."""

from collections import Counter
from collections.abc import Iterator, Sequence

from archscan.model.findings import SEVERITIES, Finding, Gate, LintReport
from archscan.model.text import counted, printable
from archscan.report.escaping import wrapped
from archscan.rules.catalogue import CONTRACT_PREFIX

_SHOWN = {"error": 5, "warning": 2, "note": 2}  # Of each rule.
_SHOWN_ALONE = 20  # When there is only one rule to show.
_SHOWN_OF_PROFILE = 8  # Each is a different thing to do.
_OPEN_WARNINGS = 4  # Further rules are only named.
_EVIDENCE = 2
_COLOURS = {"error": "1;31", "warning": "1;33", "note": "1;36"}


def verdict_line(gate: Gate) -> str:
    deciding = ", ".join(check.name for check in gate.checks if check.verdict == gate.verdict)
    return f"{gate.profile} gate: {gate.verdict}" + f" ({deciding})" * (gate.verdict != "accept") + "."


class LintText:
    def __init__(self, report: LintReport, *, prefix: str, width: int, colour: bool, everything: bool) -> None:
        self._report = report
        self._prefix = prefix
        self._width = width
        self._colour = colour
        self._everything = everything

    def render(self) -> str:
        groups: dict[tuple[str, str], list[Finding]] = {}
        for finding in self._report.findings:
            groups.setdefault((finding.severity, finding.rule), []).append(finding)
        blocks: list[str] = []
        folded, hidden = [], 0
        for (severity, rule), findings in groups.items():
            most = len(findings) if self._everything else self._room(severity, rule, list(groups))
            hidden += len(findings[most:])
            if most:
                blocks.append("\n".join(self._group(findings, most)))
            else:
                folded.append(f"{rule} ({counted(len(findings), severity)})")
        if folded:
            blocks.append("\n".join(self._wrap("Also: " + ", ".join(folded), 0)))
        return "\n\n".join([*blocks, "\n".join(self._ending(hidden))]) + "\n"

    def _room(self, severity: str, rule: str, groups: list[tuple[str, str]]) -> int:
        """How many findings of this group are spelled out."""
        if len(groups) == 1:
            return _SHOWN_ALONE
        if rule.startswith(CONTRACT_PREFIX):
            return _SHOWN_OF_PROFILE
        if severity == "note" and groups[0][0] != "note" and self._report.fail_on != "note":
            return 0
        warnings = [name for level, name in groups if level == "warning" and not name.startswith(CONTRACT_PREFIX)]
        return 0 if severity == "warning" and rule in warnings[_OPEN_WARNINGS:] else _SHOWN[severity]

    def _group(self, findings: Sequence[Finding], most: int) -> Iterator[str]:
        first, shown, rest = findings[0], findings[:most], findings[most:]
        count = f" ({len(findings):,})" if len(findings) > 1 else ""
        yield f"{self._styled(first.severity, _COLOURS[first.severity])} {self._styled(first.rule, '1')}{count}"
        one_remedy = len({finding.remedy for finding in shown}) == 1
        for finding in shown:
            yield from self._finding(finding)
            if finding.remedy and not one_remedy:
                yield from self._wrap(f"Fix: {finding.remedy}", 6)
        if rest:
            yield f"  and {len(rest):,} more in {counted(len({finding.path for finding in rest}), 'file')}"
        if first.remedy and one_remedy:
            yield from self._wrap(f"Fix: {first.remedy}", 2)

    def _finding(self, finding: Finding) -> Iterator[str]:
        # Never wrapped, so that grep and editors find the place with its message.
        yield printable(f"  {self._prefix}{finding.path}:{finding.line}: {finding.message}")
        if finding.source and (finding.line > 1 or finding.rule == "syntax-error") and not finding.evidence:
            source, room = printable(finding.source), self._width - 8
            yield self._styled(f"      | {source if len(source) <= room else source[: room - 3] + '...'}", "2")
        evidence = finding.evidence if self._everything else finding.evidence[:_EVIDENCE]
        for site in evidence:
            yield self._styled(printable(f"      {self._prefix}{site.path}:{site.line}: {site.why}"), "2")
        if left := len(finding.evidence) - len(evidence):
            yield self._styled(f"      and {counted(left, 'more place')}", "2")

    def _ending(self, hidden: int) -> Iterator[str]:
        report = self._report
        problems = report.problems if self._everything else report.problems[:_EVIDENCE]
        for problem in problems:
            yield from self._wrap(f"Not fully checked: {self._prefix}{problem.path}: {problem.message}", 0)
        if left := len(report.problems) - len(problems):
            yield f"Not fully checked: {counted(left, 'more file')}"
        for note in report.notes:
            yield from self._wrap(note, 0)
        severities = Counter(finding.severity for finding in report.findings)
        tally = ", ".join(counted(severities[name], name) for name in SEVERITIES if severities[name])
        quiet = {"in the baseline": len(report.baselined), "suppressed": len(report.suppressed)}
        aside = ", ".join(f"{number:,} {why}" for why, number in quiet.items() if number)
        nothing = "no new findings" if report.baselined else "no findings"
        summary = f"{report.name}: {tally or nothing} in {counted(report.modules, 'module')}"
        yield self._styled(printable(summary + f" ({aside})" * bool(aside) + "."), "1")
        if report.findings:
            more = f"--all shows the other {hidden:,}. " if hidden else ""
            yield f"{more}`archscan explain RULE` says more."
        if gate := report.gate:
            yield self._styled(printable(verdict_line(gate)), "1")

    def _wrap(self, text: str, indent: int) -> list[str]:
        return wrapped(text, self._width, " " * indent, indent + 2)

    def _styled(self, text: str, code: str) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if self._colour else text
