"""I3D rewritten for inference: the same function, with less arithmetic and less copying.

Activations are (B, H, W, T, C), so that time can be folded into the channels for free.
"""

from collections.abc import Sequence

from torch import Tensor, nn

from featbank.backbones.base import Mapper
from featbank.backbones.fast.layers import Convolution, Pool, channels_last
from featbank.backbones.fast.operations import Operations
from featbank.backbones.fast.stem import Step, with_shared_stem
from featbank.backbones.i3d.layers import MaxPool, Mixed, Unit
from featbank.geometry import Geometry


def lower(layers: Sequence[nn.Module], geometry: Geometry, ops: Operations) -> Mapper:
    stem, stem_pool, *rest = layers
    assert isinstance(stem, Unit) and isinstance(stem_pool, MaxPool)
    steps = [_step(layer, ops) for layer in rest]

    def body(x: Tensor) -> Tensor:
        for step in steps:
            x = step(x)
        return x.permute(0, 4, 3, 1, 2)

    return with_shared_stem(stem.conv3d, stem.bn, _pool(stem_pool), body, geometry, ops)


def _step(layer: nn.Module, ops: Operations) -> Step:
    if isinstance(layer, MaxPool):
        return lambda x: ops.pool(x, _pool(layer))
    if isinstance(layer, Mixed):
        return _mixed(layer, ops)
    assert isinstance(layer, Unit)
    conv = _convolution(layer, ops)
    return lambda x: ops.convolve(x, conv)


def _mixed(block: Mixed, ops: Operations) -> Step:
    b1a, b2a, b3a = (_step(layer, ops) for layer in (block.b1a, block.b2a, block.b3a))
    last = [_convolution(unit, ops) for unit in (block.b0, block.b1b, block.b2b, block.b3b)]
    return lambda x: ops.joined([x, b1a(x), b2a(x), b3a(x)], last)


def _pool(layer: MaxPool) -> Pool:
    (steps, *size), (step, *stride) = layer.kernel, layer.stride
    return Pool((size[0], size[1], steps), (stride[0], stride[1], step))


def _convolution(unit: Unit, ops: Operations) -> Convolution:
    conv = nn.utils.fuse_conv_bn_eval(unit.conv3d, unit.bn)
    assert conv.bias is not None
    weight = channels_last(ops.placed(conv.weight).permute(0, 1, 3, 4, 2))
    padding = [size // 2 for size in conv.kernel_size]
    return Convolution(weight, ops.placed(conv.bias), conv.stride, padding, time_axis=3)
