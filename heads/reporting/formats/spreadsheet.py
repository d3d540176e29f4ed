"""A table as CSV, with a column for each number."""

from featbank.text import format_table
from heads.reporting.parts import MISSING, Number, Table

DIGITS = 6


def render(table: Table) -> str:
    columns: list[list[object]] = []
    for index, heading in enumerate(table.headings):
        cells = [row[index] for row in table.rows]
        numbers = [cell if isinstance(cell, Number) else None for cell in cells]
        is_text = index < table.text_columns
        columns.append([heading, *(cell if is_text else _value(cell) for cell in cells)])
        extras: dict[str, list[float | str | None]] = {
            "95% low": [n.interval[0] if n and n.interval else None for n in numbers],
            "95% high": [n.interval[1] if n and n.interval else None for n in numbers],
            "SD over seeds": [n.seed_sd if n else None for n in numbers],
            "sees beyond the clip": ["yes" if n and "†" in n else None for n in numbers],
        }
        for name, values in extras.items():
            if any(value is not None for value in values):
                columns.append([f"{heading}: {name}", *map(_rounded, values)])
    if table.stamp:
        columns.append(["Warning", *[table.stamp] * len(table.rows)])
    return format_table(zip(*columns, strict=True))


def _value(cell: str) -> object:
    return _rounded(cell.value if isinstance(cell, Number) else None if cell == MISSING else cell)


def _rounded(value: float | str | None) -> object:
    if not isinstance(value, float):
        return value
    return int(value) if value.is_integer() else round(value, DIGITS)
