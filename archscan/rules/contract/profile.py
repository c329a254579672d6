"""Runs the checks that a profile asks for."""

from collections.abc import Iterable, Iterator

from archscan.link.analysis import Analysis
from archscan.model.findings import Finding, Gate, GateCheck, Verdict
from archscan.rules.contract import commands, files, installer, session, spec, stubs
from archscan.rules.contract.candidate import Candidate, finding
from archscan.rules.contract.machine import Machine
from archscan.rules.contract.schema import load_profile


def apply_profile(analysis: Analysis, profile: str) -> tuple[list[Finding], Gate]:
    """`profile` is a built-in name or the path of a file. A bad one raises `UsageError`."""
    candidate = Candidate(analysis, load_profile(profile))
    found, checks = list(_beyond_the_gate(candidate)), []
    for name, findings in _checks(candidate):
        found += findings
        deciding = _sorted(f for f in findings if f.severity == "error" or f.rule == "contract-unknown")
        verdict = _worst("reject" if item.severity == "error" else "unknown" for item in deciding)
        checks.append(GateCheck(name=name, verdict=verdict, findings=tuple(deciding)))
    wanted = candidate.profile.commands
    return _sorted(found), Gate(
        profile=candidate.profile.title,
        verdict=_worst(check.verdict for check in checks),
        checks=tuple(checks),
        missing_commands=tuple(commands.missing_commands(candidate, wanted)) if wanted else (),
    )


def _worst(verdicts: Iterable[Verdict]) -> Verdict:
    order: list[Verdict] = ["accept", "unknown", "reject"]
    return max(verdicts, key=order.index, default="accept")


def _sorted(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(set(findings), key=lambda item: (item.path, item.line, item.rule, item.message))


def _checks(candidate: Candidate) -> Iterator[tuple[str, list[Finding]]]:
    profile, machine = candidate.profile, Machine(candidate)
    if profile.files:
        yield "files", [found for required in profile.files for found in files.required_file(candidate, required)]
    if profile.compile:
        yield "compile", _with_unread(candidate, files.compilation(candidate, profile.compile))
    if profile.console_script:
        found, machine = installer.install(candidate, profile.console_script)
        yield "console-script", found
    if profile.session:
        yield "session", session.session_interface(machine, profile.session)
    if profile.commands:
        yield "commands", list(commands.slash_commands(candidate, profile.commands))
    if profile.stubs:
        yield "stub-phrases", _with_unread(candidate, stubs.stub_phrases(candidate, profile.stubs))


def _with_unread(candidate: Candidate, findings: Iterable[Finding]) -> list[Finding]:
    found = list(findings)
    message = "this is unreadable or past a limit, so what the gate makes of it is unknown"
    remedy = "Delete it, or make it readable."
    return found + [finding("unknown", "note", path.rstrip("/"), 1, message, remedy) for path in candidate.unread]


def _beyond_the_gate(candidate: Candidate) -> Iterator[Finding]:
    profile = candidate.profile
    if profile.packaging:
        yield from files.packaging(candidate, profile.packaging)
    if profile.standalone:
        yield from spec.standalone(candidate, profile.standalone)
    for mentions in profile.mentions:
        yield from spec.mentions(candidate, mentions)
    for hard_coded in profile.hard_coded:
        yield from spec.hard_coded(candidate, hard_coded)
    for unknown in profile.unknown:
        yield finding("unknown", "note", candidate.anchor, 1, f"{unknown} is known only by running it", "Try it.")
