"""Cholec80: the header 'Frame Phase', then a row for each frame from 0, or for every nth."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from statistics import mode

from featbank.labels.source import Mark, Source, flawed, runs

HEADER = re.compile(r'\W*frame"?[\s,;]+"?(phase|label|gesture|action|step|class)\W*', re.IGNORECASE)
ROW = re.compile(r'\s*"?(\d{1,12})"?(?:[\s,;]+(.*))?')


def read(source: Source) -> Iterable[Mark] | None:
    for number, line in enumerate(source.lines[:100], start=1):
        if HEADER.fullmatch(line):
            return _marks(source.lines[number:], number + 1)
    return None


def _marks(lines: list[str], first_line: int) -> Iterator[Mark]:
    frames = []
    for number, line in enumerate(lines, start=first_line):
        if match := ROW.fullmatch(line):
            frames.append((int(match[1]), (match[2] or "").strip(' \t,;"'), number))
        elif line.strip(' \t,;"'):
            yield flawed("expected a frame and a phase, such as '0 Preparation'.", f"line {number}")
    frames.sort()
    steps = [b[0] - a[0] for a, b in pairwise(frames) if b[0] > a[0]]
    step = min(steps, default=1)
    if steps and mode(steps) != step:
        yield flawed(
            "the frames are not evenly spaced. Give a row for every frame, or use the columns "
            "start_frame, end_frame and label.",
            f"line {first_line}",
        )
    yield from runs(((k, k + step, label, line) for k, label, line in frames), step)
