"""`archscan study`."""

import sys
import time
from pathlib import Path
from typing import Annotated, Any, cast, get_args

import typer

from archscan.cli import options
from archscan.cli.output import emit, terminal_width, warn
from archscan.cli.overwriting import check_output
from archscan.model.errors import UsageError
from archscan.model.study import DEFAULT_TIMEOUT, DecimalMark, Duplicates, RateScale, Scoring
from archscan.report.study import StudyFormat, render_study
from archscan.report.study.content import omissions, some_notes


def _option(metavar: str, text: str, *flag: str) -> Any:
    return typer.Option(*flag, metavar=metavar, help=text, show_default=False)


def study(
    context: typer.Context,
    source: Annotated[
        Path,
        typer.Argument(
            metavar="SOURCE", help="A folder or a pattern of trees, builds or saved scans; a table; or a saved study."
        ),
    ],
    scores: Annotated[
        list[Path] | None,
        _option(
            "PATH", "Results: CSV, TSV, xlsx, JSON, JSON Lines, JUnit XML, receipts, or a folder or a pattern of them."
        ),
    ] = None,
    outcome: Annotated[str | None, _option("COLUMN", "A column or category to explain. Default: pass_rate.")] = None,
    control: Annotated[
        list[str] | None, _option("COLUMN", "A number or text to hold equal, or `none`. Default: loc.")
    ] = None,
    group: Annotated[
        str | None, _option("COLUMN", "Says which builds share a model, or `none`. Default: model.")
    ] = None,
    metrics: Annotated[list[str] | None, _option("GLOB", "Test only these metrics. Default: all.", "--metric")] = None,
    categories: Annotated[
        list[str] | None, _option("NAME", "A column that holds one category's pass rate.", "--category")
    ] = None,
    scoring: Annotated[
        str, options.choice("--scoring", "RULE", Scoring, "gated (default): a case needs its controls. Or applicable.")
    ] = "gated",
    catalog: Annotated[Path | None, _option("FILE", "A table of each case's role, gates, category and task.")] = None,
    format: Annotated[str | None, options.format_among(get_args(StudyFormat))] = None,
    output: options.Output = None,
    plots: Annotated[Path | None, _option("DIR", "Also write figures here, as SVG, PDF and PNG.")] = None,
    about: Annotated[
        list[str] | None, _option("KEY=VALUE", "Record a benchmark version, model or environment.")
    ] = None,
    candidate: Annotated[list[str] | None, _option("COLUMN", "The columns that name the candidates.")] = None,
    code: Annotated[str | None, _option("COLUMN", "The column of SOURCE that holds each candidate's source.")] = None,
    parent: Annotated[str | None, _option("COLUMN", "Names each one's parent, to test changes in a lineage.")] = None,
    where: Annotated[list[str] | None, _option("COLUMN=VALUE", "Keep only these rows. Or COLUMN!=VALUE.")] = None,
    duplicates: Annotated[
        str, options.choice("--duplicates", "RULE", Duplicates, "For a repeated name: refuse (default), last or mean.")
    ] = "refuse",
    rate_scale: Annotated[
        str,
        options.choice(
            "--rate-scale", "SCALE", RateScale, "fraction, percent, or raw if it is no rate. Default: auto."
        ),
    ] = "auto",
    decimal: Annotated[
        str,
        options.choice("--decimal", "MARK", DecimalMark, "point or comma, where 1,234 could be either. Default: auto."),
    ] = "auto",
    encoding: Annotated[str | None, _option("NAME", "Of score files that are not Unicode. Default: a guess.")] = None,
    sheet: Annotated[str | None, _option("NAME", "The sheet of a workbook that holds several tables.")] = None,
    include_tests: options.IncludeTests = False,
    exclude: options.Exclude = None,
    counting: options.CountingRule = None,
    halstead: options.Halstead = False,
    config: options.Config = None,
    no_cache: options.NoCache = False,
    jobs: options.Jobs = None,
    timeout: Annotated[
        float, _option("SECONDS", f"Give up on one candidate after this long. Default: {DEFAULT_TIMEOUT:g}.")
    ] = DEFAULT_TIMEOUT,
    scheduler: Annotated[str | None, _option("ADDRESS", "Scan on this Dask cluster.")] = None,
) -> None:
    """Find which architecture metrics go with passing tests.

    --scores, --control, --metric, --category, --candidate, --where and --about can be repeated. The
    candidates' own settings are ignored. An interrupted study resumes where it stopped.

    \b
    Examples:
      archscan study samples/harnesses --scores samples/results.csv
      archscan study builds/ --scores receipts/ --outcome permission --metric 'permissions_*'
      archscan study 'runs/{run}/{candidate}' --scores 'runs/{run}/scores.json' --parent parent_id
      archscan study table.xlsx --outcome pass_rate_pct --control code_lines
      archscan study builds/ --scores results.csv -o study.json
      archscan study study.json -o study.html --plots figures/
    """
    output_format = cast(StudyFormat, options.chosen_format(format, output, get_args(StudyFormat)))
    from archscan.pipeline.study import study as run_study
    from archscan.studies.patterns import on_disk_matches

    inputs = [found for path in (source, *(scores or ())) for found in on_disk_matches(path)]
    check_output(output, [*inputs, catalog, config], reads_scans=True)
    chosen = options.keywords(context, run_study)
    chosen["about"] = dict(map(_key_and_value, about or ()))
    with _Progress("scanned {:,} of {:,} candidates") as progress:
        result = run_study(source, progress=progress, **chosen)
    emit(render_study(result, output_format, width=terminal_width()), output, for_people=output_format == "text")
    warnings = []
    if output is not None or output_format in ("json", "csv"):
        warnings = [*omissions(result, 5), *some_notes(result, 5)]  # Nobody may read them in the report.
    if output_format == "csv" and result.categories:
        warnings.append("to study this table again, name its categories with --category, or they count as metrics")
    if plots:
        from archscan.report.study.plots import write_plots

        with _Progress("drew {:,} of {:,} figures") as progress:
            warnings += write_plots(result, plots, progress)
    for warning in warnings:
        warn(warning)


def _key_and_value(pair: str) -> tuple[str, str]:
    key, equals, value = pair.encode(errors="backslashreplace").decode().partition("=")
    if not key or not equals:
        raise UsageError(f"--about cannot be {pair!r}. Write KEY=VALUE, such as benchmark=doc2harness-1.0.")
    return key, value


class _Progress:
    """Silent for a short run. Then one line that updates on a terminal, and a line now and then in a log."""

    def __init__(self, template: str) -> None:
        self._template = template
        self._live = sys.stderr.isatty()
        self._due = time.monotonic() + (0.5 if self._live else 5)
        self._width = 0

    def __call__(self, done: int, total: int) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + (0.1 if self._live else 10)
        line = "archscan: " + self._template.format(done, total)
        self._width = len(line)
        print(line, end="\r" if self._live else "\n", file=sys.stderr, flush=True)

    def __enter__(self) -> "_Progress":
        return self

    def __exit__(self, *error: object) -> None:
        if self._live and self._width:
            print(" " * self._width, end="\r", file=sys.stderr, flush=True)
