"""The worker's side of a batch: one task a line on stdin, one outcome a line on stdout."""

import faulthandler
import os
import signal
import sys
from pathlib import Path

import msgspec

from archscan.model.errors import UsageError
from archscan.model.record import Record
from archscan.model.settings import RunOptions, Settings
from archscan.studies.measured import Measured, measure

READY = b"ready\n"
_ORPHAN_GRACE_SECONDS = 30


class Outcome(Record, frozen=True, kw_only=True):
    measured: Measured | None = None
    failure: str | None = None


class Task(Record, frozen=True, kw_only=True):
    root: bytes  # A path need not be valid text.
    settings: Settings
    timeout: float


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
        return Outcome(measured=_measure(root, task))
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
