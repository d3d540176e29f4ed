"""Backbones that see one frame at a time, from timm."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import timm
from timm.layers.norm_act import BatchNormAct2d
from torch import Tensor, nn

from featbank.backbones import GENTLE_RATE
from featbank.backbones.architecture import Architecture
from featbank.backbones.base import Backbone, Mapper, State
from featbank.backbones.fast.layers import Pool
from featbank.backbones.fast.operations import Operations
from featbank.backbones.fast.stem import with_shared_stem
from featbank.backbones.fast.tracing import rewritten, trace
from featbank.backbones.weights import Pretrained, on_hub
from featbank.errors import FeatbankError, nearest
from featbank.geometry import Geometry


class FrameBackbone(Backbone):
    def __init__(self, model: str, **options: Any) -> None:
        super().__init__()
        self.net: Any = timm.create_model(model, num_classes=0, **options)

    def forward(self, x: Tensor) -> Tensor:
        maps = self.maps(x.transpose(1, 2).flatten(0, 1))
        return maps.view(len(x), -1, *maps.shape[1:]).transpose(1, 2)

    def maps(self, frames: Tensor) -> Tensor:
        """(N, 3, H, W) to (N, C, H', W')."""
        maps: Tensor = self.net.forward_features(frames)
        if maps.ndim == 3:  # a transformer's tokens: lay out those of the patches
            patch = self.net.patch_embed.patch_size
            down, across = frames.shape[2] // patch[0], frames.shape[3] // patch[1]
            return maps[:, -down * across :].mT.view(len(frames), -1, down, across)
        return maps.movedim(-1, 1) if getattr(self.net, "output_fmt", "") == "NHWC" else maps

    def adapt(self, checkpoint: State) -> State:
        classifier = self.net.pretrained_cfg["classifier"]
        names = [classifier] if isinstance(classifier, str) else classifier
        dropped = tuple(f"{name}." for name in (*names, "AuxLogits"))
        return {f"net.{k}": v for k, v in checkpoint.items() if not k.startswith(dropped)}

    def convolutional_parts(self) -> Iterable[nn.Module]:
        """Those with a BatchNorm to fold."""
        for name, layer in list(self.net.named_modules()):
            if type(layer) is BatchNormAct2d:  # timm's joins what must be apart
                norm = nn.BatchNorm2d(
                    layer.num_features, layer.eps, device=layer.weight.device
                ).eval()
                norm.load_state_dict(layer.state_dict(), strict=False)
                self.net.set_submodule(name, nn.Sequential(norm, layer.act))
        for part in self.net.children():
            if any(isinstance(m, nn.BatchNorm2d) for m in part.modules() if m is not part):
                with suppress(Exception):  # such as a branch on a shape: that part stays as it is
                    trace(part)
                    yield part


class ResNet(FrameBackbone):
    def fast(self, geometry: Geometry, ops: Operations) -> Mapper:
        net, pool = self.net, Pool((3, 3, 1), (2, 2, 1), centred=True)
        rest = rewritten(nn.Sequential(net.layer1, net.layer2, net.layer3, net.layer4), ops)

        def body(x: Tensor) -> Tensor:
            maps: Tensor = rest(x.squeeze(3).movedim(-1, 1))
            return maps.unsqueeze(2)

        return with_shared_stem(net.conv1, net.bn1, pool, body, geometry, ops)


class ThreeStageResNet(ResNet):
    """Without the last stage, which knows more of ImageNet's objects and less of where they are."""

    def __init__(self, model: str) -> None:
        super().__init__(model)
        self.net.layer4 = nn.Identity()

    def adapt(self, checkpoint: State) -> State:
        kept = {k: v for k, v in checkpoint.items() if not k.startswith("layer4.")}
        return super().adapt(kept)


def dinov2() -> Backbone:
    return FrameBackbone("vit_small_patch14_dinov2", dynamic_img_size=True)


def describe_timm(model: str) -> Architecture:
    """A model as timm's own registry describes it."""
    try:
        config = timm.get_pretrained_cfg(model)
    except RuntimeError:  # the tag after the dot is unknown
        config = None
    if config is None:
        suggestion = nearest(model, timm.list_models(include_tags="." in model))
        raise FeatbankError(f"timm has no model '{model}'.{suggestion}")
    normalisation, size = (tuple(config.mean), tuple(config.std)), config.input_size[1]
    hub = config.hf_hub_id
    return Architecture(
        builder="featbank.backbones.frame:FrameBackbone",
        arguments=(model,),
        frames=1,
        size=size,
        only_size=config.fixed_input_size,
        normalisation=normalisation,
        pretrained={"pretrained": Pretrained(on_hub(hub), None, normalisation)} if hub else {},
        learning_rate=GENTLE_RATE,
    )
