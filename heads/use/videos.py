"""The video that a user means: a path, or the name of one in the study."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from featbank.errors import FeatbankError, VideoError
from featbank.geometry import Geometry
from featbank.study.folder import Study
from featbank.study.names import Names, in_other_folder
from featbank.video.facts import Reading, VideoFacts
from featbank.video.footage import Footage
from featbank.video.probe import probe


@dataclass(frozen=True, kw_only=True)
class Video:
    name: str  # the study's name for it, or else its file's stem
    in_study: bool
    path: Path
    facts: VideoFacts
    reading: Reading

    def footage(self, geometry: Geometry) -> Footage:
        return Footage(self.name, self.path, self.facts, geometry, self.reading)


def find_video(video: str | Path, study: Study) -> Video:
    path, names = Path(video).expanduser(), Names(study.videos)
    if path.exists():
        name = next((n for n, found in study.videos.items() if _same(found, path)), None)
    else:
        # A mistyped path must not stand for whichever video of the study has its stem.
        name = names.find_written(str(video))
        if name is None or in_other_folder(path.as_posix(), f"./{name}"):
            raise VideoError(
                f"{video}: no such file, nor a video of the study.{names.suggest(str(video))}"
            )
        path = study.videos[name]
    if name is None:
        rate = study.config.image_fps if path.is_dir() else None
        reading = Reading(image_fps=rate, accept_truncated=study.config.accept_truncated is True)
    else:
        reading = study.reading(name)
    return Video(
        name=name or (path.resolve().name if path.is_dir() else path.stem),
        in_study=name is not None,
        path=path,
        facts=probe(path, reading),
        reading=reading,
    )


def find_videos(videos: Iterable[str | Path], study: Study) -> tuple[list[Video], list[str]]:
    """Each that can be read, once, and the problem of each other one. Names must not clash."""
    found: dict[str, Video] = {}
    problems = []
    for given in videos:
        try:
            video = find_video(given, study)
        except VideoError as error:
            problems.append(str(error))
            continue
        # Beside a video's own files lie those with one more ending.
        first = found.setdefault(video.name.casefold().removesuffix(".probabilities"), video)
        if not _same(first.path, video.path):
            raise FeatbankError(
                f"{first.path} and {video.path} are both named '{first.name}', so their results "
                "would be too. Rename one, or give each its own --out."
            )
    return list(found.values()), problems


def _same(ours: Path, theirs: Path) -> bool:
    return ours.resolve() == theirs.resolve()
