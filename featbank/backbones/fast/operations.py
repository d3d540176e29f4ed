"""The layers in torch operations that run on any device."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from featbank.backbones.fast.layers import Convolution, Pool, Terms


@dataclass(frozen=True)
class Operations:
    device: torch.device
    dtype: torch.dtype

    def placed(self, values: Tensor) -> Tensor:
        return values.detach().to(self.device, self.dtype)

    def in_pieces(self, work: Callable[[int, int], Tensor], count: int, values: int) -> Tensor:
        """`work(first, count)` over all volumes, each of which has about `values` activations."""
        return work(0, count)

    def convolve(self, x: Tensor, layer: Convolution, plus: Tensor | None = None) -> Tensor:
        """`plus` is added before the ReLU."""
        if layer.can_flatten(x):
            plus = None if plus is None else plus.flatten(3)
            y = self.convolve(x.flatten(3), layer.over_steps(x.shape[3]), plus)
            return y.reshape(*y.shape[:3], x.shape[3], -1)
        if layer.is_pointwise:
            y = F.linear(x, layer.weight.flatten(1), layer.bias)
        else:
            conv = F.conv2d if x.ndim == 4 else F.conv3d
            y = conv(x.movedim(-1, 1), layer.weight, layer.bias, layer.stride, layer.padding)
            y = y.movedim(1, -1)
        y = y if plus is None else y.add_(plus)
        return y.relu_() if layer.relu else y

    def joined(self, inputs: Sequence[Tensor], layers: Sequence[Convolution]) -> Tensor:
        """The outputs of convolutions that keep their inputs' size, joined along the channels."""
        # As matrices, because CUDA joins up to four dimensions in one pass.
        parts = [y.flatten(0, -2) for y in map(self.convolve, inputs, layers)]
        return torch.cat(parts, 1).view(*inputs[0].shape[:-1], -1)

    def pool(self, x: Tensor, pool: Pool) -> Tensor:
        """Of (B, H, W, T, C), an axis at a time: torch's own pool also finds indices, slowly."""
        windows = zip(pool.kernel, pool.stride, pool.before(x.shape[1:4]), strict=True)
        for axis, window in enumerate(windows, start=1):
            x = _pool_axis(x, axis, *window)
        return x

    def finish_stem(
        self, shared: Tensor, bias: Tensor, terms: Terms, count: int, pool: Pool
    ) -> Tensor:
        """From shared responses (N, H, W, taps, C) to the pooled stem of `count` volumes."""
        pooled = []
        for step in range(terms.steps):
            first = terms.step * step - terms.padding
            total, *rest = (
                shared[frame * terms.stride :][:count, :, :, tap : tap + 1]
                for tap in range(shared.shape[3])
                if 0 <= (frame := first + terms.group * tap) < terms.frames
            )
            for index, term in enumerate(rest):
                total = total.add_(term) if index else total + term
            pooled.append(self.pool(total, pool))
        return torch.cat(pooled, dim=3).add_(bias).relu_()  # both commute with a maximum


def _pool_axis(x: Tensor, axis: int, kernel: int, stride: int, before: int) -> Tensor:
    """A maximum over windows of up to 3 along one axis, ignoring the padding."""
    if kernel == 1 or x.shape[axis] == 1:
        return x
    x = x.movedim(axis, 0)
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
