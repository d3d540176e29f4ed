"""Training one head on one fold."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from heads.examples import Examples
from heads.models.base import Head
from heads.projection import Projection
from heads.recipes import Recipe


class Model(nn.Module):
    """A head with its projection. It knows only the gestures that it had labels for."""

    def __init__(self, projection: Projection, head: Head, gestures: Sequence[str]) -> None:
        super().__init__()
        self.projection, self.head, self.gestures = projection, head, tuple(gestures)

    @torch.inference_mode()
    def probabilities(self, rows: Tensor, gestures: Sequence[str]) -> Tensor:
        """One video's rows (T, D) to (T, gestures), with 0 for a gesture that it never saw."""
        known: Tensor = self.head(self.projection(rows)[None])[0].softmax(-1)
        result = known.new_zeros(len(rows), len(gestures))
        result[:, [gestures.index(gesture) for gesture in self.gestures]] = known
        return result


def fit(examples: Examples, head_type: type[Head], look_ahead: int, recipe: Recipe) -> Model:
    """Draws on torch's global random state."""
    device, width, batch = examples.rows.device, examples.rows.shape[-1], recipe.batch
    head = head_type(feature_dim=width, num_gestures=len(examples.gestures), look_ahead=look_ahead)
    head.to(device).train()
    offsets = torch.arange(-head.look_back, head.look_ahead + 1, device=device)
    looks = examples.looks()
    optimiser = torch.optim.AdamW(
        head.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, recipe.learning_rate, total_steps=recipe.steps, cycle_momentum=False
    )
    for _ in range(recipe.steps):
        centres = examples.labelled[torch.randint(len(examples.labelled), (batch,), device=device)]
        # Each clip takes on a new look, drawn from the spread of those seen, and loses some features.
        look = torch.randn(batch, 1, len(looks), device=device) @ looks / len(looks) ** 0.5
        kept = F.dropout(torch.ones_like(look), recipe.dropout)
        logits = head.training_logits((examples.windows(centres, offsets) + look) * kept)[:, 0]
        targets = examples.targets[centres]
        loss = F.cross_entropy(logits, targets, label_smoothing=recipe.label_smoothing)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return Model(examples.projection, head, examples.gestures).eval()
