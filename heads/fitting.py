"""The training loop, for one head or a stack of them. No fit has any influence on another."""

import logging
import math
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from featbank.threads import stop_if_asked
from featbank.tuning.recipes import CURVE_POINTS, annealed
from heads.batches import Batch, Clips, Crops
from heads.examples import UNLABELLED
from heads.material import Material
from heads.models.base import Head
from heads.optimiser import Optimiser
from heads.recipes import Recipe
from heads.replaying import Step, check_same, replayed
from heads.stacking import Alone, Stacked

log = logging.getLogger(__name__)
MAX_CHANGE = 4.0  # of a log probability: a larger one is a change of gesture, and costs no more
MAX_STACK = 32
STACKED_ON, GRAPHED_ON = {"cuda"}, {"cuda"}  # on a CPU, arithmetic takes the time and not launches
Curve = list[dict[str, float]]


@dataclass(eq=False)
class Fit:
    """One head to train. All that is random in its training follows from `seed`."""

    head: Head
    material: Material
    steps: int
    seed: int
    without: Collection[str] = ()  # videos that it must not learn from
    validate: Callable[[], dict[str, float]] = dict  # adds to the curve's points
    curve: Curve = field(default_factory=list)

    def rounds(self, recipe: Recipe) -> Iterator[tuple[Clips | Crops, Iterator[Tensor], int]]:
        """For each part of the material: its batches, their draws, and the number of steps."""
        random = np.random.default_rng(self.seed)
        for examples, steps in self.material.rounds(self.steps, self.without, random):
            batches = (
                Clips(examples, recipe, self.head)
                if recipe.as_published
                else Crops(self.material, examples, recipe, self.head, self.without)
            )
            yield batches, batches.draws(random), steps
            del examples, batches  # before the next part takes as much memory


def stacks(fits: Sequence[Fit], recipe: Recipe) -> list[list[Fit]]:
    """The fits in groups that train as one, the longest first."""
    alike: dict[object, list[Fit]] = {}
    for one in sorted(fits, key=lambda one: -one.steps):
        head, material = one.head, one.material
        kind = type(head), head.feature_dim, head.num_gestures, one.steps, any(material.memorised)
        may_stack = material.device.type in STACKED_ON and material.is_held
        alike.setdefault(kind if may_stack else one, []).append(one)
    groups = [g[k : k + MAX_STACK] for g in alike.values() for k in range(0, len(g), MAX_STACK)]
    return [s for g in groups for s in ([g] if _stack_well(g, recipe) else [[one] for one in g])]


def fit(fits: Sequence[Fit], recipe: Recipe) -> None:
    """Train one of the `stacks`, and fill in its curves."""
    heads, steps, device = (
        [one.head.train() for one in fits],
        fits[0].steps,
        fits[0].material.device,
    )
    stack = Stacked(heads) if len(fits) > 1 else Alone(heads[0], fits[0].seed)
    optimiser, losses, done = Optimiser(stack.weights, recipe), [], 0
    rounds = [one.rounds(recipe) for one in fits]
    while done < steps:
        batches, draws, shares = zip(*map(next, rounds), strict=True)
        step: Step = partial(_gradients, stack, batches, recipe)
        for number in range(shares[0]):
            stop_if_asked()
            drawn = torch.stack(list(map(next, draws))).to(device)
            if number == 0:  # which shows whether a head draws random numbers itself
                first = drawn
            elif number == 1 and device.type in GRAPHED_ON and not stack.is_random:
                step = replayed(step, first, drawn)
            loss, *gradients = step(drawn)
            rate = recipe.learning_rate * (1 if recipe.as_published else annealed(done, steps))
            optimiser.step(gradients, rate)
            losses.append(loss.clone())  # a view would keep a graph's gradients in memory
            done += 1
            if len(losses) == math.ceil(steps / CURVE_POINTS) or done == steps:
                for one, mean in zip(fits, torch.stack(losses).mean(0).tolist(), strict=True):
                    one.head.eval()
                    one.curve.append({"step": done, "loss": mean} | one.validate())
                    one.head.train(done < steps)
                losses.clear()
        del batches, draws, step  # before the next part takes as much memory


def _gradients(
    stack: Alone | Stacked, batches: Sequence[Clips | Crops], recipe: Recipe, drawn: Tensor
) -> list[Tensor]:
    """Each head's loss, and then the gradient of each of the stack's weights."""
    made = [own.make(draws) for own, draws in zip(batches, drawn, strict=True)]
    batch = Batch(*(torch.stack(p) if len(p) > 1 else p[0][None] for p in zip(*made, strict=True)))
    with torch.enable_grad():
        losses = _losses(stack(batch.rows, batches[0].scored, batch.chances), batch.targets, recipe)
        gradients = torch.autograd.grad(losses.sum(), stack.weights, materialize_grads=True)
    return [losses.detach(), *gradients]


def _losses(logits: Tensor, targets: Tensor, recipe: Recipe) -> Tensor:
    """Each head's mean over stages, of logits (heads, stages, B, places, gestures)."""
    logits = logits.movedim(-1, 1).contiguous()  # a softmax along a short last dimension is slow
    targets = targets[:, None].expand_as(logits[:, 0]).flatten(1)
    each = F.cross_entropy(
        logits.flatten(2),
        targets,
        ignore_index=UNLABELLED,
        label_smoothing=recipe.label_smoothing,
        reduction="none",
    )
    losses = each.sum(1) / (targets != UNLABELLED).sum(1)
    if not recipe.smoothing:
        return losses
    before, after = logits.log_softmax(1).unflatten(-1, (-1, 2)).unbind(-1)
    changes: Tensor = (after - before.detach()).clamp(-MAX_CHANGE, MAX_CHANGE)
    return losses + recipe.smoothing * changes.square().flatten(1).mean(1)


def _stack_well(fits: Sequence[Fit], recipe: Recipe) -> bool:
    """Whether copies of the heads, stacked, give the last one the step that it takes alone."""
    if len(fits) == 1:
        return True
    heads = [deepcopy(one.head).train() for one in fits]
    batches, draws, _ = zip(*(next(one.rounds(recipe)) for one in fits), strict=True)
    drawn = torch.stack(list(map(next, draws))).to(fits[0].material.device)
    try:
        with warnings.catch_warnings(action="ignore"):  # cuDNN's, of a copied RNN's weights
            alone = _gradients(Alone(heads[-1], 0), batches[-1:], recipe, drawn[-1:])
            stacked = _gradients(Stacked(heads), batches, recipe, drawn)
        found = torch.cat([part[-1].flatten() for part in stacked])
        check_same(found, torch.cat([part.flatten() for part in alone]))
    except Exception as error:  # a user's head may fail in any way
        log.debug("These heads train one by one: %s", error)
        return False
    return True
