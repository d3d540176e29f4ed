"""Schedules for training a backbone. The last step is the one kept: nothing is chosen."""

import math
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

from featbank.errors import FeatbankError, UnknownName

RECIPES = ("default", "paper")
CURVE_POINTS = 20


@dataclass(frozen=True, kw_only=True)
class Phase:
    length: int  # in the recipe's unit
    backbone_rate: float  # 0 freezes the backbone, with its BatchNorm statistics
    readout_rate: float


@dataclass(frozen=True, kw_only=True)
class Recipe:
    optimiser: str  # adamw or sgd
    phases: tuple[Phase, ...]
    batch: int
    in_epochs: bool = False  # else phases are counted in steps
    weight_decay: float = 0.0
    anneal: bool = False  # warm up, then follow a cosine to zero
    augment: bool = False
    label_smoothing: float = 0.0

    def adjusted(self, *, steps: int | None, batch: int | None) -> "Recipe":
        """With a user's own length, shared between the phases as before."""
        recipe = replace(self, batch=batch or self.batch)
        if steps is None:
            return recipe
        ends = [0, *accumulate(phase.length for phase in self.phases)]
        spans = pairwise(round(steps * end / ends[-1]) for end in ends)
        phases = (replace(p, length=b - a) for p, (a, b) in zip(self.phases, spans, strict=True))
        return replace(recipe, phases=tuple(phases), in_epochs=False)

    def rates(self, examples: int) -> list[tuple[float, float]]:
        """The learning rates of the backbone and of the readout at each step."""
        unit = math.ceil(examples / self.batch) if self.in_epochs else 1
        flat = [phase for phase in self.phases for _ in range(phase.length * unit)]
        shares = (annealed(step, len(flat)) if self.anneal else 1 for step in range(len(flat)))
        return [
            (p.backbone_rate * s, p.readout_rate * s) for p, s in zip(flat, shares, strict=True)
        ]


def check_schedule(recipe: str, steps: int | None, batch: int | None) -> None:
    if recipe not in RECIPES:
        raise UnknownName("recipe", recipe, RECIPES)
    if (steps is not None and steps < 1) or (batch is not None and batch < 2):
        raise FeatbankError("--steps must be at least 1, and --batch at least 2.")


def usual_views(recipe: str) -> int:
    """Of a tuned set. Each is extracted once for each fold, and the papers' heads read one."""
    return 1 if recipe == "paper" else 2


def default_recipe(backbone_rate: float) -> Recipe:
    return Recipe(
        optimiser="adamw",
        phases=(Phase(length=1000, backbone_rate=backbone_rate, readout_rate=1e-3),),
        batch=32,
        weight_decay=0.05,
        anneal=True,
        augment=True,
        label_smoothing=0.1,
    )


GAZIS = Recipe(
    optimiser="adamw",  # without weight decay, this is Adam
    phases=(
        Phase(length=15, backbone_rate=0, readout_rate=1e-4),
        Phase(length=30, backbone_rate=1e-5, readout_rate=1e-5),
    ),
    batch=10,
    in_epochs=True,
)


def men(backbone: str) -> Recipe:
    epochs = 100 if backbone == "vivit" else 70
    phase = Phase(length=epochs, backbone_rate=1e-3, readout_rate=1e-3)
    return Recipe(optimiser="sgd", phases=(phase,), batch=16, in_epochs=True)


def annealed(step: int, steps: int) -> float:
    return min((step + 1) / (0.08 * steps), (1 + math.cos(math.pi * step / steps)) / 2)
