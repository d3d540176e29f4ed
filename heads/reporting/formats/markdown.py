"""A report as Markdown, with its figures in files beside it."""

import re
from collections.abc import Iterable

from heads.reporting.parts import Figure, Findings, Heading, Number, Part, Prose, Table, Text


def render(parts: Iterable[Part]) -> str:
    return "\n\n".join(filter(None, map(_part, parts))) + "\n"


def escape(text: str) -> str:
    text = re.sub(r"[\\`*_\[\]<>|&$~#]", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"^(\d*)([-+.)])(?= )", r"\1\\\2", text)  # or it would start a list


def _part(part: Part) -> str:
    match part:
        case Prose():
            return part.markdown.strip("\n")
        case Heading():
            return f"{'#' * part.level} {escape(part.text)}\n\n{escape(part.detail)}".strip()
        case Text():
            return "> " * (part.kind == "warning") + escape(part.text)
        case Findings():
            return "\n".join(f"- {escape(sentence)}" for sentence in part.sentences)
        case Figure():
            title = escape(part.title)
            return f"![{title}](figures/{part.name}.png)\n\n{title}. {escape(part.note)}"
        case Table():
            return _table(part)
    return ""


def _table(table: Table) -> str:
    figures = len(table.header) - table.text_columns
    rule = "|" + "---|" * table.text_columns + "--:|" * figures
    lines = [_line(table.headings), rule, *(_line(map(_cell, row)) for row in table.rows)]
    return "\n\n".join(
        [f"**{escape(table.caption)}**", "\n".join(lines), *map(escape, table.notes)]
    )


def _cell(cell: str) -> str:
    if not isinstance(cell, Number):
        return cell
    return cell + cell.spread + (f" ({cell.span})" if cell.span else "")


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(escape, cells))} |"
