"""Training one head on one fold."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from featbank.tuning.learner import OPTIMISERS
from featbank.tuning.recipes import CURVE_POINTS, annealed
from heads.batches import Clips, Crops
from heads.examples import UNLABELLED
from heads.models.base import Head
from heads.recipes import Recipe

MAX_CHANGE = 4.0  # of a log probability: a larger one is a change of gesture, and costs no more
Curve = list[dict[str, float]]


def fit(
    head: Head,
    batches: Clips | Crops,
    recipe: Recipe,
    validate: Callable[[], dict[str, float]] = dict,
) -> Curve:
    """`validate` adds to the curve's points. Draws on torch's global random state."""
    kind, rate, steps = OPTIMISERS[recipe.optimiser], recipe.learning_rate, batches.steps
    optimiser = kind(head.train().parameters(), rate, weight_decay=recipe.weight_decay, fused=True)
    curve, losses = [], []
    for step, (rows, places, targets) in zip(range(steps), batches(head), strict=False):
        if not recipe.as_published:
            optimiser.param_groups[0]["lr"] = rate * annealed(step, steps)
        loss = _loss(head.training_logits(rows, places), targets, recipe)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.detach())
        if len(losses) == math.ceil(steps / CURVE_POINTS):
            head.eval()
            curve.append({"step": step + 1, "loss": torch.stack(losses).mean().item()} | validate())
            head.train()
            losses.clear()
    head.eval()
    return curve


def _loss(logits: Tensor, targets: Tensor, recipe: Recipe) -> Tensor:
    """The mean over stages, of logits (stages, B, places, gestures)."""
    loss = F.cross_entropy(
        logits.flatten(0, 2),
        targets.expand(len(logits), -1, -1).flatten(),
        ignore_index=UNLABELLED,
        label_smoothing=recipe.label_smoothing,
    )
    if not recipe.smoothing:
        return loss
    before, after = logits.log_softmax(-1).unflatten(2, (-1, 2)).unbind(3)
    changes: Tensor = (after - before.detach()).clamp(-MAX_CHANGE, MAX_CHANGE)
    return loss + recipe.smoothing * changes.square().mean()
