"""Videos that are several files: a DVD title, or a folder of numbered images."""

import re
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

from featbank.errors import VideoError

DVD_FOLDER = "VIDEO_TS"
VOB = re.compile(r"(VTS_\d\d)_([1-9])\.VOB", re.IGNORECASE)
DVD_MENU = re.compile(r"(VIDEO_TS|VTS_\d\d_0)\.VOB", re.IGNORECASE)
IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"}
NUMBERED = re.compile(r"([^.].*?|)([0-9]+)([^0-9]*)")  # the last number in a stem counts


def parts_of(path: Path) -> list[Path]:
    """A video's files, in order. A DVD title is given by its first VOB, or by the disc's folder."""
    if path.is_dir():
        inner = [child for child in path.iterdir() if child.name.upper() == DVD_FOLDER]
        titles = dvd_titles((inner[0] if inner else path).iterdir())
        if len(titles) > 1:
            raise VideoError(
                f"{path}: the disc has {len(titles)} titles. Give the first file of one, "
                f"such as {min(titles.values()).name}."
            )
        return _vobs(*titles.values()) if titles else list(numbered_images(path).values())
    if not path.is_file():
        raise VideoError(f"{path}: no such file.")
    return _vobs(path) if VOB.fullmatch(path.name) else [path]


def dvd_titles(files: Iterable[Path]) -> dict[str, Path]:
    """The first file of each title, by a name such as VTS_01. Menus are not titles."""
    titles: dict[str, Path] = {}
    for file in sorted(files, key=lambda file: file.name.upper()):
        if match := VOB.fullmatch(file.name):
            titles.setdefault(match[1].upper(), file)
    return titles


def is_image_folder(path: Path) -> bool:
    return path.is_dir() and is_image(parts_of(path)[0])


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def is_numbered_image(path: Path) -> bool:
    return is_image(path) and NUMBERED.fullmatch(path.stem) is not None


def numbered_images(folder: Path) -> dict[int, Path]:
    """In order. Refuses a series with a hole, which would shift every later label."""
    images: dict[int, Path] = {}
    series: dict[tuple[str, str], Path] = {}
    for path in sorted(folder.iterdir()):
        if is_image(path) and (match := NUMBERED.fullmatch(path.stem)):
            series.setdefault((match[1], match[3]), path)
            twin = images.setdefault(int(match[2]), path)
            if twin != path or len(series) > 1:
                other = twin if twin != path else min(series.values())
                raise VideoError(
                    f"{folder}: {other.name} and {path.name} are not of one numbered series. "
                    "Give each video a folder of its own."
                )
    if not images:
        raise VideoError(f"{folder}: not a video: the folder has no numbered images or DVD title.")
    numbers = sorted(images)
    step = min((after - before for before, after in pairwise(numbers)), default=1)
    for before, after in pairwise(numbers):
        if after - before != step:
            raise VideoError(
                f"{folder}: an image is missing between {images[before].name} and "
                f"{images[after].name}. Restore it, or copy a neighbour in its place."
            )
    return {number: images[number] for number in numbers}


def _vobs(first: Path) -> list[Path]:
    """A disc cuts a title into files of 1 GB, in the middle of a frame."""
    title = first.name[:6].upper()
    matches = ((VOB.fullmatch(file.name), file) for file in first.parent.iterdir())
    found = {int(m[2]): file for m, file in matches if m and m[1].upper() == title}
    if missing := set(range(1, max(found))) - found.keys():
        raise VideoError(
            f"{first.parent}: the DVD title lacks {title}_{min(missing)}.VOB. "
            "Copy it again from the disc."
        )
    return [found[number] for number in sorted(found)]
