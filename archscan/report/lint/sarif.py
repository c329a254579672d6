"""SARIF 2.1.0, for code scanning services and editors."""

import json
from collections import Counter
from typing import Any
from urllib.parse import quote

from archscan.model.findings import Finding, LintReport
from archscan.rules.catalogue import Manual, manuals

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
Json = dict[str, Any]


def sarif(report: LintReport, prefix: str) -> str:
    known = manuals()
    seen: Counter[str] = Counter()
    results = []
    # Silenced findings are left out, since GitHub ignores `suppressions` and would open an alert for each.
    for finding in report.findings:
        seen[finding.fingerprint] += 1
        identity = f"{finding.fingerprint}:{seen[finding.fingerprint]}"
        results.append(
            _result(finding, prefix)
            | {"ruleIndex": report.rules.index(finding.rule)}
            | {"partialFingerprints": {"primaryLocationLineHash": identity, "archscan/v1": identity}}
        )
    unchecked = [f"{prefix}{problem.path}: {problem.message}" for problem in report.problems]
    notices = [{"level": "note", "message": {"text": text}} for text in (*unchecked, *report.notes)]
    driver = {"name": "archscan", "version": report.version, "rules": [_rule(known[name]) for name in report.rules]}
    run = {
        "tool": {"driver": driver},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notices}],
        "results": results,
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1, ensure_ascii=False)


def _rule(manual: Manual) -> Json:
    text = "\n\n".join(manual.paragraphs)
    return {
        "id": manual.name,
        "shortDescription": {"text": manual.paragraphs[0]},
        "fullDescription": {"text": " ".join(manual.paragraphs[:2])},
        "help": {"text": text, "markdown": text},
        "defaultConfiguration": {"level": manual.severity or "error"},
    }


def _result(finding: Finding, prefix: str) -> Json:
    related = [
        {"id": number, "message": {"text": _escaped(site.why)}} | _location(prefix + site.path, site.line)
        for number, site in enumerate(finding.evidence, 1)
    ]
    ending = "" if finding.message.endswith((".", "?")) else "."
    # GitHub shows a related location only where the message links to it.
    links = (
        f"[{_escaped(f'{prefix}{site.path}:{site.line}')}]({number}): {_escaped(site.why)}"
        for number, site in enumerate(finding.evidence, 1)
    )
    return {
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": {"text": "\n".join([_escaped(f"{finding.message}{ending} {finding.remedy}".strip()), *links])},
        "locations": [_location(prefix + finding.path, finding.line)],
    } | ({"relatedLocations": related} if related else {})


def _escaped(text: str) -> str:
    """In SARIF, square brackets can form a link."""
    return text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")


def _location(path: str, line: int) -> Json:
    artifact = {"uri": quote(path, errors="backslashreplace")}
    return {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": max(line, 1)}}}
