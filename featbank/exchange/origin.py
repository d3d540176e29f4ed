"""What is known of imported rows: from the user, and from our own record if we exported them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, Self

from featbank.bank import Imported, SetSpec, StoredVideo
from featbank.errors import FeatbankError
from featbank.exchange.bundle import BACKGROUND
from featbank.exposure import Exposure
from featbank.geometry import Geometry
from featbank.timeline import Number, parse_fps

UNKNOWN = SetSpec(
    backbone="imported",
    weights="unknown",
    geometry=Geometry(fps=None, frames=1, stride=1, height=0, width=0),
    mean=(),
    std=(),
    grid=0,
    views=1,
)


@dataclass(frozen=True, kw_only=True)
class Origin:
    """Videos and gestures are keyed by the names that they have in the files."""

    spec: SetSpec | None = None
    exposure: Exposure = field(default_factory=Exposure)
    videos: Mapping[str, StoredVideo] = field(default_factory=dict)
    trials: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    gestures: Mapping[str, str | None] = field(default_factory=dict)

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        return cls(
            spec=SetSpec.from_json(record["spec"]),
            exposure=Exposure.from_json(record["exposure"]),
            videos={key: StoredVideo.from_json(video) for key, video in record["videos"].items()},
            trials={key: video["trial"] for key, video in record["videos"].items()},
            gestures=record["gestures"],
        )

    def gesture(self, word: str) -> str | None:
        return self.gestures.get(word, None if word.casefold() == BACKGROUND else word)

    def exposure_among(self, fingerprints: Mapping[str, str]) -> Exposure:
        """The guard must also know a video by the fingerprint that it has in this study."""
        seen = self.exposure
        for key in fingerprints.keys() & self.videos.keys():
            old, new = self.videos[key].facts.fingerprint, fingerprints[key]
            if old != new and old in seen.videos:
                labels = frozenset((new, segment) for file, segment in seen.labels if file == old)
                seen |= Exposure(videos=frozenset([new]), labels=labels)
        return seen

    def describe(
        self, fps: Number | None, lookahead: Number | None, lookback: Number | None
    ) -> SetSpec:
        """The set's spec, but for its width. A window may be stated wider than it was recorded."""
        rate = None if fps is None else parse_fps(fps)
        back_s, ahead_s = _seconds("--lookback", lookback), _seconds("--lookahead", lookahead)
        if self.spec is None:
            if rate is None or ahead_s is None:
                raise FeatbankError(
                    "Features from elsewhere, or changed since their export, need --fps (rows a "
                    "second) and --lookahead (the seconds after its own time that a row sees: 0 "
                    "for single frames, 'all' for the whole video)."
                )
            spec = replace(UNKNOWN, geometry=replace(UNKNOWN.geometry, fps=rate))
            back_s = math.inf if back_s is None else back_s
        else:
            rates = {video.timeline.fps for video in self.videos.values()}
            if rate is not None and {rate} != rates:
                raise FeatbankError(
                    f"These features were exported at {float(min(rates - {rate})):g} fps. "
                    "Leave out --fps."
                )
            spec = replace(UNKNOWN, weights=self.spec.weights, geometry=self.spec.geometry)
            known = [math.inf if s is None else s for s in self.spec.reach_s(min(rates))]
            back_s, ahead_s = max(known[0], back_s or 0), max(known[1], ahead_s or 0)
        back, ahead = (s if math.isfinite(s) else None for s in (back_s, ahead_s))
        return replace(spec, imported=Imported(width=0, lookback_s=back, lookahead_s=ahead))


def _seconds(option: str, value: Number | None) -> float | None:
    if value is None or value == "all":
        return None if value is None else math.inf
    try:
        if (seconds := float(Fraction(str(value)))) >= 0:
            return seconds
    except (ValueError, ArithmeticError):
        pass
    raise FeatbankError(
        f"{option} takes seconds, such as 0, 0.7 or 10/15, or 'all'; not '{value}'."
    )
