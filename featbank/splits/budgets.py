"""Training with a share of the labels."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from featbank.files import digest
from featbank.timeline import Segment


def keep_instances(
    labels: Mapping[str, Sequence[Segment]], share: float, seed: int
) -> dict[str, tuple[Segment, ...]]:
    """The share of each gesture's instances, rounded, and at least one.

    Each instance has a fixed place in a seeded order, so a smaller share lies inside a larger.
    """
    if share == 1:
        return {video: tuple(segments) for video, segments in labels.items()}
    instances = defaultdict(list)
    for video, segments in labels.items():
        for segment in segments:
            instances[segment.label].append((digest(seed, video, segment.start_s), video, segment))
    kept: dict[str, list[Segment]] = {video: [] for video in labels}
    for ranked in map(sorted, instances.values()):
        for _, video, segment in ranked[: max(int(share * len(ranked) + 0.5), 1)]:
            kept[video].append(segment)
    return {video: tuple(sorted(segments)) for video, segments in kept.items()}
