"""Options that several commands share."""

import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from archscan.model.errors import UsageError, suggestion
from archscan.model.settings import Counting


def choice(flag: str, metavar: str, choices: Any, text: str) -> Any:
    """An option whose values are those of a Literal."""

    def checked(value: str | None) -> str | None:
        return None if value is None else one_of(flag, value, get_args(choices))

    return typer.Option(flag, metavar=metavar, help=text, show_default=False, callback=checked)


Output = Annotated[Path | None, typer.Option("-o", "--output", metavar="FILE", help="Write here instead of stdout.")]
Config = Annotated[Path | None, typer.Option("--config", metavar="FILE", help="Read settings from this TOML file.")]
IncludeTests = Annotated[bool, typer.Option("--include-tests", help="Count tests as modules.")]
Exclude = Annotated[
    list[str] | None, typer.Option("--exclude", metavar="GLOB", help="Leave out paths, as in .gitignore. Repeatable.")
]
CountingRule = Annotated[
    str | None, choice("--counting", "RULE", Counting, "standard, or paper: every .py file and every non-blank line.")
]
Halstead = Annotated[bool, typer.Option("--halstead", help="Add Halstead measures and the maintainability index.")]
NoCache = Annotated[bool, typer.Option("--no-cache", help="Neither read nor write the cache.")]
Jobs = Annotated[int | None, typer.Option("--jobs", "-j", min=1, metavar="N", help="Processes. Default: all cores.")]
_SUFFIXES = {"markdown": ".md", "latex": ".tex", "mermaid": ".mmd", "github": None}


def format_among(formats: Sequence[str]) -> Any:
    return typer.Option("--format", "-f", metavar="NAME", help=f"{', '.join(formats)}. Default: by -o, or text.")


def chosen_format(given: str | None, output: Path | None, formats: Sequence[str]) -> str:
    by_suffix = (name for name in formats if output and output.suffix.lower() == _SUFFIXES.get(name, f".{name}"))
    return one_of("--format", given or next(by_suffix, "text"), formats)


def one_of(flag: str, value: str, choices: Sequence[str]) -> str:
    if value not in choices:
        hint = suggestion(value, choices)
        raise UsageError(f"{flag} cannot be {value!r}. {hint}{' ' * bool(hint)}Choose from {', '.join(choices)}.")
    return value


def keywords(context: typer.Context, function: Callable[..., object]) -> dict[str, Any]:
    """The options that were given and that `function` takes as keywords of the same names."""
    taken = {name for name, each in inspect.signature(function).parameters.items() if each.kind == each.KEYWORD_ONLY}
    given = {name: value for name, value in context.params.items() if name in taken and value is not False}
    given = {name: value for name, value in given.items() if value not in (None, ())}
    return given | {"cache": not context.params["no_cache"], "jobs": context.params["jobs"]}
