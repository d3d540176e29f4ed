"""One video's labels, held against the video."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction

from featbank.errors import FeatbankError
from featbank.labels.source import label_key
from featbank.labels.tracks import NOISE_S, Reading, Track
from featbank.study.config import Config
from featbank.timeline import Segment
from featbank.video.facts import VideoFacts

# Shares of a video's length. Frames counted at 25 fps and read at 30 end at 0.83 of it.
EARLY_END_FRAMES = Fraction(85, 100)
EARLY_END_SECONDS = Fraction(60, 100)
LITTLE_COVER = Fraction(25, 100)
UNSTEADY = (
    "Their video has a variable frame rate, or none that we know, so a frame number does not tell "
    "the time. Give the labels in seconds, or set "
    "'label_fps' in study.toml to the annotation tool's rate."
)


@dataclass(frozen=True, kw_only=True)
class Fitted:
    segments: tuple[Segment, ...] = ()
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def fit(track: Track, video: str, facts: VideoFacts, config: Config) -> Fitted:
    """The segments as study.toml renames and fills them, and all that is wrong with them."""
    fps = config.label_fps or (facts.fps if facts.steady else None)
    try:
        reading = track.read(fps, UNSTEADY)
    except FeatbankError as error:
        return Fitted(problems=[str(error)])
    problems = list(reading.problems)
    warnings: list[str] = []
    slack_s = max(1 / config.fps, reading.step_s)
    if reading.last and reading.end_s > facts.duration_s + slack_s:
        problems.append(
            f"{track.path}, {reading.last.place}: '{reading.last.label or 'background'}' ends at "
            f"{float(reading.end_s):.2f} s, past the end of '{video}' at "
            f"{float(facts.duration_s):.2f} s. Check that both come from the same trial, "
            f"and the labels' unit and frame rate.{_rate_hint(reading, facts, fps)}"
        )
    elif not problems and (sparse := _sparse(reading, video, facts, fps, slack_s)):
        # A line for each frame that stops early has the wrong rate, unless the user gave it.
        is_sure = track.format == "ms-tcn" and not config.label_fps and _ends_early(reading, facts)
        (problems if is_sure else warnings).append(f"{track.path}: {sparse}")
    if track.format == "label-studio" and reading.step_s and not config.label_fps:
        warnings.append(
            "Label Studio counts frames at its project's frameRate, which exports leave out, and "
            "each video's own rate was taken. Set 'label_fps' in study.toml to that frameRate."
        )
    segments = list(_renamed(reading.segments, config))
    if config.background and segments:
        segments = list(_filled(segments, config.background, facts.duration_s))
    return Fitted(segments=tuple(segments), problems=problems, warnings=warnings)


def _ends_early(reading: Reading, facts: VideoFacts) -> bool:
    share = EARLY_END_FRAMES if reading.step_s else EARLY_END_SECONDS
    return reading.end_s < share * facts.duration_s


def _sparse(
    reading: Reading, video: str, facts: VideoFacts, fps: Fraction | None, slack_s: Fraction
) -> str | None:
    if not reading.segments:
        return f"it holds no gesture, so '{video}' counts as unlabelled. Add some, or remove it."
    if _ends_early(reading, facts) and reading.end_s < facts.duration_s - slack_s:
        return (
            f"the labels end at {float(reading.end_s):.1f} s and cover only the first "
            f"{float(reading.end_s / facts.duration_s):.0%} of '{video}'. Check their unit and "
            f"frame rate, and that they are finished.{_rate_hint(reading, facts, fps)}"
        )
    share = sum(float(s.end_s) - float(s.start_s) for s in reading.segments) / facts.duration_s
    if share < LITTLE_COVER:
        return f"the labels cover only {share:.0%} of '{video}'. Check that they are the gestures."
    return None


def _rate_hint(reading: Reading, facts: VideoFacts, fps: Fraction | None) -> str:
    if not reading.step_s or fps is None:
        return ""
    return (
        f" Their frames were read at {float(fps):.4g} fps, and would fill the video at "
        f"{float(fps * reading.end_s / facts.duration_s):.3g}: 'label_fps' in study.toml sets it."
    )


def _renamed(segments: list[Segment], config: Config) -> Iterator[Segment]:
    renames = {label_key(old): new for old, new in config.label_map.items()}
    new = {label: renames.get(label_key(label), label) for label in {s.label for s in segments}}
    return (Segment(s.start_s, s.end_s, new[s.label]) for s in segments if new[s.label])


def _filled(segments: list[Segment], background: str, duration_s: Fraction) -> Iterator[Segment]:
    free_from_s = Fraction(0)
    for segment in segments:
        if segment.start_s > free_from_s + NOISE_S:
            yield Segment(free_from_s, segment.start_s, background)
        yield segment
        free_from_s = segment.end_s
    if duration_s > free_from_s + NOISE_S:
        yield Segment(free_from_s, duration_s, background)
