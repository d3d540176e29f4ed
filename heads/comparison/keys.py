"""The keys of a comparison block, each with the reader that checks its value."""

from collections.abc import Callable, Collection
from typing import Any

from featbank.backbones import find_architecture
from featbank.errors import FeatbankError, UnknownName
from featbank.geometry import parse_size
from featbank.text import tidy
from featbank.timeline import parse_fps
from featbank.tuning.objectives import OBJECTIVES
from featbank.tuning.recipes import RECIPES
from heads.end_to_end.objective import PROTOCOLS
from heads.models import HEADS, find_head
from heads.scoring.metrics import COMPARABLE, FRAME
from heads.settings import MAX_AVERAGE, MAX_LOOKAHEAD_S, listed

Reader = Callable[[Any], Any]


def _text(value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise FeatbankError(f"expected text in quotes, but found {value!r}.")
    return value.strip()


def _words(value: object) -> str:
    return tidy(_text(value))


def _flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise FeatbankError(f"expected true or false without quotes, but found {value!r}.")
    return value


def _whole(least: int, most: int = 10**9) -> Reader:
    def read(value: Any) -> int:
        if type(value) is not int or not least <= value <= most:
            raise FeatbankError(
                f"expected a whole number from {least} to {most:,}, but found {value!r}."
            )
        return value

    return read


def _number(most: float) -> Reader:
    def read(value: Any) -> float:
        if type(value) not in (int, float) or not 0 <= value <= most:
            raise FeatbankError(f"expected a number from 0 to {most}, but found {value!r}.")
        return float(value)

    return read


def _share(value: Any) -> float:
    if type(value) not in (int, float) or not 0 < value <= 1:
        raise FeatbankError(f"expected a share above 0 and up to 1, such as 0.6; not {value!r}.")
    return float(value)


def _one_of(kind: str, known: Collection[str]) -> Reader:
    def read(value: object) -> str:
        if (name := _text(value)) not in known:
            raise UnknownName(kind, name, known)
        return name

    return read


def _backbone(value: object) -> str:
    find_architecture(name := _text(value))
    return name


def _names(value: object) -> str:
    return ",".join(listed(_text(value)))


def _heads(value: object) -> str:
    for name in set(listed(_text(value))) - set(HEADS):
        find_head(name)
    return _names(value)


# In a [[model]], or above the first one for all of a block's. A list of values makes a grid.
SETTINGS: dict[str, Reader] = {
    "features": _names,
    "backbone": _backbone,
    "weights": _text,
    "fps": lambda value: value if value == "native" else str(parse_fps(value)),
    "frames": _whole(1),
    "stride": _whole(1),
    "size": lambda value: "x".join(map(str, parse_size(value))),
    "grid": _whole(0),
    "views": _whole(1),
    "tune": _one_of("objective", [*OBJECTIVES, "none"]),
    "tune_steps": _whole(1),
    "tune_batch": _whole(2),
    "videos": _text,
    "end_to_end": _flag,
    "protocol": _one_of("protocol", PROTOCOLS),
    "window_step": _whole(1),
    "head": _heads,
    "average": _whole(1, MAX_AVERAGE),
    "decoder": _flag,
    "lookahead": lambda value: value if value == "all" else _number(MAX_LOOKAHEAD_S)(value),
    "recipe": _one_of("recipe", RECIPES),
    "steps": _whole(1),
    "batch": _whole(2),
    "seed": _whole(0),
    "seeds": _whole(1, 1000),
    "task": _text,
    "split": _text,
    "split_seed": _whole(0),
    "annot": _share,
    "validate": _flag,
    "transductive": _flag,
}
MODEL = {"name": _words, **SETTINGS}
BLOCK = {"baseline": _words, "metric": _one_of("metric", COMPARABLE), **SETTINGS}
PUBLISHED: dict[str, Reader] = {
    **dict.fromkeys(("name", "source", "data", "note"), _words),
    **{metric.score: _number(100) for metric in FRAME},
}

BACKBONE_KEYS = ("backbone", "weights", "fps", "frames", "stride", "size")
TUNING_KEYS = ("tune_steps", "tune_batch", "videos")
END_TO_END_KEYS = ("protocol", "window_step")
SET_KEYS = (*BACKBONE_KEYS, "grid", "views", "tune", *TUNING_KEYS)
SET = {"name": _names, **{key: SETTINGS[key] for key in SET_KEYS}}


def meaningless(settings: dict[str, Any]) -> dict[str, str]:
    """The keys that this kind of model has no use for, each with the reason."""
    stage_one = ("grid", "views", "tune", *TUNING_KEYS)
    if "features" in settings:
        unused = (*BACKBONE_KEYS, *stage_one, "end_to_end", *END_TO_END_KEYS)
        return dict.fromkeys(unused, "does not go with 'features', which are made already")
    if settings.get("end_to_end"):
        return dict.fromkeys(
            (*stage_one, "lookahead", "average", "decoder"), "does not go with 'end_to_end'"
        )
    found = dict.fromkeys(END_TO_END_KEYS, "needs end_to_end = true")
    if settings.get("tune", "none") == "none":
        found |= dict.fromkeys(TUNING_KEYS, "needs 'tune'")
    return found
