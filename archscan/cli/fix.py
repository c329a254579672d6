"""`archscan fix`."""

from pathlib import Path
from typing import Annotated

import typer

from archscan.cli import options
from archscan.cli.output import emit_bytes, warn
from archscan.cli.overwriting import check_output
from archscan.model.text import counted


def fix(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A folder or a Python file.")],
    write: Annotated[bool, typer.Option("--write", help="Change the files instead of printing a patch.")] = False,
    output: options.Output = None,
    include_tests: options.IncludeTests = False,
    exclude: options.Exclude = None,
    config: options.Config = None,
    no_cache: options.NoCache = False,
    jobs: options.Jobs = None,
) -> None:
    """Add missing encodings, and merge identical helpers.

    Prints a patch whose paths are relative to PATH. What cannot be shown to be safe is skipped, with the reason.

    \b
    Examples:
      archscan fix .
      archscan fix . | git apply
      archscan fix candidate/ --write
    """
    from archscan.pipeline.fix import fix as fix_tree

    check_output(output, [path, config])
    report = fix_tree(path, **options.keywords(context, fix_tree))
    if output is not None or not write:
        emit_bytes(report.patch, output)
    places: dict[str, list[str]] = {}
    for remark in report.skipped:
        places.setdefault(remark.message, []).append(f"{remark.path}:{remark.line}")
    for message, alike in places.items():
        warn(f"skipped {', '.join(alike)}: {message}")
    merges = [remark for remark in report.fixed if remark.rule == "duplicate-helper"]
    for remark in merges:
        warn(remark.message)
    work = f"{counted(len(report.fixed) - len(merges), 'encoding')} added, {counted(len(merges), 'helper')} merged"
    files = counted(len(report.files), "file")
    done = f"changed {files}: {work}" if write else f"the patch changes {files}: {work}; --write applies it"
    skipped = f" ({len(report.skipped):,} skipped)" if report.skipped else ""
    warn((done if report.files else "nothing to change") + skipped)
