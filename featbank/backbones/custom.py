"""A user's own network, named as 'module:function'."""

import hashlib
from functools import cache

import torch
from torch import Tensor, nn

from featbank.backbones.architecture import IMAGENET, Architecture
from featbank.backbones.base import Backbone, State
from featbank.devices import is_out_of_memory, seeded
from featbank.errors import FeatbankError
from featbank.plugins import load_plugin, source_hash


class Custom(Backbone):
    """The network takes (B, 3, T, H, W), and gives maps (B, C, T', H', W') or rows (B, C)."""

    is_reentrant = False  # it may keep what a hook caught

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name, self.net = name, load_plugin("backbone", name, {})()
        if not isinstance(self.net, nn.Module):
            raise FeatbankError(f"The backbone '{name}' must give a torch.nn.Module when called.")

    def forward(self, x: Tensor) -> Tensor:
        try:
            maps: Tensor = self.net(x)
        except RuntimeError as error:
            if is_out_of_memory(error):
                raise
            raise FeatbankError(
                f"The backbone '{self.name}' failed on volumes of shape {tuple(x.shape)}: {error}. "
                "Check --frames and --size."
            ) from error
        if maps.ndim not in (2, 5):
            raise FeatbankError(
                f"The backbone '{self.name}' gave the shape {tuple(maps.shape)}. "
                "It must give (B, C, T, H, W) or (B, C)."
            )
        return maps if maps.ndim == 5 else maps[:, :, None, None, None]

    def adapt(self, checkpoint: State) -> State:
        return {f"net.{key}": values for key, values in checkpoint.items()}


@cache
def describe_custom(name: str) -> Architecture:
    """The network may state its `frames`, `size`, `mean` and `std` as attributes."""
    with seeded("random weights"):
        net = Custom(name).net
    hashed = hashlib.sha256(f"{net!r} {source_hash(name)}".encode())
    for values in net.state_dict().values():
        hashed.update(values.cpu().contiguous().view(-1).view(torch.uint8).numpy().data)
    mean, std = getattr(net, "mean", IMAGENET[0]), getattr(net, "std", IMAGENET[1])
    return Architecture(
        builder="featbank.backbones.custom:Custom",
        arguments=(name,),
        frames=getattr(net, "frames", 8),
        size=getattr(net, "size", 224),
        normalisation=(tuple(map(float, mean)), tuple(map(float, std))),
        own_weights=hashed.hexdigest(),
    )
