"""Required files, their run bits and syntax, and what scoring refuses to pack."""

import fnmatch
import os
import posixpath
import re
import shutil
import stat
import subprocess
from collections.abc import Iterator
from functools import lru_cache

from archscan.extract.discover import spelled_out
from archscan.model.evidence import Site
from archscan.model.findings import Finding, Severity
from archscan.model.text import counted
from archscan.rules.contract.candidate import REJECTS, Candidate, finding
from archscan.rules.contract.schema import Compile, FileTest, Packaging, RequiredFile
from archscan.rules.python.strict import Fault

NO_ANSWER = (OSError, subprocess.TimeoutExpired)  # What `bash_fault` raises where bash cannot say.
_BASH_SECONDS = 20
_MOST_EVIDENCE = 5


def _stakes(gated: bool) -> tuple[Severity, str]:
    return ("error", REJECTS) if gated else ("warning", "the gate passes, but it is scored later")


def required_file(candidate: Candidate, required: RequiredFile) -> Iterator[Finding]:
    severity, stakes = _stakes(required.gated)
    path = next((path for test in required.any_of for path in _satisfying(candidate, test)), None)
    if path is None:
        wanted = " or ".join(map(_described, required.any_of))
        first = required.any_of[0].path
        place = posixpath.dirname(first) if "*" in first else first
        yield finding("file", severity, place or first, 1, f"there is no {wanted}: {stakes}", f"Add {wanted}.")
        return
    if required.executable and os.name == "nt":
        message = f"Windows keeps no run bit, so whether {path} will be executable is unknown"
        yield finding("unknown", "note", path, 1, message, f"Run `git update-index --chmod=+x {path}`.")
    elif required.executable and not os.stat(candidate.root / path).st_mode & 0o111:
        yield finding("executable", severity, path, 1, f"{path} is not executable: {stakes}", f"Run `chmod +x {path}`.")
    if required.shell:
        yield from shell_syntax(candidate, path, severity, stakes)


def _satisfying(candidate: Candidate, test: FileTest) -> Iterator[str]:
    folder, pattern = posixpath.split(test.path)
    try:
        names = sorted(os.listdir(candidate.root / folder))  # Listed, so that case counts on every system.
    except OSError:
        return
    for path in (posixpath.join(folder, name) for name in names if fnmatch.fnmatchcase(name, pattern)):
        if not candidate.is_file(path) or (test.not_empty and not candidate.content(path).strip()):
            continue
        if not test.contains or test.contains in candidate.text(path):
            yield path


def _described(test: FileTest) -> str:
    holding = f" with `{test.contains}`" if test.contains else ""
    return f"{'non-empty ' * test.not_empty}{test.path}{holding}"


def shell_syntax(candidate: Candidate, path: str, severity: Severity, stakes: str) -> Iterator[Finding]:
    content = candidate.content(path)
    has_crlf = b"\r\n" in content
    remedy = "Save it with LF line ends." if has_crlf else f"Correct it until `bash -n {path}` prints nothing."
    try:
        fault = bash_fault(content)
    except NO_ANSWER:
        fault = None
        message = f"bash could not be run here, so the syntax of {path} is unknown"
        yield finding("unknown", "note", path, 1, message, f"Run `bash -n {path}` where there is bash.")
    if fault:
        message = f"{path} does not pass `bash -n` ({fault.message}): {stakes}"
        yield finding("shell-syntax", severity, path, fault.line, message, remedy)
    elif has_crlf:
        message = f"{path} has CRLF line ends, and bash takes each CR for part of the last word on its line"
        yield finding("shell-syntax", "warning", path, 1, message, remedy)


def bash_fault(script: bytes) -> Fault | None:
    """`-n` parses and runs nothing. The bare environment keeps start-up files and translations away."""
    if b"\0" in script.partition(b"\n")[0]:
        return Fault(1, "it is binary or UTF-16")  # bash checks this of a file, but not of its input.
    if (bash := shutil.which("bash")) is None:
        raise FileNotFoundError("bash")
    return _asked(bash, script)


@lru_cache(maxsize=64)
def _asked(bash: str, script: bytes) -> Fault | None:
    command = [bash, "--norc", "--noprofile", "-n"]
    done = subprocess.run(
        command, input=script, capture_output=True, env={"LC_ALL": "C"}, timeout=_BASH_SECONDS, check=False
    )
    if done.returncode == 0:
        return None
    complaints = re.findall(r"line (\d+): (?!warning:)(.*)", done.stderr.decode("utf-8", "replace"))
    line, message = complaints[0] if complaints else (1, "syntax error")
    return Fault(max(1, min(int(line), len(script.splitlines()))), message.strip()[:120])


def compilation(candidate: Candidate, wanted: Compile) -> Iterator[Finding]:
    found = candidate.python_files(("__pycache__",), candidate.source_root)
    compiled = dict.fromkeys(path for path in found if not any(part in path for part in wanted.skip_paths_with))
    for path in compiled | dict.fromkeys(filter(candidate.is_file, wanted.not_gated)):
        if fault := candidate.syntax_fault(path):
            severity, stakes = _stakes(path in compiled)
            message = f"does not compile on Python {candidate.profile.python} ({fault.message}): {stakes}"
            remedy = "Correct it." if candidate.is_module(path) else "Correct it or delete it: the gate reads it too."
            yield finding("compile", severity, path, fault.line, message, remedy)


def packaging(candidate: Candidate, wanted: Packaging) -> Iterator[Finding]:
    size = 0
    refused: dict[str, list[Site]] = {}  # By top folder, so that a virtual environment is one finding.
    for path, entry in candidate.walk(wanted.skip):
        if entry.name in wanted.skip:
            continue
        try:
            status = entry.stat(follow_symlinks=False)
        except OSError:
            candidate.unread.add(path)
            continue
        size += status.st_size
        if kind := _refused_kind(status):
            refused.setdefault(path.partition("/")[0], []).append(Site(spelled_out(path), 1, "", kind))
    for top, sites in refused.items():
        sites.sort()
        others = f", with {counted(len(sites) - 1, 'more like it', 'more like it')}" if sites[1:] else ""
        message = f"{sites[0].path} is {sites[0].why}{others}: the gate passes, but scoring aborts"
        is_environment = candidate.is_file(f"{top}/pyvenv.cfg")
        remedy = "Delete the virtual environment." if is_environment else "Delete it, or put a copy in its place."
        yield finding("packaging", "warning", sites[0].path, 1, message, remedy, tuple(sites[1:_MOST_EVIDENCE]))
    if wanted.max_mib and size > wanted.max_mib * 2**20:
        message = f"the candidate holds {size / 2**20:,.0f} MiB, and scoring aborts above {wanted.max_mib:,} MiB"
        yield finding("packaging", "warning", candidate.anchor, 1, message, "Delete environments, builds and data.")


def _refused_kind(status: os.stat_result) -> str:
    if stat.S_ISLNK(status.st_mode):
        return "a symbolic link"
    if not stat.S_ISREG(status.st_mode):
        return "a special file"
    return "a hard link" if status.st_nlink > 1 else ""
