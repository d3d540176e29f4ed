"""What decides a feature set's numbers."""

from dataclasses import asdict, dataclass
from fractions import Fraction
from typing import Any, Self

from featbank.geometry import Crop, Geometry


@dataclass(frozen=True, kw_only=True)
class Imported:
    """All that is known of rows that came from elsewhere."""

    width: int
    lookback_s: float | None  # None: unknown
    lookahead_s: float | None  # None: the whole video


@dataclass(frozen=True, kw_only=True)
class SetSpec:
    backbone: str
    weights: str  # the SHA-256 of the file, or 'random'
    geometry: Geometry
    mean: tuple[float, ...]  # of RGB in [0, 1]
    std: tuple[float, ...]
    grid: int  # cells along each side; 0 for none
    views: int  # the plain pass and the augmented ones
    imported: Imported | None = None

    def reach_s(self, fps: Fraction) -> tuple[float | None, float | None]:
        """How far back and ahead of its time a row sees. None is without known limit."""
        if self.imported is None:
            return float(self.geometry.history / fps), 0.0
        return self.imported.lookback_s, self.imported.lookahead_s

    @property
    def tuned_from(self) -> str | None:
        """The name in the bank of the weights, if they are tuned ones with a file for each fold."""
        return self.weights.removeprefix("tuned:") if self.weights.startswith("tuned:") else None

    def to_json(self) -> dict[str, Any]:
        geometry = self.geometry
        return {
            "backbone": self.backbone,
            "weights": self.weights,
            "fps": str(geometry.fps or "native"),
            "frames": geometry.frames,
            "stride": geometry.stride,
            "size": [geometry.height, geometry.width],
            **({"crop": list(geometry.crop)} if any(geometry.crop) else {}),
            "mean": list(self.mean),
            "std": list(self.std),
            "grid": self.grid,
            "views": self.views,
            **({"imported": asdict(self.imported)} if self.imported else {}),
        }

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        return cls(
            backbone=record["backbone"],
            weights=record["weights"],
            geometry=Geometry(
                fps=None if record["fps"] == "native" else Fraction(record["fps"]),
                frames=record["frames"],
                stride=record["stride"],
                height=record["size"][0],
                width=record["size"][1],
                crop=Crop(*record.get("crop", ())),
            ),
            mean=tuple(record["mean"]),
            std=tuple(record["std"]),
            grid=record["grid"],
            views=record["views"],
            imported=Imported(**record["imported"]) if "imported" in record else None,
        )
