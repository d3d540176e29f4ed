"""The layers on a CPU, where arithmetic and copies are what costs."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor

from featbank.backbones.fast import winograd
from featbank.backbones.fast.layers import Convolution
from featbank.backbones.fast.operations import Operations
from featbank.threads import side_by_side

# With less than these, Winograd's transforms and larger weights cost more than they save.
FEWEST_CHANNELS, FEWEST_OUTPUTS, SHORTEST_SIDE = 16, 512, 3
PIECE_VALUES = 1_700_000  # larger activations leave the cache, and are mapped afresh each time


class CpuOperations(Operations):
    def in_pieces(self, work: Callable[[int, int], Tensor], count: int, values: int) -> Tensor:
        cores = torch.get_num_threads()
        number = min(cores * math.ceil(count * values / PIECE_VALUES / cores), count)
        if number == 1:
            return work(0, count)
        workers = min(cores, number)
        edges = pairwise(count * k // number for k in range(number + 1))
        piece = torch.inference_mode()(lambda edge: work(edge[0], edge[1] - edge[0]))
        return torch.cat(side_by_side(piece, list(edges), workers, cores // workers))

    def convolve(self, x: Tensor, layer: Convolution, plus: Tensor | None = None) -> Tensor:
        if not _is_worth_tiling(x, layer):
            return super().convolve(x, layer, plus)
        sides = zip(x.shape[1:], layer.padding, layer.weight.shape[2:], strict=False)
        lengths = (length + 2 * padding + 1 - size for length, padding, size in sides)
        out = x.new_empty(len(x), *lengths, len(layer.bias))
        _by_tiles(x, layer, plus, out)
        return out

    def joined(self, inputs: Sequence[Tensor], layers: Sequence[Convolution]) -> Tensor:
        """Each convolution writes straight into its share of the channels."""
        widths = [len(layer.bias) for layer in layers]
        whole = inputs[0].new_empty(*inputs[0].shape[:-1], sum(widths))
        for x, layer, out in zip(inputs, layers, whole.split(widths, -1), strict=True):
            if _is_worth_tiling(x, layer):
                _by_tiles(x, layer, None, out)
            elif layer.is_pointwise and layer.relu:
                matrix, rows = layer.weight.flatten(1).T, out.view(-1, out.shape[-1])
                torch.addmm(layer.bias, x.flatten(0, -2), matrix, out=rows).relu_()
            else:
                out.copy_(super().convolve(x, layer))
        return whole


def _is_worth_tiling(x: Tensor, layer: Convolution) -> bool:
    outputs, *size, taps, inputs = layer.time_last(layer.weight.movedim(1, -1)).shape
    padding = list(layer.padding)
    over_time = padding.pop(layer.time_axis - 1) if len(padding) == 3 else 0
    return (
        size == [3, 3]
        and padding in ([0, 0], [1, 1])
        and (taps, over_time) in ((1, 0), (3, 1))
        and set(layer.stride) == {1}
        and min(inputs, outputs) >= FEWEST_CHANNELS
        and math.prod(x.shape[:-1]) >= FEWEST_OUTPUTS
        and min(layer.time_last(x).shape[1:3]) >= SHORTEST_SIDE
    )


def _by_tiles(x: Tensor, layer: Convolution, plus: Tensor | None, out: Tensor) -> None:
    x, out = layer.time_last(x), layer.time_last(out)
    for place, found in winograd.convolve(x, layer.tiled, layer.bias, out):
        if plus is not None:
            found += layer.time_last(plus)[place]
        if layer.relu:
            torch.clamp_min(found, 0, out=out[place])
        else:
            out[place] = found
