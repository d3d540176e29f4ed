"""Making a model's probabilities match how often it is right."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import torch

from featbank.splits.groups import group_videos
from featbank.study.dataset import Recording
from heads.decoder import Doubles

TEMPERATURES = np.geomspace(0.5, 128, 65)
WITHHELD_EVERY = 3


def videos_to_withhold(recordings: Mapping[str, Recording], videos: Iterable[str]) -> list[str]:
    """Those of a third of the subjects, or of the videos. There are none if there is only one."""
    chosen = [recordings[video] for video in videos]
    groups = group_videos(chosen, "subject")
    groups = groups if len(groups) > 1 else group_videos(chosen, None)
    return [video for group in groups[1::WITHHELD_EVERY] for video in group]


def usual_temperature(power: float) -> float:
    """Of a decoder that raises each row to this power, where nothing is left to calibrate on."""
    return power + 1


def fit_temperature(
    scores: Doubles, truth: Sequence[str | None], gestures: Sequence[str]
) -> float | None:
    """The one with the lowest Brier score, which a few confident mistakes do not rule."""
    labelled = [row for row, label in enumerate(truth) if label is not None]
    if not labelled:
        return None
    right = torch.tensor([[float(truth[row] == name) for name in gestures] for row in labelled])
    kept = torch.from_numpy(scores[labelled])
    errors = [((kept / t).softmax(1) - right).square().sum().item() for t in TEMPERATURES]
    return float(TEMPERATURES[np.argmin(errors)])
