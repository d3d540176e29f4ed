"""CVAT's XML: a tag on each frame, or tracks of shapes. Frames count from 0."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import zip_longest
from xml.etree.ElementTree import Element

from featbank.errors import FeatbankError
from featbank.labels.documents import line_of
from featbank.labels.source import Mark, Source, frame_number, label_key, runs

Shown = tuple[range, str, Element]  # frames, and the label and element that they show


def read(source: Source) -> Iterable[Mark] | None:
    return _marks(source) if source.xml.tag == "annotations" else None


def _marks(source: Source) -> Iterator[Mark]:
    root = source.xml
    if len(root.findall("meta/project/tasks/task")) > 1:
        raise FeatbankError(f"{source.path}: a project of several tasks. Export each task alone.")
    every = re.search(r"step\s*=\s*([1-9]\d{0,5})", root.findtext("meta//frame_filter", ""))
    step = int(every[1]) if every else 1
    stop = frame_number(root.findtext("meta//stop_frame") or 0) + 1
    video = root.findtext("meta//source") or root.findtext("meta/task/name", "")
    groups = [_on_images(root, step), *(_on_track(t, step) for t in root.findall("track"))]
    if not any(groups):
        raise FeatbankError(
            f"{source.path}: no tags and no tracks. 'CVAT for video' drops tags: export the task "
            "as 'CVAT for images'."
        )
    attributes = _attributes(source, [shown for group in groups for shown in group])
    for group in groups:
        spans = defaultdict(list)
        for frames, label, element in group:
            values = {a.get("name", ""): a.text or "" for a in element.findall("attribute")}
            for name, value in ({"": label, "label": label} | values).items():
                if name in attributes:
                    spans[name].append((frames.start, frames.stop, value, line_of(element)))
        for name, found in spans.items():
            for mark in runs(sorted(found), step, video=video, attribute=name):
                yield replace(mark, end=stop) if mark.end - step < stop < mark.end else mark


def _attributes(source: Source, shown: list[Shown]) -> set[str]:
    """Labels are the gestures ('' here), unless there is one label and it has attributes."""
    names = {a.get("name", "") for _, _, element in shown for a in element.findall("attribute")}
    wanted = set(map(label_key, source.choices.attributes)) & set(map(label_key, names))
    one_label = len({label for _, label, _ in shown}) == 1
    return {"label", *names} if wanted or (names and one_label) else {""}


def _on_images(root: Element, step: int) -> list[Shown]:
    """Shapes beside tags mark things in the picture, not gestures."""
    kind = "*" if root.find("image/tag") is None else "tag"
    images = ((frame_number(image.attrib["id"]), image) for image in root.findall("image"))
    return [
        (range(frame, frame + step), element.attrib["label"], element)
        for frame, image in images
        for element in image.findall(kind)
    ]


def _on_track(track: Element, step: int) -> list[Shown]:
    """A shape lasts until the next one, and one that is 'outside' is not shown."""
    shapes = sorted(track.findall("*[@frame]"), key=lambda s: frame_number(s.attrib["frame"]))
    frames = [frame_number(shape.attrib["frame"]) for shape in shapes]
    return [
        (range(start, end or start + step), track.attrib["label"], shape)
        for shape, start, end in zip_longest(shapes, frames, frames[1:])
        if shape.get("outside") != "1"
    ]
