"""A study for other tools: the joined table as CSV, and the results as Markdown and LaTeX."""

import re
from collections.abc import Sequence

from archscan.model.study import Study
from archscan.model.text import printable
from archscan.report.escaping import csv_table, markdown_table, markdown_text
from archscan.report.study import content
from archscan.report.study.content import Section

_LATEX = str.maketrans(
    {char: "\\" + char for char in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "`": r"\textasciigrave{}",
        "-": "{-}",  # Two in a row would become a dash.
        "[": "{[}",  # After \\ or \item these would be read as an argument.
        "]": "{]}",
        "*": "{*}",
    }
)
_BLOCK_START = re.compile(r"^(\d+(?=[.)])|(?=[-+]))")


def render_csv(study: Study) -> str:
    keys = list(dict.fromkeys(key for row in study.rows for key in row))
    return csv_table([keys, *([row.get(key) for key in keys] for row in study.rows)])


def _lists(study: Study) -> dict[str, Sequence[str]]:
    lists: dict[str, Sequence[str]] = {
        "Not in the analysis": content.omissions(study) + content.untested(study),
        "Metrics": content.definitions(study, content.measurable(study)),
        "Notes": study.notes,
        "Provenance": content.provenance_lines(study),
    }
    return {title: lines for title, lines in lists.items() if lines}


def render_markdown(study: Study) -> str:
    remarks = ["; ".join(content.remarks(entry, study)) for entry in content.measurable(study)]
    associations = content.association_section(study, content.association_cells(study, 4) | {"remarks": remarks})
    blocks = [f"# Study of {markdown_text(study.name)}", markdown_text(content.headline(study)) + "."]
    blocks += ["## Conclusions", _markdown_list(study.summary)]
    for section in (associations, *content.result_sections(study)):
        if section.rows:
            table = markdown_table(section.headers, section.rows)
            blocks += [f"## {section.title}", table, markdown_text(section.caption)]
    for title, lines in _lists(study).items():
        blocks += [f"## {title}", _markdown_list(lines)]
    return "\n\n".join(blocks) + "\n"


def _markdown_list(lines: Sequence[str]) -> str:
    return "\n".join("- " + _BLOCK_START.sub(r"\1\\", markdown_text(line)) for line in lines)


def render_latex(study: Study) -> str:
    """A fragment to \\input."""
    blocks = [
        "% Needs \\usepackage{booktabs,longtable}. Names outside Latin-1 need XeLaTeX or LuaLaTeX.",
        _latex_list(f"Study of {study.name}", [content.headline(study) + ".", *study.summary]),
    ]
    columns = content.association_cells(study, 2)
    sections = (content.association_section(study, columns), *content.result_sections(study))
    blocks += [_latex_table(section) for section in sections if section.rows]
    remarks = [
        f"{entry.metric}: {'; '.join(found)}."
        for entry in content.measurable(study)
        if (found := content.remarks(entry, study))
    ]
    blocks += [_latex_list(title, lines) for title, lines in ({"Remarks": remarks} | _lists(study)).items() if lines]
    return "\n\n".join(blocks) + "\n"


def _latex(text: str) -> str:
    return re.sub(r"(?<!\{-\})\{-\}(?!\{-\})", "-", printable(text).translate(_LATEX))


def _latex_number(text: str) -> str:
    if re.fullmatch(r"[-+][\d.]+( to [-+][\d.]+)?", text):
        return f"$[{text.replace(' to ', ',')}]$" if " to " in text else f"${text}$"
    return "--" if text == content.UNKNOWN else _latex(text)


def _latex_list(title: str, lines: Sequence[str]) -> str:
    items = "".join(f"  \\item {_latex(line)}\n" for line in lines)
    return f"\\subsection*{{{_latex(title)}}}\n\\begin{{itemize}}\n{items}\\end{{itemize}}"


def _latex_table(section: Section) -> str:
    def line(cells: Sequence[str]) -> str:
        escaped = (_latex(cell) if index in section.words else _latex_number(cell) for index, cell in enumerate(cells))
        return " & ".join(escaped) + r" \\"

    alignment = "".join("l" if index in section.words else "r" for index in range(len(section.headers)))
    header = [r"\toprule", line(section.headers), r"\midrule"]
    return "\n".join(
        [
            r"\begingroup\scriptsize\setlength{\tabcolsep}{2.5pt}",
            rf"\begin{{longtable}}{{{alignment}}}",
            rf"\caption[{section.title}]{{{section.title}. {_latex(section.caption)}}} \\",
            *header,
            r"\endfirsthead",
            *header,
            r"\endhead",
            *map(line, section.rows),
            r"\bottomrule",
            r"\end{longtable}",
            r"\endgroup",
        ]
    )
