"""JIGSAWS transcriptions: 'first last gesture', with frames counted from 1 and both included."""

import re

from featbank.errors import FeatbankError
from featbank.labels.source import Entry, Source
from featbank.text import tidy
from featbank.timeline import Segment

LINE = re.compile(r"(\d{1,12}) (\d{1,12}) (.+)")


def read(source: Source) -> list[Entry] | None:
    lines = enumerate(map(tidy, source.text.split("\n")), start=1)
    matches = [(number, LINE.fullmatch(line)) for number, line in lines if line]
    if not any(match for _, match in matches):
        return None
    entries = []
    for number, match in matches:
        if match is None:
            raise FeatbankError(
                f"{source.at(number)}: expected a first frame, a last frame and a gesture, "
                "such as '80 219 G1'."
            )
        first, last = int(match[1]), int(match[2])
        if first == 0:
            raise FeatbankError(
                f"{source.at(number)}: frame 0, but this format counts frames from 1. If yours "
                "count from 0, add 1 to each; if they are seconds, add the header "
                "start_s,end_s,label and separate the values by commas."
            )
        segment = Segment(source.frame_time_s(first - 1), source.frame_time_s(last), match[3])
        entries.append(Entry(segment, number))
    return entries
