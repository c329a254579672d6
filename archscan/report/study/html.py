"""A study as one page that works offline."""

import base64
import hashlib
from pathlib import Path
from typing import Any

import jinja2
import msgspec

from archscan.model.study import Study
from archscan.model.study_text import p_text
from archscan.model.text import printable
from archscan.report.study import content
from archscan.report.study.points import COLOURS, group_of, marked_groups, panels

_PAGE = Path(__file__).parent / "page"
_MOST_STANDINGS = 100


def render_html(study: Study) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PAGE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters.update(signed=content.signed, span=content.span, percent=content.percent, p=p_text)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    script = (_PAGE / "study.js").read_text(encoding="utf-8")
    return environment.get_template("study.html").render(
        study=study,
        content=content,
        entries=content.measurable(study),
        most_standings=_MOST_STANDINGS,
        style=(_PAGE / "study.css").read_text(encoding="utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        plots=_plots(study),
    )


def _plots(study: Study) -> dict[str, Any]:
    groups = marked_groups(study)
    numbers = {group: number for number, group in enumerate(groups)}
    return {
        "colours": COLOURS,
        "groups": [printable(group) for group in groups],
        "candidates": [
            {
                "name": printable(str(row["candidate"])),
                "group": printable(group_of(row)),
                "mark": numbers.get(group_of(row), 0),
            }
            for row in study.rows
        ],
        "metrics": [
            {
                "driver": printable(entry.driver.candidate) if entry.driver else None,
                "remarks": printable("; ".join(content.remarks(entry, study))),
                "panels": msgspec.to_builtins(panels(study, entry)),
            }
            for entry in content.measurable(study)
        ],
    }
