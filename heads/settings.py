"""What a user asks of a run."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any, Self

from featbank.errors import FeatbankError
from featbank.files import digest, slug

MAX_LOOKAHEAD_S, MAX_AVERAGE, MAX_NAME = 60, 32, 130


@dataclass(frozen=True, kw_only=True)
class EndToEnd:
    """The backbone that trains with the head. What is None follows the recipe."""

    backbone: str | None = None
    weights: str | None = None
    protocol: str = "window"
    window_step: int | None = None
    fps: str | None = None
    frames: int | None = None
    stride: int | None = None
    size: str | None = None


@dataclass(frozen=True, kw_only=True)
class Settings:
    features: str | None  # one set or several, with commas. None for an end-to-end run.
    end_to_end: EndToEnd | None
    head: str  # one or several, with commas
    average: int  # how many of each head
    decoder: bool
    task: str
    split: str
    split_seed: int
    annot: float
    validate: bool
    transductive: bool
    exclude: tuple[str, ...]
    seeds: tuple[int, ...]
    lookahead_s: float | None  # None: the whole video
    recipe: str
    steps: int | None
    batch: int | None

    @property
    def feature_sets(self) -> tuple[str, ...]:
        return tuple(listed(self.features)) if self.features else ()

    @property
    def heads(self) -> list[str]:
        """Each head that the model averages."""
        return listed(self.head) * self.average

    @property
    def uses_boundaries(self) -> bool:
        """Whether the model is told where each gesture starts and ends."""
        return self.end_to_end is not None and self.end_to_end.protocol == "instance"

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"seeds": list(self.seeds), "exclude": list(self.exclude)}

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        fields: dict[str, Any] = record | {key: tuple(record[key]) for key in ("seeds", "exclude")}
        fields["end_to_end"] = record["end_to_end"] and EndToEnd(**record["end_to_end"])
        return cls(**fields)

    def default_name(self, *, with_task: bool) -> str:
        """Readable, and different for different settings."""
        joint, source = self.end_to_end, list(self.feature_sets)
        is_usual = not (
            self.exclude or self.validate or self.transductive or self.steps or self.batch
        )
        if joint:
            source = [f"{slug(joint.backbone or 'backbone')}-{joint.protocol}"]
            is_usual &= slug(joint.backbone or "x") == (joint.backbone or "x")
            is_usual &= joint == EndToEnd(backbone=joint.backbone, protocol=joint.protocol)
        groups = [*[[self.task]] * with_task, source, listed(self.head), [self.split]]
        is_usual &= all(slug(word) == word for group in groups for word in group)
        parts = ["+".join(map(slug, group)) for group in groups]
        if self.average > 1:
            parts.insert(-1, f"x{self.average}")
        if self.decoder != decodes_unasked(self.recipe, self.head, end_to_end=bool(joint)):
            parts.append("decoded" if self.decoder else "undecoded")
        if self.annot != 1:
            parts.append(f"annot{100 * self.annot:g}")
        if self.lookahead_s != 0:
            parts.append("whole" if self.lookahead_s is None else f"ahead{self.lookahead_s:g}s")
        if self.recipe != "default":
            parts.append(self.recipe)
        if self.seeds != (0,):
            parts.append(f"seed{self.seeds[0]}" + f"to{self.seeds[-1]}" * (len(self.seeds) > 1))
        if self.split_seed:
            parts.append(f"splitseed{self.split_seed}")
        name = "-".join(parts)
        if is_usual and len(name) <= MAX_NAME:
            return name
        return f"{name[:MAX_NAME]}-{digest(self.to_json())[:6]}"


def listed(names: str) -> list[str]:
    """'a, b' gives a and b."""
    found = [name.strip() for name in names.split(",")]
    if not all(found) or len(set(found)) < len(found):
        raise FeatbankError(f"'{names}' is not a list. Give each name once, with commas between.")
    return found


def parse_lookahead(value: object) -> float | None:
    """Seconds, or None for 'all'."""
    if value is None or str(value).strip().lower() == "all":
        return None
    with suppress(ValueError):
        if 0 <= (seconds := float(str(value))) <= MAX_LOOKAHEAD_S:
            return seconds
    raise FeatbankError(
        f"--lookahead takes 0 to {MAX_LOOKAHEAD_S} seconds, or 'all'; not {value!r}."
    )


def decodes_unasked(recipe: str, head: str, *, end_to_end: bool) -> bool:
    """Not for the papers' models, nor for the baseline that knows nothing of time."""
    return recipe == "default" and head != "argmax" and not end_to_end


def validates_unasked(recipe: str, split: object, *, end_to_end: bool) -> bool:
    """Men's recipe draws validation curves, unless the model is to train on all videos."""
    return end_to_end and recipe == "paper" and split != "none"
