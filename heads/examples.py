"""A fold's training videos, ready to draw clips from."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from featbank.clips import clip_ends
from featbank.errors import FeatbankError
from featbank.timeline import Segment
from heads.features import Features
from heads.projection import fit_projection

UNLABELLED = -1


class Examples:
    """Every view of the videos in `labels`, projected and laid end to end."""

    def __init__(
        self, features: Features, labels: Mapping[str, Sequence[Segment]], *, as_published: bool
    ) -> None:
        device = features.device
        self.projection = nn.Identity() if as_published else fit_projection(features, list(labels))
        self.gestures = sorted({segment.label for found in labels.values() for segment in found})
        numbers = {None: UNLABELLED} | {name: n for n, name in enumerate(self.gestures)}
        timelines = {video: features.stored.videos[video].timeline for video in labels}
        targets = [numbers[name] for v in labels for name in timelines[v].labels(labels[v])]
        self.targets = torch.tensor(targets, device=device)
        self.labelled = (self.targets != UNLABELLED).nonzero()[:, 0]
        self.rows = torch.stack(  # (views, N, width)
            [
                torch.cat([self.projection(features.read(v, k)) for v in labels])
                for k in features.views
            ]
        )
        lengths = torch.tensor([timeline.count for timeline in timelines.values()], device=device)
        self._video = torch.repeat_interleave(lengths)
        self._last = lengths.cumsum(0) - 1
        self._first = self._last + 1 - lengths
        self.centres = self.labelled  # the rows to train on
        if as_published:
            starts = zip(labels, self._first.tolist(), strict=True)
            ends = [
                k + end for v, k in starts for s in labels[v] for end in clip_ends(timelines[v], s)
            ]
            self.centres = torch.tensor(ends, device=device)
        if not len(self.centres):
            unit = "a clip of 3 s" if as_published else "a sample"
            raise FeatbankError(f"No training label is long enough to hold {unit}.")

    def windows(self, centres: Tensor, offsets: Tensor) -> Tensor:
        """The rows at `offsets` around each centre, from one random view: (B, offsets, width)."""
        video = self._video[centres, None]
        places = (centres[:, None] + offsets).clamp(self._first[video], self._last[video])
        return self.rows[torch.randint_like(video, len(self.rows)), places]

    def looks(self) -> Tensor:
        """How each pass over a video differs from the others, gestures aside: (passes, width).

        This is what a new operator, camera or light does to the rows.
        """
        rows, gestures = self.rows[:, self.labelled], self.targets[self.labelled]
        residuals = rows - _group_means(rows, gestures).mean(0)[gestures]
        videos = self._video[self.labelled].unique(return_inverse=True)[1]
        return _group_means(residuals, videos).flatten(0, 1)


def _group_means(rows: Tensor, groups: Tensor) -> Tensor:
    """(views, N, width) to (views, groups, width), in an order that a GPU also keeps."""
    counts = groups.bincount().tolist()
    parts = rows[:, groups.argsort(stable=True)].split(counts, dim=1)
    return torch.stack([part.sum(1) / max(part.shape[1], 1) for part in parts], dim=1)
