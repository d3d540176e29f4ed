"""Predicting videos into a folder of label files."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from featbank.errors import UnknownName, VideoError
from featbank.labels.formats import FORMATS
from featbank.labels.writing import WRITERS, render
from featbank.text import format_table
from featbank.timeline import Segment
from heads.predictions import Predictions
from heads.runs import Run
from heads.use.outputs import PROBABILITIES, Outputs, check_folder, probability_cells
from heads.use.overlay import write_overlay
from heads.use.recogniser import Recogniser, open_recogniser
from heads.use.videos import Video, find_videos

OVERLAY = ".overlay.mp4"


@dataclass(frozen=True)
class Predicted:
    video: str
    predictions: Predictions
    files: list[Path]


def predict(
    model: str | Path | Run | Recogniser,
    videos: str | Path | Iterable[str | Path],
    out: str | Path,
    *,
    to: str = "csv",
    overlay: bool = False,
    **opening: Any,
) -> list[Predicted]:
    """Write each video's segments, in the label format `to`, and its probabilities.

    `opening` is for `open_recogniser`. If some videos cannot be read, the others are predicted
    before the error is raised.
    """
    if (to := to.lower()) not in WRITERS:
        raise UnknownName("format to write", to, WRITERS)
    recogniser = open_recogniser(model, **opening)
    outputs = Outputs(Path(out).expanduser())
    check_folder(outputs.folder, recogniser.study)
    given = [videos] if isinstance(videos, str | Path) else videos
    found, problems = find_videos(given, recogniser.study)
    files = _Files(outputs, recogniser, to, overlay)
    outputs.check_free(path for video in found for path in files.paths(video))
    done = []
    for video in found:
        try:
            predictions = recogniser.predict(video)
            done.append(Predicted(video.name, predictions, files.write(video, predictions)))
        except VideoError as error:
            problems.append(str(error))
    if problems:
        others = [f"The other videos are predicted, in {outputs.folder}."] * bool(done)
        raise VideoError("\n".join(problems + others))
    return done


@dataclass(frozen=True)
class _Files:
    outputs: Outputs
    recogniser: Recogniser
    to: str
    overlay: bool

    def paths(self, video: Video) -> list[Path]:
        endings = [PROBABILITIES, *[OVERLAY] * self.overlay]
        return [*self._labels(video, []), *(self._path(video, ending) for ending in endings)]

    def write(self, video: Video, predictions: Predictions) -> list[Path]:
        rows = map(probability_cells, predictions.times_s, predictions.probabilities)
        table = format_table([("time_s", *predictions.gestures), *rows])
        texts = self._labels(video, predictions.segments) | {
            self._path(video, PROBABILITIES): table
        }
        for path, text in texts.items():
            self.outputs.write(path, text)
        if self.overlay:
            with self.outputs.writing(self._path(video, OVERLAY)) as draft:
                write_overlay(
                    video.path,
                    predictions,
                    draft,
                    descriptions=self.recogniser.descriptions,
                    reading=video.reading,
                    crop=self.recogniser.crop,
                )
        return self.paths(video)

    def _labels(self, video: Video, segments: list[Segment]) -> dict[Path, str]:
        path = self._path(video, FORMATS[self.to].extension)
        return render(path, segments, self.to, fps=self.recogniser.fps, media=video.path)

    def _path(self, video: Video, ending: str) -> Path:
        return self.outputs.folder / (video.name + ending)
