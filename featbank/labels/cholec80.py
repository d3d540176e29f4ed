"""Cholec80: the columns Frame and Phase, with a row for each frame from 0, or for every nth."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from statistics import mode

from featbank.labels.source import BadValue, Mark, Source, flawed, frame_number, runs
from featbank.labels.spreadsheet import VIDEOS, label_columns
from featbank.text import Row, read_table

COLUMNS = {"frame": ["frame", "frame_number", "frame_id", "frame_index"]}
UNEVEN = (
    "the frames are not evenly spaced. Give a row for every frame, or use the columns "
    "start_frame, end_frame and label."
)


def read(source: Source) -> Iterable[Mark] | None:
    text = source.text
    if re.match(r"(?i)frame +\w+ *\n", text):  # spaces in place of the tab
        text = re.sub(r"(?m)^ *(\w+) +", r"\1\t", text)
    rows = read_table(source.path, text, COLUMNS)
    return None if rows is None else _marks(source, rows) if rows else []


def _marks(source: Source, rows: list[Row]) -> Iterator[Mark]:
    video = next((name for name in VIDEOS if name in rows[0].cells), "")
    columns = label_columns(source, [c for c in rows[0].cells if c not in ("frame", video)])
    videos = defaultdict(list)
    for row in rows:
        name = row.cells.get(video, "")
        try:
            videos[name].append((frame_number(row.cells["frame"]), row))
        except BadValue as error:
            yield flawed(error, f"line {row.line}", video=name)
    for name, frames in videos.items():
        frames.sort(key=lambda frame: frame[0])
        steps = [b - a for (a, _), (b, _) in pairwise(frames) if b > a] or [1]
        if (step := min(steps)) != mode(steps):
            yield flawed(UNEVEN, f"line {frames[0][1].line}", video=name)
        for column, attribute in columns.items():
            spans = ((k, k + step, row.cells[column], row.line) for k, row in frames)
            yield from runs(spans, step, video=name, attribute=attribute)
