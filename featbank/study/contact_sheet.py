"""Frames of each gesture, on which labels that are shifted in time show at once."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from PIL import Image, ImageDraw, PngImagePlugin, UnidentifiedImageError

from featbank.errors import FeatbankError
from featbank.files import digest, replacing, safe_key
from featbank.geometry import Geometry
from featbank.lettering import font_for
from featbank.progress import progress
from featbank.study.dataset import Dataset, Recording, Task
from featbank.study.folder import Study
from featbank.study.names import Names
from featbank.timeline import Segment, Timeline

WIDTH, HEIGHT, GAP, LINE = 176, 132, 6, 20
COLUMNS = ("1 s before", "first sample", "middle", "last sample", "1 s after")
MAX_GESTURES = 60
MAX_VIDEOS = 4  # each is decoded
MARK = "featbank contact sheet"  # a PNG text field, which holds a hash of what is drawn
INK, FAINT, ACCENT = "#1a1a1a", "#6b6b6b", "#1f6feb"


@dataclass(frozen=True)
class Strip:
    """One gesture instance, and the sample for each column: None beyond the video."""

    video: str
    segment: Segment
    samples: tuple[int | None, ...]


def videos_to_show(
    study: Study, dataset: Dataset, named: Sequence[str]
) -> Iterator[tuple[Task, list[Recording]]]:
    """For each task, the named videos, or else a few short ones that hold most gestures."""
    names = Names(n for n, r in dataset.recordings.items() if r.segments and n in study.facts)
    wanted = {names.find_written(name): name for name in named}
    if None in wanted:
        name = wanted[None]
        raise FeatbankError(f"There is no labelled video '{name}' to show.{names.suggest(name)}")
    for task in dataset.tasks.values():
        here = [r for name, r in task.recordings.items() if name in study.facts]
        if videos := [r for r in here if r.name in wanted] if named else _covering(here):
            yield task, videos


def write_sheet(study: Study, task: Task, videos: list[Recording]) -> Path:
    """A row for each gesture: its earliest instance, and its latest, where drift is greatest."""
    ending = f"-{safe_key(task.name)}" if task.name else ""
    path = study.root / "reports" / f"contact-sheet{ending}.png"
    rows = {g: _strips(g, videos, study.config.fps) for g in task.gestures[:MAX_GESTURES]}
    identity = digest(repr(rows), [repr(video.facts) for video in videos], repr(study.config))
    if path.exists() and _identity_of(path) == identity:
        return path
    pictures = _decode(study, [strip for strips in rows.values() for strip in strips])
    notes = PngImagePlugin.PngInfo()
    notes.add_text(MARK, identity)
    with replacing(path) as draft:
        _draw(study, rows, pictures).save(draft, "PNG", pnginfo=notes)
    return path


def _covering(recordings: list[Recording]) -> list[Recording]:
    left = sorted(recordings, key=lambda recording: recording.facts.duration_s)
    gestures = {r.name: {segment.label for segment in r.segments} for r in left}
    chosen: list[Recording] = []
    seen: set[str] = set()
    while left and len(chosen) < MAX_VIDEOS:
        best = max(left, key=lambda r: len(gestures[r.name] - seen))
        if len(chosen) > 1 and gestures[best.name] <= seen:
            break
        chosen.append(best)
        seen |= gestures[best.name]
        left = [recording for recording in left if recording is not best]
    return chosen


def _strips(gesture: str, videos: list[Recording], fps: Fraction) -> list[Strip]:
    found = [(video, s) for video in videos for s in video.segments if s.label == gesture]
    found.sort(key=lambda instance: instance[1].start_s)
    strips, second = [], max(round(fps), 1)
    for video, segment in found[:1] + found[1:][-1:]:
        timeline = Timeline.covering(video.facts.duration_s, fps)
        inside = timeline.samples_for(segment)
        first, last = inside[0], inside[-1]
        samples = (first - second, first, (first + last) // 2, last, last + second)
        shown = tuple(k if 0 <= k < timeline.count else None for k in samples)
        strips.append(Strip(video.name, segment, shown))
    return strips


def _identity_of(path: Path) -> str:
    try:
        with Image.open(path) as image:
            return str(image.info[MARK])
    except (KeyError, UnidentifiedImageError):
        raise FeatbankError(f"{path} is not one that we wrote. Move it away.") from None


def _decode(study: Study, strips: list[Strip]) -> dict[tuple[str, int | None], Image.Image]:
    """By the path that extraction takes, so that these are the frames that get the labels."""
    geometry = Geometry(
        fps=study.config.fps, frames=1, stride=1, height=HEIGHT, width=WIDTH, crop=study.config.crop
    )
    wanted = {(s.video, k) for s in strips for k in s.samples if k is not None}
    last = dict(sorted(wanted))
    pictures: dict[tuple[str, int | None], Image.Image] = {}
    with progress("Contact sheet", sum(last.values()) + len(last), "samples") as advance:
        for video, stop in last.items():
            frames = study.frame_cache().stream(study.footage(video, geometry), threads=0)
            with closing(frames):
                for k, frame in zip(range(stop + 1), frames, strict=False):
                    if (video, k) in wanted:
                        pictures[video, k] = Image.fromarray(frame)
                    advance(1)
    return pictures


def _draw(
    study: Study,
    rows: dict[str, list[Strip]],
    pictures: dict[tuple[str, int | None], Image.Image],
) -> Image.Image:
    font = font_for("".join(g + study.config.gestures.get(g, "") for g in rows), 13)
    strip_width, row_height = len(COLUMNS) * (WIDTH + GAP) + 4 * GAP, HEIGHT + 2 * LINE + 2 * GAP
    sheet = Image.new("RGB", (2 * strip_width, len(rows) * row_height + 2 * LINE), "white")
    draw = ImageDraw.Draw(sheet)
    lefts = [
        [side * strip_width + 2 * GAP + n * (WIDTH + GAP) for n in range(len(COLUMNS))]
        for side in range(2)
    ]
    for left, title in zip(lefts[0] + lefts[1], COLUMNS * 2, strict=True):
        draw.text((left + WIDTH / 2, LINE), title, FAINT, font, anchor="mm")
    for number, (gesture, strips) in enumerate(rows.items()):
        top = 2 * LINE + number * row_height
        title = f"{gesture}  {study.config.gestures.get(gesture, '')}".strip()
        missing = "" if strips else "  (not in these videos: name one with --show)"
        draw.text((2 * GAP, top), title + missing, INK, font.font_variant(size=15))
        for strip, places in zip(strips, lefts, strict=False):
            box = (places[1] - 3, top + LINE - 1, places[3] + WIDTH + 2, top + LINE + HEIGHT + 4)
            draw.rectangle(box, fill=ACCENT)
            for left, sample in zip(places, strip.samples, strict=True):
                if picture := pictures.get((strip.video, sample)):
                    sheet.paste(picture, (left, top + LINE + 2))
            span = f"{float(strip.segment.start_s):.1f}–{float(strip.segment.end_s):.1f} s"
            draw.text((places[1], box[3] + 3), f"{strip.video[-60:]}, {span}", FAINT, font)
    return sheet
