"""Carrying out a plan: a model for each fold and seed, and its held-out predictions."""

import math
import time
from fractions import Fraction
from pathlib import Path
from typing import Any

import torch

from featbank import __version__
from featbank.devices import find_device, seeded
from featbank.progress import progress
from featbank.splits import Fold
from heads.examples import Examples
from heads.features import Features
from heads.fitting import Model, fit
from heads.models import find_head
from heads.planning import Plan
from heads.predictions import Predictions
from heads.projection import fit_projection
from heads.runs import Arrays, Run, save_run
from heads.scoring import score_folds
from heads.scoring.classification import mean_scores


def cross_validate(plan: Plan, path: Path, device: str | None) -> Run:
    settings, folds = plan.settings, plan.split.folds
    head_type = find_head(settings.head)
    features = Features(plan.features, find_device(device))
    look_ahead = math.floor(Fraction(str(settings.lookahead_s)) * plan.fps)
    held_out: dict[int, list[dict[str, Predictions]]] = {seed: [] for seed in settings.seeds}
    weights: Arrays = {}
    fold_records = []
    started = time.perf_counter()
    with progress(path.name, len(folds) * len(settings.seeds), "fits") as advance:
        for index, fold in enumerate(folds):
            labels = {video: fold.kept[video] for video in fold.train}
            with seeded(fold.name):
                examples = Examples(features, labels, fit_projection(features, fold.train))
            for seed in settings.seeds:
                with seeded(seed, fold.name):
                    model = fit(examples, head_type, look_ahead, settings.recipe)
                held_out[seed].append({v: _predict(model, features, plan, v) for v in fold.test})
                state = model.state_dict()
                weights |= {f"{seed}/{index}/{k}": v.cpu().numpy() for k, v in state.items()}
                advance(1)
            fold_records.append(_describe(fold, model))

    by_seed = [score_folds(found, plan.truth, plan.background) for found in held_out.values()]
    record = {
        "settings": settings.to_json(),
        "inputs": plan.inputs(),
        "set": plan.features.spec.to_json(),
        "fps": str(plan.grid_fps),
        "background": plan.background,
        "gestures": plan.task.gestures,
        "labels": {video: [s.to_json() for s in found] for video, found in plan.truth.items()},
        "folds": fold_records,
        "by_subject": plan.split.by_subject,
        "lookback_s": float(
            (plan.features.spec.geometry.history + model.head.look_back) / plan.fps
        ),
        "lookahead_s": float(model.head.look_ahead / plan.fps),
        "parameters": sum(weight.numel() for weight in model.parameters()),
        "training_s": time.perf_counter() - started,
        "versions": {"featbank": __version__, "torch": str(torch.__version__)},
        "scores": {level: mean_scores([each[level] for each in by_seed]) for level in by_seed[0]},
        "scores_by_seed": by_seed,
    }
    probabilities = {
        f"{seed}/{video}": predictions.probabilities
        for seed, found in held_out.items()
        for fold_predictions in found
        for video, predictions in fold_predictions.items()
    }
    return save_run(path, record, probabilities, weights)


def _predict(model: Model, features: Features, plan: Plan, video: str) -> Predictions:
    probabilities = model.probabilities(features.read(video), plan.task.gestures).cpu().numpy()
    rows = Predictions(plan.features.videos[video].timeline, plan.task.gestures, probabilities)
    return rows.on(plan.grid(video))


def _describe(fold: Fold, model: Model) -> dict[str, Any]:
    videos = {"train": fold.train, "validation": fold.validation, "test": fold.test}
    instances = sum(len(fold.kept[video]) for video in fold.train)
    return {"name": fold.name, **videos, "instances": instances, "gestures": model.gestures}
