"""Stage 1: run a backbone over every video of a study, once."""

import logging
from pathlib import Path

from featbank.backbones import find_architecture
from featbank.bank import Bank, FeatureSet
from featbank.errors import refuse
from featbank.exposure import Exposure
from featbank.extraction.settings import resolve
from featbank.geometry import Size
from featbank.study.folder import Study
from featbank.timeline import Number

log = logging.getLogger(__name__)


def extract(
    backbone: str = "i3d",
    *,
    study: str | Path = ".",
    weights: str | Path | None = None,
    name: str | None = None,
    fps: Number | None = None,
    frames: int | None = None,
    stride: int = 1,
    size: Size | None = None,
    grid: int = 0,
    views: int = 1,
    device: str | None = None,
) -> FeatureSet:
    """Embed the videos that the set lacks or holds stale, and return the set.

    `fps` defaults to the study's; `weights`, `frames` and `size` to the backbone's. If some
    videos cannot be read, the others are extracted before the error is raised.
    """
    folder, name = Study(study), name or backbone
    spec, found_weights = resolve(
        backbone,
        weights=weights,
        fps=folder.config.fps if fps is None else fps,
        frames=frames,
        stride=stride,
        size=size,
        grid=grid,
        views=views,
    )
    bank = Bank(folder.bank_path)
    existing = bank.matching(name, spec)
    folder.require_videos()
    problems = {
        video: text for video, text in folder.unreadable.items() if video not in folder.excluded
    }
    needed = {
        video: facts
        for video, facts in folder.wanted.items()
        if existing is None or existing.gap(video, facts)
    }
    if needed:  # only now is torch worth importing
        from featbank.backbones.loading import load_backbone
        from featbank.devices import find_device
        from featbank.extraction.embedder import Embedder
        from featbank.extraction.pipeline import Job, embed_videos

        where = find_device(device)
        embedder = Embedder(load_backbone(find_architecture(backbone), found_weights), spec, where)
        jobs = [
            Job(name=video, path=folder.videos[video], facts=f, fps=spec.geometry.fps or f.fps)
            for video, f in needed.items()
        ]
        problems |= embed_videos(
            jobs, embedder, bank.create(name, spec, Exposure()).path, bank.path
        )
    log.info("Extracted %d of %d videos.", len(needed.keys() - problems.keys()), len(folder.videos))
    refuse(problems.values())
    return bank[name]
