"""Backbones that see one frame at a time, from timm."""

import copy
from typing import Any

import timm
from torch import Tensor, nn
from torch.fx.experimental.optimization import fuse

from featbank.backbones import GENTLE_RATE
from featbank.backbones.architecture import Architecture
from featbank.backbones.base import Backbone, State
from featbank.backbones.weights import Pretrained, on_hub
from featbank.errors import FeatbankError, nearest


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


class ResNet(FrameBackbone):
    def __init__(self, model: str) -> None:
        super().__init__(model, global_pool="")

    def maps(self, frames: Tensor) -> Tensor:
        maps: Tensor = self.net(frames)
        return maps

    def folded(self) -> nn.Module:
        folded = copy.deepcopy(self)
        folded.net = fuse(folded.net, inplace=True)
        return folded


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
