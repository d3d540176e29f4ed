"""What the lowered I3D is made of, in torch operations that run on any device."""

from dataclasses import dataclass
from importlib.util import find_spec

import torch
from torch import Tensor
from torch.nn import functional as F

from featbank.backbones.i3d.layers import MaxPool, same_padding


@dataclass(frozen=True, kw_only=True)
class Terms:
    """Which shared responses add up to the stem's output.

    At time step t, tap j meets frame f = 2 t + group × j - padding of the volume, if it has one.
    That frame is sample b + f × stride for volume b.
    """

    steps: int
    frames: int
    group: int
    stride: int
    padding: int


@dataclass(frozen=True)
class Operations:
    """All take and give channels-last tensors, and all end in a ReLU."""

    device: torch.device
    dtype: torch.dtype

    def project(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        """A 1×1×1 convolution."""
        return F.linear(x, weight, bias).relu_()

    def convolve(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        """A convolution of size 3 in two or three dimensions."""
        conv = F.conv2d if x.ndim == 4 else F.conv3d
        return conv(x.movedim(-1, 1), weight, bias, padding=1).relu_().movedim(1, -1)

    def pool(self, x: Tensor, pool: MaxPool) -> Tensor:
        """One axis at a time: torch's own pool also works out indices, and is slower."""
        for axis, kernel, stride in zip((3, 1, 2), pool.kernel, pool.stride, strict=True):
            x = _pool_axis(x, axis, kernel, stride)
        return x

    def finish_stem(
        self, shared: Tensor, bias: Tensor, terms: Terms, count: int, pool: MaxPool
    ) -> Tensor:
        """From shared responses (N, H, W, taps, C) to the pooled stem of `count` volumes."""
        pooled = []
        for step in range(terms.steps):
            frames = (2 * step + terms.group * j - terms.padding for j in range(shared.shape[3]))
            total, *rest = (
                shared[frame * terms.stride :][:count, :, :, tap : tap + 1]
                for tap, frame in enumerate(frames)
                if 0 <= frame < terms.frames
            )
            for index, term in enumerate(rest):
                total = total.add_(term) if index else total + term
            pooled.append(self.pool(total, pool))
        return torch.cat(pooled, dim=3).add_(bias).relu_()  # both commute with a maximum


def operations_for(device: torch.device, dtype: torch.dtype) -> Operations:
    if device.type == "cuda" and find_spec("triton"):
        from featbank.backbones.i3d.cuda import CudaOperations

        return CudaOperations(device, dtype)
    return Operations(device, dtype)


def _pool_axis(x: Tensor, axis: int, kernel: int, stride: int) -> Tensor:
    """A maximum over windows of up to 3 along one axis, ignoring the padding."""
    if kernel == 1 or x.shape[axis] == 1:
        return x
    x = x.movedim(axis, 0)
    before = same_padding(len(x), kernel, stride)[0]
    centre = x[::stride]
    out = torch.empty_like(centre)
    # `before` is 0 or 1. Every window holds its centre; the last may have nothing after that.
    after = x[1::stride]
    torch.maximum(centre[: len(after)], after, out=out[: len(after)])
    out[len(after) :] = centre[len(after) :]
    if kernel == 3:
        third = x[stride - 1 :: stride][: len(out) - 1] if before else x[2::stride]
        target = out[before:][: len(third)]
        torch.maximum(target, third, out=target)
    return out.movedim(0, axis)
