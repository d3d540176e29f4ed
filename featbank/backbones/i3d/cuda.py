"""The lowered I3D's operations on an NVIDIA GPU: fused ReLUs, and pools in Triton."""

import torch
import triton
from torch import Tensor

from featbank.backbones.i3d.kernels import pool_kernel, stem_kernel
from featbank.backbones.i3d.layers import MaxPool, same_padding
from featbank.backbones.i3d.operations import Operations, Terms

LANES = 8  # channels that a thread handles at once; every width in I3D is a multiple
BLOCK = 128


class TritonOperations(Operations):
    """The part that Triton's interpreter can also run on a CPU."""

    def pool(self, x: Tensor, pool: MaxPool) -> Tensor:
        batch, *lengths, channels = x.shape
        kernel, stride = (*pool.kernel[1:], pool.kernel[0]), (*pool.stride[1:], pool.stride[0])
        before = [pad[0] for pad in map(same_padding, lengths, kernel, stride)]
        out = x.new_empty(batch, *map(triton.cdiv, lengths, stride), channels)
        count = out.numel() // LANES
        pool_kernel[(triton.cdiv(count, BLOCK),)](
            *(x.contiguous(), out, count, *x.shape[1:], *out.shape[1:4]),
            *(kernel[0], kernel[2], stride[0], stride[2], *before, LANES, BLOCK),
        )
        return out

    def finish_stem(
        self, shared: Tensor, bias: Tensor, terms: Terms, count: int, pool: MaxPool
    ) -> Tensor:
        _, height, width, _, channels = shared.shape
        size, stride = pool.kernel[1], pool.stride[1]
        before = [same_padding(length, size, stride)[0] for length in (height, width)]
        lengths = triton.cdiv(height, stride), triton.cdiv(width, stride), terms.steps
        out = shared.new_empty(count, *lengths, channels)
        total = out.numel() // LANES
        stem_kernel[(triton.cdiv(total, BLOCK),)](
            *(shared.contiguous(), bias, out, total, count, *shared.shape[1:], *lengths),
            *(terms.frames, terms.group, terms.stride, terms.padding),
            *(size, stride, *before, LANES, BLOCK),
        )
        return out


class CudaOperations(TritonOperations):
    def project(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return torch._addmm_activation(bias, x.flatten(0, -2), weight.T).view(*x.shape[:-1], -1)

    def convolve(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ones = [1] * (x.ndim - 2)
        y = torch.cudnn_convolution_relu(x.movedim(-1, 1), weight, bias, ones, ones, ones, 1)
        return y.movedim(1, -1)
