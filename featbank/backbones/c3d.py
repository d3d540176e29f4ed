"""The eight convolutions of C3D (Tran et al., 2015).

Its dense layers fit one input size only, so the map is pooled like any other backbone's.
"""

from collections.abc import Iterable

from torch import Tensor, nn
from torch.nn import functional as F

from featbank.backbones.base import Backbone

STAGES = ((64,), (128,), (256, 256), (512, 512), (512, 512))


class C3D(Backbone):
    values_per_pixel = 64

    def __init__(self) -> None:
        super().__init__()
        self.stages, inputs = nn.ModuleList(), 3
        for widths in STAGES:
            stage = nn.Sequential()
            for outputs in widths:
                conv = nn.Conv3d(inputs, outputs, kernel_size=3, padding=1)
                nn.init.kaiming_normal_(conv.weight)
                stage.extend([conv, nn.ReLU(inplace=True)])
                inputs = outputs
            self.stages.append(stage)

    def forward(self, x: Tensor) -> Tensor:
        for index, stage in enumerate(self.stages):
            if index:  # the first pool spares time
                steps = 1 if index == 1 else min(2, x.shape[2])
                x = F.max_pool3d(x, (steps, 2, 2))
            x = stage(x)
        return x

    def convolutional_parts(self) -> Iterable[nn.Module]:
        return self.stages
