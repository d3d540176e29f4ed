"""Tables as Markdown, in which names stay text."""

import re
from collections.abc import Iterable

from heads.reporting.table import LEGEND, Table


def render(tables: Iterable[Table]) -> str:
    blocks = ["# Runs"]
    for table in tables:
        rule = "|---|" + "--:|" * (len(table.header) - 1)
        lines = [_line(table.header), rule, *map(_line, table.rows)]
        blocks += [f"## {escape(table.title)}", "\n".join(lines), *map(escape, table.notes)]
    return "\n\n".join([*blocks, LEGEND]) + "\n"


def escape(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~#]", r"\\\g<0>", " ".join(text.split()))


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(escape, cells))} |"
