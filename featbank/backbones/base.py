"""What every backbone offers."""

import copy
from collections.abc import Callable, Iterable

from torch import Tensor, nn

from featbank.backbones.fast.layers import channels_last
from featbank.backbones.fast.operations import Operations
from featbank.backbones.fast.tracing import placed, rewritten
from featbank.geometry import Geometry

State = dict[str, Tensor]
# Consecutive normalised samples (history + B, H, W, 3) to the maps (B, C, T, H, W) of B rows.
Mapper = Callable[[Tensor], Tensor]


class Backbone(nn.Module):
    """Maps normalised volumes (B, 3, T, H, W) to feature maps (B, C, T', H', W')."""

    is_reentrant = True  # several threads may run it at once
    values_per_pixel = 4  # roughly, in its widest activations

    def adapt(self, checkpoint: State) -> State:
        """An upstream checkpoint under our own names, without its classifier."""
        return checkpoint

    def plain(self, geometry: Geometry) -> Mapper:
        """The definition itself, which faster forms are checked against."""
        return lambda samples: self(volumes(samples, geometry).contiguous())

    def fast(self, geometry: Geometry, ops: Operations) -> Mapper:
        """The same function as `plain`, for inference only."""
        network = copy.deepcopy(self)
        for part in network.convolutional_parts():
            part.forward = rewritten(part, ops).forward
        placed(network, ops)
        values = self.values_per_pixel * geometry.frames * geometry.height * geometry.width

        def run(samples: Tensor) -> Tensor:
            x = volumes(samples.to(ops.dtype), geometry)
            if not self.is_reentrant:
                maps: Tensor = network(channels_last(x))
                return maps
            return ops.in_pieces(lambda k, n: network(channels_last(x[k : k + n])), len(x), values)

        return run

    def convolutional_parts(self) -> Iterable[nn.Module]:
        """Modules of one tensor that torch.fx can trace. Asked of a copy, which may change."""
        return []


def volumes(samples: Tensor, geometry: Geometry) -> Tensor:
    """View samples (history + B, H, W, 3) as overlapping volumes (B, 3, T, H, W)."""
    windows = samples.unfold(0, geometry.history + 1, 1)[..., :: geometry.stride]
    return windows.permute(0, 3, 4, 1, 2)
