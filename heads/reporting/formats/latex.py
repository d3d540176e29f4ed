"""A table as LaTeX."""

import re
from collections.abc import Iterable

from heads.reporting.parts import MINUS, Number, Table

LONGEST_FLOAT = 40  # rows; a longer table runs over pages
ESCAPES = str.maketrans(
    {
        **{char: f"\\{char}" for char in "&%$#_{}"},
        **{char: f"{{{char}}}" for char in "[]*`"},  # inert at the start of a row
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        MINUS: "$-$",
        "–": r"\textendash{}",
        "†": r"\dag{}",
        "±": r"$\pm$",
        "×": r"$\times$",
    }
)


def escape(text: str) -> str:
    return re.sub("-(?=-)", "-{}", " ".join(text.split()).translate(ESCAPES))


def render(table: Table) -> str:
    columns = "l" * table.text_columns + "r" * (len(table.header) - table.text_columns)
    caption = escape(" ".join([f"{table.caption}.", *table.notes]))
    caption = rf"\caption{{{caption}}}\label{{tab:{table.name}}}"
    head = [r"\toprule", *(_line(map(escape, row)) for row in (table.header, table.details) if row)]
    body = [*(_line(map(_cell, row)) for row in table.rows), r"\bottomrule"]
    if len(table.rows) > LONGEST_FLOAT:
        lines = [
            r"% Needs \usepackage{booktabs,longtable}",
            rf"\begin{{longtable}}{{{columns}}}",
            *(caption + r"\\", *head, r"\midrule\endfirsthead"),
            *(*head, r"\midrule\endhead", *body, r"\end{longtable}"),
        ]
    else:
        lines = [
            r"% Needs \usepackage{booktabs,graphicx}",
            *(r"\begin{table}", r"\centering", caption),
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{columns}}}",
            *(*head, r"\midrule", *body, r"\end{tabular}}", r"\end{table}"),
        ]
    return "\n".join(lines) + "\n"


def _cell(cell: str) -> str:
    if not isinstance(cell, Number):
        return escape(cell)
    span = rf" {{\scriptsize ({escape(cell.span)})}}" if cell.span else ""
    return escape(cell + cell.spread) + span


def _line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"
