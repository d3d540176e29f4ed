"""Predicting each fold's test videos, once it is tuned."""

import time
from collections.abc import Iterator, Sequence

import numpy as np
import torch

from featbank.backbones import find_architecture
from featbank.backbones.weights import find_weights
from featbank.extraction.embedder import Embedder
from featbank.extraction.pipeline import batches
from featbank.progress import progress
from featbank.timeline import Segment, Timeline
from featbank.tuning.readouts import load_readout
from featbank.video.cache import FrameCache
from featbank.video.footage import Footage
from heads.end_to_end.objective import spread
from heads.outcome import Outcome
from heads.planning import Plan
from heads.predictions import Predictions


def outcomes(plan: Plan, device: str | None) -> Iterator[Outcome]:
    cache, architecture = plan.study.frame_cache(), find_architecture(plan.spec.backbone)
    for tuning in plan.tunings:
        for number, (job, fold) in enumerate(zip(tuning.jobs, plan.split.folds, strict=True)):
            weights = find_weights(architecture, job.path)
            readout = load_readout(weights, tuning.objective)
            embedder = Embedder.load(plan.spec, weights, device, readout)
            predictions, started = {}, time.perf_counter()
            with progress(f"Predicting {fold.name}", len(fold.test), "videos") as advance:
                for video, segments in fold.test.items():
                    footage = plan.study.footage(video, plan.spec.geometry)
                    if plan.settings.uses_boundaries:
                        logits = _by_instance(embedder, cache, footage, segments)
                    else:
                        logits = _by_window(embedder, cache, footage)
                    timeline = Timeline(footage.timeline.fps, len(logits))
                    found = Predictions(timeline, job.gestures, logits.softmax(1).numpy())
                    predictions[video] = found.among(plan.task.gestures)
                    advance(1)
            yield Outcome(
                seed=tuning.seed,
                fold=number,
                predictions=predictions,
                predicting_s=time.perf_counter() - started,
                gestures=job.gestures,
                parameters=embedder.parameters,
                curve=job.curve(),
            )


def _by_window(embedder: Embedder, cache: FrameCache, video: Footage) -> torch.Tensor:
    """A window ends at every sample."""
    windows = batches(cache.stream(video), embedder.batch, video.geometry.history)
    return torch.from_numpy(np.concatenate([embedder(found, "")["logits"] for found in windows]))


def _by_instance(
    embedder: Embedder, cache: FrameCache, video: Footage, segments: Sequence[Segment]
) -> torch.Tensor:
    """Each gesture's one answer stands for all its samples. Elsewhere there is none."""
    spans = [video.timeline.samples_for(segment) for segment in segments]
    volumes = cache.read(video, np.array([spread(span, video.geometry.frames) for span in spans]))
    answers = [torch.from_numpy(embedder(volume, "")["logits"]) for volume in volumes]
    logits = torch.zeros(video.timeline.count, answers[0].shape[1])
    for span, answer in zip(spans, answers, strict=True):
        logits[span.start : span.stop] = answer
    return logits
