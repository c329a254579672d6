"""Fills a template and inlines its styles and scripts, under a policy that lets the page fetch nothing."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from archscan.model.text import counted, listed, printable

ASSETS = Path(__file__).parent / "assets"


@cache
def _environment(folder: Path) -> jinja2.Environment:
    """It keeps the templates that it has compiled."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([folder, ASSETS]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters.update(counted=counted, listed=listed, number="{:,.0f}".format)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def render_document(template: Path, *, styles: Sequence[Path], scripts: Sequence[Path] = (), **context: Any) -> str:
    """The template extends base.html."""
    sources = [path.read_text("utf-8") for path in (ASSETS / "base.js", *scripts)]
    return (
        _environment(template.parent)
        .get_template(template.name)
        .render(
            style="\n".join(path.read_text("utf-8") for path in (ASSETS / "base.css", *styles)),
            scripts={base64.b64encode(hashlib.sha256(source.encode()).digest()).decode(): source for source in sources},
            **context,
        )
    )
