"""Training whichever of a tuning's folds are not done."""

import json
import logging
from collections.abc import Sequence
from functools import partial

from filelock import FileLock, Timeout

from featbank.backbones import BACKBONES
from featbank.backbones.weights import RANDOM
from featbank.bank import Bank
from featbank.bank.tuned import MANIFEST
from featbank.cores import usable_cores
from featbank.errors import FeatbankError, differences
from featbank.files import publish, staging, write_whole
from featbank.jobs.runner import Job, Runner
from featbank.study.folder import Study
from featbank.tuning.planning import FoldJob, Tuning
from featbank.video.footage import Footage

log = logging.getLogger(__name__)


def check_name_is_free(tuning: Tuning) -> None:
    """Refuse to train over weights that were made with other settings."""
    path, name = tuning.folder.path, tuning.folder.name
    named = {RANDOM, *(key for known in BACKBONES.values() for key in known.pretrained)}
    if name in named or (name in Bank(path.parent) and not path.exists()):
        raise FeatbankError(f"'{name}' already names weights or a set. Choose another --name.")
    if not path.exists():
        return
    found = differences(tuning.folder.manifest["settings"], tuning.settings)
    if found and any(path.glob("fold-*")):  # an attempt that saved nothing has no claim
        raise FeatbankError(
            f"{path} was tuned with other settings: {found}. Use the same ones, choose another "
            f"--name, or run `featbank remove {path.stem}`."
        )


def run_tuning(runner: Runner, tuning: Tuning) -> None:
    check_name_is_free(tuning)
    todo = [job for job in tuning.jobs if not job.is_done()]
    log.info("%s: %d of %d folds to tune.", tuning.folder.name, len(todo), len(tuning.jobs))
    folds = [{"name": job.name, "inputs": job.inputs} for job in tuning.jobs]
    manifest = json.dumps({"settings": tuning.settings, "folds": folds}, indent=1)
    path = tuning.folder.path
    if not todo:
        if tuning.folder.manifest["folds"] != folds:
            write_whole(path / MANIFEST, manifest)
        return

    if not runner.is_here:
        for job in todo:
            job.start.fetch()
    with staging(path.parent) as staged:
        (staged / MANIFEST).write_text(manifest, encoding="utf-8")
        publish(staged, path, replace=False)
    try:
        with FileLock(path / ".lock", timeout=0):
            write_whole(path / MANIFEST, manifest)
            _train_all(runner, tuning, todo)
    except Timeout:
        raise FeatbankError(
            f"{path}: another process is tuning it. Wait until that ends."
        ) from None


def _train_all(runner: Runner, tuning: Tuning, todo: Sequence[FoldJob]) -> None:
    name, study = tuning.folder.name, runner.study
    if not (runner.is_here or runner.uses_slurm):  # or each worker would decode the same videos
        videos = [video for job in todo for video in (*job.train, *job.validation)]
        decode = partial(_decode, study, list(dict.fromkeys(videos)), usable_cores())
        runner.run(f"Decoding for {name}", [Job(f"{name}, frames", decode)])
    folds = [Job(f"{name}, {job.name}", partial(_train, study, tuning, job)) for job in todo]
    runner.run(f"Tuning {name}", folds)


def _decode(study: Study, videos: Sequence[Footage], cores: int, device: str | None) -> None:
    study.frame_cache().fill(videos, cores)


def _train(study: Study, tuning: Tuning, job: FoldJob, device: str | None) -> None:
    from featbank.devices import find_device  # only now is torch worth importing
    from featbank.tuning.loop import train_job

    lock = FileLock(job.path.with_name(f".{job.path.stem}.lock"))
    try:
        held = lock.acquire(timeout=0)
    except Timeout:
        log.info("Waiting for a job of an earlier command, which is tuning %s.", job.name)
        held = lock.acquire()
    with held:
        if not job.is_done():
            train_job(tuning, job, study.frame_cache(), find_device(device))
