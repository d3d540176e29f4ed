"""Scoring label files from any tool."""

from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from featbank.errors import FeatbankError, refuse
from featbank.labels import choose, label_key
from featbank.labels.reading import video_name
from featbank.labels.source import Choices
from featbank.labels.tracks import Track
from featbank.study.label_files import read_folders
from featbank.study.pairing import pair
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
    format: str | None = None,
    tier: str | None = None,
    attribute: str | None = None,
) -> dict[str, Scores]:
    """Frame scores for two folders of label files, paired by name.

    `fps` is the rate of files that count frames, and of the scoring grid (5 if not given).
    `background` is the gesture that fills unlabelled time, which otherwise is not scored.
    `format`, `tier` and `attribute` apply to the true files, and to predictions that need them.
    """
    choices = choose(format, tier, attribute)
    true_tracks = _truth(Path(truth), choices)
    predictions = _predictions(Path(predicted), choices, true_tracks)
    label_fps = None if fps is None else parse_fps(fps)
    rate, filler = label_fps or Fraction(5), background and label_key(background)

    def sampled(name: str) -> tuple[Labels, Labels]:
        true, guessed = true_tracks[name].segments(label_fps), predictions[name].segments(label_fps)
        end_s = max((s.end_s for s in true + guessed * bool(filler)), default=Fraction(0))
        if end_s * rate > MAX_SAMPLES:
            raise FeatbankError(
                f"{true_tracks[name].path}: over {MAX_SAMPLES:,} samples. Check the unit."
            )
        timeline = Timeline.covering(end_s - ROUNDING_S, rate)
        return _labels(timeline, true, filler), _labels(timeline, guessed, filler)

    scores = frame_scores(map(sampled, true_tracks), filler)
    if not scores["frame"]:
        raise FeatbankError(f"{truth}: no sample has a label, so there is nothing to score.")
    return scores


def _truth(folder: Path, choices: Choices) -> dict[str, Track]:
    """With no videos at hand, a file names its video, or else each of its many."""
    files = read_folders([folder], choices)
    if not files:
        raise FeatbankError(f"{folder}: not a folder of label files.")
    refuse(file.problem for file in files if file.problem)
    tracks: dict[str, Track] = {}
    for file in files:
        for track in file.tracks:
            name = file.name if len(file.tracks) == 1 else video_name(track.video)
            if (first := tracks.setdefault(name, track)) is not track:
                raise FeatbankError(f"{first.path} and {track.path} both label '{name}'. Keep one.")
    return tracks


def _predictions(folder: Path, choices: Choices, truth: dict[str, Track]) -> dict[str, Track]:
    """Predictions for other videos are passed over."""
    files = read_folders([folder], Choices())
    if choices.format and any(file.problem for file in files):
        files = read_folders([folder], choices)
    pairing = pair(files, truth)
    refuse(text for name, text in pairing.problems if name in truth)
    refuse(
        f"{track.path}: {folder} holds no prediction named '{name}'. "
        "Add one, or move this file away."
        for name, track in truth.items()
        if name not in pairing.tracks
    )
    return {name: _with(track, choices) for name, track in pairing.tracks.items()}


def _with(track: Track, choices: Choices) -> Track:
    """A prediction with one timeline needs no choice, whatever its tier is called."""
    has_several = len({(mark.tier, mark.attribute) for mark in track.marks}) > 1
    return replace(track, choices=choices) if has_several else track


def _labels(timeline: Timeline, segments: list[Segment], filler: str | None) -> Labels:
    keys = {segment.label: label_key(segment.label) for segment in segments}
    return [filler if label is None else keys[label] for label in timeline.labels(segments)]
