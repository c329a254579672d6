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
    # Silenced findings stay in the log, marked as such.
    marked = ((report.findings, None), (report.baselined, "external"), (report.suppressed, "inSource"))
    seen: Counter[str] = Counter()
    results = []
    for findings, suppression in marked:
        for finding in findings:
            seen[finding.fingerprint] += 1
            results.append(
                _result(finding, prefix)
                | {"ruleIndex": report.rules.index(finding.rule)}
                | {"partialFingerprints": {"archscan/v1": f"{finding.fingerprint}:{seen[finding.fingerprint]}"}}
                | {"suppressions": [{"kind": suppression}] if suppression else []}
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
        {"id": number, "message": _message(site.why)} | _location(prefix + site.path, site.line)
        for number, site in enumerate(finding.evidence, 1)
    ]
    ending = "" if finding.message.endswith((".", "?")) else "."
    return {
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": _message(f"{finding.message}{ending} {finding.remedy}".strip()),
        "locations": [_location(prefix + finding.path, finding.line)],
    } | ({"relatedLocations": related} if related else {})


def _message(text: str) -> Json:
    """In SARIF, square brackets can form a link."""
    return {"text": text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]") if "](" in text else text}


def _location(path: str, line: int) -> Json:
    artifact = {"uri": quote(path, errors="backslashreplace")}
    return {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": max(line, 1)}}}
