"""JIGSAWS transcriptions: 'first last gesture', with frames counted from 1 and both included."""

import re
from collections.abc import Iterable

from featbank.labels.source import Mark, Source, flawed
from featbank.text import check_rows, tidy

LINE = re.compile(r"(\d{1,12}) (\d{1,12}) (.+)")


def read(source: Source) -> Iterable[Mark] | None:
    is_table = source.path.suffix.lower() in (".csv", ".tsv") and "\t" in source.lines[0]
    if not LINE.fullmatch(next(filter(None, map(tidy, source.lines)), "")) or (
        is_table and not source.choices.format
    ):
        return None
    check_rows(source.path, len(source.lines))
    lines = enumerate(map(tidy, source.lines), start=1)
    return (_mark(line, f"line {number}") for number, line in lines if line)


def _mark(line: str, place: str) -> Mark:
    if (match := LINE.fullmatch(line)) is None:
        return flawed(
            "expected a first frame, a last frame and a gesture, such as '80 219 G1'.", place
        )
    if int(match[1]) == 0:
        return flawed(
            "frame 0, but JIGSAWS counts frames from 1. Say what the numbers are, with --format "
            "or 'label_format' in study.toml: frames-from-0, or csv for seconds.",
            place,
        )
    return Mark(int(match[1]) - 1, int(match[2]), match[3], place, step=1)
