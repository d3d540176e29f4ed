"""The labels of one or many videos, in another format."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from featbank.errors import FeatbankError, UnknownName
from featbank.files import safe_key
from featbank.labels.formats import FORMATS
from featbank.labels.spreadsheet import cells_of, format_labels
from featbank.labels.writing import EXTENSIONS, WRITERS, render
from featbank.text import format_table
from featbank.timeline import Segment

Videos = Mapping[str, Sequence[Segment]]


def format_videos(videos: Videos) -> str:
    """One CSV, with a column of videos if there are several."""
    if len(videos) == 1:
        return format_labels(next(iter(videos.values())))
    rows = ((video, *cells_of(s)) for video, segments in videos.items() for s in segments)
    return format_table([("video", "start_s", "end_s", "label"), *rows])


def convert(
    videos: Videos, to: str | None, out: Path | None, **settings: str | None
) -> dict[Path, str]:
    """The text of each file to write. `out` is a file if it has a label file's extension."""
    implied = EXTENSIONS.get(out.suffix.lower()) if out and not out.is_dir() else None
    if out and out.suffix and not (to or implied or out.is_dir()):
        raise UnknownName("label file extension", out.suffix, EXTENSIONS)
    to = (to or implied or "csv").lower()
    if to not in WRITERS:
        raise UnknownName("format to write", to, WRITERS)
    if out and implied and to == "csv":
        return {out: format_videos(videos)}
    if len(videos) > 1 and (implied or not out or settings.get("media")):
        raise FeatbankError(
            f"The file labels {len(videos)} videos, and each needs a file of its own. "
            "Choose one with --video, or give a folder with --out and leave out --media."
        )
    files: dict[Path, str] = {}
    for video, segments in videos.items():
        name = (video if _is_file_name(video) else safe_key(video)) + FORMATS[to].extension
        files |= render(out if out and implied else Path(out or "", name), segments, to, **settings)
    return files


def _is_file_name(video: str) -> bool:
    """A name from inside a file must not lead out of the folder."""
    return video.isprintable() and not set(video) & set('/\\:*?"<>|') and not video.startswith(".")
