"""The labels, trials and folds that come with imported features. A study's own files win."""

import logging
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path

from featbank.bank import StoredVideo
from featbank.errors import FeatbankError
from featbank.exchange.bundle import Splits
from featbank.files import write_whole
from featbank.labels import format_labels
from featbank.labels.source import label_key
from featbank.study.folder import Study
from featbank.text import format_table
from featbank.timeline import Segment, Timeline

log = logging.getLogger(__name__)
MAX_DISAGREEMENT = 0.05  # tools round boundaries differently


def check_agreement(
    study: Study, video: StoredVideo, ours: Sequence[Segment], theirs: Sequence[str | None]
) -> None:
    """Refuse ground truth that contradicts the study's labels, as after a wrong --fps."""
    renames = {label_key(old): new for old, new in study.config.label_map.items()}
    pairs = [(a, b) for a, b in zip(video.timeline.labels(ours), theirs, strict=False) if a and b]
    differing = sum(
        label_key(a) not in (label_key(b), label_key(renames.get(label_key(b), b)))
        for a, b in pairs
    )
    if differing > MAX_DISAGREEMENT * len(pairs):
        raise FeatbankError(
            f"The study's labels of '{video.name}' differ from its ground truth in "
            f"{differing / len(pairs):.0%} of the rows. Check --fps. Delete the study's label "
            "files to take the ground truth, or pass --keep-labels."
        )


def add_labels(study: Study, video: str, labels: Sequence[str | None], timeline: Timeline) -> None:
    segments, start = [], 0
    for label, run in groupby(labels):
        stop = start + len(list(run))
        if label is not None:
            segments.append(Segment(start / timeline.fps, stop / timeline.fps, label))
        start = stop
    if segments:
        _add(study.label_folders[0] / f"{video}.csv", format_labels(segments))


def add_trials(study: Study, trials: Mapping[str, Mapping[str, str]]) -> None:
    columns = list(dict.fromkeys(key for row in trials.values() for key in row if row[key]))
    rows = [[video, *(row.get(key, "") for key in columns)] for video, row in trials.items()]
    if columns:
        _add(study.trials_path, format_table([["video", *columns], *rows]))


def add_split(study: Study, name: str, splits: Splits, videos: Mapping[str, str]) -> None:
    """As a table for --split, which gives each video one role or one fold."""
    if len(splits) == 1:
        places = [(video, role) for role, found in splits[0].items() for video in found]
    else:
        places = [(v, str(n)) for n, roles in enumerate(splits, 1) for v in roles.get("test", ())]
    rows = [(videos[video], place) for video, place in places if video in videos]
    path = study.root / "splits" / f"{name}.csv"
    if len(dict(rows)) < len(rows):
        log.warning("The splits are left out: they test a video twice, or train on it too.")
    elif rows and _add(path, format_table([("video", "fold"), *rows])):
        log.info("To use the splits that came with them, train with --split splits/%s.", path.name)


def _add(path: Path, text: str) -> bool:
    """Whether the file now holds the text."""
    if not path.exists():
        write_whole(path, text)
    elif path.read_bytes() != text.encode():
        log.info("%s is there already, and stays as it is.", path)
        return False
    return True
