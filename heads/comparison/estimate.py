"""A rough forecast of a step's time: its arithmetic, over this machine's measured speed."""

import time
from functools import cache

import torch
from torch.utils.flop_counter import FlopCounterMode

from featbank.backbones import find_architecture
from featbank.clips import CLIP_STEP_S, clip_rows
from featbank.devices import find_device
from featbank.geometry import Geometry
from featbank.study.folder import Study
from featbank.tuning.planning import Tuning
from heads.comparison.steps import Extract, Step, Train, Tune
from heads.models import find_head
from heads.projection import COMPONENTS
from heads.recipes import CROP_ROWS, find_recipe
from heads.trainer import CALIBRATION_SHARE

BACKWARD = 3  # a training step costs about three forward passes
EFFICIENCY = 0.5  # against a large matrix product. A backbone on a CPU keeps up with that.
PIXEL_FLOPS = 8000  # what it takes to make a sample ready, counted as arithmetic
STEP_S, LOAD_S = 0.005, 1.0  # the least that a training step takes, and building a backbone
NATIVE_FPS = 30
USUAL_WIDTH = 1024  # of a head's input, by a paper's recipe


def estimate_s(step: Step, study: Study, device: str | None) -> float:
    speed = _flops_per_s(where := find_device(device))
    if isinstance(step, Train) and not step.tunings:
        return _head_s(step, EFFICIENCY * speed)
    speed *= 1 if where.type == "cpu" else EFFICIENCY
    volume_s = _volume_flops(step.spec.backbone, step.spec.geometry) / speed
    if isinstance(step, Train):
        predicting_s = volume_s * _tested_volumes(step)
        return sum(_tuning_s(tuning, volume_s) + predicting_s for tuning in step.tunings)
    videos = study.videos_of("" if isinstance(step, Extract) else step.tuning.settings["task"])
    facts = [found for video, found in study.facts.items() if video in videos]
    rows = sum(found.duration_s * (step.spec.geometry.fps or found.fps) for found in facts)
    extracting_s = LOAD_S + volume_s * step.spec.views * float(rows)
    if isinstance(step, Tune):
        return _tuning_s(step.tuning, volume_s) + extracting_s * len(step.tuning.jobs)
    return extracting_s


def _tested_volumes(step: Train) -> int:
    tested = [pair for fold in step.split.folds for pair in fold.test.items()]
    if step.settings.uses_boundaries:
        return sum(len(segments) for _, segments in tested)
    facts = (step.task.recordings[video].facts for video, _ in tested)
    return round(sum(f.duration_s * (step.spec.geometry.fps or f.fps) for f in facts))


def _tuning_s(tuning: Tuning, volume_s: float) -> float:
    total, recipe = 0.0, tuning.recipe
    for job in (job for job in tuning.jobs if not job.is_done()):
        examples = sum(
            sum(1 for _ in tuning.objective.examples(video.geometry, video.timeline, segments))
            for video, segments in job.train.items()
        )
        passes = [BACKWARD if rate else 1 for rate, _ in recipe.rates(examples)]
        total += LOAD_S + STEP_S * len(passes) + volume_s * recipe.batch * sum(passes)
    return total


def _head_s(step: Train, speed: float) -> float:
    asked, geometry = step.settings, step.spec.geometry
    recipe = find_recipe(asked.recipe, asked.heads[0], steps=asked.steps, batch=asked.batch)
    rows, width, shape = CROP_ROWS, 2 * COMPONENTS * len(asked.feature_sets), {}
    per_s, fits = (
        geometry.fps or NATIVE_FPS,
        len(asked.seeds) + CALIBRATION_SHARE / len(asked.heads),
    )
    if recipe.as_published:
        rows, width, per_s, fits = (
            clip_rows(geometry),
            USUAL_WIDTH,
            1 / CLIP_STEP_S,
            len(asked.seeds),
        )
        shape = {"narrow": False, "look_back": rows - 1}
    with torch.device("meta"), torch.no_grad(), FlopCounterMode(display=False) as counter:
        for name in asked.heads:
            head = find_head(name)(feature_dim=width, num_gestures=len(step.task.gestures), **shape)
            places = torch.arange(1) if recipe.as_published else head.training_places(rows)
            head.training_logits(torch.empty(recipe.batch, rows, width), places)
    learned_s = (
        sum(s.end_s - s.start_s for segments in fold.train.values() for s in segments)
        if recipe.as_published
        else sum(step.task.recordings[video].facts.duration_s for video in fold.train)
        for fold in step.split.folds
    )
    steps = sum(recipe.steps(round(seconds * per_s)) for seconds in learned_s)
    together = min(torch.get_num_threads(), fits * len(step.split.folds))
    step_s = STEP_S * len(asked.heads) / together + BACKWARD * counter.get_total_flops() / speed
    return float(LOAD_S + fits * steps * step_s)


@cache
def _volume_flops(backbone: str, geometry: Geometry) -> int:
    """Counted on a network that has shapes and no numbers."""
    with torch.device("meta"), torch.no_grad(), FlopCounterMode(display=False) as counter:
        network = find_architecture(backbone).build(geometry).eval()
        network(torch.empty(1, 3, geometry.frames, geometry.height, geometry.width))
    return int(counter.get_total_flops()) + PIXEL_FLOPS * geometry.height * geometry.width


@cache
def _flops_per_s(device: torch.device) -> float:
    side, precision = (1024, torch.float32) if device.type == "cpu" else (4096, torch.float16)
    matrix, times_s = torch.ones(side, side, device=device, dtype=precision), []
    for _ in range(5):
        started = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        times_s.append(time.perf_counter() - started)
    return 2 * side**3 / min(times_s)
