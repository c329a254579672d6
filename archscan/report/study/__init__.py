"""Reports on a Study. Each format is imported only when it is asked for."""

from typing import Literal

from archscan.model.study import Study

StudyFormat = Literal["text", "json", "csv", "markdown", "latex", "html"]


def render_study(study: Study, output_format: StudyFormat, *, width: int = 100) -> str:
    if output_format == "json":
        return study.to_json()
    if output_format == "html":
        from archscan.report.study.html import render_html

        return render_html(study)
    if output_format == "text":
        from archscan.report.study.text import render_text

        return render_text(study, width)
    from archscan.report.study import documents

    renderers = {"csv": documents.render_csv, "markdown": documents.render_markdown, "latex": documents.render_latex}
    return renderers[output_format](study)
