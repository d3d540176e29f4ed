"""R3D-18 and R(2+1)D-18 (Tran et al., 2018), from torchvision."""

import re
from collections.abc import Iterable

from torch import Tensor, nn
from torchvision.models.video import r2plus1d_18, r3d_18

from featbank.backbones.base import Backbone, Mapper, State
from featbank.backbones.fast.layers import channels_last
from featbank.backbones.fast.operations import Operations
from featbank.backbones.fast.stem import NO_POOL, with_shared_stem
from featbank.backbones.fast.tracing import rewritten
from featbank.geometry import Geometry

FROM_RESNET = (
    (r"^conv1\.", "stem.0."),
    (r"^bn1\.", "stem.1."),
    (r"\.conv(\d)\.", r".conv\1.0."),
    (r"\.bn(\d)\.", r".conv\1.1."),
)


class VideoResNet(Backbone):
    values_per_pixel = 16

    def __init__(self, upstream: nn.Module) -> None:
        super().__init__()
        for name, layer in upstream.named_children():
            if name not in ("avgpool", "fc"):
                self.add_module(name, layer)

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.children():
            x = layer(x)
        return x

    def adapt(self, checkpoint: State) -> State:
        """Takes torchvision's checkpoint, or a ResNet-18 to inflate."""
        state = {key: values for key, values in checkpoint.items() if not key.startswith("fc.")}
        return dict(map(_inflate, state.items())) if "conv1.weight" in state else state

    def convolutional_parts(self) -> Iterable[nn.Module]:
        return self.children()


class R3D(VideoResNet):
    def __init__(self) -> None:
        super().__init__(r3d_18())

    def fast(self, geometry: Geometry, ops: Operations) -> Mapper:
        first, *stages = self.children()
        conv, norm, _ = first.children()
        rest = rewritten(nn.Sequential(*stages), ops)

        def body(x: Tensor) -> Tensor:
            maps: Tensor = rest(channels_last(x.permute(0, 4, 3, 1, 2)))
            return maps

        return with_shared_stem(conv, norm, NO_POOL, body, geometry, ops)


def r2plus1d() -> Backbone:
    return VideoResNet(r2plus1d_18())


def r3d_softplus() -> Backbone:
    """R3D as Men et al. (2024) have it, with Softplus for every ReLU."""
    network = VideoResNet(r3d_18())
    for name, layer in list(network.named_modules()):
        if isinstance(layer, nn.ReLU):
            network.set_submodule(name, nn.Softplus())
    return network


def _inflate(item: tuple[str, Tensor]) -> tuple[str, Tensor]:
    """Spread a 2D kernel evenly over time, so that a still video gives the 2D response."""
    key, values = item
    for pattern, replacement in FROM_RESNET:
        key = re.sub(pattern, replacement, key)
    if values.ndim == 4:
        taps = 1 if values.shape[-1] == 1 else 3
        values = values.unsqueeze(2).repeat(1, 1, taps, 1, 1) / taps
    return key, values
