"""One fold's trained model: from the rows of its feature sets to probabilities."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from featbank.threads import own_random
from heads.decoder import FLOOR, Doubles, Filter, viterbi
from heads.models import find_head
from heads.models.base import Head
from heads.projection import Projection, RunningMean, beside_change


@dataclass(frozen=True, kw_only=True)
class Layout:
    """All that builds a model, but for its weights."""

    gestures: Sequence[str]  # those that it had labels for
    reads: str  # of each set: 'all' (rows and grid), 'rows' or 'logits'
    heads: Sequence[str]  # whose probabilities it averages
    shape: Mapping[str, Any]  # their arguments
    centred: bool  # heads also see how each row differs from the video's mean
    evidence: float | None = None  # the decoder's power of a row, or None for no decoder
    lag: int = 0  # the rows that the decoder waits for


class Model(nn.Module):
    """Projections, heads, a decoder of gesture order, and a temperature."""

    transitions: Tensor
    temperature: Tensor

    def __init__(self, layout: Layout, projections: Sequence[nn.Module]) -> None:
        """With no `projections`, heads read the rows as they are."""
        super().__init__()
        self.layout, self.gestures, self.reads = layout, tuple(layout.gestures), layout.reads
        count = len(self.gestures)
        self.heads: list[Head] = [
            find_head(name)(num_gestures=count, **layout.shape) for name in layout.heads
        ]
        self.members, self.projections = nn.ModuleList(self.heads), nn.ModuleList(projections)
        self.register_buffer("transitions", torch.full((count, count), 1 / count))
        self.register_buffer("temperature", torch.ones(()))

    def describe(self) -> dict[str, Any]:
        return asdict(self.layout)

    @classmethod
    def restore(cls, description: Mapping[str, Any], weights: Mapping[str, Tensor]) -> Self:
        count = sum(key.startswith("projections.") for key in weights) // 2
        projections = [
            Projection(weights[f"projections.{n}.weight"], weights[f"projections.{n}.bias"])
            for n in range(count)
        ]
        with own_random():
            model = cls(Layout(**description), projections)
        model.load_state_dict(weights)
        return model.eval()

    @property
    def look_ahead(self) -> int | None:
        """In rows. None is the whole video."""
        ahead: int | None = self.layout.shape["look_ahead"]
        return None if ahead is None else ahead + self.layout.lag

    @property
    def look_back(self) -> int | None:
        reach: list[Any] = [head.look_back for head in self.heads]
        is_endless = self.layout.centred or self.layout.evidence or None in reach
        return None if is_endless else max(reach)

    def predict(self, rows: Sequence[Tensor]) -> Tensor:
        """A video's rows, (T, width) for each set, to probabilities (T, gestures) on the CPU."""
        return self.calibrated(self.scores(rows))

    def stream(self) -> "Stream":
        assert self.look_ahead is not None, "a model of whole videos cannot stream"
        return Stream(self)

    def scores(self, rows: Sequence[Tensor]) -> Doubles:
        """Log probabilities up to a constant for each row, before calibration."""
        return self.scores_of_blocks([rows])

    @torch.inference_mode()
    def scores_of_blocks(self, blocks: Iterable[Sequence[Tensor]]) -> Doubles:
        """`scores`, for a video that comes a block of rows at a time."""
        if self.look_ahead is not None:
            stream = self.stream()
            return np.concatenate([*map(stream.extend, blocks), stream.close()])
        x = torch.cat(list(map(self.project, blocks)))
        x = beside_change(x, x.mean(0)) if self.layout.centred else x
        probabilities = _mean_probabilities([head(x[None]) for head in self.heads])
        if self.layout.evidence is None:
            return np.log(probabilities + FLOOR)
        return viterbi(_doubles(self.transitions), self.layout.evidence, probabilities)

    def calibrated(self, scores: Doubles) -> Tensor:
        return torch.from_numpy(scores / float(self.temperature)).softmax(1).float()

    def project(self, rows: Sequence[Tensor]) -> Tensor:
        rows = [found.to(self.temperature.device) for found in rows]
        if self.projections:
            rows = [project(found) for project, found in zip(self.projections, rows, strict=True)]
        return torch.cat(rows, dim=-1)


class Stream:
    """A model at work on one video, as its rows arrive. Its state does not grow."""

    def __init__(self, model: Model) -> None:
        layout, self._model = model.layout, model
        self._mean = RunningMean() if layout.centred else None
        self._states: list[Any] = [None] * len(model.heads)
        self._delay = self._early = model.heads[0].delay  # answers for rows before the start
        self._last: Tensor | None = None
        self._nothing = np.empty((0, len(model.gestures)))
        self._filter = None
        if layout.evidence is not None:
            self._filter = Filter(_doubles(model.transitions), layout.evidence, layout.lag)

    def push(self, rows: Sequence[Tensor]) -> list[Tensor]:
        """Take one row of each set. Gives probabilities for the row `look_ahead` ago, if any."""
        return list(self._model.calibrated(self.extend([row[None] for row in rows])))

    def finish(self) -> list[Tensor]:
        """Probabilities for the rows that still wait, now that the video has ended."""
        return list(self._model.calibrated(self.close()))

    @torch.inference_mode()
    def extend(self, rows: Sequence[Tensor]) -> Doubles:
        """`push`, for many rows and in scores."""
        x = self._model.project(rows)
        x = beside_change(x, self._mean(x)) if self._mean else x
        self._last = x[-1:]
        return self._advance(x)

    @torch.inference_mode()
    def close(self) -> Doubles:
        """`finish`, in scores."""
        if self._last is None:
            return self._nothing
        late = self._advance(self._last.expand(self._delay, -1)) if self._delay else self._nothing
        return np.concatenate([late, self._filter.finish()]) if self._filter else late

    def _advance(self, x: Tensor) -> Doubles:
        pairs = zip(self._model.heads, self._states, strict=True)
        logits, self._states = map(
            list, zip(*(h.advance(x[None], s) for h, s in pairs), strict=True)
        )
        probabilities = _mean_probabilities(logits)[self._early :]
        self._early = max(self._early - len(x), 0)
        return self._filter.extend(probabilities) if self._filter else np.log(probabilities + FLOOR)


def _mean_probabilities(logits: Sequence[Tensor]) -> Doubles:
    return _doubles(torch.cat(list(logits)).softmax(-1).mean(0))


def _doubles(values: Tensor) -> Doubles:
    return values.cpu().double().numpy()
