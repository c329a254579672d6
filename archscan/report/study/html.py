"""A study as one page that works offline."""

from pathlib import Path
from typing import Any

import msgspec

from archscan.model.study import Study, held_equal, p_text
from archscan.model.text import printable
from archscan.report.html.document import render_document
from archscan.report.study import content
from archscan.report.study.points import COLOURS, SCALE, group_of, lineage_nodes, marked_groups, panels, plotted

_PAGE = Path(__file__).parent / "page"
_MOST_STANDINGS = 100


def render_html(study: Study) -> str:
    return render_document(
        _PAGE / "study.html",
        styles=[_PAGE / "study.css"],
        scripts=[_PAGE / "study.js"],
        p_text=p_text,
        study=study,
        content=content,
        entries=content.measurable(study),
        most_standings=_MOST_STANDINGS,
        definitions=content.definitions(study, sorted(study.associations, key=lambda entry: entry.metric)),
        shows_between="between" in content.association_cells(study, 2),
        held=held_equal(study),
        nodes=lineage_nodes(study) if study.parents else [],
        scale=SCALE,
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
            for row in plotted(study)
        ],
        "metrics": [
            {
                "driver": printable(entry.driver.candidate) if entry.driver else None,
                "definition": content.definition(study, entry.metric),
                "remarks": printable("; ".join(content.remarks(entry, study))),
                "panels": msgspec.to_builtins(panels(study, entry)),
            }
            for entry in content.measurable(study)
        ],
    }
