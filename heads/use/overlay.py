"""A video with the model's gesture and a ribbon drawn below the picture."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from featbank.geometry import NO_CROP, Crop
from featbank.lettering import font_for
from featbank.video.facts import Reading
from featbank.video.playable import Picture, Playable
from heads.predictions import Predictions
from heads.reporting.colours import UNLABELLED, gesture_colours

MARK = "Gestures predicted by a model, drawn by featbank"
MIN_WIDTH = 480  # a smaller picture is enlarged, so that the words can be read
LINES_ACROSS = 32  # the picture's width, in heights of the lettering
INK, SOFT, PAPER = "#1F2933", "#5F6C7B", "#FFFFFF"


def write_overlay(
    video_path: Path,
    predictions: Predictions,
    target: Path,
    *,
    descriptions: Mapping[str, str] | None = None,
    reading: Reading | None = None,
    crop: Crop = NO_CROP,
) -> None:
    """Write an MP4 in which each frame shows the last prediction at or before it."""
    video = Playable.of(video_path, reading, crop, MIN_WIDTH)
    panel = Panel(predictions, descriptions or {}, video.footage.geometry.width)

    def pictures() -> Iterator[Picture]:
        samples = predictions.timeline.held_at(video.footage.timeline)
        drawn, strip = 0, panel.at(0)
        for picture, sample in zip(video.pictures(), samples, strict=False):
            if sample != drawn:
                drawn, strip = sample, panel.at(sample)
            yield np.concatenate([picture, strip])

    video.write(target, pictures(), MARK)


class Panel:
    """The gesture, its confidence, and a ribbon of the whole video that fills as time passes."""

    def __init__(
        self, predictions: Predictions, descriptions: Mapping[str, str], width: int
    ) -> None:
        self._predictions, self._descriptions = predictions, descriptions
        self._unit = unit = 2 * round(width / LINES_ACROSS / 2)
        self._size, self._labels = (width, 4 * unit), predictions.labels
        self._colours = gesture_colours(predictions.gestures)
        self._font = font_for("".join([*predictions.gestures, *descriptions.values(), "0%…"]), unit)
        across = width - unit
        self._samples = np.arange(across) * len(self._labels) // across  # of each column
        row = [ImageColor.getrgb(self._colours[self._labels[k]]) for k in self._samples]
        self._ribbon = Image.fromarray(np.array([row] * unit, np.uint8))

    def at(self, sample: int) -> Picture:
        unit, gesture = self._unit, self._labels[sample]
        left, right, middle, top = unit // 2, self._size[0] - unit // 2, 1.25 * unit, 5 * unit // 2
        image = Image.new("RGB", self._size, PAPER)
        draw = ImageDraw.Draw(image)
        box = (left, middle - unit / 2, left + unit, middle + unit / 2)
        draw.rounded_rectangle(box, unit // 5, self._colours[gesture])
        confidence = f"{self._predictions.probabilities[sample].max():.0%}"
        draw.text((right, middle), confidence, SOFT, self._font, "rm")
        start = left + 1.5 * unit
        for text, colour in ((gesture, INK), (self._descriptions.get(gesture, ""), SOFT)):
            text = self._fitted(text, right - 3.5 * unit - start)
            draw.text((start, middle), text, colour, self._font, "lm")
            start += self._font.getlength(text) + 0.7 * unit
        done = int(np.searchsorted(self._samples, sample, "right"))
        draw.rectangle((left, top, right - 1, top + unit - 1), UNLABELLED)
        image.paste(self._ribbon.crop((0, 0, done, unit)), (left, top))
        draw.line((left + done, top - unit // 5, left + done, top + unit + unit // 5), INK, 2)
        return np.asarray(image)

    def _fitted(self, text: str, room: float) -> str:
        shorter = (text[:stop].rstrip() + "…" for stop in range(len(text) - 1, 0, -1))
        if self._font.getlength(text) <= room:
            return text
        return next((cut for cut in shorter if self._font.getlength(cut) <= room), "")
