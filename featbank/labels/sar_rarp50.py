"""SAR-RARP50: 'first,last,class', with frames counted from 0 and both included."""

import re
from collections.abc import Iterable
from itertools import pairwise

from featbank.labels.source import Mark, Source, flawed
from featbank.text import check_rows

FILE = "action_continuous"
LINE = re.compile(r"\s*(\d{1,12})\s*[,;]\s*(\d{1,12})\s*[,;]\s*(\d{1,12})[\s,;]*")


def read(source: Source) -> Iterable[Mark] | None:
    """Unless it is named, such a file differs from one in seconds only in how its rows meet."""
    if not LINE.fullmatch(next(filter(str.strip, source.lines))):
        return None
    check_rows(source.path, len(source.lines))
    lines = enumerate(source.lines, start=1)
    marks = [_mark(line, f"line {number}") for number, line in lines if line.strip()]
    meet = len(marks) > 1 and all(a.end == b.start for a, b in pairwise(marks))
    known = source.choices.format or source.path.stem.lower() == FILE
    return marks if known or (meet and source.path.suffix.lower() == ".txt") else None


def _mark(line: str, place: str) -> Mark:
    if (match := LINE.fullmatch(line)) is None:
        return flawed("expected a first frame, a last frame and a class, such as 0,79,1.", place)
    return Mark(int(match[1]), int(match[2]) + 1, str(int(match[3])), place, step=1)
