"""ViViT-B (Arnab et al., 2021) and V-JEPA 2 ViT-L (Assran et al., 2025), from transformers."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from featbank.backbones.base import Backbone, State
from featbank.errors import FeatbankError
from featbank.geometry import Geometry

TUBELET = (2, 16, 16)
VIVIT_TOKENS = (16, 14, 14)  # of the Kinetics checkpoint
VIVIT_POSITIONS = "embeddings.position_embeddings"
VIVIT_RENAMES = {
    "encoder.layer.": "layers.",
    "attention.query": "q_proj",
    "attention.key": "k_proj",
    "attention.value": "v_proj",
    "attention.output.dense": "attention.o_proj",
    "intermediate.dense": "mlp.fc1",
    "output.dense": "mlp.fc2",
}


class VideoTransformer(Backbone):
    """The map is the tubelets' tokens, laid out as they lie in the volume."""

    net: Any

    def __init__(self, geometry: Geometry) -> None:
        super().__init__()
        sides = geometry.frames, geometry.height, geometry.width
        self.tokens = tuple(side // step for side, step in zip(sides, TUBELET, strict=True))

    def forward(self, x: Tensor) -> Tensor:
        tokens: Tensor = self.net(x.transpose(1, 2)).last_hidden_state
        steps, down, across = self.tokens
        return tokens[:, -steps * down * across :].mT.view(len(x), -1, *self.tokens)


class ViViT(VideoTransformer):
    def __init__(self, geometry: Geometry) -> None:
        super().__init__(geometry)
        library, size = _transformers(), [geometry.height, geometry.width]
        config = library.VivitConfig(num_frames=geometry.frames, image_size=size)
        self.net = library.VivitModel(config, add_pooling_layer=False)
        torch.nn.init.trunc_normal_(self.net.get_parameter(VIVIT_POSITIONS), std=0.02)

    def adapt(self, checkpoint: State) -> State:
        state = {}
        for key, values in checkpoint.items():
            key = key.removeprefix("vivit.")
            for theirs, ours in VIVIT_RENAMES.items():
                key = key.replace(theirs, ours)
            if not key.startswith(("classifier.", "pooler.")):
                state[f"net.{key}"] = self._resized(values) if key == VIVIT_POSITIONS else values
        return state

    def _resized(self, positions: Tensor) -> Tensor:
        """The checkpoint's position encodings, stretched to our number of tubelets."""
        if positions.shape[1] != 1 + torch.Size(VIVIT_TOKENS).numel():
            return positions
        grid = positions[:, 1:].mT.unflatten(2, VIVIT_TOKENS)
        grid = F.interpolate(grid, self.tokens, mode="trilinear")
        return torch.cat([positions[:, :1], grid.flatten(2).mT], dim=1)


class VJEPA2(VideoTransformer):
    def __init__(self, geometry: Geometry) -> None:
        super().__init__(geometry)
        library = _transformers()
        config = library.VJEPA2Config(frames_per_clip=geometry.frames, crop_size=geometry.height)
        self.net = library.VJEPA2Model(config).encoder

    def adapt(self, checkpoint: State) -> State:
        kept = ((k, values) for k, values in checkpoint.items() if not k.startswith("predictor."))
        return {f"net.{key.removeprefix('encoder.')}": values for key, values in kept}


def _transformers() -> Any:
    try:
        import transformers
    except ImportError:
        raise FeatbankError(
            "This backbone needs the transformers library: pip install 'transformers>=5.27'."
        ) from None
    return transformers
