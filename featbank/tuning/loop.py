"""The one loop that trains a backbone, whatever the objective."""

import logging
import math
import pickle
import time
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice

import torch
from torch import Tensor

from featbank.backbones.loading import load_backbone
from featbank.backbones.tuned import History, save_tuned
from featbank.cores import usable_cores
from featbank.devices import is_out_of_memory, seeded
from featbank.errors import FeatbankError
from featbank.files import replacing, seed_of, write_whole
from featbank.progress import progress
from featbank.text import format_table
from featbank.tuning.feeding import Examples
from featbank.tuning.learner import Learner, Network
from featbank.tuning.planning import FoldJob, Tuning
from featbank.tuning.recipes import CURVE_POINTS
from featbank.video.cache import FrameCache

log = logging.getLogger(__name__)

CHECKPOINT_EVERY_S = 60.0
VALIDATION_EXAMPLES = 256


@dataclass
class Progress:
    """How far training has come. A checkpoint holds this beside the weights."""

    step: int = 0
    seconds: float = 0.0
    curve: list[dict[str, float]] = field(default_factory=list)
    pending: list[dict[str, Tensor]] = field(default_factory=list)  # since the curve's last point


def train_job(tuning: Tuning, job: FoldJob, cache: FrameCache, device: torch.device) -> None:
    """Train one fold's backbone, from its checkpoint if it has one, and save it."""
    train, validation = (
        Examples(tuning.objective, labels, job.gestures) for labels in (job.train, job.validation)
    )
    if not train:
        raise FeatbankError(
            f"The fold '{job.name}' has nothing to train on: its videos or gestures are too short "
            "for this objective and recipe."
        )
    cache.fill([*job.train, *job.validation], usable_cores())
    with seeded(tuning.seed, job.name):
        backbone = load_backbone(tuning.spec, job.start)
        network = Network(backbone, tuning.spec, tuning.objective, len(job.gestures), device)
        try:
            state = _optimise(
                Learner(network, tuning.recipe), tuning, job, train, validation, cache
            )
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            raise FeatbankError(
                f"A batch of {tuning.recipe.batch} does not fit in the memory of {device}. "
                "Lower --batch or --size."
            ) from None
    shown = validation or train
    with torch.no_grad():
        for batch in shown.feed(shown.spread(batch=8, limit=8), cache, pin=False):
            answer, wanted = network.eval()(batch)
            network.readout.illustrate(answer, wanted, job.path.with_suffix(".png"))
    curve = state.curve
    write_whole(job.seconds_path, f"{state.seconds:.3f}\n")
    write_whole(job.curve_path, format_table([list(curve[0]), *(list(p.values()) for p in curve)]))
    history = History(
        spec=tuning.spec,
        objective=tuning.objective.name,
        map_shape=network.map_shape,
        gestures=job.gestures,
        exposure=job.exposure,
        inputs=job.inputs,
        settings=tuning.settings,
    )
    save_tuned(job.path, {k: v.cpu().numpy() for k, v in network.state_dict().items()}, history)
    job.checkpoint_path.unlink(missing_ok=True)


def _optimise(
    learner: Learner,
    tuning: Tuning,
    job: FoldJob,
    train: Examples,
    validation: Examples,
    cache: FrameCache,
) -> Progress:
    """A step depends only on the weights and its own number, so resuming changes nothing."""
    rates, batch_size = tuning.recipe.rates(len(train)), tuning.recipe.batch
    state, saved_at = _resume(learner, job), time.monotonic()
    began_at = saved_at - state.seconds
    order = train.shuffled(batch_size, seed_of(tuning.seed, job.name))
    pin = learner.network.device.type == "cuda"
    with (
        progress(f"Tuning {job.name}", len(rates) - state.step, "steps") as advance,
        closing(train.feed(islice(order, state.step, len(rates)), cache, pin=pin)) as batches,
    ):
        for batch in batches:
            seed = seed_of(tuning.seed, job.name, state.step)
            state.pending.append(learner.step(batch, rates[state.step], seed))
            state.step += 1
            if state.step % math.ceil(len(rates) / CURVE_POINTS) == 0 or state.step == len(rates):
                point = {"step": state.step, "epoch": state.step * batch_size / len(train)}
                point |= _means(state.pending) | _validate(learner, validation, cache)
                if not math.isfinite(point["loss"]):
                    raise FeatbankError(f"Training diverged in the fold '{job.name}'.")
                state.curve.append(point)
                state.pending.clear()
            state.seconds = time.monotonic() - began_at
            if time.monotonic() - saved_at >= CHECKPOINT_EVERY_S:
                with replacing(job.checkpoint_path) as draft:
                    saved = {"inputs": job.inputs, "progress": vars(state)} | learner.state_dict()
                    torch.save(saved, draft)
                saved_at = time.monotonic()
            advance(1)
    return state


def _resume(learner: Learner, job: FoldJob) -> Progress:
    try:
        saved = torch.load(job.checkpoint_path, map_location="cpu", weights_only=True)
    except (OSError, RuntimeError, EOFError, pickle.UnpicklingError):
        return Progress()
    if saved["inputs"] != job.inputs:
        return Progress()
    learner.load_state_dict(saved)
    log.info("Resuming %s at step %d.", job.name, saved["progress"]["step"])
    return Progress(**saved["progress"])


@torch.no_grad()
def _validate(learner: Learner, examples: Examples, cache: FrameCache) -> dict[str, float]:
    if not examples:
        return {}
    network = learner.network.eval()
    batches = examples.feed(
        examples.spread(learner.recipe.batch, VALIDATION_EXAMPLES), cache, pin=False
    )
    means = _means(network.readout.measure(*network(batch)) for batch in batches)
    return {f"validation_{name}": value for name, value in means.items()}


def _means(measures: Iterable[dict[str, Tensor]]) -> dict[str, float]:
    found = list(measures)
    return {name: sum(float(each[name]) for each in found) / len(found) for name in found[0]}
