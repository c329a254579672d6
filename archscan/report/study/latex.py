"""A page as a fragment to \\input in LaTeX."""

import re
from collections.abc import Sequence

from archscan.model.text import printable
from archscan.report.page import Page, Table
from archscan.report.study.content import UNKNOWN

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


def render_latex(page: Page) -> str:
    blocks = ["% Needs \\usepackage{booktabs,longtable}. Names outside Latin-1 need XeLaTeX or LuaLaTeX."]
    blocks.append(f"\\subsection*{{{_latex(page.title)}}}")
    for heading, remark, _, bullets, table in page.sections:
        blocks.append(_latex_table(table) if table else _latex_list(heading, bullets) if bullets else _latex(remark))
    return "\n\n".join(blocks) + "\n"


def _latex(text: str) -> str:
    return re.sub(r"(?<!\{-\})\{-\}(?!\{-\})", "-", printable(text).translate(_LATEX))


def _latex_number(text: str) -> str:
    if re.fullmatch(r"[-+][\d.]+( to [-+][\d.]+)?", text):
        return f"$[{text.replace(' to ', ',')}]$" if " to " in text else f"${text}$"
    return "--" if text == UNKNOWN else _latex(text)


def _latex_list(title: str, lines: Sequence[str]) -> str:
    items = "".join(f"  \\item {_latex(line)}\n" for line in lines)
    return f"\\subsubsection*{{{_latex(title)}}}\n\\begin{{itemize}}\n{items}\\end{{itemize}}"


def _latex_table(table: Table) -> str:
    def line(cells: Sequence[str]) -> str:
        escaped = (_latex(cell) if index in table.words else _latex_number(cell) for index, cell in enumerate(cells))
        return " & ".join(escaped) + r" \\"

    alignment = "".join("l" if index in table.words else "r" for index in range(len(table.headers)))
    header = [r"\toprule", line(table.headers), r"\midrule"]
    return "\n".join(
        [
            r"\begingroup\scriptsize\setlength{\tabcolsep}{2.5pt}",
            rf"\begin{{longtable}}{{{alignment}}}",
            rf"\caption[{table.title}]{{{table.title}. {_latex(table.caption)}}} \\",
            *header,
            r"\endfirsthead",
            *header,
            r"\endhead",
            *map(line, table.rows),
            r"\bottomrule",
            r"\end{longtable}",
            r"\endgroup",
        ]
    )
