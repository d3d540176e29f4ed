"""A table with a start, an end and a label in each row: in seconds, milliseconds or frames."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from itertools import islice, pairwise, product

from featbank.errors import FeatbankError
from featbank.labels.source import (
    FRAME,
    BadValue,
    Mark,
    Source,
    flawed,
    frame_number,
    seconds,
)
from featbank.labels.target import Target
from featbank.text import Row, check_rows, format_table, heading, named_rows, read_table, split_rows
from featbank.timeline import Segment

STARTS = ("start", "begin", "onset", "from", "first")
ENDS = ("end", "stop", "offset", "to", "last", "finish")
UNITS = {
    "": ("",),
    "s": ("s", "sec", "secs", "seconds", "ss_msec"),
    "clock": ("mm_ss", "mm_ss_s", "hh_mm_ss", "h_mm_ss"),
    "ms": ("ms", "msec", "milliseconds"),
    "frames": ("frame", "frames", "frame_number"),
}
LABELS = ("label", "gesture")
OTHER_LABELS = ("phase", "action", "activity", "step", "class", "behavior", "behaviour", "surgeme")
LABEL_ENDINGS = (("", "s", "_name", "_label"), ("_id", "_code", "_type"))
VIDEOS = ("video", "video_name", "video_id", "video_file", "file", "filename", "file_name")
TIERS = ("tier", "track", "annotator", "rater", "coder")
FIRST_FRAME = {"frames-from-0": 0, "frames-from-1": 1}
SAY_WHICH = "Say which with --format, or 'label_format' in study.toml"

Span = Callable[[Row], tuple[Fraction | int, Fraction | int]]


def read(source: Source) -> Iterable[Mark] | None:
    for unit in UNITS:
        lengths = {} if unit == "frames" else {"length": ("duration", "length")}
        for column, words in ({"end": ENDS} | lengths).items():
            columns = {"start": _headings(STARTS, unit), column: _headings(words, unit)}
            if (rows := read_table(source.path, source.text, columns)) is not None:
                return _marks(source, rows, unit, column) if rows else []
    return _read_bare(source)


def _read_bare(source: Source) -> Iterable[Mark] | None:
    """Three columns with no header: start, end and label."""
    for separator in "\t;, ":
        top = split_rows(source.path, source.text[:10_000], separator, whole=False)
        first = next((cells for _, cells in islice(top, 100) if any(cells)), [])
        if len(first) >= 3 and not any(first[3:]) and all(map(_is_time, first[:2])):
            check_rows(source.path, source.text.count("\n"))
            rows = split_rows(source.path, source.text, separator)
            return _marks(source, named_rows(source.path, ["start", "end", "label"], rows), None)
    return None


def write(segments: Sequence[Segment], target: Target) -> dict[str, str]:
    return {".csv": format_labels(segments, target.origin)}


def format_labels(segments: Iterable[Segment], origin: str = "") -> str:
    """Segments as CSV, to the microsecond. An `origin` gets a column, which readers pass over."""
    more = {"origin": origin} if origin else {}
    rows = ((*cells_of(segment), *more.values()) for segment in segments)
    return format_table([("start_s", "end_s", "label", *more), *rows])


def cells_of(segment: Segment) -> tuple[float, float, str]:
    return round(float(segment.start_s), 6), round(float(segment.end_s), 6), segment.label


def _headings(words: Iterable[str], unit: str) -> list[str]:
    forms = ("{0} {1}", "{0}{1}", "{1} {0}", "{0} time {1}", "{0}time {1}", "t {0} {1}")
    return [heading(f.format(w, name)) for w in words for name in UNITS[unit] for f in forms]


def _is_time(cell: str) -> bool:
    try:
        seconds(cell, "")
    except BadValue:
        return False
    return True


def _marks(source: Source, rows: list[Row], unit: str | None, end: str = "end") -> Iterator[Mark]:
    """`unit` is '' if the header names none, and None if there is no header."""
    columns = list(rows[0].cells)
    video = next((name for name in VIDEOS if name in columns), "")
    tier = next((name for name in TIERS if name in columns), "")
    others = [c for c in columns if c not in ("start", end, video, tier)]
    labels = label_columns(source, others)
    if not source.choices.attributes and labels.keys() <= set(OTHER_LABELS):
        # Under 'Step' or 'Class', numbers may only count or code what another column names.
        worded = [c for c in others if all(re.search(r"[^\W\d]", row.cells[c]) for row in rows)]
        if worded and all(row.cells[c].isdecimal() for row in rows for c in labels):
            labels = {name: name for name in (*labels, *worded)}
    in_frames = unit == "frames" or (not unit and source.choices.format in FIRST_FRAME)
    if not unit and not source.choices.format:
        _check_seconds(source, rows, has_header=unit is not None)
    span = _frames(source, rows, video) if in_frames else partial(_seconds, unit=unit, end=end)
    several = len({row.cells.get(video) for row in rows} - {""}) > 1
    lone_video = "" if several else max(row.cells.get(video, "") for row in rows)
    for row in rows:
        place, name = f"line {row.line}", lone_video or row.cells.get(video, "")
        timeline = (row.cells.get(tier, ""),)
        try:
            if several and not name:
                raise FeatbankError(f"{source.path}, {place}: no video. Name one in every row.")
            start, stop = span(row)
            if not any(row.cells[column] for column in labels):
                raise BadValue("no label. Add one, or delete the row.")
        except BadValue as error:
            yield flawed(error, place, video=name, tier=timeline)
            continue
        for column, attribute in labels.items():
            label = row.cells[column]
            yield Mark(start, stop, label, place, int(in_frames), name, timeline, (), attribute)


def label_columns(source: Source, columns: list[str]) -> dict[str, str]:
    """The columns that may hold the gestures, each with its attribute if that is a choice."""
    if chosen := [name for name in map(heading, source.choices.attributes) if name in columns]:
        return {chosen[0]: ""}
    for words, endings in product((LABELS, OTHER_LABELS), LABEL_ENDINGS):
        if found := [c for c in columns if c in {w + e for w in words for e in endings}]:
            return {found[0]: ""} if len(found) == 1 else {name: name for name in found}
    if not columns:
        raise FeatbankError(f"{source.path}: no column of gestures. Head one with 'label'.")
    if len(columns) == 1:
        raise FeatbankError(
            f"{source.path}: no column 'label'. If '{columns[0]}' holds the gestures, rename it, "
            "or name it with --attribute, or 'attribute' in study.toml."
        )
    return {name: name for name in columns}


def _seconds(row: Row, unit: str | None, end: str) -> tuple[Fraction, Fraction]:
    for cell in (row.cells["start"], row.cells[end]):
        if unit == "clock" and re.fullmatch(r"\d+[.,]\d*[1-9]\d*", cell):
            raise BadValue(f"'{cell}' may be seconds, or minutes and seconds. Write it as 1:30.")
        if unit == "ms" and re.fullmatch(r"[1-9]\d{0,2}[.,](?!000)\d{3}", cell):
            raise BadValue(f"'{cell}' may hold a thousands separator. Write whole milliseconds.")
    start, stop = seconds(row.cells["start"], "start"), seconds(row.cells[end], end)
    if end == "length":
        stop += start
    return (start / 1000, stop / 1000) if unit == "ms" else (start, stop)


def _joints(rows: list[Row], video: str = "") -> Counter[int]:
    """How often each distance occurs from one row's end to the next row's start."""
    cells = ((r.cells.get(video, ""), r.cells["start"], r.cells.get("end", "")) for r in rows)
    whole = (row for row in cells if FRAME.fullmatch(row[1]) and FRAME.fullmatch(row[2]))
    spans = sorted((name, frame_number(start), frame_number(end)) for name, start, end in whole)
    return Counter(b[1] - a[2] for a, b in pairwise(spans) if a[0] == b[0])


def _check_seconds(source: Source, rows: list[Row], *, has_header: bool) -> None:
    """Whole numbers may be frames, above all if rows run 0-79, 80-169 and never touch."""
    times = [row.cells.get(column, "") for row in rows for column in ("start", "end")]
    is_veiled = not has_header and any("e+" in time.lower() for time in times)  # 79 as 7.9E+01
    if not is_veiled and not all(map(FRAME.fullmatch, times)):
        return
    joints = _joints(rows, next((name for name in VIDEOS if name in rows[0].cells), ""))
    like_frames = joints[1] > max(1, joints.total() / 2) and not joints[0]
    if like_frames or is_veiled or (not has_header and all(map(str.isdecimal, times))):
        raise FeatbankError(
            f"{source.path}, line {rows[0].line}: these whole numbers may be frames or seconds. "
            f"{SAY_WHICH}: csv for seconds, frames-from-0, frames-from-1 or sar-rarp50. "
            "Or head the columns start_s and end_s, or start_frame and end_frame."
        )


def _frames(source: Source, rows: list[Row], video: str) -> Span:
    """The last frame is part of a span, unless the next span starts on it."""
    starts = (row.cells["start"] for row in rows)
    lowest = min(map(frame_number, filter(FRAME.fullmatch, starts)), default=0)
    first = FIRST_FRAME.get(source.choices.format or "", lowest)
    if first > 1:
        raise FeatbankError(
            f"{source.path}: its frames may count from 0 or from 1. "
            f"{SAY_WHICH}: frames-from-0 or frames-from-1."
        )
    joints = _joints(rows, video)
    included = joints[1] >= joints[0]
    return lambda row: (
        frame_number(row.cells["start"], first),
        frame_number(row.cells["end"], first) + included,
    )
