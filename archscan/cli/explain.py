"""`archscan explain`."""

from typing import Annotated

import typer

from archscan.cli.output import emit, terminal_width


def explain(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="A rule or a metric. None lists all.")] = None,
) -> None:
    """Define a lint rule or a metric.

    \b
    Examples:
      archscan explain
      archscan explain weak-path-check
      archscan explain propagation_cost
    """
    from archscan.report.lint.reference import explanation, listing

    width = terminal_width()
    emit(listing(width) if name is None else explanation(name, width), None, for_people=True)
