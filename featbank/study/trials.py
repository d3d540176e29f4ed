"""trials.csv: who performed each video, and in which task."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from featbank.errors import FeatbankError
from featbank.study.names import Names
from featbank.text import read_table, read_text, tidy

VIDEO = ["video", "video_name", "file", "filename", "file_name"]
SYNONYMS = {
    "subject": ("subject", "subject_id", "user", "surgeon", "operator", "participant"),
    "trial": ("trial", "trial_number", "repetition"),
    "task": ("task",),
}
BLANKS = {"", "-", "?", "n/a", "#n/a", "nan", "null", "none", "unknown"}


@dataclass(frozen=True, kw_only=True)
class Trial:
    subject: str = ""
    trial: str = ""
    task: str = ""
    extra: Mapping[str, str] = field(default_factory=dict)


def read_trials(path: Path, videos: Names) -> dict[str, Trial]:
    """Trials by video. Rows for videos that are not in the study are passed over."""
    if not path.exists():
        return {}
    rows = read_table(path, read_text(path), {"video": VIDEO})
    if rows is None:
        raise FeatbankError(f"{path}: no column 'video'. Use the header video,subject,trial,task.")
    trials: dict[str, Trial] = {}
    lines: dict[str, int] = {}
    spellings: dict[tuple[str, str], str] = {}
    for row in rows:
        cells = dict(row.cells)
        written = cells.pop("video")
        try:
            video = videos.find_written(written)
        except FeatbankError as error:
            raise FeatbankError(f"{path}, line {row.line}: {error}") from None
        if video is None:
            continue
        known = {}
        for column, headings in SYNONYMS.items():
            value = tidy(next((cells.pop(h) for h in headings if h in cells), ""))
            # Two spellings of one subject would put that person in training and test at once.
            key = canonical(value)
            known[column] = "" if key in BLANKS else spellings.setdefault((column, key), value)
        trial = Trial(**known, extra=cells)
        if trials.setdefault(video, trial) != trial:
            raise FeatbankError(
                f"{path}, line {row.line}: '{video}' is also on line {lines[video]}, "
                "with other values. Keep one row."
            )
        lines[video] = row.line
    return trials


def canonical(value: str) -> str:
    """The same for 'S 01' and 's1', and for '3' and '3.0'."""
    return re.sub(r"(?<![0-9])0+(?=[0-9])|\.0$|\s", "", value.casefold())
