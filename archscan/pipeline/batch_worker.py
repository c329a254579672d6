"""Scans the trees of a batch in worker processes, here or on a cluster."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import msgspec

from archscan.model.errors import UsageError
from archscan.model.record import Record
from archscan.model.settings import RunOptions, Settings
from archscan.studies.measured import Measured, measure
from archscan.workers import Died, run_in_workers


class Outcome(Record, frozen=True, kw_only=True):
    measured: Measured | None = None
    failure: str | None = None


def scan_in_workers(
    roots: list[Path], settings: Settings, processes: int, seconds: float
) -> Iterator[tuple[Path, Outcome]]:
    for root, result in run_in_workers(partial(_perform, settings), [[root] for root in roots], processes, seconds):
        if not isinstance(result, Died):
            yield root, result
        elif result.timed_out:
            yield root, Outcome(failure=f"its scan was stopped after {seconds:g} seconds. Raise --timeout to wait.")
        else:
            yield root, Outcome(failure=f"its scan crashed (exit status {result.exit_code}).")


def _perform(settings: Settings, root: Path) -> Outcome:
    try:
        return Outcome(measured=_measure(root, settings))
    except UsageError as error:
        reason = str(error).removeprefix(f"{root}: ")
    except Exception as error:
        reason = f"its scan failed ({type(error).__name__}: {error})."
    return Outcome(failure=reason.replace(str(root), root.name).encode(errors="backslashreplace").decode())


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
