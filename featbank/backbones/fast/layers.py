"""Layers as plain records, which each device carries out in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import torch
from torch import Tensor, nn

from featbank.backbones.fast import winograd

Triple = tuple[int, int, int]


@dataclass(frozen=True, eq=False)
class Convolution:
    """In two or three dimensions, with its BatchNorm folded in."""

    weight: Tensor  # (outputs, inputs, *size), with the axes in the order of the activations'
    bias: Tensor
    stride: Sequence[int]
    padding: Sequence[int]
    relu: bool = True
    time_axis: int = 1  # of activations (B, _, _, _, C)
    _flat: dict[int, "Convolution"] = field(default_factory=dict)

    @property
    def is_pointwise(self) -> bool:
        return {*self.weight.shape[2:], *self.stride} == {1} and not any(self.padding)

    def can_flatten(self, x: Tensor) -> bool:
        """Whether `over_steps` serves. Time must lie next to the channels, as it does in I3D."""
        over_time = self.weight.shape[-1], self.stride[-1], self.padding[-1]
        return self.time_axis == 3 and over_time == (3, 1, 1) and x.shape[3] <= 2

    def time_last(self, x: Tensor) -> Tensor:
        """Activations as (B, H, W, T, C)."""
        return x.unsqueeze(3) if x.ndim == 4 else x.movedim(self.time_axis, 3)

    def over_steps(self, steps: int) -> "Convolution":
        """A 3×3×3 convolution over one or two time steps, as a 2D one with time in the channels.

        Every output then meets every input, and the taps that would meet only padding drop out.
        """
        if steps not in self._flat:
            taps = [[self.weight[..., 1 + i - o] for i in range(steps)] for o in range(steps)]
            weight = channels_last(torch.cat([torch.cat(row, 1) for row in taps]))
            bias = self.bias.repeat(steps)
            self._flat[steps] = Convolution(
                weight, bias, self.stride[:2], self.padding[:2], self.relu
            )
        return self._flat[steps]

    @cached_property
    def tiled(self) -> Tensor:
        return winograd.tile_weight(self.time_last(self.weight.movedim(1, -1)))


@dataclass(frozen=True)
class Pool:
    """A maximum over windows of up to 3 that gives ceil(length / stride) values along an axis."""

    kernel: Triple  # H, W, T
    stride: Triple
    centred: bool = False  # padded as in torch, and not as in TensorFlow

    def before(self, lengths: Sequence[int]) -> list[int]:
        if self.centred:
            return [kernel // 2 for kernel in self.kernel]
        return [pad[0] for pad in map(same_padding, lengths, self.kernel, self.stride)]


@dataclass(frozen=True, kw_only=True)
class Terms:
    """Which shared responses add up to a stem's output.

    At time step t, tap j meets frame f = step × t + group × j - padding of the volume, if it has
    one. That frame is sample b + f × stride for volume b.
    """

    step: int
    frames: int
    group: int
    stride: int
    padding: int

    @property
    def steps(self) -> int:
        return -(-self.frames // self.step)


def same_padding(length: int, kernel: int, stride: int) -> tuple[int, int]:
    """Before and after, for ceil(length / stride) outputs: (224, 7, 2) gives (2, 3)."""
    total = max((length - 1) // stride * stride + kernel - length, 0)
    return total // 2, total - total // 2


def channels_last(x: Tensor) -> Tensor:
    return x.movedim(1, -1).contiguous().movedim(-1, 1) if x.ndim > 3 else x


def lay_channels_last(network: nn.Module) -> None:
    for weight in network.parameters():
        weight.data = channels_last(weight.data)
