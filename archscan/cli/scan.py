"""`archscan scan`."""

import gc
from pathlib import Path
from typing import Annotated

import typer

from archscan.cli import options
from archscan.cli.output import emit, terminal_width, wants_colour, warn
from archscan.cli.overwriting import check_output
from archscan.model.errors import UsageError
from archscan.report.formats import FORMATS, View, check_view, render_scans


def scan(
    context: typer.Context,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Folders, source files or saved scans.")],
    format: Annotated[str | None, options.format_among(FORMATS)] = None,
    output: options.Output = None,
    concern: Annotated[
        str | None, typer.Option(metavar="NAME", help="List all the evidence for one concern, or filter a graph by it.")
    ] = None,
    tools: Annotated[bool, typer.Option("--tools", help="Trace each tool through its gate to its effect.")] = False,
    depth: Annotated[int | None, typer.Option(min=1, metavar="N", help="Fold a graph to N folder levels.")] = None,
    excerpts: Annotated[
        bool | None,
        typer.Option("--excerpts/--no-excerpts", help="Keep source lines with the evidence. Default: in HTML."),
    ] = None,
    include_tests: options.IncludeTests = False,
    exclude: options.Exclude = None,
    counting: options.CountingRule = None,
    halstead: options.Halstead = False,
    config: options.Config = None,
    no_cache: options.NoCache = False,
    jobs: options.Jobs = None,
) -> None:
    """Report on one tree, or give one row for each of several.

    \b
    Examples:
      archscan candidate/
      archscan candidate/ --tools
      archscan candidate/ --concern paths
      archscan candidate/ --format html -o report.html
      archscan builds/*/ --format csv --counting paper
    """
    from archscan import api
    from archscan.model.scan import Scan

    view = View(
        format=options.chosen_format(format, output, FORMATS),
        width=terminal_width(),
        colour=wants_colour(output),
        concern=concern,
        tools=tools,
        depth=depth,
    )
    check_view(view, len(paths))
    check_output(output, [*paths, config])
    chosen = options.keywords(context, api.scan)
    chosen["excerpts"] = True if excerpts is None and view.format == "html" else excerpts
    scans: list[Scan] = []
    read: list[str] = []
    for path in paths:
        if scans:
            gc.collect()  # The last tree's analysis.
        try:
            found = api.scan(path, **chosen)
        except UsageError as error:
            if len(paths) == 1 or not str(error).startswith(str(path)):  # A fault of the flags is not this tree's.
                raise
            warn(str(error))
            continue
        scans.append(found)
        read.append(str(path))
    if not scans:
        raise typer.Exit(2)
    if (exclude or include_tests) and any(map(api.is_saved, paths)):
        warn("--exclude and --include-tests cannot change a saved scan. Scan the tree again to apply them.")
    elif exclude and not any(entry.reason == "excluded" for scan in scans for entry in scan.left_out):
        warn("--exclude left out no source. Patterns are relative to the scanned folder, as in its .gitignore.")
    emit(render_scans(scans, view, read, several=len(paths) > 1), output, for_people=view.format == "text")
    if len(scans) < len(paths):
        raise typer.Exit(2)
