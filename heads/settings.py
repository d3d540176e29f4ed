"""What a user asks of a run."""

from dataclasses import asdict, dataclass
from typing import Any, Self

from featbank.files import digest, slug
from heads.recipes import Recipe


@dataclass(frozen=True, kw_only=True)
class Settings:
    features: str
    head: str
    task: str
    split: str
    split_seed: int
    annot: float
    seeds: tuple[int, ...]
    lookahead_s: float
    exclude: tuple[str, ...]
    recipe: Recipe

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"seeds": list(self.seeds), "exclude": list(self.exclude)}

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        fields: dict[str, Any] = record | {key: tuple(record[key]) for key in ("seeds", "exclude")}
        fields["recipe"] = Recipe(**record["recipe"])
        return cls(**fields)

    def default_name(self, *, with_task: bool) -> str:
        """Readable, and different for different settings."""
        words = [*[self.task] * with_task, self.features, self.head, self.split]
        parts = [slug(word) for word in words]
        if self.annot != 1:
            parts.append(f"annot{100 * self.annot:g}")
        if self.lookahead_s:
            parts.append(f"ahead{self.lookahead_s:g}s")
        if self.seeds != (0,):
            parts.append(f"seed{self.seeds[0]}" + f"to{self.seeds[-1]}" * (len(self.seeds) > 1))
        if self.split_seed:
            parts.append(f"splitseed{self.split_seed}")
        if self.exclude or self.recipe != Recipe() or parts[: len(words)] != words:
            parts.append(digest(self.to_json())[:6])
        return "-".join(parts)
