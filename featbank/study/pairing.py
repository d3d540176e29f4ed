"""Which video each label file means."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from featbank.errors import FeatbankError
from featbank.labels.reading import video_name
from featbank.labels.tracks import Track
from featbank.study.label_files import LabelFile
from featbank.study.names import Names, in_other_folder

SUGGESTIONS = 20  # each one searches every name
SAR_RARP50_VIDEO = "video_left"


@dataclass
class Pairing:
    """Each problem and warning comes with the name by which it can be excluded."""

    tracks: dict[str, Track] = field(default_factory=dict)  # by video
    problems: list[tuple[str, str]] = field(default_factory=list)
    warnings: list[tuple[str, str]] = field(default_factory=list)


def pair(files: Iterable[LabelFile], videos: Iterable[str], suffix: str = "") -> Pairing:
    """A file for one video goes by its own name, and failing that by the video that it names.

    `suffix` ends the videos' files, and not their names.
    """
    finder, pairing = _Finder(videos, suffix), Pairing()
    for file in files:
        try:
            own = finder.by_file(file) if len(file.tracks) < 2 else None
        except FeatbankError as error:
            pairing.problems.append((file.name, f"{file.path}: {error}"))
            continue
        if file.problem:
            pairing.problems.append((own or file.name, file.problem))
        for track in file.tracks:
            name = file.name if len(file.tracks) == 1 else video_name(track.video)
            try:
                video = own or finder.by_reference(track.video)
            except FeatbankError as error:
                pairing.problems.append((name, f"{file.path}: {error}"))
                continue
            if video is None:
                _add_stray(pairing, finder, track, name)
            elif (first := pairing.tracks.setdefault(video, track)) is not track:
                text = f"{first.path} and {track.path} both label '{video}'. Keep one."
                pairing.problems.append((video, text))
            elif own and in_other_folder(file.name, own):
                text = f"{file.path} labels '{own}', in another folder. Check the pairing."
                pairing.warnings.append((own, text))
            elif own:
                _compare_names(pairing, finder, track, own)
    return pairing


class _Finder:
    def __init__(self, videos: Iterable[str], suffix: str) -> None:
        self._videos, self._suffix = dict.fromkeys(videos), suffix
        self.names = Names(self._videos)
        self._uploads = {video.replace(" ", "_"): video for video in self._videos}

    def by_file(self, file: LabelFile) -> str | None:
        for name in (file.written, f"{file.name}/{SAR_RARP50_VIDEO}"):
            if name in self._videos:
                return name
        return self._find(file.name)

    def by_reference(self, written: str) -> str | None:
        """From a path on another computer: 'D:/data/knots/a.mp4' means knots/a before a."""
        parts = video_name(written).removesuffix(self._suffix).split("/")
        for tail in ("/".join(parts[n:]) for n in range(len(parts) - 1)):
            if tail in self._videos:
                return tail
        return self._find(video_name(written)) or self._uploads.get(parts[-1])

    def _find(self, name: str) -> str | None:
        """Some tools name a file after the video's whole name, as in a.mp4.csv."""
        return self.names.find(name) or self.names.find(video_name(name).removesuffix(self._suffix))


def _add_stray(pairing: Pairing, finder: _Finder, track: Track, name: str) -> None:
    stem = PurePosixPath(video_name(track.video)).name
    also = f" or '{stem}'" if stem not in ("", PurePosixPath(name).name) else ""
    hint = finder.names.suggest(name) if len(pairing.problems) < SUGGESTIONS else ""
    if track.marks and track.marks[0].place.startswith("sheet"):
        hint += " If one sheet holds the gestures, name it as 'tier' in study.toml."
    text = (
        f"{track.path}: these labels have no video named '{name}'{also}.{hint} "
        "Add the video, correct the name, or exclude it by name."
    )
    pairing.problems.append((name, text))


def _compare_names(pairing: Pairing, finder: _Finder, track: Track, video: str) -> None:
    """A tool's link to a video may be left from a template, but a typed name is meant."""
    with suppress(FeatbankError):
        if (named := finder.by_reference(track.video)) not in (None, video):
            text = (
                f"{track.path}: its name says '{video}', but inside it names the video "
                f"'{named}'. Correct whichever is wrong."
            )
            (pairing.problems if track.format == "csv" else pairing.warnings).append((video, text))
