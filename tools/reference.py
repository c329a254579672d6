"""Writes docs/rules.md and docs/metrics.md from the sources that `archscan explain` reads."""

from pathlib import Path

from archscan.report.lint.reference import markdown_sections, metric_entries, rule_entries

DOCS = Path(__file__).resolve().parent.parent / "docs"
_NOTICE = "<!-- Written by `python tools/reference.py` from {}. Edit those, not this page. -->"


def pages() -> dict[str, str]:
    rules = [
        "# Lint rules",
        _NOTICE.format("the rules' docstrings and metrics/lint.toml"),
        "`archscan explain RULE` prints the same text. [Lint](lint.md) shows how to run, choose and silence rules.",
        *markdown_sections(rule_entries(), "Severity"),
    ]
    metrics = [
        "# Metrics",
        _NOTICE.format("metrics/definitions/"),
        "These are the keys of `metrics` in a scan's JSON. `archscan explain NAME` prints the same text.",
        *markdown_sections(metric_entries(), "Title"),
    ]
    return {"rules.md": "\n\n".join(rules) + "\n", "metrics.md": "\n\n".join(metrics) + "\n"}


if __name__ == "__main__":
    for name, text in pages().items():
        (DOCS / name).write_text(text, encoding="utf-8", newline="\n")
