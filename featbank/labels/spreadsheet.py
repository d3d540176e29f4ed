"""A table with a start, an end and a label in each row; times in seconds or [h:]mm:ss."""

import re
from fractions import Fraction

from featbank.errors import FeatbankError
from featbank.labels.source import Entry, Source
from featbank.text import Row, read_table, tidy
from featbank.timeline import Segment

UNITS = ("", "_s", "_sec", "_seconds", "_time", "_time_s", "time")
COLUMNS = {
    "start": [word + unit for word in ("start", "begin") for unit in UNITS],
    "end": [word + unit for word in ("end", "stop") for unit in UNITS],
    "label": ["label", "gesture"],
}
SECONDS = re.compile(r"\+?(\d{1,12}\.?\d{0,30}|\.\d{1,30})([eE][+-]?\d{1,2})?")
CLOCK = re.compile(r"(?:(\d{1,3}):(?=[0-5]?\d:))?(\d{1,4}):([0-5]\d(?:\.\d{1,30})?)")


def read(source: Source) -> list[Entry] | None:
    rows = read_table(source.path, source.text, COLUMNS)
    return None if rows is None else [_entry(source, row) for row in rows]


def _entry(source: Source, row: Row) -> Entry:
    if not (label := tidy(row.cells["label"])):
        raise FeatbankError(f"{source.at(row.line)}: no label. Add one, or delete the row.")
    return Entry(
        Segment(_time_s(source, row, "start"), _time_s(source, row, "end"), label), row.line
    )


def _time_s(source: Source, row: Row, column: str) -> Fraction:
    text = row.cells[column].replace(",", ".")
    if SECONDS.fullmatch(text):
        return Fraction(text)
    if clock := CLOCK.fullmatch(text):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + Fraction(clock[3])
    raise FeatbankError(
        f"{source.at(row.line)}: the {column} '{row.cells[column]}' is not a time. "
        "Write seconds from the start of the video, such as 63.2, or 01:03.2."
    )
