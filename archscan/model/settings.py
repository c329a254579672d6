"""What a user can set, in a settings file or by flag."""

import os
from typing import Annotated, Any, Literal

import msgspec

from archscan.model.findings import LintSettings
from archscan.model.record import Record

Counting = Literal["standard", "paper"]
Positive = Annotated[int, msgspec.Meta(gt=0)]


class Limits(Record, frozen=True, kw_only=True, forbid_unknown_fields=True, rename="kebab"):
    max_file_mb: Positive = 20
    max_nesting: Positive = 200
    max_files: Positive = 200_000
    max_score_file_mb: Positive = 500
    max_unpacked_mb: Positive = 1000


class Settings(Record, frozen=True, kw_only=True, forbid_unknown_fields=True, rename="kebab"):
    exclude: tuple[str, ...] = ()
    include_tests: bool = False
    counting: Counting = "standard"
    halstead: bool = False
    excerpts: bool = False
    limits: Limits = Limits()
    lint: LintSettings = LintSettings()
    concerns: dict[str, dict[str, Any]] = {}  # The user's own, each in the form of a file in metrics/concerns/.


class RunOptions(Record, frozen=True, kw_only=True):
    """How the work is done. None of it changes a result."""

    jobs: int | None = None  # None uses every core.
    cache: bool = True

    @property
    def processes(self) -> int:
        return self.jobs or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
