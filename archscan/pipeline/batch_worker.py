"""Scans one tree of a batch."""

from pathlib import Path

import msgspec

from archscan.model.errors import UsageError
from archscan.model.record import Record
from archscan.model.settings import RunOptions, Settings
from archscan.studies.measured import Measured, measure
from archscan.workers import Died


class Outcome(Record, frozen=True, kw_only=True):
    measured: Measured | None = None
    failure: str | None = None


def perform(settings: Settings, root: Path) -> Outcome:
    try:
        return Outcome(measured=_measure(root, settings))
    except UsageError as error:
        reason = str(error).removeprefix(f"{root}: ")
    except Exception as error:
        reason = f"its scan failed ({type(error).__name__}: {error})."
    return Outcome(failure=reason.replace(str(root), root.name).encode(errors="backslashreplace").decode())


def outcome_of(result: Outcome | Died, timeout: float) -> Outcome:
    if not isinstance(result, Died):
        return result
    if result.timed_out:
        return Outcome(failure=f"its scan was stopped after {timeout:g} seconds. Raise --timeout to wait.")
    return Outcome(failure=f"its scan crashed (exit status {result.exit_code}).")


def _measure(root: Path, settings: Settings) -> Measured:
    from archscan.pipeline.scan import scan_tree

    # The study keeps whole results. Per-file entries for thousands of trees would only evict the user's own.
    run = RunOptions(jobs=1, cache=False)
    scan = scan_tree(root, settings, run, name="candidate")
    if settings.counting == "standard":
        return measure(scan)
    try:
        standard = scan_tree(root, msgspec.structs.replace(settings, counting="standard"), run, name="candidate")
    except UsageError:
        return measure(scan)
    return measure(scan, standard.summary)
