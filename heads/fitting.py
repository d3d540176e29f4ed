"""Training one head on one fold."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from featbank.tuning.learner import OPTIMISERS
from featbank.tuning.recipes import CURVE_POINTS, annealed
from heads.examples import Examples
from heads.features import Features
from heads.models.base import Head
from heads.predictions import Predictions
from heads.recipes import Recipe


class Model(nn.Module):
    """A head with its projection. It knows only the gestures that it had labels for."""

    def __init__(self, projection: nn.Module, head: Head, gestures: Sequence[str]) -> None:
        super().__init__()
        self.projection, self.head, self.gestures = projection, head, tuple(gestures)
        self.curve: list[dict[str, float]] = []

    @torch.inference_mode()
    def predict(self, features: Features, video: str) -> Predictions:
        logits = self.eval().head(self.projection(features.read(video))[None])[0]
        timeline = features.stored.videos[video].timeline
        return Predictions(timeline, self.gestures, logits.softmax(-1).cpu().numpy())


def fit(
    examples: Examples,
    head_type: type[Head],
    shape: Mapping[str, Any],
    recipe: Recipe,
    validate: Callable[[Model], dict[str, float]],
) -> Model:
    """`shape` holds further arguments of the head, and `validate` adds to the curve's points.

    Draws on torch's global random state.
    """
    device, width = examples.rows.device, examples.rows.shape[-1]
    head = head_type(feature_dim=width, num_gestures=len(examples.gestures), **shape).to(device)
    model = Model(examples.projection, head, examples.gestures)
    offsets = torch.arange(-head.look_back, head.look_ahead + 1, device=device)
    looks, steps, losses = examples.looks(), recipe.steps(len(examples.centres)), []
    kind = OPTIMISERS[recipe.optimiser]
    rate = recipe.learning_rate
    optimiser = kind(head.parameters(), rate, weight_decay=recipe.weight_decay, fused=True)
    for step, centres in zip(range(steps), _shuffled(examples.centres, recipe.batch), strict=False):
        windows = examples.windows(centres, offsets)
        if not recipe.as_published:
            optimiser.param_groups[0]["lr"] = rate * annealed(step, steps)
            # Each clip takes on a new look, drawn from the spread of those seen.
            look = (
                torch.randn(len(centres), 1, len(looks), device=device) @ looks / len(looks) ** 0.5
            )
            windows = (windows + look) * F.dropout(torch.ones_like(look), recipe.dropout)
        logits, targets = head.training_logits(windows)[:, 0], examples.targets[centres]
        loss = F.cross_entropy(logits, targets, label_smoothing=recipe.label_smoothing)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.detach())
        if len(losses) == math.ceil(steps / CURVE_POINTS):
            point = {"step": step + 1, "loss": torch.stack(losses).mean().item()}
            model.curve.append(point | validate(model))
            model.train()
            losses.clear()
    return model


def _shuffled(items: Tensor, batch: int) -> Iterator[Tensor]:
    """Epoch after epoch."""
    while True:
        yield from items[torch.randperm(len(items), device=items.device)].split(batch)
