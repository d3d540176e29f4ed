"""The layers and losses that objectives put on top of a backbone."""

import math
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional as F

from featbank.backbones.loading import tuned_part
from featbank.backbones.weights import Weights
from featbank.tuning.objectives import Objective


@dataclass(frozen=True, kw_only=True)
class Wanted:
    """The right answers for a batch."""

    gestures: Tensor  # (B,)
    frames: Tensor  # (B, F, H, W, 3) in [0, 1]: those that follow each volume
    label_smoothing: float


class Readout(nn.Module):
    """Maps feature maps (B, C, T, H, W) to an answer."""

    def measure(self, answer: Tensor, wanted: Wanted) -> dict[str, Tensor]:
        """`loss`, and whatever else the curves should show, as means over the batch."""
        raise NotImplementedError

    def illustrate(self, answer: Tensor, wanted: Wanted, path: Path) -> None:
        """Save a picture of some answers, if they are something to look at."""


class Classifier(Readout):
    """Answers with a logit for each gesture."""

    def measure(self, answer: Tensor, wanted: Wanted) -> dict[str, Tensor]:
        loss = F.cross_entropy(answer, wanted.gestures, label_smoothing=wanted.label_smoothing)
        return {
            "loss": loss,
            "accuracy": 100 * (answer.argmax(1) == wanted.gestures).float().mean(),
        }


class LinearClassifier(Classifier):
    def __init__(self, width: int, gestures: int) -> None:
        super().__init__()
        self.linear = nn.Linear(width, gestures)

    def forward(self, maps: Tensor) -> Tensor:
        logits: Tensor = self.linear(maps.mean((2, 3, 4)))
        return logits


class FrameDecoder(Readout):
    """Six transposed convolutions, from the pooled embedding to a frame.

    The first makes a small map, 7×7 for a frame of 224×224, and each further one doubles it.
    """

    WIDTHS = (256, 128, 64, 32, 16, 3)
    SHOWN = 6

    def __init__(self, width: int, frame_height: int, frame_width: int) -> None:
        super().__init__()
        self.size = frame_height, frame_width
        first = math.ceil(frame_height / 32), math.ceil(frame_width / 32)
        self.layers = nn.Sequential(nn.ConvTranspose2d(width, self.WIDTHS[0], first))
        for inputs, outputs in pairwise(self.WIDTHS):
            doubling = nn.ConvTranspose2d(inputs, outputs, kernel_size=4, stride=2, padding=1)
            self.layers.extend([nn.ReLU(), nn.BatchNorm2d(inputs), doubling])

    def forward(self, maps: Tensor) -> Tensor:
        frames: Tensor = self.layers(maps.mean((2, 3, 4))[:, :, None, None]).float().sigmoid()
        return frames[:, :, : self.size[0], : self.size[1]].movedim(1, -1)

    def measure(self, answer: Tensor, wanted: Wanted) -> dict[str, Tensor]:
        return {"loss": F.mse_loss(answer, wanted.frames[:, 0])}

    def illustrate(self, answer: Tensor, wanted: Wanted, path: Path) -> None:
        """True frames on the left, predicted ones on the right."""
        pairs = torch.cat([wanted.frames[:, 0], answer], dim=2)[: self.SHOWN].flatten(0, 1)
        Image.fromarray((255 * pairs).round().byte().cpu().numpy()).save(path)


def load_readout(weights: Weights, objective: Objective) -> Readout:
    """The layers that were trained on top of tuned weights."""
    history = weights.history
    assert history is not None
    readout = objective.readout(history.map_shape, history.spec.geometry, len(history.gestures))
    readout.load_state_dict(tuned_part(weights, "readout"))
    return readout.eval()
