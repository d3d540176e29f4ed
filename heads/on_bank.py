"""Training a model on each fold of a run's feature sets, and predicting the test videos."""

import time
from collections.abc import Iterator

from featbank.devices import find_device
from featbank.progress import progress
from heads.features import CACHE_BYTES, Features
from heads.outcome import Outcome
from heads.planning import Plan
from heads.predictions import Predictions
from heads.trainer import Trainer, ready_model, what_to_read


def outcomes(plan: Plan, device: str | None) -> Iterator[Outcome]:
    settings, where = plan.settings, find_device(device)
    sets: list[Features] = []
    with progress(
        f"Training {settings.head}", len(plan.sets) * len(settings.seeds), "fits"
    ) as done:
        for number, (fold, stored) in enumerate(zip(plan.split.folds, plan.sets, strict=True)):
            reads, kept = what_to_read(plan, stored), {f.stored.path: f for f in sets}
            room = CACHE_BYTES // len(stored)
            sets = [kept.get(found.path) or Features(found, where, reads, room) for found in stored]
            kept.clear()
            trainer = None if reads == "logits" else Trainer(plan, fold, sets)
            for seed in settings.seeds:
                model, curve = (
                    trainer.train(seed) if trainer else (ready_model(plan, fold, *stored), [])
                )
                started, predictions = time.perf_counter(), {}
                for video in fold.test:
                    found = model.predict([features.read(video) for features in sets]).numpy()
                    timeline = stored[0].videos[video].timeline
                    predictions[video] = Predictions(timeline, model.gestures, found)
                yield Outcome(
                    seed=seed,
                    fold=number,
                    predictions={v: p.among(plan.task.gestures) for v, p in predictions.items()},
                    predicting_s=time.perf_counter() - started,
                    gestures=model.gestures,
                    look_back=model.look_back,
                    look_ahead=model.look_ahead,
                    parameters=sum(weight.numel() for weight in model.parameters()),
                    curve=curve,
                    model=model.describe(),
                    weights={k: v.cpu().numpy() for k, v in model.state_dict().items()},
                )
                done(1)
