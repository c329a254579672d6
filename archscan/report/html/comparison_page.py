"""A comparison as one page."""

from archscan.model.comparison import Comparison
from archscan.report import comparison_content
from archscan.report.html.document import ASSETS, render_document
from archscan.report.wording import STATIC_EVIDENCE


def render_comparison_html(comparison: Comparison) -> str:
    return render_document(
        ASSETS / "comparison.html",
        styles=[ASSETS / "comparison.css"],
        comparison=comparison,
        content=comparison_content,
        static_evidence=STATIC_EVIDENCE,
    )
