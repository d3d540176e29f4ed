"""I3D rewritten for inference: the same function, with less arithmetic and less copying.

Activations are (B, H, W, T, C), so that time can be folded into the channels for free.
"""

from collections.abc import Callable, Sequence
from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from featbank.backbones.base import Mapper, channels_last
from featbank.backbones.i3d.layers import MaxPool, Mixed, Unit, same_padding
from featbank.backbones.i3d.operations import Operations, Terms
from featbank.geometry import Geometry

Step = Callable[[Tensor], Tensor]


def lower(layers: Sequence[nn.Module], geometry: Geometry, ops: Operations) -> Mapper:
    stem, stem_pool, *body = layers
    assert isinstance(stem, Unit) and isinstance(stem_pool, MaxPool)
    steps = [_stem(stem, stem_pool, geometry, ops), *(_step(layer, ops) for layer in body)]

    def run(samples: Tensor) -> Tensor:
        x = samples.to(ops.dtype)
        for step in steps:
            x = step(x)
        return x.permute(0, 4, 3, 1, 2)

    return run


def _step(layer: nn.Module, ops: Operations) -> Step:
    if isinstance(layer, MaxPool):
        return lambda x: ops.pool(x, layer)
    if isinstance(layer, Mixed):
        return _mixed(layer, ops)
    assert isinstance(layer, Unit)
    weight, bias = _fold(layer, ops)
    if weight.shape[-1] == 1:
        matrix = weight.flatten(1)
        return lambda x: ops.project(x, matrix, bias)
    return _convolution(weight, bias, ops)


def _mixed(block: Mixed, ops: Operations) -> Step:
    b0, b1a, b1b, b2a, b2b, b3a, b3b = (_step(layer, ops) for layer in block.children())

    def run(x: Tensor) -> Tensor:
        branches = b0(x), b1b(b1a(x)), b2b(b2a(x)), b3b(b3a(x))
        # As matrices, because CUDA joins up to four dimensions in one pass.
        return torch.cat([branch.flatten(0, 3) for branch in branches], 1).view(*x.shape[:4], -1)

    return run


def _fold(unit: Unit, ops: Operations) -> tuple[Tensor, Tensor]:
    """The weight and bias of a convolution with its BatchNorm."""
    conv = nn.utils.fuse_conv_bn_eval(unit.conv3d, unit.bn)
    assert conv.bias is not None
    weight, bias = (
        values.detach().to(ops.device, ops.dtype) for values in (conv.weight, conv.bias)
    )
    return weight, bias


def _convolution(weight: Tensor, bias: Tensor, ops: Operations) -> Step:
    """A 3×3×3 convolution.

    Over one or two time steps every output meets every input, so it is a 2D convolution with time
    in the channels, and the taps that would meet only padding drop out.
    """

    @cache
    def kernel(steps: int) -> tuple[Tensor, Tensor]:
        if steps > 2:
            return channels_last(weight.permute(0, 1, 3, 4, 2)), bias
        taps = [[weight[:, :, 1 + i - o] for i in range(steps)] for o in range(steps)]
        return channels_last(torch.cat([torch.cat(row, 1) for row in taps])), bias.repeat(steps)

    def run(x: Tensor) -> Tensor:
        steps = x.shape[3]
        y = ops.convolve(x if steps > 2 else x.flatten(3), *kernel(steps))
        return y.reshape(*x.shape[:4], -1)

    return run


def _stem(unit: Unit, pool: MaxPool, geometry: Geometry, ops: Operations) -> Step:
    """The 7×7×7 convolution of stride 2 and its pool, from the samples themselves.

    Each 2×2 block of pixels becomes channels, which leaves a 4×4 convolution of stride 1.
    Neighbouring volumes share frames, so each frame (or pair of frames) is convolved once with
    each temporal tap (or pair of taps), and a volume only adds up the terms that it needs.
    """
    weight, bias = _fold(unit, ops)
    frames, stride = geometry.frames, geometry.stride
    group = 1 if frames % 2 else 2  # pairs fit only if none straddles a volume's edge
    weight = F.pad(weight, (0, 1, 0, 1, 0, group - 1))  # to an even size
    outputs, taps = len(weight), weight.shape[2] // group
    weight = weight.reshape(outputs, 3, taps, group, 4, 2, 4, 2).permute(2, 0, 3, 5, 7, 1, 4, 6)
    weight = channels_last(weight.reshape(taps * outputs, group * 12, 4, 4))
    terms = Terms(
        steps=(frames + 1) // 2,
        frames=frames,
        group=group,
        stride=stride,
        padding=same_padding(frames, 7, 2)[0],
    )
    (top, bottom), (left, right) = (
        same_padding(n, 7, 2) for n in (geometry.height, geometry.width)
    )

    def run(samples: Tensor) -> Tensor:
        x = F.pad(samples, (0, 0, left, right + 1, top, bottom + 1))
        x = x.unflatten(2, (-1, 2)).unflatten(1, (-1, 2)).transpose(2, 3).flatten(3)
        if group == 2:
            x = torch.cat([x[:-stride], x[stride:]], dim=-1)
        shared = F.conv2d(x.movedim(-1, 1), weight).movedim(1, -1).unflatten(-1, (taps, outputs))
        return ops.finish_stem(shared, bias, terms, len(samples) - geometry.history, pool)

    return run
