"""Carrying out a plan: train each fold and seed, score the held-out videos, save the run."""

import time
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import torch

from featbank import __version__
from featbank.devices import find_device
from featbank.files import file_sha256, staging
from featbank.splits import Fold
from heads import on_bank
from heads.outcome import Outcome
from heads.planning import Plan
from heads.predictions import Predictions
from heads.runs import Run, save_run
from heads.scoring import Scores, score_folds, score_instances
from heads.scoring.classification import mean_scores
from heads.scoring.frames import men_scores
from heads.spool import Lazy, Spool


def cross_validate(plan: Plan, path: Path, device: str | None) -> Run:
    started = time.perf_counter()
    if plan.settings.end_to_end:
        from heads.end_to_end import running  # imports all that reads and embeds videos

        return _save(plan, path, device, list(running.outcomes(plan, device)), started)
    # Beside the run, since the system's temporary folder may lie in memory.
    with staging(path.parent) as folder, TemporaryFile(dir=folder) as file:
        return _save(plan, path, device, list(on_bank.outcomes(plan, device, Spool(file))), started)


def _save(
    plan: Plan, path: Path, device: str | None, outcomes: Sequence[Outcome], started: float
) -> Run:
    settings = plan.settings
    by_seed = [[found for found in outcomes if found.seed == seed] for seed in settings.seeds]
    scores = [_score(plan, found) for found in by_seed]
    first, config = outcomes[0], plan.study.config
    back_s, ahead_s = plan.reach_s(first.look_back, first.look_ahead)
    record = {
        "settings": settings.to_json(),
        "inputs": plan.inputs(),
        "sets": [spec.to_json() for spec in plan.specs],
        "uses": plan.uses,
        "backbones": _backbones(plan),
        "fingerprints": {v: r.facts.fingerprint for v, r in plan.task.recordings.items()},
        "fps": str(config.fps),
        "background": config.background,
        "gestures": plan.task.gestures,
        "labels": plan.labels,
        "folds": list(map(_describe, plan.split.folds, by_seed[0])),
        "by_subject": plan.split.by_subject,
        "marks": _marks(plan),
        "lookback_s": None if settings.uses_boundaries else back_s,
        "lookahead_s": None if settings.uses_boundaries else ahead_s,
        "parameters": first.parameters,
        "training_s": time.perf_counter() - started + sum(t.training_s() for t in plan.tunings),
        "frames_per_s": _frames_per_s(outcomes),
        "device": find_device(device).type,
        "schedule": asdict(plan.tunings[0].recipe if plan.tunings else plan.recipe),
        "test_labels": _test_labels(plan),
        "versions": {"featbank": __version__, "torch": str(torch.__version__)},
        "scores": {level: mean_scores([each[level] for each in scores]) for level in scores[0]},
        "scores_by_seed": scores,
    }
    probabilities = {
        f"{o.seed}/{video}": lambda o=o, video=video: _on_grid(plan, o, video).probabilities
        for o in outcomes
        for video in o.predictions
    }
    weights = {
        f"{o.seed}/{o.fold}/{key}": partial(o.weights.__getitem__, key)
        for o in outcomes
        for key in o.weights
    }
    return save_run(path, record, Lazy(probabilities), Lazy(weights))


def _on_grid(plan: Plan, outcome: Outcome, video: str) -> Predictions:
    return outcome.predictions[video].on(plan.grid(video))


def _score(plan: Plan, outcomes: Sequence[Outcome]) -> dict[str, Scores]:
    truth = {video: found for fold in plan.split.folds for video, found in fold.test.items()}
    rows = [found.predictions for found in outcomes]
    if plan.settings.uses_boundaries:
        return score_instances(rows, truth)
    on_grid = [Lazy({v: partial(_on_grid, plan, o, v) for v in o.predictions}) for o in outcomes]
    scores = score_folds(on_grid, truth, plan.study.config.background)
    if plan.settings.end_to_end and not plan.split.shares_videos:
        videos = ((p.timeline.labels(truth[v]), p.labels) for fold in rows for v, p in fold.items())
        scores["men"] = men_scores(videos, window=plan.spec.geometry.history + 1)
    return scores


def _frames_per_s(outcomes: Sequence[Outcome]) -> float | None:
    frames = sum(p.timeline.count for found in outcomes for p in found.predictions.values())
    return frames / sum(found.predicting_s for found in outcomes) if frames else None


def _test_labels(plan: Plan) -> dict[str, list[list[str]]] | None:
    """The instances that were scored, where those are not all of a test video's."""
    if not plan.split.shares_videos:
        return None
    return {
        v: [s.to_json() for s in found] for f in plan.split.folds for v, found in f.test.items()
    }


def _backbones(plan: Plan) -> list[list[list[str]]]:
    """By seed and fold, the hash of each backbone's weights, for `predict` to find them again."""
    if plan.tunings:
        return [[[file_sha256(job.path)] for job in tuning.jobs] for tuning in plan.tunings]
    by_fold = [[found.spec.weights for found in joined] for joined in plan.sets]
    return [by_fold] * len(plan.settings.seeds)


def _marks(plan: Plan) -> list[str]:
    """What flatters the run's scores. Every table shows these."""
    marks = {
        "transductive": plan.transductive,
        "test videos in training": plan.split.shares_videos,
        "true boundaries": plan.settings.uses_boundaries,
        "features of unknown origin": any(spec.imported for spec in plan.specs),
    }
    return [mark for mark, applies in marks.items() if applies]


def _describe(fold: Fold, outcome: Outcome) -> dict[str, Any]:
    return {
        "name": fold.name,
        **{role: list(getattr(fold, role)) for role in ("train", "validation", "test")},
        "instances": sum(map(len, fold.train.values())),
        "gestures": outcome.gestures,
        "model": outcome.model,
        "curve": outcome.curve,
    }
