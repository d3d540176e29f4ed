"""A fold's training videos, projected and laid end to end."""

from collections.abc import Sequence
from itertools import repeat

import torch
from torch import Tensor, nn

from featbank.bank import FeatureSet
from featbank.clips import clip_ends
from featbank.errors import FeatbankError
from featbank.splits import Labels
from heads.features import Features
from heads.projection import RunningMean, fit_projection

UNLABELLED = -1
HONEST, BY_HEART = 0.75, 0.95  # accuracies of a backbone on its own training videos


class Examples:
    """Every view of the videos in `labels`. A place is the number of a row among them all."""

    def __init__(self, sets: Sequence[Features], labels: Labels) -> None:
        self.labels, self.device = labels, sets[0].device
        self.gestures = sorted({segment.label for found in labels.values() for segment in found})
        numbers = {None: UNLABELLED} | {name: n for n, name in enumerate(self.gestures)}
        self._timelines = {video: sets[0].stored.videos[video].timeline for video in labels}
        targets = [numbers[name] for v in labels for name in self._timelines[v].labels(labels[v])]
        self.targets = torch.tensor(targets, device=self.device)
        if not (self.targets != UNLABELLED).any():
            raise FeatbankError("No training label is long enough to hold a sample.")
        self.memorised = [self._memorised(features.stored) for features in sets]
        self._lengths = [timeline.count for timeline in self._timelines.values()]
        lengths = torch.tensor(self._lengths, device=self.device)
        self.video = torch.repeat_interleave(lengths)  # of each place
        self.last = lengths.cumsum(0) - 1  # the place, for each video
        self.first = self.last + 1 - lengths
        self.projections = [fit_projection(f, list(labels)) for f in sets if f.reads == "all"]
        projections = self.projections or repeat(nn.Identity())
        self.rows = [  # (views, places, width) for each set
            torch.stack([torch.cat([project(f.read(v, k)) for v in labels]) for k in f.views])
            for f, project in zip(sets, projections, strict=False)
        ]

    @property
    def width(self) -> int:
        return sum(rows.shape[-1] for rows in self.rows)

    def inside(self, places: Tensor, centres: Tensor) -> Tensor:
        """The places (B, T), each moved into the video of its centre."""
        return places.clamp(self.first[self.video[centres]], self.last[self.video[centres]])

    def labelled(self, without: Sequence[str] = ()) -> Tensor:
        """The places that have a label, but for those in some videos."""
        is_kept = torch.tensor([v not in without for v in self.labels], device=self.device)
        return ((self.targets != UNLABELLED) & is_kept[self.video]).nonzero()[:, 0]

    def clip_ends(self) -> Tensor:
        """The last place of each of the papers' clips."""
        starts = zip(self._timelines.items(), self.first.tolist(), strict=True)
        ends = [k + end for (v, t), k in starts for s in self.labels[v] for end in clip_ends(t, s)]
        if not ends:
            raise FeatbankError("No training label is long enough to hold a clip of 3 s.")
        return torch.tensor(ends, device=self.device)

    def means(self, rows: Tensor, *, whole: bool) -> Tensor:
        """For each of a set's rows, its video's mean: up to that row, or over the `whole`."""
        videos = rows.split(self._lengths, dim=1)
        found = (
            v.mean(1, keepdim=True).expand_as(v) if whole else RunningMean()(v) for v in videos
        )
        return torch.cat(list(found), dim=1)

    def _memorised(self, stored: FeatureSet) -> float:
        """From 0 to 1: how far a set's backbone has learned these videos' labels by heart."""
        if not (stored.exposure.labels and stored.gestures):
            return float(bool(stored.exposure.labels))
        right = [
            stored.gestures[guess] == label
            for video, timeline in self._timelines.items()
            for guess, label in zip(
                stored.logits(video).argmax(1), timeline.labels(self.labels[video]), strict=True
            )
            if label is not None
        ]
        return min(max((sum(right) / len(right) - HONEST) / (BY_HEART - HONEST), 0), 1)
