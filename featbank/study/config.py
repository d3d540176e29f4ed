"""study.toml."""

import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any

from featbank.errors import FeatbankError, UnknownName
from featbank.geometry import NO_CROP, Crop, parse_crop
from featbank.study.ideal import Ideal, parse_ideals
from featbank.study.slurm import SlurmSettings, parse_slurm
from featbank.text import check_not_misnamed, read_text, tidy
from featbank.timeline import parse_fps


@dataclass(frozen=True, kw_only=True)
class Config:
    videos: tuple[str, ...] = ("videos",)
    labels: tuple[str, ...] = ("labels",)
    video_suffix: str = ""  # only files that end in this are videos; names leave it out
    image_fps: Fraction | None = None  # of videos that are folders of images
    accept_truncated: tuple[str, ...] | bool = False  # videos to read as far as they go, or all
    crop: Crop = NO_CROP
    fps: Fraction = Fraction(5)  # of the grid on which every run is scored
    label_fps: Fraction | None = None  # for labels that count frames; else the video's rate
    label_format: str | None = None  # for label files that cannot be recognised
    tier: tuple[str, ...] = ()  # the first of these that a label file has holds its gestures
    attribute: tuple[str, ...] = ()
    background: str | None = None  # the gesture that fills unlabelled time
    exclude: tuple[str, ...] = ()
    cache_gb: float = 20  # the most that decoded frames may take under cache/
    gestures: Mapping[str, str] = field(default_factory=dict)  # descriptions, in table order
    label_map: Mapping[str, str] = field(default_factory=dict)  # to '' for unlabelled
    ideal: Mapping[str, Ideal] = field(default_factory=dict)  # sequences, by task
    slurm: SlurmSettings = field(default_factory=SlurmSettings)


def read_config(path: Path) -> Config:
    check_not_misnamed(path)
    if not path.exists():
        return Config()
    try:
        values = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise FeatbankError(
            f"{path}: {error}. Put text in straight quotes, and a Windows path in single quotes."
        ) from None
    except (RecursionError, ValueError):
        raise FeatbankError(f"{path}: a value is far too long or nested. Correct it.") from None
    settings = {}
    for key, value in values.items():
        try:
            if key not in READERS:
                raise UnknownName("setting", key, READERS)
            settings[key] = READERS[key](value)
        except FeatbankError as error:
            raise FeatbankError(f"{path}, '{key}': {error}") from None
    return Config(**settings)


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise FeatbankError(f"expected text in quotes, but found {value!r}.")
    return value


def _texts(value: object) -> tuple[str, ...]:
    return tuple(map(_text, value if isinstance(value, list) else [value]))


def _format(value: object) -> str:
    from featbank.labels.formats import FORMATS

    if (name := _text(value).strip().lower()) not in FORMATS:
        raise UnknownName("label format", name, FORMATS)
    return name


def _amount(value: object) -> float:
    if not isinstance(value, int | float) or not value >= 0:
        raise FeatbankError(f"expected a number from 0 up, but found {value!r}.")
    return value


def _table(value: object) -> dict[str, str]:
    if not isinstance(value, dict):
        raise FeatbankError('expected a [table] of lines such as G1 = "Reach".')
    if strays := [key for key, text in value.items() if key in READERS and text != ""]:
        raise FeatbankError(
            f"the setting '{strays[0]}' must stand above the first [table]. "
            "If it is a label, give it a capital letter."
        )
    seen: dict[str, str] = {}
    for key in value:
        if (twin := seen.setdefault(tidy(key).casefold().replace(" ", ""), key)) != key:
            raise FeatbankError(f"'{twin}' and '{key}' are one label. Keep one.")
    return {tidy(key): tidy(_text(text)) for key, text in value.items()}


READERS: dict[str, Callable[[Any], Any]] = {
    "videos": _texts,
    "labels": _texts,
    "video_suffix": _text,
    "image_fps": parse_fps,
    "accept_truncated": lambda value: value if isinstance(value, bool) else _texts(value),
    "crop": parse_crop,
    "fps": parse_fps,
    "label_fps": parse_fps,
    "label_format": _format,
    "tier": _texts,
    "attribute": _texts,
    "background": lambda value: tidy(_text(value)) or None,
    "exclude": _texts,
    "cache_gb": _amount,
    "gestures": _table,
    "label_map": _table,
    "ideal": parse_ideals,
    "slurm": parse_slurm,
}
