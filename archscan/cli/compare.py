"""`archscan compare`."""

from pathlib import Path
from typing import Annotated

import typer

from archscan.cli import options
from archscan.cli.output import emit, terminal_width, wants_colour, warn
from archscan.cli.overwriting import check_output
from archscan.model.errors import UsageError
from archscan.model.text import counted

_FORMATS = ("text", "json", "markdown", "html")


def compare(
    context: typer.Context,
    a: Annotated[Path, typer.Argument(metavar="A", help="A folder, source file or saved scan; the older version.")],
    b: Annotated[Path, typer.Argument(metavar="B", help="Another; the newer version.")],
    format: Annotated[str | None, options.format_among(_FORMATS)] = None,
    output: options.Output = None,
    fail_on_regression: Annotated[
        bool, typer.Option("--fail-on-regression", help="Exit 1 if B is worse than A. Implies --versions.")
    ] = False,
    versions: Annotated[
        bool | None,
        typer.Option("--versions/--no-versions", help="Treat B as a later A. Default: if they share most code."),
    ] = None,
    include_tests: options.IncludeTests = False,
    exclude: options.Exclude = None,
    counting: options.CountingRule = None,
    config: options.Config = None,
    no_cache: options.NoCache = False,
    jobs: options.Jobs = None,
) -> None:
    """Show what differs between two trees, concern by concern.

    \b
    Examples:
      archscan compare candidate/ mature/
      archscan compare main.json . --fail-on-regression --format markdown
      archscan compare .@main .
      archscan compare old/ new/ -o comparison.html
    """
    from msgspec.structs import replace

    from archscan import api
    from archscan.report.comparison import render_comparison

    format = options.chosen_format(format, output, _FORMATS)
    if fail_on_regression and versions is False:
        raise UsageError("--fail-on-regression needs two versions of one tree. Leave out --no-versions.")
    check_output(output, [a, b, config])
    first, second = (api.scan(path, excerpts=False, **options.keywords(context, api.scan)) for path in (a, b))
    if first.name == second.name:
        first, second = replace(first, name=str(a)), replace(second, name=str(b))
    result = api.compare(first, second, versions=fail_on_regression or versions)
    text = render_comparison(result, format, width=terminal_width(), colour=wants_colour(output))
    emit(text, output, for_people=format == "text")
    if fail_on_regression and result.changes and result.changes.regressions:
        warn(f"{counted(len(result.changes.regressions), 'regression')} from {a} to {b}.")
        raise typer.Exit(1)
