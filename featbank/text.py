"""Text files and tables, as people save them."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes

from featbank.errors import FeatbankError

MAX_BYTES = 64 * 2**20
SEPARATORS = ",;\t|"
HEADER_WITHIN_ROWS = 50
FORMULA = re.compile(r"'*[=+\-@]")


@dataclass(frozen=True)
class Row:
    line: int
    cells: Mapping[str, str]  # by column name, in lower case


def read_text(path: Path) -> str:
    """A file in UTF-8, UTF-16 or Windows-1252, with its line ends made plain."""
    if path.stat().st_size > MAX_BYTES:
        raise FeatbankError(f"{path}: over the limit of {MAX_BYTES >> 20} MB for a text file.")
    encodings = ["utf_8", "utf_16", "cp1252"]
    text = from_bytes(path.read_bytes(), cp_isolation=encodings, threshold=10).best()
    if text is None or "\0" in str(text):
        raise FeatbankError(f"{path}: not a text file that we can read. Save it as CSV in UTF-8.")
    return re.sub(r"\r+\n?", "\n", str(text).lstrip("\ufeff"))


def read_table(path: Path, text: str, columns: Mapping[str, Sequence[str]]) -> list[Row] | None:
    """The rows below the header, or None if no header has all `columns`.

    `columns` maps each needed column to the headings that it may have.
    """
    names = {heading: name for name, headings in columns.items() for heading in headings}
    for separator in SEPARATORS:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        try:
            for cells, _ in zip(reader, range(HEADER_WITHIN_ROWS), strict=False):
                header = [names.get(heading, heading) for heading in map(_heading, cells)]
                if set(columns) <= set(header):
                    _check_header(path, reader.line_num, header)
                    numbered = ((reader.line_num, cells) for cells in reader)
                    return _rows(path, header, numbered)
        except csv.Error as error:
            raise FeatbankError(f"{path}, line {reader.line_num}: {error}.") from None
    return None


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
    return " ".join(text.split())


def _heading(cell: str) -> str:
    return re.sub(r"[\W_]+", "_", cell.casefold()).strip("_")


def _check_header(path: Path, line: int, header: list[str]) -> None:
    for name in filter(None, header):
        if header.count(name) > 1:
            raise FeatbankError(f"{path}, line {line}: two columns mean '{name}'. Rename one.")


def _rows(path: Path, header: list[str], numbered: Iterable[tuple[int, list[str]]]) -> list[Row]:
    rows = []
    for line, raw in numbered:
        if any("\n" in cell for cell in raw) and len(raw) < len(header):
            raise FeatbankError(f"{path}, line {line}: a quotation mark above is never closed.")
        cells = [_unguard(cell.strip()) for cell in raw]
        if any(cells[len(header) :]):
            raise FeatbankError(
                f"{path}, line {line}: more cells than the header has columns. "
                "Put quotation marks around a value that holds the separator."
            )
        if any(cells):
            cells += [""] * (len(header) - len(cells))
            rows.append(Row(line, {k: v for k, v in zip(header, cells, strict=False) if k}))
    return rows


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell
