"""What is known of a backbone without building it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from featbank.errors import FeatbankError
from featbank.geometry import Geometry

if TYPE_CHECKING:
    from featbank.backbones.base import Backbone
    from featbank.backbones.weights import Pretrained

Normalisation = tuple[tuple[float, ...], tuple[float, ...]]  # mean and std of RGB in [0, 1]
IMAGENET: Normalisation = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@dataclass(frozen=True, kw_only=True)
class Architecture:
    builder: str  # 'module:name' of what gives the Backbone
    arguments: tuple[str, ...] = ()
    takes_geometry: bool = False  # as its last argument, for position encodings
    frames: int  # by default; a backbone with 1 takes no other number
    size: int
    grid: int = 3
    normalisation: Normalisation
    pretrained: Mapping[str, "Pretrained"] = field(default_factory=dict)  # the first is the default
    own_weights: str | None = None  # what identifies those that the builder gives
    min_size: int = 16
    size_step: int = 1
    frames_step: int = 1
    square: bool = False
    only_size: bool = False
    learning_rate: float = 5e-4  # of the default recipe, from pretrained weights
    trainable: bool = True

    def build(self, geometry: Geometry) -> "Backbone":
        backbone: Backbone = resolve_name(self.builder)(
            *self.arguments, *[geometry] * self.takes_geometry
        )
        return backbone

    def geometry(self, fps: Fraction) -> Geometry:
        return Geometry(fps=fps, frames=self.frames, stride=1, height=self.size, width=self.size)

    def check(self, name: str, geometry: Geometry) -> None:
        """Refuse a geometry that the network cannot take."""
        height, width, step = geometry.height, geometry.width, self.size_step
        if self.frames == 1 and (geometry.frames, geometry.stride) != (1, 1):
            raise FeatbankError(f"{name} sees one frame at a time. Drop --frames and --stride.")
        if geometry.frames % self.frames_step:
            raise FeatbankError(f"{name} needs --frames to be a multiple of {self.frames_step}.")
        if min(height, width) < self.min_size:
            raise FeatbankError(f"{name} needs a --size of at least {self.min_size} on each side.")
        if self.only_size and (height, width) != (self.size, self.size):
            raise FeatbankError(f"{name} takes only --size {self.size}.")
        if self.square and height != width:
            raise FeatbankError(f"{name} needs a square --size.")
        if height % step or width % step:
            raise FeatbankError(
                f"{name} needs a --size that is a multiple of {step}, "
                f"such as {max(round(height / step), 1) * step}."
            )
