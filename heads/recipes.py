"""How heads are trained on a bank. The last step is the one scored: nothing is chosen."""

import math
from dataclasses import dataclass, replace

ROWS_PER_STEP, FEWEST_STEPS = 12, 100
USUAL_ROWS = 30_000  # a little more than JIGSAWS Suturing, on which the recipe was set
CROP_ROWS = 96


@dataclass(frozen=True, kw_only=True)
class Recipe:
    optimiser: str  # adamw or sgd
    learning_rate: float
    batch: int
    length: int
    in_epochs: bool = False  # else `length` counts steps
    scales: bool = False  # a small study takes fewer steps, and a large one more
    weight_decay: float = 0.0
    label_smoothing: float = 0.0
    smoothing: float = 0.0  # the weight of the loss on changes between neighbouring rows
    centred: bool = False  # heads also see each row less the mean of its video so far
    # How each crop is changed. Projected rows have a spread of about 1.
    speed: float = 1.0  # up to this many times faster or slower
    blending: float = 0.0  # the most that a span of a set tuned with labels takes from another
    noise: float = 0.0  # the largest that is added to a value
    dropout: float = 0.0
    # A full-width head on the plain pooled rows, trained at one rate on clips inside gestures.
    as_published: bool = False

    def steps(self, examples: int) -> int:
        if self.scales and examples > USUAL_ROWS:
            one_pass = examples / (self.batch * CROP_ROWS)
            return round(max(self.length * math.sqrt(examples / USUAL_ROWS), one_pass))
        if self.scales:
            return min(max(examples // ROWS_PER_STEP, FEWEST_STEPS), self.length)
        return self.length * (math.ceil(examples / self.batch) if self.in_epochs else 1)


DEFAULT = Recipe(
    optimiser="adamw",
    learning_rate=4e-3,
    batch=16,
    length=500,
    scales=True,
    weight_decay=0.05,
    label_smoothing=0.1,
    smoothing=0.3,
    centred=True,
    speed=1.4,
    blending=0.8,
    noise=0.8,
    dropout=0.2,
)
GAZIS = Recipe(
    optimiser="adamw", learning_rate=1e-5, batch=10, length=30, in_epochs=True, as_published=True
)
MEN = Recipe(
    optimiser="sgd", learning_rate=1e-3, batch=16, length=70, in_epochs=True, as_published=True
)


def find_recipe(name: str, head: str, *, steps: int | None, batch: int | None) -> Recipe:
    recipe = DEFAULT if name == "default" else MEN if head in ("mha", "linear") else GAZIS
    recipe = replace(recipe, batch=batch or recipe.batch)
    return recipe if steps is None else replace(recipe, length=steps, in_epochs=False, scales=False)
