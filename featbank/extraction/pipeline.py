"""Decoding, embedding and writing, all at once and in bounded memory.

Each video has a thread that decodes a batch ahead and writes the batch behind. One further
thread runs the backbone for all of them.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import closing
from itertools import islice
from pathlib import Path
from threading import Event
from typing import TypeVar

import numpy as np

from featbank.bank import StoredVideo
from featbank.bank.feature_set import Floats, read_video
from featbank.bank.writer import VideoWriter
from featbank.devices import usable_cores
from featbank.errors import VideoError
from featbank.extraction.embedder import Embedder
from featbank.files import safe_key, staging
from featbank.progress import progress
from featbank.study.folder import Study
from featbank.timeline import Timeline
from featbank.video.cache import Frames
from featbank.video.footage import Footage

Item = TypeVar("Item")


def embed_videos(
    jobs: list[Footage], embedder: Embedder, target: Path, study: Study
) -> dict[str, str]:
    """Add the videos to the group `target`. Returns the problem of each that failed."""
    # On a CPU the backbone wants every core; beside a GPU the decoders can have them.
    cores = 2 if embedder.device.type == "cpu" else usable_cores()
    readers = min(len(jobs), cores)
    threads = 1 if embedder.device.type == "cpu" else cores // readers
    geometry, cache = embedder.spec.geometry, study.frame_cache()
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

    def add(job: Footage) -> None:
        if is_there(job):
            advance(job.timeline.count)
            return
        frames = cache.stream(job, threads)
        started = (
            model.submit(embed, samples, job)
            for samples in batches(frames, embedder.batch, geometry.history)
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

    total = sum(job.timeline.count for job in jobs)
    with (
        progress("Extracting", total, "rows") as advance,
        ThreadPoolExecutor(1) as model,
        ThreadPoolExecutor(readers) as pool,
    ):
        try:
            for future in as_completed([pool.submit(add, job) for job in jobs]):
                future.result()
        finally:  # on Ctrl-C or a full disk, each reader ends at its next batch
            stop.set()
            pool.shutdown(cancel_futures=True)
    return problems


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
