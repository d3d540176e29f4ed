"""What a set of weights has learned from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from featbank.timeline import Segment
from featbank.video.facts import VideoFacts

SAME_LENGTH_S = 0.25


@dataclass(frozen=True)
class Exposure:
    """The videos (by fingerprint), subjects and labels that weights have seen.

    Pretrained and random weights have seen nothing of a study.
    """

    videos: frozenset[str] = frozenset()
    subjects: frozenset[str] = frozenset()
    labels: frozenset[tuple[str, Segment]] = frozenset()  # with their video's fingerprint
    names: frozenset[tuple[str, str, float]] = frozenset()  # each fingerprint's name and seconds

    def __or__(self, other: "Exposure") -> "Exposure":
        return Exposure(
            self.videos | other.videos,
            self.subjects | other.subjects,
            self.labels | other.labels,
            self.names | other.names,
        )

    def with_resaved(self, files: Mapping[str, VideoFacts]) -> "Exposure":
        """Also counts as seen a file that has the name and length of one that was."""
        now = {
            old: files[name].fingerprint
            for old, name, length_s in self.names
            if name in files and abs(files[name].duration_s - length_s) <= SAME_LENGTH_S
        }
        labels = frozenset((now.get(video, video), segment) for video, segment in self.labels)
        return replace(self, videos=self.videos | set(now.values()), labels=labels)

    def to_json(self) -> dict[str, Iterable[Any]]:
        return {
            "videos": sorted(self.videos),
            "subjects": sorted(self.subjects),
            "labels": [[video, *segment.to_json()] for video, segment in sorted(self.labels)],
            "names": [list(entry) for entry in sorted(self.names)],
        }

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        labels = ((video, Segment.from_json(rest)) for video, *rest in record["labels"])
        names = frozenset(map(tuple, record.get("names", ())))
        return cls(
            frozenset(record["videos"]), frozenset(record["subjects"]), frozenset(labels), names
        )
