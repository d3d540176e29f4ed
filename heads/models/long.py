"""Heads with a long memory: stages of residual layers that carry a state along the video."""

from collections.abc import Callable, Iterable
from itertools import repeat
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from heads.models.base import Head, repeat_last

DROPOUT = 0.2
# Layers map (rows, state) to (update, state), look at no later row, and say their `look_back`.
Layers = Callable[[int], Iterable[nn.Module]]


class LongHead(Head):
    """Each stage after the first corrects the one before, from its probabilities.

    To look ahead, it learns to answer that many rows late. For the whole video, each layer has a
    twin that reads the rows from the end.
    """

    def __init__(self, layers: Layers, widths: Iterable[int], **shape: Any) -> None:
        """`layers` makes those of one stage from its width."""
        super().__init__(**shape)
        is_whole, gestures = self.look_ahead is None, self.num_gestures
        stages = [
            Stage(gestures if number else self.feature_dim, width, gestures, layers, is_whole)
            for number, width in enumerate(widths)
        ]
        self.stages = nn.ModuleList(stages)
        self._draws = [len(s.layers) * s.embed.out_features for s in stages]
        self.chances = sum(self._draws)
        reach: list[Any] = [layer.look_back for stage in stages for layer in stage.layers]
        self.look_back = None if None in reach else max(sum(reach) - self.delay, 0)

    def advance(self, rows: Tensor, state: Any = None) -> tuple[Tensor, Any]:
        logits, state = self._by_stage(rows, state, None)
        return logits[-1], state

    def training_logits(
        self, rows: Tensor, places: Tensor, chances: Tensor | None = None
    ) -> Tensor:
        logits, _ = self._by_stage(repeat_last(rows, self.delay), None, chances)
        return torch.stack(logits).index_select(2, places + self.delay)

    def _by_stage(
        self, rows: Tensor, state: Any, chances: Tensor | None
    ) -> tuple[list[Tensor], Any]:
        logits: list[Tensor] = []
        states = list(state or [None] * len(self.stages))
        own = repeat(None) if chances is None else chances.split(self._draws, -1)
        for number, (stage, drawn) in enumerate(zip(self.stages, own, strict=False)):
            x = logits[-1].softmax(-1) if logits else rows
            found, states[number] = stage(x, states[number], drawn)
            logits.append(logits[-1] + found if logits else found)
        return logits, states


class Stage(nn.Module):
    def __init__(
        self, inputs: int, width: int, gestures: int, layers: Layers, is_whole: bool
    ) -> None:
        super().__init__()
        self.embed, self.classify = nn.Linear(inputs, width), nn.Linear(width, gestures)
        self.layers = nn.ModuleList(layers(width))
        self.twins = nn.ModuleList(layers(width) if is_whole else [])

    def forward(self, rows: Tensor, state: Any, chances: Tensor | None) -> tuple[Tensor, Any]:
        """`chances` (B, layers × width) drop channels of each layer's update."""
        x, states = F.gelu(self.embed(rows)), list(state or [None] * len(self.layers))
        kept = None if chances is None else (chances >= DROPOUT) / (1 - DROPOUT)
        masks = [] if kept is None else kept[:, None].split(x.shape[-1], -1)
        for number, layer in enumerate(self.layers):
            update, states[number] = layer(x, states[number])
            if self.twins:
                update = update + self.twins[number](x.flip(1), None)[0].flip(1)
            x = x.addcmul(update, masks[number]) if masks else x + update
        return self.classify(x), states
