"""Whether the installer puts the required command on PATH, on a clean machine with no package index."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from archscan.extract.parsing import ParseTimeout
from archscan.model.findings import Finding
from archscan.model.text import line_at
from archscan.rules.contract.candidate import REJECTS, Candidate, finding
from archscan.rules.contract.install.pip import LAUNCHER
from archscan.rules.contract.install.shell import run_script
from archscan.rules.contract.install.state import EXITS, HOLE, Shell, Trouble, shown
from archscan.rules.contract.machine import ON_PATH, Machine
from archscan.rules.contract.schema import ConsoleScript

_MOST_WAYS = 64


def install(candidate: Candidate, wanted: ConsoleScript) -> tuple[list[Finding], Machine]:
    """The findings, and the machine with everything that the installer may have supplied."""
    name, installer = wanted.name, wanted.installer
    if not candidate.is_file(installer):
        message = f"without {installer}, nothing puts `{name}` on PATH: {REJECTS}"
        return [finding("console-script", "error", installer, 1, message, f"Add it. {LAUNCHER}")], Machine(candidate)
    ways = list(_ways(candidate, installer))
    # A check that cannot be decided and that only ends the script, as of Python's version, is taken to pass.
    ways = [
        shell for shell in ways if [trouble.text for trouble in shell.troubles] != [EXITS] or _made(shell, name)
    ] or ways
    outcomes = {_provides(shell, name) for shell in ways}
    found = list(_broken_target(candidate, name))
    if outcomes == {False}:
        trouble = _cause(ways[0], wanted)
        message = f"{trouble.text}, so `{name}` is not on PATH: {REJECTS}"
        found.append(
            finding("console-script", "error", trouble.path, trouble.line, message, trouble.remedy or "Correct it.")
        )
    elif outcomes != {True}:
        message = f"whether {installer} leaves `{name}` on PATH is known only by running it"
        remedy = f"On a clean machine with no network, run `bash {installer}`, then `command -v {name}`."
        found.append(finding("unknown", "note", installer, 1, message, remedy))
    machines = [shell.machine for shell in ways]
    return found, replace(
        machines[0],
        files={path: True for shell in ways for path in (*shell.folders, *shell.machine.files)},
        distributions={each for machine in machines for each in machine.distributions},
        modules={each for machine in machines for each in machine.modules},
        is_understood=all(machine.is_understood for machine in machines),
        is_disk_known=all(machine.is_disk_known for machine in machines),
        has_more_modules=any(machine.has_more_modules for machine in machines),
    )


def _ways(candidate: Candidate, installer: str) -> Iterator[Shell]:
    """The state at the end of each way through the tests that cannot be decided."""
    guesses: list[bool] = []
    for count in range(1, _MOST_WAYS + 1):
        shell = Shell(Machine(candidate), guesses)
        try:
            run_script(shell, installer)
        except (RecursionError, ParseTimeout):
            shell.lose_track()
        while guesses and not guesses[-1]:
            guesses.pop()
        if guesses and count == _MOST_WAYS:
            shell.lose_track()
        yield shell
        if not guesses:
            return
        guesses[-1] = False


def _made(shell: Shell, name: str) -> list[str]:
    return [path for path in (*shell.machine.files, *shell.machine.links) if posixpath.basename(path) == name]


def _provides(shell: Shell, name: str) -> bool | None:
    verdicts = {
        shell.is_executable(path) and (HOLE not in path or None)
        for path in _made(shell, name)
        if posixpath.dirname(path) in ON_PATH or HOLE in path
    }
    return True if True in verdicts else None if None in verdicts or not shell.machine.is_understood else False


def _cause(shell: Shell, wanted: ConsoleScript) -> Trouble:
    made = sorted(_made(shell, wanted.name), key=lambda path: posixpath.dirname(path) not in ON_PATH)
    if made and (posixpath.dirname(path := made[0]) in ON_PATH or not shell.troubles):
        script, line = shell.origins.get(path, (wanted.installer, 1))
        target = shell.followed(path)
        if posixpath.dirname(path) not in ON_PATH:
            return Trouble(shown(script), line, f"the command is made in {shown(posixpath.dirname(path))}", LAUNCHER)
        if not shell.exists(target):
            return Trouble(shown(script), line, f"the link leads to {shown(target)}, which does not exist")
        return Trouble(
            shown(script), line, f"{shown(target)} is not executable", "Run `chmod +x` on it in the installer."
        )
    if shell.troubles:
        return shell.troubles[0]
    if len(shell.machine.distributions) > 1:
        remedy = f'Add `{wanted.name} = "package.module:main"` under `[project.scripts]`. Or: {LAUNCHER}'
        return Trouble(wanted.installer, 1, "nothing that it installs declares the command", remedy)
    return Trouble(wanted.installer, 1, f"{wanted.installer} makes no file of the command's name", LAUNCHER)


def _broken_target(candidate: Candidate, name: str) -> Iterator[Finding]:
    if not (target := candidate.scripts("").get(name)):
        return
    module, _, function = (part.strip() for part in target.partition("[")[0].partition(":"))
    ending = "/" + module.replace(".", "/")
    paths = [p for p in candidate.analysis.tree.files if f"/{p}".endswith((f"{ending}.py", f"{ending}/__init__.py"))]
    if not any(re.search(rf"\b{re.escape(function.partition('.')[0])}\b|import \*", candidate.code(p)) for p in paths):
        manifest = next((p for p in ("setup.cfg", "setup.py") if target in candidate.text(p)), "pyproject.toml")
        line = line_at(candidate.text(manifest), max(0, candidate.text(manifest).find(target)))
        message = f"`{name}` points at {target}, which does not exist: the gate passes, but the command will crash"
        yield finding("console-script", "warning", manifest, line, message, "Point it at the real entry function.")
