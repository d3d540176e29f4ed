"""torch's fused optimisers, as functions: making one of its classes takes seconds of imports."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from heads.recipes import Recipe


class Optimiser:
    """AdamW with torch's defaults, or plain SGD. No number depends on another."""

    def __init__(self, weights: list[Tensor], recipe: Recipe) -> None:
        self._weights, self._recipe = weights, recipe
        for weight in weights:  # the fused step pairs numbers by their place in memory
            weight.data = weight.data.contiguous()
        kept = weights if recipe.optimiser == "adamw" else []
        self._means, self._squares = (list(map(torch.zeros_like, kept)) for _ in range(2))
        self._counts = [torch.zeros((), device=weight.device) for weight in kept]

    @torch.no_grad()
    def step(self, gradients: Sequence[Tensor], rate: float) -> None:
        if self._recipe.optimiser == "sgd":
            for weight, gradient in zip(self._weights, gradients, strict=True):
                weight.sub_(gradient, alpha=rate)
            return
        adamw(
            self._weights,
            [gradient.contiguous() for gradient in gradients],
            self._means,
            self._squares,
            [],
            self._counts,
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=rate,
            weight_decay=self._recipe.weight_decay,
            eps=1e-8,
            maximize=False,
        )
