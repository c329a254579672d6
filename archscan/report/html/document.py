"""Fills a template and inlines its styles and scripts, under a policy that lets the page fetch nothing."""

import base64
import hashlib
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2

from archscan.model.errors import UsageError
from archscan.model.text import counted, printable

ASSETS = Path(__file__).parent / "assets"


def library(name: str, file: str) -> str:
    """A third-party script, from the XStatic package that ships it."""
    try:
        return (resources.files(f"xstatic.pkg.{name}") / "data" / file).read_text(encoding="utf-8")
    except (ImportError, OSError) as error:
        raise UsageError(f"the HTML report needs the package xstatic-{name}. Install it with pip.") from error


def render_document(
    template: Path, *, styles: Sequence[Path], scripts: Sequence[Path | str] = (), **context: Any
) -> str:
    """The template extends base.html. A script is a file of ours, or the text of a library."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, ASSETS]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters.update(counted=counted, number="{:,.0f}".format)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    sources = [item if isinstance(item, str) else item.read_text("utf-8") for item in (ASSETS / "base.js", *scripts)]
    return environment.get_template(template.name).render(
        style="\n".join(path.read_text("utf-8") for path in (ASSETS / "base.css", *styles)),
        scripts={base64.b64encode(hashlib.sha256(source.encode()).digest()).decode(): source for source in sources},
        **context,
    )
