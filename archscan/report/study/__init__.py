"""Reports on a Study."""

from typing import Literal

from archscan.model.study import Study
from archscan.report.escaping import csv_table
from archscan.report.study.latex import render_latex
from archscan.report.study.pages import document, screen

StudyFormat = Literal["text", "json", "csv", "markdown", "latex", "html"]


def render_study(study: Study, output_format: StudyFormat, *, width: int = 100) -> str:
    if output_format == "json":
        return study.to_json()
    if output_format == "csv":
        keys = list(dict.fromkeys(key for row in study.rows for key in row))
        return csv_table([keys, *([row.get(key) for key in keys] for row in study.rows)])
    if output_format == "html":
        from archscan.report.study.html import render_html  # It loads NumPy and Jinja.

        return render_html(study)
    if output_format == "text":
        return screen(study, width).as_text(width)
    return render_latex(document(study, 2)) if output_format == "latex" else document(study, 4).as_markdown()
