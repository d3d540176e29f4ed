"""What a user asks of a run."""

from dataclasses import asdict, dataclass
from typing import Any, Self

from featbank.files import digest, slug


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
    features: str | None  # None for an end-to-end run
    end_to_end: EndToEnd | None
    head: str
    task: str
    split: str
    split_seed: int
    annot: float
    validate: bool
    transductive: bool
    exclude: tuple[str, ...]
    seeds: tuple[int, ...]
    lookahead_s: float
    recipe: str
    steps: int | None
    batch: int | None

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
        joint, source = self.end_to_end, [self.features or ""]
        is_usual = not (
            self.exclude or self.validate or self.transductive or self.steps or self.batch
        )
        if joint:
            source = [joint.backbone or "backbone", joint.protocol]
            is_usual &= joint == EndToEnd(backbone=joint.backbone, protocol=joint.protocol)
        words = [*[self.task] * with_task, *source, self.head, self.split]
        parts = [slug(word) for word in words]
        is_usual &= parts == words
        if self.annot != 1:
            parts.append(f"annot{100 * self.annot:g}")
        if self.lookahead_s:
            parts.append(f"ahead{self.lookahead_s:g}s")
        if self.recipe != "default":
            parts.append(self.recipe)
        if self.seeds != (0,):
            parts.append(f"seed{self.seeds[0]}" + f"to{self.seeds[-1]}" * (len(self.seeds) > 1))
        if self.split_seed:
            parts.append(f"splitseed{self.split_seed}")
        return "-".join(parts if is_usual else [*parts, digest(self.to_json())[:6]])


def validates_unasked(recipe: str, split: object, *, end_to_end: bool) -> bool:
    """Men's recipe draws validation curves, unless the model is to train on all videos."""
    return end_to_end and recipe == "paper" and split != "none"
