"""A whole video's rows: from the bank where it has them, and else by decoding it once."""

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from itertools import tee
from operator import itemgetter

import numpy as np

from featbank.bank import FeatureSet
from featbank.bank.feature_set import Floats
from featbank.extraction.embedder import Embedder
from featbank.extraction.pipeline import batches, decoding_cores
from featbank.progress import progress
from heads.use.parts import Member, Network, takers_of
from heads.use.videos import Video


def rows_of(
    video: Video, members: Sequence[Member], embedder_of: Callable[[Network], Embedder]
) -> dict[Network, Floats]:
    """What the members' models take of each network."""
    takers = takers_of(members)
    rows = {}
    for network, member in takers.items():
        if (stored := network.stored) is not None and (name := _name_in(stored, video)):
            rows[network] = member.rows(network, partial(_read, stored, name))
    if embedders := {network: embedder_of(network) for network in takers if network not in rows}:
        rows |= _embed(video, embedders, takers)
    return rows


def _name_in(stored: FeatureSet, video: Video) -> str | None:
    """Under which the set holds this very file."""
    held = stored.videos.values()
    return next((v.name for v in held if v.facts.identity == video.facts.identity), None)


def _read(stored: FeatureSet, video: str, kind: str) -> Floats:
    values: Floats = getattr(stored, kind)(video)
    return values


def _embed(
    video: Video, embedders: dict[Network, Embedder], takers: dict[Network, Member]
) -> dict[Network, Floats]:
    geometries = list(dict.fromkeys(network.spec.geometry for network in embedders))
    footage, size = video.footage(geometries[0]), min(e.batch for e in embedders.values())
    parts: dict[Network, list[Floats]] = {network: [] for network in embedders}
    threads = max(decoding_cores(embedder) for embedder in embedders.values())
    with (
        closing(footage.decode_as(geometries, threads)) as samples,
        progress(f"Embedding {video.name}", footage.timeline.count, "rows") as advance,
    ):
        lanes = [
            batches(map(itemgetter(index), lane), size, geometries[index].history)
            for index, lane in enumerate(tee(map(itemgetter(1), samples), len(geometries)))
        ]
        for windows in zip(*lanes, strict=True):
            for network, embedder in embedders.items():
                arrays = embedder(windows[geometries.index(network.spec.geometry)], "")
                parts[network].append(takers[network].rows(network, arrays.__getitem__))
            advance(len(arrays["rows"]))
    return {network: np.concatenate(parts.pop(network)) for network in embedders}
