"""A JIGSAWS task folder, as distributed."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from featbank.errors import FeatbankError
from featbank.files import locate
from featbank.study.names import find_videos
from featbank.text import read_text

LEFT_CAMERA = "_capture1"
NAME = re.compile(r"(?P<task>.+)_(?P<subject>[A-Z])(?P<trial>\d{3})")
SKILL = {"N": "novice", "I": "intermediate", "E": "expert"}


def describe(folders: Sequence[Path], study: Path) -> tuple[dict[str, Any], list[dict[str, str]]]:
    """The settings and the trials of a study that reads these folders where they lie."""
    trials = [trial for folder in folders for trial in _trials(folder)]
    settings = {
        "videos": [locate(folder / "video", study) for folder in folders],
        "labels": [locate(folder / "transcriptions", study) for folder in folders],
        "video_suffix": LEFT_CAMERA,
    }
    return settings, trials


def _trials(folder: Path) -> list[dict[str, str]]:
    videos = find_videos([folder / "video"], LEFT_CAMERA)
    meta = next(folder.glob("meta_file*.txt"), None)
    if not videos or meta is None or not (folder / "transcriptions").is_dir():
        raise FeatbankError(
            f"{folder}: not a JIGSAWS task folder. Name one such as Suturing, which holds "
            f"video/*{LEFT_CAMERA}.avi, transcriptions/ and a meta_file."
        )
    ratings = {row[0]: row[1:3] for row in map(str.split, read_text(meta).split("\n")) if row[2:]}
    trials = []
    for name, path in videos.items():
        if (match := NAME.fullmatch(name)) is None:
            raise FeatbankError(f"{path}: expected a name such as Suturing_B001{LEFT_CAMERA}.avi.")
        skill, score = ratings.get(name, ("", ""))
        trials.append(
            {"video": name, **match.groupdict(), "trial": str(int(match["trial"]))}
            | {"skill": SKILL.get(skill, skill), "grs": score}
        )
    return trials
