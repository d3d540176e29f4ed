"""The files of a live session, written as it goes so that none is lost or held in memory."""

from collections.abc import Sequence
from datetime import datetime
from fractions import Fraction
from itertools import count
from pathlib import Path

from featbank.files import slug
from featbank.labels.spreadsheet import cells_of, format_labels
from featbank.text import format_table
from featbank.timeline import Segment
from heads.use.live.stream import Prediction
from heads.use.outputs import PROBABILITIES, probability_cells


class Record:
    """Segments and probabilities as `predict` writes them, under a name that is not taken."""

    def __init__(self, folder: Path, label: str, gestures: Sequence[str], fps: Fraction) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        stem = f"{slug(label)}-{datetime.now():%Y%m%d-%H%M%S}"
        for number in count():
            name = stem + f"-{number + 1}" * bool(number)
            self.files = [folder / f"{name}.csv", folder / f"{name}{PROBABILITIES}"]
            if not any(path.exists() for path in self.files):
                break
        self._segments, self._probabilities = (
            path.open("x", buffering=1, encoding="utf-8", newline="") for path in self.files
        )
        self._segments.write(format_labels([]))
        self._probabilities.write(format_table([("time_s", *gestures)]))
        self._fps, self._count, self._since, self._gesture = fps, 0, 0, ""

    def add(self, found: Prediction) -> None:
        cells = probability_cells(found.time_s, found.probabilities.values())
        self._probabilities.write(format_table([cells]))
        if found.gesture != self._gesture:
            self._end_segment()
            self._since, self._gesture = self._count, found.gesture
        self._count += 1

    def close(self) -> None:
        """A record of nothing is removed."""
        with self._segments, self._probabilities:
            self._end_segment()
        while self.files and not self._count:
            self.files.pop().unlink()

    def _end_segment(self) -> None:
        if self._count:
            segment = Segment(self._since / self._fps, self._count / self._fps, self._gesture)
            self._segments.write(format_table([cells_of(segment)]))
