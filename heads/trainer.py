"""From one fold's training videos to a model. Nothing here reads a test video."""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np
import torch
from torch import nn

from featbank.bank import FeatureSet
from featbank.clips import clip_rows
from featbank.files import seed_of
from featbank.splits import Fold, Labels
from featbank.threads import own_random
from heads.calibration import fit_temperature, usual_temperature, videos_to_withhold
from heads.decoder import MAX_LAG_S, Doubles, evidence_power, learn_transitions
from heads.features import Features, joined_blocks
from heads.fitting import Curve, Fit
from heads.material import Material
from heads.model import Layout, Model
from heads.models import find_window_head
from heads.planning import Plan

CALIBRATION_SHARE = 0.5  # of the steps, for the model that finds the temperature
JUDGED_ROWS = 30_000  # about the most that a temperature or a point of a curve rests on


def what_to_read(plan: Plan, sets: Sequence[FeatureSet]) -> str:
    """A backbone's own classifier needs no training, if it knows this task's gestures."""
    is_alone = plan.settings.heads == ["argmax"] and len(sets) == 1
    if is_alone and set() < set(sets[0].gestures) <= set(plan.task.gestures):
        return "logits"
    return "rows" if plan.recipe.as_published else "all"


class Trainer:
    """A fold's model for each seed. Train its `fits`, and then `calibrate`."""

    def __init__(self, plan: Plan, fold: Fold, sets: Sequence[Features]) -> None:
        self._plan, self._fold, self._sets = plan, fold, sets
        self.fits: list[Fit] = []
        self.curves: dict[int, Curve] = {seed: [] for seed in plan.settings.seeds}  # first heads'
        self._further: tuple[Model, Labels] | None = None
        if sets[0].reads == "logits":  # the argmax head on a backbone's own classifier
            layout = _layout(plan, sets[0].stored.gestures, "logits", sets[0].width)
            layout = replace(layout, shape={**layout.shape, "probe": False})
            self.models = _untrained(plan, layout, [], fold.train, fold.name, plan.settings.seeds)
            return
        whole = plan.settings.lookahead_s is None
        material = Material(sets, fold.train, plan.recipe, fold.name, whole=whole)
        layout = _layout(plan, material.gestures, sets[0].reads, material.width)
        self.models = _untrained(
            plan, layout, material.projections, fold.train, fold.name, plan.settings.seeds
        )
        for seed, model in self.models.items():
            model.to(material.device)
            first, *others = (
                Fit(head, material, material.steps, seed_of(seed, fold.name, number))
                for number, head in enumerate(model.heads)
            )
            first.curve, first.validate = self.curves[seed], partial(self._validate, model)
            self.fits += [first, *others]
        if not (plan.recipe.as_published or fold.validation):
            self._add_further(material, replace(layout, heads=layout.heads[:1]))

    def calibrate(self) -> None:
        """Also lets go of the fits, and with them of the training rows."""
        fits, self.fits, validation = self.fits, [], self._fold.validation
        if self._plan.recipe.as_published or not fits:
            return
        shared = self._further and self._temperature(*self._further)
        for model in self.models.values():
            if found := self._temperature(model, validation) if validation else shared:
                model.temperature.fill_(found)

    def _add_further(self, material: Material, layout: Layout) -> None:
        """The model that finds the temperature trains without some videos, and predicts those."""
        plan, train, name = self._plan, self._fold.train, self._fold.name
        withheld = {v: train[v] for v in videos_to_withhold(plan.task.recordings, train)}
        kept = {video: found for video, found in train.items() if video not in withheld}
        # A backbone that was tuned on these labels makes them look far easier than a new video's.
        is_seen = any(features.stored.exposure.labels for features in self._sets)
        if is_seen or not material.labelled(withheld) or not material.labelled(kept):
            return
        model = _untrained(plan, layout, material.projections, kept, f"without {name}", [0])[0]
        self._further = model.to(material.device), withheld
        steps, seed = math.ceil(CALIBRATION_SHARE * material.steps), seed_of("without", name)
        self.fits.append(Fit(model.heads[0], material, steps, seed, without=withheld))

    def _temperature(self, model: Model, labels: Labels) -> float | None:
        return fit_temperature(*self._answers(model, labels), model.gestures)

    def _validate(self, model: Model) -> dict[str, float]:
        """Of the first head alone, since the others train at their own pace."""
        if not self._fold.validation:
            return {}
        first = copy(model)
        first.heads = model.heads[:1]
        scores, truth = self._answers(first, self._fold.validation)
        pairs = zip(truth, scores.argmax(1), strict=True)
        right = [label == model.gestures[guess] for label, guess in pairs if label is not None]
        return {"validation_accuracy": 100 * sum(right) / len(right)} if right else {}

    def _answers(self, model: Model, labels: Labels) -> tuple[Doubles, list[str | None]]:
        """The scores and the true gesture of each row of these videos, or of a sample of them."""
        features, scores, truth = self._sets[0], [], []
        for video in list(labels)[:: math.ceil(sum(map(features.count, labels)) / JUDGED_ROWS)]:
            timeline = features.stored.videos[video].timeline
            rows = range(min(timeline.count, JUDGED_ROWS))
            scores.append(model.scores_of_blocks(joined_blocks(self._sets, video, rows)))
            truth += timeline.labels(labels[video])[: len(rows)]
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
    plan: Plan,
    layout: Layout,
    projections: Sequence[nn.Module],
    labels: Labels,
    name: str,
    seeds: Sequence[int],
) -> dict[int, Model]:
    models = {}
    for seed in seeds:
        with own_random(seed, name):
            models[seed] = Model(layout, projections).eval()
    if layout.evidence:
        transitions = learn_transitions(labels.values(), layout.gestures, plan.fps)
        for model in models.values():
            model.transitions.copy_(torch.from_numpy(transitions))
            model.temperature.fill_(usual_temperature(layout.evidence))
    return models
