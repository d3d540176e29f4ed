"""From one fold's training videos to a model. Nothing here reads a test video."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, partial

import numpy as np
import torch
from torch import nn

from featbank.bank import FeatureSet
from featbank.clips import clip_rows
from featbank.devices import seeded
from featbank.splits import Fold, Labels
from heads.batches import Clips, Crops
from heads.calibration import fit_temperature, usual_temperature, videos_to_withhold
from heads.decoder import MAX_LAG_S, Doubles, evidence_power, learn_transitions
from heads.examples import Examples
from heads.features import Features
from heads.fitting import Curve, fit
from heads.model import Layout, Model
from heads.models import find_window_head
from heads.planning import Plan

CALIBRATION_SHARE = 0.5  # of the steps, for the model that finds the temperature


def what_to_read(plan: Plan, sets: Sequence[FeatureSet]) -> str:
    """A backbone's own classifier needs no training, if it knows this task's gestures."""
    is_alone = plan.settings.heads == ["argmax"] and len(sets) == 1
    if is_alone and set() < set(sets[0].gestures) <= set(plan.task.gestures):
        return "logits"
    return "rows" if plan.recipe.as_published else "all"


def ready_model(plan: Plan, fold: Fold, stored: FeatureSet) -> Model:
    """The argmax head on the logits of a backbone's own classifier."""
    layout = _layout(plan, stored.gestures, "logits", len(stored.gestures))
    return _untrained(plan, replace(layout, shape={**layout.shape, "probe": False}), [], fold.train)


class Trainer:
    """Does once what the seeds of a fold share."""

    def __init__(self, plan: Plan, fold: Fold, sets: Sequence[Features]) -> None:
        self._plan, self._fold, self._sets, self._recipe = plan, fold, sets, plan.recipe
        with seeded(fold.name):
            self._examples = Examples(sets, fold.train)
        self._layout = _layout(plan, self._examples.gestures, sets[0].reads, self._examples.width)
        self._batches = self._batches_without(())

    def train(self, seed: int) -> tuple[Model, Curve]:
        """The curve is that of the first head."""
        with seeded(seed, self._fold.name):
            model = self._untrained(self._layout, self._fold.train)
            *others, first = reversed(model.heads)
            for head in others:
                fit(head, self._batches, self._recipe)
            curve = fit(first, self._batches, self._recipe, partial(self._validate, model))
        if not self._recipe.as_published:
            validation = self._fold.validation
            if found := self._calibrate(model, validation) if validation else self._temperature:
                model.temperature.fill_(found)
        return model, curve

    @cached_property
    def _temperature(self) -> float | None:
        """From a further model, which trains without some of the videos and predicts those."""
        train = self._fold.train
        withheld = videos_to_withhold(self._plan.task.recordings, train)
        # A backbone that was tuned on these labels makes them look far easier than a new video's.
        is_seen = any(features.stored.exposure.labels for features in self._sets)
        if is_seen or not withheld or not len(self._examples.labelled(withheld)):
            return None
        with seeded("calibration", self._fold.name):
            layout = replace(self._layout, heads=self._layout.heads[:1])
            model = self._untrained(layout, {v: train[v] for v in train if v not in withheld})
            batches = self._batches_without(withheld)
            batches.steps = math.ceil(CALIBRATION_SHARE * batches.steps)
            fit(model.heads[0], batches, self._recipe)
        return self._calibrate(model, {video: train[video] for video in withheld})

    def _untrained(self, layout: Layout, labels: Labels) -> Model:
        model = _untrained(self._plan, layout, self._examples.projections, labels)
        return model.to(self._examples.device)

    def _batches_without(self, videos: Sequence[str]) -> Clips | Crops:
        if self._recipe.as_published:
            return Clips(self._examples, self._recipe)
        whole = self._plan.settings.lookahead_s is None
        return Crops(self._examples, self._recipe, whole=whole, without=videos)

    def _calibrate(self, model: Model, labels: Labels) -> float | None:
        return fit_temperature(*self._answers(model, labels), model.gestures)

    def _validate(self, model: Model) -> dict[str, float]:
        if not self._fold.validation:
            return {}
        scores, truth = self._answers(model, self._fold.validation)
        pairs = zip(truth, scores.argmax(1), strict=True)
        right = [label == model.gestures[guess] for label, guess in pairs if label is not None]
        return {"validation_accuracy": 100 * sum(right) / len(right)} if right else {}

    def _answers(self, model: Model, labels: Labels) -> tuple[Doubles, list[str | None]]:
        """The scores and the true gesture of each row of these videos."""
        scores = [model.scores([features.read(v) for features in self._sets]) for v in labels]
        videos = self._sets[0].stored.videos
        truth = [name for v in labels for name in videos[v].timeline.labels(labels[v])]
        return np.concatenate(scores), truth


def _layout(plan: Plan, gestures: Sequence[str], reads: str, width: int) -> Layout:
    asked, centred = plan.settings, plan.recipe.centred and reads != "logits"
    seconds = asked.lookahead_s
    ahead = None if seconds is None else math.floor(Fraction(str(seconds)) * plan.fps)
    # The decoder waits for up to half of the look-ahead, and the heads for the rest.
    lag = min((ahead or 0) // 2, math.floor(MAX_LAG_S * plan.fps)) * asked.decoder
    shape = {"feature_dim": width * (1 + centred), "look_ahead": ahead and ahead - lag}
    if plan.recipe.as_published:
        for name in asked.heads:
            find_window_head(name)  # which refuses any other
        shape |= {"look_back": clip_rows(plan.spec.geometry) - 1, "narrow": False}
    return Layout(
        gestures=gestures,
        reads=reads,
        heads=asked.heads,
        shape=shape,
        centred=centred,
        evidence=evidence_power(plan.fps, None if ahead is None else lag)
        if asked.decoder
        else None,
        lag=lag,
    )


def _untrained(
    plan: Plan, layout: Layout, projections: Sequence[nn.Module], labels: Labels
) -> Model:
    model = Model(layout, projections)
    if layout.evidence:
        transitions = learn_transitions(labels.values(), layout.gestures, plan.fps)
        model.transitions.copy_(torch.from_numpy(transitions))
        model.temperature.fill_(usual_temperature(layout.evidence))
    return model.eval()
