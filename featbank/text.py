"""Text files and tables, as people save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, dropwhile, islice
from pathlib import Path

from charset_normalizer import from_bytes

from featbank.errors import FeatbankError

COPYING_S = 2  # files that were copied together may differ this much in age
MAX_BYTES = 64 * 2**20
MAX_ROWS = 1_000_000
MAX_CELLS = 20_000_000
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # nearly any bytes are valid in the last
SEPARATORS = ",;\t|"
HEADER_WITHIN_ROWS = 200
HEADER_WITHIN_CHARACTERS = 100_000
INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060\ufeff]")  # these come with pasted text
FORMULA = re.compile(r"'*[=+\-@]")


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: Mapping[str, str]  # by column name, in lower case


def read_text(path: Path) -> str:
    """A file in UTF-8, UTF-16 or Windows-1252, with its line ends made plain."""
    check_size(path, path.stat().st_size)
    return decode(path, path.read_bytes())


def check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise FeatbankError(
            f"{path}: over the limit of {MAX_BYTES >> 20} MB of text. Split it, or move it away."
        )


def check_rows(path: Path, count: int, limit: int = MAX_ROWS, unit: str = "rows") -> None:
    if count > limit:
        raise FeatbankError(f"{path}: over the limit of {limit:,} {unit}. Split the file.")


def decode(path: Path, data: bytes) -> str:
    readings = from_bytes(data, cp_isolation=ENCODINGS, threshold=10, preemptive_behaviour=False)
    text = min(readings, key=lambda reading: reading.encoding == "cp1252", default=None)
    if text is None or "\0" in str(text):
        raise FeatbankError(f"{path}: not a text file that we can read. Save it as CSV in UTF-8.")
    return re.sub(r"\r+\n?", "\n", str(text).lstrip("\ufeff"))


def read_table(path: Path, text: str, columns: Mapping[str, Sequence[str]]) -> list[Row] | None:
    """The rows below the header, or None if no header has all `columns`.

    `columns` maps each needed column to the headings that it may have.
    """
    names = {heading: name for name, headings in columns.items() for heading in headings}
    found = []
    for separator in SEPARATORS:
        top = split_rows(path, text[:HEADER_WITHIN_CHARACTERS], separator, whole=False)
        for line, cells in islice(top, HEADER_WITHIN_ROWS):
            header = [names.get(name, name) for name in map(heading, cells)]
            if set(columns) <= set(header):
                found.append((sum(map(bool, header)), line, separator, header))
    if not found:
        return None
    _, line, separator, header = max(found, key=lambda f: f[0])  # a title is narrower
    _check_header(path, line, header)
    below = text.count("\n") - line
    check_rows(path, below)
    check_rows(path, below * sum(map(bool, header)), MAX_CELLS, "cells")
    rows = dropwhile(lambda row: row[0] < line, split_rows(path, text, separator))
    _, headings = next(rows)  # joined files repeat them
    return named_rows(path, header, (row for row in rows if row[1] != headings))


def split_rows(
    path: Path, text: str, separator: str, *, whole: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line and its cells. `whole` is false for the top of a file."""
    lines = chain(io.StringIO(text), ["\n"] * 3)  # which only an open quotation swallows
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if whole and cells and cells[-1].endswith("\n" * 3):
                raise csv.Error
            yield line, list(map(_plain, cells))
            line = reader.line_num + 1
    except csv.Error:
        raise FeatbankError(
            f"{path}, line {line}: a quotation mark is never closed, or a cell is over "
            f"{csv.field_size_limit():,} characters. Correct the row."
        ) from None


def check_not_misnamed(path: Path) -> None:
    """An optional file saved as Trials.csv, trials.xlsx or study.toml.txt must not go unread."""
    endings = "(" + re.escape(path.suffix) + r")*(\.txt|\.tsv|\.xlsx?|\.ods)?"
    for other in path.parent.glob("*.*"):
        if re.fullmatch(re.escape(path.stem) + endings, other.name, re.IGNORECASE):
            if path.exists() and other.stat().st_mtime < path.stat().st_mtime + COPYING_S:
                continue  # the file itself, or the workbook that it was saved from
            raise FeatbankError(
                f"{other}: only a text file named {path.name} is read, and none is as new as this. "
                "Save it under that name, or move it away."
            )


def format_table(rows: Iterable[Sequence[object]]) -> str:
    """CSV in which no text runs as a spreadsheet formula. `read_table` undoes the guard."""
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell for cell in row]
        for row in rows
    )
    return out.getvalue()


def tidy(text: str) -> str:
    """Single spaces inside, none around."""
    return " ".join(INVISIBLE.sub("", text).split())


def heading(cell: str) -> str:
    """A column's name: 'Start (s)' gives start_s."""
    return re.sub(r"[\W_]+", "_", cell.casefold()).strip("_")


def _check_header(path: Path, line: int, header: list[str]) -> None:
    for name, count in Counter(header).items():
        if name and count > 1:
            raise FeatbankError(f"{path}, line {line}: two columns mean '{name}'. Rename one.")


def named_rows(
    path: Path, header: list[str], numbered: Iterable[tuple[int, list[str]]]
) -> list[Row]:
    """The rows that are not empty, with their cells by column."""
    rows, named = [], [(index, name) for index, name in enumerate(header) if name]
    for line, cells in numbered:
        if any(cells[len(header) :]):
            raise FeatbankError(
                f"{path}, line {line}: more cells than the header has columns. "
                "Put quotation marks around a value that holds the separator."
            )
        if any(cells):
            rows.append(Row(line, {k: cells[n] if n < len(cells) else "" for n, k in named}))
    return rows


def _plain(cell: str) -> str:
    cell = INVISIBLE.sub("", cell).replace("\xa0", " ").strip()
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell
