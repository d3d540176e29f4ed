"""A network's first layers, computed from the samples and not from each volume."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from featbank.backbones.fast.layers import Pool, Terms, channels_last, same_padding
from featbank.backbones.fast.operations import Operations
from featbank.geometry import Geometry

Step = Callable[[Tensor], Tensor]
NO_POOL = Pool((1, 1, 1), (1, 1, 1))


def with_shared_stem(
    conv: Any, norm: Any, pool: Pool, body: Step, geometry: Geometry, ops: Operations
) -> Step:
    """A 7×7 convolution of stride 2, its BatchNorm, ReLU and pool, then `body` on (B, H, W, T, C).

    Each 2×2 block of pixels becomes channels, which leaves a 4×4 convolution of stride 1.
    Neighbouring volumes share frames, so each frame (or pair of frames) is convolved once with
    each temporal tap (or pair of taps), and a volume only adds up the terms that it needs.
    A convolution without padding of its own is padded as TensorFlow pads.
    """
    conv = nn.utils.fuse_conv_bn_eval(conv, norm)
    weight, bias = ops.placed(conv.weight), ops.placed(conv.bias)
    weight, step = (weight, conv.stride[0]) if weight.ndim == 5 else (weight[:, :, None], 1)
    lengths, stride = (geometry.frames, geometry.height, geometry.width), geometry.stride
    if any(conv.padding):
        before, top, left = (size // 2 for size in weight.shape[2:])
    else:
        before, top, left = (
            p[0] for p in map(same_padding, lengths, weight.shape[2:], conv.stride)
        )
    group = 1 if geometry.frames % step else step  # no group may straddle a volume's edge
    terms = Terms(step=step, frames=geometry.frames, group=group, stride=stride, padding=before)
    weight = F.pad(weight, (0, 1, 0, 1, 0, group - 1))  # to an even size
    outputs, taps = len(weight), weight.shape[2] // group
    weight = weight.reshape(outputs, 3, taps, group, 4, 2, 4, 2).permute(2, 0, 3, 5, 7, 1, 4, 6)
    weight = channels_last(weight.reshape(taps * outputs, group * 12, 4, 4))
    bottom, right = 6 + geometry.height % 2 - top, 6 + geometry.width % 2 - left
    values = geometry.height * geometry.width * terms.steps * outputs // (2 * pool.stride[0]) ** 2

    def run(samples: Tensor) -> Tensor:
        x = F.pad(samples.to(ops.dtype), (0, 0, left, right, top, bottom))
        x = x.unflatten(2, (-1, 2)).unflatten(1, (-1, 2)).transpose(2, 3).flatten(3)
        if group == 2:
            x = torch.cat([x[:-stride], x[stride:]], dim=-1)
        shared = F.conv2d(x.movedim(-1, 1), weight).movedim(1, -1).unflatten(-1, (taps, outputs))

        def finish(first: int, count: int) -> Tensor:
            return body(ops.finish_stem(shared[first:], bias, terms, count, pool))

        return ops.in_pieces(finish, len(samples) - geometry.history, values)

    return run
