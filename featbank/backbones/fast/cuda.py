"""The layers on an NVIDIA GPU: sums and ReLUs fused into convolutions, and pools in Triton."""

import torch
import triton
from torch import Tensor

from featbank.backbones.fast.kernels import pool_kernel, stem_kernel
from featbank.backbones.fast.layers import Convolution, Pool, Terms
from featbank.backbones.fast.operations import Operations

LANES = 8  # channels that a thread handles at once, and that tensor cores need a multiple of
BLOCK = 128


class TritonOperations(Operations):
    """The part that Triton's interpreter can also run on a CPU."""

    def pool(self, x: Tensor, pool: Pool) -> Tensor:
        batch, *lengths, channels = x.shape
        out = x.new_empty(batch, *map(triton.cdiv, lengths, pool.stride), channels)
        count = out.numel() // LANES
        pool_kernel[(triton.cdiv(count, BLOCK),)](
            *(x.contiguous(), out, count, *x.shape[1:], *out.shape[1:4]),
            *(*pool.kernel[1:], *pool.stride[1:], *pool.before(lengths), LANES, BLOCK),
        )
        return out

    def finish_stem(
        self, shared: Tensor, bias: Tensor, terms: Terms, count: int, pool: Pool
    ) -> Tensor:
        _, height, width, _, channels = shared.shape
        size, stride = pool.kernel[0], pool.stride[0]
        lengths = triton.cdiv(height, stride), triton.cdiv(width, stride), terms.steps
        out = shared.new_empty(count, *lengths, channels)
        total = out.numel() // LANES
        stem_kernel[(triton.cdiv(total, BLOCK),)](
            *(shared.contiguous(), bias, out, total, count, *shared.shape[1:], *lengths),
            *(terms.step, terms.frames, terms.group, terms.stride, terms.padding),
            *(size, stride, *pool.before((height, width, 1))[:2], LANES, BLOCK),
        )
        return out


class CudaOperations(TritonOperations):
    def convolve(self, x: Tensor, layer: Convolution, plus: Tensor | None = None) -> Tensor:
        weight, bias = layer.weight, layer.bias
        if layer.can_flatten(x) or not layer.relu or any(n % LANES for n in weight.shape[:2]):
            return super().convolve(x, layer, plus)
        if layer.is_pointwise and plus is None:
            rows = torch._addmm_activation(bias, x.flatten(0, -2), weight.flatten(1).T)
            return rows.view(*x.shape[:-1], -1)
        x, shape = x.movedim(-1, 1), (layer.stride, layer.padding, [1] * len(layer.stride), 1)
        if plus is None:
            y = torch.cudnn_convolution_relu(x, weight, bias, *shape)
        else:
            y = torch.cudnn_convolution_add_relu(x, weight, plus.movedim(-1, 1), 1, bias, *shape)
        return y.movedim(1, -1)
