"""Training a head on each fold of a feature set, and predicting the test videos."""

import math
import time
from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from typing import Any

from torch import nn

from featbank.clips import clip_rows
from featbank.devices import find_device, seeded
from featbank.progress import progress
from featbank.splits import Fold
from heads.examples import Examples
from heads.features import Features
from heads.fitting import Model, fit
from heads.models import find_head
from heads.models.argmax import ArgmaxHead
from heads.outcome import Outcome
from heads.planning import Plan


def outcomes(plan: Plan, device: str | None) -> Iterator[Outcome]:
    settings, recipe, where = plan.settings, plan.recipe, find_device(device)
    head_type = find_head(settings.head)
    shape: dict[str, Any] = {
        "look_ahead": math.floor(Fraction(str(settings.lookahead_s)) * plan.fps)
    }
    if recipe.as_published:
        shape |= {"look_back": clip_rows(plan.spec.geometry) - 1, "narrow": False}
    features: Features | None = None
    fits = len(plan.sets) * len(settings.seeds)
    with progress(f"Training {settings.head}", fits, "fits") as advance:
        for number, (fold, stored) in enumerate(zip(plan.split.folds, plan.sets, strict=True)):
            # The backbone's own classifier needs no training, if it knows this task's gestures.
            is_ready = head_type is ArgmaxHead and set() < set(stored.gestures) <= {
                *plan.task.gestures
            }
            if features is None or features.stored is not stored:
                reads = "logits" if is_ready else "rows" if recipe.as_published else "all"
                features = Features(stored, where, reads)
            if not is_ready:
                with seeded(fold.name):
                    examples = Examples(features, fold.train, as_published=recipe.as_published)
            for seed in settings.seeds:
                if is_ready:
                    count = len(stored.gestures)
                    head = ArgmaxHead(feature_dim=count, num_gestures=count, probe=False, **shape)
                    model = Model(nn.Identity(), head, stored.gestures)
                else:
                    with seeded(seed, fold.name):
                        model = fit(
                            examples, head_type, shape, recipe, partial(_validate, features, fold)
                        )
                started = time.perf_counter()
                yield Outcome(
                    seed=seed,
                    fold=number,
                    predictions={
                        v: model.predict(features, v).among(plan.task.gestures) for v in fold.test
                    },
                    predicting_s=time.perf_counter() - started,
                    gestures=model.gestures,
                    look_back=model.head.look_back,
                    look_ahead=model.head.look_ahead,
                    parameters=sum(weight.numel() for weight in model.parameters()),
                    curve=model.curve,
                    weights={k: v.cpu().numpy() for k, v in model.state_dict().items()},
                )
                advance(1)


def _validate(features: Features, fold: Fold, model: Model) -> dict[str, float]:
    right = []
    for video, segments in fold.validation.items():
        found = model.predict(features, video)
        pairs = zip(found.timeline.labels(segments), found.labels, strict=True)
        right += [truth == guess for truth, guess in pairs if truth is not None]
    return {"validation_accuracy": 100 * sum(right) / len(right)} if right else {}
