"""The gate's scan for slash commands, with the commands that it misses or accepts wrongly."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Literal, NamedTuple

from archscan.extract.discover import spelled_out
from archscan.model.evidence import Site
from archscan.model.findings import Finding, Severity
from archscan.model.text import counted, line_at
from archscan.rules.contract.candidate import Candidate, finding
from archscan.rules.contract.schema import Commands

_DATA_FILES = (".json", ".toml", ".yaml", ".yml", ".ini", ".cfg", ".csv")


class Command(NamedTuple):
    name: str
    stems: tuple[str, ...]  # Every spelling holds one, and they are far quicker to look for.
    accepted: re.Pattern[str]  # What the gate counts.
    handled: re.Pattern[str]  # A key, a comparison or a handler, in a spelling that the gate may not count.
    listed: re.Pattern[str]  # An entry of a data file.


@cache
def _command(entry: str, handler_prefix: str) -> Command:
    accepted, handled, listed = [], [], []
    for alias in entry.split("|"):
        word, identifier = re.escape(alias), re.escape(alias.rstrip(":").replace("-", "_"))
        takes_suffix = alias.endswith(":")
        accepted += [f"/{word}", f"[\"']{word}[\"']"] if takes_suffix else [rf"/{word}(?![\w-])"]
        if handler_prefix:
            accepted.append(
                rf"{re.escape(handler_prefix)}{identifier}\b(?<![^\W_]{re.escape(handler_prefix)}{identifier})"
            )
        ending = "" if takes_suffix else r"(?: ?[\"']|\b[^\"'\n]{0,3}[\"'])"
        handled += [
            rf"[\"']\^?/{word}{ending}",
            # Not the key of a record, as in `message["role"]` or `{"role": "user"}`.
            rf"(?<![\w\])]\[)(?<!get\()[\"']{re.escape(alias.rstrip(':'))}:?[\"'](?!\s*:\s*[\"'])",
            rf"(?:do|handle|on|command|slash|cmd)_{identifier}\b",
            rf"def _?{identifier}_(?:command|cmd|handler)\b",
        ]
        listed.append(rf"(?m:(?:[\"']|^[ \t-]*)/?{word}(?![\w-]))")
    stems = tuple(re.split("[-:]", alias)[0] for alias in entry.split("|"))
    patterns = (re.compile("|".join(spellings)) for spellings in (accepted, handled, listed))
    return Command("/" + entry.partition("|")[0], stems, *patterns)


def missing_commands(candidate: Candidate, wanted: Commands) -> list[str]:
    """Those that the gate's scan does not find."""
    required = [_command(entry, wanted.handler_prefix) for entry in wanted.required]
    passed = _search(candidate, candidate.python_files(wanted.skip), required, "accepted")
    return list(dict.fromkeys(command.name for command in required if command.name not in passed))


def slash_commands(candidate: Candidate, wanted: Commands) -> Iterator[Finding]:
    files = candidate.python_files(wanted.skip)
    required = [_command(entry, wanted.handler_prefix) for entry in wanted.required]
    passed = _search(candidate, files, required, "accepted")
    handled = _search(candidate, candidate.modules, required, "handled")
    home = _busiest([*passed.values()] or [*handled.values()]) or candidate.anchor
    missing = [command for command in required if command.name not in passed]
    yield from _rejections(candidate, wanted, missing, handled, home)

    if idle := _in_unused_strings(candidate, [command for command in required if command.name in passed]):
        message = f"{', '.join(idle)}: accepted by the gate only through strings that nothing uses"
        yield _grouped("warning", message, "Implement each one: scoring calls them.", idle, "unused")
    if weak := {name: site for name, site in passed.items() if name not in handled and name not in idle}:
        message = (
            f"{', '.join(weak)}: accepted by the gate through a help text, a path or a test, with no handler in sight"
        )
        yield _grouped("note", message, "Check that each one works: scoring calls them.", weak, "unhandled")
    extras = [_command(entry, wanted.handler_prefix) for entry in wanted.not_gated]
    found = _search(candidate, candidate.modules, extras, "handled")
    if absent := [command.name for command in extras if command.name not in found]:
        message = f"the spec asks for {', '.join(absent)}, which the gate does not check and no code handles"
        yield finding("spec", "warning", home, 1, message, "Implement each one.", subject="commands")


def _in_unused_strings(candidate: Candidate, commands: list[Command]) -> dict[str, Site]:
    """Commands that only stand in bare strings, or in top-level constants whose names no code repeats."""
    uses = Counter(word for path in candidate.modules for word in re.findall(r"\w+", candidate.code(path)))
    idle: dict[str, Site] = {}
    live: set[str] = set()
    for path in candidate.modules:
        code = candidate.code(path)
        found = [(c.name, line_at(code, hit.start())) for c in commands for hit in c.accepted.finditer(code)]
        parsed = candidate.parsed(path) if found else None
        unused = [node for node in (parsed[0].body if parsed else ()) if _is_unused_literal(node, uses)]
        for name, line in found:
            if any(node.lineno <= line <= (node.end_lineno or 0) for node in unused):
                idle.setdefault(name, Site(spelled_out(path), line, "", "an unused string"))
            else:
                live.add(name)
    return {name: site for name, site in idle.items() if name not in live}


def _is_unused_literal(node: ast.stmt, uses: Counter[str]) -> bool:
    if not isinstance(node, ast.Assign | ast.AnnAssign | ast.Expr):
        return False
    parts = list(ast.walk(node))
    names = [part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)]
    acts = any(isinstance(part, ast.Call) and not isinstance(part.func, ast.Attribute) for part in parts)
    is_plain = bool(names) or (isinstance(node, ast.Expr) and not isinstance(node.value, ast.Call))
    return is_plain and not acts and all(uses[name] == 1 for name in names)


def _rejections(
    candidate: Candidate, wanted: Commands, missing: list[Command], handled: dict[str, Site], home: str
) -> Iterator[Finding]:
    respelled = {command.name: handled[command.name] for command in missing if command.name in handled}
    # A bare word in quotes is weak evidence. It is a table of commands only where other commands stand beside it.
    tables = {site.path for site in respelled.values() if _count_in(handled, site.path) >= min(5, len(wanted.required))}
    respelled = {name: site for name, site in respelled.items() if site.path in tables or site.why[0] not in "\"'"}
    missing = [command for command in missing if command.name not in respelled]
    data_files = [path for path in candidate.analysis.tree.files if path.endswith(_DATA_FILES)]
    in_data = _search(candidate, data_files, missing, "listed", as_code=False)
    in_data = {n: site for n, site in in_data.items() if "/" in site.why or _count_in(in_data, site.path) >= 5}
    missing = [command for command in missing if command.name not in in_data]
    in_prose = _search(candidate, candidate.modules, missing, "accepted", as_code=False)

    spell = 'Spell each one with its slash in Python code, as in `"/name"`'
    spell += f", or name its handler `{wanted.handler_prefix}name`." if wanted.handler_prefix else "."
    for sites, reason in (
        (respelled, "written without the slash or under another handler name: a false alarm if they work"),
        (in_data, "listed only in a data file, which it does not read: a false alarm if they work"),
        (in_prose, "named only in comments or docstrings"),
    ):
        if sites:
            yield _grouped("error", f"the gate will not find {', '.join(sites)}, {reason}", spell, sites, reason)
    if absent := [command.name for command in missing if command.name not in in_prose]:
        total = counted(len(wanted.required), "slash command")
        message = f"the gate rejects the build without {len(absent)} of its {total}: {', '.join(absent)}"
        yield finding("command", "error", home, 1, message, f"Implement them. {spell}", subject="absent")


def _search(
    candidate: Candidate,
    paths: Iterable[str],
    commands: list[Command],
    spelling: Literal["accepted", "handled", "listed"],
    *,
    as_code: bool = True,
) -> dict[str, Site]:
    """The first place where each command is spelled in this way."""
    found: dict[str, Site] = {}
    for path in paths:
        if not (sought := [command for command in commands if command.name not in found]):
            break
        text = candidate.text(path)
        for command in sought:
            pattern: re.Pattern[str] = getattr(command, spelling)
            if any(stem in text for stem in command.stems) and pattern.search(text):
                searched = candidate.code(path) if as_code else text
                if match := pattern.search(searched):
                    found[command.name] = Site(
                        spelled_out(path), line_at(searched, match.start()), "", match[0].strip()
                    )
    return {command.name: found[command.name] for command in commands if command.name in found}


def _count_in(sites: dict[str, Site], path: str) -> int:
    return sum(site.path == path for site in sites.values())


def _busiest(sites: list[Site]) -> str | None:
    paths = sorted(site.path for site in sites)
    return max(paths, key=paths.count, default=None)


def _grouped(severity: Severity, message: str, remedy: str, sites: dict[str, Site], subject: str) -> Finding:
    evidence = tuple(Site(site.path, site.line, "", f"{name} as {site.why}") for name, site in sites.items())
    return finding("command", severity, evidence[0].path, evidence[0].line, message, remedy, evidence, subject)
