"""Backbones that see one frame at a time, from timm."""

import copy
from typing import Any

import timm
from torch import Tensor, nn
from torch.fx.experimental.optimization import fuse

from featbank.backbones.base import Backbone, State


class FrameBackbone(Backbone):
    def __init__(self, model: str, **options: Any) -> None:
        super().__init__()
        self.net: Any = timm.create_model(model, num_classes=0, global_pool="", **options)

    def forward(self, x: Tensor) -> Tensor:
        maps = self.maps(x.transpose(1, 2).flatten(0, 1))
        return maps.view(len(x), -1, *maps.shape[1:]).transpose(1, 2)

    def maps(self, frames: Tensor) -> Tensor:
        """(N, 3, H, W) to (N, C, H', W')."""
        maps: Tensor = self.net(frames)
        return maps

    def adapt(self, checkpoint: State) -> State:
        classifier = f"{self.net.pretrained_cfg['classifier']}."
        return {f"net.{k}": v for k, v in checkpoint.items() if not k.startswith(classifier)}


class ConvNet(FrameBackbone):
    def folded(self) -> nn.Module:
        folded = copy.deepcopy(self)
        folded.net = fuse(folded.net, inplace=True)
        return folded


class VisionTransformer(FrameBackbone):
    def maps(self, frames: Tensor) -> Tensor:
        """The patch tokens, laid out as they lie in the picture."""
        tokens = super().maps(frames)[:, self.net.num_prefix_tokens :]
        down, across = self.net.patch_embed.dynamic_feat_size(frames.shape[2:])
        return tokens.mT.view(len(frames), -1, down, across)


def resnet18() -> Backbone:
    return ConvNet("resnet18")


def dinov2() -> Backbone:
    return VisionTransformer("vit_small_patch14_dinov2", dynamic_img_size=True)
