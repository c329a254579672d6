"""The commands, assembled."""

import gc
import importlib
import os
from collections.abc import Iterable
from typing import Annotated

import typer

from archscan.cli.output import emit
from archscan.model.errors import UsageError, suggestion
from archscan.model.version import VERSION

# Each is a function of that name in the module of that name.
COMMANDS = ("scan", "lint", "fix", "study", "compare", "explain", "mcp", "cache")
_OWN_OPTIONS = ("--help", "-h", "--version")
_HELP = """Static architecture analysis for agent harnesses. Scanned code is never run.

\b
Examples:
  archscan candidate/                     one screen on size, wiring, concerns and tools
  archscan a/ b/ c/ --format csv          one row for each tree
  archscan lint . --profile doc2harness   what to fix before submitting
  archscan study builds/ --scores results.csv
  archscan compare old/ new/
  archscan explain propagation_cost

`archscan PATH` is short for `archscan scan PATH`; see `archscan scan --help`.
"""


def _show_version(wanted: bool) -> None:
    if wanted:
        emit(f"archscan {VERSION}", None)
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Does nothing itself: it holds the options that belong to no command."""


def _build_app(commands: Iterable[str]) -> typer.Typer:
    app = typer.Typer(
        help=_HELP,
        add_completion=False,
        rich_markup_mode=None,  # Importing rich would double the time that --help takes.
        pretty_exceptions_enable=False,
        no_args_is_help=True,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback(help=_HELP)(_root)
    for name in commands:
        app.command(name)(getattr(importlib.import_module(f"archscan.cli.{name}"), name))
    return app


def run(arguments: list[str]) -> None:
    if arguments and arguments[0] not in (*COMMANDS, *_OWN_OPTIONS):
        _refuse_misspelt_command(arguments[0])
        arguments = ["scan", *arguments]
    if arguments[:1] in (["scan"], ["lint"]):
        gc.disable()  # Nearly all that these build stays alive until they end.
    _build_app(arguments[:1] if arguments and arguments[0] in COMMANDS else COMMANDS)(arguments, prog_name="archscan")


def _refuse_misspelt_command(word: str) -> None:
    if word.isalpha() and not os.path.lexists(word) and (hint := suggestion(word, COMMANDS)):
        raise UsageError(f"{word}: no such command, file or folder. {hint}")
