"""What a set of weights has learned from."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

from featbank.timeline import Segment


@dataclass(frozen=True)
class Exposure:
    """The videos (by fingerprint), subjects and labels that weights have seen.

    Pretrained and random weights have seen nothing of a study.
    """

    videos: frozenset[str] = frozenset()
    subjects: frozenset[str] = frozenset()
    labels: frozenset[tuple[str, Segment]] = frozenset()  # with their video's fingerprint

    def __or__(self, other: "Exposure") -> "Exposure":
        return Exposure(
            self.videos | other.videos, self.subjects | other.subjects, self.labels | other.labels
        )

    def to_json(self) -> dict[str, Iterable[Any]]:
        return {
            "videos": sorted(self.videos),
            "subjects": sorted(self.subjects),
            "labels": [[video, *segment.to_json()] for video, segment in sorted(self.labels)],
        }

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        labels = ((video, Segment.from_json(rest)) for video, *rest in record["labels"])
        return cls(frozenset(record["videos"]), frozenset(record["subjects"]), frozenset(labels))
