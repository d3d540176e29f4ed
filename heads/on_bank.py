"""Training a model on each fold of a run's feature sets, and predicting the test videos."""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import product

import torch

from featbank.cores import usable_cores
from featbank.devices import find_device
from featbank.progress import progress
from featbank.threads import side_by_side
from heads.features import Features, joined_blocks
from heads.fitting import Fit, fit, stacks
from heads.material import HELD_BYTES, PART_BYTES, size_in_memory
from heads.outcome import Outcome
from heads.planning import Plan
from heads.predictions import Predictions
from heads.spool import Lazy, Spool
from heads.trainer import Trainer, what_to_read

ROOM_BYTES = HELD_BYTES  # for the rows that all fits have in memory at one time
PREPARED_AT_ONCE = 4  # folds, each of which holds a sample of rows at their full width


def outcomes(plan: Plan, device: str | None, spool: Spool) -> Iterator[Outcome]:
    """Folds train together, as many as memory has room for."""
    settings, where = plan.settings, find_device(device)
    sets = _features(plan, where)
    pairs = zip(sets, plan.split.folds, strict=True)
    sizes = [size_in_memory(found, fold.train, plan.recipe) for found, fold in pairs]
    room = ROOM_BYTES // max(size if size <= HELD_BYTES else PART_BYTES for size in sizes)
    cores = min(torch.get_num_threads(), usable_cores())
    most = ROOM_BYTES // PART_BYTES if max(sizes) > HELD_BYTES else cores  # each has its own part
    workers = min(cores, most) if where.type == "cpu" else 1
    total = len(sets) * _most_fits(plan)
    # Only the papers' wide heads gain from spare cores, whose number changes how sums are rounded.
    threads = max(cores // min(total, workers), 1) if plan.recipe.as_published else 1
    with progress(f"Training {settings.head}", total, "fits") as done:
        for first in range(0, len(sets), room):
            numbers = range(first, min(first + room, len(sets)))
            yield from _train_folds(plan, sets, numbers, workers, threads, spool, done)


def _most_fits(plan: Plan) -> int:
    """Of one fold, which in our recipe may train a further head for calibration."""
    return len(plan.settings.seeds) * len(plan.settings.heads) + (not plan.recipe.as_published)


def _features(plan: Plan, device: torch.device) -> list[list[Features]]:
    """For each fold. Those that read one set share what is known of it."""
    video, known = next(iter(plan.task.recordings)), {}
    for stored in plan.sets:
        for found in (found for found in stored if found.path not in known):
            known[found.path] = Features(found, device, what_to_read(plan, stored), video)
    return [[known[found.path] for found in stored] for stored in plan.sets]


def _train_folds(
    plan: Plan,
    sets: Sequence[Sequence[Features]],
    numbers: range,
    workers: int,
    threads: int,
    spool: Spool,
    done: Callable[[int], None],
) -> list[Outcome]:
    def prepare(number: int) -> Trainer:
        return Trainer(plan, plan.split.folds[number], sets[number])

    def train(stack: Sequence[Fit]) -> None:
        fit(stack, plan.recipe)
        done(len(stack))

    def predict(pair: tuple[int, int]) -> Outcome:
        number, seed = pair
        return _outcome(plan, sets[number], trainers[number - numbers[0]], number, seed, spool)

    trainers = side_by_side(prepare, numbers, min(workers, PREPARED_AT_ONCE))
    fits = [one for trainer in trainers for one in trainer.fits]
    done(len(numbers) * _most_fits(plan) - len(fits))
    side_by_side(train, stacks(fits, plan.recipe), workers, threads)
    side_by_side(Trainer.calibrate, trainers, workers)
    return side_by_side(predict, list(product(numbers, plan.settings.seeds)), workers, threads)


def _outcome(
    plan: Plan, sets: Sequence[Features], trainer: Trainer, fold: int, seed: int, spool: Spool
) -> Outcome:
    model, started, predictions = trainer.models[seed], time.perf_counter(), {}
    for video in plan.split.folds[fold].test:
        found = model.calibrated(model.scores_of_blocks(joined_blocks(sets, video))).numpy()
        own = Predictions(sets[0].stored.videos[video].timeline, model.gestures, found)
        predictions[video] = spool.put(own.among(plan.task.gestures))
    return Outcome(
        seed=seed,
        fold=fold,
        predictions=Lazy(predictions),
        predicting_s=time.perf_counter() - started,
        gestures=model.gestures,
        look_back=model.look_back,
        look_ahead=model.look_ahead,
        parameters=sum(weight.numel() for weight in model.parameters()),
        curve=trainer.curves[seed],
        model=model.describe(),
        weights=Lazy({k: spool.put(v.cpu().numpy()) for k, v in model.state_dict().items()}),
    )
