"""Batches of frames, read ahead of the training step."""

import math
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count, islice

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from featbank.cores import usable_cores
from featbank.timeline import Segment
from featbank.tuning.objectives import Objective
from featbank.video.cache import FrameCache
from featbank.video.footage import Footage

Indices = NDArray[np.int64]
Batch = tuple[Tensor, Tensor]  # uint8 frames (B, F, H, W, 3), and gesture numbers (B,)
READERS = 3
UNCACHED_BLOCK_BYTES = 2**29  # without the cache, batches that are read together share decoding


class Examples:
    """All that an objective draws from some videos. Labels outside `gestures` are left out."""

    def __init__(
        self,
        objective: Objective,
        labels: Mapping[Footage, Sequence[Segment]],
        gestures: Sequence[str],
    ) -> None:
        self.videos = list(labels)
        numbers = {None: 0} | {gesture: number for number, gesture in enumerate(gestures)}
        tables = []
        for index, video in enumerate(self.videos):
            found = objective.examples(video.geometry, video.timeline, labels[video])
            if rows := [(index, numbers[e.label], *e.samples) for e in found if e.label in numbers]:
                tables.append(np.array(rows, np.int32))
        self._table = np.concatenate(tables) if tables else np.empty((0, 2), np.int32)

    def __len__(self) -> int:
        return len(self._table)

    def shuffled(self, batch: int, seed: int) -> Iterator[Indices]:
        """Batches without end: epoch after epoch, each in its own order."""
        waiting = np.empty(0, np.int64)
        for epoch in count():
            order = np.random.default_rng([seed, epoch]).permutation(len(self))
            waiting = np.concatenate([waiting, order])
            while len(waiting) >= batch:
                yield waiting[:batch]
                waiting = waiting[batch:]

    def spread(self, batch: int, limit: int) -> list[Indices]:
        """Batches of up to `limit` examples in all, evenly spaced."""
        chosen = np.linspace(0, len(self) - 1, min(limit, len(self))).round().astype(np.int64)
        return np.array_split(chosen, math.ceil(len(chosen) / batch))

    def feed(self, batches: Iterable[Indices], cache: FrameCache, *, pin: bool) -> Generator[Batch]:
        batches = iter(batches)
        cached = all(map(cache.holds, self.videos))
        example_bytes = (self._table.shape[1] - 2) * math.prod(self.videos[0].frame_shape)
        reading: deque[Future[list[Batch]]] = deque()
        with ThreadPoolExecutor(usable_cores()) as videos, ThreadPoolExecutor(READERS) as pool:
            for first in batches:
                more = 0 if cached else UNCACHED_BLOCK_BYTES // (example_bytes * len(first))
                block = [first, *islice(batches, more)]
                reading.append(pool.submit(self._read, block, cache, pin, videos))
                if len(reading) > (READERS if cached else 1):
                    yield from reading.popleft().result()
            while reading:
                yield from reading.popleft().result()

    def _read(
        self, block: list[Indices], cache: FrameCache, pin: bool, pool: ThreadPoolExecutor
    ) -> list[Batch]:
        table = self._table[np.concatenate(block)].astype(np.int64)
        videos, gestures, samples = table[:, 0], torch.tensor(table[:, 1]), table[:, 2:]
        shape = (*samples.shape, *self.videos[0].frame_shape)
        frames = torch.empty(shape, dtype=torch.uint8, pin_memory=pin)

        def read(video: int) -> None:
            chosen = videos == video
            frames.numpy()[chosen] = cache.read(self.videos[video], samples[chosen])

        list(pool.map(read, np.unique(videos)))
        sizes = list(map(len, block))
        return list(zip(frames.split(sizes), gestures.split(sizes), strict=True))
