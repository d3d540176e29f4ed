"""A backbone with its readout, and one step of training."""

from typing import Any

import torch
from torch import Tensor, nn

from featbank.augmentation import augment
from featbank.backbones.base import Backbone
from featbank.backbones.fast.layers import channels_last, lay_channels_last
from featbank.bank import SetSpec
from featbank.tuning.feeding import Batch
from featbank.tuning.objectives import Objective
from featbank.tuning.readouts import Wanted
from featbank.tuning.recipes import Recipe

OPTIMISERS = {"adamw": torch.optim.AdamW, "sgd": torch.optim.SGD}


class Network(nn.Module):
    """From uint8 frames to an objective's answer, in mixed precision on a GPU."""

    def __init__(
        self,
        backbone: Backbone,
        spec: SetSpec,
        objective: Objective,
        gestures: int,
        device: torch.device,
    ) -> None:
        super().__init__()
        geometry, self.device = spec.geometry, device
        self.frames, self.backbone = geometry.frames, backbone.to(device).eval()
        with torch.no_grad():
            blank = torch.zeros(1, 3, self.frames, geometry.height, geometry.width, device=device)
            self.map_shape = tuple(backbone(blank).shape[1:])
        self.readout = objective.readout(self.map_shape, geometry, gestures).to(device)
        lay_channels_last(self.backbone)
        self._mean, self._std = (torch.tensor(v, device=device) for v in (spec.mean, spec.std))
        self.low_precision = None
        if device.type == "cuda":
            native = torch.cuda.is_bf16_supported(including_emulation=False)
            self.low_precision = torch.bfloat16 if native else torch.float16

    def forward(
        self, batch: Batch, *, change: int | None = None, label_smoothing: float = 0
    ) -> tuple[Tensor, Wanted]:
        """The answer, beside the right one. `change` seeds an augmentation."""
        frames, gestures = (part.to(self.device, non_blocking=True) for part in batch)
        clips = frames / 255 if change is None else augment(frames / 255, change)
        volumes = channels_last(((clips[:, : self.frames] - self._mean) / self._std).movedim(-1, 1))
        with torch.autocast(self.device.type, self.low_precision, bool(self.low_precision)):
            answer = self.readout(self.backbone(volumes))
        following = clips[:, self.frames :]
        wanted = Wanted(gestures=gestures, frames=following, label_smoothing=label_smoothing)
        return answer.float(), wanted


class Learner:
    def __init__(self, network: Network, recipe: Recipe) -> None:
        self.network, self.recipe = network, recipe
        groups = [{"params": part.parameters()} for part in (network.backbone, network.readout)]
        kind = OPTIMISERS[recipe.optimiser]
        self._optimiser = kind(groups, weight_decay=recipe.weight_decay, fused=True)
        self._scaler = torch.GradScaler("cuda", enabled=network.low_precision == torch.float16)
        self._frozen: bool | None = None

    def step(self, batch: Batch, rates: tuple[float, float], seed: int) -> dict[str, Tensor]:
        """`rates` are the backbone's and the readout's. `seed` decides all that is random."""
        frozen = rates[0] == 0
        if not self.network.training or self._frozen != frozen:
            self._frozen = frozen
            self.network.train().backbone.requires_grad_(not frozen).train(not frozen)
        for group, rate in zip(self._optimiser.param_groups, rates, strict=True):
            group["lr"] = rate
        torch.manual_seed(seed)
        change = seed if self.recipe.augment else None
        answered = self.network(batch, change=change, label_smoothing=self.recipe.label_smoothing)
        measures = self.network.readout.measure(*answered)
        self._optimiser.zero_grad()
        self._scaler.scale(measures["loss"]).backward()
        self._scaler.step(self._optimiser)
        self._scaler.update()
        return {name: value.detach() for name, value in measures.items()}

    def state_dict(self) -> dict[str, Any]:
        return {name: part.state_dict() for name, part in self._parts().items()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, part in self._parts().items():
            if state[name]:  # the scaler's is empty on a device that needs none
                part.load_state_dict(state[name])

    def _parts(self) -> dict[str, Any]:
        return {"network": self.network, "optimiser": self._optimiser, "scaler": self._scaler}
