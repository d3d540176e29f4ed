"""Decoding, embedding and writing, all at once and in bounded memory.

Each video has a thread that gathers a batch ahead, from the frame cache or from its decoders, and
writes the batch behind. One further thread runs the backbone for all of them.
"""

import errno
import logging
import math
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path
from threading import Event
from typing import TypeVar

import numpy as np

from featbank.bank import StoredVideo
from featbank.bank.feature_set import Floats, read_video
from featbank.bank.writer import VideoWriter
from featbank.cores import usable_cores
from featbank.errors import VideoError
from featbank.extraction.embedder import Embedder
from featbank.files import safe_key, staging
from featbank.progress import progress
from featbank.study.folder import Study
from featbank.timeline import Timeline
from featbank.video.footage import Footage, Frames
from featbank.waiting import results

log = logging.getLogger(__name__)
Item = TypeVar("Item")


def embed_videos(
    jobs: list[Footage], embedder: Embedder, target: Path, study: Study
) -> dict[str, str]:
    """Add the videos to the group `target`. Returns the problem of each that failed."""
    cache, device = study.frame_cache(), embedder.device
    gpu = (device.index or 0) if device.type == "cuda" else None
    # The study's other videos come round again, for the next backbone or fold.
    videos = [study.footage(video, embedder.spec.geometry) for video in study.facts]
    cache.forget_all_but(videos)
    keep = cache.keys(videos)
    try:
        return _embed(jobs, embedder, target, study, partial(cache.stream, gpu=gpu, keep=keep))
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
    log.info("The disk is full. Emptying the frame cache, and going on without it.")
    cache.clear()
    return _embed(jobs, embedder, target, study, partial(cache.stream, gpu=gpu))


def decoding_cores(embedder: Embedder) -> int:
    """Beside a GPU the decoders can have them all. They rest while the backbone is behind."""
    cores = usable_cores()
    return min(cores, max(cores // 2, 2)) if embedder.device.type == "cpu" else cores


def _embed(
    jobs: list[Footage],
    embedder: Embedder,
    target: Path,
    study: Study,
    source: Callable[[Footage, int], Generator[Frames]],
) -> dict[str, str]:
    stop = Event()
    problems: dict[str, str] = {}

    def embed(samples: Frames, job: Footage) -> tuple[dict[str, Floats], str]:
        if stop.is_set():
            raise CancelledError
        arrays = embedder(samples, job.facts.fingerprint)
        advance(len(arrays["rows"]))
        return arrays, embedder.precision

    def is_there(job: Footage) -> bool:
        """Another writer may have added it since the jobs were listed."""
        stored = read_video(target / safe_key(job.name))
        return stored is not None and stored.facts.identity == job.facts.identity

    def add(job: Footage, threads: int) -> None:
        if is_there(job):
            advance(job.timeline.count)
            return
        frames = source(job, threads)
        started = (
            model.submit(embed, samples, job)
            for samples in batches(frames, embedder.batch, embedder.spec.geometry.history)
        )
        try:
            with closing(frames), staging(study.bank_path) as staged:
                writer, count, precisions = VideoWriter(staged), 0, set()
                for future in _one_ahead(started):
                    arrays, precision = future.result()
                    writer.append(arrays)
                    count += len(arrays["rows"])
                    precisions.add(precision)
                timeline, least = Timeline(job.timeline.fps, count), min(precisions)
                stored = StoredVideo(
                    name=job.name, facts=job.facts, timeline=timeline, precision=least
                )
                is_stale = (target / safe_key(job.name)).exists() and not is_there(job)
                writer.commit(target, embedder.spec, stored, replacing=is_stale)
        except VideoError as error:
            problems[job.name] = str(error)

    total, cores = sum(job.timeline.count for job in jobs), decoding_cores(embedder)
    shares = zip(jobs, _threads([job.timeline.count for job in jobs], cores), strict=True)
    with (
        progress("Extracting", total, "rows") as advance,
        ThreadPoolExecutor(1) as model,
        ThreadPoolExecutor(cores) as pool,
    ):
        try:
            results([pool.submit(add, *job) for job in shares])
        finally:  # on Ctrl-C or a full disk, each reader ends at its next batch
            stop.set()
            pool.shutdown(cancel_futures=True)
    return problems


def _threads(lengths: list[int], cores: int) -> Iterator[int]:
    """For each video, its share of the work. The last ones take the cores that fall free."""
    left = total = sum(lengths)
    for place, length in enumerate(lengths):
        yield math.ceil(cores * length / (total if place < cores else left))
        left -= length


def batches(frames: Iterable[Frames], size: int, history: int) -> Iterator[Frames]:
    """Arrays of up to `size` new frames, each led by the `history` frames before them."""
    frames = iter(frames)
    before: list[Frames] | None = None
    while new := list(islice(frames, size)):
        window = (new[:1] * history if before is None else before) + new
        before = window[len(new) :]
        yield np.stack(window)


def _one_ahead(items: Iterable[Item]) -> Iterator[Item]:
    """Give each item only once the next has been made."""
    waiting: deque[Item] = deque()
    for item in items:
        waiting.append(item)
        if len(waiting) > 1:
            yield waiting.popleft()
    yield from waiting
