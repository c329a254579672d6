"""`archscan lint`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from archscan.cli import options
from archscan.cli.output import emit, terminal_width, wants_colour, warn
from archscan.cli.overwriting import check_output
from archscan.model.findings import FailOn, LintReport
from archscan.model.text import counted

_FORMATS = ("text", "json", "sarif", "github")
_RULES = "Names or globs, separated by commas."


def lint(
    context: typer.Context,
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="[PATH | FILE...]", help="A folder, or files within their project.")
    ] = None,
    profile: Annotated[
        str | None, typer.Option(metavar="NAME", help="Also predict a benchmark's gate: doc2harness, or a file.")
    ] = None,
    select: Annotated[list[str] | None, typer.Option(metavar="RULES", help=f"Run only these. {_RULES}")] = None,
    ignore: Annotated[list[str] | None, typer.Option(metavar="RULES", help=f"Skip these. {_RULES}")] = None,
    fail_on: Annotated[
        str | None,
        options.choice("--fail-on", "LEVEL", FailOn, "Exit 1 from this level: error (default), warning, note, never."),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Show every finding, with none folded away.")] = False,
    baseline: Annotated[Path | None, typer.Option(metavar="FILE", help="Report only what this file lacks.")] = None,
    write_baseline: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Accept today's findings into this file.")
    ] = None,
    format: Annotated[str | None, options.format_among(_FORMATS)] = None,
    output: options.Output = None,
    include_tests: options.IncludeTests = False,
    exclude: options.Exclude = None,
    config: options.Config = None,
    no_cache: options.NoCache = False,
    jobs: options.Jobs = None,
) -> None:
    """List what to fix, most urgent first.

    Exits with 1 if there is an error, and with 2 on bad use or input.

    \b
    Examples:
      archscan lint .
      archscan lint agent/loop.py agent/tools.py
      archscan lint . --profile doc2harness
      archscan lint . --select stub,unresolved-import --all
      archscan lint . --write-baseline baseline.json
      archscan lint . --baseline baseline.json --fail-on warning
      archscan lint . --format sarif -o lint.sarif
    """
    from archscan.config import load_settings
    from archscan.pipeline.lint import lint as run
    from archscan.pipeline.opening import is_packed
    from archscan.pipeline.project import project_of

    format = options.chosen_format(format, output, _FORMATS)
    # Among several files, one that is gone costs only itself.
    gone = [each for each in paths if not os.path.exists(each)] if paths and any(map(os.path.isfile, paths)) else []
    for each in gone:
        warn(f"{each}: no such file, so it was not linted. Check the path.")
    path, *others = given = [each for each in paths or [Path()] if each not in gone]
    project = project_of(given) if others or (os.path.isfile(path) and not is_packed(path)) else None
    path, files = (project, given) if project else (path, [])
    own = load_settings(path, config).lint
    named = [path / name for name in (own.baseline, own.profile) if name]
    check_output(output, [path, config, profile, baseline, write_baseline, *named])
    check_output(write_baseline, [config, profile])
    report = run(path, files=files, **options.keywords(context, run))
    if write_baseline is not None:
        warn(f"wrote {counted(len(report.baselined), 'finding')} to {write_baseline}")
    emit(_rendered(report, format, _prefix(path), output, everything=everything), output, for_people=format == "text")
    if gone or report.failed:
        raise typer.Exit(2 if gone else 1)


def _prefix(path: Path) -> str:
    """What makes the tree's paths start from the current folder, where editors and CI services look for them."""
    from archscan.extract.archives import is_archive
    from archscan.extract.discover import spelled_out
    from archscan.pipeline.opening import on_disk

    if is_archive(path := on_disk(path)):
        return ""
    folder = Path(os.path.abspath(path if path.is_dir() else path.parent))
    if Path.cwd().is_relative_to(folder):
        return "../" * len(Path.cwd().relative_to(folder).parts)
    if not folder.is_relative_to(Path.cwd()):
        return ""
    return spelled_out("".join(f"{part}/" for part in folder.relative_to(Path.cwd()).parts))


def _rendered(report: LintReport, format: str, prefix: str, output: Path | None, *, everything: bool) -> str:
    from archscan.report.lint import github, sarif, text

    if format == "text":
        width, colour = terminal_width(), wants_colour(output)
        return text.LintText(report, prefix=prefix, width=width, colour=colour, everything=everything).render()
    if format == "sarif":
        return sarif.sarif(report, prefix)
    return report.to_json() if format == "json" else github.annotations(report, prefix)
