"""Label files. Every format gives the same segments: frame numbering ends here."""

from pathlib import Path, PurePosixPath

from featbank.errors import FeatbankError, UnknownName, refuse
from featbank.labels.reading import read_tracks, video_name
from featbank.labels.source import Choices, label_key
from featbank.labels.spreadsheet import format_labels
from featbank.labels.tracks import Track
from featbank.labels.writing import write_labels
from featbank.timeline import Number, Segment, parse_fps

__all__ = ["choose", "format_labels", "label_key", "read_labels", "read_videos", "write_labels"]


def read_labels(
    path: str | Path, fps: Number | None = None, **choices: str | None
) -> list[Segment]:
    """A label file's segments in time order. Formats that count frames need `fps`.

    `format`, `tier` and `attribute` settle what a file leaves open; `video` picks one of many.
    """
    videos = read_videos(path, fps, **choices)
    if len(videos) > 1:
        raise FeatbankError(
            f"{path}: it labels {len(videos)} videos, such as '{next(iter(videos))}'. "
            "Name one with `video`, or use featbank.labels.read_videos."
        )
    return videos.popitem()[1]


def read_videos(
    path: str | Path,
    fps: Number | None = None,
    *,
    format: str | None = None,
    tier: str | None = None,
    attribute: str | None = None,
    video: str | None = None,
) -> dict[str, list[Segment]]:
    """As `read_labels`, by video. A file for one video gives it the file's own name."""
    rate = None if fps is None else parse_fps(fps)
    found, problems = {}, []
    for name, track in _tracks(Path(path), choose(format, tier, attribute), video).items():
        try:
            found[name] = track.segments(rate)
        except FeatbankError as error:
            problems.append(str(error))
    refuse(dict.fromkeys(problems))
    return found


def choose(format: str | None, tier: str | None, attribute: str | None) -> Choices:
    return Choices(
        format=format and format.lower(),
        tiers=(tier,) if tier else (),
        attributes=(attribute,) if attribute else (),
    )


def _tracks(path: Path, choices: Choices, video: str | None) -> dict[str, Track]:
    """By the stems of their videos or, if two share one, by whole paths."""
    tracks = read_tracks(path, choices)
    if len(tracks) == 1 and video in (None, path.stem):
        return {path.stem: tracks[0]}
    named = {PurePosixPath(video_name(t.video)).name or path.stem: t for t in tracks}
    if len(named) < len(tracks):
        named = {video_name(track.video): track for track in tracks}
    if video is None:
        return named
    for name, track in named.items():
        if name.casefold() == video_name(video).casefold():
            return {name: track}
    raise FeatbankError(f"{path}: {UnknownName('video', video, named)}")
