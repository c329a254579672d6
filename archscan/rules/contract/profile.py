"""Runs the checks that a profile asks for."""

from collections.abc import Iterator

from archscan.link.analysis import Analysis
from archscan.model.findings import Finding
from archscan.rules.contract import commands, files, installer, session, spec, stubs
from archscan.rules.contract.candidate import Candidate, finding
from archscan.rules.contract.schema import load_profile


def profile_findings(analysis: Analysis, profile: str) -> list[Finding]:
    """`profile` is a built-in name or the path of a file. A bad one raises `UsageError`."""
    found = set(_findings(Candidate(analysis, load_profile(profile))))
    return sorted(found, key=lambda item: (item.path, item.line, item.rule, item.message))


def _findings(candidate: Candidate) -> Iterator[Finding]:
    profile = candidate.profile
    for required in profile.files:
        yield from files.required_file(candidate, required)
    if profile.compile:
        yield from files.compilation(candidate, profile.compile)
    if profile.console_script:
        yield from installer.console_script(candidate, profile.console_script)
    if profile.session:
        yield from session.session_interface(candidate, profile.session)
    if profile.commands:
        yield from commands.slash_commands(candidate, profile.commands)
    if profile.stubs:
        yield from stubs.stub_phrases(candidate, profile.stubs)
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
    for path in candidate.unread:
        message = "this is unreadable or over limits.max-file-mb, so what the gate makes of it is unknown"
        yield finding("unknown", "note", path.rstrip("/"), 1, message, "Delete it, or make it readable.")
