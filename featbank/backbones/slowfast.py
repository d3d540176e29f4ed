"""SlowFast-R50 (Feichtenhofer et al., 2019). Layers have the names of PyTorchVideo's checkpoint."""

import re
from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from featbank.backbones.base import Backbone, State

SPEED_RATIO, WIDTH_RATIO = 4, 8  # the fast pathway has this many times the frames, and less width
DEPTHS = (3, 4, 6, 3)
SLOW_TAPS = (1, 1, 3, 3)  # over time, in each stage; the fast pathway always has 3


def _conv(
    inputs: int, outputs: int, taps: int, size: int, stride: int = 1, skip: int = 1
) -> nn.Conv3d:
    kernel, padding = (taps, size, size), (taps // 2, size // 2, size // 2)
    conv = nn.Conv3d(inputs, outputs, kernel, (skip, stride, stride), padding, bias=False)
    nn.init.kaiming_normal_(conv.weight, mode="fan_out")
    return conv


def _named(**layers: nn.Module) -> nn.Sequential:
    sequence = nn.Sequential()
    for name, layer in layers.items():
        sequence.add_module(name, layer)
    return sequence


def _stem(width: int, taps: int) -> nn.Module:
    return _named(
        conv=_conv(3, width, taps, size=7, stride=2),
        norm=nn.BatchNorm3d(width),
        relu=nn.ReLU(inplace=True),
        pool=nn.MaxPool3d((1, 3, 3), (1, 2, 2), (0, 1, 1)),
    )


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, inner: int, taps: int, stride: int) -> None:
        super().__init__()
        outputs = 4 * inner
        projects = inputs != outputs
        self.branch1_conv = _conv(inputs, outputs, 1, 1, stride) if projects else nn.Identity()
        self.branch1_norm = nn.BatchNorm3d(outputs) if projects else nn.Identity()
        self.branch2 = _named(
            conv_a=_conv(inputs, inner, taps, size=1),
            norm_a=nn.BatchNorm3d(inner),
            relu_a=nn.ReLU(inplace=True),
            conv_b=_conv(inner, inner, 1, size=3, stride=stride),
            norm_b=nn.BatchNorm3d(inner),
            relu_b=nn.ReLU(inplace=True),
            conv_c=_conv(inner, outputs, 1, size=1),
            norm_c=nn.BatchNorm3d(outputs),
        )

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.branch1_norm(self.branch1_conv(x)) + self.branch2(x))


def _stage(inputs: int, inner: int, depth: int, taps: int, stride: int) -> nn.Module:
    rest = (Bottleneck(4 * inner, inner, taps, 1) for _ in range(depth - 1))
    return _named(res_blocks=nn.Sequential(Bottleneck(inputs, inner, taps, stride), *rest))


class Pathways(nn.Module):
    """A stage of each pathway. Then, unless it is the last, the fast one feeds the slow."""

    def __init__(self, slow: nn.Module, fast: nn.Module, fast_width: int | None) -> None:
        super().__init__()
        self.multipathway_blocks = nn.ModuleList([slow, fast])
        self.multipathway_fusion = None
        if fast_width:
            self.multipathway_fusion = _named(
                conv_fast_to_slow=_conv(fast_width, 2 * fast_width, 7, 1, skip=SPEED_RATIO),
                norm=nn.BatchNorm3d(2 * fast_width),
                relu=nn.ReLU(inplace=True),
            )

    def forward(self, slow: Tensor, fast: Tensor) -> tuple[Tensor, Tensor]:
        slow, fast = self.multipathway_blocks[0](slow), self.multipathway_blocks[1](fast)
        if self.multipathway_fusion is not None:
            slow = torch.cat([slow, self.multipathway_fusion(fast)], dim=1)
        return slow, fast


class SlowFast(Backbone):
    def __init__(self) -> None:
        super().__init__()
        width = 64
        thin = width // WIDTH_RATIO
        self.blocks = nn.ModuleList([Pathways(_stem(width, 1), _stem(thin, 5), thin)])
        for index, (depth, taps) in enumerate(zip(DEPTHS, SLOW_TAPS, strict=True)):
            inner, stride = 64 * 2**index, 2 if index else 1
            slow = _stage(width + 2 * thin, inner, depth, taps, stride)
            fast = _stage(thin, inner // WIDTH_RATIO, depth, 3, stride)
            width, thin = 4 * inner, 4 * inner // WIDTH_RATIO
            self.blocks.append(Pathways(slow, fast, thin if index < len(DEPTHS) - 1 else None))

    def forward(self, x: Tensor) -> Tensor:
        frames = x.shape[2]
        slow, fast = x[:, :, torch.linspace(0, frames - 1, frames // SPEED_RATIO).long()], x
        for block in self.blocks:
            slow, fast = block(slow, fast)
        return torch.cat([slow, fast.unflatten(2, (-1, SPEED_RATIO)).mean(3)], dim=1)

    def convolutional_parts(self) -> Iterable[nn.Module]:
        named = self.named_modules()
        return [part for name, part in named if re.search(r"way_(blocks\.\d|fusion)$", name)]

    def adapt(self, checkpoint: State) -> State:
        return {k: values for k, values in checkpoint.items() if not k.startswith("blocks.6.")}
