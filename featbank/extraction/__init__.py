"""Stage 1: run a backbone over every video of a study, once."""

import logging
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from featbank.backbones.weights import Weights
from featbank.bank import AnySet, Bank, SetSpec, TunedSet
from featbank.errors import VideoError
from featbank.extraction.kept import keep_weights
from featbank.extraction.settings import Source, resolve
from featbank.files import discard, slug
from featbank.geometry import Size
from featbank.study.folder import Study
from featbank.timeline import Number

log = logging.getLogger(__name__)


def extract(
    backbone: str | None = None,
    *,
    study: str | Path = ".",
    weights: str | Path | None = None,
    name: str | None = None,
    fps: Number | None = None,
    frames: int | None = None,
    stride: int | None = None,
    size: Size | None = None,
    grid: int | None = None,
    views: int | None = None,
    device: str | None = None,
) -> AnySet:
    """Embed the videos that the set lacks or holds stale, and return the set.

    `weights` is a named set, a file, a tuned set's name, or 'random'. Options that are left out
    follow tuned weights, or else the backbone (I3D by default) and the study. If some videos
    cannot be read, the others are extracted before the error is raised.
    """
    folder = Study(study)
    geometry: dict[str, Any] = {"fps": fps, "frames": frames, "stride": stride, "size": size}
    source = resolve(folder, backbone, weights=weights, grid=grid, views=views, **geometry)
    name, bank = name or _default_name(source), Bank(folder.bank_path)
    tuning = source.tuned.manifest["settings"] if source.tuned else None
    bank.matching(name, source.spec, tuning, **_facts(source.weights[0]))
    folder.require_videos()
    videos = folder.videos_of(tuning["task"] if tuning else "")
    problems = {video: text for video, text in folder.unreadable.items() if video in videos}
    if tuning is None:
        problems |= _fill(folder, name, None, source.spec, source.weights[0], videos, device)
        keep_weights(bank, name, source.weights[0])
    else:
        tuned = TunedSet(bank.create(name, source.spec, tuning=tuning))
        for surplus in set(tuned.fold_numbers) - set(range(len(source.weights))):
            discard(tuned.fold_path(surplus), bank.path)
        for number, found in enumerate(source.weights):
            spec = replace(source.spec, weights=found.identity)
            bank.create_fold(tuned.fold_path(number), spec, **_facts(found))
            problems |= _fill(folder, name, number, spec, found, videos, device)
    if problems:
        raise VideoError("\n".join(problems.values()))
    return bank[name]


def _default_name(source: Source) -> str:
    if source.tuned:
        return source.tuned.name
    if history := source.weights[0].history:
        return f"{slug(source.spec.backbone)}-{history.objective}-{source.spec.weights[:6]}"
    return slug(source.spec.backbone)


def _facts(weights: Weights) -> dict[str, Any]:
    """What a set records of its weights' history."""
    return {"exposure": weights.exposure.to_json(), "gestures": weights.logit_gestures} | (
        {"inputs": weights.history.inputs} if weights.history else {}
    )


def _fill(
    study: Study,
    name: str,
    fold: int | None,
    spec: SetSpec,
    weights: Weights,
    videos: Collection[str],
    device: str | None,
) -> dict[str, str]:
    """Extract what a plain set, or one fold of a tuned set, lacks. Returns each video's problem."""
    bank = Bank(study.bank_path)
    target = bank[name].fold(fold or 0) if name in bank else None
    needed = [
        study.footage(video, spec.geometry)
        for video, facts in study.facts.items()
        if video in videos and (target is None or target.gap(video, facts))
    ]
    problems = {}
    if needed:  # only now is torch worth importing
        from featbank.extraction.embedder import Embedder
        from featbank.extraction.pipeline import embed_videos

        embedder = Embedder.load(spec, weights, device)
        path = target.path if target is not None else bank.create(name, spec, **_facts(weights))
        problems = embed_videos(needed, embedder, path, study)
    log.info("Extracted %d of %d videos.", len(needed) - len(problems), len(videos))
    return problems
