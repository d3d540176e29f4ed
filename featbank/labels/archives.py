"""Zipped label files as text: Excel workbooks, and CVAT's exports."""

import datetime
import io
import warnings
import zipfile
import zlib
from pathlib import Path
from typing import Any

from featbank.errors import FeatbankError
from featbank.text import check_rows, check_size, decode, format_table

MAX_COLUMNS = 200
# openpyxl passes on whatever its parsers raise.
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, RuntimeError, SyntaxError)


def read_archive(path: Path) -> dict[str, str]:
    """Each visible sheet as CSV, by its title; or a CVAT export's XML, with no title."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            if found := [m for m in members if m.filename.split("/")[-1] == "annotations.xml"]:
                check_size(path, found[0].file_size)
                return {"": decode(path, archive.read(found[0]))}
            if "xl/workbook.xml" not in archive.namelist():
                raise FeatbankError(
                    f"{path}: neither an Excel workbook nor a CVAT export. "
                    "Unpack it, or save it as .xlsx or CSV."
                )
            check_size(path, max(path.stat().st_size, sum(m.file_size for m in members)))
        return _sheets(path)
    except (*DAMAGE, ValueError, TypeError):
        raise FeatbankError(
            f"{path}: the file is damaged, locked or holds XML entities. Save or export it again."
        ) from None


def _sheets(path: Path) -> dict[str, str]:
    from openpyxl import load_workbook  # it refuses entities, through defusedxml

    with warnings.catch_warnings(action="ignore"):  # about styles and drop-down lists
        book = load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
        return {s.title: _as_csv(path, s) for s in book.worksheets if s.sheet_state == "visible"}


def _as_csv(path: Path, sheet: Any) -> str:
    sheet.reset_dimensions()  # some programs write wrong ones
    rows: list[list[str]] = []
    size = 0
    for row in sheet.iter_rows():
        rows.append([_shown(cell) for cell in row[:MAX_COLUMNS]])
        size += sum(map(len, rows[-1])) + len(row) + 1  # cells may share one long text
        check_size(path, size)
        check_rows(path, len(rows), 2**20)  # Excel's own limit
    width = max(map(len, rows), default=0)
    return format_table(row + [""] * (width - len(row)) if any(row) else [] for row in rows)


def _shown(cell: Any) -> str:
    """Excel keeps a typed 1:03 as an hour and three minutes, and still shows 1:03."""
    value = cell.value
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if isinstance(value, datetime.timedelta):
        total_s = value.total_seconds()
        return str(total_s if "s" in cell.number_format.lower() else round(total_s / 60, 6))
    return "" if value is None else str(value)
