"""The worker's side of a batch: one task a line on stdin, one outcome a line on stdout."""

import faulthandler
import hashlib
import os
import signal
import stat
import sys
from pathlib import Path

import msgspec

from archscan.model.errors import UsageError
from archscan.model.record import Record
from archscan.model.settings import RunOptions, Settings
from archscan.studies.measured import Measured, measure

READY = b"ready\n"
_ORPHAN_GRACE_SECONDS = 30
_LARGEST_HASHED_FILE = 2**20


class Outcome(Record, frozen=True, kw_only=True):
    measured: Measured | None = None
    failure: str | None = None
    fingerprint: str = ""  # Of the tree that was measured.


class Task(Record, frozen=True, kw_only=True):
    root: bytes  # A path need not be valid text.
    settings: Settings
    cache: bool
    timeout: float
    known: Outcome | None = None  # From an earlier run; it stands if the tree has not changed.


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The study decides when to stop.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    answers.write(READY)
    answers.flush()
    for line in sys.stdin.buffer:
        task = msgspec.json.decode(line, type=Task)
        # If the study itself is killed, nobody else will stop a scan that hangs.
        faulthandler.dump_traceback_later(task.timeout + _ORPHAN_GRACE_SECONDS, exit=True)
        answers.write(msgspec.json.encode(_perform(task)) + b"\n")
        answers.flush()
        faulthandler.cancel_dump_traceback_later()


def _perform(task: Task) -> Outcome:
    root = Path(os.fsdecode(task.root))
    try:
        fingerprint = _fingerprint(root, everything=task.settings.counting == "paper") if task.cache else ""
        if task.known and task.known.fingerprint == fingerprint:
            return task.known
        return Outcome(measured=_measure(root, task), fingerprint=fingerprint)
    except UsageError as error:
        reason = str(error).removeprefix(f"{root}: ")
    except Exception as error:
        reason = f"its scan failed ({type(error).__name__}: {error})."
    return Outcome(failure=reason.replace(str(root), root.name).encode(errors="backslashreplace").decode())


def _measure(root: Path, task: Task) -> Measured:
    from archscan.pipeline.scan import scan_tree

    # The study keeps whole results. Per-file entries for thousands of trees would only evict the user's own.
    run = RunOptions(jobs=1, cache=False)
    scan = scan_tree(root, task.settings, run, name="candidate")
    if task.settings.counting == "standard":
        return measure(scan)
    try:
        standard = scan_tree(root, msgspec.structs.replace(task.settings, counting="standard"), run, name="candidate")
    except UsageError:
        return measure(scan)
    return measure(scan, standard.summary)


def _fingerprint(root: Path, *, everything: bool) -> str:
    """Changes with anything in the tree that a scan can see: names, modes and contents.

    Only the paper's counting rule looks into installed code.
    """
    digest = hashlib.sha256()
    for folder, subfolders, names in os.walk(root):
        digest.update(os.fsencode(f"{folder}\0{sorted(subfolders)}\0"))
        closed = {".git", "__pycache__"}
        if not everything:
            closed.update(subfolders if "pyvenv.cfg" in names and folder != str(root) else ["node_modules"])
        subfolders[:] = sorted(set(subfolders) - closed)
        for name in sorted(names):
            digest.update(os.fsencode(name) + b"\0" + _file_state(Path(folder, name)))
    return digest.hexdigest()


def _file_state(path: Path) -> bytes:
    try:
        status = path.lstat()
        if stat.S_ISREG(status.st_mode) and status.st_size <= _LARGEST_HASHED_FILE:
            return b"%d" % status.st_mode + hashlib.sha256(path.read_bytes()).digest()
        return b"%d %d %d %d" % (status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    except OSError:
        return b"unreadable"
