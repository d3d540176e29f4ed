"""What every backbone offers."""

import copy
from collections.abc import Callable

import torch
from torch import Tensor, nn

from featbank.geometry import Geometry

State = dict[str, Tensor]
# Consecutive normalised samples (history + B, H, W, 3) to the maps (B, C, T, H, W) of B rows.
Mapper = Callable[[Tensor], Tensor]


class Backbone(nn.Module):
    """Maps normalised volumes (B, 3, T, H, W) to feature maps (B, C, T', H', W')."""

    def adapt(self, checkpoint: State) -> State:
        """An upstream checkpoint under our own names, without its classifier."""
        return checkpoint

    def plain(self, geometry: Geometry) -> Mapper:
        """The definition itself, which faster forms are checked against."""
        return lambda samples: self(volumes(samples, geometry).contiguous())

    def fast(self, geometry: Geometry, device: torch.device, dtype: torch.dtype) -> Mapper:
        """The same function as `plain`, for inference only."""
        network = self.folded().to(device, dtype)
        for weight in network.parameters():
            weight.data = channels_last(weight.data)
        return lambda samples: network(channels_last(volumes(samples.to(dtype), geometry)))

    def folded(self) -> nn.Module:
        """A copy for inference, with BatchNorm folded in where that is known to be exact."""
        return copy.deepcopy(self)


def volumes(samples: Tensor, geometry: Geometry) -> Tensor:
    """View samples (history + B, H, W, 3) as overlapping volumes (B, 3, T, H, W)."""
    windows = samples.unfold(0, geometry.history + 1, 1)[..., :: geometry.stride]
    return windows.permute(0, 3, 4, 1, 2)


def channels_last(x: Tensor) -> Tensor:
    return x.movedim(1, -1).contiguous().movedim(-1, 1) if x.ndim > 3 else x
