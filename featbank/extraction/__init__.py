"""Stage 1: run a backbone over every video of a study, once."""

from pathlib import Path
from typing import Any

from featbank.bank import AnySet
from featbank.extraction.filling import check_set, fill_set
from featbank.extraction.settings import Source, resolve
from featbank.extraction.shards import Shard, parse_shard
from featbank.files import slug
from featbank.geometry import Size
from featbank.jobs.runner import Devices, Runner
from featbank.study.folder import Study
from featbank.timeline import Number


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
    device: Devices = None,
    shard: Shard | None = None,
    slurm: bool = False,
) -> AnySet:
    """Embed the videos that the set lacks or holds stale, and return the set.

    `weights` is a named set, a file, a tuned set's name, or 'random'. Options that are left out
    follow tuned weights, or else the backbone (I3D by default) and the study. If some videos
    cannot be read, the others are extracted before the error is raised.

    The work is spread over every GPU, over the devices named, or with `slurm` over a cluster.
    `shard`, such as '2/4', does only that part of it.
    """
    folder, part = Study(study), None if shard is None else parse_shard(shard)
    geometry: dict[str, Any] = {"fps": fps, "frames": frames, "stride": stride, "size": size}
    source = resolve(folder, backbone, weights=weights, grid=grid, views=views, **geometry)
    name = name or _default_name(source)
    check_set(folder, source, name)
    options = name, source.spec, part
    with Runner(folder, device, slurm=slurm, command="extract", options=options) as runner:
        return fill_set(runner, source, name, part)


def _default_name(source: Source) -> str:
    if source.tuned:
        return source.tuned.name
    if history := source.weights[0].history:
        return f"{slug(source.spec.backbone)}-{history.objective}-{source.spec.weights[:6]}"
    return slug(source.spec.backbone)
