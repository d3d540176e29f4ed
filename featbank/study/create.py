"""Writing a first study.toml and trials.csv."""

import re
import string
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import tomli_w

from featbank.errors import FeatbankError, refuse
from featbank.study import jigsaws
from featbank.study.folder import Study
from featbank.text import format_table

STARTER = """\
# Every setting is optional. Remove a # to use one.
# videos = "videos"
# labels = "labels"
# background = "Idle"     # score unlabelled time as this gesture
# tier = "Gesture"        # the tier or track to read, where label files have several
# exclude = ["trial07"]   # videos to leave out
# ideal = ["G1", "G2"]    # the ideal sequence, for `heads review`

# [gestures]              # their order in tables, and descriptions
# G1 = "Reach for the needle"

# [label_map]             # rename or merge labels; "" means unlabelled
# G12 = "G1"

# [slurm]                 # what each job of --slurm asks for
# partition = "gpu"
# time = "4:00:00"
"""


def init_study(
    study: str | Path = ".",
    *,
    pattern: str | None = None,
    jigsaws_folders: Sequence[str | Path] = (),
) -> list[Path]:
    """Write whichever of study.toml and trials.csv is missing, and return those written.

    `pattern`, such as '{task}/{subject}_{trial}', fills trials.csv from the videos' names.
    """
    root = Path(study).expanduser()
    config_path, trials_path = root / "study.toml", root / "trials.csv"
    if pattern and jigsaws_folders:
        raise FeatbankError("Give --pattern or --jigsaws, not both.")
    wanted = [config_path, trials_path] if jigsaws_folders else [trials_path] if pattern else []
    refuse(f"{path} exists. Move it away to write a new one." for path in wanted if path.exists())

    trials: Sequence[Mapping[str, Any]]
    if jigsaws_folders:
        settings, trials = jigsaws.describe([Path(f).expanduser() for f in jigsaws_folders], root)
        config = tomli_w.dumps(settings)
        root.mkdir(parents=True, exist_ok=True)
    else:
        root.mkdir(parents=True, exist_ok=True)
        found, config = Study(root), STARTER
        if pattern:
            found.require_videos()
        trials = [{"video": name} | _parse(name, pattern) for name in found.videos]
        if not config_path.exists():
            for folder in (*found.video_folders, *found.label_folders):
                folder.mkdir(exist_ok=True)

    columns = list(dict.fromkeys(["video", "subject", "trial", "task", *next(iter(trials), {})]))
    table = format_table([columns, *([trial.get(c, "") for c in columns] for trial in trials)])
    files = {config_path: config} | ({trials_path: table} if trials else {})
    written = [path for path in files if not path.exists()]
    for path in written:
        path.write_text(files[path], encoding="utf-8")
    return written


def _parse(name: str, pattern: str | None) -> dict[str, str]:
    """The fields of a name: '{subject}_{trial}' reads 'van_dam_03' as van_dam and 03."""
    if pattern is None:
        return {}
    try:
        parts = [
            re.escape(literal) + ("" if field is None else f"(?P<{field}>{_field(field)})")
            for literal, field, _, _ in string.Formatter().parse(pattern)
        ]
        match = re.fullmatch("(?:.*/)?" + "".join(parts), name)
    except (ValueError, re.error):
        raise FeatbankError(
            f"'{pattern}' is not a pattern. Name each field once, as in '{{subject}}_{{trial}}'."
        ) from None
    if match is None:
        raise FeatbankError(
            f"The video '{name}' does not fit the pattern '{pattern}'. A pattern leaves out the "
            "extension, and {trial} is a number. Or run init without one, and fill in trials.csv."
        )
    return match.groupdict()


def _field(name: str) -> str:
    return r"\d+" if name == "trial" else "[^/]+?"
