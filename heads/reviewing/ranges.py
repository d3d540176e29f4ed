"""The study's labelled videos, as something to set one video beside."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from featbank.timeline import Segment
from heads.use.context import Context, Tally


class Range(NamedTuple):
    least: float
    lower_quartile: float
    median: float
    upper_quartile: float
    most: float


@dataclass(frozen=True, kw_only=True)
class Group:
    skill: str | None  # None for the whole study
    videos: int
    times_s: list[Range]  # for each gesture, then for all together
    counts: list[Range]


@dataclass(frozen=True)
class Ranges:
    groups: list[Group]
    own_place: str | None  # for a video of the study: 'left out' of the ranges, or 'included'


def ranges_for(context: Context, labels: Sequence[Segment], *, is_member: bool) -> Ranges:
    """Without the video itself. Tallies are nameless, so only its labels tell which is its own."""
    tallies, own_place = list(context.tallies), None
    own = Tally.of(labels, context.gestures)
    alike = [tally for tally in tallies if replace(tally, skill="") == own]
    if is_member:
        own_place = "left out" if len({tally.skill for tally in alike}) == 1 else "included"
        if own_place == "left out":
            tallies.remove(alike[0])
    members = {
        skill: [tally for tally in tallies if skill in (None, tally.skill)]
        for skill in (None, *context.skills)
    }
    groups = [
        Group(
            skill=skill,
            videos=len(found),
            times_s=_spread([with_total(tally.times_s, context) for tally in found]),
            counts=_spread([with_total(tally.counts, context) for tally in found]),
        )
        for skill, found in members.items()
        if found
    ]
    return Ranges(groups, own_place)


def with_total(values: Sequence[float], context: Context) -> list[float]:
    """A value for each gesture, then their sum without the background."""
    pairs = zip(context.gestures, values, strict=True)
    return [*values, round(sum(v for gesture, v in pairs if gesture != context.background), 3)]


def _spread(rows: Sequence[Sequence[float]]) -> list[Range]:
    """Each point is a value that some video has, so counts stay whole."""
    points = np.percentile(rows, [0, 25, 50, 75, 100], axis=0, method="nearest")
    return [Range(*column) for column in points.T.tolist()]
