"""The Python API. Bad input raises `UsageError`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from archscan.config import load_settings, overridden
from archscan.model.errors import UsageError
from archscan.model.files import StrPath
from archscan.model.saved import load_saved
from archscan.model.scan import SCAN_SCHEMA, Scan
from archscan.model.secrets import masked_prose
from archscan.model.settings import Counting, RunOptions
from archscan.pipeline.opening import opens_packed

if TYPE_CHECKING:
    from archscan.model.comparison import Comparison


def is_saved(path: Path) -> bool:
    return path.suffix.lower() == ".json" and not os.path.isdir(path)


@opens_packed
def scan(
    path: StrPath,
    *,
    exclude: Sequence[str] = (),
    include_tests: bool | None = None,
    counting: Counting | None = None,
    halstead: bool | None = None,
    excerpts: bool | None = None,
    config: StrPath | None = None,
    cache: bool = True,
    jobs: int | None = 1,
) -> Scan:
    """Scan a folder or a source file, or open a scan that was saved as JSON.

    Arguments left at None take their value from `config`, or else from the tree's own settings.
    `jobs=None` uses every core.
    """
    root = Path(path)
    if is_saved(root):
        saved = load_saved(root, Scan, SCAN_SCHEMA)
        if counting not in (None, saved.counting) or (halstead and "halstead_modules" not in saved.metrics):
            flag = "--halstead" if counting in (None, saved.counting) else f"--counting {counting}"
            raise UsageError(f"{root}: this scan was saved without {flag}. Scan its tree again with the same {flag}.")
        return masked_prose(replace(saved, excerpts=()) if excerpts is False else saved)
    if jobs is not None and jobs < 1:
        raise UsageError(f"jobs cannot be {jobs}. Give 1 or more, or None for every core.")
    from archscan.pipeline.scan import scan_tree

    flags = {"include_tests": include_tests, "counting": counting, "halstead": halstead, "excerpts": excerpts}
    settings = overridden(load_settings(root, config), exclude, **flags)
    return scan_tree(root, settings, RunOptions(jobs=jobs, cache=cache))


def compare(a: StrPath | Scan, b: StrPath | Scan, *, versions: bool | None = None) -> "Comparison":
    """Set two trees side by side. Each is a Scan, or a path that is scanned under its own settings.

    `versions` says whether `b` is a later `a`; None decides it from how much they share.
    """
    from archscan.pipeline.compare import compare as compare_scans

    first, second = (side if isinstance(side, Scan) else scan(side) for side in (a, b))
    return compare_scans(first, second, versions=versions)
