"""Label files for an annotation tool."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from featbank.errors import UnknownName, refuse
from featbank.files import write_whole
from featbank.labels.formats import FORMATS
from featbank.labels.target import Target
from featbank.timeline import Number, Segment, parse_fps

WRITERS = {name: row.write for name, row in FORMATS.items() if row.write}
EXTENSIONS = {FORMATS[name].extension: name for name in WRITERS}


def write_labels(
    path: str | Path,
    segments: Sequence[Segment],
    *,
    fps: Number | None = None,
    media: str | Path | None = None,
    tier: str | None = None,
    attribute: str | None = None,
) -> list[Path]:
    """Write .csv, .eaf (ELAN), .anvil with its specification, or .txt (MS-TCN, at `fps`).

    `media` is the video that the tool should open. No file is overwritten.
    """
    path = Path(path)
    if path.suffix.lower() not in EXTENSIONS:
        raise UnknownName("label file extension", path.suffix, EXTENSIONS)
    to = EXTENSIONS[path.suffix.lower()]
    return save(render(path, segments, to, fps=fps, media=media, tier=tier, attribute=attribute))


def render(
    path: Path,
    segments: Sequence[Segment],
    to: str,
    *,
    fps: Number | None = None,
    media: str | Path | None = None,
    tier: str | None = None,
    attribute: str | None = None,
    origin: str | None = None,
) -> dict[Path, str]:
    """The text of the label file at `path`, then of each file that goes with it."""
    target = Target(
        name=path.stem,
        media=Path(media).absolute().as_posix() if media else f"{path.stem}.mp4",
        fps=None if fps is None else parse_fps(fps),
        tier=tier or "Gesture",
        attribute=attribute or "type",
        origin=origin or "",
    )
    (_, text), *others = WRITERS[to](sorted(segments), target).items()
    return {path: text} | {path.with_name(path.stem + ending): more for ending, more in others}


def save(files: Mapping[Path, str]) -> list[Path]:
    """All or none. A file that differs may hold someone's corrections."""
    refuse(
        f"{path} exists and differs. Move it away, or write somewhere else."
        for path, text in files.items()
        if path.exists() and path.read_bytes() != text.encode()
    )
    for path, text in files.items():
        write_whole(path, text)
    return list(files)
