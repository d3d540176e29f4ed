"""Training one head on one fold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from featbank.errors import FeatbankError
from featbank.timeline import Segment
from heads.features import Features
from heads.models.base import Head
from heads.projection import Projection, fit_projection
from heads.recipes import Recipe

UNLABELLED = -1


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


@dataclass(frozen=True)
class Examples:
    """A fold's training videos, projected and laid end to end."""

    rows: Tensor  # (views, N, width)
    targets: Tensor  # (N,)
    first: Tensor  # (N,): where each row's video starts
    last: Tensor


def fit(
    features: Features,
    labels: Mapping[str, Sequence[Segment]],
    head_type: type[Head],
    look_ahead: int,
    recipe: Recipe,
) -> Model:
    """Train on the videos in `labels`, drawing on torch's global random state."""
    gestures = sorted({segment.label for segments in labels.values() for segment in segments})
    projection = fit_projection(features, list(labels))
    examples = _examples(features, labels, gestures, projection)
    width = examples.rows.shape[-1]
    head = head_type(feature_dim=width, num_gestures=len(gestures), look_ahead=look_ahead)
    _optimise(head.to(features.device), examples, recipe)
    return Model(projection, head, gestures).eval()


def _examples(
    features: Features,
    labels: Mapping[str, Sequence[Segment]],
    gestures: list[str],
    projection: Projection,
) -> Examples:
    index = {None: UNLABELLED} | {gesture: number for number, gesture in enumerate(gestures)}
    timelines = [features.stored.videos[video].timeline for video in labels]
    targets = [
        index[label]
        for timeline, segments in zip(timelines, labels.values(), strict=True)
        for label in timeline.labels(segments)
    ]
    if max(targets) == UNLABELLED:
        raise FeatbankError("No training label is long enough to hold a sample. Raise --fps.")
    lengths = torch.tensor([timeline.count for timeline in timelines])
    ends = lengths.cumsum(0)
    views = [
        torch.cat([projection(features.read(video, view)) for video in labels])
        for view in features.views
    ]
    return Examples(
        rows=torch.stack(views),
        targets=torch.tensor(targets, device=features.device),
        first=(ends - lengths).repeat_interleave(lengths).to(features.device),
        last=(ends - 1).repeat_interleave(lengths).to(features.device),
    )


def _optimise(head: Head, examples: Examples, recipe: Recipe) -> None:
    device = examples.rows.device
    labelled = (examples.targets != UNLABELLED).nonzero()
    offsets = torch.arange(-head.look_back, head.look_ahead + 1, device=device)
    optimiser = torch.optim.AdamW(
        head.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, recipe.learning_rate, total_steps=recipe.steps, cycle_momentum=False
    )
    head.train()
    for _ in range(recipe.steps):
        centres = labelled[torch.randint(len(labelled), (recipe.batch,), device=device)]
        places = (centres + offsets).clamp(examples.first[centres], examples.last[centres])
        views = torch.randint(len(examples.rows), (recipe.batch, 1), device=device)
        clips = examples.rows[views, places]
        logits = head.training_logits(F.dropout(clips, recipe.dropout))
        loss = F.cross_entropy(logits[:, 0], examples.targets[centres[:, 0]], label_smoothing=0.1)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
