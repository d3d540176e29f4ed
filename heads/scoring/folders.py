"""Scoring label files from any tool."""

from fractions import Fraction
from pathlib import Path

from featbank.errors import FeatbankError, refuse
from featbank.labels import label_key, read_labels
from featbank.study.names import Names, find_labels
from featbank.timeline import ROUNDING_S, Number, Segment, Timeline, parse_fps
from heads.scoring.classification import Scores
from heads.scoring.frames import Labels, frame_scores

MAX_SAMPLES = 20_000_000


def score(
    truth: str | Path,
    predicted: str | Path,
    *,
    fps: Number | None = None,
    background: str | None = None,
) -> dict[str, Scores]:
    """Frame scores for two folders of label files, paired by name.

    `fps` is the rate of files that count frames, and of the scoring grid (5 if not given).
    `background` is the gesture that fills unlabelled time, which otherwise is not scored.
    """
    true_files, predicted_files = (find_labels([Path(folder)]) for folder in (truth, predicted))
    if not true_files:
        raise FeatbankError(f"{truth}: not a folder of label files.")
    names = Names(true_files)
    pairs: dict[str, Path] = {}
    for name, path in predicted_files.items():
        if (video := names.find(name)) and pairs.setdefault(video, path) != path:
            raise FeatbankError(f"{pairs[video]} and {path} both predict '{video}'. Keep one.")
    refuse(
        f"{path}: {predicted} holds no prediction named '{name}'. Add one, or move this file away."
        for name, path in true_files.items()
        if name not in pairs
    )
    rate, filler = parse_fps(5 if fps is None else fps), background and label_key(background)

    def sampled(name: str) -> tuple[Labels, Labels]:
        true, guessed = read_labels(true_files[name], fps), read_labels(pairs[name], fps)
        end_s = max((s.end_s for s in true + guessed * bool(filler)), default=Fraction(0))
        if end_s * rate > MAX_SAMPLES:
            raise FeatbankError(
                f"{true_files[name]}: over {MAX_SAMPLES:,} samples. Check the unit."
            )
        timeline = Timeline.covering(end_s - ROUNDING_S, rate)
        return _labels(timeline, true, filler), _labels(timeline, guessed, filler)

    scores = frame_scores(map(sampled, true_files), filler)
    if not scores["frame"]:
        raise FeatbankError(f"{truth}: no sample has a label, so there is nothing to score.")
    return scores


def _labels(timeline: Timeline, segments: list[Segment], filler: str | None) -> Labels:
    keys = {segment.label: label_key(segment.label) for segment in segments}
    return [filler if label is None else keys[label] for label in timeline.labels(segments)]
