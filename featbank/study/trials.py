"""trials.csv: who performed each video, and in which task."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from featbank.errors import FeatbankError, refuse
from featbank.study.names import Names, in_other_folder
from featbank.text import check_not_misnamed, read_table, read_text, tidy

VIDEO = ["video", "videos", "video_name", "video_id", "video_file", "file", "filename", "file_name"]
SYNONYMS = {
    "subject": ("subject", "user", "surgeon", "operator", "participant", "trainee", "resident"),
    "trial": ("trial", "repetition", "attempt"),
    "task": ("task",),
}
ENDINGS = ("", "s", "_id", "id", "_name", "name", "_number", "_no", "_nr", "_code", "_initials")
BLANKS = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "unknown"}


@dataclass(frozen=True, kw_only=True)
class Trial:
    subject: str = ""
    trial: str = ""
    task: str = ""
    extra: Mapping[str, str] = field(default_factory=dict)


def read_trials(path: Path, videos: Names) -> dict[str, Trial]:
    """Trials by video. Rows for videos that are not in the study are passed over."""
    check_not_misnamed(path)
    if not path.exists():
        return {}
    rows = read_table(path, read_text(path), {"video": VIDEO})
    if rows is None:
        raise FeatbankError(f"{path}: no column 'video'. Use the header video,subject,trial,task.")
    trials: dict[str, Trial] = {}
    lines: dict[str, int] = {}
    spellings: dict[tuple[str, str], str] = {}
    headings = (
        {column: _heading_of(path, column, rows[0].cells) for column in SYNONYMS} if rows else {}
    )
    problems = []
    for row in rows:
        cells = dict(row.cells)
        written = cells.pop("video")
        try:
            video = videos.find_written(written)
        except FeatbankError as error:
            problems.append(f"{path}, line {row.line}: {error}")
            continue
        if video is None or in_other_folder(written, video):
            continue
        known = {}
        for column, heading in headings.items():
            value = tidy(cells.pop(heading, ""))
            # Two spellings of one subject would put that person in training and test at once.
            key = canonical(value)
            known[column] = "" if key in BLANKS else spellings.setdefault((column, key), value)
        trial = Trial(**known, extra=cells)
        if trials.setdefault(video, trial) != trial:
            problems.append(
                f"{path}, line {row.line}: '{video}' is also on line {lines[video]}, "
                "with other values. Keep one row."
            )
        lines[video] = row.line
    refuse(problems)
    return trials


def read_skills(path: Path, videos: Names) -> dict[str, str]:
    """The skill group of each video that has one, spelled as it first appears."""
    skills: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for video, trial in read_trials(path, videos).items():
        value = tidy(trial.extra.get("skill") or trial.extra.get("skill_level", ""))
        if (key := canonical(value)) not in BLANKS:
            skills[video] = spellings.setdefault(key, value)
    return skills


def has_rows(path: Path) -> bool:
    return path.exists() and bool(read_table(path, read_text(path), {"video": VIDEO}))


def _heading_of(path: Path, column: str, cells: Mapping[str, str]) -> str:
    forms = (word + ending for word in SYNONYMS[column] for ending in ENDINGS)
    found = [form for form in forms if form in cells]
    if len({re.split(r"_|s$|id$|name$", form)[0] for form in found}) > 1 and column not in found:
        raise FeatbankError(
            f"{path}: the {column} could be in '{found[0]}' or '{found[-1]}'. "
            f"Head the right column '{column}'."
        )
    return found[0] if found else column


def canonical(value: str) -> str:
    """The same for 'S 01' and 's1', and for '3' and '3.0'."""
    folded = unicodedata.normalize("NFKC", value).casefold()
    return re.sub(r"(?<![0-9])0+(?=[0-9])|[.,]0+$|\s", "", folded)
